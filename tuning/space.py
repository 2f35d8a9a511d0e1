"""Which settings a search varies, and within what."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..data.graph import Graph
from ..errors import UsageError, choose, flag
from ..models.catalogue import model_names
from ..training.recipes import read_recipe, resolve_settings
from ..training.settings import OPTIONS, Settings, check_options

if TYPE_CHECKING:
    from optuna import Trial

# A tuple (low, high) is a range, a list holds choices, and None asks for the usual range.
Domain = tuple[float, float] | list[Any]
Wishes = Mapping[str, Domain | None]

# The usual ranges leave out the settings that decide what a run costs, where more is nearly always better.
# These are factors of the recipe's value, since the right scale depends on the optimiser, the penalty and the graph.
AROUND_RECIPE = {
    "learning_rate": (1 / 5, 5),
    "network_learning_rate": (1 / 5, 5),
    "regularizer_weight": (1 / 20, 5),
    "false_mass": (1 / 20, 10),
    "margin": (1 / 5, 10),
    "temperature": (1 / 5, 3),
}
ABSOLUTE = {"init_scale": (0.001, 0.3), "dropout": (0, 0.4), "feature_dropout": (0, 0.5), "hidden_dropout": (0, 0.5)}
LOGARITHMIC_FROM = 10  # high / low
VALIDATIONS_AT_LEAST = 5  # a trial can be pruned only when it is validated


@dataclass(frozen=True)
class Space:
    model: str
    graph: Graph
    inherited: dict[str, Any]  # from a recipe file
    fixed: dict[str, Any]
    domains: dict[str, Domain]

    @classmethod
    def build(cls, model: str, graph: Graph, options: dict[str, Any], wishes: Wishes | None) -> "Space":
        """Fix `options`, and vary the settings in `wishes`, or else the usual ones. `options["recipe"]` fixes none."""
        model = choose("model", model, model_names())
        inherited = read_recipe(options.get("recipe"), model)
        fixed = check_options(options | {"recipe": None})
        recipe = resolve_settings(model, graph, fixed, inherited)
        fixed.setdefault("evaluate_every", min(recipe.evaluate_every, max(recipe.epochs // VALIDATIONS_AT_LEAST, 1)))
        usual = {name: domain for name, domain in _usual_ranges(recipe).items() if name not in fixed}
        domains: dict[str, Domain] = {} if wishes else {**usual}
        for spelling, wish in (wishes or {}).items():
            name = choose("setting to search", spelling, searchable())
            if name in fixed:
                raise UsageError(f"{flag(name)} is both fixed and searched")
            domains[name] = _checked_domain(name, usual.get(name) if wish is None else wish)
        if not domains:
            raise UsageError("there is nothing to search: all the usual settings are fixed; name others with --search")
        # Names and switches go first, as they decide which of the numbers apply.
        ordered = {name: domains[name] for name in sorted(domains, key=_is_number)}
        space = cls(model, graph, inherited, fixed, ordered)
        space._check_all_apply()
        return space

    def settings(self, chosen: Mapping[str, Any]) -> Settings:
        return resolve_settings(self.model, self.graph, self.fixed | dict(chosen), self.inherited)

    def recipe_values(self) -> dict[str, Any]:
        """What the recipe would choose, as far as that lies within the space."""
        recipe = self.settings({}).as_dict()
        return {name: recipe[name] for name, domain in self.domains.items() if _holds(domain, recipe.get(name))}

    def suggest(self, trial: "Trial") -> Settings:
        for name, domain in self.domains.items():
            if name not in self.settings(trial.params).as_dict():
                continue
            if isinstance(domain, list):
                trial.suggest_categorical(name, domain)
            else:
                low, high = domain
                draw: Any = trial.suggest_int if OPTIONS[name].kind is int else trial.suggest_float
                draw(name, low, high, log=0 < LOGARITHMIC_FROM * low <= high)
        return self.settings(trial.params)

    def _check_all_apply(self) -> None:
        """Raise what training would say of a choice that it refuses, or of a setting that no trial would use."""
        used = set(self.settings({}).as_dict())
        for name, domain in self.domains.items():
            if name not in used:
                for value in domain:  # one that turns it off is let through
                    self.settings({name: value})
            elif not _is_number(name) and name in self.settings({}).as_dict():
                used.update(*(self.settings({name: choice}).as_dict() for choice in domain))


def searchable() -> list[str]:
    """A lucky seed is no setting, and those of the evaluation would change what the trials are compared by."""
    excluded = ("seed", "preset")
    return [name for name, option in OPTIONS.items() if name not in excluded and option.group != "evaluation"]


def parse_wish(text: str) -> tuple[str, Domain | None]:
    """NAME, NAME=LOW:HIGH or NAME=A,B,..."""
    spelling, equals, values = text.partition("=")
    name = choose("setting to search", spelling, searchable())
    kind = OPTIONS[name].kind
    read: Any = {"true": True, "false": False}.__getitem__ if kind is bool else kind
    try:
        if ":" in values:
            low, high = values.split(":")
            return name, (read(low), read(high))
        return name, [read(value.strip().lower()) for value in values.split(",")] if equals else None
    except (ValueError, KeyError):
        expected = {
            bool: "true,false",
            int: "whole numbers, LOW:HIGH or A,B,...",
            float: "numbers, LOW:HIGH or A,B,...",
        }
        raise UsageError(f"--search {text}: expected {expected.get(kind, 'A,B,...')}") from None


def _usual_ranges(recipe: Settings) -> dict[str, tuple[float, float]]:
    values = recipe.as_dict()
    around = {
        name: (values[name] * low, values[name] * high)
        for name, (low, high) in AROUND_RECIPE.items()
        if values.get(name)
    }
    return around | {name: ends for name, ends in ABSOLUTE.items() if name in values}


def _checked_domain(name: str, domain: Domain | None) -> Domain:
    if not isinstance(domain, tuple | list) or not domain:
        raise UsageError(f"say which values of {name} to search: a range or a list")
    values = [check_options({name: value})[name] for value in domain]
    if isinstance(domain, list):
        return list(dict.fromkeys(values))
    if not (_is_number(name) and len(values) == 2 and values[0] < values[1]):
        raise UsageError(f"a range of {name} must be two numbers, the lower first, not {domain}; choices go in a list")
    return values[0], values[1]


def _holds(domain: Domain, value: Any) -> bool:
    return value in domain if isinstance(domain, list) else value is not None and domain[0] <= value <= domain[1]


def _is_number(name: str) -> bool:
    return OPTIONS[name].kind in (int, float)


def describe(domain: Domain) -> str:
    """In the notation of `parse_wish`."""
    return ",".join(map(str, domain)) if isinstance(domain, list) else "{:.6g}:{:.6g}".format(*domain)
