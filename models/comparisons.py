"""How a query vector is compared with entities. A higher score is more plausible."""

from collections.abc import Callable
from typing import Protocol

from ..backend import fused, start_xla, tf

ROWS_A_PASS = 4  # of the L1 distance's sums. With many more, XLA gives up vector instructions and is ten times slower


class Comparison(Protocol):
    def pairs(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        """Each query with its own entity: [..., D], [..., D] -> [...]."""

    def grid(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        """Each query with every entity: [..., B, D], [..., C, D] -> [..., B, C]."""


class DotProduct:
    """q · o"""

    def pairs(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(queries * entities, axis=-1)

    def grid(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        return tf.matmul(queries, entities, transpose_b=True)


class EuclideanDistance:
    """−‖q − o‖₂"""

    def pairs(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        return _negative_root(tf.reduce_sum(tf.square(queries - entities), axis=-1))

    def grid(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        """‖q − o‖² = ‖q‖² − 2 q · o + ‖o‖², which takes one matrix product."""
        products = tf.matmul(queries, entities, transpose_b=True)
        return _from_products(products, _squared_norms(queries)[..., :, None], _squared_norms(entities)[..., None, :])


@fused
def _squared_norms(vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(vectors), axis=-1)


@fused
def _from_products(products: tf.Tensor, row_norms: tf.Tensor, column_norms: tf.Tensor) -> tf.Tensor:
    return _negative_root(row_norms - 2 * products + column_norms)


def _negative_root(squares: tf.Tensor) -> tf.Tensor:
    # Rounding can take a square below 0, and at 0 the root has no gradient. Unlike maximum, abs keeps a NaN.
    return -tf.sqrt(tf.abs(squares) + 1e-12)


class ManhattanDistance:
    """−‖q − o‖₁"""

    def __init__(self) -> None:
        start_xla()

    def pairs(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(tf.abs(queries - entities), axis=-1)

    def grid(self, queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        return -_manhattan_grid(queries, entities)


@tf.custom_gradient
def _manhattan_grid(queries: tf.Tensor, entities: tf.Tensor) -> tuple[tf.Tensor, object]:
    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return _pull(queries, entities, tf.linalg.matrix_transpose(upstream)), _pull(entities, queries, upstream)

    return _distances(queries, entities), gradient


@tf.function(jit_compile=True)
def _distances(queries: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
    coordinates = tf.linalg.matrix_transpose(queries), tf.linalg.matrix_transpose(entities)
    return _sum_over_rows(lambda query, entity: tf.abs(query[..., :, None] - entity[..., None, :]), *coordinates)


@tf.function(jit_compile=True)
def _pull(points: tf.Tensor, others: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Σ_c weights[c, b] · sign(points[b] − others[c]): [..., B, D], [..., C, D], [..., C, B] -> [..., B, D]."""
    return _sum_over_rows(
        lambda other, weight: weight[..., None] * tf.sign(points - other[..., None, :]), others, weights
    )


def _sum_over_rows(term: Callable[..., tf.Tensor], *matrices: tf.Tensor) -> tf.Tensor:
    """Σ_i term(row i of each matrix), for a term that is 0 on rows of zeros.

    No matrix product gives an L1 distance, and a reduction would hold all [B, C, D] differences in memory.
    """

    def in_chunks(matrix: tf.Tensor) -> tf.Tensor:
        rows = tf.experimental.numpy.moveaxis(matrix, -2, 0)
        padded = tf.pad(rows, [[0, -rows.shape[0] % ROWS_A_PASS]] + [[0, 0]] * (rows.shape.rank - 1))
        return tf.reshape(padded, [-1, ROWS_A_PASS, *rows.shape[1:]])

    def add_chunk(total: tf.Tensor, chunk: list[tf.Tensor]) -> tf.Tensor:
        return total + tf.add_n([term(*(rows[i] for rows in chunk)) for i in range(ROWS_A_PASS)])

    zero = tf.zeros_like(term(*(matrix[..., 0, :] for matrix in matrices)))
    return tf.foldl(add_chunk, [in_chunks(matrix) for matrix in matrices], zero)
