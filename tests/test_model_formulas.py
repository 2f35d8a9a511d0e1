"""Each model against its paper's formula, written plainly in NumPy."""

import numpy as np
import pytest
from scipy.signal import correlate2d

from kgembed.backend import tf
from kgembed.models.complex import ComplEx
from kgembed.models.conve import ConvE
from kgembed.models.distmult import DistMult
from kgembed.models.fourier import hartley
from kgembed.models.hole import HolE
from kgembed.models.layers import BatchNorm, Dropout
from kgembed.models.scorer import Scorer
from kgembed.models.transe import TransE
from kgembed.training.regularizers import penalty, penalty_shares


def vectors(*widths, count=5):
    random = np.random.default_rng(0)
    return [random.normal(size=(count, width)).astype(np.float32) for width in widths]


def assert_scores(model, formula):
    triples = vectors(model.entity_width, model.relation_width, model.entity_width)
    expected = [formula(*triple) for triple in zip(*triples, strict=True)]
    np.testing.assert_allclose(model.score(*map(tf.constant, triples)), expected, rtol=1e-4, atol=1e-4)


def as_complex(vector):
    real, imaginary = np.split(vector, 2, axis=-1)
    return real + 1j * imaginary


@pytest.mark.parametrize("dim", [7, 12])
def test_hole_is_circular_correlation(dim):
    def formula(s, p, o):
        return sum(p[k] * sum(s[i] * o[(i + k) % dim] for i in range(dim)) for k in range(dim))

    assert_scores(HolE(dim), formula)


def test_distmult_is_a_diagonal_bilinear_form():
    assert_scores(DistMult(9), lambda s, p, o: s @ np.diag(p) @ o)


def test_complex_is_the_real_part_of_a_hermitian_product():
    assert_scores(ComplEx(10), lambda s, p, o: np.sum(as_complex(s) * as_complex(p) * as_complex(o).conj()).real)


@pytest.mark.parametrize("norm", [1, 2])
def test_transe_is_a_negative_distance(norm):
    assert_scores(TransE(9, norm), lambda s, p, o: -np.linalg.norm(s + p - o, norm))


@pytest.mark.parametrize("training", [False, True])
def test_conve_is_convolution_projection_and_bias(training):
    model = ConvE(12, height=3, width=4, feature_dropout=0, hidden_dropout=0)
    random = np.random.default_rng(1)
    for norm in (model.image_norm, model.feature_norm, model.hidden_norm):
        for variable in norm.variables:
            variable.assign(random.uniform(0.5, 1.5, variable.shape))
    model.dropout = Dropout(tf.constant([0, 0], tf.int64) if training else None)

    def normalised(values, norm):
        axes = tuple(range(values.ndim - 1))
        mean, variance = (values.mean(axes), values.var(axes)) if training else (norm.mean, norm.variance)
        return np.array((values - mean) / np.sqrt(variance + 1e-5) * norm.scale + norm.shift)

    s, p, o = vectors(13, 12, 13)
    images = np.concatenate([s[:, :12].reshape(5, 3, 4), p.reshape(5, 3, 4)], axis=1)
    images = normalised(images[..., None], model.image_norm)[..., 0]
    kernels = np.moveaxis(model.filters.numpy(), -1, 0)
    maps = np.array([np.stack([correlate2d(image, kernel, "valid") for kernel in kernels], -1) for image in images])
    features = np.maximum(normalised(maps, model.feature_norm), 0).reshape(5, -1)
    hidden = np.maximum(normalised(features @ model.projection.numpy(), model.hidden_norm), 0)
    bias = o[:, 12] - 0.4 * o[:, :12].sum(axis=1)
    expected = (hidden * o[:, :12]).sum(axis=1) + bias
    np.testing.assert_allclose(model.score(*map(tf.constant, (s, p, o))), expected, rtol=1e-3, atol=1e-3)


def test_batch_norm_remembers_the_statistics_of_training():
    norm, batch = BatchNorm(3), tf.constant(5 + 2 * vectors(3, count=50)[0])
    for _ in range(150):
        in_training = norm(batch, training=True)
    np.testing.assert_allclose(norm(batch, training=False), in_training, atol=1e-3)


def test_dropout_follows_its_rate_and_its_seed():
    def masks(step):
        dropout = Dropout(tf.constant([3, step], tf.int64))
        return [dropout(tf.ones([301, 99]), 0.2).numpy() for _ in range(2)]

    first, second = masks(7)
    assert set(np.unique(first)) == {0, 1.25}
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert np.array_equal(first, masks(7)[0])
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, masks(8)[0])


@pytest.mark.parametrize(
    ("name", "model", "terms"),
    [
        ("n3", DistMult(8), lambda x: np.abs(x) ** 3),
        ("n3", ComplEx(8), lambda x: np.abs(as_complex(x)) ** 3),
        ("n3", HolE(8), lambda x: np.abs(np.fft.rfft(x)) ** 3 * 2 / 8),
        ("l1", ComplEx(8), np.abs),
        ("l2", HolE(8), np.square),
        ("l1_l2", TransE(8), lambda x: np.abs(x) + x**2),
    ],
)
def test_penalties(name, model, terms):
    (x,) = vectors(8)
    np.testing.assert_allclose(penalty(name, model, tf.constant(x)), terms(x).sum(axis=1), rtol=1e-4)


def test_holes_dura_is_that_of_the_complex_with_the_same_scores():
    def score_and_penalty(model, s, p, o):
        shares = penalty_shares("dura", model)
        squares = [penalty("dura", model, each) for each in (s, o, model.query(s, p))]
        return model.score(s, p, o), shares["entity"] * (squares[0] + squares[1]) + shares["query"] * squares[2]

    factors = vectors(8, 8, 8)
    spectra = [np.pad(as_complex(x), [(0, 0), (1, 1)]) * 5 ** (1 / 3) for x in factors]  # no real frequencies
    of_hole = score_and_penalty(HolE(10), *(tf.constant(np.fft.irfft(x), tf.float32) for x in spectra))
    np.testing.assert_allclose(of_hole, score_and_penalty(ComplEx(8), *map(tf.constant, factors)), rtol=1e-3)


@pytest.mark.parametrize("dim", [1, 7, 12])
def test_the_hartley_transform(dim):
    (x,) = vectors(dim)
    angles = 2 * np.pi * np.outer(np.arange(dim), np.arange(dim)) / dim
    np.testing.assert_allclose(hartley(tf.constant(x)), x @ (np.cos(angles) + np.sin(angles)) / dim**0.5, atol=1e-5)


def test_a_flat_conve_starts_as_a_kind_of_product():
    model = ConvE(16, height=2, width=8, feature_dropout=0, hidden_dropout=0)
    model.dropout = Dropout(tf.zeros(2, tf.int64))  # as in training, where the batch is normalised
    s, p = vectors(17, 16, count=2000)
    product = np.abs(s[:, :16] + p) - np.abs(s[:, :16] - p)  # of either sign: the last ReLU must not cut it
    query = model.query(tf.constant(s), tf.constant(p)).numpy()
    assert min(np.corrcoef(query[:, i], product[:, i])[0, 1] for i in range(16)) > 0.99


class Clipped(DistMult):
    def query(self, subject, relation):
        return tf.clip_by_norm(subject, 20.0, axes=[-1]) * relation


class Stretched(TransE):
    def query(self, subject, relation):
        return subject * relation


@pytest.mark.parametrize(
    ("model", "turns"),
    [
        *((model, True) for model in (HolE(6), ComplEx(6), DistMult(6), TransE(6), TransE(6, norm=1))),
        *((model, False) for model in (Clipped(6), Stretched(6))),
    ],
)
def test_subjects_are_asked_for_with_one_vector_only_where_that_is_exact(model, turns):
    entities, relations = (10 * each for each in vectors(6, 6))
    scorer = Scorer(model, tf.constant(entities), tf.constant(relations), reciprocal=False)
    assert scorer.mixes_relations == turns
    expected = [scorer.triples(np.array([[subject, 2, object_] for subject in range(5)])) for object_ in (0, 3)]
    np.testing.assert_allclose(scorer.answers(np.array([0, 3]), np.array([7, 7])), expected, rtol=1e-4)
