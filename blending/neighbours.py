"""Evidence from entities whose vectors are alike: what similar anchors have, and what resembles the known answers."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from ..prediction.cells import Cells
from ..rules.mining.edges import Edges

SHARPNESS = 10  # an anchor's vote weighs exp(SHARPNESS × its cosine with the query's)
FEW_VOTES = 1e-5  # as a share of all
MOST_ANSWERS = 200  # that a candidate is compared with


class Neighbours:
    def __init__(self, vectors: np.ndarray, edges: Edges) -> None:
        self._edges = edges
        self._units = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-12))
        self._voters = lru_cache(max(4, 2**23 // edges.entity_count))(self._make_voters)
        self._voters_units = lru_cache(2)(lambda relation: self._units[self._voters(relation)[0]])

    def votes(self, anchors: np.ndarray, relation: int) -> tuple[np.ndarray, np.ndarray]:
        """The A entities that answer the relation in train, and [B, A] log(1 + share of the votes / FEW_VOTES)."""
        voters, answers, ballots = self._voters(relation)
        weights = self._voters_units(relation) @ (SHARPNESS * self._units[anchors].T)  # [voters, B]
        np.exp(weights, out=weights)
        own = voters.searchsorted(anchors)
        voting = np.flatnonzero(own < voters.searchsorted(anchors, "right"))
        weights[own[voting], voting] = 0
        votes = (ballots @ weights).T.copy()
        votes /= FEW_VOTES * np.einsum("vb->b", weights)[:, None] + np.float32(1e-20)
        votes += 1
        return answers, np.log(votes, out=votes)

    def likeness(self, candidates: Cells, learned: Cells) -> np.ndarray:
        """[2, n]: each candidate's highest and mean cosine with its query's answers in train."""
        likeness, queries = np.zeros((2, len(candidates[0])), np.float32), np.unique(learned[0])
        ranges = (cells[0].searchsorted([queries, queries + 1]).T.tolist() for cells in (candidates, learned))
        for (start, stop), (first, last) in zip(*ranges, strict=True):
            answers = learned[1][first : last : -((first - last) // MOST_ANSWERS)]
            cosines = self._units[answers] @ self._units[candidates[1][start:stop]].T
            likeness[:, start:stop] = cosines.max(axis=0), cosines.sum(axis=0) / len(answers)
        return likeness

    def _make_voters(self, relation: int) -> tuple[np.ndarray, np.ndarray, csr_array]:
        """The relation's anchors and answers, and [answers, anchors] which go together."""
        pairs = self._edges.pairs(relation)
        (voters, columns), (answers, rows) = (np.unique(end, return_inverse=True) for end in pairs.T)
        ballots = csr_array((np.ones(len(pairs), np.float32), (rows, columns)), (len(answers), len(voters)))
        return voters, answers, ballots
