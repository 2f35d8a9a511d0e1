"""What each library's script is asked to do. They run in their own environments, and share NumPy alone."""

import json
import sys
import time

import numpy as np

DIM, BATCH_SIZE, LEARNING_RATE = 200, 2048, 0.1  # DIM counts real numbers


class Job:
    """`classic` trains for `epochs` with one negative. Otherwise the library's own way goes on until the `deadline`."""

    def __init__(self) -> None:
        order = json.loads(sys.argv[1])
        self.model, self.classic, self.epochs = order["model"], order["classic"], order["epochs"]
        self.patched = order.get("patched", False)
        self._deadline, self._sample = order["deadline"], order["sample"]
        self.train, self.valid, self.test = (np.load(order["triples"])[split] for split in ("train", "valid", "test"))
        everything = np.concatenate([self.train, self.valid, self.test])
        self.entity_count, self.relation_count = int(everything[:, ::2].max()) + 1, int(everything[:, 1].max()) + 1

    def start(self) -> None:
        self._epoch_seconds, self._last = [], time.time()

    @property
    def sample(self) -> np.ndarray:
        """Validation triples to rank."""
        return np.random.default_rng(0).permutation(self.valid)[: self._sample]

    def epoch_ended(self) -> bool:
        """Returns whether to stop. The epoch in which the deadline falls is finished."""
        self._epoch_seconds.append(time.time() - self._last)
        self._last = time.time()
        return self._last > self._deadline or len(self._epoch_seconds) >= self.epochs

    def report(self, version: str, rank) -> None:
        """`rank(triples)` gives their filtered MRR. What a call costs whatever its size is left out of the rate."""
        result = {"version": version, "epoch_seconds": self._epoch_seconds, "ended": self._last}
        if self._sample:
            few, timings = self.sample[: max(self._sample // 8, 1)], []
            for triples in (few, few, self.sample):  # the first call warms up
                start = time.perf_counter()
                result["mrr"] = float(rank(triples))
                timings.append(time.perf_counter() - start)
            result["ranked_per_second"] = (len(self.sample) - len(few)) / (timings[2] - timings[1])
        print(json.dumps(result))
