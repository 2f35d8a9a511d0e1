"""Bordes et al. (2013): Translating Embeddings for Modeling Multi-relational Data."""

from ..backend import tf
from .base import Model
from .comparisons import EuclideanDistance, ManhattanDistance


class TransE(Model):
    """score = −‖s + p − o‖, in the L2 or the L1 norm."""

    initial_offset = 5.0  # γ in the logit γ − distance

    def __init__(self, dim: int, norm: int = 2) -> None:
        super().__init__(dim)
        self.comparison = EuclideanDistance() if norm == 2 else ManhattanDistance()

    def query(self, subject: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
        return subject + relation

    def relation_query(self, subject: tf.Tensor, object_: tf.Tensor) -> tf.Tensor:
        return object_ - subject
