"""Embedding tables as variables, whole or in shards."""

from collections.abc import Callable, Sequence

from ..backend import tf


def unfoldable(shape: Sequence[int]) -> tf.Tensor:
    """A shape that TensorFlow cannot tell is constant. It would keep copies of initial values that it could fold."""
    return tf.constant(shape, tf.int64) + tf.random.uniform([], maxval=1, dtype=tf.int64, seed=0)


def filled(shape: Sequence[int], value: float) -> tf.Tensor:
    return tf.ensure_shape(tf.fill(unfoldable(list(shape)), value), shape)


def uncopied(variable: tf.Variable) -> tf.Tensor:
    """A variable that gets sparse updates copies itself when read, unless told not to."""
    with tf.device(variable.device), tf.control_dependencies([tf.raw_ops.DisableCopyOnRead(resource=variable.handle)]):
        return tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)


class Table:
    """[rows, width], cut into consecutive shards that parameter servers can hold apart."""

    def __init__(self, name: str, rows: int, initial: Callable[[int, int], tf.Tensor], shard_count: int = 1) -> None:
        """`initial(shard, rows)` gives a shard's first values."""
        shard_count = min(shard_count, rows)
        # The first shards are the larger ones, as tf.nn.embedding_lookup expects.
        sizes = [rows // shard_count + (shard < rows % shard_count) for shard in range(shard_count)]
        self.shards = [
            tf.Variable(lambda shard=shard, size=size: initial(shard, size), name=f"{name}/shard_{shard}")
            for shard, size in enumerate(sizes)
        ]

    def lookup(self, ids: tf.Tensor) -> tf.Tensor:
        """[...] -> [..., width]. Unlike tf.gather, this never copies a whole shard to a worker."""
        return tf.nn.embedding_lookup(self.shards, ids)

    def whole(self) -> tf.Tensor:
        return tf.concat(self.shards, axis=0)
