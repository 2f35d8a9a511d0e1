"""The options that are made from the fields of Settings."""

import argparse
from typing import Any

from ..errors import flag
from ..training.settings import OPTIONS


def add_setting_options(parser: argparse.ArgumentParser) -> None:
    groups = {title: parser.add_argument_group(title) for title in dict.fromkeys(o.group for o in OPTIONS.values())}
    for name, option in OPTIONS.items():
        value: dict[str, Any] = {"type": option.kind, "metavar": {int: "N", float: "X"}.get(option.kind, "NAME")}
        groups[option.group].add_argument(
            *sorted([flag(name), *option.flags], key=lambda each: each.startswith("--")),
            dest=name,
            help=f"{option.help}: {', '.join(option.choices)}" if option.choices else option.help,
            **({"action": argparse.BooleanOptionalAction} if option.kind is bool else value),
        )


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}
