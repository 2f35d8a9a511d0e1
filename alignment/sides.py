"""One of the two graphs, with what it says of its entities in words."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..data.folders import find_file
from ..data.graph import SPLITS, Graph, NamedTriple
from ..data.labels import LabelRow, first_labels, read_label_rows
from ..data.loading import graph_from_rdf, is_rdf_file
from ..data.naming import readable
from ..data.rdf import LABEL_RELATIONS, read_rdf
from ..data.rdf_terms import RDFS, SKOS
from ..data.sources import RDF_OPTIONS, TABLE_OPTIONS, load_graph, options_among
from ..data.tables import read_table
from ..data.text import plain_name
from ..data.vocabulary import UNKNOWN, normalise
from ..errors import KgembedError, UsageError
from ..progress import log

_SCHEMA = ("https://schema.org/", "http://schema.org/")
ALIAS_RELATIONS = {*LABEL_RELATIONS, SKOS + "altLabel", *(each + "alternateName" for each in _SCHEMA)}
DESCRIPTION_RELATIONS = {
    RDFS + "comment",
    SKOS + "definition",
    "http://dbpedia.org/ontology/abstract",
    *(each + "description" for each in (*_SCHEMA, "http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/")),
}


@dataclass(frozen=True, eq=False)
class Side:
    """The mappings are by an entity's name in the graph. Its label is in `graph.labels`."""

    graph: Graph
    descriptions: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, list[str]] = field(default_factory=dict)
    translations: dict[str, str] = field(default_factory=dict)  # spelled like the other side's labels
    attributes: list[NamedTriple] = field(default_factory=list)  # (entity, predicate, value)

    def __len__(self) -> int:
        return len(self.graph.entities)

    @cached_property
    def entity_texts(self) -> list[str]:
        return [self._text(name) for name in self.graph.entities]

    @cached_property
    def relation_texts(self) -> list[str]:
        return [self._text(name) for name in self.graph.relations]

    @cached_property
    def description_texts(self) -> list[str]:
        return [" ".join(self.descriptions.get(name, "").split()) for name in self.graph.entities]

    def _text(self, name: str) -> str:
        return " ".join(self.graph.labels.get(name, "").replace("_", " ").split()) or readable(name)


def load_side(source: Any, labels: Any = None, labels_encoding: str | None = None, **options: Any) -> Side:
    """Any source of `load_graph`, or a Graph. A single file is not split. `labels` is a table or a mapping."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if isinstance(source, Graph):
        side = Side(source)
    elif path and path.is_file() and is_rdf_file(path):
        data = read_rdf([path], **options)
        side = _with_literals(graph_from_rdf(plain_name(path).stem, data), data.literals.rows())
    elif path and path.is_dir() and find_file(path, "train"):
        side = _with_literals(load_graph(path, **options), _folder_literals(path, options))
        if table := find_file(path, "labels"):
            side = _with_labels(side, _read_labels(table, options.get("encoding")))
    else:
        side = Side(load_graph(source, split=False, **options))
    if labels is None:
        return side
    rows = _label_rows(labels) if isinstance(labels, Mapping) else _read_labels(labels, labels_encoding)
    _check_labelled(side.graph, [row.id for row in rows], labels if isinstance(labels, str | Path) else "the labels")
    return _with_labels(side, rows)


def options_for(source: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the reading options that can apply to this source."""
    if isinstance(source, Graph):
        return {}
    if isinstance(source, str | os.PathLike):
        source = find_file(Path(source).expanduser(), "train") or source
    return options_among(options, RDF_OPTIONS if is_rdf_file(source) else TABLE_OPTIONS)


def _folder_literals(folder: Path, options: Mapping[str, Any]) -> list[NamedTriple]:
    if (table := folder / "literal.txt").is_file() and table.stat().st_size:  # as rdf_to_data.py writes it
        rows = read_table(table, ["subject", "relation", "object"], delimiter="tab", header=False, quoted=False)
        return [(subject, relation, value) for _, (subject, relation, value) in rows]
    files = [file for split in SPLITS if (file := find_file(folder, split)) and is_rdf_file(file)]
    if not files:
        return []
    return read_rdf(files, shared_blank_nodes=True, **options_among(options, RDF_OPTIONS)).literals.rows()


def _with_literals(graph: Graph, literals: list[NamedTriple]) -> Side:
    side = Side(graph)
    # Sorted, so that the order of a file changes nothing. The last description stays: English, where there is one.
    for entity, predicate, literal in sorted(literals, key=lambda row: (row[2].endswith('"@en'), row)):
        if predicate in DESCRIPTION_RELATIONS:
            side.descriptions[entity] = readable(literal)
        elif predicate in ALIAS_RELATIONS:
            side.aliases.setdefault(entity, []).append(readable(literal))
        else:
            side.attributes.append((entity, predicate, readable(literal)))
    return side


def _read_labels(table: Any, encoding: str | None) -> list[LabelRow]:
    return read_label_rows(table, encoding=encoding if isinstance(table, str | os.PathLike) else None)


def _label_rows(labels: Mapping[Any, Any]) -> list[LabelRow]:
    for name, label in labels.items():
        if not isinstance(label, str):
            raise UsageError(f"the label of {name!r} must be text, not {label!r}")
    return [LabelRow(normalise(str(name)), label) for name, label in labels.items()]


def _check_labelled(graph: Graph, names: list[str], place: Any) -> None:
    is_known = (graph.entities.ids(names) != UNKNOWN) | (graph.relations.ids(names) != UNKNOWN)
    if not is_known.any():
        example = f", such as {names[0]!r}," if names else ""
        raise KgembedError(f"{place}: none of its ids{example} is in {graph.name}, which has {graph.entities[0]!r}")
    if not is_known.all():
        log.info("%s: %s of its ids are not in %s", place, f"{(~is_known).sum():,}", graph.name)


def _with_labels(side: Side, rows: list[LabelRow]) -> Side:
    """Further rows for an id give aliases."""
    descriptions, aliases = dict(side.descriptions), {name: list(each) for name, each in side.aliases.items()}
    for name, label, description, others in rows:
        if description:
            descriptions[name] = description
        aliases.setdefault(name, []).extend(filter(None, [label, *others.split("|")]))
    graph = replace(side.graph, labels=side.graph.labels | first_labels(rows))
    return replace(side, graph=graph, descriptions=descriptions, aliases=aliases)
