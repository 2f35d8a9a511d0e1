"""The update of a step. Of the tables, it touches only the rows that the step used."""

import math
from collections.abc import Callable

from ..backend import tf
from .parameters import Parameters
from .regularizers import constrained
from .settings import Settings
from .tables import filled

OFFSET_LEARNING_RATE = 0.1
ADAM_DECAYS, ADAM_EPSILON = (0.9, 0.999), 1e-8

Basis = Callable[[tf.Tensor], tf.Tensor]  # see `Model.step_basis`


def optimizer_groups(
    parameters: Parameters, rows: int, step: tf.Tensor
) -> list[tuple[tf.compat.v1.train.Optimizer, list[tf.Variable]]]:
    """Each optimiser with its variables, for a loss that is a mean over `rows`."""
    settings = parameters.settings
    tables = [*parameters.entities.shards, *parameters.relations.shards]
    groups = [
        (_table_optimizer(settings, rows, step, parameters.model.step_basis), tables),
        (Adagrad(OFFSET_LEARNING_RATE), [parameters.offset]),  # it is in every logit, so the tables' rate would not do
    ]
    if network := list(parameters.model.trainable_variables):
        groups.append((tf.compat.v1.train.AdamOptimizer(settings.network_learning_rate), network))
    return groups


def update(parameters: Parameters, loss: tf.Tensor, rows: int, step: tf.Tensor) -> tf.Operation:
    """One step down the gradient of `loss`, a mean over `rows`, then the constraint."""
    settings, groups = parameters.settings, optimizer_groups(parameters, rows, step)
    variables = [variable for _, group in groups for variable in group]
    gradients = dict(zip((variable.ref() for variable in variables), tf.gradients(loss, variables), strict=True))
    # Variables are updated in place, so nothing may be written while a gradient still reads them.
    with tf.control_dependencies([loss, *tf.nest.flatten(list(gradients.values()), expand_composites=True)]):
        updates = [
            optimizer.apply_gradients([(gradients[variable.ref()], variable) for variable in group])
            for optimizer, group in groups
        ]
    if settings.constraint == "none":
        return tf.group(updates)
    with tf.control_dependencies(updates):
        shards = parameters.entities.shards
        return tf.group([_constrain(settings.constraint, gradients[shard.ref()], shard) for shard in shards])


def _table_optimizer(
    settings: Settings, rows: int, step: tf.Tensor, basis: Basis | None
) -> tf.compat.v1.train.Optimizer:
    # A grown model starts with no accumulators. This is the rate that Adagrad had come down to.
    rate = settings.learning_rate / math.sqrt(settings.prior_epochs or 1)
    if settings.optimizer == "adam":
        return LazyAdam(rate, step, basis or tf.identity)
    if settings.optimizer == "sgd":  # the papers' rates are for one row's gradient, not for a mean
        return tf.compat.v1.train.GradientDescentOptimizer(rate * rows)
    return AdagradInBasis(rate, basis) if basis else Adagrad(rate)


def _constrain(constraint: str, gradient: tf.IndexedSlices, shard: tf.Variable) -> tf.Operation:
    rows, _ = tf.unique(gradient.indices)
    return shard.scatter_update(tf.IndexedSlices(constrained(constraint, tf.gather(shard, rows)), rows)).op


class Adagrad(tf.compat.v1.train.AdagradOptimizer):
    """TensorFlow's own would keep a constant as large as the table, to start the accumulator from."""

    INITIAL_ACCUMULATOR = 1e-20  # small initial vectors have tiny gradients, which a larger one would swamp

    def _create_slots(self, variables: list[tf.Variable]) -> None:
        def initial(shape: list[int], **_: object) -> tf.Tensor:
            return filled(shape, self.INITIAL_ACCUMULATOR)

        for variable in variables:
            self._get_or_make_slot_with_initializer(
                variable, initial, variable.shape, variable.dtype, "accumulator", self._name
            )


class AdagradInBasis(Adagrad):
    def __init__(self, learning_rate: float, basis: Basis) -> None:
        super().__init__(learning_rate)
        self._basis = basis

    def _resource_apply_sparse(self, gradient: tf.Tensor, variable: tf.Variable, rows: tf.Tensor) -> tf.Operation:
        accumulator, gradient = self.get_slot(variable, "accumulator"), self._basis(gradient)
        squares = tf.gather(accumulator, rows) + tf.square(gradient)
        change = self._basis(self._learning_rate * gradient * tf.math.rsqrt(squares))
        return tf.group(
            accumulator.scatter_update(tf.IndexedSlices(squares, rows)),
            variable.scatter_sub(tf.IndexedSlices(change, rows)),
        )


class LazyAdam(tf.compat.v1.train.Optimizer):
    """Adam that leaves unused rows alone. TensorFlow's own rewrites a whole table at each step."""

    def __init__(self, learning_rate: float, step: tf.Tensor, basis: Basis) -> None:
        super().__init__(use_locking=False, name="LazyAdam")
        first, second = (1 - decay ** tf.cast(step + 1, tf.float32) for decay in ADAM_DECAYS)
        self._rate, self._basis = learning_rate * tf.sqrt(second) / first, basis

    def _create_slots(self, variables: list[tf.Variable]) -> None:
        for variable in variables:
            for slot in ("mean", "square"):
                self._zeros_slot(variable, slot, self._name)

    def _resource_apply_sparse(self, gradient: tf.Tensor, variable: tf.Variable, rows: tf.Tensor) -> tf.Operation:
        means, squares = self.get_slot(variable, "mean"), self.get_slot(variable, "square")
        gradient = self._basis(gradient)
        mean = ADAM_DECAYS[0] * tf.gather(means, rows) + (1 - ADAM_DECAYS[0]) * gradient
        square = ADAM_DECAYS[1] * tf.gather(squares, rows) + (1 - ADAM_DECAYS[1]) * tf.square(gradient)
        change = self._basis(self._rate * mean / (tf.sqrt(square) + ADAM_EPSILON))
        return tf.group(
            means.scatter_update(tf.IndexedSlices(mean, rows)),
            squares.scatter_update(tf.IndexedSlices(square, rows)),
            variable.scatter_sub(tf.IndexedSlices(change, rows)),
        )
