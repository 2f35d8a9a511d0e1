from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from conftest import graph_of, random_graph
from hypothesis import assume, given
from hypothesis import strategies as st

from kgembed.errors import KgembedError
from kgembed.estimators import batch_stream
from kgembed.training.recipes import resolve_settings

POOL_MODES = ["random", "bernoulli", "domain", "range", "compliment_domain", "compliment_range"]


def batches(graph, first_step=0, **options):
    stream = batch_stream(graph, resolve_settings("DistMult", graph, {"epochs": 1, "batch_size": 16} | options))
    blocks = stream.blocks(first_step)
    steps = [{name: array[i] for name, array in block.items()} for block in blocks for i in range(len(block["known"]))]
    assert len(steps) == stream.steps_per_epoch * stream.settings.epochs - first_step
    return steps


def pairs(batch):
    """Each (true triple, false triple) that the loss would count."""
    if "false" in batch:
        for row, k in zip(*np.nonzero(~batch["known"] & (batch["weights"] > 0)[:, None]), strict=True):
            yield tuple(batch["triples"][row]), tuple(batch["false"][row, k])
        return
    for side, group, row, column in zip(*np.nonzero(~batch["known"] & (batch["weights"] > 0)[..., None]), strict=True):
        (s, p, o), candidate = batch["triples"][group, row], batch["candidates"][side, group, column]
        yield (s, p, o), (candidate, p, o) if side else (s, p, candidate)


def all_pairs(graph, **options):
    return [pair for batch in batches(graph, **options) for pair in pairs(batch)]


def allowed(graph, mode, relation, end):
    everything = set(graph.train[:, [0, 2]].ravel())
    if mode in ("random", "bernoulli"):
        return everything
    seen = set(graph.train[graph.train[:, 1] == relation, 2 - end if mode.endswith("range") else end])
    return everything - seen if mode.startswith("compliment") else seen


@given(seed=st.integers(0, 999), mode=st.sampled_from(POOL_MODES), shared=st.booleans(), size=st.integers(2, 30))
def test_false_triples_are_false_and_come_from_the_modes_pool(seed, mode, shared, size):
    graph = random_graph(entities=size, triples=50, seed=seed)
    train = set(map(tuple, graph.train))
    for true, false in all_pairs(graph, false_mode=mode, shared=shared, negatives=3, seed=seed):
        assert true in train
        assert false not in train
        assert false[1] == true[1]
        assert all(false[end] in allowed(graph, mode, true[1], end) for end in (0, 2) if false[end] != true[end])


@pytest.mark.parametrize("mode", POOL_MODES)
def test_the_whole_pool_is_drawn(mode):
    graph = random_graph(entities=25, triples=50)
    drawn = all_pairs(graph, false_mode=mode, shared=False, negatives=60, check=False)
    for relation in range(3):
        for end in (0, 2):
            found = {false[end] for true, false in drawn if true[1] == relation and false[end] != true[end]}
            assert found == allowed(graph, mode, relation, end)


@pytest.mark.parametrize("options", [{}, {"shared": False}, {"false_mode": "domain", "negatives": 50}])
def test_an_epoch_holds_each_triple_once(options):
    graph = random_graph(entities=40)
    seen = []
    for batch in batches(graph, **options):
        counted = batch["weights"] > 0 if "false" in batch else batch["weights"].any(axis=0)
        seen += batch["triples"][counted].tolist()
    assert sorted(seen) == graph.train.tolist()


@pytest.mark.parametrize("shared", [True, False])
def test_without_the_check_only_a_triple_itself_is_excluded(shared):
    graph = random_graph()
    drawn = all_pairs(graph, shared=shared, check=False)
    assert all(true != false for true, false in drawn)
    assert {false for _, false in drawn} & set(map(tuple, graph.train))


@pytest.mark.parametrize("options", [{"negatives": 4}, {"shared": False}, {"training_mode": "1-to-N"}])
def test_batches_depend_on_seed_and_step_and_never_on_valid_or_test(options):
    graph = random_graph()
    other = graph_of(graph.decode(graph.train), ["alien r0 e1"], ["e2 r1 stranger"])
    run = batches(graph, epochs=3, **options)
    np.testing.assert_equal(batches(other, epochs=3, **options), run)
    np.testing.assert_equal(batches(graph, first_step=7, epochs=3, **options), run[7:])
    assert repr(run[0]) != repr(run[len(run) // 3])
    assert repr(batches(graph, epochs=3, seed=1, **options)) != repr(run)


def test_the_classic_regime_replaces_subject_object_or_both():
    drawn = all_pairs(random_graph(entities=500, triples=3000), preset="original")
    kinds = Counter((true[0] != false[0], true[2] != false[2]) for true, false in drawn)
    assert [count / len(drawn) for count in kinds.values()] == pytest.approx([1 / 3] * 3, abs=0.04)


def test_bernoulli_mostly_replaces_the_side_with_one_answer():
    graph = graph_of([f"parent{i // 4} has child{i}" for i in range(400)])  # four tails per head, one head per tail
    drawn = all_pairs(graph, false_mode="bernoulli", shared=False)
    assert np.mean([true[0] != false[0] for true, false in drawn]) == pytest.approx(0.8, abs=0.03)
    assert batches(graph, false_mode="bernoulli")[0]["weights"][:, 0, 0] == pytest.approx([0.4, 1.6])


@pytest.mark.parametrize("shared", [True, False])
def test_a_triple_with_no_false_candidate_is_counted_and_skipped(shared):
    graph = graph_of(["a only b", "a near c", "b near d"])
    steps = batches(graph, false_mode="domain", shared=shared, negatives=20)
    assert sum(batch["skipped"] for batch in steps) == 1
    assert {graph.relations[true[1]] for batch in steps for true, _ in pairs(batch)} == {"near"}


@given(seed=st.integers(0, 999), mode=st.sampled_from(POOL_MODES), size=st.integers(2, 5))
def test_a_triple_is_skipped_only_if_its_pools_hold_nothing_false(seed, mode, size):
    graph = random_graph(entities=size, triples=20, seed=seed)
    train = set(map(tuple, graph.train))

    def candidates(s, p, o):
        subjects, objects = (allowed(graph, mode, p, end) for end in (0, 2))
        both = set() if mode == "bernoulli" else {(a, p, b) for a in subjects for b in objects}
        return {(a, p, o) for a in subjects} | {(s, p, b) for b in objects} | both

    steps = batches(graph, false_mode=mode, shared=False, negatives=20)
    served = {true for batch in steps for true, _ in pairs(batch)}
    assert served == {true for true in train if candidates(*true) - train}
    assert sum(batch["skipped"] for batch in steps) == len(train - served)


@given(seed=st.integers(0, 999), count=st.integers(1, 300), negatives=st.integers(1, 4), relations=st.integers(1, 3))
def test_fromfile_uses_every_false_triple_in_every_epoch_and_pairs_by_relation(seed, count, negatives, relations):
    graph = random_graph(entities=30, triples=40, seed=seed)
    train = set(map(tuple, graph.train))
    drawn = np.random.default_rng(seed).integers([len(graph.entities), relations, len(graph.entities)], size=(count, 3))
    false = set(map(tuple, drawn)) - train
    assume(false)
    graph = replace(graph, false={"train": np.unique(drawn, axis=0).astype(np.int32)})
    steps = batches(graph, false_mode="fromfile", negatives=negatives, epochs=2, seed=seed)
    served = {true for true in train if true[1] in {p for _, p, _ in false}}
    for epoch in (steps[: len(steps) // 2], steps[len(steps) // 2 :]):
        used = [pair for batch in epoch for pair in pairs(batch)]
        assert ({true for true, _ in used}, {each for _, each in used}) == (served, false)
        assert all(true[1] == each[1] for true, each in used)
        assert sum(batch["skipped"] for batch in epoch) == len(train - served)
    resumed = batches(graph, first_step=1, false_mode="fromfile", negatives=negatives, epochs=2, seed=seed)
    np.testing.assert_equal(resumed, steps[1:])


def with_false(graph, *triples, split="train"):
    return replace(graph, false={split: graph.encode([triple.split() for triple in triples])})


def test_fromfile_tells_what_it_cannot_use(caplog):
    graph = graph_of(["a near b", "b near c", "a shades c"], valid=["a feeds b"])
    drawn = all_pairs(with_false(graph, "c near a", "a near b", "b feeds a"), false_mode="fromfile")
    assert set(graph.decode(np.array([false for _, false in drawn]))) == {("c", "near", "a")}
    assert "their relation has no true triple in train, such as: b feeds a" in caplog.text
    assert "train holds them as true, such as: a near b" in caplog.text
    assert "no false triple is given for them: shades" in caplog.text
    with pytest.raises(KgembedError, match="can use none"):
        batches(with_false(graph, "b feeds a"), false_mode="fromfile")
    for without in (graph, with_false(graph, "c near a", split="valid")):
        with pytest.raises(KgembedError, match=r"has none: put them in false_train\.txt"):
            batches(without, false_mode="fromfile")


def test_a_loop_that_train_holds_is_no_false_triple():
    graph = graph_of(["a near a", "a near b", "b near c", "c near c", "a shades c"])
    (batch,) = batches(graph, loop_weight=0.5)
    train = set(map(tuple, graph.train))
    expected = [[(triple[end], triple[1], triple[end]) in train for triple in batch["triples"][0]] for end in (0, 2)]
    assert batch["loop_known"][:, 0, :, 0].tolist() == expected


@pytest.mark.parametrize("check", [True, False])
def test_mirrors_are_all_the_reversed_triples_that_train_lacks(check):
    graph = graph_of(["a above b", "x above b", "b above c", "c above d", "d above c", "c above e", "c near a"])
    found = set()
    for batch in batches(graph, mirror_weight=1, check=check, epochs=20):
        for side, group, row in zip(*np.nonzero(~batch["mirror_known"]), strict=True):
            (s, p, o), mirror = batch["triples"][group, row], batch["mirrors"][side, group, row]
            found.add((side, " ".join(*graph.decode(np.array([(mirror, p, o) if side else (s, p, mirror)])))))
    objects, subjects = ["b above a", "b above x", "c above b"], ["c above b", "e above c"]
    assert found == {(0, each) for each in objects} | {(1, each) for each in subjects}


@pytest.mark.parametrize("check", [True, False])
def test_near_false_answers_are_all_those_within_three_edges_and_count_once(check):
    graph = graph_of([f"{s} before {o}" for s, o in zip("abcdefga", [*"bcdefgh", "a2"], strict=True)])
    found = {}
    for batch in batches(graph, near_negatives=8, check=check, epochs=60):
        for side, group, row in np.ndindex(batch["weights"].shape):
            near = batch["near"][side, group, row][~batch["near_known"][side, group, row]]
            assert len(near) == len(set(near))
            s, _, o = graph.decode(batch["triples"][group, row][None])[0]
            found.setdefault((side, s, o), set()).update(graph.entities[each] for each in near)
    assert found[0, "a", "b"] == {"a", "c", "d"} | (set() if check else {"a2"})
    assert found[0, "e", "f"] == set("bcdegh")
    assert found[1, "g", "h"] == set("efh")


def test_a_query_weighs_by_its_answers_degree_over_its_number_of_answers():
    graph = graph_of(["a likes hub", "b likes hub", "c likes hub", "a likes b", "hub knows a"])
    found = {
        (side, " ".join(*graph.decode(batch["triples"][group, row][None]))): weight
        for batch in batches(graph, degree_power=0.5, batch_size=2)
        for (side, group, row), weight in np.ndenumerate(batch["weights"])
        if weight
    }
    ratios = {"a likes hub": (4 / 2, 3 / 3), "b likes hub": (4, 2 / 3), "c likes hub": (4, 1 / 3)}
    ratios |= {"a likes b": (2 / 2, 3), "hub knows a": (3, 4)}
    mean = np.sqrt(list(ratios.values())).mean()
    assert found == pytest.approx(
        {(side, t): both[side] ** 0.5 / mean for t, both in ratios.items() for side in (0, 1)}
    )


def test_false_predicates_differ_and_are_checked():
    graph = random_graph()
    train = set(map(tuple, graph.train))
    for batch in batches(graph, shared=False, predicate_negatives=2):
        for (s, p, o), others, known in zip(
            batch["triples"], batch["predicates"], batch["predicate_known"], strict=True
        ):
            assert p not in others
            assert known.tolist() == [(s, other, o) in train for other in others]


@pytest.mark.parametrize("reciprocal", [True, False])
@pytest.mark.parametrize("mode", ["1-to-N", "N-to-1", "N-to-N"])
def test_grids_cover_each_cell_once_with_its_label(mode, reciprocal):
    graph = random_graph(entities=30)
    forward, inverse = {(s, p, o) for s, p, o in graph.train}, {(o, p + 3, s) for s, p, o in graph.train}
    truth = forward | inverse if reciprocal else inverse if mode == "N-to-1" else forward
    cells = [
        (batch["anchors"][g, q], batch["relations"][g, q], batch["candidates"][g, c], batch["known"][g, q, c])
        for batch in batches(graph, training_mode=mode, reciprocal=reciprocal)
        for g, q, c in zip(*np.nonzero(batch["weights"][..., None] * batch["candidate_mask"][:, None]), strict=True)
    ]
    answers = {
        relation: {o for _, p, o in truth if p == relation} if mode == "N-to-N" else graph.trained_entities
        for relation in range(6)
    }
    expected = {(s, p, o, (s, p, o) in truth) for s, p, _ in truth for o in answers[p]}
    assert sorted(cells) == sorted(expected)


def test_weights_make_up_for_drawing_hubs_more_often():
    graph = graph_of([f"e{number} likes hub" for number in range(9)])
    steps = batches(graph, epochs=400, negatives=8, popular_share=0.5)
    drawn, weights = (
        np.array([step[name][0] for step in steps]).ravel() for name in ("candidates", "candidate_weights")
    )
    assert np.mean(drawn == graph.train[0, 2]) == pytest.approx(0.5 + 0.5 / 10, abs=0.03)
    np.testing.assert_allclose(np.bincount(drawn, weights) / len(drawn), 1 / 10, atol=0.025)


@pytest.mark.parametrize("mode", ["1-to-N", "N-to-N"])
def test_a_grids_uses_count_each_triple_once_a_direction(mode):
    graph = random_graph()
    steps = batches(graph, training_mode=mode)
    for ids, uses in (("anchors", "uses"), ("candidates", "candidate_uses")):
        counts = sum(np.bincount(step[ids].ravel(), step[uses].ravel(), len(graph.entities)) for step in steps)
        assert np.array_equal(counts, np.bincount(graph.train[:, [0, 2]].ravel()))
