"""A training step and a ranking stay on a GPU: each of their operations has a kernel there, for its types.

TensorFlow's Linux build lists its GPU kernels whether or not the machine has a card.
"""

from functools import cache

import pytest
from conftest import random_graph
from step_support import training_spec
from tensorflow.python.framework.kernels import get_registered_kernels_for_op

from kgembed import backend
from kgembed.backend import tf
from kgembed.evaluation.ranking import ranks_of
from kgembed.models.catalogue import model_names
from kgembed.training.parameters import Parameters
from kgembed.training.recipes import resolve_settings

pytestmark = pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")

kernels_of = cache(get_registered_kernels_for_op)

EXTRAS = {"loop_weight": 0.1, "predicate_negatives": 2, "popular_share": 0.5, "near_negatives": 2, "negatives": 4}
RUNS = [
    *((model, options) for model in model_names() for options in (EXTRAS, {"preset": "original"})),
    ("ConvE", {"training_mode": "1-to-N"}),
    ("DistMult", {"training_mode": "N-to-1", "loss": "margin", "constraint": "maxnorm"}),
    ("DistMult", {"training_mode": "N-to-N", "loss": "self_adversarial", "optimizer": "sgd"}),
    ("HolE", {"optimizer": "adam", "relation_weight": 1, "loss": "softmax", "constraint": "unitnorm"}),
    ("TransE", {"norm": 1}),
]


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(backend, "visible_gpus", lambda: ["a card"])


def has_kernel(node, devices):
    def allows(constraint):
        value = node.attr[constraint.name]
        return set(value.list.type or [value.type]) <= set(constraint.allowed_values.list.type)

    kernels = kernels_of(node.op).kernel
    return any(kernel.device_type in devices and all(map(allows, kernel.constraint)) for kernel in kernels)


def without_gpu_kernel(*outputs):
    """The operations that the outputs need, those in their functions included, that would run on the host."""
    needed, waiting = set(), [getattr(output, "op", output) for output in outputs]
    while waiting:
        if (operation := waiting.pop()) not in needed:
            needed.add(operation)
            waiting += [*operation.control_inputs, *(tensor.op for tensor in operation.inputs)]
    definition = outputs[0].graph.as_graph_def()
    functions = {function.signature.name: function for function in definition.library.function}
    nodes, missing = [(operation.node_def, False) for operation in needed], set()
    for node, is_compiled in nodes:  # grows as it goes
        for called in (value.func.name for value in node.attr.values() if value.HasField("func")):
            inside = is_compiled or "_XlaMustCompile" in functions[called].attr
            nodes += [(each, inside) for each in functions[called].node_def]
        if not has_kernel(node, ["XLA_GPU_JIT"] if is_compiled else ["GPU", "DEFAULT"]):
            types = [tf.as_dtype(value.type).name for value in node.attr.values() if value.HasField("type")]
            missing.add((node.op, *sorted(types)))
    return missing


def test_the_check_finds_a_missing_operation_and_a_missing_type():
    with tf.Graph().as_default():
        numbers = tf.compat.v1.placeholder(tf.float32, [3])
        inside = tf.function(lambda x: tf.strings.as_string(x))(numbers)
        missing = without_gpu_kernel(inside, tf.cumsum(tf.cast(numbers, tf.int8)), tf.exp(numbers))
    assert {each[0] for each in missing} == {"AsString", "Cumsum"}


@pytest.mark.parametrize(("model", "options"), RUNS, ids=str)
def test_a_training_step(model, options):
    graph = random_graph()
    settings = resolve_settings(model, graph, {"dim": 12} | options)
    with tf.Graph().as_default():
        spec = training_spec(graph, settings)
        assert not without_gpu_kernel(spec.train_op, spec.loss)


@pytest.mark.parametrize("reciprocal", [True, False])
@pytest.mark.parametrize(("model", "options"), [*((model, {}) for model in model_names()), ("TransE", {"norm": 1})])
def test_a_ranking(model, options, reciprocal):
    graph = random_graph()
    settings = resolve_settings(model, graph, {"dim": 12, "reciprocal": reciprocal} | options)
    with tf.Graph().as_default():
        anchors, relations, answers = (tf.compat.v1.placeholder(tf.int32, [8]) for _ in range(3))
        scores = Parameters(settings, graph).scorer().answers(anchors, relations)
        assert not without_gpu_kernel(ranks_of(scores, answers, tf.compat.v1.placeholder(tf.int64, [None, 2])))
