"""--average against the plain weights, which the checkpoint holds too."""

import json

import numpy as np
import pytest

import kgembed
from kgembed.errors import UsageError
from kgembed.training.state import weights_in


def test_the_model_is_a_weighted_mean_of_the_epochs_also_after_resuming(tmp_path):
    checkpoints, options = [], {"dim": 6, "evaluate_every": 1, "average": True, "batch_size": 1024, "resume": True}

    def remember(record):
        checkpoints.append(dict(np.load(tmp_path / "checkpoint.npz")))

    for epochs in (1, 3):
        model = kgembed.train("ConvE", "nations", tmp_path, epochs=epochs, on_epoch=remember, **options)
    for name, kept in model.weights.items():
        plain = np.array([checkpoint[name] for checkpoint in checkpoints])
        means = [np.average(plain[:count], axis=0, weights=[1, 5, 15][:count]) for count in (1, 2, 3)]
        np.testing.assert_allclose(checkpoints[2][f"optimizer/average/{name}"], means[2], rtol=1e-4, atol=1e-6)
        np.testing.assert_allclose(kept, means[model.epoch - 1], rtol=1e-4, atol=1e-6)
    assert model.epoch > 1  # or the mean would be the plain weights


def test_the_plain_weights_stand_in_until_an_epoch_is_averaged():
    state = {
        "offset": np.array(2.0),
        "optimizer/average/offset": np.array(0.0),
        "optimizer/averaged_epochs": np.array(0),
    }
    assert weights_in(state) == {"offset": 2.0}


def test_unit_vectors_are_not_averaged():
    with pytest.raises(UsageError, match="--average does not apply"):
        kgembed.train("TransE", "nations", average=True, constraint="unitnorm")


def test_a_stored_run_that_lacks_a_later_setting_had_it_off(tmp_path):
    options = {"dim": 6, "epochs": 1, "average": False, "mirror_weight": 0}
    for seed in (0, 1):
        kgembed.train("DistMult", "nations", tmp_path / str(seed), seed=seed, **options)
    for file in (tmp_path / "0" / "model.json", tmp_path / "0" / "run.json"):
        stored = json.loads(file.read_text())
        del stored["settings"]["average"], stored["settings"]["mirror_weight"]
        file.write_text(json.dumps(stored))
    assert len(kgembed.compare([tmp_path / "0", tmp_path / "1"])) == 1
    assert kgembed.train("DistMult", "nations", from_model=tmp_path / "0").settings.mirror_weight == 0
    kgembed.train("DistMult", "nations", tmp_path / "0", resume=True, **options | {"epochs": 2})
