"""From a call of `train` to the run that it asks for: new, resumed, grown or refitted, alone or in a cluster."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..backend import describe_device
from ..data.graph import Graph
from ..data.leakage import leakage_warning
from ..data.model_files import CHECKPOINT, RUN
from ..data.storage import save_graph
from ..errors import UsageError, choose
from ..models.catalogue import model_names
from ..prediction.trained_model import TrainedModel
from ..progress import log
from ..training.recipes import resolve_settings
from ..training.settings import Settings
from ..training.task import current_task
from . import cluster
from .checkpoints import Progress, Record, save_checkpoint
from .folders import latest_run_folder, new_run_folder, resumed_run_folder
from .growing import grown_settings, grown_weights
from .inputs import given_graph, graph_to_train
from .memory import check_memory
from .resuming import origin_of, record_run, resumed_settings
from .run import fit


def start_run(
    model: str,
    dataset: Any,
    model_dir: str | Path | None,
    on_epoch: Callable[[Record], None] | None,
    **options: Any,
) -> TrainedModel:
    """Train, test and save. As a worker or a server of a cluster this never returns: the process ends with the run."""
    task, model = current_task(), choose("model", model, model_names())
    if task.role == "ps":
        cluster.serve(task)
    with cluster.leading(task):
        graph, options = given_graph(dataset, options)
        resume, from_model, refit = (options.pop(name, None) for name in ("resume", "from_model", "refit"))
        old = TrainedModel.load(Path(from_model).expanduser()) if isinstance(from_model, str | Path) else from_model
        graph, options = graph_to_train(graph, options, old.graph if old else None, bool(refit))
        if task.role == "worker":
            cluster.work(task, graph)

        name, origin = f"{model}-{graph.name}", origin_of(old, refit)
        wanted = Path(model_dir).expanduser() if model_dir else None
        if resume:
            wanted = wanted or latest_run_folder(name)
        if resume and wanted and (wanted / RUN).exists():
            settings = resumed_settings(wanted, model, graph, origin, options)
            log.info("Resuming the run in %s", wanted)
        else:
            settings = grown_settings(old, model, graph, options) if old else resolve_settings(model, graph, options)
        if task.cluster and settings.training_mode in ("1-to-N", "N-to-1"):
            raise UsageError(f"{settings.training_mode} does not apply on a cluster: each step needs the whole table")
        check_memory(graph, settings, task)

        with resumed_run_folder(wanted) if resume and wanted else new_run_folder(wanted, name) as folder:
            _announce(graph, settings)
            # In this order, a crash at any point leaves the folder resumable.
            save_graph(graph, folder)
            record_run(folder, graph, origin, settings)
            if old and not (folder / CHECKPOINT).exists():
                save_checkpoint(folder, grown_weights(old, graph, settings), Progress())
            trained = fit(graph, settings, folder, on_epoch, task)
            if old and old.calibration and not len(graph.valid):
                trained.calibration = old.calibration.for_relations(len(graph.relations))
            trained.finish(folder)
    log.info("Saved the model of epoch %d in %s", trained.epoch, folder)
    return trained


def _announce(graph: Graph, settings: Settings) -> None:
    log.info("Data: %s, %s", graph.name, graph.summary())
    if warning := leakage_warning(graph):
        log.warning("%s", warning)
    listing = " ".join(f"{name}={value}" for name, value in settings.as_dict().items())
    log.info("%s", textwrap.fill(f"Settings: {listing}", 100, subsequent_indent="  ", break_on_hyphens=False))
    for split, size in (("valid", settings.valid_sample), ("test", settings.test_sample)):
        if size and size < len(graph.split(split)):
            log.info("Ranking a fixed sample of %s %s triples (--%s-sample)", f"{size:,}", split, split)
    log.info("Device: %s", describe_device())
