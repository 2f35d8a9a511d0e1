"""Scores and proofs, against an exact solver and against sums done by hand."""

import math
import zlib
from pathlib import Path

import pytest
from conftest import graph_of
from exact_prover import exact_scores, written
from hypothesis import given
from hypothesis import strategies as st

from kgembed import KgembedError
from kgembed.data.vocabulary import normalise
from kgembed.rules import proof_graph
from kgembed.rules.loading import load_program
from kgembed.rules.params import Params
from kgembed.rules.prover import Prover, WalkSettings
from kgembed.rules.terms import Clause, Goal, Variable, write_goals

CONSTANTS = st.sampled_from("abc")
TERMS = st.sampled_from("XYZXYZab")


def prover_of(clauses, facts="", params=None, **settings):
    """`facts` are .cfacts lines, with spaces for tabs and semicolons for line ends."""
    Path("p.ppr").write_text(clauses)
    Path("f.cfacts").write_text(facts.replace(" ", "\t").replace(";", "\n"))
    return Prover(load_program(["p.ppr", "f.cfacts"]), params, WalkSettings(**settings))


def scores_of(prover, query, normalized=True):
    return {write_goals(answer): score for answer, score in prover.answer(query, normalized).scores.items()}


def goals(*predicates):
    return st.tuples(st.sampled_from(predicates), TERMS, TERMS)


@st.composite
def programs(draw):
    """Recursion is in the last goal only, so that the proof graph is finite, though it has cycles."""
    facts = {("e", "a", "b"): 1.0, ("f", "b", "c"): 2.0}
    facts |= draw(st.dictionaries(st.tuples(st.sampled_from("ef"), CONSTANTS, CONSTANTS), st.sampled_from([0.5, 1, 3])))
    clauses = [(("p", "X", "Y"), [("e", "X", "Y")], ("r", "0")), (("q", "X", "Y"), [("f", "Y", "X")], ("r", "1"))]
    for number in range(2, draw(st.integers(3, 6))):
        body = draw(st.lists(goals("e", "f"), max_size=2)) + draw(st.lists(goals("p", "q"), max_size=1))
        clauses.append((draw(goals("p", "q")), body, ("r", str(number))))
    text = "".join(f"{written(h)} :- {','.join(map(written, b))} {{{written(f)}}}.\n" for h, b, f in clauses)
    lines = ";".join(f"{p}# {s} {o} {weight}" for (p, s, o), weight in facts.items())
    return clauses, facts, text, lines


@given(programs(), goals("p", "q", "e"), st.sampled_from([0.1, 0.4]))
def test_push_matches_an_exact_solver(program, query, alpha):
    clauses, facts, text, lines = program
    expected = exact_scores(clauses, facts, query, lambda _, value: value, alpha)
    found = scores_of(prover_of(text, lines, eps=1e-12, alpha=alpha), written(query), normalized=False)
    assert found == pytest.approx(expected, abs=1e-9)
    assert scores_of(prover_of(text, lines, alpha=alpha), written(query)).keys() == expected.keys()


@given(programs(), goals("p", "q"), st.sampled_from([3, 20]))
def test_power_iteration_with_params_matches_an_exact_solver(program, query, depth):
    clauses, facts, text, lines = program
    weights = {f"r({number})": zlib.crc32(bytes([number])) % 7 / 2 - 1 for number in range(1, len(clauses))}

    def strength(feature, value):
        total = value * {**weights, "db": 0.7, "fixed": 1}.get(feature, 0)
        return math.exp(total) if total < 1 else math.e * total

    params = Params(weights | {"db(FactsPlugin,f.cfacts)": 0.7, "id(restart)": 5.0})
    prover = prover_of(text, lines, params, eps=1e-12, method="power", depth=depth)
    expected = exact_scores(clauses, facts, query, strength, steps=depth)
    assert scores_of(prover, written(query), normalized=False) == pytest.approx(expected, abs=1e-9)


def test_each_underscore_is_a_variable_of_its_own():
    assert list(scores_of(prover_of("p(X) :- e(X,_), e(_,X).", "e a b;e b c"), "p(X)")) == ["p(b)"]
    assert list(scores_of(prover_of("p(X,Y) :- e(X,_), e(Y,_), e(X,_).", "e a b;e b c"), "p(a,b)")) == ["p(a,b)"]


def test_neq_and_conjunctive_queries():
    prover = prover_of("sibling(X,Y) :- child(P,X), child(P,Y), neq(X,Y).", "child m a;child m b;girl b")
    assert list(scores_of(prover, "sibling(X,Y)")) == ["sibling(a,b)", "sibling(b,a)"]
    assert list(scores_of(prover, "sibling(X,Y), girl(Y)")) == ["sibling(a,b),girl(b)"]


@pytest.mark.parametrize(
    ("features", "value"),
    [
        ("{one, two}", 2),
        ("{w(W): word(d,W)}", 2),
        ("{same: word(d,W)}", 2),
        ("{w(W): word(other,W)}", 1),  # _no_features_
        ("{w#(W,V): word#(d,W,V)}", 3.5),
        ("{w#(W,V): word#(d,W,V), rare(W)}", 3),
        ("{confidence#(0.25)}", 0.25),
    ],
)
def test_an_edge_is_as_strong_as_the_sum_of_its_features(features, value):
    text = f"p(a) :- {features}. p(b) :- {{plain}}. rare(W) :- neq(W,the)."
    scores = scores_of(prover_of(text, "word# d the 0.5;word# d yak 3"), "p(X)")
    assert scores["p(a)"] / scores["p(b)"] == pytest.approx(value)


@pytest.mark.filterwarnings("ignore:overflow")
def test_huge_weights_leave_the_scores_finite():
    prover = prover_of("p(a) :- {big, bigger}. p(b). p(X) :- p(X).", params=Params({"big": 1e308, "bigger": 1e308}))
    assert scores_of(prover, "p(X)") == pytest.approx({"p(a)": 1, "p(b)": 0})


def test_features_are_named_by_their_constants_and_clauses_by_their_number():
    params = Params({"w(yak,'x,y')": 0.5, "id(p,2,2)": -1.0})
    prover = prover_of("p(D,a) :- {w(W,'x,y'): word(D,W)}. p(D,b).", "word d yak", params)
    scores = scores_of(prover, "p(d,X)")
    assert scores["p(d,a)"] / scores["p(d,b)"] == pytest.approx(math.exp(1.5))


@pytest.mark.parametrize("method", ["push", "power"])
def test_left_recursion_ends_with_every_answer(method):
    prover = prover_of("p(X,Y) :- p(X,Z), p(Z,Y). p(X,Y) :- e(X,Y).", "e a b;e b c;e c d", method=method)
    assert list(scores_of(prover, "p(a,Y)")) == ["p(a,b)", "p(a,c)", "p(a,d)"]


def test_recursion_without_answers_ends_and_says_that_it_stopped(caplog):
    caplog.set_level("INFO", "kgembed")
    solution = prover_of("p(X) :- p(X), p(X).").answer("p(a)")
    assert not solution.scores
    assert solution.unexplored > 0
    assert "1 of 1 proof graphs go on" in caplog.text


def test_the_default_loses_no_answer_in_a_long_chain_or_a_wide_fan():
    chain = ";".join(f"e n{number} n{number + 1}" for number in range(100))
    assert len(scores_of(prover_of("p(X,Y) :- e(X,Y). p(X,Y) :- e(X,Z), p(Z,Y).", chain), "p(n0,Y)")) == 100
    fan = ";".join(f"e hub n{number}" for number in range(30_000))
    assert len(scores_of(prover_of("p(X,Y) :- e(X,Y).", fan), "p(hub,Y)")) == 30_000
    coarse = prover_of("p(X,Y) :- e(X,Y).", fan, eps=1e-3).answer("p(hub,Y)")
    assert not coarse.scores
    assert coarse.unexplored == pytest.approx(0.45)


def test_the_default_scores_far_answers_in_a_graph_with_cycles_closely():
    ring = ";".join(f"e n{number} n{(number + step) % 60}" for number in range(60) for step in (-1, 1, 2))
    clauses = "p(X,Y) :- e(X,Y). p(X,Y) :- e(X,Z), p(Z,Y)."
    default, exact = (scores_of(prover_of(clauses, ring, eps=eps), "p(n0,Y)") for eps in (None, 1e-40))
    assert default.keys() == exact.keys()
    for answer in list(exact)[:30]:
        assert default[answer] == pytest.approx(exact[answer], rel=0.02)


def test_power_iteration_says_what_lies_past_its_depth(caplog):
    prover = prover_of("p(X,Y) :- e(X,Y). p(X,Y) :- e(X,Z), p(Z,Y).", "e a b;e b c;e c d", method="power", depth=2)
    assert list(scores_of(prover, "p(a,Y)")) == ["p(a,b)"]
    assert "2 answers are left out" in caplog.text


def test_a_graph_stops_growing_at_the_limit(monkeypatch):
    monkeypatch.setattr(proof_graph, "MAX_SIZE", 2000)
    solution = prover_of("p(X) :- p(X), p(Y). p(X) :- p(Y), p(X). p(a).", eps=1e-100).answer("p(X)")
    assert solution.unexplored > 1e-50


def test_scores_do_not_depend_on_earlier_queries():
    text, facts = "p(X,Y) :- e(X,Y). p(X,Y) :- p(X,Z), p(Z,Y).", "e a b;e b c;e c a;e b d"
    used = prover_of(text, facts, eps=1e-3)
    for query in ("p(b,Y)", "p(c,Y)"):
        used.answer(query)
    assert scores_of(used, "p(a,Y)") == scores_of(prover_of(text, facts, eps=1e-3), "p(a,Y)")


def test_an_answer_with_an_unbound_variable_is_left_out(caplog):
    prover = prover_of("p(X,Y) :- e(X,Y).\np(X,Y) :- e(X,Z).", "e a b")
    assert scores_of(prover, "p(a,Y)") == {"p(a,b)": 1.0}
    assert "p(a,X1) from p.ppr, line 2" in caplog.text


def test_facts_hide_clauses_with_a_warning(caplog):
    assert list(scores_of(prover_of("\ne(x,y).", "e a b"), "e(X,Y)")) == ["e(a,b)"]
    assert "p.ppr, line 2: the clauses for e/2 are not used" in caplog.text


def test_params_for_another_file_name_are_pointed_out(caplog):
    prover_of("p(X) :- e(X,Y) {w(X)}.", "e a b", Params({"w(z)": 1.0, "db(FactsPlugin,old.cfacts)": 2.0}))
    assert "1 of the params' features, such as db(FactsPlugin,old.cfacts)" in caplog.text


def test_the_best_proof_is_the_likeliest():
    prover = prover_of("p(X,Y) :- e(X,Z), e(Z,Y), neq(X,Y).", "e# a weak 1;e# a strong 5;e weak b;e strong b")
    (proof,) = prover.answer("p(a,Y)", proofs=1).proofs.values()
    assert isinstance(proof[0], Clause)
    assert list(map(str, proof[1:])) == ["e(a,strong)", "e(strong,b)", "neq(a,b)"]


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("p(X) :- q(X).\nq(X) :- edg(X,Y).", "p.ppr, line 2: edg/2 has no facts or clauses; did you mean edge/2?"),
        ("other(X).", "the query: p/1 has no facts or clauses"),
        ("p(X) :- {f(X)}.", "p.ppr, line 1: the feature f(X) has a variable that the goal leaves unbound"),
        ("p(X) :- edge(X,Y) {f(Y)}.", "p.ppr, line 1: features are computed before the body, so Y must"),
        ("p(X) :- neq(X,a), edge(X,Y).", "neq(X1,a) has an unbound variable"),
        ("p(a) :- {f#(a)}.", "p.ppr, line 1: the value of f#(a) must be a number"),
        ("p(a) :- {f: q(a)}. q(X) :- q(X), q(X).", "p.ppr, line 1: the features' condition has too many proofs"),
        ("p(a) :- {f: p(a)}.", "the features of a clause need that clause itself"),
    ],
)
def test_faults_in_a_program_are_named(clauses, message):
    with pytest.raises(KgembedError) as caught:
        prover_of(clauses, "edge a b").answer("p(X)")
    assert message in str(caught.value)


@given(st.lists(st.text(min_size=1).map(lambda name: f"<{name}>"), min_size=3, max_size=3, unique=True))
def test_any_name_in_a_data_set_can_be_asked_about(names):
    graph = graph_of([tuple(map(normalise, names))])
    ((subject, relation, object_),) = graph.decode(graph.train)
    Path("p.ppr").write_text(f"p(Y) :- {Goal(relation, (subject, Variable('Y')))}.", newline="")
    assert list(Prover(load_program(["p.ppr", graph])).answer("p(Y)").scores) == [(Goal("p", (object_,)),)]


def test_only_train_becomes_facts_unless_more_is_asked_for():
    graph = graph_of(["a likes b"], ["a likes c"], ["a likes d"])
    assert list(scores_of(Prover(load_program([graph])), "triple(a,R,Y)")) == ["triple(a,likes,b)"]
    both = Prover(load_program([graph], ["train", "valid"]))
    assert list(scores_of(both, "likes(a,Y)")) == ["likes(a,b)", "likes(a,c)"]
