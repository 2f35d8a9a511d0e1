"""The settings of alignment, and their defaults. Importing them is quick."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from ..data.files import check_writable
from ..errors import UsageError, choose, flag
from ..training.settings import NOT_NEGATIVE, POSITIVE, SHARE, Bound

METHODS = ("propagation", "iclea")
THRESHOLD = 0.5  # a listed pair is more likely right than wrong
FUSING_THRESHOLD = 0.9  # fusing two things by mistake costs more than keeping one thing twice
LEFT_BASE, RIGHT_BASE = "http://kgembed.invalid/left/", "http://kgembed.invalid/right/"

_FRACTION: Bound = ("from 0 to 1", lambda value: 0 <= value <= 1)


def _setting(default: Any, help: str, bound: Bound = NOT_NEGATIVE) -> Any:
    return field(default=default, metadata={"help": help, "bound": bound})


@dataclass(frozen=True)
class IcleaSettings:
    """The defaults are the published ones. PRESETS say what differs."""

    variant: str = _setting("released", "the aggregator of the released code, or that of the paper")
    epochs: int = _setting(300, "epochs to train")
    dim: int = _setting(0, "d: the principal axes of the text vectors that are kept; 0 keeps the vectors as they are")
    batch_size: int = _setting(64, "B: entities in a step", POSITIVE)
    queue_length: int = _setting(32, "L: batches of negatives for each graph", POSITIVE)
    temperature: float = _setting(0.08, "τ", POSITIVE)
    momentum: float = _setting(0.9999, "m: the share of itself that the key encoder keeps in a step", _FRACTION)
    learning_rate: float = _setting(1e-6, "of Adam", POSITIVE)
    halve_every: int = _setting(10, "epochs after which the learning rate halves; 0: never")
    dropout: float = _setting(0.3, "of the attention weights", SHARE)
    own_weight: float = _setting(
        0.9, "β: the share of the interactive loss with negatives of one's own graph", _FRACTION
    )
    reverse_weight: float = _setting(0.0, "λ: the weight of the loss from a partner back to its entity")
    description_scale: float = _setting(1.0, "s: the weight of descriptions beside names")
    max_distance: float = _setting(1.0, "a pseudo-pair's squared distance is below this; 0 keeps all pairs")
    batch_negatives: bool = _setting(False, "the batch's other keys are negatives too, as in the paper")
    mask_positives: bool = _setting(False, "a queue entry that is the positive is no negative")
    fresh_keys: bool = _setting(True, "encode the keys in every step, and not once an epoch")

    def __post_init__(self) -> None:
        for each in fields(self)[1:]:
            value, (words, holds) = getattr(self, each.name), each.metadata["bound"]
            kind, noun = {bool: (bool, "True or False"), int: (Integral, "a whole number")}.get(
                type(each.default), (Real, "a number")
            )
            if not isinstance(value, kind) or not holds(value) or value == float("inf"):
                raise UsageError(f"{flag(each.name)} must be {noun}{f' {words}' * (kind is not bool)}, not {value!r}")

    @property
    def neighbours(self) -> int:
        return {"released": 14, "paper": 15}[self.variant]


PRESETS: dict[str, dict[str, Any]] = {
    "cpu": {
        "epochs": 5,
        "dim": 256,
        "batch_size": 256,
        "queue_length": 4,
        "temperature": 0.12,
        "momentum": 0.9,
        "learning_rate": 2e-3,
        "halve_every": 3,
        "dropout": 0.0,
        "max_distance": 0.6,
        "fresh_keys": False,
    },
    "published": {},
}
VARIANTS = ("released", "paper")
ICLEA_SETTINGS = tuple(each.name for each in fields(IcleaSettings))
ICLEA_OPTIONS = (*ICLEA_SETTINGS, "preset", "seed", "checkpoints", "checkpoint_every", "from_checkpoint", "on_epoch")


@dataclass(frozen=True)
class IcleaRun:
    settings: IcleaSettings
    seed: int = 0
    folder: Path | None = None  # of this seed's checkpoints
    checkpoint_every: int | None = None
    from_checkpoint: Path | None = None
    on_epoch: Callable[[dict[str, Any]], None] | None = None


def plan_run(method: str | None = None, **options: Any) -> IcleaRun | None:
    """ICLEA's run by the options of ICLEA_OPTIONS, checked before any long work. None is the default method."""
    method = choose("method", method or METHODS["from_checkpoint" in options], METHODS)
    if method != "iclea":
        for name in options:
            raise UsageError(f"{flag(name)} is a setting of --method iclea, and the method is {method}")
        return None
    if "from_checkpoint" in options:
        for name in options.keys() - {"from_checkpoint"}:
            raise UsageError(f"{flag(name)} does not apply: --from-checkpoint trains nothing, and has its settings")
        return IcleaRun(IcleaSettings(), from_checkpoint=Path(options["from_checkpoint"]).expanduser())

    variant = choose("variant", options.get("variant", VARIANTS[0]), VARIANTS)
    preset = PRESETS[choose("preset", options.get("preset", "cpu"), PRESETS)]
    given = {name: options[name] for name in ICLEA_SETTINGS if name in options} | {"variant": variant}
    values: dict[str, Any] = preset | {"batch_negatives": variant == "paper"} | given
    settings = IcleaSettings(**values)
    for name, lowest in (("seed", 0), ("checkpoint_every", 1)):
        if not isinstance(value := options.get(name, lowest), Integral) or int(value) < lowest:
            raise UsageError(f"{flag(name)} must be a whole number of at least {lowest}, not {value!r}")
    seed, folder = options.get("seed", 0), None
    if "checkpoints" in options:
        folder = Path(options["checkpoints"]).expanduser() / f"seed-{seed}"
        check_writable(folder / "epoch-0.npz")
        if any(folder.glob("epoch-*.npz")):
            raise UsageError(
                f"{folder} holds checkpoints already; name another folder, or use one by --from-checkpoint"
            )
    elif "checkpoint_every" in options:
        raise UsageError("--checkpoint-every needs --checkpoints DIR")
    return IcleaRun(settings, seed, folder, options.get("checkpoint_every"), on_epoch=options.get("on_epoch"))


def check_threshold(threshold: Any) -> None:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise UsageError(f"a threshold is a confidence from 0 to 1, not {threshold!r}")
