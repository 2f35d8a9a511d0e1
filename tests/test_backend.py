import numpy as np
import pytest

from kgembed import backend
from kgembed.backend import fused, fused_loss, tf


@pytest.mark.parametrize("rows", [3, 2**16], ids=["small", "large"])
def test_a_fused_function_keeps_its_value_and_its_gradients(rows):
    @fused
    def by_row(values, shift, weights):
        return tf.reduce_sum(weights * tf.square(values + shift), axis=1)

    values, weights = np.random.default_rng(0).random((2, rows, 2), np.float32)
    inputs, upstream = [tf.constant(values), tf.constant(0.5)], np.linspace(0, 1, rows, dtype=np.float32)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        found = by_row(*inputs, weights=tf.constant(weights))
    of_values, of_shift = tape.gradient(found, inputs, tf.constant(upstream))
    expected = 2 * upstream[:, None] * weights * (values + 0.5)
    np.testing.assert_allclose(found, (weights * (values + 0.5) ** 2).sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(of_values, expected, rtol=1e-5)
    np.testing.assert_allclose(of_shift, expected.sum(), rtol=1e-3)


@pytest.mark.parametrize("rows", [3, 2**16], ids=["small", "large"])
def test_a_fused_loss_keeps_its_value_and_its_gradients_when_scaled(rows):
    total = fused_loss(lambda values, shift, weights: tf.reduce_sum(weights * tf.square(values + shift)))
    values, weights = np.random.default_rng(0).random((2, rows, 2), np.float32)
    inputs = [tf.constant(values), tf.constant(0.5)]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        found = 3 * total(*inputs, weights=tf.constant(weights))
    of_values, of_shift = tape.gradient(found, inputs)
    np.testing.assert_allclose(found, 3 * (weights * (values + 0.5) ** 2).sum(), rtol=1e-3)
    np.testing.assert_allclose(of_values, 6 * weights * (values + 0.5), rtol=1e-5)
    np.testing.assert_allclose(of_shift, 6 * (weights * (values + 0.5)).sum(), rtol=1e-3)


def test_a_card_that_cannot_be_used_is_named(monkeypatch):
    monkeypatch.setattr(backend.tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setattr(backend, "_has_nvidia_card", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert "present but TensorFlow cannot use it" in backend.describe_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "CUDA_VISIBLE_DEVICES hides" in backend.describe_device()
