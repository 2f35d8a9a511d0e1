"""The grammar of clauses, queries, examples and facts."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import count
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from ..errors import KgembedError
from ..progress import log
from .terms import PLAIN_ARGUMENT, PLAIN_NAME, Clause, Goal, Goals, Term, Variable, is_variable_name, unquote

_QUOTED = r"'(?:[^'\\\n]++|\\.|'')*+'"
_WORD = rf"(?>{_QUOTED}|{PLAIN_ARGUMENT})"
# A clause that is spaced as we write it is one token, since the parser's time goes by the number of tokens.
_TIGHT_GOAL = rf"(?>{_QUOTED}|{PLAIN_NAME})\({_WORD}(?:,{_WORD})*\)"
_TIGHT_GOALS = rf"{_TIGHT_GOAL}(?:, {_TIGHT_GOAL})*"
_TIGHT_CLAUSE = rf"({_TIGHT_GOAL})(?: :- ({_TIGHT_GOALS})(?: \{{({_TIGHT_GOALS})\}})?)?\.(?:[ \t]*#.*)?"
_NAME, _ARGUMENT, _CLAUSE = (pattern.replace("/", r"\/") for pattern in (PLAIN_NAME, PLAIN_ARGUMENT, _TIGHT_CLAUSE))
_parts_of_clause = re.compile(_TIGHT_CLAUSE).findall
_goals_in = re.compile(rf"(?:{_QUOTED}|[^') ]++)++\)").findall
_words_in = re.compile(rf"{_QUOTED}|[^'(,)]+").findall

_GRAMMAR = rf"""
program: clause*
clause: head [_IF [goals]] [features] _END
      | TIGHT_CLAUSE -> tight_clause
features: "{{" [goals] [":" goals] "}}"

older_program: older_clause*
older_clause: head [_IF [goals]] [features | older_features] _END -> clause
            | TIGHT_CLAUSE -> tight_clause
older_features: "#" goals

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
QUOTED: /{_QUOTED}/
TIGHT_CLAUSE.2: /{_CLAUSE}/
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

LONG_PROGRAM = 2**23  # characters, which take seconds

Label = tuple[bool, Goals]  # whether the answer is right, and the answer
_ClauseParts = tuple[Goal, Goals, Goals | None, Goals]
_serials = count(1)


def parse_program(text: str, name: str, older: bool = False) -> list[Clause]:
    """In an `older` program, features may follow a # instead of standing in braces."""
    if len(text) > LONG_PROGRAM:
        log.info("Parsing the %s lines of %s", f"{text.count(chr(10)):,}", name)
    clauses: list[tuple[int, _ClauseParts]] = _parse(text, "older_program" if older else "program", name)
    return [Clause(*parts, f"{name}, line {line}") for line, parts in clauses]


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

    program = older_program = list
    goals = facts = tuple

    def clause(self, parts: list[Any]) -> tuple[int, _ClauseParts]:
        (line, head), body, braces = parts
        features, condition = braces or (None, ())
        return line, (head, body or (), features, condition)

    def tight_clause(self, tokens: list[Token]) -> tuple[int | None, _ClauseParts]:
        (head,), body, features = map(_tight_goals, _parts_of_clause(tokens[0])[0])
        return tokens[0].line, (head, body, features or None, ())

    def features(self, parts: list[Goals | None]) -> list[Goals]:
        return [part or () for part in parts]

    def older_features(self, parts: list[Goals]) -> list[Goals]:
        return [parts[0], ()]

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
        return _goal(name, *words)


def _tight_goals(text: str) -> Goals:
    """Large programs repeat their goals, so they share them. One with _ cannot be shared: each _ is another."""
    read = _tight_goal.__wrapped__ if "_," in text or "_)" in text else _tight_goal
    return tuple(map(read, _goals_in(text)))


@lru_cache(2**16)
def _tight_goal(text: str) -> Goal:
    return _goal(*_words_in(text))


def _goal(name: str, *words: str) -> Goal:
    return Goal(unquote(name) if name.startswith("'") else name, tuple(map(_term, words)))


def _term(word: str) -> Term:
    if word.startswith("'"):
        return unquote(word)
    return Variable(word, next(_serials) if word == "_" else 0) if is_variable_name(word) else word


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
    is_inside = last_token and last_token.type not in ("_END", "TIGHT_CLAUSE")
    lines = text[: last_token.end_pos if last_token and is_inside else position].split("\n")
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
