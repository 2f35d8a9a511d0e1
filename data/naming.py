"""The words in a name, for comparing it with text."""

import re
from urllib.parse import unquote

IRI = re.compile(r"(?:[A-Za-z][\w+.-]*://|urn:|mailto:)\S+")

_PREFIXED = re.compile(r"[a-z][a-z\d-]*:(?=[^\s_:]\S*$)")
_LITERAL = re.compile(r'"(.*)"(?:@[\w-]+|\^\^<.*>)?', re.DOTALL)


def readable(name: str) -> str:
    """The end of an IRI or the text of a literal, with spaces for underscores. A blank node has none."""
    if name.startswith("_:"):
        return ""
    if literal := _LITERAL.fullmatch(name):
        name = re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], literal[1])
    elif IRI.fullmatch(name):
        name = unquote(_local_part(name))
    elif prefix := _PREFIXED.match(name):
        name = name[prefix.end() :]
    return " ".join(name.replace("_", " ").split())


def without_camel_case(text: str) -> str:
    """bornIn is "born in", and McCartney stays."""
    return re.sub("(?<=[a-z])[A-Z]", lambda capital: f" {capital[0].lower()}", text) if text[:1].islower() else text


def is_literal(name: str) -> bool:
    return _LITERAL.fullmatch(name) is not None


def _local_part(iri: str) -> str:
    """DBpedia's names may hold slashes. A fragment such as #me says less than the step before it."""
    if dbpedia := re.search("dbpedia.org/(?:resource|property)/", iri):
        return iri[dbpedia.end() :]
    iri = re.sub("#(?:me|this|id|it|i)$", "", iri).rstrip("/#")
    return re.split("[/#]" if "://" in iri else ":", iri)[-1]
