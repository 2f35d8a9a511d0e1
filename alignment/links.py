"""A graph as the links around each entity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.known import both_directions, expand_ranges
from .vectors import find, incidence, pair_keys, pairs_of, projected, unit

_ROLE_WIDTH = 64


@dataclass(frozen=True)
class Links:
    """An edge is an entity, a role and a neighbour. The edges between one entity and one neighbour are a link.

    With R relations, the role p is that of a subject of p, and p + R that of an object. Further roles are attributes,
    and further neighbours their values. Edges and links are sorted by entity, then by neighbour.
    """

    entity_count: int
    role_count: int
    ends: np.ndarray  # [links, 2]: entity, neighbour
    starts: np.ndarray  # [links + 1]: of each link's edges
    roles: np.ndarray  # [edges]

    @classmethod
    def of(cls, triples: np.ndarray, entity_count: int, relation_count: int, attributes: np.ndarray) -> "Links":
        """`attributes` [n, 3] are (entity, predicate, value), with predicates and values numbered from 0."""
        edges = both_directions(triples[triples[:, 0] != triples[:, 2]], relation_count).reshape(-1, 3)
        edges = np.concatenate([edges, attributes + np.array([0, 2 * relation_count, entity_count])])
        keys = pair_keys(edges[:, ::2])
        order = keys.argsort(kind="stable")
        keys, starts = np.unique(keys[order], return_index=True)
        role_count = 2 * relation_count + attributes[:, 1].max(initial=-1) + 1
        return cls(entity_count, role_count, pairs_of(keys), np.append(starts, len(edges)), edges[order, 1])

    def edges_of(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(place in `links`, edge) for each of their edges."""
        return expand_ranges(self.starts[links], self.starts[links + 1])

    @cached_property
    def edge_links(self) -> np.ndarray:
        return np.arange(len(self.ends)).repeat(np.diff(self.starts))

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.ends[:, 0], minlength=self.entity_count)

    @cached_property
    def popularity(self) -> np.ndarray:
        """For each link, how many entities have its neighbour."""
        return np.bincount(self.ends[:, 1])[self.ends[:, 1]]

    @cached_property
    def fellows(self) -> np.ndarray:
        """For each edge, how many entities have its neighbour in its role."""
        keys = self.ends[self.edge_links, 1] * self.role_count + self.roles
        _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return sizes[groups]

    @cached_property
    def role_vectors(self) -> np.ndarray:
        """For each entity, a unit vector of the roles that it has."""
        held = incidence(self.ends[self.edge_links, 0], self.roles, (self.entity_count, self.role_count))
        return unit(projected(held.sign(), _ROLE_WIDTH))


def shared_neighbours(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sorted keys of (entity, anchor) for each side -> (pair, place in left, place in right) of what a pair shares."""
    keys = (left, right)
    bounds = [
        each.searchsorted(np.arange(ids.max(initial=0) + 2) << 32) for each, ids in zip(keys, pairs.T, strict=True)
    ]
    sizes = np.stack([np.diff(each)[ids] for each, ids in zip(bounds, pairs.T, strict=True)])
    found = []
    for side in (0, 1):  # the one with fewer neighbours asks, so that a hub costs no more than its candidates
        asking = np.flatnonzero((sizes.argmin(axis=0) == side) & (sizes[side] > 0))
        for block in np.array_split(asking, 1 + sizes[side, asking].sum() // 2**20):
            ids = pairs[block, side]
            owners, places = expand_ranges(bounds[side][ids], bounds[side][ids + 1])
            hits, others = find(pairs[block, 1 - side][owners] << 32 | keys[side][places] & 0xFFFFFFFF, keys[1 - side])
            found.append((block[owners[hits]], *(places[hits], others)[:: 1 - 2 * side]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))
