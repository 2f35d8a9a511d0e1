"""What the blend knows of a query's candidates. All of it comes from train.

Nothing here says whether two entities are linked already, or whether train lacks an entity: such things tell how a
benchmark was split. Rules and models could hint at the former, so their features may only ever raise a score.

Dimension letters: N entities, M models, T terms, K shortlisted candidates, F features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.known import KnownTriples
from ..rules.mining.ranking import RuleRanker
from ..rules.mining.walks import EVIDENCE_WIDTH, STRENGTH

WEAK = 0.003  # a confidence well below this is next to none
SHORTLIST, LONGEST_SHORTLIST = 64, 1024
PRIOR_TERMS = 3  # they follow those of the models and of the rules


class Query(NamedTuple):
    anchor: int
    relation: int
    learned: np.ndarray  # its answers in train
    terms: np.ndarray  # [T, N]; their weighted sum is the base score
    derived: np.ndarray  # the candidates that rules derive
    evidence: np.ndarray  # [derived, EVIDENCE_WIDTH]

    def answers_in(self, known: KnownTriples) -> np.ndarray:
        return known.answers(np.array([self.anchor]), np.array([self.relation]))[1]


class Shortlist(NamedTuple):
    candidates: np.ndarray  # [K]
    features: np.ndarray  # [K, F]: the terms, the other features that only raise a score, and the context
    log_shares: np.ndarray  # [K]: the softmax of the base scores, over all candidates that train lacks
    log_rest: float  # of the share that the shortlist leaves


def rising_features(model_count: int) -> np.ndarray:
    """The columns that may only raise a score."""
    after_terms = model_count + 1 + PRIOR_TERMS
    return np.r_[: model_count + 1, after_terms : after_terms + 3 + EVIDENCE_WIDTH - STRENGTH + model_count]


def rule_term(strengths: np.ndarray) -> np.ndarray:
    return np.log1p(strengths / np.float32(WEAK))


class Features:
    def __init__(self, ranker: RuleRanker) -> None:
        self._ranker, self._edges = ranker, ranker.applier.edges
        self._log_degrees = np.log(np.maximum(self._edges.degrees, 1), dtype=np.float32)  # unseen looks like seen once
        self._log_counts = np.log1p(np.arange(self._edges.sizes.max() + 1), dtype=np.float32)
        fans = self._edges.stars
        is_loop = fans.targets == np.repeat(np.arange(self._edges.entity_count), self._edges.degrees)
        loops, edges = (np.bincount(fans.relations, each, 2 * self._edges.relation_count) for each in (is_loop, None))
        self._loop_rarity = np.log((edges + 1) / (loops + 1))

    def query(self, anchor: int, relation: int, model_scores: Sequence[np.ndarray]) -> Query:
        derived, evidence = self._ranker.applier.evidence(anchor, relation)
        counts, openness, _ = self._ranker.priors(relation)
        terms = np.empty((len(model_scores) + 1 + PRIOR_TERMS, len(counts)), np.float32)
        *models, rules, popularity, log_openness, itself = terms
        for term, scores in zip(models, model_scores, strict=True):
            term[:] = scores
        rules[:] = itself[:] = 0
        rules[derived] = rule_term(evidence[:, STRENGTH])
        self._log_counts.take(counts, out=popularity, mode="clip")
        np.log(openness, out=log_openness)
        itself[anchor] = self._loop_rarity[relation]  # models of a symmetric relation favour (s, p, s)
        return Query(anchor, relation, self._edges.targets_of(anchor, relation), terms, derived, evidence)

    def shortlist(self, query: Query, scores: np.ndarray) -> Shortlist:
        """The best candidates by their base scores [N]. A query with many answers in train lacks many, so gets more."""
        open_scores = scores.copy()
        open_scores[query.learned] = -np.inf
        size = min(SHORTLIST + len(query.learned) // 2, LONGEST_SHORTLIST, len(scores) - len(query.learned))
        if not size:
            return Shortlist(query.learned[:0], np.empty((0, 0), np.float32), scores[:0], 0.0)
        candidates = _best(open_scores, size)
        best = open_scores[candidates[0]]
        log_shares = open_scores[candidates] - best
        open_scores[candidates] = -np.inf
        rest = np.exp(np.maximum(open_scores - best, -60, out=open_scores), out=open_scores).sum()
        log_mass = np.log(np.exp(log_shares).sum() + rest)
        log_shares -= log_mass
        features = self._features(query, candidates, log_shares)
        return Shortlist(candidates, features, log_shares, float(np.log(rest) - log_mass))

    def _features(self, query: Query, candidates: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
        terms, model_count = query.terms[:, candidates], len(query.terms) - 1 - PRIOR_TERMS
        shares = np.exp(log_shares)
        usual = terms @ (shares / shares.sum())
        rows = np.full(query.terms.shape[1], -1, np.int32)
        rows[query.derived] = np.arange(len(query.derived))
        rows = rows[candidates]
        evidence = np.zeros((len(candidates), EVIDENCE_WIDTH - STRENGTH), np.float32)
        evidence[rows >= 0] = query.evidence[rows[rows >= 0], STRENGTH:]
        log_places = np.log1p(np.arange(len(candidates), dtype=np.float32))
        by_model = -log_places[(-terms[:model_count]).argsort(axis=1).argsort(axis=1)]
        popularity, answers = terms[model_count + 1], len(query.learned)
        of_query = [*usual, log_shares[0], self._log_degrees[query.anchor], np.log1p(answers), answers > 0]
        return np.vstack(
            [
                terms - usual[:, None],
                *(np.maximum(log_shares, -15), -log_places, evidence[:, 0], rule_term(evidence.T), by_model),
                *(popularity, popularity > 0, self._log_degrees[candidates]),
                np.repeat(np.array(of_query)[:, None], len(candidates), axis=1),
            ],
            dtype=np.float32,
        ).T


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """The ids of the highest scores, best first. The count-th highest of some blocks' maxima is a floor for them."""
    maxima = np.maximum.reduceat(scores, np.arange(0, len(scores), max(1, len(scores) // (4 * count))))
    likely = np.flatnonzero(scores >= np.sort(maxima)[-count])
    return likely[np.argsort(-scores[likely], kind="stable")[:count]]
