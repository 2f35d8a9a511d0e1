"""How well a model's probabilities hold on given triples."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..progress import progress_bar
from .candidates import OBJECT, SUBJECT, distinct_queries, score_sheets
from .classification import balanced, corrupted, triple_probabilities
from .roc import area_under_curve
from .shares import log_odds

if TYPE_CHECKING:
    from .predictor import Predictor

BINS = 10


def reliability(probabilities: np.ndarray, is_true: np.ndarray, weights: np.ndarray | None = None) -> dict[str, Any]:
    """`bins`: for each tenth of [0, 1] that is used, its `count`, mean `probability` and `share` of true cases.

    `ece`, the expected calibration error, is the mean over the cases of their bin's |probability − share|.
    """
    weights = np.ones(len(is_true)) if weights is None else weights
    numbers = np.minimum(probabilities * BINS, BINS - 1).astype(int)
    total, claimed, true = (np.bincount(numbers, weights * each) for each in (1, probabilities, is_true))
    bins = [
        {"low": low / BINS, "high": (low + 1) / BINS, "count": count}
        | {"probability": float(claimed[low] / total[low]), "share": float(true[low] / total[low])}
        for low, count in enumerate(np.bincount(numbers).tolist())
        if count
    ]
    return {"ece": float(np.abs(claimed - true).sum() / total.sum()), "bins": bins}


def classification_metrics(
    model: "Predictor", triples: np.ndarray, false: np.ndarray | None = None
) -> dict[str, Any] | None:
    """How `score` tells true `triples` [n, 3] from `false` ones, or else from one corruption of each.

    The two classes weigh the same, and the threshold is 0.5. None if the model or the triples allow no such test.
    """
    graph, negatives = model.graph, "given"
    if false is None or not len(false):
        known = model.facts.index(graph.train, graph.valid, graph.test, triples)
        false, negatives = corrupted(graph, triples, known, np.random.default_rng(1)), "corrupted"
    if not (len(triples) and len(false)):
        return None
    both, is_true, weights = balanced(triples, false)
    probabilities = triple_probabilities(model, both, model.score_ids(both))
    if probabilities is None:
        return None
    of_true, of_false = probabilities[is_true], probabilities[~is_true]
    recall, false_alarms = np.mean(of_true >= 0.5), np.mean(of_false >= 0.5)
    metrics = {
        "accuracy": (recall + 1 - false_alarms) / 2,
        "precision": recall / (recall + false_alarms) if recall else 0,
        "recall": recall,
        "f1": 2 * recall / (1 + recall + false_alarms),
        "auc": area_under_curve(of_true, of_false),
        "brier": np.average((probabilities - is_true) ** 2, weights=weights),
    }
    counts = {"true": len(triples), "false": len(false), "negatives": negatives}
    calibration = reliability(probabilities, is_true, weights)
    return {name: float(value) for name, value in metrics.items()} | counts | calibration


def answer_reliability(
    model: "Predictor", triples: np.ndarray, top: int = 10, most_queries: int = 2000
) -> dict[str, Any] | None:
    """How `predict`'s probabilities hold on the `top` answers to a sample of the triples' queries, in each direction.

    As in the fit, only train is hidden, and only `triples` count as true. (Over all candidates, nearly all of which
    get a probability near 0, any model would look calibrated.) None if the model or the triples allow no such test.
    """
    triples = triples[~model.facts.learned.contains(triples)]
    if not (model.calibration and len(triples)):
        return None
    true, random = model.facts.index(triples), np.random.default_rng(1)
    asked = {slot: random.permutation(distinct_queries(triples, slot))[:most_queries] for slot in (SUBJECT, OBJECT)}
    probabilities, is_true, count = [], [], sum(map(len, asked.values()))
    with progress_bar(total=count, desc="checking probabilities", unit=" queries") as bar:
        for sheet in (sheet for slot, queries in asked.items() for sheet in score_sheets(model, queries, slot)):
            sheet.hide(sheet.cells(model.facts.learned))
            rows, columns = sheet.best(top)
            curve = model.calibration.curve(sheet.slot)
            probabilities.append(curve(log_odds(sheet.scores[rows, columns] - sheet.log_masses()[rows])))
            is_true.append(true.contains(sheet.triples(rows, columns)))
            bar.update(len(sheet.numbers))
    return {"queries": count, "top": top} | reliability(np.concatenate(probabilities), np.concatenate(is_true))
