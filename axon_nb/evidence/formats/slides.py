"""PowerPoint. A slide is a page."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from pptx import Presentation
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from axon_nb.evidence.content import Content, listed
from axon_nb.evidence.formats import package, tables
from axon_nb.evidence.formats.headers import Figure
from axon_nb.evidence.formats.marks import Run, labelled, left_out, marked
from axon_nb.evidence.formats.number_formats import formatted
from axon_nb.evidence.formats.numerals import numeral

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def read_slides(data: bytes, encoding: str | None) -> Content:
    package.check(data, "PowerPoint")
    dropped: Counter[str] = Counter()
    pages, hidden = [], []
    for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
        is_hidden = slide.element.get("show") in ("0", "false")
        if is_hidden:
            hidden.append(str(number))
        text = "" if is_hidden else tables.join(filter(None, _slide(slide, dropped)))
        pages.append(unicodedata.normalize("NFC", f"{text}\n\n") if text else "")
    warnings = [f"left out hidden {listed('slide', hidden)}."] if hidden else []
    starts = tuple(accumulate(map(len, pages[:-1]), initial=0))
    return Content("".join(pages).rstrip(), starts, (*warnings, *left_out(dropped)))


def _slide(slide: Any, dropped: Counter[str]) -> Iterator[str]:
    title = slide.shapes.title
    if title is not None and (text := " ".join(" ".join(_paragraphs(title.element)).split())):
        yield f"# {text}"
    dropped["equation"] += len(slide.element.findall(".//{*}oMath"))
    yield from _shapes((shape for shape in slide.shapes if shape != title), dropped)
    # python-pptx passes over a shape that holds an equation, and with it the shape's other text.
    for shape in slide.element.findall(".//{*}spTree/{*}AlternateContent/{*}Choice/{*}sp"):
        yield from _paragraphs(shape)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        yield from (line for text in _paragraphs(notes.element) for line in labelled("Speaker's note: ", text))
    for link in slide.part.rels.values():
        if link.reltype.endswith("/comments"):
            for comment in parse_xml(link.target_part.blob).iter("{*}text", _A + "p"):
                yield from labelled("Comment: ", "".join(comment.itertext()))


def _shapes(shapes: Iterable[Any], dropped: Counter[str]) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        element = shape.element
        if element.xpath("./*/p:cNvPr[@hidden='1']"):
            dropped["hidden shape"] += 1
        elif isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, dropped)
        elif shape.has_text_frame:
            if not element.xpath("./*/*/p:ph[@type='sldNum']"):
                yield from _paragraphs(element)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart, dropped)
        elif element.tag.endswith("}pic"):
            dropped["picture"] += 1
        elif element.tag.endswith("}graphicFrame"):
            dropped["diagram" if element.find(".//{*}relIds") is not None else "embedded object"] += 1


def _paragraphs(element: Any) -> Iterator[str]:
    counts: dict[int, int] = {}
    for paragraph in element.iter(_A + "p"):
        text = "\n".join(" ".join(line.split()) for line in marked(map(_run, paragraph)).split("\n")).strip()
        if not text:
            continue
        settings = paragraph.find(_A + "pPr")
        level = 0 if settings is None else int(settings.get("lvl", 0))
        numbered = paragraph.find(f"{_A}pPr/{_A}buAutoNum")
        counts = {at: count for at, count in counts.items() if at < level or (at == level and numbered is not None)}
        if numbered is not None:
            counts[level] = counts.get(level, int(numbered.get("startAt", 1)) - 1) + 1
            text = f"{_label(counts[level], numbered.get('type'))} {text}"
        yield text


def _label(number: int, scheme: str) -> str:
    """`scheme` is such as "alphaLcParenR"."""
    written = numeral(number, _NUMERALS.get(scheme[:7], "decimal"))
    return next((form for end, form in _PUNCTUATION.items() if scheme.endswith(end)), "{}.").format(written)


def _run(part: Any) -> Run:
    if part.tag == _A + "br":
        return Run("\n")
    if part.find(".//{*}oMath") is not None:
        return Run("[equation]")
    settings = part.find(_A + "rPr")
    form = {} if settings is None else settings.attrib
    raised = bool(re.match("[1-9]", form.get("baseline", "")))
    return Run(part.findtext(_A + "t", ""), form.get("strike", "noStrike") != "noStrike", raised)


def _table(table: Any) -> str:
    grid = [[" ".join(_paragraphs(cell._tc)) for cell in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            for line in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                line[left : left + cell.span_width] = [grid[top][left]] * cell.span_width
    return tables.render_drawn(grid, headed=False)  # every new table has a header's style, wanted or not


def _chart(chart: Any, dropped: Counter[str]) -> Iterator[str]:
    """The numbers that it draws, a row for each category."""
    if chart.has_title and chart.chart_title.has_text_frame:
        yield chart.chart_title.text_frame.text
    for plot in chart.plots:
        labels = [" ".join(parts) for parts in plot.categories.flattened_labels]
        if not labels:
            dropped["chart"] += 1
            continue
        columns = []
        for series in plot.series:
            form = series._element.findtext("{*}val//{*}formatCode") or "General"
            columns.append([series.name, *("" if n is None else Figure(formatted(n, form)) for n in series.values)])
        rows = [
            [label, *(column[at] if at < len(column) else "" for column in columns)]
            for at, label in enumerate(["", *labels])
        ]
        yield tables.render(rows, header=True)
