import gzip
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import graph_of
from hypothesis import given
from hypothesis import strategies as st
from text_support import downloaded, needs_spacy, triples

import kgembed
from kgembed.extraction import documents, generator, parser
from kgembed.extraction.linking import Linker
from kgembed.extraction.picture import MAX_ENTITIES, draw_graph

TEXT = "John Lennon was born in Liverpool. He married Yoko Ono.\n\nLiverpool lies in England.\n"
FACTS = [
    ("john lennon", "be born in", "liverpool"),
    ("john lennon", "marry", "yoko ono"),
    ("liverpool", "lie in", "england"),
]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def extract(cli):
    Path("notes.txt").write_text(TEXT)
    return lambda *words: cli("extract", "--method", "syntax", *words)


def names(table):
    return [tuple(line.split("\t")[:3]) for line in table.splitlines()[1:]]


def stdin_of(content):
    return io.TextIOWrapper(io.BytesIO(content))


@needs_spacy
@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_our_reader_takes_the_table(extract, suffix):
    Path("notes.txt").write_text(TEXT + '"Imagine", a song, is "famous".')
    assert extract("notes.txt", "-o", f"triples.{suffix}").status == 0
    graph = kgembed.load_dataset(f"triples.{suffix}", split=False)
    assert set(FACTS) < set(graph.decode(graph.train)) == set(names(extract("notes.txt").out))


@needs_spacy
def test_json_lines_and_rdf(extract):
    rows = [json.loads(line) for line in extract("notes.txt", "--format", "jsonl").out.splitlines()]
    assert json.loads(extract("notes.txt", "--json").out) == rows
    assert "--base applies only to RDF" in extract("notes.txt", "--base", "urn:x:").err
    assert [(row["subject_text"], row["source"], row["line"]) for row in rows[1:]] == [
        ("He", "notes.txt", 1),
        ("Liverpool", "notes.txt", 3),
    ]
    for name in ("triples.nt", "triples.ttl"):
        extract("notes.txt", "-o", name, "--base", "urn:x:")
        graph = kgembed.load_dataset(name, split=False)
        assert set(graph.decode(graph.train)) == {tuple(f"urn:x:{n.replace(' ', '%20')}" for n in f) for f in FACTS}


@needs_spacy
def test_folders_and_standard_input(extract, monkeypatch):
    Path("folder/inner").mkdir(parents=True)
    Path("folder/inner/a.md.gz").write_bytes(gzip.compress(TEXT.encode("utf-8-sig")))
    Path("folder/photo.png").write_bytes(b"\x89PNG")
    outcome = extract("folder")
    assert names(outcome.out) == FACTS
    assert "photo.png" in outcome.err
    monkeypatch.setattr("sys.stdin", stdin_of(TEXT.encode("utf-16")))
    assert names(extract("-", "--encoding", "utf-16").out) == FACTS


@needs_spacy
def test_a_failure_leaves_the_old_output(extract, monkeypatch):
    Path("triples.tsv").write_text("old")
    monkeypatch.setattr("sys.stdin", stdin_of((TEXT + "Zoë sings.").encode("latin-1")))
    outcome = extract("-o", "triples.tsv")
    assert (outcome.status, Path("triples.tsv").read_text()) == (1, "old")
    assert "stdin, line 4" in outcome.err
    monkeypatch.setattr("sys.stdin", stdin_of(TEXT.encode()))
    assert "stdin: not valid utf-16" in extract("--encoding", "utf-16").err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["absent.txt"], 2, "absent.txt: no such file"),
        (["notes.txt", "latin.txt"], 1, "latin.txt, line 2: not valid UTF-8"),
        (["paper.pdf"], 1, "save it as plain text"),
        (["notes.txt", "-o", "notes.txt"], 2, "also an input"),
        (["notes.txt", "-o", "a.svg", "--format", "tsv", "--picture", "a.svg"], 2, "another output"),
        (["notes.txt", "-o", "out.xlsx"], 2, "give --format"),
        (["notes.txt", "--picture", "graph.png"], 2, ".svg"),
        (["notes.txt", "--around", "Joe"], 2, "needs --picture"),
        (["notes.txt", "--link-entity", "labels.tsv"], 1, "labels.tsv, line 3"),
    ],
)
def test_refusals(extract, words, status, message):
    Path("latin.txt").write_bytes("Joe sings.\nZoë sings.".encode("latin-1"))
    Path("labels.tsv").write_text("id\tlabel\nQ1\tOslo\nQ2\n")
    outcome = extract(*words)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


@needs_spacy
def test_the_error_says_how_to_get_spacys_model(monkeypatch):
    monkeypatch.setattr("spacy.util.is_package", lambda name: False)
    with pytest.raises(kgembed.KgembedError, match="python -m spacy download en_core_web_sm"):
        parser.load_spacy.__wrapped__()


@given(st.text("ab .\n", max_size=200))
def test_passages_are_bounded_and_lose_nothing(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "MAX_PASSAGE", 12)
        passages = list(documents.split_passages("text", [text]))
    assert "".join("".join(each.text for each in passages).split()) == "".join(text.split())
    for each in passages:
        assert len(each.text) <= 12
        assert text.startswith(each.text, each.start)
        assert each.line == 1 + text.count("\n", 0, each.start)


@needs_spacy
def test_text_streams(monkeypatch):
    monkeypatch.setattr(generator, "CHARACTERS_PER_BATCH", 10)
    texts = iter([TEXT] * 50)
    stream = generator.GraphGenerator(method="syntax").stream(texts)
    assert [next(stream).triple for _ in FACTS] == FACTS
    assert len(list(texts)) == 49


@needs_spacy
def test_links_to_a_label_table(extract):
    Path("labels.tsv").write_text("id\tlabel\taliases\nQ1\tJohn Winston Lennon\tJohn Lennon|Johnny\nQ2\tLiverpool\t\n")
    Path("relations.csv").write_text("id,label,aliases\nP19,place of birth,born in\n")
    options = ["--link-entity", "labels.tsv", "--link-relation", "relations.csv"]
    assert names(extract("notes.txt", *options).out) == [
        ("Q1", "P19", "Q2"),
        ("Q1", "marry", "yoko ono"),
        ("Q2", "lie in", "england"),
    ]
    Path("titled.tsv").write_text("Our cities\nLiverpool\tQ2\n")
    assert (
        names(extract("notes.txt", "--link-entity", "titled.tsv", "--skip-lines", 1, "--columns", "2,1").out)[0][2]
        == "Q2"
    )
    assert names(extract("notes.txt", *options, "--linked-only").out) == [("Q1", "P19", "Q2")]


@needs_spacy
def test_new_facts_join_a_graph(extract):
    Path("graph.tsv").write_text("Yoko_Ono\tbornIn\tTokyo\nJohn_Lennon\tlivesIn\thttp://example.org/Liverpool\n")
    found = names(extract("notes.txt", "--link-graph", "graph.tsv").out)
    assert found[:2] == [
        ("John_Lennon", "bornIn", "http://example.org/Liverpool"),
        ("John_Lennon", "marry", "Yoko_Ono"),
    ]


@needs_spacy
def test_a_graph_to_link_to_is_not_split(extract):
    Path("graph.tsv").write_text("".join(f"http://example.org/e{n}/\tnear\tdbr:John_Lennon\n" for n in range(30)))
    result = extract("notes.txt", "--link-graph", "graph.tsv")
    assert names(result.out)[0][0] == "dbr:John_Lennon"
    assert "split" not in result.err


def test_which_label_wins():
    labels = {"city": "Paris", "person": ["Paris Hilton", "Paris"], "firm": "Apple", "band": "The Beatles"}
    linker = Linker(
        labels | {"job": "singer", "state": "Georgia", "country": "Georgia", "bird": "turkey", "tr": "Turkey"}
    )
    expected = {"PARIS": "city", "Beatles": "band", "a singer": "job", "Turkey": "tr", "the turkey": "bird"}
    expected |= {"an apple": None, "no singer": None, "Georgia": None}
    assert {name: linker.link(name) for name in expected} == expected
    assert linker.ambiguous == {"Georgia"}
    graph = graph_of(["Q1 P1 Q2"])
    graph.labels["Q1"] = "Oslo"
    assert Linker(graph).link("Oslo") == "Q1"


@needs_spacy
def test_a_pronoun_is_not_linked_to_its_namesake():
    assert triples("It makes rockets.", link_entity={"novel": "It"}) == [("it", "make", "rockets")]


def drawn(path):
    return {title.text for title in ElementTree.parse(path).iter(f"{SVG}title")}


@needs_spacy
def test_picture(extract):
    extract("notes.txt", "--picture", "graph.svg", "--around", "Yoko Ono")
    assert drawn("graph.svg") == {"yoko ono", "marry", "john lennon", "be born in", "liverpool"}
    outcome = extract("notes.txt", "-o", "kept.tsv", "--picture", "graph.svg", "--around", "Yoko Uno")
    assert outcome.status == 1
    assert "'yoko ono'" in outcome.err
    assert names(Path("kept.tsv").read_text()) == FACTS


def test_a_picture_keeps_text_as_text_and_its_size_bounded():
    draw_graph(Path("graph.svg"), [("hub", "<script>&\x01", f"leaf {number}") for number in range(100)])
    assert len(drawn("graph.svg") - {"<script>& "}) == len(drawn("graph.svg")) - 1 == MAX_ENTITIES


@needs_spacy
def test_from_text_to_a_prediction(cli):
    people = {
        "Oslo": ["Anna Berg", "Karl Lund", "Maria Holm", "Peter Dahl"],
        "Rome": ["Laura Conti", "Luca Neri", "Sara Bruno", "Paul Greco"],
    }
    firms = {"Oslo": "Acme", "Rome": "Globex"}
    sentences = [f"{name} works for {firms[city]}." for city in people for name in people[city]]
    sentences += [f"{name} lives in {city}." for city in people for name in people[city][1:]]
    Path("staff.txt").write_text(" ".join(sentences))
    model = downloaded("sentence-transformers/all-MiniLM-L6-v2")
    assert cli("extract", "staff.txt", "-o", "triples.tsv", "--model", model).status == 0
    assert len(names(Path("triples.tsv").read_text())) == len(sentences)
    assert cli("ComplEx", "triples.tsv", "model", "--eval", 0, "--test", 0).status == 0
    for city, (newcomer, *_) in people.items():
        answers = cli("predict", "model", newcomer.lower(), "live in", "?", "--top", 1).out
        assert city.lower() in answers
