"""Give each triple of a table its score and its probability of being true."""

import argparse
from pathlib import Path

from .blend_options import MODEL_HELP, add_blend_options, explanations
from .data_options import add_reading_options, data_options
from .parsing import Parser
from .results import as_records, check_table_output, give_records, model_parser, open_model

EXAMPLES = "  main.py score saved_models/ComplEx-UMLS triples.tsv -o scores.csv"
COLUMNS = ("subject", "relation", "object", "score", "probability", "known", "unknown")


def make_parser() -> Parser:
    parser = model_parser("score", __doc__, EXAMPLES, model=MODEL_HELP)
    parser.add_argument("triples", type=Path, help="a table of triples; each row gets one row of output, in order")
    add_blend_options(parser)
    add_reading_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    check_table_output(arguments, arguments.triples)
    model = open_model(arguments)
    scored = model.score(arguments.triples, **data_options(arguments))
    give_records(arguments, as_records(scored, explanations(arguments, model, scored)), COLUMNS)
