"""From the names in a graph to the text that is compared."""

import re
import unicodedata
from urllib.parse import quote, unquote

from ..data.rdf_terms import DEFAULT_BASE

_IRI = re.compile(r"(?:[A-Za-z][\w+.-]*://|urn:|mailto:)\S+")
_PREFIXED = re.compile(r"[a-z][a-z\d-]*:(?=[^\s_:]\S*$)")
_LITERAL = re.compile(r'"(.*)"(?:@[\w-]+|\^\^<.*>)?', re.DOTALL)
_NUMBERED = re.compile(r"([^\W\d]*)[\W_]?\d[\d\W]*")  # 17, Q42, person 17
_HASH = re.compile(r"(?=.*\d)[\da-fA-F-]{8,}|/?[mg][/.]\d[\w ]+")  # or a UUID, or Freebase's /m/027rn
_ACCENTS = re.compile("[\u0300-\u036f]")


def readable(name: str) -> str:
    """The end of an IRI or the text of a literal, with spaces for underscores. A blank node has none."""
    if name.startswith("_:"):
        return ""
    if literal := _LITERAL.fullmatch(name):
        name = re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], literal[1])
    elif _IRI.fullmatch(name):
        name = unquote(_local_part(name))
    elif prefix := _PREFIXED.match(name):
        name = name[prefix.end() :]
    return " ".join(name.replace("_", " ").split())


def folded(text: str) -> str:
    """Words in lower case, without accents and punctuation. bornIn is "born in", and C++ is not C."""
    if text[:1].islower():
        text = re.sub("(?<=[a-z])(?=[A-Z])", " ", text)
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    # Vowel signs are no letters to `\w`, and many scripts cannot do without them.
    words = re.sub(r"[^\w +#]", lambda sign: sign[0] if unicodedata.category(sign[0])[0] == "M" else " ", plain)
    return " ".join(words.split()) or text


def code_family(text: str) -> str | None:
    """What a text that looks like an id has in common with the others of its kind, as Q42 has the Q."""
    if len(text) > 64:
        return None
    numbered = _NUMBERED.fullmatch(text)
    return numbered[1] if numbered else "#" if _HASH.fullmatch(text) else None


def is_global(name: str) -> bool:
    """Whether the name means the same in every graph, as an absolute IRI and a literal do."""
    return is_literal(name) or (_IRI.fullmatch(name) is not None and not name.startswith(DEFAULT_BASE))


def as_iri(name: str, base: str) -> str:
    """The name itself if it is global, and otherwise the name under `base`."""
    if name.startswith(DEFAULT_BASE):  # relative in its file
        return base + name.removeprefix(DEFAULT_BASE)
    return name if is_global(name) else base + quote(name, safe="")


def is_literal(name: str) -> bool:
    return _LITERAL.fullmatch(name) is not None


def _local_part(iri: str) -> str:
    """DBpedia's names may hold slashes. A fragment such as #me says less than the step before it."""
    if dbpedia := re.search("dbpedia.org/(?:resource|property)/", iri):
        return iri[dbpedia.end() :]
    iri = re.sub("#(?:me|this|id|it|i)$", "", iri).rstrip("/#")
    return re.split("[/#]" if "://" in iri else ":", iri)[-1]
