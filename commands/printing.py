"""What several commands print."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from ..data.files import replace_file
from ..progress import log

_HEADER = f"{'split':<6}{'epoch':>6}{'loss':>10}{'MRR':>8}{'Hits@1':>8}{'Hits@3':>8}{'Hits@10':>9}{'mean rank':>11}"


def print_now(line: str) -> None:
    """A result on standard output, above the bars, and at once even into a pipe."""
    tqdm.write(line)
    sys.stdout.flush()


def print_json(document: Any, file: IO[str] | None = None) -> None:
    """What `--json` gives: indented for a terminal, and otherwise on one line, which is several times as quick."""
    file = file or sys.stdout
    print(json.dumps(document, indent=2 if file.isatty() else None, default=os.fspath), file=file)


def open_output(path: Path | None) -> AbstractContextManager[IO[str]]:
    """The file that `-o` names, or standard output."""
    return replace_file(path) if path else nullcontext(sys.stdout)


class MetricsTable:
    """Shows each row as it comes, and appends it to the file `copy`."""

    def __init__(self, copy: Path | None = None, show: Callable[[str], None] = print_now) -> None:
        self._copy, self._show = copy, show
        self._has_header = False

    def add(self, split: str, epoch: int | None, metrics: Mapping[str, float], loss: float | None = None) -> None:
        if not self._has_header:
            self._print(_HEADER)
            self._has_header = True
        self._print(
            f"{split:<6}{'-' if epoch is None else epoch:>6}{'-' if loss is None else f'{loss:.4f}':>10}"
            f"{metrics['mrr']:>8.4f}{metrics['hits@1']:>8.4f}{metrics['hits@3']:>8.4f}{metrics['hits@10']:>9.4f}"
            f"{metrics['mr']:>11.1f}"
        )

    def add_epoch(self, record: Mapping[str, Any]) -> None:
        """A line of a run's history, if that epoch was validated."""
        if "valid" in record:
            self.add("valid", record["epoch"], record["valid"], record["loss"])

    def _print(self, line: str) -> None:
        self._show(line)
        if self._copy:
            self._copy.parent.mkdir(parents=True, exist_ok=True)
            with self._copy.open("a", encoding="utf-8") as file:
                file.write(line + "\n")


def report_odd_triples(split: str, metrics: Mapping[str, float]) -> None:
    remarks = {
        "untrained": "have a name that train lacks; they are ranked like the rest",
        "trained": "are also in train; they are ranked like the rest here, and `evaluate` leaves them out",
    }
    for key, remark in remarks.items():
        if metrics.get(key):
            log.info("%s of %s %s triples %s", f"{metrics[key]:,}", f"{metrics['triples']:,}", split, remark)
