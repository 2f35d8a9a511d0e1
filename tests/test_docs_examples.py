"""The manual's Python runs as it is written."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from conftest import ROOT, blocks


def process_state():
    root = logging.getLogger()
    return Path.cwd(), root.level, list(root.handlers), np.geterr(), np.random.get_state()[1].tolist()


def test_the_python_page_runs_and_leaves_the_process_as_it_was():
    namespace, before = {}, process_state()
    for block in blocks("python.md"):
        exec(block, namespace)
    assert len(namespace["answers"]) == 3
    assert namespace["facts"]
    assert process_state() == before


def test_the_worked_model_needs_no_other_edit(tmp_path):
    """In a copy of the source, so that the checkout gains no model."""
    copy = tmp_path / "copy"
    sources = [*ROOT.glob("*.py"), ROOT / "pyproject.toml"]
    folders = [package.parent for package in ROOT.glob("*/__init__.py")] + [ROOT / "datasets", ROOT / "tests"]
    for folder in folders:
        shutil.copytree(folder, copy / folder.name, ignore=shutil.ignore_patterns("fixtures", "__pycache__"))
    for source in sources:
        shutil.copy(source, copy)
    (copy / "models" / "simple.py").write_text(blocks("adding-a-model.md")[0], encoding="utf-8")

    def run(*words):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        result = subprocess.run([sys.executable, *words], cwd=copy, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    assert "SimplE" in run("main.py", "-h")
    assert "test_learns_kinship[SimplE] PASSED" in run("-m", "pytest", "-v", "tests/test_model_contract.py", "-kSimplE")
