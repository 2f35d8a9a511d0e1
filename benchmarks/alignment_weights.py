"""Fit the weights of the default alignment method, and write alignment/weights.toml.

python3 benchmarks/alignment_weights.py DBP15K_FOLDER {encoder,ngrams} [--passes 3]

The cases are fr_en, zh_en, regions of them, and the French graph with zh_en's English one, all judged on the non-test
links alone; and pairs generated from the English graphs, from eight entities up. A pass aligns them all, and then
maximises the likelihood of their answers.
"""

import argparse
import logging
import random
from pathlib import Path

import numpy as np
from alignment_pairs import Case, Damage, Source, cut, generated
from scipy.optimize import lsq_linear

from kgembed.alignment import propagation
from kgembed.alignment.dbp15k import read_dbp15k
from kgembed.alignment.encoding import DEFAULT_ENCODER, Encoder
from kgembed.alignment.evaluation import judge_pairs
from kgembed.alignment.identifiers import comparable_texts
from kgembed.alignment.matching import match_probabilities

HEADER = "# The log-odds that each feature adds to a pair. benchmarks/alignment_weights.py writes this file.\n"
# DBP15K has no descriptions, and regions of one graph seldom hold two lone look-alikes, as two short texts do.
UNFITTED = ("described", "description", "description_crowd", "unusual_description", "unrelated_among_few")
SIZES = {8: 40, 25: 24, 120: 12, 600: 6, 2500: 2}  # entities, and the cases of each kind
MIN_SPELLING = 2.5  # LaBSE hardly needs it, but weaker encoders and translations do
FIRMNESS = 0.3  # towards 0
# More evidence for a pair never counts against it, whatever these cases happen to hold.
FOR = ("same", "context", "spelling", "meaning", "shared", "singled", "narrowed", "smaller", "larger", "few_left")
AGAINST = ("contradicted", "unusual", "unlike", "other_numbers", "fewer", "more", "other_roles", "other_degree")


def cases(folder: Path, has_encoder: bool, seed: int = 0):
    rng = random.Random(seed)
    pairs = [read_dbp15k(folder / name) for name in ("fr_en", "zh_en")]
    sources = [[Source(pair.left.graph), Source(pair.right.graph)] for pair in pairs]
    for size, count in SIZES.items():
        for number in range(count):
            which = number % 2
            yield cut(sources[which], pairs[which].links["valid"], size, 1 + size // 40, rng.randrange(2**30))
            for _ in range(2 if size < 1000 else 1):
                damage = Damage(
                    overlap=rng.choice([0.05, 0.3, 0.6, 0.8, 1] if size > 25 else [0.3, 0.6, 0.8, 1]),
                    facts=rng.choice([0, 0.5, 0.8, 0.8, 1]),
                    reworded=rng.choice([0, 0.1, 0.3, 0.7] if size < 1000 else [0.1]),
                    namesakes=rng.choice([0, 0.01, 0.08]),
                    nameless=rng.choice([0, 0, 0, 0.3, 0.9]),
                    right_size=rng.choice([1, 1, 1, 0.2]),
                    renamed_relations=rng.random() < 0.5,
                )
                if case := generated(sources[which][1], size, damage, rng.randrange(2**30)):
                    yield case
    for source, damage in zip(sources, (Damage(0.7, 0.8, 0, 0.1), Damage(0.4, 0.6, 0, 0.03)), strict=True):
        yield generated(source[1], 12_000, damage, seed)
    french, chinese = pairs
    yield Case("whole", french.left, french.right, french.links["valid"])
    yield Case("whole", french.left, chinese.right, french.links["valid"])
    if has_encoder:
        yield Case("whole", chinese.left, chinese.right, chinese.links["valid"])


def examples(case, encode, names: list[str]):
    """The second and last rounds: pairs, features, answers and weights. Large cases do not drown small ones."""
    links = np.stack(
        [
            side.graph.entities.ids(ends)
            for side, ends in zip((case.left, case.right), zip(*case.links, strict=True), strict=True)
        ],
        1,
    )
    rounds = list(propagation.Propagation(case.left, case.right, encode, links[:0]).rounds())
    for each, weight in ((rounds[1], 0.3), (rounds[-1], 1)):
        is_link, known_ends = judge_pairs(each.pairs, links)
        kept = is_link | (each.probabilities > 1e-4)
        table = np.stack([each.features[name][kept] for name in names], axis=1).astype(np.float32)
        yield (
            each.pairs[kept],
            table,
            is_link[kept],
            known_ends[kept] / 2 * weight * min(1, 200 / len(case.left)) ** 0.5,
        )


def fit(rounds: list, weights: np.ndarray, bounds: np.ndarray, steps: int = 8) -> np.ndarray:
    """Newton steps on a logistic model whose offsets are what a pair's rivals take from it."""
    offsets = np.cumsum([0, *(each[0].max(initial=0) + 1 for each in rounds)])
    pairs = np.concatenate([each[0] + offset for each, offset in zip(rounds, offsets, strict=False)])
    table, answers, shares = (np.concatenate([each[part] for each in rounds]) for part in (1, 2, 3))
    judged = shares > 0
    features, answers, shares = table[judged].astype(float), answers[judged], shares[judged]
    for step in range(steps):
        predicted = match_probabilities(pairs, table @ weights)[judged].clip(1e-12, 1 - 1e-12)
        if step in (0, steps - 1):
            print(f"loss {-shares @ np.log(np.where(answers, predicted, 1 - predicted)):.1f}", flush=True)
        gradient = (shares * (predicted - answers)) @ features + FIRMNESS * weights
        curvature = features.T @ (features * (shares * (predicted * (1 - predicted) + 1e-5))[:, None])
        root = np.linalg.cholesky(curvature + FIRMNESS * np.eye(len(weights)))
        change = lsq_linear(root.T, root.T @ weights - np.linalg.solve(root, gradient), bounds, "bvls").x - weights
        weights = weights + change * min(1, 2 / abs(change).max())
    return weights


def limits(name: str) -> tuple[float, float]:
    if "crowd" in name or name.startswith(AGAINST):
        return -np.inf, 0
    return (MIN_SPELLING * (name == "spelling"), np.inf) if name.startswith(FOR) else (-np.inf, np.inf)


def write_weights() -> None:
    sections = (
        f"\n[{kind}]\n" + "".join(f"{name} = {value:.2f}\n" for name, value in weights.items())
        for kind, weights in propagation.WEIGHTS.items()
    )
    Path(propagation.__file__).with_name("weights.toml").write_text(HEADER + "".join(sections), encoding="utf-8")


def refit(all_cases: list, kind: str, encode) -> None:
    weights = propagation.WEIGHTS[kind]
    names = [name for name in weights if name not in UNFITTED]
    rounds = [each for case in all_cases for each in examples(case, encode, names)]
    fitted = fit(rounds, np.array([weights[name] for name in names], float), np.array([*map(limits, names)]).T)
    weights |= dict(zip(names, fitted, strict=True))
    write_weights()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds fr_en and zh_en")
    parser.add_argument("kind", choices=propagation.WEIGHTS)
    parser.add_argument("--passes", type=int, default=3)
    arguments = parser.parse_args()
    logging.getLogger("kgembed").setLevel(logging.ERROR)
    all_cases, encode = list(cases(arguments.folder, arguments.kind == "encoder")), None
    if arguments.kind == "encoder":
        encode = encoded_once(all_cases)
    for _ in range(arguments.passes):
        refit(all_cases, arguments.kind, encode)


def encoded_once(all_cases: list):
    all_texts = (comparable_texts(case.left, case.right) for case in all_cases)
    texts = sorted({text for each in all_texts for text in (*each.entities, *each.relations) if text})
    vectors = dict(zip(texts, Encoder(DEFAULT_ENCODER).sentences(texts), strict=True))
    return lambda wanted: np.array([vectors[text] for text in wanted])


if __name__ == "__main__":
    main()
