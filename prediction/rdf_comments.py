"""New facts as RDF, each below comments that explain it. A reader of the file gets the new facts and nothing else."""

from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path

from ..data.files import replace_file
from ..data.rdf_output import write_ntriples
from ..evaluation.layout import visible
from .complete import NewFact


def write_commented(path: Path, facts: Sequence[NewFact], comments: Iterable[Iterable[str]], base: str) -> None:
    """N-Triples, which is Turtle too."""
    with replace_file(path) as file:
        for fact, lines in zip(facts, comments, strict=True):
            figure = f"score {fact.score:.4g}" if fact.probability is None else f"probability {fact.probability:.3g}"
            file.writelines(f"# {visible(line)}\n" for line in (figure, *lines))
            file.write(statement(fact[:3], base) + "\n\n")


def statement(triple: Sequence[str], base: str) -> str:
    write_ntriples(text := StringIO(), [triple], base=base)
    return text.getvalue().rstrip("\n")
