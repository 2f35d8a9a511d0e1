"""From the files and data sets that a user names to a program."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..data.graph import Graph
from ..data.sources import load_graph
from ..data.text import plain_name
from ..errors import KgembedError, UsageError
from ..prediction.stored_graph import holds_graph, read_graph
from ..progress import log
from .facts import Facts, Features, Row, weight_of
from .lines import content_lines, read_lines, read_number, split_fields
from .program import Program
from .syntax import parse_facts, parse_program
from .terms import WEIGHTED, Clause, Goal, feature_name

ANY_TRIPLE = "triple"  # triple(S,P,O) holds for each triple of a data set, beside P(S,O)

_Fact = tuple[int, str, Row, float]  # line, predicate, arguments, weight


def load_program(
    sources: Iterable[str | Path | Graph], splits: Sequence[str] = ("train",), **reading_options: Any
) -> Program:
    """A file's suffix tells what it holds. Anything else is a data set or a model, whose `splits` become facts."""
    clauses: list[Clause] = []
    facts = Facts()
    unused_options = list(reading_options)
    distinct = {each if isinstance(each, Graph) else Path(each).resolve(): each for each in sources}
    for source in distinct.values():
        if isinstance(source, Graph):
            _add_graph(facts, source, splits)
            continue
        path = Path(source)
        suffix = Path(plain_name(path)).suffix.lower()
        if suffix in (".ppr", ".rules"):
            clauses += parse_program("\n".join(read_lines(path)), str(path), older=suffix == ".rules")
        elif suffix in _FACT_READERS:
            plugin, read = _FACT_READERS[suffix]
            _add_facts(facts, path, feature_name("db", (plugin, Path(plain_name(path)).name)), read(path))
        elif suffix in _OPTIONS_FOR:
            raise UsageError(f"{path} holds neither clauses nor facts: put {_OPTIONS_FOR[suffix]} before it")
        elif holds_graph(path):
            _add_graph(facts, read_graph(path), splits)
        else:
            _add_graph(facts, load_graph(source, split=False, **reading_options), splits)
            unused_options.clear()
    for option in unused_options:
        raise UsageError(f"--{option.replace('_', '-')} does not apply: it is for tables and RDF, and none is named")
    return Program(clauses, facts)


def _add_graph(facts: Facts, graph: Graph, splits: Sequence[str]) -> None:
    fact = Features(((feature_name("db", ("Dataset", graph.name)), 1.0),))
    triples = [triple for split in splits for triple in graph.decode(graph.split(split))]
    facts.table((ANY_TRIPLE, 3)).update(dict.fromkeys(triples, fact))
    tables = {relation: facts.table((relation, 2)) for relation in dict.fromkeys(triple[1] for triple in triples)}
    for subject, relation, object_ in triples:
        tables[relation].setdefault((subject, object_), fact)
    log.info("%s: %s facts from %s", graph.name, f"{len(triples):,}", " and ".join(splits))


def _add_facts(facts: Facts, path: Path, feature: str, rows: Iterable[_Fact]) -> None:
    """A fact that is given twice counts once."""
    fact_with = cache(lambda weight: Features(((feature, weight),)))
    first_lines: dict[str, dict[int, int]] = {}  # predicate -> number of arguments -> line
    tables = {}
    for line, predicate, row, weight in rows:
        if (signature := (predicate, len(row))) not in tables:
            tables[signature] = facts.table(signature)
            first_lines.setdefault(predicate, {})[len(row)] = line
        fact = fact_with(weight)
        earlier = tables[signature].setdefault(row, fact)
        if earlier is not fact and weight_of(earlier) != weight:
            weights = f"the weight {weight:g} here, but {weight_of(earlier):g} before"
            raise KgembedError(f"{path}, line {line}: {Goal(predicate, row)} has {weights}")
    if not tables:
        log.warning("%s holds no facts", path)
    for predicate, lines in first_lines.items():
        for (arity, line), (other_arity, other_line) in pairwise(lines.items()):
            message = "%s, line %s: %s/%s is another predicate than %s/%s of line %s"
            log.warning(message, path, other_line, predicate, other_arity, predicate, arity, line)


def _read_facts(path: Path) -> Iterator[_Fact]:
    for number, line in content_lines(path):
        for goal in parse_facts(line, f"{path}, line {number}"):
            yield _fact(path, number, goal.predicate, tuple(map(str, goal.arguments)))


def _read_cfacts(path: Path) -> Iterator[_Fact]:
    for number, line in content_lines(path):
        fields = split_fields(line)
        if "" in fields or (len(fields) == 1 and not fields[0].isidentifier()):
            raise KgembedError(f"{path}, line {number}: expected a predicate and its arguments, one tab between each")
        yield _fact(path, number, fields[0], tuple(fields[1:]))


def _fact(path: Path, number: int, predicate: str, row: Row) -> _Fact:
    if predicate.endswith(WEIGHTED) and row:
        return number, predicate[:-1], row[:-1], read_number(row[-1], f"{path}, line {number}: the weight")
    return number, predicate, row, 1.0


def _read_edges(path: Path) -> Iterator[_Fact]:
    for number, line in content_lines(path):
        fields = split_fields(line)
        if len(fields) not in (3, 4) or "" in fields:
            expected = "a predicate, a source, a target and perhaps a weight, one tab between each"
            raise KgembedError(f"{path}, line {number}: expected {expected}")
        weight = read_number(fields[3], f"{path}, line {number}: the weight") if len(fields) == 4 else 1.0
        if weight <= 0:
            raise KgembedError(f"{path}, line {number}: the weight must be above 0, not {fields[3]}")
        yield number, fields[0], (fields[1], fields[2]), weight


def _read_sparse(folder: Path) -> Iterator[_Fact]:
    names_of = cache(lambda kind: _read_names(folder / f"{kind}.i"))
    listing = folder / "sparseIndex.txt"
    for number, matrix in content_lines(listing):
        if len(parts := matrix.strip().rsplit("_", 2)) != 3:
            raise KgembedError(f"{listing}, line {number}: expected predicate_rowtype_columntype, not {matrix!r}")
        predicate, sources, targets = parts[0], names_of(parts[1]), names_of(parts[2])
        stem = folder / matrix.strip()
        columns = _read_indices(Path(f"{stem}.colIndex"), len(targets))
        offsets = _read_indices(Path(f"{stem}.rowOffset"), len(columns) + 1)
        sizes = _read_indices(Path(f"{stem}.rce"), 2**63)
        if sizes[::2] != [len(offsets), len(columns)] or len(offsets) > len(sources):
            found = f"{len(offsets)} rows, {len(sources)} names for them and {len(columns)} entries"
            raise KgembedError(f"{stem}.rce: {sizes} as rows, columns and entries does not fit the files' {found}")
        if offsets != sorted(offsets) or any(offsets[:1]):
            raise KgembedError(f"{stem}.rowOffset: the offsets must start at 0 and never fall")
        for source, (start, stop) in zip(sources, pairwise([*offsets, len(columns)]), strict=False):
            yield from ((number, predicate, (source, targets[column]), 1.0) for column in columns[start:stop])


def _read_names(path: Path) -> list[str]:
    """A name's number is its line's, so no line is skipped as a comment."""
    return [line.strip(" \t") for line in "\n".join(read_lines(path)).rstrip().split("\n")]


def _read_indices(path: Path, limit: int) -> list[int]:
    indices = []
    for number, line in content_lines(path):
        if not line.strip().isdecimal() or int(line) >= limit:
            raise KgembedError(f"{path}, line {number}: expected a whole number below {limit}, not {line!r}")
        indices.append(int(line))
    return indices


# The plugins' names are part of the features' names in params files.
_FACT_READERS: dict[str, tuple[str, Callable[[Path], Iterator[_Fact]]]] = {
    ".facts": ("FactsPlugin", _read_facts),
    ".cfacts": ("FactsPlugin", _read_cfacts),
    ".graph": ("LightweightGraphPlugin", _read_edges),
    ".sparse": ("SparseGraphPlugin", _read_sparse),
}
_OPTIONS_FOR = {".params": "--params", ".queries": "--queries", ".examples": "--queries or --examples"}
