"""Evaluate a saved model, mined rules or their blend in detail, or compare several models."""

import argparse
from pathlib import Path
from typing import Any

from .. import compare
from ..data.graph import SPLITS
from ..errors import choose
from ..evaluation.breakdowns import BREAKDOWNS
from ..evaluation.intervals import RESAMPLES
from ..evaluation.layout import STYLES
from ..progress import log
from ..reporting.tables import comparison_tables, evaluation_tables, remarks
from .blend_options import MODEL_HELP, add_blend_options, open_predictor, uses_rules
from .data_options import add_rdf_options, add_reading_options, data_options
from .parsing import Parser
from .printing import print_json

USAGE = "main.py evaluate MODEL_DIR [MODEL_DIR ...] [options]"
EXAMPLES = """\
  main.py evaluate saved_models/ComplEx-kinship --by relation,kind
  main.py evaluate saved_models/ComplEx-kinship --file new-facts.tsv --json
  main.py evaluate saved_models/*-kinship* --format latex    mean and deviation of runs that differ only in --seed
  main.py evaluate saved_models/*-kinship --rules kinship.ppr    one blend of these models and the rules"""


def make_parser() -> Parser:
    parser = Parser("evaluate", __doc__, EXAMPLES, USAGE)
    parser.add_argument("model_dirs", metavar="MODEL_DIR", nargs="+", help=MODEL_HELP)
    triples = parser.add_mutually_exclusive_group()
    triples.add_argument("--split", metavar="NAME", help=f"{', '.join(SPLITS)} (default: test)")
    triples.add_argument("--file", type=Path, help="evaluate the triples of this table or RDF file")
    parser.add_argument("--by", action="append", metavar="A,B", help=f"break down by {', '.join(BREAKDOWNS)} or all")
    parser.add_argument(
        "--filtered", action=argparse.BooleanOptionalAction, default=True, help="leave other known answers out"
    )
    parser.add_argument(
        "--bootstrap", type=int, default=RESAMPLES, metavar="N", help=f"resamples (default: {RESAMPLES}; 0: none)"
    )
    parser.add_argument("--sample", type=int, metavar="N", help="rank at most N triples, drawn at random")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", metavar="NAME", help=f"{', '.join(STYLES)} (default: text; markdown for several)")
    output.add_argument("--json", action="store_true", help="print all figures as JSON")
    add_blend_options(parser, more_models=False, explains=False)
    add_reading_options(parser)
    add_rdf_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..reporting.evaluation import Evaluator

    folders = arguments.model_dirs
    is_one = len(folders) == 1 or arguments.blend or uses_rules(arguments, folders)
    style = choose("format", arguments.format or ("text" if is_one else "markdown"), STYLES)
    triples = arguments.file or choose("split", arguments.split or "test", SPLITS)
    options = {name: getattr(arguments, name) for name in ("filtered", "bootstrap", "sample")} | data_options(arguments)
    if arguments.by:
        options["by"] = ",".join(arguments.by).split(",")

    document: dict[str, Any]
    if is_one:
        document = Evaluator.of(triples, **options)(open_predictor(arguments, folders))
        tables, notes = evaluation_tables(document), remarks(document)
    else:
        rows = compare(folders, triples, **options)
        document, tables = {"rows": rows}, comparison_tables(rows)
        notes = [f"{row['name']}: {note}" for row in rows for note in remarks(row["runs"][0], only_ranks=True)]
    if arguments.json:
        print_json(document)
    else:
        print("\n\n".join(table.render(style) for table in tables.values()))
    for note in notes:
        log.info("%s", note)
