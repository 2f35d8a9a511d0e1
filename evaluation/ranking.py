"""The rank of each true answer among all entities."""

from collections.abc import Callable

import numpy as np

from ..backend import fused, tf
from ..data.known import KnownTriples
from ..errors import KgembedError
from ..progress import progress_bar
from .queries import ranking_chunks

# (anchors [B], relation ids [B]) -> scores [B, N], as a tensor or an array. p + R asks for the subjects of p.
ScoreAnswers = Callable[[np.ndarray, np.ndarray], object]


def filtered_and_raw_ranks(
    score_answers: ScoreAnswers, triples: np.ndarray, known: KnownTriples, mix_subject_queries: bool = True
) -> np.ndarray:
    """[2, 2, triples]: without the other answers in `known`, then with them; of the objects, then of the subjects."""
    ranks = np.empty((2, 2 * len(triples)))
    with progress_bar(total=2 * len(triples), desc="ranking", unit=" queries") as bar:
        for chunk in ranking_chunks(triples, known, mix_subject_queries) if len(triples) else ():
            anchors, relations, answers = chunk["queries"].T
            real = chunk["numbers"] >= 0
            chunk_ranks = _traced_ranks(score_answers(anchors, relations), answers, chunk["hidden"]).numpy()
            if np.isnan(chunk_ranks).any():
                raise KgembedError("the model gives non-finite scores (NaN or infinity), which cannot be ranked")
            ranks[:, chunk["numbers"][real]] = chunk_ranks[:, real]
            bar.update(real.sum())
    return ranks.reshape(2, 2, -1)


def ranks_of(scores: tf.Tensor, answers: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
    """scores [B, N], answers [B], hidden [H, 2] -> float64 ranks [B], or NaN where a score is not finite."""
    return _both_ranks(scores, answers, hidden)[0]


def _both_ranks(scores: tf.Tensor, answers: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
    """[2, B]: the ranks without the hidden rivals, then with them.

    Tied candidates share their mean rank, so a rival adds (1 + sign(its score − the answer's)) / 2: one pass does it.
    """
    true = tf.gather(scores, answers, batch_dims=1)
    hidden_signs = tf.sign(tf.gather_nd(scores, hidden) - tf.gather(true, hidden[:, 0]))
    hidden_shares = tf.math.unsorted_segment_sum(1 + hidden_signs, hidden[:, 0], tf.size(answers))
    signs = _summed_signs(scores, true)
    rivals = tf.cast(tf.shape(scores)[1] - 1, tf.float64)
    raw = 1 + (rivals + tf.cast(signs, tf.float64)) / 2
    return tf.stack([raw - tf.cast(hidden_shares, tf.float64) / 2, raw])


@fused
def _summed_signs(scores: tf.Tensor, true: tf.Tensor) -> tf.Tensor:
    """Σ sign(scores − true) for each row, in one pass. 0 · x is NaN for an x that is not finite."""
    return tf.reduce_sum(tf.sign(scores - true[:, None]) + 0 * scores, axis=1)


_traced_ranks = tf.function(
    _both_ranks,
    input_signature=[tf.TensorSpec([None, None]), tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, 2], tf.int64)],
    autograph=False,
)
