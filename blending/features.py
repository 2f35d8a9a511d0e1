"""What the blend knows of a query's candidates. All of it comes from train.

Nothing here says whether two entities are linked already, or whether train lacks an entity: such things tell how a
benchmark was split. Rules and vectors could hint at the former, so their evidence may only ever raise a score.

Dimension letters: B queries, N entities, T terms, n shortlisted candidates of all B, F features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.known import KnownTriples
from ..prediction.cells import Cells, best_cells, places
from ..rules.mining.ranking import RuleRanker
from ..rules.mining.walks import EVIDENCE_WIDTH, STRENGTH
from .neighbours import Neighbours

WEAK = 0.003  # a confidence well below this is next to none
SHORTLIST, LONGEST_SHORTLIST = 64, 1024
PRIOR_TERMS = 3  # they follow the terms that are evidence: each model's score, the rules' strength, and the votes
CANDIDATE_CONTEXT, QUERY_CONTEXT = 3, 4  # features; the query also has one for each term


class Queries(NamedTuple):
    """Queries of one relation. They are worked on together, since one alone would cost mostly NumPy's overhead."""

    anchors: np.ndarray  # [B]
    relation: int
    learned: Cells  # their answers in train
    terms: np.ndarray  # [T, B, N]
    evidence: np.ndarray  # [1 + candidates that rules derive, EVIDENCE_WIDTH]; the first row is zero
    evidence_rows: np.ndarray  # [B, N]

    def base_scores(self, weights: np.ndarray) -> np.ndarray:
        """[T] -> [B, N]."""
        return np.tensordot(weights, self.terms, 1)

    def answers_in(self, known: KnownTriples) -> Cells:
        return known.answers(self.anchors, np.full_like(self.anchors, self.relation))

    def counts(self, cells: Cells) -> np.ndarray:
        """How many of these cells each query has: [B]."""
        return np.bincount(cells[0], minlength=len(self.anchors))


class Shortlist(NamedTuple):
    cells: Cells  # [n] each: by query, and best first
    features: np.ndarray  # [n, F]: the terms, further evidence, and the context
    log_shares: np.ndarray  # [n]: the softmax of the base scores, over all of a query's candidates that train lacks
    log_rests: np.ndarray  # [B]: of the share that the shortlist leaves


def rising_features(term_count: int, feature_count: int) -> np.ndarray:
    """The columns that are evidence, and so may only raise a score."""
    context = CANDIDATE_CONTEXT + QUERY_CONTEXT + term_count
    return np.r_[: term_count - PRIOR_TERMS, term_count : feature_count - context]


def rule_term(strengths: np.ndarray) -> np.ndarray:
    return np.log(1 + strengths / np.float32(WEAK))  # several times as fast as log1p


class Features:
    def __init__(self, ranker: RuleRanker, neighbours: Neighbours, learned: KnownTriples) -> None:
        self._ranker, self._neighbours, self._learned, edges = ranker, neighbours, learned, ranker.applier.edges
        self._log_degrees = np.log(np.maximum(edges.degrees, 1), dtype=np.float32)  # unseen looks like seen once
        is_loop = edges.stars.targets == np.repeat(np.arange(edges.entity_count), edges.degrees)
        loops, sizes = (np.bincount(edges.stars.relations, each, 2 * edges.relation_count) for each in (is_loop, None))
        self._loop_rarity = np.log((sizes + 1) / (loops + 1))

    def queries(self, anchors: np.ndarray, relation: int, model_scores: Sequence[np.ndarray]) -> Queries:
        """Each model's scores are [B, N]."""
        priors, (evidence, evidence_rows) = self._ranker.priors(relation), self._evidence(anchors, relation)
        terms = np.empty((len(model_scores) + 2 + PRIOR_TERMS, *evidence_rows.shape), np.float32)
        *models, rules, votes, popularity, log_openness, itself = terms
        for term, scores in zip(models, model_scores, strict=True):
            term[:] = scores
        rule_term(evidence[:, STRENGTH]).take(evidence_rows, out=rules, mode="clip")
        voted_for, log_votes = self._neighbours.votes(anchors, relation)
        votes[:], popularity[:], log_openness[:], itself[:] = 0, priors.log_counts, priors.log_openness, 0
        votes[:, voted_for] = log_votes
        # Models of a symmetric relation favour (s, p, s).
        itself[np.arange(len(anchors)), anchors] = self._loop_rarity[relation]
        learned = self._learned.answers(anchors, np.full_like(anchors, relation))
        return Queries(anchors, relation, learned, terms, evidence, evidence_rows)

    def shortlist(self, queries: Queries, scores: np.ndarray) -> Shortlist:
        """The best candidates by their base scores [B, N]. A query with many known answers gets more."""
        scores = scores.copy()
        scores[queries.learned] = -np.inf
        sizes = np.minimum(SHORTLIST + queries.counts(queries.learned) // 2, LONGEST_SHORTLIST)
        cells = rows, _ = best_cells(scores, sizes)
        scores -= np.nan_to_num(scores.max(axis=1, keepdims=True), neginf=0)
        log_shares = scores[cells]
        scores[cells] = -np.inf
        rests = np.exp(np.maximum(scores, -60, out=scores), out=scores).sum(axis=1)
        log_masses = np.log(np.bincount(rows, np.exp(log_shares), len(rests)) + rests)
        log_shares -= log_masses[rows]
        return Shortlist(cells, self._features(queries, cells, log_shares), log_shares, np.log(rests) - log_masses)

    def _evidence(self, anchors: np.ndarray, relation: int) -> tuple[np.ndarray, np.ndarray]:
        applier, parts, size = self._ranker.applier, [np.zeros((1, EVIDENCE_WIDTH), np.float32)], 1
        rows = np.zeros((len(anchors), applier.edges.entity_count), np.int32)
        for row, anchor in zip(rows, anchors.tolist(), strict=True):
            derived, evidence = applier.evidence(anchor, relation)
            row[derived] = np.arange(size, size := size + len(derived))
            parts.append(evidence.copy())
        return np.concatenate(parts), rows

    def _features(self, queries: Queries, cells: Cells, log_shares: np.ndarray) -> np.ndarray:
        (rows, candidates), shares = cells, np.exp(log_shares)
        terms, ranks = queries.terms[:, rows, candidates], places(rows)
        usual = np.array([np.bincount(rows, shares * term)[rows] for term in terms]) / np.bincount(rows, shares)[rows]
        of_rules = queries.evidence[queries.evidence_rows[cells], STRENGTH:].T
        log_places = np.log1p(ranks)
        by_models = np.empty_like(terms[: -2 - PRIOR_TERMS])  # the places as each model orders the shortlist
        for by_model, term in zip(by_models, terms, strict=False):
            by_model[np.lexsort((-term, rows))] = log_places
        evidence = [
            *(np.maximum(log_shares, -15), -log_places, of_rules[0], rule_term(of_rules), -by_models),
            self._neighbours.likeness(cells, queries.learned),
        ]
        popularity, answers = terms[-PRIOR_TERMS], queries.counts(queries.learned)[rows]
        of_candidate = [popularity, popularity > 0, self._log_degrees[candidates]]
        best_log_shares, anchor_degrees = log_shares[rows.searchsorted(rows)], self._log_degrees[queries.anchors[rows]]
        of_query = [usual, best_log_shares, anchor_degrees, np.log1p(answers), answers > 0]
        return np.vstack([terms - usual, *evidence, *of_candidate, *of_query], dtype=np.float32).T
