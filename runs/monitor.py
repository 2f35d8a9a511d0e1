"""Following a run: its epochs, validations and checkpoints, the best model so far, and when to stop."""

import math
import shlex
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from ..data.graph import Graph
from ..data.model_files import EMBEDDINGS, TEST_SCORES
from ..errors import Interrupted, KgembedError
from ..prediction.trained_model import TrainedModel
from ..progress import log, progress_bar
from ..training.settings import Settings
from ..training.state import LendState, weights_in
from ..training.task import Task
from .checkpoints import Checkpoint, Progress, Record, save_checkpoint
from .cluster import invite_workers
from .history import HistoryFiles

SECONDS_BETWEEN_CHECKPOINTS = 300
QUICK_SAVE_SECONDS = 30  # checkpoints that take longer come that much less often
BYTES_WORTH_A_COLLECTION = 2**24  # a smaller table is copied sooner than Python collects the garbage that holds it


class Monitor:
    """Each validation writes the checkpoint before the model, so the model on disk is never ahead of it."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        folder: Path,
        on_epoch: Callable[[Record], None],
        signals: list[int],
        task: Task,
    ) -> None:
        self._graph, self._settings, self._folder = graph, settings, folder
        self._on_epoch, self._signals, self._task = on_epoch, signals, task
        self._files = HistoryFiles(folder)
        self._bar = progress_bar(disable=True)
        self.progress = Checkpoint(folder).progress

    def restore(self) -> Checkpoint:
        """Go back to the checkpoint, and write again what a crash just after it may have lost."""
        checkpoint = Checkpoint(self._folder, via_disk=bool(self._task.cluster))
        self.progress = progress = checkpoint.progress
        self._files.write(progress.history)
        if progress.history and not progress.steps and self._holds_best():
            self._model(checkpoint, progress.best).save_weights(self._folder)
        return checkpoint

    def started(self, step: int, steps_per_epoch: int, parameter_count: int) -> None:
        log.info("Parameters: %s", f"{parameter_count:,}")
        invite_workers(self._task, self._graph, self._settings)
        self._steps_per_epoch = steps_per_epoch
        total = self._settings.epochs * steps_per_epoch
        self._bar = progress_bar(desc=self._epoch_label(), initial=step, total=total, unit=" steps", smoothing=0.02)
        self._last_step_time = time.perf_counter()
        self._next_checkpoint_time = self._last_step_time + SECONDS_BETWEEN_CHECKPOINTS

    def stepped(self, step: int, loss: float, skipped: int, lend_state: LendState) -> bool:
        progress, now = self.progress, time.perf_counter()
        progress.steps += 1
        progress.loss_sum += loss
        progress.skipped += skipped
        progress.seconds += now - self._last_step_time
        self._bar.update(step - self._bar.n)
        # In a cluster, the other workers can pass several epochs between two steps of this one.
        epochs = min(step // self._steps_per_epoch, self._settings.epochs)
        if epochs > progress.epochs:
            self._end_epoch(epochs, lend_state)
            if self.is_finished():
                return False
        if self._signals or now > self._next_checkpoint_time:
            with lend_state() as state:
                self._save_checkpoint(state)
        if self._signals:
            raise Interrupted(
                f"Saved in epoch {epochs + 1}. To go on, run the same command with --resume "
                f"and the model_dir {shlex.quote(str(self._folder))}",
                self._signals[0],
            )
        self._last_step_time = time.perf_counter()
        return True

    def is_finished(self) -> bool:
        return self.progress.epochs >= self._settings.epochs or self.stop_reason() is not None

    def stop_reason(self) -> str | None:
        scores = [record["valid"]["mrr"] for record in self.progress.validated]
        threshold, patience = self._settings.threshold, self._settings.patience
        gain = scores[-1] - max(scores[:-1]) if len(scores) > 1 else math.inf
        if threshold is not None and gain < threshold:
            return f"validation MRR gained {gain:.4f}, less than {threshold:g}"
        if patience and scores and len(scores) - 1 - np.argmax(scores) >= patience:
            return f"no better validation MRR in {patience} validations"
        return None

    def close(self) -> None:
        self._bar.close()

    def _end_epoch(self, epoch: int, lend_state: LendState) -> None:
        ended, every = self.progress, self._settings.evaluate_every
        record: Record = {"epoch": epoch, "loss": ended.loss_sum / ended.steps, "seconds": ended.seconds}
        self._report_skipped(record)
        is_due = epoch == self._settings.epochs or (every and epoch // every > ended.epochs // every)
        self.progress = Progress([*ended.history, record])
        if is_due:
            with lend_state() as state:
                self._validate(state, record)
        self._files.write(self.progress.history)
        self._files.add_events(record)
        self._on_epoch(record)
        self._bar.set_description(self._epoch_label(), refresh=False)
        self._bar.set_postfix(loss=f"{record['loss']:.4f}", refresh=False)

    def _validate(self, state: Mapping[str, np.ndarray], record: Record) -> None:
        model = self._model(state, record)
        if len(self._graph.valid):
            start = time.perf_counter()
            model.metrics["valid"] = model.evaluate("valid", self._settings.filtered, self._settings.valid_sample)
            record["valid"] = model.metrics["valid"] | {"seconds": time.perf_counter() - start}
            if state["entities"].nbytes > BYTES_WORTH_A_COLLECTION:
                model.release_scorer()
        else:
            model.check_finite()
        if self._holds_best():  # before the checkpoint, or a crash could leave these beside the new weights
            for stale in (self._folder / TEST_SCORES, *self._folder.glob(EMBEDDINGS.format(kind="*"))):
                stale.unlink(missing_ok=True)  # written before the run was given more epochs
        self._save_checkpoint(state)
        if self._holds_best():
            model.save_weights(self._folder)

    def _holds_best(self) -> bool:
        """Whether the epoch that has just ended is the one to keep."""
        last = self.progress.history[-1]
        return self.progress.best is last and ("valid" in last or not len(self._graph.valid))

    def _model(self, state: Mapping[str, np.ndarray], record: Record) -> TrainedModel:
        return TrainedModel(self._settings, self._graph, weights_in(state), record["epoch"], metrics_of(record))

    def _save_checkpoint(self, state: Mapping[str, np.ndarray]) -> None:
        start = time.perf_counter()
        save_checkpoint(self._folder, state, self.progress)
        now = time.perf_counter()
        self._next_checkpoint_time = now + SECONDS_BETWEEN_CHECKPOINTS * max(1, (now - start) / QUICK_SAVE_SECONDS)

    def _report_skipped(self, record: Record) -> None:
        if not self.progress.skipped:
            return
        record["skipped"] = skipped = self.progress.skipped
        if skipped == len(self._graph.train):
            raise KgembedError(f"false mode {self._settings.false_mode} finds no false triple for any training triple")
        if record["epoch"] == 1:
            log.warning("skipped %s triples in epoch 1: no false triple was found for them", f"{skipped:,}")

    def _epoch_label(self) -> str:
        return f"epoch {min(self.progress.epochs + 1, self._settings.epochs)}/{self._settings.epochs}"


def metrics_of(record: Record) -> dict[str, dict[str, float]]:
    """A model's metrics by split, from the history's line for its epoch."""
    valid = {name: value for name, value in record.get("valid", {}).items() if name != "seconds"}
    return {"valid": valid} if valid else {}
