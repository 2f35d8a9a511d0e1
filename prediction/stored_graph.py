"""Reading a saved graph, without TensorFlow. Nothing in its files is trusted."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..data.graph import Graph
from ..data.model_files import NAMES, TRIPLES
from ..data.sources import load_graph
from ..data.storage import load_saved_graph
from ..errors import KgembedError, UsageError


def holds_graph(folder: Path) -> bool:
    return (folder / NAMES).is_file()


def graph_of(source: Any, **options: Any) -> Graph:
    """A data set's graph, or that of a model or its folder, with the very splits that it was trained on."""
    is_saved = isinstance(source, str | Path) and holds_graph(Path(source).expanduser())
    if not (is_saved or isinstance(getattr(source, "graph", source), Graph)):
        return load_graph(source, **options)
    if options:
        raise UsageError("options for reading and splitting do not apply: this graph has been read and split already")
    return read_graph(Path(source).expanduser()) if is_saved else getattr(source, "graph", source)


def read_graph(folder: Path) -> Graph:
    with reading(folder, f"{NAMES} or {TRIPLES}"):
        graph = load_saved_graph(folder)
        texts = chain([graph.name], graph.entities, graph.relations, *graph.labels.items(), *graph.ontology)
        expect(set(map(type, texts)) == {str}, "a name or label is not text")
        for names in (graph.entities, graph.relations):
            expect(len(set(names)) == len(names), "a name is listed twice")
        counts = [len(graph.entities), len(graph.relations), len(graph.entities)]
        for triples in (graph.train, graph.valid, graph.test, *graph.false.values()):
            expect(triples.dtype == np.int32 and triples.shape[1:] == (3,), "triples are not rows of three int32 ids")
            expect(not len(triples) or (triples.min() >= 0 and (triples < counts).all()), "an id has no name")
        expect(len(graph.train) > 0, "train is empty")
    return graph


def expect(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


@contextmanager
def reading(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise KgembedError(f"{name} in {folder} does not fit in memory, or is damaged") from error
    except Exception as error:  # zipfile, zlib, NumPy and json have a dozen kinds of error for a broken file
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT):
            raise  # the machine's fault, not the file's
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        if "pickle" in cause:  # NumPy would advise allowing it
            cause = "it is not a file of plain arrays"
        raise KgembedError(f"the model in {folder} is damaged: {name}: {cause}") from error
