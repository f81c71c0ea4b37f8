"""XML: a journal article as an article, and anything else as text under its elements' names."""

import re
from collections.abc import Iterator
from html.entities import html5
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from axon_nb.evidence.content import Content, Unreadable, listed
from axon_nb.evidence.formats import jats, tables
from axon_nb.evidence.formats.plain import decode

_DECLARED = re.compile(rb"""<\?xml[^<>]+encoding\s*=\s*["']([\w-]+)""")
_QUOTED = r""""[^"]*+"|'[^']*+'"""
_PROLOG = re.compile(
    rf"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:{_QUOTED}|\[(?:<!--.*?-->|{_QUOTED}|[^\]])*+\]|[^>\[])*+>)*+", re.DOTALL
)


def read_xml(data: bytes, encoding: str | None) -> Content:
    declared = _DECLARED.match(data)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    stated = declared[1].decode() if declared and b"16" not in declared[1] else None
    root, unknown = parse(decode(data, encoding or stated))
    if jats.is_article(root):
        text = jats.text_of(root)
    else:
        text = tables.join(line for top in (root if not _has_text(root) else [root]) for line in _lines(top, ""))
    warning = f"{listed('entity name', unknown)} stayed as written, since entities are never expanded."
    return Content(text, warnings=(warning,) if unknown else ())


def parse(text: str) -> tuple[Element, list[str]]:
    """An element around the file's own, of which a fragment has several, and the entities that stay as written.

    The parser never sees the document type, so it has nothing to expand and nothing to fetch.
    """
    builder = TreeBuilder()
    unknown: dict[str, None] = {}

    def entity(name: str, _: bool) -> None:
        if f"{name};" not in html5:
            unknown[f"&{name};"] = None
        builder.data(html5.get(f"{name};", f"&{name};"))

    def start(tag: str, attributes: dict[str, str]) -> None:
        own = {_local(name): value for name, value in attributes.items() if not name.startswith(("xmlns", "xsi:"))}
        builder.start(_local(tag), own)

    parser = expat.ParserCreate()  # without namespaces, since a fragment uses prefixes that it does not declare
    parser.UseForeignDTD(True)  # which makes an undeclared entity no error
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(_local(tag))
    parser.CharacterDataHandler = builder.data
    parser.SkippedEntityHandler = entity
    body = _PROLOG.sub(lambda prolog: "\n" * prolog[0].count("\n"), text, count=1)
    try:
        parser.Parse(f"<text>{body}</text>", True)
    except expat.ExpatError as error:
        raise Unreadable(f"it is not valid XML (line {error.lineno}: {expat.ErrorString(error.code)}).") from None
    return builder.close(), list(unknown)


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _has_text(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _is_value(element: Element) -> bool:
    return not len(element) or _has_text(element)


def _attributes(element: Element) -> str:
    return ", ".join(f"{name}: {' '.join(value.split())}" for name, value in element.items())


def _name(element: Element) -> str:
    return f"{element.tag} ({_attributes(element)})" if element.attrib else element.tag


def _field(element: Element) -> tuple[str, str]:
    text = " ".join(_mixed(element).split())
    return (_name(element), text) if text else (element.tag, _attributes(element) or "(empty)")


def _mixed(element: Element) -> str:
    """Nothing says which elements are inline, so each is set apart, and 10<sup>3</sup> does not become 103."""
    text = element.text or ""
    for child in element:
        for piece in (_mixed(child) or " ", child.tail or ""):
            text += f" {piece}" if text[-1:].isalnum() and piece[:1].isalnum() else piece
    return text


def _lines(element: Element, path: str) -> Iterator[str]:
    """Each run of values is a record, under a heading that has the whole path to it."""
    if _is_value(element):
        yield from tables.record([_field(element)])
        return
    path = f"{path} / {_name(element)}" if path else _name(element)
    fields: dict[str, tuple[str, str]] = {}
    headed = False
    for child in element:
        if not _is_value(child) or child.tag in fields:
            yield from tables.record(list(fields.values()))
            fields = {}
        if not _is_value(child):
            yield from _lines(child, path)
            headed = False
            continue
        if not headed:
            yield f"# {path}"
            headed = True
        fields[child.tag] = _field(child)
    yield from tables.record(list(fields.values()))
