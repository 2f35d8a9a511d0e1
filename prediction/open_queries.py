"""The queries that `complete` asks, and what is known of each beside its scores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import coo_array

from .candidates import OBJECT, RELATION, SUBJECT, Sheet, score_sheets

if TYPE_CHECKING:
    from .predictor import Predictor

QUERY_FEATURE_COUNT = 5
LEAST_AFFINITY = 0.01
RARE_LOOPS = 0.01  # a relation with a smaller share of triples (s, p, s) gets no new ones


class OpenSheet(NamedTuple):
    sheet: Sheet  # with what cannot be a new fact hidden
    log_masses: np.ndarray  # [B]
    features: np.ndarray  # [B, QUERY_FEATURE_COUNT]


class OpenQueries:
    """The queries (s, p, ?) that might lack an answer: those whose s has the roles that p's subjects have.

    A role is being the subject, or being the object, of a relation in train. The affinity of s for p is the sum over
    its roles of p's share of the subject roles that go with that one.
    """

    def __init__(self, model: "Predictor") -> None:
        self._model, graph = model, model.graph
        count = len(graph.relations)
        anchors, roles = model.facts.learned.queries().T
        self._roles = _counts(anchors, roles, (len(graph.entities), 2 * count)).tocsr()
        del anchors, roles
        self._together = (self._roles.T @ self._roles[:, :count]).tocsc()  # [2R, R]
        self._role_weights = 1 / np.maximum(self._together.sum(axis=1), 1)
        self._degrees = self._roles.sum(axis=1)
        relations = graph.train[:, RELATION]
        self._answers = _counts(graph.train[:, SUBJECT], relations, self._roles.shape).tocsc()
        loops = np.bincount(relations, graph.train[:, SUBJECT] == graph.train[:, OBJECT], count)
        self._has_loops = loops > RARE_LOOPS * np.bincount(relations, minlength=count)

    def affinities(self, relation: int) -> np.ndarray:
        """Each entity's affinity for the relation, or 0 where it is too low to ask."""
        affinities = self._roles @ (self._together[:, [relation]].toarray().ravel() * self._role_weights)
        return affinities * (affinities >= LEAST_AFFINITY)

    def importances(self, relation: int, affinities: np.ndarray) -> np.ndarray:
        """How likely each entity's query is to give high scores. Over all relations they sum to at most 1."""
        answers = self._answers[:, [relation]].toarray().ravel()
        return (affinities / self._roles.nnz + answers / len(self._model.graph.train)) / 2

    def sheets(self, subjects: np.ndarray, relations: np.ndarray, affinities: np.ndarray) -> Iterator[OpenSheet]:
        for sheet in score_sheets(self._model, np.column_stack([subjects, relations, subjects]), OBJECT):
            known_rows, known_columns = sheet.cells(self._model.facts.learned)
            sheet.hide((known_rows, known_columns))
            # Models of a symmetric relation score (s, p, s) highly, whether or not the graph has such triples.
            loopless = np.flatnonzero(~self._has_loops[sheet.queries[:, RELATION]])
            sheet.hide((loopless, sheet.queries[loopless, SUBJECT]))
            log_masses, answers = sheet.log_masses(), np.bincount(known_rows, minlength=len(sheet.numbers))
            roles = self._degrees[sheet.queries[:, SUBJECT]]
            features = [log_masses, np.log1p(answers), answers > 0, np.log(affinities[sheet.numbers]), np.log(roles)]
            yield OpenSheet(sheet, log_masses, np.column_stack(features))


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> coo_array:
    """How often each cell is named. Single precision, since on a large graph these set the peak memory."""
    return coo_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
