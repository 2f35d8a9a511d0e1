"""Where the rows that a saved model answers with go: to the terminal, a pipe or a file, or out as JSON."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.files import check_output, write_json
from ..data.output import write_table, write_tsv
from ..errors import UsageError
from ..evaluation.layout import visible
from ..progress import log
from ..rules.mining.reasons import explanation_lines
from ..rules.mining.settings import is_program
from .blend_options import open_predictor
from .parsing import Parser
from .printing import print_json

if TYPE_CHECKING:
    from ..prediction.predictor import Predictor

MOST_ALIGNED_ROWS = 1000
EXPLANATION = "explanation"  # the last column, if there is one: a list of reasons

Record = dict[str, Any]


def model_parser(
    command: str, description: str | None, examples: str, formats: str = "TSV or .csv", model: str = "a saved model"
) -> Parser:
    parser = Parser(command, description, examples)
    parser.add_argument("model_dir", help=model)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=f"write to this file, as {formats}")
    parser.add_json_option("the rows")
    return parser


def inputs_of(arguments: argparse.Namespace) -> list[Path]:
    """Beside rules, a data set's file may stand in the model's place."""
    named = [arguments.model_dir, *getattr(arguments, "others", []), getattr(arguments, "rules", None)]
    return [Path(each).expanduser() for each in named if each]


def check_table_output(arguments: argparse.Namespace, *inputs: Path | None) -> None:
    """Refuse an output whose name would misdescribe a table, and all that `check_output` refuses."""
    if arguments.output:
        from ..data.rdf import is_rdf

        check_output(arguments.output, [*filter(None, inputs), *inputs_of(arguments)])
        is_table = arguments.output.suffix.lower() != ".json"
        if is_table and (is_rdf(arguments.output) or is_program(arguments.output)):
            raise UsageError(f"cannot write {arguments.output}: these results are a table; name a .tsv, .csv or .json")


def open_model(arguments: argparse.Namespace) -> "Predictor":
    model = open_predictor(arguments, [arguments.model_dir, *arguments.others])
    if not model.calibration:
        cause = "its run did not finish" if len(model.graph.valid) else "it has no validation triples"
        log.info("This model gives scores and no probabilities: %s", cause)
    return model


def wants_json(arguments: argparse.Namespace) -> bool:
    return arguments.json or bool(arguments.output and arguments.output.suffix.lower() == ".json")


def give_json(output: Path | None, document: Any) -> None:
    if output:
        write_json(output, document, indent=None)
    else:
        print_json(document)


def as_records(rows: Sequence[Any], explanations: Sequence[Any] | None = None) -> Iterable[Record]:
    """Named tuples, each with its reasons if there are explanations."""
    if explanations is None:
        return (row._asdict() for row in rows)
    return (row._asdict() | {EXPLANATION: reasons} for row, reasons in zip(rows, explanations, strict=True))


def as_plain(record: Record) -> Record:
    if EXPLANATION not in record:
        return record
    return record | {EXPLANATION: [reason._asdict() for reason in record[EXPLANATION]]}


def give_records(arguments: argparse.Namespace, records: Iterable[Record], columns: Sequence[str]) -> None:
    """Whole as JSON, or these columns as a table."""
    if wants_json(arguments):
        give_json(arguments.output, list(map(as_plain, records)))
    else:
        columns = [*columns, *[EXPLANATION] * getattr(arguments, "explain", False)]
        give_table(arguments.output, columns, (list(map(record.get, columns)) for record in records))


def give_table(output: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """TSV or CSV. A terminal gets aligned columns, with explanations below their rows."""
    if not output and sys.stdout.isatty() and len(rows := list(rows)) <= MOST_ALIGNED_ROWS:
        _print_aligned(header, list(rows))
        return
    cells = ([_cell(value) for value in row] for row in rows)
    if output:
        write_table(output, header, cells)
    else:
        write_tsv(sys.stdout, header, cells)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    if isinstance(value, list):
        return " | ".join(map(str, value))
    return ",".join(value) if isinstance(value, tuple) else "" if value is None else value


def _print_aligned(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    count = len(header) - (header[-1] == EXPLANATION)
    cells = [[str(_cell(value)) for value in row[:count]] for row in (header, *rows)]
    texts = [[text if text.isprintable() else repr(text) for text in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for line, row in zip(texts, (header, *rows), strict=True):
        print("  ".join(map(str.ljust, line, widths)).rstrip())
        if isinstance(row[-1], list):
            print(*(f"    {visible(each)}" for each in explanation_lines(row[-1])), sep="\n")
