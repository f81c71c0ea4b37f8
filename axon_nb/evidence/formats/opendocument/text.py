"""Paragraphs, lists and tables, with tracked changes accepted."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from axon_nb.evidence.formats import drawn
from axon_nb.evidence.formats.marks import PAGE, TICKED, UNTICKED, Run, commented, headed, marked
from axon_nb.evidence.formats.opendocument.numbering import Count
from axon_nb.evidence.formats.opendocument.parts import Document, Form
from axon_nb.evidence.formats.spanned import Cell, whole_number

_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_UNSEEN = {"tracked-changes", "forms", "number", "ruby-text", "desc", "index-title-template", "script", "binary-data"}
_SHAPES = {"frame", "custom-shape", "g", "rect", "ellipse", "circle", "caption", "line", "connector", "polygon", "path"}
ROWS = "table-row | table-header-rows/table-row | table-rows/table-row | table-row-group//table-row"


class Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.dropped: Counter[str] = Counter()
        self.asides: list[str] = []  # the notes, comments and text boxes that wait for the end of their paragraph
        self._controls = {control.get("id"): control for control in document.body.iterfind(".//forms//*[@id]")}
        self._counts: dict[str | None, Count] = {}  # by a list's id, and by its style for the latest list of that
        self._outline = Count()
        self._plain = 0  # how many pieces of text were not bold
        self._is_running = False

    def flow(self, container: Any) -> Iterator[str]:
        waiting, self.asides = self.asides, []
        for block in self._blocks(container):
            yield from filter(None, [block, *self.asides])
            self.asides = []
        self.asides = waiting

    def running(self, kind: str) -> list[str]:
        """The headers or footers that some page shows."""
        document, self._is_running = self._document, True
        blocks = ((block.tag, block.get("style-name")) for block in document.body.iter("p", "h", "table"))
        forms = (document.form("table" if tag == "table" else "paragraph", name) for tag, name in set(blocks))
        used = {"Standard", *(form.get("master-page-name") for form in forms)}
        pages = list(document.styles.iter("master-page"))
        used |= {page.get("next-style-name") for page in pages if page.get("name") in used}
        parts = (part for page in pages if page.get("name") in used for part in page if part.tag.startswith(kind))
        return list(dict.fromkeys(text for part in parts if part.get("display") != "false" for text in self.flow(part)))

    def _blocks(self, container: Any) -> Iterator[str]:
        for block in container:
            yield from self._block(block)

    def _block(self, block: Any) -> Iterator[str]:
        if block.tag in _UNSEEN:
            return
        if block.get("display") == "none" or block.get("is-hidden") == "true":
            self.dropped["hidden section"] += 1
        elif block.tag == "h" and block.get("is-list-header") != "true":
            outline, depth = self._document.styles.find("styles/outline-style"), whole_number(block, "outline-level")
            start = block.get("start-value") if block.get("restart-numbering") == "true" else None
            is_off = self._document.form("paragraph", block.get("style-name")).get("list-style-name") == ""
            yield self._paragraph(block, "" if is_off else self._outline.label(outline, depth, start).strip("-"))
        elif block.tag in ("p", "h"):
            yield self._paragraph(block, "")
        elif block.tag == "list":
            yield from self._list(block, *self._count(block), depth=1)
        elif block.tag == "table":
            yield self._table(block)
        elif block.tag in _SHAPES:
            yield from self.drawing(block)
        else:
            yield from self._blocks(block)

    def _count(self, items: Any) -> tuple[Any, Count]:
        name = items.get("style-name")
        if name is None and (first := items.find(".//p")) is not None:
            name = self._document.form("paragraph", first.get("style-name")).get("list-style-name")
        earlier = items.get("continue-list") or (name if items.get("continue-numbering") == "true" else "")
        count = self._counts[name] = self._counts[items.get("id")] = self._counts.get(earlier) or Count()
        return self._document.style("list", name), count

    def _list(self, items: Any, style: Any, count: Count, depth: int) -> Iterator[str]:
        for item in items:
            for at, block in enumerate(item.xpath("*[not(self::number | self::soft-page-break)]")):
                if block.tag == "list":
                    yield from self._list(block, style, count, depth + 1)
                elif block.tag in ("p", "h"):
                    is_numbered = not at and item.tag == "list-item"
                    label = count.label(style, depth, item.get("start-value")) if is_numbered else ""
                    yield self._paragraph(block, label)

    def _paragraph(self, block: Any, label: str) -> str:
        if block.find(".//hidden-paragraph[@is-hidden='true']") is not None:
            self.dropped["hidden phrase"] += 1
            return ""
        text = self.text(block, {})
        if label and (text or label != "-"):
            text = f"{label} {text}".strip()
        return headed(text, whole_number(block, "outline-level") if block.tag == "h" else 0)

    def text(self, paragraph: Any, form: Form) -> str:
        own = form | self._document.form("paragraph", paragraph.get("style-name"))
        return drawn.tabbed(marked(self._runs(paragraph, own)))

    def _runs(self, element: Any, form: Form) -> Iterator[Run]:
        yield self._run(element.text, form)
        for part in element:
            if part.tag in _CHARACTERS:
                yield self._run(" ", form)._replace(text=_CHARACTERS[part.tag])
            elif part.tag == "note":
                mark = f"^{part.findtext('note-citation', '')}"
                self.asides.append(" ".join([mark, *self.flow(part.find("note-body"))]))
                yield Run(mark)
            elif part.tag == "annotation":
                self.asides += commented(part.findtext("creator", ""), " ".join(self.flow(part)))
            elif any(own.get("href", "").removeprefix("./") in self._document.formulas for own in part):
                self.dropped["equation"] += 1
                yield Run("[equation]")
            elif part.tag in _SHAPES:
                self.asides += list(self.drawing(part))
            elif part.tag in ("control", "fieldmark"):
                yield Run(self._value(part))
            elif part.tag in ("page-number", "page-count") and self._is_running:
                yield Run(PAGE)
            elif part.tag not in _UNSEEN and part.get("is-hidden") != "true":
                yield from self._runs(part, form | self._document.form("text", part.get("style-name")))
            yield self._run(part.tail, form)

    def _run(self, text: str | None, form: Form) -> Run:
        is_blank = not (text and text.strip())
        if form.get("display") == "none":
            self.dropped["hidden phrase"] += not is_blank
            return Run("")
        self._plain += not is_blank and form.get("font-weight") not in ("bold", "600", "700", "800", "900")
        raised = bool(re.match("super|[1-9]", form.get("text-position", "")))
        return Run(re.sub(r"[\t\r\n]", " ", text or ""), is_struck(form), raised)

    def _value(self, part: Any) -> str:
        """What a form's control shows."""
        settings = {setting.get("name"): setting.get("value") for setting in part.iter("param")}
        if part.get("type", "").endswith("CHECKBOX"):
            return TICKED if settings.get("Checkbox_Checked") == "true" else UNTICKED
        control = self._controls.get(part.get("control", ""))
        if control is None:
            self.dropped["form field"] += 1
            return ""
        if control.tag in ("checkbox", "radio"):
            ticked = control.get("current-state") == "checked" or control.get("current-selected") == "true"
            return f" {TICKED if ticked else UNTICKED} {control.get('label', '')} "
        chosen = control.xpath("option[@current-selected='true']/@label")
        return f" {'; '.join(chosen) or control.get('current-value') or control.get('label', '')} "

    def drawing(self, shape: Any) -> Iterator[str]:
        if shape.find("object") is not None or shape.find("object-ole") is not None:
            self.dropped["embedded object"] += 1
        elif shape.find("image") is not None:
            self.dropped["picture"] += not self._is_running  # a letterhead's logo
        else:
            yield from self.flow(shape)

    def _table(self, table: Any) -> str:
        cells = (row.findall("table-cell") for row in table.xpath(ROWS))
        rows = [[self._cell(cell) for cell in row for _ in _repeats(cell)] for row in cells]
        marked = len(table.findall("table-header-rows/table-row"))
        return drawn.table(rows, marked, lays_out=table.find(".//table") is not None)

    def _cell(self, cell: Any) -> Cell:
        before = self._plain
        text = "\n\n".join(filter(None, self._blocks(cell)))
        columns, rows = whole_number(cell, "number-columns-spanned"), whole_number(cell, "number-rows-spanned")
        return Cell(text, columns, rows, bold=self._plain == before)


def is_struck(form: Form) -> bool:
    return form.get("text-line-through-style", "none") != "none"


def _repeats(cell: Any) -> range:
    return range(min(whole_number(cell, "number-columns-repeated"), 64))
