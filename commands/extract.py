"""Build a graph from English text."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .. import load_dataset
from ..data.files import check_output
from ..data.graph import NamedTriple
from ..data.rdf_output import check_base
from ..data.rdf_terms import DEFAULT_BASE
from ..errors import UsageError
from ..extraction.documents import TextFiles
from ..extraction.generator import GraphGenerator
from ..extraction.linking import read_labels
from ..extraction.output import FORMATS, RDF_FORMATS, format_of, write_triples
from ..extraction.picture import draw_graph
from ..extraction.settings import METHODS
from ..extraction.triples import ExtractedTriple
from ..progress import log
from .data_options import add_reading_options, data_options
from .extraction_options import add_method_options, method_options
from .parsing import Parser, program
from .printing import open_output

EXAMPLES = """\
  main.py extract notes/ -o triples.tsv
  echo "John Lennon is a famous singer." | main.py extract -
  main.py extract news.txt --link-entity labels.tsv -o new-facts.ttl
  main.py extract book.txt -o triples.tsv --picture lennon.svg --around "John Lennon"
  main.py extract book.txt --method attention --model distilbert/distilgpt2 --top-k 2

--encoding applies to the text too. For a table of labels, --columns names the id, the label and the aliases."""


def make_parser() -> Parser:
    parser = Parser("extract", __doc__, EXAMPLES)
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="text files, folders of them, or - for standard input")
    parser.add_argument("--method", default="joint", help=f"{', '.join(METHODS)} (default: joint)")
    parser.add_argument("--model", help="a Hugging Face name, a folder, or FILE.py:CLASS (default: bert)")
    add_method_options(parser)
    links = parser.add_argument_group("linking")
    links.add_argument("--link-entity", metavar="TABLE", help="ids for entities: a table of id, label and aliases")
    links.add_argument("--link-relation", metavar="TABLE", help="the same for relations")
    links.add_argument("--link-graph", metavar="DATASET", help="take both from a graph's labels and names")
    links.add_argument(
        "--linked-only",
        action=argparse.BooleanOptionalAction,
        help="drop triples with an unlinked entity (default: only for the method attention)",
    )
    output = parser.add_argument_group("output")
    output.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    output.add_argument("--format", choices=FORMATS, help="default: by the file's suffix, or tsv")
    output.add_argument("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    output.add_argument("--base", metavar="IRI", help=f"for names in RDF (default: {DEFAULT_BASE})")
    output.add_argument("--picture", type=Path, metavar="FILE.svg", help="draw a part of the graph")
    output.add_argument("--around", action="append", metavar="NAME", help="an entity to draw around; may be repeated")
    output.add_argument("--hops", type=int, default=2, metavar="N", help="how far around (default: 2)")
    add_reading_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    if not arguments.texts and sys.stdin.isatty():
        raise UsageError(f"name a text file or a folder, or - for standard input (see {program()} extract -h)")
    format = arguments.format or format_of(arguments.output)
    texts = TextFiles(arguments.texts or ["-"], data_options(arguments).get("encoding"))
    if arguments.base and format not in RDF_FORMATS:
        raise UsageError("--base applies only to RDF: name an output that ends in .nt or .ttl, or that --format")
    check_base(base := arguments.base or DEFAULT_BASE)
    _check_outputs(arguments, texts)
    options = method_options(arguments) | _link_options(arguments)
    generator = GraphGenerator(method=arguments.method, model=arguments.model, **options)

    tally = _Tally(keeps_names=arguments.picture is not None)
    with open_output(arguments.output) as file:
        write_triples(file, tally.count(generator.stream(texts)), format, base)
    if not tally.total:
        log.warning("found no triples")
    elif arguments.output:
        log.info("Wrote %s triple%s to %s", f"{tally.total:,}", "s" * (tally.total > 1), arguments.output)
    if arguments.picture:
        draw_graph(arguments.picture, tally.names, arguments.around or (), arguments.hops)
        log.info("Drew %s", arguments.picture)


class _Tally:
    def __init__(self, keeps_names: bool) -> None:
        self.total = 0
        self.names: list[NamedTriple] = []
        self._keeps_names = keeps_names

    def count(self, triples: Iterable[ExtractedTriple]) -> Iterator[ExtractedTriple]:
        for each in triples:
            self.total += 1
            if self._keeps_names:
                self.names.append(each.triple)
            yield each


def _check_outputs(arguments: argparse.Namespace, texts: TextFiles) -> None:
    if arguments.picture and arguments.picture.suffix.lower() != ".svg":
        raise UsageError(f"the picture is an SVG file: end its name in .svg, not {arguments.picture.name}")
    if arguments.around and not arguments.picture:
        raise UsageError("--around needs --picture FILE.svg")
    if arguments.hops < 1:
        raise UsageError(f"--hops must be at least 1, not {arguments.hops}")
    taken = [*texts.files, *filter(None, (arguments.link_entity, arguments.link_relation, arguments.link_graph))]
    for path in filter(None, (arguments.output, arguments.picture)):
        check_output(path, map(Path, taken))
        taken.append(path)


def _link_options(arguments: argparse.Namespace) -> dict[str, Any]:
    reading = data_options(arguments)
    graph = None
    if arguments.link_graph:
        from ..data.loading import is_rdf_file

        graph = load_dataset(arguments.link_graph, split=False, **{} if is_rdf_file(arguments.link_graph) else reading)
    tables = {"link_entity": arguments.link_entity, "link_relation": arguments.link_relation}
    labels = {name: read_labels(table, **reading) if table else graph for name, table in tables.items()}
    return labels | {"linked_only": arguments.linked_only}
