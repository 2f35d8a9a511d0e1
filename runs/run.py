"""Training in a folder that has been claimed."""

import gc
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from .. import estimators
from ..data.graph import Graph
from ..data.model_files import WEIGHTS
from ..prediction.folder import read_weights
from ..prediction.trained_model import TrainedModel
from ..progress import log
from ..training.large_arrays import in_memory, on_disk
from ..training.settings import Settings
from ..training.task import ALONE, Task
from .checkpoints import Record
from .monitor import BYTES_WORTH_A_COLLECTION, Monitor, metrics_of
from .signals import deferred_signals

LARGE_WEIGHTS_BYTES = 2**26


def fit(
    graph: Graph, settings: Settings, folder: Path, on_epoch: Callable[[Record], None] | None, task: Task = ALONE
) -> TrainedModel:
    """Train from the folder's checkpoint, if any, and return the model that was best on valid, untested.

    That model is on disk from the first validation on, but for its graph, which is the caller's to save.
    An exception from `on_epoch` ends the run.
    """
    with (
        deferred_signals() as signals,
        closing(Monitor(graph, settings, folder, on_epoch or (lambda record: None), signals, task)) as monitor,
    ):
        if monitor.is_finished():
            monitor.restore()
        else:
            estimators.train(settings, graph, monitor, task)  # which restores
    if monitor.progress.epochs < settings.epochs:
        log.info("Stopped after epoch %d: %s", monitor.progress.epochs, monitor.stop_reason())
    size = (folder / WEIGHTS).stat().st_size
    if size > BYTES_WORTH_A_COLLECTION:
        gc.collect()  # the session and its tables go before the best weights come
    keep = on_disk if task.cluster else in_memory if size > LARGE_WEIGHTS_BYTES else None
    weights, epoch = read_weights(folder, settings, graph, keep)
    return TrainedModel(settings, graph, weights, epoch, metrics_of(monitor.progress.best))
