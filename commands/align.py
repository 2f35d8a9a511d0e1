"""Find the entities that two graphs share, and merge the graphs."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..alignment.settings import FUSING_THRESHOLD, LEFT_BASE, METHODS, RIGHT_BASE, THRESHOLD, check_threshold
from ..data.files import check_output
from ..data.sources import SPLIT_OPTIONS
from ..errors import UsageError
from ..evaluation.layout import Table
from ..progress import log
from .align_options import add_iclea_options, planned_runs
from .data_options import add_rdf_options, add_reading_options, add_split_options, data_options
from .parsing import Parser, program
from .printing import print_json
from .results import give_table

if TYPE_CHECKING:
    from ..alignment.result import Alignment

EXAMPLES = """\
  main.py align shop.csv catalogue.ttl -o pairs.tsv
  main.py align a.tsv b.tsv --encoder none --left-labels a-names.csv --merge both
  main.py align a.ttl b.ttl --known checked.tsv --same-as links.nt
  main.py align dbp15k/zh_en --method iclea --seeds 0 1 2"""

_TARGETS = {"full": "the full target graph", "linked": "all linked targets", "reference": "the reference's targets"}


def make_parser() -> Parser:
    parser = Parser("align", __doc__, EXAMPLES)
    parser.add_argument("left", metavar="LEFT", help="a table, an RDF file, a data set, or alone a DBP15K folder")
    parser.add_argument("right", nargs="?", metavar="RIGHT", help="the other graph")
    parser.add_argument("--method", help=f"{' or '.join(METHODS)} (default: {METHODS[0]})")
    parser.add_argument("--known", metavar="PAIRS", help="pairs that are certain: a table, or owl:sameAs links")
    parser.add_argument("--reference", metavar="PAIRS", help="links to evaluate against (DBP15K: test, or valid)")
    parser.add_json_option()

    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="the pairs, as TSV, .csv or .json (default: standard output)")
    add("--threshold", type=float, default=THRESHOLD, metavar="X", help="for the pairs (default: %(default)s)")
    add("--same-as", type=Path, metavar="FILE", help="owl:sameAs links, as .nt or .ttl")
    add("--merge", type=Path, metavar="DIR", help="one data set, ready to train on")
    add(
        "--fuse-threshold",
        type=float,
        default=FUSING_THRESHOLD,
        metavar="X",
        help="for those two (default: %(default)s)",
    )
    add("--overwrite", action="store_true", help="replace the data set in that folder")

    text = parser.add_argument_group("text").add_argument
    text(
        "--encoder", default="", metavar="NAME", help="labse (default), minilm, a Hugging Face name, a folder, or none"
    )
    text("--cache", metavar="DIR", help="for encoded texts (default: KGEMBED_CACHE, or your cache folder)")
    text("--device", help="for the encoder: cpu or gpu (default: a GPU if there is one)")
    text("--no-descriptions", action="store_true", help="leave descriptions out, which are slow to encode")
    text("--translated", action="store_true", help="DBP15K: use translated_names_1 as well")
    for side, base in (("left", LEFT_BASE), ("right", RIGHT_BASE)):
        text(f"--{side}-labels", metavar="TABLE", help="id and label, and optionally description and aliases")
        add(f"--{side}-base", default=base, metavar="IRI", help=f"for {side} names that are no IRIs, in --same-as")
        parser.add_argument(f"--{side}-options", metavar="'OPTIONS'", help=f"reading options for {side.upper()} alone")
    add_iclea_options(parser)
    add_reading_options(parser)
    add_rdf_options(parser)
    add_split_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..alignment.evaluation import over_seeds
    from ..alignment.merging import check_split_options
    from ..alignment.task import find_encoder, load_task, pair_options

    reading = data_options(arguments)
    splitting = {name: reading.pop(name) for name in SPLIT_OPTIONS if name in reading}
    runs = planned_runs(arguments)
    _check_outputs(arguments, splitting)
    task = load_task(arguments.left, arguments.right, **_task_options(arguments), **reading)
    check_split_options((task.left.graph, task.right.graph), splitting)
    reference = arguments.reference or ("test" if "test" in task.links else None)
    reference_options = {} if reference in task.links else pair_options(reference, reading)
    links = task.read_reference(reference, **reference_options) if reference else None
    if len(runs) > 1 and links is None and not arguments.checkpoints:
        raise UsageError("several seeds are for comparing their scores: give --reference, or --checkpoints")

    encoder = None if arguments.from_checkpoint else find_encoder(arguments.encoder, arguments.cache, arguments.device)
    report: dict[str, Any] = {
        "method": METHODS[bool(runs[0])],
        "encoder": encoder and encoder.name,
        "translated": arguments.translated,
    }
    report["descriptions"] = bool(task.left.descriptions or task.right.descriptions)
    report["known"], scores = len(task.known), []
    for number, planned in enumerate(runs):
        alignment = task.solve(encoder, planned)
        if number == 0:
            report |= _write(alignment, arguments, splitting, links is not None)
        if links is not None:
            scores.append(alignment.evaluate_links(links, arguments.threshold))
    if len(scores) > 1:
        report |= over_seeds(dict(zip(dict.fromkeys(arguments.seeds), scores, strict=True)))
    if scores:
        report["evaluation"] = scores[0]
    if arguments.json:
        print_json(report)
    elif scores:
        _print_scores(report)


def _task_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in ("known", "translated", "left_labels", "right_labels")}
    for name in ("left_options", "right_options"):
        if text := getattr(arguments, name):
            parser = Parser("align", None)
            add_reading_options(parser)
            add_rdf_options(parser)
            try:
                options[name] = data_options(parser.parse(shlex.split(text)))
            except ValueError as error:
                raise UsageError(f"cannot read the options {text!r}: {error}") from error
    return {name: value for name, value in options.items() if value} | {"descriptions": not arguments.no_descriptions}


def _check_outputs(arguments: argparse.Namespace, splitting: dict[str, Any]) -> None:
    from ..alignment.merging import check_merge_folder
    from ..alignment.result import check_links_suffix, check_pairs_suffix
    from ..alignment.task import input_files
    from ..data.rdf_output import check_base

    check_threshold(arguments.threshold)
    check_threshold(arguments.fuse_threshold)
    check_base(arguments.left_base)
    check_base(arguments.right_base)
    names = ("left", "right", "known", "reference", "left_labels", "right_labels", "from_checkpoint")
    taken = [file for name in names if getattr(arguments, name) for file in input_files(getattr(arguments, name))]
    if arguments.output:
        check_pairs_suffix(arguments.output)
    if arguments.same_as:
        check_links_suffix(arguments.same_as)
    for path in (each.expanduser() for each in (arguments.output, arguments.same_as) if each):
        check_output(path, taken)
        taken.append(path)
    if arguments.merge:
        check_merge_folder(arguments.merge.expanduser(), arguments.overwrite, taken)
    elif splitting:
        raise UsageError("the split options are for the merged graph, and need --merge DIR")


def _write(alignment: "Alignment", arguments: argparse.Namespace, splitting: dict[str, Any], has_scores: bool) -> dict:
    pairs = alignment.pairs(arguments.threshold)
    sizes = len(alignment.left.entities), len(alignment.right.entities)
    log.info("Matched %s of %s left and %s right entities", *(f"{each:,}" for each in (len(pairs), *sizes)))
    report: dict[str, Any] = {"left_entities": sizes[0], "right_entities": sizes[1], "matched": len(pairs)}
    if arguments.output:
        alignment.write_pairs(arguments.output, arguments.threshold)
    elif arguments.json and not has_scores:
        report["pairs"] = [pair._asdict() for pair in pairs]
    elif not (has_scores or arguments.same_as or arguments.merge):
        give_table(None, ("left", "right", "confidence"), pairs)
    if arguments.same_as:
        bases = arguments.left_base, arguments.right_base
        report["same_as"] = alignment.write_same_as(arguments.same_as, arguments.fuse_threshold, *bases)
        log.info("Wrote %s links to %s", f"{report['same_as']:,}", arguments.same_as)
    if arguments.merge:
        graph = alignment.merge(arguments.merge, arguments.fuse_threshold, arguments.overwrite, **splitting)
        report["merged"] = graph.counts()
        log.info("To train on the merged graph: %s ComplEx %s", program(), shlex.quote(str(arguments.merge)))
    left_out = len(pairs) - len(alignment.pairs(arguments.fuse_threshold))
    if (arguments.same_as or arguments.merge) and left_out > 0:
        log.info(
            "%s pairs are below --fuse-threshold %s, and stay apart; lower it, or check them and give them as --known",
            *(f"{left_out:,}", arguments.fuse_threshold),
        )
    return report


def _print_scores(report: dict[str, Any]) -> None:
    runs = [([f"seed {each['seed']}"], each) for each in report.get("seeds", ())]
    runs += [([name], report[name]) for name in ("mean", "deviation") if name in report]
    first = report["evaluation"]
    runs, run_header = (runs, ["run"]) if runs else ([([], first)], [])

    def cells(scores: dict[str, Any], *names: str) -> list[str]:
        return ["-" if scores[name] is None else f"{scores[name]:.4f}" for name in names]

    ranks = [
        [
            f"{_TARGETS[targets]} ({metrics['candidates']:,})",
            *name,
            *cells(scores["ranks"][targets], "hits@1", "hits@10", "mrr"),
        ]
        for targets, metrics in first["ranks"].items()
        for name, scores in runs
    ]
    header = [f"{first['links']:,} links, ranked among", *run_header, "Hits@1", "Hits@10", "MRR"]
    print(Table(header, ranks, 1 + len(run_header)).render(), end="\n\n")
    pairs = [
        [
            *name,
            *(f"{each['pairs'][key]:,.0f}" for key in ("emitted", "judged")),
            *cells(each["pairs"], "precision", "recall"),
        ]
        for name, each in runs
    ]
    print(Table([*run_header, "pairs", "judged", "precision", "recall"], pairs, len(run_header)).render())
