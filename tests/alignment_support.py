"""Graphs with known answers, for the tests of alignment."""

import random
from pathlib import Path

import numpy as np

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def world(people=150, seed=0):
    """Triples about people, towns and firms with invented names."""
    rng = random.Random(seed)

    def names(count, words):
        return [" ".join("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(words)) for _ in range(count)]

    persons, towns, firms = names(people, 2), names(people // 6, 1), [f"{n} Ltd" for n in names(people // 5, 1)]
    triples = [(firm, "based in", rng.choice(towns)) for firm in firms]
    for person in persons:
        triples += [(person, "born in", rng.choice(towns)), (person, "works for", rng.choice(firms))]
        triples += [(person, "knows", other) for other in rng.sample(persons, 2) if other != person]
    return triples


def entities_of(triples):
    return sorted({end for triple in triples for end in triple[::2]})


def renamed(triples, names):
    return [tuple(names.get(each, each) for each in triple) for triple in triples]


def sample(items, share, seed=0):
    return random.Random(seed).sample(items, int(share * len(items)))


def codes(names, prefix="Q", seed=0):
    return {name: f"{prefix}{number}" for number, name in enumerate(sample(names, 1, seed))}


def write(path, rows, separator="\t"):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    Path(path).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def found(alignment, threshold=0.5):
    return {pair.left: pair.right for pair in alignment.pairs(threshold)}


def write_dbp15k(folder, seed=0, people=60):
    """A pair in DBP15K's files. `seed` shuffles the ids and the rows; with 0, a link is (i, i + 10500)."""
    triples = world(people)
    names = entities_of(triples)
    spelled = [{name: name for name in names}, {name: name[:-1] + "x" for name in names}]
    relations = sorted({triple[1] for triple in triples})
    rng, ids = np.random.default_rng(seed), []

    def rows(name, content):
        content = list(content)
        write(Path(folder, name), [content[each] for each in rng.permutation(len(content))] if seed else content)

    for side, host in enumerate(("fr.dbpedia.org", "dbpedia.org")):
        numbers = (rng.permutation(len(names)) if seed else np.arange(len(names))) + 10500 * side
        ids.append(dict(zip(names, numbers, strict=True)))
        uris = {name: f"http://{host}/resource/{spelled[side][name].replace(' ', '_')}" for name in names}
        rows(f"ent_ids_{side + 1}", ((ids[side][name], uris[name]) for name in names))
        rows(f"rel_ids_{side + 1}", enumerate(f"http://{host}/property/{each.replace(' ', '_')}" for each in relations))
        own = sample(triples, 0.9, side)
        rows(f"triples_{side + 1}", ((ids[side][s], relations.index(p), ids[side][o]) for s, p, o in own))
    rows("sup_ent_ids", ((ids[0][name], ids[1][name]) for name in names[:20]))
    rows("ref_ent_ids", ((ids[0][name], ids[1][name]) for name in names[20:-10]))
    rows("translated_names_1", ((ids[0][name], spelled[1][name]) for name in names))
    return folder
