"""What to do when Python or its packages do not fit. This file must run on any Python 3, with nothing installed."""

import re
import sys
from pathlib import Path

PYTHON = (3, 11)


def python_problem() -> str:
    """Empty if this Python will do."""
    if sys.version_info[:2] == PYTHON:
        return ""
    return (
        "kgembed needs Python 3.11, for the last TensorFlow that has tf.estimator, and this is {}.{}. "
        "Use python3.11, or let uv fetch it: pip install uv, then in kgembed's folder: uv run main.py ..."
    ).format(*sys.version_info)


def is_installed() -> bool:
    """Whether this is a wheel's copy, and not a clone."""
    return Path(__file__).with_name("__init__.py").exists()


def is_requirement(module: "str | None") -> bool:
    """Whether a clone's requirements.txt names it. An installed kgembed has no such file, and lacks none of them."""
    file = Path(__file__).with_name("requirements.txt")
    return file.is_file() and module in re.findall(r"(?m)^\w+", file.read_text(encoding="utf-8"))


def missing_package(module: "str | None", extra: str = "") -> str:
    """How to get a module of the base install, or of an extra."""
    if extra and is_installed():  # pip keeps the kgembed that it finds, and adds what the extra needs
        return f"this needs {module}: run pip install 'kgembed[{extra}]'"
    pip, uv = (f"'.[{extra}]'", f" --extra {extra}") if extra else ("-r requirements.txt", "")
    return f"this needs {module}: in kgembed's folder, run pip install {pip}, or use uv run{uv} main.py ..."
