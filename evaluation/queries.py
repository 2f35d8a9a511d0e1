"""Triples as ranking queries, in chunks of bounded memory."""

from collections.abc import Iterator

import numpy as np

from ..data.known import KnownTriples, both_directions
from ..training.stream import in_rows, in_rows_by_group, unmarked

SCORES_PER_CHUNK = 2**24
FEWEST_QUERIES, MOST_QUERIES = 8, 1024

Chunk = dict[str, np.ndarray]


def chunk_size(entity_count: int, query_count: int) -> int:
    """How many queries to score against all entities at once: a size that leaves the last chunk nearly full."""
    largest = int(np.clip(SCORES_PER_CHUNK // entity_count, FEWEST_QUERIES, MOST_QUERIES))
    return -(-query_count // -(-query_count // largest))


def in_chunks(relations: np.ndarray, relation_count: int, size: int, mix_subject_queries: bool) -> np.ndarray:
    """The numbers of the queries that have these relation ids, as the rows of `in_rows`."""
    numbers = np.arange(len(relations))
    if mix_subject_queries:
        return in_rows(numbers, size)
    return in_rows_by_group(numbers, np.maximum(relations, relation_count - 1), size)


def ranking_chunks(triples: np.ndarray, known: KnownTriples, mix_subject_queries: bool = True) -> Iterator[Chunk]:
    """Each triple's query for its object, then for its subject, in chunks of one size.

    A chunk holds `queries` [B, 3] of (anchor, relation id, answer), their `numbers` [B] (negative for fillers),
    and `hidden` [H, 2]: the (row, entity) of each other answer in `known`.
    """
    queries = both_directions(triples, known.relation_count).reshape(-1, 3)
    size = chunk_size(known.entity_count, len(queries))
    if not mix_subject_queries:
        size = min(size, -(-len(queries) // len(np.unique(triples[:, 1]))))
    for numbers in in_chunks(queries[:, 1], known.relation_count, size, mix_subject_queries):
        chunk = queries[unmarked(numbers)]
        rows, answers = known.answers(chunk[:, 0], chunk[:, 1])
        is_rival = answers != chunk[:, 2][rows]
        hidden = np.stack([rows[is_rival], answers[is_rival]], axis=1)
        yield {"queries": chunk, "numbers": numbers, "hidden": hidden}
