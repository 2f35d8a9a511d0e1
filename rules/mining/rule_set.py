"""Mined rules as arrays.

With relation ids below 2R, so that any goal may be read backwards, a rule has one of these forms:

    head(X,Y) :- b1(X,A), b2(A,B), ..., bn(.,Y)    a path, whose variables all differ
    head(X,c) :- b1(X,d)                           with constants; X differs from c

In the second, d may be ANYTHING, and c may be ITSELF, which stands for X.
"""

from typing import NamedTuple

import numpy as np

LONGEST_BODY = 6
NOTHING = ANYTHING = -1  # the former pads a body, and is a path's constant
ITSELF = -2

LEAST_SUPPORT = 2  # training triples that a rule must derive
DOUBT = 5  # wrong answers that every rule is charged with, so that a few right ones do not make it certain


class RuleSet(NamedTuple):
    heads: np.ndarray  # [n]; a path's is below R
    bodies: np.ndarray  # [n, LONGEST_BODY]
    constants: np.ndarray  # [n], c
    ends: np.ndarray  # [n], d
    confidences: np.ndarray  # [n, 2]: where X is given, and where X is asked for. At 0, it is not used that way

    @classmethod
    def of(
        cls,
        heads: np.ndarray | int,
        bodies: np.ndarray,
        confidences: np.ndarray,
        constants: np.ndarray | int = NOTHING,
        ends: np.ndarray | int = ANYTHING,
    ) -> "RuleSet":
        """Bodies [n, length] are padded, and a single id serves all rules."""
        bodies = np.pad(bodies, ((0, 0), (0, LONGEST_BODY - bodies.shape[1])), constant_values=NOTHING)
        heads, constants, ends = (np.full(len(bodies), each, np.int32) for each in (heads, constants, ends))
        return cls(heads, bodies.astype(np.int32), constants, ends, np.asarray(confidences, np.float64))

    @property
    def size(self) -> int:
        return len(self.heads)

    def take(self, chosen: np.ndarray) -> "RuleSet":
        return RuleSet(*(each[chosen] for each in self))


NO_RULES = RuleSet.of(0, np.empty((0, 1)), np.empty((0, 2)))


def confidence(right: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """To four decimals, which a program file holds exactly."""
    return np.round(right.astype(float) / (answers + DOUBT), 4) * (right >= LEAST_SUPPORT)


def reversed_bodies(bodies: np.ndarray, relation_count: int) -> np.ndarray:
    """The same paths [n, LONGEST_BODY], from their other end."""
    places = (bodies != NOTHING).sum(axis=1, keepdims=True) - 1 - np.arange(bodies.shape[1])
    backwards = (np.take_along_axis(bodies, places, axis=1) + relation_count) % (2 * relation_count)
    return np.where(places >= 0, backwards, NOTHING).astype(np.int32)
