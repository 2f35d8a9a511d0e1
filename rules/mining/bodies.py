"""Finding the paths that join the two ends of known triples, in compiled code."""

import numpy as np

from .edges import Stars
from .walks import compiled

WIDEST_LEVEL = 1024  # paths of one length from one end; where there are more, they are sampled
MOST_JOINS = 256  # paths of one length for one triple

# The columns of a tree of paths. LINK chains the paths of one length that end at the same entity.
ENTITY, PARENT, EDGE, LINK = range(4)


@compiled
def _grow(stars: Stars, root: int, other: int, depth: int, turn: int, tree: np.ndarray, levels: np.ndarray) -> None:
    """The paths from `root`, breadth first: those of length k are the rows levels[k] to levels[k + 1]."""
    tree[0, ENTITY], tree[0, PARENT], levels[0], levels[1], size = root, -1, 0, 1, 1
    for level in range(depth):
        limit = size + WIDEST_LEVEL
        for parent in range(levels[level], levels[level + 1]):
            if level and tree[parent, ENTITY] == other:
                continue
            first = stars.starts[tree[parent, ENTITY]]
            degree = stars.starts[tree[parent, ENTITY] + 1] - first
            taken = min(degree, (limit - size) // (levels[level + 1] - parent))
            stride = degree / max(taken, 1)
            offset = (turn + parent) * 0.6180339887 % 1  # evenly spread, and other edges for each triple
            for number in range(taken):
                edge = first + int((number + offset) * stride)
                ancestor = parent
                while ancestor >= 0 and tree[ancestor, ENTITY] != stars.targets[edge]:
                    ancestor = tree[ancestor, PARENT]
                if ancestor < 0:
                    tree[size, ENTITY], tree[size, PARENT], tree[size, EDGE] = stars.targets[edge], parent, edge
                    size += 1
        levels[level + 2] = size


@compiled
def joining_paths(
    stars: Stars, sizes: np.ndarray, relation_count: int, pairs: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Paths between the ends of each pair, grown from both ends until they meet.

    Returns for each path its pair's number, its relations as the digits (id + 1) of a number in base 2R + 1, lowest
    first, and [paths, 2] the chance that a random walk along those relations takes it: forwards, and backwards.
    """
    most, base = len(pairs) * longest * MOST_JOINS, 2 * relation_count + 1
    owners, codes, chances = np.empty(most, np.int64), np.empty(most, np.int64), np.empty((most, 2))
    trees, levels = np.empty((2, 4 * WIDEST_LEVEL, 4), np.int64), np.empty((2, 5), np.int64)
    near, far, ending_at, count = trees[0], trees[1], np.zeros(len(stars.starts), np.int32), 0
    for pair in range(len(pairs)):
        start, end = np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1])
        _grow(stars, start, end, (longest + 1) // 2, pair, near, levels[0])
        _grow(stars, end, start, longest // 2, pair, far, levels[1])
        for length in range(1, longest + 1):
            near_depth, far_depth, limit = (length + 1) // 2, length // 2, count + MOST_JOINS
            for row in range(levels[1, far_depth], levels[1, far_depth + 1]):
                far[row, LINK], ending_at[far[row, ENTITY]] = ending_at[far[row, ENTITY]], row + 1
            first, width = levels[0, near_depth], levels[0, near_depth + 1] - levels[0, near_depth]
            for number in range(width):
                near_row = first + (number * 1031 + pair) % width  # scattered, in case the limit is reached
                link = ending_at[near[near_row, ENTITY]]
                while link and count < limit:
                    code, place, forwards, backwards, crosses = 0, 1, 1.0, 1.0, False
                    row = link - 1
                    while row:
                        edge, row = far[row, EDGE], far[row, PARENT]
                        code += ((stars.relations[edge] + relation_count) % (base - 1) + 1) * place
                        place *= base
                        forwards, backwards = (
                            forwards * sizes[stars.back_fans[edge]],
                            backwards * sizes[stars.fans[edge]],
                        )
                        ancestor = near_row
                        while ancestor >= 0:
                            crosses |= near[ancestor, ENTITY] == far[row, ENTITY]
                            ancestor = near[ancestor, PARENT]
                    row = near_row
                    while row:
                        edge, row = near[row, EDGE], near[row, PARENT]
                        code = code * base + stars.relations[edge] + 1
                        forwards, backwards = (
                            forwards * sizes[stars.fans[edge]],
                            backwards * sizes[stars.back_fans[edge]],
                        )
                    owners[count], codes[count] = pair, code
                    chances[count, 0], chances[count, 1] = 1 / forwards, 1 / backwards
                    count += not crosses
                    link = far[link - 1, LINK]
            for row in range(levels[1, far_depth], levels[1, far_depth + 1]):
                ending_at[far[row, ENTITY]] = 0
    return owners[:count], codes[:count], chances[:count]
