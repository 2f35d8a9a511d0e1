"""Writing files so that each appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from ..errors import UsageError
from .model_files import DESCRIPTION, MODEL_FILES

NEVER_WRITTEN = (".gz", ".bz2", ".xz", ".zip", ".xls", ".xlsx", ".parquet")  # such a name would misdescribe the file


@contextmanager
def replace_file(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a neighbour of `path` for writing (text is UTF-8), and rename it to `path` once it is complete."""
    text_options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    if _is_device(path):  # such as /dev/stdout, which may lead to a file that the shell appends to
        with path.open(mode.replace("w", "a"), **text_options) as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open(mode, **text_options) as file:
            if path.exists() and partial.is_file():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def check_output(path: Path, others: Iterable[Path] = (), model_dir: str | Path | None = None) -> None:
    """Refuse a path that cannot be written, or that is one of `others`, a part of a data set or a part of a model."""
    check_writable(path)
    if _is_device(path):
        return
    if path.suffix.lower() in NEVER_WRITTEN:
        raise UsageError(f"cannot write {path}: kgembed writes no {path.suffix} files")
    target = path.resolve()
    if any(_is_same_file(path, other) for other in others):
        raise UsageError(f"{path} is also an input or another output: write to another file")
    in_model = target.with_name(DESCRIPTION).exists() or (model_dir and target.parent == Path(model_dir).resolve())
    if target.name in MODEL_FILES and in_model:
        raise UsageError(f"{path} is part of a saved model: write to another file")
    is_split = target.exists() and target.name.partition(".")[0] in ("train", "valid", "test")
    if is_split and any(target.parent.glob("train.*")):
        raise UsageError(f"{path} is part of a data set: write to another file")


def check_writable(path: Path) -> None:
    """Refuse, before long work starts, a path that its result could not be written to."""
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if nearest != path and not nearest.is_dir():
        raise UsageError(f"cannot write {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write {path}: permission denied")


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    with replace_file(path) as file:
        file.write(json.dumps(content, indent=indent, ensure_ascii=False) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """An .npz file. When the disk is full, `np.savez` leaves its archive open, to complain as it is collected."""
    with replace_file(path, "wb") as file, ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _is_device(path: Path) -> bool:
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())


def _is_same_file(first: Path, second: Path) -> bool:
    """Paths alone miss hard links, and other letter cases on file systems that ignore case."""
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
