"""Training triples, indexed for compiled code.

Relation ids follow `data/known.py`: p + R is p backwards. A *fan* is an anchor, a relation, and the targets that
they have. Fans are numbered by relation, then by anchor.
"""

from typing import NamedTuple

import numpy as np

from ...data.graph import Graph
from ...data.known import both_directions
from ...errors import KgembedError

MOST_CELLS = 2**32  # entities × relations; the directory takes half a byte for each


class Fans(NamedTuple):
    """For following one relation."""

    # [2R, N / 32]. A cell's low half says which of 32 anchors have a fan, and its high half numbers the first.
    directory: np.ndarray
    starts: np.ndarray  # [fans + 1], into the targets
    targets: np.ndarray  # [edges]
    anchors: np.ndarray  # [fans]
    firsts: np.ndarray  # [2R + 1], each relation's first fan


class Stars(NamedTuple):
    """For following every edge of an entity. They are sorted by relation."""

    starts: np.ndarray  # [N + 1]
    relations: np.ndarray  # [edges]
    targets: np.ndarray  # [edges]
    fans: np.ndarray  # [edges], the fan that the edge is in
    back_fans: np.ndarray  # [edges], the fan that its reverse is in


class Edges:
    def __init__(self, graph: Graph) -> None:
        entities, relations = self.entity_count, self.relation_count = len(graph.entities), len(graph.relations)
        if entities * relations > MOST_CELLS:
            raise KgembedError(
                f"{entities:,} entities and {relations:,} relations are past the limit for rules: "
                "their product must be at most 2^32"
            )
        anchors, via, targets = both_directions(graph.train.astype(np.int32), relations).reshape(-1, 3).T
        order = np.lexsort((targets, anchors, via))
        keys, starts, sizes = np.unique(
            via[order].astype(np.int64) * entities + anchors[order], return_index=True, return_counts=True
        )
        self._keys, self.sizes = keys, sizes
        self.fan_relations, fan_anchors = (each.astype(np.int32) for each in np.divmod(keys, entities))
        self.fans = Fans(
            self._directory(fan_anchors),
            np.append(starts, len(order)).astype(np.int32),
            targets[order],
            fan_anchors,
            self.fan_relations.searchsorted(np.arange(2 * relations + 1)),
        )
        fan_of = np.empty(len(order), np.int32)
        fan_of[order] = np.repeat(np.arange(len(keys)), sizes)
        self.degrees = np.bincount(anchors, minlength=entities)
        order = order[anchors[order].argsort(kind="stable")]
        back_fans = np.roll(fan_of, len(graph.train))[order]
        self.stars = Stars(np.append(0, self.degrees.cumsum()), via[order], targets[order], fan_of[order], back_fans)

    def inverse(self, relations: np.ndarray | int) -> np.ndarray:
        return np.add(relations, self.relation_count) % (2 * self.relation_count)

    def fans_of(self, relation: int) -> slice:
        return slice(*self.fans.firsts[relation : relation + 2])

    def find(self, anchors: np.ndarray, relations: np.ndarray) -> np.ndarray:
        """The number of each fan, or -1."""
        keys = relations.astype(np.int64) * self.entity_count + anchors
        numbers = self._keys.searchsorted(keys)
        return np.where(self._keys.take(numbers, mode="clip") == keys, numbers, -1)

    def pairs(self, relation: int) -> np.ndarray:
        """The relation's (anchor, target) pairs: [n, 2]."""
        fans = self.fans_of(relation)
        targets = self.fans.targets[self.fans.starts[fans.start] : self.fans.starts[fans.stop]]
        return np.column_stack([np.repeat(self.fans.anchors[fans], self.sizes[fans]), targets])

    def targets_of(self, anchor: int, relation: int) -> np.ndarray:
        edges = slice(*self.stars.starts[anchor : anchor + 2])
        return self.stars.targets[edges][self.stars.relations[edges] == relation]

    def answer_counts(self, relation: int) -> np.ndarray:
        """How many targets each entity has: [N]."""
        counts, fans = np.zeros(self.entity_count, np.int32), self.fans_of(relation)
        counts[self.fans.anchors[fans]] = self.sizes[fans]
        return counts

    def _directory(self, anchors: np.ndarray) -> np.ndarray:
        directory = np.zeros((2 * self.relation_count, self.entity_count // 32 + 1), np.int64)
        cells = self.fan_relations.astype(np.int64) * directory.shape[1] + anchors // 32
        used, firsts = np.unique(cells, return_index=True)
        directory.ravel()[used] = np.add.reduceat(1 << anchors.astype(np.int64) % 32, firsts) + (firsts << 32)
        return directory
