"""The best rows of a stream that is too long to hold."""

import numpy as np


class Best:
    """Keeps the `count` rows of the highest worth, and of equal ones the earliest. A row runs across some arrays."""

    def __init__(self, count: int, *empty_arrays: np.ndarray) -> None:
        self.size = 0
        self.floor = -np.inf  # a row that is worth less need not be offered
        self._count, self._parts = count, [(np.empty(0), *empty_arrays)]

    def offer(self, worths: np.ndarray, *arrays: np.ndarray) -> None:
        self._parts.append((worths, *arrays))
        self.size += len(worths)
        if self.size > 2 * self._count:
            self.kept()

    def kept(self) -> tuple[np.ndarray, ...]:
        """The worths, highest first, and the arrays in that order."""
        worths, *arrays = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.argsort(-worths, kind="stable")[: self._count]
        self._parts, self.size = [tuple(each[order] for each in (worths, *arrays))], len(order)
        if self.size == self._count:
            self.floor = worths[order[-1]]
        return self._parts[0]
