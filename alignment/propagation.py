"""The default method: match by wording, and let the matches spread through both graphs."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from scipy import sparse

from ..progress import progress_bar
from .identifiers import comparable_texts
from .links import Links
from .matching import clear_favourites, with_certain
from .naming import folded
from .search import nearest_pairs
from .sides import Side
from .structure import Structure
from .vectors import among_best, distinct_pairs, find, pair_keys
from .wording import Encode, Wording

WEIGHTS = tomllib.loads(Path(__file__).with_name("weights.toml").read_text(encoding="utf-8"))

MIN_ROUNDS, MAX_ROUNDS = 4, 100
SETTLED = 0.001  # the share of anchors that may be new in the last round
SURE = 0.95  # the probability from which an entity is taken
SEARCH_EVERY = 3  # rounds
MIN_NEWLY_SURE = 0.02  # pairs for each entity left over, to make another search worth its time
SEARCHED = 8  # candidates that it finds for each
ANCHOR_FLOOR = 0.1
KEPT = 4  # candidates of each entity that stay for the next round

_FEW_ANCHORS = 20
_LARGEST_FITTED = 20_000  # entities; the weights say nothing of larger graphs


@dataclass(frozen=True)
class Round:
    pairs: np.ndarray  # [candidates, 2], sorted
    features: dict[str, np.ndarray]  # each [candidates]
    probabilities: np.ndarray


class Propagation:
    """A pair's log-odds are a weighted sum of its features. `known` [n, 2] are one-to-one pairs that are certain."""

    def __init__(self, left: Side, right: Side, encode: Encode | None, known: np.ndarray) -> None:
        self._sizes, self._known = np.array([len(left), len(right)]), known
        self._wording = Wording(left, right, comparable_texts(left, right), encode)
        self._weights = WEIGHTS["encoder" if encode else "ngrams"]
        self._links, self._values, self._likeness = _links_with_attributes(left, right, self._wording.relation_likeness)
        self._sure_at_search = 0
        self._worded_keys = np.empty(0, np.int64)
        self._worded: dict[str, np.ndarray] = {}

    def rounds(self) -> Iterator[Round]:
        """Until hardly a pair becomes likely that never was."""
        anchors, beliefs = self._known, np.ones(len(self._known))
        pairs, seen = self._wording.candidates, np.empty(0, np.int64)
        for number in progress_bar(count(), desc="Matching", unit="round"):
            all_beliefs = np.append(beliefs, np.ones(len(self._values)))
            structure = Structure(self._links, np.concatenate([anchors, self._values]), all_beliefs, self._likeness)
            pairs = distinct_pairs(pairs, anchors, *self._proposals(structure, anchors[beliefs > SURE], number))
            features = self._wording_features(pairs)
            features = features | structure.features(pairs) | self._habits(pairs, features, anchors, beliefs)
            log_odds = sum(np.float32(self._weights[name]) * values for name, values in features.items())
            probabilities = with_certain(pairs, np.asarray(log_odds), self._known)
            yield Round(pairs, features, probabilities)

            places = clear_favourites(pairs, probabilities, ANCHOR_FLOOR)
            new = np.setdiff1d(pair_keys(pairs[probabilities > 0.5]), seen, assume_unique=True)
            seen = np.append(seen, new)
            anchors, beliefs = pairs[places], probabilities[places]
            if number + 1 == MAX_ROUNDS or (number + 1 >= MIN_ROUNDS and len(new) <= SETTLED * len(anchors)):
                return
            if number:
                pairs = pairs[among_best(pairs, np.log(probabilities + 1e-300), KEPT) | (probabilities > 0.005)]

    def _proposals(self, structure: Structure, sure: np.ndarray, number: int) -> Iterator[np.ndarray]:
        """A partner that others hid comes to light once those are taken. Now and then, the taken get rivals too."""
        is_open = [
            np.isin(np.arange(size), taken, invert=True) for size, taken in zip(self._sizes, sure.T, strict=True)
        ]
        yield structure.candidates(is_open)
        if number % SEARCH_EVERY == SEARCH_EVERY - 1:
            yield structure.candidates([np.ones(size, bool) for size in self._sizes])
            ids = [np.flatnonzero(each) for each in is_open]
            if 0 < min(map(len, ids)) <= (len(sure) - self._sure_at_search) / MIN_NEWLY_SURE:
                self._sure_at_search = len(sure)
                left, right = (
                    np.concatenate([self._wording.vectors[side][ids[side]], 0.7 * structure.sketch(side, ids[side])], 1)
                    for side in (0, 1)
                )
                found, _ = nearest_pairs(left, right, SEARCHED)
                yield np.stack([ids[0][found[:, 0]], ids[1][found[:, 1]]], axis=1)

    def _habits(
        self, pairs: np.ndarray, worded: dict[str, np.ndarray], anchors: np.ndarray, beliefs: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What the anchors show of these two graphs: how many entities have partners, and how alike their names are."""
        places = pair_keys(pairs).searchsorted(pair_keys(anchors))
        shares = (beliefs.sum() / (self._sizes + _FEW_ANCHORS / 2)).clip(0, 0.98)
        habits = {
            "constant": 1,
            "few_left_over": -np.log1p(-shares).sum(),
            "small_overlap": -np.log(shares.max() + 0.02) * bool(len(anchors)),
            "size": min(np.log(self._sizes).mean(), np.log(_LARGEST_FITTED)) / 5,
        }
        features = {name: np.full(len(pairs), value, np.float32) for name, value in habits.items()}
        is_comparable = worded["nameless"] + worded["other_script"] == 0
        likeness = np.maximum(worded["spelling"], worded.get("meaning", 0))
        fewness = _FEW_ANCHORS / (_FEW_ANCHORS + beliefs.sum())
        features["unlike_among_few"] = (1 - likeness) * is_comparable * fewness
        # Two people born in one town are not the same for each being the only one in a tiny graph.
        is_readable = worded["nameless"] == 0 if "meaning" in worded else is_comparable
        features["unrelated_among_few"] = np.interp(likeness, (0.3, 0.65), (1, 0)) * is_readable * fewness
        features["unlike_among_many"] = (1 - likeness) * features["size"]
        for name, applies in (("spelling", is_comparable), ("description", worded.get("described", is_comparable))):
            if name in worded:
                steps = (worded[name] * 20).astype(int).clip(0, 19)
                counts = np.bincount(steps[places], (beliefs * applies[places]), 20) + _FEW_ANCHORS / 20
                features[f"unusual_{name}"] = -np.log(counts.cumsum() / counts.sum())[steps] * applies
        return features

    def _wording_features(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Those of the last round's pairs are not computed again."""
        keys = pair_keys(pairs)
        old, places = find(keys, self._worded_keys)
        new = np.delete(np.arange(len(pairs)), old)
        features = {}
        for name, values in self._wording.features(pairs[new]).items():
            features[name] = np.empty(len(pairs), np.float32)
            features[name][new], features[name][old] = values, self._worded.get(name, values)[places]
        self._worded_keys, self._worded = keys, features
        return features


def _links_with_attributes(
    left: Side, right: Side, relation_likeness: sparse.csr_array
) -> tuple[tuple[Links, Links], np.ndarray, sparse.csr_array]:
    """Each side's links, the anchors that equal values make, and how alike the names of roles are."""
    values: dict[str, int] = {}
    links, predicates = [], []
    for side in (left, right):
        rows = side.attributes if left.attributes and right.attributes else []
        numbers: dict[str, int] = {}
        columns = (
            side.graph.entities.ids(entity for entity, _, _ in rows),
            [numbers.setdefault(predicate, len(numbers)) for _, predicate, _ in rows],
            [values.setdefault(folded(value), len(values)) for _, _, value in rows],
        )
        attributes = np.array(columns, np.int64).T
        attributes = np.unique(attributes[attributes[:, 0] >= 0], axis=0)
        links.append(Links.of(side.graph.train, len(side), len(side.graph.relations), attributes))
        predicates.append(numbers)
    shape = [each.role_count - 2 * count for each, count in zip(links, relation_likeness.shape, strict=True)]
    same = np.array(
        [(number, predicates[1][name]) for name, number in predicates[0].items() if name in predicates[1]], np.int64
    ).reshape(-1, 2)
    same = same[(same < shape).all(axis=1)]
    attribute_likeness = sparse.csr_array((np.ones(len(same)), tuple(same.T)), shape=shape)
    likeness = sparse.block_diag([relation_likeness, relation_likeness, attribute_likeness], "csr")
    return (links[0], links[1]), np.arange(len(values))[:, None] + [len(left), len(right)], sparse.csr_array(likeness)
