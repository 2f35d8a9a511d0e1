"""The scores of given triples, by name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..data.graph import NamedTriple
from .classification import triple_probabilities
from .names import unknown_slots, warn_of_strange_names

if TYPE_CHECKING:
    from .predictor import Predictor


class ScoredTriple(NamedTuple):
    subject: str
    relation: str
    object: str
    score: float | None
    probability: float | None
    known: str | None  # train, valid, test or false, if the graph has the triple
    unknown: tuple[str, ...]  # which of subject, relation and object the graph lacks


def score_triples(model: "Predictor", triples: Sequence[NamedTriple]) -> list[ScoredTriple]:
    """One result for each triple, in order."""
    all_ids = model.graph.encode(triples)
    ids = all_ids[(all_ids >= 0).all(axis=1)]
    warn_of_strange_names(model.graph, triples, all_ids, "triples")
    scores = model.score_ids(ids)
    fitted = triple_probabilities(model, ids, scores)
    probabilities = [None] * len(ids) if fitted is None else fitted.tolist()
    results = zip(scores.tolist(), probabilities, model.facts.status(ids), strict=True)
    return [
        ScoredTriple._make((*triple, *((None, None, None) if unknown else next(results)), unknown))
        for triple, unknown in zip(triples, unknown_slots(all_ids), strict=True)
    ]
