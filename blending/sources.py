"""Asking the models and the rules together."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..evaluation.queries import chunk_size, in_chunks
from ..rules.mining.ranking import RuleRanker
from ..rules.mining.settings import core_count
from .features import Features, Queries
from .neighbours import Neighbours
from .threads import on_all_cores

if TYPE_CHECKING:
    from ..prediction.trained_model import TrainedModel

CELLS_AT_ONCE, FEWEST_AT_ONCE = 2**19, 4  # of queries × entities, and of queries

_Result = TypeVar("_Result")


class Sources:
    def __init__(self, ranker: RuleRanker, models: Sequence["TrainedModel"]) -> None:
        self._models, self._edges = models, ranker.applier.edges
        self.features = Features(ranker, Neighbours(models[0].vectors(), self._edges), models[0].facts.learned)

    def ask(self, work: Callable[[Queries], _Result], anchors: np.ndarray, relations: np.ndarray) -> list[_Result]:
        """`work` on each run of one relation, in order, within a batch that the models can take at once."""
        sheets = [model.answer_scores(anchors, relations) for model in self._models]
        size = max(min(CELLS_AT_ONCE // self._edges.entity_count, -(-len(anchors) // core_count())), FEWEST_AT_ONCE)
        changes = np.flatnonzero(np.diff(relations, prepend=-1, append=-1)).tolist()
        runs = [slice(at, min(at + size, stop)) for start, stop in pairwise(changes) for at in range(start, stop, size)]

        def one(run: slice) -> _Result:
            return work(self.features.queries(anchors[run], int(relations[run.start]), [each[run] for each in sheets]))

        return on_all_cores(one, runs)

    def ask_all(self, work: Callable[[Queries], _Result], queries: np.ndarray) -> Iterator[_Result]:
        """For any number of queries [n, 2], in any order."""
        queries = queries[np.lexsort(queries.T)]
        size = chunk_size(3 * self._edges.entity_count, len(queries))
        mixes = all(model.mixes_relations for model in self._models)
        for numbers in in_chunks(queries[:, 1], self._edges.relation_count, size, mixes):
            yield from self.ask(work, *queries[numbers[numbers >= 0]].T)
