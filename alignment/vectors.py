"""Rows of vectors, dense or sparse, and lists of pairs of them."""

from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # a NumPy array, or a CSR array of SciPy, which has no types

_BLOCK = 2**11  # pairs at a time, so that their rows stay in the processor's cache


def unit(rows: Matrix) -> Matrix:
    """Rows of length 1. Rows of zeros stay."""
    scales = 1 / np.sqrt(np.maximum((rows * rows).sum(axis=1), np.float32(1e-20)))
    return sparse.diags_array(scales) @ rows if sparse.issparse(rows) else rows * scales[:, None]


def paired_products(left: Matrix, right: Matrix, pairs: np.ndarray) -> np.ndarray:
    """left[i] · right[j] for each row (i, j) of `pairs`."""
    products = np.empty(len(pairs), np.float32)
    size = 8 * _BLOCK if sparse.issparse(left) else _BLOCK // 4
    for start in range(0, len(pairs), size):
        first, second = left[pairs[start : start + size, 0]], right[pairs[start : start + size, 1]]
        block = (first * second).sum(axis=1) if sparse.issparse(left) else np.einsum("ij,ij->i", first, second)
        products[start : start + size] = block
    return products


def incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each (row, column) is listed."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def projected(rows: sparse.csr_array, width: int) -> np.ndarray:
    """Dense rows with about the same products: each column is added to a few random ones, with random signs."""
    rng, copies = np.random.default_rng(0), 4
    sources = np.arange(rows.shape[1]).repeat(copies)
    signs = rng.choice(np.array([-1, 1], np.float32), len(sources)) / np.float32(copies**0.5)
    projection = sparse.csr_array((signs, (sources, rng.integers(width, size=len(sources)))), (rows.shape[1], width))
    blocks = range(0, rows.shape[0], 8 * _BLOCK)
    return np.concatenate([(rows[start : start + 8 * _BLOCK] @ projection).toarray() for start in blocks])


def principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The directions [width, count] along which the rows reach furthest, and their mean squares there."""
    sample = rows[:: 1 + len(rows) // 2**15]
    squares, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64) / len(sample))
    return axes[:, ::-1][:, :count].astype(np.float32), squares[::-1][:count].clip(0).astype(np.float32)


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each pair, in the pairs' lexical order."""
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def pairs_of(keys: np.ndarray) -> np.ndarray:
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)


def distinct_pairs(*lists: np.ndarray) -> np.ndarray:
    return pairs_of(np.unique(np.concatenate([pair_keys(pairs) for pairs in lists])))


def find(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `keys` are among `sorted_keys`, and where."""
    places = sorted_keys.searchsorted(keys)
    found = np.flatnonzero(sorted_keys.take(places, mode="clip") == keys) if len(sorted_keys) else places[:0]
    return found, places[found]


def ranks_within(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each item's place in its group, from 0 for the highest score."""
    bits = scores.astype(np.float32).view(np.int32).astype(np.int64)
    rising = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # one sort of integers is much quicker than lexsort
    order = ((groups.astype(np.int64) << 32) - rising).argsort()
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - (np.cumsum(sizes) - sizes).repeat(sizes)
    return ranks


def among_best(pairs: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """For each pair, whether it is one of the `count` best of its left or of its right entity."""
    return (ranks_within(pairs[:, 0], scores) < count) | (ranks_within(pairs[:, 1], scores) < count)


def runners_up(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each item, the second highest score in its group, or 0."""
    is_second = ranks_within(groups, scores) == 1
    return np.bincount(groups[is_second], scores[is_second], groups.max(initial=0) + 1)[groups]
