import numpy as np
import pytest
from conftest import CASES, random_graph
from handmade import random_model
from hypothesis import given
from hypothesis import strategies as st

import kgembed
from kgembed.data.building import build_graph
from kgembed.evaluation import queries
from kgembed.evaluation.metrics import summarise
from kgembed.evaluation.ranking import filtered_and_raw_ranks


def brute_force_ranks(score, graph, filtered=True):
    known = {tuple(triple) for split in (graph.train, graph.valid, graph.test) for triple in split} if filtered else ()
    ranks = []
    for end in (2, 0):
        for triple in map(tuple, graph.test):
            rivals = [(*triple[:end], entity, *triple[end + 1 :]) for entity in range(len(graph.entities))]
            scores = [score(rival) for rival in rivals if rival != triple and rival not in known]
            ranks.append(1 + sum(s > score(triple) for s in scores) + sum(s == score(triple) for s in scores) / 2)
    return np.reshape(ranks, (2, -1))


@given(seed=st.integers(0, 999), levels=st.integers(1, 9), filtered=st.booleans(), mixed=st.booleans())
def test_ranks_equal_a_brute_force_ranker(seed, levels, filtered, mixed):
    graph = random_graph(seed=seed)
    size = len(graph.entities)
    cube = np.random.default_rng(seed).integers(levels, size=(size, len(graph.relations), size)).astype(np.float32)
    both_ways = np.concatenate([cube, cube.transpose(2, 1, 0)], axis=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(queries, "SCORES_PER_CHUNK", 1)
        known = graph.all_known if filtered else graph.known()
        ranks = filtered_and_raw_ranks(
            lambda anchors, relations: both_ways[anchors, relations], graph.test, known, mixed
        )[0]
    assert np.array_equal(ranks, brute_force_ranks(cube.__getitem__, graph, filtered))


def test_a_model_without_reciprocals_is_ranked_by_its_triple_scores():
    graph = random_graph()
    model = random_model(graph, "ConvE", dim=12, preset="original")
    shape = (len(graph.entities), len(graph.relations), len(graph.entities))
    cube = model.score_ids(np.indices(shape).reshape(3, -1).T).reshape(shape)
    expected = brute_force_ranks(cube.__getitem__, graph)
    assert np.array_equal(model.ranks(graph.test, graph.all_known)[0], expected)


@pytest.fixture
def worked_example():
    folder = CASES / "filtered-ranks"
    rows = {file.stem: [tuple(line.split("\t")) for line in file.read_text().splitlines()] for file in folder.iterdir()}
    graph = build_graph("example", rows)
    scores = np.array([dict(rows["scores"])[name] for name in graph.entities], np.float32)
    return graph, scores


def ranks_for(graph, scores, known):
    return filtered_and_raw_ranks(lambda anchors, _: np.tile(scores, (len(anchors), 1)), graph.test, known)[0]


@pytest.mark.parametrize(
    ("filtered", "tied", "ranks", "mr", "mrr", "hits3"),
    [
        (True, False, [2, 6, 2, 6], 4.0, 0.3333, 0.5),
        (False, False, [5, 6, 4, 6], 5.25, 0.1958, 0),
        (True, True, [2, 3.5, 2, 3.5], 2.75, 0.3929, 0.5),
    ],
)
def test_worked_example(worked_example, filtered, tied, ranks, mr, mrr, hits3):
    graph, scores = worked_example
    found = ranks_for(graph, scores * (not tied), graph.all_known if filtered else graph.known())
    assert found.T.ravel().tolist() == ranks
    expected = {"mr": mr, "mrr": mrr, "hits@1": 0, "hits@3": hits3, "hits@10": 1, "triples": 2}
    assert summarise(found) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("entity", range(6))
def test_any_non_finite_score_is_an_error(worked_example, entity, value):
    graph, scores = worked_example
    scores[entity] = value
    with pytest.raises(kgembed.KgembedError, match="non-finite scores"):
        ranks_for(graph, scores, graph.all_known)
