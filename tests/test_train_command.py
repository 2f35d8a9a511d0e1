import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import CASES, run_script

import kgembed


def test_a_run_prints_its_table_and_no_tensorflow_noise():
    done = run_script("hole", "nations", "-t", 5, "-e", 2, "-ed", 10, env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"})
    folder = Path("saved_models/HolE-nations")
    metrics = json.loads((folder / "metrics.json").read_text())
    history = [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]
    header, *rows = [line.split() for line in done.stdout.splitlines()]

    assert header[3:] == ["MRR", "Hits@1", "Hits@3", "Hits@10", "mean", "rank"]
    assert [row[:2] for row in rows] == [
        ["valid", "2"],
        ["valid", "4"],
        ["valid", "5"],
        ["test", str(metrics["epoch"])],
    ]
    assert rows[-1][3:7] == [f"{metrics['test'][name]:.4f}" for name in ("mrr", "hits@1", "hits@3", "hits@10")]
    assert (metrics["valid"]["triples"], metrics["test"]["triples"]) == (199, 201)
    assert [record["epoch"] for record in history if record.get("valid", {}).get("seconds")] == [2, 4, 5]
    assert all(record["loss"] > 0 and record["seconds"] > 0 for record in history)
    assert f"Parameters: {(14 + 2 * 55) * 10 + 1:,}" in done.stderr
    assert "Device: CPU" in done.stderr
    assert "tensorflow" not in done.stderr.lower()


def test_help_does_not_import_tensorflow():
    done = run_script("-h", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "ComplEx, ConvE, DistMult, HolE, TransE" in done.stdout
    assert "numpy" in done.stderr
    assert "tensorflow" not in done.stderr


def test_json_gives_the_folder_and_its_metrics(cli):
    outcome = cli("train", "DistMult", "nations", "run", "-t", 1, "-ed", 4, "--json")
    document, metrics = json.loads(outcome.out), json.loads(Path("run/metrics.json").read_text())
    assert (document["folder"], document["valid"], document["test"]) == ("run", metrics["valid"], metrics["test"])
    assert "Hits@10" in outcome.err


def test_the_options_that_people_type(cli):
    words = (
        "ConvE nations -t 1 out -e 1 random 1-to-N -p 1 scores.tsv -ed 12 evals.txt -bs 64 -lr 0.05 -ls 0.1 -drop 0.1"
        " -width 4 -height 3 -constraint maxnorm -regularizer l2 -threshold 0.01 -loss mse --store --filtered"
    )
    outcome = cli(*words.split())
    model = kgembed.load_model("out")
    expected = {"training_mode": "1-to-N", "dim": 12, "batch_size": 64, "learning_rate": 0.05, "label_smoothing": 0.1}
    expected |= {"dropout": 0.1, "width": 4, "constraint": "maxnorm", "regularizer": "l2", "loss": "mean_squared_error"}
    assert model.settings.as_dict().items() >= expected.items()
    assert Path("evals.txt").read_text() == outcome.out

    rows = [line.split("\t") for line in Path("scores.tsv").read_text().splitlines()[1:]]
    assert [tuple(row[:3]) for row in rows] == model.graph.decode(model.graph.test)
    assert np.array_equal(np.array([row[3] for row in rows], np.float32), model.score_ids(model.graph.test))
    stored = dict(line.split("|") for line in Path("out/entity_embeddings.txt").read_text().splitlines())
    vectors = np.array([stored[name].split(",") for name in model.graph.entities], np.float32)
    assert np.array_equal(vectors, model.weights["entities"][:, :12])


def test_runs_never_overwrite_and_t_0_evaluates(cli):
    first = cli("DistMult", "nations", "-t", 1, "-ed", 8)
    folder = Path("saved_models/DistMult-nations")
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    assert "DistMult-nations-2" in cli("DistMult", "nations", "-t", 1, "-ed", 4).err
    assert "is in use" in cli("DistMult", "nations", folder, "-t", 1).err
    assert cli("DistMult", "nations", folder, "-t", 0).out.splitlines()[-1] == first.out.splitlines()[-1]
    assert float(cli("DistMult", "nations", folder, "-t", 0, "--no-filtered").out.split()[-1]) > float(
        first.out.split()[-1]
    )
    assert "holds a DistMult model" in cli("HolE", "nations", folder, "-t", 0).err
    assert "other triples" in cli("DistMult", "kinship", folder, "-t", 0).err
    assert "--dim 6 does not apply" in cli("DistMult", "nations", folder, "-t", 0, "-ed", 6).err
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before


def test_triples_with_untrained_names_are_ranked_and_counted(cli, tmp_path):
    for file in (CASES / "split-unseen").iterdir():
        shutil.copy(file, tmp_path / f"{file.stem}.txt")
    assert "3 of 4 test triples have a name that train lacks" in cli("TransE", ".", "run", "-t", 1).err
    assert kgembed.load_model("run").metrics["test"]["triples"] == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Hoel nations", "did you mean HolE?"),
        ("HolE WN18R", "did you mean WN18RR?"),
        ("HolE", "name a model and a data set"),
        ("HolE nations -loss sofmax", "did you mean softmax?"),
        ("HolE nations out randon", "did you mean random?"),
        ("HolE nations -constraint maxnrom", "did you mean maxnorm?"),
        ("HolE nations -patience 3", "did you mean --patience?"),
        ("HolE nations -t many", "invalid int value"),
        ("HolE nations -t -1", "--epochs must be"),
        ("HolE nations -lr nan", "--learning-rate must be above 0"),
        ("HolE nations -drop 1", "--dropout must be at least 0 and below 1"),
        ("HolE nations -t 0", "name its model_dir"),
        ("HolE nations a --model-dir b", "given twice"),
        ("HolE nations -width 10", "--width does not apply"),
        ("HolE nations -loss margin -ls 0.1", "--label-smoothing does not apply"),
        ("HolE nations --training-mode 1-to-N --negatives 5", "--negatives does not apply"),
        ("HolE nations -e 0 --patience 2", "--patience does not apply"),
        ("HolE nations --shared --no-reciprocal", "--shared needs --reciprocal"),
        ("HolE nations --output-file .", "it is a folder"),
        ("HolE nations --output-file a.txt --eval-file a.txt", "another output"),
        ("HolE nations run --output-file run/weights.npz", "part of a saved model"),
        ("HolE nations --output-file scores.tsv.gz", "writes no .gz files"),
        ("HolE nations --no-split", "--refit trains on them all"),
        ("HolE nations -ed 100000000000000000000", "below 2^31"),
        ("ComplEx nations -ed 7", "even --dim"),
        ("ConvE nations -ed 12 -width 5", "2×6, 3×4, 4×3"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, words, message):
    outcome = cli(*words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert not Path("saved_models").exists()


def test_t_0_evaluates_as_the_run_did(cli):
    words = ["DistMult", "nations", "run", "-ed", 4, "-loss", "mse"]
    first = cli(*words, "-t", 1, "--no-filtered")
    assert cli(*words, "-t", 0).out.splitlines()[-1] == first.out.splitlines()[-1]
    assert cli(*words, "-t", 0, "--test-sample", 5).out.splitlines()[-1] != first.out.splitlines()[-1]


@pytest.mark.parametrize(("dataset", "option"), [("train.txt", "--output-file"), (".", "--eval-file")])
def test_an_output_never_replaces_the_data(cli, dataset, option):
    Path("train.txt").write_text("a\tr\tb\n")
    assert cli("HolE", dataset, option, "train.txt").status == 2
    assert Path("train.txt").read_text() == "a\tr\tb\n"


def test_an_input_is_recognised_under_another_name(cli):
    Path("graph.tsv").write_text("a\tr\tb\n")
    Path("alias.tsv").hardlink_to("graph.tsv")
    assert "also an input" in cli("HolE", "graph.tsv", "--eval-file", "alias.tsv").err
    assert Path("graph.tsv").read_text() == "a\tr\tb\n"
