"""Give the best answers for a missing subject, relation or object."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..prediction.candidates import SLOT_NAMES
from .blend_options import MODEL_HELP, add_blend_options, explanations
from .data_options import add_reading_options, data_options
from .parsing import Parser
from .results import (
    Record,
    as_plain,
    as_records,
    check_table_output,
    give_json,
    give_records,
    model_parser,
    open_model,
    wants_json,
)

if TYPE_CHECKING:
    from ..prediction.predict import Answers, Prediction

EXAMPLES = """\
  main.py predict saved_models/ComplEx-UMLS virus causes '?'
  main.py predict saved_models/ComplEx-UMLS virus '?' cell --top 3 --json
  main.py predict saved_models/ComplEx-UMLS --queries queries.tsv -o answers.tsv
  main.py predict saved_models/ComplEx-UMLS virus causes '?' --rules umls.ppr --explain"""


def make_parser() -> Parser:
    parser = model_parser("predict", __doc__, EXAMPLES, model=MODEL_HELP)
    parser.add_argument("query", nargs="*", metavar="SUBJECT RELATION OBJECT", help="one of the three is ?")
    parser.add_argument("--queries", type=Path, metavar="FILE", help="a table of such queries instead, one a row")
    parser.add_argument("-k", "--top", type=int, default=10, metavar="K", help="answers a query (default: 10)")
    parser.add_argument(
        "--hide", choices=("all", "train", "none"), default="all", help="the known facts to leave out (default: all)"
    )
    parser.add_argument("--candidates", type=Path, metavar="FILE", help="choose among these names, one a line")
    add_blend_options(parser)
    add_reading_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    reading = data_options(arguments)
    _check_call(arguments, reading)
    options = {"top": arguments.top, "hide": arguments.hide, "candidates": _read_candidates(arguments.candidates)}
    check_table_output(arguments, arguments.queries, arguments.candidates)
    model = open_model(arguments)
    labels = ["label"] if model.graph.labels else []
    columns = ["rank", "subject", "relation", "object", *labels, "score", "probability", "known"]

    def records(query: Sequence[str], predictions: Sequence["Prediction"]) -> Iterable[Record]:
        return as_records(predictions, explanations(arguments, model, predictions, SLOT_NAMES[query.index("?")]))

    if not arguments.queries:
        give_records(arguments, records(arguments.query, model.predict(*arguments.query, **options)), columns)
        return
    answers = model.predict_many(arguments.queries, **options, **reading)
    found = ((each, list(records(each.query, each.predictions))) for each in answers)
    if wants_json(arguments):
        give_json(arguments.output, [each._asdict() | {"predictions": list(map(as_plain, own))} for each, own in found])
    else:
        give_records(arguments, _numbered(found), ["query", *columns, "unknown"])


def _check_call(arguments: argparse.Namespace, reading: dict[str, Any]) -> None:
    if arguments.queries:
        if arguments.query:
            raise UsageError("give one query or --queries, not both")
    elif len(arguments.query) != 3 or arguments.query.count("?") != 1:
        raise UsageError("give a subject, a relation and an object, exactly one of them '?' (in quotes, for the shell)")
    elif reading:
        raise UsageError("options for reading a table apply only to --queries")


def _read_candidates(path: Path | None) -> list[str] | None:
    if path is None:
        return None
    from ..data.tables import read_names

    return read_names(path)


def _numbered(found: Iterable[tuple["Answers", list[Record]]]) -> Iterator[Record]:
    """A query without answers still gets a row."""
    for number, (answers, records) in enumerate(found, start=1):
        for record in records or [dict(zip(SLOT_NAMES, answers.query, strict=True))]:
            yield record | {"query": number, "unknown": answers.unknown}
