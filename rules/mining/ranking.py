"""The scores of mined rules on their own. Nothing here is fitted: it all comes from train."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .evidence import Applier
from .walks import STRENGTH

# Far enough below any confidence to only order the candidates that rules leave equal
POPULARITY_WEIGHT, DEGREE_WEIGHT = 1e-4, 1e-15


class Priors(NamedTuple):
    """What train says of each candidate [N] for a relation, whatever the anchor."""

    log_counts: np.ndarray  # log(1 + how often it is an answer)
    # Its openness is 1 if it never is. Otherwise it is the root of the share of triples whose answer is not theirs
    # alone: whoever has a birthplace is no answer to "who else was born here?"
    log_openness: np.ndarray
    floors: np.ndarray


class RuleRanker:
    def __init__(self, applier: Applier) -> None:
        self.applier = applier
        self.priors = lru_cache(max(4, 2**23 // applier.edges.entity_count))(self._priors)

    def scores(self, anchor: int, relation: int, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """log(strength × openness + floor) of every entity, or of those `among` them."""
        _, log_openness, floors = self.priors(relation)
        return np.log(self.strengths(anchor, relation, among) * np.exp(log_openness[among]) + floors[among])

    def strengths(self, anchor: int, relation: int, among: np.ndarray | slice) -> np.ndarray:
        """c₁ + 0.7 c₂ + 0.7² c₃ + ... over the confidences of the rules that derive each entity, highest first."""
        candidates, evidence = self.applier.evidence(anchor, relation)
        strengths = np.zeros(self.applier.edges.entity_count, np.float32)
        strengths[candidates] = evidence[:, STRENGTH]
        return strengths[among]

    def _priors(self, relation: int) -> Priors:
        edges = self.applier.edges
        counts = edges.answer_counts(int(edges.inverse(relation)))
        shared = (counts[counts > 1].sum() + 1) / (counts.sum() + 2)
        floors = POPULARITY_WEIGHT * counts / (1 + counts.sum()) + DEGREE_WEIGHT * (1 + edges.degrees)
        return Priors(*np.array([np.log1p(counts), (counts > 0) * np.log(shared) / 2, floors], np.float32))
