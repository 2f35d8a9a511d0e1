"""Evidence from entities whose vectors are alike: what similar anchors have, and what resembles the known answers."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from ..rules.mining.edges import Edges

SHARPNESS = 10  # an anchor's vote weighs exp(SHARPNESS × its cosine with the query's)
FEW_VOTES = 1e-5  # as a share of all
MOST_ANSWERS = 200  # that a candidate is compared with


class Neighbours:
    def __init__(self, vectors: np.ndarray, edges: Edges) -> None:
        self._edges = edges
        self._units = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-12))
        self._voters = lru_cache(max(4, 2**23 // edges.entity_count))(self._make_voters)

    def cosines(self, anchors: np.ndarray) -> np.ndarray:
        """[B] -> [B, N]."""
        return self._units[anchors] @ self._units.T

    def votes(self, anchor: int, relation: int, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entities that answer the relation in train, and log(1 + each one's share of the votes / FEW_VOTES)."""
        voters, answers, ballots = self._voters(relation)
        weights = np.exp(SHARPNESS * cosines[voters]) * (voters != anchor)
        return answers, np.log1p(ballots @ weights / (FEW_VOTES * weights.sum() + 1e-20))

    def likeness(self, candidates: np.ndarray, learned: np.ndarray) -> np.ndarray:
        """[2, K]: each candidate's highest and mean cosine with the query's answers in train."""
        if not len(learned):
            return np.zeros((2, len(candidates)), np.float32)
        cosines = self._units[learned[:: -(-len(learned) // MOST_ANSWERS)]] @ self._units[candidates].T
        return np.stack([cosines.max(axis=0), cosines.mean(axis=0)])

    def _make_voters(self, relation: int) -> tuple[np.ndarray, np.ndarray, csr_array]:
        """The relation's anchors and answers, and [answers, anchors] which go together."""
        (voters, columns), (answers, rows) = (
            np.unique(end, return_inverse=True) for end in self._edges.pairs(relation).T
        )
        return (
            voters,
            answers,
            csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(answers), len(voters))),
        )
