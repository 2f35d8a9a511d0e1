"""The options of `align --method iclea`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..alignment.settings import ICLEA_OPTIONS, PRESETS, IcleaRun, IcleaSettings, plan_run
from ..errors import flag


def add_iclea_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("ICLEA").add_argument
    add("--preset", metavar="NAME", help=f"{' or '.join(PRESETS)} (default: cpu)")
    add("--seeds", "--seed", type=int, nargs="+", metavar="N", help="a run for each; the output is of the first")
    add("--checkpoints", type=Path, metavar="DIR", help="save the encoder there, as seed-N/epoch-N.npz")
    add("--checkpoint-every", type=int, metavar="N", help="epochs (default: only the latest is kept)")
    add("--from-checkpoint", type=Path, metavar="FILE", help="use a saved encoder, and do not train")
    for each in fields(IcleaSettings):
        kind = type(each.default)
        value: dict[str, Any] = {"type": kind, "metavar": {int: "N", float: "X"}.get(kind, "NAME")}
        add(
            *["-t"] * (each.name == "epochs"),
            flag(each.name),
            help=each.metadata["help"],
            **{"action": argparse.BooleanOptionalAction} if kind is bool else value,
        )


def planned_runs(arguments: argparse.Namespace) -> list[IcleaRun | None]:
    """One for each seed."""
    options = {name: value for name in ICLEA_OPTIONS if (value := getattr(arguments, name, None)) is not None}
    if not arguments.seeds:
        return [plan_run(arguments.method, **options)]
    return [plan_run(arguments.method, seed=seed, **options) for seed in dict.fromkeys(arguments.seeds)]
