"""The best-connected entities on a plane, where those with like vectors lie close."""

from dataclasses import dataclass

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale, normalize
from threadpoolctl import threadpool_limits

from ..data.graph import Graph
from ..data.known import both_directions
from ..data.statistics import entity_degrees

MOST_POINTS, MOST_ROLES = 1000, 9
CAPTION_ROOM = (0.13, 0.045)  # of the map's width and height


@dataclass(frozen=True)
class Point:
    name: str
    x: float  # from 0 to 1, as is y
    y: float
    role: int  # its place in `EntityMap.roles`, or past their end
    captioned: bool


@dataclass(frozen=True)
class EntityMap:
    points: list[Point]
    roles: list[tuple[str, str]]  # ("subject" or "object", relation)


def map_entities(graph: Graph, vectors: np.ndarray) -> EntityMap:
    degrees = entity_degrees(graph.train, len(graph.entities))
    shown = np.argsort(-degrees, kind="stable")[: min(MOST_POINTS, np.count_nonzero(degrees))]
    places = _places(vectors[shown])
    roles, role_of, counts = np.unique(_main_roles(graph, shown), return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")
    columns = (shown.tolist(), places.tolist(), commonest.argsort()[role_of].tolist(), _have_room(places))
    points = [
        Point(graph.entities[entity], x, y, min(role, MOST_ROLES), captioned)
        for entity, (x, y), role, captioned in zip(*columns, strict=True)
    ]
    ends_and_relations = (divmod(role, len(graph.relations)) for role in roles[commonest[:MOST_ROLES]])
    return EntityMap(points, [(("subject", "object")[end], graph.relations[p]) for end, p in ends_and_relations])


def _places(vectors: np.ndarray) -> np.ndarray:
    """t-SNE of the vectors' directions, since their lengths mostly follow the degree: [n, D] -> [n, 2] in [0, 1]."""
    if len(vectors) < 3:
        return np.eye(2)[: len(vectors)]
    perplexity = min(30, (len(vectors) - 1) / 3)
    projection = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
    with threadpool_limits(1):  # its many short steps take far longer when threads wait for a busy core
        return minmax_scale(projection.fit_transform(normalize(vectors - vectors.mean(axis=0))))


def _main_roles(graph: Graph, entities: np.ndarray) -> np.ndarray:
    """The relation id that each entity most often anchors in train; p + R stands for being an object of p."""
    touching = graph.train[np.isin(graph.train[:, [0, 2]], entities).any(axis=1)]
    anchors, roles, _ = both_directions(touching, len(graph.relations)).reshape(-1, 3).T
    stride = 2 * len(graph.relations)
    keys, counts = np.unique(anchors.astype(np.int64) * stride + roles, return_counts=True)
    keys = keys[np.lexsort((-counts, keys // stride))]
    return keys[(keys // stride).searchsorted(entities)] % stride


def _have_room(places: np.ndarray) -> list[bool]:
    """Which points get a caption: each, in order, that is not too near one that has."""
    captioned = np.zeros(len(places), bool)
    for index, place in enumerate(places):
        captioned[index] = (np.abs(places[captioned] - place) > CAPTION_ROOM).any(axis=1).all()
    return captioned.tolist()
