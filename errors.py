"""The errors that users are expected to meet. The command line prints them as one line."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

from .installation import missing_package


class KgembedError(Exception):
    """The work cannot be done: bad data, a damaged model, a diverged run. Exit status 1."""


class UsageError(KgembedError):
    """The call itself is wrong. Exit status 2."""


class Interrupted(KeyboardInterrupt):
    """A signal ended the work, after it was saved. The exit status is 128 + the signal's number."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def require(module: str, extra: str) -> ModuleType:
    """Import a package that comes with an extra, or say how to get it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise KgembedError(missing_package(error.name, extra)) from error


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """The choice that `name` spells, whatever its case and punctuation, or an error with the nearest one."""
    by_key = {_spelling_key(choice): choice for choice in choices}
    key = _spelling_key(name)
    if key in by_key:
        return by_key[key]
    (nearest,) = get_close_matches(key, by_key, n=1, cutoff=0)
    listing = ", ".join(by_key.values())
    raise UsageError(f"unknown {kind} {name!r}; did you mean {by_key[nearest]}? (choices: {listing})")


def flag(name: str) -> str:
    """A Python call's option as the command line spells it, which is how errors name it."""
    return "--" + name.replace("_", "-")


def _spelling_key(name: str) -> str:
    return name.casefold().replace("-", "").replace("_", "")
