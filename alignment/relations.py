"""Which relations of two graphs say the same, judged by their triples between matched entities."""

import numpy as np

from ..data.graph import Graph
from ..data.known import both_directions, expand_ranges
from ..data.naming import readable
from .naming import code_family, folded, is_global
from .vectors import distinct_pairs, pair_keys, runners_up

MIN_COMMON = 3  # triples
MIN_OVERLAP = 0.5  # common triples / √(left triples · right triples)
MIN_AGREEMENT = 0.7  # of a relation's triples whose entities the other graph links at all
MAX_IMBALANCE = 1.5  # father_of lies within parent_of, and has half its triples
SINGLE = 1.05  # triples for each entity at one end, up to which a relation gives it just one
MAX_SPREAD = 1.1  # times as many in the other relation: a country has one capital, and many cities
MIN_ECHO = 0.3  # of the smaller relation's triples


class RelationMatches:
    """With R right relations, p + R is the inverse of p. `triples` are each graph's; `partners` pair entities."""

    def __init__(self, graphs: tuple[Graph, Graph], triples: list[np.ndarray], partners: np.ndarray) -> None:
        self._graphs, self._count = graphs, len(graphs[1].relations)
        to_left = np.full(len(graphs[1].entities), -1)
        to_left[partners[:, 1]] = partners[:, 0]
        left_rows = np.flatnonzero(np.isin(triples[0][:, ::2], partners[:, 0]).all(axis=1))
        right_rows = np.flatnonzero((to_left[triples[1][:, ::2]] >= 0).all(axis=1))
        left, right = triples[0][left_rows], both_directions(triples[1][right_rows], self._count).reshape(-1, 3)

        keys = pair_keys(to_left[right[:, ::2]])
        order = keys.argsort()
        bounds = (keys[order].searchsorted(pair_keys(left[:, ::2]), side) for side in ("left", "right"))
        in_left, places = expand_ranges(*bounds)
        in_right = order[places]
        # Each coincidence is a left and a right triple between the same two entities.
        self._coincidences = np.stack([left_rows[in_left], np.tile(right_rows, 2)[in_right]], axis=1)
        kinds = np.stack([left[in_left, 1], right[in_right, 1]], axis=1)
        _, firsts, self._kind_of, self._common = np.unique(pair_keys(kinds), True, True, True)
        self._kinds = kinds[firsts]
        self._plain = np.stack([self._kinds[:, 0], self._kinds[:, 1] % self._count])
        self._sizes = np.stack(
            [np.bincount(each[:, 1])[ids] for each, ids in zip((left, right), self._kinds.T, strict=True)]
        )
        linked = (left[np.unique(in_left), 1], right[np.unique(in_right), 1])
        self._linked = np.stack([np.bincount(each)[ids] for each, ids in zip(linked, self._kinds.T, strict=True)])
        self._overlaps = self._common / np.sqrt(self._sizes.prod(axis=0))
        fans = [_fans(each, len(graph.relations)) for each, graph in zip(triples, graphs, strict=True)]
        both = np.stack([fans[0][self._kinds[:, 0]], np.concatenate([fans[1], fans[1][:, ::-1]])[self._kinds[:, 1]]])
        fewer, more = both.min(axis=0), both.max(axis=0)
        self._is_wider = ((fewer <= SINGLE) & (more > MAX_SPREAD * fewer)).any(axis=1)
        self.fused = self._find_fused()

    def echoes(self) -> np.ndarray:
        """[n, 2]: a left and a right triple of which one gives the other away, though the two may stay apart."""
        left_of = np.full(self._count, -1)
        left_of[list(self.fused)] = [relation for relation, _ in self.fused.values()]
        counts = left_of[self._plain[1]] == self._plain[0]
        for relations, taken in zip(self._plain, (left_of, np.flatnonzero(left_of >= 0)), strict=True):
            best = np.zeros(relations.max(initial=0) + 1)
            np.maximum.at(best, relations, self._overlaps)
            counts |= (self._overlaps >= 0.7 * best[relations]) & ~np.isin(relations, taken)
        return self._coincidences[(counts & (self._common >= MIN_ECHO * self._sizes.min(axis=0)))[self._kind_of]]

    def _find_fused(self) -> dict[int, tuple[int, bool]]:
        """A right relation -> the left one, and whether it is its inverse."""
        is_inverse = self._kinds[:, 1] >= self._count
        by_name = self._namesakes()
        is_namesake = np.array([by_name.get(right) == left for left, right in self._plain.T.tolist()], bool)
        # A symmetric relation fits both ways, and two relations may have the same triples.
        scores = self._overlaps * np.where(is_inverse, 0.9, 1) * np.where(is_namesake, 1.2, 1)
        is_best = np.all([scores > 1.01 * runners_up(relations, scores) for relations in self._plain], axis=0)
        is_sure = is_best & (self._common >= MIN_COMMON) & (self._overlaps >= MIN_OVERLAP)
        is_sure &= self._common >= MIN_AGREEMENT * self._linked.max(axis=0)
        is_sure &= is_namesake | ~self._is_wider
        if is_sure.any():
            ratios = np.log(self._sizes[0] / self._sizes[1])
            usual = np.log(self._sizes[0, is_sure].sum() / self._sizes[1, is_sure].sum()) * (is_sure.sum() > 1)
            is_sure &= is_namesake | (abs(ratios - usual) <= np.log(MAX_IMBALANCE))
        found = zip(*self._plain[:, is_sure].tolist(), is_inverse[is_sure].tolist(), strict=True)
        fused = {right: (left, inverse) for left, right, inverse in found}

        same_iris = {right: (left, False) for right, left in by_name.items() if self._is_one_iri(left, right)}
        fused = {right: each for right, each in fused.items() if (each[0], False) not in same_iris.values()} | same_iris
        taken = {left for left, _ in fused.values()}
        borne_out = set(self._plain[1, is_namesake & is_best].tolist())
        for right, left in by_name.items():
            is_opaque = code_family(_text(self._graphs[1], right)) is not None  # each graph may have an r1 of its own
            if right not in fused and left not in taken and (not is_opaque or right in borne_out):
                fused[right] = left, False
        return fused

    def _namesakes(self) -> dict[int, int]:
        """A right relation -> the left one with the same name, or else the only one with the same words."""
        left, right = self._graphs
        by_text: list[dict[str, list[int]]] = [{}, {}]
        for graph, ids in zip(self._graphs, by_text, strict=True):
            for relation in range(len(graph.relations)):
                ids.setdefault(folded(_text(graph, relation)), []).append(relation)
        found = {
            ids[0]: by_text[0][text][0]
            for text, ids in by_text[1].items()
            if len(ids) == len(by_text[0].get(text, ())) == 1
        }
        same = enumerate(left.relations.ids(right.relations).tolist())
        return found | {
            own: other
            for own, other in same
            if other >= 0 and (is_global(right.relations[own]) or _text(left, other) == _text(right, own))
        }

    def _is_one_iri(self, left: int, right: int) -> bool:
        name = self._graphs[0].relations[left]
        return is_global(name) and name == self._graphs[1].relations[right]


def _fans(triples: np.ndarray, relation_count: int) -> np.ndarray:
    """[relations, 2]: triples for each subject and for each object, whether those are matched or not."""
    ends = [np.bincount(distinct_pairs(triples[:, [1, end]])[:, 0], minlength=relation_count) for end in (0, 2)]
    return np.bincount(triples[:, 1], minlength=relation_count)[:, None] / np.stack(ends, axis=1).clip(1)


def _text(graph: Graph, relation: int) -> str:
    return graph.labels.get(graph.relations[relation]) or readable(graph.relations[relation])
