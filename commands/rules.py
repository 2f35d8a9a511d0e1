"""Mine rules from a graph, answer queries with a weighted logic program, and learn its weights."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..data.files import check_output
from ..errors import choose
from .parsing import Parser
from .rule_actions import answer, evaluate, examples, mine, train

_ACTIONS = {"mine": mine, "answer": answer, "examples": examples, "train": train, "evaluate": evaluate}


class _RulesParser(Parser):
    """Hands the words to the parser of the action that the first one names."""

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        if not words or words[0].startswith("-"):
            super().parse(words)
            self.error(f"name an action: {', '.join(_ACTIONS)}")
        name = choose("action", words[0], _ACTIONS)
        action = _ACTIONS[name]
        parser = Parser(f"rules {name}", action.__doc__, action.EXAMPLES)
        action.add_arguments(parser)
        parser.add_json_option()
        parser.set_defaults(action=action.run)
        return parser.parse(words[1:])


def make_parser() -> Parser:
    listing = "".join(f"\n  {name:<10}{action.__doc__}" for name, action in _ACTIONS.items())
    return _RulesParser(
        "rules", f"{__doc__}\n\nactions (main.py rules ACTION -h):{listing}", "", "main.py rules ACTION ..."
    )


def run(arguments: argparse.Namespace) -> None:
    if output := getattr(arguments, "output", None):
        named = [value for name, value in vars(arguments).items() if name != "output" and isinstance(value, Path)]
        check_output(output, map(Path, named + getattr(arguments, "files", [])))
    arguments.action(arguments)
