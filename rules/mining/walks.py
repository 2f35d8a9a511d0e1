"""Following rules through the graph, in compiled code: to measure them, to apply them, and to ground them.

These call each other, so they share a file: numba's cache does not notice a change in another one.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from .edges import Fans, Stars
from .rule_set import ITSELF, LONGEST_BODY, NOTHING

MOST_STEPS = 30_000  # of one body from one anchor. Past a hub, some of a rule's answers go unfound
DECAY = 0.7  # each further rule for a candidate counts this much less, since rules repeat each other

# How a rule is used: the first three follow a path of 1, 2 or more steps
KINDS = range(5)
LONG, TO_CONSTANT, FROM_CONSTANT = KINDS[2:]
# What the rules say of a candidate: their confidences, summed with DECAY; how many they are; and their confidences,
# each split among its rule's paths, and among its answers. Then come the sum for each kind, and the highest of each.
NEXT_WEIGHT, STRENGTH, COUNT, PER_PATH, PER_ANSWER, SUMS = range(6)
HIGHEST = SUMS + len(KINDS)
EVIDENCE_WIDTH = HIGHEST + len(KINDS)

compiled: Any = njit(cache=True, nogil=True, error_model="numpy")


class Uses(NamedTuple):
    """The rules for one kind of query, the most confident first."""

    kinds: np.ndarray
    confidences: np.ndarray
    bodies: np.ndarray  # [n, LONGEST_BODY], from the anchor on
    constants: np.ndarray
    conditions: np.ndarray  # the fan that holds the X of b(X,d), or -1; for any d, the number of fans + b


class Scratch(NamedTuple):
    """One thread's working space. Between calls, all but the lists is zero."""

    trail: np.ndarray  # [3, LONGEST_BODY + 1]: the entity at each depth, its next edge, and the end of its edges
    path_counts: np.ndarray  # [N]
    reached: np.ndarray  # [N], a list

    @classmethod
    def of(cls, entity_count: int) -> "Scratch":
        return cls(np.zeros((3, LONGEST_BODY + 1), np.int32), *np.zeros((2, entity_count + 1), np.int32))


@compiled
def _fan(directory: np.ndarray, anchor: int, relation: int) -> int:
    """Its number, or -1."""
    cell, bit = directory[relation, anchor >> 5], 1 << (anchor & 31)
    if not cell & bit:
        return -1
    fan, earlier = cell >> 32, cell & (bit - 1)
    while earlier:  # compiles to one instruction
        fan, earlier = fan + 1, earlier & (earlier - 1)
    return fan


@compiled
def follow(fans: Fans, anchor: int, bodies: np.ndarray, row: int, goal: int, scratch: Scratch) -> tuple[int, int]:
    """Walk a body's paths that visit no entity twice. Returns how many entities they reach, and the steps taken.

    The caller reads and clears `path_counts` of the `reached`. The first path to `goal` ends the walk, in `trail[0]`.
    """
    directory, starts, targets = fans.directory, fans.starts, fans.targets
    trail, path_counts, reached = scratch
    fan = _fan(directory, anchor, bodies[row, 0])
    if fan < 0:
        return 0, 1
    last = 0
    while last + 1 < LONGEST_BODY and bodies[row, last + 1] != NOTHING:
        last += 1
    depth = found = steps = 0
    trail[0, 0], edge, stop = anchor, starts[fan], starts[fan + 1]
    while steps < MOST_STEPS:
        if edge == stop:
            depth -= 1
            if depth < 0:
                break
            edge, stop = trail[1, depth], trail[2, depth]
            continue
        entity = np.int64(targets[edge])
        edge, steps = edge + 1, steps + 1
        is_new = True
        for earlier in range(depth + 1):
            is_new &= trail[0, earlier] != entity
        if not is_new:
            continue
        if depth == last:
            reached[found] = entity
            found += path_counts[entity] == 0
            path_counts[entity] += 1
            if entity == goal:
                trail[0, depth + 1] = entity
                break
            continue
        fan = _fan(directory, entity, bodies[row, depth + 1])
        if fan >= 0:
            trail[1, depth], trail[2, depth] = edge, stop
            depth += 1
            trail[0, depth], edge, stop = entity, starts[fan], starts[fan + 1]
    return found, steps


@compiled
def measure(fans: Fans, head_fans: np.ndarray, bodies: np.ndarray, most_steps: int, scratch: Scratch) -> np.ndarray:
    """Apply each body to the anchors of `head_fans`, in turn, until it has taken `most_steps`.

    [bodies, 4]: its answers that are in the anchor's fan, its other answers, the anchors tried, and the steps taken.
    """
    counts = np.zeros((len(bodies), 4))
    path_counts, reached = scratch.path_counts, scratch.reached
    for row in range(len(bodies)):
        right = wrong = tried = steps = 0
        while tried < len(head_fans) and steps < most_steps:
            fan = head_fans[tried]
            tried, steps = tried + 1, steps + 1
            if _fan(fans.directory, fans.anchors[fan], bodies[row, 0]) < 0:
                continue
            found, taken = follow(fans, np.int64(fans.anchors[fan]), bodies, row, np.int64(-1), scratch)
            steps += taken
            if found:
                hits = 0
                for edge in range(fans.starts[fan], fans.starts[fan + 1]):
                    hits += path_counts[fans.targets[edge]] > 0
                for place in range(found):
                    path_counts[reached[place]] = 0
                right, wrong = right + hits, wrong + found - hits
        counts[row, 0], counts[row, 1], counts[row, 2], counts[row, 3] = right, wrong, tried, steps
    return counts


@compiled
def _add_candidate(entity: int, count: int, rows: np.ndarray, candidates: np.ndarray, evidence: np.ndarray) -> int:
    rows[entity], candidates[count] = count + 1, entity
    for column in range(EVIDENCE_WIDTH):
        evidence[count, column] = column == NEXT_WEIGHT
    return count + 1


@compiled
def fire(
    fans: Fans,
    stars: Stars,
    uses: Uses,
    anchor: int,
    watched: np.ndarray,
    scratch: Scratch,
    holds: np.ndarray,
    rows: np.ndarray,
    candidates: np.ndarray,
    evidence: np.ndarray,
    fired: np.ndarray,
) -> int:
    """Apply the rules to one query. Returns how many `candidates` they derive, each with its row of `evidence`.

    `fired` [watched, k] gets the first rules that derive each of the `watched` entities.
    `holds` [conditions] and `rows` [N] are zero between calls.
    """
    path_counts, reached, fan_count = scratch.path_counts, scratch.reached, len(fans.anchors)
    kinds, constants, conditions = uses.kinds, uses.constants, uses.conditions
    for edge in range(stars.starts[anchor], stars.starts[anchor + 1]):
        holds[stars.back_fans[edge]] = holds[fan_count + stars.relations[edge]] = True
    count = 0
    for entity in watched:
        count = _add_candidate(entity, count, rows, candidates, evidence)

    for use in range(len(kinds)):
        kind, found = kinds[use], 0
        if kind > LONG and conditions[use] < 0:
            continue
        if kind == TO_CONSTANT:
            if not holds[conditions[use]] or constants[use] == anchor:
                continue
            reached[0], found = anchor if constants[use] == ITSELF else constants[use], 1
        elif kind == FROM_CONSTANT:
            if constants[use] != anchor:
                continue
            condition = conditions[use]
            if condition < fan_count:
                members = fans.targets[fans.starts[condition] : fans.starts[condition + 1]]
            else:
                members = fans.anchors[fans.firsts[condition - fan_count] : fans.firsts[condition - fan_count + 1]]
            for entity in members:
                reached[found] = entity
                found += entity != anchor
        elif holds[fan_count + uses.bodies[use, 0]]:
            found, _ = follow(fans, anchor, uses.bodies, use, np.int64(-1), scratch)

        confidence, all_paths = uses.confidences[use], 1e-9
        for place in range(found):
            all_paths += path_counts[reached[place]]
        per_path, per_answer = confidence / all_paths, confidence / max(found, 1)
        for place in range(found):
            entity = reached[place]
            if not rows[entity]:
                count = _add_candidate(entity, count, rows, candidates, evidence)
            row = rows[entity] - 1
            earlier = int(evidence[row, COUNT])
            if row < len(watched) and earlier < fired.shape[1]:
                fired[row, earlier] = use
            weight = evidence[row, NEXT_WEIGHT]
            evidence[row, STRENGTH] += weight * confidence
            evidence[row, NEXT_WEIGHT] = max(weight * DECAY, 1e-9)  # clear of the slow subnormal numbers
            evidence[row, COUNT] += 1
            evidence[row, PER_PATH] += per_path * path_counts[entity]
            evidence[row, PER_ANSWER] += per_answer
            evidence[row, SUMS + kind] += confidence
            evidence[row, HIGHEST + kind] = max(evidence[row, HIGHEST + kind], confidence)
            path_counts[entity] = 0

    for edge in range(stars.starts[anchor], stars.starts[anchor + 1]):
        holds[stars.back_fans[edge]] = holds[fan_count + stars.relations[edge]] = False
    for row in range(count):
        rows[candidates[row]] = 0
    return count
