"""Tables that say what the names in a graph stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .layout import Column, header_key
from .tables import read_table

LABEL = Column("label", ("title", "displayname", "itemlabel", "propertylabel"), ("name", "text"))
DESCRIPTION = Column("description", ("comment", "abstract", "definition", "summary", "itemdescription"))
ALIASES = Column("aliases", ("alias", "altlabel", "altlabels", "itemaltlabel", "synonyms"))
_EVERYDAY_ID = Column("item", ("relation", "property", "key", "code"))


@dataclass(frozen=True)
class _IdColumn(Column):
    prefers_name: bool = False  # to an everyday word, where another column is the label

    def matches(self, fields: Sequence[str]) -> list[int]:
        """An everyday word may be data, so it counts only beside another word of a header."""
        names = [index for index, field in enumerate(fields) if header_key(field) == "name"]
        if exact := super().matches(fields):
            return exact
        if self.prefers_name and names and LABEL.matches([field for field in fields if header_key(field) != "name"]):
            return names
        is_header = any(column.matches(fields) for column in (LABEL, DESCRIPTION, ALIASES))
        return (is_header and _EVERYDAY_ID.matches(fields)) or names


ID = _IdColumn("id", ("entity", "iri", "uri", "qid"))


class LabelRow(NamedTuple):
    id: str
    label: str
    description: str = ""
    aliases: str = ""  # between bars


def read_label_rows(table: Any, **options: Any) -> list[LabelRow]:
    """Only the id is needed. `options`: see TableOptions."""
    return [LabelRow(*row) for _, row in read_table(table, [ID], [LABEL, DESCRIPTION, ALIASES], **options)]


def read_display_labels(table: Any, **options: Any) -> dict[str, str]:
    """A folder's, whose usual header is `name, label`. The other columns are not read, so they may have any names."""
    label = Column("label", vague_words=LABEL.words + LABEL.vague_words)
    rows = read_table(table, [replace(ID, prefers_name=True)], [label, DESCRIPTION.name, ALIASES.name], **options)
    return first_labels([LabelRow(*row) for _, row in rows])


def first_labels(rows: list[LabelRow]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for row in rows:
        if row.label:
            labels.setdefault(row.id, row.label)
    return labels
