"""Whether a given triple is true, when true and false ones are equally common."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from ..data.graph import Graph
from ..data.known import KnownTriples
from .candidates import OBJECT, RELATION, SUBJECT, score_sheets
from .fitting import Regression

if TYPE_CHECKING:
    from .predictor import Predictor

FEATURE_COUNT = 9
MOST_ENTITIES_FOR_MASSES = 5000  # a query's mass costs a score for every entity
MOST_TRIPLES = 10_000  # of each class, in a fit
FEWEST_TRUE_NEGATIVES = 20
CORRUPTION_TRIES = 20


def triple_probabilities(model: "Predictor", triples: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
    """[n, 3], [n] -> [n], or None if the model has no calibration for triples."""
    if not (model.calibration and model.calibration.triples):
        return None
    regression = model.calibration.triples
    features = _features(model, triples, scores, with_masses=bool(regression.slopes[:, -2:].any()))
    return expit(regression(features, triples[:, RELATION]))


def _features(model: "Predictor", triples: np.ndarray, scores: np.ndarray, with_masses: bool) -> np.ndarray:
    """The score and, for the triple's two queries, how many answers they have already and how their others score.

    A second birthplace is unlikely, and a high score says little where every candidate gets one.
    """
    counts = np.log1p(model.facts.answer_counts(triples))
    masses = [_log_masses(model, triples, slot) if with_masses else np.zeros(len(scores)) for slot in (SUBJECT, OBJECT)]
    return np.column_stack([scores, *(counts > 0), *counts, *counts**2, *masses])


def _log_masses(model: "Predictor", triples: np.ndarray, slot: int) -> np.ndarray:
    """log Σ exp(score) over the candidates that train lacks, for each triple's query."""
    queries, numbers = np.unique(triples * (np.arange(3) != slot), axis=0, return_inverse=True)
    log_masses = np.empty(len(queries))
    for sheet in score_sheets(model, queries, slot):
        sheet.hide(sheet.cells(model.facts.learned))
        log_masses[sheet.numbers] = sheet.log_masses()
    return log_masses[numbers]


def fit_triples(model: "Predictor", valid: np.ndarray, random: np.random.Generator) -> Regression | None:
    """Fit against valid's false triples, or else corrupted ones. None if there can be no false triple."""
    graph, true = model.graph, random.permutation(valid)[:MOST_TRIPLES]
    false = random.permutation(graph.false.get("valid", valid[:0]))[:MOST_TRIPLES]
    if len(false) < min(FEWEST_TRUE_NEGATIVES, len(true)):
        false = corrupted(graph, true, graph.known("train", "valid"), random)
    if not len(false):
        return None
    triples, is_true, weights = balanced(true, false)
    features = _features(model, triples, model.score_ids(triples), len(graph.entities) <= MOST_ENTITIES_FOR_MASSES)
    return Regression.fit(features, triples[:, RELATION], len(graph.relations), is_true, weights)


def balanced(true: np.ndarray, false: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The triples of both classes, which are true, and weights that give the classes the same total."""
    sizes = np.array([len(true), len(false)])
    return np.concatenate([true, false]), np.repeat([True, False], sizes), np.repeat(sizes.min() / sizes, sizes)


def corrupted(graph: Graph, triples: np.ndarray, known: KnownTriples, random: np.random.Generator) -> np.ndarray:
    """For each triple, one that `known` lacks, with another subject or object; a triple that has none is left out.

    Half take any entity. Those are mostly of the wrong type and easy to tell, so the other half take an entity that
    train has at that end of the relation.
    """
    pools, found = graph.answers_by_relation, []
    sizes = np.array([len(pool) for pool in pools])
    typed_entities, starts = np.concatenate([*pools, [0]]), np.cumsum(sizes) - sizes
    for _ in range(CORRUPTION_TRIES):
        count = len(triples)
        slots = random.choice([SUBJECT, OBJECT], count)
        pool = triples[:, RELATION] + len(graph.relations) * (slots == SUBJECT)
        typed = typed_entities[starts[pool] + random.integers(np.maximum(sizes[pool], 1))]
        is_typed = (random.random(count) < 0.5) & (sizes[pool] > 0)
        drawn = triples.copy()
        drawn[np.arange(count), slots] = np.where(is_typed, typed, random.choice(graph.trained_entities, count))
        is_known = known.contains(drawn)
        found.append(drawn[~is_known])
        triples = triples[is_known]
    return np.concatenate(found)
