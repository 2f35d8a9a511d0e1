"""Mined rules applied by brute force to names, from their text alone."""

from collections import defaultdict
from functools import cache

from kgembed.rules.syntax import parse_program
from kgembed.rules.terms import Variable


def clauses_of(mined):
    """Each rule as (relation, head's terms, body's goals, confidences by what is asked for)."""
    return [
        (
            clause.head.predicate.removeprefix("maybe_"),
            clause.head.arguments,
            clause.body,
            {name[:-1]: float(value) for name, (value,) in clause.features},
        )
        for clause in parse_program("".join(mined.lines()), "rules")
    ]


def facts_of(graph):
    facts = defaultdict(set)
    for subject, relation, object_ in graph.decode(graph.train):
        facts[relation].add((subject, object_))
    return facts


def unified(terms, values, bound):
    """The bindings with which the terms are these values, or None."""
    bound = dict(bound)
    for term, value in zip(terms, values, strict=True):
        if (bound.setdefault(term, value) if isinstance(term, Variable) else term) != value:
            return None
    return bound


def derived(head, body, facts):
    """The (subject, object) pairs that a clause derives."""
    solutions = [{}]
    for predicate, terms in body:
        if predicate == "neq":
            solutions = [each for each in solutions if len({each.get(term, term) for term in terms}) == len(terms)]
        else:
            tried = (unified(terms, pair, each) for each in solutions for pair in facts[predicate])
            solutions = [each for each in tried if each is not None]
    return {tuple(each.get(term, term) for term in head) for each in solutions}


@cache
def confidences_by_triple(mined):
    """(triple, what is asked for) -> the confidences of the rules that derive it, highest first."""
    facts, found = facts_of(mined.graph), defaultdict(list)
    for relation, head, body, confidences in clauses_of(mined):
        for subject, object_ in derived(head, body, facts):
            for asked, confidence in confidences.items():
                found[(subject, relation, object_), asked].append(confidence)
    return {key: sorted(values, reverse=True) for key, values in found.items()}


def check_reason(rule, facts, triple, graph):
    """Every fact is in train, and the rule derives the triple from those facts alone."""
    assert set(map(tuple, facts)) <= set(graph.decode(graph.train))
    (clause,) = parse_program(rule + ".", "explanation")
    goals, statements = (clause.head, *clause.body), (triple, *facts)
    assert [goal.predicate for goal in goals] == [statement[1] for statement in statements]
    values = [name for statement in statements for name in statement[::2]]
    assert unified([term for goal in goals for term in goal.arguments], values, {}) is not None
    assert tuple(triple) not in map(tuple, facts)
