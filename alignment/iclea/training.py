"""Training the encoder against its slowly moving copy, on pseudo-pairs that it mines itself."""

from collections.abc import Callable, Mapping

import numpy as np

from ...backend import tf
from ...errors import KgembedError
from ...progress import progress_bar
from ..search import nearest_pairs
from ..settings import IcleaSettings
from ..vectors import paired_products, ranks_within
from .inputs import Batch, Inputs
from .loss import Keys, Targets, contrastive_loss
from .network import Weights, encode
from .queues import Queues, Step

UNPAIRED = -1
_BLOCK = 2**11


class Model:
    """The encoder with its weights, over fixed inputs."""

    def __init__(self, inputs: Inputs, weights: Mapping[str, np.ndarray], variant: str) -> None:
        self.inputs = inputs
        self.weights: Weights = {name: tf.Variable(each) for name, each in weights.items()}
        self.signature = _signature(inputs.batch(np.arange(1)))
        self._encode = tf.function(
            lambda batch: encode(self.weights, batch, variant), [self.signature], autograph=False
        )

    def vectors(self, ids: np.ndarray | None = None) -> np.ndarray:
        """Without dropout; by default, of all entities."""
        ids = np.arange(len(self.inputs.neighbours)) if ids is None else ids
        blocks = (self.inputs.batch(ids[start : start + _BLOCK]) for start in range(0, len(ids), _BLOCK))
        return np.concatenate([self._encode(block) for block in blocks])

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: each.numpy() for name, each in self.weights.items()}


def pseudo_partners(vectors: np.ndarray, left_count: int, max_distance: float) -> np.ndarray:
    """Each entity's nearest in the other graph, whether or not that one agrees; UNPAIRED beyond `max_distance`."""
    pairs, _ = nearest_pairs(vectors[:left_count], vectors[left_count:], 2)  # the search blurs near ties
    pairs = pairs + np.array([0, left_count])
    cosines = paired_products(vectors, vectors, pairs)
    partners = np.full(len(vectors), UNPAIRED)
    for own, other in (pairs.T, pairs.T[::-1]):
        kept = (ranks_within(own, cosines) == 0) & (2 - 2 * cosines < (max_distance or np.inf))
        partners[own[kept]] = other[kept]
    return partners


class Trainer:
    """`known` [n, 2], in the ids of both graphs together, take the place of their entities' pseudo-pairs."""

    def __init__(self, model: Model, settings: IcleaSettings, known: np.ndarray, rng: np.random.Generator) -> None:
        self._model, self._settings, self._known, self._rng = model, settings, known, rng
        self.momentum_model = Model(model.inputs, model.arrays(), settings.variant)
        sizes = model.inputs.left_count, len(model.inputs.neighbours) - model.inputs.left_count
        self._queues = Queues(sizes, settings.batch_size, settings.queue_length, rng)
        self._optimizer = tf.keras.optimizers.Adam(settings.learning_rate, epsilon=1e-8)
        self._optimizer.build(list(model.weights.values()))
        self._step: Callable[..., tf.Tensor] | None = None

    def train_epoch(self, epoch: int) -> dict[str, float]:
        """`epoch` counts from 1."""
        settings = self._settings
        halvings = (epoch - 1) // settings.halve_every if settings.halve_every else 0
        self._optimizer.learning_rate = settings.learning_rate / 2**halvings
        partners = pseudo_partners(self._model.vectors(), self._model.inputs.left_count, settings.max_distance)
        partners[self._known] = self._known[:, ::-1]
        keys = None if settings.fresh_keys else self.momentum_model.vectors()
        steps = progress_bar(self._queues.epoch(), desc=f"Epoch {epoch}", total=len(self._queues.batches), unit="step")
        loss = float(np.mean([self.train_step(step, partners, keys) for step in steps]))
        if not np.isfinite(loss):
            raise KgembedError(f"training diverged in epoch {epoch}: lower --learning-rate, or raise --temperature")
        return {"loss": loss, "pseudo_pairs": int((partners != UNPAIRED).sum())}

    def train_step(self, step: Step, partners: np.ndarray, keys: np.ndarray | None) -> float:
        """`keys` are those of all entities, from the epoch's start. Without them, f' encodes what this step needs."""
        is_paired = partners[step.ids] != UNPAIRED
        partner_ids = np.where(is_paired, partners[step.ids], step.ids)
        count = is_paired.sum()
        weights = (
            is_paired / np.float32(count) if count >= 2 and step.other_queue is not None else np.zeros(len(is_paired))
        )
        groups = [
            step.ids,
            partner_ids,
            step.own_queue,
            step.own_queue if step.other_queue is None else step.other_queue,
        ]
        if keys is None:
            distinct, places = np.unique(np.concatenate(groups), return_inverse=True)
            vectors = np.split(
                self.momentum_model.vectors(distinct)[places], np.cumsum([len(ids) for ids in groups[:-1]])
            )
        else:
            vectors = [keys[ids] for ids in groups]
        own, partner_keys, *queues = map(Keys, groups, vectors)
        targets = Targets(own, partner_keys, weights.astype(np.float32), *queues)

        ids = np.concatenate([step.ids, partner_ids]) if self._settings.reverse_weight else step.ids
        is_kept = self._rng.random((2, len(ids), 1 + self._model.inputs.neighbours.shape[1])) >= self._settings.dropout
        arguments = self._model.inputs.batch(ids), (is_kept / (1 - self._settings.dropout)).astype(np.float32), targets
        if self._step is None:
            signature = [
                self._model.signature,
                *tf.nest.map_structure(tf.TensorSpec.from_tensor, tf.nest.map_structure(tf.constant, arguments[1:])),
            ]
            self._step = tf.function(self._update, signature, autograph=False)
        return float(self._step(*arguments))

    def _update(self, batch: Batch, dropout: tf.Tensor, targets: Targets) -> tf.Tensor:
        variables, size = list(self._model.weights.values()), self._settings.batch_size
        with tf.GradientTape() as tape:
            queries = encode(self._model.weights, batch, self._settings.variant, dropout)
            partner_queries = queries[size:] if self._settings.reverse_weight else None
            loss = contrastive_loss(queries[:size], partner_queries, targets, self._settings)
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, variables))
        self._optimizer.apply_gradients(zip(gradients, variables, strict=True))
        for slow, fast in zip(self.momentum_model.weights.values(), variables, strict=True):
            slow.assign_add((1 - self._settings.momentum) * (fast - slow))
        return loss


def _signature(batch: Batch) -> Batch:
    return Batch(*(tf.TensorSpec((None, *each.shape[1:]), each.dtype) for each in batch))
