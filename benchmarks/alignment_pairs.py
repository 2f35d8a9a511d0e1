"""Pairs of graphs with known answers, cut from one graph or from DBP15K, for the other alignment scripts."""

import random
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from kgembed.alignment.sides import Side
from kgembed.data.building import build_graph
from kgembed.data.graph import Graph
from kgembed.data.naming import readable


@dataclass(frozen=True)
class Case:
    name: str
    left: Side
    right: Side
    links: list  # those whose entities are judged; an end that its graph lacks leaves the other without a partner


@dataclass(frozen=True)
class Damage:
    """How two graphs made from one differ."""

    overlap: float = 0.6  # the share of entities that both sides get
    facts: float = 0.8  # the share of its entities' facts that a side knows; 0: each relation is on one side only
    reworded: float = 0.3  # the share of right names with a slip, an abbreviation, another order or a word less
    namesakes: float = 0.05  # the share of right entities without a partner that take the name of such a left one
    nameless: float = 0  # the share of right entities with no label
    right_size: float = 1  # the share of the graph that the right side is cut from
    renamed_relations: bool = True


class Source:
    def __init__(self, graph: Graph) -> None:
        self.name, self.triples = graph.name, graph.decode(graph.train)
        self.around = defaultdict(list)
        for triple in self.triples:
            self.around[triple[0]].append(triple)
            self.around[triple[2]].append(triple)

    def region(self, starts: list, size: int, rng: random.Random) -> list:
        """Entities in the order in which random steps from those found so far reach them."""
        found, order = set(starts), list(starts)
        for _ in range(60 * size):
            if len(order) >= size:
                break
            for end in rng.choice(self.around[rng.choice(order)])[::2]:
                if end not in found:
                    found.add(end)
                    order.append(end)
        return order

    def among(self, entities: list) -> list:
        kept = set(entities)
        return [each for entity in entities for each in self.around[entity] if each[0] == entity and each[2] in kept]


def generated(source: Source, size: int, damage: Damage, seed: int) -> Case | None:
    """Both sides have ids of their own, and labels."""
    rng = random.Random(seed)
    region = source.region([rng.choice(source.triples)[0]], size, rng)
    places = {entity: rng.random() for entity in region}
    left = [each for each in region if places[each] < (1 + damage.overlap) / 2]
    right = [each for each in region[: int(damage.right_size * size)] if places[each] > (1 - damage.overlap) / 2]
    relations = sorted({relation for _, relation, _ in source.among(region)})
    rng.shuffle(relations)
    triples = [
        [each for each in source.among(entities) if (rng.random() < damage.facts if damage.facts else each[1] in own)]
        for entities, own in ((left, set(relations[::2])), (right, set(relations[1::2])))
    ]
    if not all(triples):
        return None
    ids = [
        dict(zip(region, (f"{side}{n}" for n in rng.sample(range(size + 2), len(region))), strict=True))
        for side in "LR"
    ]
    present = [{end for triple in each for end in triple[::2]} for each in triples]
    labels = [{each: readable(each) for each in region if each in own} for own in present]
    lonely = [label for each, label in labels[0].items() if each not in present[1]]
    rng.shuffle(lonely)
    for each, label in labels[1].items():
        if each not in present[0] and lonely and rng.random() < damage.namesakes:
            label = lonely.pop()
        labels[1][each] = (
            "" if rng.random() < damage.nameless else reworded(label, rng) if rng.random() < damage.reworded else label
        )
    # Half of the renamed relations are inverted too.
    renamed = {
        each: (f"P{n}", 1 - 2 * (n % 2)) if damage.renamed_relations else (each, 1) for n, each in enumerate(relations)
    }
    triples[1] = [(s, renamed[p][0], o)[:: renamed[p][1]] for s, p, o in triples[1]]
    sides = []
    for own_ids, own_triples, own_labels in zip(ids, triples, labels, strict=True):
        graph = build_graph(source.name, {"train": [(own_ids[s], p, own_ids[o]) for s, p, o in own_triples]})
        graph.labels.update({own_ids[each]: label for each, label in own_labels.items() if label})
        sides.append(Side(graph))
    return Case(source.name, *sides, [(ids[0][each], ids[1][each]) for each in region])


def reworded(label: str, rng: random.Random) -> str:
    words, place = label.split(), rng.randrange(len(label) or 1)
    choices = [label[:place] + label[place + 1 :], label[:place] + rng.choice("aeiklnost") + label[place + 1 :]]
    if len(words) > 1:
        choices += [
            f"{words[0][0]}. {' '.join(words[1:])}",
            f"{words[-1]}, {' '.join(words[:-1])}",
            " ".join(words[1:]),
        ]
    if (head := re.split(r" \(|, ", label)[0]) != label:
        choices += 4 * [head]
    return rng.choice(choices) or label


def cut(sources: list[Source], links: list, size: int, starts: int, seed: int) -> Case:
    """A region of each graph of a language pair, grown on its own from the ends of a few links."""
    rng = random.Random(seed)
    sides = []
    for source, ends in zip(sources, zip(*rng.sample(links, starts), strict=True), strict=True):
        sides.append(Side(build_graph(source.name, {"train": source.among(source.region(list(ends), size, rng))})))
    return Case(sources[0].name, *sides, links)
