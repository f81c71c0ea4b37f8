"""What there is to read, and what reading it finds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from axon_nb.evidence.context import above, context_of, scale_notes
from axon_nb.evidence.sentences import sentences as sentence_spans
from axon_nb.models.reader import english
from axon_nb.models.reader.question import terms_of
from axon_nb.models.reader.tables import Cell, cells_of, is_figure
from axon_nb.records import Evidence, Passage, text_of

_LONGEST = 900  # characters; with a question, even digits then fit one pass
_LEAD = 200  # characters of a lead-in that are read with each item
_RULE = re.compile(r"[\s|:=-]*")
_BULLET = re.compile(r"(?:[-*+•◦▪●·–]|\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivxIVX]{2,5})[.)])\s+")
_INLINE_ITEM = re.compile(r"(?<!\S)\((?:[a-z]|[ivx]{2,4}|\d)\)\s")


class Text(NamedTuple):
    """A sentence, a list's item after its lead-in, a table's row, or one of its cells put as a sentence."""

    words: str  # on one line
    passage: Passage | None = None  # None for an input that is not evidence
    above: tuple[str, ...] = ()  # its headings, and its table's title and section
    lead: str = ""  # the lead-in that `words` starts with
    cells: tuple[Text, ...] = ()  # of a row
    cell: Cell | None = None  # `words` ends with its value and a full stop
    own: Passage | None = None  # the cell or the item alone
    has_scale_note: bool = False  # "in thousands" or the like is shown with it, and may be meant for it

    @property
    def start(self) -> int:
        """Where a cell's value starts in `words`."""
        return len(self.words) - len(self.cell.value) - 1 if self.cell else 0

    def cite(self, start: int, end: int) -> list[Passage]:
        """Where these of its words stand in the source."""
        if self.passage is None:
            return []
        within = self.own or self.passage
        pattern = re.compile(r"\s+".join(map(re.escape, self.words[start:end].split())))
        earlier = sum(match.start() < start for match in pattern.finditer(self.words, self.start or len(self.lead)))
        places = list(pattern.finditer(text_of(within.evidence), within.start, within.end))
        if not places:
            return [self.passage]
        return [Passage(within.evidence, *places[min(earlier, len(places) - 1)].span())]


class Found(NamedTuple):
    value: Any
    confidence: float | None
    cites: list[Passage]
    grounds: list[Text]  # the whole sentences
    scores: list[str]  # what each model made of it, for the record


class NotFound(Exception):
    """The reader abstains, for this reason."""


class CannotTell(NotFound):
    """The answer may well be there, but it is beyond the reader."""


def of_passages(passages: Iterable[Passage]) -> list[Text]:
    """In each source's own order. A lead-in brings its items, which are shown with it."""
    by_source: dict[Evidence, set[Passage]] = {}
    for passage in passages:
        found = by_source.setdefault(passage.evidence, set())
        found.add(passage)
        if text_of(passage).endswith(":"):
            after = [one for one in context_of(passage) if one.start >= passage.end]
            found.update(one for one in after if _BULLET.match(text_of(one)))
    texts: list[Text] = []
    for found in by_source.values():
        texts += [text for one in _apart(found) for text in _of_passage(one)]
    leads = {text.lead.strip(": ") for text in texts if text.lead}
    return [text for text in texts if text.words.strip(": ")[-_LEAD:] not in leads]


def of_input(block: str) -> list[Text]:
    """An input that is no evidence: plain text, or a value as the prompt shows it."""
    texts: list[Text] = []
    lead = ""
    for line in re.split(r"(?:^|\n)- ", block):
        record = re.fullmatch(r"(?:\w+: )?(\{.*\})", line.strip(), re.DOTALL)
        with suppress(ValueError, RecursionError):
            line = " ".join(_spell(json.loads(record[1]), "")) if record else line
        for sentence in sentences(line):
            texts += _prose(sentence, Text(""), lead)
        if line.endswith(":") and english.denies(line):
            lead = texts.pop().words
    return texts


def joined(texts: Iterable[Text]) -> str:
    """As one text. A list's lead-in is said once, unless it denies: the network would forget that."""
    parts, lead = [], ""
    for text in texts:
        parts.append(text.words.removeprefix(lead) if text.lead == lead and not english.denies(lead) else text.words)
        lead = text.lead
    return " ".join(part.strip() for part in parts)


def is_much(texts: Iterable[Text]) -> bool:
    """More than a few sentences. Something in them is then likely to fit by chance, so every bar is higher."""
    return sum(len(text.words) for text in texts) > 600


def sentences(text: str) -> list[str]:
    text = text.strip()
    return [text[start:end] for start, end in sentence_spans(text, 0, len(text))]


def name_in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().strip()


def _spell(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _spell(part, f"{name} {name_in_words(key)}".strip())
    elif isinstance(value, list):
        for part in value:
            yield from _spell(part, name)
    elif value is not None:
        yield f"The {name} is {str(value).removesuffix('.0') if isinstance(value, float) else value}."


def _apart(passages: set[Passage]) -> Iterator[Passage]:
    """In order, without those that lie within another."""
    end = 0
    for passage in sorted(passages, key=lambda passage: (passage.start, -passage.end)):
        if passage.end > end:
            end = passage.end
            yield passage


def _of_passage(passage: Passage) -> Iterator[Text]:
    blank = Text("", has_scale_note=bool(scale_notes(passage)))
    evidence, source = passage.evidence, text_of(passage.evidence)
    lines = [text_of(one) for one in above(passage)]
    start = passage.start  # of the prose that has not been given yet

    def text(start: int, end: int) -> Text:
        titles = tuple(" ".join(line.lstrip("#").split()) for line in lines if not line.startswith("|"))
        return blank._replace(passage=Passage(evidence, start, end), above=titles)

    def prose(end: int) -> Iterator[Text]:
        if source[start:end].strip():
            lead = _lead_in(passage, lines) if start == passage.start else ""
            yield from _prose(source[start:end], text(passage.start, passage.end), lead)

    for match in re.compile(r"\S.*").finditer(source, passage.start, passage.end):
        line = match[0].rstrip()
        is_heading = bool(re.match(r"#{1,6} ", line))
        wrapped = len(source[start : match.start()].strip()) > 45 and "|" not in line and "   " not in line
        is_header = line.startswith("|") and not any(one.startswith("|") for one in lines)
        is_rule = bool(_RULE.fullmatch(line))
        cells = [] if wrapped or is_heading or is_header or is_rule else cells_of(line, lines)
        if not (cells or is_heading or is_header or is_rule):
            continue
        yield from prose(match.start())
        lines += [one.strip() for one in source[start : match.start()].splitlines() if "   " in one.strip()]
        if cells:
            yield _row(cells_of(line, lines), text(*match.span()))
        elif is_heading:
            yield text(passage.start, passage.end)._replace(words=line.strip("# .") + ".")
        if is_heading or is_header:
            lines.append(line)
        start = match.end()
    yield from prose(passage.end)


def _lead_in(passage: Passage, lines: Sequence[str]) -> str:
    """Of the list that this passage is an item of, if the two make one statement."""
    words = text_of(passage)
    if not _BULLET.match(words):
        return ""
    # A long sentence is cut between its items, and the lead-in is then in an earlier piece.
    before = [one for one in context_of(passage) if one.end <= passage.start]
    source = text_of(passage.evidence)
    if before and _INLINE_ITEM.match(words) and "\n\n" not in source[before[-1].end : passage.start]:
        earlier = " ".join(text_of(one) for one in before[-2:] if not text_of(one).startswith("#"))
        first = _INLINE_ITEM.search(earlier)
        if first and first.start() and english.denies(lead := sentences(earlier[: first.start()] or ".")[-1]):
            return lead
    # An item that is a sentence of its own is out of reach of a "not" far back in the lead-in.
    reach = 0 if _BULLET.sub("", words, 1)[:1].islower() else 100
    for line in reversed(lines[-2:]):
        if english.denies(line[-reach:]) and not line.endswith("."):
            return line.lstrip("# ")
    is_short = bool(lines) and lines[-1].endswith(":") and len(lines[-1]) < _LEAD and len(words) < _LEAD
    return lines[-1] if is_short else ""


def _prose(words: str, blank: Text, lead: str) -> Iterator[Text]:
    """Each item of a list is read after the lead-in, which may be what forbids it."""
    words = " ".join(words.split())
    marks = list(_INLINE_ITEM.finditer(words))
    opening = words[: marks[0].start()].strip() if marks else ""
    if len(marks) > 1 and (opening.endswith(":") or english.denies(opening)):
        lead, items = opening, _INLINE_ITEM.split(words)[1:]
    else:
        items = [_BULLET.sub("", words, 1) if lead and _BULLET.match(words) else words]
    lead = " ".join(lead.split())
    if len(lead) > _LEAD and not english.denies(lead[:-_LEAD]):
        lead = lead[-_LEAD:]
    if lead.endswith(":") and english.words_of(lead)[-1:] in (["not"], ["to"], ["shall"], ["may"], ["must"]):
        lead = lead[:-1]
    for item in items:
        if lead:
            item = re.sub(r"[;,.]?( (and/or|and|n?or))?$", "", item.strip(), count=1) + "."
        for piece in re.findall(rf".{{1,{_LONGEST}}}(?: |$)|.{{{_LONGEST}}}", item):
            yield blank._replace(words=f"{lead} {piece}".strip(), lead=lead)


def _row(cells: Sequence[Cell], blank: Text) -> Text:
    """The networks know sentences, and lose count of columns. So each cell stands beside its header."""
    assert blank.passage
    evidence, start = blank.passage.evidence, blank.passage.start
    said = []
    for cell in cells:
        own = Passage(evidence, start + cell.start, start + cell.start + len(cell.value))
        cell = cell._replace(value=" ".join(cell.value.split()).removesuffix("."))
        if cell.row or (cell.column and (cell is not cells[0] or not cell.among or is_figure(cell.value))):
            # A header such as "Amount" adds nothing to the row's label.
            label = " ".join([*cell.row[:1], *([cell.column] if terms_of(cell.column) or not cell.row else [])])
            said.append(blank._replace(words=f"{label}: {cell.value}.", cell=cell, own=own))
    words = "; ".join(f"{cell.column}: {cell.value}" if cell.column else cell.value for cell in cells)
    if len(cells) == 2 and not any(cell.column for cell in cells):
        words = f"{cells[0].value}: {cells[1].value}"
    return blank._replace(words=" ".join(words.split()).removesuffix(".")[:_LONGEST] + ".", cells=tuple(said))
