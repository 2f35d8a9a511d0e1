"""Score language models by the triples that they extract from CaRB's sentences."""

import argparse
from dataclasses import asdict
from pathlib import Path

from ..extraction.carb import HALVES, read_gold
from ..extraction.comparison import compare_models
from ..extraction.settings import METHODS
from .extraction_options import add_method_options, method_options
from .parsing import Parser
from .printing import print_json

EXAMPLES = """\
  main.py carb dev.tsv
  main.py carb dev.tsv bert distilbert/distilgpt2 my_model.py:MyModel --method attention

The gold file is data/gold/dev.tsv of https://github.com/dair-iitd/CaRB, or any other in its form."""

_HEADER = f"{'method':<10}{'precision':>10}{'recall':>8}{'F1':>7}{'AUC':>7}{'F1 of all':>11}{'triples':>9}  model"


def make_parser() -> Parser:
    parser = Parser("carb", __doc__, EXAMPLES)
    parser.add_argument("gold", type=Path, help="a line for each tuple: sentence, relation and arguments, between tabs")
    parser.add_argument("models", nargs="*", metavar="MODEL", help="as for extract --model (default: bert)")
    parser.add_argument("--half", choices=HALVES, default="all", help="of the sentences (default: all)")
    parser.add_argument("--method", action="append", help=f"{', '.join(METHODS)}; may be repeated (default: all)")
    parser.add_json_option("the scores")
    add_method_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    gold = read_gold(arguments.gold, arguments.half)
    models, methods = arguments.models or ["bert"], arguments.method or METHODS
    results = compare_models(gold, models, methods, **method_options(arguments))
    if arguments.json:
        scores = [{"method": method, "model": model, **asdict(score)} for method, model, score in results]
        print_json({"sentences": len(gold), "scores": scores})
        return
    for number, (method, model, score) in enumerate(results):
        if number == 0:
            print(_HEADER)
        print(
            f"{method:<10}{100 * score.precision:>10.1f}{100 * score.recall:>8.1f}{100 * score.f1:>7.1f}"
            f"{100 * score.auc:>7.1f}{100 * score.f1_of_all:>11.1f}{score.predictions:>9}  {model or '-'}",
            flush=True,
        )
