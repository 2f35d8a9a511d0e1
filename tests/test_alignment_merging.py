from dataclasses import replace
from pathlib import Path

import pytest
from alignment_support import entities_of, found, renamed, sample, world, write
from conftest import graph_of

import kgembed
from kgembed.data.graph import SPLITS

TRIPLES = world()
SAME = {name: name for name in entities_of(TRIPLES)}


def merged(left, right, known=SAME, folder=None, **options):
    return kgembed.align(left, right, encoder=None, known=known).merge(folder, threshold=1, **options)


def named(graph, *splits):
    return {triple for split in splits or SPLITS for triple in graph.decode(graph.split(split))}


def in_splits(triples, seed):
    shuffled = sample(triples, 1, seed)
    return graph_of(shuffled[120:], shuffled[:60], shuffled[60:120])


def reworded(triples):
    return [(o, "employs", s) if p == "works for" else (s, p.replace("born in", "P19"), o) for s, p, o in triples]


def test_relations_with_other_names_and_directions_are_fused():
    left, right = sample(TRIPLES, 0.8), sample(TRIPLES, 0.8, 1)
    assert named(merged(left, reworded(right), folder="both")) == {*left, *right}
    assert named(kgembed.load_dataset("both")) == {*left, *right}
    lines = Path("both/renamed.tsv").read_text().splitlines()
    assert {"relation\tP19\tborn in", "inverse\temploys\tworks for"} < set(lines)


def test_what_either_graph_holds_out_is_not_in_train():
    left, right = in_splits(TRIPLES, 0), in_splits(TRIPLES, 1)
    right_reworded = graph_of(*(reworded(right.decode(right.split(split))) for split in SPLITS))
    graph = merged(left, right_reworded)
    assert named(graph, "test") == named(left, "test") | named(right, "test")
    assert named(graph, "train") == named(left, "train") & named(right, "train")
    assert len(named(graph)) == sum(len(graph.split(split)) for split in SPLITS) == len(TRIPLES)


@pytest.mark.parametrize("left", [TRIPLES, in_splits(TRIPLES, 0)])
def test_a_narrower_relation_stays_apart_and_gives_nothing_away(left):
    narrow = set(sample([each for each in TRIPLES if each[1] == "knows"], 0.35))
    right = [
        (s, "married to", o) if (s, p, o) in narrow else (s, p, o)
        for s, p, o in TRIPLES
        if p != "knows" or (s, p, o) in narrow
    ]
    graph = merged(left, right)
    assert "married to" in graph.relations.names
    assert named(graph, "test") & narrow
    for split in SPLITS:
        assert {(s, "knows", o) for s, p, o in named(graph, split) if p == "married to"} <= named(graph, split)


def test_names_that_mean_different_things_stay_apart():
    left = [("Paris", "r1", "France"), ("_:b1", "near", "Paris"), ("Paris_2", "near", "France")]
    right = [("Paris", "r1", "Troy"), ("_:b1", "Near", "France")]
    graph = merged(left, right, {"France": "France"}, split=False)
    assert named(graph) == {*left, ("Paris_3", "r1_2", "Troy"), ("_:b1_2", "near", "France")}


def test_labels_false_triples_and_axioms_come_along():
    axiom = ("http://e.org/A", "http://www.w3.org/2000/01/rdf-schema#subClassOf", "http://e.org/B")
    left, right = graph_of(["ann likes bob", "bob likes cy"]), graph_of(["Ann likes Dee", "Bob likes Dee"])
    false = {"train": right.encode([("Ann", "likes", "Bob"), ("Dee", "likes", "Ann")])}
    right = replace(right, false=false, labels={"Ann": "Ann Lee", "Dee": "Dee Dee"}, ontology=[axiom])
    merged(left, right, {"ann": "Ann", "bob": "Bob"}, "both", split=False)
    graph = kgembed.load_dataset("both")
    assert graph.decode(graph.false["train"]) == [("Dee", "likes", "ann")]
    assert (graph.labels, graph.ontology) == ({"ann": "Ann Lee", "Dee": "Dee Dee"}, [axiom])


def test_a_graph_merged_with_its_copy_is_itself(nations):
    copy = {split: renamed(nations.decode(nations.split(split)), {}) for split in SPLITS}
    graph = kgembed.align(nations, copy, encoder=None).merge()
    assert graph.has_same_triples(nations)


@pytest.mark.parametrize("step", [1, -1])
def test_a_wider_relation_stays_apart_though_its_further_entities_are_unmatched(step):
    capitals = [("Paris", "capital of", "France"), ("Berlin", "capital of", "Germany"), ("Rome", "capital of", "Italy")]
    cities = [(s, "city of", o)[::step] for s, _, o in [*capitals, ("Lyon", "", "France")]]
    assert named(kgembed.align(capitals, cities, encoder=None).merge(split=False)) == {*capitals, *cities}


def test_a_name_alone_does_not_fuse_in_tiny_graphs():
    common = [("Berlin", "capital of", "Germany"), ("Poland", "borders", "Germany")]
    left, right = [("Paris", "capital of", "France"), *common], [("Paris", "son of", "Priam"), *common]
    alignment = kgembed.align(left, right, encoder=None)
    assert found(alignment)["Paris"] == "Paris"
    assert named(alignment.merge(split=False)) == {*left, ("Paris_2", "son of", "Priam")}


def test_one_common_neighbour_does_not_fuse_unrelated_names():
    """Each graph knows another spouse of ten people."""
    people = sorted({each[0] for each in TRIPLES if each[1] == "born in"})[:10]
    spouses = [entities_of(world(60, seed))[seed::8][:10] for seed in (2, 3)]
    sides = ([*TRIPLES, *zip(people, ["spouse"] * 10, own, strict=True)] for own in spouses)
    assert found(kgembed.align(*sides, encoder=None), 0.9) == SAME


@pytest.mark.parametrize("has_namesakes", [False, True])
def test_a_name_alone_fuses_in_large_graphs_unless_they_show_namesakes(has_namesakes):
    """Ten leaves have nothing but their names to go by. Ten people of one graph may be towns in the other."""
    leaves, left_hubs, right_hubs = (entities_of(world(60, seed))[seed::8][:10] for seed in (1, 2, 3))
    left, right = (
        [*TRIPLES, *((leaf, relation, hub) for leaf in leaves for hub in hubs)]
        for relation, hubs in (("near", left_hubs[:2]), ("sells", right_hubs[:3]))
    )
    if has_namesakes:
        people, towns = ({each[end] for each in TRIPLES if each[1] == "born in"} for end in (0, 2))
        swaps = dict(zip(sorted(people)[:10], sorted(towns), strict=False))
        right = renamed(right, swaps | {town: f"Old {number}x" for number, town in enumerate(swaps.values())})
    alignment = kgembed.align(left, right, encoder=None)
    assert set(leaves) <= set(found(alignment))
    assert set(leaves) & set(found(alignment, 0.9)) == (set() if has_namesakes else set(leaves))


@pytest.mark.parametrize(
    ("left", "right", "others", "is_fused"),
    [
        ("Henry VII", "Henry VIII", [], False),
        ("iPhone 12", "iPhone 13", TRIPLES, False),
        ("Marie Curie", "Pierre Curie", [], False),
        ("Marie Curie", "M. Curie", [], True),
        ("Marie Curie", "Maria Curie", [], True),
        ("Apollo 07", "Apollo 7", [], True),
    ],
)
def test_siblings_with_the_same_neighbours_are_not_fused(left, right, others, is_fused):
    sides = ([(name, "near", "Oslo"), (name, "likes", "Tudor"), *others] for name in (left, right))
    alignment = kgembed.align(*sides, encoder=None)
    assert found(alignment)[left] == right
    assert (right not in alignment.merge(split=False).entities.names) == is_fused


@pytest.mark.parametrize("prefix", ["Q", "http://www.wikidata.org/entity/Q"])
def test_two_ids_of_one_scheme_are_two_things(prefix):
    town, land, continent, *people = (f"{prefix}{number}" for number in (270, 36, 46, 7186, 1268))
    common = [(town, "P17", land), (land, "P30", continent)]
    sides = ([(person, "P19", town), (person, "P27", land), *common] for person in people)
    assert found(kgembed.align(*sides, encoder=None)) == {each: each for each in (town, land, continent)}


def test_no_output_replaces_an_input():
    files = write("a/train.txt", TRIPLES[:9]), write("b.tsv", TRIPLES[:9])
    alignment = kgembed.align("a", "b.tsv", encoder=None)
    for call in (alignment.write_pairs, alignment.write_same_as):
        with pytest.raises(kgembed.UsageError, match="also an input"):
            call("b.tsv")
    with pytest.raises(kgembed.UsageError, match="would delete the input"):
        alignment.merge("a", overwrite=True)
    assert Path(files[0]).read_text() == Path(files[1]).read_text()
