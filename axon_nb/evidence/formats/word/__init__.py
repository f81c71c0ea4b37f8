"""Word, as it shows on the page with tracked changes accepted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from axon_nb.evidence.content import Content, listed
from axon_nb.evidence.formats import drawn, package, tables
from axon_nb.evidence.formats.marks import commented, headed, left_out, marked
from axon_nb.evidence.formats.word.inline import Inline, note_mark
from axon_nb.evidence.formats.word.numbering import Numbering
from axon_nb.evidence.formats.word.styles import Styles
from axon_nb.evidence.formats.word.xml import Parts, R, W, child, is_on, tag_of, value
from axon_nb.evidence.sentences import CELL


def read_word(data: bytes, encoding: str | None) -> Content:
    package.check(data, "Word")
    return _Reader(Parts(data)).content()


class _Reader:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._styles = Styles(parts.of_kind("styles"))
        self._numbering = Numbering(parts.of_kind("numbering"), self._styles)
        self._dropped: Counter[str] = Counter()
        self._notes = {
            (kind, note.get(W + "id")): note
            for kind in ("footnote", "endnote", "comment")
            for note in parts.of_kind(f"{kind}s").iter(W + kind)
        }

    def content(self) -> Content:
        body = child(self._parts.document, "body")
        inline = Inline(self._styles, self._dropped, {"footnote": [], "endnote": []})
        text = tables.join(self._flow(body, inline))
        heads, feet = (list(dict.fromkeys(self._running(body, kind, inline))) for kind in ("header", "footer"))
        warnings = left_out(self._dropped)
        if next(body.iter(W + "ins", W + "del", W + "moveFrom"), None) is not None:
            warnings.append("it has tracked changes, and was read as if all were accepted.")
        if unknown := sorted(self._numbering.unknown):
            warnings.append(f"clause numbers in the {listed('style', unknown)} are written as 1, 2, 3.")
        return Content("\n\n".join(filter(None, [*heads, text, *feet])), warnings=tuple(warnings))

    def _running(self, body: Any, kind: str, inline: Inline) -> Iterator[str]:
        """The headers or footers that some page shows."""
        facing = is_on(value(self._parts.of_kind("settings"), "evenAndOddHeaders"))
        links: dict[str, str] = {}  # a section keeps those of the one before
        shown: dict[str, None] = {}
        for section in body.iter(W + "sectPr"):
            links |= {link.get(W + "type"): link.get(R + "id") for link in section.findall(f"{W}{kind}Reference")}
            used = {"first": is_on(value(section, "titlePg")), "default": True, "even": facing}
            shown |= {links[pages]: None for pages, is_used in used.items() if is_used and pages in links}
        for id in shown:
            yield from self._flow(self._parts.by_id(id), _fresh(inline, running=True))

    def _flow(self, container: Any, inline: Inline) -> Iterator[str]:
        for text, asides in self._blocks(container, inline):
            yield from filter(None, [text, *asides])

    def _blocks(self, container: Any, inline: Inline) -> Iterator[tuple[str, list[str]]]:
        """Each paragraph or row, with what hangs from it."""
        blocks = list(_children(container, "p", "tbl", "altChunk"))
        for at, block in enumerate(blocks, 1):
            if block.tag == W + "tbl":
                yield from self._table(block, inline)
            elif block.tag == W + "altChunk":
                self._dropped["inserted file"] += 1
            else:
                inline.read(block, value(block, "pPr", "pStyle"))
                is_last = at == len(blocks) or blocks[at].tag != W + "p"
                if not self._has_no_end(block) or (is_last and inline.runs):
                    yield self._paragraph(block, inline)

    def _has_no_end(self, paragraph: Any) -> bool:
        """Whether its closing mark is deleted or hidden. It then runs into the next, and takes no number."""
        mark = self._styles.format(child(paragraph, "pPr"), value(paragraph, "pPr", "pStyle"))
        return "del" in mark or "moveFrom" in mark or (is_on(mark.get("vanish")) and "specVanish" not in mark)

    def _paragraph(self, paragraph: Any, inline: Inline) -> tuple[str, list[str]]:
        text, attached = drawn.tabbed(marked(inline.runs)), inline.attached
        inline.runs, inline.attached = [], []
        if (label := self._numbering.label(paragraph)) and (text or label != "-"):
            text = f"{label} {text}".strip()
        text = headed(text, self._styles.heading(paragraph))
        return text, [line for kind, source in attached for line in self._aside(kind, source, inline)]

    def _aside(self, kind: str, source: Any, inline: Inline) -> list[str]:
        if kind == "text":
            return [source]
        if kind == "box":
            return list(self._flow(source, _fresh(inline, inline.running)))
        if (note := self._notes.pop((kind, source), None)) is None:
            return []
        text = " ".join(self._flow(note, _fresh(inline, running=False)))
        if kind == "comment":
            return commented(note.get(W + "author", ""), text)
        met = inline.notes[kind]
        return [f"^{note_mark(kind, met.index(source) + 1)} {text}" if source in met else text]

    def _table(self, table: Any, inline: Inline) -> Iterator[tuple[str, list[str]]]:
        rows = [row for row in _children(table, "tr") if child(row, "trPr", "del") is None]
        cells = [list(_children(row, "tc")) for row in rows]
        held = [[list(self._blocks(cell, inline)) for cell in row] for row in cells]
        grid = _grid(rows, cells, [[" ".join(text for text, _ in cell if text) for cell in row] for row in held])
        if len(rows) < 2 or max(map(len, cells)) < 2 or table.find(f".//{W}tbl") is not None:
            header, is_data = False, False
        else:
            header = is_on(value(rows[0], "trPr", "tblHeader")) or (
                self._is_bold(rows[0]) and not self._is_bold(rows[1])
            )
            longest = max(len(text) for row in grid for text in row)
            is_data = header or longest <= drawn.LONGEST_CELL or (len(grid[0]) > 2 and max(map(len, grid[0])) < 60)
        if is_data:
            asides = [line for row in held for cell in row for _, own in cell for line in own]
            yield drawn.of_texts(grid, headed=header), asides
            return
        for row in held:  # it only lays out the page
            yield from _laid_out([[block for block in cell if any(block)] for cell in row])

    def _is_bold(self, row: Any) -> bool:
        formats = [
            self._styles.format(run, value(paragraph, "pPr", "pStyle"))
            for paragraph in row.iter(W + "p")
            for run in paragraph.iter(W + "r")
            if run.findtext(W + "t", "").strip()
        ]
        return bool(formats) and all(is_on(form.get("b")) for form in formats)


def _fresh(inline: Inline, running: bool) -> Inline:
    return replace(inline, running=running, runs=[], attached=[], _fields=[])


def _children(container: Any, *tags: str) -> Iterator[Any]:
    """Also from inside the content controls that may wrap them."""
    for part in container:
        if tag_of(part) in tags:
            yield part
        elif tag_of(part) in ("sdt", "sdtContent", "customXml", "ins", "moveTo", "AlternateContent", "Choice"):
            yield from _children(part, *tags)


def _grid(rows: list[Any], cells: list[list[Any]], texts: list[list[str]]) -> list[list[str]]:
    """With a merged cell's text in every row and column that it spans."""
    grid: list[list[str]] = []
    for row, own, written in zip(rows, cells, texts, strict=True):
        line = [""] * min(int(value(row, "trPr", "gridBefore") or 0), 64)
        for cell, text in zip(own, written, strict=True):
            if value(cell, "tcPr", "vMerge") not in (None, "restart") and grid and len(line) < len(grid[-1]):
                text = grid[-1][len(line)]
            line += tables.merged(text, min(int(value(cell, "tcPr", "gridSpan") or 1), 64))
        grid.append(line)
    return grid


def _laid_out(row: list[list[tuple[str, list[str]]]]) -> list[tuple[str, list[str]]]:
    """Cell after cell. A short cell, such as a clause's number or a label, opens the paragraph beside it."""
    blocks: list[tuple[str, list[str]]] = []
    opens = False
    for cell in filter(None, row):
        if opens:
            (label, before), (text, after) = blocks.pop(), cell[0]
            joint = CELL if len(text) < 120 else ": "
            if drawn.is_clause_number(label) or label.endswith(":"):
                joint = " "
            cell = [(label + joint + text, before + after), *cell[1:]]
        blocks += cell
        opens = len(cell) == 1 and 0 < len(cell[0][0]) < 60
    return blocks
