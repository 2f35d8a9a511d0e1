"""Learn the features' weights from labelled examples."""

import argparse
from pathlib import Path
from typing import Any

from ...errors import flag
from ...progress import log
from ...rules.examples import read_examples
from ...rules.grounding import ground
from ...rules.learning import OPTIMIZERS, REGULARIZERS, LearningSettings, learn
from ...rules.losses import LOSSES
from ...rules.metrics import measure
from ...rules.params import SQUASHINGS
from ...rules.prover import Prover
from ..parsing import Parser
from .shared import add_program_arguments, add_unlabelled_argument, give, given_settings, make_prover, metrics_table

EXAMPLES = """\
  main.py rules train topics.ppr words.graph --examples train.examples --test test.examples -o topics.params"""


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--examples", type=Path, metavar="FILE", required=True, help="queries with labelled answers")
    parser.add_argument("--test", type=Path, metavar="FILE", help="held-out examples, measured after training")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="the params file to write")
    add_unlabelled_argument(parser)
    group = parser.add_argument_group("learning")
    options: dict[str, tuple[str, dict[str, Any]]] = {
        "epochs": ("at most", {"type": int, "metavar": "N"}),
        "loss": ("of a query", {"choices": LOSSES}),
        "optimizer": ("SGD's rate falls as 1/epoch²", {"choices": OPTIMIZERS}),
        "learning_rate": ("at the start", {"type": float, "metavar": "X"}),
        "regularizer": ("the penalty on the weights", {"choices": REGULARIZERS}),
        "mu": ("the strength of that penalty", {"type": float, "metavar": "X"}),
        "squashing": (", ".join(SQUASHINGS), {"metavar": "NAME"}),
        "seed": ("of the initial weights and the shuffling", {"type": int, "metavar": "N"}),
    }
    for name, (text, details) in options.items():
        text += f" (default: {getattr(LearningSettings, name)})"
        group.add_argument(flag(name), help=text, **details)
    group.add_argument("--freeze", action="append", metavar="FEATURE", help="keep its weight at 1; * is a wildcard")
    add_program_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = LearningSettings(**given_settings(arguments, LearningSettings))
    examples = read_examples(arguments.examples, labelled=True)
    test = read_examples(arguments.test, labelled=True) if arguments.test else []
    untrained = make_prover(arguments, None)
    for example in test:
        untrained.program.check_query(example.query, example.place)
    losses = []

    def on_epoch(epoch: int, loss: float) -> None:
        losses.append(loss)
        log.info("epoch %d: loss %.4f", epoch, loss)

    grounding = ground(untrained, examples)
    params = learn(grounding, settings, on_epoch)
    params.save(arguments.output)
    log.info("Wrote the weights to %s", arguments.output)
    metrics = {"train": measure(examples, grounding.scores(params))}
    if test:
        solutions = Prover(untrained.program, params, untrained.settings).answer_all(test)
        metrics["test"] = measure(test, (solution.scores for solution in solutions), arguments.unlabelled_wrong)
    give(arguments, {"losses": losses, **metrics}, metrics_table(metrics))
