"""Penalties on vectors, and constraints on them."""

from ..backend import tf
from ..models.base import Model

MAX_NORM = 2.0  # as in Keras


def penalty_shares(name: str, model: Model) -> dict[str, float]:
    """What a true triple's vectors weigh in the penalty. DURA (Zhang et al. 2020) takes its query for its relation."""
    if name == "dura":
        return {"entity": 0.5 * model.factor_scale**2, "relation": 0.0, "query": 3 / model.factor_scale**2}
    return {"entity": 1.0, "relation": 1.0, "query": 0.0}


def penalty(name: str, model: Model, vectors: tf.Tensor) -> tf.Tensor:
    """[B, D] -> [B]. N3 is Σ |x|³ over the model's factors (Lacroix et al. 2018); the others weigh coordinates."""
    if name == "n3":
        return tf.reduce_sum(_cubed_root(model.squared_moduli(vectors)), axis=-1)
    terms = {"l1": [tf.abs], "l2": [tf.square], "dura": [tf.square], "l1_l2": [tf.abs, tf.square]}[name]
    return tf.reduce_sum(tf.add_n([term(vectors) for term in terms]), axis=-1)


def constrained(name: str, vectors: tf.Tensor) -> tf.Tensor:
    """The nearest vectors [B, D] that meet the constraint."""
    if name == "nonneg":
        return tf.nn.relu(vectors)
    return tf.math.l2_normalize(vectors, axis=-1) if name == "unitnorm" else tf.clip_by_norm(vectors, MAX_NORM, [-1])


@tf.custom_gradient
def _cubed_root(squares: tf.Tensor) -> tuple[tf.Tensor, object]:
    """x^1.5, with a gradient that exists at 0."""
    roots = tf.sqrt(squares)
    return squares * roots, lambda upstream: upstream * 1.5 * roots
