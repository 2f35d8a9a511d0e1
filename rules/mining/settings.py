"""The choices in mining. The command line reads their defaults without waiting for numba."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UsageError, flag
from .rule_set import LONGEST_BODY

PROGRAM_SUFFIXES = (".ppr", ".rules")


def is_program(path: str | Path) -> bool:
    return Path(path).suffix.lower() in PROGRAM_SUFFIXES and not Path(path).is_dir()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class MiningSettings:
    seconds: float = 300
    max_length: int | None = None  # None: from 3 to 5, by how sparse the graph is
    max_rules: int = 500_000
    constants: bool = True
    seed: int = 0
    threads: int = field(default_factory=core_count)

    def __post_init__(self) -> None:
        if not (isinstance(self.seconds, int | float) and self.seconds > 0):
            raise UsageError(f"--time must be above 0, not {self.seconds!r}")
        if self.max_length is not None and self.max_length not in range(1, LONGEST_BODY + 1):
            raise UsageError(f"--max-length must be from 1 to {LONGEST_BODY}, not {self.max_length!r}")
        for name, least in (("max_rules", 1), ("seed", 0), ("threads", 1)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise UsageError(f"{flag(name)} must be a whole number from {least}, not {value!r}")
