"""A prompt taken apart again: what is asked, and what there is to read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from axon_nb.evidence.context import with_context
from axon_nb.models.reader import english
from axon_nb.models.reader.texts import sentences
from axon_nb.records import Passage, text_of

FETCHING = frozenset("extract find get give identify list locate name quote read report return state tell".split())  # noqa: SIM905
WRITING = frozenset(
    """advise analyse analyze answer argue assess brainstorm check combine compare compose conclude create critique
    define describe draft elaborate evaluate expand explain generate improve make outline paraphrase plan produce
    propose reason recommend rephrase reply respond review revise rewrite say shorten simplify suggest sum summarise
    summarize translate write""".split()  # noqa: SIM905
)
_JUDGING = frozenset("categorise categorize choose classify decide determine judge label pick rate select".split())  # noqa: SIM905
_FEEDBACK = re.compile(r"\n\nYour reply number \d+ was not accepted: .*Answer again\.$", re.DOTALL)
_GAP = "\n\n"


class Task(NamedTuple):
    ask: str  # the paragraph that asks; empty if there is none
    passages: list[Passage]
    inputs: list[str]  # whatever else is shown

    @staticmethod
    def of(system: str, content: str, passages: Sequence[Passage]) -> Task:
        """A step's question comes last. A Python function may put it first, or only in its docstring."""
        rest, shown = _without(_FEEDBACK.sub("", content), passages)
        titles = {f"{passage.evidence.name}:" for passage in passages}
        blocks = [block.strip() for block in _without_context(rest, shown).split(_GAP)]
        blocks = [block for block in blocks if any(map(str.isalnum, block)) and block not in titles]
        if blocks and "\n" in blocks[-1] and _asks(last_line := blocks[-1].rpartition("\n")[2]):
            blocks[-1:] = [blocks[-1].rpartition("\n")[0], last_line]
        is_phrase = bool(blocks) and len(blocks[-1].split()) <= 12 and bool(shown or blocks[:-1])
        if blocks and (_asks(blocks[-1]) or (is_phrase and not blocks[-1].endswith((".", "}")))):
            return Task(blocks[-1], shown, blocks[:-1])
        if blocks and _asks(blocks[0]) and len(blocks[0]) < 300:
            return Task(blocks[0], shown, blocks[1:])
        docstring = system.partition(_GAP)[0]
        if _asks(docstring) and not re.match(r"State (only )?what the inputs|Answer (briefly|in this)", docstring):
            return Task(docstring, shown, blocks)
        return Task(blocks[-1] if blocks else "", shown, blocks[:-1])

    @property
    def sentence(self) -> str:
        """The sentence of the paragraph that asks. The others may say in which unit, or how briefly."""
        parts = sentences(" ".join(self.ask.split()))
        found = next((part for part in parts if part.endswith("?")), None) or next(filter(_asks, parts), parts[0])
        found = re.sub(r"^(Q|Question): |^Please ", "", found, flags=re.IGNORECASE)
        lead, comma, rest = found.partition(", ")  # "According to the text, who ..."
        if not (comma and _opens(rest)) or _opens(lead):
            return found
        if re.search(r"\b(text|documents?|passages?|above|inputs?)$", lead):
            return rest
        return f"{rest.rstrip('?.')} {lead[0].lower()}{lead[1:]}?"  # "In 2019, what ..." is only about 2019

    @property
    def asks_to_write(self) -> bool:
        return bool(WRITING.intersection(english.words_of(self.sentence)[:1]))

    @property
    def question(self) -> str | None:
        """As a question that a span could answer. None if it asks for something to be written."""
        sentence = self.sentence
        words = english.words_of(sentence)
        if not words or re.match(r"(extract|list|state) (what|the (key|main|facts))\b", sentence.lower()):
            return None
        if words[0] in FETCHING:
            thing = re.sub(r"^\w+ (me |us )?| (from|in) th(e|is) (text|input|document|passage)s?\b", "", sentence)
            if re.search(r"\b(summary|overview|verdict|opinion|recommendation|assessment|explanation)\b", thing):
                return None
            return thing.rstrip(".?") + "?" if _opens(thing) else english.what_is(thing)
        if words[0] in WRITING | _JUDGING or re.match(r"(can|could|would) you|(what|how) should", sentence.lower()):
            return None
        if sentence.endswith("?") or _opens(sentence):
            is_whole = _opens(sentence) or (english.QUESTION_WORDS | english.AUXILIARIES).intersection(words)
            return sentence.rstrip(".?") + "?" if is_whole else english.what_is(sentence)
        is_phrase = len(words) <= 8 and not sentence.endswith(".") and words[1:2] not in (["the"], ["a"], ["this"])
        return english.what_is(sentence) if is_phrase else None


def _without(content: str, passages: Sequence[Passage]) -> tuple[str, list[Passage]]:
    """The content less the passages, and those of them that it holds."""
    kept, shown, at = [], [], 0
    for passage in passages:
        if (start := content.find(text_of(passage), at)) >= 0:
            kept.append(content[at:start])
            at = start + len(text_of(passage))
            shown.append(passage)
        elif text_of(passage) in content:
            kept = [piece.replace(text_of(passage), _GAP) for piece in kept]
            shown.append(passage)
    return _GAP.join([*kept, content[at:]]), shown


def _without_context(content: str, shown: Sequence[Passage]) -> str:
    """The content less the lines that stand around the passages in their sources, and the marks of gaps."""
    around = "\n".join(text_of(stretch) for stretch in with_context(shown))
    names = "|".join(re.escape(passage.evidence.name) for passage in shown)
    lines = content.split("\n")
    for at, line in enumerate(lines):
        bare = re.sub(rf"^(- )?(?:{names}):( |$)", "", line.strip()) if shown else line.strip()
        may_ask = at == len(lines) - 1 and line.endswith("?")  # a source may hold the very question
        if bare == "[…]" or (bare in around and not may_ask):
            lines[at] = ""
    return "\n".join(lines)


def _opens(text: str) -> bool:
    words = english.words_of(text[:60].partition(",")[0])[:5]
    if words and words[0] in english.PREPOSITIONS:
        return bool(english.QUESTION_WORDS.intersection(words))
    return bool(words) and words[0] in english.QUESTION_WORDS | english.AUXILIARIES


def _asks(text: str) -> bool:
    words = english.words_of(text[:60].removeprefix("Please "))
    commands = bool(words) and words[0] in FETCHING | WRITING | _JUDGING and not re.match(r"\w+( \w+)?:", text)
    return "?" in text or commands
