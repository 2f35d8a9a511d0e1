"""Rank the answers to queries."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from ...errors import UsageError
from ...progress import log
from ...rules.calibration import Calibration
from ...rules.examples import Example, read_examples
from ...rules.metrics import measure
from ...rules.solutions import Solution
from ..parsing import Parser
from ..printing import open_output, print_json
from ..results import wants_json
from .shared import add_program_arguments, add_unlabelled_argument, make_prover, metrics_table

EXAMPLES = """\
  main.py rules answer family.ppr family.cfacts --query 'uncle(ann,X)' --proofs 3
  main.py rules answer topics.ppr words.graph --queries test.examples --params topics.params"""


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--queries", type=Path, metavar="FILE", help="a query a line; with labels, metrics follow")
    parser.add_argument("--query", action="append", default=[], help="a query, such as 'uncle(ann,X)'")
    parser.add_argument("--params", type=Path, metavar="FILE", help="weights from `rules train`")
    parser.add_argument("--unnormalized", action="store_true", help="do not rescale a query's scores to sum to 1")
    parser.add_argument(
        "--calibrate", type=Path, metavar="FILE", help="give probabilities, fitted to these held-out labelled examples"
    )
    parser.add_argument("--proofs", type=int, default=0, metavar="K", help="show the best proof of the top K answers")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here instead of to standard output")
    add_unlabelled_argument(parser)
    add_program_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.queries and not arguments.query:
        raise UsageError("give --queries FILE or --query GOAL")
    if arguments.calibrate and arguments.unnormalized:
        raise UsageError("--calibrate replaces the scores with probabilities, so --unnormalized does not apply")
    if arguments.proofs < 0:
        raise UsageError(f"--proofs must be at least 0, not {arguments.proofs}")
    examples = read_examples(arguments.queries) if arguments.queries else []
    examples += [Example.parse(text, "--query") for text in arguments.query]
    prover = make_prover(arguments, arguments.params)
    normalized = not (arguments.unnormalized or arguments.calibrate)
    solutions: Iterable[Solution] = prover.answer_all(examples, normalized, arguments.proofs)
    if arguments.calibrate:
        held_out = read_examples(arguments.calibrate, labelled=True)
        solutions = map(Calibration.fit(held_out, prover.answer_all(held_out, normalized=False)).apply, solutions)

    is_labelled = any(example.right for example in examples)
    kept, metrics, as_json = [], None, wants_json(arguments)
    with open_output(arguments.output) as file:
        for number, solution in enumerate(solutions, start=1):
            if not as_json:
                file.writelines(solution.lines(number))
            if as_json or is_labelled:
                kept.append(solution)
        if is_labelled:
            metrics = measure(examples, (solution.scores for solution in kept), arguments.unlabelled_wrong)
        if as_json:
            print_json({"solutions": [solution.as_dict() for solution in kept], "metrics": metrics}, file)
    if metrics and not as_json:
        log.info("%s", metrics_table({"answers": metrics}))
