"""Arrays that are slow to make, kept beside a file of rules under a hash of all that they depend on."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...data.files import write_arrays
from ...progress import log

_Made = TypeVar("_Made")


def cache_folder(rules_file: Path) -> Path:
    return rules_file.with_name(rules_file.name + ".cache")


def digest(*parts: Any) -> str:
    """A hash of arrays and of what JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        hashed.update(json.dumps([part.shape, part.dtype.str] if is_array else part).encode())
        hashed.update(np.ascontiguousarray(part).ravel().data if is_array else b"")
    return hashed.hexdigest()[:24]


class Cache:
    """Rules that have no file keep nothing. An entry that is damaged counts as missing."""

    def __init__(self, rules_file: Path | None) -> None:
        self._folder = rules_file and cache_folder(rules_file)

    def read(self, name: str, key: str, make: Callable[[dict[str, np.ndarray]], _Made]) -> _Made | None:
        if not (self._folder and (path := self._folder / f"{name}-{key}.npz").is_file()):
            return None
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return make(dict(arrays))
        except Exception as error:  # zipfile, zlib and NumPy have a dozen kinds of error for a broken file
            log.warning("%s is damaged, and is made anew: %s", path, error)
            return None

    def write(self, name: str, key: str, arrays: Mapping[str, Any]) -> None:
        if not self._folder:
            return
        try:
            write_arrays(self._folder / f"{name}-{key}.npz", arrays)
        except OSError as error:
            log.warning("This work cannot be kept for the next time: %s", error)

    def clear(self) -> None:
        for path in self._folder.glob(f"*-{'[0-9a-f]' * 24}.npz") if self._folder else ():
            path.unlink()
