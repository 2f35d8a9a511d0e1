"""Search for the settings that are best on valid, and write them as a recipe file."""

import argparse
from dataclasses import asdict
from typing import Any

from .. import tune
from ..errors import choose
from ..models.catalogue import model_names
from ..progress import log
from ..tuning.search import DEFAULT_TRIALS, Trial
from ..tuning.space import parse_wish
from .data_options import add_data_options, data_options
from .parsing import Parser, duration
from .printing import print_json, print_now
from .setting_options import add_setting_options, given_settings

USAGE = "main.py tune MODEL DATASET [study_dir] [options]"
EXAMPLES = """\
  main.py tune ComplEx kinship --trials 20 -o kinship.toml
  main.py ComplEx kinship --recipe kinship.toml
  main.py tune HolE WN18RR --time 2h -t 20 --search learning_rate=0.02:0.5 --search dim=200,400

A training option fixes that setting for all trials. The same command continues an earlier search."""


def make_parser() -> Parser:
    parser = Parser("tune", __doc__, EXAMPLES, USAGE)
    parser.add_argument("model", help=", ".join(model_names()))
    parser.add_argument("dataset", help="as for training")
    parser.add_argument("study_dir", nargs="?", help="keeps the trials (default: saved_models/tune-MODEL-DATASET)")
    parser.add_argument("-o", "--output", metavar="FILE", help="the .toml recipe (default: recipe.toml in study_dir)")
    parser.add_argument(
        "--trials", type=int, metavar="N", help=f"in all, earlier ones included (without --time: {DEFAULT_TRIALS})"
    )
    parser.add_argument("--time", type=duration, metavar="TIME", help="stop after this long: 90s, 20m or 1.5h")
    parser.add_argument(
        "--search",
        action="append",
        default=[],
        metavar="NAME[=VALUES]",
        help="vary only the settings so named, each within LOW:HIGH, among A,B,... or in its usual range",
    )
    parser.add_argument("--recipe", metavar="FILE", help="start from these settings")
    parser.add_json_option("the best trial and all trials")
    add_setting_options(parser)
    add_data_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    model = choose("model", arguments.model, model_names())
    search = dict(map(parse_wish, arguments.search))
    result = tune(
        model,
        arguments.dataset,
        arguments.study_dir,
        trials=arguments.trials,
        seconds=arguments.time,
        search=search,
        output=arguments.output,
        recipe=arguments.recipe,
        on_trial=lambda trial: (log.info if arguments.json else print_now)(_line("trial", trial)),
        **given_settings(arguments) | data_options(arguments),
    )
    if arguments.json:
        print_json(asdict(result))
    else:
        print_now(_line("best ", result.best))
    log.info("Wrote the best settings to %s; train with --recipe", result.recipe)


def _line(title: str, trial: Trial) -> str:
    reached = f"valid MRR {trial.mrr:.4f} at epoch {trial.epoch:<3}" if trial.mrr else f"{'not validated':<29}"
    chosen = " ".join(f"{name}={_brief(value)}" for name, value in trial.chosen.items())
    line = f"{title} {trial.number:<3} {trial.outcome:<9}{reached}{trial.seconds:>6.0f} s  {chosen}"
    return f"{line}: {trial.error}" if trial.error else line


def _brief(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
