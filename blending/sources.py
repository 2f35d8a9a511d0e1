"""Asking the models and the rules together."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from ..evaluation.queries import chunk_size, in_chunks
from ..rules.mining.ranking import RuleRanker
from ..rules.mining.settings import core_count
from .features import Features, Query
from .neighbours import Neighbours

if TYPE_CHECKING:
    from ..prediction.trained_model import TrainedModel

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_libraries = cache(ThreadpoolController)


def on_all_cores(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    threads = core_count()
    # Left with its own threads, BLAS would spend longer waiting for a core than on these small products.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        parts = list(pool.map(lambda first: [work(item) for item in items[first::threads]], range(threads)))
    return [parts[number % threads][number // threads] for number in range(len(items))]


class Sources:
    def __init__(self, ranker: RuleRanker, models: Sequence["TrainedModel"]) -> None:
        self._models, self._edges = models, ranker.applier.edges
        self._neighbours = Neighbours(models[0].vectors(), self._edges)
        self.features = Features(ranker, self._neighbours)

    def ask(self, work: Callable[[Query], _Result], anchors: np.ndarray, relations: np.ndarray) -> list[_Result]:
        """`work` on each query of a batch that the models can take at once."""
        sheets = [model.answer_scores(anchors, relations) for model in self._models]
        cosines = self._neighbours.cosines(anchors)

        def one(row: int) -> _Result:
            scores = [sheet[row] for sheet in sheets]
            return work(self.features.query(int(anchors[row]), int(relations[row]), scores, cosines[row]))

        return on_all_cores(one, range(len(anchors)))

    def ask_all(self, work: Callable[[Query], _Result], queries: np.ndarray) -> Iterator[_Result]:
        """For any number of queries [n, 2], in any order."""
        queries = queries[np.lexsort(queries.T)]  # neighbours then share what is kept for their relation
        size = chunk_size(3 * self._edges.entity_count, len(queries))
        mixes = all(model.mixes_relations for model in self._models)
        for numbers in in_chunks(queries[:, 1], self._edges.relation_count, size, mixes):
            yield from self.ask(work, *queries[numbers[numbers >= 0]].T)
