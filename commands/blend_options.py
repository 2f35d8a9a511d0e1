"""The options that put mined rules beside models, and those that ask them why."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import blend, load_model
from ..errors import UsageError
from ..rules.mining.settings import is_program
from .parsing import program

if TYPE_CHECKING:
    from ..prediction.predictor import Predictor
    from ..rules.mining.reasons import Reason

MODEL_HELP = "a saved model or, to use them alone, a file of mined rules"


def add_blend_options(parser: argparse.ArgumentParser, *, more_models: bool = True, explains: bool = True) -> None:
    add = parser.add_argument_group("mined rules").add_argument
    add("--rules", type=Path, metavar="FILE", help="blend with these rules, from `rules mine`")
    if more_models:
        add("--with", dest="others", action="append", default=[], metavar="MODEL_DIR", help="and with this model too")
    add("--blend", metavar="METHOD", help="rerank (the default), or weights: linear, for each relation")
    if explains:
        add("--explain", action="store_true", help="give the rules that fire, each with the facts that ground it")
        add("--reasons", type=int, metavar="K", help="at most this many rules a triple (default: 3)")


def uses_rules(arguments: argparse.Namespace, sources: Sequence[str]) -> bool:
    return bool(arguments.rules) or any(map(is_program, sources))


def open_predictor(arguments: argparse.Namespace, sources: Sequence[str]) -> "Predictor":
    """A file of rules may also stand among the models."""
    programs = [*filter(is_program, sources), *filter(None, [arguments.rules])]
    models = [source for source in sources if not is_program(source)]
    explain, reasons = getattr(arguments, "explain", False), getattr(arguments, "reasons", None)
    if reasons is not None and not (explain and reasons > 0):
        raise UsageError("--reasons takes a number above 0, and goes with --explain")
    if len(programs) > 1:
        raise UsageError(f"name one file of rules, not both {programs[0]} and {programs[1]}")
    if programs:
        return blend(programs[0], *models, method=arguments.blend)
    for option, is_given in (("--explain", explain), ("--blend", arguments.blend), ("--with", len(models) > 1)):
        if is_given:
            raise UsageError(
                f"{option} needs --rules FILE, which this writes: {program()} rules mine {models[0]} -o FILE.ppr"
            )
    return load_model(models[0])


def explanations(
    arguments: argparse.Namespace, model: Any, rows: Sequence[Any], asked: str = "relation"
) -> "list[list[Reason]] | None":
    """None without --explain."""
    return model.explain(rows, asked=asked, top=arguments.reasons or 3) if arguments.explain else None
