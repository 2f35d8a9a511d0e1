"""A knowledge graph as arrays of ids."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .known import KnownTriples
from .vocabulary import Vocabulary

SPLITS = ("train", "valid", "test")

NamedTriple = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class Graph:
    """Each split is an int32 array [triples, 3] of (subject, relation, object); valid and test may be empty."""

    name: str
    entities: Vocabulary
    relations: Vocabulary
    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray
    false: dict[str, np.ndarray] = field(default_factory=dict)  # split -> triples known to be false
    labels: dict[str, str] = field(default_factory=dict)  # entity or relation name -> text for display
    ontology: list[NamedTriple] = field(default_factory=list)  # schema axioms, as IRIs

    def split(self, name: str) -> np.ndarray:
        return {"train": self.train, "valid": self.valid, "test": self.test}[name]

    def counts(self) -> dict[str, int]:
        return {part: len(getattr(self, part)) for part in ("entities", "relations", *SPLITS)}

    def summary(self) -> str:
        names = "{entities:,} entities, {relations:,} relations"
        return (names + ", {train:,} / {valid:,} / {test:,} train / valid / test triples").format(**self.counts())

    def encode(self, triples: Sequence[NamedTriple]) -> np.ndarray:
        """Ids [triples, 3], with UNKNOWN for names that the graph lacks."""
        columns = enumerate((self.entities, self.relations, self.entities))
        return np.stack([names.ids(triple[column] for triple in triples) for column, names in columns], axis=1)

    def decode(self, triples: np.ndarray) -> list[NamedTriple]:
        return [(self.entities[s], self.relations[p], self.entities[o]) for s, p, o in triples.tolist()]

    def known(self, *splits: str) -> KnownTriples:
        """An index of the triples in these splits."""
        return KnownTriples([self.split(split) for split in splits], len(self.entities), len(self.relations))

    @cached_property
    def all_known(self) -> KnownTriples:
        return self.known(*SPLITS)

    def was_trained_on(self, triples: np.ndarray) -> np.ndarray:
        """For each triple, whether a model of this graph has learned it as true."""
        is_subject, is_object = np.zeros((2, len(self.entities)), bool)
        is_subject[triples[:, 0]] = is_object[triples[:, 2]] = True
        between = self.train[is_subject[self.train[:, 0]] & is_object[self.train[:, 2]]]  # spares an index of all train
        return KnownTriples([between], len(self.entities), len(self.relations)).contains(triples)

    def sample(self, split: str, size: int | None) -> np.ndarray:
        """At most `size` triples of a split, and always the same ones."""
        triples = self.split(split)
        if size is None or size >= len(triples):
            return triples
        return triples[np.sort(np.random.default_rng(0).choice(len(triples), size, replace=False))]

    def fingerprint(self) -> str:
        """A hash of the names, the ontology and the triples in each split."""
        digest = hashlib.sha256(json.dumps([self.entities.names, self.relations.names, self.ontology]).encode())
        for triples in (self.train, self.valid, self.test, self.false.get("train", self.train[:0])):
            digest.update(str(len(triples)).encode())
            digest.update(np.ascontiguousarray(triples, np.int32).ravel().data)
        return digest.hexdigest()

    def has_same_triples(self, other: "Graph") -> bool:
        same_names = self.entities == other.entities and self.relations == other.relations
        return same_names and all(np.array_equal(self.split(split), other.split(split)) for split in SPLITS)

    @cached_property
    def trained_entities(self) -> np.ndarray:
        """Sorted ids of the entities that occur in train."""
        seen = np.zeros(len(self.entities), bool)
        seen[self.train[:, 0]] = seen[self.train[:, 2]] = True
        return np.flatnonzero(seen).astype(np.int32)

    @cached_property
    def trained_relations(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.train[:, 1])).astype(np.int32)

    @cached_property
    def answers_by_relation(self) -> list[np.ndarray]:
        """The sorted objects that train has for each relation, then the sorted subjects: 2R arrays."""
        starts = np.arange(1, len(self.relations), dtype=np.int64) * len(self.entities)
        shape = len(self.relations), len(self.entities)
        keys = (np.unique(np.ravel_multi_index((self.train[:, 1], self.train[:, end]), shape)) for end in (2, 0))
        parts = (part for sorted_keys in keys for part in np.split(sorted_keys, sorted_keys.searchsorted(starts)))
        return [(part % len(self.entities)).astype(np.int32) for part in parts]

    def has_untrained_name(self, triples: np.ndarray) -> np.ndarray:
        """For each triple, whether train lacks one of its names."""
        ends_trained = np.isin(triples[:, [0, 2]], self.trained_entities).all(axis=1)
        return ~(ends_trained & np.isin(triples[:, 1], self.trained_relations))
