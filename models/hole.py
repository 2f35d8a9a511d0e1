"""Nickel, Rosasco and Poggio (2016): Holographic Embeddings of Knowledge Graphs."""

from ..backend import tf
from .base import Model
from .fourier import hartley, irfft, rfft


class HolE(Model):
    """score = p · (s ⋆ o), where the circular correlation is s ⋆ o = ifft(conj(fft(s)) · fft(o))."""

    def __init__(self, dim: int, spectral_steps: bool = False) -> None:
        super().__init__(dim)
        # Each frequency is a factor of its own. Steps that adapt to coordinates leave the weak ones behind.
        self.step_basis = hartley if spectral_steps else None
        self.factor_scale = (dim / 2) ** (1 / 6)

    def query(self, subject: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
        """p · (s ⋆ o) = (s ∗ p) · o, so one circular convolution serves every candidate o."""
        return irfft(rfft(subject) * rfft(relation), self.entity_width)

    def relation_query(self, subject: tf.Tensor, object_: tf.Tensor) -> tf.Tensor:
        """s ⋆ o"""
        return irfft(tf.math.conj(rfft(subject)) * rfft(object_), self.entity_width)

    def squared_moduli(self, vectors: tf.Tensor) -> tf.Tensor:
        """Those of the spectrum, scaled to the ComplEx vectors that would give the same scores."""
        spectrum = rfft(vectors)
        return tf.math.real(spectrum * tf.math.conj(spectrum)) * (2 / self.entity_width) ** (2 / 3)
