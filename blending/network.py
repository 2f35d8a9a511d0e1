"""The re-ranker: what it adds to a shortlisted candidate's base score, and how it is trained.

    (slopes + own_slopes[r]) · x + (output + own_output[r]) · relu(hidden · x + biases + own_biases[r])

for standardised features x and the query's relation r. Without hidden units, this is a set of weights for each
relation. Half of the units rise with the evidence and count positively, and half fall with it and count negatively.
So more evidence never lowers a score.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .cases import Cases

Arrays = dict[str, np.ndarray]

QUERIES_A_STEP, EPOCHS, FEWEST_STEPS = 128, 12, 120
LEARNING_RATE, CHECKS = 0.01, 4
SHARED_PRIOR, OWN_PRIOR = 1.0, 8.0  # precisions of Gaussian priors on the weights


def forward(weights: Arrays, features: np.ndarray, relations: np.ndarray | int) -> tuple[np.ndarray, ...]:
    """Features [n, F] -> the additions [n], and for the gradient the hidden units and their output weights."""
    biases, outputs, slopes = (
        (weights[name] + weights[f"own_{name}"]).take(relations, axis=0) for name in ("biases", "output", "slopes")
    )
    units = features @ weights["hidden"]
    units += biases
    np.maximum(units, 0, out=units)
    dot: Any = np.matmul if isinstance(relations, int) else partial(np.einsum, "nf,nf->n")
    return dot(features, slopes) + dot(units, outputs), units, outputs


def untrained(feature_count: int, unit_count: int, relation_count: int) -> Arrays:
    """It adds nothing."""
    shapes: dict[str, tuple[int, ...]] = {"slopes": (feature_count,), "biases": (unit_count,), "output": (unit_count,)}
    shapes |= {f"own_{name}": (relation_count, *shape) for name, shape in shapes.items()}
    return {
        name: np.zeros(shape, np.float32) for name, shape in (shapes | {"hidden": (feature_count, unit_count)}).items()
    }


def mean_of(networks: list[Arrays]) -> Arrays:
    """One network that adds the mean of what these add: it has all their units."""
    merged = {}
    for name in networks[0]:
        parts = [each[name] / (len(networks) if name.endswith(("slopes", "output")) else 1) for each in networks]
        merged[name] = np.sum(parts, axis=0) if name.endswith("slopes") else np.concatenate(parts, axis=-1)
    return merged


def train(cases: Cases, queries: np.ndarray, weights: Arrays, least_slopes: np.ndarray, seed: int) -> Iterator[Arrays]:
    """Adam on these of the queries, from untrained weights. Yields a copy of them at each of CHECKS points.

    `least_slopes` [F] is finite for the features that may only raise a score.
    """
    random, count = np.random.default_rng(seed), len(queries)
    weights = {name: each.copy() for name, each in weights.items()}
    signs = np.resize(np.array([1, -1], np.float32), len(weights["output"]))
    rising = np.isfinite(least_slopes)
    weights["hidden"][:] = random.normal(0, 0.15, weights["hidden"].shape)
    weights["hidden"][rising] = np.abs(weights["hidden"][rising]) * signs / 2
    weights["output"][:] = 0.02 * signs
    means, squares = ({name: np.zeros_like(each) for name, each in weights.items()} for _ in range(2))
    steps, size = max(FEWEST_STEPS, EPOCHS * count // QUERIES_A_STEP // CHECKS * CHECKS), min(count, QUERIES_A_STEP)
    order = np.concatenate([random.permutation(queries) for _ in range(-(-steps * size // count))])
    for step in range(1, steps + 1):
        batch = cases.take(order[(step - 1) * size : step * size])
        rate = LEARNING_RATE * min(1, 2 * (1 - (step - 1) / steps)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for name, gradient in gradients(weights, batch).items():
            gradient += weights[name] * ((OWN_PRIOR if name.startswith("own") else SHARED_PRIOR) * size / count)
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.01 * (gradient**2 - squares[name])
            weights[name] -= rate * means[name] / (np.sqrt(squares[name]) + 0.1)
        _constrain(weights, least_slopes, signs)
        if step % (steps // CHECKS) == 0:
            yield {name: each.copy() for name, each in weights.items()}


def gradients(weights: Arrays, cases: Cases) -> Arrays:
    """Of the cases' loss."""
    relations = np.repeat(cases.relations, cases.sizes)
    additions, units, outputs = forward(weights, cases.features, relations)
    errors = cases.loss(additions)[1].astype(np.float32)
    by_relation = csr_array(
        (errors, relations, np.arange(len(errors) + 1)), (len(errors), len(weights["own_slopes"]))
    ).T
    outputs *= units > 0
    own = {"slopes": by_relation @ cases.features, "output": by_relation @ units, "biases": by_relation @ outputs}
    shared = {name: each.sum(axis=0) for name, each in own.items()}
    return (
        shared | {f"own_{name}": each for name, each in own.items()} | {"hidden": (cases.features.T * errors) @ outputs}
    )


def _constrain(weights: Arrays, least_slopes: np.ndarray, signs: np.ndarray) -> None:
    rising = np.isfinite(least_slopes)
    weights["hidden"][rising] = np.maximum(weights["hidden"][rising] * signs, 0) * signs
    weights["output"][:] = np.maximum(weights["output"] * signs, 0) * signs
    weights["own_output"][:] = np.maximum(weights["own_output"] * signs, -np.abs(weights["output"])) * signs
    np.maximum(weights["slopes"], least_slopes, out=weights["slopes"])
    np.maximum(weights["own_slopes"], least_slopes - weights["slopes"], out=weights["own_slopes"])
