"""Whatever is wrong with a model folder, loading it says so and runs nothing."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import random_graph
from handmade import calibrated, saved

import kgembed

FILES = ["model.json", "graph.json", "metrics.json", "calibration.json", "weights.npz", "triples.npz"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    model = calibrated(random_graph(), "ConvE")
    model.finish(saved(model, tmp_path_factory.mktemp("model")))
    return model


@pytest.fixture
def folder(original):
    return Path(shutil.copytree(original.folder, "model"))


def refusal(folder):
    with pytest.raises(kgembed.KgembedError) as caught:
        kgembed.load_model(folder)
    return str(caught.value)


def test_a_loaded_model_answers_alike(original, folder):
    loaded, triples = kgembed.load_model(folder), original.graph.decode(original.graph.test)
    assert loaded.predict("e1", "r0") == original.predict("e1", "r0")
    assert loaded.score(triples) == original.score(triples)
    assert loaded.complete() == original.complete()


def test_an_interrupted_run_s_folder_predicts(cli, original, folder):
    for name in ("calibration.json", "metrics.json"):
        (folder / name).unlink()
    outcome = cli("predict", folder, "e1", "r0", "?", "--json")
    expected = [each._replace(probability=None)._asdict() for each in original.predict("e1", "r0")]
    assert json.loads(outcome.out) == expected
    assert "did not finish" in outcome.err


def test_new_weights_do_not_inherit_the_folder_s_calibration(folder):
    model = kgembed.load_model(folder)
    model.calibration = None
    model.save_weights(folder)
    assert kgembed.load_model(folder).calibration is None


@pytest.mark.parametrize("name", FILES)
def test_a_broken_file_is_named(folder, name):
    whole = (folder / name).read_bytes()
    for content in (b"", whole[: len(whole) // 2], b"\xff" * 99, b"[]", b"null", b"[" * 100_000):
        (folder / name).write_bytes(content)
        assert "is damaged" in (message := refusal(folder))
        assert name in message


@pytest.mark.parametrize("name", ["model.json", "graph.json", "weights.npz", "triples.npz"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    assert name in refusal(folder)


@pytest.mark.parametrize(
    ("name", "keys", "value", "message"),
    [
        ("model.json", ["format"], 99, "newer kgembed"),
        ("model.json", ["settings", "novelty"], 1, "novelty = 1, from a newer kgembed: upgrade"),
        ("model.json", ["settings", "optimizer"], "novel", "optimizer = 'novel', from a newer kgembed"),
        ("model.json", ["format"], "1", "not a format version"),
        ("model.json", ["settings", "model"], "os.system", "models/ has no file for it"),
        ("model.json", ["settings", "dim"], "six", "--dim must be a whole number"),
        ("model.json", ["settings", "dim"], 10**9, "shorter than model.json says"),
        ("model.json", ["settings", "height"], 3, "model.json"),
        ("model.json", ["settings", "reciprocal"], False, "relations has shape (6, 6)"),
        ("model.json", ["settings", "reciprocal"], None, "settings are missing"),
        ("graph.json", ["entities", 0], 7, "not text"),
        ("graph.json", ["entities", 0], "e1", "listed twice"),
        ("graph.json", ["relations"], ["r0"], "an id has no name"),
        ("graph.json", ["labels"], [], "graph.json"),
        ("metrics.json", ["test", "mrr"], "high", "not a number"),
        ("calibration.json", ["triples", "offsets"], [0.0], "offsets should be"),
        ("calibration.json", ["answers", "object"], {"knots": [1, 0], "log_odds": [0, 1]}, "does not increase"),
    ],
)
def test_inconsistent_json_is_refused(folder, name, keys, value, message):
    content = part = json.loads((folder / name).read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    (folder / name).write_text(json.dumps(content))
    assert message in refusal(folder)


@pytest.mark.parametrize(
    ("name", "key", "change", "message"),
    [
        ("weights.npz", "entities", lambda array: array[1:], "entities has shape (11, 7)"),
        ("weights.npz", "entities", lambda array: array.astype(int), "not float32"),
        ("weights.npz", "relations", lambda array: np.where(array > 1, np.float32("nan"), array), "NaN"),
        ("weights.npz", "network/filters", None, "it lacks 'network/filters'"),
        ("triples.npz", "test", lambda array: array - 1, "an id has no name"),
        ("triples.npz", "train", lambda array: array.astype(float), "int32"),
        ("triples.npz", "valid", lambda array: array[:, :2], "rows of three"),
    ],
)
def test_inconsistent_arrays_are_refused(folder, name, key, change, message):
    with np.load(folder / name) as stored:
        arrays = dict(stored)
    old = arrays.pop(key)
    np.savez(folder / name, **arrays, **({key: change(old)} if change else {}))
    assert message in refusal(folder)


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("mark"),)


@pytest.mark.parametrize("name", ["weights.npz", "triples.npz"])
def test_a_pickle_is_never_run(folder, name):
    (folder / name).write_bytes(pickle.dumps(LeavesAMark()))
    assert "plain arrays" in refusal(folder)
    np.savez(folder / name, train=np.array([LeavesAMark()]))
    assert "plain arrays" in refusal(folder)
    assert not Path("mark").exists()
