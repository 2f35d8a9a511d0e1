"""The best answers to queries, by name."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.graph import NamedTriple
from ..data.known import KnownTriples
from ..errors import UsageError
from ..progress import progress_bar
from .candidates import RELATION, Sheet, score_sheets, vocabulary_of
from .cells import places
from .names import check_count, ids_of, unknown_slots, warn_of_strange_names
from .shares import log_odds

if TYPE_CHECKING:
    from .predictor import Predictor


class Prediction(NamedTuple):
    rank: int
    subject: str
    relation: str
    object: str
    label: str | None  # of the answer
    score: float
    probability: float | None
    known: str | None  # train, valid, test or false, if the graph has the triple


class Answers(NamedTuple):
    query: NamedTriple
    predictions: list[Prediction]
    unknown: tuple[str, ...]  # which of subject, relation and object the graph lacks


def answer_queries(
    model: "Predictor",
    queries: Sequence[NamedTriple],
    slots: np.ndarray,
    top: int,
    hide: str,
    candidates: Sequence[str] | None,
) -> list[Answers]:
    """The answers for each query's slot, in order."""
    check_count("top", top)
    graph, hidden = model.graph, model.facts.hidden(hide)
    if candidates is not None and len(set(slots == RELATION)) > 1:
        raise UsageError("one list of candidates cannot serve both queries for entities and queries for relations")
    ids = graph.encode(queries)
    ids[np.arange(len(ids)), slots] = graph.train[0, slots]  # any trained name will do for the slot that is asked
    answers = [Answers(query, [], unknown) for query, unknown in zip(queries, unknown_slots(ids), strict=True)]
    answerable = (ids >= 0).all(axis=1)
    warn_of_strange_names(graph, queries, ids, "queries")
    with progress_bar(total=int(answerable.sum()), desc="predicting", unit=" queries") as bar:
        for slot in np.unique(slots).tolist():
            numbers = np.flatnonzero(answerable & (slots == slot))
            excluded = np.full(len(vocabulary_of(graph, slot)), candidates is not None)
            excluded[ids_of(graph, slot, candidates or [])] = False
            for sheet in score_sheets(model, ids[numbers], slot):
                for number, prediction in _predictions(model, sheet, top, hidden, np.flatnonzero(excluded)):
                    answers[numbers[number]].predictions.append(prediction)
                bar.update(len(sheet.numbers))
    return answers


def _predictions(
    model: "Predictor", sheet: Sheet, top: int, hidden: Sequence[KnownTriples], excluded: np.ndarray
) -> Iterator[tuple[int, Prediction]]:
    # Shares are taken as in the fit, so that an answer's probability does not depend on what else is shown.
    learned = sheet.cells(model.facts.learned)
    learned_scores = sheet.hide(learned)
    log_masses = sheet.log_masses()
    sheet.scores[learned] = learned_scores
    for known in hidden:
        sheet.hide(sheet.cells(known))
    sheet.scores[:, excluded] = -np.inf

    rows, columns = sheet.best(top)
    scores, triples = sheet.scores[rows, columns], sheet.triples(rows, columns)
    probabilities = [None] * len(rows)
    if model.calibration:
        probabilities = model.calibration.curve(sheet.slot)(log_odds(scores - log_masses[rows])).tolist()
    ranks = places(rows) + 1
    names, status = model.graph.decode(triples), model.facts.status(triples)
    for number, rank, triple, *rest in zip(
        sheet.numbers[rows].tolist(), ranks.tolist(), names, scores.tolist(), probabilities, status, strict=True
    ):
        yield number, Prediction._make((rank, *triple, model.graph.labels.get(triple[sheet.slot]), *rest))
