"""The most probable triples that a graph lacks."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.graph import Graph
from ..errors import KgembedError, UsageError
from ..progress import log, progress_bar
from .best import Best
from .candidates import RELATION
from .cells import cells_where, floors_of_best
from .names import check_count, ids_of
from .new_facts import FactCalibration
from .open_queries import OpenQueries, OpenSheet

if TYPE_CHECKING:
    from .predictor import Predictor

DEFAULT_TOP, MOST_FACTS = 100, 5_000_000
MOST_PROBABLE = 0.95  # the sample that the fit takes cannot vouch for more


class NewFact(NamedTuple):
    subject: str
    relation: str
    object: str
    score: float
    probability: float | None
    known: str | None  # valid or test, if only train is hidden


def find_new_facts(
    model: "Predictor", threshold: float | None, top: int | None, relations: Sequence[str] | None, hide: str
) -> list[NewFact]:
    """Best first. Without a calibration, they are ordered by score."""
    graph, top = model.graph, DEFAULT_TOP if top is None and threshold is None else top
    _check(threshold, top, hide)
    hidden = [*model.facts.hidden(hide)[1:], model.facts.others["false"]]
    wanted = graph.trained_relations if relations is None else np.unique(ids_of(graph, RELATION, relations))
    calibration = model.calibration.new_facts if model.calibration else None  # after the checks: a blend may fit it now
    if threshold is not None and not calibration:
        raise KgembedError("this model has no probabilities to compare with a threshold: ask for the top N instead")
    share = _share_in_valid(graph, calibration) if calibration else 1
    floor = calibration.curve.inverse(threshold * share) if calibration and threshold else -np.inf
    if calibration and threshold and threshold > (most := min(calibration.curve.ceiling / share, MOST_PROBABLE)):
        log.warning("No triple can reach %g: the highest probability that this model gives is %.3g", threshold, most)
        return []

    best = Best(top or MOST_FACTS, np.empty(0, np.float32), np.empty((0, 3), np.int32))
    for sheet, log_masses, features in _open_sheets(model, wanted):
        slopes, shifts = np.ones(len(log_masses)), np.zeros(len(log_masses))
        if calibration:
            slopes, shifts = calibration.lines(log_masses, features, sheet.queries[:, RELATION])
        for known in hidden:
            sheet.hide(sheet.cells(known))
        cutoffs = np.maximum((max(best.floor, floor) - shifts) / slopes, model.baseless_score).astype(np.float32)
        if top and best.floor == -np.inf:  # or all of the first sheet would be offered
            cutoffs = np.maximum(cutoffs, np.nextafter(floors_of_best(sheet.scores, top), np.float32(-np.inf)))
        rows, columns = cells_where(sheet.scores > cutoffs[:, None])
        scores = sheet.scores[rows, columns]
        best.offer(slopes[rows] * scores + shifts[rows], scores, sheet.triples(rows, columns).astype(np.int32))
        if top is None and best.size >= MOST_FACTS:
            raise UsageError(f"more than {MOST_FACTS:,} triples pass {threshold:g}: raise it, or name fewer relations")
    statistics, scores, triples = best.kept()
    probabilities = [None] * len(scores)
    if calibration:
        probabilities = np.minimum(calibration.curve(statistics) / share, MOST_PROBABLE).tolist()
    facts = zip(graph.decode(triples), scores.tolist(), probabilities, model.facts.status(triples), strict=True)
    return [NewFact._make((*triple, *rest)) for triple, *rest in facts]


def _check(threshold: float | None, top: int | None, hide: str) -> None:
    if top is not None:
        check_count("top", top)
        if top > MOST_FACTS:
            raise UsageError(f"top must be at most {MOST_FACTS:,}, not {top:,}")
    if hide not in ("all", "train"):
        raise UsageError(f"hide must be all or train, not {hide!r}: a training triple is never a new fact")
    if threshold is not None and not 0 < threshold <= 1:
        raise UsageError(f"the threshold is a probability, above 0 and at most 1, not {threshold:g}")


def _share_in_valid(graph: Graph, calibration: FactCalibration) -> float:
    """What part of the facts that train lacks is in valid. The curve gives the chance of being true *and* there.

    A refitted model has no split left. It is taken to have had the usual one, with as much in test as in valid,
    unless its curve shows that valid held more.
    """
    if len(graph.valid):
        return len(graph.valid) / (len(graph.valid) + len(graph.test))
    return max(0.5, calibration.curve.ceiling)


def _open_sheets(model: "Predictor", relations: np.ndarray) -> Iterator[OpenSheet]:
    queries = OpenQueries(model)
    total = sum(np.count_nonzero(queries.affinities(relation)) for relation in relations)
    with progress_bar(total=total, desc="completing", unit=" queries") as bar:
        for relation in relations.tolist():
            subjects = np.flatnonzero(affinities := queries.affinities(relation))
            for opened in queries.sheets(subjects, np.full(len(subjects), relation), affinities[subjects]):
                yield opened
                bar.update(len(opened.log_masses))
