"""From whatever a user names, a benchmark, a folder, a file or data in memory, to a graph."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..errors import UsageError, choose, flag
from ..progress import log
from . import benchmarks
from .graph import SPLITS, Graph
from .splitting import split_as_asked, split_sizes
from .table_options import TableOptions

TABLE_OPTIONS = tuple(field.name for field in fields(TableOptions))
RDF_OPTIONS = ("literals", "ignore", "schema_as_facts", "base")
SPLIT_OPTIONS = ("split", "valid", "test", "split_seed")
DATA_OPTIONS = (*TABLE_OPTIONS, *RDF_OPTIONS, *SPLIT_OPTIONS, "ontology")


@dataclass(frozen=True)
class Loaded:
    graph: Graph
    duplicates: int  # rows that repeated a triple of their split


def load_graph(source: Any, **options: Any) -> Graph:
    """A benchmark by name, a folder, a table or RDF file, tuples, a DataFrame, or a mapping of splits to those.

    A source that does not come in splits is split by `valid`, `test` and `split_seed`, unless `split=False`.
    `options` are those of DATA_OPTIONS; docs/data.md describes them.
    """
    return load_source(source, **options).graph


def load_source(source: Any, **options: Any) -> Loaded:
    # These bring in polars, which `main.py -h` should not wait for.
    from .folders import read_folder
    from .loading import Parts, is_rdf_file, read_parts
    from .rdf import joined_ontologies, read_ontology
    from .text import plain_name

    for option in set(options) - set(DATA_OPTIONS):
        raise UsageError(f"unknown data option {option!r}; the options are {', '.join(DATA_OPTIONS)}")
    options = {option: value for option, value in options.items() if value is not None}
    is_path = isinstance(source, str | os.PathLike)
    path = Path(source).expanduser() if is_path else None
    is_whole = (path.exists() and not path.is_dir()) if path else not isinstance(source, Mapping)
    if is_whole:
        parts = Parts(plain_name(path).stem if path else "data", {"train": path or source})
        split_sizes(**options_among(options, SPLIT_OPTIONS))  # refused before the long read
    else:
        parts = read_folder(*_find_folder(path)) if path else Parts("data", _checked_splits(source))
        _refuse(options, SPLIT_OPTIONS[1:], f"{parts.name} comes in splits already; to split anew, name one file")

    is_rdf = [is_rdf_file(part) for part in (*parts.true.values(), *parts.false.values())]
    if all(is_rdf):
        _refuse(options, TABLE_OPTIONS, f"{parts.name} is RDF, not a table")
    if not any(is_rdf):
        _refuse(options, RDF_OPTIONS, f"{parts.name} is a table, not RDF")
    graph, duplicates = read_parts(
        parts, TableOptions(**options_among(options, TABLE_OPTIONS)), options_among(options, RDF_OPTIONS)
    )
    if "ontology" in options:
        if not (axioms := read_ontology(Path(options["ontology"]).expanduser())):
            raise UsageError(f"{options['ontology']} holds no schema axioms")
        log.info("%s: %s schema axioms", options["ontology"], f"{len(axioms):,}")
        graph = replace(graph, ontology=joined_ontologies(graph.ontology, axioms))
    return Loaded(split_as_asked(graph, **options_among(options, SPLIT_OPTIONS)) if is_whole else graph, duplicates)


def options_among(options: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def _refuse(options: Mapping[str, Any], names: tuple[str, ...], reason: str) -> None:
    for name in options_among(options, names):
        raise UsageError(f"{flag(name)} does not apply: {reason}")


def _checked_splits(splits: Mapping[str, Any]) -> dict[str, Any]:
    if "train" not in splits or not set(splits) <= set(SPLITS):
        raise UsageError(f"the splits must be train and, if there are more, valid and test; not {list(splits)}")
    return dict(splits)


def _find_folder(path: Path) -> tuple[str, Path]:
    """The data set's name and folder. A folder that holds no data set does not hide the benchmark of its name."""
    from .folders import find_file

    if path.is_dir() and find_file(path, "train"):
        return path.resolve().name, path
    folders = benchmarks.named_folders() if len(path.parts) == 1 else {}
    is_known = path.name.casefold() in map(str.casefold, folders)
    if path.is_dir() and not is_known:
        raise UsageError(f"{path} holds no train.txt, train.tsv, train.csv or the like; to split one file, name it")
    if not folders or (path.suffix and not is_known):
        raise UsageError(f"{path}: no such file or folder")
    name = choose("data set", path.name, folders)
    if name in benchmarks.DOWNLOADS and not find_file(folders[name], "train"):
        benchmarks.download(name, folders[name])
    return name, folders[name]
