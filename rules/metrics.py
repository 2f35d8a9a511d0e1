"""How well ranked answers agree with labelled examples."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..prediction.roc import area_under_curve
from .examples import Example
from .terms import Goals

PER_QUERY = ("map", "mrr", "recall", "p@1", "p@10", "hits@10", "accuracy")

_UNREACHED = -np.inf


def measure(
    examples: Sequence[Example], answers: Iterable[Mapping[Goals, float]], unlabelled_are_wrong: bool = False
) -> dict[str, float | None]:
    """Means over the queries, then `pooled_map` and `pooled_auc` for all their answers in one ranking.

    `answers` holds each example's scores. An AUC is None where there is no pair of a right and a wrong answer.
    """
    rankings = []
    for example, scores in zip(examples, answers, strict=True):
        wrong = {*example.wrong, *(scores if unlabelled_are_wrong else ())}.difference(example.right)
        rankings.append([np.array([scores.get(each, _UNREACHED) for each in part]) for part in (example.right, wrong)])
    pooled = [np.concatenate(parts) for parts in zip(*rankings, strict=True)]
    rows = [_of_ranking(*ranking) for ranking in rankings]
    areas = [area for ranking in rankings if (area := area_under_curve(*ranking)) is not None]
    return {
        "queries": len(examples),
        **{name: float(np.mean([row[name] for row in rows])) for name in PER_QUERY},
        "auc": float(np.mean(areas)) if areas else None,
        "pooled_map": _of_ranking(*pooled)["map"],
        "pooled_auc": area_under_curve(*pooled),
    }


def _of_ranking(right: np.ndarray, wrong: np.ndarray) -> dict[str, float]:
    """From the scores of the right and the wrong answers. A tie ranks the right answer last."""
    if not len(right):
        return dict.fromkeys(PER_QUERY, 1.0)
    reached = np.sort(right[right > _UNREACHED])[::-1]
    right_so_far = np.arange(1, len(reached) + 1)
    ranks = right_so_far + len(wrong) - np.searchsorted(np.sort(wrong), reached)
    # Accuracy calls as many answers right as there are right ones, from the top.
    hits = int((ranks <= len(right)).sum())
    called = min(len(right), len(reached) + int((wrong > _UNREACHED).sum()))
    return {
        "map": float((right_so_far / ranks).sum()) / len(right),
        "mrr": float((1 / ranks).sum()) / len(right),
        "recall": len(reached) / len(right),
        "p@1": float(1 in ranks),
        "p@10": int((ranks <= 10).sum()) / 10,
        "hits@10": int((ranks <= 10).sum()) / len(right),
        "accuracy": (hits + len(wrong) - (called - hits)) / (len(right) + len(wrong)),
    }
