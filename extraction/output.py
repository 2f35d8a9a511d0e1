"""Extracted triples as a table, JSON or RDF."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from ..data.output import write_csv, write_tsv
from ..data.rdf_output import write_ntriples, write_turtle
from ..data.rdf_terms import DEFAULT_BASE
from ..errors import UsageError, choose
from .triples import ExtractedTriple

RDF_FORMATS = ("nt", "ttl")
FORMATS = ("tsv", "csv", "json", "jsonl", *RDF_FORMATS)


def format_of(path: Path | None) -> str:
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    if suffix not in (*FORMATS, "", "txt"):
        raise UsageError(f"cannot tell the format of {path}: give --format, or end it in .{', .'.join(FORMATS)}")
    return suffix if suffix in FORMATS else "tsv"


def write_triples(
    file: IO[str], triples: Iterable[ExtractedTriple], format: str = "tsv", base: str = DEFAULT_BASE
) -> None:
    """RDF holds the three names alone, as IRIs under `base`."""
    format = choose("format", format, FORMATS)
    records = (json.dumps(each._asdict(), ensure_ascii=False) for each in triples)
    if format == "jsonl":
        file.writelines(record + "\n" for record in records)
    elif format == "json":  # one list, written as it comes
        file.write("[")
        file.writelines(",\n" * (number > 0) + record for number, record in enumerate(records))
        file.write("]\n")
    elif format in RDF_FORMATS:
        (write_ntriples if format == "nt" else write_turtle)(file, (each.triple for each in triples), base=base)
    else:
        (write_tsv if format == "tsv" else write_csv)(file, ExtractedTriple._fields, triples)
