"""Measure saved answers against labelled examples."""

import argparse
from pathlib import Path

from ...rules.examples import read_examples
from ...rules.metrics import measure
from ...rules.solutions import saved_scores
from ..parsing import Parser
from .shared import add_unlabelled_argument, give, metrics_table

EXAMPLES = "  main.py rules evaluate solutions.txt --examples test.examples"


def add_arguments(parser: Parser) -> None:
    parser.add_argument("solutions", type=Path, help="a file in the solutions format")
    parser.add_argument("--examples", type=Path, metavar="FILE", required=True, help="queries with labelled answers")
    add_unlabelled_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    examples = read_examples(arguments.examples, labelled=True)
    metrics = measure(examples, saved_scores(arguments.solutions, examples), arguments.unlabelled_wrong)
    give(arguments, metrics, metrics_table({"answers": metrics}))
