"""Evaluations and comparisons as tables and sentences, for the terminal, a paper or the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..evaluation.layout import Table

Result = Mapping[str, Any]

TITLES = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10", "mr": "mean rank"}
GROUP_TITLES = {
    "by_direction": "asked for",
    "by_kind": "kind",
    "by_degree": "answer's degree",
    "by_relation": "relation",
}
CLASSIFICATION_TITLES = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "f1": "F1", "auc": "AUC"}


def evaluation_tables(result: Result) -> dict[str, Table]:
    """`ranks`, and the table of each other part that the result has, under the same key."""
    protocols = {"filtered": result, "raw": result["raw"]} if result["filtered"] else {"raw": result}
    tables = {"ranks": _ranks_table(result["split"], protocols)}
    tables |= {key: _ranks_table(title, result[key]) for key, title in GROUP_TITLES.items() if key in result}
    if scores := result["classification"]:
        figures = [f"{scores[name]:.4f}" for name in (*CLASSIFICATION_TITLES, "ece")]
        row = [f"{scores['true']:,} true, {scores['false']:,} false ({scores['negatives']})", *figures]
        tables["classification"] = Table(["classification", *CLASSIFICATION_TITLES.values(), "ECE"], [row])
    if answers := result["calibration"]:
        row = [f"top {answers['top']} answers to {answers['queries']:,} queries", f"{answers['ece']:.4f}"]
        tables["calibration"] = Table(["probabilities of predict", "ECE"], [row])
    return tables


def remarks(result: Result, only_ranks: bool = False) -> list[str]:
    """What a reader must know to take the figures rightly."""
    left_out = result["left_out"]
    counted = {
        "Left out, as the model trained on them": left_out["trained"],
        "Left out, as the model lacks one of their names": left_out["unknown"],
        "Left out as repeats": left_out["repeated"],
        "Left out of the sample": left_out["unsampled"],
        "Ranked like the rest, though train lacks one of their names": result["untrained"],
    }
    notes = [f"{what}: {count:,} triple{'s' * (count > 1)}." for what, count in counted.items() if count]
    if left_out["trained"] and result["split"] in ("valid", "test"):
        notes.append("A run's own figures, in metrics.json, rank those that it trained on too.")
    if result["split"] == "valid" and "rules" in result:
        blended = "blend" in result
        notes.append(
            "The models' epochs were chosen on valid. " * blended
            + "Each query is re-ranked by a network that was not fitted on it. " * blended
            + "The probabilities were fitted on valid, so their figures flatter."
        )
    elif result["split"] == "valid":
        notes.append("The epoch was chosen and the probabilities were fitted on valid, so these figures flatter.")
    if not (only_ranks or result["classification"] or result["calibration"]):
        notes.append("There are no probabilities to check: they are fitted on valid at the end of training.")
    return notes


def comparison_tables(rows: Sequence[Result]) -> dict[str, Table]:
    """A line for each setup. A breakdown has a line for each group, with each setup's MRR."""
    facts = [key for key in ("dataset", "triples") if len({row[key] for row in rows}) > 1]
    lines = [
        [row["name"], *(str(row[key]) for key in facts), str(len(row["runs"])), *(_spread(row, m) for m in TITLES)]
        for row in rows
    ]
    tables = {"ranks": Table(["model", *facts, "runs", *TITLES.values()], lines, 1 + ("dataset" in facts))}
    names = [f"{row['name']} on {row['dataset']}" if "dataset" in facts else row["name"] for row in rows]
    for key in GROUP_TITLES:
        if groups := dict.fromkeys(group for row in rows for group in row.get(key, ())):
            lines = [[group, *(_spread(row[key].get(group), "mrr") for row in rows)] for group in groups]
            tables[key] = Table([f"MRR by {key.removeprefix('by_')}", *names], lines)
    return tables


def _ranks_table(title: str, groups: Mapping[str, Result]) -> Table:
    columns = {name: {"queries": f"{metrics['queries']:,}"} | _cells(metrics) for name, metrics in groups.items()}
    header = [title, *next(iter(columns.values()))]
    return Table(header, [[name, *cells.values()] for name, cells in columns.items()])


def _cells(metrics: Result) -> dict[str, str]:
    """By column title. Of the intervals, there is room for the MRR's."""
    cells = {title: _figure(metric, metrics[metric]) for metric, title in TITLES.items()}
    if "intervals" not in metrics:
        return cells
    interval = "{:.4f} to {:.4f}".format(*metrics["intervals"]["mrr"]) if metrics["intervals"] else "-"
    return {"MRR": cells["MRR"], "95% interval": interval} | cells


def _spread(entry: Result | None, metric: str) -> str:
    if entry is None:
        return "-"
    return " ± ".join(_figure(metric, entry[part][metric]) for part in ("mean", "deviation") if entry[part])


def _figure(metric: str, value: float) -> str:
    return f"{value:.1f}" if metric == "mr" else f"{value:.4f}"
