"""--average against the plain weights, which the checkpoint holds too."""

import numpy as np

import kgembed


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
