"""The report: one HTML page that loads nothing and runs no script. Its size and cost do not grow with the graph."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from ..data.files import check_output, replace_file
from ..data.graph import SPLITS
from ..data.model_files import HISTORY
from ..errors import KgembedError, UsageError, choose, require
from ..evaluation.layout import visible
from ..prediction.trained_model import TrainedModel
from ..progress import log
from .evaluation import Evaluator
from .tables import evaluation_tables, remarks

TEMPLATE = Path(__file__).with_name("page.html")
MOST_SCORES, FEWEST_TRIPLES, MOST_TRIPLES = 2 * 10**9, 200, 50_000
MOST_RELATIONS, LONGEST_NAME = 300, 200
SAMPLE_QUERIES, SAMPLE_ANSWERS = 9, 5


def write_report(model: TrainedModel, path: Path | None = None, split: str | None = None) -> Path:
    """Report on `split`, or on test, or else on valid. A model with neither gets the parts that need none."""
    jinja2, *_ = (require(module, "report") for module in ("jinja2", "matplotlib", "sklearn"))
    from .entity_map import map_entities

    graph = model.graph
    if path is None:
        if model.folder is None:
            raise UsageError("the model has no folder: say where the report goes")
        path = model.folder / "report.html"
    check_output(path := path.expanduser())
    held_out = next((name for name in ("test", "valid") if len(graph.split(name))), None)
    split = choose("split", split, SPLITS) if split else held_out

    content = _results(model, split) if split else {}
    content |= {"curves": _curves(model), "samples": _samples(model, split or "train")}
    log.info("Drawing the map")
    content["map"] = map_entities(graph, model.vectors())

    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {"plain": _plain, "shown": partial(_shown, graph.labels), "number": "{:,}".format}
    page = pages.from_string(TEMPLATE.read_text(encoding="utf-8")).render(model=model, graph=graph, **content)
    with replace_file(path) as file:
        file.write(page)
    return path


def _results(model: TrainedModel, split: str) -> dict[str, Any]:
    from .plots import reliability_plot

    affordable = min(max(MOST_SCORES // (2 * len(model.graph.entities)), FEWEST_TRIPLES), MOST_TRIPLES)
    log.info("Evaluating on %s", split)
    result = Evaluator.of(split, by="all", sample=affordable)(model)
    plots = {key: reliability_plot(result[key]["bins"]) for key in ("classification", "calibration") if result[key]}
    tables = evaluation_tables(result)
    del tables["by_relation"].rows[MOST_RELATIONS:]
    return {"result": result, "tables": tables, "remarks": remarks(result), "reliability": plots}


def _curves(model: TrainedModel) -> dict[str, str]:
    """By caption. A folder that was copied without its history has none."""
    from .plots import loss_curve, validation_curves

    if model.folder is None or not (path := model.folder / HISTORY).is_file():
        return {}
    try:
        history = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        curves = {"Training loss": loss_curve(history)} if history else {}
        if validated := [record for record in history if "valid" in record]:
            curves["Validation"] = validation_curves(validated, model.epoch)
    except (ValueError, KeyError, TypeError) as error:
        raise KgembedError(f"{path} is damaged: {error}") from error
    return curves


def _samples(model: TrainedModel, split: str) -> list[dict[str, Any]]:
    """Queries drawn at random, for the object and the subject in turn, with the best answers that train lacks."""
    samples = []
    for number, triple in enumerate(model.graph.decode(model.graph.sample(split, SAMPLE_QUERIES))):
        end = 0 if number % 2 else 2
        query = [None if at == end else name for at, name in enumerate(triple)]
        found = model.predict(*query, top=SAMPLE_ANSWERS, hide="train")
        answers = [(each.object if end else each.subject, each) for each in found]
        samples.append({"query": query, "expected": None if split == "train" else triple[end], "answers": answers})
    return samples


def _plain(name: str, longest: int = LONGEST_NAME) -> str:
    """Its middle goes if it is too long: IRIs differ at the end, and sentences at the start."""
    half = longest // 2
    return visible(name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}")


def _shown(labels: dict[str, str], name: str, longest: int = LONGEST_NAME) -> str:
    return _plain(labels.get(name, name), longest)
