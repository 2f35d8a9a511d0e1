"""A language pair of DBP15K, in the files that it is published in."""

from dataclasses import dataclass
from pathlib import Path

from ..data.building import build_graph
from ..data.tables import read_table
from ..errors import KgembedError, UsageError
from .sides import Side

LINK_FILES = {"test": ("ref_ent_ids", "ref_pairs"), "valid": ("sup_ent_ids", "sup_pairs")}

_PLAIN = {"delimiter": "tab", "header": False, "quoted": False}


@dataclass(frozen=True)
class LanguagePair:
    left: Side
    right: Side
    links: dict[str, list[tuple[str, str]]]  # test and valid, by URI


def is_dbp15k(folder: Path) -> bool:
    return _find(folder, "ent_ids_1") is not None


def read_dbp15k(folder: Path, translated: bool = False) -> LanguagePair:
    """The files' ids and row order give the answer away. Neither survives: a graph numbers its URIs in sorted order."""
    entities = [dict(row for _, row in _rows(folder, f"ent_ids_{number}", "id", "uri")) for number in (1, 2)]
    sides = []
    for number, uris in enumerate(entities, 1):
        relations = None
        if _find(folder, f"rel_ids_{number}"):  # some copies have none
            relations = dict(row for _, row in _rows(folder, f"rel_ids_{number}", "id", "uri"))
        triples = _resolved(folder, f"triples_{number}", uris, relations, uris)
        graph = build_graph(f"{folder.resolve().name}-{number}", {"train": triples})
        sides.append(Side(graph, translations=_translations(folder, uris) if translated and number == 1 else {}))
    links = {
        split: _resolved(folder, name, *entities)
        for split, names in LINK_FILES.items()
        for name in names
        if _find(folder, name)
    }
    return LanguagePair(sides[0], sides[1], links)


def _translations(folder: Path, uris: dict[str, str]) -> dict[str, str]:
    rows = read_table(_required(folder, "translated_names_1"), ["id"], ["text"], **_PLAIN)
    return {uris[number]: text for _, (number, text) in rows if text and number in uris}


def _resolved(folder: Path, name: str, *uris_by_column: dict[str, str] | None) -> list:
    """A file of ids as rows of URIs."""
    rows = []
    for line, row in _rows(folder, name, *(f"id {number}" for number, _ in enumerate(uris_by_column, 1))):
        try:
            rows.append(tuple([uris[each] if uris else each for each, uris in zip(row, uris_by_column, strict=True)]))
        except KeyError as error:
            raise KgembedError(f"{_find(folder, name)}, line {line}: the id {error} has no URI") from None
    if not rows:
        raise KgembedError(f"{_find(folder, name)} is empty")
    return rows


def _rows(folder: Path, name: str, *columns: str) -> list:
    return read_table(_required(folder, name), columns, **_PLAIN)


def _required(folder: Path, name: str) -> Path:
    if file := _find(folder, name):
        return file
    raise UsageError(f"{folder} holds no {name}")


def _find(folder: Path, name: str) -> Path | None:
    return next((file for suffix in ("", ".gz", ".txt") if (file := folder / (name + suffix)).is_file()), None)
