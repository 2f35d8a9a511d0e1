"""Two graphs as one, in which matched entities and relations are fused."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..data.building import build_graph
from ..data.files import check_output
from ..data.folders import check_free, write_folder
from ..data.graph import SPLITS, Graph
from ..data.output import write_table
from ..data.rdf import joined_ontologies
from ..data.sources import SPLIT_OPTIONS
from ..data.splitting import TooSparseError, split_as_asked, split_sizes
from ..data.vocabulary import Vocabulary
from ..errors import UsageError
from ..progress import log
from .relations import RelationMatches

RENAMED = "renamed.tsv"


def check_split_options(graphs: Iterable[Graph], options: Mapping[str, Any]) -> None:
    for name in set(options) - set(SPLIT_OPTIONS):
        raise UsageError(f"unknown option {name!r}; those of the split are {', '.join(SPLIT_OPTIONS)}")
    split_sizes(**options)
    for graph in filter(_holds_out, graphs) if options else ():
        raise UsageError(f"the split options do not apply: {graph.name} comes in splits, which the merged graph keeps")


def check_merge_folder(folder: Path, overwrite: bool, others: Sequence[Path] = ()) -> None:
    """`others` are inputs and other outputs."""
    check_free(folder, overwrite, others)
    for path in others:
        if not path.exists() and path.resolve().parent == folder.resolve() and path.stem.lower() in (*SPLITS, "labels"):
            raise UsageError(f"{path} would be part of the merged data set: write to another file")
    check_output(folder / RENAMED, others)
    if (folder / RENAMED).exists() and not overwrite:
        raise UsageError(f"{folder} holds {RENAMED} already; name another folder, or give --overwrite")


class Merger:
    """What is fused takes its left name. Another right name stays, unless the left graph has it for another thing."""

    def __init__(self, left: Graph, right: Graph, fused: np.ndarray) -> None:
        self._graphs = left, right
        self._triples = [np.concatenate([graph.split(split) for split in SPLITS]) for graph in self._graphs]
        self._matches = RelationMatches(self._graphs, self._triples, fused)
        self._fused_count = len(fused)
        self._is_inverse = np.zeros(len(right.relations), bool)
        self._is_inverse[[relation for relation, (_, inverse) in self._matches.fused.items() if inverse]] = True
        self._entities, self._entity_ids = _joined(left.entities, right.entities, dict(fused[:, ::-1].tolist()))
        relations = {relation: partner for relation, (partner, _) in self._matches.fused.items()}
        self._relations, self._relation_ids = _joined(left.relations, right.relations, relations)

    def merged(self, **options: Any) -> Graph:
        left, right = self._graphs
        check_split_options(self._graphs, options)
        listed = np.concatenate([self._triples[0], self._renumbered(self._triples[1])])
        triples, places = np.unique(listed, axis=0, return_inverse=True)
        whole = Graph(f"{left.name}+{right.name}", self._entities, self._relations, triples, triples[:0], triples[:0])
        splits = self._splits(whole, np.split(places.ravel(), [len(self._triples[0])]), options)
        graph = build_graph(whole.name, {name: whole.decode(triples[splits == n]) for n, name in enumerate(SPLITS)})

        false = {}
        seen = triples[:0]
        for split in reversed(SPLITS):
            given = np.concatenate(
                [left.false.get(split, seen[:0]), self._renumbered(right.false.get(split, seen[:0]))]
            )
            given = (
                np.unique(given[~replace(whole, valid=seen).all_known.contains(given)], axis=0) if len(given) else given
            )
            if len(given):
                false[split], seen = graph.encode(whole.decode(given)), np.concatenate([seen, given])
        log.info(
            "Fused %s entities and %s relations; %s triples were in both graphs",
            *(f"{each:,}" for each in (self._fused_count, len(self._matches.fused), len(listed) - len(triples))),
        )
        ontology = joined_ontologies(left.ontology, right.ontology) if left.ontology and right.ontology else []
        return replace(graph, false=false, labels=self._labels(), ontology=ontology or left.ontology or right.ontology)

    def write(self, graph: Graph, folder: Path, overwrite: bool) -> None:
        kinds = ["entity"] * len(self._entity_ids) + ["inverse" if each else "relation" for each in self._is_inverse]
        rows = [
            (kind, *names)
            for kind, names in zip(kinds, self._renamings(), strict=True)
            if names[0] != names[1] or kind == "inverse"
        ]
        write_folder(graph, folder, overwrite)
        write_table(folder / RENAMED, ("kind", "right", "merged"), rows)

    def _splits(self, whole: Graph, places: list[np.ndarray], options: Mapping[str, Any]) -> np.ndarray:
        """Each triple's split, by number. What one graph holds out stays out of train, whatever the other calls it."""
        is_in = [np.isin(np.arange(len(whole.train)), each) for each in places]
        echoes = [each[rows] for each, rows in zip(places, self._matches.echoes().T, strict=True)]
        splits = np.zeros(len(whole.train), int)
        if any(map(_holds_out, self._graphs)):
            for graph, rows in zip(self._graphs, places, strict=True):
                np.maximum.at(splits, rows, np.arange(3).repeat([len(graph.split(split)) for split in SPLITS]))
        else:
            originals = np.delete(whole.train, echoes[1][~is_in[0][echoes[1]]], axis=0)
            graph = _split(replace(whole, train=originals), options)
            splits += graph.known("valid").contains(whole.train) + 2 * graph.known("test").contains(whole.train)
        raised = splits.copy()
        for own, other in ((0, 1), (1, 0)):
            is_new = ~is_in[other][echoes[own]]
            np.maximum.at(raised, echoes[own][is_new], splits[echoes[other][is_new]])
        return raised

    def _renumbered(self, right_triples: np.ndarray) -> np.ndarray:
        triples = np.where(self._is_inverse[right_triples[:, 1], None], right_triples[:, ::-1], right_triples)
        s, p, o = triples.T
        return np.stack([self._entity_ids[s], self._relation_ids[p], self._entity_ids[o]], axis=1)

    def _renamings(self) -> list[tuple[str, str]]:
        """The old and the new name of each right entity, and then of each right relation."""
        right = self._graphs[1]
        parts = (
            (right.entities, self._entities, self._entity_ids),
            (right.relations, self._relations, self._relation_ids),
        )
        return [(name, new[number]) for old, new, ids in parts for name, number in zip(old, ids.tolist(), strict=True)]

    def _labels(self) -> dict[str, str]:
        left, right = self._graphs
        inverses = {right.relations[each] for each in np.flatnonzero(self._is_inverse)}
        kept = ((old, new) for old, new in self._renamings() if old in right.labels and old not in inverses)
        return {new: right.labels[old] for old, new in kept} | left.labels


def _holds_out(graph: Graph) -> bool:
    return bool(len(graph.valid) or len(graph.test))


def _split(graph: Graph, options: Mapping[str, Any]) -> Graph:
    try:
        return split_as_asked(graph, **options)
    except TooSparseError:
        if options.get("valid") or options.get("test"):
            raise
        log.warning("%s: too sparse to hold any triple out; all are in train", graph.name)
        return graph


def _joined(left: Vocabulary, right: Vocabulary, fused: Mapping[int, int]) -> tuple[Vocabulary, np.ndarray]:
    """All names, and the id there of each right one."""
    names, ids, in_left, taken = list(left), [], set(left), {*left, *right}
    for number, name in enumerate(right):
        ids.append(fused.get(number, len(names)))
        if number not in fused:
            if name in in_left:
                name = next(free for suffix in count(2) if (free := f"{name}_{suffix}") not in taken)
                taken.add(name)
            names.append(name)
    return Vocabulary(names), np.array(ids, np.int32)
