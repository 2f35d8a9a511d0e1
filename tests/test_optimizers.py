"""A few steps of each optimiser against its formula in NumPy. Rows that a step does not use stay as they are."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import random_graph

from kgembed.backend import tf
from kgembed.training.optimizers import update
from kgembed.training.parameters import Parameters
from kgembed.training.recipes import resolve_settings

RATE, ROWS = 0.1, 3
IDS_BY_STEP = [[0, 1, 1], [1, 2, 3], [0, 0, 1]]


def sgd(gradient, memory, step):
    return ROWS * gradient, memory


def adagrad(gradient, memory, step):
    memory = memory + gradient**2
    return gradient / np.sqrt(memory[0]), memory


def adam(gradient, memory, step):
    mean, square = 0.9 * memory[0] + 0.1 * gradient, 0.999 * memory[1] + 0.001 * gradient**2
    return mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step)), (mean, square)


@pytest.mark.parametrize(("formula", "prior_epochs"), [(sgd, None), (adagrad, None), (adam, None), (adagrad, 9)])
def test_three_steps(formula, prior_epochs):
    graph = random_graph()
    settings = resolve_settings("DistMult", graph, {"dim": 4, "optimizer": formula.__name__, "learning_rate": RATE})
    settings = replace(settings, prior_epochs=prior_epochs)  # a grown model takes smaller steps
    slopes = np.random.default_rng(0).normal(size=(len(IDS_BY_STEP), ROWS, 4))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        parameters, step = Parameters(settings, graph), tf.compat.v1.placeholder(tf.int64, [])
        vectors = parameters.entities.lookup(tf.gather(IDS_BY_STEP, step)) + parameters.relations.lookup([0])
        loss = tf.reduce_sum(vectors * tf.gather(slopes.astype(np.float32), step)) + parameters.offset
        updated, table = update(parameters, loss, ROWS, step), parameters.entities.whole()
        session.run(tf.compat.v1.global_variables_initializer())
        expected, memory = session.run(table).copy(), np.zeros((len(graph.entities), 2, 4))
        for number, ids in enumerate(IDS_BY_STEP):
            session.run(updated, {step: number})
            for row in set(ids):
                change, memory[row] = formula(slopes[number][np.equal(ids, row)].sum(axis=0), memory[row], number + 1)
                expected[row] -= RATE / np.sqrt(prior_epochs or 1) * change
        np.testing.assert_allclose(session.run(table), expected, atol=1e-4)
