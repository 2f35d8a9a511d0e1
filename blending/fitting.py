"""Fitting a blend on valid. Test is never read: a candidate is false unless train or valid has it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.known import KnownTriples
from ..progress import progress_bar
from . import network
from .cases import Cases
from .features import PRIOR_TERMS, Query, rising_features
from .network import Arrays
from .sources import Sources, on_all_cores

UNITS = {"rerank": 48, "weights": 0}  # by method
FOLDS = 5
BASE_QUERIES, MOST_QUERIES = 1000, 30_000
BEST_OF_EACH, DRAWN = 32, 128  # candidates, in the base fit


@dataclass(frozen=True, eq=False)
class Fit:
    weights: np.ndarray  # [T], of the base score's terms
    centres: np.ndarray  # [F]
    scales: np.ndarray  # [F]
    networks: list[Arrays]  # one for each fold, which it has not seen
    mrrs: np.ndarray  # on valid, as the fit sees it: of the base score, and cross-validated of the whole

    def additions(self, features: np.ndarray, query: Query, is_in_valid: bool) -> np.ndarray:
        """A query of valid gets the one network that has not seen it, so no figure on valid is in-sample."""
        features = (features - self.centres) / self.scales
        weights = self.networks[fold_of(query.anchor)] if is_in_valid else self._mean_network
        return network.forward(weights, features, query.relation)[0]

    @cached_property
    def _mean_network(self) -> Arrays:
        return network.mean_of(self.networks)

    def as_arrays(self) -> Arrays:
        stacked = {name: np.stack([each[name] for each in self.networks]) for name in self.networks[0]}
        return {"weights": self.weights, "centres": self.centres, "scales": self.scales, "mrrs": self.mrrs} | stacked

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Fit":
        weights, centres, scales, mrrs = map(arrays.pop, ("weights", "centres", "scales", "mrrs"))
        networks = [{name: each[fold] for name, each in arrays.items()} for fold in range(FOLDS)]
        return cls(weights, centres, scales, networks, mrrs)


def fold_of(anchors: np.ndarray | int) -> np.ndarray:
    return np.multiply(anchors, 2654435761, dtype=np.int64) % 2**32 * FOLDS >> 32


def fit_blend(sources: Sources, valid: KnownTriples, method: str) -> Fit:
    queries = np.random.default_rng(0).permutation(valid.queries())[:MOST_QUERIES]
    weights = fit_base(sources, valid, queries[:BASE_QUERIES])
    cases = shortlisted(sources, valid, queries, weights)
    return fit_networks(cases, weights, UNITS[method], 2 * valid.relation_count)


def fit_base(sources: Sources, valid: KnownTriples, queries: np.ndarray) -> np.ndarray:
    """The weights of the terms, from each source's best candidates and a sample that stands for the others."""
    from scipy.optimize import minimize

    def sampled(query: Query) -> Cases:
        true, count = query.answers_in(valid), query.terms.shape[1]
        best = np.argpartition(query.terms[:-PRIOR_TERMS], -min(BEST_OF_EACH, count))[:, -BEST_OF_EACH:]
        certain = np.unique(np.concatenate([true, [query.anchor], best.ravel()]))
        drawn = np.random.default_rng([query.anchor, query.relation]).choice(count, min(DRAWN, count), replace=False)
        candidates = np.setdiff1d(np.append(certain, drawn), query.learned)
        offsets = np.where(np.isin(candidates, certain), 0, np.log(count / len(drawn)))
        return _cases(query, candidates, query.terms[:, candidates].T, offsets, true, -1e9)

    cases = Cases.join(list(sources.ask_all(sampled, queries)))
    scales = cases.features.std(axis=0, dtype=float) + 1e-6
    design = cases.features / scales

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, errors = cases.loss(design @ weights)
        return loss + weights @ weights / 2, errors @ design + weights

    bounds = [(0, None)] * (len(scales) - PRIOR_TERMS) + [(None, None)] * PRIOR_TERMS
    found = minimize(objective, np.zeros(len(scales)), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6)
    return (found.x / scales).astype(np.float32)


def shortlisted(sources: Sources, valid: KnownTriples, queries: np.ndarray, weights: np.ndarray) -> Cases:
    def listed(query: Query) -> Cases:
        candidates, features, log_shares, log_rest = sources.features.shortlist(query, weights @ query.terms)
        return _cases(query, candidates, features, log_shares, query.answers_in(valid), log_rest)

    found = sources.ask_all(listed, queries)
    return Cases.join(list(progress_bar(found, total=len(queries), desc="gathering evidence", unit=" queries")))


def fit_networks(cases: Cases, weights: np.ndarray, unit_count: int, relation_count: int) -> Fit:
    """Cross-validation chooses how long they train, which may be not at all."""
    features, folds = cases.features, fold_of(cases.anchors)
    centres = features.mean(axis=0, dtype=float).astype(np.float32)
    features -= centres
    scales = np.maximum(np.sqrt(np.einsum("nf,nf->f", features, features) / len(features)), 0.05)
    features /= scales
    # A term's slope may cancel its weight in the base score, and no more.
    least_slopes, rising = np.full(len(scales), -np.inf, np.float32), rising_features(len(weights), len(scales))
    least_slopes[rising] = -(np.pad(weights, (0, len(scales) - len(weights))) * scales)[rising]
    untrained = network.untrained(len(scales), unit_count, relation_count)

    def trained(fold: int) -> tuple[list[Arrays], list[float]]:
        stages = [untrained] * (1 + network.CHECKS)
        if len(seen := np.flatnonzero(folds != fold)):
            stages[1:] = network.train(cases, seen, untrained, least_slopes, fold)
        held_out = cases.take(np.flatnonzero(folds == fold))
        bar.update()
        return stages, [_reciprocal_ranks(each, held_out) for each in stages]

    with progress_bar(total=FOLDS, desc="fitting the blend", unit=" folds") as bar:
        stages, results = zip(*on_all_cores(trained, range(FOLDS)), strict=True)
    mrrs = np.sum(results, axis=0) / cases.answer_count
    best = mrrs.argmax()
    return Fit(weights, centres, scales, [each[best] for each in stages], mrrs[[0, best]])


def _reciprocal_ranks(weights: Arrays, cases: Cases) -> float:
    return cases.reciprocal_ranks(network.forward(weights, cases.features, np.repeat(cases.relations, cases.sizes))[0])


def _cases(
    query: Query, candidates: np.ndarray, features: np.ndarray, offsets: np.ndarray, true: np.ndarray, log_rest: float
) -> Cases:
    is_true = (candidates[:, None] == true).any(axis=1)
    of_query = (query.anchor, query.relation, len(candidates), len(true) - is_true.sum(), log_rest)
    return Cases._make([*([each] for each in of_query), np.ascontiguousarray(features), offsets, is_true])
