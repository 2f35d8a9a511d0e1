"""Yang et al. (2015): Embedding Entities and Relations for Learning and Inference in Knowledge Bases."""

from ..backend import tf
from .base import Model


class DistMult(Model):
    """score = Σ s p o"""

    def query(self, subject: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
        return subject * relation

    def relation_query(self, subject: tf.Tensor, object_: tf.Tensor) -> tf.Tensor:
        return subject * object_
