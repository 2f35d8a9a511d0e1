"""A program: clauses and facts, checked against each other."""

from collections.abc import Iterable
from difflib import get_close_matches

from ..errors import KgembedError
from ..progress import log
from .facts import Facts
from .terms import WEIGHTED, Clause, Goal, Goals, Signature, feature_name, variables_of

NEQ = "neq"  # built in, for two arguments or more: they all differ

NEQ_FEATURE = "id(neq)"
NO_FEATURES = "_no_features_"
RESTART = "id(restart)"
SELF_LOOP = "id(trueLoop)"


def is_neq(signature: Signature) -> bool:
    return signature[0] == NEQ and signature[1] >= 2


class Program:
    def __init__(self, clauses: Iterable[Clause], facts: Facts) -> None:
        self.facts = facts
        self.clauses: dict[Signature, list[Clause]] = {}
        self._numbers: dict[Clause, int] = {}
        self._checked: set[Signature] = set()
        for clause in clauses:
            _check_clause(clause)
            siblings = self.clauses.setdefault(clause.head.signature, [])
            siblings.append(clause)
            self._numbers[clause] = len(siblings)
        if hidden := [first for signature, (first, *_) in self.clauses.items() if signature in facts]:
            log.warning(
                "%s: the clauses for %s are not used, because facts hide the clauses of their predicate; "
                "give the heads another name",
                hidden[0].place,
                ", ".join(_write(clause.head.signature) for clause in hidden[:5]) + ", ..." * (len(hidden) > 5),
            )

    def features_of(self, clause: Clause) -> Goals:
        """Those in its braces, or else one that is its own."""
        if clause.features is not None:
            return clause.features
        predicate, arity = clause.head.signature
        return (Goal("id", (predicate, str(arity), str(self._numbers[clause]))),)

    def check_query(self, query: Goals, place: str) -> None:
        """Refuse a query whose proofs could come to a predicate that has neither facts nor clauses."""
        pending = [(goal.signature, place) for goal in query]
        seen = set()
        for signature, where in pending:
            if signature in seen or signature in self._checked or signature in self.facts or is_neq(signature):
                continue
            if signature not in self.clauses:
                known = map(_write, [*self.clauses, *self.facts.tables, (NEQ, 2)])
                (nearest,) = get_close_matches(_write(signature), known, n=1, cutoff=0)
                raise KgembedError(f"{where}: {_write(signature)} has no facts or clauses; did you mean {nearest}?")
            seen.add(signature)
            for clause in self.clauses[signature]:
                pending += [(goal.signature, clause.place) for goal in (*clause.condition, *clause.body)]
        self._checked |= seen

    def places_that_use(self, signature: Signature) -> list[str]:
        return [
            clause.place
            for clause in self._numbers
            if any(goal.signature == signature for goal in (*clause.condition, *clause.body))
        ]

    def foreign_features(self, names: Iterable[str]) -> list[str]:
        """Those of these features that no clause or fact here can have."""
        exact = {NEQ_FEATURE, NO_FEATURES, RESTART, SELF_LOOP}
        exact |= {fact.values[0][0] for table in self.facts.tables.values() for fact in set(table.values())}
        families = set()
        for clause in self._numbers:
            for feature in self.features_of(clause):
                if variables_of([feature]) or feature.predicate.endswith(WEIGHTED):
                    families.add(feature_name(feature.predicate.removesuffix(WEIGHTED), ()).partition("(")[0])
                else:
                    exact.add(feature_name(feature.predicate, map(str, feature.arguments)))
        return [name for name in names if name not in exact and name.partition("(")[0] not in families]


def _check_clause(clause: Clause) -> None:
    if is_neq(clause.head.signature):
        raise KgembedError(f"{clause.place}: {_write(clause.head.signature)} is built in")
    bindable = variables_of((clause.head, *clause.condition))
    for variable in variables_of(clause.features or ()):
        if variable not in bindable:
            raise KgembedError(
                f"{clause.place}: features are computed before the body, "
                f"so {variable.name} must occur in the head or in their condition"
            )


def _write(signature: Signature) -> str:
    return f"{Goal(signature[0])}/{signature[1]}"
