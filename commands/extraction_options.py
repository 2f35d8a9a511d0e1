"""The options that `extract` and `carb` share."""

import argparse
from typing import Any

from ..errors import flag
from .parsing import Parser

_SWITCH = {"action": argparse.BooleanOptionalAction}
_COUNT = {"type": int, "metavar": "N"}
_OPTIONS: dict[str, tuple[dict[str, Any], str]] = {
    "threshold": ({"type": float, "metavar": "X"}, "the least confidence (default: 0.1; for attention, 0.03)"),
    "relation_length": (_COUNT, "the most words in a relation (default: 16; for attention, 8)"),
    "frequency": (_COUNT, "drop relations found fewer times than this (default: 1)"),
    "resolve_reference": (_SWITCH, "replace pronouns and surnames by full names (default: on)"),
    "top_k": (_COUNT, "attention: the steps tried from each path (default: 4)"),
    "contiguous_tokens": (_SWITCH, "attention: a relation's words are neighbours (default: on)"),
    "forward_tokens": (_SWITCH, "attention: each word is the one after the last (default: on)"),
    "device": ({"metavar": "NAME"}, "for the language model: cpu, gpu or gpu:N (default: a GPU if there is one)"),
    "workers": (_COUNT, "processes that share the search (default: 1)"),
}


def add_method_options(parser: Parser) -> None:
    for name, (kind, text) in _OPTIONS.items():
        parser.add_argument(flag(name), help=text, **kind)


def method_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
