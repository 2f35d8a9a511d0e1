"""One step of a proof: from a node to those that its leftmost goal leads to. `shapes` explains the nodes."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from ..errors import KgembedError
from .facts import Features, Row, picker
from .lines import read_number
from .program import NEQ, NEQ_FEATURE, NO_FEATURES, Program, is_neq
from .shapes import Atom, Atoms, decode, encode, renumber, unify
from .terms import WEIGHTED, Clause, Goal, Goals, Term, Variable, feature_name, substitute, variables_of

Node = tuple[Any, ...]
Pick = Callable[[tuple[Any, ...]], tuple[Any, ...]]
Successors = tuple[Sequence[Node], Sequence[Features]]

MAX_CONDITION_NODES = 1_000_000
MAX_CONDITION_GOALS = 200

_FIRST_CLAUSE_VARIABLE = -(2**29)  # apart from those of any node
_NONE: Successors = ((), ())
_NEQ_FEATURES = (Features(((NEQ_FEATURE, 1.0),)),)


class Resolver:
    """A program with the shapes that its proofs have met."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._shapes: dict[Atoms, Shape] = {}
        self.feature_maker = cache(self._feature_maker)

    def start(self, query: Goals) -> Node:
        atoms, constants = encode([Goal("", tuple(variables_of(query))), *query], 1, -1)
        return self.shape(atoms), *constants

    def shape(self, atoms: Atoms) -> "Shape":
        if (shape := self._shapes.get(atoms)) is None:
            if len(atoms) == 1:
                kind: type[Shape] = AnswerShape
            elif (signature := (atoms[1][0], len(atoms[1][1]))) in self.program.facts:
                kind = FactShape
            else:
                kind = NeqShape if is_neq(signature) else ClauseShape
            shape = self._shapes[atoms] = kind(atoms, self)
        return shape

    def _feature_maker(self, clause: Clause, known: tuple[Variable, ...]) -> Callable[[Row], Features]:
        """From the values of the variables `known`, which the head has bound, to the clause's features."""
        return cache(lambda values: self._features(clause, dict(zip(known, values, strict=True))))

    def _features(self, clause: Clause, known: dict[Variable, Term]) -> Features:
        totals: dict[str, float] = {}
        solutions = self._solutions(substitute(clause.condition, known), clause.place) if clause.condition else [{}]
        for solution in solutions:
            for feature in substitute(self.program.features_of(clause), known | solution):
                name, value = _name_and_value(feature, clause.place)
                totals[name] = totals.get(name, 0.0) + value
        return Features(tuple(totals.items()) or ((NO_FEATURES, 1.0),))

    def _solutions(self, goals: Goals, place: str) -> Iterator[dict[Variable, Term]]:
        """Every distinct binding of the variables of `goals`, by exhaustive search."""
        variables = variables_of(goals)
        nodes = [self.start(goals)]
        seen = set(nodes)
        for node in nodes:
            if len(nodes) > MAX_CONDITION_NODES or node[0].length > MAX_CONDITION_GOALS:
                raise KgembedError(f"{place}: the features' condition has too many proofs; is it left-recursive?")
            if node[0].is_answer:
                yield dict(zip(variables, bindings(node), strict=True))
            fresh = dict.fromkeys(each for each in node[0].successors(node, math.inf)[0] if each not in seen)
            seen.update(fresh)
            nodes += fresh


def bindings(node: Node) -> tuple[Term, ...]:
    """The values of the query's variables."""
    return decode(node[0].atoms[0][1], node)


def _name_and_value(feature: Goal, place: str) -> tuple[str, float]:
    name, constants = feature.predicate, [term for term in feature.arguments if isinstance(term, str)]
    if len(constants) < len(feature.arguments):
        raise KgembedError(f"{place}: the feature {feature} has a variable that the goal leaves unbound")
    if name.endswith(WEIGHTED) and constants:
        return feature_name(name[:-1], constants[:-1]), read_number(constants[-1], f"{place}: the value of {feature}")
    return feature_name(name, constants), 1.0


class Shape:
    """What the nodes that differ only in their constants have in common. The subclass tells how the goal is proved."""

    is_answer = False

    def __init__(self, atoms: Atoms, resolver: Resolver) -> None:
        self.atoms = atoms
        self.length = len(atoms)
        self._resolver = resolver

    def successors(self, node: Node, at_most: float) -> Successors | None:
        """The nodes that one step leads to and each edge's features, or None if there could be more than `at_most`."""
        raise NotImplementedError

    def reason(self, node: Node, edge: int) -> Goal | Clause:
        """The fact or clause behind the successor with this number."""
        raise NotImplementedError

    @cached_property
    def _node_length(self) -> int:
        return 1 + sum(term > 0 for _, terms in self.atoms for term in terms)

    def _goal(self, node: Node) -> Goal:
        predicate, terms = self.atoms[1]
        return Goal(predicate, decode(terms, node))

    def _replace_goal(self, body: Sequence[Atom], values: dict[int, int]) -> tuple["Shape", Pick]:
        """The successors' shape, and what picks a successor from (*node, that shape, *further constants)."""
        atoms, origins = renumber((self.atoms[0], *body, *self.atoms[2:]), values)
        return self._resolver.shape(atoms), picker([self._node_length, *origins])


class AnswerShape(Shape):
    is_answer = True

    def successors(self, node: Node, at_most: float) -> Successors:
        return _NONE


class NeqShape(Shape):
    def successors(self, node: Node, at_most: float) -> Successors:
        terms = self.atoms[1][1]
        if min(terms) < 0:
            places = self._resolver.program.places_that_use((NEQ, len(terms)))
            raise KgembedError(
                f"{self._goal(node)} has an unbound variable: put neq after the goals that bind it"
                + "".join(f" (see {place})" for place in places[:3])
            )
        if len({node[term] for term in terms}) < len(terms):
            return _NONE
        target, pick = self._step
        return [pick((*node, target))], _NEQ_FEATURES

    def reason(self, node: Node, edge: int) -> Goal:
        return self._goal(node)

    @cached_property
    def _step(self) -> tuple[Shape, Pick]:
        return self._replace_goal((), {})


class FactShape(Shape):
    def successors(self, node: Node, at_most: float) -> Successors | None:
        rows, features = self._matches(node)
        if not rows:
            return _NONE
        if len(rows) > at_most:
            return None
        target, pick = self._step
        source = (*node, target)
        return [pick(source + row) for row in rows], features

    def reason(self, node: Node, edge: int) -> Goal:
        return Goal(self.atoms[1][0], self._matches(node)[0][edge])

    def _matches(self, node: Node) -> tuple[Sequence[Row], Sequence[Features]]:
        index, key_of, repeats = self._lookup
        found = index.get(key_of(node), _NONE)
        if repeats:
            kept = [pair for pair in zip(*found, strict=True) if all(pair[0][i] == pair[0][j] for i, j in repeats)]
            return [row for row, _ in kept], [features for _, features in kept]
        return found

    @cached_property
    def _lookup(self) -> tuple[Any, Pick, list[tuple[int, int]]]:
        """The index, what picks a node's key to it, and the pairs of positions that hold the same variable."""
        predicate, terms = self.atoms[1]
        bound = tuple(position for position, term in enumerate(terms) if term > 0)
        repeats = [(terms.index(term), position) for position, term in enumerate(terms) if term in terms[:position]]
        index = self._resolver.program.facts.index((predicate, len(terms)), bound)
        return index, picker([terms[position] for position in bound]), repeats

    @cached_property
    def _step(self) -> tuple[Shape, Pick]:
        positions = enumerate(self.atoms[1][1], self._node_length + 1)
        return self._replace_goal((), {term: position for position, term in positions if term < 0})


class _ClauseStep(NamedTuple):
    clause: Clause
    extra: tuple[Any, ...]  # follows the node in the tuple that the picks take from
    must_agree: tuple[Pick, Pick] | None
    pick_successor: Pick
    features_of: Callable[[Row], Features]
    pick_known: Pick  # the constants that the features depend on


class ClauseShape(Shape):
    def successors(self, node: Node, at_most: float) -> Successors:
        targets, features = [], []
        for _, extra, must_agree, pick_successor, features_of, pick_known in self._steps:
            source = node + extra
            if must_agree is None or must_agree[0](source) == must_agree[1](source):
                targets.append(pick_successor(source))
                features.append(features_of(pick_known(source)))
        return targets, features

    def reason(self, node: Node, edge: int) -> Clause:
        matching = [
            clause
            for clause, extra, must_agree, *_ in self._steps
            if must_agree is None or must_agree[0](node + extra) == must_agree[1](node + extra)
        ]
        return matching[edge]

    @cached_property
    def _steps(self) -> list[_ClauseStep]:
        predicate, terms = self.atoms[1]
        return [self._step(clause) for clause in self._resolver.program.clauses[predicate, len(terms)]]

    def _step(self, clause: Clause) -> _ClauseStep:
        needed = variables_of((*(clause.features or ()), *clause.condition))
        goals = [clause.head, *clause.body, Goal("", tuple(needed))]
        (head, *body, (_, needed_terms)), constants = encode(goals, self._node_length + 1, _FIRST_CLAUSE_VARIABLE)
        values, these, those = unify(self.atoms[1][1], head[1])
        target, pick_successor = self._replace_goal(body, values)
        positions = {each: values.get(term, term) for each, term in zip(needed, needed_terms, strict=True)}
        known = {each: position for each, position in positions.items() if position > 0}
        return _ClauseStep(
            clause,
            (target, *constants),
            (picker(these), picker(those)) if these else None,
            pick_successor,
            self._resolver.feature_maker(clause, tuple(known)),
            picker(list(known.values())),
        )
