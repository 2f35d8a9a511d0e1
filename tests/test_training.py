import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import BARE_LOSS, graph_of, random_graph

import kgembed
from kgembed.evaluation.metrics import summarise
from kgembed.prediction.trained_model import TrainedModel
from kgembed.training.parameters import Parameters


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "original", "epochs": 30},
        {"training_mode": "1-to-N", "epochs": 10},
        {"training_mode": "N-to-1", "epochs": 10},
        {"training_mode": "N-to-N"},
        {"shared": False, "predicate_negatives": 2},
        {"false_mode": "domain", "negatives": 32},
        {"loss": "softmax", "optimizer": "adam", "predicate_negatives": 2},
        {"optimizer": "sgd"},
    ],
    ids=str,
)
def test_each_regime_learns(kinship, options):
    model = kgembed.train("ComplEx", kinship, **{"dim": 32, "epochs": 4, "evaluate_every": 0} | options)
    assert model.metrics["valid"]["mrr"] > 0.35  # guessing gives 0.06


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        ("nonneg", lambda vectors: vectors.min() >= 0),
        ("unitnorm", lambda vectors: np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)),
        ("maxnorm", lambda vectors: np.linalg.norm(vectors, axis=1).max() == pytest.approx(2, abs=1e-5)),
    ],
)
def test_constraints_hold_after_training(constraint, holds):
    options = {"dim": 8, "epochs": 2, "learning_rate": 2, "constraint": constraint}
    model = kgembed.train("DistMult", random_graph(), **options, **BARE_LOSS)
    assert holds(model.weights["entities"])


def test_a_seed_gives_one_model_whatever_test_holds():
    graph = random_graph()
    runs = [(graph, 1), (replace(graph, test=graph.test[:2]), 1), (graph, 2)]
    options = {"dim": 12, "epochs": 2, "predicate_negatives": 1, "loop_weight": 0}
    first, again, other = (kgembed.train("ConvE", each, seed=seed, **options).weights for each, seed in runs)
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["entities"], other["entities"])
    assert first["network/hidden_norm/mean"].any()


@pytest.mark.parametrize(
    ("options", "last_epoch", "kept_epoch"),
    [({"patience": 2}, 4, 2), ({"patience": 3}, 6, 5), ({"threshold": 0.15}, 2, 2)],
)
def test_the_best_on_valid_is_kept_and_stopping_follows_valid(monkeypatch, options, last_epoch, kept_epoch):
    weights_at, tested = {}, []

    def evaluate(model, split, *_):
        weights_at[model.epoch] = model.weights["entities"].copy()
        tested.extend([model.epoch] if split == "test" else [])
        return summarise(np.array([1 / [0.1, 0.2, 0.15, 0.2, 0.3, 0.25][model.epoch - 1]]))

    monkeypatch.setattr(TrainedModel, "evaluate", evaluate)
    folder = kgembed.train("DistMult", random_graph(), dim=4, epochs=6, evaluate_every=1, **options, **BARE_LOSS).folder
    history = [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]
    saved = kgembed.load_model(folder)
    assert [record["epoch"] for record in history] == list(range(1, last_epoch + 1))
    assert tested == [saved.epoch] == [kept_epoch]
    assert np.array_equal(saved.weights["entities"], weights_at[kept_epoch])
    assert not np.array_equal(weights_at[1], weights_at[kept_epoch])


def test_divergence_stops_the_run_and_leaves_no_model(nations, tmp_path):
    with pytest.raises(kgembed.KgembedError, match=r"diverged.*learning rate below 1e\+12"):
        kgembed.train("DistMult", nations, "run", optimizer="sgd", learning_rate=1e12)
    assert not (tmp_path / "run" / "model.json").exists()


def test_a_graph_with_only_train_keeps_its_last_epoch():
    model = kgembed.train("HolE", graph_of(["a r b", "b r c"]), dim=4, epochs=3)
    assert (model.epoch, model.metrics) == (3, {})


@pytest.mark.parametrize("optimizer", ["adagrad", "adam"])
def test_a_first_spectral_step_moves_each_frequency_by_the_learning_rate(optimizer):
    options = {"dim": 7, "epochs": 1, "init_scale": 1.0, "optimizer": optimizer, "spectral_steps": True}
    after = kgembed.train("HolE", random_graph(), learning_rate=0.1, **options, **BARE_LOSS)
    before = Parameters(after.settings, after.graph).entities.whole()
    spectrum = np.fft.fft(after.weights["entities"] - before.numpy(), norm="ortho")
    np.testing.assert_allclose(np.abs(spectrum.real - spectrum.imag), 0.1, rtol=0.01)
