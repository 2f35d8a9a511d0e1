"""Two graphs to align, with all that is read before the long work starts."""

import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..data.folders import find_file, read_folder
from ..data.loading import Parts
from ..data.sources import RDF_OPTIONS, TABLE_OPTIONS, options_among
from ..errors import UsageError, flag
from ..installation import missing_package
from ..progress import log
from .dbp15k import is_dbp15k, read_dbp15k
from .doubts import confidence_limits
from .encoding import DEFAULT_ENCODER, Encoder
from .evaluation import CandidateRanking, Ranking
from .identifiers import certain_pairs, comparable_texts
from .pair_files import read_known, read_reference
from .propagation import Propagation
from .result import Alignment
from .settings import ICLEA_OPTIONS, IcleaRun, plan_run
from .sides import Side, load_side, options_for

READING_OPTIONS = (*TABLE_OPTIONS, *RDF_OPTIONS)
SIDE_OPTIONS = ("left_labels", "right_labels", "left_options", "right_options")
TASK_OPTIONS = ("known", "translated", "descriptions", *SIDE_OPTIONS, *READING_OPTIONS)
ENCODER_OPTIONS = ("encoder", "cache", "device")


@dataclass(frozen=True)
class Task:
    left: Side
    right: Side
    known: np.ndarray
    links: dict[str, list[tuple[str, str]]]
    files: tuple[Path, ...] = ()  # that were read

    def read_reference(self, reference: Any, **options: Any) -> np.ndarray:
        return read_reference(
            _by_split(reference, self.links), self.left.graph, self.right.graph, self.known, **options
        )

    def solve(self, encoder: Encoder | None, run: IcleaRun | None = None) -> Alignment:
        certain = certain_pairs(self.left, self.right, self.known)
        texts = comparable_texts(self.left, self.right).entities
        self._warn_without_anchors(certain, texts)
        ranking: Ranking
        if run:
            from .iclea.run import probabilities_of, run_iclea

            ranking = run_iclea(self.left, self.right, encoder, certain, run)
            pairs, probabilities = probabilities_of(ranking, certain)
        else:
            encode = encoder.sentences if encoder else None
            (last,) = deque(Propagation(self.left, self.right, encode, certain).rounds(), 1)
            pairs, probabilities = last.pairs, last.probabilities
            ranking = CandidateRanking(pairs, probabilities)
        by_id = certain[~np.isin(certain[:, 0], self.known[:, 0])]
        limits = confidence_limits((self.left, self.right), texts, pairs, probabilities, by_id)
        graphs, probabilities = (self.left.graph, self.right.graph), np.minimum(probabilities, limits)
        return Alignment(*graphs, pairs, probabilities, ranking, self.known, self.links, self.files)

    def _warn_without_anchors(self, certain: np.ndarray, texts: list[str]) -> None:
        for word, own in (("left", texts[: len(self.left)]), ("right", texts[len(self.left) :])):
            if not len(certain) and 2 * sum(map(bool, own)) < len(own):
                log.warning(
                    "most %s entities have an id and no name: give --%s-labels, or some --known pairs", word, word
                )


def align_graphs(left: Any, right: Any = None, method: str | None = None, **options: Any) -> Alignment:
    options = {name: value for name, value in options.items() if value is not None or name == "encoder"}
    for name in options:
        if name not in (names := (*TASK_OPTIONS, *ENCODER_OPTIONS, *ICLEA_OPTIONS)):
            raise UsageError(f"unknown option {name!r}; did you mean {get_close_matches(name, names, 1, 0)[0]}?")
    run = plan_run(method, **options_among(options, ICLEA_OPTIONS))
    task = load_task(left, right, **options_among(options, TASK_OPTIONS))
    return task.solve(
        None if run and run.from_checkpoint else find_encoder(**options_among(options, ENCODER_OPTIONS)), run
    )


def find_encoder(
    encoder: str | Path | None = "", cache: str | Path | None = None, device: str | None = None
) -> Encoder | None:
    """None or "none" is no encoder, and the empty name the default one, if the packages for it are there."""
    if encoder is None or str(encoder).lower() == "none":
        return None
    if not encoder and not find_spec("transformers"):
        advice = missing_package("transformers", "text")
        log.warning("names are compared by spelling alone, as with --encoder none. For their meaning, %s", advice)
        return None
    return Encoder(encoder or DEFAULT_ENCODER, cache, device)


def load_task(
    left: Any, right: Any = None, known: Any = None, translated: bool = False, descriptions: bool = True, **options: Any
) -> Task:
    links = {}
    if right is None:
        if not isinstance(left, str | os.PathLike) or not is_dbp15k(Path(left).expanduser()):
            raise UsageError("name two graphs, or one DBP15K folder that holds ent_ids_1, triples_1 and the rest")
        for name in options:
            raise UsageError(f"{flag(name)} does not apply to a DBP15K folder")
        pair = read_dbp15k(Path(left).expanduser(), translated)
        sides, links = [pair.left, pair.right], pair.links
    elif translated:
        raise UsageError("--translated is for a DBP15K folder; give translations of your own as --left-labels")
    else:
        sides = _load_sides({"left": left, "right": right}, options)
    if not descriptions:
        sides = [replace(side, descriptions={}) for side in sides]
    pairs = np.empty((0, 2), np.int64)
    if known is not None:
        pairs = read_known(_by_split(known, links), sides[0].graph, sides[1].graph, **pair_options(known, options))
    sources = (left, right, known, options.get("left_labels"), options.get("right_labels"))
    files = (file for source in sources if isinstance(source, str | os.PathLike) for file in input_files(source))
    return Task(sides[0], sides[1], pairs, links, tuple(file.resolve() for file in files if file.is_file()))


def input_files(source: str | os.PathLike) -> list[Path]:
    """The files that may be read for a source, which no output must replace."""
    path = Path(source).expanduser()
    if not path.is_dir():
        return [path]
    if is_dbp15k(path):
        return [
            file
            for file in path.iterdir()
            if file.name.startswith(("ent_", "rel_", "ref_", "sup_", "triples_", "translated_"))
        ]
    parts = read_folder(path.name, path) if find_file(path, "train") else Parts("", {})
    return [
        *parts.true.values(),
        *parts.false.values(),
        *filter(None, (parts.labels, parts.ontology)),
        path / "literal.txt",
    ]


def pair_options(source: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Of the options for reading the graphs, only the encoding fits a file of pairs."""
    return options_among(options, ("encoding",)) if isinstance(source, str | os.PathLike) else {}


def _load_sides(sources: Mapping[str, Any], options: Mapping[str, Any]) -> list[Side]:
    shared = {word: options_for(source, options) for word, source in sources.items()}
    has_labels = "left_labels" in options or "right_labels" in options
    for name in options_among(options, READING_OPTIONS):
        if not any(name in each for each in shared.values()) and not (name == "encoding" and has_labels):
            raise UsageError(f"{flag(name)} applies to neither graph")
    sides = []
    for word, source in sources.items():
        own = dict(options.get(f"{word}_options", {}))
        for name in set(own) - set(options_for(source, own)):
            raise UsageError(f"{flag(name)} does not apply to the {word} graph")
        encoding = {**options, **own}.get("encoding")
        sides.append(load_side(source, options.get(f"{word}_labels"), encoding, **shared[word] | own))
    return sides


def _by_split(source: Any, links: Mapping[str, Any]) -> Any:
    return links.get(source, source) if isinstance(source, str) else source
