"""Rich Text, with tracked changes accepted.

striprtf knows the format's words and character sets. Its own conversion is not used, since that keeps deleted and
hidden text, and makes 8401 of a price with a footnote.
"""

import re
from bisect import bisect_right
from collections import Counter
from copy import copy
from dataclasses import dataclass, field

from striprtf.striprtf import charset_map, destinations, font_table_group, specialchars

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import drawn, tables
from axon_nb.evidence.formats.marks import (
    PAGE,
    SYMBOL_FONTS,
    TICKED,
    UNTICKED,
    Run,
    commented,
    headed,
    left_out,
    marked,
    symbol,
)
from axon_nb.evidence.formats.spanned import Cell
from axon_nb.evidence.formats.web import html_text

_TOKEN = re.compile(r"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([\da-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL)
_FONT = re.compile(r"\\f(\d+)((?:\\[a-z]+-?\d* ?|\{\\\*[^{}]*\}|\s)*)([^\\{};]*)")
_HEADING = re.compile(r"\\s(\d+)\\[^;{}]{0,2000}? [Hh]eading ([1-6]);")
_BULLET = re.compile(r"(?:[^\w\s\[]|o)\s*")
_SWITCHES = {"b": "bold", "strike": "struck", "striked": "struck", "super": "raised", "up": "raised", "v": "hidden"}
_SWITCHES |= {"deleted": "deleted", "mvfrom": "deleted", "htmlrtf": "deleted"}
_OPEN = {"field", "fldrslt", "shp", "shpgrp", "shpinst", "do", "upr", "htmltag"}  # groups that hold more text
_APART = {"footnote", "annotation", "atnauthor", "shptxt", "dptxbxtext", "fldinst", "listtext", "pntext"}
_UNSEEN = {"fonttbl", "colortbl", "shprslt", "nonshppict"}  # the last two repeat a drawing for older programs
_GRAPHICS = {"pict": "picture", "shppict": "picture", "object": "embedded object", "mmath": "equation"}
_OF_TABLES = {"trowd", "trhdr", "cellx", "cell", "row", "clmrg", "clvmrg"}
_NEAR = 60  # twentieths of a point, within which the edges of two rows' cells are one


@dataclass
class _Row:
    cells: list[Cell] = field(default_factory=list)
    edges: list[tuple[int, str]] = field(default_factory=list)  # each cell's right edge, and whether it is merged
    is_header: bool = False
    holds_table: bool = False


@dataclass
class _Flow:
    """The body, or a part that stands apart from it, such as a footnote."""

    kind: str = ""
    blocks: list[str] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    label: str = ""
    asides: list[str] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)
    row: _Row = field(default_factory=_Row)
    cell: Cell = field(default_factory=lambda: Cell(bold=True))
    merge: str = ""

    def end_paragraph(self, in_table: bool, level: int = 0) -> None:
        text = drawn.tabbed(marked(self.runs))
        text = f"{self.label} {text}".strip() if text or self.label != "-" else ""
        self.runs, self.label = [], ""
        if in_table:
            self.cell.text = f"{self.cell.text}\n\n{text}".strip()
            return
        if self.rows or self.row.cells:
            self.blocks.append(_table([*self.rows, self.row]))
        self.blocks += [self.cell.text, headed(text, level), *self.asides]
        self.rows, self.row, self.cell, self.asides = [], _Row(), Cell(bold=True), []

    def shape_table(self, word: str, number: int) -> None:
        """A row's settings may come before its cells or after them."""
        if word == "trowd":
            self.row.edges, self.row.is_header = [], False
        elif word == "trhdr":
            self.row.is_header = True
        elif word == "cellx":
            self.row.edges.append((number, self.merge))
            self.merge = ""
        elif word == "cell":
            self.end_paragraph(in_table=True)
            self.row.cells.append(self.cell)
            self.cell = Cell(bold=True)
        elif word == "row":
            self.rows.append(self.row)
            self.row = _Row(edges=self.row.edges[:])
        else:
            self.merge = word


@dataclass
class _State:
    """What lasts to the end of a group."""

    flow: _Flow
    skipped: bool = False
    font: int | None = None
    fallback: int = 1  # how many characters follow a Unicode one, for older programs
    in_table: bool = False
    level: int = 0
    on: frozenset[str] = frozenset()


def read_rtf(data: bytes, encoding: str | None) -> Content:
    text = data.removeprefix(b"\xef\xbb\xbf").lstrip().decode("latin-1")
    if not text.startswith("{\\rtf"):
        raise Unreadable("it is not Rich Text. If it is plain text, rename it to .txt.")
    return _Reader(text, encoding).content()


def _is_utf8(text: str) -> bool:
    try:
        text.encode("latin-1").decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


class _Reader:
    def __init__(self, text: str, encoding: str | None) -> None:
        self._text = text
        self._is_utf8 = _is_utf8(text)  # a script that fills in a template writes that, whatever the code page
        page = re.search(r"\\ansicpg([1-9]\d*)", text[:1000])
        self._codec = f"cp{page[1]}".replace("cp10000", "mac_roman") if page else encoding or "cp1252"
        self._fonts: dict[int | None, tuple[str, str]] = {}  # -> its name and its codec
        fonts = font_table_group(text)  # type: ignore[no-untyped-call]
        for number, settings, name in _FONT.findall(fonts):
            charset = re.search(r"\\fcharset(\d+)", settings)
            codec = charset_map.get(int(charset[1])) if charset and self._codec != "cp65001" else None
            self._fonts[int(number)] = name.strip(), codec or self._codec
        if usual := re.search(r"\\deff(\d+)", text[:1000]):
            self._fonts[None] = self._fonts.get(int(usual[1]), ("", self._codec))
        self._levels = {int(style): int(level) for style, level in _HEADING.findall(text[:200_000])}
        self._is_html = "\\fromhtml1" in text[:1000]  # as Outlook keeps a message
        pages = ["", "r", *(["f"] if "\\titlepg" in text else []), *(["l"] if "\\facingp" in text else [])]
        self._running: dict[str, list[str]] = {part + own: [] for part in ("header", "footer") for own in pages}
        self._state = _State(_Flow())
        self._outer: list[_State] = []
        self._bytes = bytearray()  # a character may take several
        self._dropped: Counter[str] = Counter()
        self._notes, self._author = 0, ""

    def content(self) -> Content:
        body = self._state.flow
        self._read()
        warnings = left_out(self._dropped)
        if self._outer:
            warnings.append("it is cut short or damaged, so parts may be missing.")
        if re.search(r"\\(?:deleted|revised)\b", self._text):
            warnings.append("it has tracked changes, and was read as if all were accepted.")
        if self._is_html:
            return Content(html_text(_paired("".join(run.text for run in body.runs))), warnings=tuple(warnings))
        body.end_paragraph(in_table=False)
        heads, feet = (
            dict.fromkeys(text for kind, own in self._running.items() if kind.startswith(part) for text in own)
            for part in ("header", "footer")
        )
        return Content(_paired(tables.join(filter(None, [*heads, *body.blocks, *feet]))), warnings=tuple(warnings))

    def _read(self) -> None:
        at, to_skip, optional = 0, 0, False
        while token := _TOKEN.search(self._text, at):
            at = token.end()
            word, number, code, sign, brace, plain = token.groups()
            if plain and self._is_utf8 and not plain.isascii():
                self._decode()
                if not self._state.skipped:
                    self._put(plain.encode("latin-1").decode("utf-8", "replace")[to_skip:])
                to_skip = 0
                continue
            if code or plain or sign in ("\\", "{", "}"):
                data = bytes.fromhex(code) if code else (plain or sign).encode("latin-1")
                self._bytes += b"" if self._state.skipped else data[to_skip:]
                to_skip = max(to_skip - len(data), 0)
                continue
            self._decode()
            to_skip = 0
            if brace == "{":
                self._outer.append(self._state)
                self._state = copy(self._state)
            elif brace:
                self._close()
                if not self._outer:
                    return
            elif word == "bin":
                at += max(int(number or 0), 0)
            elif word == "nestrow":  # it stands among the skipped settings of a table in a cell
                self._state.flow.end_paragraph(in_table=True)
            elif self._state.skipped:
                continue
            elif word == "u" and number:
                self._put(chr(int(number) % 0x10000))
                to_skip = self._state.fallback
            elif word == "formfield":
                self._form_field(self._text[at : at + 300].partition("}")[0])
            elif word and not self._opens(word, optional):
                self._control(word, None if number is None else int(number))
            elif sign in ("\n", "\r"):
                self._control("par", None)
            elif sign in ("~", "_"):
                self._put(" " if sign == "~" else "-")
            optional = sign == "*"

    def _decode(self) -> None:
        if self._bytes:
            name, codec = self._fonts.get(self._state.font, ("", self._codec))
            self._put(self._bytes.decode("latin-1" if name in SYMBOL_FONTS else codec, "replace"))
            self._bytes.clear()

    def _put(self, text: str) -> None:
        state, font = self._state, self._fonts.get(self._state.font, ("", ""))[0]
        if "hidden" in state.on or "deleted" in state.on:
            self._dropped["hidden phrase"] += "hidden" in state.on and bool(text.strip())
            return
        if font in SYMBOL_FONTS:
            text = "".join(symbol(font, c) or "\ufffd" if " " < c < "\u0100" or c >= "\uf000" else c for c in text)
        if state.flow.kind not in ("listtext", "pntext"):
            self._dropped["unknown symbol"] += text.count("\ufffd")
        state.flow.cell.bold &= "bold" in state.on or not text.strip() or not state.in_table
        state.flow.runs.append(Run(text, "struck" in state.on, "raised" in state.on))

    def _opens(self, word: str, optional: bool) -> bool:
        """Whether the word says what its group is."""
        state = self._state
        if word in _APART or word in self._running:
            state.skipped = "deleted" in state.on
            state.flow, state.on, state.in_table, state.level = _Flow(word), frozenset(), False, 0
        elif word == "htmltag":
            state.on, state.font = frozenset(), None
        elif word in _GRAPHICS:
            self._put("[equation]" if word == "mmath" else "")
            state.skipped = True
            self._dropped[_GRAPHICS[word]] += state.flow.kind not in self._running  # a letterhead's logo
        elif word not in _OPEN:
            state.skipped = optional or word in destinations or word in _UNSEEN
            return state.skipped
        return True

    def _close(self) -> None:
        inner, self._state = self._state.flow, self._outer.pop()
        flow = self._state.flow
        if inner is flow:
            return
        inner.end_paragraph(in_table=False)
        text = " ".join(filter(None, inner.blocks))
        if inner.kind in self._running:
            self._running[inner.kind] += inner.blocks
        elif inner.kind in ("listtext", "pntext"):
            flow.label = "-" if _BULLET.fullmatch(text) else text
        elif inner.kind == "atnauthor":
            self._author = text
        elif inner.kind == "annotation":
            flow.asides += commented(self._author, text)
        elif inner.kind != "fldinst":
            flow.asides += [text] if inner.kind == "footnote" else inner.blocks
        elif flow.kind in self._running and re.match(r"(?:NUM|SECTION)?PAGES?\b", text):
            self._put(PAGE)
            self._state.skipped = True  # the rest of the field is the number as it was last drawn

    def _form_field(self, settings: str) -> None:
        self._state.skipped = True
        flow = next(state.flow for state in reversed(self._outer) if state.flow.kind != "fldinst")
        if "\\fftype1" in settings:
            ticked = re.search(r"\\ffres1\b", settings) or ("\\ffres0" not in settings and "\\ffdefres1" in settings)
            flow.runs.append(Run(TICKED if ticked else UNTICKED))
        self._dropped["drop-down list"] += "\\fftype2" in settings

    def _control(self, word: str, number: int | None) -> None:
        state, flow = self._state, self._state.flow
        if word in _SWITCHES:
            state.on = state.on - {_SWITCHES[word]} if number == 0 else state.on | {_SWITCHES[word]}
        elif word in ("nosupersub", "sub"):
            state.on -= {"raised"}
        elif word == "plain":
            state.on, state.font = state.on & {"deleted"} if self._is_html else frozenset(), None
        elif word == "f":
            state.font = number
        elif word == "uc":
            state.fallback = number or 0
        elif word == "pard":
            state.in_table, state.level = False, 0
        elif word == "intbl":
            state.in_table = True
        elif word == "s":
            state.level = self._levels.get(number or 0, 0)
        elif word == "outlinelevel" and number is not None:
            state.level = number + 1 if number < 6 else 0
        elif word == "chftn":
            self._notes += flow.kind != "footnote"
            flow.runs.append(Run(f"^{self._notes}{' ' if flow.kind == 'footnote' else ''}"))
        elif word in ("par", "sect", "page") and not self._is_html:
            if "deleted" not in state.on:
                flow.end_paragraph(state.in_table, state.level)
        elif word == "nestcell":
            flow.row.holds_table = True
            self._put("\t")
        elif word in _OF_TABLES:
            if not self._is_html:
                flow.shape_table(word, number or 0)
        elif word in specialchars:
            self._put(specialchars[word])


def _table(rows: list[_Row]) -> str:
    """A cell's right edge says which columns it spans."""
    edges: list[int] = []
    for edge in sorted({edge for row in rows for edge, _ in row.edges}):
        if not edges or edge > edges[-1] + _NEAR:
            edges.append(edge)
    grid: list[list[Cell]] = []
    above: dict[int, Cell] = {}
    for row in rows:
        grid.append([])
        start = 0
        for at, cell in enumerate(row.cells):
            edge, merge = row.edges[at] if at < len(row.edges) else (-1, "")
            cell.columns = max(bisect_right(edges, edge) - start, 1)
            if merge == "clvmrg" and start in above and not cell.text:
                above[start].rows += 1
            elif merge == "clmrg" and grid[-1] and not cell.text:
                grid[-1][-1].columns += cell.columns
            else:
                grid[-1].append(cell)
                above[start] = cell
            start += cell.columns
    marked = next((at for at, row in enumerate(rows) if not row.is_header), 0)
    return drawn.table(grid, marked, lays_out=any(row.holds_table for row in rows))


def _paired(text: str) -> str:
    """A character beyond the first 65,536 is written as two."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
