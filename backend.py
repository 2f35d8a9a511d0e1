"""TensorFlow, started with the settings that must precede its import. Library code takes `tf` from here."""

import gc
import logging
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# TensorFlow leaves oneDNN off on AMD processors, where it doubles the speed of matrix products.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
# This pass keeps XLA from fusing a sum with the terms that it adds up.
os.environ.setdefault("XLA_FLAGS", "--xla_disable_hlo_passes=tree_reduction_rewriter")

# The collector would walk TensorFlow's objects again and again while they are made.
_collects = gc.isenabled()
gc.disable()
try:
    import tensorflow as tf
finally:
    if _collects:
        gc.enable()

__all__ = ["describe_device", "eagerly", "fused", "fused_loss", "start_xla", "tf", "visible_gpus"]

tf.get_logger().setLevel(logging.ERROR)

FEWEST_FUSED_CELLS = 2**15  # on fewer, a whole run gains less than the compiling takes

Fixed = dict[str, tf.Tensor]  # the arguments that get no gradient
_jit = partial(tf.function, jit_compile=True, autograph=False)

eagerly = tf.__internal__.eager_context.eager_mode  # steps out of a graph that is being built or run


@cache
def start_xla() -> None:
    """Compile once in silence: XLA announces its first compilation whatever the log level."""
    with _muted_stderr(), eagerly():
        tf.function(tf.negative, jit_compile=True)(tf.constant(0.0))


def fused(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """Elementwise work on large tensors, compiled by XLA: one pass for the value, and one for the gradient.

    Positional arguments get gradients, and keyword arguments none. Keep matrix products out: oneDNN's are twice as
    fast. On a GPU nothing is compiled, since that has not been measured.
    """
    value = _jit(function)

    @_jit
    def gradients(upstream: tf.Tensor, inputs: list[tf.Tensor], fixed: Fixed) -> list[tf.Tensor]:
        return tf.gradients(function(*inputs, **fixed), inputs, upstream, unconnected_gradients="zero")

    def compiled(inputs: list[tf.Tensor], fixed: Fixed) -> tuple[tf.Tensor, object]:
        return value(*inputs, **fixed), lambda upstream: gradients(upstream, inputs, fixed)

    return _if_large(compiled, function)


def fused_loss(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """As `fused`, for a scalar whose gradients are sure to be needed: they share their passes with its value."""

    @_jit
    def both(inputs: list[tf.Tensor], fixed: Fixed) -> tuple[tf.Tensor, list[tf.Tensor]]:
        loss = function(*inputs, **fixed)
        return loss, tf.gradients(loss, inputs, unconnected_gradients="zero")

    def compiled(inputs: list[tf.Tensor], fixed: Fixed) -> tuple[tf.Tensor, object]:
        loss, gradients = both(inputs, fixed)
        # For a plain term of a step's loss the factor is 1, and TensorFlow drops the product.
        return loss, lambda upstream: [upstream * each for each in gradients]

    return _if_large(compiled, function)


def _if_large(
    compiled: Callable[[list[tf.Tensor], Fixed], tuple[tf.Tensor, object]], function: Callable[..., tf.Tensor]
) -> Callable[..., tf.Tensor]:
    """`compiled`, which gives a value and its gradient function, where that is worth it. Otherwise `function`."""

    @wraps(function)
    def call(*inputs: tf.Tensor, **fixed: tf.Tensor) -> tf.Tensor:
        inputs = tuple(map(tf.convert_to_tensor, inputs))
        if visible_gpus() or all((each.shape.num_elements() or math.inf) < FEWEST_FUSED_CELLS for each in inputs):
            return function(*inputs, **fixed)
        start_xla()
        return tf.custom_gradient(lambda *inputs: compiled(list(inputs), fixed))(*inputs)

    return call


def visible_gpus() -> list[tf.config.PhysicalDevice]:
    return tf.config.get_visible_devices("GPU")


def describe_device() -> str:
    """What the run computes on and, if a card is present but unused, why."""
    if gpus := visible_gpus():
        return f"GPU ({tf.config.experimental.get_device_details(gpus[0]).get('device_name', gpus[0].name)})"
    if not _has_nvidia_card():
        return "CPU"
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CPU (CUDA_VISIBLE_DEVICES hides the GPU)"
    return "CPU (an NVIDIA card is present but TensorFlow cannot use it: check the driver, and pip install '.[gpu]')"


def _has_nvidia_card() -> bool:
    """Look on the PCI bus, which needs no driver, and for the device files that containers and WSL get."""
    on_bus = any(vendor.read_text().strip() == "0x10de" for vendor in Path("/sys/bus/pci/devices").glob("*/vendor"))
    return on_bus or Path("/dev/nvidiactl").exists() or Path("/usr/lib/wsl/lib/libcuda.so").exists()


@contextmanager
def _muted_stderr() -> Iterator[None]:
    sys.stderr.flush()
    original = os.dup(2)
    with Path(os.devnull).open("w") as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
