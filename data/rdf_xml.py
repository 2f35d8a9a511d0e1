"""RDF/XML. Oxigraph reads the RDF, and Expat the XML beneath it.

On its own, Oxigraph takes a file that was cut short for a whole one, expands entities without limit and differently
from release to release, reads only UTF-8, and gives no line numbers.
"""

import html
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree
from xml.parsers import expat

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, parse

from .rdf_limits import refusal
from .rdf_terms import RDF

MAX_ELEMENT_NESTING = 2048
MAX_ENTITIES = 1000
XML_LITERAL = NamedNode(RDF + "XMLLiteral")
_REFERENCE_OR_VERBATIM = re.compile(r"&([^;]+);|<!\[CDATA\[.*?]]>|<!--.*?-->|<\?.*?\?>", re.S)


def looks_like_xml(start: bytes) -> bool:
    """Ontology editors save Turtle, too, as .owl and .rdf."""
    return bool(re.match(rb"\xff\xfe|\xfe\xff|\s*<([?!]|[\w:.-]+\s)", start))


def xml_triples(document: bytes, base: str) -> Iterator[Triple]:
    plain = _Document(document).plain()
    triples = (quad.triple for quad in parse(plain, RdfFormat.RDF_XML, base_iri=base))
    try:
        yield from map(_with_canonical_markup, triples) if b"parseType" in plain else triples
    except SyntaxError as error:
        raise refusal(error.msg, _line_of_error(plain, base)) from error


class _Document:
    """XML that is well formed, within the limits, and refers to nothing outside itself."""

    def __init__(self, content: bytes) -> None:
        self._content, self._encoding = content, "utf-8"
        self._entities: list[str] = []
        self._depth = self._root_start = 0
        self._parser = parser = expat.ParserCreate()
        parser.XmlDeclHandler, parser.StartDoctypeDeclHandler = self._on_declaration, self._on_doctype
        parser.EntityDeclHandler = self._on_entity
        parser.StartElementHandler, parser.EndElementHandler = self._on_start, self._on_end
        try:
            parser.Parse(content, True)
        except expat.ExpatError as error:
            raise refusal(_explained(error.code), error.lineno) from error
        except (ValueError, LookupError) as error:
            raise refusal(f"cannot read the encoding {self._encoding}: save the file as UTF-8", 1) from error

    def plain(self) -> bytes:
        """The same elements on the same lines, in UTF-8, with their entities written out."""
        prolog, whole = (
            io.TextIOWrapper(io.BytesIO(part), self._encoding).read()
            for part in (self._content[: self._root_start], self._content)
        )
        values, body = dict(zip(self._entities, self._expanded_entities(prolog), strict=True)), whole[len(prolog) :]
        if values:
            body = _REFERENCE_OR_VERBATIM.sub(lambda found: values.get(found[1], found[0]), body)
        return ("\n" * prolog.count("\n") + body).encode()

    def _expanded_entities(self, prolog: str) -> list[str]:
        try:
            uses = ElementTree.fromstring(f"{prolog}<a>{''.join(f'<a>&{name};</a>' for name in self._entities)}</a>")
        except ElementTree.ParseError as error:
            raise refusal(_explained(error.code)) from error
        if any(len(each) for each in uses):
            raise refusal("an XML entity holds elements, and only text is supported")
        return [html.escape(each.text or "").replace("\n", "&#10;") for each in uses]

    def _on_declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self._encoding = encoding or self._encoding

    def _on_doctype(self, name: str, address: str | None, *details: object) -> None:
        if address is not None:
            raise self._refusal(f"the external DTD {address!r} is never read: put its entities in the file")

    def _on_entity(self, name: str, is_parameter: bool, value: str | None, *details: object) -> None:
        if value is None:
            raise self._refusal(f"the external XML entity {name!r} is never read: put its text in the file")
        if not is_parameter:
            self._entities.append(name)
        if len(self._entities) > MAX_ENTITIES:
            raise self._refusal(f"past the limit of {MAX_ENTITIES:,} XML entities")

    def _on_start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._depth:
            self._root_start = self._parser.CurrentByteIndex
            if name == "Ontology":
                raise self._refusal("this is OWL/XML, which is not RDF: save the ontology as RDF/XML or Turtle")
        self._depth += 1
        if self._depth > MAX_ELEMENT_NESTING:
            raise self._refusal(f"elements are nested past the limit of {MAX_ELEMENT_NESTING:,} levels")

    def _on_end(self, name: str) -> None:
        self._depth -= 1

    def _refusal(self, cause: str) -> SyntaxError:
        return refusal(cause, self._parser.CurrentLineNumber)


def _explained(code: int) -> str:
    message = expat.ErrorString(code)
    if "amplification" in message:
        return "XML entities expand past the limit of 8 MiB and 100 times the size of the file"
    if message in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN):
        return "the file ends before its XML is complete"
    return f"invalid XML: {message}"


def _with_canonical_markup(triple: Triple) -> Triple:
    """Oxigraph declares every namespace of the file in an XML literal, where the standard keeps the used ones."""
    term = triple.object
    if isinstance(term, Literal) and term.datatype == XML_LITERAL:
        with suppress(ElementTree.ParseError):  # an ill-typed literal stays as it is
            markup = ElementTree.canonicalize(f"<a>{term.value}</a>", with_comments=True)[3:-4]
            return Triple(triple.subject, triple.predicate, Literal(markup, datatype=XML_LITERAL))
    return triple


class _LineByLine(io.BytesIO):
    read = io.BytesIO.readline


def _line_of_error(plain: bytes, base: str) -> int:
    """How far the parser gets when it is handed one line at a time."""
    lines = _LineByLine(plain)
    with suppress(SyntaxError):
        for _ in parse(lines, RdfFormat.RDF_XML, base_iri=base):
            pass
    return plain.count(b"\n", 0, lines.tell() - 1) + 1
