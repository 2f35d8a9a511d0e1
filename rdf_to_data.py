#!/usr/bin/env python3
"""Convert RDF files (Turtle, N-Triples, N-Quads, TriG, RDF/XML, N3, JSON-LD) into a data set folder."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

try:
    from kgembed.commands.data_options import add_rdf_options, add_split_options, data_options
    from kgembed.commands.parsing import Parser, program
    from kgembed.commands.printing import print_json
    from kgembed.data.folders import check_free, write_folder
    from kgembed.data.graph import Graph
    from kgembed.data.loading import graph_from_rdf
    from kgembed.data.rdf import read_rdf
    from kgembed.data.rdf_parsing import SYNTAXES
    from kgembed.data.sources import SPLIT_OPTIONS
    from kgembed.data.splitting import split_as_asked, split_sizes
    from kgembed.data.text import plain_name
    from kgembed.main import run_command
    from kgembed.progress import log
except ImportError as error:
    sys.exit(f"error: {error}")

EXAMPLES = """\
  python3 rdf_to_data.py family.ttl
  python3 rdf_to_data.py facts.nt.gz schema.owl -o my-graph --eval 0.05 --test 0.05 --ignore owl:sameAs"""


def main(words: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(make_parser().parse(list(sys.argv[1:] if words is None else words))))


def make_parser() -> Parser:
    parser = Parser("", __doc__, EXAMPLES, usage="%(prog)s FILE... [-o DIR] [options]")
    parser.prog = "rdf_to_data.py"
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="plain or compressed; their statements are united")
    add("-o", "--output", type=Path, metavar="DIR", help="the folder (default: datasets/ and the first file's name)")
    add("--overwrite", action="store_true", help="replace the data set in that folder")
    add("--syntax", metavar="NAME", help=f"for files whose names do not say: {', '.join(SYNTAXES)}")
    add("--shared-blank-nodes", action="store_true", help="the files are parts of one document, so _:b1 is one node")
    parser.add_json_option("the folder and its counts")
    add_rdf_options(parser)
    add_split_options(parser)
    return parser


def convert(files: Sequence[Path], folder: Path, overwrite: bool = False, **options: Any) -> Graph:
    """Read, split and save. `options` are those of `read_rdf` and `split_sizes`."""
    splitting = {name: options.pop(name) for name in SPLIT_OPTIONS if name in options}
    # What would stop the work is refused before the long read.
    split_sizes(**splitting)
    check_free(folder, overwrite, files)
    data = read_rdf(files, **options)
    graph = split_as_asked(graph_from_rdf(folder.resolve().name, data), **splitting)
    write_folder(graph, folder, overwrite, extra={"literal.txt": data.literals})
    return graph


def _run(arguments: argparse.Namespace) -> None:
    folder = arguments.output or Path("datasets", plain_name(arguments.files[0]).stem)
    options = {"syntax": arguments.syntax, "shared_blank_nodes": arguments.shared_blank_nodes}
    graph = convert(arguments.files, folder, arguments.overwrite, **options, **data_options(arguments))
    if arguments.json:
        print_json({"folder": folder} | graph.counts())
    else:
        print(f"{folder}: {graph.summary()}")
    log.info("To train on it: %s ComplEx %s", program(), shlex.quote(str(folder)))


if __name__ == "__main__":
    sys.exit(main())
