"""Users' lists of pairs: those that are known, and the reference."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..data.graph import Graph
from ..data.layout import Column
from ..data.loading import is_rdf_file
from ..data.rdf import read_rdf
from ..data.rdf_terms import OWL, SKOS
from ..data.tables import read_table
from ..data.text import read_text
from ..data.vocabulary import UNKNOWN
from ..errors import KgembedError
from ..progress import log
from .settings import LEFT_BASE, RIGHT_BASE
from .vectors import pair_keys

_LEFT = Column("left", ("source", "entity1", "id1", "name1", "kg1", "graph1", "uri1"), ("from", "first"))
_RIGHT = Column("right", ("target", "entity2", "id2", "name2", "kg2", "graph2", "uri2"), ("to", "second"))
_CONFIDENCE = Column("confidence", ("score", "probability"))
_SAME = (OWL + "sameAs", SKOS + "exactMatch")


def read_known(source: Any, left: Graph, right: Graph, **options: Any) -> np.ndarray:
    """Ids [pairs, 2]."""
    places, ids = _read(source, left, right, options)
    partners: tuple[dict[int, int], ...] = ({}, {})
    for place, pair in zip(places, ids.tolist(), strict=True):
        for end, (own, other) in enumerate(((left, right), (right, left))) if UNKNOWN not in pair else ():
            if (earlier := partners[end].setdefault(pair[end], pair[1 - end])) != pair[1 - end]:
                name, first, second = own.entities[pair[end]], other.entities[earlier], other.entities[pair[1 - end]]
                raise KgembedError(f"{place}: {name!r} is paired with {first!r} and with {second!r}; it can have one")
    return np.array(sorted(partners[0].items()), np.int64)


def read_reference(source: Any, left: Graph, right: Graph, known: np.ndarray, **options: Any) -> np.ndarray:
    """Ids [links, 2], with UNKNOWN for a name that its graph lacks, and without the links that were given as known."""
    ids = np.unique(_read(source, left, right, options)[1].astype(np.int64), axis=0)
    is_given = np.isin(pair_keys(ids), pair_keys(known))
    if not (ids[~is_given] != UNKNOWN).all(axis=1).any():
        raise KgembedError("every reference link is a known pair, which leaves nothing to evaluate")
    if is_given.any():
        log.info("%s reference links are known pairs, and do not count", f"{is_given.sum():,}")
    return ids[~is_given]


def _read(source: Any, left: Graph, right: Graph, options: Mapping[str, Any]) -> tuple[list[str], np.ndarray]:
    is_file = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_file else "the pairs"
    if is_file and (records := _json_pairs(Path(source).expanduser())):
        source, is_file, options = records, False, {}
    if is_rdf_file(source):
        pairs = _same_as_pairs(Path(source).expanduser(), left, right)
        places = [name] * len(pairs)
    else:
        source = Path(source).expanduser() if is_file else source.items() if isinstance(source, Mapping) else source
        rows = read_table(source, [_LEFT, _RIGHT], [_CONFIDENCE], **options)
        places, pairs = (
            [f"{name}, {'line' if is_file else 'row'} {line}" for line, _ in rows],
            [row[:2] for _, row in rows],
        )
    if not pairs:
        raise KgembedError(f"{name}: no pairs")
    ids = _ids(pairs, left, right)
    is_unknown = (ids == UNKNOWN).any(axis=1)
    if is_unknown.any():
        row, end = np.argwhere(ids == UNKNOWN)[0]
        cause = f"{places[row]}: the {('left', 'right')[end]} graph has no entity {pairs[row][end]!r}"
        if (_ids(pairs, right, left) != UNKNOWN).all(axis=1).sum() > (~is_unknown).sum():
            raise KgembedError(f"{cause}; the columns seem to be swapped: head them right and left, or swap the graphs")
        if is_unknown.all():
            raise KgembedError(f"{cause}, and no other pair is in the graphs either")
        log.warning("%s; %s of %s pairs have such a name", cause, f"{is_unknown.sum():,}", f"{len(pairs):,}")
    return places, ids


def _json_pairs(path: Path) -> list[tuple[str, str]]:
    """Those of a .json file as `write_pairs` makes it. Any other is JSON-LD, whose reader says what is wrong."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        if path.suffix.lower() == ".json":
            return [(each["left"], each["right"]) for each in json.loads(read_text(path))]
    return []


def _ids(pairs: list, left: Graph, right: Graph) -> np.ndarray:
    return np.stack(
        [graph.entities.ids(pair[end] for pair in pairs) for end, graph in enumerate((left, right))], axis=1
    )


def _same_as_pairs(path: Path, left: Graph, right: Graph) -> list:
    """A link may point either way. Names that we wrote under the default bases come back as they were."""

    def plain(iri: str) -> str:
        return next((unquote(iri[len(base) :]) for base in (LEFT_BASE, RIGHT_BASE) if iri.startswith(base)), iri)

    pairs = [(plain(s), plain(o)) for s, p, o in read_rdf([path]).facts.rows() if p in _SAME]
    forwards, backwards = ((_ids(pairs, *graphs) != UNKNOWN).sum(axis=1) for graphs in ((left, right), (right, left)))
    return [pair[::-1] if is_reversed else pair for pair, is_reversed in zip(pairs, backwards > forwards, strict=True)]
