"""One training step, without an Estimator around it."""

from types import SimpleNamespace

from kgembed.backend import tf
from kgembed.estimators import batch_stream, model_fn


def first_batch(graph, settings):
    return {name: array[0] for name, array in next(batch_stream(graph, settings).blocks()).items()}


def training_spec(graph, settings, servers=0):
    """The step on the first batch, built in the default graph."""
    tf.compat.v1.train.create_global_step()
    batch = tf.nest.map_structure(tf.constant, first_batch(graph, settings))
    params = {"settings": settings, "graph": graph, "hook": None}
    return model_fn(batch, "train", params, SimpleNamespace(num_ps_replicas=servers))
