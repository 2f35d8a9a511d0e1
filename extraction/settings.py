"""The settings of extraction, and their defaults."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ..errors import UsageError, choose, flag

METHODS = ("joint", "syntax", "attention")
MAX_PATHS = 10**6  # for one pair of chunks

SEARCH_OPTIONS = ("top_k", "contiguous_tokens", "forward_tokens")
_ATTENTION_DEFAULTS: dict[str, Any] = {"threshold": 0.03, "relation_length": 8, "linked_only": True}


@dataclass(frozen=True)
class Settings:
    method: str = "joint"
    threshold: float = 0.1
    relation_length: int = 16
    frequency: int = 1
    resolve_reference: bool = True
    linked_only: bool = False
    workers: int = 1
    top_k: int = 4
    contiguous_tokens: bool = True
    forward_tokens: bool = True

    def __post_init__(self) -> None:
        for name in ("relation_length", "frequency", "workers", "top_k"):
            if not isinstance(value := getattr(self, name), Integral) or value < 1:
                raise UsageError(f"{flag(name)} must be a whole number of at least 1, not {value!r}")
        if not isinstance(self.threshold, Real) or not self.threshold >= 0:
            raise UsageError(f"--threshold must be a number of at least 0, not {self.threshold!r}")
        branches = 1 if self.forward_tokens else min(self.top_k, 2) if self.contiguous_tokens else self.top_k
        if branches ** min(self.relation_length, 64) > MAX_PATHS:
            raise UsageError(
                f"this search would try {branches}^{self.relation_length} paths for each pair, and the limit is "
                f"{MAX_PATHS:,}: lower --relation-length or --top-k, or keep --forward-tokens"
            )


def make_settings(method: str, **options: Any) -> Settings:
    """An option that is None takes the method's default."""
    method = choose("method", method, METHODS)
    given = {name: value for name, value in options.items() if value is not None}
    if method == "attention":
        return Settings(method, **(_ATTENTION_DEFAULTS | given))
    for name in SEARCH_OPTIONS:
        if name in given:
            raise UsageError(f"{flag(name)} steers the search of the method 'attention', and the method is {method!r}")
    return Settings(method, **given)
