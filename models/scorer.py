"""A model joined to its tables: scores by id.

N is the number of entities. Relation ids follow `data/known.py`: p + R asks for the subjects of p.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..backend import eagerly, tf
from .base import Model

QUERIES_AT_ONCE = 2048  # bounds the activations of a model with a network


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Model
    entities: tf.Tensor  # [N, entity_width]
    relations: tf.Tensor  # [R, relation_width], or [2R, relation_width] with reciprocal relations
    reciprocal: bool

    @property
    def relation_count(self) -> int:
        return self.relations.shape[0] // (2 if self.reciprocal else 1)

    def triples(self, triples: tf.Tensor) -> tf.Tensor:
        """[B, 3] -> [B]. With reciprocal relations, the mean of the two directions."""
        subjects, objects = tf.gather(self.entities, triples[:, 0]), tf.gather(self.entities, triples[:, 2])
        forward = self.model.score(subjects, tf.gather(self.relations, triples[:, 1]), objects)
        if not self.reciprocal:
            return forward
        inverse = tf.gather(self.relations, triples[:, 1] + self.relation_count)
        return (forward + self.model.score(objects, inverse, subjects)) / 2

    def answers(self, anchors: tf.Tensor, relations: tf.Tensor) -> tf.Tensor:
        """Every entity as the answer to each query: [B], [B] -> [B, N].

        Unless it `mixes_relations`, a batch that asks for subjects must hold a single relation.
        """
        if self.reciprocal:
            return self._objects(anchors, relations)
        if self.mixes_relations:
            vectors = tf.gather(self.entities, anchors), tf.gather(self.relations, relations % self.relation_count)
            for_objects = (relations < self.relation_count)[:, None]
            queries = tf.where(for_objects, self.model.query(*vectors), _subject_query(self.model, *vectors))
            return self.model.comparison.grid(queries, self.entities)
        return tf.cond(
            relations[0] < self.relation_count,
            lambda: self._objects(anchors, relations),
            lambda: self._subjects(relations[0] - self.relation_count, anchors),
        )

    @cached_property
    def mixes_relations(self) -> bool:
        """Whether subjects, like objects, are asked for with one vector each."""
        return self.reciprocal or _has_subject_query(self.model)

    @cached_property
    def traced_answers(self) -> Callable[..., tf.Tensor]:
        """`answers` as a graph, for calls from Python. It is traced again for each new batch size."""
        return tf.function(self.answers, autograph=False)

    def _objects(self, subjects: tf.Tensor, relations: tf.Tensor) -> tf.Tensor:
        queries = self.model.query(tf.gather(self.entities, subjects), tf.gather(self.relations, relations))
        return self.model.comparison.grid(queries, self.entities)

    def _subjects(self, relation: tf.Tensor, objects: tf.Tensor) -> tf.Tensor:
        """Compare the objects with every entity's query; comparisons are symmetric."""
        count, width = self.entities.shape
        size = min(count, QUERIES_AT_ONCE)
        ids = tf.reshape(tf.range(count + -count % size) % count, [-1, size])
        repeated = tf.gather(self.relations, tf.fill([size], relation))
        queries = tf.map_fn(
            lambda subjects: self.model.query(tf.gather(self.entities, subjects), repeated),
            ids,
            fn_output_signature=tf.float32,
            parallel_iterations=1,
        )
        return self.model.comparison.grid(tf.gather(self.entities, objects), tf.reshape(queries, [-1, width])[:count])


def _subject_query(model: Model, object_: tf.Tensor, relation: tf.Tensor) -> tf.Tensor:
    """Jᵀ (o − c), for a query J s + c: [B, D], [B, D] -> [B, D].

    Compared with s, it gives the score if that is bilinear, or the distance after a translation or a rotation.
    """
    origin = tf.zeros_like(object_)
    with tf.GradientTape() as tape:
        tape.watch(origin)
        constant = model.query(origin, relation)
    return tape.gradient(constant, origin, object_ - constant, unconnected_gradients="zero")


def _has_subject_query(model: Model) -> bool:
    """Tried on short and long vectors rather than declared, so that it stays right when a formula is edited."""
    if model.has_network:
        return False
    random, lengths = np.random.default_rng(0), np.logspace(-2, 2, 5)[:, None, None]
    with eagerly():
        subject, relation, object_ = (
            tf.constant((lengths * random.normal(size=(5, 8, width))).reshape(-1, width), tf.float32)
            for width in (model.entity_width, model.relation_width, model.entity_width)
        )
        expected = model.score(subject, relation, object_).numpy().reshape(5, 8)
        found = model.comparison.pairs(_subject_query(model, object_, relation), subject).numpy().reshape(5, 8)
    return bool(np.all(np.abs(found - expected) <= 1e-4 * np.abs(expected).max(axis=1, keepdims=True)))
