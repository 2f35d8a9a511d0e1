"""The code keeps to docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name

from conftest import ROOT

SOURCES = [*ROOT.glob("*.py"), *(file for each in ROOT.glob("*/__init__.py") for file in each.parent.rglob("*.py"))]


def rows_of_the_table():
    """Each top-level module or package, with the number of its row."""
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.M)
    return {name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)(?:/|\.py)`", row)}


def part_of(file):
    return file.relative_to(ROOT).with_suffix("").parts[0]


def imported_parts(file, parts):
    """Wherever the import stands. Any other name that comes from the package itself is the API's."""
    package = ".".join(["kgembed", *file.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = resolve_name("." * getattr(node, "level", 0) + (getattr(node, "module", "") or ""), package)
            for alias in node.names:
                top, part, *_ = [*f"{origin}.{alias.name}".strip(".").split("."), ""]
                if top == "kgembed":
                    yield part if part in parts else "kgembed"


def test_the_table_names_every_part():
    assert set(rows_of_the_table()) == set(map(part_of, SOURCES))


def test_imports_run_down_the_table():
    rows = rows_of_the_table()
    imports = {(file, part) for file in SOURCES for part in imported_parts(file, rows) if part != part_of(file)}
    assert (ROOT / "runs" / "run.py", "estimators") in imports
    upward = {(file.relative_to(ROOT).as_posix(), part) for file, part in imports if rows[part] <= rows[part_of(file)]}
    assert upward == set()


def test_one_file_knows_the_estimator():
    uses = [file.name for file in SOURCES if re.search(r"tf\.estimator\.\w", file.read_text(encoding="utf-8"))]
    assert uses == ["estimators.py"]
