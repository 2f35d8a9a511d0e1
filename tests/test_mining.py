import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import graph_of, random_graph, run_script
from exact_rules import check_reason, clauses_of, confidences_by_triple, derived, facts_of

import kgembed
from kgembed.rules.loading import load_program
from kgembed.rules.mining import constants, miner
from kgembed.rules.mining.mined import MinedRules
from kgembed.rules.prover import Prover, WalkSettings


@pytest.fixture(scope="module", params=[(12, 2, 70, 3), (36, 2, 80, 5)], ids=["dense", "sparse"])
def mined(request):
    """The second has over 32 entities, which take two cells of the directory."""
    *sizes, length = request.param
    return kgembed.mine(random_graph(*sizes), max_length=length, max_rules=300)


@pytest.fixture(scope="module")
def family():
    """Train lacks one triple for each kind of rule."""
    train = [f"{name}{n} {relation}{n}" for n in range(9) for name, relation in (("b", "brother p"), ("p", "parent c"))]
    train += [f"b{n} uncle c{n}" for n in range(8)] + [f"c{n} born rome" for n in range(9)]
    train += [f"c{n} speaks italian" for n in range(8)] + [f"p{n} knows p{n}" for n in range(8)]
    return graph_of(train, ["b8 uncle c8"], ["c8 speaks italian", "p8 knows p8"])


def test_finds_paths_constants_and_loops(family):
    rules = kgembed.mine(family, "family.ppr")
    text = Path("family.ppr").read_text()
    # 8 right answers and 5 of doubt. Without a constant, only anchors that have an answer are counted.
    assert "maybe_uncle(X,Y) :- brother(X,A), parent(A,Y), neq(X,A,Y) {object#(0.6154), subject#(0.6154)}." in text
    assert "maybe_speaks(X,italian) :- born(X,rome) {object#(0.6154), subject#(0.5714)}." in text
    assert "maybe_knows(X,X) :- parent(X,_) {object#(0.5714), subject#(0.5714)}." in text
    alone = kgembed.blend(rules)
    assert alone.evaluate("valid")["mrr"] == alone.evaluate("test")["mrr"] == 1
    (reasons,) = alone.explain([("b8", "uncle", "c8")])
    assert reasons[0].facts == [("b8", "brother", "p8"), ("p8", "parent", "c8")]


def test_confidences_are_those_counted_by_brute_force(mined):
    facts, kinds = facts_of(mined.graph), set()
    for relation, head, body, confidences in clauses_of(mined):
        is_path = body[-1].predicate == "neq" and not any(isinstance(term, str) for term in head)
        pairs = derived(head, body if is_path else body[:1], facts)
        kinds.add(is_path)
        for asked, confidence in confidences.items():
            given = int(asked == "subject")
            anchors = {pair[given] for pair in facts[relation]}
            counted = pairs if not is_path and head[0] == head[1] else {it for it in pairs if it[given] in anchors}
            assert confidence == pytest.approx(len(pairs & facts[relation]) / (len(counted) + 5), abs=6e-5)
    assert kinds == {True, False}


def test_every_short_path_with_support_is_found():
    graph = random_graph(14, 2, 60)
    facts = facts_of(graph)
    steps = {(name, back): {pair[:: 1 - 2 * back] for pair in facts[name]} for name in ("r0", "r1") for back in (0, 1)}
    expected = 0
    for body in (body for length in (1, 2, 3) for body in itertools.product(steps, repeat=length)):
        walks = list(steps[body[0]])
        for step in body[1:]:
            walks = [(*walk, end) for walk in walks for start, end in steps[step] if start == walk[-1]]
        ends = {(walk[0], walk[-1]) for walk in walks if len(set(walk)) == len(walk)}
        expected += sum(len(ends & facts[head]) >= 2 and body != ((head, 0),) for head in ("r0", "r1"))
    assert len(kgembed.mine(graph, max_length=3, constants=False)) == expected > 20


def test_scores_and_reasons_are_those_of_brute_force(mined):
    graph, alone, expected = mined.graph, kgembed.blend(mined), confidences_by_triple(mined)
    count, triples = len(graph.relations), list(itertools.product(graph.entities, graph.relations, graph.entities))
    for asked, (anchor, answer) in {"object": (0, 2), "subject": (2, 0)}.items():
        ids = graph.encode(triples)
        scores = alone.answer_scores(ids[:, anchor], ids[:, 1] + count * (asked == "subject"))
        explanations = alone.explain(triples, asked=asked, top=2)
        for triple, row, score, reasons in zip(triples, ids, scores, explanations, strict=True):
            confidences = expected.get((triple, asked), [])
            answers = graph.train[graph.train[:, 1] == row[1], answer].tolist()
            shared = (sum(answers.count(each) > 1 for each in answers) + 1) / (len(answers) + 2)
            strength = sum(each * 0.7**place for place, each in enumerate(confidences))
            openness = shared**0.5 if row[answer] in answers else 1
            assert np.exp(score[row[answer]]) == pytest.approx(strength * openness, abs=1e-4)
            assert [reason.confidence for reason in reasons] == confidences[:2]
            for reason in reasons:
                check_reason(reason.rule, reason.facts, triple, graph)


def test_the_prover_gives_the_same_answers(mined):
    mined.save("mined.ppr")
    prover = Prover(load_program(["mined.ppr", mined.graph]), settings=WalkSettings(eps=1e-9))
    expected = {triple for triple, _ in confidences_by_triple(mined)}
    for subject in mined.graph.entities.names[:3]:
        answers = {goal.arguments[1] for (goal,) in prover.answer(f"maybe_r0({subject},Y)").scores}
        assert answers == {o for s, p, o in expected if (s, p) == (subject, "r0")}


def test_the_text_holds_the_rules_exactly_whatever_the_names():
    odd = ["it's", "a b", "Ann", "x,y)", "50%", "tab\there", "line\nbreak", "_", "7", "-1.5", "é\\", "#"]
    relations = ["http://x.org/a#", "maybe_r", "triple"]
    ids = np.random.default_rng(0).integers([12, 3, 12], size=(90, 3))
    graph = graph_of(list(dict.fromkeys((odd[s], relations[p], odd[o]) for s, p, o in ids)))
    rules = kgembed.mine(graph, "odd.ppr", max_length=2)
    shutil.rmtree("odd.ppr.cache")
    for read, written in zip(MinedRules.load(Path("odd.ppr"), graph).rules, rules.rules, strict=True):
        np.testing.assert_array_equal(read, written)
    assert all(rules.counts().values())


def test_rules_depend_on_train_and_seed_alone(kinship):
    other = replace(kinship, valid=kinship.valid[:0], test=kinship.test[:5])
    first, second = (
        kgembed.mine(graph, max_length=2, max_rules=3000, threads=n) for graph, n in ((kinship, 1), (other, 3))
    )
    assert list(first.lines()) == list(second.lines())
    assert kgembed.blend(first).evaluate("valid", sample=200)["mrr"] > 0.5


def test_mining_stops_when_time_is_up(family, monkeypatch, caplog):
    ticks = itertools.count()
    monkeypatch.setattr(miner, "monotonic", lambda: next(ticks))
    counts = kgembed.mine(family, seconds=len(family.relations), threads=1).counts()
    assert counts["paths"] and not counts["with_constants"]
    assert "ran out" in caplog.text


def test_constants_do_not_depend_on_how_the_work_is_cut(family, monkeypatch):
    whole = list(kgembed.mine(family).lines())
    monkeypatch.setattr(constants, "CELLS_AT_ONCE", 3)
    assert list(kgembed.mine(family).lines()) == whole


def test_two_hubs_that_share_many_neighbours_cost_little():
    graph = graph_of([(f"e{n}", relation, hub) for n in range(20_000) for relation, hub in ("ax", "by")][1:])
    assert kgembed.blend(kgembed.mine(graph)).predict("e0", "a", top=1)[0].object == "x"


def test_a_graph_without_any_rule(caplog):
    alone = kgembed.blend(kgembed.mine(graph_of(["a r b", "c s d"], ["a r d"], ["c q a"]), "none.ppr"))
    assert not len(alone.rules)
    assert alone.explain(alone.predict("c", "r", top=1)) == [[]]
    assert kgembed.evaluate(kgembed.blend("none.ppr"))["triples"] == 1
    assert "holds no rules" in caplog.text


def test_an_edited_program_is_read_anew(family):
    kgembed.mine(family, "family.ppr")
    Path("family.ppr").write_text("maybe_uncle(U,N) :- parent(P,N), brother(U,P) {conf#(0.25)}.\n")
    (reason,) = kgembed.blend("family.ppr").explain([("b8", "uncle", "c8")])[0]
    assert (reason.rule, reason.confidence) == ("uncle(X,Y) :- brother(X,A), parent(A,Y)", 0.25)


@pytest.mark.parametrize(
    ("clause", "complaint"),
    [
        ("maybe_uncle(X,Y) :- brother(X,A), parent(B,Y) {conf#(0.5)}.", "only these rules can rank"),
        ("maybe_uncle(X,Y) :- brother(X,Y), born(X,rome) {conf#(0.5)}.", "only these rules can rank"),
        ("maybe_uncle(X,Y) :- brother(X,Y), neq(X,b1) {conf#(0.5)}.", "only these rules can rank"),
        ("uncle(X,Y) :- brother(X,Y) {conf#(0.5)}.", "only these rules can rank"),
        ("maybe_uncle(X,Y) :- brothr(X,Y) {conf#(0.5)}.", "did you mean 'brother'"),
        ("maybe_uncle(X,Y) :- brother(X,Y).", "give the rule's confidence"),
        ("maybe_uncle(X,Y) :- brother(X,Y) {conf#(0.5): born(X,rome)}.", "give the rule's confidence"),
        ("maybe_uncle(X,Y) :- brother(X,Y) {conf#(0.5), conf#(0.9)}.", "give the rule's confidence"),
        ("maybe_uncle(X,Y) :- brother(X,Y) {conf#(2)}.", "from 0 to 1"),
        ("maybe_uncle(X,Y) :- brother(X,Y", "expected"),
    ],
)
def test_a_clause_that_cannot_rank_is_an_error_with_its_line(family, clause, complaint):
    Path("own.ppr").write_text(f"% mine\n{clause}")
    with pytest.raises(kgembed.KgembedError, match=f"own.ppr, line 2: .*{complaint}"):
        kgembed.blend("own.ppr", family)


def test_rules_of_another_split_are_refused(family):
    rules = kgembed.mine(family, "family.ppr")
    other = replace(family, train=family.train[1:], test=family.train[:1])
    Path("joined.ppr").write_text("".join([*kgembed.mine(other).lines(), *rules.lines()]))
    for given in ("family.ppr", "joined.ppr", rules):
        with pytest.raises(kgembed.KgembedError, match="mined from other"):
            kgembed.blend(given, other)


def test_a_damaged_cache_is_made_anew(family, caplog):
    rules = kgembed.mine(family, "family.ppr")
    (path,) = Path("family.ppr.cache").glob("rules-*")
    np.savez(path, **rules.rules._replace(bodies=rules.rules.bodies + 99)._asdict())
    assert list(kgembed.blend("family.ppr").rules.lines()) == list(rules.lines())
    assert "damaged" in caplog.text


def test_the_command_mines_ranks_and_feeds_rules_answer(cli):
    report = json.loads(cli("rules", "mine", "nations", "--max-rules", 900, "--evaluate", "--json").out)
    assert (report["rules"], report["path"]) == (900, "saved_models/rules-nations.ppr")
    assert json.loads(cli("evaluate", report["path"], "--json").out)["mrr"] == report["test"]["mrr"] > 0.6
    assert (
        json.loads(cli("evaluate", "nations", "--rules", report["path"], "--json").out)["mrr"] == report["test"]["mrr"]
    )
    answered = cli("rules", "answer", report["path"], "nations", "--query", "maybe_embassy(usa,X)")
    assert "maybe_embassy(usa,uk)" in answered.out
    assert "rules-nations-2.ppr" in cli("rules", "mine", "nations", "--max-length", 1).out


@pytest.mark.parametrize(
    "words", [("--time", 0), ("--max-length", 7), ("--threads", 0), ("--seed", -1), ("-o", "rules.tsv")]
)
def test_wrong_calls(cli, words):
    assert cli("rules", "mine", "nations", *words).status == 2


def test_mining_and_its_predictions_need_no_tensorflow(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    mining = run_script("rules", "mine", "nations", "--max-length", 1, "--no-constants", "-o", "n.ppr")
    predicting = run_script("predict", "n.ppr", "usa", "embassy", "?", "--explain", "--hide", "none")
    assert "because" in predicting.stdout
    assert "tensorflow" not in mining.stderr + predicting.stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("graph.tsv", ("predict", "graph.tsv", "a", "r", "?", "--rules", "own.ppr")),
        ("graph.tsv", ("score", "graph.tsv", "asked.tsv", "--rules", "own.ppr")),
        ("graph.tsv", ("complete", "own.ppr", "--with", "graph.tsv")),
        ("graph.nt", ("complete", "graph.nt", "--rules", "own.ppr")),
        ("rules.txt", ("complete", "graph.tsv", "--rules", "rules.txt")),
        ("graph.rules", ("rules", "mine", "graph.rules")),
    ],
)
def test_no_output_replaces_the_graph_or_the_rules(cli, name, words):
    Path(name).write_text("a\tr\tb\n")
    outcome = cli(*words, "-o", name)
    assert (outcome.status, "also an input" in outcome.err) == (2, True)
    assert Path(name).read_text() == "a\tr\tb\n"


@pytest.mark.parametrize("valid", [[], ["h r g"]])
def test_rules_alone_complete_only_what_they_derive(valid):
    graph = graph_of(["a r b", "b r a", "c r d", "d r c", "e r f", "g r h"], valid)
    alone = kgembed.blend(kgembed.mine(graph))
    assert {fact[:3] for fact in alone.complete(hide="train")} == {("f", "r", "e"), ("h", "r", "g")}
