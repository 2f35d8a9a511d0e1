"""Train models with their recipes, and print a Markdown row of test metrics for each.

python3 benchmarks/accuracy.py [--keep FOLDER] [--seeds N] MODEL:DATASET ... [-- options of main.py]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

MAIN = Path(__file__).resolve().parent.parent / "main.py"
HEADER = "| Model | Data | MRR | Hits@1 | Hits@10 | Record | Gap | Epoch kept | CPU minutes | Peak GB |"
# The best published MRR of each model on WN18, WN18RR and FB15k-237. docs/results.md has the sources.
RECORDS = {
    "HolE": (0.951, 0.491, 0.388),
    "ComplEx": (0.951, 0.491, 0.388),
    "DistMult": (0.941, 0.453, 0.345),
    "ConvE": (0.947, 0.442, 0.339),
    "TransE": (0.764, 0.233, 0.327),
}


def measure(model: str, dataset: str, folder: Path, options: list[str]) -> dict[str, float]:
    process = subprocess.Popen([sys.executable, MAIN, model, dataset, folder, *options], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{model} on {dataset} failed")
    metrics = json.loads((folder / "metrics.json").read_text())
    return metrics["test"] | {
        "kept": metrics["epoch"],
        "epochs": len((folder / "history.jsonl").read_text().splitlines()),
        "minutes": (usage.ru_utime + usage.ru_stime) / 60,
        "gigabytes": usage.ru_maxrss * 1024 / 1e9,
    }


def row(model: str, dataset: str, runs: list[dict[str, float]]) -> str:
    """The means of the runs."""
    mean = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    record = dict(zip(("WN18", "WN18RR", "FB15k-237"), RECORDS.get(model, ()), strict=False)).get(dataset)
    spread = f" ± {np.std([run['mrr'] for run in runs], ddof=1):.3f}" if len(runs) > 1 else ""
    cells = [
        model,
        dataset,
        f"{mean['mrr']:.4f}{spread}",
        f"{mean['hits@1']:.3f}",
        f"{mean['hits@10']:.3f}",
        *((f"{record:.3f}", f"{mean['mrr'] - record:+.3f}") if record else ("", "")),
        f"{mean['kept']:.0f} of {mean['epochs']:.0f}",
        f"{mean['minutes']:.1f}",
        f"{mean['gigabytes']:.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    words, options = sys.argv[1:], []
    if "--" in words:
        words, options = words[: words.index("--")], words[words.index("--") + 1 :]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="+", metavar="MODEL:DATASET")
    parser.add_argument("--keep", help="a folder for the models, which are otherwise deleted")
    parser.add_argument("--seeds", type=int, default=1, help="print the means over seeds 0, 1, ...")
    arguments = parser.parse_args(words)
    print(HEADER, "|---|---|" + "--:|" * 8, sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for cell in arguments.cells:
            model, dataset = cell.split(":")
            name, runs = Path(dataset).name, []
            for seed in range(arguments.seeds):
                folder = Path(arguments.keep or scratch, f"{model}-{name}" + f"-seed-{seed}" * bool(seed))
                runs.append(measure(model, dataset, folder, ["--seed", str(seed), *options]))
            print(row(model, name, runs), flush=True)


if __name__ == "__main__":
    main()
