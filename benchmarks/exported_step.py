"""Run a training step's loss and gradients on a machine that has JAX but no TensorFlow, such as one with a GPU.

python3 benchmarks/exported_step.py export FOLDER MODEL:DATASET ...     here, with the default recipes
python3 benchmarks/exported_step.py run FOLDER                          there, on JAX's default device

`run` prints how far the results are from those of TensorFlow on the exporting machine, and the time of a call.
Dropout is off, since XLA draws other masks. The update is left out: XLA lacks TensorFlow's sparse Adagrad.
"""

import argparse
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

CALLS = 20
INIT_SCALE = 0.1  # from the recipes' tiny vectors, every score would be about 0


def export(folder: Path, model: str, dataset: str) -> None:
    import kgembed
    from kgembed.backend import tf
    from kgembed.estimators import batch_stream
    from kgembed.models.layers import Dropout
    from kgembed.training.objectives import Objective
    from kgembed.training.parameters import Parameters
    from kgembed.training.recipes import resolve_settings

    graph = kgembed.load_dataset(dataset)
    settings = resolve_settings(model, graph, {"init_scale": INIT_SCALE})
    settings = replace(settings, **{name: 0.0 for name in settings.as_dict() if name.endswith("dropout")})
    parameters = Parameters(settings, graph)
    trained = [each for parts in parameters.variables().values() for each in parts if each.trainable]

    def step(batch: dict[str, tf.Tensor]) -> list[tf.Tensor]:
        """The loss, then the gradients: of a table, those of the rows that were used."""
        parameters.model.dropout = Dropout(tf.constant([settings.seed, 0], tf.int64))
        loss = Objective(parameters, graph)(batch)
        return [loss, *(getattr(each, "values", each) for each in tf.gradients(loss, trained))]

    batch = {name: tf.constant(array[0]) for name, array in next(batch_stream(graph, settings).blocks()).items()}
    compiled = tf.function(step, jit_compile=True, autograph=False)
    captured = compiled.get_concrete_function(batch).captured_inputs
    by_handle = {id(each.handle): each for parts in parameters.variables().values() for each in parts}
    inputs = [each.numpy() for each in [*tf.nest.flatten(batch), *(by_handle[id(handle)] for handle in captured)]]
    path = folder / f"{model}-{graph.name}"
    path.mkdir(parents=True, exist_ok=True)
    (path / "step.hlo").write_bytes(compiled.experimental_get_compiler_ir(batch)(stage="hlo_serialized"))
    np.savez(path / "inputs.npz", *inputs)
    np.savez(path / "results.npz", *tf.function(step, autograph=False)(batch))


def run(path: Path) -> str:
    import jax
    from jax._src.lib import _jax  # JAX has no public way to read HLO

    device = jax.devices()[0]
    module = _jax.mlir.hlo_to_stablehlo((path / "step.hlo").read_bytes())
    program = device.client.compile_and_load(module, [device])
    arrays, timings = list(np.load(path / "inputs.npz").values()), []
    for _ in range(CALLS):
        # A call uses up the variables that it writes, which are ConvE's moving averages. They follow the results.
        inputs = jax.block_until_ready(jax.device_put(arrays, device, may_alias=False))
        start = time.perf_counter()
        found = jax.block_until_ready(program.execute(inputs))
        timings.append(time.perf_counter() - start)
    loss, *gradients = np.load(path / "results.npz").values()
    differences = [
        np.linalg.norm(np.asarray(each) - theirs) for each, theirs in zip(found[1:], gradients, strict=False)
    ]
    error = np.linalg.norm(differences) / np.linalg.norm([np.linalg.norm(each) for each in gradients])
    cells = f"{abs(float(found[0]) / loss - 1):.0e} | {error:.0e} | {1000 * statistics.median(timings):.2f}"
    return f"| {path.name} | {device.device_kind} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("export", "run"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("cells", nargs="*", metavar="MODEL:DATASET")
    arguments = parser.parse_args()
    if arguments.action == "export":
        for cell in arguments.cells:
            export(arguments.folder, *cell.split(":"))
    else:
        print("| Step | Device | Relative error of the loss | Of the gradients | Milliseconds |")
        for path in sorted(arguments.folder.iterdir()):
            print(run(path), flush=True)


if __name__ == "__main__":
    main()
