"""The fast form of ICLEA against its equations, written slot by slot in NumPy."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from alignment_support import write_dbp15k
from conftest import random_graph
from scipy.special import softmax

from kgembed.alignment.iclea.inputs import PADDING, Features, Inputs, neighbour_slots
from kgembed.alignment.iclea.loss import Keys, Targets, contrastive_loss
from kgembed.alignment.iclea.network import encode, initial_weights
from kgembed.alignment.iclea.queues import Queues
from kgembed.alignment.iclea.training import UNPAIRED, Model, Trainer, pseudo_partners
from kgembed.alignment.settings import IcleaSettings
from kgembed.alignment.vectors import unit

D, SLOTS = 4, 3


@pytest.fixture(scope="module")
def inputs():
    left, right = random_graph(14, 4, 24, 0), random_graph(12, 3, 60, 1)
    rng = np.random.default_rng(0)
    counts = len(left.entities) + len(right.entities), len(left.relations) + len(right.relations)
    features = Features(*(rng.normal(size=shape).astype(np.float16) for shape in ((counts[0], 2 * D), (counts[1], D))))
    return Inputs.of(features, left, right, SLOTS)


def by_the_equations(weights, inputs, entity, variant, dropout):
    def leaky(values):
        return np.where(values > 0, values, 0.2 * values)

    def length_one(vector):
        return vector / max(np.linalg.norm(vector), 1e-6)

    phi, psi, chi = (
        (np.tanh, np.asarray, np.asarray) if variant == "released" else (np.asarray, leaky, lambda v: v.clip(0))
    )

    def gat(name, h, scales):
        z = np.array(h) @ weights[f"{name}_W"]
        a, other_a = weights[f"{name}_a"].T
        alpha = softmax([leaky(a @ phi(z[0]) + other_a @ phi(each)) for each in z]) * scales[: len(z)]
        return psi(alpha @ z + weights[f"{name}_b"])

    x, r = (each.astype(float) for each in inputs.features)
    neighbours = [each for each in inputs.neighbours[entity] if each != PADDING]
    sets = [inputs.members[[each]].indices for each in inputs.sets[entity, : len(neighbours)]]
    g = gat("entity", x[[entity, *neighbours]], dropout[0])
    p = gat("name", [x[entity, :D], *(r[each].mean(axis=0) for each in sets)], dropout[1])
    q = np.zeros(2 * D)
    if neighbours:
        t = np.array([weights["relations"][each].mean(axis=0) for each in sets])
        gates = chi((t @ weights["gate_V"] + weights["gate_b1"]).clip(0) @ weights["gate_w"][:, 0] + weights["gate_b2"])
        q = chi(softmax(gates) @ x[neighbours] @ weights["gate_U"])
    joined = np.concatenate([x[entity], *map(length_one, (g, p, q))])
    return length_one(joined @ weights["dense_W"] + weights["dense_b"])


@pytest.mark.parametrize("variant", ["released", "paper"])
def test_the_encoder_equals_its_equations(inputs, variant):
    rng = np.random.default_rng(1)
    shapes = initial_weights(inputs.features, rng)
    assert shapes["dense_W"].shape == (7 * D, 5 * D)
    weights = {name: rng.normal(0, 0.5, each.shape).astype(np.float32) for name, each in shapes.items()}
    neighbours = inputs.neighbours.copy()
    neighbours[5] = PADDING
    inputs, ids = replace(inputs, neighbours=neighbours), rng.permutation(len(neighbours))
    assert {0, 1, SLOTS} <= set((neighbours != PADDING).sum(axis=1))
    assert np.diff(inputs.members.indptr).max() > 1
    dropout = rng.integers(2, size=(2, len(ids), 1 + SLOTS)).astype(np.float32) / np.float32(0.7)
    expected = [by_the_equations(weights, inputs, each, variant, dropout[:, row]) for row, each in enumerate(ids)]
    np.testing.assert_allclose(encode(weights, inputs.batch(ids), variant, dropout), expected, atol=1e-5)


def test_slots_hold_the_first_distinct_neighbours_with_all_their_relations():
    triples = np.array([(0, 0, 3), (0, 1, 0), (2, 1, 0), (3, 2, 0), (0, 0, 1)])
    neighbours, sets, members = neighbour_slots(triples, 5, 2)
    assert neighbours.tolist() == [[3, 2], [0, PADDING], [0, PADDING], [0, PADDING], [PADDING, PADDING]]
    assert [members[[each]].indices.tolist() for each in sets[0]] == [[0, 2], [1]]


@pytest.mark.parametrize("changes", [{}, {"batch_negatives": True, "mask_positives": True, "reverse_weight": 0.5}])
def test_the_loss_equals_its_equations(changes):
    settings, rng = IcleaSettings(**changes), np.random.default_rng(0)
    keys, queries, partner_queries = (unit(rng.standard_normal((size, 5), np.float32)) for size in (12, 3, 3))
    ids, partners, own_queue, other_queue = [0, 1, 2], [7, 1, 11], [2, 3, 4, 5], [6, 7, 8, 9]

    def nce(query, positive, queue, row=None):
        queue = [each for each in queue if each != positive or not settings.mask_positives]
        queue += [each for each in ids if each != row and row is not None and settings.batch_negatives]
        return -np.log(softmax(keys[[positive, *queue]].astype(float) @ query / settings.temperature)[0])

    expected = np.mean([nce(queries[e], e, own_queue, e) for e in ids]) + np.mean(
        [
            0.9 * nce(queries[e], partners[e], own_queue, e)
            + 0.1 * nce(queries[e], partners[e], other_queue)
            + settings.reverse_weight * nce(partner_queries[e], e, own_queue, e)
            for e in (0, 2)
        ]
    )
    own, partner_keys, *queues = (Keys(np.array(each), keys[each]) for each in (ids, partners, own_queue, other_queue))
    targets = Targets(own, partner_keys, np.float32([0.5, 0, 0.5]), *queues)
    loss = contrastive_loss(queries, partner_queries if changes else None, targets, settings)
    assert float(loss) == pytest.approx(expected, rel=1e-5)


def test_a_batch_is_trained_on_when_it_leaves_a_full_queue():
    queues = Queues((11, 8), 2, 2, np.random.default_rng(0))
    first, second = list(queues.epoch()), list(queues.epoch())
    assert (len(first), len(second)) == (3 + 2, 5 + 4)
    batches = {tuple(ids) for _, ids in queues.batches}
    for step in first + second:
        assert {tuple(step.ids), *map(tuple, step.own_queue.reshape(2, 2))} <= batches
        assert len(set(np.append(step.ids, step.own_queue) < 11)) == 1
    assert all(((step.other_queue < 11) != (step.ids[0] < 11)).all() for step in second)


@pytest.mark.parametrize("limit", [0, 0.3])
def test_pseudo_pairs_are_mined_both_ways(limit):
    vectors = unit(np.random.default_rng(0).standard_normal((70, 4), np.float32))
    distances = ((vectors[:30, None] - vectors[30:]) ** 2).sum(axis=2)
    expected = np.append(30 + distances.argmin(axis=1), distances.argmin(axis=0))
    if limit:
        expected[np.append(distances.min(axis=1), distances.min(axis=0)) >= limit] = UNPAIRED
        assert UNPAIRED in expected
    assert pseudo_partners(vectors, 30, limit).tolist() == expected.tolist()


def test_reused_keys_give_the_step_of_fresh_ones_and_the_momentum_encoder_follows(inputs):
    settings = IcleaSettings(batch_size=3, queue_length=2, learning_rate=0.01, momentum=0.75, dropout=0)
    start = initial_weights(inputs.features, np.random.default_rng(0))
    model = Model(inputs, start, "released")
    trainer = Trainer(model, settings, np.empty((0, 2), int), np.random.default_rng(0))
    *_, step = Queues((inputs.left_count, 9), 3, 2, np.random.default_rng(0)).epoch()
    partners = pseudo_partners(model.vectors(), inputs.left_count, 0)
    losses = []
    for keys in (None, model.vectors()):
        for each in (model, trainer.momentum_model):
            for name, variable in each.weights.items():
                variable.assign(start[name])
        losses.append(trainer.train_step(step, partners, keys))
        for name, slow in trainer.momentum_model.arrays().items():
            np.testing.assert_allclose(slow, 0.75 * start[name] + 0.25 * model.arrays()[name], atol=1e-6)
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    assert all((model.arrays()[name] != start[name]).any() for name in start if name != "gate_b2")  # softmax drops it


def test_seeds_train_and_their_checkpoints_are_evaluated_alone(cli):
    pair = write_dbp15k("pair")
    options = "--method iclea --encoder none --dim 12 --learning-rate 0.003 --epochs 3"
    options += " --variant paper --reverse-weight 0.5 --json"
    result = cli("align", pair, *options.split(), "--seeds", 3, 4, "--checkpoints", "saved", "--checkpoint-every", 2)
    report = json.loads(result.out)
    scores = [each["ranks"]["full"]["mrr"] for each in report["seeds"]]
    assert report["mean"]["ranks"]["full"]["mrr"] == pytest.approx(np.mean(scores))
    assert report["deviation"]["ranks"]["full"]["mrr"] == pytest.approx(np.std(scores, ddof=1))
    assert sorted(file.name for file in Path("saved/seed-4").iterdir()) == ["epoch-0.npz", "epoch-2.npz", "epoch-3.npz"]

    def evaluated(epoch):
        return json.loads(cli("align", pair, "--from-checkpoint", f"saved/seed-4/epoch-{epoch}.npz", "--json").out)

    assert {"seed": 4} | evaluated(3)["evaluation"] == report["seeds"][1]
    assert evaluated(0)["evaluation"]["ranks"]["full"]["mrr"] < scores[1]
    assert "other graphs" in cli("align", "nations", "kinship", "--from-checkpoint", "saved/seed-4/epoch-3.npz").err
    assert "holds checkpoints" in cli("align", pair, "--method", "iclea", "--seed", 4, "--checkpoints", "saved").err
