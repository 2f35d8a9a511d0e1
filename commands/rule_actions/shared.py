"""The arguments and printing that the actions on logic programs share."""

import argparse
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...data.graph import SPLITS
from ...errors import choose
from ...evaluation.layout import Table
from ...rules.loading import load_program
from ...rules.params import Params
from ...rules.prover import METHODS, Prover, WalkSettings
from ..data_options import add_rdf_options, add_reading_options, data_options
from ..parsing import Parser
from ..printing import print_json

_COLUMNS = {
    "map": "MAP",
    "mrr": "MRR",
    "auc": "AUC",
    "recall": "recall",
    "p@1": "P@1",
    "p@10": "P@10",
    "hits@10": "Hits@10",
    "accuracy": "accuracy",
    "pooled_map": "pooled MAP",
    "pooled_auc": "pooled AUC",
}


def add_program_arguments(parser: Parser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="clauses (.ppr, .rules), facts (.facts, .cfacts, .graph, .sparse), or a data set whose triples are facts",
    )
    walk = parser.add_argument_group("the walk")
    walk.add_argument("--eps", type=float, help="push's threshold (default: 1e-4, and lower where a query needs it)")
    walk.add_argument("--alpha", type=float, help="probability of a restart at each step (default: 0.1)")
    walk.add_argument("--method", choices=METHODS, help="push (the default) or power iteration")
    walk.add_argument("--depth", type=int, help="steps of power iteration (default: 20)")
    parser.add_argument(
        "--splits",
        type=lambda names: [choose("split", name, SPLITS) for name in names.split(",")],
        default=["train"],
        help="the splits of a data set that become facts, such as train,valid (default: train)",
    )
    add_reading_options(parser)
    add_rdf_options(parser)


def add_unlabelled_argument(parser: Parser) -> None:
    parser.add_argument("--unlabelled-wrong", action="store_true", help="metrics count unlabelled answers as wrong")


def make_prover(arguments: argparse.Namespace, params: Path | None) -> Prover:
    settings = WalkSettings(**given_settings(arguments, WalkSettings))
    program = load_program(arguments.files, arguments.splits, **data_options(arguments))
    return Prover(program, Params.load(params) if params else None, settings)


def given_settings(arguments: argparse.Namespace, settings: type) -> dict[str, Any]:
    return {each.name: value for each in fields(settings) if (value := getattr(arguments, each.name)) is not None}


def metrics_table(rows: Mapping[str, Mapping[str, float | None]]) -> str:
    def cells(metrics: Mapping[str, float | None]) -> list[str]:
        return [
            f"{metrics['queries']:,}",
            *("-" if metrics[key] is None else f"{metrics[key]:.4f}" for key in _COLUMNS),
        ]

    return Table(["", "queries", *_COLUMNS.values()], [[name, *cells(each)] for name, each in rows.items()]).render()


def give(arguments: argparse.Namespace, document: Any, text: str) -> None:
    """The document with --json, and otherwise the text."""
    if arguments.json:
        print_json(document)
    else:
        print(text)
