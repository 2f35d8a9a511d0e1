"""A run of ICLEA, from two graphs to vectors, and from those to probabilities."""

import time
from dataclasses import replace

import numpy as np

from ...errors import KgembedError
from ...progress import log
from ..encoding import Encoder
from ..evaluation import VectorRanking
from ..matching import with_certain
from ..search import nearest_pairs
from ..settings import IcleaRun, IcleaSettings
from ..sides import Side
from ..vectors import distinct_pairs, paired_products, ranks_within
from .checkpoints import Checkpoint
from .inputs import Inputs, text_features
from .network import initial_weights
from .training import Model, Trainer

CANDIDATES = 8
# A pair's log-odds by its lead, fitted to the non-test links of zh_en with an end of 30% of them taken away.
ODDS_SLOPE, ODDS_OFFSET = 17.9, -1.3


def run_iclea(left: Side, right: Side, encoder: Encoder | None, certain: np.ndarray, run: IcleaRun) -> VectorRanking:
    graphs = [left.graph.fingerprint(), right.graph.fingerprint()]
    rng = np.random.default_rng(run.seed)
    if run.from_checkpoint:
        state = Checkpoint.load(run.from_checkpoint, graphs)
    else:
        settings = _fitted(run.settings, min(len(left), len(right)))
        features = text_features(left, right, encoder, settings)
        state = Checkpoint(graphs, settings, 0, features, initial_weights(features, rng))
    inputs = Inputs.of(state.features, left.graph, right.graph, state.settings.neighbours)
    model = Model(inputs, state.weights, state.settings.variant)
    if not run.from_checkpoint:
        _train(model, state, certain + np.array([0, len(left)]), rng, run)
    return VectorRanking(*np.split(model.vectors(), [len(left)]))


def probabilities_of(vectors: VectorRanking, certain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Candidate pairs, and their probabilities."""
    pairs = distinct_pairs(nearest_pairs(vectors.left, vectors.right, CANDIDATES)[0], certain)
    return pairs, with_certain(pairs, ODDS_SLOPE * leads(vectors, pairs) + ODDS_OFFSET, certain)


def leads(vectors: VectorRanking, pairs: np.ndarray) -> np.ndarray:
    """How far each pair's cosine is on the way to 1 from that of its entities' lesser candidates."""
    cosines = paired_products(vectors.left, vectors.right, pairs)
    usual = np.zeros(len(pairs))
    for owners in pairs.T:
        is_lesser = np.isin(ranks_within(owners, cosines), range(1, CANDIDATES))
        usual += (np.bincount(owners, cosines * is_lesser) / np.bincount(owners, is_lesser).clip(1))[owners] / 2
    return (cosines - usual) / (1 - usual).clip(0.01)


def _train(model: Model, start: Checkpoint, known: np.ndarray, rng: np.random.Generator, run: IcleaRun) -> None:
    trainer = Trainer(model, start.settings, known, rng)
    for epoch in range(start.settings.epochs + 1):
        if epoch:
            began = time.perf_counter()
            record = {"epoch": epoch, **trainer.train_epoch(epoch), "seconds": time.perf_counter() - began}
            log.info("Epoch %(epoch)d: loss %(loss).4f, %(pseudo_pairs)d pseudo-pairs, %(seconds).1f s", record)
            if run.on_epoch:
                run.on_epoch(record)
        if run.folder:
            replace(start, epoch=epoch, weights=model.arrays()).save(run.folder / f"epoch-{epoch}.npz")
            if epoch and (not run.checkpoint_every or (epoch - 1) % run.checkpoint_every):
                (run.folder / f"epoch-{epoch - 1}.npz").unlink()


def _fitted(settings: IcleaSettings, size: int) -> IcleaSettings:
    """A graph must hold a batch beside a full queue, or an entity would mostly be its own negative."""
    if size < 2:
        raise KgembedError("ICLEA contrasts entities with each other, and a graph has only one")
    batch_size = min(settings.batch_size, max(size // 4, 1))
    length = min(settings.queue_length, size // batch_size - 1)
    if (batch_size, length) != (settings.batch_size, settings.queue_length):
        log.info("A graph has only %s entities: --batch-size is %s, and --queue-length %s", size, batch_size, length)
    return replace(settings, batch_size=batch_size, queue_length=length)
