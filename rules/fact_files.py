"""Readers of ProPPR's four formats for facts."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from ..errors import KgembedError
from .facts import Row
from .lines import content_lines, read_lines, read_number, split_fields
from .syntax import parse_facts
from .terms import WEIGHTED

Fact = tuple[int, str, Row, float]  # line, predicate, arguments, weight


def _read_facts(path: Path) -> Iterator[Fact]:
    for number, line in content_lines(path):
        for goal in parse_facts(line, f"{path}, line {number}"):
            yield _fact(path, number, goal.predicate, tuple(map(str, goal.arguments)))


def _read_cfacts(path: Path) -> Iterator[Fact]:
    for number, line in content_lines(path):
        fields = split_fields(line)
        if "" in fields or (len(fields) == 1 and not fields[0].isidentifier()):
            raise KgembedError(f"{path}, line {number}: expected a predicate and its arguments, one tab between each")
        yield _fact(path, number, fields[0], tuple(fields[1:]))


def _fact(path: Path, number: int, predicate: str, row: Row) -> Fact:
    if predicate.endswith(WEIGHTED) and row:
        return number, predicate[:-1], row[:-1], read_number(row[-1], f"{path}, line {number}: the weight")
    return number, predicate, row, 1.0


def _read_edges(path: Path) -> Iterator[Fact]:
    for number, line in content_lines(path):
        fields = split_fields(line)
        if len(fields) not in (3, 4) or "" in fields:
            expected = "a predicate, a source, a target and perhaps a weight, one tab between each"
            raise KgembedError(f"{path}, line {number}: expected {expected}")
        weight = read_number(fields[3], f"{path}, line {number}: the weight") if len(fields) == 4 else 1.0
        if weight <= 0:
            raise KgembedError(f"{path}, line {number}: the weight must be above 0, not {fields[3]}")
        yield number, fields[0], (fields[1], fields[2]), weight


def _read_sparse(folder: Path) -> Iterator[Fact]:
    names_of = cache(lambda kind: _read_names(folder / f"{kind}.i"))
    listing = folder / "sparseIndex.txt"
    for number, matrix in content_lines(listing):
        if len(parts := matrix.strip().rsplit("_", 2)) != 3:
            raise KgembedError(f"{listing}, line {number}: expected predicate_rowtype_columntype, not {matrix!r}")
        predicate, sources, targets = parts[0], names_of(parts[1]), names_of(parts[2])
        stem = folder / matrix.strip()
        columns = _read_indices(Path(f"{stem}.colIndex"), len(targets))
        offsets = _read_indices(Path(f"{stem}.rowOffset"), len(columns) + 1)
        sizes = _read_indices(Path(f"{stem}.rce"), 2**63)
        if sizes[::2] != [len(offsets), len(columns)] or len(offsets) > len(sources):
            found = f"{len(offsets)} rows, {len(sources)} names for them and {len(columns)} entries"
            raise KgembedError(f"{stem}.rce: {sizes} as rows, columns and entries does not fit the files' {found}")
        if offsets != sorted(offsets) or any(offsets[:1]):
            raise KgembedError(f"{stem}.rowOffset: the offsets must start at 0 and never fall")
        for source, (start, stop) in zip(sources, pairwise([*offsets, len(columns)]), strict=False):
            yield from ((number, predicate, (source, targets[column]), 1.0) for column in columns[start:stop])


def _read_names(path: Path) -> list[str]:
    """A name's number is its line's, so no line is skipped as a comment."""
    return [line.strip(" \t") for line in "\n".join(read_lines(path)).rstrip().split("\n")]


def _read_indices(path: Path, limit: int) -> list[int]:
    indices = []
    for number, line in content_lines(path):
        if not line.strip().isdecimal() or int(line) >= limit:
            raise KgembedError(f"{path}, line {number}: expected a whole number below {limit}, not {line!r}")
        indices.append(int(line))
    return indices


# The plugins' names are part of the features' names in params files.
FACT_READERS: dict[str, tuple[str, Callable[[Path], Iterator[Fact]]]] = {
    ".facts": ("FactsPlugin", _read_facts),
    ".cfacts": ("FactsPlugin", _read_cfacts),
    ".graph": ("LightweightGraphPlugin", _read_edges),
    ".sparse": ("SparseGraphPlugin", _read_sparse),
}
