"""Write one HTML page on a saved model: curves, results, calibration, a map and sample predictions."""

import argparse

from .. import report
from ..data.graph import SPLITS
from ..progress import log
from .parsing import Parser
from .printing import print_json

EXAMPLES = "  main.py report saved_models/ComplEx-kinship -o kinship.html"


def make_parser() -> Parser:
    parser = Parser("report", __doc__, EXAMPLES)
    parser.add_argument("model_dir", metavar="MODEL_DIR", help="a folder that training wrote")
    parser.add_argument("-o", "--output", metavar="FILE", help="the page (default: report.html in MODEL_DIR)")
    parser.add_argument("--split", metavar="NAME", help=f"{', '.join(SPLITS)} (default: test, or else valid)")
    parser.add_json_option("the page's path")
    return parser


def run(arguments: argparse.Namespace) -> None:
    path = report(arguments.model_dir, arguments.output, split=arguments.split)
    log.info("Wrote %s", path)
    if arguments.json:
        print_json({"path": path})
