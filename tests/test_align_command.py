import csv
import json
from pathlib import Path

import pytest
import rdflib
from alignment_support import entities_of, renamed, sample, world, write, write_dbp15k
from conftest import blocks, run_script

import kgembed

LEFT = [("Marie Curie", "born_in", "Warsaw"), ("Warsaw", "capital_of", "Poland"), ("Poland", "borders", "Germany")]
RIGHT = [("Curie, Marie", "birthplace", "warsaw"), ("warsaw", "capital", "POLAND"), ("Chopin", "from", "POLAND")]
PAIRS = {("Marie Curie", "Curie, Marie"), ("Warsaw", "warsaw"), ("Poland", "POLAND")}


@pytest.fixture
def align(cli):
    write("a.tsv", LEFT)
    write("b.tsv", RIGHT)
    return lambda *words: cli("align", *words, "--encoder", "none")


def rows(text):
    return [tuple(line.split("\t")) for line in text.splitlines()]


def test_pairs_go_to_standard_output_a_table_or_json(align):
    header, *printed = rows(align("a.tsv", "b.tsv").out)
    assert header == ("left", "right", "confidence")
    assert {row[:2] for row in printed} == PAIRS
    confidences = [float(row[2]) for row in printed]
    assert confidences == sorted(confidences, reverse=True)
    assert 0.5 <= confidences[-1] <= confidences[0] < 1

    assert align("a.tsv", "b.tsv", "-o", "pairs.csv").out == ""
    with Path("pairs.csv").open() as file:
        assert [tuple(row) for row in csv.reader(file)] == [header, *printed]
    report = json.loads(align("a.tsv", "b.tsv", "--json").out)
    assert [(pair["left"], pair["right"], str(pair["confidence"])) for pair in report["pairs"]] == printed
    assert align("a.tsv", "b.tsv", "-o", "pairs.json").out == ""
    assert json.loads(Path("pairs.json").read_text()) == report["pairs"]
    assert {
        row[:2] for row in rows(align("a.tsv", "b.tsv", "--known", "pairs.json", "--threshold", 1).out)[1:]
    } == PAIRS
    assert [tuple(map(str, pair)) for pair in kgembed.align(LEFT, RIGHT, encoder=None).pairs()] == printed


def test_same_as_links_parse_and_come_back_as_known_pairs(align):
    assert align("a.tsv", "b.tsv", "--same-as", "links.ttl", "--fuse-threshold", 0.5).status == 0
    links = set(rdflib.Graph().parse("links.ttl").subject_objects(rdflib.OWL.sameAs))
    assert len(links) == 3
    assert (
        tuple(map(rdflib.URIRef, ("http://kgembed.invalid/left/Warsaw", "http://kgembed.invalid/right/warsaw")))
        in links
    )
    assert set(rows(align("a.tsv", "b.tsv", "--known", "links.ttl").out)[1:]) == {(*pair, "1.0") for pair in PAIRS}


def test_an_edited_list_of_pairs_decides_the_merge(align):
    write("checked.tsv", [("left", "right", "confidence"), ("Warsaw", "warsaw", 0.8)])
    assert align("a.tsv", "b.tsv", "--known", "checked.tsv", "--fuse-threshold", 1, "--merge", "both").status == 0
    assert set(kgembed.load_dataset("both").entities) == set(entities_of(LEFT + RIGHT)) - {"warsaw"}


def test_each_graph_has_reading_options_of_its_own(align):
    write("b.csv", [(number, o, p, s) for number, (s, p, o) in enumerate(RIGHT)], ";")
    result = align("a.tsv", "b.csv", "--right-options", "--columns 4,3,2 --delimiter ';'")
    assert {row[:2] for row in rows(result.out)[1:]} == PAIRS


def test_evaluation_counts_what_the_reference_can_judge(align):
    write("links.tsv", [("Warsaw", "warsaw"), ("Germany", "Chopin"), ("Poland", "Polska")])
    result = align("a.tsv", "b.tsv", "--reference", "links.tsv", "--json")
    assert "links.tsv, line 3: the right graph has no entity 'Polska'" in result.err
    scores = json.loads(result.out)["evaluation"]
    assert scores["pairs"] == {
        "threshold": 0.5,
        "emitted": 3,
        "judged": 2,
        "correct": 1,
        "precision": 0.5,
        "recall": 0.5,
    }
    assert {name: each["candidates"] for name, each in scores["ranks"].items()} == {"full": 4, "reference": 2}


def test_dbp15k_scores_depend_on_neither_ids_nor_rows(align):
    results = [align(write_dbp15k(f"pair{seed}", seed), "-o", f"pairs{seed}.tsv") for seed in (0, 1)]
    assert results[0].out == results[1].out
    assert Path("pairs0.tsv").read_text() == Path("pairs1.tsv").read_text()
    assert all(name in results[0].out for name in ("full target graph", "all linked targets", "reference's targets"))
    report = json.loads(align("pair1", "--known", "valid", "--translated", "--json").out)
    assert (report["known"], report["translated"]) == (20, True)
    assert report["evaluation"]["ranks"]["full"]["hits@1"] == 1


def test_the_merged_folder_trains(align, cli):
    triples = world(60)
    write("a.tsv", sample(triples, 0.8))
    write("b.tsv", renamed(sample(triples, 0.8, 1), {"born in": "birthplace"}))
    assert align("a.tsv", "b.tsv", "--merge", "both", "--valid", 10).status == 0
    assert len(kgembed.load_dataset("both").valid) == 10
    assert cli("DistMult", "both", "-t", 1).status == 0
    assert "holds a data set already" in align("a.tsv", "b.tsv", "--merge", "both").err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("a.tsv", 2, "name two graphs"),
        ("a.tsv c.tsv", 2, "c.tsv: no such file"),
        ("a.tsv b.tsv -o b.tsv", 2, "also an input"),
        ("a.tsv b.tsv -o links.nt", 2, "give --same-as"),
        ("a.tsv b.tsv -o links.jsonld", 2, "give --same-as"),
        ("a.tsv b.tsv --same-as links.rdf", 2, "writes .nt or .ttl"),
        ("a.tsv b.tsv -o both/train.txt --merge both", 2, "part of the merged"),
        ("a.tsv b.tsv --threshold 50", 2, "from 0 to 1"),
        ("a.tsv b.tsv --epochs 2", 2, "a setting of --method iclea"),
        ("a.tsv b.tsv --method iclea --dropout 1", 2, "--dropout must be"),
        ("a.tsv b.tsv --literals", 2, "applies to neither graph"),
        ("a.tsv b.tsv --valid 0.2", 2, "need --merge"),
        ("nations kinship --merge both --valid 0.2", 2, "comes in splits"),
        ("a.tsv b.tsv --known swapped.tsv", 1, "seem to be swapped"),
        ("a.tsv b.tsv --known twice.tsv", 1, "twice.tsv, line 2: 'Warsaw' is paired with 'warsaw' and with 'POLAND'"),
        ("a.tsv b.tsv --left-labels swapped.tsv", 1, "none of its ids"),
    ],
)
def test_mistakes_are_refused_with_their_cause(align, words, status, message):
    write("swapped.tsv", [("warsaw", "Warsaw")])
    write("twice.tsv", [("Warsaw", "warsaw"), ("Warsaw", "POLAND")])
    result = align(*words.split())
    assert (result.status, result.out) == (status, "")
    assert message in result.err


def test_a_damaged_dbp15k_file_is_named_with_its_line(align):
    write(Path(write_dbp15k("pair"), "triples_2"), [(10500, 0, 10501), (10500, 0, 7)])
    assert "triples_2, line 2: the id '7' has no URI" in align("pair").err


def test_ngrams_need_no_tensorflow_and_the_output_is_utf8_in_any_locale(align):
    write("a.tsv", [*LEFT, ("Łódź", "in", "Poland")])
    write("b.tsv", [*RIGHT, ("Łódź", "in", "POLAND")])
    environment = {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONIOENCODING": "cp1252"}
    result = run_script("align", "a.tsv", "b.tsv", "--encoder", "none", env=environment, encoding="utf-8")
    assert "Łódź\tŁódź" in result.stdout
    assert "tensorflow" not in result.stderr


def test_the_manuals_example_runs():
    namespace = {}
    exec(blocks("alignment.md")[0], namespace)
    assert {pair[:2] for pair in namespace["pairs"]} == {("Marie Curie", "Curie, Marie"), ("Warsaw", "warsaw")}
    assert len(namespace["graph"].train) == len(kgembed.load_dataset("both").train) > 2
