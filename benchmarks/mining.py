"""Mine each data set with the defaults, rank with the rules alone, and print a Markdown row for each.

python3 benchmarks/mining.py [--keep FOLDER] [--split test] DATASET ...

Time and memory are those of the whole `rules mine` command, with its code compiled already.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import kgembed

MAIN = Path(__file__).resolve().parent.parent / "main.py"
HEADER = "| Data | MRR | Hits@1 | Hits@10 | Paths | With constants | Seconds | CPU seconds | Peak GB |"


def mined(dataset: str, output: Path) -> list[str]:
    start = time.perf_counter()
    command = [sys.executable, MAIN, "rules", "mine", dataset, "-o", output, "--json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    counts = json.load(process.stdout)
    *_, usage = os.wait4(process.pid, 0)
    return [
        *(f"{counts[name]:,}" for name in ("paths", "with_constants")),
        *(f"{each:.1f}" for each in (time.perf_counter() - start, usage.ru_utime + usage.ru_stime)),
        f"{usage.ru_maxrss * 1024 / 1e9:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--keep", help="a folder for the rules, which are otherwise deleted")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    print(HEADER, "|---|" + "--:|" * 8, sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        mined("nations", Path(scratch, "warm-up.ppr"))
        outputs = {dataset: Path(arguments.keep or scratch, f"{dataset}.ppr") for dataset in arguments.datasets}
        # All mining comes first: a child's peak memory starts from its parent's, which ranking raises.
        costs = {dataset: mined(dataset, output) for dataset, output in outputs.items()}
        for dataset, output in outputs.items():
            metrics = kgembed.blend(output).evaluate(arguments.split)
            figures = (f"{metrics[name]:.4f}" for name in ("mrr", "hits@1", "hits@10"))
            print(f"| {' | '.join([dataset, *figures, *costs[dataset]])} |", flush=True)


if __name__ == "__main__":
    main()
