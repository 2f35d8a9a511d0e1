"""Everything that decides what a run learns. The command line's options are made from these fields."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from ..errors import UsageError, choose, flag

PRESETS = ("default", "best", "original")
TRAINING_MODES = ("1-to-1", "1-to-N", "N-to-1", "N-to-N")
FALSE_MODES = (
    "random",
    "domain",
    "range",
    "compliment_domain",
    "compliment_range",
    "bernoulli",
    "fromfile",
    "semantic",
)

Bound = tuple[str, Callable[[float], bool]]
POSITIVE: Bound = ("above 0", lambda value: value > 0)
NOT_NEGATIVE: Bound = ("at least 0", lambda value: value >= 0)
SHARE: Bound = ("at least 0 and below 1", lambda value: 0 <= value < 1)
UP_TO_ONE: Bound = ("from 0 to 1", lambda value: 0 <= value <= 1)


@dataclass(frozen=True)
class Option:
    kind: type
    group: str
    help: str
    flags: tuple[str, ...] = ()  # beside --the-field-name
    choices: tuple[str, ...] = ()
    bound: Bound = NOT_NEGATIVE


def _option(*description: Any, **details: Any) -> Any:
    return field(default=None, metadata={"option": Option(*description, **details)})


@dataclass(frozen=True)
class Settings:
    """Values come from `recipes.toml` and the user. A setting that does not apply to the run is None."""

    model: str

    preset: str = _option(str, "run", "tuned for time, tuned for the record, or the classic regime", choices=PRESETS)
    epochs: int = _option(int, "run", "epochs to train; 0 evaluates the model in model_dir", ("-t",), bound=POSITIVE)
    seed: int = _option(int, "run", "seed of the initial vectors, the sampling and dropout")

    dim: int = _option(int, "model", "real numbers per entity", ("-ed", "--embedding-dim"), bound=POSITIVE)
    reciprocal: bool = _option(bool, "model", "learn an inverse for each relation")
    init_scale: float = _option(float, "model", "standard deviation of the initial vectors", bound=POSITIVE)
    norm: int = _option(int, "model", "TransE: the L1 or the L2 distance", bound=("1 or 2", lambda n: n in (1, 2)))
    spectral_steps: bool = _option(bool, "model", "HolE: adapt the steps to each frequency, not to each coordinate")
    width: int = _option(int, "model", "ConvE: width of a vector's image", ("-width",), bound=POSITIVE)
    height: int = _option(int, "model", "ConvE: height of a vector's image", ("-height",), bound=POSITIVE)
    feature_dropout: float = _option(float, "model", "ConvE: dropout of the feature maps", bound=SHARE)
    hidden_dropout: float = _option(float, "model", "ConvE: dropout after the projection", bound=SHARE)

    training_mode: str = _option(str, "false triples", "what a step scores", choices=TRAINING_MODES)
    false_mode: str = _option(str, "false triples", "where false triples come from", choices=FALSE_MODES)
    negatives: int = _option(int, "false triples", "false triples per query, or per triple if unshared", bound=POSITIVE)
    shared: bool = _option(bool, "false triples", "let a batch share its false subjects and objects")
    popular_share: float = _option(float, "false triples", "share of shared ones drawn by degree", bound=SHARE)
    check: bool = _option(bool, "false triples", "never use a training triple as a false one")
    predicate_negatives: int = _option(int, "false triples", "further false triples per triple, with a wrong predicate")
    near_negatives: int = _option(int, "false triples", "further false triples per query, a few edges from its anchor")
    near_weight: float = _option(float, "false triples", "how many entities each of those counts as", bound=POSITIVE)
    loop_weight: float = _option(float, "false triples", "weight of the hard false triples (s, p, s) and (o, p, o)")
    mirror_weight: float = _option(float, "false triples", "weight of a hard false (s, p, x), where (x, p, s) is true")

    loss: str = _option(
        str, "loss", "binary_crossentropy, softmax, margin, self_adversarial or a Keras loss", ("-loss",)
    )
    false_mass: float = _option(float, "loss", "weight of a query's false triples against a true one", bound=POSITIVE)
    margin: float = _option(float, "loss", "the margin loss's margin", bound=POSITIVE)
    temperature: float = _option(float, "loss", "how much the self-adversarial loss favours hard negatives")
    label_smoothing: float = _option(float, "loss", "share of a true label moved to the false", ("-ls",), bound=SHARE)
    relation_weight: float = _option(
        float, "loss", "weight of a softmax that tells a triple's relation from all others"
    )
    degree_power: float = _option(
        float, "loss", "weigh a query by this power of its answer's degree over its number of answers", bound=UP_TO_ONE
    )
    regularizer: str = _option(
        str,
        "loss",
        "penalty on a true triple's vectors",
        ("-regularizer",),
        ("l1", "l2", "l1_l2", "n3", "dura", "none"),
    )
    regularizer_weight: float = _option(float, "loss", "weight of that penalty")
    dropout: float = _option(float, "loss", "dropout of a query's subject and relation", ("-drop",), bound=SHARE)

    batch_size: int = _option(int, "optimisation", "true triples a step (1-to-N: queries)", ("-bs",), bound=POSITIVE)
    optimizer: str = _option(str, "optimisation", "for the embeddings", choices=("adagrad", "adam", "sgd"))
    learning_rate: float = _option(float, "optimisation", "of that optimiser", ("-lr",), bound=POSITIVE)
    network_learning_rate: float = _option(float, "optimisation", "of Adam on a model's network", bound=POSITIVE)
    average: bool = _option(bool, "optimisation", "keep as the model a mean of the later epochs' weights")
    constraint: str = _option(
        str, "optimisation", "on the entity vectors", ("-constraint",), ("maxnorm", "unitnorm", "nonneg", "none")
    )

    evaluate_every: int = _option(int, "evaluation", "epochs between validations; 0: only at the end", ("-e",))
    filtered: bool = _option(bool, "evaluation", "leave other known answers out of a ranking")
    patience: int = _option(int, "evaluation", "stop after this many validations without a new best", bound=POSITIVE)
    threshold: float = _option(float, "evaluation", "stop when validation MRR gains less than this", ("-threshold",))
    valid_sample: int = _option(int, "evaluation", "rank only this many validation triples", bound=POSITIVE)
    test_sample: int = _option(int, "evaluation", "rank only this many test triples", bound=POSITIVE)

    prior_epochs: int | None = None  # of the model that this one grew from

    def as_dict(self) -> dict[str, Any]:
        """The settings that apply."""
        return {name: value for name, value in vars(self).items() if value is not None}


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings) if each.metadata}
MODEL_OPTIONS = ("norm", "spectral_steps", "width", "height", "feature_dropout", "hidden_dropout")


def step_options(settings: Settings) -> str:
    """Those that make a step smaller."""
    return f"-bs, --negatives{', --near-negatives' * bool(settings.near_negatives)} or -ed"


def check_options(given: dict[str, Any]) -> dict[str, Any]:
    """The options in their proper spelling and type. None stands for an option that was not given."""
    spelled = {choose("option", name, OPTIONS): value for name, value in given.items() if value is not None}
    return {name: _checked(name, value) for name, value in spelled.items()}


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    kinds: dict[type, tuple[Any, str]] = {
        str: (str, "a name"),
        bool: (bool, "true or false"),
        int: (Integral, "a whole number"),
        float: (Real, "a number"),
    }
    expected, description = kinds[option.kind]
    if not isinstance(value, expected) or isinstance(value, bool) != (option.kind is bool):
        raise UsageError(f"{flag(name)} must be {description}, not {value!r}")
    if option.choices:
        return choose(name.replace("_", " "), value.lower().replace("complement", "compliment"), option.choices)
    limits, is_within = option.bound
    if option.kind in (int, float) and not (math.isfinite(value) and is_within(value)):
        raise UsageError(f"{flag(name)} must be {limits}, not {value}")
    if option.kind is int and value >= 2**31:
        raise UsageError(f"{flag(name)} must be below 2^31, not {value}")
    return option.kind(value)
