"""Reading and writing programs, facts, examples, params and solutions."""

import gzip
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgembed import KgembedError
from kgembed.rules.examples import Example, read_examples
from kgembed.rules.facts import weight_of
from kgembed.rules.loading import load_program
from kgembed.rules.params import SQUASHINGS, Params
from kgembed.rules.solutions import Solution, best_first, read_solutions
from kgembed.rules.syntax import parse_program
from kgembed.rules.terms import Clause, Goal, Variable, feature_name

NAMES = st.one_of(st.text(min_size=1), st.text("aA_#%'\"\\.,()-1e \t\n", min_size=1)).map(
    lambda name: unicodedata.normalize("NFC", name)
)
SPARSE = {
    "sparseIndex.txt": "lives_in_person_town\n",
    "person.i": "ann\n#bob\ncy\n",
    "town.i": "oslo\nRome\n",
    "lives_in_person_town.rce": "3\n2\n3\n",
    "lives_in_person_town.rowOffset": "0\n2\n2\n",
    "lives_in_person_town.colIndex": "0\n1\n1\n",
}


def facts_in(*paths):
    tables = load_program(paths).facts.tables
    return {(name, *row): weight_of(fact) for (name, _), table in tables.items() for row, fact in table.items()}


def write_sparse(**changes):
    Path("db.sparse").mkdir()
    for name, text in SPARSE.items():
        Path("db.sparse", name).write_text(changes.get(name.rpartition(".")[2], text))
    return "db.sparse"


@pytest.mark.parametrize(
    "text",
    [
        "p(X,a) :- q(X), r {f(X), g}.",
        "# a comment\n\np( X , 'a' ) :-\n  # another\n  q(X), % and another\n\tr\n{f(X),g} . # the last",
        "p(X,a) :- q(X),r  #f(X),g.",
        "p(X,a):-q(X),r # f(X), g .",
    ],
)
def test_spellings_of_one_clause(text):
    assert list(map(str, parse_program(text, "p.rules", older=True))) == ["p(X,a) :- q(X), r {f(X), g}."]


@given(NAMES, NAMES, NAMES)
def test_a_clause_with_any_names_is_read_as_it_was_written(predicate, constant, feature):
    clause = Clause(Goal(predicate, (constant, Variable("X"))), (Goal(predicate),), (Goal(feature, (constant,)),))
    (read,) = parse_program(str(clause), "p.ppr")
    assert (read.head, read.body, read.features) == (clause.head, clause.body, clause.features)


@given(NAMES, NAMES)
def test_a_clause_is_the_same_as_one_token_and_as_many(predicate, constant):
    goal = Goal(predicate, (constant, Variable("X")))
    tight, spaced = parse_program(
        f"{goal} :- {goal}, {goal} {{{goal}}}.\n{goal}  :- {goal},{goal} {{{goal}}}.", "p.ppr"
    )
    for clause in (tight, spaced):
        assert (clause.head, clause.body, clause.features) == (goal, (goal, goal), (goal,))
    assert (tight.place, spaced.place) == ("p.ppr, line 1", "p.ppr, line 2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a(X).\np(X) :- q(X)\n\nr(X) :- s(X).", "line 2: expected ',' or '.' after `p(X) :- q(X)`, but found `r(X)"),
        ("a(X).\n\np(X) :- q(X)\n", "line 3: expected ',' or '.' after `p(X) :- q(X)`, but found the end"),
        ("a(X).\n\n:- q(X).", "line 3: expected a predicate, but found `:- q(X).`"),
        ("a(X).\n\n\\+ q(X).", "line 3: expected a predicate, but found"),
        ("p(X) :- q(X {f}.", "line 1: expected ',' or ')'"),
        ("\np(f(X)).", "terms cannot be nested"),
        ("p(new-york).", "needs 'single quotes'"),
        ("p('open).\np(b).", "line 1: expected a constant or variable"),
        ("p(X) :- q(X); r(X).", "found `; r(X).`"),
        ("p(X) :- q(X) {f.", "line 1: expected ',' or '}'"),
        ("p(X) :- q(X) # first\n, r(X).", "a comment inside a clause starts with %"),
        ("neq(a,b).", "line 1: neq/2 is built in"),
    ],
)
def test_a_malformed_clause_is_an_error_with_its_line(text, message):
    Path("p.ppr").write_text(text)
    with pytest.raises(KgembedError, match=r"^p\.ppr, line") as caught:
        load_program(["p.ppr"])
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.cfacts", "e\tAnn\tcafé\ne#\tb\tc\t2\n"),
        ("f.CFACTS", "\ufeff# comment\r\n\r\ne\t Ann \tcafe\u0301\t\t\r\ne#\tb\tc\t2.0\re\tAnn\tcafé"),
        ("f.graph", "e\tAnn\tcafé\t\n\t\t\ne\tb\tc\t2\n"),
        ("f.graph", '"e"\t"Ann"\t"café"\n"e"\t"b"\t"c"\t"2"\n'),
        ("f.graph.gz", "e\tAnn\tcafé\ne\tb\tc\t2\n"),
        ("f.facts", "# comment\ne(Ann,café)\n e#(b, 'c', 2.0).\t\n"),
    ],
)
def test_every_fact_format_gives_the_same_facts(name, content):
    Path(name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    assert facts_in(name) == {("e", "Ann", "café"): 1, ("e", "b", "c"): 2}


def test_a_predicate_may_be_spread_over_files():
    Path("1.graph").write_text("e\ta\tb\n")
    Path("2.graph").write_text("e\ta\tc\ne\ta\tb\n")
    Path("3.cfacts").write_text("e\ta\td\n")
    assert list(facts_in("1.graph", "2.graph", "3.cfacts")) == [("e", "a", "b"), ("e", "a", "c"), ("e", "a", "d")]


def test_sparse_graph():
    expected = [("lives_in", "ann", "oslo"), ("lives_in", "ann", "Rome"), ("lives_in", "cy", "Rome")]
    assert list(facts_in(write_sparse())) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"colIndex": "0\n2\n1\n"}, "colIndex, line 2: expected a whole number below 2"),
        ({"colIndex": "0\n1\n"}, "does not fit"),
        ({"rowOffset": "0\n2\n1\n"}, "never fall"),
        ({"txt": "lives\n"}, "sparseIndex.txt, line 1"),
    ],
)
def test_a_damaged_sparse_graph_is_refused(change, message):
    with pytest.raises(KgembedError, match=message):
        facts_in(write_sparse(**change))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.cfacts", b"e\ta\ne a b\n", "one tab between each"),
        ("f.cfacts", b"e\ta\ne\t\tb\n", "one tab between each"),
        ("f.cfacts", b"e\ta\ne#\ta\t1,5\n", "the weight must be a number such as 0.5, not '1,5'"),
        ("f.cfacts", b"e\ta\ne#\ta\t2\n", r"e\(a\) has the weight 2 here, but 1 before"),
        ("f.cfacts", b"e\ta\ne\tcaf\xe9\n", "not valid UTF-8; save the file as UTF-8"),
        ("f.graph", b"e\ta\tb\ne,a,b\n", "a predicate, a source, a target"),
        ("f.graph", b"e\ta\tb\ne\ta\tc\t0\n", "above 0"),
        ("f.graph", b"e\ta\tb\ne\ta\tc\tnan\n", "must be a number"),
        ("f.facts", b"e(a)\ne(b\n", "expected"),
        ("f.examples", b"p(X)\np(X)\tp(a)\n", r"expected \+ or - and an answer"),
        ("f.examples", b"p(X)\np(a,X)\t+p(b,c)\n", r"p\(b,c\) cannot be an answer to p\(a,X\)"),
        ("f.examples", b"p(X)\np(X,X)\t+p(b,c)\n", "cannot be an answer"),
        ("f.examples", b"p(X)\np(Ann,X)\t+p(Ann,b)\n", "if that is a name, write 'Ann'"),
        ("f.params", b"a\t1\nb 2\n", "a feature, a tab and a weight"),
        ("f.params", b"a\t1\na\t2\n", "already has the weight"),
        ("f.params", b"\n#! squashingFunction=sigmod\n", "did you mean sigmoid"),
        ("f.txt", b"\n1\t0.5\tp(a).\n", "expected `# proved 1`"),
    ],
)
def test_a_bad_line_is_an_error(name, content, message):
    Path(name).write_bytes(content)
    read = {".examples": read_examples, ".params": Params.load, ".txt": read_solutions}.get(Path(name).suffix, facts_in)
    with pytest.raises(KgembedError, match=f"^{name}, line 2: .*{message}"):
        read(name)


def test_a_short_row_is_pointed_out(caplog):
    Path("f.cfacts").write_text("e\ta\tb\ne\ta\n")
    facts_in("f.cfacts")
    assert "f.cfacts, line 2: e/1 is another predicate than e/2 of line 1" in caplog.text


def test_labels_are_constants_and_a_right_one_wins(caplog):
    example = Example.parse("p(a,X).  +p(a,Oslo) -p(a,'Oslo')\t-p(a,-1)\t-p(a,-1)")
    assert str(example) == "p(a,X)\t+p(a,'Oslo')\t-p(a,-1)"
    assert "both right and wrong" in caplog.text


@given(st.lists(NAMES, min_size=1, max_size=3), st.sampled_from(list(SQUASHINGS.values())))
def test_params_with_any_names_are_read_as_they_were_written(names, squashing):
    weights = {feature_name(names[0], names[1:]): 0.1 + 0.2}
    Params(weights, squashing).save("w.params")
    assert Params.load("w.params") == Params(weights | {"id(restart)": 1, "id(trueLoop)": 1}, squashing)


@given(NAMES)
def test_solutions_with_any_names_are_read_as_they_were_written(name):
    query, answer = (Goal("p", (name, Variable("X1"))),), (Goal("p", (name, name)),)
    solution = Solution(query, {answer: 1e-7}, {answer: list(answer)})
    Path("s.txt").write_text("".join(solution.lines(1)), newline="")
    assert read_solutions("s.txt") == {query: {answer: 1e-7}}


def test_names_need_no_quotes_where_there_are_no_variables():
    answer = (Goal("p", ("Ann O'Neil", "7-up", "U.S.")),)
    assert Example.parse("p(X,Y,Z)\t+p(Ann O'Neil, 7-up ,U.S.)").right == (answer,)
    assert list(Solution((), {answer: 1.0}).lines(1))[1] == "1\t1.0\tp('Ann O\\'Neil',7-up,U.S.).\n"


def test_ties_share_a_rank_despite_rounding():
    scores = best_first({(Goal("c"),): 0.1, (Goal("b"),): 0.1 + 0.2, (Goal("a"),): 0.3})
    assert [(rank, str(goal)) for rank, _, (goal,) in Solution((), scores).ranked()] == [(1, "a"), (1, "b"), (3, "c")]
