"""CPU time, memory and growth of every command and Python call, on a generated input and on one ten times as large.

python3 benchmarks/everything.py [--triples 10000] [--only PATTERN] [--text-model NAME] [--seed N]

A command is timed as a whole process, with its peak memory. The calls share a process, which a tiny input has warmed
up, so theirs is the time without imports, and the memory that they add at their peak. Linux only.
docs/costs.md has the results.
"""

import argparse
import ctypes
import gc
import logging
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from everything_inputs import write_inputs

ROOT = Path(__file__).resolve().parent.parent
MODELS = ("ComplEx", "ConvE", "DistMult", "HolE", "TransE")
WARM_UP_TRIPLES = 400
BLANK, FAILED = "| | |", "failed:"


class Job(NamedTuple):
    """A command line and its like in Python. Either may be absent. {entity} is a name of the graph."""

    name: str
    command: str
    call: str = ""


# These two always run as calls, since the later jobs read their files.
FIRST = [
    Job("train, ComplEx", "ComplEx graph -t 2", "train('ComplEx', 'graph', 'model', epochs=2)"),
    Job("rules mine", "rules mine model -o command.ppr", "mine('model', 'mined.ppr')"),
]
PROGRAM = "program.ppr graph"
JOBS = [
    Job("help", "-h"),
    Job("stats, table", "stats graph.tsv", "load_dataset('graph.tsv')"),
    Job("stats, RDF", "stats graph.nt", "load_dataset('graph.nt')"),
    Job("rdf_to_data", "rdf_to_data.py graph.nt -o converted"),
    *(Job(f"train, {name}", f"{name} graph -t 2", f"train({name!r}, 'graph', epochs=2)") for name in MODELS[1:]),
    Job("train --from", "ComplEx new.tsv --from model", "train('ComplEx', 'new.tsv', from_model='model')"),
    Job("train -t 0", "ComplEx graph model -t 0", "load_model('model').evaluate()"),
    Job("tune", "tune ComplEx graph a --trials 2 -t 2", "tune('ComplEx', 'graph', 'b', trials=2, epochs=2)"),
    Job("load_model", "", "load_model('model')"),
    Job("save", "", "load_model('model').save('copy')"),
    Job("evaluate", "evaluate model --by all", "evaluate('model', by='all')"),
    Job("evaluate, two", "evaluate model model", "compare(['model', 'model'])"),
    Job("predict, one", "predict model {entity} r0 ?", "load_model('model').predict('{entity}', 'r0')"),
    Job("predict, many", "predict model --queries queries.tsv", "load_model('model').predict_many('queries.tsv')"),
    Job("score", "score model triples.tsv", "load_model('model').score('triples.tsv')"),
    Job("complete", "complete model -o new.ttl", "load_model('model').complete()"),
    Job("similar", "similar model {entity}", "load_model('model').similar('{entity}')"),
    Job("export, npz", "export model -o a.npz", "load_model('model').export('b.npz')"),
    Job("export, word2vec", "export model -o a.vec", "load_model('model').export('b.vec')"),
    Job("report", "report model -o a.html", "report('model', 'b.html')"),
    Job("rules alone, evaluate", "evaluate mined.ppr", "evaluate(blend('mined.ppr'))"),
    Job("blend, first use", "", "blend('mined.ppr', 'model').predict('{entity}', 'r0')"),
    Job("blend, evaluate", "evaluate model --rules mined.ppr", "evaluate(blend('mined.ppr', 'model'))"),
    Job(
        "blend, predict many",
        "predict model --rules mined.ppr --queries queries.tsv",
        "blend('mined.ppr', 'model').predict_many('queries.tsv')",
    ),
    Job(
        "blend, score",
        "score model triples.tsv --rules mined.ppr",
        "blend('mined.ppr', 'model').score('triples.tsv')",
    ),
    Job(
        "blend, complete and explain",
        "complete model --rules mined.ppr --explain",
        "(both := blend('mined.ppr', 'model')).explain(both.complete())",
    ),
    Job("rules examples", f"rules examples {PROGRAM} --queries known.examples -o made.examples"),
    Job("rules train", f"rules train {PROGRAM} --examples labelled.examples -o learned.params"),
    Job("rules answer", f"rules answer {PROGRAM} --queries labelled.examples -o solutions.txt"),
    Job("rules evaluate", "rules evaluate solutions.txt --examples labelled.examples"),
    Job("rules train, recursive", "rules train recursive.ppr graph --examples few.examples -o few.params"),
    Job("rules answer, recursive", "rules answer recursive.ppr graph --queries few.examples"),
    Job("rules answer, mined program", "rules answer mined.ppr graph --query maybe_chain({entity},Y)"),
    Job(
        "align and merge",
        "align graph.tsv other.tsv --encoder none --merge merged-a",
        "align('graph.tsv', 'other.tsv', encoder=None).merge('merged-b')",
    ),
    Job(
        "align, ICLEA",
        "align graph.tsv other.tsv --encoder none --method iclea --epochs 1",
        "align('graph.tsv', 'other.tsv', 'iclea', encoder=None, epochs=1).pairs()",
    ),
    Job(
        "extract, syntax",
        "extract text.txt --method syntax",
        "list(GraphGenerator(method='syntax').stream_files('text.txt'))",
    ),
    Job("carb, syntax", "carb gold.tsv --method syntax"),
]
TEXT_JOBS = [
    Job(
        "extract, joint",
        "extract text.txt --model {text_model}",
        "list(GraphGenerator(model='{text_model}').stream_files('text.txt'))",
    ),
    Job(
        "align, encoder",
        "align graph.tsv other.tsv --encoder {text_model} --cache cache-a",
        "align('graph.tsv', 'other.tsv', encoder='{text_model}', cache='cache-b').pairs()",
    ),
]


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


def time_command(line: str, folder: Path) -> Cost:
    words = shlex.split(line)
    script = ROOT / (words.pop(0) if words[0].endswith(".py") else "main.py")
    command = [sys.executable, script, *words]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        notices = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(notices.strip().rpartition("\n")[2])
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def time_call(expression: str, folder: Path) -> Cost:
    names = _api()
    os.chdir(folder)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse what earlier ones freed, unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _peak_megabytes(), time.process_time()
    eval(expression, dict(names))
    return Cost(time.process_time() - start, _peak_megabytes() - before)


@cache
def _api() -> dict:
    sys.path.insert(0, str(ROOT))
    import kgembed

    logging.getLogger("kgembed").setLevel(logging.ERROR)
    return {name: getattr(kgembed, name) for name in kgembed.__all__}


def _peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def cells(measure, template: str, inputs: dict[Path, dict[str, str]]) -> str:
    """Of the last two inputs."""
    try:
        *_, small, large = [measure(template.format(**names), folder) for folder, names in inputs.items()]
    except Exception as error:
        return f"{FAILED} {error} | | |"
    seconds = f"{small.cpu_seconds:.2f} | {large.cpu_seconds:.2f} | {large.cpu_seconds / small.cpu_seconds:.1f}×"
    return f"{seconds} | {small.megabytes:,.0f} → {large.megabytes:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--triples", type=int, default=10_000, help="of the small input (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="PATTERN", help="what to run, such as 'predict|score' or 'call$'")
    parser.add_argument("--text-model", metavar="NAME", help="a Hugging Face model, for the jobs that need one")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sizes = {"warm-up": WARM_UP_TRIPLES, "small": arguments.triples, "large": 10 * arguments.triples}
    print(f"About {sizes['small']:,} and {sizes['large']:,} triples\n")
    print("| Job | Command: small, s | large, s | growth | MB | Call: small, s | large, s | growth | MB |")
    print("|---|" + "--:|" * 8)
    has_failed = False
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:

        def in_pool(expression: str, folder: Path) -> Cost:
            return pool.submit(time_call, expression, folder).result()

        inputs = {}
        for name, size in sizes.items():
            pool.submit(write_inputs, folder := Path(scratch, name), size, arguments.seed).result()
            with (folder / "graph" / "train.txt").open() as train:
                inputs[folder] = {"entity": train.readline().split()[0], "text_model": arguments.text_model}
        for job in (*FIRST, *JOBS, *(TEXT_JOBS if arguments.text_model else ())):
            command = call = BLANK
            if job.call and (job in FIRST or re.search(arguments.only, f"{job.name} call")):
                call = cells(in_pool, job.call, inputs)
            if job.command and re.search(arguments.only, f"{job.name} command"):
                command = cells(time_command, job.command, dict(list(inputs.items())[1:]))
            if (command, call) != (BLANK, BLANK):
                print(f"| {job.name} | {command} | {call} |", flush=True)
            has_failed |= FAILED in command + call
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
