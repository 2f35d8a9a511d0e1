"""Likely pairs that are not safe to fuse. The weights were fitted to graphs in which such look-alikes are rare."""

import re
from collections import defaultdict

import numpy as np
from rapidfuzz import fuzz

from .naming import folded, is_literal
from .settings import THRESHOLD
from .sides import Side

DOUBTFUL = 0.85  # listed, but not fused by default
UNLIKELY = 0.25
FEW_PAIRS = 100  # too few to show how names go together in these graphs, and few enough to check by eye

_WORD = re.compile(r"\d+|[^\d\s]+")
_NUMERAL = re.compile(r"\d+|[ivx]+")
_DIGITS = re.compile(r"\d+")
_DESCRIBED = object()  # what any two entities with descriptions have in common
_ALIKE = 65  # of 100, as prix and prize are


def confidence_limits(
    sides: tuple[Side, Side], texts: list[str], pairs: np.ndarray, probabilities: np.ndarray, by_id: np.ndarray
) -> np.ndarray:
    """The most that each pair's confidence may be. `texts` are left first; `by_id` are the pairs that ids decided."""
    left, right = sides
    limits = np.ones(len(pairs))
    likely = np.flatnonzero(probabilities > THRESHOLD)
    is_few = len(likely) < FEW_PAIRS
    lone = _by_name_alone(sides, pairs[likely]) if is_few else set()
    schemes = {_scheme(left, i, right, j) for i, j in by_id.tolist()} - {None}
    for place, (i, j) in zip(likely.tolist(), pairs[likely].tolist(), strict=True):
        if probabilities[place] == 1:
            continue
        names = _names(left, i, texts[i]), _names(right, j, texts[len(left) + j])
        are_unequal = not (set(names[0]) & set(names[1])) - {""}
        if are_unequal and schemes and _scheme(left, i, right, j) in schemes:
            limits[place] = UNLIKELY
        elif i in lone or (are_unequal and _are_siblings(names[0][0], names[1][0], by_word=is_few)):
            limits[place] = DOUBTFUL
    return limits


def _names(side: Side, entity: int, text: str) -> list[str]:
    return [folded(each) for each in (text, *side.aliases.get(side.graph.entities[entity], ()))]


def _scheme(left: Side, i: int, right: Side, j: int) -> tuple[str, ...] | None:
    """Two ids without their numbers. Where Q42 is Q42 in both graphs, Q7 is not Q8."""
    names = left.graph.entities[i], right.graph.entities[j]
    is_numbered = all(_DIGITS.search(name) and not is_literal(name) for name in names)
    return tuple(_DIGITS.sub("0", name) for name in names) if is_numbered else None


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


def _by_name_alone(sides: tuple[Side, Side], pairs: np.ndarray) -> set[int]:
    """The left entities of the pairs with no neighbour or value in common, and no two descriptions to compare."""
    held: list[dict[int, set]] = []
    for side, ids in zip(sides, pairs.T, strict=True):
        numbers = {entity: number for number, entity in enumerate(ids.tolist())}
        by_name = {side.graph.entities[entity]: number for entity, number in numbers.items()}
        ends = side.graph.train[:, ::2]
        own: dict[int, set] = defaultdict(set)
        for name in by_name.keys() & side.descriptions.keys():
            own[by_name[name]].add(_DESCRIBED)
        for s, o in ends[np.isin(ends, ids).all(axis=1) & (ends[:, 0] != ends[:, 1])].tolist():
            own[numbers[s]].add(numbers[o])
            own[numbers[o]].add(numbers[s])
        for name, _, value in side.attributes:
            if name in by_name:
                own[by_name[name]].add(folded(value))
        held.append(own)
    return {entity for number, entity in enumerate(pairs[:, 0].tolist()) if not held[0][number] & held[1][number]}
