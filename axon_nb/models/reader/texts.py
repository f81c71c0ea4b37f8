"""What there is to read, and what reading it finds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from axon_nb.records import Passage, text_of

_LONGEST = 900  # characters; with a question, even digits then fit one pass
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"”][.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bNo\.)\s+(?=[A-Z])")
_RULE = re.compile(r"[\s|:-]*")


class Text(NamedTuple):
    words: str  # on one line
    passage: Passage | None = None  # None for an input that is not evidence

    def cite(self, start: int, end: int) -> list[Passage]:
        """Where these of its words stand in the source."""
        if self.passage is None:
            return []
        pattern = re.compile(r"\s+".join(map(re.escape, self.words[start:end].split())))
        earlier = sum(match.start() < start for match in pattern.finditer(self.words))
        places = list(pattern.finditer(text_of(self.passage.evidence), self.passage.start, self.passage.end))
        if not places:
            return [self.passage]
        return [Passage(self.passage.evidence, *places[min(earlier, len(places) - 1)].span())]


class Found(NamedTuple):
    value: Any
    confidence: float | None
    cites: list[Passage]
    grounds: list[Text]  # the whole sentences
    scores: list[str]  # what each model made of it, for the record
    lead: float = 0.0  # how far its margin is above the least that would do
    entailment: float = 1.0


class NotFound(Exception):
    """The reader abstains, for this reason."""


class CannotTell(NotFound):
    """The answer may well be there, but it is beyond the reader."""


def of_passages(passages: Iterable[Passage]) -> list[Text]:
    return [text for passage in passages for text in _rows(passage) or _pieces(text_of(passage), passage)]


def of_input(block: str) -> list[Text]:
    """An input that is no evidence: plain text, or a value as the prompt shows it."""
    texts: list[Text] = []
    for line in re.split(r"(?:^|\n)- ", block):
        record = re.fullmatch(r"(?:\w+: )?(\{.*\})", line.strip(), re.DOTALL)
        with suppress(ValueError, RecursionError):
            line = " ".join(_spell(json.loads(record[1]), "")) if record else line
        texts += [text for sentence in sentences(line) for text in _pieces(sentence, None)]
    return texts


def is_much(texts: Iterable[Text]) -> bool:
    """More than a few sentences. Something in them is then likely to fit by chance, so every bar is higher."""
    return sum(len(text.words) for text in texts) > 600


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text.strip())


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


def _pieces(text: str, passage: Passage | None) -> list[Text]:
    return [
        Text(piece.strip(), passage)
        for piece in re.findall(rf".{{1,{_LONGEST}}}(?: |$)|.{{{_LONGEST}}}", " ".join(text.split()))
    ]


def _rows(passage: Passage) -> list[Text]:
    """A Markdown table, with each cell beside its heading. The models know sentences, and lose count of columns."""
    lines = list(re.finditer(r"^\|.*", text_of(passage), re.MULTILINE))
    if len(lines) < 3 or not _RULE.fullmatch(lines[1][0]):
        return []
    evidence, start = passage.evidence, passage.start
    headings = lines[0][0].strip("| \r").split("|")
    rows = _pieces(text_of(passage)[: lines[0].start()], passage)
    for line in lines[2:]:
        cells = zip(headings, line[0].strip()[1:].split("|"), strict=False)
        said = "; ".join(f"{heading.strip()}: {cell.strip()}" for heading, cell in cells if cell.strip())
        rows += _pieces(f"{said}.", Passage(evidence, start + line.start(), start + line.end()))
    return rows + _pieces(text_of(passage)[lines[-1].end() :], passage)
