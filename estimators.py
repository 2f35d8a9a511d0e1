"""The Estimator: its model_fn, input functions, hook and configuration. No other file knows tf.estimator."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Protocol
from uuid import uuid4

import numpy as np

from .backend import eagerly, tf
from .corrupt import corrupted_stream
from .data.graph import Graph
from .data.known import KnownTriples
from .errors import KgembedError, UsageError
from .evaluation.metrics import RANK_METRICS
from .evaluation.queries import ranking_chunks
from .evaluation.ranking import ranks_of
from .installation import missing_package
from .models.layers import Dropout
from .training.averaging import averaging
from .training.grids import AllToAllStream, OneToAllStream
from .training.large_arrays import SCRATCH
from .training.objectives import Batch, Objective
from .training.optimizers import update
from .training.parameters import Parameters
from .training.settings import Settings, step_options
from .training.state import LendState, State
from .training.stream import Block, Stream
from .training.task import ALONE, Task

if not hasattr(tf, "estimator"):
    raise KgembedError(missing_package(f"TensorFlow 2.15.1, not {tf.__version__}"))

Modes = tf.estimator.ModeKeys
InputFn = Callable[[], tf.data.Dataset]


class Observer(Protocol):
    """Follows a training run, and may stop it."""

    def restore(self) -> Mapping[str, np.ndarray]:
        """The state to start from. Variables that it lacks get their initial values."""

    def started(self, step: int, steps_per_epoch: int, parameter_count: int) -> None: ...

    def stepped(self, step: int, loss: float, skipped: int, lend_state: LendState) -> bool:
        """`step` steps are done; the last left out `skipped` triples. Returns whether to go on."""


def train(settings: Settings, graph: Graph, observer: Observer, task: Task = ALONE) -> None:
    """One call of `Estimator.train`, since each would rebuild the graph and restart the input."""
    stream = batch_stream(graph, settings)
    hook = _ObserverHook(observer, settings, stream.steps_per_epoch, task.role == "chief")
    estimator = build_estimator(settings, graph, observer.restore, task, hook)
    try:
        # The input starts with the first step, by when the hook knows where the run stands.
        estimator.train(training_input(stream, lambda: stream.blocks(hook.first_step, task.worker, task.workers)))
    except tf.estimator.NanLossDuringTrainingError as error:
        raise _diverged(settings) from error
    except tf.errors.ResourceExhaustedError as error:
        raise KgembedError(f"the device ran out of memory: lower {step_options(settings)}") from error


def build_estimator(
    settings: Settings,
    graph: Graph,
    restore: Callable[[], Mapping[str, np.ndarray]],
    task: Task = ALONE,
    hook: "_ObserverHook | None" = None,
) -> tf.estimator.Estimator:
    """An Estimator that starts, in every mode, from the arrays that `restore` gives.

    It writes no checkpoints: their paths are read as globs, and an old one would be resumed unasked.
    """
    session = tf.compat.v1.ConfigProto(allow_soft_placement=True, device_filters=task.device_filters)
    session.gpu_options.allow_growth = True
    config = tf.estimator.RunConfig(
        tf_random_seed=settings.seed,
        session_config=session,
        save_checkpoints_secs=None,
        save_summary_steps=0,
        log_step_count_steps=None,
    )
    if config.master and task is ALONE:
        raise UsageError("TF_CONFIG describes a cluster, but only training runs on one: unset it")
    # Bound here, because the Estimator would deep-copy its own `params`.
    params = {"settings": settings, "graph": graph, "restore": restore, "hook": hook}
    scratch = SCRATCH / f"estimator-{uuid4().hex}"  # only `evaluate` makes it, for its summaries
    return tf.estimator.Estimator(lambda features, mode: model_fn(features, mode, params, config), scratch, config)


def model_fn(
    features: Batch, mode: str, params: dict[str, Any], config: tf.estimator.RunConfig
) -> tf.estimator.EstimatorSpec:
    """TRAIN takes a stream's batches, EVAL takes ranking chunks, and PREDICT takes triples."""
    settings, graph = params["settings"], params["graph"]
    parameters = Parameters(settings, graph, config.num_ps_replicas)

    def spec(**outputs: Any) -> tf.estimator.EstimatorSpec:
        end_epoch = averaging(parameters) if settings.average and mode == Modes.TRAIN else tf.no_op()
        state = State(parameters)
        scaffold = tf.compat.v1.train.Scaffold(
            init_op=tf.no_op(),
            init_fn=lambda _, session: state.start(session, params["restore"](), complete=mode != Modes.TRAIN),
            saver=tf.compat.v1.train.Saver([tf.compat.v1.train.get_global_step()]),  # required, and never run
        )
        hooks = [params["hook"].attach(state, end_epoch, features, **outputs)] if params["hook"] else []
        return tf.estimator.EstimatorSpec(mode, scaffold=scaffold, training_hooks=hooks, **outputs)

    if mode == Modes.PREDICT:
        return spec(predictions={"score": parameters.scorer().triples(features["triples"])})

    if mode == Modes.EVAL:
        anchors, relations, answers = tf.unstack(features["queries"], axis=1)
        ranks = ranks_of(parameters.scorer().answers(anchors, relations), answers, features["hidden"])
        ranks = tf.boolean_mask(ranks, features["numbers"] >= 0)
        metrics = {name: tf.compat.v1.metrics.mean(metric(ranks)) for name, metric in RANK_METRICS.items()}
        return spec(loss=tf.cast(tf.reduce_mean(tf.math.log(ranks)), tf.float32), eval_metric_ops=metrics)

    global_step = tf.compat.v1.train.get_global_step()
    step = global_step.read_value()
    parameters.model.dropout = Dropout(tf.stack([tf.constant(settings.seed, tf.int64), step]))
    loss = Objective(parameters, graph)(features)
    updated = update(parameters, loss, features["weights"].shape.num_elements(), step)
    with tf.control_dependencies([updated, step]):
        steps_done = tf.identity(global_step.assign_add(1))
    return spec(loss=loss, train_op=steps_done)


def batch_stream(graph: Graph, settings: Settings) -> Stream:
    if settings.training_mode == "1-to-1":
        return corrupted_stream(graph, settings)
    return (AllToAllStream if settings.training_mode == "N-to-N" else OneToAllStream)(graph, settings)


def training_input(stream: Stream, blocks: Callable[[], Iterator[Block]]) -> InputFn:
    """The generator yields many steps at a time and tf.data cuts them: a yield per step would be bound by the GIL."""
    return lambda: _from_generator(blocks, next(stream.blocks())).prefetch(1).unbatch().prefetch(2)


def evaluation_input(triples: np.ndarray, known: KnownTriples, settings: Settings) -> InputFn:
    chunks = partial(ranking_chunks, triples, known, mix_subject_queries=settings.reciprocal)
    return lambda: _from_generator(chunks, next(chunks()), fixed=("queries", "numbers"))


def prediction_input(triples: np.ndarray, batch_size: int = 1024) -> InputFn:
    def batches() -> Iterator[dict[str, np.ndarray]]:
        return ({"triples": triples[start : start + batch_size]} for start in range(0, len(triples), batch_size))

    return lambda: _from_generator(batches, {"triples": triples})


def _from_generator(
    generate: Callable[[], Iterator[Block]], example: Block, fixed: tuple[str, ...] = ()
) -> tf.data.Dataset:
    """Shapes are those of the example, but the first axis may vary in arrays that are not `fixed`."""
    signature = {
        name: tf.TensorSpec([len(array) if name in fixed else None, *array.shape[1:]], array.dtype)
        for name, array in example.items()
    }
    return tf.data.Dataset.from_generator(generate, output_signature=signature)


class _ObserverHook(tf.estimator.SessionRunHook):
    first_step = 0

    def __init__(self, observer: Observer, settings: Settings, steps_per_epoch: int, is_chief: bool) -> None:
        self._observer, self._settings, self._steps_per_epoch = observer, settings, steps_per_epoch
        self._is_chief = is_chief

    def attach(
        self, state: State, end_epoch: tf.Operation, features: Batch, loss: tf.Tensor, train_op: tf.Tensor
    ) -> "_ObserverHook":
        self._state, self._end_epoch = state, end_epoch
        self._request = tf.estimator.SessionRunArgs([train_op, loss, features.get("skipped", tf.constant(0))])
        return self

    def after_create_session(self, session: Any, coordinator: Any) -> None:
        self.first_step = int(session.run(tf.compat.v1.train.get_global_step(session.graph)))
        self._epochs = self.first_step // self._steps_per_epoch
        with eagerly():
            self._observer.started(self.first_step, self._steps_per_epoch, self._state.parameters.count())

    def before_run(self, context: Any) -> tf.estimator.SessionRunArgs:
        return self._request

    def after_run(self, context: Any, values: Any) -> None:
        step, loss, skipped = values.results
        if not np.isfinite(loss):
            raise _diverged(self._settings)
        if self._is_chief and self._settings.average and step // self._steps_per_epoch > self._epochs:
            self._epochs = step // self._steps_per_epoch
            context.session.run(self._end_epoch)
        with eagerly():  # the observer validates outside the Estimator's graph
            if not self._observer.stepped(
                int(step), float(loss), int(skipped), partial(self._state.lend, context.session)
            ):
                context.request_stop()


def _diverged(settings: Settings) -> KgembedError:
    return KgembedError(
        f"training diverged: the {settings.loss} loss is no longer finite. "
        f"Try a learning rate below {settings.learning_rate:g} (-lr), or a smaller --init-scale"
    )
