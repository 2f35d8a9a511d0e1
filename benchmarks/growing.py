"""Growing a model by 5% new entities, against training anew on the whole graph.

python3 benchmarks/growing.py [--model ComplEx] [--dataset FB15k-237] [--split test]

Times are those of the whole command, from the shell.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import kgembed  # noqa: E402
from kgembed.evaluation.metrics import summarise  # noqa: E402


def seconds_to_train(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, ROOT / "main.py", *map(str, words)], check=True, stdout=sys.stderr)
    return time.perf_counter() - start


def mrr(folder: Path, triples: list) -> float:
    model = kgembed.load_model(folder)
    return summarise(model.ranks(model.graph.encode(triples), model.graph.all_known)[0])["mrr"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="ComplEx")
    parser.add_argument("--dataset", default="FB15k-237")
    parser.add_argument("--split", default="test")
    parser.add_argument("--keep", help="a folder for the models; one for the smaller graph found there is used")
    arguments = parser.parse_args()
    graph = kgembed.load_dataset(arguments.dataset)
    new = np.random.default_rng(0).choice(graph.trained_entities, len(graph.trained_entities) // 20, replace=False)

    def has_new(triples: np.ndarray) -> np.ndarray:
        return np.isin(triples[:, [0, 2]], new).any(axis=1)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.keep or scratch)
        if not (folder / "before").exists():
            smaller = Path(scratch, "data", graph.name)  # under the same name, it gets the same recipe
            smaller.mkdir(parents=True)
            for split in ("train", "valid", "test"):
                kept = graph.decode(graph.split(split)[~has_new(graph.split(split))])
                (smaller / f"{split}.txt").write_text("".join("\t".join(triple) + "\n" for triple in kept))
            seconds_to_train(arguments.model, smaller, folder / "before")

        held_out = graph.split(arguments.split)
        print(f"{len(new):,} new entities, in {has_new(graph.train).mean():.1%} of train")
        print("| Run | Seconds | MRR | MRR on the new entities' triples |\n|---|--:|--:|--:|")
        for name, options in (("anew", []), ("grown", ["--from", folder / "before"])):
            seconds = seconds_to_train(arguments.model, arguments.dataset, folder / name, *options)
            scores = [mrr(folder / name, graph.decode(part)) for part in (held_out, held_out[has_new(held_out)])]
            print(f"| {name} | {seconds:.0f} | {scores[0]:.4f} | {scores[1]:.4f} |", flush=True)


if __name__ == "__main__":
    main()
