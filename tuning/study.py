"""A search's folder: what it searches, its trials, and the best recipe so far."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.files import check_writable, read_json, replace_file, write_json
from ..data.model_files import default_paths
from ..errors import KgembedError, UsageError, require
from ..training.recipes import OFF
from .space import Space, describe

if TYPE_CHECKING:
    from optuna import Study

FORMAT_VERSION = 1
SETUP, JOURNAL, RECIPE = "search.json", "trials.log", "recipe.toml"


def claim_folder(wanted: Path | None, space: Space) -> Path:
    """A folder that is empty or holds this very search: trials on other data or settings cannot be compared."""
    setup = {"format": FORMAT_VERSION, "triples": space.graph.fingerprint()} | space.settings({}).as_dict()
    setup |= {name: describe(domain) for name, domain in space.domains.items()}
    if wanted is None:
        folders = default_paths(f"tune-{space.model}-{space.graph.name}")
        wanted = next(folder for folder in folders if not _obstacle(folder, setup))
    elif obstacle := _obstacle(wanted, setup):
        raise UsageError(f"{wanted} {obstacle}: name a new or empty folder")
    check_writable(wanted / SETUP)
    write_json(wanted / SETUP, setup)
    return wanted


def _obstacle(folder: Path, setup: dict[str, Any]) -> str | None:
    if not (folder / SETUP).is_file():
        return "is in use" if folder.exists() and (not folder.is_dir() or any(folder.iterdir())) else None
    try:
        stored = dict(read_json(folder / SETUP))
    except (ValueError, TypeError):
        return f"has a damaged {SETUP}"
    differing = [name for name in stored | setup if (OFF | stored).get(name) != (OFF | setup).get(name)]
    return f"holds another search, which differs in {', '.join(differing)}" if differing else None


def open_study(folder: Path, epochs: int) -> "Study":
    """Once three trials are complete, one stops if it is below their median after a third of its epochs."""
    optuna = require("optuna", "tune")
    journal, path = optuna.storages.journal, str(folder / JOURNAL)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=epochs // 3)
    try:
        storage = journal.JournalStorage(journal.JournalFileBackend(path, journal.JournalFileOpenLock(path)))
        return optuna.create_study(
            storage=storage, pruner=pruner, study_name="kgembed", direction="maximize", load_if_exists=True
        )
    except (ValueError, KeyError) as error:
        raise KgembedError(f"{path} is damaged: {error}") from error


def write_recipe(path: Path, settings: dict[str, Any], remark: str) -> None:
    """Flat TOML, whose names, numbers and switches are spelled as in JSON."""
    with replace_file(path) as file:
        file.write(f"# {remark}\n")
        file.writelines(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items())
