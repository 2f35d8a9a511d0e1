import json
import os
from pathlib import Path

import pytest
from conftest import CASES, Outcome, run_script

import kgembed
from kgembed.data.rdf_terms import OWL, RDFS
from kgembed.rdf_to_data import main

EX = "http://example.org/"
SCHEMA = f"""@prefix : <{EX}> . @prefix rdfs: <{RDFS}> .
:Deer <{OWL}disjointWith> :Tree . :browses rdfs:domain :Deer ; rdfs:range :Tree .
:Oak rdfs:subClassOf [ <{OWL}cardinality> 1 ] .
"""
FACTS = f'@prefix : <{EX}> . :deer0 <{RDFS}label> "Roe"@en ; :note """a\tb\nc""" .\n' + "".join(
    f":deer{i} :browses :tree{j} .\n" for i in range(8) for j in range(5)
)


@pytest.fixture
def convert(capsys):
    Path("forest.ttl").write_text(FACTS)
    Path("schema.ttl").write_text(SCHEMA)
    return lambda *words: Outcome(main([str(word) for word in words]), *capsys.readouterr())


def contents(folder):
    return {file.name: file.read_text() for file in Path(folder).iterdir()}


def test_several_files_become_a_folder(convert):
    outcome = convert("forest.ttl", "--eval", "0.2", "schema.ttl")
    assert outcome.status == 0
    assert outcome.out == "datasets/forest: 13 entities, 1 relations, 28 / 8 / 4 train / valid / test triples\n"
    assert "2 triples with a literal object left out" in outcome.err
    files = contents("datasets/forest")
    assert set(files) == {"train.txt", "valid.txt", "test.txt", "literal.txt", "labels.tsv", "ontology.nt"}
    assert files["literal.txt"] == f'{EX}deer0\t{RDFS}label\t"Roe"@en\n{EX}deer0\t{EX}note\t"a\\tb\\nc"\n'
    folder, direct = kgembed.load_dataset("datasets/forest"), kgembed.load_dataset("forest.ttl", valid=0.2)
    assert folder.has_same_triples(direct)
    assert folder.labels == direct.labels == {EX + "deer0": "Roe"}
    assert len(folder.ontology) == 5


@pytest.mark.parametrize(("more", "added"), [("", 0), (":deer0 :browses :fern .", 2)])
def test_an_ontologys_remarks_on_its_terms_are_no_facts(convert, more, added):
    remarks = f':Deer a <{OWL}Class> ; rdfs:label "deer" ; rdfs:isDefinedBy :wiki . {more}'
    Path("schema.ttl").write_text(SCHEMA + remarks)
    outcome = convert("forest.ttl", "schema.ttl", "-o", "graph", "--no-split", "--json")
    assert json.loads(outcome.out)["train"] == 40 + added
    assert ("speaks only of its classes" in outcome.err) == (not added)
    assert '"deer"' in Path("graph/literal.txt").read_text()
    assert convert("schema.ttl", "--no-split").status == 0


def test_the_folder_trains_with_its_ontology(convert, cli):
    convert("forest.ttl", "schema.ttl", "-o", "graph")
    outcome = cli("ComplEx", "graph", "run", "semantic", "-t", 1)
    assert "proves 100.0% of draws false" in outcome.err
    assert json.loads(Path("run/metrics.json").read_text())["test"]["triples"] == 4


def test_literal_entities_survive_the_folder(convert):
    original = CASES / "rdf-literals/triples.nt"
    assert "8 triples with a literal object" in convert(original, "-o", "without", "--no-split").err
    assert contents("without")["literal.txt"].count("\n") == 8
    convert(original, "-o", "with", "--literals", "--no-split")
    graph = kgembed.load_dataset("with")
    assert (len(graph.entities), len(graph.relations), len(graph.train)) == (12, 4, 10)
    assert graph.has_same_triples(kgembed.load_dataset(original, literals=True, split=False))


def test_a_data_set_is_replaced_only_on_request_and_then_whole(convert):
    convert("forest.ttl", "schema.ttl", "-o", "graph")
    before = contents("graph")
    other = (CASES / "rdf-iris/relative.ttl", "-o", "graph", "--no-split")
    outcome = convert(*other)
    assert (outcome.status, contents("graph")) == (2, before)
    assert "holds a data set already" in outcome.err
    assert convert(CASES / "rdf-malformed/cut-short.nt", "-o", "graph", "--overwrite").status == 1
    assert contents("graph") == before
    assert convert(*other, "--overwrite").status == 0
    assert set(contents("graph")) == {"train.txt"}


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_an_input_is_never_replaced(convert, options):
    Path("schema.ttl").rename("ontology.ttl")
    outcome = convert("forest.ttl", "ontology.ttl", "-o", Path.cwd(), *options)
    assert (outcome.status, contents(".")) == (2, {"forest.ttl": FACTS, "ontology.ttl": SCHEMA})
    assert "would delete the input ontology.ttl" in outcome.err


def test_no_escape_in_a_label_spoils_the_folder(convert):
    Path("labels.ttl").write_text(
        rf"""<{EX}tree0> <{RDFS}label> "a\u0000\"b\"\\n\tc" . <{EX}tree1> <{RDFS}label> "x\n\u0301y" ."""
    )
    assert convert("forest.ttl", "labels.ttl", "-o", "graph").status == 0
    assert kgembed.load_dataset("graph").labels[EX + "tree0"] == 'a "b"\\n c'


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["forest.ttl", CASES / "rdf-malformed/space-in-iri.nt"], 1, "space-in-iri.nt, line 2: space in an IRI"),
        ([CASES / "rdf-iris/relative.ttl", "--test", 1], 1, "too sparse to split"),
        (["forest.ttl", "--ignore", EX + "browses"], 1, "no triples left"),
        (["missing.ttl"], 2, "missing.ttl: no such file"),
        (["forest.ttl", "--eval", "0.5", "--test", "0.5"], 2, "leave nothing to train on"),
        ([], 2, "see rdf_to_data.py -h"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(convert, words, status, message):
    outcome = convert(*words, "-o", "graph")
    assert (outcome.status, outcome.out, Path("graph").exists()) == (status, "", False)
    assert message in outcome.err.splitlines()[-1]


def test_the_script_reads_a_pipe_without_tensorflow_and_gives_the_same_files(convert):
    Path("both.ttl").write_text(FACTS + SCHEMA)
    convert("both.ttl", "-o", "here")
    words = ("/dev/stdin", "--syntax", "ttl", "-o", "there")
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run_script(*words, script="rdf_to_data.py", input=FACTS + SCHEMA, env=environment)
    assert done.returncode == 0
    assert "pyoxigraph" in done.stderr
    assert "tensorflow" not in done.stderr
    assert contents("there") == contents("here")
