"""A run's history on disk: as JSON lines, and as events for TensorBoard."""

import json
from pathlib import Path

from ..backend import tf
from ..data.files import replace_file
from ..data.model_files import EVENTS, HISTORY
from ..errors import KgembedError
from ..evaluation.metrics import RANK_METRICS
from .checkpoints import Record


class HistoryFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._events: tf.summary.SummaryWriter | None = None

    def write(self, history: list[Record]) -> None:
        """Whole each time, so that a resumed run drops the lines that came after its checkpoint."""
        with replace_file(self._folder / HISTORY) as file:
            file.writelines(json.dumps(record) + "\n" for record in history)

    def add_events(self, record: Record) -> None:
        valid = {f"valid/{name}": record["valid"][name] for name in RANK_METRICS if name in record.get("valid", {})}
        try:
            self._events = self._events or tf.summary.create_file_writer(str((self._folder / EVENTS).absolute()))
            with self._events.as_default(step=record["epoch"]):
                for name, value in ({"loss": record["loss"]} | valid).items():
                    tf.summary.scalar(name, value)
            self._events.flush()
        except tf.errors.OpError as error:
            raise KgembedError(f"cannot write to {self._folder / EVENTS}: is the disk full?") from error
