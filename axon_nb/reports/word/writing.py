"""A page as a .docx file. Text goes in only as the content of elements, so none of it becomes a field or markup."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Sequence
from importlib.resources import files
from itertools import count, groupby
from typing import Any

from lxml import etree

from axon_nb.evidence.formats.word.xml import R, W
from axon_nb.reports.page import Page
from axon_nb.reports.word.changes import Change, Tracked, tracked, untracked
from axon_nb.reports.word.layout import MARK, Shape, Word, items_of

_WIDTH, _INDENT = 9026, 425  # twentieths of a point: of the text on an A4 page, and of each level of a list
_LEVELS = 9
_PARTS = ("styles", "numbering", "footnotes", "settings")
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_ILLEGAL = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_CHARACTER_STYLES = {MARK: "AxonMark", "comma": "AxonComma", "code": "CodeText"}
_FORMATS = {"b": ("b", "1"), "i": ("i", "1"), "s": ("strike", "1"), "u": ("u", "single")}  # in the schema's order
_FORMATS |= {"sup": ("vertAlign", "superscript"), "sub": ("vertAlign", "subscript")}


def render(page: Page, earlier: Page | None, author: str) -> bytes:
    """With tracked changes, if there is an `earlier` version. It holds no date, so one page gives one file."""
    items = items_of(page)
    return _Writer(author).package(tracked(items_of(earlier), items) if earlier else untracked(items))


def _root(tag: str) -> Any:
    return etree.Element(W + tag, nsmap={"w": W[1:-1], "r": R[1:-1]})


def _add(parent: Any, tag: str, val: object = None, **attributes: object) -> Any:
    attributes |= {} if val is None else {"val": val}
    return etree.SubElement(parent, W + tag, {W + key: _legal(str(value)) for key, value in attributes.items()})


def _legal(text: str) -> str:
    return _ILLEGAL.sub("\ufffd", text)


class _Writer:
    def __init__(self, author: str) -> None:
        self._author, self._changes = author, count(1)
        self._document, self._footnotes, self._numbering = _root("document"), _root("footnotes"), _root("numbering")
        self._body = _add(self._document, "body")
        self._links: dict[str, str] = {}
        self._lists: dict[int, tuple[str, int]] = {}  # the open list at each depth: its bullet, and its number
        for id, kind in ((-1, "separator"), (0, "continuationSeparator")):
            _add(_add(_add(_add(self._footnotes, "footnote", type=kind, id=id), "p"), "r"), kind)
        for id, is_bulleted in enumerate((True, False)):
            scheme = _add(self._numbering, "abstractNum", abstractNumId=id)
            for depth in range(_LEVELS):
                level = _add(scheme, "lvl", ilvl=depth)
                _add(level, "start", 1)
                _add(level, "numFmt", "bullet" if is_bulleted else "decimal")
                _add(level, "lvlText", "•" if is_bulleted else f"%{depth + 1}.")
                _add(_add(level, "pPr"), "ind", left=_INDENT * (depth + 1), hanging=_INDENT)

    def package(self, items: Sequence[Tracked]) -> bytes:
        table = None
        for item in items:
            if not item.shape.aligns:
                self._paragraph(self._body, item.shape, item.change, item.cells[0])
                table = None
                continue
            if table is None or item.shape.style == "head":
                if table is not None:  # two tables with nothing between them would be one
                    self._paragraph(self._body, Shape(), item.change, [])
                table = self._table(len(item.cells))
            self._row(table, item)
        if table is not None or not items or items[-1].change:  # the last paragraph's mark can never go
            _add(self._body, "p")
        section = _add(self._body, "sectPr")
        _add(section, "pgSz", w=11906, h=16838)
        _add(section, "pgMar", top=1440, right=1440, bottom=1440, left=1440, header=708, footer=708, gutter=0)
        return self._zipped()

    def _change(self, parent: Any, change: Change) -> Any:
        return _add(parent, change, id=next(self._changes), author=self._author) if change else parent

    def _table(self, columns: int) -> Any:
        table, self._lists = _add(self._body, "tbl"), {}
        properties = _add(table, "tblPr")
        _add(properties, "tblStyle", "TableGrid")
        _add(properties, "tblW", w=5000, type="pct")
        grid = _add(table, "tblGrid")
        for _ in range(columns):
            _add(grid, "gridCol", w=_WIDTH // columns)
        return table

    def _row(self, table: Any, item: Tracked) -> None:
        row, is_head = _add(table, "tr"), item.shape.style == "head"
        properties = _add(row, "trPr")
        if is_head:
            _add(properties, "tblHeader")
        self._change(properties, item.change)
        for align, words in zip(item.shape.aligns, item.cells, strict=True):
            self._paragraph(_add(row, "tc"), Shape("TableHead" if is_head else "TableText"), item.change, words, align)

    def _paragraph(
        self, parent: Any, shape: Shape, change: Change, words: Sequence[tuple[Change, Word]], align: str = ""
    ) -> None:
        paragraph = _add(parent, "p")
        properties, depth = _add(paragraph, "pPr"), min(shape.depth, _LEVELS)
        if style := shape.style or (depth and "ListParagraph"):
            _add(properties, "pStyle", style)
        self._lists = {level: open for level, open in self._lists.items() if level <= depth}
        if shape.bullet:
            numbered = _add(properties, "numPr")
            _add(numbered, "ilvl", depth - 1)
            _add(numbered, "numId", self._list(depth, shape.bullet))
        elif depth:
            _add(properties, "ind", left=_INDENT * depth)
        if align:
            _add(properties, "jc", align)
        if change:
            self._change(_add(properties, "rPr"), change)
        for (own, styles, link, note), group in groupby(words, lambda pair: (pair[0], *pair[1][1:])):
            texts = [word.text for _, word in group]
            holder = paragraph
            if link:
                holder = _add(paragraph, "hyperlink")
                holder.set(R + "id", self._links.setdefault(link, f"link{len(self._links)}"))
            if note:
                for text in texts:
                    self._footnote(self._change(holder, own), text, note, own)
            else:
                self._run(self._change(holder, own), "".join(texts), own, styles, is_link=bool(link))

    def _list(self, depth: int, bullet: str) -> int:
        if self._lists.get(depth, ("", 0))[0] != bullet:
            number = len(self._numbering) - 1
            own = _add(self._numbering, "num", numId=number)
            _add(own, "abstractNumId", int(bullet != "•"))
            if bullet != "•":
                _add(_add(own, "lvlOverride", ilvl=depth - 1), "startOverride", bullet)
            self._lists[depth] = (bullet, number)
        return self._lists[depth][1]

    def _run(self, parent: Any, text: str, change: Change, styles: Sequence[str] = (), is_link: bool = False) -> None:
        run = _add(parent, "r")
        properties = _add(run, "rPr")
        named = [name for style, name in _CHARACTER_STYLES.items() if style in styles] + ["Hyperlink"] * is_link
        if named:
            _add(properties, "rStyle", named[0])
        for tag, value in dict(form for style, form in _FORMATS.items() if style in styles).items():
            _add(properties, tag, value)
        for piece in filter(None, re.split(r"([\n\t])", text)):
            if piece in "\n\t":
                _add(run, "br" if piece == "\n" else "tab")
            else:
                element = _add(run, "delText" if change == "del" else "t")
                element.text = _legal(piece)
                element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")

    def _footnote(self, parent: Any, text: str, style: str, change: Change) -> None:
        id = len(self._footnotes) - 1
        paragraph = _add(_add(self._footnotes, "footnote", id=id), "p")
        _add(_add(paragraph, "pPr"), "pStyle", style)
        holder = self._change(paragraph, change)
        for place, tag, attributes in ((parent, "footnoteReference", {"id": id}), (holder, "footnoteRef", {})):
            run = _add(place, "r")
            _add(_add(run, "rPr"), "rStyle", "FootnoteReference")
            _add(run, tag, **attributes)
        self._run(holder, f" {text}", change)

    def _zipped(self) -> bytes:
        settings = _root("settings")
        separators = _add(settings, "footnotePr")
        for id in (-1, 0):
            _add(separators, "footnote", id=id)
        word = "http://schemas.microsoft.com/office/word"
        _add(_add(settings, "compat"), "compatSetting", name="compatibilityMode", uri=word, val=15)
        styles = etree.fromstring((files("axon_nb.reports.word") / "styles.xml").read_bytes())
        own = [(name, name, f"{name}.xml") for name in _PARTS]
        parts = {
            "[Content_Types].xml": _content_types(),
            "_rels/.rels": _relationships([("main", "officeDocument", "word/document.xml")]),
            "word/document.xml": self._document,
            "word/_rels/document.xml.rels": _relationships(
                [*own, *((id, "hyperlink", to) for to, id in self._links.items())]
            ),
            "word/styles.xml": styles,
            "word/numbering.xml": self._numbering,
            "word/footnotes.xml": self._footnotes,
            "word/settings.xml": settings,
        }
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as archive:
            for name, root in parts.items():
                data = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return out.getvalue()


def _content_types() -> Any:
    space = f"{_PACKAGE}/content-types"
    root = etree.Element(f"{{{space}}}Types", nsmap={None: space})
    related = "application/vnd.openxmlformats-package.relationships+xml"
    etree.SubElement(root, f"{{{space}}}Default", Extension="rels", ContentType=related)
    for name in ("document", *_PARTS):
        kind = "document.main" if name == "document" else name
        content = f"application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}+xml"
        etree.SubElement(root, f"{{{space}}}Override", PartName=f"/word/{name}.xml", ContentType=content)
    return root


def _relationships(links: Sequence[tuple[str, str, str]]) -> Any:
    space = f"{_PACKAGE}/relationships"
    root = etree.Element(f"{{{space}}}Relationships", nsmap={None: space})
    for id, kind, target in links:
        link = etree.SubElement(root, f"{{{space}}}Relationship", Id=id, Type=f"{R[1:-1]}/{kind}", Target=target)
        if kind == "hyperlink":
            link.set("TargetMode", "External")
    return root
