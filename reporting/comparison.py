"""Several models side by side. Runs that differ only in their seed make one row."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ..errors import KgembedError, UsageError
from ..evaluation.metrics import RANK_METRICS
from ..prediction.trained_model import TrainedModel
from ..progress import log
from ..training.recipes import OFF
from .evaluation import Evaluator, Result

MOST_SETTINGS_IN_A_NAME = 3


@dataclass(frozen=True)
class _Run:
    folder: str
    settings: dict[str, Any]  # but for the seed
    seed: int
    fingerprint: str
    result: Result


def compare_models(models: Iterable[TrainedModel | str | Path], evaluator: Evaluator) -> list[Result]:
    """A row for each setup, with the `mean` and `deviation` of its `runs`. Models are opened one at a time."""
    if isinstance(models, str | Path) or not (models := list(models)):
        raise UsageError("give a list of the models to compare")
    setups: dict[tuple, list[_Run]] = defaultdict(list)
    repeats: Counter[tuple] = Counter()
    for run in (_evaluated(model, evaluator) for model in models):
        setup = (run.fingerprint, *(OFF | run.settings).items())
        repeats[setup, run.seed] += 1  # the same seed again would pass for agreement, so it starts another row
        setups[setup, repeats[setup, run.seed]].append(run)
    firsts = [runs[0] for runs in setups.values()]
    _warn_of_other_triples(firsts)
    return [_row(name, runs, evaluator.by) for name, runs in zip(_names(firsts), setups.values(), strict=True)]


def _evaluated(source: TrainedModel | str | Path, evaluator: Evaluator) -> _Run:
    model = TrainedModel.of(source)
    try:
        result = evaluator(model)
    except KgembedError as error:
        raise KgembedError(f"{model.folder}: {error}") from error
    model.release_scorer()
    settings = model.settings.as_dict()
    seed = settings.pop("seed")
    return _Run(str(model.folder), settings, seed, model.graph.fingerprint(), result)


def _warn_of_other_triples(runs: list[_Run]) -> None:
    versions = Counter(name for name, _ in {(run.result["dataset"], run.fingerprint) for run in runs})
    for name in sorted(name for name, count in versions.items() if count > 1):
        log.warning("The models of %s have different triples or splits, so their rows are not like for like", name)


def _names(runs: list[_Run]) -> list[str]:
    """The model's name, with the settings that tell it from its like or, failing that, with its folder."""

    def place(run: _Run) -> tuple[str, str]:
        return run.result["model"], run.result["dataset"]

    def name(run: _Run) -> str:
        others = [OFF | other.settings for other in runs if other is not run and place(other) == place(run)]
        own = {key: value for key, value in run.settings.items() if any(each.get(key) != value for each in others)}
        if not others:
            return run.result["model"]
        if (OFF | run.settings) in others or not 0 < len(own) <= MOST_SETTINGS_IN_A_NAME:
            return f"{run.result['model']} ({run.folder})"
        listing = (f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}" for key, value in own.items())
        return f"{run.result['model']} ({', '.join(listing)})"

    return [name(run) for run in runs]


def _row(name: str, runs: list[_Run], by: list[str]) -> Result:
    results = [run.result for run in runs]
    row = {"name": name} | {key: results[0][key] for key in ("model", "dataset", "split", "filtered", "triples")}
    row |= _spread(results)
    for key in (f"by_{breakdown}" for breakdown in by):
        row[key] = {group: _spread([result[key][group] for result in results]) for group in results[0][key]}
    return row | {"runs": [{"folder": run.folder, "seed": run.seed} | run.result for run in runs]}


def _spread(results: list[Result]) -> Result:
    """The mean and the sample standard deviation of each metric; one run has no deviation."""
    values = {metric: [result[metric] for result in results] for metric in RANK_METRICS}
    deviation = {metric: stdev(each) for metric, each in values.items()} if len(results) > 1 else None
    return {"mean": {metric: fmean(each) for metric, each in values.items()}, "deviation": deviation}
