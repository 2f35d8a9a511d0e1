"""All that `evaluate` says of one model, as plain values."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from ..evaluation.breakdowns import breakdown_names, describe_ranks
from ..evaluation.intervals import RESAMPLES
from ..prediction.predictor import Predictor
from ..prediction.reliability import answer_reliability, classification_metrics
from .selection import Target, read_target, sample_of, select

Result = dict[str, Any]  # docs/evaluation.md lists its keys
CALIBRATION_QUERIES = 2000  # in each direction


@dataclass(frozen=True)
class Evaluator:
    """One way to evaluate, for any number of models."""

    target: Target
    by: list[str]
    filtered: bool
    resamples: int
    sample: int | None

    @classmethod
    def of(
        cls,
        triples: Any = "test",
        *,
        by: str | Iterable[str] = "direction",
        filtered: bool = True,
        bootstrap: int = RESAMPLES,
        sample: int | None = None,
        **reading: Any,
    ) -> "Evaluator":
        if bootstrap and not 100 <= bootstrap <= 100_000:
            raise UsageError(f"--bootstrap must be 0, or from 100 to 100,000 resamples, not {bootstrap}")
        if sample is not None and sample < 1:
            raise UsageError(f"--sample must be above 0, not {sample}")
        names = breakdown_names(by)
        return cls(read_target(triples, reading), names, filtered, bootstrap, sample)

    def __call__(self, model: Predictor) -> Result:
        graph = model.graph
        # A split that training sampled is sampled alike, so that the figures are those of metrics.json.
        as_trained = model.sample_size(self.target) if isinstance(self.target, str) else None
        chosen = select(graph, model.facts, self.target, self.sample or as_trained)
        filtered, raw = model.ranks(chosen.ranked, chosen.known)
        result = model.describe() | {"split": chosen.name, "filtered": self.filtered, "left_out": chosen.left_out}
        result["untrained"] = int(graph.has_untrained_name(chosen.ranked).sum())
        result |= describe_ranks(filtered if self.filtered else raw, chosen.ranked, graph, self.by, self.resamples)
        if self.filtered:
            result["raw"] = describe_ranks(raw, chosen.ranked, graph, resamples=self.resamples)
        true, false = (sample_of(graph, each, model.most_classified) for each in (chosen.ranked, chosen.false))
        result["classification"] = classification_metrics(model, true, false)
        # All of `true`, since an answer outside the sample must not count as false
        queries = min(len(chosen.ranked), CALIBRATION_QUERIES)
        result["calibration"] = answer_reliability(model, chosen.true, most_queries=queries)
        return result
