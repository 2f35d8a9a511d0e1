"""Make training data: find wrong answers to go with known right ones."""

import argparse
from pathlib import Path

from ...progress import log
from ...rules.examples import read_examples, write_examples
from ...rules.negatives import make_examples
from ..parsing import Parser
from .shared import add_program_arguments, give, make_prover

EXAMPLES = "  main.py rules examples topics.ppr words.graph --queries known.examples -o train.examples"


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--queries", type=Path, metavar="FILE", required=True, help="each with its +right answers")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="the .examples file to write")
    parser.add_argument("--params", type=Path, metavar="FILE", help="rank with these weights (default: untrained)")
    add_program_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    known = read_examples(arguments.queries, labelled=True)
    if any(example.wrong for example in known):
        log.info("The wrong answers in %s are not used: new ones are chosen by rank", arguments.queries)
    data = make_examples(make_prover(arguments, arguments.params), known)
    write_examples(arguments.output, data.examples)
    report = (
        "The program reaches {reached:,} of {right_answers:,} right answers (recall {recall:.3f}).\n"
        "Of {queries:,} queries, {dropped_none_reached:,} reach none and {dropped_one_answer:,} have one answer only.\n"
        "Wrote the other {kept:,}, with {negatives:,} wrong answers, to {path}."
    )
    give(arguments, data.as_dict(), report.format(**data.as_dict(), path=arguments.output))
