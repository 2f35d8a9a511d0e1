"""What an alignment found, and the forms in which it is written."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..data.files import check_output, write_json
from ..data.graph import Graph
from ..data.naming import is_literal
from ..data.output import write_table
from ..data.rdf import is_rdf
from ..data.rdf_output import OUTPUT_SUFFIXES, check_base, write_rdf
from ..data.rdf_terms import OWL
from ..data.vocabulary import UNKNOWN
from ..errors import UsageError
from ..progress import log
from .evaluation import Ranking, evaluate_pairs, evaluate_ranks
from .merging import Merger, check_merge_folder
from .naming import as_iri
from .pair_files import read_reference
from .settings import FUSING_THRESHOLD, LEFT_BASE, RIGHT_BASE, THRESHOLD, check_threshold
from .vectors import runners_up


class Pair(NamedTuple):
    left: str
    right: str
    confidence: float


@dataclass(frozen=True, eq=False)
class Alignment:
    left: Graph
    right: Graph
    candidates: np.ndarray  # [n, 2] of ids, sorted
    probabilities: np.ndarray  # [n]
    ranking: Ranking
    known: np.ndarray  # [k, 2]: the pairs that the user gave
    links: dict[str, list[tuple[str, str]]]  # those that came with the graphs, by split
    inputs: tuple[Path, ...]  # the files that were read, which no output replaces

    def pairs(self, threshold: float = THRESHOLD) -> list[Pair]:
        """The matches of at least this confidence, surest first. No entity is in two."""
        places = self._places(threshold)
        rows = zip(self.candidates[places].tolist(), self._confidences[places].tolist(), strict=True)
        return [Pair(self.left.entities[i], self.right.entities[j], confidence) for (i, j), confidence in rows]

    def evaluate(self, reference: Any = "test", threshold: float = THRESHOLD, **options: Any) -> dict[str, Any]:
        """Against a file, tuples or a DataFrame of links, or DBP15K's "test" or "valid". Known pairs do not count."""
        is_split = isinstance(reference, str) and reference in self.links
        source = self.links[reference] if is_split else reference
        return self.evaluate_links(read_reference(source, self.left, self.right, self.known, **options), threshold)

    def evaluate_links(self, links: np.ndarray, threshold: float = THRESHOLD) -> dict[str, Any]:
        whole = links[(links != UNKNOWN).all(axis=1)]
        others = self.right.entities.ids(right for each in self.links.values() for _, right in each)
        linked = np.append(others[others != UNKNOWN], self.known[:, 1])
        metrics = evaluate_ranks(self.ranking, whole, linked, len(self.right.entities))
        if metrics["linked"]["candidates"] == metrics["reference"]["candidates"]:
            del metrics["linked"]
        pairs = self.candidates[self._places(threshold)]
        pairs = pairs[~np.isin(pairs[:, 0], self.known[:, 0])]
        return {"links": len(whole), "ranks": metrics, "pairs": {"threshold": threshold} | evaluate_pairs(pairs, links)}

    def write_pairs(self, path: str | os.PathLike, threshold: float = THRESHOLD) -> None:
        """TSV, or CSV or JSON if the name says so."""
        check_output(path := Path(path).expanduser(), self.inputs)
        check_pairs_suffix(path)
        if path.suffix.lower() == ".json":
            write_json(path, [pair._asdict() for pair in self.pairs(threshold)], indent=None)
        else:
            write_table(path, Pair._fields, self.pairs(threshold))

    def write_same_as(
        self,
        path: str | os.PathLike,
        threshold: float = FUSING_THRESHOLD,
        left_base: str = LEFT_BASE,
        right_base: str = RIGHT_BASE,
    ) -> int:
        """N-Triples, or Turtle if the name says so. A name that is no IRI goes under its base. Returns the count."""
        check_output(path := Path(path).expanduser(), self.inputs)
        check_links_suffix(path)
        check_base(left_base)
        check_base(right_base)
        pairs = self.pairs(threshold)
        named = [pair for pair in pairs if not any(name.startswith("_:") or is_literal(name) for name in pair[:2])]
        if len(named) < len(pairs):
            log.info("%s pairs have a blank node or a literal, which no link can name", f"{len(pairs) - len(named):,}")
        ends = ((as_iri(left, left_base), as_iri(right, right_base)) for left, right, _ in named)
        triples = [(left, OWL + "sameAs", right) for left, right in ends if left != right]
        write_rdf(path, triples)
        return len(triples)

    def merge(
        self,
        folder: str | os.PathLike | None = None,
        threshold: float = FUSING_THRESHOLD,
        overwrite: bool = False,
        **options: Any,
    ) -> Graph:
        """One graph to train on, also written to `folder`. `options` split it, unless a graph came in splits."""
        if folder is not None:
            check_merge_folder(folder := Path(folder).expanduser(), overwrite, self.inputs)
        merger = Merger(self.left, self.right, self.candidates[self._places(threshold)])
        graph = merger.merged(**options)
        if folder is not None:
            merger.write(graph, folder, overwrite)
        return graph

    @cached_property
    def _confidences(self) -> np.ndarray:
        """Only what is certain gets 1."""
        return np.where(self.probabilities < 1, self.probabilities.round(4).clip(0, 0.9999), 1)

    def _places(self, threshold: float) -> np.ndarray:
        """A pair must be the likeliest of both its entities, and by more than a tie."""
        check_threshold(threshold)
        places = np.flatnonzero(self._confidences >= max(0.9 * threshold, 1e-4))
        confidences = self._confidences[places]
        is_best = confidences >= threshold
        for owners in self.candidates[places].T:
            is_best &= confidences > 1.02 * runners_up(owners, confidences)
        return places[is_best][np.argsort(-confidences[is_best], kind="stable")]


def check_pairs_suffix(path: Path) -> None:
    if is_rdf(path) and path.suffix.lower() != ".json":
        raise UsageError(f"cannot write {path}: the pairs are a .tsv, .csv or .json file; for RDF, give --same-as")


def check_links_suffix(path: Path) -> None:
    if path.suffix.lower() not in ("", *OUTPUT_SUFFIXES):
        raise UsageError(f"--same-as writes {' or '.join(OUTPUT_SUFFIXES)}, not {path.suffix}")
