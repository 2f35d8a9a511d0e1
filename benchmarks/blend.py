"""A blend beside its members, as Markdown rows.

python3 benchmarks/blend.py RULES MODEL_DIR ... [--split test] [--methods rerank weights]

The fits are kept beside RULES as usual, so one that is there already is not timed.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import kgembed
from kgembed.main import keep_freed_memory
from kgembed.prediction.reliability import answer_reliability

HEADER = "| System | MRR | Hits@1 | Hits@10 | Base, valid | Cross-validated | ECE | CPU s to fit | CPU s to rank |"


def row(name: str, metrics: dict[str, float], *more: str) -> str:
    cells = [name, *(f"{metrics[each]:.4f}" for each in ("mrr", "hits@1", "hits@10")), *more]
    return f"| {' | '.join(cells)} |" + " |" * (5 - len(more))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules")
    parser.add_argument("model_dirs", nargs="+")
    parser.add_argument("--split", default="test")
    parser.add_argument("--methods", nargs="+", default=["rerank", "weights"])
    arguments = parser.parse_args()
    keep_freed_memory()  # as the command line does
    models = [kgembed.load_model(folder) for folder in arguments.model_dirs]
    print(HEADER, "|---|" + "--:|" * 8, sep="\n")
    for model in models:
        print(row(model.settings.model, model.metrics[arguments.split]), flush=True)
    for method in arguments.methods:
        start = time.process_time()
        blend = kgembed.blend(arguments.rules, *models, method=method)
        mrrs = blend.fit.mrrs
        fitted = time.process_time()
        metrics = blend.evaluate(arguments.split)
        seconds = [f"{fitted - start:.0f}", f"{time.process_time() - fitted:.0f}"]
        ece = answer_reliability(blend, blend.graph.split(arguments.split))["ece"]
        figures = [f"{each:.4f}" for each in (*mrrs, ece)]
        print(row(f"{blend.describe()['model']}, {method}", metrics, *figures, *seconds), flush=True)


if __name__ == "__main__":
    main()
