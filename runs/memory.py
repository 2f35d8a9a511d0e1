"""Refusing a run that cannot fit in memory, before it starts."""

import math
from pathlib import Path

import psutil

from ..backend import tf, visible_gpus
from ..data.graph import Graph
from ..errors import KgembedError
from ..models.base import Model
from ..training.parameters import LARGEST_SHARD, Parameters
from ..training.settings import Settings, step_options
from ..training.task import Task

FLOAT_BYTES = 4
COPIES_BY_OPTIMIZER = {"sgd": 2, "adagrad": 2, "adam": 3}  # at the end, any run holds the weights twice
AVERAGE_COPIES = 2  # the mean, and its change
INDEX_BYTES_PER_TRIPLE = 48  # two indexes of known triples, and an epoch's order
# How many tensors of each size a step holds at once, forward and backward
VECTOR_COPIES, SCORE_COPIES, HIDDEN_COPIES = 8, 6, 4
CGROUP_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # versions 2 and 1


def check_memory(graph: Graph, settings: Settings, task: Task) -> None:
    with tf.Graph().as_default():  # gives the shapes, and allocates nothing
        parameters = Parameters(settings, graph)
    weights = FLOAT_BYTES * parameters.count()
    # In a cluster the servers hold the state, and it passes through the chief a shard at a time, on its way to disk.
    state = weights * (COPIES_BY_OPTIMIZER[settings.optimizer] + AVERAGE_COPIES * bool(settings.average))
    held = min(state, 3 * LARGEST_SHARD) * (task.role == "chief") if task.cluster else state
    needs = {
        "the weights and their optimiser state": held,
        "a step": FLOAT_BYTES * _step_floats(graph, settings, parameters.model),
        "the indexes of the triples": INDEX_BYTES_PER_TRIPLE * len(graph.train),
    }
    if visible_gpus():  # the card holds the step, and says so itself if it cannot
        del needs["a step"]
    if sum(needs.values()) > (free := available_bytes()):
        parts = ", ".join(f"{_gigabytes(size)} for {part}" for part, size in needs.items())
        is_step = max(needs, key=needs.__getitem__) == "a step"
        remedy = step_options(settings) if is_step else "-ed, or use several machines"
        raise KgembedError(
            f"this run needs about {_gigabytes(sum(needs.values()))} of memory ({parts}), "
            f"and {_gigabytes(free)} is free. Lower {remedy}"
        )


def available_bytes() -> int:
    """What the machine has free, within the limit of the container or the Slurm job."""
    free = psutil.virtual_memory().available
    membership, root, files = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"), []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := CGROUP_LIMIT_FILES.get(controller):
            folder = root / controller / group.lstrip("/")
            files += [each / name for each in (folder, *folder.parents)]
    limits = [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
    return min([free, *(limit - psutil.Process().memory_info().rss for limit in limits)])


def _step_floats(graph: Graph, settings: Settings, model: Model) -> int:
    entities, directions = len(graph.trained_entities), 2 if settings.reciprocal else 1
    rows = min(settings.batch_size, len(graph.train))
    if settings.training_mode == "N-to-N":
        queries, candidates = rows, min(2 * rows, entities)
    elif settings.training_mode != "1-to-1":
        queries, candidates = (entities if settings.training_mode == "N-to-1" and directions == 1 else rows), entities
    elif settings.shared:
        rows = queries = 2 * rows
        candidates = min(settings.negatives, entities) if settings.false_mode == "random" else settings.negatives
    else:
        queries, candidates = directions * rows * (1 + settings.negatives), 1
    queries += directions * rows * (settings.predicate_negatives or 0)
    near = rows * (settings.near_negatives or 0)
    return math.ceil(
        (2 * queries + candidates + near) * model.entity_width * VECTOR_COPIES
        + queries * model.hidden_width * HIDDEN_COPIES
        + rows * candidates * SCORE_COPIES
    )


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
