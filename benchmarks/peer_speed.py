"""Speed beside PyKEEN, AmpliGraph and TorchKGE, each in an environment of its own.

python3 benchmarks/peer_speed.py classic|race --pykeen PYTHON --ampligraph PYTHON --torchkge PYTHON

classic: an epoch with dimension 200, batch 2048 and one negative, then filtered ranking.
race: the whole process, until ComplEx reaches a validation MRR. Peers get ten times as long to train.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import kgembed  # noqa: E402

SHALLOW = ["HolE", "ComplEx", "DistMult", "TransE"]
PEERS = {"PyKEEN": [*SHALLOW, "ConvE"], "AmpliGraph": SHALLOW, "TorchKGE": SHALLOW[1:]}  # its HolE takes D² a triple
# As our command does for itself, which saves the peers up to half of their time.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}
GOALS = {"WN18RR": 0.44, "FB15k-237": 0.32}
HEAD_START = 10
# The peers' dimension, and fewer false triples than the recipes, which are tuned for where they end.
RACE_OPTIONS = {
    "WN18RR": "-ed 200 --negatives 256 -loss bce --check --loop-weight 0.1 -lr 0.2 -e 2",
    "FB15k-237": "-ed 200 --check -lr 0.1 -e 1 --valid-sample 5000",
}


def run_peer(name: str, python: str, graph: kgembed.Graph, **order: object) -> dict:
    with tempfile.TemporaryDirectory() as scratch:  # AmpliGraph leaves a log where it runs
        file = Path(scratch, "triples.npz")
        np.savez(file, **{split: graph.split(split).astype(np.int64) for split in ("train", "valid", "test")})
        call = [python, HERE / "peers" / f"with_{name.lower()}.py", json.dumps(order | {"triples": str(file)})]
        output = subprocess.check_output(call, text=True, env=os.environ | KEEP_FREED_MEMORY, cwd=scratch)
    return json.loads(output.splitlines()[-1])


def our_epochs(model: str, dataset: str, *options: object):
    """Each line of the history, as the command writes it."""
    with tempfile.TemporaryDirectory() as folder:
        call = [sys.executable, HERE.parent / "main.py", model, dataset, folder, *map(str, options)]
        history, seen = Path(folder, "history.jsonl"), 0
        with subprocess.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None:
                    lines = history.read_text().splitlines() if history.exists() else []
                    yield from map(json.loads, lines[seen:])
                    seen = max(seen, len(lines))
                    time.sleep(0.05)
            finally:
                process.kill()


def typical_epoch(result: dict) -> float:
    return statistics.median(result["epoch_seconds"][-5:])


def classic(model: str, dataset: str, pythons: dict[str, str]) -> str:
    """Epochs and rankings after the first are timed; ConvE's are long enough to stand alone."""
    graph, epochs = kgembed.load_dataset(dataset), 1 if model == "ConvE" else 6
    options = ["--preset", "original", "-ed", 200, "-t", epochs + 1, "-e", max(epochs // 2, 1)]
    with closing(our_epochs(model, dataset, *options, *([] if model == "ConvE" else ["-drop", 0]))) as records:
        history = [next(records) for _ in range(epochs)]
    results = {
        "kgembed": {
            "epoch_seconds": [record["seconds"] for record in history],
            "ranked_per_second": len(graph.valid) / history[-1]["valid"]["seconds"],
        }
    }
    for name, python in pythons.items():
        if model in PEERS[name]:
            order = {"epochs": epochs, "deadline": time.time() + 3600, "sample": 2 if model == "ConvE" else 96}
            results[name] = run_peer(name, python, graph, model=model, classic=True, **order)
    patched = ""
    if "AmpliGraph" in results:
        order |= {"sample": 0, "patched": True}
        found = run_peer("AmpliGraph", pythons["AmpliGraph"], graph, model=model, classic=True, **order)
        patched = f"{typical_epoch(found):.2f}"
    seconds = {name: typical_epoch(each) for name, each in results.items()}
    rates = {name: each["ranked_per_second"] for name, each in results.items()}
    cells = [f"{seconds[name]:.2f}" if name in results else "" for name in ("kgembed", *pythons)]
    cells.append(f"{min(seconds[name] for name in results if name in pythons) / seconds['kgembed']:.1f}×")
    cells += [f"{rates[name]:.4g}" if name in results else "" for name in ("kgembed", *pythons)]
    cells.append(f"{rates['kgembed'] / max(rates[name] for name in results if name in pythons):.0f}×")
    return f"| {model} | {' | '.join(cells)} | {patched} |"


def race(dataset: str, pythons: dict[str, str]) -> str:
    """Our time includes our validations. A peer ranks a sample once, after its time is up."""
    start = time.time()
    with closing(our_epochs("ComplEx", dataset, *RACE_OPTIONS[dataset].split())) as records:
        reached = next(record for record in records if record.get("valid", {}).get("mrr", 0) >= GOALS[dataset])
        ours = time.time() - start
    cells, graph = [f"{reached['valid']['mrr']:.3f} after {ours:.0f} s"], kgembed.load_dataset(dataset)
    for name, python in pythons.items():
        start = time.time()
        order = {"epochs": 10**6, "deadline": start + HEAD_START * ours, "sample": 300}
        result = run_peer(name, python, graph, model="ComplEx", classic=False, **order)
        cells.append(f"{result['mrr']:.3f} after {result['ended'] - start:.0f} s")
    return f"| {dataset} | {GOALS[dataset]} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", choices=("classic", "race"))
    parser.add_argument("--models", nargs="+", default=PEERS["PyKEEN"], help="for classic")
    parser.add_argument("--datasets", nargs="+", help="by default WN18RR, and for race FB15k-237 too")
    for name in PEERS:
        parser.add_argument(f"--{name.lower()}", dest=name, metavar="PYTHON")
    arguments = parser.parse_args()
    pythons = {name: vars(arguments)[name] for name in PEERS if vars(arguments)[name]}
    libraries = " | ".join(["kgembed", *pythons])
    if arguments.work == "race":
        print(f"| Data | Goal | {libraries} |")
        for dataset in arguments.datasets or GOALS:
            print(race(dataset, pythons), flush=True)
        return
    for dataset in arguments.datasets or ["WN18RR"]:
        columns = f"Seconds an epoch: {libraries} | Ratio | Triples ranked a second: {libraries} | Ratio"
        print(f"| {dataset} | {columns} | An epoch of AmpliGraph, patched |")
        for model in arguments.models:
            print(classic(model, dataset, pythons), flush=True)


if __name__ == "__main__":
    main()
