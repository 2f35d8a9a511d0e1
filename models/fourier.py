"""The real FFT and its inverse, each with the other as its gradient.

TensorFlow's own gradients go through a full complex transform and dense masks, at several times the cost.
"""

import numpy as np

from ..backend import tf


@tf.custom_gradient
def rfft(signals: tf.Tensor) -> tuple[tf.Tensor, object]:
    """Real [B, D] -> complex [B, D // 2 + 1]."""
    length = signals.shape[-1]
    scale = (length / _multiplicities(length)).astype(np.complex64)
    return tf.signal.rfft(signals), lambda upstream: tf.signal.irfft(upstream * scale, [length])


def irfft(spectra: tf.Tensor, length: int) -> tf.Tensor:
    """Complex [B, length // 2 + 1] -> real [B, length]."""
    scale = (_multiplicities(length) / length).astype(np.complex64)

    @tf.custom_gradient
    def transform(values: tf.Tensor) -> tuple[tf.Tensor, object]:
        return tf.signal.irfft(values, [length]), lambda upstream: tf.signal.rfft(upstream) * scale

    return transform(spectra)


def hartley(signals: tf.Tensor) -> tf.Tensor:
    """The spectrum in real numbers, (Re − Im) fft(x) / √D, which is its own inverse: [B, D] -> [B, D]."""
    length = signals.shape[-1]
    spectra = tf.signal.rfft(signals / length**0.5)
    real, imag = tf.math.real(spectra), tf.math.imag(spectra)
    return tf.concat([real - imag, tf.reverse((real + imag)[:, 1 : (length + 1) // 2], [1])], axis=1)


def _multiplicities(length: int) -> np.ndarray:
    """How often each bin of a real FFT stands in the full spectrum: twice, unless it is its own mirror image."""
    bins = np.arange(length // 2 + 1)
    return np.where(2 * bins % length == 0, 1.0, 2.0)
