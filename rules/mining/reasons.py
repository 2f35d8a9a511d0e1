"""Why a triple is predicted, as people read it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...data.graph import NamedTriple
from ..terms import Goal


class Reason(NamedTuple):
    rule: str
    confidence: float
    facts: list[NamedTriple]  # from train: one for each goal of the body, in order

    def __str__(self) -> str:
        return f"{self.confidence:g} {self.rule} because {', '.join(map(fact_as_goal, self.facts))}"


def fact_as_goal(fact: NamedTriple) -> str:
    return str(Goal(fact[1], fact[::2]))


def explanation_lines(
    reasons: Sequence[Reason], write_fact: Callable[[NamedTriple], str] = fact_as_goal
) -> Iterator[str]:
    for reason in reasons:
        yield f"{reason.confidence:.3f}  {reason.rule}"
        yield from (f"       {write_fact(fact)}" for fact in reason.facts)
    if not reasons:
        yield "no rule derives this"
