"""From delimited text to rows of fields. What the fields mean is the matter of layout.py."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import KgembedError
from ..progress import log
from .layout import Column, is_header
from .table_options import DELIMITERS, TableOptions
from .text import MAX_LINE_LENGTH, count_line_ends, plain_name, text_blocks

SAMPLE_ROWS = 100  # the delimiter and the layout are judged on the first rows

NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".feather", ".tar", ".tgz", ".7z", ".rar", ".zst")


@dataclass
class Rows:
    """Rows of any width: row i stands on lines[i], and is the widths[i] fields from starts[i]."""

    fields: pl.Series
    starts: np.ndarray
    widths: np.ndarray
    lines: np.ndarray

    @classmethod
    def from_flat(cls, fields: pl.Series, widths: np.ndarray, lines: np.ndarray) -> "Rows":
        """Trim the fields, and leave out the rows that hold nothing."""
        rows = cls(fields.str.strip_chars(" "), np.cumsum(widths) - widths, widths, lines)
        return rows.only(rows.filled > 0)

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> "Rows":
        fields = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String)
        return cls.from_flat(fields, np.fromiter(map(len, rows), np.int64), np.array(lines, np.int64))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: int) -> list[str]:
        return self.fields.slice(self.starts[row], self.widths[row]).to_list()

    def only(self, kept: np.ndarray) -> "Rows":
        return self if kept.all() else Rows(self.fields, self.starts[kept], self.widths[kept], self.lines[kept])

    def column(self, index: int) -> pl.Series:
        """Empty for the rows that end before it."""
        present = self.widths > index
        values = self.fields.gather(self.starts + index * present)
        return values if present.all() else values.zip_with(pl.Series(present), pl.Series([""]))

    @cached_property
    def filled(self) -> np.ndarray:
        """How many fields of each row are not empty."""
        is_filled = (self.fields != "").to_numpy()
        if is_filled.all():
            return self.widths
        filled_before = np.concatenate([[0], np.cumsum(is_filled)])
        return filled_before[self.starts + self.widths] - filled_before[self.starts]


class DelimitedFile:
    """Iterates over blocks of rows. `required` are the columns that a row cannot do without."""

    def __init__(self, path: Path, options: TableOptions, required: Sequence[Column]) -> None:
        if (suffix := plain_name(path).suffix.lower()) in NOT_TEXT:
            raise KgembedError(f"{path}: {suffix} files cannot be read; unpack or save it as CSV or TSV")
        self.path, self._options, self._required = path, options, required
        self.delimiter = options.delimiter or ""
        self.quoted = False
        self._windows_line_ends = False
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_LENGTH))  # we check a lower limit ourselves

    def __iter__(self) -> Iterator[Rows]:
        blocks = self._blocks()
        first_line, text = next(blocks, (1, ""))
        if hint := re.match(r"sep=([^\w\r\n])[\r\n]", text):  # a line that some programs write for Excel
            self.delimiter, text = self.delimiter or hint[1], text[hint.end(1) :]
        self._choose_dialect(text)
        unfinished = ""
        for line, block in chain([(first_line, text)], blocks):
            line, block = line - count_line_ends(unfinished), unfinished + block
            if not self.quoted or '"' not in block:
                rows = self._split_plain(line, block)
            elif not unfinished and self._quotes_are_needless(block):
                rows = self._split_plain(line, block.replace('"', ""))
            else:
                rows, unfinished, first_line = self._split_quoted(line, block)
            if len(unfinished) > MAX_LINE_LENGTH:
                break
            yield rows
        if unfinished:
            within = f" within {MAX_LINE_LENGTH:,} characters" if len(unfinished) > MAX_LINE_LENGTH else ""
            raise KgembedError(
                f"{self.path}, line {first_line}: the quote opened here is never closed{within}; "
                "if quotes belong to the names, give --no-quoted"
            )

    def _blocks(self) -> Iterator[tuple[int, str]]:
        """The text after the skipped lines, from the first block that is not blank."""
        started = False
        for line, text in text_blocks(self.path, self._options.encoding):
            if (to_skip := self._options.skip_lines + 1 - line) > 0:
                line, text = line + to_skip, "".join(islice(io.StringIO(text, newline=""), to_skip, None))
            if (position := text.find("\0")) >= 0:
                raise KgembedError(
                    f"{self.path}, line {line + count_line_ends(text[:position])}: a NUL character, which no name "
                    "may hold; if the file is UTF-16 and not UTF-8, give --encoding utf-16-le"
                )
            if "\ufeff" in text:  # files that were joined keep their byte-order marks
                text = re.sub(r"(?<![^\r\n])\ufeff", "", text)
            if started := started or bool(text.strip(" \t\r\n")):
                yield line, text

    def _choose_dialect(self, text: str) -> None:
        filled_lines = (match[0] for match in re.finditer(r"[^\r\n]+", text) if match[0].strip(" \t,;"))
        sample = list(islice(filled_lines, SAMPLE_ROWS))
        self.delimiter = self.delimiter or self._guess_delimiter(sample)
        self.quoted = self.delimiter != "\t" if self._options.quoted is None else self._options.quoted
        if not self.quoted and self._options.quoted is None and all_in_quotes(sample):
            self.quoted = True
            log.info("%s: every field is in quotes, which are removed (--no-quoted keeps them)", self.path)
        self._windows_line_ends = bool(re.match(r"[^\r\n]*+\r\n", text))

    def _guess_delimiter(self, sample: list[str]) -> str:
        """The separator that gives the most rows the same, sufficient width. Names often hold spaces and commas."""
        default = "," if plain_name(self.path).suffix.lower() == ".csv" else "\t"
        needed = len(self._required)
        for each in "\t,;|" if sample and needed > 1 else "":
            if is_header(next(_csv_rows(sample, each)), self._required):
                return each
        if 2 * sum("\t" in line for line in sample) > len(sample):
            return "\t"
        if not sample or (needed == 1 and default == "\t"):
            return default
        widths = {each: [len(row) for row in _csv_rows(sample, each) if row] for each in ",;| "}
        common = [each for each in ",;|" if sum(width > 1 for width in widths[each]) >= 0.9 * len(widths[each])]
        fits = {}
        for each in common or (",;| " if needed > 1 else ""):
            if enough := Counter(width for width in widths[each] if width >= max(2, needed)):
                ((width, count),) = enough.most_common(1)
                fits[each] = (count / len(widths[each]), width == needed)
        best = [each for each in fits if fits[each] == max(fits.values())]
        if len(best) > 1 and " " not in best:
            names = " or ".join(name for name, each in DELIMITERS.items() if each in best)
            raise KgembedError(f"{self.path}: the separator could be {names}; say which with --delimiter")
        if not common and any("\t" in line for line in sample):
            return "\t"
        return [*best, *common, default][0]

    def _quotes_are_needless(self, text: str) -> bool:
        """Many programs quote every field, and splitting without quotes is over twice as fast."""
        ends = rf"\x{{{ord(self.delimiter):x}}}\r\n"
        field = rf'(?:"[^"{ends}]+"|[^"{ends}]*)'
        return pl.Series([text]).str.contains(rf"\A(?:{field}[{ends}])*{field}\z").item()

    def _split_plain(self, first_line: int, text: str) -> Rows:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = pl.Series([text.removesuffix("\n")]).str.split("\n").explode()
        if self.delimiter == " ":
            lines = lines.str.strip_chars(" ").str.replace_all("  +", " ")
        fields = lines.str.split(self.delimiter)
        widths = fields.list.len().to_numpy().astype(np.int64)
        return Rows.from_flat(fields.explode(), widths, np.arange(len(lines)) + first_line)

    def _split_quoted(self, first_line: int, text: str) -> tuple[Rows, str, int]:
        """The whole rows; then the text of a last row whose quote is still open, and its line."""
        if self._windows_line_ends:  # the program that changed the line ends changed those within quotes too
            text = text.replace("\r\n", "\n")
        lines = io.StringIO(text, newline="").readlines()
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        rows, ends = [], [0]
        try:
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error as error:
            if "end of data" not in str(error):
                opened, closed = first_line + ends[-1], first_line + reader.line_num - 1
                cause = "text follows a closing quote" if opened == closed else "the quote opened here is never closed"
                raise KgembedError(
                    f"{self.path}, line {opened}: {cause}; within quotes write a quote twice, "
                    "or give --no-quoted if quotes belong to the names"
                ) from error
        *numbers, next_line = (first_line + end for end in ends)
        return Rows.from_lists(rows, numbers), "".join(lines[ends[-1] :]), next_line


def _csv_rows(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader((line.strip(" ") for line in lines), delimiter=delimiter, skipinitialspace=True)


def all_in_quotes(lines: list[str]) -> bool:
    """Whether a TSV was saved with CSV's quoting, which leaves only numbers and truth values bare."""
    field = r'(?:"(?:[^"]|"")*+"|[-+.\deE]*+|TRUE|FALSE|True|False)'
    is_quoted = re.compile(rf'(?=.*"){field}(?:\t{field})+').fullmatch
    return bool(lines) and all(map(is_quoted, lines))
