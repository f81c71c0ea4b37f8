"""A report's Markdown, taken apart into blocks and sentences. Each sentence knows where it stands in the source."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from axon_nb.evidence.sentences import sentences
from axon_nb.publish.markdown import literal

Role = Literal["heading", "prose", "item", "cell", "label"]  # a label is in a table's head or first column

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")
_VALUE = re.compile(r"(`+).+?\1|\\.|\$\{([^{}\n]+)\}")  # code and escapes come first, so that they hide a value
_NOTE = re.compile(r"^\[\^([^\s\]]+)\]: +(.*(?:\n {2,}\S.*)*)", re.MULTILINE)
_NOTE_MARK = re.compile(r"\[\^([^\s\]]+)\]")
_OWN_LINE = re.compile(r"(?:  +|\\)\n|\n(?=[*_]*[A-Z]\w*(?: \w+)?(?::[*_]*|[*_]+:) )")  # a break, or "Date: …"
_WRAPPED = re.compile(r"(\*{1,3}|_{1,3})[^*_]+\1")
_STYLES = {"strong": "b", "b": "b", "em": "i", "i": "i", "s": "s", "del": "s", "u": "u", "sup": "sup", "sub": "sub"}


class Stretch(TypedDict):
    """Some words in one style."""

    text: str
    styles: list[str]  # b, i, s, u, sup, sub, code
    link: NotRequired[str]
    note: NotRequired[str]  # a footnote of the author's own, which has no text here


class Block(TypedDict):
    tag: str  # as in HTML
    children: NotRequired[list["Block"]]
    sentences: NotRequired[list[int]]
    code: NotRequired[str]
    start: NotRequired[int]  # of a numbered list
    align: NotRequired[str]


class Written(NamedTuple):
    """A sentence, a heading or a table's cell, as the author has it."""

    start: int
    end: int
    words: str  # Markdown that stands by itself, on one line
    role: Role
    lines: tuple[int, int]  # where its paragraph's lines start and end
    opens: bool  # it is the first of its paragraph
    breaks: bool  # it starts a new line within its paragraph
    wrap: str = ""  # the emphasis that its whole paragraph has
    headings: tuple[int, ...] = ()  # the sentences that it stands under, outermost first
    lead: int | None = None  # the sentence that opens its list
    row: int | None = None  # the labels of a cell
    column: int | None = None


class Document:
    def __init__(self, source: str) -> None:
        self.source = source
        self.written: list[Written] = []
        self._links: dict[str, Any] = {}
        self._notes = {match[1]: " ".join(match[2].split()) for match in _NOTE.finditer(source)}
        self._lines = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self._headings: list[tuple[str, int]] = []
        without_notes = _NOTE.sub(lambda match: re.sub(r".", " ", match[0]), source)
        self.blocks = self._blocks(SyntaxTreeNode(_PARSER.parse(without_notes, self._links)), "prose", None)

    # Blocks

    def _blocks(self, parent: SyntaxTreeNode, role: Role, lead: int | None) -> list[Block]:
        blocks: list[Block] = []
        for node in parent.children:
            if node.type in ("heading", "paragraph"):
                blocks.append(self._paragraph(node, "heading" if node.type == "heading" else role, lead))
            elif node.type in ("fence", "code_block"):
                blocks.append({"tag": "pre", "code": node.content.rstrip("\n")})
            elif node.type == "table":
                blocks.append(self._table(node))
            elif node.type in ("bullet_list", "ordered_list"):
                before = blocks[-1].get("sentences", [])[-1:] if blocks else []
                opener = next((at for at in before if self.plain(self.written[at].words).endswith(":")), None)
                start = int(node.attrs.get("start", 1))
                blocks.append({"tag": node.tag, "start": start, "children": self._blocks(node, "item", opener)})
            else:
                blocks.append({"tag": node.tag, "children": self._blocks(node, role, lead)})
        return blocks

    def _paragraph(self, node: SyntaxTreeNode, role: Role, lead: int | None) -> Block:
        assert node.map
        content, first = node.children[0].content, len(self.written)
        starts, places, at = [], [], 0
        for number, line in enumerate(content.split("\n"), node.map[0]):
            # A line of it is the end of the source's line, after the marks of lists and quotations.
            starts.append(at + len(line) - len(line.lstrip()))
            places.append(self.source.rfind(line.strip(), self._lines[number], self._lines[number + 1]))
            at += len(line) + 1

        def place(offset: int) -> int:
            line = bisect_right(starts, offset) - 1
            return places[line] + offset - starts[line]

        if role == "heading":
            self._headings = [heading for heading in self._headings if heading[0] < node.tag]
        wrap = wrapped[1] if (wrapped := _WRAPPED.fullmatch(content)) else ""
        lines, above = (self._lines[node.map[0]], self._lines[node.map[1]]), tuple(at for _, at in self._headings)
        for start, end, breaks in self._split(content, len(wrap), whole=role == "heading"):
            words, opens = re.sub(r"\s*\n\s*", " ", content[start:end]), len(self.written) == first
            self.written.append(Written(place(start), place(end), words, role, lines, opens, breaks, wrap, above, lead))
        if role == "heading" and len(self.written) > first:
            self._headings.append((node.tag, first))
        return {"tag": node.tag, "sentences": list(range(first, len(self.written)))}

    def _split(self, content: str, margin: int, *, whole: bool) -> Iterator[tuple[int, int, bool]]:
        """It never cuts inside emphasis, a link or code, so that a sentence can be changed without its neighbour."""
        last = len(content) - margin
        if whole or not content:
            yield from [(margin, last, False)] if content else []
            return
        masked = _VALUE.sub(lambda match: "X" * len(match[0]) if match[2] else match[0], content)
        masked = _NOTE_MARK.sub(lambda match: ")" * len(match[0]), masked)
        spans, start = [], margin
        for cut in [*_OWN_LINE.finditer(masked), None]:
            end = cut.start() if cut else last
            spans += [(a, b, a == start > margin) for a, b in sentences(masked, start, end) if content[a:b].strip()]
            start = last - len(content[cut.end() : last].lstrip()) if cut else last
        left, begun = "".join(self.plain(content[margin:last]).split()), None
        for start, end, breaks in spans:
            begun = begun or (start, breaks)
            shown = "".join(self.plain(content[begun[0] : end]).split())
            if left.startswith(shown) or end == spans[-1][1]:
                yield begun[0], end, begun[1]
                left, begun = left[len(shown) :], None

    def _table(self, table: SyntaxTreeNode) -> Block:
        rows: list[Block] = []
        head: list[int | None] = []
        above = tuple(at for _, at in self._headings)
        for row in (row for part in table.children for row in part.children):
            assert row.map
            at, lines = self._lines[row.map[0]], (self._lines[row.map[0]], self._lines[row.map[1]])
            own: list[int | None] = []
            for column, cell in enumerate(row.children):
                words = cell.children[0].content.replace("|", "\\|")
                own.append(len(self.written) if words else None)
                if words:
                    start = self.source.find(words, at)
                    at = start + len(words)
                    role: Role = "cell" if rows and (column or len(row.children) == 1) else "label"
                    written = Written(start, at, words, role, lines, True, False, headings=above)
                    if role == "cell":
                        written = written._replace(row=own[0] if column else None, column=head[column])
                    self.written.append(written)
            cells: list[Block] = [
                {"tag": cell.tag, "sentences": [] if n is None else [n], "align": _alignment(cell)}
                for cell, n in zip(row.children, own, strict=True)
            ]
            rows.append({"tag": "tr", "children": cells})
            head = head or own
        return {"tag": "table", "children": rows}

    # Words

    def stretches(self, words: str) -> list[Stretch]:
        found: list[Stretch] = []
        styles: list[str] = []
        link = ""

        def add(text: str, *more: str, to: str = "") -> None:
            if text:
                found.append({"text": text, "styles": sorted({*styles, *more})})
                if to or link:
                    found[-1]["link"] = to or link

        for token in _PARSER.parseInline(words, self._links)[0].children or ():
            html = re.fullmatch(r"<(/?)(\w+) ?/?>", token.content) if token.type == "html_inline" else None
            tag, closes = (html[2].lower(), bool(html[1])) if html else (token.tag, token.nesting < 0)
            if tag in _STYLES:
                styles = [one for one in styles if one != _STYLES[tag]] + ([] if closes else [_STYLES[tag]])
            elif token.type in ("link_open", "link_close"):
                link = str(token.attrs.get("href", ""))
            elif token.type == "image":
                add(token.content or "picture", to=str(token.attrs["src"]))
            elif token.type == "code_inline":
                add(token.content, "code")
            elif tag == "br":
                add("\n" if html else " ")
            elif not (token.type == "html_inline" and token.content.startswith("<!--")):
                for at, piece in enumerate(_NOTE_MARK.split(token.content)):
                    if at % 2 and piece in self._notes and f"\\[^{piece}" not in words:
                        found.append(
                            {"text": "", "styles": [], "note": self.plain(_NOTE_MARK.sub("", self._notes[piece]))}
                        )
                    else:
                        add(f"[^{piece}]" if at % 2 else piece)
        return found

    def plain(self, words: str, shown: Callable[[str], str] | None = None) -> str:
        return "".join(stretch["text"] for stretch in self.stretches(filled(words, shown) if shown else words))

    def rewritten(self, words: Sequence[str | None]) -> str:
        """The source with each sentence in other words. None strikes one, and a paragraph goes with its last."""
        paragraphs: list[list[int]] = []
        for at, written in enumerate(self.written):
            if written.opens:
                paragraphs.append([])
            paragraphs[-1].append(at)
        source, pieces, done = self.source, [], 0
        for own in paragraphs:
            first, last = self.written[own[0]], self.written[own[-1]]
            kept = [at for at in own if words[at] is not None]
            if kept or first.role in ("cell", "label"):
                pieces.append(source[done : first.start])
                for at in kept:
                    gap = "" if at == kept[0] else source[self.written[at - 1].end : self.written[at].start]
                    pieces += [gap, words[at] or ""]
                done = last.end
            else:
                start, end = first.lines
                pieces.append(source[done:start])
                done = end + (source[end : end + 1] == "\n" and source[max(start - 2, 0) : start] in ("", "\n\n"))
        return "".join([*pieces, source[done:]])


def _alignment(cell: SyntaxTreeNode) -> str:
    return str(cell.attrs.get("style", "")).removeprefix("text-align:")


def references(words: str) -> list[str]:
    """What stands between the braces of each `${…}`."""
    return [match[2].strip() for match in _VALUE.finditer(words) if match[2]]


def filled(words: str, shown: Callable[[str], str]) -> str:
    return _VALUE.sub(lambda match: literal(shown(match[2].strip())) if match[2] else match[0], words)


def escaped(text: str, keep: Callable[[str], bool] = lambda reference: False) -> str:
    """Markdown that shows exactly this text. Only the values that `keep` allows stay live."""
    pieces = re.split(r"(\$\{[^{}\n]+\})", " ".join(text.split()))
    return "".join(
        piece if at % 2 and keep(piece[2:-1].strip()) else re.sub(r"\S(?:.*\S)?", lambda own: literal(own[0]), piece)
        for at, piece in enumerate(pieces)
    )


def within_line(words: str) -> str:
    """The same words, which at the start of a line would begin no heading, list or quotation."""
    return re.sub(r"^(\d+(?=[.)](?:\s|$))|(?=[-+*#=]+(?:\s|$)|>|```|~~~))", r"\1\\", words, count=1)
