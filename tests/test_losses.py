"""Losses, and the objective of a whole step, against formulas in NumPy."""

import numpy as np
import pytest
from conftest import random_graph
from scipy.special import expit, log_expit, softmax

from kgembed.backend import tf
from kgembed.estimators import batch_stream
from kgembed.training.losses import Rows, _keras_names, loss_name, row_losses
from kgembed.training.objectives import Objective
from kgembed.training.parameters import Parameters
from kgembed.training.recipes import resolve_settings
from kgembed.training.settings import Settings

TRUE, FALSE = 0.7, np.array([-1.2, 0.4, 2.0])  # a fourth false triple is masked


def loss_and_gradients(name, **options):
    true, false = tf.constant([[TRUE]]), tf.constant([[*FALSE, 9.0]], tf.float32)
    settings = Settings("HolE", loss=name, **{"label_smoothing": 0.0, "margin": 1.5, "temperature": 2.0} | options)
    with tf.GradientTape() as tape:
        tape.watch([true, false])
        rows = Rows(true, tf.ones([1, 1]), false, tf.constant([[1.0, 1, 1, 0]]), false_mass=8.0, population=5.0)
        loss = row_losses(rows, settings)
    return loss.numpy()[0], *(gradient.numpy()[0] for gradient in tape.gradient(loss, [true, false]))


@pytest.mark.parametrize(
    ("name", "options", "formula"),
    [
        ("binary_crossentropy", {}, lambda t: -log_expit(t) - 2 * log_expit(-FALSE).sum()),
        (
            "binary_crossentropy",
            {"label_smoothing": 0.16},
            lambda t: (
                -0.84 * log_expit(t)
                - 0.16 * log_expit(-t)
                - 2 * (0.98 * log_expit(-FALSE) + 0.02 * log_expit(FALSE)).sum()
            ),
        ),
        ("softmax", {}, lambda t: -np.log(np.exp(t) / (np.exp(t) + 5 * np.exp(FALSE).sum()))),
        ("margin", {}, lambda t: np.maximum(1.5 - t + FALSE, 0).mean()),
        ("self_adversarial", {}, lambda t: -log_expit(t) - softmax(2 * FALSE) @ log_expit(-FALSE)),
        ("mean_squared_error", {}, lambda t: (1 - expit(t)) ** 2 + 2 * (expit(FALSE) ** 2).sum()),
        ("hinge", {}, lambda t: max(1 - t, 0) + 2 * np.maximum(1 + FALSE, 0).sum()),
        ("categorical_crossentropy", {}, lambda t: -np.log(softmax([t, *FALSE])[0])),
        ("sparse_categorical_crossentropy", {}, lambda t: -np.log(softmax([t, *FALSE])[0])),
        ("categorical_hinge", {}, lambda t: max(1 - t + FALSE.max(), 0)),
    ],
)
def test_value_and_gradient(name, options, formula):
    loss, true_gradient, _ = loss_and_gradients(name, **options)
    assert loss == pytest.approx(formula(TRUE), rel=1e-4)
    assert true_gradient[0] == pytest.approx((formula(TRUE + 1e-4) - formula(TRUE - 1e-4)) / 2e-4, abs=1e-3)


@pytest.mark.parametrize("name", sorted({*_keras_names().values(), "softmax", "margin", "self_adversarial"}))
def test_every_loss_lifts_the_true_lowers_the_false_and_ignores_the_masked(name):
    _, true_gradient, false_gradients = loss_and_gradients(name)
    assert true_gradient[0] < 0 < false_gradients[2]
    assert false_gradients[3] == 0


def test_keras_spellings():
    assert {loss_name(name) for name in ("mse", "MSE", "MeanSquaredError")} == {"mean_squared_error"}
    assert [loss_name(name) for name in ("Huber", "LogCosh", "KLDivergence")] == ["huber", "log_cosh", "kl_divergence"]


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_a_step_has_gradients_for_its_own_relations_alone(weight):
    graph = random_graph()
    settings = resolve_settings("DistMult", graph, {"dim": 4, "batch_size": 2, "shared": False})
    batch = {name: array[0] for name, array in next(batch_stream(graph, settings).blocks()).items()}
    batch["triples"][:, 1], batch["false"][..., 1], batch["weights"][:] = 2, 2, weight
    parameters = Parameters(settings, graph)
    with tf.GradientTape() as tape:
        loss = Objective(parameters, graph)({name: tf.constant(array) for name, array in batch.items()})
    (gradient,) = tape.gradient(loss, parameters.relations.shards)
    assert set(gradient.indices.numpy()) == {2, 2 + len(graph.relations)}


@pytest.mark.parametrize(
    "options",
    [
        {"negatives": 5},
        {"negatives": 5, "false_mode": "domain"},
        {"negatives": 5, "mirror_weight": 0.4},
        {"negatives": 5, "near_negatives": 4, "popular_share": 0.5},
        {"negatives": 5, "near_negatives": 4, "near_weight": 2.5, "degree_power": 0.5},
        {"negatives": 5, "batch_size": 2},
        {"negatives": 5, "popular_share": 0.5, "loop_weight": 0.3, "relation_weight": 0.7, "predicate_negatives": 2},
        {"negatives": 2, "reciprocal": False},
        {"negatives": 2, "reciprocal": False, "predicate_negatives": 2},
        {"negatives": 2, "shared": False},
        {"training_mode": "1-to-N"},
        {"training_mode": "N-to-1"},
        {"training_mode": "N-to-1", "reciprocal": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("regularizer", ["l2", "dura"])
def test_a_steps_objective(options, regularizer):
    graph = random_graph()
    common = {"dim": 6, "batch_size": 16, "init_scale": 1.0, "false_mass": 3.0, "regularizer": regularizer}
    settings = resolve_settings("TransE", graph, common | {"loss": "bce", "regularizer_weight": 0.1} | options)
    batch = {name: array[-1] for name, array in next(batch_stream(graph, settings).blocks()).items()}
    parameters = Parameters(settings, graph)
    entities, relations = parameters.entities.whole().numpy(), parameters.relations.whole().numpy()

    def vectors(s, p, o):
        s, p, o = (o, p - 3, s) if p >= len(relations) else (s, p, o)
        return entities[s], relations[p], entities[o]

    def logit(*triple):
        s, p, o = vectors(*triple)
        return 5 - np.log(3) - np.linalg.norm(s + p - o)

    def squares(*triple):
        s, p, o = vectors(*triple)
        return s @ s + p @ p + o @ o if regularizer == "l2" else (s @ s + o @ o) / 2 + 3 * (s + p) @ (s + p)

    def cross_entropy(true, false, weights):
        false_part = np.sum(weights * log_expit([-logit(*triple) for triple in false]))
        return -sum(log_expit(logit(*triple)) for triple in true) - false_part

    def row(true, false, slots, weights=1):
        return cross_entropy(true, false, 3 / slots * weights) + 0.1 * sum(squares(*triple) for triple in true)

    def false_predicates(place, side):
        if "predicates" not in batch:
            return 0
        s, p, o = batch["triples"][place]
        false = [turned((s, other, o), side) for other in batch["predicates"][place][~batch["predicate_known"][place]]]
        return cross_entropy([turned((s, p, o), side)], false, 1 / 2)

    def turned(triple, side):
        return (triple[2], triple[1] + 3, triple[0]) if side else tuple(triple)

    losses = []
    for place, weight in np.ndenumerate(batch["weights"]):
        known = batch["known"][place]
        if "anchors" in batch:
            cells = np.array([(batch["anchors"][place], batch["relations"][place], c) for c in batch["candidates"][0]])
            losses.append(weight * row(cells[known], cells[~known], len(known)))
        elif "false" in batch:
            for side in range(1 + settings.reciprocal):
                false = [turned(triple, side) for triple in batch["false"][place][~known]]
                true = turned(batch["triples"][place], side)
                losses.append(weight * (row([true], false, len(known)) + false_predicates(place, side)))
        else:
            s, p, o = true = turned(batch["triples"][place[1:]], place[0])
            false = [(s, p, candidate) for candidate in batch["candidates"][place[:2]][~known]]
            loss = row([true], false, 5, batch["candidate_weights"][place[:2]][~known])
            if settings.near_negatives:
                near = [(s, p, each) for each in batch["near"][place][~batch["near_known"][place]]]
                loss += cross_entropy([], near, 3 * settings.near_weight / len(graph.trained_entities))
            loss += false_predicates(place[1:], place[0])
            loops = [] if graph.known("train").contains(np.array([s, p, s])) else [(s, p, s)]
            loss += settings.loop_weight * cross_entropy([true], loops, 1)
            if settings.mirror_weight and not batch["mirror_known"][place]:
                loss -= settings.mirror_weight * log_expit(logit(*true) - logit(s, p, batch["mirrors"][place]))
            loss -= settings.relation_weight * np.log(softmax([logit(s, other, o) for other in range(6)])[p])
            losses.append(weight * loss)

    found = Objective(parameters, graph)({name: tf.constant(array) for name, array in batch.items()})
    assert found.numpy() == pytest.approx(np.mean(losses), rel=1e-4)
