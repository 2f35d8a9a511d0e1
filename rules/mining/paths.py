"""Path rules for one relation: propose the paths that join its triples' ends, then measure the most promising."""

from typing import NamedTuple

import numpy as np

from .bodies import joining_paths
from .edges import Edges
from .rule_set import LEAST_SUPPORT, LONGEST_BODY, RuleSet, confidence, reversed_bodies
from .walks import Scratch, measure

PAIRS_AT_ONCE = 500
MOST_STEPS_A_QUERY = 500  # on average. A costlier rule runs through hubs, and derives too much to tell answers apart


class Effort(NamedTuple):
    pairs: int  # triples whose ends are joined
    bodies: int  # measured in each direction
    steps: int  # to measure one


def longest_countable(edges: Edges) -> int:
    """A body is counted under one 64-bit number."""
    return max(length for length in range(LONGEST_BODY + 1) if (2 * edges.relation_count + 1) ** length < 2**63)


def mine_paths(edges: Edges, head: int, longest: int, effort: Effort, seed: int) -> RuleSet:
    random, scratch = np.random.default_rng([seed, head]), Scratch.of(edges.entity_count)
    bodies, promise = _proposals(edges, head, random.permutation(edges.pairs(head))[: effort.pairs], longest)
    confidences = np.zeros((len(bodies), 2))
    for backwards, asked in enumerate((head, int(edges.inverse(head)))):
        chosen = np.argsort(-promise[:, backwards], kind="stable")[: effort.bodies]
        walked = reversed_bodies(bodies[chosen], edges.relation_count) if backwards else bodies[chosen]
        fans = edges.fans_of(asked)
        head_fans = random.permutation(np.arange(fans.start, fans.stop))
        right, wrong, anchors, steps = measure(edges.fans, head_fans, walked, effort.steps, scratch).T
        confidences[chosen, backwards] = confidence(right, right + wrong) * (steps <= MOST_STEPS_A_QUERY * anchors)
    return RuleSet.of(head, bodies, confidences).take(confidences.any(axis=1))


def _proposals(edges: Edges, head: int, pairs: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Bodies [n, LONGEST_BODY], and [n, 2] how often a random walk along each, either way, finds the other end."""
    parts = [(np.empty(0, np.int64), np.empty((0, 3)))]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        some = pairs[start : start + PAIRS_AT_ONCE]
        owners, codes, chances = joining_paths(edges.stars, edges.sizes, edges.relation_count, some, longest)
        distinct, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
        pairs_joined = 1 + (np.bincount(numbers, owners != owners[firsts][numbers]) > 0)  # one, or at least two
        parts.append((distinct, np.column_stack([pairs_joined, _sums(numbers, chances)])))
    all_codes, totals = map(np.concatenate, zip(*parts, strict=True))
    codes, numbers = np.unique(all_codes, return_inverse=True)
    totals = _sums(numbers, totals)
    kept = (totals[:, 0] >= LEAST_SUPPORT) & (codes != head + 1)
    base = 2 * edges.relation_count + 1
    bodies = np.zeros((kept.sum(), LONGEST_BODY), np.int32)
    bodies[:, :longest] = codes[kept, None] // base ** np.arange(longest) % base
    return bodies - 1, totals[kept, 1:]


def _sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column) for column in values.T])
