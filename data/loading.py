"""Reading the parts of a data set into one graph, with a word on what was dropped or looks wrong."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import KgembedError
from ..progress import log
from .building import GraphBuilder
from .graph import SPLITS, Graph
from .labels import read_display_labels
from .layout import LABEL, TRIPLE, NoLabelColumnError
from .rdf import RdfData, is_rdf, joined_ontologies, read_ontology, read_rdf
from .table_options import TableOptions
from .tables import Table

_Part = tuple[str, bool]  # a split, and whether its triples are the true ones


@dataclass(frozen=True)
class Parts:
    """`true` and `false` give each split's file, tuples or DataFrame."""

    name: str
    true: Mapping[str, Any]
    false: Mapping[str, Any] = field(default_factory=dict)
    labels: Path | None = None
    ontology: Path | None = None


def is_rdf_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and is_rdf(Path(source))


def graph_from_rdf(name: str, data: RdfData) -> Graph:
    """All facts as train, with the labels and the ontology."""
    builder = GraphBuilder()
    builder.add("train", data.facts)
    return replace(_build(builder, name), labels=data.labels, ontology=data.ontology)


def read_parts(parts: Parts, table_options: TableOptions, rdf_options: Mapping[str, Any]) -> tuple[Graph, int]:
    """The graph, and how many duplicates were dropped."""
    builder = GraphBuilder()
    sources = {(split, True): each for split, each in parts.true.items()}
    sources |= {(split, False): each for split, each in parts.false.items()}
    labels, ontology = {}, []
    if rdf_files := {key: Path(source) for key, source in sources.items() if is_rdf_file(source)}:
        data = read_rdf(list(rdf_files.values()), shared_blank_nodes=True, **rdf_options)
        labels, ontology = data.labels, data.ontology
        for (split, true), facts in zip(rdf_files, data.facts_by_file, strict=True):
            builder.add(split, facts, true)
    tables = _add_tables(builder, {key: each for key, each in sources.items() if key not in rdf_files}, table_options)

    graph = _build(builder, parts.name)
    train = tables.get(("train", True))
    if not len(graph.train):
        where = train.name if train else parts.true["train"]
        raise KgembedError(f"{where}: no triples" + ", only false ones" * ("train" in graph.false))
    if train and train.is_read_by_position:
        _warn_of_swapped_columns(graph, train.name)
    if parts.labels:
        labels |= read_display_labels(parts.labels, encoding=table_options.encoding)
    if parts.ontology:
        ontology = joined_ontologies(ontology, read_ontology(parts.ontology))
    return replace(graph, labels=labels, ontology=ontology), sum(builder.duplicates.values())


def _add_tables(builder: GraphBuilder, sources: Mapping[_Part, Any], options: TableOptions) -> dict[_Part, Table]:
    """Only some files need have the label column: data sets for classification often label just valid and test."""
    tables, unlabelled = {}, 0
    for part, source in sources.items():
        try:
            tables[part] = Table(source, (*TRIPLE, LABEL), options)
            _add_table(builder, tables[part], *part)
        except NoLabelColumnError:
            if (unlabelled := unlabelled + 1) == len(sources) or isinstance(source, Iterator):  # which is spent
                raise
            tables[part] = Table(source, (*TRIPLE, LABEL), replace(options, label_column=None))
            _add_table(builder, tables[part], *part)
    return tables


def _add_table(builder: GraphBuilder, table: Table, split: str, true: bool) -> None:
    names = [column.name for column in TRIPLE]
    for number, frame in enumerate(table):
        if LABEL.name in frame:
            builder.add(split, frame.filter(~pl.col(LABEL.name)).select(names), true=False)
            frame = frame.filter(LABEL.name)
        ids = builder.add(split, frame.select(names), true)
        if number == 0 and split == "train" and table.may_have_header and _first_is_alone(ids):
            log.warning(
                "%s: read as a triple, though its names do not come again; if it is a header, give --header",
                table.place(frame["#line"][0]),
            )


def _first_is_alone(ids: np.ndarray) -> bool:
    """Whether the first triple's names are used once, in a graph whose other relations nearly all recur."""
    if len(ids) < 4 or (ids[1:, 1] == ids[0, 1]).any() or np.isin(ids[1:, ::2], ids[0, ::2]).any():
        return False
    return 2 * len(np.unique(ids[1:, 1])) <= len(ids) - 1


def _build(builder: GraphBuilder, name: str) -> Graph:
    graph = builder.build(name)
    if duplicates := sum(builder.duplicates.values()):
        log.info("%s: dropped %s duplicate triple%s", name, f"{duplicates:,}", "s" * (duplicates > 1))
    if builder.case_twins:
        first, second = builder.case_twins
        log.warning("%s: names that differ only by letter case stay apart, such as %r and %r", name, first, second)
    return _without_contradictions(graph) if graph.false else graph


def _without_contradictions(graph: Graph) -> Graph:
    known = graph.known(*SPLITS)
    is_true = {split: known.contains(triples) for split, triples in graph.false.items()}
    both = np.concatenate([triples[is_true[split]] for split, triples in graph.false.items()])
    if len(both):
        count, (example,) = f"{len(both):,}", graph.decode(both[:1])
        log.warning(
            "%s: %s triples are given as true and as false, such as %s; true counts", graph.name, count, example
        )
    return replace(graph, false={split: triples[~is_true[split]] for split, triples in graph.false.items()})


def _warn_of_swapped_columns(graph: Graph, place: str) -> None:
    """Far more relations than subjects or objects; or several times more, and most of them entities too."""
    relation_count = len(graph.trained_relations)
    for column, order in ((2, "1,3,2"), (0, "2,1,3")):
        if relation_count < 2 * len(np.unique(graph.train[:: 1 + len(graph.train) // 1000, column])):
            continue  # a sample settles it for nearly every graph
        few = np.count_nonzero(np.bincount(graph.train[:, column]))
        also_entities = np.count_nonzero(graph.entities.ids(graph.relations) >= 0)
        if relation_count >= 20 * few or (relation_count >= 2 * few and 2 * also_entities > relation_count):
            log.warning(
                "%s: the columns may be swapped: %s relations, but only %s %ss; if so, give --columns %s",
                *(place, f"{relation_count:,}", f"{few:,}", TRIPLE[column].name, order),
            )
            return
