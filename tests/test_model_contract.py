"""What every model in models/ must do. A new file there is covered with no edit here."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import kgembed
from kgembed import estimators
from kgembed.backend import tf
from kgembed.models.catalogue import model_class, model_names
from kgembed.training.parameters import build_model
from kgembed.training.recipes import resolve_settings
from kgembed.training.regularizers import penalty

VARIANTS = [(name, {}) for name in model_names()] + [("TransE", {"norm": 1})]


@pytest.fixture(scope="module", params=VARIANTS, ids=lambda variant: variant[0] + "-L1" * bool(variant[1]))
def trained(request, kinship, tmp_path_factory):
    name, options = request.param
    brief = {"dim": 32, "epochs": 3 if name == "TransE" else 6, "evaluate_every": 0, "batch_size": 256}
    if options:  # the L1 distance is compiled for each shape, and validating and calibrating would add several
        kinship, brief = replace(kinship, valid=kinship.valid[:0]), brief | {"relation_weight": 0}
    return kgembed.train(name, kinship, tmp_path_factory.mktemp(name), **brief | options)


def test_learns_kinship(trained):
    # Guessing gives 0.06. Kinship is beyond a translation, so its bar is lower.
    floor = {"TransE": 0.09}.get(trained.settings.model, 0.35)
    assert trained.metrics["test"]["mrr"] > floor


@pytest.mark.parametrize("reciprocal", [True, False])
def test_single_batched_and_all_candidate_scores_agree(trained, reciprocal):
    count = len(trained.graph.relations)
    scorer = trained.scorer
    if not reciprocal:
        scorer = type(scorer)(scorer.model, scorer.entities, scorer.relations[:count], reciprocal=False)
    triples = trained.graph.train[trained.graph.train[:, 1] == 3][:6]
    (subjects, relations, objects), rows = triples.T, np.arange(len(triples))
    batched = scorer.triples(triples).numpy()
    as_object = scorer.answers(subjects, relations).numpy()[rows, objects]
    as_subject = scorer.answers(objects, relations + count).numpy()[rows, subjects]

    np.testing.assert_allclose([scorer.triples(triple[None])[0] for triple in triples], batched, atol=1e-4)
    np.testing.assert_allclose((as_object + as_subject) / 2, batched, atol=1e-3)
    if not reciprocal:
        np.testing.assert_allclose(as_object, as_subject, atol=1e-3)


@pytest.mark.parametrize("name", [name for name in model_names() if model_class(name).has_relation_query()])
def test_the_relation_query_gives_the_same_scores(name, kinship):
    model = build_model(resolve_settings(name, kinship, {"dim": 6}))
    widths = [model.entity_width, model.relation_width, model.entity_width]
    subjects, relations, objects = (tf.random.stateless_normal([3, width], [0, n]) for n, width in enumerate(widths))
    found = model.comparison.pairs(model.relation_query(subjects, objects), relations)
    np.testing.assert_allclose(found, model.score(subjects, relations, objects), atol=1e-4)


@pytest.mark.parametrize(("name", "options"), [*VARIANTS, ("HolE", {"dim": 9})])
def test_gradients_match_finite_differences(name, options, kinship):
    tf.random.set_seed(0)
    model = build_model(resolve_settings(name, kinship, {"dim": 6} | options))
    widths = [model.entity_width, model.relation_width, model.entity_width]
    inputs = [tf.random.normal([3, width]) for width in widths]

    def outputs(subjects, relations, objects):
        grid = model.comparison.grid(model.query(subjects, relations), objects)
        return grid + model.score(subjects, relations, objects) + penalty("n3", model, subjects) / 10

    for derived, measured in zip(*tf.test.compute_gradient(tf.function(outputs), inputs, delta=2**-10), strict=True):
        np.testing.assert_allclose(derived, measured, atol=0.02)


def test_saving_moving_and_loading_change_nothing(trained, tmp_path):
    loaded = kgembed.load_model(shutil.copytree(trained.folder, tmp_path / "moved [1] é"))
    assert loaded.settings == trained.settings
    assert loaded.graph.has_same_triples(trained.graph)
    assert loaded.metrics == trained.metrics
    assert np.array_equal(loaded.score_ids(loaded.graph.test), trained.score_ids(trained.graph.test))
    assert loaded.evaluate("test") == trained.metrics["test"]


def test_the_estimator_evaluates_and_predicts_alike(trained):
    graph, settings = trained.graph, trained.settings
    estimator = estimators.build_estimator(settings, graph, lambda: trained.weights)
    metrics = estimator.evaluate(estimators.evaluation_input(graph.test, graph.all_known, settings))
    scores = [row["score"] for row in estimator.predict(estimators.prediction_input(graph.test))]
    for name in ("mrr", "mr", "hits@1", "hits@3", "hits@10"):
        assert metrics[name] == pytest.approx(trained.metrics["test"][name], rel=1e-3)
    np.testing.assert_allclose(scores, trained.score_ids(graph.test), atol=1e-4)
