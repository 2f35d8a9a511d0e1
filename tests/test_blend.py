import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyoxigraph
import pytest
from conftest import blocks, graph_of, random_graph
from exact_rules import check_reason
from handmade import calibrated, random_model, saved, table

import kgembed
from kgembed.blending import network, predictors
from kgembed.blending.cases import Cases
from kgembed.blending.features import rising_features
from kgembed.blending.fitting import fold_of
from kgembed.models.distmult import DistMult

QUERY = ("usa", "embassy", "?")


@pytest.fixture(scope="module")
def nations(nations):
    """A fifth of the relations, since the work goes by the relation."""
    names = {"embassy", *nations.relations.names[::5]}
    splits = (nations.decode(split) for split in (nations.train, nations.valid, nations.test))
    return graph_of(*([triple for triple in split if triple[1] in names] for split in splits))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, nations):
    """Two models and rules. The second model has no reciprocal relations."""
    folder = tmp_path_factory.mktemp("blend")
    calibrated(nations).save(folder / "first")
    random_model(nations, "ComplEx", reciprocal=False).save(folder / "second")
    kgembed.mine(folder / "first", folder / "rules.ppr", max_length=2, max_rules=2000)
    return folder


@pytest.fixture(scope="module")
def blend(folder):
    return kgembed.blend(folder / "rules.ppr", folder / "first")


@pytest.fixture
def run(cli, folder, blend):
    return lambda command, *words: cli(command, folder / "first", *words, "--rules", folder / "rules.ppr")


def random_cases(random, sizes=(3, 5, 1, 4), features=4):
    count, rows = len(sizes), sum(sizes)
    of_queries = (
        np.arange(count),
        np.arange(count) % 2,
        np.array(sizes),
        np.arange(count) % 2,
        random.normal(size=count),
    )
    return Cases(*of_queries, random.normal(size=(rows, features)), random.normal(size=rows), random.random(rows) < 0.4)


def test_the_blend_beats_its_members_and_its_probabilities_hold(kinship):
    graph = replace(kinship, valid=kinship.valid[:400], test=kinship.test[:400])
    model = kgembed.train("DistMult", graph, dim=16, epochs=4)
    rules = kgembed.mine(model, max_length=2, constants=False)
    members = [model.metrics["test"]["mrr"], kgembed.blend(rules).evaluate()["mrr"]]
    result = kgembed.evaluate(kgembed.blend(rules, model), bootstrap=0)
    assert result["mrr"] > max(members) + 0.01
    assert result["calibration"]["ece"] < 0.03
    assert result["classification"]["auc"] > 0.9


def test_no_fit_sees_test(nations, blend):
    """Test is swapped for as many other triples, since `complete` uses its size."""
    others = np.random.default_rng(0).integers([14, len(nations.relations), 14], size=(2000, 3)).astype(np.int32)
    graph = replace(nations, test=others[~nations.all_known.contains(others)][: len(nations.test)])
    rules = kgembed.mine(graph, max_length=2, max_rules=2000)
    again = kgembed.blend(rules, replace(blend.models[0], graph=graph))
    for name, array in blend.fit.as_arrays().items():
        np.testing.assert_array_equal(again.fit.as_arrays()[name], array)
    for ask in (lambda it: it.predict(*QUERY, hide="train"), lambda it: it.complete(top=9, hide="train")):
        assert [row[:-1] for row in ask(again)] == [row[:-1] for row in ask(blend)]


def test_a_query_of_valid_is_ranked_by_the_network_that_has_not_seen_it(blend, monkeypatch):
    anchor, relation, _ = blend.graph.valid[0].tolist()
    asked = np.array([anchor]), np.array([relation])
    before = blend.answer_scores(*asked)
    for is_its_own in (False, True):
        changed = [
            each | {"slopes": each["slopes"] + ((fold == fold_of(anchor)) == is_its_own)}
            for fold, each in enumerate(blend.fit.networks)
        ]
        with monkeypatch.context() as patch:
            patch.setattr(blend, "fit", replace(blend.fit, networks=changed))
            assert np.array_equal(blend.answer_scores(*asked), before) != is_its_own


def test_more_evidence_never_lowers_a_score(blend):
    fit, random = blend.fit, np.random.default_rng(0)
    features = random.normal(size=(500, len(fit.scales))).astype(np.float32)
    relations, base = (
        random.integers(2 * len(blend.graph.relations), size=500),
        np.pad(fit.weights, (0, len(fit.scales) - len(fit.weights))),
    )
    assert fit.networks[0]["output"].any()
    for column in rising_features(len(fit.weights), len(fit.scales)):
        raised = features + (np.arange(len(base)) == column)
        low, high = (network.forward(fit.networks[0], each, relations)[0] for each in (features, raised))
        assert (high - low + base[column] * fit.scales[column]).min() > -1e-4


def test_the_mean_network_adds_the_mean(blend):
    features = np.random.default_rng(0).normal(size=(9, len(blend.fit.scales)))
    each, merged = blend.fit.networks, network.mean_of(blend.fit.networks)
    expected = np.mean([network.forward(one, features, 3)[0] for one in each], axis=0)
    np.testing.assert_allclose(network.forward(merged, features, 3)[0], expected, atol=1e-5)


def test_a_query_scores_alike_alone_and_among_others(blend, monkeypatch):
    """Short shortlists leave some candidates out, and make the lists' lengths differ."""
    monkeypatch.setattr("kgembed.blending.features.SHORTLIST", 3)
    anchors, relations = np.tile(np.arange(14), 3), np.repeat([int(blend.graph.valid[0, 1]), 3, 15], 14)
    alone = [blend.answer_scores(anchors[[row]], relations[[row]])[0] for row in range(len(anchors))]
    np.testing.assert_allclose(blend.answer_scores(anchors, relations), alone, atol=1e-4)


def test_the_loss_and_the_ranks_follow_their_formulas():
    cases = random_cases(random := np.random.default_rng(0))
    additions, loss, reciprocals = random.normal(size=len(cases.offsets)), 0, 0
    for query, rows in enumerate(np.split(np.arange(len(additions)), cases.starts[1:])):
        scores, is_true = (additions + cases.offsets)[rows], cases.is_true[rows]
        false = np.exp(scores[~is_true]).sum() + np.exp(cases.log_rests[query])
        loss += np.log1p(false / np.exp(scores[is_true])).sum() + cases.missed[query] * np.log(false)
        reciprocals += sum(1 / (1 + (scores[~is_true] > score).sum()) for score in scores[is_true])
    assert cases.loss(additions)[0] == pytest.approx(loss)
    assert cases.reciprocal_ranks(additions) == pytest.approx(reciprocals)


def test_gradients_match_finite_differences():
    cases = random_cases(random := np.random.default_rng(1))
    weights = {name: random.normal(size=each.shape) for name, each in network.untrained(4, 6, 2).items()}
    relations = np.repeat(cases.relations, cases.sizes)
    for name, gradient in network.gradients(weights, cases).items():
        step = 1e-6 * random.normal(size=gradient.shape)
        moved = (weights | {name: weights[name] + sign * step} for sign in (1, -1))
        up, down = (cases.loss(network.forward(each, cases.features, relations)[0])[0] for each in moved)
        assert (up - down) / 2 == pytest.approx((gradient * step).sum(), rel=1e-3, abs=1e-11)


def test_evaluation_ranks_the_scores_that_predict_gives(blend):
    graph, ranks = blend.graph, []
    for slot in (0, 2):
        queries = [(*triple[:slot], "?", *triple[slot + 1 :]) for triple in graph.decode(graph.test)]
        for triple, answers in zip(
            graph.decode(graph.test), blend.predict_many(queries, top=14, hide="train"), strict=True
        ):
            listed = [each[1:4] for each in answers.predictions if not each.known or each[1:4] == triple]
            ranks.append(listed.index(triple) + 1)
    assert blend.evaluate()["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)), abs=1e-3)


@pytest.mark.parametrize("query", [QUERY, ("?", "embassy", "uk"), ("usa", "?", "uk")])
def test_every_explanation_is_in_train_and_derives_its_prediction(run, nations, query):
    predictions = json.loads(run("predict", *query, "--explain", "--reasons", 50, "--hide", "none", "--json").out)
    assert sum(len(each["explanation"]) for each in predictions) > 50
    for each in predictions:
        assert 0 < each["probability"] < 1
        for reason in each["explanation"]:
            check_reason(reason["rule"], reason["facts"], (each["subject"], each["relation"], each["object"]), nations)


def test_complete_explains_in_json_and_in_turtle(run, nations):
    facts = json.loads(run("complete", "--top", 20, "--explain", "--json").out)
    assert run("complete", "--top", 20, "--explain", "-o", "new.ttl", "--base", "urn:x:").status == 0
    read = [tuple(term.value[6:] for term in each.triple) for each in pyoxigraph.parse(path="new.ttl")]
    assert read == [(each["subject"], each["relation"], each["object"]) for each in facts]
    assert any(each["explanation"] for each in facts)
    for fact, triple, block in zip(facts, read, Path("new.ttl").read_text().split("\n\n"), strict=False):
        assert f"# probability {fact['probability']:.3g}" in block
        for reason in fact["explanation"]:
            check_reason(reason["rule"], reason["facts"], triple, nations)
            assert reason["rule"] in block
            assert all("<urn:x:{}> <urn:x:{}> <urn:x:{}> .".format(*each) in block for each in reason["facts"])


def test_tables_and_terminals_show_the_reasons(run, blend, monkeypatch):
    (reason, *_), *_ = blend.explain(blend.predict(*QUERY, hide="none"), asked="object")
    Path("asked.tsv").write_text("usa\tembassy\t?\nmars\tembassy\t?\n")
    first, *_, last = table(run("predict", "--queries", "asked.tsv", "--explain", "--hide", "none").out)
    assert first["explanation"].startswith(f"{reason.confidence} {reason.rule} because ")
    assert (last["unknown"], last["explanation"]) == ("subject", "")
    Path("triples.tsv").write_text("mars\tembassy\tuk\nusa\tembassy\tuk\n")
    assert [bool(row["explanation"]) for row in table(run("score", "triples.tsv", "--explain").out)] == [False, True]
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    lines = run("predict", *QUERY, "--explain", "--hide", "none").out.splitlines()
    assert lines[2].split(maxsplit=1) == [f"{reason.confidence:.3f}", reason.rule]
    assert lines[3].strip() == "{1}({0},{2})".format(*reason.facts[0])


def test_several_models_make_one_blend(cli, folder):
    options = ("--rules", folder / "rules.ppr", "--blend", "weights")
    result = json.loads(cli("evaluate", folder / "first", folder / "second", *options, "--json").out)
    assert (result["model"], result["blend"]["method"]) == ("DistMult + ComplEx + rules", "weights")
    assert result["mrr"] > 0.6
    predicted = cli("predict", folder / "first", "?", "embassy", "uk", "--with", folder / "second", *options)
    assert predicted.status == 0
    assert "Fitting the blend" not in predicted.err


def test_a_fit_is_kept_for_the_very_same_inputs(folder, blend, monkeypatch):
    expected = blend.predict(*QUERY)
    monkeypatch.setattr(predictors, "fit_blend", lambda *_: pytest.fail("fitted again"))
    assert kgembed.blend(folder / "rules.ppr", folder / "first").predict(*QUERY) == expected
    model = kgembed.load_model(folder / "first")
    model.weights["entities"][0, 0] += 1
    with pytest.raises(pytest.fail.Exception):
        kgembed.blend(folder / "rules.ppr", model).predict(*QUERY)


def test_a_fit_is_made_anew_when_the_model_s_code_is_edited(folder, blend, monkeypatch):
    assert blend.fit
    query = DistMult.query
    monkeypatch.setattr(DistMult, "query", lambda *given: 1.1 * query(*given))
    monkeypatch.setattr(predictors, "fit_blend", lambda *_: pytest.fail("fitted again"))
    with pytest.raises(pytest.fail.Exception):
        kgembed.blend(folder / "rules.ppr", folder / "first").predict(*QUERY)


def test_a_wrong_question_is_refused_before_any_fit(blend, monkeypatch):
    monkeypatch.setattr(predictors, "fit_blend", lambda *_: pytest.fail("fitted"))
    fresh = kgembed.blend(replace(blend.rules, path=None), blend.models[0])
    for ask in (
        lambda: fresh.complete(relations=["spouse"]),
        lambda: fresh.complete(threshold=2),
        lambda: fresh.predict("mars", "embassy"),
        lambda: fresh.predict(*QUERY, candidates=["mars"]),
        lambda: fresh.score("absent.tsv"),
    ):
        with pytest.raises(kgembed.KgembedError):
            ask()


def test_without_valid_the_model_ranks_and_rules_explain(nations, blend):
    model = replace(blend.models[0], graph=replace(nations, valid=nations.valid[:0]))
    explained = kgembed.blend(blend.rules.path, model)
    assert explained.predict(*QUERY, hide="none") == model.predict(*QUERY, hide="none")
    assert any(explained.explain(explained.predict(*QUERY, hide="none")))


def test_one_validation_triple_is_enough():
    graph = random_graph()
    model = random_model(replace(graph, valid=graph.valid[:1]))
    assert len(kgembed.blend(kgembed.mine(model), model).complete(top=5)) == 5


def test_the_manuals_python_runs():
    namespace = {}
    for block in blocks("blend.md"):
        exec(block, namespace)
    assert len(namespace["facts"]) == 5


def test_wrong_calls(cli, folder):
    model, rules, other = folder / "first", folder / "rules.ppr", saved(random_model(random_graph()))
    Path("triples.tsv").write_text("usa\tembassy\tuk\n")
    for words, status, message in [
        (("predict", model, *QUERY, "--explain"), 2, "needs --rules"),
        (("predict", model, *QUERY, "--with", model), 2, "needs --rules"),
        (("predict", rules, *QUERY, "--reasons", 2), 2, "goes with --explain"),
        (("predict", rules, *QUERY, "--blend", "weights"), 2, "no model"),
        (("evaluate", model, "--rules", "absent.ppr"), 2, "no file of rules"),
        (("evaluate", model, "--rules", rules, "--blend", "rerang"), 2, "did you mean rerank"),
        (("evaluate", other, "--rules", rules), 1, "mined from other training triples"),
        (("evaluate", model, other, "--rules", rules), 1, "different triples"),
        (("evaluate", shutil.copy(rules, "moved.ppr")), 1, "give the data set"),
        (("complete", model, "--rules", rules, "-o", rules), 2, "also an input"),
        (("complete", model, "-o", "new.ppr"), 2, "these results are a table"),
        (("score", model, "triples.tsv", "-o", "scores.ttl"), 2, "these results are a table"),
        (("predict", model, *QUERY, "-o", "answers.nt"), 2, "these results are a table"),
        (("similar", model, "usa", "-o", "near.ttl"), 2, "these results are a table"),
    ]:
        outcome = cli(*words)
        assert (outcome.status, message in outcome.err) == (status, True), (words, outcome.err)


def test_rules_answer_takes_the_folder_that_the_rules_were_mined_from(cli, folder, nations):
    Path("train.tsv").write_text("".join("\t".join(triple) + "\n" for triple in nations.decode(nations.train)))
    Path("own.ppr").write_text("host(X,Y) :- embassy(Y,X).")
    of_model, of_data = (
        json.loads(cli("rules", "answer", "own.ppr", facts, "--query", "host(uk,X)", "--json").out)
        for facts in (folder / "first", "train.tsv")
    )
    assert of_model == of_data
    assert of_model["solutions"][0]["answers"]
