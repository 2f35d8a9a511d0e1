"""Names that identify: those that mean the same everywhere, and codes that may mean nothing outside their graph."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..progress import log
from .naming import folded, is_code, is_global, readable
from .sides import Side
from .vectors import distinct_pairs, pair_keys
from .wording import Texts

_MIN_LINKS = 3


def certain_pairs(left: Side, right: Side, known: np.ndarray) -> np.ndarray:
    """`known`, and the other entities whose name says that they are the same: an IRI, a literal or a shared code."""
    others = right.graph.entities.ids(left.graph.entities)
    same = [(own, others[own]) for own in np.flatnonzero(others >= 0) if is_global(left.graph.entities[own])]
    for pairs in (same, _shared_codes(left, right)):
        added = np.array(pairs, np.int64).reshape(-1, 2)
        is_free = ~(np.isin(added[:, 0], known[:, 0]) | np.isin(added[:, 1], known[:, 1]))
        known = distinct_pairs(known, added[is_free])
    return known


def comparable_texts(left: Side, right: Side) -> Texts:
    """Q41 is no more like Q42 than like Q7, so a graph's codes count as no text. A year among words does count."""
    entities = [text for side in (left, right) for text in _without_codes(side.entity_texts)]
    relations = [text for side in (left, right) for text in _without_codes(side.relation_texts)]
    return Texts(entities, relations)


def _without_codes(texts: Sequence[str]) -> Sequence[str]:
    return ["" if is_code(text) else text for text in texts] if _has_codes(texts) else texts


def _has_codes(texts: Sequence[str]) -> bool:
    return 3 * sum(map(is_code, texts)) > len(texts)


def _shared_codes(left: Side, right: Side) -> list[tuple[int, int]]:
    """Both graphs may use one scheme, or may each count from 1. They use one if equal codes have the same links."""
    codes = []
    for side in (left, right):
        texts = [readable(name) for name in side.graph.entities]
        codes.append(_unique_codes(texts) if _has_codes(texts) else {})
    pairs = [(number, codes[1][code]) for code, number in codes[0].items() if code in codes[1]]
    if not pairs:
        return []
    labelled = [(left.entity_texts[i], right.entity_texts[j]) for i, j in pairs]
    agreements = [
        folded(first) == folded(second) for first, second in labelled if not (is_code(first) or is_code(second))
    ]
    if 2 * sum(agreements) > len(agreements) or _links_agree(left, right, np.array(pairs)):
        log.info("Both graphs use the same ids: %s entities are matched by them", f"{len(pairs):,}")
        return pairs
    example = left.graph.entities[pairs[0][0]]
    log.info("Ids such as %r are in both graphs, but have other neighbours there, and are not compared", example)
    return []


def _unique_codes(texts: Sequence[str]) -> dict[str, int]:
    counts = Counter(texts)
    return {text: number for number, text in enumerate(texts) if counts[text] == 1 and is_code(text)}


def _links_agree(left: Side, right: Side, pairs: np.ndarray) -> bool:
    """Whether the paired entities are linked alike far more often than after pairing each with one of like degree."""
    ends = []
    for side, ids in zip((left, right), pairs.T, strict=True):
        numbers = np.full(len(side), -1)
        numbers[ids] = np.arange(len(ids))
        linked = numbers[side.graph.train[:, ::2]]
        ends.append(distinct_pairs(np.sort(linked[(linked >= 0).all(axis=1) & (linked[:, 0] != linked[:, 1])])))
    common = ends[0][np.isin(pair_keys(ends[0]), pair_keys(ends[1]))]
    fewest = min(map(len, ends))
    degrees = np.bincount(ends[1].ravel(), minlength=len(pairs))
    by_chance = (degrees[ends[0]].prod(axis=1) / max(2 * len(ends[1]), 1)).clip(0, 1).sum()
    if len(common) == fewest >= _MIN_LINKS and by_chance < 0.9 * fewest:
        return True
    return len(common) >= max(_MIN_LINKS, 3 * by_chance + 3 * by_chance**0.5, 0.2 * fewest)
