"""Starting and ending the tasks of a cluster together.

Tasks tell each other things through notes: string variables on a task's own server, which any task can write.
"""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import NoReturn
from urllib.parse import urlsplit

import numpy as np

from .. import estimators
from ..backend import tf
from ..data.graph import Graph
from ..errors import KgembedError
from ..progress import log
from ..training.settings import Settings
from ..training.state import LendState
from ..training.task import Task, current_task
from .memory import check_memory

POLL_SECONDS, REPLY_SECONDS, START_SECONDS = 0.2, 10, 30
CHIEF_SECONDS = 600  # a scheduler may start the chief long after the others


def serve(task: Task) -> NoReturn:
    """Hold shards of the tables until the chief ends the run."""
    log.info("Parameter server %d at %s", task.index, task.cluster["ps"][task.index])
    _leave_with_the_chief(task)


def work(task: Task, graph: Graph) -> NoReturn:
    """Train on a share of each epoch, with the chief's settings, until the chief ends the run."""
    worker = _Worker()
    watcher = threading.Thread(target=_leave_with_the_chief, args=[task, worker], daemon=True)
    _own_server()
    watcher.start()
    log.info("Worker %d is waiting for the chief", task.index)
    # Left to the Estimator, a worker that finds the variables unset would sleep for 30 s.
    run = json.loads(_await_note(Task("ps", 0, task.cluster), "run"))
    if run["data"] != graph.fingerprint():
        raise KgembedError(f"worker {task.index} has other data than the chief")
    worker.settings = Settings(**run["settings"])
    check_memory(graph, worker.settings, task)
    estimators.train(worker.settings, graph, worker, task)
    watcher.join()
    raise AssertionError("the watcher ends the process")


@contextmanager
def leading(task: Task) -> Iterator[None]:
    """The chief's part: however it ends, the other tasks end too, and fail if it did."""
    if not task.cluster or task.role != "chief":
        yield
        return
    _own_server()
    status = 1
    try:
        yield
        status = 0
    finally:
        for role in ("worker", "ps"):  # a worker would wait for ever on a server that has gone
            others = [Task(role, index, task.cluster) for index in range(len(task.cluster.get(role, ())))]
            with ThreadPoolExecutor(32) as pool:
                list(pool.map(_write_note, others, ["exit"] * len(others), [str(status)] * len(others)))


def invite_workers(task: Task, graph: Graph, settings: Settings) -> None:
    """Called by the chief once the variables are set."""
    if task.cluster:
        run = {"data": graph.fingerprint(), "settings": settings.as_dict()}
        _write_note(Task("ps", 0, task.cluster), "run", json.dumps(run))


class _Worker:
    """Observes a worker's steps. Validating and saving are the chief's."""

    settings: Settings
    steps = 0

    def restore(self) -> Mapping[str, np.ndarray]:
        raise AssertionError("only the chief sets the variables")

    def started(self, step: int, steps_per_epoch: int, parameter_count: int) -> None:
        self._last_step = self.settings.epochs * steps_per_epoch
        log.info("Joined the run at step %s of %s", f"{step:,}", f"{self._last_step:,}")

    def stepped(self, step: int, loss: float, skipped: int, lend_state: LendState) -> bool:
        self.steps += 1
        return step < self._last_step


def _leave_with_the_chief(task: Task, worker: _Worker | None = None) -> NoReturn:
    threading.Thread(target=_leave_without_a_chief, args=[task], daemon=True).start()
    status = int(_await_note(task, "exit"))
    if worker:
        log.info("Worker %d did %s steps", task.index, f"{worker.steps:,}")
    if status:
        log.error("the chief did not finish the run: see its output")
    time.sleep(5 * POLL_SECONDS)  # lets the reply reach the chief
    _leave(status)


def _leave_without_a_chief(task: Task) -> NoReturn:
    """No note comes from a chief that was killed, or that ended before this task began."""
    (address,) = task.cluster["chief"]
    await_silence(address, CHIEF_SECONDS)
    log.error("no chief has answered at %s for %d s: its run has ended, or has not begun", address, CHIEF_SECONDS)
    _leave(1)


def await_silence(address: str, seconds: float) -> None:
    """Return once nothing has listened at HOST:PORT for that long."""
    parts, last_heard = urlsplit(f"//{address}"), time.monotonic()
    while time.monotonic() - last_heard < seconds:
        with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 0), REPLY_SECONDS):
            last_heard = time.monotonic()
        time.sleep(seconds / 60)


def _leave(status: int) -> NoReturn:
    sys.stderr.flush()
    os._exit(status)  # a TensorFlow server cannot be stopped


@cache
def _own_server() -> tf.distribute.Server:
    task = current_task()
    config = tf.compat.v1.ConfigProto()
    config.gpu_options.allow_growth = True
    try:
        return tf.distribute.Server(task.cluster, task.role, task.index, config=config)
    except (tf.errors.OpError, TypeError, ValueError) as error:
        address = task.cluster[task.role][task.index]
        raise KgembedError(f"cannot start a server at {address}: is that port in use?") from error


@contextmanager
def _note(holder: Task, name: str) -> Iterator[tuple[tf.compat.v1.Session, tf.Tensor]]:
    config = tf.compat.v1.ConfigProto(device_filters=[holder.device], operation_timeout_in_ms=1000 * REPLY_SECONDS)
    with (
        tf.Graph().as_default(),
        tf.device(f"{holder.device}/cpu:0"),
        tf.compat.v1.Session(f"grpc://{holder.cluster[holder.role][holder.index]}", config=config) as session,
    ):
        yield session, tf.raw_ops.VarHandleOp(dtype=tf.string, shape=[], shared_name=f"note_{name}")


def _write_note(holder: Task, name: str, text: str) -> None:
    """A task may still be starting. One that stays down is passed over."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(tf.errors.OpError), _note(holder, name) as (session, handle):
            session.run(tf.raw_ops.AssignVariableOp(resource=handle, value=text))
            return
        time.sleep(POLL_SECONDS)


def _await_note(holder: Task, name: str) -> str:
    _own_server()
    while True:
        with suppress(tf.errors.OpError), _note(holder, name) as (session, handle):  # the holder may not be up yet
            is_written = tf.raw_ops.VarIsInitializedOp(resource=handle)
            text = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.string)
            while not session.run(is_written):
                time.sleep(POLL_SECONDS)
            return session.run(text).decode()
        time.sleep(POLL_SECONDS)
