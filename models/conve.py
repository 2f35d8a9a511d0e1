"""Dettmers, Minervini, Stenetorp and Riedel (2018): Convolutional 2D Knowledge Graph Embeddings."""

import itertools
import math
from typing import Any

import numpy as np

from ..backend import tf
from ..errors import UsageError
from .base import Model
from .layers import BatchNorm, normalised_convolution

FILTERS, KERNEL = 32, 3
RELU_MEAN = 0.4  # of a standard normal input
PRODUCT_SCALE = 0.15


class ConvE(Model):
    """score = f(vec(f([s; p] ∗ ω)) W) · o + b_o, where f is ReLU and s and p are images of height × width.

    The run's own dropout is the paper's input dropout. The last number of an entity's vector is b_o + RELU_MEAN · Σo,
    so that the query is centred: otherwise each step on o moves all its scores at once, and learning is far slower.
    """

    has_network = True

    def __init__(
        self, dim: int, height: int, width: int, feature_dropout: float = 0.2, hidden_dropout: float = 0.3
    ) -> None:
        super().__init__(dim)
        self.entity_width = dim + 1
        self.height, self.width = height, width
        self.feature_dropout, self.hidden_dropout = feature_dropout, hidden_dropout
        filters, projection = self._like_a_product() if height == 2 else self._like_a_sum()
        self.filters, self.projection = tf.Variable(filters), tf.Variable(projection)
        self.hidden_width = self.projection.shape[0]
        self.image_norm, self.feature_norm = BatchNorm(1), BatchNorm(FILTERS)
        # The product starts where the last ReLU is linear: bent, it would add noise as large as half of itself.
        self.hidden_norm = BatchNorm(dim, PRODUCT_SCALE, RELU_MEAN) if height == 2 else BatchNorm(dim)

    def _like_a_product(self) -> tuple[tf.Tensor, tf.Tensor]:
        """First weights that give |s + p| − |s − p|, which acts as DistMult's s p. From random ones it learns slowly.

        With a height of 2, a filter's top and bottom rows meet the same coordinate of s and of p.
        """
        taps = np.zeros([KERNEL, KERNEL, FILTERS], np.float32)
        pairs = list(itertools.product(range(KERNEL), (1, -1), (1, -1)))
        for number, (column, top, bottom) in enumerate(pairs):
            taps[::2, column, number] = top, bottom
        of_subject, of_relation = self._responses(taps)
        return taps / 2**0.5 + _random_filters() * (np.arange(FILTERS) >= len(pairs)), 3 * of_subject * of_relation

    def _like_a_sum(self) -> tuple[tf.Tensor, tf.Tensor]:
        """First weights that give s + p, with every other sign turned so that s is not its own best answer."""
        filters = _random_filters()
        return filters, sum(self._responses(filters)) * np.resize([1, -1], self.relation_width)

    def _responses(self, filters: tf.Tensor) -> list[tf.Tensor]:
        """How each feature responds to each coordinate of s, and of p: two [features, D]."""
        unit_images = tf.reshape(tf.eye(2 * self.relation_width), [-1, 2 * self.height, self.width, 1])
        maps = tf.nn.conv2d(unit_images, filters[:, :, None], strides=1, padding="VALID")
        return tf.split(tf.transpose(tf.reshape(maps, [unit_images.shape[0], -1])), 2, axis=1)

    @classmethod
    def complete_options(cls, dim: int, given: dict[str, Any]) -> dict[str, Any]:
        """The height is 2 where that fits. Otherwise, and in the classic regime, the image is near to a square."""
        if "height" in given and "width" in given and "dim" not in given:
            dim = given["height"] * given["width"]
        shapes = [(height, dim // height) for height in range(2, dim // KERNEL + 1) if dim % height == 0]
        fitting = [(h, w) for h, w in shapes if (given.get("height", h), given.get("width", w)) == (h, w)]
        if not fitting:
            possible = ", ".join(f"{h}×{w}" for h, w in shapes) or "none"
            raise UsageError(f"ConvE needs height × width = dim, at least 2×3; for dim {dim} these fit: {possible}")
        height, width = min(fitting, key=lambda shape: abs(math.log(2 * shape[0] / shape[1])))
        if fitting[0][0] == 2 and given.get("preset") != "original":
            height, width = fitting[0]
        return {"dim": dim, "height": height, "width": width}

    def query(self, subject: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
        pixels = self.image_norm(tf.concat([subject[:, :-1], relation], axis=1)[..., None], self.training)
        image = tf.reshape(pixels, [-1, 2 * self.height, self.width])
        maps = tf.nn.relu(normalised_convolution(image, self.filters, self.feature_norm, self.training))
        maps = self.dropout(maps, self.feature_dropout, mask_shape=[maps.shape[0], 1, FILTERS])
        hidden = tf.reshape(maps, [-1, self.projection.shape[0]]) @ self.projection
        hidden = tf.nn.relu(self.hidden_norm(self.dropout(hidden, self.hidden_dropout), self.training))
        return tf.pad(hidden - RELU_MEAN, [[0, 0], [0, 1]], constant_values=1)  # the 1 meets the bias


def _random_filters() -> tf.Tensor:
    return tf.random.normal([KERNEL, KERNEL, FILTERS], stddev=1 / KERNEL)
