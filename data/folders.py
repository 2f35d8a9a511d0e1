"""A data set as a folder of files."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ..errors import KgembedError, UsageError
from ..progress import log
from .fields import NOT_TEXT, SAMPLE_ROWS, all_in_quotes
from .files import replace_file
from .graph import SPLITS, Graph
from .layout import TRIPLE, has_header_words
from .loading import Parts
from .output import LABELS_HEADER, write_table
from .rdf import is_rdf
from .rdf_output import write_rdf
from .text import plain_name

_TABLE_SUFFIXES = (".txt", ".tsv", ".csv", ".tab")
_DATA_SUFFIXES = (*_TABLE_SUFFIXES, *NOT_TEXT, "", ".dat", ".data", ".del", ".triples", ".json", ".jsonl", ".npy")
_STEMS = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev", "eval"),
    "test": ("test", "testing"),
    **{f"false_{split}": (f"false_{split}", f"{split}_negatives") for split in SPLITS},
    "labels": ("labels",),
    "ontology": ("ontology",),
}
_NOT_IN_TSV = "[\t\r\n\ufeff]"
_BLOCK = 2**20


def read_folder(name: str, folder: Path) -> Parts:
    """Which file is which part of the data set."""
    files = {part: find_file(folder, part) for part in _STEMS}
    if not files["train"]:
        raise KgembedError(f"{folder} holds no train.txt, train.tsv, train.csv or the like")
    _report_unread(folder, [part for part, file in files.items() if not file])
    true, false = ({split: file for split in SPLITS if (file := files[kind + split])} for kind in ("", "false_"))
    return Parts(name, true, false, files["labels"], files["ontology"])


def _report_unread(folder: Path, absent_parts: list[str]) -> None:
    """A split under a name that we do not read is an error. Others, such as test.py, may well be no part at all."""
    part_of = {stem: part for part in absent_parts for stem in _STEMS[part]}
    for file in sorted(folder.iterdir()):
        stem = file.name.partition(".")[0]
        if (part := part_of.get(stem.lower())) and file.is_file():
            may_be_data = plain_name(file).suffix.lower() in _DATA_SUFFIXES or is_rdf(file)
            names = f"{stem}.ttl" if part == "ontology" else f"{stem}.txt, {stem}.tsv, {stem}.csv"
            if may_be_data and part not in ("labels", "ontology"):
                raise KgembedError(
                    f"{file} looks like the {part} triples, but only {names} or the like is read: "
                    "save it as one of those, or move it away"
                )
            log.warning("%s is not read: the %s file would be %s or the like", file, part, names)


def find_file(folder: Path, part: str) -> Path | None:
    """A plain file goes before its compressed copy. Two files that may differ are an error."""
    files = {plain_name(file): file for file in sorted(_files(folder, part), reverse=True)}
    if len(files) > 1:
        names = " and ".join(sorted(file.name for file in files.values()))
        raise KgembedError(f"{folder} holds {names}, and only one can be its {part} file; move the other away")
    return next(iter(files.values()), None)


def _files(folder: Path, part: str) -> Iterator[Path]:
    for file in folder.iterdir() if folder.is_dir() else ():
        plain = plain_name(file)
        if plain.stem.lower() in _STEMS[part] and not file.is_dir():
            is_table = plain.suffix.lower() in _TABLE_SUFFIXES
            if {"labels": is_table, "ontology": is_rdf(file)}.get(part, is_table or is_rdf(file)):
                yield file


def check_free(folder: Path, overwrite: bool = False, sources: Iterable[Path] = ()) -> None:
    """Refuse, before long work starts, a folder that `write_folder` would refuse, or would delete `sources` from."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"cannot write {folder}: it is not a folder")
    taken = [file for part in _STEMS for file in _files(folder, part)]
    for source in sources:
        if source.resolve() in map(Path.resolve, taken):
            raise UsageError(f"writing a data set to {folder} would delete the input {source}; name another folder")
    if taken and not overwrite:
        raise UsageError(
            f"{folder} holds a data set already ({taken[0].name}); name another folder, or give --overwrite"
        )


def write_folder(
    graph: Graph, folder: Path, overwrite: bool = False, extra: Mapping[str, pl.DataFrame] | None = None
) -> None:
    """Write a folder that loads as the same graph. `extra` are further files, as headerless TSV; empty means none.

    The splits are the usual train.txt, valid.txt and test.txt unless those could not hold the names; then they are CSV.
    """
    check_free(folder, overwrite)
    extra = extra or {}
    if not overwrite and (taken := [name for name in extra if (folder / name).exists()]):
        raise UsageError(f"{folder} holds {taken[0]} already; name another folder, or give --overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch_name:
        scratch = Path(scratch_name)
        _write_parts(graph, scratch)
        for name, frame in extra.items():
            if len(frame):
                _write_plain(scratch / name, [frame])
        # Train goes first and comes last, so that the folder is never a data set with parts missing.
        for stale in (*(file for part in _STEMS for file in list(_files(folder, part))), *map(folder.joinpath, extra)):
            stale.unlink(missing_ok=True)
        for file in sorted(scratch.iterdir(), key=lambda file: file.stem == "train"):
            file.replace(folder / file.name)


def _write_parts(graph: Graph, folder: Path) -> None:
    entities, relations = pl.Series(graph.entities.names, dtype=pl.String), pl.Series(graph.relations.names)

    def named(triples: np.ndarray) -> Iterator[pl.DataFrame]:
        for start in range(0, len(triples), _BLOCK):
            s, p, o = triples[start : start + _BLOCK].T
            yield pl.DataFrame({"s": entities.gather(s), "p": relations.gather(p), "o": entities.gather(o)})

    parts = {split: graph.split(split) for split in SPLITS} | {f"false_{k}": v for k, v in graph.false.items()}
    parts = {part: triples for part, triples in parts.items() if len(triples)}
    is_plain = not pl.concat([entities, relations]).str.contains(_NOT_IN_TSV).any() and all(
        _fits_plain_text(next(named(triples[:SAMPLE_ROWS]))) for triples in parts.values()
    )
    for part, triples in parts.items():
        if is_plain:
            _write_plain(folder / f"{part}.txt", named(triples))
        else:
            rows = (row for frame in named(triples) for row in frame.iter_rows())
            write_table(folder / f"{part}.csv", [column.name for column in TRIPLE], rows)
    if labels := [(name, label) for name, label in graph.labels.items() if label.strip(" ")]:
        needs_quotes = any(re.search(_NOT_IN_TSV, text) for row in labels for text in row)
        write_table(folder / ("labels.csv" if needs_quotes else "labels.tsv"), LABELS_HEADER, labels)
    if graph.ontology:
        write_rdf(folder / "ontology.nt", graph.ontology)


def _fits_plain_text(first_rows: pl.DataFrame) -> bool:
    """Whether a file that starts so is sure to be read without a header and without quoting."""
    rows = first_rows.rows()
    may_be_header = any(has_header_words(row, TRIPLE) for row in rows)
    return not may_be_header and not all_in_quotes(["\t".join(row) for row in rows])


def _write_plain(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    with replace_file(path, "wb") as file:
        for frame in frames:
            frame.write_csv(file, separator="\t", include_header=False, quote_style="never")
