"""Mined rules as the clauses of a logic program, and back."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial

import numpy as np

from ...data.graph import Graph
from ...data.vocabulary import UNKNOWN, Vocabulary
from ...errors import KgembedError
from ..lines import read_number
from ..program import NEQ, is_neq
from ..terms import Clause, Goals, Term, Variable, write_name, write_term
from .edges import Edges
from .rule_set import ANYTHING, ITSELF, LONGEST_BODY, NOTHING, RuleSet

OBJECT, SUBJECT, BOTH = "object#", "subject#", "conf#"  # features: the confidence where that end is asked for
_INNER = "ABCDE"
_FORMS = (
    f"only these rules can rank: {{0}}r(X,Y) :- a path of 1 to {LONGEST_BODY} goals from X to Y, "
    "and {0}r(X,c) :- one goal on X. `rules answer` runs any other"
)


def head_prefix(graph: Graph) -> str:
    """Facts hide the clauses of their predicate, so heads need names that no relation has."""
    prefix = "maybe_"
    while any(name.startswith(prefix) for name in graph.relations):
        prefix += "_"
    return prefix


class ClauseWriter:
    def __init__(self, graph: Graph, edges: Edges) -> None:
        if NEQ in graph.relations.names:
            raise KgembedError("programs have neq built in, so they cannot hold a relation of that name: rename it")
        self._graph, self._edges, prefix = graph, edges, head_prefix(graph)
        self._relations = [write_name(name) for name in graph.relations]
        self._heads = [write_name(prefix + name) for name in graph.relations]

    def lines(self, rules: RuleSet) -> Iterator[str]:
        """The whole program. Each rule has a line, and a blank one comes before each relation's."""
        count = len(self._relations)
        guards, previous = self._needs_guard(rules).tolist(), None
        for start in range(0, rules.size, 2**14):
            columns = (each[start : start + 2**14].tolist() for each in rules)
            for number, (head, body, constant, end, confidences) in enumerate(zip(*columns, strict=True), start):
                clause, variables = self._clause(head, body, constant, end)
                if constant == NOTHING:
                    clause += f", {NEQ}({','.join(variables)})"
                elif guards[number]:
                    clause += f", {NEQ}({variables[0]},{self._entity(constant)})"
                named = zip((OBJECT, SUBJECT), confidences[:: 1 if head < count else -1], strict=True)
                features = ", ".join(f"{name}({value:g})" for name, value in named if value)
                yield "\n" * (head % count != previous) + f"{clause} {{{features}}}.\n"
                previous = head % count

    def text(self, rules: RuleSet, number: int) -> str:
        """One rule for people: the relation's own name in the head, and no goals that keep variables apart."""
        head, body, constant, end, _ = (each[number].tolist() for each in rules)
        return self._clause(head, body, constant, end, self._relations)[0]

    def _clause(
        self, head: int, body: list[int], constant: int, end: int, head_names: list[str] | None = None
    ) -> tuple[str, list[str]]:
        """The head and the body, and the terms along the body."""
        body = [step for step in body if step != NOTHING]
        if constant == NOTHING:
            terms, other = ["X", *_INNER[: len(body) - 1], "Y"], "Y"
        else:
            terms = ["X" if head < len(self._relations) else "Y", "_" if end == ANYTHING else self._entity(end)]
            other = terms[0] if constant == ITSELF else self._entity(constant)
        goals = (_goal(self._relations, *step) for step in zip(terms, body, terms[1:], strict=False))
        return f"{_goal(head_names or self._heads, terms[0], head, other)} :- {', '.join(goals)}", terms

    def _entity(self, number: int) -> str:
        return write_term(self._graph.entities[number])

    def _needs_guard(self, rules: RuleSet) -> np.ndarray:
        """Whether the rule's own constant satisfies its body."""
        first, constants = rules.bodies[:, 0], rules.constants
        is_known = self._graph.known("train").contains(np.column_stack([constants, first, rules.ends]))
        return (constants >= 0) & np.where(rules.ends == ANYTHING, self._edges.find(constants, first) >= 0, is_known)


def _goal(names: list[str], start: str, relation: int, end: str) -> str:
    if relation < len(names):
        return f"{names[relation]}({start},{end})"
    return f"{names[relation - len(names)]}({end},{start})"


def rules_of(clauses: Iterable[Clause], graph: Graph) -> RuleSet:
    """A clause of any other form than `rule_set` names is an error."""
    prefix, rows = head_prefix(graph), []
    entity_id, relation_id = (cache(partial(_id, names)) for names in (graph.entities, graph.relations))
    for clause in clauses:
        try:
            rows.append(_row(clause, prefix, len(graph.relations), entity_id, relation_id))
        except KgembedError as error:
            raise KgembedError(f"{clause.place}: {error}") from None
    heads, constants, ends, *bodies = np.array([ids for ids, _ in rows], int).reshape(-1, 3 + LONGEST_BODY).T
    return RuleSet.of(heads, np.column_stack(bodies), np.reshape([each for _, each in rows], (-1, 2)), constants, ends)


def _row(
    clause: Clause, prefix: str, count: int, entity_id: Callable[[str], int], relation_id: Callable[[str], int]
) -> tuple[list[int], tuple[float, ...]]:
    """`count` is the number of relations."""
    goals = [goal for goal in clause.body if not is_neq(goal.signature)]
    is_binary = all(len(goal.arguments) == 2 for goal in (clause.head, *goals))
    if not (is_binary and 0 < len(goals) <= LONGEST_BODY and clause.head.predicate.startswith(prefix)):
        raise KgembedError(_FORMS.format(prefix))
    head = relation_id(clause.head.predicate.removeprefix(prefix))
    confidences = _confidences(clause.features or (), clause.condition)
    start, other = clause.head.arguments
    if isinstance(start, str):
        start, other, head, confidences = other, start, head + count, confidences[::-1]

    terms: list[Term] = [start]
    body = []
    while following := [goal for goal in goals if isinstance(terms[-1], Variable) and terms[-1] in goal.arguments]:
        goals.remove(goal := following[0])
        backwards = goal.arguments[0] != terms[-1]
        body.append(relation_id(goal.predicate) + count * backwards)
        terms.append(goal.arguments[not backwards])
    is_path = isinstance(other, Variable) and other != start
    if goals or len(set(terms)) < len(terms) or not (terms[-1] == other if is_path else len(body) == 1):
        raise KgembedError(_FORMS.format(prefix))
    apart = set(terms) if is_path else {start, other}  # what ranking keeps apart, asked to or not
    if any(not apart.issuperset(goal.arguments) for goal in clause.body if is_neq(goal.signature)):
        raise KgembedError(_FORMS.format(prefix))
    constant = entity_id(other) if isinstance(other, str) else NOTHING if is_path else ITSELF
    end = entity_id(terms[-1]) if isinstance(terms[-1], str) else ANYTHING
    return [head, constant, end, *body, *[NOTHING] * (LONGEST_BODY - len(body))], confidences


@lru_cache(2**16)
def _confidences(features: Goals, condition: Goals) -> tuple[float, ...]:
    """Where the object is asked for, and where the subject is."""
    given = dict(features)
    is_plain = len(given) == len(features) and not condition
    if not (is_plain and given.keys() <= {OBJECT, SUBJECT, BOTH} and set(map(len, given.values())) == {1}):
        raise KgembedError(f"give the rule's confidence as {{{BOTH}(0.9)}}, or as {{{OBJECT}(0.9), {SUBJECT}(0.4)}}")
    values = {name: read_number(write_term(value), "a confidence") for name, (value,) in given.items()}
    if not all(0 <= value <= 1 for value in values.values()):
        raise KgembedError("a confidence must be from 0 to 1")
    return tuple(values.get(name, values.get(BOTH, 0)) for name in (OBJECT, SUBJECT))


def _id(names: Vocabulary, name: str) -> int:
    (number,) = names.ids([name]).tolist()
    if number == UNKNOWN:
        raise KgembedError(
            f"the graph has no {name!r}" + "".join(f"; did you mean {it!r}?" for it in names.nearest(name, 1))
        )
    return number
