import gc
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from conftest import BARE_LOSS, CASES, graph_of, random_graph
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import kgembed
from kgembed.data.files import write_arrays
from kgembed.errors import Interrupted
from kgembed.prediction.trained_model import TrainedModel
from kgembed.runs import monitor
from kgembed.runs.folders import latest_run_folder
from kgembed.runs.monitor import Monitor

GRAPH = random_graph(entities=20, triples=200)
OPTIONS = BARE_LOSS | {"dim": 12, "epochs": 6, "evaluate_every": 2, "batch_size": 32, "negatives": 5, "dropout": 0.1}

needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


class Killed(BaseException):
    pass


def outcome(folder):
    """All that a run leaves, less its timings."""
    history = [json.loads(line) for line in Path(folder, "history.jsonl").read_text().splitlines()]
    losses = [(record["epoch"], record["loss"], record.get("valid", {}).get("mr")) for record in history]
    return kgembed.load_model(folder).weights, Path(folder, "metrics.json").read_text(), losses


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A run's folder. Beside it, in before/NAME, is what a crash would have left as that file first appeared."""
    folder, replace = tmp_path_factory.mktemp("unbroken") / "run", Path.replace

    def copying(partial, path):
        if not (copy := folder.parent / "before" / path.name).exists():
            shutil.copytree(folder, copy)
        return replace(partial, path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        return kgembed.train("DistMult", GRAPH, folder, **OPTIONS).folder


def signal_at_step(patch, wanted, number):
    stepped = Monitor.stepped

    def signalling(self, step, *rest):
        if step == wanted:
            os.kill(os.getpid(), number)
        return stepped(self, step, *rest)

    patch.setattr(Monitor, "stepped", signalling)


@pytest.mark.parametrize(
    ("model", "optimizer", "step", "number"),
    [("ConvE", "adagrad", 13, signal.SIGINT), ("HolE", "adam", 5, signal.SIGTERM)],
)
def test_a_signal_saves_and_the_resumed_run_equals_an_unbroken_one(model, optimizer, step, number):
    folder = "run [1] *模型"
    options = {name: value for name, value in OPTIONS.items() if name != "relation_weight" or model != "ConvE"}
    kgembed.train(model, GRAPH, "unbroken", optimizer=optimizer, **options)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted, match=r"--resume.*'run \[1\] \*模型'"):
        signal_at_step(patch, step, number)
        kgembed.train(model, GRAPH, folder, optimizer=optimizer, **options)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    kgembed.train(model, GRAPH, folder, resume=True)
    np.testing.assert_equal(outcome(folder), outcome("unbroken"))


@pytest.mark.parametrize("name", ["triples.npz", "run.json", "checkpoint.npz", "weights.npz", "metrics.json"])
def test_a_crash_as_any_file_is_about_to_appear_can_be_resumed(unbroken, name):
    crashed = shutil.copytree(unbroken.parent / "before" / name, Path("saved_models/DistMult-toy"))
    assert (crashed / f".{name}.partial").exists()
    resumed = kgembed.train("DistMult", GRAPH, resume=True, **OPTIONS)
    assert list(Path("saved_models").iterdir()) == [resumed.folder] == [crashed]
    np.testing.assert_equal(outcome(resumed.folder), outcome(unbroken))


@needs_dev_full
def test_a_full_disk_loses_no_earlier_checkpoint(unbroken):
    def fill_disk(record):
        if record["epoch"] == 2:
            Path("run/.checkpoint.npz.partial").symlink_to("/dev/full")

    with pytest.raises(OSError, match=r"No space left.*checkpoint.npz"):
        kgembed.train("DistMult", GRAPH, "run", on_epoch=fill_disk, **OPTIONS)
    assert kgembed.load_model("run").epoch == 2
    later = []
    kgembed.train("DistMult", GRAPH, "run", resume=True, on_epoch=later.append)
    assert later[0]["epoch"] == 3
    np.testing.assert_equal(outcome("run"), outcome(unbroken))


@needs_dev_full
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("size", [1, 10**5])
def test_a_full_disk_is_one_error_and_leaves_no_open_archive(size):
    Path(".arrays.npz.partial").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*arrays.npz"):
        write_arrays(Path("arrays.npz"), {"table": np.ones(size)})
    gc.collect()


def test_outputs_of_earlier_weights_never_stand_beside_later_ones(cli, monkeypatch):
    def crash(model, folder):
        if model.epoch == 2:
            raise Killed

    Path("graph.tsv").write_text("a\tr\tb\nb\tr\tc\n")
    words, stored = ["DistMult", "graph.tsv", "run", "--no-split", "--resume"], Path("run/entity_embeddings.txt")
    cli(*words, "-ed", 4, "-t", 1, "--store")
    assert cli(*words).status == 0
    assert stored.exists()  # the weights are the same
    monkeypatch.setattr(TrainedModel, "save_weights", crash)
    with pytest.raises(Killed):
        cli(*words, "-t", 2)
    assert not stored.exists()


def test_a_run_under_way_holds_its_folder_and_saves_by_the_clock(monkeypatch):
    def crash(record):
        with pytest.raises(kgembed.UsageError, match="another run is writing"):
            kgembed.train("DistMult", GRAPH, "run", resume=True)
        raise Killed

    monkeypatch.setattr(monitor, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(Killed):
        kgembed.train("DistMult", GRAPH, "run", on_epoch=crash, **OPTIONS)
    assert np.load("run/checkpoint.npz")["optimizer/global_step"] == 4  # of 5 in an epoch


def test_a_finished_run_takes_more_epochs(unbroken):
    kgembed.train("DistMult", GRAPH, "run", **OPTIONS | {"epochs": 4})
    kgembed.train("DistMult", GRAPH, "run", resume=True, epochs=6)
    np.testing.assert_equal(outcome("run"), outcome(unbroken))


def test_other_settings_are_named(unbroken):
    with pytest.raises(kgembed.UsageError, match="--dim was 12, not 8; --epochs was 6"):
        kgembed.train("DistMult", GRAPH, unbroken, resume=True, dim=8, epochs=2)
    with pytest.raises(kgembed.UsageError, match="--model was DistMult, not HolE"):
        kgembed.train("HolE", GRAPH, unbroken, resume=True)


def test_other_data_is_named():
    def case(name):
        return graph_of((CASES / "queries-by-name" / f"{name}.tsv").read_text().splitlines())

    first = case("train")
    kgembed.train("DistMult", first, "run", dim=4, epochs=1)
    for graph, message in [
        (case("train-renamed"), r"1 new entity name \(yew\), 1 missing entity name \(ash\)"),
        (case("train-grown"), r"1 new entity name \(alder\), 1 new relation name \(feeds\).*--from"),
        (graph_of([(o, p, s) for s, p, o in first.decode(first.train)]), r"triples differ \(\d+ in train\)"),
    ]:
        with pytest.raises(kgembed.KgembedError, match=message):
            kgembed.train("DistMult", graph, "run", resume=True)


def test_a_damaged_or_missing_checkpoint_is_named_and_the_model_kept(unbroken):
    checkpoint = Path(shutil.copytree(unbroken, "run")) / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-40])
    with pytest.raises(kgembed.KgembedError, match=r"checkpoint.npz is damaged"):
        kgembed.train("DistMult", GRAPH, "run", resume=True)
    checkpoint.unlink()
    with pytest.raises(kgembed.KgembedError, match=r"checkpoint.npz is gone"):
        kgembed.train("DistMult", GRAPH, "run", resume=True)
    np.testing.assert_equal(outcome("run"), outcome(unbroken))


def test_resuming_never_writes_into_a_strangers_folder(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(kgembed.UsageError, match="holds no run to resume"):
        kgembed.train("DistMult", GRAPH, tmp_path, resume=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "notes.txt"]


def test_the_run_that_started_last_is_resumed():
    for name, age in (("M-d", 1), ("M-d-2", 2), ("M-dd", 0)):
        Path("saved_models", name).mkdir(parents=True)
        Path("saved_models", name, "run.json").touch()
        os.utime(Path("saved_models", name, "run.json"), (9 - age, 9 - age))
    assert latest_run_folder("M-d") == Path("saved_models/M-d")


def test_a_start_that_fails_leaves_nothing_to_resume():
    with pytest.raises(kgembed.KgembedError, match="false"):
        kgembed.train("DistMult", GRAPH, "run", resume=True, false_mode="fromfile")
    assert not Path("run").exists()


def test_tensorboard_gets_the_loss_and_the_validations(unbroken):
    events = EventAccumulator(str(unbroken / "tensorboard")).Reload()
    assert [event.step for event in events.Tensors("loss")] == [1, 2, 3, 4, 5, 6]
    assert [event.step for event in events.Tensors("valid/mrr")] == [2, 4, 6]
