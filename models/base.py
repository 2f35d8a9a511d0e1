"""The contract of a model.

Dimension letters: B queries, C candidates, D real numbers per vector.
"""

import inspect
from collections.abc import Callable
from typing import Any

from ..backend import tf
from .comparisons import Comparison, DotProduct
from .layers import Dropout


class Model(tf.Module):
    """A model turns (subject, relation) into a query vector, and says how entities are compared with it.

    It receives vectors and never owns the tables.
    Its options are the keyword parameters of its `__init__`, named as in `training/settings.py`.
    """

    comparison: Comparison = DotProduct()
    initial_offset = 0.0  # where the learned offset that turns a score into a logit starts
    has_network = False  # whether it holds variables, which Adam trains at the network learning rate
    # An orthogonal map [B, D] -> [B, D] that is its own inverse, in whose basis the optimiser adapts its steps
    step_basis: Callable[[tf.Tensor], tf.Tensor] | None = None
    factor_scale = 1.0  # the length of the factors that regularisers weigh, over that of their vector
    hidden_width = 0  # numbers that a query passes through, for the estimate of a step's memory

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.entity_width = self.relation_width = dim
        self.dropout = Dropout()

    @classmethod
    def options(cls) -> list[str]:
        return list(inspect.signature(cls.__init__).parameters)[2:]

    @classmethod
    def complete_options(cls, dim: int, given: dict[str, Any]) -> dict[str, Any]:
        """Settings that follow from `dim` and those given. Raises UsageError if the model cannot have that shape."""
        return {}

    @property
    def training(self) -> bool:
        return self.dropout.active

    def query(self, subject: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
        """[B, entity_width], [B, relation_width] -> [B, entity_width]."""
        raise NotImplementedError

    def relation_query(self, subject: tf.Tensor, object_: tf.Tensor) -> tf.Tensor:
        """Optional: the vector that gives the same scores when compared with relations. [B, D], [B, D] -> [B, D]."""
        raise NotImplementedError

    @classmethod
    def has_relation_query(cls) -> bool:
        return cls.relation_query is not Model.relation_query

    def squared_moduli(self, vectors: tf.Tensor) -> tf.Tensor:
        """|x|² of the factors that regularisers weigh: [B, D] -> [B, factors]."""
        return tf.square(vectors)

    def score(self, subject: tf.Tensor, relation: tf.Tensor, object_: tf.Tensor) -> tf.Tensor:
        """The plausibility of each triple: three [B, D] -> [B]."""
        return self.comparison.pairs(self.query(subject, relation), object_)
