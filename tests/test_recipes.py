from pathlib import Path

import pytest

import kgembed
from kgembed.errors import UsageError
from kgembed.training.recipes import resolve_settings
from kgembed.tuning.space import Space
from kgembed.tuning.study import write_recipe


def test_the_original_preset_is_the_classic_regime(kinship):
    classic = {"batch_size": 2048, "negatives": 1, "shared": False, "reciprocal": False, "dropout": 0.2}
    for model, dim in {"HolE": 128, "ConvE": 128, "TransE": 128, "DistMult": 128, "ComplEx": 256}.items():
        settings = resolve_settings(model, kinship, {"preset": "original"}).as_dict()
        assert (
            settings.items() >= (classic | {"dim": dim, "optimizer": "adagrad", "loss": "binary_crossentropy"}).items()
        )


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, (128, 2, 64)),
        ({"preset": "original"}, (128, 8, 16)),
        ({"width": 8}, (128, 16, 8)),
        ({"width": 5, "height": 4}, (20, 4, 5)),
    ],
)
def test_conve_completes_its_image(kinship, options, shape):
    settings = resolve_settings("ConvE", kinship, options)
    assert (settings.dim, settings.height, settings.width) == shape


def test_a_recipe_file_sets_what_options_do_not(cli):
    Path("mine.toml").write_text('model = "hole"\ndim = 6\nepochs = 9\nloss = "Softmax"\n')
    cli("HolE", "nations", "run", "--recipe", "mine.toml", "-t", 1)
    settings = kgembed.load_model("run").settings
    assert (settings.dim, settings.epochs, settings.loss) == (6, 1, "softmax")
    assert "another model" in cli("TransE", "nations", "--recipe", "mine.toml").err
    Path("mine.toml").write_text("dimm = 6\n")
    assert "mine.toml: unknown option 'dimm'; did you mean dim?" in cli("HolE", "nations", "--recipe", "mine.toml").err
    Path("mine.toml").write_text("width = 6\n")
    assert "mine.toml: width does not apply" in cli("HolE", "nations", "--recipe", "mine.toml").err


def test_a_whole_recipe_has_off_what_it_lacks(kinship):
    whole = resolve_settings("DistMult", kinship, {}).as_dict()
    assert whole.pop("mirror_weight") == 1
    write_recipe(Path("whole.toml"), whole, "")
    assert resolve_settings("DistMult", kinship, {"recipe": "whole.toml"}).as_dict() == whole | {"mirror_weight": 0}


def test_near_negatives_and_their_weight_may_come_from_different_places(kinship):
    Path("mine.toml").write_text("near_weight = 2.0\n")
    settings = resolve_settings("ComplEx", kinship, {"recipe": "mine.toml", "near_negatives": 4})
    assert (settings.near_negatives, settings.near_weight) == (4, 2)
    space = Space.build("ComplEx", kinship, {}, {"near_weight": (0.5, 4), "near_negatives": [0, 8]})
    assert space.settings({"near_weight": 3, "near_negatives": 0}).near_weight == 3
    with pytest.raises(UsageError, match="--near-weight does not apply: the margin loss"):
        resolve_settings("ComplEx", kinship, {"near_weight": 2, "loss": "margin"})


def test_a_near_weight_without_near_negatives_gets_a_warning(cli):
    assert "--near-weight has no effect" in cli("ComplEx", "nations", "-t", 1, "-ed", 4, "--near-weight", 2).err


def test_a_search_over_a_setting_that_cannot_apply_is_refused_though_it_starts_at_off(kinship):
    with pytest.raises(UsageError, match="--relation-weight does not apply"):
        Space.build("ConvE", kinship, {}, {"relation_weight": (0, 1)})
