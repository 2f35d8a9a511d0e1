"""The default method on the kinds of graph that users have, and its parts against brute force."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from alignment_support import codes, entities_of, found, renamed, sample, world, write
from hypothesis import given, settings
from hypothesis import strategies as st

import kgembed
from kgembed.alignment import search
from kgembed.alignment.evaluation import CandidateRanking, VectorRanking, evaluate_ranks
from kgembed.alignment.links import shared_neighbours
from kgembed.alignment.matching import match_probabilities
from kgembed.alignment.naming import code_family, folded
from kgembed.alignment.ngrams import ngram_vectors
from kgembed.alignment.vectors import unit
from kgembed.data.naming import readable

TRIPLES = world()
NAMES = entities_of(TRIPLES)
OTHER_RELATIONS = {"born in": "P19", "works for": "P108", "knows": "P3342", "based in": "P159"}


def align(left, right, **options):
    return kgembed.align(left, right, encoder=None, **options)


def assert_finds(pairs, answers, recall):
    correct = sum(answers.get(left) == right for left, right in pairs.items())
    assert correct >= 0.98 * len(pairs)
    assert correct >= recall * len(answers)


def test_opaque_ids_are_matched_by_their_labels_and_the_rest_by_their_neighbours():
    ids = codes(NAMES)
    labels = write("labels.csv", [("id", "name"), *((ids[name], name) for name in sample(NAMES, 0.4))], ",")
    right = renamed(sample(TRIPLES, 0.9), ids | OTHER_RELATIONS)
    assert_finds(found(align(sample(TRIPLES, 0.9, 1), right, right_labels=labels)), ids, 0.9)


def test_known_pairs_spread_where_there_are_no_names():
    left, right = codes(NAMES, "a", 1), codes(NAMES, "b", 2)
    answers = {left[name]: right[name] for name in NAMES}
    graphs = renamed(TRIPLES, left), renamed(sample(TRIPLES, 0.9), right | OTHER_RELATIONS)
    known = dict(sample(sorted(answers.items()), 0.15))
    alignment = align(*graphs, known=known)
    assert_finds(found(alignment), answers, 0.9)
    assert found(alignment, 1) == known
    assert alignment.evaluate(answers)["links"] == len(answers) - len(known)


def test_equal_ids_count_only_if_the_graphs_bear_them_out(caplog):
    ids = codes(NAMES, "")
    left = renamed(sample(TRIPLES, 0.7), ids)
    assert_finds(found(align(left, renamed(sample(TRIPLES, 0.7, 1), ids))), {each: each for each in ids.values()}, 0.95)
    assert found(align(left, renamed(TRIPLES, codes(NAMES, "", 5)))) == {}
    assert "--left-labels" in caplog.text


def test_namesakes_are_told_apart_by_their_neighbours():
    people = [name for name in NAMES if name.count(" ") == 1 and "Ltd" not in name]
    labels = {name: name for name in NAMES} | dict.fromkeys(people[:40], "John Smith")
    ids = codes(NAMES)
    right_labels = {ids[name]: label for name, label in labels.items()}
    pairs = found(align(TRIPLES, renamed(sample(TRIPLES, 0.9), ids), left_labels=labels, right_labels=right_labels))
    assert_finds({name: pairs[name] for name in people[:40] if name in pairs}, {n: ids[n] for n in people[:40]}, 0.9)


def test_one_name_for_two_things_is_not_fused():
    person = TRIPLES[-1][0]
    town = next(o for s, p, o in TRIPLES if p == "born in" and s != person)
    alignment = align(TRIPLES, renamed(TRIPLES, {person: town, town: "Elsewhere"}))
    assert found(alignment).get(town) != town
    assert_finds(found(alignment), {name: name for name in NAMES} | {person: town, town: "Elsewhere"}, 0.98)


@pytest.mark.parametrize("shared", [0, 12, 80])
def test_entities_without_a_partner_stay_unmatched(shared):
    common = set(sample(NAMES, shared / len(NAMES) + 1e-9))
    right = world(600, seed=1) + [each for each in TRIPLES if each[0] in common]
    answers = {name: name for name in set(NAMES) & set(entities_of(right))}
    pairs = found(align(TRIPLES, right), 0.9)
    assert all(left == right for left, right in pairs.items())
    assert len(found(align(TRIPLES, right))) >= 0.7 * len(answers) * bool(shared)


def test_lone_look_alikes_in_tiny_graphs_are_not_matched():
    left, right = ([(name, "born in", "Warsaw"), ("Warsaw", "in", "Poland")] for name in ("Marie Curie", "Chopin"))
    assert found(align(left, right), 0.3) == {"Warsaw": "Warsaw", "Poland": "Poland"}


def test_twins_that_nothing_tells_apart_are_not_guessed():
    left = [("a1", "in", "Oslo"), ("a2", "in", "Oslo"), ("Oslo", "in", "Norway")]
    right = renamed(left, {"a1": "b1", "a2": "b2"})
    labels = dict.fromkeys(("a1", "a2", "b1", "b2"), "Main Street")
    alignment = align(left, right, left_labels=labels, right_labels=labels)
    assert found(alignment, 0.1) == {"Oslo": "Oslo", "Norway": "Norway"}
    assert alignment.evaluate([("a1", "b1"), ("a2", "b2")])["ranks"]["full"]["hits@1"] == 0


def test_rdf_gives_labels_aliases_descriptions_and_attributes():
    start = "@prefix r: <http://www.w3.org/2000/01/rdf-schema#> . @prefix s: <http://www.w3.org/2004/02/skos/core#> ."
    Path("a.ttl").write_text(f"""{start} @prefix : <http://a.example/> .
        :e1 r:label "New York City"; s:altLabel "Gotham"; :in <http://shared.example/7> .
        :e2 r:label "Mercury"; r:comment "the planet nearest to the sun"; :near :e1 .
        :e3 r:label "Mercury"; r:comment "a liquid metal in thermometers"; :near :e1 .
        :e4 r:label "Ann Lee"; :mail "ann@one.example"; :near :e1 .
        :e5 r:label "Ann Lee"; :mail "lee@two.example"; :near :e1 .""")
    Path("b.ttl").write_text(f"""{start} @prefix : <http://b.example/> .
        :x9 r:label "Gotham"; :in <http://shared.example/7> .
        :x8 r:label "Mercury"; r:comment "liquid metal"; :near :x9 .
        :x7 r:label "Mercury"; r:comment "nearest planet to the sun"; :near :x9 .
        :x6 r:label "Ann Lee"; :email "lee@two.example"; :near :x9 .
        :x5 r:label "Ann Lee"; :email "ann@one.example"; :near :x9 .""")
    pairs = {readable(left): readable(right) for left, right in found(align("a.ttl", "b.ttl")).items()}
    assert pairs == {"7": "7", "e1": "x9", "e2": "x7", "e3": "x8", "e4": "x5", "e5": "x6"}


triples = st.lists(
    st.tuples(*[st.sampled_from(["a", "b", "_:b1", "7", "é é", '"x"', "http://e.org/a", "-"])] * 3),
    min_size=1,
    max_size=6,
)


@settings(max_examples=20)
@given(triples, triples)
def test_any_two_graphs_give_a_one_to_one_result_and_a_merge_that_loses_nothing(left, right):
    alignment = align(left, right)
    pairs = alignment.pairs(0)
    assert len({pair.left for pair in pairs}) == len({pair.right for pair in pairs}) == len(pairs)
    assert all(0 < pair.confidence <= 1 for pair in pairs)
    merged = alignment.merge(split=False)
    assert set(left) <= set(merged.decode(merged.train))
    assert len(merged.entities) == len(entities_of(left)) + len(entities_of(right)) - len(alignment.pairs(0.9))


def test_probabilities_are_those_of_all_matchings_where_the_pairs_form_no_cycle():
    pairs = np.array([(0, 0), (0, 1), (1, 1), (2, 1), (2, 2), (3, 3)])
    log_odds = np.array([1.0, 3, 2, -1, 0.5, 0])
    subsets = [np.array(each, bool) for each in itertools.product((0, 1), repeat=len(pairs))]
    matchings = [each for each in subsets if all(len(set(ends)) == len(ends) for ends in pairs[each].T)]
    expected = np.average(matchings, axis=0, weights=[np.exp(log_odds[each].sum()) for each in matchings])
    np.testing.assert_allclose(match_probabilities(pairs, log_odds), expected, atol=1e-6)


@pytest.mark.parametrize("sizes", [(1, 1), (2, 40), (700, 450)])
def test_the_search_equals_sorting_a_full_matrix(sizes, monkeypatch):
    monkeypatch.setattr(search, "_BLOCK", 2**12)
    left, right = (np.random.default_rng(size).normal(0, 9, (size, 6)).astype(np.float32) for size in sizes)
    products = left @ right.T
    expected = {(i, j) for i, row in enumerate(products) for j in np.argsort(-row)[:3]}
    expected |= {(i, j) for j, column in enumerate(products.T) for i in np.argsort(-column)[:3]}
    assert set(map(tuple, search.nearest_pairs(left, right, 3)[0].tolist())) == expected


def test_the_search_by_cells_finds_near_copies(monkeypatch):
    monkeypatch.setattr(search, "EXACT_PAIRS", 0)
    monkeypatch.setattr(search, "CELL_SIZE", 128)
    left, noise = np.random.default_rng(0).standard_normal((2, 2000, 32), np.float32)
    pairs, _ = search.nearest_pairs(unit(left), unit(left + 0.3 * noise), 1)
    assert np.count_nonzero(pairs[:, 0] == pairs[:, 1]) >= 1990


def test_shared_neighbours_equal_set_intersections():
    held = np.random.default_rng(0).random((2, 7, 9)) < np.linspace(0, 0.9, 7)[:, None]
    left, right = (np.argwhere(each) @ [2**32, 1] for each in held)
    pairs = np.array(list(itertools.product(range(7), repeat=2)))
    owners, in_left, in_right = shared_neighbours(left, right, pairs)
    assert sorted(zip(owners, left[in_left] % 2**32, strict=True)) == list(
        map(tuple, np.argwhere(held[0, pairs[:, 0]] & held[1, pairs[:, 1]]))
    )
    assert (right[in_right] == pairs[owners, 1] * 2**32 + left[in_left] % 2**32).all()


def test_ngram_vectors_follow_the_formula():
    texts = ["ab abc", "", "bc 東京", "a"]
    counts = [
        Counter(f" {w} "[i : i + n] for w in text.split() for n in (2, 3) for i in range(len(w) + 3 - n))
        for text in texts
    ]
    uses = Counter(gram for each in counts for gram in each)
    expected = unit(np.array([[each[gram] * np.log(14 / uses[gram]) for gram in uses] for each in counts]))
    vectors = ngram_vectors(texts).toarray()
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-6)


def test_ranks_count_ties_against_the_link_in_each_set_of_targets():
    scores = np.array([[0.5, 0.9, 0.5, 0.7], [0.1, 0.8, 0.2, 0.9]], np.float32)
    links, all_pairs = np.array([(0, 0), (1, 1)]), np.argwhere(scores)
    for ranking in (VectorRanking(scores, np.eye(4, dtype=np.float32)), CandidateRanking(all_pairs, scores.ravel())):
        metrics = evaluate_ranks(ranking, links, np.array([2]), 4)
        assert [each["mrr"] for each in metrics.values()] == pytest.approx([3 / 8, 2 / 3, 3 / 4])
        assert [each["hits@1"] for each in metrics.values()] == [0, 0.5, 0.5]
    assert (
        evaluate_ranks(CandidateRanking(all_pairs[1:], scores.ravel()[1:]), links, links[:, 1], 4)["full"]["hits@10"]
        == 0.5
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("http://fr.dbpedia.org/resource/AC/DC_%C3%A9", "ac dc e"),
        ("https://example.org/people/Ann_Lee#me", "ann lee"),
        ("http://example.org/terms#bornIn", "born in"),
        ("dbr:New_York", "new york"),
        ('"C++"@en', "c++"),
        ("Alien: Covenant", "alien covenant"),
        ("हिन्दी", "हिन्दी"),
        ("_:b1", ""),
    ],
)
def test_names_become_text(name, text):
    assert folded(readable(name)) == text


def test_codes_are_told_from_names():
    texts = ["17", "Q42", "person 17", "/m/027rn", "3f2a9c1e-77b0-4c1d", "Paris", "2004 Summer Olympics", "facade"]
    assert [code_family(text) for text in texts] == ["", "Q", "person", "#", "#", None, None, None]


def test_numbers_in_a_tiny_graph_are_names():
    left = [("Apollo 11", "landed in", "1969"), ("Apollo 13", "flew in", "1970")]
    right = [("apollo 11", "year", "1969"), ("Neil Armstrong", "flew on", "apollo 11"), ("apollo 12", "year", "1969")]
    assert found(align(left, right)) == {"Apollo 11": "apollo 11", "1969": "1969"}


def test_scattered_ids_are_one_scheme_though_the_graphs_share_no_fact():
    ids = {name: f"Q{number**3 + 50}" for number, name in enumerate(NAMES)}
    left, right = ([each for each in renamed(TRIPLES, ids) if (each[1] == "knows") == wanted] for wanted in (0, 1))
    assert found(align(left, right)) == {each: each for each in entities_of(right)}


def test_equal_iris_with_other_labels_and_links_are_counters():
    left, right = (codes(NAMES, "http://example.org/e", seed) for seed in (0, 1))
    labels = {
        f"{side}_labels": {iri: name for name, iri in ids.items()} for side, ids in (("left", left), ("right", right))
    }
    pairs = found(align(renamed(TRIPLES, left), renamed(TRIPLES, right), **labels))
    assert pairs == {left[name]: right[name] for name in NAMES}
