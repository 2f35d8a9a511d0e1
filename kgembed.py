"""The Python API. Importing it is quick: TensorFlow starts with the first call that needs it."""

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout this file stands beside the other modules. With a path it is their package, as it is when installed.
__path__ = [str(Path(__file__).parent)]

from kgembed import installation

if installation.python_problem():
    raise ImportError(installation.python_problem())
try:
    from kgembed.data.graph import Graph
    from kgembed.data.sources import load_graph
    from kgembed.errors import KgembedError, UsageError
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(installation.missing_package(error.name), name=error.name) from error

if TYPE_CHECKING:
    from kgembed.alignment.result import Alignment
    from kgembed.blending.predictors import RulePredictor
    from kgembed.extraction.generator import GraphGenerator
    from kgembed.extraction.language_models import LanguageModel
    from kgembed.prediction.inputs import Triples
    from kgembed.prediction.predictor import Predictor
    from kgembed.prediction.trained_model import TrainedModel
    from kgembed.rules.mining.mined import MinedRules
    from kgembed.tuning.search import SearchResult

__all__ = [
    "Alignment",
    "Graph",
    "GraphGenerator",
    "KgembedError",
    "LanguageModel",
    "TrainedModel",
    "UsageError",
    "align",
    "blend",
    "compare",
    "evaluate",
    "load_dataset",
    "load_model",
    "mine",
    "report",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Classes whose modules are slow to import."""
    modules = {
        "Alignment": "alignment.result",
        "GraphGenerator": "extraction.generator",
        "LanguageModel": "extraction.language_models",
        "TrainedModel": "prediction.trained_model",
    }
    if name not in modules:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"kgembed.{modules[name]}"), name)


def load_dataset(source: "Triples | Mapping[str, Triples]", **options: Any) -> Graph:
    """A benchmark by name, a folder of splits, a table or RDF file, tuples, a DataFrame, or a dict of splits.

    `options` are the command line's for reading and splitting, such as `delimiter=";"` or `split=False`.
    """
    return load_graph(source, **options)


def train(
    model: str,
    dataset: "Graph | Triples | Mapping[str, Triples]",
    model_dir: str | Path | None = None,
    *,
    on_epoch: Callable[[dict[str, Any]], None] | None = None,
    **options: Any,
) -> "TrainedModel":
    """Train, keep the model that is best on valid, test it, and save it in `model_dir` or under saved_models/.

    `options` are the command line's long options with underscores, such as `epochs=100, evaluate_every=10`.
    So are `resume=True`, `from_model=DIR`, `refit=True` and `recipe=FILE`.
    `on_epoch` is called with each line of the history.
    """
    from kgembed.runs.start import start_run

    return start_run(model, dataset, model_dir, on_epoch, **options)


def load_model(model_dir: str | Path) -> "TrainedModel":
    """The model saved in a folder. See its methods `predict`, `score`, `complete`, `similar` and `export`."""
    from kgembed.prediction.trained_model import TrainedModel

    return TrainedModel.load(Path(model_dir).expanduser())


def mine(
    dataset: "Graph | TrainedModel | Triples | Mapping[str, Triples]", output: str | Path | None = None, **options: Any
) -> "MinedRules":
    """Learn rules from the training triples of a data set, a model or its folder, and write them to `output`, if any.

    `options` are `seconds`, `max_length`, `max_rules`, `constants`, `seed`, `threads`, and those of `load_dataset`.
    """
    from kgembed.rules.mining.mined import mine_source

    return mine_source(dataset, output, options)


def blend(rules: "MinedRules | str | Path", *models: Any, method: str | None = None) -> "RulePredictor":
    """Mined rules beside models or their folders, fitted on valid. With no model, or a data set, the rules alone.

    It has a model's `predict`, `predict_many`, `score`, `complete` and `evaluate`, and it can `explain`.
    `method` is "rerank" (the default) or "weights".
    """
    from kgembed.blending.opening import open_blend

    return open_blend(rules, models, method)


def evaluate(model: "Predictor | str | Path", triples: "Triples" = "test", **options: Any) -> dict[str, Any]:
    """What `evaluate --json` prints, for a split by its name or for a file, tuples or a DataFrame.

    `options` are `by`, `filtered`, `bootstrap`, `sample`, and those for reading a file.
    """
    from kgembed.reporting.evaluation import Evaluator

    return Evaluator.of(triples, **options)(load_model(model) if isinstance(model, str | Path) else model)


def compare(
    models: "Iterable[TrainedModel | str | Path]", triples: "Triples" = "test", **options: Any
) -> list[dict[str, Any]]:
    """`evaluate` each model. Those that differ only in their seed make one row, with `mean` and `deviation`."""
    from kgembed.reporting.comparison import compare_models
    from kgembed.reporting.evaluation import Evaluator

    options.setdefault("by", ())
    return compare_models(models, Evaluator.of(triples, **options))


def report(model: "TrainedModel | str | Path", path: str | Path | None = None, *, split: str | None = None) -> Path:
    """Write one HTML page on the model, by default as report.html in its folder. Returns its path."""
    from kgembed.prediction.trained_model import TrainedModel
    from kgembed.reporting.page import write_report

    return write_report(TrainedModel.of(model), Path(path) if path else None, split)


def tune(model: str, dataset: "Graph | Triples", study_dir: str | Path | None = None, **options: Any) -> "SearchResult":
    """Search for the settings that are best on valid. Pass the result's `recipe` to `train`.

    `options` are `trials`, `seconds`, `search`, `output`, `on_trial`, a `recipe` to start from, and settings to fix.
    """
    from kgembed.runs.inputs import given_graph
    from kgembed.tuning.search import search_settings

    graph, options = given_graph(dataset, options)
    return search_settings(model, graph, study_dir, **options)


def align(
    left: "Graph | Triples", right: "Graph | Triples | None" = None, method: str | None = None, **options: Any
) -> "Alignment":
    """Match the entities of two graphs, or of a DBP15K folder. See the result's `pairs`, `merge` and `evaluate`.

    `options` are the command line's with underscores, such as `encoder=None`, `known=PAIRS` or `left_labels=TABLE`.
    """
    from kgembed.alignment.task import align_graphs

    return align_graphs(left, right, method, **options)
