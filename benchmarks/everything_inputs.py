"""The generated inputs of everything.py. No NumPy, since a child's peak memory starts from its parent's."""

import random
from collections import defaultdict
from pathlib import Path

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
VERBS = ("founded", "married", "visited", "has worked with", "was taught by")
PLAIN_RELATIONS = 12
PROGRAM = """\
guess(X,Y) :- r0(X,Z), r1(Z,Y) {chain}.
guess(X,Y) :- r0(X,Y) {direct}.
guess(X,Y) :- r0(X,Z), back(Z,W), r1(W,Y) {detour}.
"""
RECURSION = "guess(X,Y) :- r0(X,Z), guess(Z,Y) {longer}."
RECURSIVE_QUERIES = 25  # at any size, since each has about half of the entities as answers


def make_graph(size: int, rng: random.Random) -> list[tuple[str, str, str]]:
    """An entity for every eight triples, with skewed degrees. One relation mirrors r0, and one follows r0 then r1."""
    names = list(dict.fromkeys("".join(rng.choices(SYLLABLES, k=4)) for _ in range(size // 8)))
    ends = (names[int(len(names) * rng.random() ** 2)] for _ in range(2 * size))
    relations = (f"r{int(PLAIN_RELATIONS * rng.random() ** 1.5)}" for _ in range(size * 3 // 4))
    plain = [(next(ends), relation, next(ends)) for relation in relations]
    after = {s: o for s, p, o in plain if p == "r1"}
    mirrored = [(o, "back", s) for s, p, o in plain if p == "r0" and rng.random() < 0.9]
    chained = [(s, "chain", after[o]) for s, p, o in plain if p == "r0" and o in after]
    triples = list(dict.fromkeys(plain + mirrored + chained))
    rng.shuffle(triples)
    return triples


def write_inputs(folder: Path, size: int, seed: int) -> None:
    """About `size` triples, and of the other inputs a fixed share of that."""
    rng = random.Random(seed)
    triples = make_graph(size, rng)
    held_out = size // 40
    train, asked = triples[2 * held_out :], triples[2 * held_out : 4 * held_out]
    reworded = {name: name[:-1] if rng.random() < 0.3 else name for triple in triples for name in triple[::2]}
    said = [(s.title(), rng.choice(VERBS), o.title()) for s, _, o in triples[: size // 100]]
    answers = defaultdict(list)
    for s, p, o in train:
        if p == "chain":
            answers[s].append(f"+guess({s},{o})")
    known = list(answers.items())[: size // 200]
    labelled = [(f"guess({s},Y)", *right, f"-guess({s},{s})") for s, right in known]
    files = {
        "graph/train.txt": train,
        "graph/valid.txt": triples[:held_out],
        "graph/test.txt": triples[held_out : 2 * held_out],
        "graph.tsv": triples,
        "graph.nt": [["<urn:x:{}> <urn:x:{}> <urn:x:{}> .".format(*triple)] for triple in triples],
        "other.tsv": [(reworded[s].title(), p.upper(), reworded[o].title()) for s, p, o in train if rng.random() < 0.8],
        "new.tsv": [(f"new{s}", p, o) for s, p, o in asked],
        "triples.tsv": [(o, p, s) for s, p, o in asked],
        "queries.tsv": [(s, p, "?") if row % 2 else ("?", p, o) for row, (s, p, o) in enumerate(asked)],
        "text.txt": [["{} {} {}.".format(*each)] for each in said],
        "gold.tsv": [(f"{s} {verb} {o} .", verb, s, o) for s, verb, o in said],
        "program.ppr": [[PROGRAM]],
        "known.examples": [(f"guess({s},Y)", *right) for s, right in known],
        "labelled.examples": labelled,
        "recursive.ppr": [[PROGRAM], [RECURSION]],
        "few.examples": labelled[:RECURSIVE_QUERIES],
    }
    (folder / "graph").mkdir(parents=True)
    for name, rows in files.items():
        (folder / name).write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
