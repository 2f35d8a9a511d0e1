"""What a model's graph already says about a triple."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..data.graph import Graph
from ..data.known import KnownTriples, both_directions
from ..errors import choose

HIDE_CHOICES = ("all", "train", "none")


class Facts:
    """Indexes of the graph's triples, each built when it is first needed."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def index(self, *parts: np.ndarray) -> KnownTriples:
        return KnownTriples(parts, len(self._graph.entities), len(self._graph.relations))

    @cached_property
    def learned(self) -> KnownTriples:
        """What the model was trained on."""
        return self._graph.known("train")

    @cached_property
    def unlearned_valid(self) -> np.ndarray:
        """What fits may use."""
        return self._graph.valid[~self.learned.contains(self._graph.valid)]

    @cached_property
    def others(self) -> dict[str, KnownTriples]:
        """The held-out triples, and those known to be false."""
        graph = self._graph
        false = self.index(*graph.false.values())
        return {"valid": self.index(graph.valid), "test": self.index(graph.test), "false": false}

    def hidden(self, hide: str) -> Sequence[KnownTriples]:
        """The true triples that a choice of HIDE_CHOICES leaves out of the answers."""
        every = [self.learned, self.others["valid"], self.others["test"]]
        return {"all": every, "train": every[:1], "none": []}[choose("value of hide", hide, HIDE_CHOICES)]

    def answer_counts(self, triples: np.ndarray) -> np.ndarray:
        """How many other objects train has for each triple's (s, p, ?), and other subjects for (?, p, o): [2, n]."""
        keys = self._query_keys(triples)
        counts = self._learned_queries.searchsorted(keys, "right") - self._learned_queries.searchsorted(keys)
        return counts - self.learned.contains(triples)

    def status(self, triples: np.ndarray) -> list[str | None]:
        """For each triple: train, valid, test, false, or None if the graph does not have it."""
        status = np.full(len(triples), None)
        for name, known in reversed([("train", self.learned), *self.others.items()]):
            status[known.contains(triples)] = name
        return status.tolist()

    @cached_property
    def _learned_queries(self) -> np.ndarray:
        return np.sort(self._query_keys(self._graph.train), axis=None)

    def _query_keys(self, triples: np.ndarray) -> np.ndarray:
        queries = both_directions(triples, len(self._graph.relations))
        return queries[..., 1].astype(np.int64) * len(self._graph.entities) + queries[..., 0]
