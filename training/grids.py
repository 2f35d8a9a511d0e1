"""Batches for the modes that sample nothing: grids of queries against candidates, labelled by the training triples."""

import numpy as np

from ..data.graph import Graph
from .settings import Settings
from .stream import Block, Stream, in_rows, in_rows_by_group, in_steps, unmarked

TILES_PER_STEP = 8


class OneToAllStream(Stream):
    """Each distinct query against every entity.

    Without reciprocal relations, 1-to-N asks for objects only and N-to-1 for subjects only, a relation at a time.
    """

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        self._queries = self.known.queries()
        self._for_subjects = settings.training_mode == "N-to-1" and not settings.reciprocal
        if not settings.reciprocal:
            self._queries = self._queries[(self._queries[:, 1] >= len(graph.relations)) == self._for_subjects]
        counts = np.bincount(self._queries[:, 1]) if self._for_subjects else np.array([len(self._queries)])
        self._batch_size = int(min(settings.batch_size, np.ceil(counts[counts > 0].mean())))
        self.steps_per_epoch = int(np.ceil(counts / self._batch_size).sum())
        self.cells_per_step = self._batch_size * len(graph.trained_entities)

    def plan(self, random: np.random.Generator) -> np.ndarray:
        order = random.permutation(len(self._queries))
        if self._for_subjects:
            return random.permutation(in_rows_by_group(order, self._queries[order, 1], self._batch_size))
        return in_rows(order, self._batch_size)

    def block(self, plan: np.ndarray, random: np.random.Generator) -> Block:
        anchors, relations = np.moveaxis(self._queries[unmarked(plan)], -1, 0)
        entities = self.graph.trained_entities
        rows, answers = self.known.answers(anchors.ravel(), relations.ravel())
        known = np.zeros((plan.size, len(entities)), bool)
        columns = entities.searchsorted(answers)
        known[rows, columns] = True
        counted = plan.ravel()[rows] >= 0
        steps = rows[counted] // plan.shape[1]
        block = {
            "anchors": anchors,
            "relations": relations,
            "weights": (plan >= 0).astype(np.float32),
            "candidates": np.tile(entities, (len(plan), 1)),
            "candidate_mask": np.ones((len(plan), len(entities)), np.float32),
            "known": known.reshape(*plan.shape, -1),
            "uses": _counts(rows[counted], plan.shape),
            "candidate_uses": _counts(steps * len(entities) + columns[counted], (len(plan), len(entities))),
        }
        return {name: array[:, None] for name, array in block.items()}


class AllToAllStream(Stream):
    """For each relation, all of its subjects against all of its objects, in tiles."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        count = len(graph.relations)
        asked = [*graph.trained_relations, *(graph.trained_relations + count if settings.reciprocal else ())]
        seen = graph.answers_by_relation
        self._sides = {relation: (seen[(relation + count) % (2 * count)], seen[relation]) for relation in asked}
        sizes = np.array([[len(side) for side in sides] for sides in self._sides.values()])
        largest = [max(settings.batch_size // TILES_PER_STEP, 1), 2 * settings.batch_size]
        self._rows, self._columns = np.minimum(largest, np.ceil(sizes.mean(axis=0)).astype(int)).tolist()
        tile_count = int(np.ceil(sizes / [self._rows, self._columns]).prod(axis=1).sum())
        self.steps_per_epoch = -(-tile_count // TILES_PER_STEP)
        self.cells_per_step = TILES_PER_STEP * self._rows * self._columns

    def plan(self, random: np.random.Generator) -> np.ndarray:
        """A tile is (relation, a row of `_anchors`, a row of `_candidates`); both are dealt anew each epoch."""
        anchors = [in_rows(random.permutation(side), self._rows) for side, _ in self._sides.values()]
        candidates = [in_rows(random.permutation(side), self._columns) for _, side in self._sides.values()]
        self._anchors, self._candidates = np.concatenate(anchors), np.concatenate(candidates)
        tiles = [
            np.stack(np.meshgrid(relation, rows, columns), axis=-1).reshape(-1, 3)
            for relation, rows, columns in zip(
                self._sides, _row_numbers(anchors), _row_numbers(candidates), strict=True
            )
        ]
        return in_steps(random.permutation(np.concatenate(tiles)), TILES_PER_STEP)

    def block(self, plan: np.ndarray, random: np.random.Generator) -> Block:
        relations, rows, columns = unmarked(plan).reshape(-1, 3).T
        anchors, candidates = self._anchors[rows], self._candidates[columns]
        relations = np.repeat(relations[:, None], self._rows, axis=1).astype(np.int32)
        block = {
            "anchors": unmarked(anchors),
            "relations": relations,
            "weights": ((anchors >= 0) & (plan.reshape(-1, 3)[:, :1] >= 0)).astype(np.float32),
            "candidates": unmarked(candidates),
            "candidate_mask": (candidates >= 0).astype(np.float32),
            "known": self.known.among(unmarked(anchors), relations, unmarked(candidates)),
        }
        true = block["known"] & (block["weights"][:, :, None] > 0) & (candidates[:, None] >= 0)
        block |= {"uses": true.sum(axis=2, dtype=np.float32), "candidate_uses": true.sum(axis=1, dtype=np.float32)}
        return {name: array.reshape(len(plan), TILES_PER_STEP, *array.shape[1:]) for name, array in block.items()}


def _counts(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How often each cell of an array of this shape is named, by its flat index."""
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.float32)


def _row_numbers(parts: list[np.ndarray]) -> list[np.ndarray]:
    """Where the rows of each part stand once the parts are joined."""
    ends = np.cumsum([len(part) for part in parts])
    return np.split(np.arange(ends[-1]), ends[:-1])
