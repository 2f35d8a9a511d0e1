"""Tables that say what the names in a graph stand for."""

from typing import Any, NamedTuple

from .layout import Column
from .tables import read_table

ID = Column("id", ("entity", "relation", "iri", "uri", "qid", "item", "property", "key", "code"), ("name",))
LABEL = Column("label", ("title", "displayname", "itemlabel", "propertylabel"), ("name", "text"))
DESCRIPTION = Column("description", ("comment", "abstract", "definition", "summary", "itemdescription"))
ALIASES = Column("aliases", ("alias", "altlabel", "altlabels", "itemaltlabel", "synonyms"))


class LabelRow(NamedTuple):
    id: str
    label: str
    description: str = ""
    aliases: str = ""  # between bars


def read_label_rows(table: Any, **options: Any) -> list[LabelRow]:
    """Only the id is needed. `options`: see TableOptions."""
    return [LabelRow(*row) for _, row in read_table(table, [ID], [LABEL, DESCRIPTION, ALIASES], **options)]


def first_labels(rows: list[LabelRow]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for row in rows:
        if row.label:
            labels.setdefault(row.id, row.label)
    return labels
