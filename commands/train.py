"""Train a model on a data set and report its MRR, Hits@k and mean rank."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .. import train
from ..data.files import check_output
from ..data.model_files import TEST_SCORES
from ..errors import KgembedError, UsageError, choose, flag
from ..models.catalogue import model_names
from ..progress import log
from ..runs.inputs import given_graph
from ..training.settings import OPTIONS, check_options
from ..training.task import current_task
from .data_options import add_data_options, data_options
from .parsing import Parser
from .printing import MetricsTable, print_json, print_now, report_odd_triples
from .setting_options import add_setting_options, given_settings

if TYPE_CHECKING:
    from ..prediction.trained_model import TrainedModel

USAGE = "main.py MODEL DATASET [model_dir [false_mode [training_mode [output_file [eval_file]]]]] [options]"
EXAMPLES = """\
  main.py ComplEx kinship
  main.py HolE WN18 -t 100 -e 10
  main.py TransE my-folder runs/first random 1-to-N -ed 100 -loss softmax
  main.py HolE WN18 saved_models/HolE-WN18 -t 0 -p 1    evaluate again, and write the test scores

Options that are not given come from training/recipes.toml. A run prints them all."""

POSITIONALS = {
    "model": "{models}",
    "dataset": "FB15k-237, kinship, nations, UMLS, WN18, WN18RR, YAGO3-10, a folder, or one table or RDF file",
    "model_dir": "a new folder for the model (default: saved_models/MODEL-DATASET)",
    "false_mode": "see --false-mode",
    "training_mode": "see --training-mode",
    "output_file": "receives the test triples with their scores (default: test_scores.tsv in model_dir)",
    "eval_file": "the evaluations are appended to it",
}


def make_parser(description: str | None = __doc__) -> Parser:
    parser = Parser("", description, EXAMPLES, USAGE)
    for name, text in POSITIONALS.items():
        text = text.format(models=", ".join(model_names()))
        parser.add_argument(f"positional_{name}", metavar=name, nargs="?", help=text)
    parser.add_json_option("the model's folder, epoch and metrics")
    add_setting_options(parser)
    start = parser.add_argument_group("where a run starts").add_argument
    start("--recipe", metavar="FILE", help="take settings from a TOML file, such as the one that `tune` writes")
    start("--resume", action="store_true", help="continue the run in model_dir, or the latest one in saved_models/")
    start("--from", dest="from_model", metavar="MODEL_DIR", help="grow that model by the data set's new triples")
    start("--refit", action="store_true", help="train on valid and test too, once the settings are chosen")
    add_data_options(parser)
    output = parser.add_argument_group("output")
    output.add_argument("-p", "--predict", type=int, metavar="N", help="above 0: write output_file")
    output.add_argument("--store", action="store_true", help="write the embeddings as name|v1,v2,... in model_dir")
    named = parser.add_argument_group("the positional arguments as options")
    for name in POSITIONALS:
        if name not in OPTIONS:
            named.add_argument(flag(name))
    return parser


def run(arguments: argparse.Namespace) -> None:
    _merge_positionals(arguments)
    model_name = choose("model", arguments.model, model_names())
    options = given_settings(arguments)
    evaluate_only = options.get("epochs") == 0
    options = check_options(options | ({"epochs": None} if evaluate_only else {}))
    starts = {
        name: value for name in ("recipe", "resume", "from_model", "refit") if (value := getattr(arguments, name))
    }
    writes_scores = _check_outputs(arguments)
    table = MetricsTable(
        Path(arguments.eval_file) if arguments.eval_file else None, log.info if arguments.json else print_now
    )
    dataset, options = arguments.dataset, options | starts | data_options(arguments)

    if evaluate_only:
        if starts:
            raise UsageError("-t 0 only evaluates: --recipe, --resume, --from and --refit do not apply")
        if arguments.model_dir is None:
            raise UsageError("-t 0 evaluates a saved model: name its model_dir")
        from ..runs.reevaluating import evaluate_again

        model = evaluate_again(model_name, dataset, Path(arguments.model_dir), options)
        if not (model.metrics or arguments.store):
            raise KgembedError(f"{arguments.model_dir} has no valid or test triples to evaluate")
        if "valid" in model.metrics:
            table.add("valid", model.epoch, model.metrics["valid"])
    else:
        if not current_task().cluster:  # there, a server needs no data, and the chief must pass on a failure
            dataset, options = given_graph(dataset, options)
            if writes_scores and (arguments.refit or not (len(dataset.test) or arguments.from_model)):
                raise UsageError("there are no scores to write: the run has no test triples")
        model = train(model_name, dataset, arguments.model_dir, on_epoch=table.add_epoch, **options)
    if "test" in model.metrics:
        table.add("test", model.epoch, model.metrics["test"])
        report_odd_triples("test", model.metrics["test"])
    _write_outputs(model, arguments, writes_scores)
    if arguments.json:
        print_json(model.describe() | {"folder": model.folder} | model.metrics)


def _merge_positionals(arguments: argparse.Namespace) -> None:
    for name in POSITIONALS:
        by_position, by_flag = getattr(arguments, f"positional_{name}"), getattr(arguments, name)
        if by_position is not None and by_flag is not None:
            raise UsageError(f"{name} is given twice: {by_position!r} by position, and {by_flag!r} by {flag(name)}")
        setattr(arguments, name, by_flag if by_position is None else by_position)
    if arguments.model is None or arguments.dataset is None:
        raise UsageError("name a model and a data set, as in: main.py ComplEx kinship (see main.py -h)")


def _check_outputs(arguments: argparse.Namespace) -> bool:
    """Refuse before training what would fail, or do harm, after it. Returns whether the test scores are wanted."""
    if arguments.predict is not None and arguments.predict < 0:
        raise UsageError(f"-p must be at least 0, not {arguments.predict}")
    writes_scores = arguments.output_file is not None if arguments.predict is None else arguments.predict > 0
    taken = [arguments.dataset, arguments.recipe, data_options(arguments).get("ontology")]
    for name in filter(None, (arguments.output_file if writes_scores else None, arguments.eval_file)):
        check_output(Path(name), [Path(each) for each in taken if each], arguments.model_dir)
        taken.append(name)
    return writes_scores


def _write_outputs(model: "TrainedModel", arguments: argparse.Namespace, writes_scores: bool) -> None:
    from ..prediction.export import store_embeddings, write_scored_triples

    assert model.folder
    if writes_scores:
        path = Path(arguments.output_file or model.folder / TEST_SCORES)
        write_scored_triples(model, model.graph.test, path)
        log.info("Wrote the test triples' scores to %s", path)
    if arguments.store:
        log.info("Wrote the embeddings to %s", ", ".join(map(str, store_embeddings(model, model.folder))))
