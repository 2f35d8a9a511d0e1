"""The probability of any triple that train lacks.

A share says which answer a query lacks if it lacks one, and most queries (s, p, ?) lack none. So this fit is over a
weighted sample of all open queries, not only valid's, and takes features of the query beside the share.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .candidates import OBJECT, RELATION, SUBJECT, distinct_queries
from .fitting import Curve, Regression
from .open_queries import QUERY_FEATURE_COUNT, OpenQueries
from .shares import MOST_QUERIES, Cases, affordable_queries, sample_cases

if TYPE_CHECKING:
    from .predictor import Predictor

FEATURE_COUNT = 1 + QUERY_FEATURE_COUNT
LEAST_SLOPE = 0.01
SLOPE_PRIOR = 40.0  # firm, since a weighted sample says less about a relation than its weights claim
OTHERS_PER_ANSWERED = 4  # the false candidates that look certain are rare, and the top of the curve rests on them


@dataclass(frozen=True, eq=False)
class FactCalibration:
    regression: Regression  # from the log share and the query's features to a statistic
    curve: Curve  # from that to the probability of being in valid

    def lines(self, log_masses: np.ndarray, features: np.ndarray, relations: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each query, the slope and the shift that turn a score into the statistic."""
        shifts = self.regression(np.column_stack([-log_masses, features]), relations)
        return self.regression.slopes[relations, 0], shifts


def fit_new_facts(model: "Predictor", valid: np.ndarray, random: np.random.Generator) -> FactCalibration | None:
    """None if valid answers no open query."""
    queries, true = OpenQueries(model), model.facts.index(valid)
    subjects, relations, affinities, query_weights = _sample_queries(model, queries, valid, random)
    query_features, parts = np.empty((len(subjects), QUERY_FEATURE_COUNT)), []
    for sheet, log_masses, sheet_features in queries.sheets(subjects, relations, affinities):
        query_features[sheet.numbers] = sheet_features
        parts.append(sample_cases(sheet, log_masses, true, random))
    if not any(part.is_true.any() for part in parts):
        return None
    numbers, log_shares, is_true, weights = Cases.join(parts)
    features, weights = np.column_stack([log_shares, query_features[numbers]]), weights * query_weights[numbers]
    regression = Regression.fit(
        features, relations[numbers], len(model.graph.relations), is_true, weights, slope_prior=SLOPE_PRIOR
    )
    regression.slopes[:, 0] = np.maximum(regression.slopes[:, 0], LEAST_SLOPE)  # a higher score is never worse
    return FactCalibration(regression, Curve.fit(regression(features, relations[numbers]), is_true, weights))


def _sample_queries(
    model: "Predictor", queries: OpenQueries, valid: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """Subjects, relations, affinities and weights. Valid's queries are drawn evenly, and the others by importance."""
    answered = distinct_queries(valid, OBJECT)
    count = min(3 * affordable_queries(model, OBJECT), MOST_QUERIES, len(answered))
    answered_chance, parts = count / len(answered), []
    others = max(OTHERS_PER_ANSWERED * count, affordable_queries(model, OBJECT))
    for relation in range(len(model.graph.relations)):
        affinities = queries.affinities(relation)
        chances = np.minimum(1, others * queries.importances(relation, affinities))
        chances[answered[answered[:, RELATION] == relation, SUBJECT]] = answered_chance
        drawn = np.flatnonzero((random.random(len(chances)) < chances) & (affinities > 0))
        parts.append((drawn, np.full(len(drawn), relation), affinities[drawn], answered_chance / chances[drawn]))
    return [np.concatenate(each) for each in zip(*parts, strict=True)]
