"""Losses on logits. Each takes the rows of a step, a query or a triple each, and returns one loss per row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from ..backend import tf
from ..errors import choose
from .settings import Settings

FAR_BELOW = -1e30  # a logit that takes no part in a softmax; −inf would make NaNs


@dataclass(frozen=True)
class Rows:
    """Logits of T true and C false triples per row. The masks are 1 where a logit counts and 0 elsewhere.

    After one of UNEVEN_DRAWS, `false_mask` holds the weight of each.
    """

    true: tf.Tensor  # [B, T]
    true_mask: tf.Tensor
    false: tf.Tensor  # [B, C]
    false_mask: tf.Tensor
    false_mass: float = 1.0  # what C false triples weigh together, against one true triple
    population: float = 1.0  # how many false triples each of the C stands for

    @property
    def false_weight(self) -> float:
        return self.false_mass / self.false.shape[1]

    @property
    def true_count(self) -> tf.Tensor:
        return _total(self.true_mask)

    @property
    def masked_false(self) -> tf.Tensor:
        return tf.where(self.false_mask > 0, self.false, FAR_BELOW)


def binary_crossentropy(rows: Rows, settings: Settings) -> tf.Tensor:
    """Σ softplus(−true) + mass · mean softplus(false). Smoothing moves ε of a true label to the false ones."""
    smoothing = settings.label_smoothing
    true = rows.true_mask * _cross_entropy(rows.true, 1 - smoothing)
    false = rows.false_weight * rows.false_mask * _cross_entropy(rows.false, smoothing / max(rows.false_mass, 1))
    return _total(true + false) if rows.true is rows.false else _total(true) + _total(false)  # a grid takes one pass


def softmax(rows: Rows, settings: Settings) -> tf.Tensor:
    """−log of each true triple's share among itself and all false ones, whose sum is estimated from those drawn."""
    top = tf.stop_gradient(tf.reduce_max(rows.masked_false, axis=1, keepdims=True))
    total = tf.maximum(_total(rows.false_mask * tf.exp(rows.masked_false - top)), 1e-20)
    log_false = top + tf.math.log(rows.population * total)[:, None]
    losses = _cross_entropy(rows.true - log_false, 1.0)
    if settings.label_smoothing:
        losses += settings.label_smoothing * (rows.true - _mean(rows.false, rows.false_mask))
    return _total(rows.true_mask * losses)


def margin(rows: Rows, settings: Settings) -> tf.Tensor:
    """mean max(0, margin − true + false). A row with several true triples uses their mean, once for each."""
    violations = tf.nn.relu(settings.margin - _mean(rows.true, rows.true_mask) + rows.false)
    return rows.true_count * _mean(violations, rows.false_mask)[:, 0]


def self_adversarial(rows: Rows, settings: Settings) -> tf.Tensor:
    """Cross-entropy with the false triples weighted by softmax(temperature · false) (Sun et al. 2019)."""
    hardness = tf.where(rows.false_mask > 0, settings.temperature * rows.false, FAR_BELOW)
    weights = tf.stop_gradient(tf.nn.softmax(hardness)) * rows.false_mask
    false = _total(weights * _cross_entropy(rows.false, 0.0))
    return _total(rows.true_mask * _cross_entropy(rows.true, 1.0)) + rows.true_count * false


OWN_LOSSES = {loss.__name__: loss for loss in (binary_crossentropy, softmax, margin, self_adversarial)}
UNEVEN_DRAWS = ("popular_share", "near_negatives", "near_weight")  # they need a loss that weighs each false triple
LOSS_OPTIONS = ("false_mass", "label_smoothing", "margin", "temperature", *UNEVEN_DRAWS)

# Keras losses that judge a row as a whole; the rest judge each triple alone.
ROW_LOSSES = (
    "categorical_crossentropy",
    "categorical_focal_crossentropy",
    "categorical_hinge",
    "cosine_similarity",
    "kl_divergence",
    "sparse_categorical_crossentropy",
)
HINGE_LOSSES = ("hinge", "squared_hinge")


def loss_name(name: str) -> str:
    """The proper name of the loss that `name` spells: a function's, a class's or a short one."""
    names = _keras_names() | {"bce": "binary_crossentropy"} | {own: own for own in OWN_LOSSES}
    return names[choose("loss", name, sorted(names))]


def options_of_loss(name: str) -> tuple[str, ...]:
    if name == "binary_crossentropy":
        return ("false_mass", "label_smoothing", *UNEVEN_DRAWS)
    if name == "softmax":
        return ("label_smoothing", *UNEVEN_DRAWS)
    if name == "margin":
        return ("margin",)
    if name == "self_adversarial":
        return ("temperature",)
    if name in ROW_LOSSES:
        return ()
    return ("false_mass",) if name in HINGE_LOSSES else ("false_mass", "label_smoothing")


def row_losses(rows: Rows, settings: Settings) -> tf.Tensor:
    """[B] losses, by the run's loss."""
    if settings.loss in OWN_LOSSES:
        return OWN_LOSSES[settings.loss](rows, settings)
    return (_keras_by_row if settings.loss in ROW_LOSSES else _keras_by_triple)(rows, settings)


@cache
def _keras_names() -> dict[str, str]:
    """Every name of a Keras loss function -> its own name."""
    functions = {name: getattr(tf.keras.losses, name) for name in dir(tf.keras.losses) if name.islower()}
    names = {name: function.__name__ for name, function in functions.items() if callable(function)}
    return {name: own for name, own in names.items() if name not in ("get", "serialize", "deserialize")} | {
        "huber": "huber",
        "huber_loss": "huber",
    }


def _keras_by_triple(rows: Rows, settings: Settings) -> tf.Tensor:
    """Hinge losses get raw scores and labels of ±1; the others get probabilities."""
    function: Callable[..., tf.Tensor] = getattr(tf.keras.losses, settings.loss)

    def losses(logits: tf.Tensor, label: float) -> tf.Tensor:
        if settings.loss in HINGE_LOSSES:
            return function(tf.fill([*logits.shape, 1], 2 * label - 1), logits[..., None])
        return function(tf.fill([*logits.shape, 1], label), tf.sigmoid(logits)[..., None])

    smoothing = settings.label_smoothing or 0.0
    false = _total(rows.false_mask * losses(rows.false, smoothing / max(rows.false_mass, 1)))
    return _total(rows.true_mask * losses(rows.true, 1 - smoothing)) + rows.false_weight * false


def _keras_by_row(rows: Rows, settings: Settings) -> tf.Tensor:
    """Each row is a classification whose class 0 is the true triple (the mean, if there are several)."""
    function: Callable[..., tf.Tensor] = getattr(tf.keras.losses, settings.loss)
    logits = tf.concat([_mean(rows.true, rows.true_mask), rows.masked_false], axis=1)
    classes = tf.zeros(logits.shape[0], tf.int32)
    labels = classes if settings.loss.startswith("sparse") else tf.one_hot(classes, logits.shape[1])
    if settings.loss == "categorical_hinge":
        # Keras compares with the greater of 0 and the best false score, so only differences of scores may matter.
        lowest = tf.stop_gradient(tf.reduce_min(tf.concat([logits[:, :1], rows.false], axis=1), axis=1, keepdims=True))
        return rows.true_count * function(labels, logits - lowest)
    return rows.true_count * function(labels, tf.nn.softmax(logits))


def _cross_entropy(logits: tf.Tensor, label: float) -> tf.Tensor:
    """softplus(x) − label · x. Its gradient is given, which saves several passes over a step's largest tensor."""

    @tf.custom_gradient
    def losses(x: tf.Tensor) -> tuple[tf.Tensor, object]:
        value = tf.nn.relu(x) + tf.math.log(1 + tf.exp(-tf.abs(x))) - label * x
        return value, lambda upstream: upstream * (tf.sigmoid(x) - label)

    return losses(logits)


def _total(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=1)


def _mean(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """[B, C] -> [B, 1], over the cells that count."""
    return (_total(values * mask) / tf.maximum(_total(mask), 1))[:, None]
