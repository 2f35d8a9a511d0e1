"""Progress bars and notices, both on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("kgembed")

SECONDS_BETWEEN_LOG_LINES = 20


def progress_bar(items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar that appears once work takes a while. A log file gets a line now and then instead."""
    if sys.stderr.isatty():
        return tqdm(items, delay=0.5, leave=False, dynamic_ncols=True, **options)
    wait = SECONDS_BETWEEN_LOG_LINES
    return tqdm(items, file=_Lines(), delay=wait, mininterval=wait, maxinterval=2 * wait, leave=False, **options)


class NoticeHandler(logging.Handler):
    """Prints notices above the bars."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        tqdm.write(level + record.getMessage(), sys.stderr)


class _Lines:
    def write(self, redrawn: str) -> None:
        if line := redrawn.replace("\x1b[A", "").strip():  # less the cursor moves of nested bars
            print(line, file=sys.stderr)
