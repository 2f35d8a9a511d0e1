import gc
import json
import logging
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from conftest import blocks, graph_of

import kgembed
from kgembed import tune
from kgembed.errors import Interrupted, KgembedError, UsageError
from kgembed.prediction.trained_model import TrainedModel
from kgembed.runs import memory, run
from kgembed.training.recipes import resolve_settings
from kgembed.tuning import search


@pytest.fixture
def runs(monkeypatch):
    """Stands in for training: an epoch takes a second, and the MRR peaks at a learning rate of 0.3."""
    started, clock = [], [0]

    def fit(graph, settings, folder, on_epoch):
        started.append(settings)
        if settings.learning_rate > 100:
            raise KgembedError("training diverged")
        for epoch in range(1, settings.epochs + 1):
            clock[0] += 1
            valid = {"valid": {"mrr": epoch / settings.epochs / (1 + abs(settings.learning_rate - 0.3))}}
            on_epoch({"epoch": epoch} | (valid if epoch % settings.evaluate_every == 0 else {}))

    monkeypatch.setattr(run, "fit", fit)
    monkeypatch.setattr(memory, "check_memory", lambda *_: None)
    monkeypatch.setattr(gc, "collect", lambda: None)
    monkeypatch.setattr(search, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    return started


def test_the_recipe_reaches_the_best_trials_mrr_and_test_is_never_ranked(cli, monkeypatch):
    ranked, evaluate = [], TrainedModel.evaluate
    monkeypatch.setattr(TrainedModel, "evaluate", lambda *given: ranked.append(given[1]) or evaluate(*given))
    outcome = cli("tune", "distmult", "nations", "--trials", 2, "-t", 2, "-ed", 8, "-o", "best.toml", "--json")
    found = json.loads(outcome.out)

    assert set(ranked) == {"valid"}
    assert found["best"]["mrr"] == max(trial["mrr"] for trial in found["trials"])
    trained = kgembed.train("DistMult", "nations", recipe="best.toml")
    assert trained.metrics["valid"]["mrr"] == pytest.approx(found["best"]["mrr"], abs=1e-3)
    assert {file.name for file in Path(found["folder"]).iterdir()} == {"search.json", "trials.log"}


def test_the_search_starts_from_the_recipe_prunes_and_improves(runs, nations):
    level = logging.getLogger("kgembed").level
    result = tune("ComplEx", nations, trials=20, epochs=10, learning_rate=None, dropout=0.1)
    pruned = [trial for trial in result.trials if trial.outcome == "pruned"]

    assert runs[0] == resolve_settings("ComplEx", nations, {"epochs": 10, "dropout": 0.1, "evaluate_every": 2})
    assert {settings.dropout for settings in runs} == {0.1}
    assert pruned and all(trial.epoch < 10 for trial in pruned)
    assert tomllib.loads(result.recipe.read_text())["learning_rate"] == pytest.approx(0.3, abs=0.05)
    assert logging.getLogger("kgembed").level == level


def test_a_resumed_search_equals_an_unbroken_one(runs, nations):
    whole = tune("ComplEx", nations, "whole", trials=9, epochs=5)
    for trials in (4, 9, 9):
        parts = tune("ComplEx", nations, "parts[1]", trials=trials, epochs=5)
    assert len(runs) == 18
    assert parts.trials == whole.trials


def test_an_interrupted_trial_does_not_count(runs, nations, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="finished trials are in saved_models"):
        patch.setattr(run, "fit", Mock(side_effect=Interrupted("use --resume", 2)))
        tune("ComplEx", nations, trials=2, epochs=5)
    result = tune("ComplEx", nations, trials=2, epochs=5)
    assert [trial.number for trial in result.trials] == [1, 2]
    assert result.trials[0].settings == tune("ComplEx", nations, "fresh", trials=1, epochs=5).best.settings


def test_the_time_budget_cuts_a_trial_short(runs, nations):
    result = tune("ComplEx", nations, seconds=25, epochs=10)
    assert [(trial.outcome, trial.seconds) for trial in result.trials] == [("complete", 10)] * 2 + [("cut", 5)]
    assert tune("ComplEx", nations, "short", seconds=3, epochs=10).best.epoch == 2
    with pytest.raises(KgembedError, match="before the first validation"):
        tune("ComplEx", nations, "shorter", seconds=1, epochs=10)


def test_another_search_never_joins_a_folder(runs, nations):
    first = tune("ComplEx", nations, trials=1, epochs=5).folder
    assert tune("ComplEx", nations, trials=1, epochs=10).folder == Path(f"{first}-2")
    with pytest.raises(UsageError, match="differs in triples"):
        tune("ComplEx", replace(nations, valid=nations.valid[1:]), first, trials=1, epochs=5)
    with pytest.raises(UsageError, match="is in use"):
        tune("ComplEx", nations, first.parent, trials=1)


def test_a_setting_is_searched_only_in_the_trials_where_it_applies(runs, cli):
    words = "tune TransE nations -t 2 --trials 8 --search margin=0.5:4 --search loss=margin,softmax --search dim=4:9"
    assert cli(*words.split()).status == 0
    assert {(each.loss, each.margin is None) for each in runs} == {("margin", False), ("softmax", True)}
    assert {each.dim for each in runs} <= set(range(4, 10))


def test_a_recipe_file_is_the_starting_point(runs, nations):
    Path("start.toml").write_text("learning_rate = 0.7\ndim = 12\n")
    tune("ComplEx", nations, trials=2, epochs=2, recipe="start.toml")
    assert [(each.dim, each.learning_rate == 0.7) for each in runs] == [(12, True), (12, False)]


def test_diverged_trials_are_survived_unless_all_diverge(runs, nations):
    result = tune("ComplEx", nations, trials=6, epochs=2, search={"learning_rate": [0.1, 1000]})
    assert {trial.outcome for trial in result.trials} == {"complete", "failed"}
    assert result.best.chosen == {"learning_rate": 0.1}
    with pytest.raises(KgembedError, match=r"every trial failed.*diverged"):
        tune("ComplEx", nations, seconds=60, search={"learning_rate": (200, 300)})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--search learning_rat", "did you mean learning_rate"),
        ("--search seed=1,2", "unknown setting to search"),
        ("--search dim", "say which values"),
        ("--search dim=1.5:3", "whole numbers"),
        ("--search dropout=0.5:0.1", "the lower first"),
        ("--search dropout=0:1", "below 1"),
        ("--search margin=1:2", "does not apply"),
        ("--search loss=softmax,sofmax", "unknown loss"),
        ("--search dropout -drop 0.1", "both fixed and searched"),
        ("--time soon", "such as 90s"),
        ("--trials 0", "above 0"),
        ("-o .", "is a folder"),
        ("-o triples.tsv", "must end in .toml"),
        ("--recipe best.toml -o ./best.toml", "also the recipe to start from"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_written(cli, words, message):
    outcome = cli("tune", "ComplEx", "nations", *words.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not list(Path().iterdir())


def test_tuning_needs_valid_and_optuna(nations, monkeypatch):
    with pytest.raises(UsageError, match="no validation triples"):
        tune("ComplEx", graph_of(["a near b"], test=["b near a"]))
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(KgembedError, match=r"pip install '.\[tune\]'"):
        tune("ComplEx", nations)


def test_the_manuals_python_runs():
    namespace = {}
    exec(blocks("tuning.md")[0], namespace)
    assert namespace["model"].settings.as_dict() == namespace["result"].best.settings
