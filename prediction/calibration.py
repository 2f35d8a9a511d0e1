"""All that turns a model's scores into probabilities. It is fitted on valid, and never sees test."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from . import classification, new_facts
from .candidates import SLOT_NAMES
from .fitting import Curve, Regression
from .new_facts import FactCalibration
from .shares import fit_shares

if TYPE_CHECKING:
    from .predictor import Predictor

PARTS = (*SLOT_NAMES, "triples", "new_facts")


class Calibrated(Protocol):
    def curve(self, slot: int) -> Curve:
        """For `predict`."""

    @property
    def triples(self) -> Regression | None:
        """For `score`."""

    @property
    def new_facts(self) -> FactCalibration | None:
        """For `complete`."""


@dataclass(frozen=True, eq=False)
class Calibration:
    answers: dict[str, Curve]
    triples: Regression | None
    new_facts: FactCalibration | None

    @classmethod
    def fit(cls, model: "Predictor") -> "Calibration | None":
        """None if valid has no triple that the model has not learned."""
        if not len(valid := model.facts.unlearned_valid):
            return None
        random = np.random.default_rng(0)
        return cls._of({name: fit_part(name, model, valid, random) for name in PARTS})

    def curve(self, slot: int) -> Curve:
        return self.answers[SLOT_NAMES[slot]]

    def for_relations(self, count: int) -> "Calibration":
        """For a graph that has grown to `count` relations. A new one is treated as the average of the old."""

        def widened(old: Regression) -> Regression:
            added = (0, count - len(old.offsets))
            return Regression(np.pad(old.slopes, (added, (0, 0)), "mean"), np.pad(old.offsets, added, "mean"))

        facts = self.new_facts and replace(self.new_facts, regression=widened(self.new_facts.regression))
        return Calibration(self.answers, self.triples and widened(self.triples), facts)

    def as_json(self) -> dict[str, Any]:
        return plain(self)

    @classmethod
    def from_json(cls, content: dict[str, Any], relation_count: int) -> "Calibration":
        """Raises ValueError, KeyError or TypeError if the content is not that of a model with so many relations."""
        parts = content["answers"] | {name: content[name] for name in PARTS if name not in SLOT_NAMES}
        return cls._of({name: read_part(name, parts[name], relation_count) for name in PARTS})

    @classmethod
    def _of(cls, parts: dict[str, Any]) -> "Calibration":
        return cls({name: parts[name] for name in SLOT_NAMES}, parts["triples"], parts["new_facts"])


def fit_part(name: str, model: "Predictor", valid: np.ndarray, random: np.random.Generator) -> Any:
    if name in SLOT_NAMES:
        return fit_shares(model, valid, SLOT_NAMES.index(name), random)
    return (classification.fit_triples if name == "triples" else new_facts.fit_new_facts)(model, valid, random)


def read_part(name: str, content: Any, relation_count: int) -> Any:
    """From what `plain` made of it."""
    if name in SLOT_NAMES:
        return _curve(content)
    if content is None:
        return None
    if name == "triples":
        return _regression(content, classification.FEATURE_COUNT, relation_count)
    regression = _regression(content["regression"], new_facts.FEATURE_COUNT, relation_count)
    return FactCalibration(regression, _curve(content["curve"]))


def plain(value: Any) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def _curve(content: dict[str, Any]) -> Curve:
    arrays = [_numbers(content, name, (max(1, len(content["knots"])),)) for name in ("knots", "log_odds")]
    if (np.diff(arrays) < 0).any():
        raise ValueError("a curve does not increase")
    return Curve(*arrays)


def _regression(content: dict[str, Any], feature_count: int, relation_count: int) -> Regression:
    slopes = _numbers(content, "slopes", (relation_count, feature_count))
    return Regression(slopes, _numbers(content, "offsets", (relation_count,)))


def _numbers(content: dict[str, Any], name: str, shape: tuple[int, ...]) -> np.ndarray:
    numbers = np.array(content[name], float)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise ValueError(f"{name} should be finite numbers, of shape {shape}")
    return numbers
