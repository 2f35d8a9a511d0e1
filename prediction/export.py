"""A model's vectors and scores as files for other tools."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np

from ..data.files import check_output, check_writable, replace_file, write_arrays
from ..data.model_files import EMBEDDINGS
from ..data.output import write_table
from ..data.vocabulary import Vocabulary
from ..errors import KgembedError, UsageError, choose
from ..progress import progress_bar

if TYPE_CHECKING:
    from .trained_model import TrainedModel

_LINE_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r"})
_ANY_SPACE = re.compile(r"\s|%(?=[0-9A-Fa-f]{2})")
_TSV_BREAK = re.compile(r"[^\S ]|%(?=[0-9A-Fa-f]{2})")
_FORMAT_OF_SUFFIX = {".npz": "npz", ".txt": "word2vec", ".vec": "word2vec", ".w2v": "word2vec", "": "projector"}
_PROJECTOR_CONFIG = 'embeddings { tensor_name: "%s" tensor_path: "vectors.tsv" metadata_path: "metadata.tsv" }\n'
MOST_NAME_BYTES = 2**31


def export_vectors(model: "TrainedModel", path: Path, format_: str | None, relations: bool) -> None:
    writers: dict[str, Callable[[TrainedModel, Path, bool], None]] = {
        "npz": _write_npz,
        "word2vec": _write_word2vec,
        "projector": _write_projector,
    }
    format_ = format_ or _FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if format_ is None:
        raise UsageError(f"{path.name} does not say which format to write: name one of {', '.join(writers)}")
    format_ = choose("format", format_, writers)
    if format_ != "projector":  # which is a folder
        check_output(path)
    writers[format_](model, path, relations)


def store_embeddings(model: "TrainedModel", folder: Path) -> list[Path]:
    """Write `name|v1,v2,...` lines: a file of entities, one of relations and, if learned, one of their inverses."""
    tables = _tables(model)
    paths = [folder / EMBEDDINGS.format(kind=kind) for kind in tables]
    for path, (names, vectors) in zip(paths, tables.values(), strict=True):
        with replace_file(path) as file:
            lines = zip(names, _as_text(vectors, ","), strict=True)
            file.writelines(f"{name.translate(_LINE_ESCAPES)}|{numbers}\n" for name, numbers in lines)
    return paths


def write_scored_triples(model: "TrainedModel", triples: np.ndarray, path: Path) -> None:
    rows = ((*names, score) for names, score in zip(model.graph.decode(triples), model.score_ids(triples), strict=True))
    write_table(path, ("subject", "relation", "object", "score"), rows)


def _write_npz(model: "TrainedModel", path: Path, relations: bool) -> None:
    arrays = {f"{kind}_vectors": vectors for kind, (_, vectors) in _tables(model).items()}
    arrays |= {"entity_names": _as_array(model.graph.entities), "relation_names": _as_array(model.graph.relations)}
    write_arrays(path, {name: array for name, array in arrays.items() if not relations or "relation" in name})


def _write_word2vec(model: "TrainedModel", path: Path, relations: bool) -> None:
    names, vectors = _tables(model)["relation" if relations else "entity"]
    with replace_file(path) as file:
        file.write(f"{len(vectors)} {vectors.shape[1]}\n")
        lines = zip(names, _as_text(vectors, " "), strict=True)
        file.writelines(f"{_escaped(name, _ANY_SPACE)} {numbers}\n" for name, numbers in lines)


def _write_projector(model: "TrainedModel", folder: Path, relations: bool) -> None:
    check_writable(folder / "vectors.tsv")
    kind, labels = "relation" if relations else "entity", model.graph.labels
    names, vectors = _tables(model)[kind]
    with replace_file(folder / "vectors.tsv") as file:
        file.writelines(numbers + "\n" for numbers in _as_text(vectors, "\t"))
    # The projector takes the first line for a header if, and only if, it has several columns.
    rows = [("label", "name"), *((labels.get(name, name), name) for name in names)] if labels else zip(names)
    with replace_file(folder / "metadata.tsv") as file:
        file.writelines("\t".join(_escaped(text, _TSV_BREAK) for text in row) + "\n" for row in rows)
    with replace_file(folder / "projector_config.pbtxt") as file:
        file.write(_PROJECTOR_CONFIG % kind)


def _tables(model: "TrainedModel") -> dict[str, tuple[Vocabulary, np.ndarray]]:
    graph = model.graph
    tables = {"entity": (graph.entities, model.vectors()), "relation": (graph.relations, model.vectors(relations=True))}
    if model.settings.reciprocal:
        tables["inverse_relation"] = (graph.relations, model.weights["relations"][len(graph.relations) :])
    return tables


def _as_text(vectors: np.ndarray, separator: str) -> Iterator[str]:
    numbers = separator.join(["%.9g"] * vectors.shape[1])  # nine digits give a float32 back exactly
    return (numbers % tuple(vector.tolist()) for vector in progress_bar(vectors, desc="writing", unit=" vectors"))


def _as_array(names: Vocabulary) -> np.ndarray:
    """NumPy's text arrays need no pickle, but pad every name to the longest with NUL characters."""
    longest = max(map(len, names))
    if 4 * longest * len(names) > MOST_NAME_BYTES:
        raise KgembedError(f"npz would pad {len(names):,} names to {longest:,} characters each: export as word2vec")
    if any(name.endswith("\0") for name in names):
        raise KgembedError("npz cannot hold a name that ends with a NUL character: export as word2vec")
    return np.array(names.names)


def _escaped(name: str, unwritable: re.Pattern[str]) -> str:
    """Percent-encode what the format cannot hold, so that `urllib.parse.unquote` gives the name back."""
    return unwritable.sub(lambda match: quote(match[0]), name)
