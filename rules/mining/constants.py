"""Rules with constants, head(X,c) :- b(X,d), counted exactly by sparse products.

A *condition* is a set of entities: a fan's targets, which are the X of some b(X,d), or all the anchors of some b.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from ...prediction.cells import places
from .edges import Edges
from .rule_set import ANYTHING, ITSELF, LEAST_SUPPORT, RuleSet, confidence

LEAST_CONFIDENCE = 0.001
RULES_PER_TRIPLE = 3  # for each direction: a constant with n triples keeps its best 3n rules
MOST_CONDITIONS = 3000  # a hub that meets more supports no rule, since it would cost their square
CELLS_AT_ONCE = 2**22


class Conditions:
    def __init__(self, edges: Edges) -> None:
        self._edges, fans, count = edges, edges.fans, 2 * edges.relation_count
        self._fans = _sets(fans.targets, fans.starts, edges.entity_count)
        self._sizes = np.append(edges.sizes, np.diff(fans.firsts))
        self._relations = np.append(edges.inverse(edges.fan_relations), np.arange(count))
        self._ends = np.append(fans.anchors, np.full(count, ANYTHING))
        members = vstack([self._fans, _sets(fans.anchors, fans.firsts, edges.entity_count)], "csr")
        members.data *= np.repeat(self._sizes > LEAST_SUPPORT, self._sizes)  # a smaller one could derive nothing new
        members.eliminate_zeros()
        self._met = members.T.tocsr()  # [N, conditions]
        self._costs = np.diff(self._met.indptr)

    def mine(self, head: int) -> Iterator[tuple[RuleSet, np.ndarray]]:
        """The rules for a head below 2R, a bounded part at a time, each with its worth."""
        edges = self._edges
        fans = edges.fans_of(int(edges.inverse(head)))
        popular = fans.start + np.flatnonzero(edges.sizes[fans] >= LEAST_SUPPORT)
        groups, constants = self._fans[popular], edges.fans.anchors[popular]  # each constant's X
        if head < edges.relation_count:
            pairs = edges.pairs(head)
            loops = pairs[pairs[:, 0] == pairs[:, 1], 0]
            groups = vstack([groups, _sets(loops, np.array([0, len(loops)], np.int32), edges.entity_count)], "csr")
            constants = np.append(constants, ITSELF)
        groups.data *= self._costs[groups.indices] <= MOST_CONDITIONS
        groups.eliminate_zeros()
        with_head = self._met[edges.fans.anchors[edges.fans_of(head)]].sum(axis=0)
        parts = np.cumsum(groups @ self._costs.astype(float)) // CELLS_AT_ONCE
        for rows in np.split(np.arange(len(constants)), np.flatnonzero(np.diff(parts)) + 1):
            yield self._rules(head, groups[rows], constants[rows], with_head)

    def _rules(
        self, head: int, groups: csr_array, constants: np.ndarray, with_head: np.ndarray
    ) -> tuple[RuleSet, np.ndarray]:
        shared = groups @ self._met
        cells = np.flatnonzero(shared.data >= LEAST_SUPPORT)
        rows, conditions, right = (
            shared.indptr.searchsorted(cells, "right") - 1,
            shared.indices[cells],
            shared.data[cells],
        )
        sizes = self._sizes[conditions]
        # Given X, a rule is only wrong where X has some other answer: the graph may just be silent on the rest.
        given = np.where(constants[rows] == ITSELF, sizes, with_head[conditions])
        confidences = np.column_stack([confidence(right, given), confidence(right, sizes)])
        # A triple must not be its own evidence.
        is_circular = conditions == len(self._edges.sizes) + head
        is_circular |= (constants[rows] == ITSELF) & (self._relations[conditions] % self._edges.relation_count == head)
        confidences[(confidences < LEAST_CONFIDENCE) | ((right == sizes) | is_circular)[:, None]] = 0
        quotas = RULES_PER_TRIPLE * np.diff(groups.indptr)
        is_over_quota = places(rows) >= quotas[rows]
        for column in confidences.T:
            column[np.argsort(rows - column / 2, kind="stable")[is_over_quota]] = 0
        kept = confidences.any(axis=1)
        rows, conditions, confidences = rows[kept], conditions[kept], confidences[kept]
        rules = RuleSet.of(
            head, self._relations[conditions, None], confidences, constants[rows], self._ends[conditions]
        )
        return rules, confidences.max(axis=1, initial=0) * np.sqrt((sizes - right)[kept])


def _sets(members: np.ndarray, starts: np.ndarray, entity_count: int) -> csr_array:
    return csr_array((np.ones(len(members), np.float32), members, starts), shape=(len(starts) - 1, entity_count))
