from dataclasses import replace
from itertools import cycle, product

import numpy as np
import owlrl
import pytest
import rdflib
from conftest import graph_of, shared_path
from hypothesis import given, settings
from hypothesis import strategies as st
from test_streams import all_pairs, batches, pairs

import kgembed
from kgembed.data.rdf import read_rdf
from kgembed.data.rdf_terms import OWL, RDF, RDFS, TYPE
from kgembed.data.refutation import Refuter
from kgembed.errors import KgembedError
from kgembed.models.catalogue import model_names

IRIS = {"a": TYPE, "first": RDF + "first", "rest": RDF + "rest"}
IRIS |= {name: RDFS + name for name in ("domain", "range", "subClassOf", "subPropertyOf")}
IRIS |= {name: OWL + name for name in ("disjointWith", "equivalentClass", "AllDisjointClasses", "members")}
USED = {RDFS + name for name in ("domain", "range", "subClassOf", "subPropertyOf")} | {OWL + "disjointWith"}


def with_ontology(axioms, train, valid=()):
    axioms, train, valid = (
        [tuple(IRIS.get(name, name) for name in triple.split()) for triple in part] for part in (axioms, train, valid)
    )
    return replace(graph_of(train, valid), ontology=axioms)


def refuted(graph):
    triples = np.array(
        list(product(range(len(graph.entities)), range(len(graph.relations)), range(len(graph.entities))))
    )
    return {" ".join(each).replace(TYPE, "a") for each in graph.decode(triples[Refuter(graph).refutes(*triples.T)])}


def closure(triples, semantics):
    graph = rdflib.Graph()
    for triple in triples:
        graph.add(tuple(map(rdflib.URIRef, triple)))
    reasoner = semantics(graph, axioms=False, daxioms=False)
    reasoner.closure()
    return graph, reasoner.error_messages


def refuted_by_owlrl(graph, triples):
    """Whether adding each triple makes train inconsistent, by owlrl, and the entities in which it is so already.

    One run decides all triples: each gets copies of its ends, with the classes that owlrl finds for them in train.
    """
    axioms = [axiom for axiom in graph.ontology if axiom[1] in USED]
    disjoint = {name for s, p, o in axioms if p == OWL + "disjointWith" for name in (s, o)}
    inferred, _ = closure(axioms + graph.decode(graph.train), owlrl.RDFS_Semantics)
    classes = {
        name: frozenset(disjoint.intersection(map(str, inferred.objects(rdflib.URIRef(name), rdflib.RDF.type))))
        for name in graph.entities
    }
    questions = [(classes[s], p, o if p == TYPE else classes[o]) for s, p, o in triples]
    numbers = {question: number for number, question in enumerate(dict.fromkeys(questions))}
    copies = []
    for (subject_classes, p, o), number in numbers.items():
        copies += [(f"urn:s:{number}", p, o if p == TYPE else f"urn:o:{number}")]
        copies += [(f"urn:s:{number}", TYPE, each) for each in subject_classes]
        copies += [(f"urn:o:{number}", TYPE, each) for each in (() if p == TYPE else o)]
    _, errors = closure(axioms + copies, owlrl.OWLRL_Semantics)
    inconsistent = {int(error.rpartition(":")[2]) for error in errors if error.startswith("Disjoint classes")}
    return np.array([numbers[question] in inconsistent for question in questions])


FOREST = [
    *("Plant disjointWith Animal", "Oak subClassOf Tree", "Tree subClassOf Plant", "Deer subClassOf Animal"),
    *("eats domain Animal", "browses subPropertyOf eats", "browses range Tree"),
]
TRAIN = ["oak a Oak", "roe a Deer", "hind browses elm", "oak near stone"]


def test_proofs_follow_domains_ranges_subclasses_and_subproperties():
    graph = with_ontology(FOREST, TRAIN, valid=["stone a Deer"])
    plants, animals = ("oak", "elm"), ("roe", "hind")
    expected = {f"{s} browses {o}" for s, o in product(graph.entities, repeat=2) if s in plants or o in animals}
    assert refuted(graph) == expected | {f"{s} a Deer" for s in plants} | {f"{s} a Oak" for s in animals}


def test_equivalent_classes_groups_of_disjoint_ones_and_kinds_of_typing():
    group = ["_:g a AllDisjointClasses", "_:g members _:1", "_:1 first Oak", "_:1 rest _:2", "_:2 first Ulmus"]
    graph = with_ontology([*group, "Ulmus equivalentClass Elm", "is subPropertyOf a"], ["oak a Oak", "elm is Elm"])
    assert refuted(graph) == {"oak a Elm", "oak is Elm", "elm a Oak", "elm is Oak"}


def test_an_entity_that_breaks_the_ontology_proves_nothing(caplog):
    graph = with_ontology(FOREST, [*TRAIN, "oak browses elm"])
    assert "oak a Deer" not in refuted(graph)
    assert not {false for _, false in all_pairs(graph, false_mode="semantic")} & set(map(tuple, graph.train))
    assert "so they prove nothing: oak" in caplog.text


def test_the_share_of_proved_draws_and_the_unserved_relations_are_told(caplog):
    caplog.set_level("INFO", "kgembed")
    steps = batches(with_ontology(FOREST, ["hind browses elm", "oak near stone"]), false_mode="semantic")
    assert sum(batch["skipped"] for batch in steps) == 1
    assert "proves 50.0% of draws false" in caplog.text
    assert "the ontology refutes no triple for them: near" in caplog.text


@pytest.mark.parametrize(("axioms", "message"), [([], "needs an ontology"), (FOREST[1:], "needs owl:disjointWith")])
def test_without_a_proof_it_is_an_error(axioms, message):
    with pytest.raises(KgembedError, match=message):
        batches(with_ontology(axioms, TRAIN), false_mode="semantic")


def random_world(seed):
    """Two disjoint halves, with random hierarchies, domains and ranges, and facts that keep to them."""
    pick = np.random.default_rng(seed).integers
    axioms, train = ["A0 disjointWith B0", "A3 disjointWith B2"], ["A9 a A0", "B9 a B0"]
    for half in "AB":
        axioms += [f"{half}{i} subClassOf {half}{pick(4)}" for i in range(1, 4)]
        train += [f"{half}{pick(5, 9)} a {half}{pick(4)}" for _ in range(2)]
    axioms += [f"p{pick(3)} subPropertyOf p{pick(3)}", f"p{pick(3)} domain A{pick(4)}", f"p{pick(3)} range B{pick(4)}"]
    return with_ontology(axioms, train + [f"A{pick(5, 9)} p{pick(3)} B{pick(5, 9)}" for _ in range(4)])


def other_ends(graph, triple):
    """All triples with another subject or another object. An object of rdf:type is a class."""
    s, p, o = triple
    objects = (
        np.unique(graph.train[graph.train[:, 1] == p, 2]) if graph.relations[p] == TYPE else graph.trained_entities
    )
    return {(each, p, o) for each in graph.trained_entities} | {(s, p, each) for each in objects}


@settings(max_examples=6)
@given(seed=st.integers(0, 999))
def test_the_draws_are_what_owlrl_refutes(seed):
    graph = random_world(seed)
    candidates = sorted(set().union(*(other_ends(graph, triple) for triple in graph.train)))
    is_false = refuted_by_owlrl(graph, graph.decode(np.array(candidates)))
    expected = {triple for triple, false in zip(candidates, is_false, strict=True) if false}
    served = {triple for triple in map(tuple, graph.train) if other_ends(graph, triple) & expected}
    for options in ({"shared": True, "epochs": 12}, {"shared": False, "negatives": 200}):
        drawn = set(all_pairs(graph, false_mode="semantic", **options))
        assert {false for true, false in drawn if true[0] == false[0] or true[2] == false[2]} == expected
        assert {true for true, _ in drawn} >= served
        assert Refuter(graph).refutes(*np.array([false for _, false in drawn]).T).all()


def test_owlrl_agrees_on_ntnames():
    data = read_rdf([shared_path("datasets/rdf/ntnames.ttl")])
    graph = replace(graph_of(data.facts.rows()), ontology=data.ontology)
    drawn = {
        false
        for shared in (True, False)
        for batch in batches(graph, false_mode="semantic", shared=shared, negatives=8, batch_size=256)
        for _, false in pairs(batch)
    }
    others = graph.train.copy()
    others[:, 0] = np.random.default_rng(0).choice(graph.trained_entities, len(others))
    is_false = refuted_by_owlrl(graph, graph.decode(np.array([*drawn, *others])))
    assert len(drawn) > 100
    assert is_false[: len(drawn)].all()
    assert is_false[len(drawn) :].tolist() == Refuter(graph).refutes(*others.T).tolist()


@pytest.mark.parametrize(
    ("model", "mode"), [*zip(model_names(), cycle(["semantic", "fromfile"])), ("ConvE", "semantic")]
)
def test_every_model_learns_that_the_false_triples_are_false(mode, model):
    graph = with_ontology(FOREST, [f"deer{i} browses tree{j}" for i in range(6) for j in range(6) if (i + j) % 2])
    graph = replace(graph, false={"train": graph.train[:, [0, 1, 0]]})
    trained = kgembed.train(model, graph, false_mode=mode, epochs=20, dim=32)
    assert (trained.score_ids(graph.train) > trained.score_ids(graph.false["train"])).all()
