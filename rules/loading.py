"""From the files and data sets that a user names to a program."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..data.graph import Graph
from ..data.sources import load_graph
from ..data.text import plain_name
from ..errors import KgembedError, UsageError, flag
from ..prediction.stored_graph import holds_graph, read_graph
from ..progress import log
from .fact_files import FACT_READERS, Fact
from .facts import Facts, Features, weight_of
from .lines import read_lines
from .program import Program
from .syntax import parse_program
from .terms import Clause, Goal, feature_name

ANY_TRIPLE = "triple"  # triple(S,P,O) holds for each triple of a data set, beside P(S,O)

_OPTIONS_FOR = {".params": "--params", ".queries": "--queries", ".examples": "--queries or --examples"}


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
        elif suffix in FACT_READERS:
            plugin, read = FACT_READERS[suffix]
            _add_facts(facts, path, feature_name("db", (plugin, Path(plain_name(path)).name)), read(path))
        elif suffix in _OPTIONS_FOR:
            raise UsageError(f"{path} holds neither clauses nor facts: put {_OPTIONS_FOR[suffix]} before it")
        elif holds_graph(path):
            _add_graph(facts, read_graph(path), splits)
        else:
            _add_graph(facts, load_graph(source, split=False, **reading_options), splits)
            unused_options.clear()
    for option in unused_options:
        raise UsageError(f"{flag(option)} does not apply: it is for tables and RDF, and none is named")
    return Program(clauses, facts)


def _add_graph(facts: Facts, graph: Graph, splits: Sequence[str]) -> None:
    fact = Features(((feature_name("db", ("Dataset", graph.name)), 1.0),))
    triples = [triple for split in splits for triple in graph.decode(graph.split(split))]
    facts.table((ANY_TRIPLE, 3)).update(dict.fromkeys(triples, fact))
    tables = {relation: facts.table((relation, 2)) for relation in dict.fromkeys(triple[1] for triple in triples)}
    for subject, relation, object_ in triples:
        tables[relation].setdefault((subject, object_), fact)
    log.info("%s: %s facts from %s", graph.name, f"{len(triples):,}", " and ".join(splits))


def _add_facts(facts: Facts, path: Path, feature: str, rows: Iterable[Fact]) -> None:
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
