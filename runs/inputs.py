"""The graph that a run is given. This does not wait for TensorFlow, so bad data is reported at once."""

from typing import Any

from ..data.graph import SPLITS, Graph
from ..data.merging import all_in_train, with_new_triples_split
from ..data.sources import DATA_OPTIONS, SPLIT_OPTIONS, load_graph
from ..errors import UsageError
from ..progress import log


def given_graph(dataset: Any, options: dict[str, Any], unsplit: bool = False) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the options that loading it did not use. A growing run splits its new triples later."""
    if isinstance(dataset, Graph):
        return dataset, options
    later = SPLIT_OPTIONS if options.get("from_model") else ()
    used = {name: value for name, value in options.items() if name in DATA_OPTIONS and name not in later}
    graph = load_graph(dataset, **used | ({"split": False} if unsplit or later or options.get("refit") else {}))
    if options.get("split") is False and len(graph.valid) + len(graph.test):
        raise UsageError(f"--no-split does not apply: {graph.name} comes in splits already; --refit trains on them all")
    return graph, {name: options[name] for name in options if name not in used}


def graph_to_train(
    given: Graph, options: dict[str, Any], old: Graph | None, refit: bool
) -> tuple[Graph, dict[str, Any]]:
    """`given`, added to `old` if there is one, and all in train for a refit. Then the options that are left."""
    graph = given
    if old:
        splitting = {name: options[name] for name in SPLIT_OPTIONS if name in options}
        options = {name: options[name] for name in options if name not in splitting}
        graph = with_new_triples_split(old, given, **splitting | ({"split": False} if refit else {}))
        _report_growth(old, graph)
    return all_in_train(graph) if refit else graph, options


def _report_growth(old: Graph, grown: Graph) -> None:
    added = [len(grown.split(split)) - len(old.split(split)) for split in SPLITS]
    log.info(
        "Growing by %s entities, %s relations and %s train / valid / test triples; all old triples stay in their split",
        f"{len(grown.entities) - len(old.entities):,}",
        f"{len(grown.relations) - len(old.relations):,}",
        " / ".join(f"{count:,}" for count in added),
    )
