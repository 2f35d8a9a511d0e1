"""A graph inside a model folder: names as JSON, triples as arrays."""

from pathlib import Path

import numpy as np

from .files import read_json, write_arrays, write_json
from .graph import SPLITS, Graph
from .model_files import NAMES, TRIPLES
from .vocabulary import Vocabulary


def save_graph(graph: Graph, folder: Path) -> None:
    names = {"name": graph.name, "entities": graph.entities.names, "relations": graph.relations.names}
    write_json(folder / NAMES, names | {"labels": graph.labels, "ontology": graph.ontology}, indent=None)
    false = {f"false_{split}": triples for split, triples in graph.false.items()}
    write_arrays(folder / TRIPLES, {split: graph.split(split) for split in SPLITS} | false)


def load_saved_graph(folder: Path) -> Graph:
    names = read_json(folder / NAMES)
    with np.load(folder / TRIPLES, allow_pickle=False) as arrays:
        return Graph(
            names["name"],
            Vocabulary(names["entities"]),
            Vocabulary(names["relations"]),
            arrays["train"],
            arrays["valid"],
            arrays["test"],
            false={split: arrays[f"false_{split}"] for split in SPLITS if f"false_{split}" in arrays},
            labels=names["labels"],
            ontology=[tuple(axiom) for axiom in names["ontology"]],
        )
