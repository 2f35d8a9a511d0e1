"""The one file from which a run continues: its variables, and how far it has come."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..backend import eagerly
from ..data.files import write_arrays
from ..data.model_files import CHECKPOINT
from ..errors import KgembedError
from ..training.large_arrays import on_disk, read_large

Record = dict[str, Any]  # a line of history.jsonl


@dataclass
class Progress:
    history: list[Record] = field(default_factory=list)
    # Of the epoch under way:
    steps: int = 0
    loss_sum: float = 0.0
    skipped: int = 0
    seconds: float = 0.0

    @property
    def epochs(self) -> int:
        return self.history[-1]["epoch"] if self.history else 0

    @property
    def validated(self) -> list[Record]:
        return [record for record in self.history if "valid" in record]

    @property
    def best(self) -> Record:
        """The first epoch with the best validation MRR or, with no valid, the last."""
        return max(self.validated, key=lambda record: record["valid"]["mrr"], default=self.history[-1])


class Checkpoint(Mapping[str, np.ndarray]):
    """A folder's checkpoint, which is empty if there is none. Arrays are read one at a time, when asked for."""

    def __init__(self, folder: Path, via_disk: bool = False) -> None:
        self._path, self._via_disk = folder / CHECKPOINT, via_disk
        self._names: list[str] = []
        self.progress = Progress()
        if self._path.exists():
            with self._open() as arrays:
                self._names = [name for name in arrays if name != "progress"]
                self.progress = Progress(**json.loads(arrays["progress"].tobytes()))

    def __getitem__(self, name: str) -> np.ndarray:
        with self._open() as arrays:
            if not (self._via_disk and "entities" in name):
                return arrays[name]
            with eagerly():
                return read_large(self._path, name, on_disk)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @contextmanager
    def _open(self) -> Iterator[Mapping[str, np.ndarray]]:
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                yield arrays
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise KgembedError(f"{self._path} is damaged: {error}") from error


def save_checkpoint(folder: Path, state: Mapping[str, np.ndarray], progress: Progress) -> None:
    """The earlier checkpoint stays until this one is whole."""
    as_bytes = np.frombuffer(json.dumps(asdict(progress)).encode(), np.uint8)
    write_arrays(folder / CHECKPOINT, {"progress": as_bytes, **state})
