"""Which triples are known, asked in bulk.

With R relations, the id p + R stands for the inverse of p. So a query is an anchor entity and a relation id below 2R:
(s, p, ?) is (s, p), and (?, p, o) is (o, p + R).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..errors import KgembedError

EDGES_PER_LOOKUP = 2  # that can be walked in the time of a binary search


def both_directions(triples: np.ndarray, relation_count: int) -> np.ndarray:
    """[..., 3] -> [2, ..., 3]: the triples (s, p, o), then their inverses (o, p + R, s)."""
    return np.stack([triples, triples[..., ::-1] + np.array([0, relation_count, 0], triples.dtype)])


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every integer of every range, as (number of its range, the integer)."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


class KnownTriples:
    """Triples and their inverses as one sorted array of keys (anchor · 2R + relation) · N + answer."""

    def __init__(self, parts: Sequence[np.ndarray], entity_count: int, relation_count: int) -> None:
        self.entity_count = entity_count
        self.relation_count = relation_count
        self._anchor_stride = 2 * relation_count * entity_count
        if self._anchor_stride * (entity_count + 1) >= 2**63:
            raise KgembedError(
                f"{entity_count:,} entities and {relation_count:,} relations are past the limit: "
                "entities² × relations must stay below 2^62"
            )
        keys = np.concatenate(
            [np.empty(0, np.int64)]
            + [self._key(s, p, o) for s, p, o in (part.T for part in parts)]
            + [self._key(o, p + relation_count, s) for s, p, o in (part.T for part in parts)]
        )
        keys.sort()
        self._keys = _without_repeats(keys)

    def contains(self, triples: np.ndarray) -> np.ndarray:
        """[..., 3] -> bool [...]."""
        keys = self._key(triples[..., 0], triples[..., 1], triples[..., 2])
        if not len(self._keys):
            return np.zeros(keys.shape, bool)
        return self._keys.take(self._keys.searchsorted(keys), mode="clip") == keys

    def answers(self, anchors: np.ndarray, relations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All known answers of the queries, as (number of the query, answer), in that order."""
        first_keys = self._key(anchors, relations, 0)
        owners, positions = expand_ranges(*self._answer_ranges(first_keys))
        return owners, self._keys[positions] - first_keys[owners]

    def drawn_answers(self, anchors: np.ndarray, relations: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """One known answer of each query, drawn evenly, or −1 if it has none."""
        first_keys = self._key(anchors, relations, 0)
        starts, stops = self._answer_ranges(first_keys)
        drawn = self._keys.take(starts + (random.random(starts.shape) * (stops - starts)).astype(int), mode="clip")
        return np.where(stops > starts, drawn - first_keys, -1).astype(np.int32)

    def drawn_neighbours(self, entities: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The other end of one triple of each entity, drawn evenly. Each must have one."""
        starts, stops = self._edge_starts[entities], self._edge_starts[entities + 1]
        drawn = self._keys[starts + (random.random(starts.shape) * (stops - starts)).astype(int)]
        return (drawn % self.entity_count).astype(np.int32)

    def inverses(self, relations: np.ndarray) -> np.ndarray:
        return (relations + self.relation_count) % (2 * self.relation_count)

    def queries(self) -> np.ndarray:
        """The distinct (anchor, relation) pairs that have an answer: [queries, 2]."""
        distinct = _without_repeats(self._keys // self.entity_count)
        pairs = np.empty((len(distinct), 2), np.int32)
        np.divmod(distinct, 2 * self.relation_count, out=(pairs[:, 0], pairs[:, 1]), casting="unsafe")
        return pairs

    def among(self, anchors: np.ndarray, relations: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Which candidates [S, C] answer which queries [S, Q], sheet by sheet: bool [S, Q, C].

        Most candidates have few edges, which are walked. A hub has so many that looking up each query costs less.
        """
        starts, stops = self._edge_starts[candidates], self._edge_starts[candidates + 1]
        is_hub = stops - starts > EDGES_PER_LOOKUP * anchors.shape[1]
        known = self._among_by_walking(anchors, relations, starts, np.where(is_hub, starts, stops))
        sheets, columns = is_hub.nonzero()
        (of_hub, hubs), repeats = np.unique([sheets, candidates[is_hub]], axis=1, return_inverse=True)
        backwards = np.broadcast_arrays(hubs[:, None], self.inverses(relations[of_hub]), anchors[of_hub])
        known[sheets, :, columns] = self.contains(np.stack(backwards, axis=-1))[repeats.ravel()]
        return known

    def _among_by_walking(
        self, anchors: np.ndarray, relations: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> np.ndarray:
        """As `among`, for candidates whose edges are these ranges [S, C] of the keys."""
        (sheets, rows), columns = anchors.shape, starts.shape[1]
        sheet_offsets = np.arange(sheets)[:, None] * self._anchor_stride
        wanted = (self._key(0, self.inverses(relations), anchors) + sheet_offsets).ravel()
        slots, positions = expand_ranges(starts.ravel(), stops.ravel())
        edges = self._keys[positions] % self._anchor_stride + np.repeat(sheet_offsets, columns)[slots]

        # Most edges answer no query. A look at their low bits drops those far faster than a binary search would.
        low_bits = (1 << (16 * len(wanted)).bit_length()) - 1
        is_wanted = np.zeros(low_bits + 1, bool)
        is_wanted[wanted & low_bits] = True
        likely = np.flatnonzero(is_wanted[edges & low_bits])
        slots, edges = slots[likely], edges[likely]

        order = wanted.argsort()
        wanted = wanted[order]
        matched_edges, matched_rows = expand_ranges(wanted.searchsorted(edges), wanted.searchsorted(edges, "right"))
        known = np.zeros((sheets * rows, columns), bool)
        known[order[matched_rows], slots[matched_edges] % columns] = True
        return known.reshape(sheets, rows, columns)

    @cached_property
    def _edge_starts(self) -> np.ndarray:
        """[N + 1]: where each anchor's keys begin."""
        return self._keys.searchsorted(self._key(np.arange(self.entity_count + 1), 0, 0))

    def _answer_ranges(self, first_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the keys of each query begin and end, from the key that it has with answer 0."""
        return self._keys.searchsorted(first_keys), self._keys.searchsorted(first_keys + self.entity_count)

    def _key(self, anchors: np.ndarray | int, relations: np.ndarray | int, answers: np.ndarray | int) -> np.ndarray:
        stride, entities = self._anchor_stride, self.entity_count
        return np.asarray(anchors, np.int64) * stride + np.asarray(relations, np.int64) * entities + answers


def _without_repeats(ordered: np.ndarray) -> np.ndarray:
    """As np.unique, without its sorted copy."""
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered if is_first.all() else ordered[is_first]
