"""Stops `pip install .` on another Python with advice, which pip's own refusal lacks."""

import runpy
import sys
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class PythonCheck(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        if problem := runpy.run_path(str(Path(self.root, "installation.py")))["python_problem"]():
            sys.exit(problem)
