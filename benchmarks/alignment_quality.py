"""Alignment on DBP15K, on generated pairs, and at scale.

python3 benchmarks/alignment_quality.py dbp15k FOLDER [--split test] [--encoder none] [--method iclea] ...
python3 benchmarks/alignment_quality.py crossed FOLDER [--split test]
python3 benchmarks/alignment_quality.py generated DATASET...
python3 benchmarks/alignment_quality.py scale [ENTITIES ...]

FOLDER holds fr_en and zh_en. `dbp15k` times the whole command in a fresh process, and passes further options on to it;
run it twice, so that the second run finds the texts encoded. `crossed` aligns each pair's left graph with the other's
English graph, where most entities have no partner, and sets confidences against the share of right pairs.
"""

import argparse
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from alignment_pairs import Damage, Source, generated, reworded

import kgembed
from kgembed.alignment.dbp15k import read_dbp15k
from kgembed.alignment.encoding import DEFAULT_ENCODER, Encoder
from kgembed.alignment.evaluation import VectorRanking, judge_pairs
from kgembed.alignment.task import Task

MAIN = Path(__file__).resolve().parent.parent / "main.py"
PAIRS = ("fr_en", "zh_en")
BINS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.01)
SCENARIOS = {  # the entities of a region, how many regions, and the damage
    "60% overlap": (3000, 1, Damage()),
    "10% overlap": (3000, 1, Damage(overlap=0.1)),
    "a tenth of the size": (3000, 1, Damage(right_size=0.1)),
    "no relation in common": (3000, 1, Damage(facts=0)),
    "half without labels": (3000, 1, Damage(nameless=0.5)),
    "a fifth of the unpartnered are namesakes": (3000, 1, Damage(namesakes=0.2)),
    "12 entities, 40 times": (12, 40, Damage(namesakes=0)),
}


def command(*words) -> tuple[dict, float, float]:
    """The report, seconds, and peak MB of one `align`."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, MAIN, "align", *map(str, words), "--json"], stdout=subprocess.PIPE)
    report = json.loads(process.stdout.read())
    usage = os.wait4(process.pid, 0)[2]
    print(f"{usage.ru_utime + usage.ru_stime:.1f} CPU seconds", file=sys.stderr)
    return report, time.perf_counter() - start, usage.ru_maxrss / 1024


def dbp15k(folder: Path, split: str, pairs: list[str], options: list[str]) -> None:
    for name in pairs:
        report, seconds, peak = command(folder / name, "--reference", split, *options)
        scores = report.get("mean", report["evaluation"])
        ranks = [f"{100 * value:.2f}" for each in scores["ranks"].values() for value in list(each.values())[1:]]
        emitted = [f"{100 * scores['pairs'][key]:.2f}" for key in ("precision", "recall")]
        print(f"| {name} |", " | ".join([*ranks, *emitted, f"{seconds:.1f} s", f"{peak:,.0f} MB"]), "|", flush=True)
        if report["method"] == "iclea" and report["encoder"]:
            pair, encoder = read_dbp15k(folder / name), Encoder(report["encoder"])
            names = VectorRanking(*(encoder.means(side.entity_texts) for side in (pair.left, pair.right)))
            ranks = names.ranks(link_ids(pair.left, pair.right, pair.links[split]), np.ones((1, len(pair.right)), bool))
            print(
                f"| {name}, its input features | {100 * (ranks <= 1).mean():.2f} | {100 * (ranks <= 10).mean():.2f} |"
            )


def link_ids(left, right, links: list) -> np.ndarray:
    return np.stack([side.graph.entities.ids(link[end] for link in links) for end, side in enumerate((left, right))], 1)


def judged(left, right, links: list, encoder: Encoder | None) -> tuple[np.ndarray, np.ndarray, int]:
    """The confidences of the pairs whose left entity is in a link, whether each is right, and how many could be."""
    ids = link_ids(left, right, links)
    pairs = Task(left, right, np.empty((0, 2), np.int64), {}).solve(encoder).pairs(BINS[0])
    found = link_ids(left, right, pairs)
    kept = np.isin(found[:, 0], ids[:, 0])
    confidences = np.array([pair.confidence for pair in pairs])
    return confidences[kept], judge_pairs(found, ids)[0][kept], (ids >= 0).all(axis=1).sum()


def print_quality(name: str, results: list) -> None:
    confidences, is_right = (np.concatenate([each[part] for each in results]) for part in (0, 1))
    wanted = sum(each[2] for each in results)
    kept = [is_right[confidences >= threshold] for threshold in (0.5, 0.9)]
    print(
        f"| {name} | {wanted:,} |", *(f"{100 * each.mean():.1f} / {100 * each.sum() / wanted:.1f} |" for each in kept)
    )


def print_calibration(results: list) -> None:
    confidences, is_right = (np.concatenate([each[part] for each in results]) for part in (0, 1))
    for low, high in pairwise(BINS):
        kept = (confidences >= low) & (confidences < high)
        print(f"| from {low} | {kept.sum():,} | {confidences[kept].mean():.3f} | {is_right[kept].mean():.3f} |")


def crossed(folder: Path, split: str) -> None:
    pairs, results = [read_dbp15k(folder / name) for name in PAIRS], []
    for name, own, other in zip(PAIRS, pairs, pairs[::-1], strict=True):
        results.append(judged(own.left, other.right, own.links[split], Encoder(DEFAULT_ENCODER)))
        print_quality(name, results[-1:])
    print_calibration(results)


def generated_pairs(datasets: list[str]) -> None:
    """With n-grams alone."""
    sources, everything = [Source(kgembed.load_dataset(name)) for name in datasets], []
    for name, (size, count, damage) in SCENARIOS.items():
        cases = filter(None, (generated(source, size, damage, seed) for source in sources for seed in range(count)))
        results = [judged(case.left, case.right, case.links, None) for case in cases]
        print_quality(name, results)
        everything += results
    print_calibration(everything)


def write_large_pair(folder: Path, size: int) -> None:
    """Five triples for each entity, with skewed degrees. A side has 80% of them, and 30% of the right names differ."""
    rng, chooser = np.random.default_rng(0), random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
    names = [" ".join("".join(chooser.choices(syllables, k=3)) for _ in range(2)) for _ in range(size)]
    others = [reworded(name, chooser) if chooser.random() < 0.3 else name for name in names]
    triples = (rng.random((6 * size, 3)) ** [1, 2, 3] * [size, 200, size]).astype(int)
    for side, own in (("left", names), ("right", others)):
        kept = triples[rng.random(len(triples)) < 0.8].tolist()
        (folder / f"{side}.tsv").write_text("".join(f"{own[s]}\t{side}{p}\t{own[o]}\n" for s, p, o in kept))
    (folder / "links.tsv").write_text("".join(f"{name}\t{other}\n" for name, other in zip(names, others, strict=True)))


def scale(sizes: list[int]) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_large_pair(folder := Path(name), size)
            graphs = folder / "left.tsv", folder / "right.tsv"
            report, seconds, peak = command(*graphs, "--reference", folder / "links.tsv", "--encoder", "none")
        hits = 100 * report["evaluation"]["ranks"]["full"]["hits@1"]
        print(f"| {size:,} | {hits:.2f} | {seconds:.1f} s | {peak:,.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("dbp15k", "crossed", "generated", "scale"))
    parser.add_argument("inputs", nargs="*")
    parser.add_argument("--split", choices=("valid", "test"), default="valid")
    parser.add_argument("--pairs", nargs="+", default=PAIRS)
    arguments, options = parser.parse_known_args()
    logging.getLogger("kgembed").setLevel(logging.ERROR)
    if arguments.part == "dbp15k":
        dbp15k(Path(arguments.inputs[0]), arguments.split, arguments.pairs, options)
    elif arguments.part == "crossed":
        crossed(Path(arguments.inputs[0]), arguments.split)
    elif arguments.part == "generated":
        generated_pairs(arguments.inputs)
    else:
        scale([*map(int, arguments.inputs)] or [20_000, 200_000])


if __name__ == "__main__":
    main()
