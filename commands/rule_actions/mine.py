"""Learn rules, with their confidences, from a graph's training triples."""

import argparse
from pathlib import Path
from typing import Any

from ... import blend, mine
from ...data.model_files import default_paths
from ...progress import log
from ...rules.mining.settings import MiningSettings
from ..data_options import add_data_options, data_options
from ..parsing import Parser, duration, program
from ..printing import MetricsTable, print_json
from .shared import given_settings

EXAMPLES = """\
  main.py rules mine kinship -o kinship.ppr --evaluate
  main.py rules mine saved_models/ComplEx-UMLS -o umls.ppr     from the very triples that this model learned
  main.py predict saved_models/ComplEx-UMLS virus causes '?' --rules umls.ppr --explain"""


def add_arguments(parser: Parser) -> None:
    parser.add_argument("dataset", help="a benchmark, a folder of splits, a table or RDF file, or a saved model")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="the program (default: saved_models/rules-DATASET.ppr)"
    )
    parser.add_argument("--evaluate", action="store_true", help="then rank valid and test with the rules alone")
    add, default = parser.add_argument_group("mining").add_argument, MiningSettings
    add(
        "--time",
        type=duration,
        dest="seconds",
        metavar="TIME",
        help=f"search at most this long: 90s, 20m or 1.5h (default: {default.seconds}s)",
    )
    add("--max-length", type=int, metavar="N", help="goals in a path (default: 3, and up to 5 in a sparse graph)")
    add("--max-rules", type=int, metavar="N", help=f"keep the best N (default: {default.max_rules:,})")
    add("--constants", action=argparse.BooleanOptionalAction, help="rules that name entities too (default: yes)")
    add("--seed", type=int, metavar="N", help=f"of the samples (default: {default.seed})")
    add("--threads", type=int, metavar="N", help="default: one for each core")
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    options = given_settings(arguments, MiningSettings) | data_options(arguments)
    rules = mine(arguments.dataset, arguments.output, **options)
    if not arguments.output:
        rules.save(next(path for path in default_paths(f"rules-{rules.graph.name}", ".ppr") if not path.exists()))
    report: dict[str, Any] = rules.counts() | {"path": str(rules.path)}
    if not arguments.json:
        print(
            "Wrote {rules:,} rules to {path}: {paths:,} paths, and {with_constants:,} with constants.".format(**report)
        )
    splits = [split for split in ("valid", "test") if len(rules.graph.split(split))]
    if arguments.evaluate and splits:
        alone, table = blend(rules), MetricsTable()
        for split in splits:
            report[split] = alone.evaluate(split)
            if not arguments.json:
                table.add(split, None, report[split])
    elif arguments.evaluate:
        log.warning("%s has no valid or test triples to rank", rules.graph.name)
    elif len(rules.graph.test):
        log.info("To rank test with them: %s evaluate %s", program(), rules.path)
    if arguments.json:
        print_json(report)
