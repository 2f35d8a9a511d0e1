"""The names of a model folder's files, and of the folders themselves. docs/training.md says what each holds."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

SAVED_MODELS = Path("saved_models")

NAMES, TRIPLES = "graph.json", "triples.npz"
DESCRIPTION, WEIGHTS, METRICS, CALIBRATION = "model.json", "weights.npz", "metrics.json", "calibration.json"
RUN, CHECKPOINT, HISTORY = "run.json", "checkpoint.npz", "history.jsonl"
MODEL_FILES = (NAMES, TRIPLES, DESCRIPTION, WEIGHTS, METRICS, CALIBRATION, RUN, CHECKPOINT, HISTORY)

LOCK, EVENTS = ".lock", "tensorboard"
TEST_SCORES, EMBEDDINGS = "test_scores.tsv", "{kind}_embeddings.txt"  # written on request


def default_paths(name: str, suffix: str = "") -> Iterator[Path]:
    """saved_models/name, name-2, name-3, ..."""
    return (SAVED_MODELS / f"{name}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
