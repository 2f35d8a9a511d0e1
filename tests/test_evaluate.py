import json
import shutil
import statistics
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import blocks, random_graph
from test_ranking import brute_force_ranks

import kgembed
from kgembed.data.vocabulary import Vocabulary

METRICS = ("mrr", "mr", "hits@1", "hits@3", "hits@10", "triples")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    graph = random_graph(entities=20, triples=300)
    return kgembed.train("DistMult", graph, tmp_path_factory.mktemp("model"), dim=8, epochs=2, reciprocal=False)


def saved_variant(model, folder, noise=0, **settings):
    """Stands in for another run, without the time that training takes."""
    shake = np.random.default_rng(noise).normal(size=model.weights["entities"].shape).astype(np.float32) * noise
    weights = model.weights | {"entities": model.weights["entities"] + shake}
    variant = replace(model, settings=replace(model.settings, **settings), weights=weights)
    variant.save(Path(folder))
    return variant


def write_triples(path, triples):
    Path(path).write_text("".join("\t".join(triple) + "\n" for triple in triples))


def mrr_by_brute_force(model, graph, filtered=True):
    shape = (len(graph.entities), len(graph.relations), len(graph.entities))
    cube = model.score_ids(np.indices(shape).reshape(3, -1).T).reshape(shape)
    return pytest.approx(np.mean(1 / brute_force_ranks(cube.__getitem__, graph, filtered)))


def test_a_moved_folder_gives_the_figures_of_its_training(cli, model):
    shutil.copytree(model.folder, "moved[1]")
    for split in ("valid", "test"):
        result = json.loads(cli("evaluate", "moved[1]", "--split", split, "--json").out)
        assert [result[name] for name in METRICS] == pytest.approx([model.metrics[split][name] for name in METRICS])
    assert result["mrr"] == mrr_by_brute_force(model, model.graph)
    assert result["raw"]["mrr"] == mrr_by_brute_force(model, model.graph, filtered=False)
    assert result["intervals"]["mrr"][0] < result["mrr"] < result["intervals"]["mrr"][1]
    assert result["classification"]["true"] == result["triples"]
    assert 0 <= result["calibration"]["ece"] < 0.5


def test_the_tables_hold_the_figures(cli, model):
    result = kgembed.evaluate(model, by="all", filtered=False)
    lines = [
        line.split() for line in cli("evaluate", model.folder, "--by", "kind,relation", "--no-filtered").out.split("\n")
    ]
    by_name = {line[0]: line for line in lines if line}
    assert by_name["raw"][2] == f"{kgembed.evaluate(model)['raw']['mrr']:.4f}"
    assert by_name["r1"][1:3] == [
        str(result["by_relation"]["r1"]["queries"]),
        f"{result['by_relation']['r1']['mrr']:.4f}",
    ]
    assert {"N-N", "classification"} <= by_name.keys()
    assert not {"filtered", "object"} & by_name.keys()


def test_a_file_is_ranked_less_what_was_trained_on_or_is_unknown(cli, model):
    graph = model.graph
    test = graph.decode(graph.test)
    write_triples(
        "facts.tsv", [*test, test[0], *graph.decode(graph.train[:3]), ("e1", "r0", "yew"), ("e1", "by", "e2")]
    )
    outcome = cli("evaluate", model.folder, "--file", "facts.tsv", "--json")
    result = json.loads(outcome.out)
    assert (result["mrr"], result["triples"]) == (pytest.approx(model.metrics["test"]["mrr"]), len(test))
    assert result["left_out"] == {"trained": 3, "unknown": 2, "repeated": 1, "unsampled": 0}
    assert "trained on them: 3 triples" in outcome.err
    assert "names: 2 triples" in outcome.err


def test_new_triples_are_filtered_from_each_others_rankings(model):
    graph = model.graph
    asked = np.array([(0, 0, entity) for entity in range(len(graph.entities))], np.int32)
    new = asked[~graph.all_known.contains(asked)]
    expected = mrr_by_brute_force(model, replace(graph, valid=np.concatenate([graph.valid, graph.test]), test=new))
    assert kgembed.evaluate(model, graph.decode(new))["mrr"] == expected
    frame = pd.DataFrame(graph.decode(new), columns=["subject", "relation", "object"])
    assert kgembed.evaluate(model, frame)["mrr"] == expected


def test_a_files_false_triples_are_classified_and_not_ranked(cli, model):
    graph = model.graph
    false = [
        (*triple, "0") for triple in graph.decode(graph.test[:, ::-1][~graph.all_known.contains(graph.test[:, ::-1])])
    ]
    write_triples("labelled.tsv", [*((*triple, "1") for triple in graph.decode(graph.test)), *false])
    result = json.loads(cli("evaluate", model.folder, "--file", "labelled.tsv", "--label-column", 4, "--json").out)
    assert result["triples"] == len(graph.test)
    assert (result["classification"]["negatives"], result["classification"]["false"]) == ("given", len(false))


def test_false_triples_count_though_no_true_one_has_their_names(cli, model):
    subject, relation, object_ = model.graph.decode(model.graph.test)[0]
    others = [name for name in model.graph.entities if name not in (subject, object_)]
    write_triples("few.tsv", [(subject, relation, object_, "true"), (others[0], relation, others[1], "false")])
    assert kgembed.evaluate(model, "few.tsv", label_column="4")["classification"]["negatives"] == "given"


def test_an_rdf_file_is_ranked(model):
    entities, relations = (
        Vocabulary(f"x:{name}" for name in each) for each in (model.graph.entities, model.graph.relations)
    )
    graph = replace(model.graph, entities=entities, relations=relations)
    Path("facts.nt").write_text("".join("<{}> <{}> <{}> .\n".format(*triple) for triple in graph.decode(graph.test)))
    assert kgembed.evaluate(replace(model, graph=graph), "facts.nt")["mrr"] == pytest.approx(
        model.metrics["test"]["mrr"]
    )


def test_only_the_train_split_ranks_what_was_trained_on(cli, model):
    graph = model.graph
    leaky = replace(model, graph=replace(graph, test=np.concatenate([graph.test, graph.train[:4]])))
    result = kgembed.evaluate(leaky)
    assert (result["mrr"], result["left_out"]["trained"]) == (pytest.approx(model.metrics["test"]["mrr"]), 4)
    assert leaky.evaluate()["trained"] == 4
    assert kgembed.evaluate(model, "train")["triples"] == len(graph.train)
    assert kgembed.evaluate(model, "train", sample=7)["left_out"]["unsampled"] == len(graph.train) - 7

    write_triples("train", graph.decode(graph.train))
    outcome = cli("evaluate", model.folder, "--file", "train")
    assert (outcome.status, outcome.out) == (1, "")
    assert f"{len(graph.train)} were trained on" in outcome.err


def test_a_sample_does_not_make_the_other_answers_false(model):
    graph = model.graph
    every_triple = np.indices((len(graph.entities), len(graph.relations), len(graph.entities))).reshape(3, -1).T
    result = kgembed.evaluate(model, graph.decode(every_triple), sample=20)
    assert {each["share"] for each in result["calibration"]["bins"]} == {1}


def test_runs_that_differ_only_in_their_seed_make_one_row(cli, model):
    mrrs = [saved_variant(model, f"s{seed}", seed, seed=seed).evaluate()["mrr"] for seed in (1, 2, 3)]
    other = saved_variant(model, "fast", 4, learning_rate=0.5).evaluate()["mrr"]
    table = cli("evaluate", "s1", "fast", "s2", "s3").out
    _, _, *rows = ([cell.strip() for cell in line.split("|")[1:4]] for line in table.splitlines())
    assert rows == [
        [r"DistMult (learning\_rate=0.1)", "3", f"{statistics.mean(mrrs):.4f} ± {np.std(mrrs, ddof=1):.4f}"],
        [r"DistMult (learning\_rate=0.5)", "1", f"{other:.4f}"],
    ]
    subjects = [kgembed.evaluate(folder)["by_direction"]["subject"]["mrr"] for folder in ("s1", "s2")]
    latex = cli("evaluate", "s1", "s2", "--format", "latex", "--by", "direction").out
    assert rf"& {np.mean(subjects):.4f} $\pm$ {np.std(subjects, ddof=1):.4f}" in latex.partition("\nsubject")[2]


def test_a_repeated_seed_or_other_triples_are_not_averaged(cli, model):
    saved_variant(model, "a")
    saved_variant(replace(model, graph=replace(model.graph, test=model.graph.test[1:])), "b", seed=1)
    outcome = cli("evaluate", "a", model.folder, "b", "--json")
    names = [row["name"] for row in json.loads(outcome.out)["rows"]]
    assert names == [f"DistMult ({folder})" for folder in ("a", model.folder, "b")]
    assert "not like for like" in outcome.err


def test_a_repeated_run_is_named_by_its_folder_also_beside_another_setup(cli, model):
    saved_variant(model, "a")
    saved_variant(model, "b", learning_rate=0.5)
    names = [row["name"] for row in json.loads(cli("evaluate", "a", model.folder, "b", "--json").out)["rows"]]
    assert names == ["DistMult (a)", f"DistMult ({model.folder})", "DistMult (learning_rate=0.5)"]


def test_a_comparison_says_nothing_of_probabilities_which_it_does_not_show(cli, model):
    saved_variant(replace(model, calibration=None), "a")
    assert "no probabilities" in cli("evaluate", "a").err
    assert "probabilities" not in cli("evaluate", "a", model.folder).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--split tset", "did you mean test"),
        ("--by degre", "did you mean degree"),
        ("--format tex", "did you mean"),
        ("--file missing.tsv", "missing.tsv is neither"),
        ("--file a --split test", "not allowed with"),
        ("--delimiter ,", "for reading a file"),
        ("--bootstrap 5", "from 100"),
        ("--sample 0", "above 0"),
    ],
)
def test_wrong_calls(cli, model, words, message):
    outcome = cli("evaluate", model.folder, *words.split())
    assert (outcome.status, outcome.out, message in outcome.err) == (2, "", True), outcome.err


def test_the_manuals_python_runs():
    namespace = {}
    exec(blocks("evaluation.md")[0], namespace)
    assert 0 < namespace["result"]["by_relation"]["embassy"]["mrr"] <= 1
    assert Path("nations.html").is_file()
