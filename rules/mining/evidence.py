"""What mined rules say of a query's candidates, and why."""

import threading
from functools import cache
from typing import NamedTuple

import numpy as np

from . import walks
from .edges import Edges
from .rule_set import ANYTHING, ITSELF, NOTHING, RuleSet, reversed_bodies
from .walks import EVIDENCE_WIDTH, FROM_CONSTANT, LONG, TO_CONSTANT, Scratch, Uses

_NOBODY, _NO_RULES = np.empty(0, np.int32), np.empty((0, 0), np.int32)


class Grounding(NamedTuple):
    rule: int
    confidence: float
    steps: list[tuple[int, int, int]]  # training triples in the order of the body, with relation ids below 2R


class Applier:
    """A query is an anchor and a relation id below 2R. Any number of threads may ask at once."""

    def __init__(self, rules: RuleSet, edges: Edges) -> None:
        self.rules, self.edges = rules, edges
        # Rule n is used forwards as 2n, and backwards as 2n + 1.
        asked = np.column_stack([rules.heads, edges.inverse(rules.heads)]).ravel()
        order = np.lexsort((-rules.confidences.ravel(), asked))
        order = order[rules.confidences.ravel()[order] > 0]
        self._numbers = np.split(order, asked[order].searchsorted(np.arange(1, 2 * edges.relation_count)))
        self._uses = cache(self._make_uses)
        self._own = threading.local()

    def evidence(self, anchor: int, relation: int) -> tuple[np.ndarray, np.ndarray]:
        """The candidates [n] that some rule derives, and their evidence [n, EVIDENCE_WIDTH], until the next call."""
        return self._fire(anchor, relation, _NOBODY, _NO_RULES)

    def groundings(self, anchor: int, relation: int, answers: np.ndarray, most: int) -> list[list[Grounding]]:
        """For each of these distinct answers, the most confident rules that derive it."""
        fired = np.full((len(answers), min(most, len(self._numbers[relation]))), -1, np.int32)
        self._fire(anchor, relation, answers.astype(np.int32), fired)
        return [
            [self._ground(anchor, relation, answer, use) for use in uses[uses >= 0].tolist()]
            for answer, uses in zip(answers.tolist(), fired, strict=True)
        ]

    def _fire(
        self, anchor: int, relation: int, watched: np.ndarray, fired: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        edges, space = self.edges, self._space()
        count = walks.fire(edges.fans, edges.stars, self._uses(relation), anchor, watched, *space, fired)
        return space[-2][:count], space[-1][:count]

    def _ground(self, anchor: int, relation: int, answer: int, use: int) -> Grounding:
        (rule, backwards), uses = divmod(int(self._numbers[relation][use]), 2), self._uses(relation)
        body = [step for step in self.rules.bodies[rule].tolist() if step != NOTHING]
        if uses.kinds[use] <= LONG:
            scratch = self._space()[0]
            found, _ = walks.follow(self.edges.fans, anchor, uses.bodies, use, answer, scratch)
            scratch.path_counts[scratch.reached[:found]] = 0
            entities = scratch.trail[0, : len(body) + 1].tolist()[:: -1 if backwards else 1]
        else:
            start, end = answer if backwards else anchor, int(self.rules.ends[rule])
            entities = [start, int(self.edges.targets_of(start, body[0])[0]) if end == ANYTHING else end]
        confidence = float(self.rules.confidences[rule, backwards])
        return Grounding(rule, confidence, list(zip(entities, body, entities[1:], strict=False)))

    def _space(self) -> tuple[Scratch, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """This thread's arrays for `walks.fire`."""
        if not hasattr(self._own, "space"):
            count, conditions = self.edges.entity_count, len(self.edges.sizes) + 2 * self.edges.relation_count
            evidence = np.empty((count, EVIDENCE_WIDTH), np.float32)
            self._own.space = Scratch.of(count), np.zeros(conditions, bool), *np.zeros((2, count), np.int32), evidence
        return self._own.space

    def _make_uses(self, relation: int) -> Uses:
        edges, numbers = self.edges, self._numbers[relation]
        rules, backwards = self.rules.take(numbers // 2), numbers % 2 == 1
        first, lengths = rules.bodies[:, 0], (rules.bodies != NOTHING).sum(axis=1)
        constant_kinds = np.where(backwards & (rules.constants != ITSELF), FROM_CONSTANT, TO_CONSTANT)
        fans = edges.find(rules.ends, edges.inverse(first))
        return Uses(
            np.where(rules.constants == NOTHING, np.minimum(lengths - 1, LONG), constant_kinds).astype(np.int8),
            self.rules.confidences.ravel()[numbers].astype(np.float32),
            np.where(backwards[:, None], reversed_bodies(rules.bodies, edges.relation_count), rules.bodies),
            rules.constants,
            np.where(rules.ends == ANYTHING, len(edges.sizes) + first, fans).astype(np.int32),
        )
