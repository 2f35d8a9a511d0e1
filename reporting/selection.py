"""Which triples a model is evaluated on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data.graph import SPLITS, Graph, NamedTriple
from ..data.known import KnownTriples
from ..data.sources import RDF_OPTIONS, load_graph
from ..data.vocabulary import UNKNOWN
from ..errors import KgembedError, UsageError
from ..prediction.facts import Facts
from ..progress import log


@dataclass(frozen=True, eq=False)
class GivenTriples:
    name: str
    true: list[NamedTriple]
    false: list[NamedTriple]


Target = str | GivenTriples  # a split by its name, or the user's own triples


@dataclass(frozen=True)
class Selection:
    name: str
    true: np.ndarray  # [n, 3], in the model's ids
    ranked: np.ndarray  # those of them to rank
    false: np.ndarray  # triples known to be false, if there are any
    known: KnownTriples  # what a filtered ranking leaves out
    left_out: dict[str, int]  # how many true triples, by reason


def read_target(source: Any, options: dict[str, Any]) -> Target:
    """From a split's name, or from a file, tuples or a DataFrame with their reading options."""
    if isinstance(source, str) and source in SPLITS:
        if options:
            raise UsageError(f"{', '.join(options)}: for reading a file, so not for the {source} split")
        return source
    from ..data.loading import is_rdf_file
    from ..data.tables import read_rows

    name = "data"
    if isinstance(source, str | Path):
        source = Path(source).expanduser()
        name = source.name
        if not source.exists() or source.is_dir():
            raise UsageError(f"{source} is neither a file of triples nor one of the splits {', '.join(SPLITS)}")
    if is_rdf_file(source) or options.keys() & RDF_OPTIONS:  # which refuses them for a table
        graph = load_graph(source, split=False, **options)
        return GivenTriples(name, graph.decode(graph.train), [])
    rows = read_rows(source, **options)
    true, false = ([row.triple for row in rows if (row.label is False) == is_false] for is_false in (False, True))
    return GivenTriples(name, true, false)


def select(graph: Graph, facts: Facts, target: Target, sample: int | None = None) -> Selection:
    """The triples that can be ranked and that the model has not learned; of the train split, those that it has."""
    left_out = {"trained": 0, "unknown": 0, "repeated": 0}
    if isinstance(target, str):
        name, true, known = target, graph.split(target), graph.all_known
        false = graph.false.get(target, true[:0])
        if not len(true):
            raise KgembedError(f"{graph.name} has no {name} triples: name another --split, or a --file")
    else:
        name = target.name
        true, left_out["unknown"] = _encode(graph, target.true, f"{name}: true")
        false, _ = _encode(graph, target.false, f"{name}: false")
        left_out["repeated"] = len(target.true) - left_out["unknown"] - len(true)
        known = facts.index(*map(graph.split, SPLITS), true)

    ranked, false = (sample_of(graph, each, sample) for each in (true, false))
    left_out["unsampled"] = len(true) - len(ranked)
    if target != "train":
        was_trained_on = graph.was_trained_on(ranked)
        ranked, left_out["trained"] = ranked[~was_trained_on], int(was_trained_on.sum())
        false = false[~facts.index(graph.false.get("train", false[:0])).contains(false)]
    if not len(ranked):
        reasons = "{trained:,} were trained on, and {unknown:,} have a name that the model lacks".format(**left_out)
        raise KgembedError(f"no true triple of {name} is left to rank: {reasons}")
    return Selection(name, true, ranked, false, known, left_out)


def sample_of(graph: Graph, triples: np.ndarray, size: int | None) -> np.ndarray:
    """Drawn as from a split."""
    return replace(graph, test=triples).sample("test", size)


def _encode(graph: Graph, triples: list[NamedTriple], description: str) -> tuple[np.ndarray, int]:
    """The distinct triples whose names the graph has, as ids, and the number of the others."""
    ids = graph.encode(triples)
    unknown = np.flatnonzero((ids == UNKNOWN).any(axis=1))
    if len(unknown):
        example = triples[unknown[0]][ids[unknown[0]].argmin()]
        log.warning("%s triples with an unknown name, such as %r: %s", description, example, f"{len(unknown):,}")
    return np.unique(np.delete(ids, unknown, axis=0), axis=0), len(unknown)
