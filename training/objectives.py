"""The loss of a step, for each kind of batch.

Dimension letters: B triples, K false triples of each, G groups, Q queries and C candidates of each.
A weight of 0 marks a row that only fills up a batch, or that has no false triple.
"""

import math

from ..backend import fused, fused_loss, tf
from ..data.graph import Graph
from .losses import Rows, row_losses
from .parameters import Parameters
from .regularizers import penalty, penalty_shares

Batch = dict[str, tf.Tensor]


class Objective:
    def __init__(self, parameters: Parameters, graph: Graph) -> None:
        self.parameters, self.model, self.settings = parameters, parameters.model, parameters.settings
        self.entity_count, self.relation_count = len(graph.trained_entities), len(graph.relations)
        weight, shares = self.settings.regularizer_weight or 0, penalty_shares(self.settings.regularizer, self.model)
        self._penalty_weights = {part: weight * share for part, share in shares.items()}

    def __call__(self, batch: Batch) -> tf.Tensor:
        """The mean over the batch's rows. Dividing the weights, not the sum, spares a pass over the gradients."""
        rows = math.prod(batch["weights"].shape)
        batch = batch | {name: batch[name] / rows for name in batch.keys() & {"weights", "uses", "candidate_uses"}}
        if self.settings.training_mode != "1-to-1":
            return self._grid(batch)
        return self._shared(batch) if self.settings.shared else self._per_triple(batch)

    def _shared(self, batch: Batch) -> tf.Tensor:
        """triples [G, Q, 3]; then, for objects and for subjects: weights [2, G, Q], known [2, G, Q, C], and
        candidates and candidate_weights [2, G, C].
        """
        subjects, predicates, objects = tf.unstack(batch["triples"], axis=-1)
        mirror_ids = [batch["mirrors"]] if "mirrors" in batch else []
        ends, candidates, *mirrors = self._entities(tf.stack([subjects, objects]), batch["candidates"], *mirror_ids)
        relations = self._relations(predicates)
        answers, weights = tf.reverse(ends, [0]), batch["weights"]
        misnamed = [(ends[..., None, :], self._relations(batch["predicates"]))] if "predicates" in batch else []
        queries, *by_predicate = self._queries((ends, relations), *misnamed)
        true = self.model.comparison.pairs(queries, answers)
        false = self.model.comparison.grid(queries, candidates)
        known, false_weights = batch["known"], batch["candidate_weights"][:, :, None]
        if "near" in batch:
            false, known, false_weights = self._with_near(batch, queries, false, known, false_weights)
        loss = self._sampled(true, false, known, weights, false_weights)
        by_predicate = [self.model.comparison.pairs(each, answers[..., None, :]) for each in by_predicate]
        loss += self._false_predicates(batch, true, by_predicate, weights)
        if self.settings.loop_weight:  # loop_known [2, G, Q, 1]
            loops = self.model.comparison.pairs(queries, ends)[..., None]
            loss += self._sampled(true, loops, batch["loop_known"], self.settings.loop_weight * weights, mass=(1.0, 1))
        if mirrors:  # mirrors, mirror_known [2, G, Q]. A symmetric model cannot make them false, only rank them lower.
            behind = tf.nn.softplus(self.model.comparison.pairs(queries, *mirrors) - true)
            loss += self.settings.mirror_weight * tf.reduce_sum(tf.where(batch["mirror_known"], 0.0, weights) * behind)
        if self.settings.relation_weight:
            loss += self.settings.relation_weight * self._all_relations(ends, predicates, answers, weights)
        # Each end is the anchor of one query and the answer to the other.
        loss += self._penalty("entity", ends, tf.reduce_sum(weights, axis=0, keepdims=True))
        return loss + self._penalty("query", queries, weights) + self._relation_penalty(predicates, weights)

    def _per_triple(self, batch: Batch) -> tf.Tensor:
        """triples [B, 3], weights [B], false [B, K, 3], known [B, K]."""
        triples = batch["triples"]
        parts = [triples[:, None], batch["false"]]
        if "predicates" in batch:
            others = batch["predicates"]
            subjects, objects = (tf.broadcast_to(triples[:, end, None], others.shape) for end in (0, 2))
            parts.append(tf.stack([subjects, others, objects], axis=-1))
        # Ids are joined and scores are cut, which costs far less than joining and cutting vectors.
        subjects, predicates, objects = tf.unstack(tf.concat(parts, axis=1), axis=-1)
        directions = [[subjects, objects], [objects, subjects]] if self.settings.reciprocal else [[subjects], [objects]]
        anchors, answers = self._entities(*map(tf.stack, directions))
        relations = self._relations(predicates)
        (queries,) = self._queries((anchors, relations))
        scores = self.model.comparison.pairs(queries, answers)
        true, false, *by_predicate = tf.split(scores, [part.shape[1] for part in parts], axis=-1)
        weights = tf.stack([batch["weights"] / scores.shape[0]] * scores.shape[0])
        loss = self._sampled(true, false, batch["known"], weights)
        loss += self._false_predicates(batch, true, by_predicate, weights)
        if self.settings.regularizer_weight:
            (ends,) = self._entities(tf.stack([triples[:, 0], triples[:, 2]]))
            loss += self._penalty("entity", ends, tf.reduce_sum(weights, axis=0))
            loss += self._penalty("query", queries[:, :, 0], weights)
        return loss + self._relation_penalty(triples[:, 1], weights)

    def _grid(self, batch: Batch) -> tf.Tensor:
        """[G, Q]: anchors, relations, weights, uses. [G, C]: candidates, candidate_mask, candidate_uses. And known."""
        anchors, candidates = self._entities(batch["anchors"], batch["candidates"])
        if self.settings.training_mode == "N-to-1" and not self.settings.reciprocal:
            relations = self.parameters.relations.lookup(batch["relations"] - self.relation_count)
            (queries,), query_uses = self._queries((candidates, relations[:, :1])), batch["candidate_uses"]
            scores = self.model.comparison.grid(anchors, queries)
        else:
            relations = self.parameters.relations.lookup(batch["relations"])
            (queries,), query_uses = self._queries((anchors, relations)), batch["uses"]
            scores = self.model.comparison.grid(queries, candidates)
        mass = (self.settings.false_mass or 1) * scores.shape[-1] / self.entity_count

        @fused_loss
        def total(
            scores: tf.Tensor, offset: tf.Tensor, known: tf.Tensor, counted: tf.Tensor, weights: tf.Tensor
        ) -> tf.Tensor:
            logits, true = _flat(scores) + offset, tf.cast(known, tf.float32) * counted
            return self._summed(Rows(logits, _flat(true), logits, _flat(counted - true), mass), weights)

        weights, counted = batch["weights"], batch["candidate_mask"][:, None]
        loss = total(scores, self.parameters.offset, known=batch["known"], counted=counted, weights=weights)
        # A vector is penalised once for each true triple that it is part of.
        loss += self._penalty("entity", anchors, batch["uses"]) + self._penalty("relation", relations, batch["uses"])
        loss += self._penalty("entity", candidates, batch["candidate_uses"])
        return loss + self._penalty("query", queries, query_uses)

    def _with_near(
        self, batch: Batch, queries: tf.Tensor, false: tf.Tensor, known: tf.Tensor, false_weights: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The scores [2, G, Q, C] of shared candidates, and their masks, joined by near and near_known [2, G, Q, K].

        The C still stand for all entities together, and each of the K counts once more, as `near_weight` entities.
        """
        (near,) = self._entities(batch["near"])
        scores = fused(self.model.comparison.pairs)(queries[..., None, :], near)
        shared, own = false.shape[-1], scores.shape[-1]
        share = self.settings.near_weight / self.entity_count
        shares = [false_weights / shared, tf.fill([*false_weights.shape[:-1], own], share)]
        joined = tf.concat([false, scores], -1), tf.concat([known, batch["near_known"]], -1)
        return *joined, tf.concat(shares, -1) * (shared + own)

    def _false_predicates(
        self, batch: Batch, true: tf.Tensor, false: list[tf.Tensor], weights: tf.Tensor
    ) -> tf.Tensor | float:
        """predicates, predicate_known [..., K], if there are any. Together they weigh as much as the true triple."""
        mass = (1.0, self.relation_count)
        return sum(self._sampled(true, each, batch["predicate_known"], weights, mass=mass) for each in false)

    def _all_relations(
        self, anchors: tf.Tensor, predicates: tf.Tensor, answers: tf.Tensor, weights: tf.Tensor
    ) -> tf.Tensor:
        """−log softmax of each triple's relation among all relations and their inverses (Chen et al. 2021)."""
        relations = self.parameters.relations.lookup(tf.range(2 * self.relation_count))
        scores = self.model.comparison.grid(self.model.relation_query(_flat(anchors), _flat(answers)), relations)
        labels = tf.reshape(tf.stack([predicates, predicates + self.relation_count]), [-1])
        return tf.reduce_sum(tf.reshape(weights, [-1]) * tf.nn.sparse_softmax_cross_entropy_with_logits(labels, scores))

    def _sampled(
        self,
        true: tf.Tensor,
        false: tf.Tensor,
        known: tf.Tensor,
        weights: tf.Tensor,
        false_weights: tf.Tensor | float = 1.0,
        mass: tuple[float, int] | None = None,
    ) -> tf.Tensor:
        """The summed loss of scores [...] against scores [..., C], less those that are known to be true.

        `mass` is what the C weigh together, and how many they stand for.
        """
        weight, population = mass or (self.settings.false_mass or 1.0, self.entity_count)

        @fused_loss
        def total(
            true: tf.Tensor,
            false: tf.Tensor,
            offset: tf.Tensor,
            known: tf.Tensor,
            false_weights: tf.Tensor,
            weights: tf.Tensor,
        ) -> tf.Tensor:
            true = tf.reshape(true, [-1, 1]) + offset
            mask = _flat(tf.broadcast_to(tf.where(known, 0.0, false_weights), false.shape))
            rows = Rows(true, tf.ones_like(true), _flat(false) + offset, mask, weight, population / false.shape[-1])
            return self._summed(rows, weights)

        return total(true, false, self.parameters.offset, known=known, false_weights=false_weights, weights=weights)

    def _summed(self, rows: Rows, weights: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.reshape(weights, [-1]) * row_losses(rows, self.settings))

    def _entities(self, *ids: tf.Tensor) -> list[tf.Tensor]:
        """The vectors for each array of ids, from one lookup."""
        vectors = self.parameters.entities.lookup(tf.concat([tf.reshape(each, [-1]) for each in ids], axis=0))
        return _in_shapes(vectors, [each.shape for each in ids])

    def _relations(self, predicates: tf.Tensor) -> tf.Tensor:
        """[...] -> [directions, ..., D]."""
        return self.parameters.relations.lookup(self._relation_ids(predicates))

    def _relation_ids(self, predicates: tf.Tensor) -> tf.Tensor:
        return tf.stack([predicates, predicates + self.relation_count] if self.settings.reciprocal else [predicates])

    def _queries(self, *pairs: tuple[tf.Tensor, tf.Tensor]) -> list[tf.Tensor]:
        """The model's queries, with dropout, for each (anchors, relations) whose leading axes broadcast.

        All go through the model at once, because a batch norm must not be able to tell the true from the false.
        """
        shapes = [tf.broadcast_static_shape(anchors.shape[:-1], relations.shape[:-1]) for anchors, relations in pairs]
        inputs = (
            tf.concat(
                [_flat(tf.broadcast_to(x, [*shape, x.shape[-1]])) for x, shape in zip(side, shapes, strict=True)], 0
            )
            for side in zip(*pairs, strict=True)
        )
        return _in_shapes(self.model.query(*(self.model.dropout(x, self.settings.dropout) for x in inputs)), shapes)

    def _penalty(self, part: str, vectors: tf.Tensor, weights: tf.Tensor) -> tf.Tensor | float:
        if not self._penalty_weights[part]:
            return 0.0
        penalties = tf.reshape(penalty(self.settings.regularizer, self.model, _flat(vectors)), vectors.shape[:-1])
        return self._penalty_weights[part] * tf.reduce_sum(weights * penalties)

    def _relation_penalty(self, predicates: tf.Tensor, weights: tf.Tensor) -> tf.Tensor | float:
        """Σ weights · penalty(relation), for predicates [...] and weights [directions, ...].

        A batch has far fewer relations than triples, so each is taken once, with the sum of its weights.
        """
        ids, rows = tf.reshape(self._relation_ids(predicates), [-1]), self.relation_count * weights.shape[0]
        sums = tf.math.unsorted_segment_sum(tf.reshape(weights, [-1]), ids, rows)
        uses, heaviest = tf.math.top_k(sums, min(rows, ids.shape[0]))  # unlike tf.unique, this has a fixed shape
        used = tf.where(uses > 0, heaviest, ids[0])  # Adam would move any row that is looked up
        return self._penalty("relation", self.parameters.relations.lookup(used), uses)


def _flat(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1, values.shape[-1]])


def _in_shapes(vectors: tf.Tensor, shapes: list[tf.TensorShape]) -> list[tf.Tensor]:
    """[n, D] -> [*shape, D] for each shape."""
    width = vectors.shape[-1]
    # The parts of a flat tensor share its memory.
    parts = tf.split(tf.reshape(vectors, [-1]), [math.prod(shape) * width for shape in shapes])
    return [tf.reshape(part, [*shape, width]) for part, shape in zip(parts, shapes, strict=True)]
