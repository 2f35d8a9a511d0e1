"""The questions that anything can answer which scores a graph's candidates: a model, mined rules, or their blend."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..data.graph import SPLITS, Graph
from ..data.known import KnownTriples
from ..errors import KgembedError, choose
from ..evaluation.metrics import Metrics, summarise
from .calibration import Calibrated
from .complete import NewFact, find_new_facts
from .facts import Facts
from .inputs import Triples, checked_query, name_list, read_queries, read_triples
from .names import check_count
from .predict import Answers, Prediction, answer_queries
from .score import ScoredTriple, score_triples


class Predictor(ABC):
    graph: Graph
    calibration: Calibrated | None  # without one there are scores, and no probabilities
    most_classified: int | None = None  # triples, where `evaluate` cannot afford to classify them all
    baseless_score = -math.inf  # up to this, nothing speaks for a triple, and `complete` leaves it out

    def predict(
        self,
        subject: str | None = None,
        relation: str | None = None,
        object: str | None = None,
        *,
        top: int = 10,
        hide: str = "all",
        candidates: Iterable[str] | None = None,
    ) -> list[Prediction]:
        """The best answers for the one of the three that is left out or "?". An unknown name is an error.

        `hide` says which known facts are not answers: "all", "train" or "none".
        """
        query, slot = checked_query(self.graph, (subject, relation, object))
        return answer_queries(self, [query], np.array([slot]), top, hide, name_list(candidates))[0].predictions

    def predict_many(
        self,
        queries: Triples,
        *,
        top: int = 10,
        hide: str = "all",
        candidates: Iterable[str] | None = None,
        **reading: Any,
    ) -> list[Answers]:
        """As `predict`, for each row of a file, tuples or a DataFrame. A row with an unknown name is marked."""
        return answer_queries(self, *read_queries(queries, **reading), top, hide, name_list(candidates))

    def score(self, triples: Triples, **reading: Any) -> list[ScoredTriple]:
        """One result for each row of a file, tuples or a DataFrame, in order. A row with an unknown name is marked."""
        return score_triples(self, read_triples(triples, **reading))

    def complete(
        self,
        *,
        threshold: float | None = None,
        top: int | None = None,
        relations: Iterable[str] | None = None,
        hide: str = "all",
    ) -> list[NewFact]:
        """The triples that the graph lacks, best first: those that reach a probability, or the `top` (default 100)."""
        return find_new_facts(self, threshold, top, name_list(relations), hide)

    def evaluate(self, split: str = "test", filtered: bool = True, sample: int | None = None) -> Metrics:
        """Rank both ends of each triple of a split, or of a fixed sample of it.

        `untrained` counts the triples with a name that train lacks, and `trained`, if any, those that train holds too.
        """
        split = choose("split", split, SPLITS)
        if sample is not None:
            check_count("sample", sample)
        triples, size = self.graph.sample(split, sample), len(self.graph.split(split))
        if not size:
            raise KgembedError(f"{self.graph.name} has no {split} triples")
        ranks = self.ranks(triples, self.graph.all_known if filtered else self.graph.known())[0]
        metrics = summarise(ranks) | {"untrained": int(self.graph.has_untrained_name(triples).sum())}
        if split != "train" and (trained := int(self.graph.was_trained_on(triples).sum())):
            metrics["trained"] = trained
        return metrics | ({"sampled_from": size} if len(triples) < size else {})

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.graph)

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What an evaluation says that it is of."""

    @abstractmethod
    def sample_size(self, split: str) -> int | None:
        """How many of the split's triples training ranked, if not all."""

    @property
    @abstractmethod
    def mixes_relations(self) -> bool:
        """Whether a batch that asks for subjects may hold several relations."""

    @abstractmethod
    def answer_scores(self, anchors: np.ndarray, relations: np.ndarray) -> np.ndarray:
        """Every entity as the answer to each query of `data/known.py`: [B], [B] -> [B, N]."""

    @abstractmethod
    def score_ids(self, triples: np.ndarray) -> np.ndarray:
        """The score of each triple of ids: [n, 3] -> [n]."""

    @abstractmethod
    def ranks(self, triples: np.ndarray, known: KnownTriples) -> np.ndarray:
        """Those of `evaluation.ranking.filtered_and_raw_ranks`."""
