"""What a run was asked to do, so that resuming it does the same."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.files import read_json, write_json
from ..data.graph import SPLITS, Graph
from ..data.model_files import CHECKPOINT, DESCRIPTION, RUN
from ..errors import KgembedError, UsageError, flag
from ..prediction.folder import FORMAT_VERSION
from ..prediction.stored_graph import read_graph
from ..prediction.trained_model import TrainedModel
from ..training.recipes import ALWAYS_TRUE, given_options, read_recipe
from ..training.settings import Settings

Origin = dict[str, Any]


def origin_of(old: TrainedModel | None, refit: bool | None) -> Origin:
    """The old model is known by its weights, so that it may be moved."""
    return {"from": old and hashlib.sha256(old.weights["relations"].tobytes()).hexdigest(), "refit": bool(refit)}


def record_run(folder: Path, graph: Graph, origin: Origin, settings: Settings) -> None:
    run = {"format": FORMAT_VERSION, "data": graph.fingerprint(), "origin": origin, "settings": settings.as_dict()}
    write_json(folder / RUN, run)


def resumed_settings(folder: Path, model: str, graph: Graph, origin: Origin, options: dict[str, Any]) -> Settings:
    """The run's own settings. Data or options that differ are an error, but for more epochs."""
    try:
        run = read_json(folder / RUN)
        if run["format"] > FORMAT_VERSION:
            raise KgembedError(f"{folder} has format {run['format']}, from a newer kgembed: upgrade to resume it")
        settings, fingerprint = Settings(**run["settings"]), run["data"]
        other_origins = [name for name in origin if origin[name] != run["origin"][name]]
    except (ValueError, KeyError, TypeError) as error:
        raise KgembedError(f"{folder / RUN} is damaged: {error}") from error
    if (folder / DESCRIPTION).exists() and not (folder / CHECKPOINT).exists():
        raise KgembedError(f"cannot resume {folder}: its {CHECKPOINT} is gone. --from starts a new run from its model")
    for name in other_origins:
        began = f"without --{name}" if not run["origin"][name] else f"with {'another ' * bool(origin[name])}--{name}"
        raise UsageError(f"cannot resume {folder}: it began {began}")
    if fingerprint != graph.fingerprint():
        raise KgembedError(f"cannot resume {folder} on other data: {_difference(read_graph(folder), graph)}")

    asked = given_options({name: value for name, value in options.items() if name != "recipe"})
    from_recipe = read_recipe(options.get("recipe"), model)
    asked = {"model": model} | {name: from_recipe[name] for name in from_recipe.keys() & settings.as_dict()} | asked
    epochs = asked.pop("epochs", settings.epochs)
    had = ALWAYS_TRUE | settings.as_dict()
    changes = [
        f"{flag(name)} was {had.get(name)}, not {value}" for name, value in asked.items() if value != had.get(name)
    ]
    if epochs < settings.epochs:
        changes.append(f"--epochs was {settings.epochs}, and can only be raised")
    if changes:
        raise UsageError(f"cannot resume {folder} with other settings: {'; '.join(changes)}")
    return replace(settings, epochs=epochs)


def _difference(old: Graph, new: Graph) -> str:
    changes = []
    for kind, before, after in (("entity", old.entities, new.entities), ("relation", old.relations, new.relations)):
        for change, names in (("new", set(after) - set(before)), ("missing", set(before) - set(after))):
            if names:
                examples = ", ".join(sorted(names)[:3]) + ", ..." * (len(names) > 3)
                changes.append(f"{len(names):,} {change} {kind} name{'s' * (len(names) > 1)} ({examples})")
    if changes:
        return f"{', '.join(changes)}. To continue on a larger graph, start a new run --from this one"
    for split in SPLITS:
        if count := len(set(old.decode(old.split(split))) ^ set(new.decode(new.split(split)))):
            changes.append(f"{count:,} in {split}")
    return f"triples differ ({', '.join(changes) or 'the false ones, or the ontology'})"
