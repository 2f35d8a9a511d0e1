"""Write a model's vectors for NumPy, gensim or the TensorBoard projector."""

import argparse
from pathlib import Path

from .. import load_model
from ..progress import log
from .parsing import Parser
from .printing import print_json

EXAMPLES = """\
  main.py export saved_models/ComplEx-UMLS -o vectors.npz
  main.py export saved_models/ComplEx-UMLS -o entities.txt --format word2vec
  main.py export saved_models/ComplEx-UMLS -o projector && tensorboard --logdir projector"""


def make_parser() -> Parser:
    parser = Parser("export", __doc__, EXAMPLES)
    parser.add_argument("model_dir", help="a saved model")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a file or, for the projector, a folder")
    parser.add_argument(
        "--format",
        choices=("npz", "word2vec", "projector"),
        help="default: npz for .npz; word2vec for .txt, .vec and .w2v; projector without a suffix",
    )
    parser.add_argument("--relations", action="store_true", help="the relations' vectors, and not the entities'")
    parser.add_json_option("the path")
    return parser


def run(arguments: argparse.Namespace) -> None:
    load_model(arguments.model_dir).export(arguments.output, arguments.format, relations=arguments.relations)
    log.info("Wrote the vectors to %s", arguments.output)
    if arguments.json:
        print_json({"path": arguments.output})
