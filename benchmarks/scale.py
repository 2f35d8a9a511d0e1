"""Loading, an epoch and peak memory on generated graphs with skewed degrees.

python3 benchmarks/scale.py [--dim 200] [MILLIONS_OF_TRIPLES ...]

A graph has an entity for every six triples, 100 relations, and 500 triples each in valid and test, of which 50
are ranked.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

MAIN = Path(__file__).resolve().parent.parent / "main.py"
HELD_OUT, SAMPLE = 500, 50


def generate(folder: Path, triples: int, entities: int, relations: int = 100, held_out: int = HELD_OUT) -> None:
    """Every entity is a subject at least once. Beyond that, degrees fall as a power law."""
    random, count = np.random.default_rng(0), triples + 2 * held_out
    subjects, objects = (random.permutation(entities)[(entities * random.random(count) ** 3).astype(int)] for _ in "so")
    subjects[:entities] = np.arange(entities)
    frame = pl.DataFrame({"s": subjects, "p": (relations * random.random(count) ** 2).astype(int), "o": objects})
    parts = {"train": frame[:triples], "valid": frame[triples:-held_out], "test": frame[-held_out:]}
    for split, part in parts.items():
        named = part.select(pl.format("e{}", "s"), pl.format("r{}", "p").alias("p"), pl.format("e{}", "o").alias("o"))
        named.write_csv(folder / f"{split}.txt", separator="\t", include_header=False)


def run(*words: object) -> tuple[float, int, str]:
    """The seconds, peak bytes and notices of a command."""
    start = time.perf_counter()
    command = [sys.executable, MAIN, *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    notices = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, notices
    return time.perf_counter() - start, usage.ru_maxrss * 1024, notices


def measure(folder: Path, triples: int, options: list) -> str:
    # In processes of their own, because a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, "--generate", folder, str(triples / 1e6)], check=True)
    load = f"import kgembed, time; t = time.time(); kgembed.load_dataset({str(folder)!r}); print(time.time() - t)"
    loading = float(
        subprocess.run([sys.executable, "-c", load], cwd=MAIN.parent, capture_output=True, check=True).stdout
    )
    seconds, peak, notices = run("ComplEx", folder, folder / "model", "-t", 1, *options)
    (record,) = map(json.loads, (folder / "model" / "history.jsonl").read_text().splitlines())
    parameters = int(re.search(r"Parameters: ([\d,]+)", notices)[1].replace(",", ""))
    bound = 1.5 * (8 * parameters + 12 * triples) + 1e9
    steps = int(np.load(folder / "model" / "checkpoint.npz")["optimizer/global_step"])
    times = [loading, record["seconds"], 1000 * record["seconds"] / steps, record["valid"]["seconds"], seconds]
    cells = [
        f"{triples:,}",
        f"{triples // 6:,}",
        *(f"{each:.1f}" for each in times),
        f"{peak / 1e9:.2f}",
        f"{bound / 1e9:.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", nargs="*", type=float, default=[1, 10, 30])
    parser.add_argument("--dim", default=200)
    parser.add_argument("--negatives", default=256)
    parser.add_argument("--generate", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.generate:
        triples = round(arguments.millions[0] * 1e6)
        generate(Path(arguments.generate), triples, entities=triples // 6)
        return
    print(
        "| Triples | Entities | Loading, s | Epoch, s | Step, ms | Validation, s | Whole run, s | Peak GB | Bound GB |"
    )
    print("|" + "--:|" * 9)
    for millions in arguments.millions:
        with tempfile.TemporaryDirectory() as scratch:
            options = ["-ed", arguments.dim, "--negatives", arguments.negatives, "-bs", 1024, "--loop-weight", 0]
            options += ["--valid-sample", SAMPLE, "--test-sample", SAMPLE]
            print(measure(Path(scratch), round(millions * 1e6), options), flush=True)


if __name__ == "__main__":
    main()
