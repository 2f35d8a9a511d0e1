"""Likely pairs that are not safe to fuse. The weights were fitted to graphs in which such look-alikes are rare."""

import re

import numpy as np
from rapidfuzz import fuzz

from ..data.naming import is_literal
from .naming import folded
from .settings import FUSING_THRESHOLD, THRESHOLD
from .sides import Side
from .vectors import distinct_pairs, pair_keys

DOUBTFUL = 0.85  # listed, but not fused by default
UNLIKELY = 0.25
FEW_PAIRS = 100  # too few to show how names go together in these graphs, and few enough to check by eye
RARE = 0.2  # the share of pairs with unrelated names, below which names can be expected to agree

_WORD = re.compile(r"\d+|[^\d\s]+")
_NUMERAL = re.compile(r"\d+|[ivx]+")
_DIGITS = re.compile(r"\d+")
_ALIKE = 65  # of 100, as prix and prize are
_RELATED = 50  # the same for whole names; strangers seldom reach it


def confidence_limits(
    sides: tuple[Side, Side], texts: list[str], pairs: np.ndarray, probabilities: np.ndarray, by_id: np.ndarray
) -> np.ndarray:
    """The most that each pair's confidence may be. `texts` are left first; `by_id` are the pairs that ids decided."""
    left, right = sides
    limits = np.ones(len(pairs))
    likely = np.flatnonzero(probabilities > THRESHOLD)
    is_few = len(likely) < FEW_PAIRS
    in_common = _things_in_common(sides, pairs[likely])
    is_lone = (in_common == 0) & (probabilities[likely] < 1)
    if is_few or _hidden_namesakes(sides, texts, pairs[likely]) > (1 - FUSING_THRESHOLD) * is_lone.sum():
        limits[likely[is_lone]] = DOUBTFUL

    names = [(_names(left, i, texts[i]), _names(right, j, texts[len(left) + j])) for i, j in pairs[likely].tolist()]
    is_unrelated = np.array([_are_unrelated(*each) for each in names], bool)
    if is_unrelated.sum() < RARE * len(likely):  # or the graphs are in two languages
        limits[likely[is_unrelated & (in_common <= 1)]] = DOUBTFUL

    schemes = {_scheme(left, i, right, j) for i, j in by_id.tolist()} - {None}
    for place, (i, j), (own, other) in zip(likely.tolist(), pairs[likely].tolist(), names, strict=True):
        if (set(own) & set(other)) - {""}:
            continue
        if schemes and _scheme(left, i, right, j) in schemes:
            limits[place] = UNLIKELY
        elif _are_siblings(own[0], other[0], by_word=is_few):
            limits[place] = DOUBTFUL
    return np.where(probabilities < 1, limits, 1)


def _names(side: Side, entity: int, text: str) -> list[str]:
    return [folded(each) for each in (text, *side.aliases.get(side.graph.entities[entity], ()))]


def _scheme(left: Side, i: int, right: Side, j: int) -> tuple[str, ...] | None:
    """Two ids without their numbers. Where Q42 is Q42 in both graphs, Q7 is not Q8."""
    names = left.graph.entities[i], right.graph.entities[j]
    is_numbered = all(_DIGITS.search(name) and not is_literal(name) for name in names)
    return tuple(_DIGITS.sub("0", name) for name in names) if is_numbered else None


def _are_unrelated(first: list[str], second: list[str]) -> bool:
    """Whether both have names, and none is spelled at all like one of the other's."""
    likeness = (fuzz.token_set_ratio(own, other) for own in first for other in second)
    return any(first) and any(second) and not any(each >= _RELATED for each in likeness)


def _are_siblings(first: str, second: str, by_word: bool) -> bool:
    """Whether names differ just in a number, as Henry VII and VIII do, or in a word, as Marie and Pierre Curie do."""
    words = [{word.lstrip("0") or "0" for word in _WORD.findall(text)} for text in (first, second)]
    own, other = words[0] - words[1], words[1] - words[0]
    if not own or not other:
        return False
    if all(map(_NUMERAL.fullmatch, own | other)):
        return True

    def has_unmatched(some: set[str], rest: set[str]) -> bool:
        return any(not any(_are_variants(word, each) for each in rest) for word in some)

    return by_word and bool(words[0] & words[1]) and has_unmatched(own, other) and has_unmatched(other, own)


def _are_variants(first: str, second: str) -> bool:
    if _NUMERAL.fullmatch(first) and _NUMERAL.fullmatch(second):
        return False
    return first.startswith(second) or second.startswith(first) or fuzz.ratio(first, second) >= _ALIKE


def _hidden_namesakes(sides: tuple[Side, Side], texts: list[str], pairs: np.ndarray) -> float:
    """About how many of the likely `pairs` are two things of one name.

    It takes a matched neighbour to expose such a pair. So where a tenth of the entities are matched, each name that
    both graphs have and that stayed unmatched stands for ten.
    """
    left, right = ([text.casefold() for text in own] for own in (texts[: len(sides[0])], texts[len(sides[0]) :]))
    exposed = set(left).intersection(right) - {"", *(left[i] for i, j in pairs.tolist() if left[i] == right[j])}
    return len(exposed) * min(map(len, sides)) / len(pairs)


def _things_in_common(sides: tuple[Side, Side], pairs: np.ndarray) -> np.ndarray:
    """For each pair, the matched neighbours and values that both have. Two descriptions to compare count as one."""
    marks: dict[str | None, int] = {}  # values, numbered after the pairs. None stands for any description
    held = []
    for side, ids in zip(sides, pairs.T, strict=True):
        numbers = np.full(len(side) + 1, -1)  # the last is that of an UNKNOWN name
        numbers[ids] = np.arange(len(ids))
        ends = numbers[side.graph.train[:, ::2]]
        ends = ends[ends[:, 0] != ends[:, 1]]
        texts: list[tuple[str, str | None]] = [(name, None) for name in side.descriptions]
        if all(each.attributes for each in sides):
            texts += [(name, folded(value)) for name, _, value in side.attributes]
        owners = numbers[side.graph.entities.ids(name for name, _ in texts)]
        values = np.array([marks.setdefault(text, len(pairs) + len(marks)) for _, text in texts], int)
        rows = np.concatenate([ends, ends[:, ::-1], np.stack([owners, values], axis=1)])
        held.append(distinct_pairs(rows[(rows >= 0).all(axis=1)]))
    common = held[0][np.isin(pair_keys(held[0]), pair_keys(held[1]), assume_unique=True)]
    return np.bincount(common[:, 0], minlength=len(pairs))
