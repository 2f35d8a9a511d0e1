from pathlib import Path

import numpy as np
import pytest
from conftest import graph_of

import kgembed
from kgembed.data.merging import grown_graph
from kgembed.evaluation.metrics import summarise
from kgembed.prediction.trained_model import TrainedModel
from kgembed.runs.growing import grown_settings, grown_weights

NEWCOMERS = {"person3", "person40", "person77"}


def names(graph, split):
    return set(graph.decode(graph.split(split)))


@pytest.fixture(scope="module")
def old(kinship, tmp_path_factory):
    """A model that has met neither the newcomers nor the relation term5."""
    kept = [
        [triple for triple in names(kinship, split) if not {*NEWCOMERS, "term5"} & set(triple)]
        for split in ("train", "valid", "test")
    ]
    return kgembed.train(
        "ComplEx", graph_of(*kept), tmp_path_factory.mktemp("old"), dim=32, epochs=10, evaluate_every=0
    )


def test_old_triples_keep_their_split_and_none_is_lost():
    old = graph_of(["a r b", "b r c"], ["a r c"], ["c r a"])
    grown = grown_graph(old, graph_of(["c r a", "0 q a"], ["a r b"], ["b r c", "0 r b"]))
    assert names(grown, "train") == {("a", "r", "b"), ("b", "r", "c"), ("0", "q", "a")}
    assert names(grown, "valid") == {("a", "r", "c")}
    assert names(grown, "test") == {("c", "r", "a"), ("0", "r", "b")}
    assert (grown.entities.names, grown.relations.names) == (["a", "b", "c", "0"], ["r", "q"])


def test_only_the_new_triples_of_a_single_file_are_split(cli, old, kinship):
    everything = [triple for split in ("train", "valid", "test") for triple in names(kinship, split)]
    Path("all.tsv").write_text("".join("\t".join(triple) + "\n" for triple in everything))
    assert cli("ComplEx", "all.tsv", "grown", "--from", old.folder, "-t", 1, "--test", 50).status == 0
    grown = kgembed.load_model("grown").graph
    assert all(names(old.graph, split) < names(grown, split) for split in ("train", "valid", "test"))
    assert len(grown.test) == len(old.graph.test) + 50
    assert len(grown.train) + len(grown.valid) + len(grown.test) == len(everything)
    assert not grown.has_untrained_name(grown.test).any()


def test_old_names_start_from_their_vectors_and_new_ones_from_their_neighbours(old, kinship):
    graph = grown_graph(old.graph, kinship)
    weights = grown_weights(old, graph, old.settings)
    start = TrainedModel(old.settings, graph, weights, 0)
    assert np.array_equal(start.score_ids(old.graph.test), old.score_ids(old.graph.test))
    assert np.linalg.norm(weights["relations"][graph.relations.ids(["term5"])]) > 0.1

    about_newcomers = graph.encode([triple for triple in names(kinship, "test") if NEWCOMERS & set(triple)])
    assert summarise(start.ranks(about_newcomers, graph.all_known)[0])["mrr"] > 0.3  # guessing: 0.06


def test_growing_from_the_shell(cli, old):
    assert "Growing by 3 entities, 1 relations" in cli("ComplEx", "kinship", "grown", "--from", old.folder).err
    grown = kgembed.load_model("grown")
    assert (grown.settings.dim, grown.settings.epochs, grown.metrics["test"]["triples"]) == (32, 1, 1074)
    assert grown.metrics["test"]["mrr"] > 0.9 * old.metrics["test"]["mrr"]
    assert cli("ComplEx", "kinship", "grown", "-t", 0).status == 0
    assert cli("ComplEx", "kinship", "grown", "--from", old.folder, "--resume", "-t", 3).status == 0
    assert "--dim cannot change" in cli("ComplEx", "kinship", "--from", old.folder, "-ed", 8).err
    assert "names a ComplEx model" in cli("HolE", "kinship", "--from", old.folder).err


@pytest.mark.parametrize("options", [{"model": "ConvE", "dim": 6}, {"model": "TransE", "reciprocal": False, "dim": 4}])
def test_other_models_grow(options):
    first = kgembed.train(dataset=graph_of(["a r b", "b r c"]), epochs=1, **options)
    grown = kgembed.train(options["model"], graph_of(["d r a", "c q e", "f q g"]), from_model=first)
    assert len(grown.graph.train) == 5
    assert np.isfinite(grown.score_ids(grown.graph.train)).all()


def test_refit_trains_on_every_fact_and_reports_no_test(old):
    refitted = kgembed.train("ComplEx", old.graph, from_model=old, refit=True)
    assert names(refitted.graph, "train") == {
        t for split in ("train", "valid", "test") for t in names(old.graph, split)
    }
    assert refitted.metrics == {}
    assert refitted.score_ids(old.graph.test).mean() > old.score_ids(old.graph.test).mean()
    assert kgembed.load_model(refitted.folder).calibration is not None


def test_a_refit_with_new_relations_opens_and_resumes_only_as_it_began(cli, old):
    words = ["ComplEx", "kinship", "run", "--refit"]
    assert cli(*words, "--from", old.folder, "-t", 1).status == 0
    assert "it began with --from" in cli(*words, "--resume").err
    assert 0 < kgembed.load_model("run").score([("person3", "term5", "person40")])[0].probability < 1
    assert cli("ComplEx", "kinship", "run", "-t", 0, "--store").status == 0


def test_settings_that_follow_from_a_changed_choice_are_not_inherited(old, kinship):
    settings = grown_settings(old, "ComplEx", kinship, {"optimizer": "adam", "shared": False})
    assert (settings.dim, settings.learning_rate, settings.negatives) == (32, 0.01, 8)
