"""Names that identify: those that mean the same everywhere, and codes that may mean nothing outside their graph."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..data.naming import is_literal, readable
from ..progress import log
from .naming import code_family, folded, is_global
from .sides import Side
from .vectors import distinct_pairs, pair_keys
from .wording import Texts

_MIN_LINKS = 3
_MIN_FAMILY = 3
_DATE = re.compile(r"(1[5-9]|20)\d\d(\W.*)?")


def certain_pairs(left: Side, right: Side, known: np.ndarray) -> np.ndarray:
    """`known`, and the other entities whose name says that they are the same: an IRI, a literal or a shared code."""
    others = right.graph.entities.ids(left.graph.entities)
    same = {(own, others[own]) for own in np.flatnonzero(others >= 0) if is_global(left.graph.entities[own])}
    codes = [_unique_codes([readable(name) for name in side.graph.entities]) for side in (left, right)]
    coded = [(number, codes[1][code]) for code, number in codes[0].items() if code in codes[1]]
    coded = [(i, j) for i, j in coded if not is_literal(left.graph.entities[i])]
    if coded and not _is_one_scheme(left, right, np.array(coded), codes, are_iris=same.issuperset(coded)):
        example = left.graph.entities[coded[0][0]]
        log.warning("ids such as %r are in both graphs, but seem to mean other things, and are not compared", example)
        same, coded = same.difference(coded), []
    elif coded:
        log.info("Both graphs use the same ids: %s entities are matched by them", f"{len(coded):,}")
    for pairs in (sorted(same), coded):
        added = np.array(pairs, np.int64).reshape(-1, 2)
        is_free = ~(np.isin(added[:, 0], known[:, 0]) | np.isin(added[:, 1], known[:, 1]))
        known = distinct_pairs(known, added[is_free])
    return known


def comparable_texts(left: Side, right: Side) -> Texts:
    """Q41 is no more like Q42 than like Q7, so a graph's codes count as no text."""

    def without_codes(texts: Sequence[str]) -> list[str]:
        return ["" if is_one else text for text, is_one in zip(texts, _are_codes(texts), strict=True)]

    entities = [text for side in (left, right) for text in without_codes(side.entity_texts)]
    return Texts(entities, [text for side in (left, right) for text in without_codes(side.relation_texts)])


def _are_codes(texts: Sequence[str]) -> list[bool]:
    """Codes come in families, and make up much of a graph. Apollo 11 and a few years are names."""
    families = [code_family(text) for text in texts]
    sizes = Counter(family for family, text in zip(families, texts, strict=True) if not _DATE.fullmatch(text))
    large = {family for family, size in sizes.items() if family is not None and size >= _MIN_FAMILY}
    has_codes = 3 * sum(sizes[family] for family in large) > len(texts)
    return [has_codes and family in large for family in families]


def _unique_codes(texts: Sequence[str]) -> dict[str, int]:
    counts = Counter(texts)
    return {
        texts[number]: number
        for number, is_one in enumerate(_are_codes(texts))
        if is_one and counts[texts[number]] == 1
    }


def _is_one_scheme(left: Side, right: Side, pairs: np.ndarray, codes: list[dict[str, int]], are_iris: bool) -> bool:
    """Both graphs may use one scheme, or may each count from 1. Equal IRIs are trusted unless their labels differ."""
    labels = [(left.entity_texts[i], right.entity_texts[j]) for i, j in pairs.tolist()]
    alike = [folded(own) == folded(other) for own, other in labels if own not in codes[0] and other not in codes[1]]
    if 2 * sum(alike) > len(alike) or (are_iris and not alike):
        return True
    return _links_agree(left, right, pairs) or len(pairs) > 20 * _common_by_chance(codes)


def _common_by_chance(codes: list[dict[str, int]]) -> float:
    """How many codes two graphs would share if each drew its own from the range that their numbers cover."""
    numbers = [float(re.sub(r"\D", "", code) or 0) for each in codes for code in each]
    low, high = np.quantile(numbers, [0.25, 0.75])
    return len(codes[0]) * len(codes[1]) / (2 * (high - low) + 1)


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
