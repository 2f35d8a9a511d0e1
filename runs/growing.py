"""Continuing from a trained model on a graph that has grown."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..data.graph import Graph
from ..data.known import both_directions
from ..errors import UsageError, flag
from ..models.comparisons import DotProduct
from ..models.scorer import QUERIES_AT_ONCE
from ..prediction.trained_model import TrainedModel
from ..training.parameters import Weights
from ..training.recipes import OFF, resolve_settings
from ..training.regularizers import constrained
from ..training.settings import Settings

SHAPE_SETTINGS = ("model", "dim", "reciprocal", "norm", "width", "height")
LEAST_SHARE_OF_EPOCHS = 0.1
NEW_ENTITY_LENGTH = 0.5  # of a typical vector's. Aimed straight at its queries, a longer one would outscore the old.


def grown_settings(old: TrainedModel, model: str, graph: Graph, options: dict[str, Any]) -> Settings:
    """The old model's settings, with as large a share of its epochs as the new triples have of train."""
    if model != old.settings.model:
        raise UsageError(f"--from names a {old.settings.model} model, not {model}")
    prior_epochs = max(old.epoch, old.settings.prior_epochs or 0)
    new_share = 1 - len(old.graph.train) / len(graph.train)
    inherited = OFF | {
        name: value for name, value in old.settings.as_dict().items() if not name.endswith(("model", "_sample"))
    }
    inherited["epochs"] = max(int(prior_epochs * max(new_share, LEAST_SHARE_OF_EPOCHS)), 1)
    settings = resolve_settings(model, graph, options, inherited)
    for name in SHAPE_SETTINGS:
        if getattr(settings, name) != getattr(old.settings, name):
            raise UsageError(f"{flag(name)} cannot change with --from: that model has {getattr(old.settings, name)}")
    return replace(settings, prior_epochs=math.ceil(prior_epochs * (1 - new_share)))


def grown_weights(old: TrainedModel, graph: Graph, settings: Settings) -> Weights:
    """Trained names keep their vectors, and the others start from their neighbours. Ids are those of `grown_graph`."""
    random = np.random.default_rng(settings.seed)
    count, directions = len(graph.relations), 2 if settings.reciprocal else 1
    entities = settings.init_scale * random.standard_normal((len(graph.entities), old.scorer.model.entity_width), "f")
    relations = settings.init_scale * random.standard_normal((directions, count, old.scorer.model.relation_width), "f")
    entities[: len(old.graph.entities)] = old.weights["entities"]
    relations[:, : len(old.graph.relations)] = old.weights["relations"].reshape(
        directions, len(old.graph.relations), -1
    )
    relations = relations.reshape(directions * count, -1)

    edges = both_directions(graph.train, count).reshape(-1, 3)
    is_trained = np.isin(np.arange(len(entities)), old.graph.trained_entities)
    _start_relations(relations, edges[edges[:, 1] < len(relations)], old.graph.trained_relations, count)
    _start_entities(entities, is_trained, relations, edges[is_trained[edges[:, 0]] & ~is_trained[edges[:, 2]]], old)
    if settings.constraint != "none":
        entities = constrained(settings.constraint, entities).numpy()
    return old.weights | {"entities": entities, "relations": relations}


def _start_relations(relations: np.ndarray, edges: np.ndarray, trained: np.ndarray, count: int) -> None:
    """A new relation starts as the mean of the trained ones, each weighted by the anchors that the two share."""
    is_trained = np.isin(np.arange(len(relations)) % count, trained)
    if is_trained.all():
        return
    shape = (len(relations), edges[:, 0].max() + 1)
    anchors = sparse.csr_array((np.ones(len(edges), np.float32), (edges[:, 1], edges[:, 0])), shape).sign()
    _set_means(
        relations, np.flatnonzero(~is_trained), anchors[~is_trained] @ anchors[is_trained].T, relations[is_trained]
    )


def _start_entities(
    entities: np.ndarray, is_trained: np.ndarray, relations: np.ndarray, edges: np.ndarray, old: TrainedModel
) -> None:
    """A new entity starts as the mean of the queries that it answers, over `edges` from trained entities.

    Without reciprocal relations a subject answers no query, and takes its neighbour's own vector.
    """
    if not len(edges):
        return
    model, targets = old.scorer.model, entities[edges[:, 0]]
    askable = np.flatnonzero(edges[:, 1] < len(relations))
    for start in range(0, len(askable), QUERIES_AT_ONCE):
        rows = askable[start : start + QUERIES_AT_ONCE]
        targets[rows] = model.query(targets[rows], relations[edges[rows, 1]])
    new, owners = np.unique(edges[:, 2], return_inverse=True)
    _set_means(entities, new, sparse.csr_array((np.ones(len(edges)), (owners, np.arange(len(edges))))), targets)
    if isinstance(model.comparison, DotProduct):  # there a query gives a direction, but no length
        typical = np.median(np.linalg.norm(entities[is_trained], axis=1))
        entities[new] *= (
            NEW_ENTITY_LENGTH * typical / np.maximum(np.linalg.norm(entities[new], axis=1, keepdims=True), 1e-12)
        )


def _set_means(table: np.ndarray, rows: np.ndarray, weights: sparse.csr_array, vectors: np.ndarray) -> None:
    """table[rows] = the weighted means of `vectors`, for the rows that have any weight."""
    totals = weights.sum(axis=1)
    table[rows[totals > 0]] = (weights @ vectors)[totals > 0] / totals[totals > 0, None]
