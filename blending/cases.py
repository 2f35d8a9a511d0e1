"""Queries with labelled candidates, and the loss that the blend's fits lower."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.known import expand_ranges


class Cases(NamedTuple):
    """Q queries, each with a run of at least one of the n rows."""

    anchors: np.ndarray  # [Q]
    relations: np.ndarray  # [Q]
    sizes: np.ndarray  # [Q], rows
    missed: np.ndarray  # [Q], true answers without a row
    log_rests: np.ndarray  # [Q], log Σ exp(score) of the candidates without a row
    features: np.ndarray  # [n, F]
    offsets: np.ndarray  # [n], added to each score
    is_true: np.ndarray  # [n]

    @classmethod
    def join(cls, queries: Sequence["Cases"]) -> "Cases":
        return cls(*map(np.concatenate, zip(*queries, strict=True)))

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def take(self, queries: np.ndarray) -> "Cases":
        starts = self.starts[queries]
        _, rows = expand_ranges(starts, starts + self.sizes[queries])
        return Cases(*(each[queries] for each in self[:5]), *(each.take(rows, axis=0) for each in self[5:]))

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The cross-entropy of each true answer against its query's false candidates, summed, and its gradient [n].

        An answer without a row has a fixed score, far below the others.
        """
        scores, starts, sizes = (scores + self.offsets).astype(float), self.starts, self.sizes
        false = np.where(self.is_true, -np.inf, scores)
        top = np.maximum(np.maximum.reduceat(false, starts), self.log_rests)
        weights = np.exp(false - np.repeat(top, sizes))
        masses = np.add.reduceat(weights, starts) + np.exp(self.log_rests - top)
        owners, log_masses = np.repeat(np.arange(len(sizes)), sizes)[self.is_true], top + np.log(masses)
        losses = np.logaddexp(0, log_masses[owners] - scores[self.is_true])
        errors = -np.expm1(-losses)
        gradient = weights * np.repeat((np.bincount(owners, errors, len(sizes)) + self.missed) / masses, sizes)
        gradient[self.is_true] = -errors
        return float(losses.sum() + self.missed @ log_masses), gradient

    def reciprocal_ranks(self, scores: np.ndarray) -> float:
        """Their sum over the true answers, each among its query's false rows."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        is_true = self.is_true[np.lexsort((self.is_true, -(scores + self.offsets), owners))]
        false_before = np.append(0, np.cumsum(~is_true))
        return float((1 / (1 + false_before[:-1] - false_before[self.starts][owners])[is_true]).sum())

    @property
    def answer_count(self) -> int:
        return int(self.is_true.sum() + self.missed.sum())
