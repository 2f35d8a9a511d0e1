"""Tables that we write for users."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from .files import replace_file

# How a formula starts. A name with apostrophes before that gets one more too, so that reading can undo the guard.
GUARDED = r"'*[-=+@\t\r]"
LABELS_HEADER = ["name", "label"]  # of a folder's labels

_needs_guard = re.compile(GUARDED).match
_needs_csv_quotes = re.compile(r'[,;|"\t\r\n\ufeff]').search  # a spreadsheet may split at any of these


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """CSV if the name says so, and otherwise TSV."""
    with replace_file(path) as file:
        (write_csv if path.suffix.lower() == ".csv" else write_tsv)(file, header, rows)


def write_tsv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Names stand as they are. Only one with a tab or a line break, which TSV cannot hold, is quoted as in CSV."""
    file.write("\t".join(header) + "\n")
    file.writelines("\t".join(map(_tsv_field, row)) + "\n" for row in rows)


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Spreadsheets open CSV, so text that they would run as a formula gets a leading apostrophe."""
    file.write(",".join(map(_csv_field, header)) + "\n")
    file.writelines(",".join(map(_csv_field, row)) + "\n" for row in rows)


def _tsv_field(value: Any) -> str:
    text = "" if value is None else str(value)
    return _in_quotes(text) if "\t" in text or "\n" in text or "\r" in text else text


def _csv_field(value: Any) -> str:
    text = "" if value is None else str(value)
    if isinstance(value, str) and _needs_guard(text):
        text = "'" + text
    return _in_quotes(text) if _needs_csv_quotes(text) else text


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
