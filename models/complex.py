"""Trouillon, Welbl, Riedel, Gaussier and Bouchard (2016): Complex Embeddings for Simple Link Prediction."""

from typing import Any

from ..backend import tf
from ..errors import UsageError
from .base import Model


class ComplEx(Model):
    """score = Re Σ s p conj(o). A vector holds its real parts, then its imaginary parts."""

    @classmethod
    def complete_options(cls, dim: int, given: dict[str, Any]) -> dict[str, Any]:
        if dim % 2:
            raise UsageError(f"ComplEx needs an even --dim, which counts real numbers; did you mean {dim + 1}?")
        return {}

    def query(self, subject: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
        """The complex product s p: Re(q conj(o)) is the dot product of the real halves."""
        (s_real, s_imag), (p_real, p_imag) = tf.split(subject, 2, axis=-1), tf.split(relation, 2, axis=-1)
        return tf.concat([s_real * p_real - s_imag * p_imag, s_real * p_imag + s_imag * p_real], axis=-1)

    def relation_query(self, subject: tf.Tensor, object_: tf.Tensor) -> tf.Tensor:
        """conj(s) o"""
        real, imag = tf.split(subject, 2, axis=-1)
        return self.query(tf.concat([real, -imag], axis=-1), object_)

    def squared_moduli(self, vectors: tf.Tensor) -> tf.Tensor:
        real, imag = tf.split(vectors, 2, axis=-1)
        return tf.square(real) + tf.square(imag)
