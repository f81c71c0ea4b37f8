"""What a sentence claims: its words, and as much of the text around it as they need."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from axon_nb.lineage.reports import PURGED
from axon_nb.models.reader import english
from axon_nb.reports.markup import Document, references

BACK = 3  # sentences that a pronoun may reach over

PRONOUN = re.compile(r"\b(?:[Ii]ts?|[Tt]hey|[Tt]hem|[Tt]heir|[Hh]e|[Hh]im|[Hh]is|[Ss]he|[Hh]er)\b")
_POINTER = re.compile(r"^(?:That|Both|Neither|Each of)\b|\b(?:[Tt]his|[Tt]hese|[Tt]hose|the (?:former|latter|same))\b")
_LETTERHEAD = re.compile(r"(?:to|from|cc|date|subject|re|ref|author|prepared (?:by|for)):", re.IGNORECASE)
_NUMBERING = re.compile(r"^(?:\d{1,2}(?:\.\d{1,2})+\.?|\(\w{1,4}\)|\[[x ]\]) (?=[A-Z])")
_JOINT = re.compile(r"; |,? (?:but|while|whereas) |, and |(?<=\w) and (?=(?:the|an?|its?|they|their|we|our|there) )")
_INFERENCE = re.compile(r",? (?:because|although|so|and so|which means) |, which | [—–] ")
_HOLE = "\ue000"  # stands for a value while a sentence is cut into clauses


class Claim(NamedTuple):
    text: str  # with its values in place
    before: str = ""  # the sentences or the lead-in that it cannot be read without
    heading: str = ""  # of its section
    around: str = ""  # its headings and earlier sentences, whose names say which sources it is about
    values: tuple[str, ...] = ()  # the text of each live value
    rest: str = ""  # of a sentence with values: the clauses that hold none
    exempt: bool = False  # by its form it claims nothing


def claim_of(document: Document, words: Sequence[str | None], at: int, shown: Callable[[str], str]) -> Claim:
    """`words` has each sentence's present Markdown, and `shown` gives a value's text."""
    written, own = document.written[at], words[at] or ""

    def plain(n: int | None) -> str:
        """Another sentence's values are named and not shown, so that this one does not rest on them."""
        return "" if n is None else " ".join(document.plain(words[n] or "", lambda name: name).split())

    def stated(value: Callable[[str], str]) -> str:
        text = _NUMBERING.sub("", " ".join(document.plain(own, value).split()))
        row, column = plain(written.row), plain(written.column)
        if written.role != "cell" or not (row or column):
            return text
        return f"{row}: {column}: {text}" if row and column else f"{row or column}: {text}"

    text, values = stated(shown), tuple(map(shown, references(own)))
    if _claims_nothing(plain(at), written.role):
        return Claim(text, values=values, exempt=not values)
    earlier, n = list[str](), at
    while not document.written[n].opens:
        n -= 1
        earlier += filter(None, [plain(n)])
    before = [plain(written.lead)] if written.opens and written.lead is not None else []
    if not before and written.role != "cell" and leans(text):
        before = _antecedents(earlier or _previous_paragraph(document, at, plain))
    headings = list(map(plain, written.headings))
    titled = written.headings[-1:] == (0,) and sum(one.role == "heading" for one in document.written) > 1
    rest = [clause for clause in clauses(stated(lambda name: _HOLE), inferences=True) if _HOLE not in clause]
    return Claim(
        text,
        before=" ".join(before),
        heading=headings[-1] if headings and not titled and written.headings[-1] else "",
        around="\n".join([*headings, plain(written.lead), *reversed(earlier)]),
        values=values,
        rest="; ".join(rest) if values else "",
    )


def _claims_nothing(text: str, role: str) -> bool:
    if role in ("heading", "label") or text == PURGED or not any(map(str.isalnum, text)):
        return True
    if role == "cell":
        return False
    if text.endswith("?") or _LETTERHEAD.match(text):
        return True
    is_fragment = len(text.split()) <= 4 and len(text) <= 40 and not any(map(str.isdigit, text))
    has_verb = bool(english.AUXILIARIES.intersection(english.words_of(text)))
    if text.endswith(":"):
        return is_fragment
    if role == "item" or not text.isascii():
        return False
    # A greeting, a signature, or a word that heads its paragraph.
    return is_fragment and not has_verb and (not text.endswith((".", "!")) or len(text.split()) == 1)


def leans(text: str) -> bool:
    """Whether it may refer to an earlier sentence. In any language but English, we cannot tell that it does not."""
    is_english = not english.SMALL_WORDS.isdisjoint(english.words_of(text)) or text.isascii()
    return bool(PRONOUN.search(text) or _POINTER.search(text)) or not is_english


def _antecedents(earlier: Sequence[str]) -> list[str]:
    """From the nearest first, back to one that opens with a subject of its own."""
    found: list[str] = []
    for text in earlier[:BACK]:
        found.insert(0, text)
        if not leans(" ".join(text.split()[:2])):
            break
    return found


def _previous_paragraph(document: Document, at: int, plain: Callable[[int], str]) -> list[str]:
    """Only a sentence that opens with its pronoun reaches back that far."""
    if not leans(" ".join(plain(at).split()[:2])):
        return []
    return [text for n in range(at - 1, max(at - 1 - BACK, -1), -1) if (text := plain(n))]


def clauses(text: str, *, inferences: bool = False) -> list[str]:
    """The parts that each say something. A reason or a consequence is cut off only with `inferences`."""
    parts = _JOINT.split(text.rstrip(". "))
    if inferences:
        parts = [piece for part in parts for piece in _INFERENCE.split(part)]
    found: list[str] = []
    for part in parts:
        if found and min(len(part.split()), len(found[-1].split())) < 3:  # the end of a list, most likely
            start = text.index(found[-1])
            found[-1] = text[start : text.index(part, start + len(found[-1])) + len(part)]
        else:
            found.append(part)
    return found


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.,; ')}."
