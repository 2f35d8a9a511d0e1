"""Run the training step on a machine that has JAX but no TensorFlow, such as one with a GPU.

python3 benchmarks/exported_step.py export FOLDER [--classic] MODEL:DATASET ...     here
python3 benchmarks/exported_step.py run FOLDER [--pykeen PYTHON]                    there, on JAX's default device

`export` writes the step as XLA's HLO, an epoch's batches, and the losses that the Estimator gets from them here.
`run` prints how far its losses are from those, and the seconds of an epoch: in the classic regime, beside PyKEEN's.
The Estimator samples on a thread of its own, so the ratio counts the longer of the epoch and of its sampling here.

XLA draws other dropout masks, so dropout is off. It lacks the sparse Adagrad, so the update passes over whole tables,
which gives the same result, and HolE takes no spectral steps.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

EPOCHS = 6  # the first is compared, and the others are timed
INIT_SCALE = 0.1  # from the recipes' tiny vectors, every score would be about 0
CLASSIC = {"preset": "original", "dim": 200}


def first_entities(shape: tuple[int, ...]) -> np.ndarray:
    """Each machine draws this table, which is too large to send."""
    return INIT_SCALE * np.random.RandomState(0).standard_normal(shape).astype(np.float32)


class Losses:
    """An observer that starts from `weights`, and keeps the losses of one epoch."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights, self.values = weights, []

    def restore(self) -> dict[str, np.ndarray]:
        return self._weights

    def started(self, step: int, steps_per_epoch: int, parameter_count: int) -> None:
        self._steps = steps_per_epoch

    def stepped(self, step: int, loss: float, *_: object) -> bool:
        self.values.append(loss)
        return step < self._steps


def export(folder: Path, model: str, dataset: str, classic: bool) -> None:
    import kgembed
    from kgembed.backend import tf
    from kgembed.estimators import batch_stream, train
    from kgembed.models.layers import Dropout
    from kgembed.training.objectives import Objective
    from kgembed.training.optimizers import optimizer_groups
    from kgembed.training.parameters import Parameters
    from kgembed.training.recipes import resolve_settings

    graph = kgembed.load_dataset(dataset)
    settings = resolve_settings(model, graph, {"init_scale": INIT_SCALE, "epochs": 1} | (CLASSIC if classic else {}))
    settings = replace(settings, **{name: 0 for name in settings.as_dict() if name.endswith(("dropout", "_steps"))})
    parameters = Parameters(settings, graph)
    (entities,) = parameters.entities.shards
    entities.assign(first_entities(entities.shape))
    losses = Losses({name: variable.numpy() for name, (variable,) in parameters.variables().items()})
    train(settings, graph, losses)

    stream, start = batch_stream(graph, settings), time.perf_counter()
    blocks = list(stream.blocks())
    sampling = time.perf_counter() - start
    batches = {name: np.concatenate([block[name] for block in blocks]) for name in sorted(blocks[0])}
    groups = optimizer_groups(parameters, batches["weights"][0].size, tf.constant(0, tf.int64))

    @tf.function(jit_compile=True, autograph=False)
    def step(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        parameters.model.dropout = Dropout(tf.constant([settings.seed, 0], tf.int64))
        loss = Objective(parameters, graph)(batch)
        gradients = iter(tf.gradients(loss, [variable for _, group in groups for variable in group]))
        for optimizer, group in groups:
            optimizer.apply_gradients([(tf.convert_to_tensor(next(gradients)), variable) for variable in group])
        return loss

    first = {name: tf.constant(array[0]) for name, array in batches.items()}
    handles = step.get_concrete_function(first).captured_inputs
    state = [tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32).numpy() for handle in handles]
    place = [handle is entities.handle for handle in handles].index(True)
    facts = {"model": model, "losses": losses.values, "sampling": sampling, "place": place, "shape": state[place].shape}

    path = folder / f"{model}-{graph.name}{'-classic' * classic}"
    path.mkdir(parents=True, exist_ok=True)
    (path / "step.hlo").write_bytes(step.experimental_get_compiler_ir(first)(stage="hlo_serialized"))
    (path / "facts.json").write_text(json.dumps(facts))
    np.savez_compressed(path / "batches.npz", **batches)
    np.savez_compressed(path / "state.npz", *state[:place], *state[place + 1 :])
    if classic:
        splits = {split: graph.split(split).astype(np.int64) for split in ("train", "valid", "test")}
        np.savez_compressed(path / "triples.npz", **splits)


def run(path: Path, pykeen: str | None) -> str:
    import jax
    from jax._src.lib import _jax  # JAX has no public way to read HLO

    facts, device = json.loads((path / "facts.json").read_text()), jax.devices()[0]
    program = device.client.compile_and_load(_jax.mlir.hlo_to_stablehlo((path / "step.hlo").read_bytes()), [device])
    batches = list(zip(*np.load(path / "batches.npz").values(), strict=True))
    state = list(np.load(path / "state.npz").values())
    state.insert(facts["place"], first_entities(facts["shape"]))
    state, losses, seconds = jax.device_put(state, device, may_alias=False), [], []
    for _ in range(EPOCHS):
        start = time.perf_counter()
        for batch in batches:  # as in the Estimator, each step gets its batch from the host and sends its loss back
            loss, *state = program.execute([*jax.device_put(batch, device), *state])
            losses.append(float(loss))
        seconds.append(time.perf_counter() - start)
    errors = np.abs(np.divide(losses[: len(batches)], facts["losses"]) - 1)
    ours = statistics.median(seconds[1:])
    cells = [path.name, device.device_kind, f"{errors[0]:.0e}", f"{errors.max():.0e}"]
    cells += [f"{ours:.3f}", f"{facts['sampling']:.3f}"]
    if pykeen and (path / "triples.npz").exists():
        theirs = pykeen_epoch(pykeen, facts["model"], path / "triples.npz")
        cells += [f"{theirs:.3f}", f"{theirs / max(ours, facts['sampling']):.1f}×"]
    return f"| {' | '.join(cells)} |"


def pykeen_epoch(python: str, model: str, triples: Path) -> float:
    order = {"model": model, "classic": True, "epochs": EPOCHS, "deadline": time.time() + 3600, "sample": 0}
    call = [python, HERE / "peers" / "with_pykeen.py", json.dumps(order | {"triples": str(triples)})]
    return statistics.median(json.loads(subprocess.check_output(call).splitlines()[-1])["epoch_seconds"][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("export", "run"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("cells", nargs="*", metavar="MODEL:DATASET")
    parser.add_argument("--classic", action="store_true", help="the regime of peer_speed.py, not the default recipe")
    parser.add_argument("--pykeen", metavar="PYTHON")
    arguments = parser.parse_intermixed_args()
    if arguments.action == "export":
        for cell in arguments.cells:
            export(arguments.folder, *cell.split(":"), arguments.classic)
    else:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyKEEN needs room on the card too
        print("| Step | Device | Error of the first loss | Largest | Epoch, s | Sampling, s | PyKEEN, s | Ratio |")
        for path in sorted(arguments.folder.iterdir()):
            print(run(path, arguments.pykeen), flush=True)


if __name__ == "__main__":
    main()
