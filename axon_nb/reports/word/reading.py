"""An author's Word file as Markdown, with tracked changes accepted. Its words stay words, but for `${name}`."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote

from lxml import etree

from axon_nb.evidence.content import Unreadable
from axon_nb.evidence.formats import package
from axon_nb.evidence.formats.word.numbering import Numbering
from axon_nb.evidence.formats.word.styles import Styles
from axon_nb.evidence.formats.word.xml import Parts, R, W, child, is_on, tag_of, value
from axon_nb.reports.markup import escaped, within_line

_UNSEEN = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "drawing", "pict", "object", "AlternateContent"}
_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_LEFT_OUT = {
    "pictures, charts and text boxes": ("drawing", "pict", "object"),
    "headers and footers": ("headerReference", "footerReference"),
    "comments": ("commentReference",),
}
_OURS = ("AxonMark", "AxonComma", "AxonNotice", "AxonSource")  # what an export added, and the next one adds again


def as_markdown(data: bytes) -> tuple[str, list[str]]:
    """With what it has that a report does not. Raises `Unreadable`."""
    package.check(data, "Word")
    try:
        return _Reader(Parts(data), _addresses(data)).read()
    except (KeyError, StopIteration, ValueError, etree.XMLSyntaxError, zipfile.BadZipFile):
        raise Unreadable("it is damaged, or was not saved by Word in this format.") from None


def _addresses(data: bytes) -> dict[str, str]:
    """Where its links lead."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if re.fullmatch(r"word/_rels/document\d*\.xml\.rels", name)]
        parser = etree.XMLParser(resolve_entities=False)
        links = [link for name in names for link in etree.fromstring(archive.read(name), parser)]
    return {link.get("Id"): link.get("Target") for link in links if re.match("https?:|mailto:", link.get("Target", ""))}


class _Reader:
    def __init__(self, parts: Parts, addresses: dict[str, str]) -> None:
        self._addresses = addresses
        self._parts, self._styles = parts, Styles(parts.of_kind("styles"))
        self._numbering = Numbering(parts.of_kind("numbering"), self._styles)
        self._notes = {
            (kind, note.get(W + "id")): note
            for kind in ("footnote", "endnote")
            for note in parts.of_kind(f"{kind}s").iter(W + kind)
        }
        self._written: list[str] = []  # the author's footnotes
        self._indents: list[int] = []  # of the open lists

    def read(self) -> tuple[str, list[str]]:
        body, text, was_item = child(self._parts.document, "body"), "", False
        if body is None:
            raise ValueError
        for block in _within(body, "p", "tbl"):
            own = self._table(block) if tag_of(block) == "tbl" else self._paragraph(block)
            if own:
                text += ("\n" if was_item and self._indents else "\n\n") + own
                was_item = bool(self._indents)
        lost = [
            what for what, tags in _LEFT_OUT.items() if next(body.iter(*(W + tag for tag in tags)), None) is not None
        ]
        lost += ["equations"] if next(body.iter("{*}oMath"), None) is not None else []
        problems = [f"its {what} are not checked, and are not in what is exported." for what in lost]
        return "\n\n".join([text.lstrip("\n"), *self._written]) + "\n", problems

    def _paragraph(self, paragraph: Any) -> str:
        style, level = value(paragraph, "pPr", "pStyle"), self._styles.heading(paragraph)
        if style in _OURS or not (words := self._inline(paragraph, plain=bool(level))):
            return ""
        label = self._numbering.label(paragraph)
        if level or not re.fullmatch(r"-|\d{1,9}[.)]", label):
            self._indents = []
            words = f"{escaped(label)} {words}".strip()
            if level:
                return f"{'#' * level} {' '.join(words.split())}"
            return "> " * (style == "Quote") + "\\\n".join(map(within_line, words.split("\n")))
        depth = min(int(self._styles.setting(paragraph, "numPr", "ilvl") or 0), len(self._indents))
        indent = self._indents[depth - 1] if depth else 0
        self._indents[depth:] = [indent + len(label) + 1]
        return f"{' ' * indent}{label} {within_line(words.replace(chr(10), '<br>'))}"

    def _table(self, table: Any) -> str:
        self._indents, rows = [], list[list[str]]()
        for row in _within(table, "tr"):
            if child(row, "trPr", "del") is None:
                rows.append([])
                for cell in _within(row, "tc"):
                    texts = (self._inline(one, plain=len(rows) == 1) for one in _within(cell, "p", deep=True))
                    rows[-1].append("<br>".join(filter(None, texts)).replace("\n", "<br>"))
                    rows[-1] += [""] * (min(int(value(cell, "tcPr", "gridSpan") or 1), 64) - 1)
        width = max(map(len, rows), default=0)
        if width < 2 or len(rows) < 2:  # it only lays out the page
            return "\n\n".join(within_line(text) for row in rows for text in row if text)
        lines = [
            f"| {' | '.join([*row, *[''] * (width - len(row))])} |" for row in (rows[0], ["---"] * width, *rows[1:])
        ]
        return "\n".join(lines)

    def _inline(self, paragraph: Any, *, plain: bool = False) -> str:
        """Bold in a heading or a table's head is only its look, so `plain` leaves that out."""
        pieces = list(self._pieces(paragraph, "", plain))
        text = ""
        for (marks, link), group in groupby(pieces, lambda piece: piece[1:]):
            words = "".join(piece[0] for piece in group)
            text += words if marks == ("note",) else _marked(words, marks, link)
        return re.sub(r" *\n[\n ]*", "\n", text).strip()

    def _pieces(self, element: Any, link: str, plain: bool) -> Iterator[tuple[str, tuple[str, ...], str]]:
        for part in element:
            if tag_of(part) == "hyperlink":
                yield from self._pieces(part, self._addresses.get(part.get(R + "id"), ""), plain)
            elif part.tag == W + "r":
                yield from self._run(part, link, plain)
            elif tag_of(part) not in _UNSEEN:
                yield from self._pieces(part, link, plain)

    def _run(self, run: Any, link: str, plain: bool) -> Iterator[tuple[str, tuple[str, ...], str]]:
        form = self._styles.format(run, None)
        if is_on(form.get("vanish")) or form.get("rStyle") in _OURS:
            return
        marks = [tag for key, tag in (("b", "b"), ("i", "i"), ("strike", "s")) if is_on(form.get(key))]
        marks = [mark for mark in marks if not (plain and mark == "b")]
        marks += {"superscript": ["sup"], "subscript": ["sub"]}.get(form.get("vertAlign", ""), [])
        for part in run:
            tag = tag_of(part)
            if tag == "t" or tag in _CHARACTERS:
                yield _CHARACTERS.get(tag) or part.text or "", tuple(marks), link
            elif (note := self._notes.pop((tag.removesuffix("Reference"), part.get(W + "id")), None)) is not None:
                own = [one for one in _within(note, "p") if value(one, "pPr", "pStyle") not in _OURS]
                if words := " ".join(" ".join(map(self._inline, own)).split()):
                    self._written.append(f"[^{len(self._written) + 1}]: {words}")
                    yield f"[^{len(self._written)}]", ("note",), ""


def _marked(words: str, marks: tuple[str, ...], link: str) -> str:
    def line(match: re.Match[str]) -> str:
        text = escaped(match[0], lambda reference: True)
        for mark in marks:
            # Stars hold only beside a letter or a digit, or before a space. A tag holds anywhere.
            stars = (
                {"b": "**", "i": "*"}.get(mark)
                if text[0].isalnum() and (text[-1].isalnum() or words[-1].isspace())
                else None
            )
            text = f"{stars}{text}{stars}" if stars else f"<{mark}>{text}</{mark}>"
        return f"[{text}]({quote(link, safe='/:?#=&%@+,;~')})" if link else text

    return re.sub(r"\S(?:.*\S)?", line, words)


def _within(container: Any, *tags: str, deep: bool = False) -> Iterator[Any]:
    """Also from inside the content controls that may wrap them, and with `deep` from inside tables."""
    for part in container:
        if tag_of(part) in tags:
            yield part
        elif tag_of(part) in ("sdt", "sdtContent", "customXml", "ins", "moveTo") or (
            deep and tag_of(part) in ("tbl", "tr", "tc")
        ):
            yield from _within(part, *tags, deep=deep)
