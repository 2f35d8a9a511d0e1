import gc
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import kgembed
from kgembed.data.building import build_graph
from kgembed.main import main

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "fixtures" / "input-cases"
SHARED = ROOT.parent / "shared"
# Without the terms that a small graph's recipe adds, a tiny run builds its graph a quarter sooner.
BARE_LOSS = {"loop_weight": 0, "relation_weight": 0}

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs on up to four cores, with a thread each. Tests that are named run in this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cores < 2 or config.getoption("file_or_dir"):
        return 0
    for name in ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    return min(cores, 4)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The garbage collector would walk all that the tests import, again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def shared_path(name):
    """Third-party data is read in place; tests that need it skip where it is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


def graph_of(train, valid=(), test=()):
    """A graph from triples of names, or from strings such as "a near b"."""
    splits = {"train": train, "valid": valid, "test": test}
    rows = {name: [tuple(t.split()) if isinstance(t, str) else t for t in split] for name, split in splits.items()}
    return build_graph("toy", rows)


def random_graph(entities=12, relations=3, triples=90, seed=0):
    ids = np.random.default_rng(seed).integers([entities, relations, entities], size=(triples, 3))
    rows = list(dict.fromkeys((f"e{s}", f"r{p}", f"e{o}") for s, p, o in ids))
    held_out = len(rows) // 8
    return graph_of(rows[2 * held_out :], rows[:held_out], rows[held_out : 2 * held_out])


def blocks(page):
    """The Python examples on a page of the manual."""
    return re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def run_script(*words, script="main.py", **options):
    """Run in a process of its own, for what only a fresh process shows."""
    command = [sys.executable, str(ROOT / script), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="session", autouse=True)
def isolated_session(tmp_path_factory):
    """No test sees the developer's data sets or writes into the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEMBED_DATA", os.fspath(tmp_path_factory.mktemp("data")))
        patch.chdir(tmp_path_factory.mktemp("session"))
        yield


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """What earlier files imported or left behind is not walked again when a run collects its garbage."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, which has TensorFlow loaded already."""

    def run(*words):
        capsys.readouterr()
        return Outcome(main([str(word) for word in words]), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def kinship():
    return kgembed.load_dataset("kinship")


@pytest.fixture(scope="session")
def nations():
    return kgembed.load_dataset("nations")
