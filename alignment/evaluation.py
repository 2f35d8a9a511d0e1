"""An alignment against reference links."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Any, Protocol

import numpy as np

from ..data.known import expand_ranges
from ..data.vocabulary import UNKNOWN
from .vectors import find, pair_keys

_BLOCK = 2**23


class Ranking(Protocol):
    def ranks(self, links: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """[sets, links]: the place of each link's right entity among those that each row of `targets` marks.

        Every tie counts against it, and one that is not ranked at all has the place inf.
        """


@dataclass(frozen=True)
class CandidateRanking:
    pairs: np.ndarray  # [candidates, 2], sorted
    scores: np.ndarray

    def ranks(self, links: np.ndarray, targets: np.ndarray) -> np.ndarray:
        found, places = find(pair_keys(links), pair_keys(self.pairs))
        lefts = np.ascontiguousarray(self.pairs[:, 0])
        owners, rivals = expand_ranges(*(lefts.searchsorted(links[found, 0], side) for side in ("left", "right")))
        # Sums in another order differ in their last digits, and that must not break a tie.
        is_ahead = self.scores[rivals] >= (1 - 1e-5) * self.scores[places][owners]
        ranks = np.full((len(targets), len(links)), np.inf)
        for row, is_target in zip(ranks, targets, strict=True):
            row[found] = np.bincount(owners, is_ahead & is_target[self.pairs[rivals, 1]], len(found))
        return ranks


@dataclass(frozen=True)
class VectorRanking:
    """For unit vectors, the order of products is that of squared distances."""

    left: np.ndarray
    right: np.ndarray

    def ranks(self, links: np.ndarray, targets: np.ndarray) -> np.ndarray:
        blocks = []
        for block in np.array_split(links, 1 + len(links) * len(self.right) // _BLOCK):
            products = self.left[block[:, 0]] @ self.right.T
            is_ahead = products >= products[np.arange(len(block)), block[:, 1], None] - 1e-6
            blocks.append([np.count_nonzero(is_ahead & is_target, axis=1) for is_target in targets])
        return np.concatenate(blocks, axis=1).astype(float)


def evaluate_ranks(ranking: Ranking, links: np.ndarray, linked: np.ndarray, target_count: int) -> dict[str, Any]:
    """From left to right, among three sets of targets. `linked` are further right entities that have a partner."""
    targets = np.zeros((3, target_count), bool)
    targets[0] = targets[1, linked] = targets[1:, links[:, 1]] = True
    metrics = {}
    for name, is_target, ranks in zip(
        ("full", "linked", "reference"), targets, ranking.ranks(links, targets), strict=True
    ):
        metrics[name] = {"candidates": int(is_target.sum())} | {
            "hits@1": float((ranks <= 1).mean()),
            "hits@10": float((ranks <= 10).mean()),
            "mrr": float((1 / ranks).mean()),
        }
    return metrics


def judge_pairs(pairs: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, whether it is a link, and how many of its two entities the links speak of."""
    is_link = np.isin(pair_keys(pairs), pair_keys(links[(links != UNKNOWN).all(axis=1)]))
    return is_link, np.sum([np.isin(pairs[:, end], links[:, end]) for end in (0, 1)], axis=0)


def evaluate_pairs(pairs: np.ndarray, links: np.ndarray) -> dict[str, Any]:
    """A pair is judged if either of its entities is in a link. An UNKNOWN end says that the other has no partner."""
    is_link, known_ends = judge_pairs(pairs, links)
    correct, judged, wanted = int(is_link.sum()), np.count_nonzero(known_ends), (links != UNKNOWN).all(axis=1).sum()
    return {
        "emitted": len(pairs),
        "judged": judged,
        "correct": correct,
        "precision": correct / judged if judged else None,
        "recall": float(correct / wanted),
    }


def over_seeds(scores: Mapping[int, dict[str, Any]]) -> dict[str, Any]:
    """Each seed's evaluation, and the mean and the sample deviation of every figure."""

    def combined(parts: list[Any], statistic: Callable[[list[float]], float]) -> Any:
        if isinstance(parts[0], dict):
            return {key: combined([each[key] for each in parts], statistic) for key in parts[0]}
        return None if None in parts else statistic(parts)

    figures = {
        name: combined(list(scores.values()), statistic) for name, statistic in (("mean", mean), ("deviation", stdev))
    }
    return {"seeds": [{"seed": seed} | each for seed, each in scores.items()]} | figures
