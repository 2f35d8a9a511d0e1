"""Running trials until their number or the time is used up. None ranks test."""

import gc
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..data.files import check_writable
from ..data.graph import Graph
from ..errors import Interrupted, KgembedError, UsageError, require
from ..progress import log
from .space import Space, Wishes, describe
from .study import RECIPE, claim_folder, open_study, write_recipe

if TYPE_CHECKING:
    import optuna

DEFAULT_TRIALS = 30
FAILURES_TO_GIVE_UP = 5
ENDED = ("complete", "pruned", "failed")  # a trial that is "cut" short does not count towards `trials`


@dataclass
class Trial:
    number: int
    outcome: str = "complete"
    mrr: float | None = None  # its best on valid
    epoch: int | None = None  # of that MRR
    seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)  # the settings that are searched
    settings: dict[str, Any] = field(default_factory=dict)  # all of them, with the model
    error: str | None = None


@dataclass(frozen=True)
class SearchResult:
    best: Trial
    trials: list[Trial]
    recipe: Path
    folder: Path


class _StopTrial(Exception):
    """Ends a run from within. Its message is the trial's outcome."""


def search_settings(
    model: str,
    graph: Graph,
    study_dir: str | Path | None = None,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    search: Wishes | None = None,
    output: str | Path | None = None,
    on_trial: Callable[[Trial], None] | None = None,
    **options: Any,
) -> SearchResult:
    """`trials` counts the whole study's, and `seconds` this call's. The recipe is rewritten after each trial."""
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    if (trials is not None and trials < 1) or (seconds is not None and not seconds > 0):
        raise UsageError("the number of trials and the time must be above 0")
    if not len(graph.valid):
        raise UsageError(f"{graph.name} has no validation triples to compare settings on")
    if output is not None:
        output = Path(output).expanduser()
        _check_output(output, options.get("recipe"))
    wanted = trials or (DEFAULT_TRIALS if seconds is None else math.inf)

    require("optuna", "tune")
    with _level(logging.getLogger("optuna"), logging.ERROR):
        space = Space.build(model, graph, options, search)
        folder = claim_folder(Path(study_dir).expanduser() if study_dir else None, space)
        recipe = Path(output or folder / RECIPE)
        study = open_study(folder, space.settings({}).epochs)
        log.info("Searching %s", " ".join(f"{name}={describe(domain)}" for name, domain in space.domains.items()))
        if history := _history(study):
            log.info("Continuing the search in %s after %d trials", folder, len(history))
        best = _save_best(history, recipe)
        while sum(trial.outcome in ENDED for trial in history) < wanted and time.monotonic() < deadline:
            trial = _run_trial(study, space, folder, deadline)
            history = _history(study)
            best = _save_best(history, recipe)
            if on_trial:
                on_trial(trial)
            if not best and sum(each.outcome == "failed" for each in history) >= FAILURES_TO_GIVE_UP:
                break
    if best:
        return SearchResult(best, history, recipe, folder)
    if history and history[-1].error:
        raise KgembedError(f"every trial failed, the last with: {history[-1].error}")
    raise KgembedError("the time ran out before the first validation: allow more, or validate sooner with -e")


def _check_output(output: Path, start: str | Path | None) -> None:
    """The suffix keeps it from replacing the data or the trials, and a changed start would be another search."""
    check_writable(output)
    if output.suffix.lower() != ".toml":
        raise UsageError(f"{output} cannot be the recipe: its name must end in .toml")
    if start and Path(start).resolve() == output.resolve():
        raise UsageError(f"{output} is also the recipe to start from: write to another file")


def _history(study: "optuna.Study") -> list[Trial]:
    """A trial whose process was killed has no record."""
    attributes = (trial.user_attrs for trial in study.get_trials(deepcopy=False))
    return [Trial(**each["record"]) for each in attributes if "record" in each]


def _save_best(history: list[Trial], path: Path) -> Trial | None:
    """Training keeps its best validation, so the recipe of an unfinished trial also reaches that trial's MRR."""
    best = max((trial for trial in history if trial.mrr and not trial.error), key=lambda t: t.mrr or 0, default=None)
    if best:
        write_recipe(path, best.settings, f"Trial {best.number}: MRR {best.mrr:.4f} on valid, at epoch {best.epoch}")
    return best


def _run_trial(study: "optuna.Study", space: Space, folder: Path, deadline: float) -> Trial:
    from optuna.trial import TrialState

    start = time.monotonic()
    asked = _ask(study, space)
    trial = Trial(asked.number)
    try:
        _train(asked, trial, space, folder, deadline)
    except _StopTrial as stop:
        trial.outcome = str(stop)
    except Interrupted as stop:  # its message is of the trial's own folder, which is gone
        advice = f"The finished trials are in {folder}. To go on, run the same command"
        raise Interrupted(advice, stop.signal_number) from None
    except KgembedError as error:
        trial.outcome, trial.error = "failed", str(error)
    trial.chosen, trial.seconds = asked.params, time.monotonic() - start
    asked.set_user_attr("record", vars(trial))
    if trial.outcome in ("pruned", "cut"):
        study.tell(asked, state=TrialState.PRUNED if trial.outcome == "pruned" else TrialState.FAIL)
    else:  # an MRR of 0 steers the sampler away from settings that diverge
        study.tell(asked, 0.0 if trial.error else trial.mrr)
    gc.collect()  # a run leaves its TensorFlow graph, which is full of cycles
    return trial


def _ask(study: "optuna.Study", space: Space) -> "optuna.Trial":
    """The first trial is the recipe itself, so that the result is never worse on valid than not tuning."""
    from optuna.samplers import TPESampler

    # Seeded anew for each trial: a resumed search goes on as an unbroken one would, and repeats no draws.
    seed = space.settings({}).seed + len(study.get_trials(deepcopy=False))
    study.sampler = TPESampler(seed=seed, n_startup_trials=6)
    if not any(trial.outcome in ENDED for trial in _history(study)):
        study.enqueue_trial(space.recipe_values())
    return study.ask()


def _train(asked: "optuna.Trial", trial: Trial, space: Space, folder: Path, deadline: float) -> None:
    from ..runs.memory import check_memory
    from ..runs.run import fit
    from ..training.task import ALONE

    settings = space.suggest(asked)
    trial.settings = settings.as_dict()
    check_memory(space.graph, settings, ALONE)

    def follow(record: dict[str, Any]) -> None:
        goes_on = record["epoch"] < settings.epochs
        if "valid" in record:
            if record["valid"]["mrr"] > (trial.mrr or 0):
                trial.mrr, trial.epoch = record["valid"]["mrr"], record["epoch"]
            asked.report(trial.mrr or 0, record["epoch"])
            if goes_on and asked.should_prune():
                raise _StopTrial("pruned")
        if goes_on and time.monotonic() >= deadline:
            raise _StopTrial("cut")

    with TemporaryDirectory(dir=folder, prefix=".trial-") as scratch, _level(log, logging.WARNING):
        fit(space.graph, settings, Path(scratch), follow)


@contextmanager
def _level(logger: logging.Logger, level: int) -> Iterator[None]:
    before = logger.level
    logger.setLevel(level)
    try:
        yield
    finally:
        logger.setLevel(before)
