"""What gives a passage its meaning: its headings, its list, the head of its table, and the scale of its amounts.

It is read off the text alone, so it is the same for every format. In doubt a line is included: it is the source's own
text, and stands where the source has it.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from axon_nb.evidence.sentences import CELL, Paragraph, Span, paragraphs, sentences
from axon_nb.records import Evidence, Passage, text_of

LONGEST_LIST = 4000  # characters; of a longer list, a pick brings the items nearest to it
_LINE = 500  # characters of a heading, a lead-in or a header
_LABEL = 120  # characters of a line that may be a title
_TITLE_LINES = 4
_HEADER_ROWS = 8

_MARKER = re.compile(
    r"(?P<open>[(（]?)(?P<count>\d{1,3}(?:\.\d{1,3})*|[a-zA-Z]{1,5}|[一二三四五六七八九十]+)[.)）、\s]"
)
_FIRST = re.compile(r"(?:[\d.]*\.)?[01]|[aAiI一]")
_COLUMNS = re.compile(r"\s*\|\s*|\s{2,}|\t")
_NAMED_CELL = re.compile(r"(?:^| \| )([^|:]{1,120}): ")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_NO_VALUE = re.compile(rf"{_YEAR.pattern}|\^\S+")  # a year, or a footnote's mark
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*|\W*[-–—]\W*")
_SCALE_NOTE = re.compile(r"[Ii]n (?:[Tt]housands|[Mm]illions|[Bb]illions)(?! of (?!\S*\s?(?:dollars|euros|pounds)))")
_OWN_SCALE = re.compile(r"\b(?:thousands|millions|billions)\b|[$€£] ?(?:k|m|bn|['’]?000)\b", re.IGNORECASE)
_MONEY = re.compile(
    r"[$€£¥₹]|\b[A-Z]{3}\W{0,3}\d|\d ?[A-Z]{3}\b|\b(?i:dollars?|euros?|pounds?|yen|francs|rupees|yuan)\b"
)
_BETWEEN = re.compile(r"[\s|:=*_+~`-]*")  # white space, and the rules that no passage holds


@dataclass
class _List:
    style: str
    above: tuple[Span, ...]  # its lead-in, after those of the lists that it is in
    items: list[Span] = field(default_factory=list)
    count: str = ""  # its latest item's number or letter
    clauses: int = 0  # numbered items of several sentences, which make it the sections of a text


@dataclass
class _Table:
    title: tuple[Span, ...]
    names: list[str]  # of its columns, where each row repeats them
    outer: tuple[Span, ...]  # the title of the text around it
    header: list[Span] = field(default_factory=list)
    section: tuple[Span, ...] = ()
    in_header: bool = True
    has_figures: bool = False
    later: list[Span] = field(default_factory=list)  # rows of words below figures, which may be another header

    @property
    def head(self) -> tuple[Span, ...]:
        return (*self.title, *self.header, *self.later, *self.section)


class _Outline:
    """One pass over a text. It keeps offsets only."""

    def __init__(self, text: str) -> None:
        self.parts = [part for part in paragraphs(text) if part.kind != "rule"]
        self.starts = [part.start for part in self.parts]
        self.above: list[tuple[Span, ...]] = []
        self.lists: dict[int, _List] = {}  # paragraph -> the list that it is an item of
        self.leads: dict[int, _List] = {}  # paragraph -> the list that it opens
        self._text = text
        self._headings: list[tuple[int, Span]] = []
        self._title: tuple[Span, ...] = ()  # the latest lines that only look like a heading
        self._labels: list[Span] = []  # the short lines just above
        self._open: list[_List] = []
        self._table: _Table | None = None
        for at, part in enumerate(self.parts):
            self.above.append(self._place(at, part))
        self.scale_notes = [self._scale_note(match) for match in _SCALE_NOTE.finditer(text)]
        del self._text

    def _scale_note(self, match: re.Match[str]) -> Span:
        """Its brackets, or else its sentence."""
        part = self.parts[bisect_right(self.starts, match.start()) - 1]
        brackets = re.compile(r"\([^()]*\)").finditer(self._text, part.start, part.end)
        around = [*(one.span() for one in brackets), *self._sentences(part)]
        fitting = ((start, end) for start, end in around if start <= match.start() < end <= start + _LINE)
        return next(fitting, match.span())

    def _place(self, at: int, part: Paragraph) -> tuple[Span, ...]:
        line, span = self._text[part.start : part.end], _clipped(part)
        if part.kind == "heading":
            level = len(line) - len(line.lstrip("#")) or (1 if self._text[part.end :][:4].strip()[:1] == "=" else 2)
            outer = [heading for heading in self._headings if heading[0] < level]
            self._headings = [*outer, (level, span)]
            self._title, self._labels, self._open, self._table = (), [], [], None
            return tuple(span for _, span in outer)
        headings = tuple(span for _, span in self._headings)
        if part.kind == "row":
            head = self._row(at, line, span)
            self._labels = []
            return (*headings, *head)
        if part.kind == "text" and line.isdecimal() and len(line) < 4:  # a page's number
            return headings
        if part.kind == "text" and self._is_in_table(at):
            self._labels = [*self._labels, span][-_TITLE_LINES:]
            return (*headings, *(self._table.head if self._table else self._title))
        if part.kind == "text" and _is_label(line):
            before, self._labels = self._labels, [*self._labels, span][-_TITLE_LINES:]
            if line.endswith((":", "：")):  # a lead-in, which stands under the title
                return (*headings, *self._title)
            self._title = tuple(self._labels)
            return (*headings, *before[-_TITLE_LINES:])
        self._labels, self._table = [], None
        if part.kind == "item":
            return (*headings, *self._title, *self._item(at, part, line))
        return (*headings, *self._title)

    def _is_in_table(self, at: int) -> bool:
        """Whether it is among rows with no empty line between, as a section or part of a cell is on a printed page."""
        part, after = self.parts[at], self.parts[at + 1 : at + 4]
        for near, following in enumerate(after, at):
            if not self._touches(near) or part.end - part.start > _LINE:
                return False
            if following.kind == "row":
                return bool(self._table and self._touches(at - 1)) or part.end - part.start <= _LABEL
        return False

    def _touches(self, at: int) -> bool:
        return self._text.count("\n", self.parts[at].end, self.parts[at + 1].start) == 1

    def _item(self, at: int, part: Paragraph, line: str) -> tuple[Span, ...]:
        style, count = self._style(part, line)
        # Numbers go on after a paragraph between two items. Bullets do not.
        follows = not _FIRST.fullmatch(count) if count else at - 1 in self.lists
        same = [n for n, found in enumerate(self._open) if found.style == style]
        if same and follows:
            del self._open[same[-1] + 1 :]
        else:
            if same and at - 1 not in self.lists:
                del self._open[same[-1] :]
            self._open.append(_List(style, self._lead_in(at)))
            self.leads[at - 1] = self._open[-1]
        found = self.lists[at] = self._open[-1]
        found.items.append((part.start, part.end))
        found.count = count
        found.clauses += count[:1].isdigit() and len(self._sentences(part)) > 1
        return found.above

    def _style(self, part: Paragraph, line: str) -> tuple[str, str]:
        """What the items of one list have in common, and this one's number or letter."""
        marker = _MARKER.match(line)
        if not marker:
            indent = part.start - self._text.rfind("\n", 0, part.start)
            return f"{line[0]} {indent}", ""
        count = marker["count"]
        if count[0].isdigit():
            return f"{marker['open']}1 {count.count('.')}", count
        after_letter = len(count) == 1 and any(found.count == chr(ord(count) - 1) for found in self._open)
        roman = not count.lower().strip("ivx") and not after_letter
        style = f"{marker['open']}{'i' if roman else 'a'} {count.isupper()}"
        return style, count if roman or count.lower() != "i" else "ninth"

    def _lead_in(self, at: int) -> tuple[Span, ...]:
        if not at or self.parts[at - 1].kind in ("heading", "row"):
            return ()
        said = self._sentences(self.parts[at - 1])
        last = (max(said[-1][0], said[-1][1] - _LINE), said[-1][1])
        if outer := self.lists.get(at - 1):
            return (*outer.above, _clipped(said[0]), last)
        return (last,)

    def _sentences(self, part: Paragraph) -> list[Span]:
        return list(sentences(self._text, part.start, part.end))

    def _row(self, at: int, line: str, span: Span) -> tuple[Span, ...]:
        names = _NAMED_CELL.findall(line) if CELL in line and not line.startswith("|") else []
        cells = _cells(line)
        holds_figures = _holds_figures(cells)
        table, labels = self._table, tuple(self._labels)
        # Where a row's label takes several lines, only its last one is in the row.
        is_wrapped = table and labels and holds_figures and line[0].islower() and self._touches(at - 1)
        own, labels = (labels[-1:], labels[:-1]) if is_wrapped else ((), labels)
        if not table:
            title = (*(() if labels else self._title), *self._lead_in(at - len(labels)), *labels)
            table = _Table(title, names, self._title)
        elif self._begins_anew(table, cells, names, holds_figures, labels):
            # A line in brackets, such as a scale, may be meant for the next table too.
            notes = [] if any(map(self._is_note, labels)) else list(filter(self._is_note, table.title))
            table = _Table((*notes, *labels) if labels else table.title, names, self._title)
        elif labels:
            self._add_labels(table, labels, holds_figures or len(names) > 1)
        self._table, head = table, (*table.head, *own)
        if table.in_header and len(names) < 2:
            if not table.header or not holds_figures:
                table.header.append(span)
            ruled = line.startswith("|")  # Markdown has one header row
            table.in_header = not (holds_figures or ruled) and len(table.header) < _HEADER_ROWS
        elif len(cells) == 1:
            table.section = (span,)
        elif table.has_figures and not holds_figures and len(names) < 2 and len(cells) > 2:
            table.later = [*table.later, span][-_TITLE_LINES:]
        if cells and table.section and _is_total(cells[0], self._text[slice(*table.section[-1])]):
            table.section = table.section[:-1]
        table.has_figures |= holds_figures
        return head

    def _is_note(self, span: Span) -> bool:
        return self._text[span[0]] == "(" and self._text[span[1] - 1] == ")"

    def _add_labels(self, table: _Table, labels: tuple[Span, ...], over_values: bool) -> None:
        """Lines within the header are part of it. Those below it name a section."""
        self._title = table.outer
        if table.in_header and not table.names:
            table.header += [one for one in labels if self._is_note(one) or not over_values]
            labels = tuple(one for one in labels if one not in table.header)
        # A period stands over several sections, until the next period.
        periods = [one for one in table.section[:-1] if _YEAR.search(self._text, *one)]
        table.section = labels if any(_YEAR.search(self._text, *one) for one in labels) else (*periods, *labels)

    def _begins_anew(
        self, table: _Table, cells: list[str], names: list[str], holds_figures: bool, labels: tuple[Span, ...]
    ) -> bool:
        """Whether a row opens another table, and any lines above it are that one's title and not a section."""

        def wording(span: Span) -> str:
            return re.sub(r"\d+", "", self._text[span[0] : span[1]])

        if len(names) > 1 or len(table.names) > 1:
            differs = names[:1] != table.names[:1] or not set(names[1:]) & set(table.names[1:])
            return bool(labels) and (differs or not set(map(wording, labels)).isdisjoint(map(wording, table.title)))
        if table.in_header or holds_figures:
            return False
        return bool(labels) or (table.has_figures and sum(bool(_YEAR.search(cell)) for cell in cells) > 1)


def _cells(line: str) -> list[str]:
    return [cell for cell in _COLUMNS.split(line) if cell]


def _holds_figures(cells: list[str]) -> bool:
    return any(_FIGURE.fullmatch(_NO_VALUE.sub("", cell)) for cell in cells[1:])


def _is_total(label: str, section: str) -> bool:
    return label.casefold() == f"total {section.casefold().rstrip(':')}"


def _is_label(line: str) -> bool:
    """A short line that is no sentence."""
    bare = line.rstrip("*_\"'”’)]）")
    return len(line) <= _LABEL and (not bare.endswith((*".!?;,。！？；，",)) or (line.isupper() and len(line) < 60))


def _clipped(span: Span | Paragraph) -> Span:
    return span[0], min(span[1], span[0] + _LINE)


_outlines: WeakKeyDictionary[Evidence, _Outline] = WeakKeyDictionary()


def _outline(evidence: Evidence) -> _Outline:
    if (found := _outlines.get(evidence)) is None:
        found = _outlines[evidence] = _Outline(text_of(evidence))
    return found


def _paragraphs_of(outline: _Outline, passage: Passage) -> range:
    first = max(bisect_right(outline.starts, passage.start) - 1, 0)
    return range(first, max(bisect_left(outline.starts, passage.end), first))


def above(passage: Passage) -> list[Passage]:
    """What its first words stand under: headings, a lead-in, or a table's title, header and section."""
    if not passage.start:
        return []
    outline = _outline(passage.evidence)
    spans = [span for at in _paragraphs_of(outline, passage)[:1] for span in outline.above[at]]
    return _outside(passage, spans)


def table_head(passage: Passage) -> list[str]:
    """The lines that it stands under, if it is a table's row: headings, and the table's title, header and section."""
    outline, text = _outline(passage.evidence), text_of(passage.evidence)
    at = next((at for at in _paragraphs_of(outline, passage) if outline.parts[at].kind == "row"), None)
    if at is None:
        return []
    spans, row = outline.above[at], outline.parts[at]
    if not _holds_figures(_cells(text[row.start : row.end])):
        # Nothing marks where the header of a table of words ends, so only its first row is sure to be one.
        rows = [span for span in spans if outline.parts[bisect_right(outline.starts, span[0]) - 1].kind == "row"]
        spans = tuple(span for span in spans if span not in rows[1:])
    return [text[start:end] for start, end in spans]


def scale_notes(passage: Passage) -> list[Passage]:
    """Where its source says "in millions" or the like, if it has amounts whose own head names no scale.

    A report may say so once, pages away. It is the last such note before them, or else the first.
    """
    outline, text, spans = _outline(passage.evidence), text_of(passage.evidence), set()
    for at in _paragraphs_of(outline, passage) if outline.scale_notes else ():
        part = outline.parts[at]
        words = text[max(part.start, passage.start) : min(part.end, passage.end)]
        has_amounts = re.search(r"\d", words) and (part.kind == "row" or _MONEY.search(words))
        if has_amounts and not any(_OWN_SCALE.search(text, *span) for span in outline.above[at]):
            spans.add(outline.scale_notes[max(bisect_left(outline.scale_notes, (part.end, 0)) - 1, 0)])
    return [Passage(passage.evidence, *span) for span in sorted(spans)]


def context_of(passage: Passage) -> list[Passage]:
    """All that is shown with it, in order: what is `above` it, its `scale_notes`, the rest of its sentence and list."""
    text = text_of(passage.evidence)
    if passage.end - passage.start == len(text):
        return []
    outline, spans = _outline(passage.evidence), [(note.start, note.end) for note in scale_notes(passage)]
    for at in _paragraphs_of(outline, passage):
        part = outline.parts[at]
        spans += outline.above[at]
        said = list(sentences(text, part.start, part.end)) if part.kind in ("text", "item") else [part[:2]]
        # An item, or a paragraph that opens with a word or two, names its subject first.
        if part.kind == "item" or (part.kind == "text" and _is_run_in(text[said[0][0] : said[0][1]])):
            spans.append(_clipped(said[0]))
        for start, end in said:
            if start < passage.end and passage.start < end:
                spans += [_clipped((start, end)), (max(start, passage.start - _LINE), min(end, passage.end + _LINE))]
        if (found := outline.lists.get(at)) is not None:
            spans += _nearest(found, passage)
        if (found := outline.leads.get(at)) is not None and passage.end >= part.end and _announces(text, part):
            spans += _nearest(found, passage)
    return _outside(passage, spans)


def _is_run_in(sentence: str) -> bool:
    words = sentence.split()
    return len(words) <= 6 and all(not word.islower() or len(word) <= 3 for word in words)


def _announces(text: str, part: Paragraph) -> bool:
    return not text.endswith((".", "。"), part.start, part.end)


def _nearest(found: _List, passage: Passage) -> list[Span]:
    if 2 * found.clauses > len(found.items):
        return []
    room, spans = LONGEST_LIST, []
    for start, end in sorted(found.items, key=lambda item: abs(item[0] - passage.start)):
        room -= end - start
        if room < 0:
            break
        spans.append((start, end))
    return spans


def _outside(passage: Passage, spans: Iterable[Span]) -> list[Passage]:
    text, parts = text_of(passage.evidence), set()
    for whole in spans:
        for start, end in ((whole[0], min(whole[1], passage.start)), (max(whole[0], passage.end), whole[1])):
            if start < end and (words := text[start:end]).strip():
                parts.add((end - len(words.lstrip()), start + len(words.rstrip())))
    return in_order(Passage(passage.evidence, start, end) for start, end in parts)


def in_order(passages: Iterable[Passage]) -> list[Passage]:
    """Source by source, with those joined that overlap."""
    by_source: dict[Evidence, list[Passage]] = {}
    for passage in passages:
        by_source.setdefault(passage.evidence, []).append(passage)
    found: list[Passage] = []
    for own in by_source.values():
        for at, passage in enumerate(sorted(own, key=lambda passage: passage.start)):
            if at and passage.start < found[-1].end:
                found[-1] = Passage(passage.evidence, found[-1].start, max(passage.end, found[-1].end))
            else:
                found.append(passage)
    return found


def has_words(evidence: Evidence, start: int, end: int) -> bool:
    return not _BETWEEN.fullmatch(text_of(evidence), start, end)


def with_context(passages: Iterable[Passage]) -> list[Passage]:
    """The stretches of text that a model sees when it is shown these."""
    found: list[Passage] = []
    for one in in_order(one for passage in passages for one in (passage, *context_of(passage))):
        if found and found[-1].evidence == one.evidence and not has_words(one.evidence, found[-1].end, one.start):
            found[-1] = Passage(one.evidence, found[-1].start, one.end)
        else:
            found.append(one)
    return found
