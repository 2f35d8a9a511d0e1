"""Mined rules with their graph, and the files that hold them.

The program is the one source of truth. The folder FILE.cache beside it has the graph, the rules as arrays, and the
blends' fits: whatever is there is used only for the very text that it was made from.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...data.files import check_output, replace_file
from ...data.graph import Graph
from ...data.known import both_directions
from ...data.storage import save_graph
from ...errors import KgembedError, UsageError
from ...prediction.stored_graph import graph_of, holds_graph, read_graph
from ...progress import log, progress_bar
from ..lines import read_lines
from ..syntax import parse_program
from .cache import Cache, cache_folder, digest
from .clauses import ClauseWriter, rules_of
from .edges import Edges
from .evidence import Applier, Grounding
from .miner import mine_rules
from .reasons import Reason
from .rule_set import ITSELF, LONGEST_BODY, NOTHING, RuleSet
from .settings import PROGRAM_SUFFIXES, MiningSettings, is_program

_HEADER = """\
% Rules that kgembed mined. Each head names the relation that it predicts, after a prefix.
% object# is the rule's confidence where the object is asked for, and subject# where the subject is.
% Training triples: {fingerprint}
"""
_FINGERPRINT = re.compile(r"% Training triples: (\w+)")


@dataclass(eq=False, repr=False)
class MinedRules:
    graph: Graph
    rules: RuleSet
    path: Path | None = None

    def __len__(self) -> int:
        return self.rules.size

    def __repr__(self) -> str:
        return f"<{len(self):,} rules of {self.graph.name}, in {self.path}>"

    @classmethod
    def mine(cls, graph: Graph, settings: MiningSettings) -> "MinedRules":
        edges = Edges(graph)
        writer = ClauseWriter(graph, edges)  # it may refuse the graph, and should not wait to
        rules = mine_rules(edges, settings)
        order = np.lexsort(
            (-rules.confidences.max(axis=1), rules.constants != NOTHING, rules.heads % len(graph.relations))
        )
        mined = cls(graph, rules.take(order))
        mined.edges, mined._writer = edges, writer
        return mined

    @classmethod
    def load(cls, path: Path, graph: Graph | None = None) -> "MinedRules":
        """For `graph`, or else for the one that was saved with them."""
        if graph is None:
            if not holds_graph(cache_folder(path)):
                raise KgembedError(
                    f"{path} has no graph in {cache_folder(path)}: give the data set, and --rules {path}"
                )
            graph = read_graph(cache_folder(path))
        with path.open("rb") as file:
            cache, key = Cache(path), _key(hashlib.file_digest(file, "sha256").hexdigest(), graph)
        rules = cache.read("rules", key, lambda arrays: _checked(RuleSet(**arrays), graph))
        if rules is None:
            rules = _read_program(path, graph)
            cache.write("rules", key, rules._asdict())
        if not rules.size:
            log.warning("%s holds no rules", path)
        return cls(graph, rules, path)

    def save(self, path: str | Path) -> None:
        """Write the program, and its cache beside it."""
        check_rules_output(path := Path(path).expanduser())
        hashed = hashlib.sha256()
        with replace_file(path, "wb") as file:
            for line in map(str.encode, self.lines()):
                file.write(line)
                hashed.update(line)
        self.path, cache = path, Cache(path)
        cache.clear()
        save_graph(self.graph, cache_folder(path))
        cache.write("rules", _key(hashed.hexdigest(), self.graph), self.rules._asdict())

    def lines(self) -> Iterator[str]:
        """The program's text."""
        return chain([_HEADER.format(fingerprint=train_fingerprint(self.graph))], self._writer.lines(self.rules))

    def counts(self) -> dict[str, int]:
        paths = int((self.rules.constants == NOTHING).sum())
        return {"rules": len(self), "paths": paths, "with_constants": len(self) - paths}

    def reasons(self, triples: np.ndarray, directions: tuple[int, ...], most: int) -> list[list[Reason]]:
        """For each triple of ids, the most confident rules that derive its object (direction 0) or its subject (1)."""
        queries: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        for asked in both_directions(triples, len(self.graph.relations))[list(directions)].tolist():
            for number, (anchor, relation, answer) in enumerate(asked):
                queries[anchor, relation].append((number, answer))
        found: list[list[Grounding]] = [[] for _ in triples]
        for (anchor, relation), wanted in progress_bar(queries.items(), desc="explaining", unit=" queries"):
            answers, places = np.unique([answer for _, answer in wanted], return_inverse=True)
            groundings = self.applier.groundings(anchor, relation, answers, most)
            for (number, _), place in zip(wanted, places.tolist(), strict=True):
                found[number] += groundings[place]
        return [self._best_reasons(groundings, most) for groundings in found]

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.graph)

    @cached_property
    def applier(self) -> Applier:
        return Applier(self.rules, self.edges)

    @cached_property
    def _writer(self) -> ClauseWriter:
        return ClauseWriter(self.graph, self.edges)

    def _best_reasons(self, groundings: list[Grounding], most: int) -> list[Reason]:
        count = len(self.graph.relations)
        best: dict[int, Reason] = {}
        for rule, confidence, steps in sorted(groundings, key=lambda each: -each.confidence):
            if rule not in best and len(best) < most:
                facts = np.array([(s, p, o) if p < count else (o, p - count, s) for s, p, o in steps])
                best[rule] = Reason(self._writer.text(self.rules, rule), confidence, self.graph.decode(facts))
        return list(best.values())


def mine_source(source: Any, output: str | Path | None, options: dict[str, Any]) -> MinedRules:
    """`options` are MiningSettings, and those for reading and splitting."""
    chosen = {each.name: options[each.name] for each in fields(MiningSettings) if options.get(each.name) is not None}
    reading = {name: options[name] for name in options.keys() - {each.name for each in fields(MiningSettings)}}
    settings = MiningSettings(**chosen)
    if output:
        check_rules_output(Path(output).expanduser(), source)
    rules = MinedRules.mine(graph_of(source, **reading), settings)
    if output:
        rules.save(output)
    return rules


def check_rules_output(path: Path, source: Any = None) -> None:
    check_output(path, [Path(source).expanduser()] if isinstance(source, str | Path) else [])
    if not is_program(path):
        raise UsageError(f"cannot write {path}: the name of a program ends in {' or '.join(PROGRAM_SUFFIXES)}")


def train_fingerprint(graph: Graph) -> str:
    """A hash of train by name, whatever its order and whatever the other splits hold."""
    columns, all_names = [], []
    for vocabulary, used, ids in (
        (graph.entities, graph.trained_entities, graph.train[:, [0, 2]]),
        (graph.relations, graph.trained_relations, graph.train[:, [1]]),
    ):
        order = sorted(used.tolist(), key=vocabulary.__getitem__)
        places = np.zeros(len(vocabulary), np.int32)
        places[order] = np.arange(len(order))
        columns.append(places[ids])
        all_names.append([vocabulary[each] for each in order])
    triples = np.hstack(columns)
    return digest(all_names, triples[np.lexsort(triples.T)])


def _read_program(path: Path, graph: Graph) -> RuleSet:
    text = "\n".join(read_lines(path))
    if (named := set(_FINGERPRINT.findall(text))) and named != {train_fingerprint(graph)}:  # programs may be joined
        raise KgembedError(
            f"{path} was mined from other training triples than this {graph.name} has, so it may have seen "
            "the held-out ones: `rules mine MODEL_DIR` mines a model's own"
        )
    return rules_of(parse_program(text, str(path)), graph)


def _key(text_hash: str, graph: Graph) -> str:
    return digest(text_hash, graph.entities.names, graph.relations.names, graph.train)


def _checked(rules: RuleSet, graph: Graph) -> RuleSet:
    """Compiled code does not check its indices."""
    size, relations, entities = len(rules.heads), 2 * len(graph.relations), len(graph.entities)
    limits = [(0, relations), (NOTHING, relations), (ITSELF, entities), (NOTHING, entities)]
    shapes = [(size,), (size, LONGEST_BODY), (size,), (size,), (size, 2)]
    is_sound = [each.shape for each in rules] == shapes and (rules.bodies[:, 0] >= 0).all()
    for ids, (low, high) in zip(rules, limits, strict=False):
        is_sound = is_sound and ids.dtype == np.int32 and ((low <= ids) & (ids < high)).all()
    if not is_sound:
        raise ValueError("the arrays are not rules of this graph")
    return rules
