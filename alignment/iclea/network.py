"""The encoder f, which both graphs share.

Means commute with matrices, so each distinct entity, relation and set of relations in a batch is projected once, and
the slots only pick from the results. B: entities, K: neighbour slots, d: a name's width, w: an entity's.
"""

from collections.abc import Mapping

import numpy as np

from ...backend import tf
from .inputs import Batch, Features

Weights = Mapping[str, tf.Tensor]

_SLOPE = 0.2
_MASKED = -1e9


def initial_weights(features: Features, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Xavier-uniform, with biases of 0. With descriptions w = 2d, and the last layer is 7d -> 5d."""
    w, d = features.entities.shape[1], features.relations.shape[1]
    shapes = {
        "entity_W": (w, w), "entity_a": (w, 2), "entity_b": (w,),
        "name_W": (d, d), "name_a": (d, 2), "name_b": (d,),
        "gate_V": (d, d), "gate_b1": (d,), "gate_w": (d, 1), "gate_b2": (1,), "gate_U": (w, w),
        "dense_W": (3 * w + d, 2 * w + d), "dense_b": (2 * w + d,),
    }  # fmt: skip
    weights = {
        name: rng.uniform(-1, 1, shape) * (6 / sum(shape)) ** 0.5 * (len(shape) > 1) for name, shape in shapes.items()
    }
    return {name: each.astype(np.float32) for name, each in (weights | {"relations": features.relations}).items()}


def encode(weights: Weights, batch: Batch, variant: str, dropout: tf.Tensor | None = None) -> tf.Tensor:
    """f = unit(Dense(x_0 ‖ unit(g) ‖ unit(p) ‖ unit(q))): [B, 2w + d]. `dropout` [2, B, 1 + K] scales both α."""
    x, r = tf.cast(batch.entities, tf.float32), tf.cast(batch.relations, tf.float32)
    own = tf.gather(x, batch.slots[:, 0])
    count = tf.shape(own, tf.int64)[0]
    scales = (1.0, 1.0) if dropout is None else tf.unstack(dropout, 2)

    def set_means(rows: tf.Tensor) -> tf.Tensor:
        return tf.sparse.segment_mean(rows, batch.members[:, 1], batch.members[:, 0])

    def attend(name: str, z: tf.Tensor, slots: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        """α = softmax LeakyReLU(a·φ(z_0) + a'·φ(z_j)), and then ψ(Σ α_j z_j + b)."""
        halves = (z if variant == "paper" else tf.tanh(z)) @ weights[f"{name}_a"]
        logits = tf.gather(halves[:, 0], slots[:, :1]) + tf.gather(halves[:, 1], slots)
        shares = _masked_softmax(tf.nn.leaky_relu(logits, _SLOPE), batch.is_filled) * scale
        total = _weighted_sum(z, slots, shares, batch.is_filled) + weights[f"{name}_b"]
        return tf.nn.leaky_relu(total, _SLOPE) if variant == "paper" else total

    g = attend("entity", x @ weights["entity_W"], batch.slots, scales[0])

    names = tf.concat([own[:, : r.shape[1]] @ weights["name_W"], set_means(r @ weights["name_W"])], axis=0)
    p = attend("name", names, tf.concat([tf.range(count)[:, None], count + batch.sets], axis=1), scales[1])

    chi = tf.nn.relu if variant == "paper" else tf.identity
    hidden = tf.nn.relu(
        set_means(tf.gather(weights["relations"], batch.relation_ids) @ weights["gate_V"]) + weights["gate_b1"]
    )
    gates = tf.gather(chi(hidden @ weights["gate_w"] + weights["gate_b2"])[:, 0], batch.sets)
    is_neighbour = batch.is_filled[:, 1:]
    q = chi(
        _weighted_sum(x, batch.slots[:, 1:], _masked_softmax(gates, is_neighbour), is_neighbour) @ weights["gate_U"]
    )

    joined = tf.concat([own, *(tf.math.l2_normalize(each, axis=1) for each in (g, p, q))], axis=1)
    return tf.math.l2_normalize(joined @ weights["dense_W"] + weights["dense_b"], axis=1)


def _masked_softmax(logits: tf.Tensor, is_filled: tf.Tensor) -> tf.Tensor:
    return tf.nn.softmax(tf.where(is_filled, logits, _MASKED))


def _weighted_sum(rows: tf.Tensor, slots: tf.Tensor, shares: tf.Tensor, is_filled: tf.Tensor) -> tf.Tensor:
    """Σ_j shares[b, j] · rows[slots[b, j]] over the filled slots, as a sparse product: [B, width]."""
    filled = tf.where(is_filled)
    places = tf.stack([filled[:, 0], tf.gather_nd(slots, filled)], axis=1)
    shape = tf.stack([tf.shape(slots, tf.int64)[0], tf.shape(rows, tf.int64)[0]])
    return tf.sparse.sparse_dense_matmul(tf.SparseTensor(places, tf.gather_nd(shares, filled), shape), rows)
