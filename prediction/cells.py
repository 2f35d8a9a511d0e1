"""Choosing cells of a matrix of scores: B queries by C candidates."""

import numpy as np

Cells = tuple[np.ndarray, np.ndarray]  # rows and columns


def cells_where(mask: np.ndarray) -> Cells:
    """As np.nonzero, which is many times slower in two dimensions."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return rows, columns


def floors_of_best(scores: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """[B, C], [B] -> [B]: the nth highest of some blocks' maxima. A row's best n reach it, and few others do."""
    height, width = scores.shape
    blocks = min(4 * int(np.max(counts)), width)
    maxima = scores[:, : width - width % blocks].reshape(height, -1, blocks).max(axis=1)
    return np.sort(maxima)[np.arange(height), -np.minimum(counts, blocks)]


def best_cells(scores: np.ndarray, counts: np.ndarray) -> Cells:
    """The best `counts` [B] of each row of scores [B, C] that are above −∞, best first, and of equals the lower id."""
    rows, columns = cells_where(scores >= np.nan_to_num(floors_of_best(scores, counts))[:, None])
    order = np.lexsort((-scores[rows, columns], rows))[places(rows) < counts[rows]]
    return rows[order], columns[order]


def places(rows: np.ndarray) -> np.ndarray:
    """Where each of these sorted row numbers stands among its equals, from 0."""
    return np.arange(len(rows)) - rows.searchsorted(rows)
