"""Dropout and batch normalisation that behave alike in an Estimator's graph and outside it."""

import math
from collections.abc import Sequence

from ..backend import fused, tf


class Dropout:
    """Dropout whose masks are a function of a seed [run, step], so that a run can be repeated. Off without one."""

    def __init__(self, seed: tf.Tensor | None = None) -> None:
        self._seed = seed
        self._calls = 0

    @property
    def active(self) -> bool:
        return self._seed is not None

    def __call__(self, values: tf.Tensor, rate: float, mask_shape: Sequence[int] | None = None) -> tf.Tensor:
        if self._seed is None or rate == 0:
            return values
        self._calls += 1
        seed = self._seed + tf.constant([self._calls << 32, 0], tf.int64)
        shape = mask_shape or values.shape
        # Drawing is what dropout costs, so each 64-bit draw is cut into four.
        count = math.prod(shape)
        draws = tf.random.stateless_uniform([-(-count // 4)], seed, minval=None, maxval=None, dtype=tf.int64)
        noise = tf.reshape(tf.reshape(tf.bitcast(draws, tf.int16), [-1])[:count], shape)
        return values * (tf.cast(tf.cast(noise, tf.float32) >= (rate - 0.5) * 2**16, tf.float32) / (1 - rate))


class BatchNorm(tf.Module):
    """Normalises the last axis: by the batch in training, and by moving averages after it."""

    MOMENTUM, EPSILON = 0.9, 1e-5

    def __init__(self, channels: int, scale: float = 1.0, shift: float = 0.0) -> None:
        super().__init__()
        self.scale = tf.Variable(tf.fill([channels], scale))
        self.shift = tf.Variable(tf.fill([channels], shift))
        self.mean = tf.Variable(tf.zeros(channels), trainable=False)
        self.variance = tf.Variable(tf.ones(channels), trainable=False)

    def __call__(self, values: tf.Tensor, training: bool) -> tf.Tensor:
        moments = tf.nn.moments(values, axes=list(range(values.shape.rank - 1))) if training else None
        gain, bias = self.affine(moments)
        return values * gain + bias

    def affine(self, moments: tuple[tf.Tensor, tf.Tensor] | None) -> tuple[tf.Tensor, tf.Tensor]:
        """The (gain, bias) that normalise a batch with this (mean, variance), or with None the moving averages."""
        mean, variance = moments or (self.mean, self.variance)
        averages = zip((self.mean, self.variance), moments, strict=True) if moments else ()
        updates = [average.assign_add((1 - self.MOMENTUM) * (value - average)) for average, value in averages]
        with tf.control_dependencies(updates):
            gain = self.scale * tf.math.rsqrt(variance + self.EPSILON)
        return gain, self.shift - mean * gain


def normalised_convolution(image: tf.Tensor, filters: tf.Tensor, norm: BatchNorm, training: bool) -> tf.Tensor:
    """norm(image ∗ filters) without padding: [B, H, W], [K, K, F] -> [B, (H − K + 1)(W − K + 1), F].

    The feature maps are F times the image, and passes over them would dominate a step. Convolution is linear, so their
    mean and variance follow from those of the K × K patches, and the normalisation folds into the filters.
    """
    size, (height, width) = filters.shape[0], image.shape[1:]
    rows, columns = height - size + 1, width - size + 1

    def shifted(image: tf.Tensor) -> tf.Tensor:
        parts = [tf.slice(image, [0, i, j], [-1, rows, columns]) for i in range(size) for j in range(size)]
        return tf.stack([*parts, tf.ones_like(parts[0])])  # the ones add the bias

    patches = tf.reshape((fused(shifted) if training else shifted)(image), [size * size + 1, -1])
    weights = tf.reshape(filters, [size * size, -1])
    moments = None
    if training:
        products = tf.matmul(patches, patches, transpose_b=True) / patches.shape[1]
        means = products[-1:, :-1]
        covariance = products[:-1, :-1] - tf.matmul(means, means, transpose_a=True)
        moments = (means @ weights)[0], tf.nn.relu(tf.reduce_sum(weights * (covariance @ weights), axis=0))
    gain, bias = norm.affine(moments)
    maps = tf.matmul(patches, tf.concat([weights * gain, bias[None]], axis=0), transpose_a=True)
    return tf.reshape(maps, [-1, rows * columns, filters.shape[-1]])
