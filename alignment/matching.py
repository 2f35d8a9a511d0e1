"""From the odds of single pairs to probabilities under the rule that an entity has one partner at most."""

import numpy as np

from .vectors import pair_keys, runners_up

_MAX_LOG_ODDS = 30  # keeps a sum less one of its terms exact enough
_MAX_ROUNDS = 60


def match_probabilities(pairs: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Each pair's probability, if a matching is as likely as the product of its pairs' odds w.

    Belief propagation: like sparse Sinkhorn with a slot for "no partner", it scales rows and columns in turn, but a
    pair is left out of its own scale. With r_ij = 1 / (1 + Σ_{k≠j} w_ik c_ik) and c_ij = 1 / (1 + Σ_{k≠i} w_kj r_kj),
    the odds of (i, j) become w_ij r_ij c_ij. That is exact where the pairs form no cycle.
    """
    # Odds past the limit are squeezed, and not cut, so that they keep their order.
    log_odds = log_odds.astype(np.float64)
    excess = (log_odds - 0.6 * _MAX_LOG_ODDS).clip(0)
    odds = np.exp(log_odds - excess + 0.4 * _MAX_LOG_ODDS * np.tanh(excess / _MAX_LOG_ODDS))
    rows, columns = np.ascontiguousarray(pairs.T, np.intp)

    def scales(owners: np.ndarray, claims: np.ndarray) -> np.ndarray:
        return 1 / (1 + (np.bincount(owners, claims)[owners] - claims))

    by_column, probabilities = np.ones(len(pairs)), np.zeros(len(pairs))
    for round_ in range(_MAX_ROUNDS):
        by_column = scales(columns, odds * scales(rows, odds * by_column))
        if round_ % 4 == 3:
            claims, previous = odds * by_column, probabilities
            probabilities = claims / (1 + np.bincount(rows, claims)[rows])
            if abs(probabilities - previous).max(initial=0) < 0.005:
                break
    return probabilities / np.maximum(1, np.bincount(columns, probabilities)[columns])


def with_certain(pairs: np.ndarray, log_odds: np.ndarray, certain: np.ndarray) -> np.ndarray:
    """As `match_probabilities`, where `pairs` are sorted and include `certain`. Only those get 1."""
    is_open = ~(np.isin(pairs[:, 0], certain[:, 0]) | np.isin(pairs[:, 1], certain[:, 1]))
    probabilities = np.zeros(len(pairs))
    probabilities[is_open] = match_probabilities(pairs[is_open], log_odds[is_open]).clip(0, 1 - 1e-12)
    probabilities[pair_keys(pairs).searchsorted(pair_keys(certain))] = 1
    return probabilities


def clear_favourites(pairs: np.ndarray, probabilities: np.ndarray, floor: float) -> np.ndarray:
    """The places of the pairs above `floor` that are twice as likely as any other of either entity."""
    places = np.flatnonzero(probabilities > floor / 2)
    likely = probabilities[places]
    is_clear = likely > floor
    for owners in pairs[places].T:
        is_clear &= likely > 2 * runners_up(owners, likely)
    return places[is_clear]
