"""Train on a chief, a worker and two parameter servers on loopback, and print what each did as JSON.

python3 benchmarks/cluster.py [--kill-worker] FOLDER MODEL DATASET [options of main.py]

TensorFlow's servers listen on every interface, so this puts itself in a network namespace of its own (Linux).
"""

import json
import multiprocessing
import os
import re
import socket
import sys
import time
from fcntl import ioctl
from importlib import import_module
from pathlib import Path
from struct import pack

ROOT = Path(__file__).resolve().parent.parent
CLUSTER = {"chief": ["127.0.0.1:2220"], "worker": ["127.0.0.1:2221"], "ps": ["127.0.0.1:2222", "127.0.0.1:2223"]}
INSIDE = "--inside-namespace"
MOST_SECONDS = 3600


def raise_loopback() -> None:
    assert not _has_route(), "not in a network namespace of its own"
    set_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        ioctl(control, set_flags, pack("16sH22x", b"lo", up))


def _has_route() -> bool:
    return len(Path("/proc/net/route").read_text().splitlines()) > 1


def loopback_bytes() -> int:
    return int(re.search(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[1])


class Cluster:
    def __init__(self, folder: Path, words: list[str]) -> None:
        self.folder, self.words, self.deadline = folder, words, time.monotonic() + MOST_SECONDS
        folder.mkdir(parents=True)
        self.tasks = {
            f"{role}-{index}": self.start(role, index) for role in CLUSTER for index in range(len(CLUSTER[role]))
        }

    def start(self, role: str, index: int) -> multiprocessing.Process:
        def task() -> None:
            os.environ["TF_CONFIG"] = json.dumps({"cluster": CLUSTER, "task": {"type": role, "index": index}})
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
            sys.exit(import_module("kgembed.main").main([*self.words, "--model-dir", str(self.folder / "model")]))

        with (self.folder / f"{role}-{index}.log").open("a") as log:
            process = multiprocessing.get_context("fork").Process(target=task, daemon=True)
            process.start()
        return process

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def history(self) -> list[dict]:
        file = self.folder / "model" / "history.jsonl"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def wait_until(self, condition) -> None:
        while not condition() and self.tasks["chief-0"].is_alive() and time.monotonic() < self.deadline:
            time.sleep(0.05)

    def restart_worker(self) -> None:
        self.wait_until(lambda: "Joined" in self.log("worker-0"))
        epochs = len(self.history())
        self.wait_until(lambda: len(self.history()) > epochs)
        self.tasks["worker-0"].kill()
        self.tasks["worker-0"].join()
        self.tasks["worker-0"] = self.start("worker", 0)

    def results(self) -> dict:
        self.wait_until(lambda: False)
        for process in self.tasks.values():
            process.join(60)
        metrics = self.folder / "model" / "metrics.json"
        joins = re.findall(r"step (\d+) of (\d+)", self.log("worker-0").replace(",", ""))
        steps = re.search(r"did (\d+) steps", self.log("worker-0").replace(",", ""))
        return {
            "exit_statuses": {name: process.exitcode for name, process in self.tasks.items()},
            "metrics": json.loads(metrics.read_text()) if metrics.exists() else None,
            "steps": int(joins[0][1]) if joins else None,
            "worker_joined_at": [int(step) for step, _ in joins],
            "worker_steps_since_last_join": int(steps[1]) if steps else None,
            "training_seconds": sum(record["seconds"] for record in self.history()),
            "network_bytes": loopback_bytes(),
        }


def main(words: list[str]) -> None:
    if INSIDE not in words:
        # With a process namespace too, no task can outlive this script.
        namespaces = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
        os.execvp("unshare", [*namespaces, sys.executable, __file__, INSIDE, *words])
    raise_loopback()
    sys.path.insert(0, str(ROOT))
    import_module("kgembed.runs.start")  # TensorFlow loads once, and every task is a fork of this process
    folder, *command = (word for word in words if word not in (INSIDE, "--kill-worker"))
    cluster = Cluster(Path(folder), command)
    if "--kill-worker" in words:
        cluster.restart_worker()
    print(json.dumps(cluster.results(), indent=2))


if __name__ == "__main__":
    main(sys.argv[1:])
