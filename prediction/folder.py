"""Reading a model folder. It holds arrays and JSON, never code, and nothing in it is trusted."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..data.files import read_json
from ..data.graph import SPLITS, Graph
from ..data.model_files import CALIBRATION, DESCRIPTION, METRICS, WEIGHTS
from ..errors import KgembedError, UsageError
from ..evaluation.metrics import RANK_METRICS, Metrics
from ..models.catalogue import model_class, model_names
from ..training.large_arrays import Keep, read_large
from ..training.parameters import Weights, build_model, network_variables
from ..training.settings import OPTIONS, Settings, check_options
from .calibration import Calibration
from .stored_graph import expect, reading

FORMAT_VERSION = 1


def read_settings(folder: Path) -> Settings:
    if not folder.is_dir():
        raise UsageError(f"{folder} holds no saved model: there is no such folder")
    if not (folder / DESCRIPTION).is_file():
        raise KgembedError(f"{folder} holds no saved model: it has no {DESCRIPTION}")
    with reading(folder, DESCRIPTION):
        description = read_json(folder / DESCRIPTION)
        version = description["format"]
        expect(type(version) is int and version > 0, f"{version!r} is not a format version")
    if version > FORMAT_VERSION:
        raise KgembedError(f"{folder} has format {version}, from a newer kgembed: upgrade to open it")
    with reading(folder, DESCRIPTION):
        values = description["settings"]
        strange = [f"{name} = {value!r}" for name, value in values.items() if not _is_known(name, value)]
    if strange:
        raise KgembedError(f"{folder} has the setting {strange[0]}, from a newer kgembed: upgrade to open it")
    with reading(folder, DESCRIPTION):
        settings = Settings(**values | check_options({name: values[name] for name in values if name in OPTIONS}))
        expect(None not in (settings.dim, settings.reciprocal, settings.filtered), "some settings are missing")
    if settings.model not in model_names():
        raise KgembedError(f"{folder} holds a {settings.model} model, and models/ has no file for it")
    return settings


def read_weights(folder: Path, settings: Settings, graph: Graph, keep: Keep | None = None) -> tuple[Weights, int]:
    """The weights, and their epoch. `keep` says where the entities go, if not into a plain array."""
    with reading(folder, WEIGHTS):
        with np.load(folder / WEIGHTS, allow_pickle=False) as arrays:
            weights = {name: arrays[name] for name in arrays if name != "entities" or not keep}
        if keep:
            weights["entities"] = read_large(folder / WEIGHTS, "entities", keep)
        epoch = int(weights.pop("epoch"))
        # Asked first, since a model with a network takes memory that grows with dim.
        expect(settings.dim <= weights["entities"].shape[-1], f"its vectors are shorter than {DESCRIPTION} says")
    with reading(folder, DESCRIPTION):
        shapes = _shapes(settings, graph)
    with reading(folder, WEIGHTS):
        for name, shape in shapes.items():
            array = weights[name]
            expect(array.shape == shape, f"{name} has shape {array.shape}, and the other files call for {shape}")
            expect(array.dtype == np.float32, f"{name} holds {array.dtype}, not float32")
            expect(is_finite(array), f"{name} holds NaN or infinity")
    return weights, epoch


def read_metrics(folder: Path) -> dict[str, Metrics]:
    with reading(folder, METRICS):
        recorded = read_json(folder / METRICS) if (folder / METRICS).is_file() else {}
        metrics = {split: values for split, values in recorded.items() if split in SPLITS}
        numbers = [values[name] for values in metrics.values() for name in (*RANK_METRICS, "triples")]
        expect(all(isinstance(number, int | float) for number in numbers), "a metric is not a number")
    return metrics


def read_calibration(folder: Path, graph: Graph) -> Calibration | None:
    if not (folder / CALIBRATION).is_file():
        return None
    with reading(folder, CALIBRATION):
        return Calibration.from_json(read_json(folder / CALIBRATION), len(graph.relations))


def is_finite(array: np.ndarray) -> bool:
    """Without a temporary of the array's size: a NaN carries into both extremes."""
    return bool(np.isfinite([array.min(initial=0), array.max(initial=0)]).all())


def _is_known(name: str, value: Any) -> bool:
    """Whether this release has the setting and, if its value is a choice by name, that choice."""
    if name in OPTIONS and OPTIONS[name].choices and isinstance(value, str):
        try:
            check_options({name: value})
        except UsageError:
            return False
    return name in {each.name for each in fields(Settings)}


def _shapes(settings: Settings, graph: Graph) -> dict[str, tuple[int, ...]]:
    model_class(settings.model).complete_options(settings.dim, settings.as_dict())  # refuses an impossible shape
    model = build_model(settings)
    return {
        "entities": (len(graph.entities), model.entity_width),
        "relations": (len(graph.relations) * (2 if settings.reciprocal else 1), model.relation_width),
        "offset": (),
    } | {name: tuple(variable.shape) for name, variable in network_variables(model).items()}
