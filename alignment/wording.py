"""What the words of two entities say about their being the same."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .naming import folded
from .ngrams import ngram_vectors, token_sets
from .search import nearest_pairs
from .sides import Side
from .vectors import (
    Matrix,
    distinct_pairs,
    incidence,
    paired_products,
    principal_axes,
    projected,
    ranks_within,
    unit,
)

Encode = Callable[[Sequence[str]], np.ndarray]

CANDIDATES = 6  # for each entity
DESCRIPTION_LENGTH = 160  # characters; an encoder's time grows with them
MAX_NAMESAKES = 30  # on each side; among more, only the neighbours can find a partner

_MEANING_WIDTH = 320
_SEARCH_WIDTH = 512
_CONTEXT_WIDTH = 128
_SHARED_ALIAS = 0.95  # the similarity that it counts as
_RIVAL = 3  # the candidate whose similarity says how crowded an entity's surroundings are
_FEW_TEXTS = 1000


@dataclass(frozen=True)
class Texts:
    """Of both sides, left first. An empty text says nothing."""

    entities: list[str]
    relations: list[str]


class Wording:
    """Arrays have a row for each left entity, and then one for each right entity."""

    def __init__(self, left: Side, right: Side, texts: Texts, encode: Encode | None) -> None:
        self._left_count = len(left)
        names = [*left.graph.entities, *right.graph.entities]
        sides = [left] * len(left) + [right] * len(right)
        written = [
            side.translations.get(name, text) for side, name, text in zip(sides, names, texts.entities, strict=True)
        ]
        spellings = [folded(text) for text in written]
        aliases = (map(folded, side.aliases.get(name, ())) for side, name in zip(sides, names, strict=True))

        self._grams = ngram_vectors(spellings)
        self._whole = token_sets(filter(None, [own, *others]) for own, others in zip(spellings, aliases, strict=True))
        self._heads = token_sets([folded(re.split(r" ?[(（]|, ", text)[0] or text)] if text else [] for text in written)
        self._numbers = unit(token_sets(re.findall(r"\d+", text) for text in spellings))
        self._scripts = np.array([_script(text) for text in spellings])
        self._meanings = _meanings(texts.entities, encode) if encode else None

        descriptions = [text[:DESCRIPTION_LENGTH] for side in (left, right) for text in side.description_texts]
        self._is_described = np.array([bool(text) for text in descriptions])
        self._descriptions = None
        if all(map(np.any, self._halves(self._is_described))):
            self._descriptions = _description_vectors(descriptions, encode)

        own = _dense(self._grams, self._meanings, _SEARCH_WIDTH)
        own_context = _dense(self._grams, self._meanings, _CONTEXT_WIDTH)
        self._context = unit(sparse.block_diag([_adjacency(left), _adjacency(right)], "csr") @ own_context)
        self.vectors = self._halves(np.concatenate([own, 0.7 * self._context], axis=1))  # to search with
        self.candidates = self._find_candidates()
        self._crowds = {name: self._crowd(rows) for name, rows in self._name_vectors().items()}
        if self._descriptions is not None:
            self._description_crowd = self._crowd(self._descriptions)
        self.relation_likeness = _relation_likeness(texts.relations, len(left.graph.relations), encode)

    def features(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        rows = pairs + np.array([0, self._left_count])

        def products(vectors: Matrix) -> np.ndarray:
            return paired_products(vectors, vectors, rows)

        scripts, numbers = self._scripts[rows], products(self._numbers)
        is_named = (scripts != _NO_NAME).all(axis=1)
        shares_a_name = products(self._whole).clip(0, 1)
        features = {
            "nameless": ~is_named,
            "other_script": is_named & (scripts[:, 0] != scripts[:, 1]),
            "same_head": products(self._heads) > 0,
            "other_numbers": (np.diff(self._numbers.indptr)[rows] > 0).all(axis=1) & (numbers < 0.99),
            "context": products(self._context),
        }
        for name, vectors in self._name_vectors().items():
            features[name] = np.maximum(products(vectors), _SHARED_ALIAS * shares_a_name)
            features[f"{name}_crowd"] = self._crowds[name][rows].mean(axis=1) * is_named
        if self._descriptions is not None:
            features["described"] = is_described = self._is_described[rows].all(axis=1)
            features["description"] = products(self._descriptions).clip(0)
            features["description_crowd"] = self._description_crowd[rows].mean(axis=1) * is_described
        return features

    def _name_vectors(self) -> dict[str, Matrix]:
        return {"spelling": self._grams} | ({} if self._meanings is None else {"meaning": self._meanings})

    def _halves(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        return rows[: self._left_count], rows[self._left_count :]

    def _find_candidates(self) -> np.ndarray:
        found = [nearest_pairs(*self.vectors, CANDIDATES)[0]]
        for tokens in (self._whole, self._heads):
            left, right = self._halves(tokens)
            is_rare = left.sum(axis=0) * right.sum(axis=0) <= MAX_NAMESAKES**2
            found.append(np.stack((left[:, is_rare] @ right[:, is_rare].T).nonzero(), axis=1))
        if self._descriptions is not None:
            found.append(nearest_pairs(*self._halves(_dense_enough(self._descriptions)), CANDIDATES // 2)[0])
        return distinct_pairs(*found)

    def _crowd(self, vectors: Matrix) -> np.ndarray:
        rows = self.candidates + np.array([0, self._left_count])
        owners, similarities = rows.T.ravel(), np.tile(paired_products(vectors, vectors, rows), 2)
        is_rival = ranks_within(owners, similarities) == _RIVAL - 1
        return np.bincount(owners[is_rival], similarities[is_rival].clip(0), vectors.shape[0]).astype(np.float32)


_NO_NAME = ""


def _script(text: str) -> str:
    """Such as LATIN or CJK: that of the first letter."""
    letter = next((each for each in text if each.isalpha()), "a")
    return unicodedata.name(letter, "?").partition(" ")[0] if text else _NO_NAME


def _meanings(texts: Sequence[str], encode: Encode) -> np.ndarray:
    """Unit vectors in which what all the texts have in common counts less. Few texts cannot show what that is."""
    has_text = np.array([bool(text) for text in texts])
    if not has_text.any():
        return np.zeros((len(texts), 1), np.float32)
    vectors = encode([text for text in texts if text])
    trust = len(vectors) / (len(vectors) + _FEW_TEXTS)
    vectors -= np.float32(len(vectors) / (len(vectors) + 20)) * vectors.mean(axis=0)
    axes, squares = principal_axes(vectors, _MEANING_WIDTH)
    meanings = np.zeros((len(texts), axes.shape[1]), np.float32)
    meanings[has_text] = vectors @ (axes * (squares + squares.mean() + 1e-12) ** np.float32(-trust / 2))
    return unit(meanings)


def _description_vectors(texts: Sequence[str], encode: Encode | None) -> Matrix:
    return _meanings(texts, encode) if encode else ngram_vectors([folded(text) for text in texts])


def _dense_enough(vectors: Matrix) -> np.ndarray:
    return projected(vectors, _SEARCH_WIDTH // 2) if sparse.issparse(vectors) else vectors


def _dense(grams: sparse.csr_array, meanings: np.ndarray | None, width: int) -> np.ndarray:
    """Rows whose products are about the mean of the two similarities."""
    if meanings is None:
        return unit(projected(grams, width))
    return unit(np.concatenate([0.7 * projected(grams, width * 3 // 8), meanings[:, : width * 5 // 8]], axis=1))


def _adjacency(side: Side) -> sparse.csr_array:
    """A neighbour that many share says less."""
    ends = side.graph.train[:, ::2]
    ends = ends[ends[:, 0] != ends[:, 1]]
    links = incidence(ends.ravel(), ends[:, ::-1].ravel(), (len(side), len(side)))
    links.data = (1 / np.log(2 + np.diff(links.indptr)))[links.indices].astype(np.float32)
    return links


def _relation_likeness(texts: list[str], left_count: int, encode: Encode | None) -> sparse.csr_array:
    """[left relations, right relations]: from 0 to 1, for those whose names are alike."""
    grams = ngram_vectors([folded(text) for text in texts])
    meanings = _meanings(texts, encode) if encode else None
    vectors = _dense(grams, meanings, _SEARCH_WIDTH)
    pairs, _ = nearest_pairs(vectors[:left_count], vectors[left_count:], 2)
    rows = pairs + np.array([0, left_count])
    likeness = np.max([paired_products(each, each, rows) for each in (grams, meanings) if each is not None], axis=0)
    kept = likeness > 0.4
    return sparse.csr_array((likeness[kept], tuple(pairs[kept].T)), shape=(left_count, len(texts) - left_count))
