"""From a model, a graph and the user's options to complete settings."""

import tomllib
from pathlib import Path
from typing import Any

from ..data.graph import Graph
from ..errors import UsageError, choose, flag
from ..models.catalogue import model_class, model_names
from .settings import MODEL_OPTIONS, Settings, check_options

RECIPES = Path(__file__).with_name("recipes.toml")
SMALL_ENTITY_COUNT = 500
MODEST_ENTITY_COUNT, LARGE_ENTITY_COUNT = 5_000, 150_000
SPARSE_TRIPLES_PER_ENTITY = 8
# A split that would take more scores than this to rank is sampled. On two cores that is 15 s, and about an hour.
MOST_SCORES, SMALLEST_SAMPLE = {"valid": 4 * 10**9, "test": 10**12}, 500
SHARED_OPTIONS = dict.fromkeys(  # each with the value at which it does nothing
    ("degree_power", "loop_weight", "mirror_weight", "near_negatives", "popular_share", "relation_weight"), 0
) | {"near_weight": 1}
# A run that lacks one of these, because it did not apply or did not exist yet, had it off.
OFF = {"average": False, "spectral_steps": False} | SHARED_OPTIONS
# A recipe file with all of these holds the whole of a run's settings, as those that `tune` writes do.
IN_A_WHOLE_RECIPE = {"preset", "seed", "init_scale", "training_mode", "constraint", "filtered"}
# These describe any run that lacks the setting. (To name a training mode by position, one must name a false mode.)
ALWAYS_TRUE = OFF | {"false_mode": "random", "check": True, "evaluate_every": 0}


def resolve_settings(
    model: str, graph: Graph, options: dict[str, Any], inherited: dict[str, Any] | None = None
) -> Settings:
    """Our recipe, overridden by `inherited` settings, by the file `options["recipe"]`, and by the other `options`.

    An option that cannot apply is an error.
    """
    model = choose("model", model, model_names())
    given = given_options({name: value for name, value in options.items() if name != "recipe"})
    from_file = read_recipe(options.get("recipe"), model)
    for name, reason in _inapplicable(model, _recipe(model, graph, from_file)).items():
        if name in from_file and from_file[name] != ALWAYS_TRUE.get(name):
            raise UsageError(f"{options['recipe']}: {name} does not apply: {reason}")
    chosen = _still_inherited(model, graph, inherited or {}, from_file | given) | from_file
    if given.keys() & {"dim", "width", "height"}:  # a shape is taken whole from one place
        chosen = {name: value for name, value in chosen.items() if name not in ("width", "height")}
    values = _recipe(model, graph, chosen | given)
    values |= model_class(model).complete_options(values["dim"], chosen | given)
    for name, reason in (_inapplicable(model, values) | _without_data(graph)).items():
        if name in given and given[name] != ALWAYS_TRUE.get(name):
            raise UsageError(f"{flag(name)} does not apply: {reason}")
        values.pop(name, None)
    if values.get("shared") and not values["reciprocal"]:
        raise UsageError("--shared needs --reciprocal: false subjects are shared through the inverse relation")
    if values.get("shared") and values["false_mode"] == "fromfile":
        raise UsageError("--shared does not apply: fromfile gives whole false triples")
    return Settings(model, **values)


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """`check_options`, and the loss's name too, which takes TensorFlow."""
    from .losses import loss_name

    return {name: loss_name(value) if name == "loss" else value for name, value in check_options(options).items()}


def read_recipe(path: str | Path | None, model: str) -> dict[str, Any]:
    """The settings in a user's TOML file of `name = value` lines."""
    if path is None:
        return {}
    try:
        recipe = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        if choose("model", str(recipe.pop("model", model)), model_names()) != model:
            raise UsageError(f"it is a recipe for another model than {model}")
        return given_options(OFF | recipe if recipe.keys() >= IN_A_WHOLE_RECIPE else recipe)
    except (ValueError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error


def graph_kind(graph: Graph) -> str:
    """What a recipe goes by when it does not know the graph."""
    entities = len(graph.trained_entities)
    if entities <= SMALL_ENTITY_COUNT:
        return "small"
    return "sparse" if len(graph.train) < SPARSE_TRIPLES_PER_ENTITY * entities else "dense"


def graph_size(graph: Graph) -> str:
    entities = len(graph.trained_entities)
    return "modest" if entities <= MODEST_ENTITY_COUNT else "large" if entities <= LARGE_ENTITY_COUNT else "huge"


def _recipe(model: str, graph: Graph, given: dict[str, Any]) -> dict[str, Any]:
    facts = {"model": model, "dataset": graph.name, "kind": graph_kind(graph), "size": graph_size(graph)}
    values: dict[str, Any] = {}
    for split, most_scores in MOST_SCORES.items():
        affordable = max(most_scores // (2 * len(graph.entities)), SMALLEST_SAMPLE)
        if len(graph.split(split)) > affordable:
            values[f"{split}_sample"] = affordable
    for layer in tomllib.loads(RECIPES.read_text(encoding="utf-8"))["layer"]:
        state = facts | values | given
        conditions = layer.pop("when", {}).items()
        if all(state[name] in (wanted if isinstance(wanted, list) else [wanted]) for name, wanted in conditions):
            values |= layer
    return values | given


def _still_inherited(model: str, graph: Graph, inherited: dict[str, Any], asked: dict[str, Any]) -> dict[str, Any]:
    """Less the settings that follow from a choice that has changed, such as the learning rate from the optimiser."""
    changed = asked.keys() & inherited.keys()
    before, after = (_recipe(model, graph, {name: side[name] for name in changed}) for side in (inherited, asked))
    return {name: value for name, value in inherited.items() if before.get(name) == after.get(name)}


def _inapplicable(model: str, values: dict[str, Any]) -> dict[str, str]:
    """Each setting that could have no effect on this run, with the reason."""
    from .losses import LOSS_OPTIONS, UNEVEN_DRAWS, options_of_loss

    own_options = model_class(model).options()
    reasons = {name: f"{model} has no such setting" for name in MODEL_OPTIONS if name not in own_options}
    if not model_class(model).has_network:
        reasons["network_learning_rate"] = f"{model} has no network"
    unused = set(LOSS_OPTIONS) - set(options_of_loss(values["loss"]))
    reasons |= dict.fromkeys(unused, f"the {values['loss']} loss has no such setting")
    if values["regularizer"] == "none":
        reasons["regularizer_weight"] = "there is no --regularizer"
    if values["constraint"] == "unitnorm":
        reasons["average"] = "a mean of unit vectors is shorter than 1"
    if not values["shared"]:
        reasons |= dict.fromkeys(SHARED_OPTIONS, "it needs shared negatives")
    if values["false_mode"] not in ("random", "bernoulli"):
        reasons |= dict.fromkeys(UNEVEN_DRAWS, f"false mode {values['false_mode']} does not draw from all entities")
    if not model_class(model).has_relation_query():
        reasons["relation_weight"] = f"{model} cannot score all relations at once; see --predicate-negatives"
    if values["training_mode"] != "1-to-1":
        sampling = ("false_mode", "negatives", "shared", "check", "predicate_negatives", *SHARED_OPTIONS)
        reasons |= dict.fromkeys(sampling, f"{values['training_mode']} scores every candidate and samples none")
    if values["evaluate_every"] == 0:
        reasons |= dict.fromkeys(("patience", "threshold"), "-e 0 validates only at the end")
    return reasons


def _without_data(graph: Graph) -> dict[str, str]:
    """As `_inapplicable`, for the splits that the graph lacks."""
    reasons: dict[str, str] = {}
    if not len(graph.valid):
        validating = ("patience", "threshold", "evaluate_every", "valid_sample")
        reasons |= dict.fromkeys(validating, "there are no validation triples")
    if not len(graph.test):
        reasons["test_sample"] = "there are no test triples"
    return reasons
