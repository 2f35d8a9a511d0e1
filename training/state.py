"""A session's variables as arrays: the weights, and what the optimisers remember."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from ..backend import tf
from .averaging import AVERAGE_PREFIX, AVERAGED_EPOCHS
from .large_arrays import on_disk
from .parameters import Parameters, TensorView, Weights
from .tables import uncopied

OPTIMIZER_PREFIX = "optimizer/"

LendState = Callable[[], AbstractContextManager[dict[str, np.ndarray]]]


def weights_in(state: Mapping[str, np.ndarray]) -> Weights:
    """Those that make the model: their mean over the epochs, if the run keeps one."""
    count = OPTIMIZER_PREFIX + AVERAGED_EPOCHS
    prefix = OPTIMIZER_PREFIX + AVERAGE_PREFIX if count in state and state[count] > 0 else ""
    return {name: state[prefix + name] for name in state if not name.startswith(OPTIMIZER_PREFIX)}


class State:
    """Made once a graph has all its variables. Shards are joined, so the arrays fit a cluster of any size."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self._variables = parameters.variables()
        weights = {variable.ref() for shards in self._variables.values() for variable in shards}
        for variable in tf.compat.v1.global_variables():
            if variable.ref() not in weights:
                name = OPTIMIZER_PREFIX + re.sub(r"/shard_\d+", "", variable.op.name)
                self._variables.setdefault(name, []).append(variable)
        self._sharded = {
            name: shards for name, shards in self._variables.items() if parameters.servers and "entities" in name
        }
        self._whole = [name for name in self._variables if name not in self._sharded]
        self._lent: list[tf.Tensor] = []
        wholes = [uncopied(*self._variables[name]) for name in self._whole]
        with tf.device("/cpu:0"):  # fetching a tensor would copy it; a Python function is handed the tensor itself
            self._lend = tf.py_function(lambda *tensors: self._lent.extend(tensors), wholes, [])

    def start(self, session: tf.compat.v1.Session, arrays: Mapping[str, np.ndarray], complete: bool) -> None:
        """Give each variable its first value. Arrays are fed, since in the graph they would hit its 2 GB limit."""
        if complete and (missing := self.parameters.variables().keys() - arrays.keys()):
            raise ValueError(f"evaluating and predicting need weights, but {sorted(missing)} are missing")
        fresh = [shards for name, shards in self._variables.items() if name not in arrays]
        session.run([variable.initializer for shards in fresh for variable in shards])
        for name in self._variables.keys() & arrays.keys():
            shards = self._variables[name]
            parts = np.array_split(arrays[name], len(shards)) if len(shards) > 1 else [arrays[name]]
            for variable in shards:
                variable.load(parts.pop(0), session)

    @contextmanager
    def lend(self, session: tf.compat.v1.Session) -> Iterator[dict[str, np.ndarray]]:
        """Read-only views of the variables. Keep none past the loan: the next step would have to copy its table."""
        session.run(self._lend)
        arrays: Weights = {name: TensorView.of(tensor) for name, tensor in zip(self._whole, self._lent, strict=True)}
        self._lent.clear()
        for name, shards in self._sharded.items():  # a shard at a time, since the chief may have no room for all
            shape = (sum(shard.shape[0] for shard in shards), shards[0].shape[1])
            arrays[name] = on_disk((session.run(shard).data for shard in shards), shape, np.dtype(np.float32))
        yield arrays
        arrays.clear()
