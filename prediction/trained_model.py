"""A trained model: the front of everything that it answers, and of the folder that holds it."""

import gc
import os
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..data.files import write_arrays, write_json
from ..data.graph import Graph
from ..data.known import KnownTriples
from ..data.model_files import CALIBRATION, DESCRIPTION, HISTORY, METRICS, WEIGHTS
from ..data.storage import save_graph
from ..errors import KgembedError, UsageError
from ..evaluation.metrics import Metrics
from ..evaluation.ranking import filtered_and_raw_ranks
from ..models.scorer import QUERIES_AT_ONCE, Scorer
from ..training.parameters import Weights, build_scorer
from ..training.settings import Settings
from . import folder as stored
from .calibration import Calibration
from .export import export_vectors
from .predictor import Predictor
from .similar import Neighbour, find_similar
from .stored_graph import read_graph


@dataclass(eq=False, repr=False)
class TrainedModel(Predictor):
    settings: Settings
    graph: Graph
    weights: Weights
    epoch: int  # the one that these weights are from
    metrics: dict[str, Metrics] = field(default_factory=dict)  # by split
    folder: Path | None = None
    calibration: Calibration | None = None  # without one there are scores, and no probabilities

    def __repr__(self) -> str:
        return f"<{self.settings.model} model of {self.graph.name}, epoch {self.epoch}, in {self.folder}>"

    def similar(self, name: str, *, top: int = 10, relations: bool = False) -> list[Neighbour]:
        """The entities, or the relations, whose vectors have the highest cosine with that of `name`."""
        return find_similar(self, name, top, relations)

    def vectors(self, relations: bool = False) -> np.ndarray:
        """A row for each name of `graph.entities`, or of `graph.relations`, in their order."""
        if relations:
            return self.weights["relations"][: len(self.graph.relations)]
        return self.weights["entities"][:, : self.settings.dim]

    def export(self, path: str | Path, format: str | None = None, *, relations: bool = False) -> None:
        """Write the vectors as "npz", "word2vec" or a "projector" folder: by default, as the path's suffix says."""
        export_vectors(self, Path(path).expanduser(), format, relations)

    def describe(self) -> dict[str, Any]:
        return {"model": self.settings.model, "dataset": self.graph.name, "epoch": self.epoch}

    def sample_size(self, split: str) -> int | None:
        return {"valid": self.settings.valid_sample, "test": self.settings.test_sample}.get(split)

    @property
    def mixes_relations(self) -> bool:
        return self.scorer.mixes_relations

    def answer_scores(self, anchors: np.ndarray, relations: np.ndarray) -> np.ndarray:
        # Not traced: that would take longer than answering one query, and gains nothing on a full sheet.
        return self.scorer.answers(anchors, relations).numpy()

    def ranks(self, triples: np.ndarray, known: KnownTriples) -> np.ndarray:
        return filtered_and_raw_ranks(self.scorer.traced_answers, triples, known, self.mixes_relations)

    def score_ids(self, triples: np.ndarray) -> np.ndarray:
        batches = (triples[start : start + QUERIES_AT_ONCE] for start in range(0, len(triples), QUERIES_AT_ONCE))
        return np.concatenate([np.empty(0, np.float32), *(self.scorer.triples(batch).numpy() for batch in batches)])

    @cached_property
    def scorer(self) -> Scorer:
        return build_scorer(self.settings, self.weights)

    def release_scorer(self) -> None:
        """Free its copy of the tables now. Traced functions form cycles, which Python collects late."""
        self.__dict__.pop("scorer", None)
        gc.collect()

    def check_finite(self) -> None:
        if not all(map(stored.is_finite, self.weights.values())):
            raise KgembedError("the model has non-finite weights (NaN or infinity)")

    def calibrate(self) -> None:
        """Fit the probabilities on valid. Without valid, a calibration that was inherited stays."""
        self.calibration = Calibration.fit(self) or self.calibration

    def finish(self, folder: Path) -> None:
        """What follows training, once the weights are chosen and saved in `folder`."""
        self.calibrate()
        self.save_calibration(folder)
        if len(self.graph.test):
            self.metrics["test"] = self.evaluate("test", self.settings.filtered, self.settings.test_sample)
        self.save_metrics(folder)

    def save(self, folder: str | Path) -> None:
        """Save in the model's own folder, or in a new or empty one, which then becomes its own."""
        folder, own = Path(folder).expanduser(), self.folder
        if not (own and own.resolve() == folder.resolve()):
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise UsageError(f"{folder} is in use: name a new or empty folder")
            folder.mkdir(parents=True, exist_ok=True)
            if own and (own / HISTORY).is_file():
                shutil.copyfile(own / HISTORY, folder / HISTORY)
        save_graph(self.graph, folder)
        self.save_weights(folder)

    def save_weights(self, folder: Path) -> None:
        """Save all but the graph, which a run writes once."""
        (folder / CALIBRATION).unlink(missing_ok=True)  # it must never stand beside other weights than its own
        write_arrays(folder / WEIGHTS, {"epoch": self.epoch} | self.weights)
        write_json(folder / DESCRIPTION, {"format": stored.FORMAT_VERSION, "settings": self.settings.as_dict()})
        self.save_calibration(folder)
        self.save_metrics(folder)

    def save_calibration(self, folder: Path) -> None:
        if self.calibration:
            write_json(folder / CALIBRATION, self.calibration.as_json(), indent=None)

    def save_metrics(self, folder: Path) -> None:
        write_json(folder / METRICS, {"epoch": self.epoch, "filtered": self.settings.filtered} | self.metrics)
        self.folder = folder

    @classmethod
    def of(cls, model: "TrainedModel | str | Path") -> "TrainedModel":
        """The model itself, or the one in a folder."""
        if not isinstance(model, TrainedModel | str | os.PathLike):
            raise UsageError(f"give a trained model or its folder, not {type(model).__name__}")
        return model if isinstance(model, TrainedModel) else cls.load(Path(model).expanduser())

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        settings, graph = stored.read_settings(folder), read_graph(folder)
        weights, epoch = stored.read_weights(folder, settings, graph)
        metrics, calibration = stored.read_metrics(folder), stored.read_calibration(folder, graph)
        return cls(settings, graph, weights, epoch, metrics, folder, calibration)
