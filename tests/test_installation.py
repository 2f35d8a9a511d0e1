"""What a newcomer is told when Python or its packages do not fit."""

import ast
import subprocess
import sys

import pytest
from conftest import ROOT

from kgembed import installation, main

AS_PYTHON_3_13 = "import runpy, sys; sys.version_info = (3, 13, 0); runpy.run_path(sys.argv[1], run_name='__main__')"


@pytest.mark.parametrize("script", ["main.py", "rdf_to_data.py"])
@pytest.mark.parametrize(
    ("start", "advice"),
    [([], "this needs numpy: in kgembed's folder, run pip install -r"), (["-c", AS_PYTHON_3_13], "this is 3.13. Use")],
)
def test_a_bare_or_other_python_gets_one_line(script, start, advice):
    command = [sys.executable, "-S", *start, script]  # without site-packages
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert advice in done.stderr
    assert "uv run main.py" in done.stderr


@pytest.mark.parametrize("name", ["main.py", "rdf_to_data.py", "kgembed.py", "installation.py"])
def test_an_old_python_can_read_as_far_as_that_line(name):
    assert ast.parse((ROOT / name).read_text(encoding="utf-8"), feature_version=(3, 7)).body


def test_only_our_own_requirements_are_advised(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert main.run_command(lambda: __import__("tensorflow")) == 1
    assert "this needs tensorflow: in kgembed's folder" in capsys.readouterr().err
    with pytest.raises(ModuleNotFoundError):
        main.run_command(lambda: __import__("a_researchers_own_module"))


def test_an_installed_copy_has_no_folder_to_send_its_user_to(monkeypatch):
    assert "in kgembed's folder, run pip install '.[tune]'" in installation.missing_package("optuna", "tune")
    monkeypatch.setattr(installation, "is_installed", lambda: True)
    assert installation.missing_package("optuna", "tune") == "this needs optuna: run pip install 'kgembed[tune]'"
