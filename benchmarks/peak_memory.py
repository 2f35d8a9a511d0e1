"""Peak memory of whole runs with the default recipes, on a generated graph of YAGO3-10's size and name.

python3 benchmarks/peak_memory.py MODEL... [--epochs 2]
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scale import generate, run

SHAPE = {"triples": 1_079_040, "entities": 123_182, "relations": 37, "held_out": 5000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--epochs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "YAGO3-10")).mkdir()
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(generate, folder, **SHAPE).result()
        print("| Model | Seconds | Peak GB |")
        for model in arguments.models:
            seconds, peak, _ = run(model, folder, Path(scratch, model), "-t", arguments.epochs, "-e", 1)
            print(f"| {model} | {seconds:.0f} | {peak / 1e9:.2f} |", flush=True)


if __name__ == "__main__":
    main()
