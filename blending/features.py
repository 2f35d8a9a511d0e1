"""What the blend knows of a query's candidates. All of it comes from train.

Nothing here says whether two entities are linked already, or whether train lacks an entity: such things tell how a
benchmark was split. Rules and vectors could hint at the former, so their evidence may only ever raise a score.

Dimension letters: N entities, T terms, K shortlisted candidates, F features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.known import KnownTriples
from ..prediction.candidates import floors_of_best
from ..rules.mining.ranking import RuleRanker
from ..rules.mining.walks import EVIDENCE_WIDTH, STRENGTH
from .neighbours import Neighbours

WEAK = 0.003  # a confidence well below this is next to none
SHORTLIST, LONGEST_SHORTLIST = 64, 1024
PRIOR_TERMS = 3  # they follow the terms that are evidence: each model's score, the rules' strength, and the votes
CANDIDATE_CONTEXT, QUERY_CONTEXT = 3, 4  # features; the query also has one for each term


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
    features: np.ndarray  # [K, F]: the terms, further evidence, and the context
    log_shares: np.ndarray  # [K]: the softmax of the base scores, over all candidates that train lacks
    log_rest: float  # of the share that the shortlist leaves


def rising_features(term_count: int, feature_count: int) -> np.ndarray:
    """The columns that are evidence, and so may only raise a score."""
    context = CANDIDATE_CONTEXT + QUERY_CONTEXT + term_count
    return np.r_[: term_count - PRIOR_TERMS, term_count : feature_count - context]


def rule_term(strengths: np.ndarray) -> np.ndarray:
    return np.log1p(strengths / np.float32(WEAK))


class Features:
    def __init__(self, ranker: RuleRanker, neighbours: Neighbours) -> None:
        self._ranker, self._neighbours, edges = ranker, neighbours, ranker.applier.edges
        self._log_degrees = np.log(np.maximum(edges.degrees, 1), dtype=np.float32)  # unseen looks like seen once
        is_loop = edges.stars.targets == np.repeat(np.arange(edges.entity_count), edges.degrees)
        loops, sizes = (np.bincount(edges.stars.relations, each, 2 * edges.relation_count) for each in (is_loop, None))
        self._loop_rarity = np.log((sizes + 1) / (loops + 1))

    def query(self, anchor: int, relation: int, model_scores: Sequence[np.ndarray], cosines: np.ndarray) -> Query:
        """Each of the last two is over all N entities."""
        applier, priors = self._ranker.applier, self._ranker.priors(relation)
        derived, evidence = applier.evidence(anchor, relation)
        terms = np.zeros((len(model_scores) + 2 + PRIOR_TERMS, len(cosines)), np.float32)
        *models, rules, votes, popularity, log_openness, itself = terms
        for term, scores in zip(models, model_scores, strict=True):
            term[:] = scores
        rules[derived] = rule_term(evidence[:, STRENGTH])
        voted_for, log_votes = self._neighbours.votes(anchor, relation, cosines)
        votes[voted_for], popularity[:], log_openness[:] = log_votes, priors.log_counts, priors.log_openness
        itself[anchor] = self._loop_rarity[relation]  # models of a symmetric relation favour (s, p, s)
        return Query(anchor, relation, applier.edges.targets_of(anchor, relation), terms, derived, evidence)

    def shortlist(self, query: Query, scores: np.ndarray) -> Shortlist:
        """The best candidates by their base scores [N]. A query with many answers in train lacks many, so gets more."""
        size = min(SHORTLIST + len(query.learned) // 2, LONGEST_SHORTLIST, len(scores) - len(query.learned))
        if not size:
            return Shortlist(query.learned[:0], np.empty((0, 0), np.float32), scores[:0], 0.0)
        scores = scores.copy()
        scores[query.learned] = -np.inf
        candidates = _best(scores, size)
        scores -= scores[candidates[0]]
        log_shares = scores[candidates]
        scores[candidates] = -np.inf
        rest = np.exp(np.maximum(scores, -60, out=scores), out=scores).sum()
        log_mass = np.log(np.exp(log_shares).sum() + rest)
        log_shares -= log_mass
        features = self._features(query, candidates, log_shares)
        return Shortlist(candidates, features, log_shares, float(np.log(rest) - log_mass))

    def _features(self, query: Query, candidates: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
        terms, shares = query.terms[:, candidates], np.exp(log_shares)
        usual = terms @ (shares / shares.sum())
        rows = np.full(query.terms.shape[1], -1, np.int32)
        rows[query.derived] = np.arange(len(query.derived))
        rows = rows[candidates]
        of_rules = np.zeros((len(candidates), EVIDENCE_WIDTH - STRENGTH), np.float32)
        of_rules[rows >= 0] = query.evidence[rows[rows >= 0], STRENGTH:]
        log_places = np.log1p(np.arange(len(candidates), dtype=np.float32))
        evidence = [
            *(np.maximum(log_shares, -15), -log_places, of_rules[:, 0], rule_term(of_rules.T)),
            -log_places[(-terms[: -2 - PRIOR_TERMS]).argsort(axis=1).argsort(axis=1)],  # as each model orders them
            self._neighbours.likeness(candidates, query.learned),
        ]
        popularity, answers = terms[-PRIOR_TERMS], len(query.learned)
        of_query = np.array([*usual, log_shares[0], self._log_degrees[query.anchor], np.log1p(answers), answers > 0])
        context = [popularity, popularity > 0, self._log_degrees[candidates], of_query[:, None].repeat(len(shares), 1)]
        return np.vstack([terms - usual[:, None], *evidence, *context], dtype=np.float32).T


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """The ids of the highest scores, best first."""
    likely = np.flatnonzero(scores >= floors_of_best(scores[None], count))
    return likely[np.argsort(-scores[likely], kind="stable")[:count]]
