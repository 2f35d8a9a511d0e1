"""Nearest neighbours between two sets of vectors, a block at a time."""

import numpy as np

from ..progress import progress_bar
from .vectors import among_best, incidence, pair_keys, unit

EXACT_PAIRS = 2**30  # beyond these, only vectors that share a cell are compared
CELL_SIZE = 2**12
CELLS_EACH = 4

_BLOCK = 2**23  # products held at once
_GROUP = 16


def nearest_pairs(left: np.ndarray, right: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row of either side, the `count` rows of the other with the highest product: pairs [n, 2], products."""
    left, right = _without_ties(left, 0), _without_ties(right, 1)
    if len(left) * len(right) <= EXACT_PAIRS or min(len(left), len(right)) <= CELL_SIZE * CELLS_EACH:
        return _exact(left, right, count)
    found, products = [], []
    for rows, columns in progress_bar(_cells(left, right), desc="Searching", unit="cell"):
        pairs, values = _exact(left[rows], right[columns], count)
        found.append(np.stack([rows[pairs[:, 0]], columns[pairs[:, 1]]], axis=1))
        products.append(values)
    pairs, values = np.concatenate(found), np.concatenate(products)
    _, firsts = np.unique(pair_keys(pairs), return_index=True)
    kept = firsts[among_best(pairs[firsts], values[firsts], count)]
    return pairs[kept], values[kept]


def _without_ties(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Thousands of equal vectors would all pass each other's thresholds."""
    noise = np.random.default_rng(seed).standard_normal((len(vectors), 8), np.float32)
    return np.concatenate([vectors, 0.004 * unit(noise)], axis=1)


def _exact(left: np.ndarray, right: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The count-th highest of a row's group maxima is a threshold that its best pass, found without sorting the row."""
    if len(left) < len(right):
        pairs, values = _exact(right, left, count)
        return pairs[:, ::-1], values
    found, products = [], []
    column_best = np.full((len(right), count), -np.inf, np.float32)
    size = max(_BLOCK // len(right), _GROUP * count)
    for start in progress_bar(range(0, len(left), size), desc="Comparing", unit="block"):
        block = left[start : start + size] @ right.T
        column_best = _highest(np.concatenate([column_best, _group_maxima(block, count).T], axis=1), count)
        row_best = _highest(_group_maxima(block.T, count).T, count)
        places = np.flatnonzero((block >= row_best.min(axis=1)[:, None]) | (block >= column_best.min(axis=1)))
        found.append(np.stack([start + places // len(right), places % len(right)], axis=1).astype(np.int32))
        products.append(block.ravel()[places])
    pairs, values = np.concatenate(found), np.concatenate(products)
    kept = among_best(pairs, values, count)
    return pairs[kept], values[kept]


def _group_maxima(block: np.ndarray, count: int) -> np.ndarray:
    """[rows, columns] -> [groups, columns], with at least `count` groups if there are that many rows."""
    groups = max(len(block) // (4 * _GROUP), min(2 * count, len(block)))
    return block[: len(block) // groups * groups].reshape(-1, groups, block.shape[1]).max(axis=0)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.partition(values, -count, axis=1)[:, -count:] if values.shape[1] > count else values


def _cells(left: np.ndarray, right: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows of both sides in each cell of a k-means clustering. A row is in its CELLS_EACH nearest."""
    rng = np.random.default_rng(0)
    count = CELLS_EACH * max(len(left), len(right)) // CELL_SIZE
    sample = np.concatenate([side[rng.integers(len(side), size=64 * count)] for side in (left, right)])
    mean = sample.mean(axis=0)
    sample -= mean
    centres = unit(sample[rng.choice(len(sample), count, replace=False)])
    for _ in range(5):
        nearest = (sample @ centres.T).argmax(axis=1)
        centres = unit(incidence(nearest, np.arange(len(sample)), (count, len(sample))) @ sample)

    def members(side: np.ndarray) -> list[np.ndarray]:
        blocks = ((mean - side[start : start + CELL_SIZE]) @ centres.T for start in range(0, len(side), CELL_SIZE))
        cells = np.concatenate([block.argpartition(CELLS_EACH)[:, :CELLS_EACH].ravel() for block in blocks])
        return np.split(cells.argsort(kind="stable") // CELLS_EACH, np.bincount(cells, minlength=count).cumsum()[:-1])

    return [cell for cell in zip(members(left), members(right), strict=True) if all(map(len, cell))]
