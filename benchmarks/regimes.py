"""A training step with every model, loss and training mode, to find the slowest. false_modes.py does the false modes.

python3 benchmarks/regimes.py DATASET...

Each regime runs for a few steps, and an epoch is that many times its steps.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import kgembed
from kgembed import estimators
from kgembed.main import keep_freed_memory
from kgembed.models.catalogue import model_names
from kgembed.training.recipes import resolve_settings

LOSSES = ["softmax", "margin", "self_adversarial", "hinge", "mean_squared_error", "categorical_crossentropy"]
REGIMES = [
    *((model, {}) for model in model_names()),
    ("TransE", {"norm": 1}),
    *(("ComplEx", {"loss": loss}) for loss in LOSSES),
    *(("ComplEx", {"training_mode": mode}) for mode in ("1-to-N", "N-to-1", "N-to-N")),
    ("ComplEx", {"shared": False}),
    ("ComplEx", {"optimizer": "adam"}),
]
WARM_STEPS, SECONDS = 2, 0.6


class Stopwatch:
    def restore(self) -> dict:
        return {}

    def started(self, step: int, steps_per_epoch: int, parameter_count: int) -> None:
        self.steps_per_epoch = steps_per_epoch

    def stepped(self, step: int, *_: object) -> bool:
        now = time.perf_counter()
        if step <= WARM_STEPS:
            self.start = now
            return True
        self.epoch_seconds = (now - self.start) / (step - WARM_STEPS) * self.steps_per_epoch
        return now - self.start < SECONDS


def epoch_seconds(model: str, graph: kgembed.Graph, options: dict) -> float:
    stopwatch = Stopwatch()
    estimators.train(resolve_settings(model, graph, options), graph, stopwatch)
    return stopwatch.epoch_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    names = parser.parse_args().datasets
    keep_freed_memory()
    graphs = [kgembed.load_dataset(name) for name in names]
    print(f"| Seconds an epoch | {' | '.join(names)} |")
    for model, options in REGIMES:
        label = ", ".join([model, *(f"{name} {value}" for name, value in options.items())])
        print(
            f"| {label} | {' | '.join(f'{epoch_seconds(model, graph, options):.3g}' for graph in graphs)} |", flush=True
        )


if __name__ == "__main__":
    main()
