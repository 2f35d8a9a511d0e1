"""A query's proof graph, grown by pushing personalised PageRank through it.

The scores solve p = α·start + (1−α)·pM. Whatever restarts only repeats the walk, so p is proportional to the visits of
a single walk that ends at its first restart. That walk is what is pushed here: it passes through a graph without
cycles once, where pushing p itself would go round and round.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from .facts import Features
from .resolution import Node
from .terms import Clause, Goal

FIRST_EPS = 1e-4
SMALLEST_EPS = 1e-250
MUCH_UNEXPLORED = 0.05
NEGLIGIBLE = 1e-3  # of the mass with which a node was first explored

# A graph's size counts each edge once for the query and once for each goal of its node, as memory does.
SMALL_SIZE = 1_000
AMPLE_SIZE = 400_000
MAX_SIZE = 4_000_000

_REMEMBERED_EDGES = 200_000


class Edges(NamedTuple):
    targets: Sequence[Node]
    features: Sequence[Features]
    shares: list[float]  # (1−α)·M


class Expander:
    """Finds nodes' edges, and remembers them, since the proofs of different queries meet."""

    def __init__(self, strength: Callable[[Features], float], restart: float, alpha: float) -> None:
        """`strength` weighs an edge, and `restart` is the strength of each restart edge and self-loop."""
        self.strength = cache(strength)
        self.restart = restart
        self.alpha = alpha
        self._known: dict[Node, Edges] = {}
        self._size = 0

    def edges(self, node: Node, at_most: float) -> Edges | None:
        """None if more than `at_most` facts match, which is found without listing them."""
        if (edges := self._known.get(node)) is None:
            if (successors := node[0].successors(node, at_most)) is None:
                return None
            if self._size > _REMEMBERED_EDGES:
                self._known, self._size = {}, 0
            targets, features = successors
            strengths = list(map(self.strength, features))
            scale = (1 - self.alpha) / (sum(strengths) + self.restart)
            edges = self._known[node] = Edges(targets, features, [strength * scale for strength in strengths])
            self._size += len(strengths) + 1
        return edges if len(edges.targets) <= at_most else None


class ProofGraph:
    def __init__(self, start: Node, expander: Expander) -> None:
        self.start = start
        self.alpha = expander.alpha
        self.edges: dict[Node, Edges] = {}
        self.answers: defaultdict[Node, float] = defaultdict(float)  # visits
        self._expander = expander
        self._waiting = {start: 1.0}  # the residual
        self._first_masses: dict[Node, float] = {}  # of the explored nodes
        self._visits = 0.0
        self._size = 0

    def explore(self, eps: float | None) -> None:
        """Any one eps loses the answers of some query, behind a wide fan or down a long chain. So without one, it is
        tightened while the graph is small, or has not doubled since the last new answer, or much is unexplored."""
        if eps is not None:
            self._push(eps, MAX_SIZE)
            return
        eps, answers, size_at_last_answer = FIRST_EPS, 0, 0
        self._push(eps, MAX_SIZE)
        while eps > SMALLEST_EPS and (unexplored := self.unexplored()):
            if len(self.answers) > answers:
                answers, size_at_last_answer = len(self.answers), self._size
            is_early = self._size < max(SMALL_SIZE, 2 * size_at_last_answer)
            max_size = MAX_SIZE if unexplored > MUCH_UNEXPLORED and not answers else AMPLE_SIZE
            if self._size >= max_size or not (is_early or unexplored > MUCH_UNEXPLORED):
                return
            eps /= 4
            self._drop_negligible()
            self._push(eps, max_size)

    def scores(self) -> dict[Node, float]:
        """p of each answer. Nodes that were not explored count as dead ends."""
        total = self._visits + sum(self._waiting.values())
        return {node: visits / total for node, visits in self.answers.items() if visits}

    def unexplored(self) -> float:
        """The probability that a walk comes to a node whose edges are unknown. At 0, no answer is missing."""
        return sum((mass for node, mass in self._waiting.items() if node not in self.edges), 0.0)

    def _drop_negligible(self) -> None:
        """Or each tightening, which is only for finding answers, would go round all the known cycles again."""
        firsts, before = self._first_masses, sum(self._waiting.values())
        self._waiting = {node: mass for node, mass in self._waiting.items() if mass >= NEGLIGIBLE * firsts.get(node, 0)}
        self._visits += before - sum(self._waiting.values())

    def _push(self, eps: float, max_size: int) -> None:
        """Until no node has a residual above eps times its outdegree.

        All nodes of a round see the same threshold, so the order of facts and clauses has no effect.
        """
        arrived, self._waiting = self._waiting, {}
        edges, answers, waiting, find_edges = self.edges, self.answers, self._waiting, self._expander.edges
        visits, size = self._visits, self._size
        stays = 1 / (1 - (1 - self.alpha) / 2)  # an answer's self-loop is as strong as its restart edge
        while arrived:
            # Restarts repeat the walk 1 / (α · visits) times, and eps bounds the residual of them all.
            threshold = eps * self.alpha * max(visits, 1)
            moving, arrived = arrived, defaultdict(float)
            for node, mass in moving.items():
                if node[0].is_answer:
                    answers[node] += mass * stays
                    visits += mass * stays
                    continue
                if waiting:
                    mass += waiting.pop(node, 0.0)
                at_most = mass / threshold - 1  # edges, beside the restart
                out = edges.get(node)
                if out is None and at_most >= 0 and size < max_size:
                    room = max_size / node[0].length
                    out = find_edges(node, at_most if at_most < room else room)
                    if out:
                        edges[node], self._first_masses[node] = out, mass
                        size += len(out.targets) * node[0].length
                if out is None or len(out.targets) > at_most:
                    waiting[node] = mass
                    continue
                visits += mass
                for target, share in zip(out.targets, out.shares):  # noqa: B905 (strict slows the inner loop)
                    arrived[target] += mass * share
        self._visits, self._size = visits, size

    def best_proofs(self, answers: Sequence[Node]) -> list[list[Goal | Clause]]:
        """For each answer, the facts and clauses on the likeliest path to it."""
        reached_by: dict[Node, tuple[Node, int]] = {}
        order = count()
        queue = [(0.0, next(order), self.start, (self.start, 0))]
        while queue:
            cost, _, node, step = heapq.heappop(queue)
            if node in reached_by:
                continue
            reached_by[node] = step
            if out := self.edges.get(node):
                for edge, (target, share) in enumerate(zip(out.targets, out.shares, strict=True)):
                    if share and target not in reached_by:
                        heapq.heappush(queue, (cost - math.log(share), next(order), target, (node, edge)))
        proofs = []
        for node in answers:
            proof = []
            while node != self.start:
                node, edge = reached_by[node]
                proof.append(node[0].reason(node, edge))
            proofs.append(proof[::-1])
        return proofs
