"""Evaluating a saved model again, as `-t 0` does."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.merging import is_part_of
from ..errors import KgembedError, UsageError, flag
from ..prediction.trained_model import TrainedModel
from ..training.recipes import ALWAYS_TRUE, given_options
from .inputs import given_graph

EVALUATION_SETTINGS = ("filtered", "valid_sample", "test_sample")


def evaluate_again(name: str, dataset: Any, folder: Path, options: dict[str, Any]) -> TrainedModel:
    """The model with fresh metrics, which are not saved. The call must describe the model as it was trained."""
    model = TrainedModel.load(folder)
    if model.settings.model != name:
        raise UsageError(f"{folder} holds a {model.settings.model} model, not {name}")
    has_own_split = model.settings.prior_epochs or not len(model.graph.valid) + len(model.graph.test)
    graph, options = given_graph(dataset, options, unsplit=bool(has_own_split))
    options = given_options(options)
    settings = replace(model.settings, **{each: options.pop(each) for each in EVALUATION_SETTINGS if each in options})
    for option, value in options.items():
        if value != (ALWAYS_TRUE | settings.as_dict()).get(option):
            raise UsageError(f"{flag(option)} {value} does not apply: -t 0 evaluates the model as it was trained")
    if not (model.graph.has_same_triples(graph) or (has_own_split and is_part_of(graph, model.graph))):
        raise KgembedError(f"{folder} was trained on other triples ({model.graph.name}) than those of {graph.name}")
    samples = {"valid": settings.valid_sample, "test": settings.test_sample}
    model.metrics = {
        split: model.evaluate(split, settings.filtered, size)
        for split, size in samples.items()
        if len(model.graph.split(split))
    }
    return model
