"""What a step's loss gives beyond its value: its gradient, its estimate from a sample, and its dropout."""

import numpy as np
import pytest
from conftest import BARE_LOSS, random_graph
from scipy.special import log_expit, logsumexp
from step_support import first_batch, training_spec

from kgembed.backend import tf
from kgembed.training.objectives import Objective
from kgembed.training.parameters import Parameters
from kgembed.training.recipes import resolve_settings

GRAPH = random_graph(entities=20)


def step_of(options):
    settings = resolve_settings("DistMult", GRAPH, {"dim": 6, "batch_size": 16, "init_scale": 1.0} | options)
    parameters, batch = Parameters(settings, GRAPH), first_batch(GRAPH, settings)
    return parameters, batch, lambda: Objective(parameters, GRAPH)(tf.nest.map_structure(tf.constant, batch))


@pytest.mark.parametrize(
    "options", [{"label_smoothing": 0.1}, {"loss": "softmax", "negatives": 5}, {"training_mode": "1-to-N"}], ids=str
)
def test_the_gradient_matches_finite_differences(options):
    parameters, _, loss = step_of(options)
    variables = [*parameters.entities.shards, *parameters.relations.shards, parameters.offset]
    with tf.GradientTape() as tape:
        value = loss()
    for variable, gradient in zip(variables, tape.gradient(value, variables), strict=True):
        direction, start, ends = np.random.default_rng(0).normal(size=variable.shape), variable.numpy(), []
        for distance in (0.003, -0.003):
            variable.assign(start + distance * direction)
            ends.append(loss().numpy())
        variable.assign(start)
        derived = np.sum(tf.convert_to_tensor(gradient).numpy() * direction)
        assert derived == pytest.approx((ends[0] - ends[1]) / 0.006, rel=0.01, abs=0.002)


def test_a_sampled_softmax_stands_for_all_entities():
    parameters, batch, loss = step_of({"loss": "softmax", "reciprocal": False, "negatives": 3, "regularizer": "none"})
    entities, relations = parameters.entities.whole().numpy(), parameters.relations.whole().numpy()
    true, false = (
        np.sum(entities[each[..., 0]] * relations[each[..., 1]] * entities[each[..., 2]], axis=-1)
        for each in (batch["triples"], batch["false"])
    )
    assert not batch["known"].any()
    estimate = logsumexp(false, axis=1) + np.log(len(GRAPH.entities) / 3)
    assert loss().numpy() == pytest.approx(-log_expit(true - estimate).mean(), rel=1e-4)


def test_a_false_cell_of_a_tile_weighs_as_it_would_among_all_entities():
    parameters, batch, loss = step_of({"training_mode": "N-to-N", "false_mass": 3.0, "regularizer": "none"})
    entities, relations = parameters.entities.whole().numpy(), parameters.relations.whole().numpy()
    queries = entities[batch["anchors"]] * relations[batch["relations"]]
    logits = np.einsum("gqd,gcd->gqc", queries, entities[batch["candidates"]]) - np.log(3)
    cells = np.where(batch["known"], log_expit(logits), 3 / len(entities) * log_expit(-logits))
    assert cells.shape[-1] < len(entities)
    expected = -np.mean(batch["weights"] * (cells * batch["candidate_mask"][:, None]).sum(axis=-1))
    assert loss().numpy() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("rate", ["dropout", "feature_dropout", "hidden_dropout"])
def test_each_dropout_draws_a_mask_for_each_step(rate):
    rates = {"dropout": 0, "feature_dropout": 0, "hidden_dropout": 0, rate: 0.5}
    model, options = ("DistMult", BARE_LOSS | {rate: 0.5}) if rate == "dropout" else ("ConvE", rates)
    settings = resolve_settings(model, GRAPH, {"dim": 6, "init_scale": 1.0, "loop_weight": 0} | options)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        spec, losses = training_spec(GRAPH, settings), []
        session.run(tf.compat.v1.global_variables_initializer())
        for step in (7, 7, 8):
            tf.compat.v1.train.get_global_step().load(step)
            losses.append(session.run(spec.loss))
    assert losses[0] == losses[1] != losses[2]
