"""How near an epoch and a ranking come to the matrix products that they cannot avoid.

python3 benchmarks/limits.py MODEL:DATASET[:1-to-N] ...

Vectors have 200 numbers, and the loss is the binary cross-entropy.
A sampled epoch has 256 shared negatives, both directions, the check and N3.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import kgembed
from kgembed.backend import tf
from kgembed.main import keep_freed_memory

COMMON = {"loss": "bce", "dim": 200, "batch_size": 1024, "evaluate_every": 1, "valid_sample": 5000, "test_sample": 1}
SAMPLED = {"negatives": 256, "check": True, "loop_weight": 0, "popular_share": 0, "epochs": 4}
LEAST_FLOPS_A_CALL = 2e10  # so that Python's part does not count


def seconds_per_flop(rows: int, inner: int, columns: int, training: bool) -> float:
    """For [rows, inner] × [inner, columns] and, in training, the gradients of both factors. A median."""

    def products(left: tf.Tensor, right: tf.Tensor, upstream: tf.Tensor) -> list[tf.Tensor]:
        backward = [upstream @ right, tf.matmul(upstream, left, transpose_a=True)] if training else []
        return [tf.matmul(left, right, transpose_b=True), *backward]

    flops = 2 * rows * inner * columns * (3 if training else 1)
    shapes = [[rows, inner], [columns, inner], [rows, columns]]
    repeats = min(max(int(LEAST_FLOPS_A_CALL // flops), 1), 16)
    inputs = [[tf.random.normal(shape) for shape in shapes] for _ in range(repeats)]
    run: Callable = tf.function(lambda inputs: [products(*each) for each in inputs], autograph=False)
    timings = []
    for _ in range(8):
        start = time.perf_counter()
        run(inputs)
        timings.append(time.perf_counter() - start)
    return statistics.median(timings[1:]) / (flops * repeats)


def floor(model: kgembed.TrainedModel, queries: int, candidates: int, training: bool) -> float:
    """Seconds for the products of these queries with their candidates, and with ConvE's projection."""
    dim, hidden = model.settings.dim, model.scorer.model.hidden_width
    sizes = [(dim, candidates), *([(hidden, dim)] if hidden else [])]
    flops = 2 * queries * (3 if training else 1)
    return sum(flops * inner * columns * seconds_per_flop(1024, inner, columns, training) for inner, columns in sizes)


def row(name: str, dataset: str, mode: str = "1-to-1") -> str:
    graph, history = kgembed.load_dataset(dataset), []
    options = COMMON | (SAMPLED if mode == "1-to-1" else {"training_mode": mode, "epochs": 1})
    if name == "ConvE":
        options["epochs"] = 1
    with tempfile.TemporaryDirectory() as folder:
        model = kgembed.train(name, graph, folder, on_epoch=history.append, **options)
    warm, entities = history[1:] or history, len(graph.entities)  # the first epoch compiles
    if mode == "1-to-1":
        training = floor(model, 2 * len(graph.train), SAMPLED["negatives"], training=True)
    else:
        training = floor(model, len(graph.known("train").queries()), len(graph.trained_entities), training=True)
    ranking = floor(model, 2 * history[0]["valid"]["triples"], entities, training=False)
    epoch = statistics.median(record["seconds"] for record in warm)
    valid = statistics.median(record["valid"]["seconds"] for record in warm)
    cells = [
        f"{found:.2f} | {least:.2f} | {found / least:.2f}" for found, least in ((epoch, training), (valid, ranking))
    ]
    return f"| {name} | {dataset} | {mode} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="+", metavar="MODEL:DATASET[:1-to-N]")
    cells = parser.parse_args().cells
    keep_freed_memory()
    print("| Model | Data | Mode | Epoch, s | Its products | Ratio | Ranking, s | Its products | Ratio |")
    for cell in cells:
        print(row(*cell.split(":")), flush=True)


if __name__ == "__main__":
    main()
