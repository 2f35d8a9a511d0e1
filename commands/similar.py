"""List the entities, or relations, whose vectors are most like a given one's."""

import argparse

from .. import load_model
from .parsing import Parser
from .results import as_records, check_table_output, give_records, model_parser

EXAMPLES = """\
  main.py similar saved_models/ComplEx-UMLS virus
  main.py similar saved_models/ComplEx-UMLS causes --relations --top 3"""


def make_parser() -> Parser:
    parser = model_parser("similar", __doc__, EXAMPLES)
    parser.add_argument("name", help="an entity")
    parser.add_argument("--relations", action="store_true", help="the name is a relation")
    parser.add_argument("-k", "--top", type=int, default=10, metavar="K", help="how many to list (default: 10)")
    return parser


def run(arguments: argparse.Namespace) -> None:
    check_table_output(arguments)
    model = load_model(arguments.model_dir)
    neighbours = model.similar(arguments.name, top=arguments.top, relations=arguments.relations)
    give_records(arguments, as_records(neighbours), ["name", *(["label"] if model.graph.labels else []), "similarity"])
