"""From the names in a text to the ids of a graph that exists."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..data.graph import Graph
from ..data.naming import is_literal, readable, without_camel_case
from ..errors import KgembedError, UsageError

Labels = str | Path | Mapping[str, str | Iterable[str]] | Graph

_ARTICLE = re.compile(r"(?i)^(the|an?) ")


class _Entry(NamedTuple):
    id: str
    text: str
    is_alias: bool


class Linker:
    """A label beats an alias, and then the same case beats another. A tie links to nothing."""

    def __init__(self, labels: Labels, of_relations: bool = False) -> None:
        self.ambiguous: set[str] = set()
        self._entries: dict[str, list[_Entry]] = {}
        for id_, (label, *aliases) in _rows(labels, of_relations):
            others = {*aliases, _ARTICLE.sub("", label)} - {label}
            for text, is_alias in ((label, False), *((alias, True) for alias in others)):
                if text := _plain(text):
                    self._entries.setdefault(text.casefold(), []).append(_Entry(id_, text, is_alias))

    def link(self, name: str) -> str | None:
        name = _plain(name)
        entries = self._entries.get(name.casefold())
        if not entries:  # "a singer" is the class singer, but "an apple" is not Apple
            name = _ARTICLE.sub("", name)
            entries = [
                each for each in self._entries.get(name.casefold(), ()) if each.text == name or not name.islower()
            ]
        if not entries:
            return None
        ranks = [(each.is_alias, each.text != name) for each in entries]
        best = min(ranks)
        ids = {each.id for each, rank in zip(entries, ranks, strict=True) if rank == best}
        if len(ids) > 1:
            self.ambiguous.add(name)
            return None
        return ids.pop()


def read_labels(path: str | Path, **options: Any) -> dict[str, list[str]]:
    """Each id's label and then its aliases, which `|` separates or further rows give. `options`: see TableOptions."""
    # These bring in polars, which only linking needs.
    from ..data.labels import ALIASES, ID, LABEL
    from ..data.tables import read_table

    labels: dict[str, list[str]] = {}
    for _, (id_, label, aliases) in read_table(path, [ID, LABEL], [ALIASES], **options):
        labels.setdefault(id_, []).extend([label, *filter(None, aliases.split("|"))])
    if not labels:
        raise KgembedError(f"{path}: no labels to link to")
    return labels


def _rows(labels: Labels, of_relations: bool) -> Iterator[tuple[str, list[str]]]:
    """Each id with its label, and then its aliases."""
    if isinstance(labels, Graph):
        for name in labels.relations if of_relations else labels.entities:
            words = "" if is_literal(name) else without_camel_case(readable(name))  # a label would rival its owner
            yield name, [labels.labels[name], words] if name in labels.labels else [words]
    elif isinstance(labels, Mapping):
        yield from ((id_, [texts] if isinstance(texts, str) else [*texts, ""]) for id_, texts in labels.items())
    elif isinstance(labels, str | Path):
        yield from read_labels(labels).items()
    else:
        raise UsageError(f"linking needs a table of ids and labels, a mapping or a graph, not {labels!r}")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("_", " ").replace("’", "'").split())
