"""Which statements are schema rather than facts."""

from collections import defaultdict

import polars as pl

from .rdf_terms import OBJECT, OWL, RDF, RDFS, RELATION, SUBJECT, TYPE, is_blank

SWRL = "http://www.w3.org/2003/11/swrl#"
SCHEMA_RELATIONS = [RDFS + name for name in ("domain", "range", "subClassOf", "subPropertyOf")]
SCHEMA_TYPES = [RDF + "Property", RDFS + "Class", RDFS + "Datatype"]
FACT_RELATIONS = [OWL + "sameAs", OWL + "differentFrom"]


def is_axiom(statements: pl.DataFrame) -> pl.Series:
    """Axioms, declarations, an ontology's header, and what is said of the blank nodes that those are made of."""
    is_declaration = (RELATION == TYPE) & (OBJECT.is_in(SCHEMA_TYPES) | _in_schema_namespace(OBJECT))
    is_header = SUBJECT.is_in(SUBJECT.filter((RELATION == TYPE) & (OBJECT == OWL + "Ontology")).implode())
    has_schema_relation = RELATION.is_in(SCHEMA_RELATIONS) | _in_schema_namespace(RELATION)
    is_schema = is_declaration | is_header | (has_schema_relation & ~RELATION.is_in(FACT_RELATIONS))
    marked = statements.select(is_schema).to_series()
    # A blank individual is no part of the schema for being declared one.
    is_individual = (RELATION == TYPE) & OBJECT.is_in([OWL + "Thing", OWL + "NamedIndividual"])
    parts = _blank_parts(statements.filter(marked).filter(~is_individual), statements)
    if not parts:
        return marked
    # "x is of the class [a restriction]" means nothing without the restriction.
    return marked | statements.select(SUBJECT.is_in(parts) | OBJECT.is_in(parts)).to_series()


def is_only_about_terms(statements: pl.DataFrame, are_axioms: pl.Series) -> bool:
    """Whether there are statements besides the axioms, and all are about classes and properties declared here."""
    is_term = OBJECT.is_in([*SCHEMA_TYPES, OWL + "Class"]) | OBJECT.str.ends_with("Property")
    terms = statements.filter(are_axioms).filter((RELATION == TYPE) & is_term)["subject"]
    subjects = statements["subject"].filter(~are_axioms)
    return len(subjects) > 0 and subjects.is_in(terms.implode()).all()


def _in_schema_namespace(names: pl.Expr) -> pl.Expr:
    return names.str.starts_with(OWL) | names.str.starts_with(SWRL)


def _blank_parts(axioms: pl.DataFrame, statements: pl.DataFrame) -> list[str]:
    """The blank nodes of the axioms and those that hang from them, such as the cells of a list."""
    found = {name for end in (SUBJECT, OBJECT) for name in axioms.select(end.filter(is_blank(end))).to_series()}
    if not found:
        return []
    children = defaultdict(list)
    for parent, _, child in statements.filter(is_blank(SUBJECT) & is_blank(OBJECT)).iter_rows():
        children[parent].append(child)
    pending = list(found)
    while pending:
        new = set(children[pending.pop()]) - found
        found |= new
        pending += new
    return list(found)
