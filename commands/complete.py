"""Find the most probable triples that a model's graph lacks."""

import argparse
from functools import partial

from ..data.files import check_output
from ..data.rdf_terms import DEFAULT_BASE
from ..errors import UsageError
from ..progress import log
from ..rules.mining.reasons import explanation_lines
from .blend_options import MODEL_HELP, add_blend_options, explanations
from .parsing import Parser
from .results import as_records, check_table_output, give_records, inputs_of, model_parser, open_model, wants_json

EXAMPLES = """\
  main.py complete saved_models/ComplEx-UMLS --top 20
  main.py complete saved_models/ComplEx-UMLS --threshold 0.8 --relations causes treats -o new.ttl
  main.py complete saved_models/ComplEx-UMLS --rules umls.ppr --explain -o new.ttl"""
COLUMNS = ("subject", "relation", "object", "score", "probability", "known")


def make_parser() -> Parser:
    parser = model_parser("complete", __doc__, EXAMPLES, formats="TSV, .csv, .nt or .ttl", model=MODEL_HELP)
    parser.add_argument("--threshold", type=float, metavar="P", help="the triples with at least this probability")
    parser.add_argument("-k", "--top", type=int, metavar="N", help="the best N (default: 100, without --threshold)")
    parser.add_argument("--relations", nargs="+", action="extend", metavar="NAME", help="only of these relations")
    parser.add_argument(
        "--hide", choices=("all", "train"), default="all", help="the known facts to leave out (default: all)"
    )
    parser.add_argument("--base", metavar="IRI", help=f"in RDF, for names that are not IRIs (default: {DEFAULT_BASE})")
    add_blend_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..data.rdf import is_rdf
    from ..data.rdf_output import OUTPUT_SUFFIXES, check_base, write_rdf
    from ..prediction.rdf_comments import statement, write_commented

    as_rdf = arguments.output and arguments.output.suffix.lower() in OUTPUT_SUFFIXES
    if as_rdf and arguments.json:
        raise UsageError(f"--json does not apply: {arguments.output} is an RDF file")
    if arguments.output and is_rdf(arguments.output) and not (as_rdf or wants_json(arguments)):
        raise UsageError(f"cannot write {arguments.output}: RDF is written as {' or '.join(OUTPUT_SUFFIXES)}")
    if arguments.base and not as_rdf:
        raise UsageError("--base applies only to RDF: name an output that ends in .nt or .ttl")
    check_base(base := arguments.base or DEFAULT_BASE)
    if as_rdf:
        check_output(arguments.output, inputs_of(arguments))
    else:
        check_table_output(arguments)
    model = open_model(arguments)
    facts = model.complete(**{name: getattr(arguments, name) for name in ("threshold", "top", "relations", "hide")})
    reasons = explanations(arguments, model, facts, "object")
    if as_rdf and reasons is not None:
        comments = (explanation_lines(each, partial(statement, base=base)) for each in reasons)
        write_commented(arguments.output, facts, comments, base)
    elif as_rdf:
        write_rdf(arguments.output, (fact[:3] for fact in facts), base=base)
    else:
        labels = model.graph.labels
        labelled = {f"{name}_label": name for name in COLUMNS[:3] if labels}
        records = (
            record | {column: labels.get(record[name]) for column, name in labelled.items()}
            for record in as_records(facts, reasons)
        )
        give_records(arguments, records, [*COLUMNS, *labelled])
    log.info("Found %s triples", f"{len(facts):,}")
