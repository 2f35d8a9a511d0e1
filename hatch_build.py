"""The two steps of a build that pyproject.toml cannot state."""

import runpy
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


class PythonCheck(MetadataHookInterface):
    """Stops `pip install .` on another Python with advice, which pip's own refusal lacks."""

    def update(self, metadata: dict[str, Any]) -> None:
        if problem := runpy.run_path(str(Path(self.root, "installation.py")))["python_problem"]():
            sys.exit(problem)


class PackageFile(BuildHookInterface):
    """kgembed.py is the wheel's __init__.py. An editable install must have no copy, which would hide the clone."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"]["kgembed.py"] = "__init__.py"  # `sources` adds the folder
