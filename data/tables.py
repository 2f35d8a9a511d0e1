"""The one reader of users' tables: delimited files, tuples and DataFrames."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import polars as pl

from ..errors import KgembedError, UsageError
from ..progress import log
from .fields import SAMPLE_ROWS, DelimitedFile, Rows
from .graph import NamedTriple
from .layout import LABEL, TRIPLE, TRUTH, Column, Layout, LayoutFinder, without_empty_end
from .memory import is_frame, rows_in_memory
from .output import GUARDED, LABELS_HEADER
from .table_options import TableOptions

NAME = Column("name", ("id", "entity", "iri", "uri"))


class Row(NamedTuple):
    line: int
    subject: str
    relation: str
    object: str
    label: bool | None = None

    @property
    def triple(self) -> NamedTriple:
        return self.subject, self.relation, self.object


def read_rows(source: Any, **options: Any) -> list[Row]:
    """Every triple of a file, tuples or a DataFrame, in order and with duplicates. `options`: see TableOptions."""
    table = Table(source, (*TRIPLE, LABEL), TableOptions(**options))
    return [Row(*values) for frame in table for values in _normalised(frame).iter_rows()]


def read_table(
    source: Any, columns: Sequence[str | Column], optional: Sequence[str | Column] = (), /, **options: Any
) -> list[tuple[int, tuple[str, ...]]]:
    """Each row's line and fields, by a header with these names or else in this order. Absent fields are empty."""
    wanted = [Column(each) if isinstance(each, str) else each for each in (*columns, *optional)]
    wanted = [replace(column, required=index < len(columns)) for index, column in enumerate(wanted)]
    rows = []
    for frame in Table(source, wanted, TableOptions(**options)):
        fields = (pl.col(each.name) if each.name in frame else pl.lit("").alias(each.name) for each in wanted)
        rows += [(row[0], row[1:]) for row in _normalised(frame).select("#line", *fields).iter_rows()]
    return rows


def read_names(source: Any, **options: Any) -> list[str]:
    """A file with a name on each line."""
    return [name for _, (name,) in read_table(source, [NAME], **options)]


def _normalised(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.normalize("NFC"))


class Table:
    """Iterates over checked blocks: frames of `#line` and those of `columns` that the table has, not yet in NFC."""

    def __init__(self, source: Any, columns: Sequence[Column], options: TableOptions) -> None:
        self.layout: Layout | None = None
        self._columns = columns
        self._required = [column.name for column in columns if column.required]
        self._blocks: Iterable[Rows]
        if isinstance(source, str | os.PathLike):
            self.name, self._unit, self._options = os.fspath(source), "line", options
            self._blocks = DelimitedFile(Path(source), options, [column for column in columns if column.required])
            return
        for option in ("delimiter", "encoding", "skip_lines", "quoted", *["header"] * is_frame(source)):
            if getattr(options, option) != getattr(TableOptions, option):
                raise UsageError(f"{option} applies to files, not to data in memory")
        self.name, self._unit = "the data", "row"
        self._options = replace(options, header=is_frame(source) or bool(options.header))
        self._blocks = rows_in_memory(source)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        repeated_headers = 0
        for rows in filter(len, self._blocks):
            if self.layout is None:
                self.layout = self._find_layout(rows)
                if self.layout.header:
                    rows = rows.only(np.arange(len(rows)) > 0)
            if self.layout.header and self._unit == "line":  # as when files were joined
                repeats = _equal_to(rows, self.layout.header)
                rows, repeated_headers = rows.only(~repeats), repeated_headers + repeats.sum()
            if len(rows):
                yield self._frame(rows, self.layout)
        if repeated_headers:
            log.info("%s: skipped %s repeats of the header", self.name, f"{repeated_headers:,}")

    @property
    def is_read_by_position(self) -> bool:
        return self.layout is not None and not self.layout.header and not self._options.columns

    @property
    def may_have_header(self) -> bool:
        """Whether the first row was taken for data only because no header word is in it."""
        return self.layout is not None and not self.layout.header and self._options.header is None

    def place(self, line: int) -> str:
        return f"{self.name}, {self._unit} {line}" if line else f"{self.name}, column names"

    def _find_layout(self, rows: Rows) -> Layout:
        sample = [rows[index] for index in range(min(len(rows), SAMPLE_ROWS))]
        lines = rows.lines[: len(sample)].tolist()
        layout = LayoutFinder(sample, lines, self.place(lines[0]), self._columns, self._options).find()
        notes = ["read as the header"] if layout.header and lines[0] and layout.header != LABELS_HEADER else []
        unused = [index for index in layout.unused if any(row[index : index + 1] not in ([], [""]) for row in sample)]
        if unused:
            titles = dict(enumerate(layout.header or ()))
            notes.append("unused columns: " + ", ".join(titles.get(index) or str(index + 1) for index in unused))
        if notes:
            log.info("%s: %s", self.place(lines[0]), "; ".join(notes))
        return layout

    def _frame(self, rows: Rows, layout: Layout) -> pl.DataFrame:
        columns = {index: rows.column(index) for index in (*layout.positions.values(), *layout.unused)}
        filled = {index: (values != "").to_numpy() for index, values in columns.items()}
        is_sound = (rows.widths >= layout.width) & (rows.filled == sum(filled.values()))
        for name in self._required:
            is_sound &= filled[layout.positions[name]]
        if not is_sound.all():
            self._refuse(rows, is_sound, layout)

        names = [column.name for column in self._columns if column.name in layout.positions]
        frame = pl.DataFrame({"#line": rows.lines} | {name: columns[layout.positions[name]] for name in names})
        if self._is_our_csv(layout):
            frame = frame.with_columns(pl.col(names).str.replace(f"^'({GUARDED})", "${1}"))
        if LABEL in self._columns and LABEL.name in frame:
            frame = frame.with_columns(self._truth(frame[LABEL.name], rows.lines))
        return frame

    def _is_our_csv(self, layout: Layout) -> bool:
        """Only under a header as we write it is an apostrophe before `=` a guard, and no part of the name."""
        is_csv = isinstance(self._blocks, DelimitedFile) and self._blocks.quoted
        return is_csv and (layout.header == LABELS_HEADER or set(self._required) <= set(layout.header or ()))

    def _truth(self, labels: pl.Series, lines: np.ndarray) -> pl.Series:
        truth = labels.str.to_lowercase().replace_strict(TRUTH, default=None, return_dtype=pl.Boolean)
        if truth.has_nulls():
            row = truth.is_null().arg_true()[0]
            raise KgembedError(
                f"{self.place(lines[row])}: the label {labels[row]!r:.60} is neither true (1, true, yes) nor false "
                "(0, -1, false, no); if that column is no label, choose the others with --columns"
            )
        return truth

    def _refuse(self, rows: Rows, is_sound: np.ndarray, layout: Layout) -> NoReturn:
        """Say what is wrong with the first unsound row, and which option would settle it."""
        index = int(is_sound.argmin())
        row, place = rows[index], self.place(rows.lines[index])
        count = len(row) if len(row) <= layout.width else max(layout.width, len(without_empty_end(row)))
        most = 1 + max(*layout.positions.values(), *layout.unused, 0)
        empty = [name for name in self._required if row[layout.positions[name] :][:1] == [""]]
        if layout.width <= count <= most and empty:
            cause, hint = f"the {empty[0]} is empty", ""
        else:
            cause = f"{count} field{'s' * (count != 1)}, {layout.width if count < layout.width else most} expected"
            hint = self._hint(count > most, bool(is_sound.any()), layout)
        if index == 0 and is_sound.any() and not layout.header and self._unit == "line" and count <= most:
            hint = f"if the table starts further down, give --skip-lines {rows.lines[is_sound.argmax()] - 1}"
        raise KgembedError(f"{place}: {cause}" + (hint and f"; {hint}"))

    def _hint(self, is_too_long: bool, others_are_sound: bool, layout: Layout) -> str:
        is_file = self._unit == "line"
        if is_too_long and others_are_sound and is_file:
            return "a name that holds the separator needs quotes, and in TSV --quoted as well"
        if is_too_long:
            choice = f"choose the columns with --columns {','.join(self._required).upper()}, counting from 1"
            return choice + (", or declare true and false with --label-column N" if LABEL in self._columns else "")
        if is_file and not others_are_sound and not layout.header:
            return "if the separator is another, give --delimiter"
        return ""


def _equal_to(rows: Rows, header: list[str]) -> np.ndarray:
    is_equal = np.ones(len(rows), bool)
    for index, name in enumerate(header):
        if is_equal.any():
            is_equal &= (rows.column(index).str.to_lowercase() == name.lower()).to_numpy()
    return is_equal
