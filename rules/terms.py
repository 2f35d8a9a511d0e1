"""Goals and clauses, and how they are written."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

WEIGHTED = "#"  # ends a predicate or feature whose last argument is a number

PLAIN_NAME = r"[\w/@][\w#/@]*"
PLAIN_ARGUMENT = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w#/@])|[\w#/@]+"

_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_QUOTING = str.maketrans(_ESCAPES)
_UNESCAPES = {written: character for character, written in _ESCAPES.items()} | {"''": "'"}

_replace_escapes = re.compile(r"''|\\.").sub
_is_plain_name = re.compile(PLAIN_NAME).fullmatch
_is_plain_argument = re.compile(PLAIN_ARGUMENT).fullmatch
_cannot_stand_bare = re.compile(r"^$|^[#%\"\s]|\s$|[(),'\n\r\t]").search


class Variable(NamedTuple):
    name: str
    serial: int = 0  # tells the occurrences of _ apart


Term = str | Variable  # a string is a constant
Signature = tuple[str, int]  # a predicate and its number of arguments


class Goal(NamedTuple):
    predicate: str
    arguments: tuple[Term, ...] = ()

    @property
    def signature(self) -> Signature:
        return self.predicate, len(self.arguments)

    def __str__(self) -> str:
        return _call(write_name(self.predicate), map(write_term, self.arguments))


Goals = tuple[Goal, ...]


@dataclass(frozen=True, eq=False)
class Clause:
    """head :- body {features: condition}. `features` is None where there are no braces."""

    head: Goal
    body: Goals = ()
    features: Goals | None = None
    condition: Goals = ()
    place: str = "a clause"

    def __str__(self) -> str:
        parts = [write_goals(self.body, ", ")] if self.body else []
        if self.features is not None:
            condition = f": {write_goals(self.condition, ', ')}" if self.condition else ""
            parts.append(f"{{{write_goals(self.features, ', ')}{condition}}}")
        return f"{self.head} :- {' '.join(parts)}." if parts else f"{self.head}."


def is_variable_name(word: str) -> bool:
    return word[0] == "_" or word[0].isupper()


def variables_of(goals: Iterable[Goal]) -> list[Variable]:
    """In the order of their first occurrence."""
    return list(dict.fromkeys(term for goal in goals for term in goal.arguments if isinstance(term, Variable)))


def substitute(goals: Goals, values: Mapping[Variable, Term]) -> Goals:
    return tuple(
        Goal(predicate, tuple(term if isinstance(term, str) else values.get(term, term) for term in arguments))
        for predicate, arguments in goals
    )


def bindings_of(query: Goals, answer: Goals) -> dict[Variable, Term]:
    """What stands in `answer` where `query` has a variable."""
    return {
        term: value
        for goal, instance in zip(query, answer, strict=False)
        for term, value in zip(goal.arguments, instance.arguments, strict=False)
        if isinstance(term, Variable)
    }


def with_standard_variables(goals: Goals) -> Goals:
    """The same goals with the variables X1, X2 and so on."""
    return substitute(goals, {each: Variable(f"X{number}") for number, each in enumerate(variables_of(goals), 1)})


def write_name(predicate: str) -> str:
    return predicate if _is_plain_name(predicate) else _quote(predicate)


def write_term(term: Term) -> str:
    if isinstance(term, Variable):
        return term.name
    return term if _is_plain_argument(term) and not is_variable_name(term) else _quote(term)


def write_goals(goals: Goals, separator: str = ",") -> str:
    return separator.join(map(str, goals))


def feature_name(name: str, arguments: Iterable[str]) -> str:
    """As params files have it."""
    return _call(_bare(name), map(_bare, arguments))


def write_answer(goals: Goals) -> str:
    """As solutions files have it: there are no variables, so Ann and 7-up need no quotes."""
    return ",".join(_call(write_name(name), (_bare(str(term)) for term in terms)) for name, terms in goals)


def unquote(quoted: str) -> str:
    return _replace_escapes(lambda match: _UNESCAPES.get(match[0], match[0]), quoted[1:-1])


def _call(name: str, arguments: Iterable[str]) -> str:
    return f"{name}({listing})" if (listing := ",".join(arguments)) else name


def _bare(text: str) -> str:
    return _quote(text) if _cannot_stand_bare(text) else text


def _quote(text: str) -> str:
    return f"'{text.translate(_QUOTING)}'"
