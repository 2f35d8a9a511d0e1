"""The order of training: fixed batches, which pass through a queue of negatives for each graph."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Step(NamedTuple):
    ids: np.ndarray  # [B]
    own_queue: np.ndarray  # [L · B]
    other_queue: np.ndarray | None  # None until it is full


class Queues:
    def __init__(self, sizes: tuple[int, int], batch_size: int, length: int, rng: np.random.Generator) -> None:
        self._length, self._rng = length, rng
        self._queues: tuple[deque[np.ndarray], ...] = (deque(), deque())
        self.batches = [
            (side, ids)
            for side, size in enumerate(sizes)
            for ids in (side * sizes[0] + rng.permutation(size))[: size - size % batch_size].reshape(-1, batch_size)
        ]

    def epoch(self) -> Iterator[Step]:
        """A batch is trained on when it leaves its queue, which is kept from one epoch to the next."""
        for number in self._rng.permutation(len(self.batches)):
            side, ids = self.batches[number]
            own, other = self._queues[side], self._queues[1 - side]
            own.append(ids)
            if len(own) > self._length:
                yield Step(
                    own.popleft(), np.concatenate(own), np.concatenate(other) if len(other) == self._length else None
                )
