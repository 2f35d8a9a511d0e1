"""RDF files as facts, literals, labels and an ontology."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from urllib.parse import quote

import polars as pl

from ..errors import KgembedError
from ..progress import log
from .graph import NamedTriple
from .ontology import is_axiom, is_only_about_terms
from .rdf_output import check_base
from .rdf_parsing import read_statements, syntax_of
from .rdf_terms import COLUMNS, DEFAULT_BASE, OBJECT, OWL, RDF, RDFS, RELATION, SKOS, SUBJECT, is_blank, is_literal
from .vocabulary import normalise

# The first that an entity has gives its label.
LABEL_RELATIONS = [
    SKOS + "prefLabel",
    RDFS + "label",
    "https://schema.org/name",
    "http://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
]
# The escapes that Oxigraph writes. Those of control characters become spaces, since a label is one line of text.
LABEL_ESCAPES = {"\\\\": "\\", '\\"': '"'} | {
    "\\" + code: " " for code in (*"bfnrt", *(f"u{point:04X}" for point in (*range(0x20), 0x7F, 0xFFFE, 0xFFFF)))
}
PREFIXES = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "skos": SKOS}
# Oxigraph names a blank node that has no label by a random 128-bit number.
RANDOM_LABEL = "^_:[0-9a-f]{20,32}$"


@dataclass(frozen=True)
class RdfData:
    """Tables have the text columns subject, relation and object; their `.rows()` are named triples."""

    facts_by_file: list[pl.DataFrame]  # as written, so with any repeats
    literals: pl.DataFrame  # the statements that are no facts because their object is a literal
    labels: dict[str, str]
    ontology: list[NamedTriple]

    @property
    def facts(self) -> pl.DataFrame:
        return pl.concat(self.facts_by_file)


def is_rdf(path: Path) -> bool:
    return syntax_of(path) is not None


def read_rdf(
    paths: Sequence[Path],
    *,
    literals: bool = False,
    ignore: Iterable[str] = (),
    shared_blank_nodes: bool = False,
    schema_as_facts: bool = False,
    base: str | None = None,
    syntax: str | None = None,
) -> RdfData:
    """Read the files as separate documents or, with `shared_blank_nodes`, as the parts of one.

    `literals` makes literals entities, `ignore` names predicates to drop, and `schema_as_facts` keeps the axioms
    among the facts as well as in the ontology. `base` resolves relative IRIs where a file has no base of its own.
    `syntax`, such as "ttl", overrides what the files' names say.
    """
    source = ", ".join(map(str, paths))
    statements = _without(_read_documents(paths, shared_blank_nodes, base, syntax), ignore)
    statements = statements.with_columns(axiom=is_axiom(statements.select(COLUMNS)))
    axiom = pl.col("axiom")
    is_data = pl.lit(True) if schema_as_facts else ~axiom
    is_fact = is_data if literals else is_data & ~is_literal(OBJECT)
    if len(paths) > 1 and not (schema_as_facts or shared_blank_nodes):
        is_fact &= ~pl.col("file").is_in(_ontology_files(statements, paths))
    facts = statements.filter(is_fact)
    dropped = statements.filter(is_data & ~is_fact & is_literal(OBJECT)).select(COLUMNS).unique(maintain_order=True)
    ontology = statements.filter(axiom).select(COLUMNS).unique(maintain_order=True).rows()
    if facts.is_empty():
        raise KgembedError(f"{source}: {_why_no_facts(len(dropped), len(ontology))}")
    if len(dropped):
        log.info("%s: %s triples with a literal object left out (--literals keeps them)", source, f"{len(dropped):,}")
    if ontology:
        log.info("%s: %s schema axioms kept as the ontology", source, f"{len(ontology):,}")
    by_file = [facts.filter(pl.col("file") == number).select(COLUMNS) for number in range(len(paths))]
    return RdfData(by_file, dropped, _labels(statements, facts), ontology)


def read_ontology(path: Path) -> list[NamedTriple]:
    """The schema axioms of a file, which need hold no facts."""
    statements = _read_documents([path]).select(COLUMNS).unique(maintain_order=True)
    return statements.filter(is_axiom(statements)).rows()


def joined_ontologies(first: Sequence[NamedTriple], second: Sequence[NamedTriple]) -> list[NamedTriple]:
    """Two documents' axioms. Were their blank nodes to merge, two lists of disjoint classes would become one."""
    documents = [pl.DataFrame(each, dict.fromkeys(COLUMNS, pl.String), orient="row") for each in (first, second)]
    return pl.concat(_with_stable_blank_nodes(documents)).unique(maintain_order=True).rows()


def _read_documents(
    paths: Sequence[Path], shared: bool = False, base: str | None = None, syntax: str | None = None
) -> pl.DataFrame:
    """All statements, each with the number of its `file`."""
    if base is not None:
        check_base(base)
    tables = []
    name_counts = Counter(path.name for path in paths)
    for number, path in enumerate(paths):
        # <#me> is another entity in each of several documents, but no name may depend on a file's folder.
        document = quote(path.name, errors="replace") + (f"?{number + 1}" if name_counts[path.name] > 1 else "")
        own_base = DEFAULT_BASE + ("" if shared or len(paths) == 1 else document)
        table = read_statements(path, base or own_base, syntax)
        tables.append(table.with_columns(file=pl.lit(number, pl.UInt32)))
    return pl.concat(_with_stable_blank_nodes([pl.concat(tables)] if shared else tables))


def _ontology_files(statements: pl.DataFrame, paths: Sequence[Path]) -> list[int]:
    """Beside a file of facts, an ontology's remarks on its terms, such as where each was defined, are no facts."""
    files = {number: own for (number,), own in statements.partition_by("file", as_dict=True).items()}
    found = [number for number, own in files.items() if is_only_about_terms(own.drop("axiom"), own["axiom"])]
    if len(found) == len(files):
        return []
    for number in found:
        log.info("%s speaks only of its classes and properties: it gives axioms and labels, no facts", paths[number])
    return found


def _with_stable_blank_nodes(documents: Sequence[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A blank node keeps its label. One without, or with a label of an earlier document, gets the next free number."""
    labels = [
        pl.concat(each.select(end.filter(is_blank(end))).to_series() for end in (SUBJECT, OBJECT)).unique(
            maintain_order=True
        )
        for each in documents
    ]
    taken = {label for each in labels for label in each}
    free = (label for number in count(1) if (label := f"_:b{number}") not in taken)
    earlier = pl.Series(dtype=pl.String)
    for document, own in zip(documents, labels, strict=True):
        unfit = own.filter(own.str.contains(RANDOM_LABEL) | own.is_in(earlier.implode()))
        earlier.append(own)
        renamed = dict(zip(unfit, free, strict=False))
        yield document.with_columns(SUBJECT.replace(renamed), OBJECT.replace(renamed)) if renamed else document


def _without(statements: pl.DataFrame, ignore: Iterable[str]) -> pl.DataFrame:
    for name in [ignore] if isinstance(ignore, str) else ignore:
        prefix, _, rest = name.partition(":")
        iri = normalise(PREFIXES[prefix] + rest if prefix in PREFIXES else name.strip("<>"))
        kept = statements.filter(RELATION.ne(iri))
        if len(kept) < len(statements):
            log.info("Ignored %s triples of %s", f"{len(statements) - len(kept):,}", iri)
        else:
            nearest = get_close_matches(rest or iri, statements["relation"].unique().sort(), n=1, cutoff=0)
            hint = f"; did you mean {nearest[0]}?" if nearest else ""
            log.warning("--ignore: no triple has the predicate %s%s", iri, hint)
        statements = kept
    return statements


def _why_no_facts(literals: int, axioms: int) -> str:
    reasons = [
        *([f"{literals:,} have literal objects (--literals makes those entities)"] if literals else []),
        *([f"{axioms:,} are schema axioms (--schema-as-facts trains on those)"] if axioms else []),
    ]
    return f"no triples left, because {' and '.join(reasons)}" if reasons else "no triples"


def _labels(statements: pl.DataFrame, facts: pl.DataFrame) -> dict[str, str]:
    """For each name of the facts, its label in English, or else without a language, or else in any."""
    labels = statements.filter(RELATION.is_in(LABEL_RELATIONS) & is_literal(OBJECT))
    if labels.is_empty():
        return {}
    text = OBJECT.str.extract('^"(.*)"').str.replace_many(LABEL_ESCAPES)
    language = OBJECT.str.extract('"@([a-z]+)[^"]*$').replace_strict({"en": 0, None: 1}, default=2)
    best = (
        labels.filter(pl.any_horizontal(SUBJECT.is_in(facts[column].implode()) for column in COLUMNS))
        .sort(SUBJECT, language, RELATION.cast(pl.Enum(LABEL_RELATIONS)), OBJECT)
        .select(SUBJECT, text.str.replace_all(r"\s+", " ").str.strip_chars())
        .filter(OBJECT != "")
        .unique("subject", keep="first", maintain_order=True)
    )
    return dict(best.iter_rows())
