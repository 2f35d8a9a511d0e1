"""What the commands' parsers share."""

import argparse
import re
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import NoReturn

from ..errors import UsageError, choose
from ..installation import is_installed

SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Parser(argparse.ArgumentParser):
    """Options are spelled out, positionals may follow them, choices take any case, and a mistake is a UsageError."""

    def __init__(self, command: str, description: str | None, examples: str = "", usage: str | None = None) -> None:
        super().__init__(
            prog=f"main.py {command}".strip(),
            usage=usage,
            description=description,
            epilog=examples and f"examples:\n{examples}",
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=36),
            allow_abbrev=False,
        )

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        for word in words[: words.index("--")] if "--" in words else words:
            self._check_spelling(word.partition("=")[0])
        for action in self._actions:
            if action.choices and not action.type:
                kind = max(action.option_strings, key=len, default=action.dest)
                action.type = partial(choose, kind, choices=action.choices)
        return self.parse_intermixed_args(words)

    def add_json_option(self, content: str = "the result") -> None:
        self.add_argument("--json", action="store_true", help=f"print {content} as one JSON document")

    def format_help(self) -> str:
        return _as_called(super().format_help())

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {_as_called(self.prog)} -h)")

    def _check_spelling(self, word: str) -> None:
        """Left to itself, argparse would read -patience as -p atience."""
        flags = self._option_string_actions
        is_option = word.startswith("-") and word.lstrip("-")[:1].isalpha() and " " not in word
        if is_option and word not in flags and not (word[:2] in flags and word[2:].isdigit()):
            (nearest,) = get_close_matches(word, flags, n=1, cutoff=0)
            raise UsageError(f"unknown option {word}; did you mean {nearest}?")


def duration(text: str) -> float:
    """The type of `--time`, in seconds."""
    match = re.fullmatch(r"([\d.]+) ?([a-z]*)", text.lower())
    if not match or match[2] not in SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90s, 20m or 1.5h")
    return float(match[1]) * SECONDS[match[2]]


def program() -> str:
    """How the user starts a command, for hints."""
    return "kgembed" if is_installed() or Path(sys.argv[0]).stem == "kgembed" else "python3 main.py"


def _as_called(text: str) -> str:
    if program() != "kgembed":
        return text
    text = re.sub(r"(python3 )?rdf_to_data\.py", "python3 -m kgembed.rdf_to_data", text)
    return re.sub(r"(python3 )?main\.py", "kgembed", text)
