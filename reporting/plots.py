"""The report's plots, as images that a page can hold. They use no pyplot, so no global state, and show no names."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .tables import TITLES

Records = Sequence[Mapping[str, Any]]
MOST_MARKERS = 40


def loss_curve(history: Records) -> str:
    axes = _axes("epoch", "training loss")
    _curve(axes, {record["epoch"]: record["loss"] for record in history})
    return _image(axes)


def validation_curves(validated: Records, kept_epoch: int) -> str:
    axes = _axes("epoch", "on valid")
    for metric in ("mrr", "hits@1", "hits@10"):
        _curve(axes, {record["epoch"]: record["valid"][metric] for record in validated}, label=TITLES[metric])
    axes.axvline(kept_epoch, color="grey", linestyle=":", label="model kept")
    axes.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1)
    return _image(axes)


def reliability_plot(bins: Records) -> str:
    """Each bin's share of true triples against its mean probability, with its count."""
    axes = _axes("probability given", "share that is true")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    axes.plot([each["probability"] for each in bins], [each["share"] for each in bins], marker="o")
    for each in bins:
        place = (each["probability"], each["share"])
        axes.annotate(f"{each['count']:,}", place, (0, 6), textcoords="offset points", ha="center", size=7)
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.03, 1.08))
    return _image(axes)


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.4), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _curve(axes: Axes, by_epoch: Mapping[int, float], **style: Any) -> None:
    axes.plot(list(by_epoch), list(by_epoch.values()), marker="." if len(by_epoch) <= MOST_MARKERS else "", **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _image(axes: Axes) -> str:
    svg = BytesIO()
    axes.figure.savefig(svg, format="svg")  # type: ignore[union-attr]
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
