import gzip
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from conftest import CASES, run_script, shared_path
from hypothesis import given
from hypothesis import strategies as st

from kgembed import KgembedError, UsageError, load_dataset
from kgembed.data.building import build_graph
from kgembed.data.folders import write_folder
from kgembed.data.labels import read_label_rows
from kgembed.data.rdf_terms import OWL
from kgembed.data.refutation import Schema

SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"


def folder_of(files):
    Path("set").mkdir()
    for name, content in files.items():
        Path("set", name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    return "set"


def splits_of(names):
    triples = st.lists(st.tuples(names, names, names), max_size=5)
    return st.fixed_dictionaries({"train": triples.filter(bool), "valid": triples, "test": triples})


@given(splits_of(st.text("aB0é松\uff21🌲", min_size=1, max_size=2)))
def test_names_are_numbered_by_split_and_then_in_sorted_order(splits):
    graph = load_dataset(splits)
    for vocabulary, columns in ((graph.entities, (0, 2)), (graph.relations, (1,))):
        names = (sorted({row[c] for row in splits[split] for c in columns}) for split in ("train", "valid", "test"))
        assert vocabulary.names == list(dict.fromkeys(name for part in names for name in part))
    for split, rows in splits.items():
        assert list(map(tuple, graph.split(split).tolist())) == sorted(set(map(tuple, graph.encode(rows).tolist())))


@given(
    splits_of(
        st.sampled_from(["a", "head", "relation", "type", "tail", '"q"', "1", "=x", "'=x", "a,b", "a\tb", "a\r\nb"])
    )
)
def test_a_written_folder_loads_as_the_same_graph(splits):
    graph = build_graph("set", splits)
    graph = replace(graph, labels={name: f"the {name}" for name in graph.entities}, ontology=[("x:a", SUBCLASS, "x:b")])
    write_folder(graph, Path("set"), overwrite=True)
    loaded = load_dataset("set")
    assert loaded.has_same_triples(graph)
    assert (loaded.labels, loaded.ontology) == (graph.labels, graph.ontology)


def test_a_folder_is_replaced_only_on_request_and_then_whole():
    folder = Path(folder_of({"train.csv": "a,r,b", "dev.tsv": "a\tr\tc", "literal.txt": "old", "notes.md": "mine"}))
    graph = load_dataset([("x", "r", "y", 1), ("y", "r", "x", 0)], label_column=4)
    with pytest.raises(UsageError, match="holds a data set already"):
        write_folder(graph, folder)
    write_folder(graph, folder, overwrite=True, extra={"literal.txt": pl.DataFrame()})
    files = {file.name: file.read_text() for file in folder.iterdir()}
    assert files == {"train.txt": "x\tr\ty\n", "false_train.txt": "y\tr\tx\n", "notes.md": "mine"}


def test_a_folder_may_hold_false_triples_labels_and_an_ontology(cli):
    files = {
        "train.csv.gz": "tail,relation,head\nb,r,a\nc,r,b\n",
        "dev.TSV": "a\tr\tc\n",
        "false_train.txt": "c r a\na r b\nstranger r a\n",
        "valid_negatives.txt": "b\tr\ta\n",
        "labels.tsv": "a\tRed oak, tall\nb\t\n",
        "ontology.ttl": f"<x:a> <{SUBCLASS}> <x:b> .",
    }
    graph = load_dataset(folder_of(files))
    assert graph.decode(graph.valid) == [("a", "r", "c")]
    assert {k: graph.decode(v) for k, v in graph.false.items()} == {
        "train": [("c", "r", "a")],
        "valid": [("b", "r", "a")],
    }
    assert (graph.labels, graph.ontology) == ({"a": "Red oak, tall"}, [("x:a", SUBCLASS, "x:b")])
    notices = cli("stats", "set").err
    assert "dropped 1 false triples with a name that no true triple has" in notices
    assert "1 triples are given as true and as false" in notices


def test_only_some_files_of_a_folder_need_the_label_column():
    graph = load_dataset(folder_of({"train.txt": "a r b\nb r c\n", "test.txt": "a r c 1\nc r a -1\n"}), label_column=4)
    assert (len(graph.train), len(graph.test), graph.decode(graph.false["test"])) == (2, 1, [("c", "r", "a")])


def test_the_rdf_splits_of_a_folder_share_blank_nodes():
    parts = {"train.nt": "part-a.nt", "test.nt": "part-b.nt"}
    graph = load_dataset(folder_of({k: (CASES / "rdf-blank-nodes" / v).read_text() for k, v in parts.items()}))
    assert (len(graph.entities), len(graph.train) + len(graph.test)) == (4, 3)


def test_an_ontology_may_come_from_another_file():
    Path("schema.nt").write_text(f"<x:a> <{SUBCLASS}> <x:b> .\n")
    assert load_dataset("nations", ontology="schema.nt").ontology == [("x:a", SUBCLASS, "x:b")]


def test_two_ontologies_keep_their_blank_nodes_apart():
    group = "[] a <{0}AllDisjointClasses> ; <{0}members> (<x:{1}> <x:{2}>) ."
    folder_of({"train.ttl": "<x:a> <x:r> <x:b> ." + group.format(OWL, *"AB"), "ontology.ttl": group.format(OWL, *"CD")})
    Path("more.ttl").write_text(group.format(OWL, *"EF"))
    pairs = Schema(load_dataset("set", ontology="more.ttl").ontology).disjoint_pairs
    assert sorted(map(sorted, pairs)) == [["x:A", "x:B"], ["x:C", "x:D"], ["x:E", "x:F"]]


def test_only_the_default_split_shrinks_on_a_sparse_graph(caplog):
    leaves = [("hub", "r", f"leaf{i}") for i in range(37)]
    triples = leaves + [(f"leaf{i}", "r", "hub") for i in range(3)]
    graph = load_dataset(triples)
    assert (len(graph.train), len(graph.valid), len(graph.test), len(graph.trained_entities)) == (37, 1, 2, 38)
    assert "only 3 of 40 triples can be held out" in caplog.text
    with pytest.raises(KgembedError, match="3 of 40 triples can be held out"):
        load_dataset(triples, test=0.1)


def test_codex_has_its_negatives():
    graph = load_dataset(shared_path("datasets/CoDEx-S"))
    assert {split: len(triples) for split, triples in graph.false.items()} == {"valid": 1827, "test": 1828}


def test_two_candidates_for_a_split_are_refused():
    with pytest.raises(KgembedError, match=r"train\.csv and train\.txt"):
        load_dataset(folder_of({"train.txt": "a r b", "train.csv": "a,r,c"}))


@pytest.mark.parametrize("name", ["test", "Test.dat", "valid.xlsx", "dev.tsv.txt", "false_test.data.gz", "test.v2.nt"])
def test_a_split_in_an_unknown_form_is_refused(name):
    with pytest.raises(KgembedError, match=f"{name} looks like the .* triples"):
        load_dataset(folder_of({"train.txt": "a r b", name: "b r a"}))


def test_other_files_with_the_name_of_a_part_are_named_and_passed_over(cli):
    files = {"train.txt": "a r b", "test.txt": "b r b", "test.dat": "b r a", "eval.py": "", "labels.json": "{}"}
    outcome = cli("stats", folder_of(files))
    assert outcome.status == 0
    assert [name for name in files if f"{name} is not read" in outcome.err] == ["eval.py", "labels.json"]


def test_a_header_in_unknown_words_gets_a_warning(cli):
    Path("t.csv").write_text("drug,effect,disease\n" + "".join(f"d{i},treats,s{i}\n" for i in range(5)))
    assert "t.csv, line 1: read as a triple" in cli("stats", "t.csv").err
    assert cli("stats", "t.csv", "--header").out.startswith("t: 10 entities, 1 relations, 5 triples")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nations", "--eval", "0.2"], "--valid does not apply: nations comes in splits"),
        (["nations", "--literals"], "--literals does not apply"),
        ([CASES / "rdf-literals/triples.nt", "--delimiter", "tab"], "--delimiter does not apply"),
        (["nations", "--encoding", "hex"], "unknown encoding"),
        (["nations", "--columns", "1,2,9"], "there is no column '9'"),
        (["nations", "--label-column", "4"], "there is no column '4'"),
        (["nations", "--columns", "1,2,2"], "one column twice"),
        (["nations", "--columns", "1,2"], "--columns takes 3 columns"),
        (["facts.csv"], "facts.csv: no such file"),
        (["natoins"], "did you mean nations?"),
        ([CASES / "spaces"], "holds no train.txt"),
    ],
)
def test_a_wrong_call_is_refused(cli, words, message):
    outcome = cli("stats", *words)
    assert outcome.status == 2
    assert message in outcome.err


def test_help_waits_for_no_heavy_import_and_stats_for_no_tensorflow(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert "polars" not in run_script("stats", "-h").stderr
    piped = run_script("stats", "/dev/stdin", input="a,r,b\n")
    assert "2 entities" in piped.stdout
    assert "polars" in piped.stderr
    assert "tensorflow" not in piped.stderr


@pytest.mark.parametrize("header", ["", "id\tname\n", "name\tlabel\n", "item\titemLabel\n"])
def test_a_folders_labels_take_the_forms_that_alignment_and_linking_do(header):
    Path("train.txt").write_text("a\tr\tb\n")
    Path("labels.tsv").write_text(header + "a\tRed oak\na\tQuercus rubra\n")
    assert load_dataset(".").labels == {"a": "Red oak"}


@pytest.mark.parametrize(
    "text",
    [
        "name\tlabel\tcode\nitem\tAn item\t7\n",
        "id\tlabel\tcode\tproperty\nitem\tAn item\t7\t8\n",
        "id\tlabel\tcomment\tsummary\nitem\tAn item\tx\ty\n",
        "id\titemLabel\tlabel\nitem\tx\tAn item\n",
        "code\tname\nitem\tAn item\n",
        "item\tAn item\n",
    ],
)
def test_an_everyday_word_is_the_id_of_a_label_table_only_if_nothing_else_is(text):
    Path("train.txt").write_text("item\tr\tb\n")
    Path("labels.tsv").write_text(text)
    assert load_dataset(".").labels == {"item": "An item"}


def test_a_name_column_does_not_take_the_ids_of_a_table_to_link_or_align():
    Path("labels.csv").write_text("item,itemLabel,name\nQ1,Oak,Quercus\n")
    assert read_label_rows("labels.csv") == [("Q1", "Oak", "", "")]
