"""Sets of entities to draw false answers from. Relation ids follow `data/known.py`."""

from collections.abc import Sequence

import numpy as np

from ..data.known import KnownTriples, expand_ranges

NO_CANDIDATE = -1


class Pools:
    """For each of the 2R relation ids, the entities that may stand as its false answer."""

    def __init__(self, pools: Sequence[np.ndarray], pool_of_relation: np.ndarray) -> None:
        sizes = np.array([len(pool) for pool in pools])
        self.sizes = sizes[pool_of_relation]
        self._starts = (np.cumsum(sizes) - sizes)[pool_of_relation]
        self._members = np.concatenate([*pools, [NO_CANDIDATE]]).astype(np.int32)

    def draw(self, relations: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """One entity for each relation id, uniformly from its pool, or NO_CANDIDATE if that is empty."""
        sizes = self.sizes[relations]
        places = (random.random(relations.shape) * sizes).astype(np.int64)
        return np.where(sizes > 0, self._member(relations, places), NO_CANDIDATE).astype(np.int32)

    def _member(self, relations: np.ndarray, places: np.ndarray) -> np.ndarray:
        return self._members[self._starts[relations] + places]


class ComplementPools(Pools):
    """All of `entities` but each relation's own sorted set. The complements, 2R × N in all, are never listed."""

    def __init__(self, excluded: Sequence[np.ndarray], entities: np.ndarray) -> None:
        self._entities = entities
        counts = np.array([len(each) for each in excluded])
        self.sizes, self._starts = len(entities) - counts, np.cumsum(counts) - counts
        # For each excluded entity, how many members come before it; relations are laid end to end.
        self._members_before = np.concatenate(
            [
                relation * (len(entities) + 1) + entities.searchsorted(each) - np.arange(len(each))
                for relation, each in enumerate(excluded)
            ]
        )

    def _member(self, relations: np.ndarray, places: np.ndarray) -> np.ndarray:
        keys = relations.astype(np.int64) * (len(self._entities) + 1) + places
        skipped = self._members_before.searchsorted(keys, "right") - self._starts[relations]
        return self._entities.take(places + skipped, mode="clip")


class PopularDraw:
    """Draws of which a share follow the entities' degrees: hubs are the hard false answers, yet seldom drawn evenly.

    Weighing each by (its chance in an even draw) / (its chance here) leaves the expected loss as it was.
    """

    def __init__(self, train: np.ndarray, entity_count: int, share: float) -> None:
        self._train, self._share = train, share
        degrees = np.stack([np.bincount(train[:, column], minlength=entity_count) for column in (2, 0)])
        mean_degree = len(train) / np.count_nonzero(degrees.any(axis=0))
        self._weights = (1 / (1 - share + share * degrees / mean_degree)).astype(np.float32)

    def mixed(self, even: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """From even draws of objects and of subjects [steps, 2, G, C]: the draws, and their weights."""
        sides = np.arange(2)[:, None, None]
        popular = self._train[random.integers(len(self._train), size=even.shape), 2 - 2 * sides]
        drawn = np.where(random.random(even.shape) < self._share, popular, even)
        return drawn, self._weights[sides, drawn]


def known_in_pool(known: KnownTriples, anchors: np.ndarray, relations: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """As `KnownTriples.among`, for sheets of one relation each [S]: anchors [S, Q], drawn [S, C] -> bool [S, Q, C].

    A relation's pool is often a few hubs, so this walks only that relation's edges, and once for each distinct draw.
    """
    sheet_offsets = np.arange(len(anchors))[:, None] * known.entity_count
    distinct, places = np.unique(drawn + sheet_offsets, return_inverse=True)
    sheets, candidates = np.divmod(distinct, known.entity_count)
    owners, neighbours = known.answers(candidates, known.inverses(relations)[sheets])
    neighbours += sheet_offsets[sheets[owners], 0]

    wanted = (anchors + sheet_offsets).ravel()
    order = wanted.argsort()
    wanted = wanted[order]
    edges, rows = expand_ranges(wanted.searchsorted(neighbours), wanted.searchsorted(neighbours, "right"))
    is_known = np.zeros((len(distinct), anchors.shape[1]), bool)
    is_known[owners[edges], order[rows] % anchors.shape[1]] = True
    return np.ascontiguousarray(is_known[places.reshape(drawn.shape)].swapaxes(1, 2))
