"""`predict` and `score`, against brute force and through the command line."""

import csv
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, graph_of, random_graph
from handmade import calibrated, distmult_scores, random_model, saved, table

import kgembed
from kgembed.evaluation import queries

BY_NAME = CASES / "queries-by-name"


@pytest.fixture(scope="module")
def model():
    return calibrated(random_graph())


@pytest.fixture(scope="module")
def trees():
    return random_model(kgembed.load_dataset(BY_NAME / "train.tsv", split=False))


def ask(triple, slot):
    return tuple("?" if column == slot else name for column, name in enumerate(triple))


@pytest.mark.parametrize("slot", range(3))
@pytest.mark.parametrize(("hide", "splits"), [("all", ["train", "valid", "test"]), ("train", ["train"]), ("none", [])])
def test_answers_are_those_of_brute_force(model, slot, hide, splits):
    graph, (as_object, as_subject) = model.graph, distmult_scores(model)
    scores = [as_subject, (as_object + as_subject) / 2, as_object][slot]
    split_of = {triple: split for split in ("train", "valid", "test") for triple in graph.decode(graph.split(split))}
    everything = graph.decode(np.argwhere(np.ones(scores.shape)))
    asked = [ask(triple, slot) for triple in graph.decode(graph.test)]
    for query, answers in zip(asked, model.predict_many(asked, top=4, hide=hide), strict=True):
        fitting = [(score, t) for score, t in zip(scores.ravel(), everything, strict=True) if ask(t, slot) == query]
        expected = sorted((pair for pair in fitting if split_of.get(pair[1]) not in splits), reverse=True)[:4]
        assert [each[1:4] for each in answers.predictions] == [triple for _, triple in expected]
        assert [each.score for each in answers.predictions] == pytest.approx([s for s, _ in expected], abs=1e-5)
        assert [each.known for each in answers.predictions] == [split_of.get(triple) for _, triple in expected]
        assert [each.rank for each in answers.predictions] == list(range(1, len(expected) + 1))


@pytest.mark.parametrize("reciprocal", [True, False])
@pytest.mark.parametrize("name", ["ComplEx", "TransE", "ConvE"])
def test_ranks_equal_those_of_evaluate(name, reciprocal, monkeypatch):
    monkeypatch.setattr(queries, "MOST_QUERIES", 8)  # several sheets, the last one filled up
    model = random_model(random_graph(), name, dim=12, reciprocal=reciprocal)
    graph, ranks = model.graph, []
    for slot in (2, 0):
        triples = graph.decode(graph.test)
        answers = model.predict_many([ask(triple, slot) for triple in triples], top=99, hide="train")
        for triple, (_, predictions, _) in zip(triples, answers, strict=True):
            (own,) = [each.score for each in predictions if each[1:4] == triple]
            ranks.append(1 + sum((1 + np.sign(each.score - own)) / 2 for each in predictions if not each.known))
    assert ranks == model.ranks(graph.test, graph.all_known)[0].ravel().tolist()
    assert np.mean(1 / np.array(ranks)) == model.evaluate("test")["mrr"]


def test_a_probability_does_not_depend_on_what_else_is_shown(model):
    everything = {each.object: each.probability for each in model.predict("e1", "r0", top=99, hide="none")}
    chosen = model.predict("e1", "r0", candidates=["e2", "e3", "e4", "e5", "e2"])
    assert chosen
    assert {each.object for each in chosen} <= {"e2", "e3", "e4", "e5"}
    assert [each.probability for each in chosen] == [everything[each.object] for each in chosen]
    assert list(everything.values()) == sorted(everything.values(), reverse=True)


def test_a_query_whose_candidates_are_all_known_has_no_answers():
    assert calibrated(graph_of(["a r a", "a r b", "b s a"], ["b r a"])).predict("a", "r") == []


def test_a_name_may_be_a_question_mark():
    (answer,) = random_model(graph_of(["? r a"])).predict("?", "r")
    assert answer[1:4] == ("?", "r", "?")


def test_queries_of_all_kinds_keep_their_order_from_any_source(model):
    asked = [("e1", "r0", "?"), ("?", "r1", "e2"), ("e1", "nope", "?"), ("e3", "?", "e4"), ("e1", "r0", "?")]
    answers = model.predict_many(asked, top=2)
    assert [each.unknown for each in answers] == [(), (), ("relation",), (), ()]
    for query, (_, predictions, unknown) in zip(asked, answers, strict=True):
        alone = [] if unknown else model.predict(*query, top=2)
        assert [each[:4] for each in predictions] == [each[:4] for each in alone]
    Path("queries.tsv").write_text("".join("\t".join(query) + "\n" for query in asked))
    with_none = [[None if name == "?" else name for name in query] for query in asked]
    for source in ("queries.tsv", pd.DataFrame(asked, columns=["head", "relation", "tail"]), iter(with_none)):
        assert model.predict_many(source, top=2) == answers
    assert model.predict_many([]) == model.score([]) == []


def test_the_command_prints_tables_and_json(cli, model, monkeypatch):
    labelled = replace(model, graph=replace(model.graph, labels={f"e{n}": f"no. {n}" for n in range(12)}))
    folder, expected = saved(labelled), labelled.predict("e1", "r0", top=3)
    rows = table(cli("predict", folder, "e1", "r0", "?", "--top", 3).out)
    assert [(row["object"], row["label"]) for row in rows] == [(p.object, f"no. {p.object[1:]}") for p in expected]
    assert [float(row["probability"]) for row in rows] == pytest.approx([p.probability for p in expected], rel=1e-5)
    assert json.loads(cli("predict", folder, "--json", "e1", "r0", "?", "-k", 3).out) == [p._asdict() for p in expected]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, first, *_ = cli("predict", folder, "e1", "r0", "?").out.splitlines()
    assert first.index("no. ") == header.index("label")


def test_the_command_answers_a_file_and_marks_unknown_names(cli, model):
    Path("queries.tsv").write_text("e1\tr0\t?\nelf\tr0\t?\n?\tr1\te2\n")
    Path("names.txt").write_text("e5\ne6\ne7\n")
    call = ("predict", saved(model), "--queries", "queries.tsv", "--candidates", "names.txt", "--hide", "none", "-k", 2)
    rows = table(cli(*call).out)
    assert [row["query"] + row["unknown"] for row in rows] == ["1", "1", "2subject", "3", "3"]
    assert {rows[0]["object"], rows[1]["object"], rows[3]["subject"], rows[4]["subject"]} <= {"e5", "e6", "e7"}
    assert [len(each["predictions"]) for each in json.loads(cli(*call, "--json").out)] == [2, 0, 2]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["Oak", "near", "?"], 1, "unknown entity 'Oak'; did you mean 'oak'?"),
        (["oak", "shade", "?"], 1, "unknown relation 'shade'; did you mean 'shades'?"),
        (["oak", "near", "elm"], 2, "exactly one of them '?'"),
        (["oak", "?", "?"], 2, "exactly one of them '?'"),
        (["oak", "near", "?", "--top", "0"], 2, "top must be a whole number above 0"),
        (["oak", "near", "?", "--delimiter", ";"], 2, "only to --queries"),
        (["oak", "near", "?", "-o", "model/graph.json"], 2, "part of a saved model"),
        (["oak", "near", "?", "--candidates", "names.txt"], 1, "unknown entity 'ferns'; did you mean 'fern'?"),
        (["--queries", "queries.tsv"], 1, "queries.tsv, line 2: exactly one"),
        (["--queries", "queries.tsv", "-o", "queries.tsv"], 2, "also an input"),
    ],
)
def test_mistakes_are_named(cli, trees, words, status, message):
    Path("queries.tsv").write_text("oak\tnear\t?\noak\tnear\telm\n")
    Path("names.txt").write_text("elm\nferns\n")
    outcome = cli("predict", saved(trees), *words)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


def test_a_label_leads_to_its_name(trees):
    labelled = replace(trees, graph=replace(trees.graph, labels={"007": "Silver Birch"}))
    with pytest.raises(kgembed.KgembedError, match=r"did you mean '007' \(Silver Birch\)"):
        labelled.predict("silver birch", "near")


def test_a_name_that_train_lacks_gets_a_warning(cli):
    folder = saved(random_model(graph_of(["a r b"], test=["a r c"])))
    assert "train lacks" in cli("predict", folder, "c", "r", "?").err
    assert "train lacks" not in cli("predict", folder, "a", "r", "?").err


def test_score_is_the_mean_of_both_directions(model):
    ids = np.concatenate([model.graph.test, model.graph.train[:3]])
    results = model.score(model.graph.decode(ids))
    assert [each.score for each in results] == pytest.approx(np.mean(distmult_scores(model), 0)[*ids.T], abs=1e-5)
    assert [each.known for each in results] == ["test"] * len(model.graph.test) + ["train"] * 3
    assert all(0 < each.probability < 1 for each in results)


def test_score_gives_a_row_for_each_row_wherever_the_model_is(cli, trees):
    outcome = cli("score", saved(trees), BY_NAME / "queries.tsv")
    rows = table(outcome.out)
    assert [row["subject"] for row in rows] == ["oak", "Oak", "007", "7", "elm", "oak"]
    assert [row["unknown"] for row in rows] == ["", "subject", "", "subject", "relation", ""]
    assert [bool(row["score"]) for row in rows] == [True, False, True, False, False, True]
    assert {row["probability"] for row in rows} == {""}
    assert "no probabilities" in outcome.err
    assert "3 of 6 triples have an unknown name" in outcome.err
    assert "did you mean 'oak'?" in outcome.err
    (alone,) = table(cli("score", shutil.move("model", "moved [1]"), BY_NAME / "one-query.tsv").out)
    assert alone == rows[0] == rows[5]


def test_names_stay_text_in_a_spreadsheet(cli):
    Path("triples.tsv").write_text("=1+1\tr\t@b\n")
    cli("score", saved(random_model(graph_of(["=1+1 r @b"]))), "triples.tsv", "-o", "scores.csv")
    (row,) = csv.DictReader(Path("scores.csv").read_text().splitlines())
    assert (row["subject"], row["object"]) == ("'=1+1", "'@b")
    assert np.isfinite(float(row["score"]))


def test_saving_never_replaces_another_model(model, trees):
    other = kgembed.load_model(saved(replace(trees, folder=None)))
    with pytest.raises(kgembed.UsageError, match="model is in use"):
        replace(model, folder=None).save("model")
    other.save("./model")
    assert kgembed.load_model("model").graph.has_same_triples(trees.graph)


def test_an_rdf_file_is_not_mistaken_for_a_table(cli, trees):
    Path("facts.nt").write_text("<x:oak> <x:near> <x:elm> .\n")
    folder = saved(trees)
    for outcome in (cli("score", folder, "facts.nt"), cli("predict", folder, "--queries", "facts.nt")):
        assert (outcome.status, "facts.nt is RDF" in outcome.err) == (2, True)


@pytest.mark.parametrize(("call", "message"), [({"split": "vaild"}, "did you mean valid"), ({"sample": 0}, "above 0")])
def test_a_wrong_call_of_evaluate_is_named(model, call, message):
    with pytest.raises(kgembed.UsageError, match=message):
        model.evaluate(**call)
