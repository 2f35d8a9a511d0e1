"""The rules command, on a program of our own and against ProPPR's outputs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, shared_path

from kgembed.rules.solutions import read_solutions

TOPICS = ["topics.ppr", "words.graph"]
WORDS = {"d1": "ball goal", "d2": "goal team", "d3": "vote law", "d4": "law team", "d5": "ball team", "d6": "vote law"}
NELL = "nell-google/top-1000-near-google"
PROGRAMS = {
    "textcat": ["textcat/textcat.ppr", "textcat/toylabels.cfacts", "textcat/toywords.graph"],
    "textcat.rules": ["textcat/textcat.rules", "textcat/toylabels.cfacts", "textcat/toywords.graph"],
    "tiny": ["labelprop/multirankwalk.ppr", "labelprop/tinyedges.graph", "labelprop/tinyseeds.graph"],
    "toy": ["labelprop/multirankwalk.ppr", "labelprop/toyedges.graph", "labelprop/toyseeds.graph"],
    "weighted": ["weighted-rules/weightedRules.ppr", "weighted-rules/weightedRules.cfacts"],
    "kinship": ["kinship/templates.ppr", "kinship/nospouse.cfacts"],
    "nell": [f"{NELL}-recursive.ppr", f"{NELL}.cfacts", f"{NELL}-fact.graph"],
    "nell.facts": [f"{NELL}-nonrecursive.ppr", f"{NELL}.facts", f"{NELL}-fact.graph"],
}


def reference(name):
    return shared_path(f"rules-data/{name}")


def json_of(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@pytest.fixture
def topics():
    Path("topics.ppr").write_text(
        "topic(D,T) :- has(D,W), label(T), hints(W,T).\nhints(W,T) :- {w(W,T)}.\nlabel(sport).\nlabel(politics).\n"
    )
    Path("words.graph").write_text("".join(f"has\t{d}\t{word}\n" for d in WORDS for word in WORDS[d].split()))
    known = {"d1": "sport", "d2": "sport", "d3": "politics", "d4": "politics"}
    Path("known.examples").write_text("".join(f"topic({d},T)\t+topic({d},{t})\n" for d, t in known.items()))
    Path("test.examples").write_text(
        "topic(d5,T)\t+topic(d5,sport)\t-topic(d5,politics)\ntopic(d6,T)\t-topic(d6,sport)\t+topic(d6,politics)\n"
    )


def test_from_known_answers_to_trained_answers(cli, topics):
    made = json_of(cli("rules", "examples", *TOPICS, "--queries", "known.examples", "-o", "train.examples", "--json"))
    assert (made["recall"], made["kept"], made["negatives"]) == (1, 4, 4)
    assert Path("train.examples").read_text().startswith("topic(d1,T)\t+topic(d1,sport)\t-topic(d1,politics)\n")
    assert json_of(cli("rules", "answer", *TOPICS, "--queries", "test.examples", "--json"))["metrics"]["auc"] == 0.5

    trained = cli("rules", "train", *TOPICS, "--examples", "train.examples", "--test", "test.examples", "-o", "w")
    assert re.search(r"MAP +MRR +AUC.*\n.*\ntest +2 +1\.0000 +1\.0000 +1\.0000", trained.out)

    answered = cli("rules", "answer", *TOPICS, "--queries", "test.examples", "--params", "w", "--proofs", 1, "-o", "s")
    assert (answered.status, answered.out) == (0, "")
    assert json_of(cli("rules", "evaluate", "s", "--examples", "test.examples", "--json"))["map"] == 1

    words = ["--query", "topic(d1,T)", "--params", "w", "--calibrate", "test.examples", "--json"]
    best, other = json_of(cli("rules", "answer", *TOPICS, *words))["solutions"][0]["answers"]
    assert best["answer"] == "topic(d1,sport)"
    assert other["score"] < 0.2 < 0.8 < best["score"]


def test_solutions_format_with_a_proof(cli, topics):
    out = cli("rules", "answer", *TOPICS, "--query", "topic(d1,Which)", "--proofs", 1).out
    assert re.sub(r"\d+ msec", "0 msec", out).splitlines() == [
        "# proved 1\ttopic(d1,X1).\t0 msec",
        "1\t0.5\ttopic(d1,politics).",
        "#    topic(D,T) :- has(D,W), label(T), hints(W,T).  % topics.ppr, line 1",
        "#        has(d1,ball)",
        "#        label(politics).  % topics.ppr, line 4",
        "#        hints(W,T) :- {w(W,T)}.  % topics.ppr, line 2",
        "1\t0.5\ttopic(d1,sport).",
    ]


def test_data_sets_as_facts(cli, nations):
    subject, relation, _ = nations.decode(nations.test)[0]
    expected = {f"{p}({s},{o})" for s, p, o in nations.decode(nations.train) if (s, p) == (subject, relation)}
    (solution,) = json_of(cli("rules", "answer", "nations", "--query", f"{relation}({subject},X)", "--json"))[
        "solutions"
    ]
    assert {each["answer"] for each in solution["answers"]} == expected

    Path("mine.tsv").write_text("".join(f"Ann Lee\tworks at\tfirm{number}\n" for number in range(50)))
    outcome = cli("rules", "answer", "mine.tsv", "--query", "'works at'('Ann Lee',X)", "--json")
    assert len(json_of(outcome)["solutions"][0]["answers"]) == 50


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "name an action"),
        ("anser", 2, "did you mean answer?"),
        ("answer topics.ppr", 2, "give --queries"),
        ("answer topics.ppr --query p --eps 0", 2, "--eps must be at least"),
        ("answer topics.ppr --query p --alpha nan", 2, "--alpha must be at least"),
        ("answer topics.ppr --query p --splits tran", 2, "did you mean train?"),
        ("answer topics.ppr --query p --encoding cp1252", 2, "--encoding does not apply"),
        ("answer missing.ppr --query p", 2, "missing.ppr: no such file"),
        ("answer topics.ppr test.examples --query p", 2, "put --queries"),
        ("answer topics.ppr --query topic(d1,T)", 1, "topics.ppr, line 1: has/2 has no facts"),
        ("examples topics.ppr words.graph --queries known.examples -o known.examples", 2, "also an input"),
        ("train topics.ppr words.graph --examples test.examples -o topics.ppr", 2, "also an input"),
        ("train topics.ppr words.graph --examples test.examples -o w --epochs 0", 2, "--epochs must be above 0"),
        ("train topics.ppr words.graph --examples test.examples -o w --freeze v", 2, "matches no feature"),
    ],
)
def test_mistakes_get_one_line(cli, topics, words, status, message):
    outcome = cli("rules", *words.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err.splitlines()[-1]


def test_rules_do_not_import_tensorflow(topics):
    words = ["rules", "train", *TOPICS, "nations", "--examples", "test.examples", "-o", "w"]
    command = [sys.executable, "-X", "importtime", ROOT / "main.py", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "lark" in imports
    assert "tensorflow" not in imports


@pytest.mark.parametrize(
    ("program", "queries", "params", "solutions"),
    [
        ("textcat", "textcat/test.examples", None, "textcat/untrained"),
        ("textcat.rules", "textcat/test.examples", "textcat/trained.params", "textcat/trained"),
        ("tiny", "labelprop/tinytest.examples", None, "labelprop/tiny"),
        ("toy", "labelprop/toytest.examples", None, "labelprop/toy"),
        ("weighted", "weighted-rules/shopping.queries", None, "weighted-rules/untrained"),
        ("kinship", "kinship/spouse-test.examples", "kinship/trained.params", "kinship/trained"),
    ],
)
def test_scores_match_proppr(cli, program, queries, params, solutions):
    words = [*map(reference, PROGRAMS[program]), "--queries", reference(queries), "--eps", 1e-8, "--unnormalized"]
    outcome = cli("rules", "answer", *words, "-o", "ours", *(["--params", reference(params)] if params else []))
    assert (outcome.status, "warning" in outcome.err) == (0, False)
    expected = read_solutions(reference(f"{solutions}.tight.solutions.txt"))
    assert read_solutions("ours") == {query: pytest.approx(scores, abs=1e-6) for query, scores in expected.items()}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("perfect", (1, 0.4567)),
        ("oneoff", (0.9667, 0.45)),
        ("twooff", (0.8762, 0.4286)),
        ("alltie", (0.3544, 0.1291)),
        ("none", (0, 0)),
    ],
)
def test_metrics_match_proppr(cli, name, expected):
    solutions, examples = reference(f"metrics/test.{name}.solutions.txt"), reference("metrics/test.withneg.examples")
    metrics = json_of(cli("rules", "evaluate", solutions, "--examples", examples, "--json"))
    assert (metrics["map"], metrics["mrr"]) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("program", "train", "test", "solutions"),
    [
        ("textcat", "textcat/train", "textcat/test", "textcat/trained"),
        ("kinship", "kinship/spouse-train", "kinship/spouse-test", "kinship/trained"),
        ("nell", f"{NELL}.train", f"{NELL}.test", "nell-google/untrained"),  # which its training leaves as they are
        ("nell.facts", f"{NELL}.train", f"{NELL}.test", "nell-google/nonrecursive"),
    ],
)
def test_trained_map_is_at_least_propprs(cli, program, train, test, solutions):
    train, test, solutions = map(reference, (f"{train}.examples", f"{test}.examples", f"{solutions}.solutions.txt"))
    files = map(reference, PROGRAMS[program])
    ours = json_of(cli("rules", "train", *files, "--examples", train, "--test", test, "-o", "w", "--json"))
    theirs = json_of(cli("rules", "evaluate", solutions, "--examples", test, "--json"))
    assert ours["test"]["map"] >= theirs["map"] - 1e-12


def test_a_sparse_graph_gives_propprs_answers_less_the_unbound_one(cli):
    files = map(reference, ["family/family.ppr", "family/family.sparse"])
    assert cli("rules", "answer", *files, "--queries", reference("family/family.queries"), "-o", "ours").status == 0
    ours, theirs = read_solutions("ours"), read_solutions(reference("family/sparse.solutions.txt"))
    missing = [answer for query in theirs for answer in theirs[query] if answer not in ours[query]]
    assert [goal.arguments for (goal,) in missing] == [("pam", "X1")]


def test_a_program_that_is_named_twice_counts_once(cli):
    Path("own.ppr").write_text("p(a).")
    once, twice = (
        cli("rules", "answer", *files, "--query", "p(X)", "--unnormalized", "--json").out
        for files in (["own.ppr"], ["own.ppr", Path("own.ppr").resolve()])
    )
    assert twice == once
    assert "p(a)" in once


def test_an_output_that_is_named_json_holds_json(cli):
    Path("own.ppr").write_text("p(a).")
    cli("rules", "answer", "own.ppr", "--query", "p(X)", "-o", "answers.json")
    assert json.loads(Path("answers.json").read_text())["solutions"][0]["answers"][0]["bindings"] == {"X": "a"}
