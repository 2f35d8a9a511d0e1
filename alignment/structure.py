"""What the neighbours of two entities say about their being the same, given anchors: the pairs believed so far."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .links import Links, shared_neighbours
from .vectors import among_best, find, pair_keys, paired_products, projected, ranks_within, unit

CANDIDATES = 6  # for each entity
MAX_PROPOSALS = 256  # pairs that one anchor proposes at once

_IMAGINED = 2  # links that bear out the relations' names, before any is seen
_SKETCH_WIDTH = 192
_FEW_ANCHORS = 50
_MAX_SURPRISE = 8


@dataclass(frozen=True)
class _Anchored:
    """The links of one side whose neighbour is in an anchor, sorted by entity and anchor."""

    all: Links
    links: np.ndarray
    keys: np.ndarray  # entity and anchor
    beliefs: np.ndarray

    @classmethod
    def of(cls, links: Links, nodes: np.ndarray, beliefs: np.ndarray) -> "_Anchored":
        anchor_of = np.full(1 + max(links.ends[:, 1].max(initial=0), nodes.max(initial=0)), -1)
        anchor_of[nodes] = np.arange(len(nodes))
        anchors = anchor_of[links.ends[:, 1]]
        kept = np.flatnonzero(anchors >= 0)
        keys = links.ends[kept, 0] << 32 | anchors[kept]
        order = keys.argsort()
        return cls(links, kept[order], keys[order], beliefs[anchors[kept[order]]])

    @property
    def entities(self) -> np.ndarray:
        return self.keys >> 32

    @property
    def anchors(self) -> np.ndarray:
        return self.keys & 0xFFFFFFFF

    @property
    def weights(self) -> np.ndarray:
        """An anchor that many share says less."""
        return self.beliefs / np.log(2 + self.all.popularity[self.links])

    def by_entity(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.entities, values, self.all.entity_count)


@dataclass(frozen=True)
class _Shared:
    """The anchors that pairs share. Each gives a run of edge pairs: every left edge with every right one."""

    owners: np.ndarray  # [shared]: the pair
    places: tuple[np.ndarray, np.ndarray]  # [shared], in each side's _Anchored
    runs: np.ndarray  # [edge pairs]: the shared anchor
    edges: tuple[np.ndarray, np.ndarray]  # [edge pairs]
    roles: tuple[np.ndarray, np.ndarray]  # [edge pairs]

    def best(self, values: np.ndarray) -> np.ndarray:
        """[edge pairs] -> [shared]."""
        best = np.zeros(len(self.owners))
        np.maximum.at(best, self.runs, values)
        return best


class Structure:
    """`anchors` [n, 2] are one-to-one. Those of attribute values stand last, and `likeness` compares roles' names."""

    def __init__(
        self, links: tuple[Links, Links], anchors: np.ndarray, beliefs: np.ndarray, likeness: sparse.csr_array
    ) -> None:
        self._links, self._anchor_count = links, len(anchors)
        self._sides = tuple(_Anchored.of(each, nodes, beliefs) for each, nodes in zip(links, anchors.T, strict=True))
        is_entity = anchors[:, 0] < links[0].entity_count
        self._matched, self._beliefs = anchors[is_entity], beliefs[is_entity]
        shared = self._shared(self._matched)
        self._learn_roles(shared, likeness)
        self._surprises = [self._surprise_of_absence(side, shared) for side in (0, 1)]

    def candidates(self, wanted: list[np.ndarray]) -> np.ndarray:
        """Pairs of `wanted` entities that share an anchor which few others have in that role, or at all."""
        by_role, by_anchor = [], []
        for side, is_wanted, roles in zip(self._sides, wanted, (self._counterparts, None), strict=True):
            kept = is_wanted[side.entities]
            entities, anchors = side.entities[kept], side.anchors[kept]
            places, edges = side.all.edges_of(side.links[kept])
            role = side.all.roles[edges] if roles is None else roles[side.all.roles[edges]]
            places, role = places[role >= 0], role[role >= 0]
            by_role.append((entities[places], anchors[places] * self._links[1].role_count + role))
            by_anchor.append((entities, anchors))
        votes = (self._votes(*by_role) + 0.5 * self._votes(*by_anchor)).tocoo()
        pairs = np.stack([votes.row, votes.col], axis=1).astype(np.int64)
        sizes = self._links[0].degrees[votes.row] * self._links[1].degrees[votes.col]
        return pairs[among_best(pairs, votes.data / sizes**0.25, CANDIDATES)]

    def sketch(self, number: int, entities: np.ndarray) -> np.ndarray:
        """Vectors of one side's entities, whose products with the other's are about the share of common anchors."""
        side = self._sides[number]
        shape = side.all.entity_count, self._anchor_count + 1
        held = sparse.csr_array((side.weights.astype(np.float32), (side.entities, side.anchors)), shape)
        return projected(unit(held[entities]), _SKETCH_WIDTH)

    def features(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        shared, (left, right) = self._shared(pairs), self._links
        beliefs = self._sides[0].beliefs[shared.places[0]]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(shared.owners, values, len(pairs))

        found, places = find(pair_keys(np.stack(shared.roles, axis=1)), self._role_pairs)
        fit = np.zeros(len(shared.runs))
        fit[found] = self._fits[places]
        rivals = np.sqrt(left.fellows[shared.edges[0]] * right.fellows[shared.edges[1]])
        shares, missed = [], []
        for side, places, surprises, ids in zip(self._sides, shared.places, self._surprises, pairs.T, strict=True):
            weights = side.weights
            shares.append(total(weights[places]) / (side.by_entity(weights)[ids] + 0.2))
            missed.append((side.by_entity(surprises)[ids] - total(surprises[places])).clip(0))
        pointed = total(beliefs * shared.best(fit / rivals))
        return {
            "shared": np.log1p(total(beliefs)),
            "singled_out": np.log1p(pointed),
            "narrowed_down": np.log1p(30 * pointed),
            "smaller_share": np.minimum(*shares),
            "larger_share": np.maximum(*shares),
            "fewer_missed": np.log1p(np.minimum(*missed)),
            "more_missed": np.log1p(np.maximum(*missed)),
            "contradicted": np.minimum(*missed).clip(0, _MAX_SURPRISE) * np.exp(-2 * total(beliefs)),
            "other_roles": self._role_gaps(pairs),
            "other_degree": self._degree_gaps(pairs),
        }

    def _shared(self, pairs: np.ndarray) -> _Shared:
        left, right = self._sides
        owners, left_places, right_places = shared_neighbours(left.keys, right.keys, pairs)
        runs, left_edges = left.all.edges_of(left.links[left_places])
        repeats, right_edges = right.all.edges_of(right.links[right_places[runs]])
        edges = left_edges[repeats], right_edges
        roles = left.all.roles[edges[0]], right.all.roles[edges[1]]
        return _Shared(owners, (left_places, right_places), runs[repeats], edges, roles)

    def _learn_roles(self, shared: _Shared, likeness: sparse.csr_array) -> None:
        """Two roles fit as far as a link with one of them, if the other graph has that link, has the other there."""
        weights = self._beliefs[shared.owners] * self._sides[0].beliefs[shared.places[0]]
        together = sparse.csr_array((weights[shared.runs], shared.roles), shape=likeness.shape)
        together.data = (together.data - 1).clip(0)  # or a link would vouch for itself
        together = together + _IMAGINED * likeness
        together.sum_duplicates()
        together = together.tocoo()
        counts = []
        for side, places, roles in zip(self._sides, shared.places, (together.row, together.col), strict=True):
            owners, edges = side.all.edges_of(side.links[places])
            counts.append(np.bincount(side.all.roles[edges], weights[owners], side.all.role_count)[roles] + _IMAGINED)
        self._role_pairs = pair_keys(np.stack([together.row, together.col], axis=1))
        self._fits = together.data / np.minimum(*counts)
        is_best = ranks_within(together.row, together.data / np.sqrt(counts[1])) == 0
        self._counterparts = np.full(likeness.shape[0], -1)
        self._counterparts[together.row[is_best]] = together.col[is_best]

    def _surprise_of_absence(self, number: int, shared: _Shared) -> np.ndarray:
        """For each anchored link, -log of the chance that a true partner lacks it, by the record of its roles."""
        side = self._sides[number]
        trials = np.bincount(self._matched[:, number], self._beliefs, side.all.entity_count)[side.entities]
        trials = trials * side.beliefs
        successes = np.bincount(shared.places[number], trials[shared.places[number]], len(trials))
        places, edges = side.all.edges_of(side.links)
        roles = side.all.roles[edges]
        rates = _rates(roles, successes[places], trials[places], side.all.role_count)
        surprises = np.zeros(len(trials))
        np.maximum.at(surprises, places, -np.log1p(-rates[roles]))
        return surprises * side.beliefs

    def _role_gaps(self, pairs: np.ndarray) -> np.ndarray:
        """How unusual it is for one entity's roles to go with the other's, as a city's do not with a person's."""
        left, right = (each.role_vectors for each in self._links)
        sources, targets = left[self._matched[:, 0]], right[self._matched[:, 1]]
        mapping = np.linalg.solve(sources.T @ sources + np.eye(left.shape[1], dtype=np.float32), sources.T @ targets)
        expected = unit(left @ mapping)
        return self._beyond_usual(*(-paired_products(expected, right, each) for each in (pairs, self._matched)))

    def _degree_gaps(self, pairs: np.ndarray) -> np.ndarray:
        left, right = (np.log1p(each.degrees) for each in self._links)
        gaps, usual = (left[each[:, 0]] - right[each[:, 1]] for each in (pairs, self._matched))
        shift = usual.sum() / max(len(usual), 1)
        return self._beyond_usual(abs(gaps - shift), abs(usual - shift))

    def _beyond_usual(self, gaps: np.ndarray, usual: np.ndarray) -> np.ndarray:
        return (gaps * len(usual) - usual.sum()) / (len(usual) + _FEW_ANCHORS)

    def _votes(self, left: tuple[np.ndarray, np.ndarray], right: tuple[np.ndarray, np.ndarray]) -> sparse.csr_array:
        """Each side's (entities, groups) -> [left, right entities]: Σ 1 / √(size of the group on each side)."""
        groups, numbers = np.unique(np.concatenate([left[1], right[1]]), return_inverse=True)
        members = np.split(numbers, [len(left[1])])
        sizes = np.prod([np.bincount(each, minlength=len(groups)) for each in members], axis=0)
        matrices = []
        for (entities, _), each, links in zip((left, right), members, self._links, strict=True):
            kept = (sizes[each] > 0) & (sizes[each] <= MAX_PROPOSALS)
            weights = sizes[each[kept]].astype(np.float32) ** -0.25
            matrices.append(
                sparse.csr_array((weights, (entities[kept], each[kept])), (links.entity_count, len(groups)))
            )
        return matrices[0] @ matrices[1].T


def _rates(groups: np.ndarray, successes: np.ndarray, trials: np.ndarray, count: int) -> np.ndarray:
    """Each group's rate of success, drawn towards that of all groups where it has few trials."""
    overall = (successes.sum() + 1) / (trials.sum() + 4)
    rates = (np.bincount(groups, successes, count) + 4 * overall) / (np.bincount(groups, trials, count) + 4)
    return rates.clip(0, 0.99)
