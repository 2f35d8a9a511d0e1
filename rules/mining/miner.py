"""Mining a graph's training triples, on several threads and against the clock."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic
from typing import TypeVar

import numpy as np

from ...prediction.best import Best
from ...progress import log, progress_bar
from .constants import Conditions
from .edges import Edges
from .paths import Effort, longest_countable, mine_paths
from .rule_set import NO_RULES, RuleSet
from .settings import MiningSettings

FIRST_LOOK = Effort(pairs=200, bodies=30, steps=5000)
PAIRS, STEPS = 4000, 100_000
ALL_BODIES, FEWEST_BODIES, MOST_BODIES = 30_000, 150, 600  # for all relations, and for each
# Where entities have fewer triples on average, longer paths are needed and affordable.
LENGTHS_BY_DEGREE = {8: 5, 20: 4}

_Result = TypeVar("_Result")


def mine_rules(edges: Edges, settings: MiningSettings) -> RuleSet:
    """A first look at every relation's paths, then constants, then paths in earnest, for as long as time allows."""
    longest = min(settings.max_length or _fitting_length(edges), longest_countable(edges))
    sizes = np.diff(edges.fans.starts[edges.fans.firsts])[: edges.relation_count]
    heads = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    earnest = Effort(PAIRS, int(np.clip(ALL_BODIES // len(heads), FEWEST_BODIES, MOST_BODIES)), STEPS)
    first_look, in_earnest = (
        partial(mine_paths, edges, longest=longest, effort=effort, seed=settings.seed)
        for effort in (FIRST_LOOK, earnest)
    )
    first_look(heads[-1])  # the first run ever compiles, which is not charged to the budget
    clock = _Clock(settings)

    paths = dict(clock.each(first_look, heads, "first look"))
    best = Best(settings.max_rules, *NO_RULES)
    if settings.constants:
        both_ways = [each for head in heads for each in (head, head + edges.relation_count)]
        for _, found in clock.each(partial(_mine_constants, Conditions(edges), clock), both_ways, "constants"):
            best.offer(*found)
    paths.update(clock.each(in_earnest, heads, "paths"))
    for rules in paths.values():
        best.offer(_path_worths(rules), *rules)
    if clock.cut_short:
        log.warning("The %g seconds ran out before mining was done: more would find better rules", settings.seconds)
    return RuleSet(*best.kept()[1:])


class _Clock:
    def __init__(self, settings: MiningSettings) -> None:
        self.settings, self.cut_short = settings, False
        self._deadline = monotonic() + settings.seconds

    def has_time(self) -> bool:
        self.cut_short |= monotonic() > self._deadline
        return not self.cut_short

    def each(self, work: Callable[[int], _Result], heads: Sequence[int], name: str) -> Iterator[tuple[int, _Result]]:
        """The heads that there was time for, in order, with their results."""
        with ThreadPoolExecutor(self.settings.threads) as pool:
            results = pool.map(lambda head: [work(head)] if self.has_time() else [], heads)
            try:
                for head, found in zip(heads, progress_bar(results, total=len(heads), desc=name), strict=True):
                    yield from ((head, each) for each in found)
            finally:
                pool.shutdown(cancel_futures=True)


def _mine_constants(conditions: Conditions, clock: _Clock, head: int) -> tuple[np.ndarray, ...]:
    """The best rules' worths, then their arrays."""
    best = Best(clock.settings.max_rules, *NO_RULES)
    for rules, worths in conditions.mine(head):
        best.offer(worths, *rules)
        if not clock.has_time():
            break
    return best.kept()


def _path_worths(rules: RuleSet) -> np.ndarray:
    """A path serves all entities, so it is kept before any rule with a constant; each relation's best come first."""
    places = np.argsort(np.argsort(-rules.confidences.max(axis=1, initial=0), kind="stable"))
    return 1e9 - places


def _fitting_length(edges: Edges) -> int:
    degree = edges.degrees.sum() / np.count_nonzero(edges.degrees)
    return max((length for below, length in LENGTHS_BY_DEGREE.items() if degree < below), default=3)
