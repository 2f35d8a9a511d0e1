"""False triples: the modes that choose them, and the generators that stream them with the true ones.

Sampling sees the training triples only. Relation ids follow `data/known.py`: p + R asks for the subjects of p.
"""

from collections.abc import Sequence

import numpy as np

from .data.graph import Graph
from .data.known import KnownTriples, both_directions, expand_ranges
from .data.refutation import Refuter
from .errors import KgembedError
from .progress import log
from .training.pools import NO_CANDIDATE, ComplementPools, Pools, PopularDraw, known_in_pool
from .training.settings import Settings
from .training.stream import Block, Stream, in_rows, in_rows_by_group, in_steps, unmarked

MOST_REDRAWS = 32  # of a false triple that proves to be known; one that still is gets no weight
RELATIONS_PER_STEP = 4  # where candidates depend on the relation, and are shared within it
WALK_LENGTHS = (3, 2, 3, 3)  # in turn. Walks turn back too, so they also end at the anchor and beside it
CELLS_PER_WALK = 16  # that it counts as in the size of a block
NAMES_IN_A_NOTICE = 3


class FalseMode:
    """Where false answers are drawn from, and which draws are not false after all."""

    pools: Pools
    depends_on_relation = True
    subject_shares: np.ndarray | None = None  # by relation, for a mode that replaces one end and not both

    def rejects(self, false: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """For triples [n, 3] and the true ones that they were made from: bool [n]."""
        raise NotImplementedError

    def rejects_shared(self, asked: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """For sheets of true triples [S, Q, 3] and their candidate answers [S, C]: bool [S, Q, C]."""
        raise NotImplementedError

    def may_succeed(self, triples: np.ndarray) -> np.ndarray:
        """False for triples [n, 3] that no draw can corrupt, which spares them their redraws."""
        raise NotImplementedError


class ClosedWorldMode(FalseMode):
    """`random`, `bernoulli`, `domain`, `range` and their complements: whatever train lacks counts as false."""

    def __init__(self, graph: Graph, settings: Settings, known: KnownTriples) -> None:
        self._known = known if settings.check else None
        mode, relation_count = settings.false_mode, len(graph.relations)
        relation_ids = np.arange(2 * relation_count)
        self.depends_on_relation = mode not in ("random", "bernoulli")
        if not self.depends_on_relation:
            self.pools = Pools([graph.trained_entities], np.zeros_like(relation_ids))
        else:
            seen = graph.answers_by_relation
            if mode.endswith("range"):
                seen = seen[relation_count:] + seen[:relation_count]
            is_complement = mode.startswith("compliment")
            self.pools = ComplementPools(seen, graph.trained_entities) if is_complement else Pools(seen, relation_ids)
        if mode == "bernoulli":
            self.subject_shares = subject_shares(graph)
        sizes = self.pools.sizes.reshape(2, -1)
        self._is_hopeful = sizes.any(axis=0)
        if mode == "domain" and settings.check:  # train may hold every pair, as it does where a relation has one object
            self._is_hopeful &= sizes.prod(axis=0) > np.bincount(graph.train[:, 1], minlength=relation_count)

    def rejects(self, false: np.ndarray, sources: np.ndarray) -> np.ndarray:
        return self._known.contains(false) if self._known else (false == sources).all(axis=1)

    def rejects_shared(self, asked: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        anchors, relations, answers = np.moveaxis(asked, -1, 0)
        if not self._known:
            return answers[:, :, None] == candidates[:, None, :]
        if self.depends_on_relation:
            return known_in_pool(self._known, anchors, relations[:, 0], candidates)
        return self._known.among(anchors, relations, candidates)

    def may_succeed(self, triples: np.ndarray) -> np.ndarray:
        return self._is_hopeful[triples[:, 1]]


class SemanticMode(FalseMode):
    """`semantic`: only what the ontology proves false counts as false. A triple of train never is."""

    def __init__(self, graph: Graph) -> None:
        if not graph.ontology:
            raise KgembedError(
                f"false mode semantic needs an ontology, and {graph.name} has none: "
                "train on RDF that holds schema axioms, or on a folder with ontology.nt"
            )
        self._refuter = Refuter(graph)
        self.pools = Pools(*self._refuter.false_answers())
        self._report(graph)

    def rejects(self, false: np.ndarray, sources: np.ndarray) -> np.ndarray:
        return ~self._refuter.refutes(*false.T)

    def rejects_shared(self, asked: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        rejected = np.zeros((*asked.shape[:2], candidates.shape[1]), bool)
        for sheet in np.flatnonzero(self._refuter.gives_type[asked[:, 0, 1]]):  # the other pools hold proved ones only
            rejected[sheet] = ~self._refuter.refutes(asked[sheet, :, :1], asked[sheet, 0, 1], candidates[sheet])
        return rejected

    def may_succeed(self, triples: np.ndarray) -> np.ndarray:
        return self._refuter.has_false_answer(triples).any(axis=0)

    def _report(self, graph: Graph) -> None:
        if len(contradictory := self._refuter.contradictory):
            names = _some([graph.entities[each] for each in contradictory])
            log.warning("Train puts these entities in disjoint classes, so they prove nothing: %s", names)
        is_usable = self.may_succeed(graph.train)
        if not is_usable.any():
            raise KgembedError(
                f"the ontology of {graph.name} proves no triple false: false mode semantic needs owl:disjointWith "
                "between classes that train's entities have by rdf:type, rdfs:domain or rdfs:range"
            )
        anchors, relations, _ = both_directions(graph.train, len(graph.relations)).T
        drawn = self.pools.draw(relations, np.random.default_rng(0))
        share = np.mean((drawn != NO_CANDIDATE) & self._refuter.refutes(anchors, relations, drawn))
        log.info(
            "The ontology proves %s of draws false, and the others are not used. It serves %s of %s training triples",
            *(f"{share:.1%}", f"{is_usable.sum():,}", f"{len(graph.train):,}"),
        )
        _warn_of_unlearned(graph, graph.train[is_usable, 1], "the ontology refutes no triple")


def false_mode(graph: Graph, settings: Settings, known: KnownTriples) -> FalseMode:
    return SemanticMode(graph) if settings.false_mode == "semantic" else ClosedWorldMode(graph, settings, known)


def _warn_of_unlearned(graph: Graph, served: np.ndarray, reason: str) -> None:
    if len(unlearned := np.setdiff1d(graph.trained_relations, served)):
        names = _some([graph.relations[each] for each in unlearned])
        log.warning("The model will not learn these relations, because %s for them: %s", reason, names)


def _some(names: Sequence[str]) -> str:
    more = len(names) - NAMES_IN_A_NOTICE
    return ", ".join(names[:NAMES_IN_A_NOTICE]) + (f" and {more:,} more" if more > 0 else "")


def subject_shares(graph: Graph) -> np.ndarray:
    """Bernoulli sampling (Wang et al. 2014): for each relation, the chance to replace the subject.

    It is tph / (tph + hpt), with tph tails per head and hpt heads per tail: objects / (objects + subjects).
    """
    objects, subjects = np.array([len(answers) for answers in graph.answers_by_relation]).reshape(2, -1)
    return objects / np.maximum(objects + subjects, 1)


def query_weights(graph: Graph, power: float) -> np.ndarray:
    """(degree of the answer / answers to the query) ^ power, with a mean of 1: [2, train], for objects and subjects."""
    anchors, relations, answers = both_directions(graph.train, len(graph.relations)).reshape(-1, 3).T
    keys = anchors.astype(np.int64) * 2 * len(graph.relations) + relations
    _, queries, counts = np.unique(keys, return_inverse=True, return_counts=True)
    weights = (np.bincount(answers)[answers] / counts[queries]) ** power
    return (weights / weights.mean()).astype(np.float32).reshape(2, -1)


def corrupted_stream(graph: Graph, settings: Settings) -> Stream:
    if settings.false_mode == "fromfile":
        return FromFileStream(graph, settings)
    return (SharedStream if settings.shared else PerTripleStream)(graph, settings)


class CorruptedStream(Stream):
    """True triples in a new order each epoch, with fresh false ones."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        if settings.predicate_negatives and len(graph.trained_relations) < 2:
            raise KgembedError(f"--predicate-negatives needs two relations, and {graph.name} has one")

    def false_predicates(self, triples: np.ndarray, random: np.random.Generator) -> Block:
        """For triples [..., 3], other predicates [..., K], and whether the triples they make are known."""
        if not self.settings.predicate_negatives:
            return {}
        relations = self.graph.trained_relations
        false = np.repeat(triples[..., None, :], self.settings.predicate_negatives, axis=-2)
        shifts = random.integers(1, len(relations), false.shape[:-1])
        false[..., 1] = relations[(relations.searchsorted(false[..., 1]) + shifts) % len(relations)]
        known = self.known.contains(false) if self.settings.check else np.zeros(shifts.shape, bool)
        return {"predicates": false[..., 1], "predicate_known": known}


class SharedStream(CorruptedStream):
    """Groups of triples that share their false objects and their false subjects."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        self.mode = false_mode(graph, settings, self.known)
        self._by_relation = self.mode.depends_on_relation
        self._takes_all = not self._by_relation and settings.negatives >= len(graph.trained_entities)
        self._negatives = min(settings.negatives, len(graph.trained_entities))
        counts = np.bincount(graph.train[:, 1]) if self._by_relation else np.array([len(graph.train)])
        batch_size = min(settings.batch_size, len(graph.train))
        self._group_size = _group_size(counts, batch_size) if self._by_relation else batch_size
        self._groups = batch_size // self._group_size
        group_count = int(np.ceil(counts / self._group_size).sum())
        self.steps_per_epoch = -(-group_count // self._groups)
        self.cells_per_step = 2 * batch_size * max(self._negatives, CELLS_PER_WALK * (settings.near_negatives or 0))
        share = 0 if self._takes_all else settings.popular_share
        self._popular = PopularDraw(graph.train, len(graph.entities), share) if share else None
        if settings.near_weight not in (None, 1) and not settings.near_negatives:
            log.warning("--near-weight has no effect, since there are no --near-negatives")
        self._query_weights = query_weights(graph, settings.degree_power) if settings.degree_power else None

    def plan(self, random: np.random.Generator) -> np.ndarray:
        order = random.permutation(len(self.graph.train))
        if not self._by_relation:
            return in_rows(order, self._group_size)[:, None]
        groups = in_rows_by_group(order, self.graph.train[order, 1], self._group_size)
        return in_steps(random.permutation(groups), self._groups)

    def block(self, plan: np.ndarray, random: np.random.Generator) -> Block:
        triples = self.graph.train[unmarked(plan)]  # [steps, G, Q, 3]
        asked = both_directions(triples, len(self.graph.relations)).swapaxes(0, 1)  # [steps, 2, G, Q, 3]
        sheets = asked.reshape(-1, self._group_size, 3)
        if self._takes_all:
            candidates = np.tile(self.graph.trained_entities, (len(sheets), 1))
        else:
            candidates = self.mode.pools.draw(np.repeat(sheets[:, :1, 1], self._negatives, axis=1), random)
        has_pool = candidates[:, 0] != NO_CANDIDATE
        candidates[~has_pool] = 0
        shape = asked.shape[:-1]
        candidates = candidates.reshape(*shape[:-1], -1)
        candidate_weights = np.ones(candidates.shape, np.float32)
        if self._popular:
            candidates, candidate_weights = self._popular.mixed(candidates, random)
        known = self.mode.rejects_shared(sheets, candidates.reshape(len(sheets), -1))

        usable = (has_pool[:, None] & ~known.all(axis=-1)).reshape(shape)
        weights = (usable & (plan[:, None] >= 0)).astype(np.float32)
        if self.mode.subject_shares is not None:
            shares = self.mode.subject_shares[triples[..., 1]]
            weights *= 2 * np.stack([1 - shares, shares], axis=1)
        if self._query_weights is not None:
            weights *= self._query_weights[:, unmarked(plan)].swapaxes(0, 1)
        return (
            {
                "triples": triples,
                "weights": weights,
                "candidates": candidates,
                "candidate_weights": candidate_weights,
                "known": known.reshape(*shape, -1),
                "skipped": ((plan >= 0) & ~usable.any(axis=1)).sum(axis=(1, 2), dtype=np.int32),
            }
            | self.false_predicates(triples, random)
            | self._loops(asked)
            | self._mirrors(asked, random)
            | self._near(asked, random)
        )

    def _loops(self, asked: np.ndarray) -> Block:
        """Whether the mode rejects each query's own anchor as a false answer to it.

        For a symmetric relation the anchor is the hardest false answer, and uniform draws almost never find it.
        """
        if not self.settings.loop_weight:
            return {}
        sources = asked.reshape(-1, 3)
        return {"loop_known": self.mode.rejects(sources[:, [0, 1, 0]], sources).reshape(*asked.shape[:-1], 1)}

    def _mirrors(self, asked: np.ndarray, random: np.random.Generator) -> Block:
        """For each query (s, p), an x for which train holds (x, p, s), and whether (s, p, x) is not false after all.

        A symmetric model scores the two alike, and has to learn to put that x below the query's own answers.
        """
        if not self.settings.mirror_weight:
            return {}
        sources = asked.reshape(-1, 3)
        drawn = self.known.drawn_answers(sources[:, 0], self.known.inverses(sources[:, 1]), random)
        false = np.column_stack([sources[:, :2], np.where(drawn < 0, sources[:, 2], drawn)])
        rejected = self.known.contains(false) | self.mode.rejects(false, sources)  # also without --check
        return {"mirrors": false[:, 2].reshape(asked.shape[:-1]), "mirror_known": rejected.reshape(asked.shape[:-1])}

    def _near(self, asked: np.ndarray, random: np.random.Generator) -> Block:
        """For each query, the ends of short random walks from its anchor, and which are repeats or not false.

        In a sparse graph nearly all of a query's strongest rivals lie this near, and uniform draws seldom find them.
        """
        if not (count := self.settings.near_negatives):
            return {}
        lengths, near = np.resize(WALK_LENGTHS, count), np.repeat(asked[..., :1], count, axis=-1)
        for step in range(max(WALK_LENGTHS)):
            near = np.where(step < lengths, self.known.drawn_neighbours(near, random), near)
        near.sort(axis=-1)
        sources = np.repeat(asked.reshape(-1, 3), count, axis=0)
        rejected = self.mode.rejects(np.column_stack([sources[:, :2], near.ravel()]), sources).reshape(near.shape)
        rejected[..., 1:] |= near[..., 1:] == near[..., :-1]
        return {"near": near, "near_known": rejected}


def _group_size(counts: np.ndarray, batch_size: int) -> int:
    """The largest size, up to a step's share, at which filling up each relation's last group adds under a quarter."""
    size = max(batch_size // RELATIONS_PER_STEP, 1)
    while size > 1 and (-counts % size).sum() > counts.sum() / 4:
        size //= 2
    return size


class PerTripleStream(CorruptedStream):
    """Each triple with false triples of its own."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        self.mode = false_mode(graph, settings, self.known)
        self._batch_size = min(settings.batch_size, len(graph.train))
        self.steps_per_epoch = -(-len(graph.train) // self._batch_size)
        self.cells_per_step = 64 * self._batch_size * settings.negatives  # a false triple takes many passes to draw

    def plan(self, random: np.random.Generator) -> np.ndarray:
        return in_rows(random.permutation(len(self.graph.train)), self._batch_size)

    def block(self, plan: np.ndarray, random: np.random.Generator) -> Block:
        triples = self.graph.train[unmarked(plan)]  # [steps, B, 3]
        sources = np.repeat(triples.reshape(-1, 3), self.settings.negatives, axis=0)
        false, known = sources.copy(), np.ones(len(sources), bool)
        pending = np.flatnonzero(np.repeat(self.mode.may_succeed(triples.reshape(-1, 3)), self.settings.negatives))
        for _ in range(MOST_REDRAWS):
            drawn = false[pending] = self._corrupted(sources[pending], random)
            rejected = known[pending] = self.mode.rejects(drawn, sources[pending])
            pending = pending[rejected]
            if not len(pending):
                break
        batch = _per_triple_batch(triples, false.reshape(*plan.shape, -1, 3), known.reshape(*plan.shape, -1), plan >= 0)
        return batch | self.false_predicates(triples, random)

    def _corrupted(self, triples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """[n, 3] with the subject, the object or both replaced, a third of the time each; `bernoulli` replaces one."""
        chance = random.random(len(triples))
        if self.mode.subject_shares is None:
            new_subject, new_object = chance < 2 / 3, chance >= 1 / 3
        else:
            new_subject = chance < self.mode.subject_shares[triples[:, 1]]
            new_object = ~new_subject
        false = triples.copy()
        for column, replace, first_id in ((0, new_subject, len(self.graph.relations)), (2, new_object, 0)):
            drawn = self.mode.pools.draw(triples[:, 1] + first_id, random)
            false[:, column] = np.where(replace & (drawn != NO_CANDIDATE), drawn, triples[:, column])
        return false


class FromFileStream(CorruptedStream):
    """`fromfile`: each relation's false triples are dealt out to its true ones, and all of them in every epoch.

    A relation has a row for each true triple, and more if it takes more to hold its false triples.
    """

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        false = np.random.default_rng(settings.seed).permutation(self._usable_false_triples())
        self._true, self._false = (_ByRelation(each, len(graph.relations)) for each in (graph.train, false))
        rows = np.maximum(self._true.counts, -(-self._false.counts // settings.negatives))
        self._relation_of_row, self._rank_of_row = expand_ranges(np.zeros_like(rows), rows)
        self._batch_size = min(settings.batch_size, int(rows.sum()))
        self.steps_per_epoch = -(-int(rows.sum()) // self._batch_size)
        self.cells_per_step = 16 * self._batch_size * settings.negatives

    def plan(self, random: np.random.Generator) -> np.ndarray:
        """[steps, B, 3]: a row, and the epoch's two offsets into the true and the false triples."""
        rows = in_rows(random.permutation(len(self._rank_of_row)), self._batch_size)
        return np.stack(np.broadcast_arrays(rows, *random.integers(2**31, size=2)), axis=-1)

    def block(self, plan: np.ndarray, random: np.random.Generator) -> Block:
        rows, true_offsets, false_offsets = np.moveaxis(plan, -1, 0)
        relations, ranks = self._relation_of_row[unmarked(rows)], self._rank_of_row[unmarked(rows)]
        triples = self._true.take(relations, ranks + true_offsets)
        places = (ranks * self.settings.negatives + false_offsets)[..., None] + np.arange(self.settings.negatives)
        false = self._false.take(relations[..., None], places)
        known = np.broadcast_to(self._false.counts[relations, None] == 0, places.shape)
        return _per_triple_batch(triples, false, known, rows >= 0) | self.false_predicates(triples, random)

    def _usable_false_triples(self) -> np.ndarray:
        graph = self.graph
        false = graph.false.get("train", graph.train[:0])
        if not len(false):
            raise KgembedError(
                f"false mode fromfile needs false training triples, and {graph.name} has none: "
                "put them in false_train.txt beside train.txt, or mark them in a label column"
            )
        unusable = {
            "their relation has no true triple in train": ~np.isin(false[:, 1], graph.trained_relations),
            "train holds them as true": self.known.contains(false) & self.settings.check,
        }
        for reason, is_unusable in unusable.items():
            if is_unusable.any():
                count, (example,) = f"{is_unusable.sum():,}", graph.decode(false[is_unusable][:1])
                log.warning("%s false triples are not used, because %s, such as: %s", count, reason, " ".join(example))
        false = false[~np.any(list(unusable.values()), axis=0)]
        if not len(false):
            raise KgembedError(f"false mode fromfile can use none of the false triples of {graph.name}")
        log.info("Every epoch uses all of %s false triples", f"{len(false):,}")
        _warn_of_unlearned(graph, false[:, 1], "no false triple is given")
        return false


class _ByRelation:
    """Each relation's triples as a ring."""

    def __init__(self, triples: np.ndarray, relation_count: int) -> None:
        self._triples = triples[np.argsort(triples[:, 1], kind="stable")]
        self.counts = np.bincount(triples[:, 1], minlength=relation_count)
        self._starts = np.cumsum(self.counts) - self.counts

    def take(self, relations: np.ndarray, places: np.ndarray) -> np.ndarray:
        """[..., 3]. A relation without triples gives an arbitrary one."""
        positions = self._starts[relations] + places % np.maximum(self.counts[relations], 1)
        return self._triples.take(positions, axis=0, mode="clip")


def _per_triple_batch(triples: np.ndarray, false: np.ndarray, known: np.ndarray, is_counted: np.ndarray) -> Block:
    """From triples [steps, B, 3], false [steps, B, K, 3], known [steps, B, K], and which rows are no mere filling."""
    usable = ~known.all(axis=-1)
    return {
        "triples": triples,
        "weights": (usable & is_counted).astype(np.float32),
        "false": false,
        "known": known,
        "skipped": (is_counted & ~usable).sum(axis=1, dtype=np.int32),
    }
