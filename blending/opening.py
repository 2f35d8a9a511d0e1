"""From the rules, models and data sets that a user names to what answers their questions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.graph import Graph
from ..errors import KgembedError, UsageError, choose
from ..prediction.predictor import Predictor
from ..prediction.stored_graph import graph_of, holds_graph
from ..progress import log
from ..rules.mining.mined import MinedRules
from .fitting import UNITS
from .predictors import Blend, ExplainedModel, RulePredictor


def open_blend(rules: MinedRules | str | Path, sources: Sequence[Any], method: str | None) -> RulePredictor:
    """`sources` are models or their folders or, for the rules alone, nothing or one data set."""
    if isinstance(rules, str | Path) and not (rules := Path(rules).expanduser()).is_file():
        raise UsageError(f"{rules} is no file of rules: `rules mine` writes one")
    if len(sources) < 2 and not any(map(_is_model, sources)):
        if method:
            raise UsageError("a method of blending does not apply: there is no model beside the rules")
        return RulePredictor(_rules_for(rules, graph_of(sources[0]) if sources else None))

    from ..prediction.trained_model import TrainedModel  # and with it TensorFlow

    method = choose("method of blending", method or "rerank", UNITS)
    models = [TrainedModel.of(source) for source in sources]
    for model in models[1:]:
        if not model.graph.has_same_triples(models[0].graph):
            raise KgembedError(
                f"{models[0].folder} and {model.folder} have different triples or splits: cannot blend them"
            )
    rules = _rules_for(rules, models[0].graph)
    if len(models[0].facts.unlearned_valid):
        return Blend(rules, models, method)
    if len(models) > 1:
        raise KgembedError(f"{rules.graph.name} has no validation triples to fit a blend on: name one model")
    log.warning(
        "%s has no validation triples to fit a blend on: the model ranks, and rules only explain", rules.graph.name
    )
    return ExplainedModel(rules, models[0])


def _rules_for(rules: MinedRules | str | Path, graph: Graph | None) -> MinedRules:
    if not isinstance(rules, MinedRules):
        return MinedRules.load(Path(rules), graph)
    if graph is None or graph is rules.graph:
        return rules
    if not graph.has_same_triples(rules.graph):
        raise KgembedError("the rules were mined from other triples or splits: pass the model to `mine`")
    return replace(rules, graph=graph)


def _is_model(source: Any) -> bool:
    if isinstance(source, str | Path):
        return holds_graph(Path(source).expanduser())
    return isinstance(source, Predictor)
