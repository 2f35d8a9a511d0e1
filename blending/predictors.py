"""Mined rules as something that answers questions: on their own, or blended with models."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.graph import NamedTriple
from ..data.known import KnownTriples, both_directions
from ..data.vocabulary import UNKNOWN
from ..errors import UsageError, choose
from ..prediction.calibration import Calibrated
from ..prediction.candidates import SLOT_NAMES
from ..prediction.names import check_count, check_text
from ..prediction.predictor import Predictor
from ..progress import log
from ..rules.mining.cache import Cache, digest
from ..rules.mining.mined import MinedRules
from ..rules.mining.ranking import POPULARITY_WEIGHT, RuleRanker
from ..rules.mining.reasons import Reason
from .calibration import LazyCalibration
from .features import Queries, rule_term
from .fitting import Fit, fit_blend
from .sources import Sources
from .threads import on_all_cores

if TYPE_CHECKING:
    from ..prediction.trained_model import TrainedModel

VERSION = 3  # of all that a stored fit depends on in the code: the rules' evidence, the features and the network
PROBES = 8
_DIRECTIONS = {"object": (0,), "subject": (1,), "relation": (0, 1)}  # by what was asked for


class RulePredictor(Predictor):
    """Rules alone. Only their probabilities are fitted on valid."""

    most_classified = 2000
    models: Sequence["TrainedModel"] = ()

    def __init__(self, rules: MinedRules) -> None:
        self.rules, self.graph, self._ranker = rules, rules.graph, RuleRanker(rules.applier)
        self.calibration = self._calibration()
        if not self.models:
            self.baseless_score = np.log(POPULARITY_WEIGHT)

    def __repr__(self) -> str:
        return f"<{self._name} of {self.graph.name}>"

    @property
    def _name(self) -> str:
        return " + ".join([*(model.settings.model for model in self.models), "rules"])

    def explain(self, triples: Iterable[Sequence[Any]], *, asked: str = "relation", top: int = 3) -> list[list[Reason]]:
        """For each triple, prediction or new fact, the most confident rules that derive it, with facts from train.

        With `asked` as "object" or "subject", they are the rules that ranked it as that end, at that confidence.
        A triple with an unknown name has none.
        """
        check_count("top", top)
        directions = _DIRECTIONS[choose("value of asked", asked, SLOT_NAMES)]
        ids = self.graph.encode([_names_of(each) for each in triples])
        is_known = (ids != UNKNOWN).all(axis=1)
        found = iter(self.rules.reasons(ids[is_known], directions, top))
        return [next(found) if each else [] for each in is_known]

    def describe(self) -> dict[str, Any]:
        return {"model": self._name, "dataset": self.graph.name, "epoch": None, "rules": len(self.rules)}

    def sample_size(self, split: str) -> int | None:
        return self.models[0].sample_size(split) if self.models else None

    @property
    def mixes_relations(self) -> bool:
        return all(model.mixes_relations for model in self.models)

    def answer_scores(self, anchors: np.ndarray, relations: np.ndarray) -> np.ndarray:
        queries, numbers = np.unique(np.column_stack([relations, anchors]), axis=0, return_inverse=True)
        rows = [row for part in self._distinct_scores(queries[:, 1], queries[:, 0]) for row in np.atleast_2d(part)]
        return np.stack([rows[number] for number in numbers])

    def score_ids(self, triples: np.ndarray) -> np.ndarray:
        return self._mean_of_directions(self._ranker.scores, triples)

    def ranks(self, triples: np.ndarray, known: KnownTriples) -> np.ndarray:
        from ..evaluation.ranking import filtered_and_raw_ranks  # the one thing here that needs TensorFlow

        order = _repeats_together(triples, len(self.graph.relations))
        ranks = filtered_and_raw_ranks(self.answer_scores, triples[order], known, self.mixes_relations)
        return ranks[..., order.argsort()]

    def _distinct_scores(self, anchors: np.ndarray, relations: np.ndarray) -> list[np.ndarray]:
        """The queries' scores in order, as rows or runs of rows."""
        return on_all_cores(lambda query: self._ranker.scores(*query), np.column_stack([anchors, relations]).tolist())

    def _mean_of_directions(
        self, score: Callable[[int, int, np.ndarray], np.ndarray], triples: np.ndarray
    ) -> np.ndarray:
        """`score` takes an anchor, a relation id and some answers."""
        asked = both_directions(triples, len(self.graph.relations)).reshape(-1, 3)
        order = np.lexsort(asked.T[:2])
        groups = (
            np.split(order, np.flatnonzero(np.diff(asked[order, :2], axis=0).any(axis=1)) + 1) if len(order) else []
        )
        scores = np.empty(len(asked), np.float32)

        def fill(rows: np.ndarray) -> None:
            anchor, relation, _ = asked[rows[0]].tolist()
            scores[rows] = score(anchor, relation, asked[rows, 2])

        on_all_cores(fill, groups)
        return scores.reshape(2, -1).mean(axis=0)

    def _calibration(self) -> Calibrated | None:
        return LazyCalibration(self, Cache(self.rules.path), self._key) if len(self.facts.unlearned_valid) else None

    @cached_property
    def _key(self) -> str:
        graph = self.graph
        sizes, false = [len(graph.entities), len(graph.relations)], graph.false.get("valid", graph.valid[:0])
        return digest(VERSION, sizes, graph.train, graph.valid, false, *self.rules.rules, *self._model_parts())

    def _model_parts(self) -> list[Any]:
        return []


class Blend(RulePredictor):
    """A weighted sum of the models' scores, the rules' strength and some priors, whose best are then re-ranked."""

    def __init__(self, rules: MinedRules, models: Sequence["TrainedModel"], method: str) -> None:
        self.models, self.method = models, method
        super().__init__(rules)
        self._sources, self._valid = Sources(self._ranker, models), self.facts.index(self.facts.unlearned_valid)

    @cached_property
    def fit(self) -> Fit:
        """Not before it is needed, so that a wrong question is refused at once."""
        stored = Cache(self.rules.path)
        if not (fit := stored.read("blend", self._key, Fit.from_arrays)):
            log.info("Fitting the blend on valid")
            fit = fit_blend(self._sources, self._valid, self.method)
            stored.write("blend", self._key, fit.as_arrays())
        return fit

    def describe(self) -> dict[str, Any]:
        base, whole = self.fit.mrrs.tolist()
        return super().describe() | {"blend": {"method": self.method, "base_mrr": base, "cross_validated_mrr": whole}}

    def score_ids(self, triples: np.ndarray) -> np.ndarray:
        """The models' and the rules' part of the base score: re-ranking only compares the answers to one query."""
        terms = [model.score_ids(triples) for model in self.models]
        strengths = self._ranker.strengths
        terms.append(self._mean_of_directions(lambda *query: rule_term(strengths(*query)), triples))
        return self.fit.weights[: len(terms)] @ np.stack(terms)

    def _distinct_scores(self, anchors: np.ndarray, relations: np.ndarray) -> list[np.ndarray]:
        return self._sources.ask(partial(self._scores, self.fit), anchors, relations)

    def _scores(self, fit: Fit, queries: Queries) -> np.ndarray:
        scores = queries.base_scores(fit.weights)
        cells, features, *_ = self._sources.features.shortlist(queries, scores)
        anchors, in_valid = queries.anchors[cells[0]], queries.counts(queries.answers_in(self._valid))[cells[0]] > 0
        scores[cells] += fit.additions(features, anchors, queries.relation, in_valid)
        return scores

    def _model_parts(self) -> list[Any]:
        return [self.method, *(part for model in self.models for part in _model_identity(model))]


class ExplainedModel(RulePredictor):
    """Without valid, nothing can say what rules are worth beside a model. So the model ranks, and they only explain."""

    def __init__(self, rules: MinedRules, model: "TrainedModel") -> None:
        self.models = [model]
        super().__init__(rules)

    def describe(self) -> dict[str, Any]:
        return self.models[0].describe()

    def answer_scores(self, anchors: np.ndarray, relations: np.ndarray) -> np.ndarray:
        return self.models[0].answer_scores(anchors, relations)

    def score_ids(self, triples: np.ndarray) -> np.ndarray:
        return self.models[0].score_ids(triples)

    def _calibration(self) -> Calibrated | None:
        return self.models[0].calibration


def _model_identity(model: "TrainedModel") -> list[Any]:
    """Its settings and weights, and a few rough scores: those change when a researcher edits the model's code."""
    triples = model.graph.sample("train", PROBES)
    scores = model.answer_scores(triples[:, 0], triples[:, 1])[:, triples[:, 2]].diagonal(), model.score_ids(triples)
    weights = (model.weights[name] for name in sorted(model.weights))
    return [model.settings.as_dict(), *weights, np.array(scores, np.float16)]


def _names_of(row: Any) -> NamedTriple:
    if hasattr(row, "object"):
        return row.subject, row.relation, row.object
    if not (isinstance(row, tuple | list) and len(row) == 3):
        raise UsageError(f"give a list of triples, predictions or new facts to explain; {row!r} is none of those")
    check_text(row)
    return row[0], row[1], row[2]


def _repeats_together(triples: np.ndarray, relation_count: int) -> np.ndarray:
    """An order in which a query that many triples share falls into few batches, where it is answered once."""
    queries = both_directions(triples, relation_count)[..., :2].reshape(-1, 2)
    _, numbers, counts = np.unique(queries[:, ::-1], axis=0, return_inverse=True, return_counts=True)
    for_objects, for_subjects = numbers.reshape(2, -1)
    return np.where(counts[for_objects] >= counts[for_subjects], for_objects, for_subjects).argsort(kind="stable")
