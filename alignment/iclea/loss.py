"""The contrastive loss of one step."""

from typing import NamedTuple

import numpy as np

from ...backend import tf
from ..settings import IcleaSettings


class Keys(NamedTuple):
    """Entities as the momentum encoder f' sees them."""

    ids: np.ndarray  # [n]
    vectors: np.ndarray  # [n, width]


class Targets(NamedTuple):
    own: Keys  # f'(e) for the batch
    partners: Keys  # f'(e*); any key where a row has none
    paired: np.ndarray  # [B]: each row's weight in the interactive terms, 1 / paired rows or 0
    own_queue: Keys
    other_queue: Keys


def contrastive_loss(
    queries: tf.Tensor, partner_queries: tf.Tensor | None, targets: Targets, settings: IcleaSettings
) -> tf.Tensor:
    """The sum of four terms, of which the last three cover the paired rows only.

    NCE(f(e), f'(e), Q_own) + β NCE(f(e), f'(e*), Q_own) + (1 − β) NCE(f(e), f'(e*), Q_other)
    + λ NCE(f(e*), f'(e), Q_own)

    NCE(u, v, Q) = −log(exp(u·v / τ) / (exp(u·v / τ) + Σ_{k ∈ Q} exp(u·k / τ))). The first two terms share their sum.
    """

    def logits(rows: tf.Tensor, keys: Keys) -> tf.Tensor:
        return tf.matmul(rows / settings.temperature, keys.vectors, transpose_b=True)

    def log_sum(scores: tf.Tensor, keys: Keys, positives: Keys) -> tf.Tensor:
        if settings.mask_positives:
            scores = tf.where(positives.ids[:, None] == keys.ids, -1e9, scores)
        return tf.reduce_logsumexp(scores, axis=1)

    def nce(rows: tf.Tensor, positives: Keys, negatives: tf.Tensor) -> tf.Tensor:
        return tf.nn.softplus(negatives - tf.reduce_sum(rows * positives.vectors, axis=1) / settings.temperature)

    def own_negatives(rows: tf.Tensor, all_positives: list[Keys]) -> list[tf.Tensor]:
        """The batch's other keys are of the same graph as Q_own, and join it."""
        scores = logits(rows, targets.own_queue)
        distinct = all_positives if settings.mask_positives else all_positives[:1]
        sums = [log_sum(scores, targets.own_queue, positives) for positives in distinct]
        if settings.batch_negatives:
            in_batch = tf.linalg.set_diag(logits(rows, targets.own), tf.fill(tf.shape(rows)[:1], -1e9))
            others = tf.reduce_logsumexp(in_batch, axis=1)
            sums = [tf.reduce_logsumexp([each, others], axis=0) for each in sums]
        return sums

    sums = own_negatives(queries, [targets.own, targets.partners])
    other_sum = log_sum(logits(queries, targets.other_queue), targets.other_queue, targets.partners)
    interactive = settings.own_weight * nce(queries, targets.partners, sums[-1])
    interactive += (1 - settings.own_weight) * nce(queries, targets.partners, other_sum)
    if partner_queries is not None:
        (reverse_sum,) = own_negatives(partner_queries, [targets.own])
        interactive += settings.reverse_weight * nce(partner_queries, targets.own, reverse_sum)
    return tf.reduce_mean(nce(queries, targets.own, sums[0])) + tf.reduce_sum(targets.paired * interactive)
