import json
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import random_graph, run_script
from step_support import training_spec

import kgembed
from kgembed.backend import tf
from kgembed.estimators import batch_stream
from kgembed.runs.cluster import await_silence
from kgembed.training.recipes import resolve_settings


def has_network_namespaces():
    probe = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "true"]
    return shutil.which("unshare") and subprocess.run(probe, capture_output=True, check=False).returncode == 0


@pytest.mark.skipif(not has_network_namespaces(), reason="TensorFlow's servers must not listen on a real network")
def test_a_cluster_survives_a_killed_worker_and_all_its_tasks_end():
    words = ["--kill-worker", "run", "ComplEx", "kinship", "-ed", 32, "-t", 40, "-e", 10]
    done = run_script(*words, script="benchmarks/cluster.py", timeout=600)
    results = json.loads(done.stdout)
    assert set(results["exit_statuses"].values()) == {0}, Path("run/chief-0.log").read_text()
    assert len(results["worker_joined_at"]) == 2
    assert results["worker_steps_since_last_join"] > (results["steps"] - results["worker_joined_at"][1]) / 4
    assert results["metrics"]["test"]["mrr"] > 0.6
    assert kgembed.load_model("run/model").evaluate("test") == results["metrics"]["test"]


def test_a_task_waits_for_its_chief_only_while_that_listens():
    with socket.socket() as chief:
        chief.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*chief.getsockname())
        await_silence(address, 0.05)
        chief.listen(1000)
        waiting = threading.Thread(target=await_silence, args=[address, 0.3], daemon=True)
        waiting.start()
        waiting.join(0.9)
        assert waiting.is_alive()
        chief.shutdown(socket.SHUT_RDWR)
        waiting.join(30)
        assert not waiting.is_alive()


def test_workers_share_out_each_epoch():
    graph = random_graph(entities=40)
    stream = batch_stream(graph, resolve_settings("DistMult", graph, {"batch_size": 8}))
    shares = [next(stream.blocks(0, worker, 3)) for worker in range(3)]
    triples = [share["triples"][share["weights"].any(axis=1)] for share in shares]
    assert sorted(np.concatenate(triples).tolist()) == graph.train.tolist()
    assert np.ptp([len(share["triples"]) for share in shares]) <= 1


def test_the_entity_table_is_split_across_the_servers_and_only_rows_leave_them():
    graph = random_graph(entities=41)
    settings = resolve_settings("DistMult", graph, {"batch_size": 8, "negatives": 4, "constraint": "maxnorm"})
    with tf.Graph().as_default() as model, model.device(tf.compat.v1.train.replica_device_setter(ps_tasks=2)):
        spec = training_spec(graph, settings, servers=2)
        shards = [each for each in tf.compat.v1.trainable_variables() if each.name.startswith("entities")]
    assert sorted(shard.device for shard in shards) == ["/job:ps/task:0", "/job:ps/task:1"]
    step = tf.compat.v1.graph_util.extract_sub_graph(model.as_graph_def(), [spec.train_op.op.name])
    uses = [node for node in step.node if set(node.input) & {shard.op.name for shard in shards}]
    assert {node.op for node in uses} >= {"ResourceGather", "ResourceSparseApplyAdagrad"}
    assert [node.name for node in uses if node.op == "ReadVariableOp"] == []


def test_no_server_starts_unless_tf_config_asks(nations):
    def listening(record=None):
        ports.append({each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"})

    ports = []
    listening()
    kgembed.train("DistMult", nations, dim=4, epochs=1, on_epoch=listening)
    assert ports[0] == ports[1]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "must be JSON"),
        (
            '{"cluster": {"worker": ["127.0.0.1:1"], "ps": ["127.0.0.1:2"]}, "task": {"type": "ps", "index": 0}}',
            'needs one "chief"',
        ),
        (
            '{"cluster": {"chief": ["127.0.0.1:1"], "ps": ["127.0.0.1:2"]}, "task": {"type": "ps", "index": 1}}',
            "has no ps 1",
        ),
    ],
)
def test_a_wrong_tf_config_is_named(cli, monkeypatch, config, message):
    monkeypatch.setenv("TF_CONFIG", config)
    outcome = cli("HolE", "nations")
    assert outcome.status == 2
    assert message in outcome.err
