import numpy as np
import pytest
from conftest import random_graph
from hypothesis import given
from hypothesis import strategies as st

from kgembed import KgembedError
from kgembed.data.graph import Graph
from kgembed.data.known import KnownTriples
from kgembed.data.vocabulary import Vocabulary
from kgembed.reporting.entity_map import _main_roles


@given(seed=st.integers(0, 999), triples=st.integers(1, 200))
def test_every_question_agrees_with_a_set(seed, triples):
    graph = random_graph(triples=triples, seed=seed)
    entities, count = len(graph.entities), len(graph.relations)
    truth = {(s, p, o) for s, p, o in graph.train} | {(o, p + count, s) for s, p, o in graph.train}
    known, random = graph.known("train", "train"), np.random.default_rng(seed)
    anchors, relations = random.integers(entities, size=(3, 9)), random.integers(2 * count, size=(3, 9))
    candidates = random.integers(entities, size=(3, 7))
    cells = np.stack(np.broadcast_arrays(anchors[..., None], relations[..., None], candidates[:, None]), axis=-1)
    expected = np.reshape([tuple(cell) in truth for cell in cells.reshape(-1, 3)], (3, 9, 7))

    assert np.array_equal(known.contains(cells), expected)
    assert np.array_equal(known.among(anchors, relations, candidates), expected)
    assert list(zip(*known.answers(anchors[0], relations[0]), strict=True)) == [
        (row, o) for row in range(9) for o in range(entities) if (anchors[0, row], relations[0, row], o) in truth
    ]
    assert list(map(tuple, known.queries())) == sorted({triple[:2] for triple in truth})


def test_large_ids_do_not_overflow():
    triple = np.array([[99_999_999, 399, 99_999_998]], np.int32)
    known = KnownTriples([triple], 100_000_000, 400)
    assert known.answers(triple[:, 2], triple[:, 1] + 400)[1].tolist() == [99_999_999]
    with pytest.raises(KgembedError, match="past the limit"):
        KnownTriples([triple], 100_000_000, 500)


def test_entities_times_relations_may_pass_32_bits():
    entities, relations = (Vocabulary(map(str, range(count))) for count in (300_000, 8000))
    train = np.array([[299_999, 7999, 299_998]], np.int32)
    graph = Graph("wide", entities, relations, train, train[:0], train[:0])
    answers = {number: each.tolist() for number, each in enumerate(graph.answers_by_relation) if len(each)}
    assert answers == {7999: [299_998], 15_999: [299_999]}
    assert _main_roles(graph, np.array([299_998, 299_999])).tolist() == [15_999, 7999]
