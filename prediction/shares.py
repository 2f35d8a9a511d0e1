"""The probability of a query's answer, from its share of the query: the softmax over the candidates that train lacks.

The map from share to probability is fitted over all those candidates of valid's queries, so it has their base rate.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.known import KnownTriples
from .candidates import RELATION, Sheet, distinct_queries, score_sheets, vocabulary_of
from .cells import places
from .fitting import Curve

if TYPE_CHECKING:
    from .predictor import Predictor

# What one fit may cost. A relation's score is a whole triple's, whereas entities share a matrix product.
ENTITY_SCORES, RELATION_SCORES = 2**25, 2**14
FEWEST_QUERIES, MOST_QUERIES = 200, 3000
ALWAYS_DRAWN, RANKED, UNRANKED_DRAWS = 4, 128, 6  # of a query's false candidates


class Cases(NamedTuple):
    """A weighted sample that stands for all candidates of some queries."""

    numbers: np.ndarray  # of each case's query
    log_shares: np.ndarray
    is_true: np.ndarray
    weights: np.ndarray

    @classmethod
    def join(cls, parts: list["Cases"]) -> "Cases":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def log_odds(log_shares: np.ndarray) -> np.ndarray:
    """log(share / (1 − share)), which tells the shares near 1 apart. A training triple's share can pass 1."""
    below_one = np.minimum(log_shares, -1e-6, dtype=float)
    return below_one - np.log(-np.expm1(below_one))


def affordable_queries(model: "Predictor", slot: int) -> int:
    """Fits sample queries, not triples: a true answer that was left out would count as a false one."""
    count = (RELATION_SCORES if slot == RELATION else ENTITY_SCORES) // len(vocabulary_of(model.graph, slot))
    return min(max(count, FEWEST_QUERIES), MOST_QUERIES, model.sample_size("valid") or MOST_QUERIES)


def fit_shares(model: "Predictor", valid: np.ndarray, slot: int, random: np.random.Generator) -> Curve:
    """The curve from `log_odds` of a candidate's share to the probability that it is in `valid`."""
    queries = random.permutation(distinct_queries(valid, slot))[: affordable_queries(model, slot)]
    true, parts = model.facts.index(valid), []
    for sheet in score_sheets(model, queries, slot):
        sheet.hide(sheet.cells(model.facts.learned))
        parts.append(sample_cases(sheet, sheet.log_masses(), true, random))
    cases = Cases.join(parts)
    return Curve.fit(log_odds(cases.log_shares), cases.is_true, cases.weights)


def sample_cases(sheet: Sheet, log_masses: np.ndarray, true: KnownTriples, random: np.random.Generator) -> Cases:
    """Every true candidate, and false ones with a chance that falls with their rank. It spoils the sheet."""
    height, width = sheet.scores.shape
    true_cells = sheet.cells(true)
    true_scores = sheet.hide(true_cells)
    best_cells = sheet.best(RANKED)
    best_scores, chances = sheet.hide(best_cells), np.minimum(1, ALWAYS_DRAWN / (1 + places(best_cells[0])))
    drawn = random.random(len(chances)) < chances
    other_rows = np.repeat(np.arange(height), UNRANKED_DRAWS)
    other_scores = sheet.scores[other_rows, random.integers(width, size=len(other_rows))]

    rows = np.concatenate([true_cells[0], best_cells[0][drawn], other_rows])
    scores = np.concatenate([true_scores, best_scores[drawn], other_scores])
    weights = [np.ones(len(true_scores)), 1 / chances[drawn], np.full(len(other_rows), width / UNRANKED_DRAWS)]
    cases = sheet.numbers[rows], scores - log_masses[rows], np.arange(len(rows)) < len(true_scores), np.hstack(weights)
    return Cases(*(each[scores > -np.inf] for each in cases))
