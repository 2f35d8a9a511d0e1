"""What the encoder reads: frozen text vectors, and each entity's fixed neighbours. Left entities come first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...data.graph import Graph
from ..encoding import Encoder
from ..identifiers import comparable_texts
from ..naming import folded
from ..ngrams import ngram_vectors
from ..settings import IcleaSettings
from ..sides import Side
from ..vectors import incidence, pair_keys, principal_axes, projected, unit

PADDING = -1
DESCRIPTION_LENGTH = 512  # characters
_NGRAM_WIDTH = 768


class Features(NamedTuple):
    """float16, so that a checkpoint can hold them exactly."""

    entities: np.ndarray  # x = n ‖ s·c: [entities, 2d], or [entities, d] if no entity has a description
    relations: np.ndarray  # r: [relations, d]


class Batch(NamedTuple):
    """B entities with K neighbour slots each. Every vector that they need stands here once."""

    entities: np.ndarray  # x: [distinct entities, width]
    slots: np.ndarray  # [B, 1 + K] into those, the entity itself first
    is_filled: np.ndarray  # [B, 1 + K]
    relation_ids: np.ndarray  # [distinct relations]
    relations: np.ndarray  # r: [distinct relations, d]
    sets: np.ndarray  # [B, K]: the number of each slot's set of relations, R_j
    members: np.ndarray  # [members, 2]: a set and one of its relations, sorted


@dataclass(frozen=True)
class Inputs:
    features: Features
    left_count: int
    neighbours: np.ndarray  # [entities, K], with PADDING
    sets: np.ndarray  # [entities, K]: rows of `members`
    members: sparse.csr_array  # [distinct sets, relations]

    @classmethod
    def of(cls, features: Features, left: Graph, right: Graph, slots: int) -> "Inputs":
        """Triples are taken in a shuffled order: that of a benchmark's files may give its answer away."""
        offsets = np.array([len(left.entities), len(left.relations), len(left.entities)])
        triples = np.random.default_rng(0).permutation(np.concatenate([left.train, right.train + offsets]))
        return cls(features, len(left.entities), *neighbour_slots(triples, len(features.entities), slots))

    def batch(self, ids: np.ndarray) -> Batch:
        listed = np.concatenate([ids[:, None], self.neighbours[ids]], axis=1)
        entities, slots = np.unique(np.where(listed == PADDING, ids[:, None], listed), return_inverse=True)
        distinct_sets, sets = np.unique(self.sets[ids], return_inverse=True)
        members = self.members[distinct_sets]
        relations, columns = np.unique(members.indices, return_inverse=True)
        return Batch(
            self.features.entities[entities],
            slots.reshape(listed.shape),
            listed != PADDING,
            relations.astype(np.int64),
            self.features.relations[relations],
            sets.reshape(len(ids), -1),
            np.stack([np.arange(len(distinct_sets)).repeat(np.diff(members.indptr)), columns], axis=1),
        )


def neighbour_slots(triples: np.ndarray, count: int, slots: int) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """Each entity's first distinct neighbours in the triples' order, and all the relations that link it to each."""
    triples = triples[triples[:, 0] != triples[:, 2]]
    edges = np.stack([triples, triples[:, ::-1]], axis=1).reshape(-1, 3)
    _, firsts, link_of = np.unique(pair_keys(edges[:, ::2]), return_index=True, return_inverse=True)
    entities, _, others = edges[firsts].T
    ranks = np.empty(len(firsts), np.int64)
    ranks[np.lexsort((firsts, entities))] = np.arange(len(firsts)) - entities.searchsorted(entities)
    kept = np.flatnonzero(ranks < slots)

    by_link = incidence(link_of, edges[:, 1], (len(firsts), edges[:, 1].max(initial=0) + 1))[kept]
    numbers = {(0,): 0}  # any set will do for the padding, which is masked
    listed, bounds = by_link.indices.tolist(), by_link.indptr.tolist()
    set_ids = [numbers.setdefault(tuple(listed[start:stop]), len(numbers)) for start, stop in pairwise(bounds)]
    neighbours, sets = np.full((count, slots), PADDING), np.zeros((count, slots), np.int64)
    neighbours[entities[kept], ranks[kept]], sets[entities[kept], ranks[kept]] = others[kept], set_ids
    owners = np.arange(len(numbers)).repeat([len(each) for each in numbers])
    return neighbours, sets, incidence(owners, np.concatenate(list(numbers)), (len(numbers), by_link.shape[1]))


def text_features(left: Side, right: Side, encoder: Encoder | None, settings: IcleaSettings) -> Features:
    """Names are mean token states, and descriptions sentence embeddings. Without an encoder, both are n-grams."""
    texts = comparable_texts(left, right)
    translations = [side.translations.get(name) for side in (left, right) for name in side.graph.entities]
    entities = [translation or text for translation, text in zip(translations, texts.entities, strict=True)]
    names = _vectors([*entities, *texts.relations], encoder.means if encoder else None, settings.dim)
    parts = [names[: len(entities)]]
    descriptions = [text[:DESCRIPTION_LENGTH] for side in (left, right) for text in side.description_texts]
    if any(descriptions):  # or c would be one constant, which only adds to the biases
        parts.append(
            settings.description_scale * _vectors(descriptions, encoder.sentences if encoder else None, settings.dim)
        )
    return Features(np.concatenate(parts, axis=1).astype(np.float16), names[len(entities) :].astype(np.float16))


def _vectors(texts: Sequence[str], encode: Callable[[Sequence[str]], np.ndarray] | None, dim: int) -> np.ndarray:
    if encode is None:
        return unit(projected(ngram_vectors([folded(text) for text in texts]), dim or _NGRAM_WIDTH))
    vectors = encode(texts)
    if dim:
        vectors -= vectors.mean(axis=0)
        vectors = unit(vectors @ principal_axes(vectors, dim)[0])
    return vectors
