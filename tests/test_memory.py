"""A run makes no needless copy of its tables, and one that cannot fit is refused."""

from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import BARE_LOSS, random_graph

import kgembed
from kgembed.backend import tf
from kgembed.prediction.trained_model import TrainedModel
from kgembed.runs import memory, monitor
from kgembed.training.large_arrays import in_memory, on_disk, read_large

GRAPH = random_graph(entities=20, triples=200)


def test_validation_reads_the_tables_where_they_are(monkeypatch):
    addresses, evaluate = set(), TrainedModel.evaluate

    def watching(model, split, *options):
        if split == "valid":
            addresses.update(
                np.asarray(each).ctypes.data for each in (model.weights["entities"], model.scorer.entities)
            )
        return evaluate(model, split, *options)

    monkeypatch.setattr(TrainedModel, "evaluate", watching)
    monkeypatch.setattr(monitor, "BYTES_WORTH_A_COLLECTION", 0)
    kgembed.train("DistMult", GRAPH, dim=12, epochs=3, evaluate_every=1, **BARE_LOSS)
    assert len(addresses) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 10**8, "batch_size": 1}, r"needs about \d+.\d GB.*20.8 GB for the weights.*8.0 GB is free"),
        ({"shared": False, "negatives": 10**6}, "Lower -bs, --negatives or -ed"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_before_it_starts(monkeypatch, options, message):
    monkeypatch.setattr(memory, "available_bytes", lambda: 8e9)
    with pytest.raises(kgembed.KgembedError, match=message):
        kgembed.train("DistMult", GRAPH, **options)
    assert not Path("saved_models").exists()


def test_a_table_read_to_disk_is_a_tensor_over_a_mapped_file():
    table = np.random.default_rng(0).random((50, 3), np.float32)
    np.savez("arrays.npz", entities=table)
    assert np.array_equal(read_large(Path("arrays.npz"), "entities", in_memory), table)
    view = read_large(Path("arrays.npz"), "entities", on_disk)
    assert np.array_equal(view, table)
    assert np.allclose(tf.matmul(view.tensor, view.tensor, transpose_b=True), table @ table.T)
    assert any(str(Path.cwd()) in each.path for each in psutil.Process().memory_maps())
