"""Every candidate's score for many queries, a sheet of bounded size at a time.

A query is a triple of ids and a slot: the column that is asked for, whose id is ignored.
Dimension letters: B queries, C candidates (all entities, or all relations).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..data.graph import Graph
from ..data.known import KnownTriples
from ..data.vocabulary import Vocabulary
from ..errors import KgembedError
from ..evaluation.queries import chunk_size, in_chunks
from ..training.stream import unmarked
from .cells import Cells, best_cells, cells_where

if TYPE_CHECKING:
    from .predictor import Predictor

SUBJECT, RELATION, OBJECT = range(3)
SLOT_NAMES = ("subject", "relation", "object")
CACHED_CELLS, TRIPLES_AT_ONCE = 2**16, 2**14


@dataclass(frozen=True, eq=False)
class Sheet:
    slot: int
    numbers: np.ndarray  # [B], the positions of its queries among all that were asked
    queries: np.ndarray  # [B, 3]
    scores: np.ndarray  # [B, C]

    def triples(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        triples = self.queries[rows]
        triples[:, self.slot] = columns
        return triples

    def cells(self, known: KnownTriples) -> Cells:
        """The candidates that make a known triple."""
        if self.slot != RELATION:
            return known.answers(*_anchors_and_relations(self.queries, self.slot, known.relation_count))
        return cells_where(known.contains(_with_each_relation(self.queries, known.relation_count)))

    def hide(self, cells: Cells) -> np.ndarray:
        """Give these candidates the score −∞, and return those that they had."""
        hidden = self.scores[cells]
        self.scores[cells] = -np.inf
        return hidden

    def log_masses(self) -> np.ndarray:
        """log Σ exp(score) of each query: [B]. It is 0 where every candidate is hidden."""
        best = np.nan_to_num(self.scores.max(axis=1), neginf=0)
        sums = np.empty_like(best)
        step = max(1, CACHED_CELLS // self.scores.shape[1])
        for start in range(0, len(best), step):
            rows = slice(start, start + step)
            shifted = self.scores[rows] - best[rows, None]
            sums[rows] = np.exp(shifted, out=shifted).sum(axis=1)
        return best + np.log(np.maximum(sums, 1))

    def best(self, count: int) -> Cells:
        return best_cells(self.scores, np.full(len(self.scores), min(count, self.scores.shape[1])))


def vocabulary_of(graph: Graph, slot: int) -> Vocabulary:
    return graph.relations if slot == RELATION else graph.entities


def distinct_queries(triples: np.ndarray, slot: int) -> np.ndarray:
    return np.unique(triples * (np.arange(3) != slot), axis=0)


def score_sheets(model: "Predictor", queries: np.ndarray, slot: int) -> Iterator[Sheet]:
    """The sheets of queries [n, 3], in any order."""
    if not len(queries):
        return
    batches = _relation_scores(model, queries) if slot == RELATION else _entity_scores(model, queries, slot)
    for numbers, scores in batches:
        if not np.isfinite(scores.max()):
            raise KgembedError("the model gives non-finite scores (NaN or infinity)")
        yield Sheet(slot, numbers, queries[numbers], scores)


def _entity_scores(model: "Predictor", queries: np.ndarray, slot: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    relation_count = len(model.graph.relations)
    anchors, relations = _anchors_and_relations(queries, slot, relation_count)
    can_mix = model.mixes_relations or slot == OBJECT
    group_count = 1 if can_mix else len(np.unique(relations))
    # A third of a ranking's chunk, which is small enough for the allocator to reuse: new pages cost more than sums.
    size = chunk_size(3 * len(model.graph.entities), -(-len(queries) // group_count))
    order = relations.argsort(kind="stable")  # a blend works on a relation's queries together
    for numbers in in_chunks(relations[order], relation_count, size, can_mix):
        filled, real = order[unmarked(numbers)], np.count_nonzero(numbers >= 0)
        yield filled[:real], model.answer_scores(anchors[filled], relations[filled])[:real]


def _relation_scores(model: "Predictor", queries: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    relation_count = len(model.graph.relations)
    size = max(1, TRIPLES_AT_ONCE // relation_count)
    for numbers in np.split(np.arange(len(queries)), range(size, len(queries), size)):
        triples = _with_each_relation(queries[numbers], relation_count)
        yield numbers, model.score_ids(triples.reshape(-1, 3)).reshape(len(numbers), relation_count)


def _anchors_and_relations(queries: np.ndarray, slot: int, relation_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The queries for an entity, in the terms of `data/known.py`."""
    if slot == OBJECT:
        return queries[:, SUBJECT], queries[:, RELATION]
    return queries[:, OBJECT], queries[:, RELATION] + relation_count


def _with_each_relation(queries: np.ndarray, relation_count: int) -> np.ndarray:
    """[B, 3] -> [B, R, 3]."""
    triples = np.repeat(queries[:, None], relation_count, axis=1)
    triples[..., RELATION] = np.arange(relation_count)
    return triples
