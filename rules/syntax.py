"""The grammar of clauses, queries, examples and facts."""

import unicodedata
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from ..errors import KgembedError
from ..progress import log
from .terms import PLAIN_ARGUMENT, PLAIN_NAME, Clause, Goal, Goals, Term, Variable, is_variable_name, unquote

_NAME, _ARGUMENT = (pattern.replace("/", r"\/") for pattern in (PLAIN_NAME, PLAIN_ARGUMENT))

_GRAMMAR = rf"""
program: clause*
clause: head [_IF [goals]] [features] _END
features: "{{" [goals] [":" goals] "}}"

older_program: older_clause*
older_clause: head [_IF [goals]] [features | older_features] _END -> clause
older_features: "#" goals -> features

example: query label*
label: SIGN facts
query: goals _END?
facts: fact ("," fact)* _END?
fact: (NAME | QUOTED) (FLAT_ARGUMENTS | "(" _text ("," _text)* ")")? -> goal
_text: TEXT | QUOTED

goals: goal ("," goal)*
head: _goal
goal: _goal
_goal: (NAME | QUOTED) (FLAT_ARGUMENTS | "(" _argument ("," _argument)* ")")?
_argument: ARGUMENT | QUOTED

NAME: /{_NAME}/
ARGUMENT: /{_ARGUMENT}/
TEXT: /[^,()'\s](?:[^,()\t\n]*[^,()\s])?/  // where there are no variables, few names need quotes
QUOTED: /'(?:[^'\\\n]|\\.|'')*'/
FLAT_ARGUMENTS.2: /\(\w+(?:,\w+)*\)/  // the usual case as one token, for speed
SIGN: "+" | "-"
_IF.2: ":-"
_END: /\.(?:[ \t]*#.*)?/

COMMENT.3: /^[ \t]*#.*|%.*/m
SPACE: /\n|[^\S\n]+/
%ignore COMMENT
%ignore SPACE
"""

_EXPECTED = {
    "NAME": "a predicate",
    "ARGUMENT": "a constant or variable",
    "TEXT": "a name",
    "SIGN": "+ or - and an answer",
    "_IF": "':-'",
    "COMMA": "','",
    "RPAR": "')'",
    "RBRACE": "'}'",
    "_END": "'.'",
}

LONG_PROGRAM = 2**20  # characters, which take seconds

Label = tuple[bool, Goals]  # whether the answer is right, and the answer


def parse_program(text: str, name: str, older: bool = False) -> list[Clause]:
    """In an `older` program, features may follow a # instead of standing in braces."""
    if len(text) > LONG_PROGRAM:
        log.info("Parsing the %s lines of %s", f"{text.count(chr(10)):,}", name)
    clauses = _parse(text, "older_program" if older else "program", name)
    return [replace(clause, place=f"{name}, line {line}") for line, clause in clauses]


def parse_example(text: str, place: str) -> tuple[Goals, list[Label]]:
    """A query, and the answers that follow it with + or -."""
    return _parse(text, "example", place)


def parse_query(text: str, place: str) -> Goals:
    return _parse(text, "query", place)


def parse_facts(text: str, place: str) -> Goals:
    return as_constants(_parse(text, "facts", place))


def as_constants(goals: Goals) -> Goals:
    """For facts and labelled answers, which have no variables: a capital starts a name like any other."""
    return tuple(
        Goal(predicate, tuple(term if isinstance(term, str) else term.name for term in arguments))
        for predicate, arguments in goals
    )


class _Builder(Transformer):
    """Each method builds what the grammar's rule of that name stands for."""

    _serials = count(1)

    program = older_program = list
    goals = facts = tuple

    def clause(self, parts: list[Any]) -> tuple[int, Clause]:
        (line, head), body, braces = parts
        return line, Clause(head, body or (), *(braces or ()))

    def features(self, parts: list[Goals | None]) -> list[Goals]:
        return [part or () for part in parts]

    def example(self, parts: list[Any]) -> tuple[Goals, list[Label]]:
        return parts[0], parts[1:]

    def label(self, parts: list[Any]) -> Label:
        return parts[0] == "+", parts[1]

    def query(self, parts: list[Goals]) -> Goals:
        return parts[0]

    def head(self, tokens: list[Token]) -> tuple[int | None, Goal]:
        return tokens[0].line, self.goal(tokens)

    def goal(self, tokens: list[Token]) -> Goal:
        name, *words = map(str, tokens)
        if words and words[0].startswith("("):
            words = words[0][1:-1].split(",")
        return Goal(unquote(name) if name.startswith("'") else name, tuple(map(self._term, words)))

    def _term(self, word: str) -> Term:
        if word.startswith("'"):
            return unquote(word)
        return Variable(word, next(self._serials) if word == "_" else 0) if is_variable_name(word) else word


@cache
def _parser() -> Lark:
    starts = ["program", "older_program", "example", "query", "facts"]
    return Lark(_GRAMMAR, parser="lalr", start=starts, transformer=_Builder())


def _parse(text: str, start: str, place: str) -> Any:
    text = unicodedata.normalize("NFC", text)
    try:
        return _parser().parse(text, start)
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text) if at_end else error.pos_in_stream or 0
    last_token, accepted = _state_before(text[:position], start)
    # A missing full stop is only noticed on a later line, but the fault lies where the good text ends.
    lines = text[: last_token.end_pos if last_token and last_token.type != "_END" else position].split("\n")
    if start.endswith("program"):
        place += f", line {len(lines)}"
    raise KgembedError(f"{place}: " + _complaint(lines[-1], text[position:].partition("\n")[0], accepted))


def _state_before(good_text: str, start: str) -> tuple[Token | None, set[str]]:
    """The last token of `good_text`, and the terminals that may follow it."""
    parser = _parser().parse_interactive(good_text, start)
    tokens = parser.exhaust_lexer()
    return tokens[-1] if tokens else None, parser.accepts()


def _complaint(read: str, rest: str, accepted: set[str]) -> str:
    expected = " or ".join(text for terminal, text in _EXPECTED.items() if terminal in accepted) or "nothing more"
    after = f" after `{read.strip()[-60:]}`" if read.strip() else ""
    found = f"`{rest.strip()[:30]}`" if rest.strip() else "the end"
    hint = ""
    if "RPAR" in accepted and rest.startswith("("):
        hint = "; terms cannot be nested"
    elif rest.startswith("#"):
        hint = "; here features stand in {braces}, and a comment inside a clause starts with %"
    elif accepted & {"ARGUMENT", "RPAR"} and rest and not rest.startswith((",", ")", ":-")):
        hint = "; a name with spaces or punctuation needs 'single quotes'"
    return f"expected {expected}{after}, but found {found}{hint}"
