"""Fitting a blend on valid. Test is never read: a candidate is false unless train or valid has it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.known import KnownTriples
from ..prediction.cells import Cells, cells_where
from ..progress import progress_bar
from . import network
from .cases import Cases
from .features import PRIOR_TERMS, Queries, rising_features
from .network import Arrays
from .sources import Sources
from .threads import on_all_cores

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

    def additions(self, features: np.ndarray, anchors: np.ndarray, relation: int, in_valid: np.ndarray) -> np.ndarray:
        """A query of valid gets the one network that has not seen it, so no figure on valid is in-sample."""
        features, folds = (features - self.centres) / self.scales, np.where(in_valid, fold_of(anchors), FOLDS)
        additions, networks = np.empty(len(features), np.float32), [*self.networks, self._mean_network]
        for fold in np.unique(folds).tolist():
            additions[folds == fold] = network.forward(networks[fold], features[folds == fold], relation)[0]
        return additions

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

    def sampled(some: Queries) -> Cases:
        _, height, count = some.terms.shape
        best = np.argpartition(some.terms[:-PRIOR_TERMS], -min(BEST_OF_EACH, count))[..., -BEST_OF_EACH:]
        stands_for, rows = np.zeros((height, count)), np.arange(height)
        for row, anchor in zip(stands_for, some.anchors.tolist(), strict=True):
            drawn = np.random.default_rng([anchor, some.relation]).choice(count, min(DRAWN, count), replace=False)
            row[drawn] = count / len(drawn)
        stands_for[rows[:, None], best] = stands_for[rows, some.anchors] = stands_for[some.answers_in(valid)] = 1
        stands_for[some.learned] = 0
        cells = cells_where(stands_for > 0)
        terms, no_rest = some.terms[:, cells[0], cells[1]].T, np.full(height, -1e9)
        return _cases(some, valid, cells, terms, np.log(stands_for[cells]), no_rest)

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
    def listed(some: Queries) -> Cases:
        return _cases(some, valid, *sources.features.shortlist(some, some.base_scores(weights)))

    parts = []
    with progress_bar(total=len(queries), desc="gathering evidence", unit=" queries") as bar:
        for part in sources.ask_all(listed, queries):
            parts.append(part)
            bar.update(len(part.anchors))
    return Cases.join(parts)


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
    queries: Queries, true: KnownTriples, cells: Cells, features: np.ndarray, offsets: np.ndarray, log_rests: np.ndarray
) -> Cases:
    (rows, candidates), anchors = cells, queries.anchors
    relations = np.full_like(anchors, queries.relation)
    is_true = true.contains(np.column_stack([anchors[rows], relations[rows], candidates]))
    missed = queries.counts(queries.answers_in(true)) - np.bincount(rows[is_true], minlength=len(anchors))
    of_queries = anchors, relations, queries.counts(cells), missed, log_rests
    return Cases(*of_queries, np.ascontiguousarray(features), offsets, is_true)
