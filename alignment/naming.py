"""The form in which texts are compared, and which names are codes or mean the same in every graph."""

import re
import unicodedata
from urllib.parse import quote

from ..data.naming import IRI, is_literal, without_camel_case
from ..data.rdf_terms import DEFAULT_BASE

_NUMBERED = re.compile(r"([^\W\d]*)[\W_]?\d[\d\W]*")  # 17, Q42, person 17
_HASH = re.compile(r"(?=.*\d)[\da-fA-F-]{8,}|/?[mg][/.]\d[\w ]+")  # or a UUID, or Freebase's /m/027rn
_ACCENTS = re.compile("[\u0300-\u036f]")


def folded(text: str) -> str:
    """Words in lower case, without accents and punctuation. bornIn is "born in", and C++ is not C."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", without_camel_case(text).casefold()))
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
    return is_literal(name) or (IRI.fullmatch(name) is not None and not name.startswith(DEFAULT_BASE))


def as_iri(name: str, base: str) -> str:
    """The name itself if it is global, and otherwise the name under `base`."""
    if name.startswith(DEFAULT_BASE):  # relative in its file
        return base + name.removeprefix(DEFAULT_BASE)
    return name if is_global(name) else base + quote(name, safe="")
