"""Describe a graph: counts, degrees, kinds of relation, unseen names and leakage."""

import argparse
from collections.abc import Iterator
from typing import Any

from ..data.sources import SPLIT_OPTIONS, load_source
from ..data.statistics import describe
from ..errors import UsageError
from ..evaluation.layout import Table, visible
from ..progress import log
from .data_options import add_data_options, data_options
from .parsing import Parser
from .printing import print_json

EXAMPLES = """\
  main.py stats WN18
  main.py stats facts.csv --json
  main.py stats facts.csv --test 0.2    a single file is split only if a split option is given"""


def make_parser() -> Parser:
    parser = Parser("stats", __doc__, EXAMPLES, "main.py stats SOURCE [--json] [options]")
    parser.add_argument("source", metavar="SOURCE", help="a benchmark's name, a folder, a table or an RDF file")
    parser.add_json_option("every figure of every relation")
    parser.add_argument("-k", "--top", type=int, default=50, metavar="N", help="relations to list (default: 50)")
    add_data_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise UsageError(f"--top must be at least 0, not {arguments.top}")
    options = data_options(arguments)
    loaded = load_source(
        arguments.source, **options if set(options) & set(SPLIT_OPTIONS) else options | {"split": False}
    )
    stats = describe(loaded.graph, loaded.duplicates)
    if arguments.json:
        print_json(stats)
    else:
        print(*_lines(stats, arguments.top), sep="\n")
    if stats["warning"]:
        log.warning("%s", stats["warning"])


def _lines(stats: dict[str, Any], top: int) -> Iterator[str]:
    degrees, relations = stats["degrees"], stats["by_relation"]
    yield f"{stats['name']}: " + _counts(stats, "entities", "relations", "triples")
    yield _counts(stats, "duplicates", "self_loops", "false_triples", "labels", "axioms")
    yield (
        f"degrees: {degrees['min']:,} to {degrees['max']:,}, median {degrees['median']:,g}, "
        f"mean {degrees['mean']:,.1f}; {degrees['used_once']:,} entities occur once"
    )
    yield "hubs: " + ", ".join(f"{_shown(name)} ({degree:,})" for name, degree in degrees["hubs"].items())
    yield "kinds of relation: " + _counts(stats["kinds"], *stats["kinds"])
    if stats["leakage"]:
        yield ""
        yield _splits_table(stats).render()
    if top:
        header = ["relation", "triples", "probability", "density", "kind", "symmetry", "inverse"]
        yield ""
        yield Table(header, list(map(_relation_row, relations[:top]))).render()
        if len(relations) > top:
            yield f"and {len(relations) - top:,} rarer relations (see --top or --json)"


def _splits_table(stats: dict[str, Any]) -> Table:
    titles = {
        "splits": {"triples": "triples", "entities": "entities", "relations": "relations"},
        "unseen": {
            "entities": "entities that train lacks",
            "relations": "relations that train lacks",
            "triples": "triples with such a name",
        },
        "leakage": {
            "in_train": "also in train",
            "in_valid": "also in valid",
            "inverse_in_train": "inverse in train",
            "symmetric_in_train": "symmetric, mirror in train",
        },
    }
    splits = ["train", *stats["leakage"]]
    rows = [
        [title, *(f"{stats[part][split][key]:,}" if split in stats[part] else "" for split in splits)]
        for part, keys in titles.items()
        for key, title in keys.items()
    ]
    return Table(["", *splits], rows)


def _relation_row(relation: dict[str, Any]) -> list[str]:
    inverses = ["itself"] * relation["symmetric"] + [_shown(name) for name in relation["inverses"]]
    return [
        _shown(relation["name"]),
        f"{relation['triples']:,}",
        f"{relation['probability']:.4f}",
        f"{relation['density']:.2g}",
        relation["kind"],
        f"{relation['symmetry']:.2f}",
        ", ".join(inverses[:2]) + (f" and {len(inverses) - 2} more" if len(inverses) > 2 else ""),
    ]


def _counts(values: dict[str, Any], *keys: str) -> str:
    return ", ".join(f"{values[key]:,} {key.replace('_', ' ')}" for key in keys)


def _shown(name: str) -> str:
    """On one line, with nothing for the terminal to act on. The end of a long IRI says the most."""
    name = visible(name)
    return name if len(name) <= 60 else "..." + name[-57:]
