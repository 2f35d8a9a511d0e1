"""What every source of batches shares: epochs of equal steps, made many at a time from the seed alone."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..data.graph import Graph
from .settings import Settings

# Arrays by name, whose first axis counts the steps. `objectives.py` says what each kind of batch holds.
Block = dict[str, np.ndarray]

# Few enough cells for a block to stay in the cache, and enough that Python's turns at the GIL are rare.
CELLS_PER_BLOCK, MOST_STEPS_PER_BLOCK = 2**23, 16


class Stream:
    """Batches for the whole run. Those of a step depend on (seed, step) only, so a run can start anywhere."""

    steps_per_epoch: int
    cells_per_step: int

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self.graph, self.settings = graph, settings
        self.known = graph.known("train")

    def plan(self, random: np.random.Generator) -> np.ndarray:
        """What each step of an epoch trains on: [steps_per_epoch, ...]."""
        raise NotImplementedError

    def block(self, plan: np.ndarray, random: np.random.Generator) -> Block:
        """The batches of some steps of the plan."""
        raise NotImplementedError

    def blocks(self, first_step: int = 0, worker: int = 0, workers: int = 1) -> Iterator[Block]:
        """The run's batches from `first_step` on, or one worker's share of each epoch.

        Workers go at their own pace until their steps add up to the run's, so a share has no end.
        """
        size = int(np.clip(CELLS_PER_BLOCK // self.cells_per_step, 1, MOST_STEPS_PER_BLOCK))
        first_epoch, done = divmod(first_step, self.steps_per_epoch)
        done //= workers
        for epoch in count(first_epoch) if workers > 1 else range(first_epoch, self.settings.epochs):
            plan = self.plan(np.random.default_rng([self.settings.seed, epoch, 0]))
            plan = plan[worker % len(plan) :: workers]
            for start in range(done - done % size, len(plan), size):
                random = np.random.default_rng([self.settings.seed, epoch, 1 + worker + workers * start])
                block = self.block(plan[start : start + size], random)
                yield {name: array[max(done - start, 0) :] for name, array in block.items()}
            done = 0


def in_rows(items: np.ndarray, width: int) -> np.ndarray:
    """[n] -> [ceil(n / width), width]. Shapes are fixed, so the last row is filled with repeats, marked as ~item."""
    return np.concatenate([items, ~np.resize(items, -len(items) % width)]).reshape(-1, width)


def unmarked(items: np.ndarray) -> np.ndarray:
    """The items of `in_rows`, repeats included. Those get no weight, but keep a batch's statistics realistic."""
    return np.where(items < 0, ~items, items)


def in_rows_by_group(items: np.ndarray, groups: np.ndarray, width: int) -> np.ndarray:
    """As `in_rows`, but each row holds items of one group, in their given order."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(items[order], np.flatnonzero(np.diff(groups[order])) + 1)
    return np.concatenate([in_rows(part, width) for part in parts])


def in_steps(rows: np.ndarray, rows_per_step: int) -> np.ndarray:
    """[rows, width] -> [steps, rows_per_step, width], filled up with marked repeats."""
    filler = ~unmarked(np.resize(rows, (-len(rows) % rows_per_step, rows.shape[1])))
    return np.concatenate([rows, filler]).reshape(-1, rows_per_step, rows.shape[1])
