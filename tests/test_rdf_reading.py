import csv
import gzip
import io
import shutil
import tarfile
import unicodedata
from pathlib import Path
from urllib.parse import unquote

import pyoxigraph
import pytest
import rdflib
from conftest import CASES, shared_path
from hypothesis import given
from hypothesis import strategies as st
from rdflib.compare import isomorphic

from kgembed.data import rdf_parsing
from kgembed.data.rdf import is_rdf, read_ontology, read_rdf
from kgembed.data.rdf_output import write_ntriples, write_rdf, write_turtle
from kgembed.data.rdf_parsing import read_statements
from kgembed.data.rdf_terms import DEFAULT_BASE, OWL, RDF, RDFS, TYPE
from kgembed.errors import KgembedError, UsageError

EX = "http://example.org/"
PREFIXES = f"@prefix : <{EX}> . @prefix rdfs: <{RDFS}> . @prefix owl: <{OWL}> .\n"
XML = f'<rdf:RDF xmlns:rdf="{RDF}" xmlns="{EX}">\n%s\n</rdf:RDF>'
OAK_NEAR_ELM = (EX + "oak", EX + "near", EX + "elm")


def saved(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def turtle(text, name="graph.ttl", **options):
    return read_rdf([saved(name, PREFIXES + text)], **options)


def short(triples):
    return {" ".join(name.split("#")[-1].removeprefix(EX) for name in triple) for triple in triples}


def counts(data):
    facts = set(data.facts.rows())
    return len({name for s, _, o in facts for name in (s, o)}), len({p for _, p, _ in facts}), len(facts)


def by_rdflib(text, syntax="nt"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rdflib, "NORMALIZE_LITERALS", False)
        return rdflib.Graph().parse(data=text, format=syntax)


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ("bom-and-line-ends/bom.nt", {}, (4, 2, 4)),
        ("rdf-literals/triples.nt", {}, (3, 1, 2)),
        ("rdf-literals/triples.nt", {"literals": True}, (12, 4, 10)),
        ("rdf-literals/only-literals.ttl", {"literals": True}, (3, 2, 2)),
        ("rdf-blank-nodes/anonymous.ttl", {}, (7, 2, 6)),
        ("rdf-blank-nodes/part-?.nt", {}, (5, 1, 3)),
        ("rdf-blank-nodes/part-?.nt", {"shared_blank_nodes": True}, (4, 1, 3)),
        ("rdf-named-graphs/quads.nq", {}, (4, 2, 4)),
        ("rdf-named-graphs/graphs.trig", {}, (4, 2, 4)),
        ("rdf-named-graphs/graph.jsonld", {}, (4, 2, 4)),
        ("rdf-named-graphs/*", {}, (4, 2, 4)),
        ("rdf-iris/dots-and-namespaces.nt", {}, (4, 2, 4)),
        ("rdf-iris/relative.ttl", {}, (3, 1, 2)),
    ],
)
def test_input_cases(files, options, expected):
    assert counts(read_rdf(sorted(CASES.glob(files)), **options)) == expected


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("rdf-literals/only-literals.ttl", ": no triples left, because 2 have literal objects .--literals"),
        ("rdf-malformed/space-in-iri.nt", ", line 2: space in an IRI"),
        ("rdf-malformed/cut-short.nt", ", line 3: unfinished statement"),
        ("rdf-malformed/undeclared-prefix.ttl", ", line 3: The prefix wood: has not been declared"),
    ],
)
def test_input_cases_that_are_errors(file, message):
    with pytest.raises(KgembedError, match=file + message):
        read_rdf([CASES / file])


def test_iris_stay_whole_and_are_normalised():
    names = {name for triple in read_rdf([CASES / "rdf-iris/dots-and-namespaces.nt"]).facts.rows() for name in triple}
    assert names == {EX + each for each in ("a/oak", "b/oak", "v1.2/elm.", "chêne", "a#near", "b#near")}
    assert counts(turtle(":che\u0302ne :near :chêne .")) == (1, 1, 1)


def test_relative_iris_never_depend_on_the_folder():
    original = CASES / "rdf-iris/relative.ttl"
    facts = read_rdf([Path(shutil.copy(original, "moved.ttl"))]).facts.rows()
    assert facts == read_rdf([original]).facts.rows()
    assert facts[0][0] == DEFAULT_BASE + "oak"
    assert read_rdf([original], base=EX).facts.row(0) == OAK_NEAR_ELM
    with pytest.raises(UsageError, match="absolute IRI"):
        read_rdf([original], base="my graph")


@pytest.mark.parametrize("names", [("ann.ttl", "bob.ttl"), ("ann/card.ttl", "bob/card.ttl")])
def test_a_fragment_belongs_to_its_own_document(names):
    files = [saved(name, "<#me> <likes> <oak> .") for name in names]
    assert counts(read_rdf(files)) == (3, 1, 2)
    assert counts(read_rdf(files, shared_blank_nodes=True)) == (2, 1, 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ttl", PREFIXES + ":oak :hosts [ :kind :moss ], _:b1, [ :kind :ivy ] ."),
        ("a.n3", PREFIXES + ":oak :hosts [ :kind :moss ], _:b1, [ :kind :ivy ] ."),
        (
            "a.jsonld",
            f'{{"@context": {{"@vocab": "{EX}"}}, "@id": "{EX}oak", "hosts": '
            f'[{{"kind": {{"@id": "{EX}moss"}}}}, {{"@id": "_:b1"}}, {{"kind": {{"@id": "{EX}ivy"}}}}]}}',
        ),
        (
            "a.owl",
            XML % f'<rdf:Description rdf:about="{EX}oak"><hosts rdf:nodeID="b1"/>'
            f'<hosts rdf:parseType="Resource"><kind rdf:resource="{EX}moss"/></hosts>'
            f'<hosts rdf:parseType="Resource"><kind rdf:resource="{EX}ivy"/></hosts></rdf:Description>',
        ),
    ],
    ids=lambda value: value[:8],
)
def test_blank_nodes_keep_their_labels_and_the_others_are_numbered(name, text):
    expected = {"oak hosts _:b1", "oak hosts _:b2", "oak hosts _:b3", "_:b2 kind moss", "_:b3 kind ivy"}
    assert short(read_rdf([saved(name, text)]).facts.rows()) == expected


def test_schema_is_kept_apart_from_facts():
    text = """
        <http://example.org/> a owl:Ontology ; :author :ann .
        :Oak a owl:Class ; rdfs:subClassOf :Tree, [ a owl:Restriction ; owl:onProperty :root ; owl:cardinality 1 ] .
        :Tree owl:unionOf (:Oak :Elm) . :near rdfs:domain :Tree .
        :oak a :Oak, owl:NamedIndividual ; owl:sameAs :quercus ; :leaves (:leaf) ; :age 7 .
        _:sapling a owl:NamedIndividual ; :near :oak .
    """
    data = turtle(text)
    assert short(data.facts.rows()) == {
        *("oak type Oak", "oak sameAs quercus", "_:sapling near oak"),
        *("oak leaves _:b4", "_:b4 first leaf", "_:b4 rest nil"),
    }
    assert data.literals["relation"].to_list() == [EX + "age"]
    assert len(data.ontology) == 16
    assert read_ontology(Path("graph.ttl")) == data.ontology
    assert "Oak subClassOf Tree" in short(turtle(text, schema_as_facts=True).facts.rows())
    with pytest.raises(KgembedError, match=r"1 are schema axioms \(--schema-as-facts"):
        turtle(":Oak rdfs:subClassOf :Tree .")


def test_labels_prefer_english_and_fit_on_a_line():
    data = turtle(r"""
        :oak :near :elm, :ash ; rdfs:label "chêne"@fr, "Quercus", "oak"@en-GB .
        :elm rdfs:label "orme"@fr, " the \"tall\"\n\telm\\ " . :ash rdfs:label "", "Esche"@de .
        :near rdfs:label "is near" . :unused rdfs:label "unused" .
    """)
    labels = {"oak": "oak", "elm": 'the "tall" elm\\', "ash": "Esche", "near": "is near"}
    assert data.labels == {EX + name: label for name, label in labels.items()}


def test_ignored_predicates_leave_no_trace(caplog):
    text = ':oak :near :elm ; a :Tree ; :shades :fern ; rdfs:label "oak" .'
    data = turtle(text, ignore=["rdf:type", f"<{EX}shades>", RDFS + "label", "neer"])
    assert (data.facts.rows(), data.labels, len(data.literals)) == ([OAK_NEAR_ELM], {}, 0)
    assert f"no triple has the predicate neer; did you mean {EX}near?" in caplog.text


def test_n3_gives_what_it_asserts_and_counts_the_rest(caplog):
    text = """:elm is :near of :oak . :oak = :quercus ; :rings "07"^^:count, 7 .
        { ?a :near ?b } => { ?b :near ?a } . :ann :doubts { :oak :near :ash } ."""
    data = turtle(text, "graph.n3")
    assert short(data.facts.rows()) == {"oak near elm", "oak sameAs quercus"}
    assert data.literals["object"].to_list() == [f'"07"^^<{EX}count>', f'"7"^^<{rdflib.XSD.integer}>']
    assert "left out 2 statements with formulas" in caplog.text


def test_a_triple_term_is_not_asserted(caplog):
    assert turtle(":oak :near :elm . :ann :doubts <<( :oak :near :ash )>> .").facts.rows() == [OAK_NEAR_ELM]
    assert "left out 1 statements whose object is a triple term" in caplog.text


def test_what_json_ld_drops_is_counted(caplog):
    text = f'{{"@id": "{EX}oak", "{EX}near": [{{"@id": "{EX}elm"}}, {{"@id": "{EX}red oak"}}], "undefined": 1}}'
    assert read_rdf([saved("a.jsonld", text)]).facts.rows() == [OAK_NEAR_ELM]
    assert "left out 2 statements with a key that no context defines, or an invalid IRI" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_xml_in_its_declared_encoding_with_entities(encoding):
    prolog = f"""<?xml version="1.0" encoding="{encoding}"?>\r\n<!-- é -->
        <!DOCTYPE rdf:RDF [<!ENTITY ch '&ex;chêne?a&amp;b'> <!ENTITY ex "{EX}"> <!ENTITY q '"1" &lt; 2'>]>"""
    body = '<rdf:Description rdf:about="&ch;"><near rdf:resource="&ex;elm"/><note>&q;\r\né</note></rdf:Description>'
    data = read_rdf([saved("a.rdf", (prolog + XML % body).encode(encoding))], literals=True)
    assert short(data.facts.rows()) == {"chêne?a&b near elm", r'chêne?a&b note "\"1\" < 2\né"'}


def test_an_xml_entity_is_expanded_once_and_not_in_cdata():
    prolog = """<!DOCTYPE rdf:RDF [<!ENTITY a "x"> <!ENTITY b "&amp;a;">]>"""
    body = f'<rdf:Description rdf:about="{EX}oak"><!-- & --><note>&a; &b;<![CDATA[ &a;]]></note></rdf:Description>'
    data = read_rdf([saved("a.rdf", prolog + XML % body)], literals=True)
    assert short(data.facts.rows()) == {'oak note "x &a; &a;"'}


def test_windows_line_ends_change_no_literal():
    text = ':oak :note """a\nb\\\\r\nc""" .\n'
    for saved_text in (text, text.replace("\n", "\r\n")):
        assert turtle(saved_text, literals=True).facts["object"].to_list() == [r'"a\nb\\r\nc"']


def test_the_syntax_comes_from_the_name_or_the_option():
    text = PREFIXES + ":oak :near :elm ."
    for path in (saved("A.TTL.GZ", gzip.compress(text.encode())), saved("turtle.owl", text)):
        assert is_rdf(path)
        assert read_rdf([path]).facts.rows() == [OAK_NEAR_ELM]
    assert not is_rdf(saved("a.txt", text))
    assert read_rdf([Path("a.txt")], syntax="turtle").facts.rows() == [OAK_NEAR_ELM]
    with pytest.raises(UsageError, match="--syntax"):
        read_rdf([Path("a.txt")])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ttl", "# nothing\n", ": no triples"),
        ("a.ttl", (PREFIXES + ':a :b "é" .').encode("latin-1"), ", line 2: .*UTF-8"),
        ("a.ttl", PREFIXES.encode("utf-16"), ": this is UTF-16"),
        ("a.ttl", PREFIXES + ":a :b :c ;", ", line 2: unfinished statement"),
        ("a.ttl.gz", gzip.compress(PREFIXES.encode() * 9)[:-9], " is damaged or cut short"),
        ("a.n3", (PREFIXES + ':a :b "é" .').encode("latin-1"), ", line 2: not valid UTF-8"),
        ("a.n3", PREFIXES + ":a :b :c .\n:a wood:b :c .", ", line 3: .*wood"),
        ("a.n3", PREFIXES + ":a :b :c .\n:a :b <c d> .", ", line 3: space in an IRI"),
        ("a.n3", PREFIXES + ':a :b """c', ", line [23]: "),
        ("a.jsonld", '{"@id": "a",\n"b": }', ", line 2: not valid JSON"),
        ("a.jsonld", '{"@id": 3}', ": .*@id"),
        ("a.rdf", (XML % "<Tree/>")[:-10], ", line 3: the file ends before its XML is complete"),
        ("a.rdf", XML % '<Tree/>\n<Tree rdf:about="a b"/>\n<Tree/>', ", line 3: .*IRI"),
        ("a.rdf", XML % "<Tree>\n</Oak>", ", line 3: invalid XML: mismatched tag"),
        ("a.rdf", '<?xml version="1.0" encoding="runes"?><a/>', ", line 1: cannot read the encoding runes"),
        ("a.owl", f'<Ontology xmlns="{OWL}"><Declaration/></Ontology>', ", line 1: this is OWL/XML"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_file_is_named_with_line_and_cause(name, text, message):
    with pytest.raises(KgembedError, match=name + message):
        read_rdf([saved(name, text)])


def test_chunks_may_end_anywhere(monkeypatch):
    triples = [(f"{EX}é{i}", TYPE, f'"{"x" * 97 * i}"') for i in range(200)]
    write_rdf(Path("a.nt"), triples)
    monkeypatch.setattr(rdf_parsing, "CHUNK_BYTES", 5000)
    assert read_statements(Path("a.nt"), EX).rows() == triples


pieces = st.sampled_from([EX, "_:", '"', '"@en', '"^^<', "> .", "\\", "\n", " ", "#", ".", "%", ":", "a"])
names = st.lists(pieces | st.text(max_size=2), min_size=1, max_size=4).map("".join)


@given(st.lists(st.tuples(names, names, names), min_size=1, max_size=30, unique=True))
def test_no_name_breaks_out_of_its_term(triples):
    read = []
    for write, name in ((write_ntriples, "names.nt"), (write_turtle, "names.ttl")):
        write(text := io.StringIO(), triples)
        read.append(read_statements(saved(name, text.getvalue()), EX).rows())
    assert read[0] == read[1]
    assert len(read[0]) == len(triples)
    for name, back in zip(sum(triples, ()), sum(read[0], ()), strict=True):
        assert back == unicodedata.normalize("NFC", name) or unquote(back) == DEFAULT_BASE + name


@pytest.mark.parametrize(("write", "syntax"), [(write_ntriples, "nt"), (write_turtle, "turtle")])
def test_terms_go_out_as_they_came(write, syntax):
    original = CASES / "rdf-literals/triples.nt"
    text = io.StringIO()
    write(text, [*read_rdf([original], literals=True).facts.rows(), ("_:b1", "is near", "red oak")], base=EX)
    expected = original.read_text(encoding="utf-8") + f"_:x <{EX}is%20near> <{EX}red%20oak> ."
    assert isomorphic(by_rdflib(text.getvalue(), syntax), by_rdflib(expected))


def test_four_syntaxes_give_one_graph():
    first, *others = (read_rdf([path]) for path in sorted(shared_path("datasets/rdf").glob("ntnames.*")))
    assert (len(others), len(first.facts) + len(first.literals) + len(first.ontology)) == (3, 4547)
    for other in others:
        assert set(other.facts.rows()) == set(first.facts.rows())
        assert (set(other.literals.rows()), other.labels) == (set(first.literals.rows()), first.labels)
        assert canonical(other.ontology) == canonical(first.ontology)


def canonical(triples):
    """Equal for graphs that differ in their blank nodes' names only."""
    text = io.StringIO()
    write_ntriples(text, triples)
    return canonical_union(text.getvalue())


def canonical_union(quads):
    parsed = pyoxigraph.parse(quads, pyoxigraph.RdfFormat.N_QUADS)
    dataset = pyoxigraph.Dataset(pyoxigraph.Quad(*quad.triple) for quad in parsed)
    dataset.canonicalize(pyoxigraph.CanonicalizationAlgorithm.UNSTABLE)
    return {unicodedata.normalize("NFC", str(quad)) for quad in dataset}


def test_the_w3c_suite():
    """Each file must be read. Where the suite gives its triples, they must be ours."""
    with tarfile.open(shared_path("datasets/rdf/w3c-rdf11-tests.tar.gz")) as archive:
        files = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive if each.isfile()}
    cases = list(csv.DictReader(files["index.tsv"].decode().splitlines(), delimiter="\t"))
    wrong = []
    for case in cases:
        ours = read_statements(saved(Path(case["action"]).name, files[case["action"]]), case["base"]).rows()
        if case["result"] and canonical(ours) != canonical_union(files[case["result"]]):
            wrong.append(case["action"])
    assert (len(cases), wrong) == (680, [])
