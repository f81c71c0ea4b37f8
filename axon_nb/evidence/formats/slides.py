"""PowerPoint. A slide is a page."""

import io
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from pptx import Presentation
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from axon_nb.evidence.content import Content, listed
from axon_nb.evidence.formats import boxes, drawings, drawn, package, tables
from axon_nb.evidence.formats.drawings import A, paragraphs
from axon_nb.evidence.formats.marks import labelled, left_out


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
    if title is not None and (text := " ".join(" ".join(paragraphs(title.element)).split())):
        yield f"# {text}"
    dropped["equation"] += len(slide.element.findall(".//{*}oMath"))
    yield from _shapes((shape for shape in slide.shapes if shape != title), dropped)
    dropped["chart"] += len(slide.element.findall(".//{*}AlternateContent/{*}Choice//{*}chart"))  # a waterfall, say
    # python-pptx passes over a shape that holds an equation, and with it the shape's other text.
    for shape in slide.element.findall(".//{*}spTree/{*}AlternateContent/{*}Choice/{*}sp"):
        yield from paragraphs(shape)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        yield from (line for text in paragraphs(notes.element) for line in labelled("Speaker's note: ", text))
    for link in slide.part.rels.values():
        if link.reltype.endswith("/comments"):
            for comment in parse_xml(link.target_part.blob).iter("{*}text", A + "p"):
                yield from labelled("Comment: ", "".join(comment.itertext()))


def _shapes(shapes: Iterable[Any], dropped: Counter[str]) -> Iterator[str]:
    found = []
    for shape in shapes:
        if texts := list(filter(None, _shape(shape, dropped))):
            bold = not shape.element.xpath(".//a:r[not(a:rPr/@b='1')]")
            found.append(boxes.Box(shape.left or 0, shape.top or 0, shape.width or 0, shape.height or 0, texts, bold))
    return boxes.read(found)


def _shape(shape: Any, dropped: Counter[str]) -> Iterator[str]:
    element = shape.element
    if element.xpath("./*/p:cNvPr[@hidden='1']"):
        dropped["hidden shape"] += 1
    elif isinstance(shape, GroupShape):
        yield from _shapes(shape.shapes, dropped)
    elif shape.has_text_frame:
        if not element.xpath("./*/*/p:ph[@type='sldNum']"):
            yield from paragraphs(element)
    elif getattr(shape, "has_table", False):
        yield _table(shape.table)
    elif getattr(shape, "has_chart", False):
        try:
            lines = drawings.chart(shape.chart.element)
        except Exception:  # whatever is wrong with it costs only the chart
            lines = []
        dropped["chart"] += not lines
        yield from lines
    elif element.tag.endswith("}pic"):
        dropped["picture"] += 1
    elif element.tag.endswith("}graphicFrame"):
        dropped["diagram" if element.find(".//{*}relIds") is not None else "embedded object"] += 1


def _table(table: Any) -> str:
    grid = [[" ".join(paragraphs(cell._tc)) for cell in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            for line in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                line[left : left + cell.span_width] = tables.merged(grid[top][left], cell.span_width)
    return drawn.of_texts(grid, headed=False)  # every new table has a header's style, wanted or not
