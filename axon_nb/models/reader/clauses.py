"""Which words of a sentence belong to one of its figures. No network runs here.

Both networks give any figure of a sentence to any subject that it has, and take a part for the whole.
"""

from __future__ import annotations

import re
from itertools import dropwhile, pairwise
from typing import NamedTuple

from axon_nb.models.reader import english, figures
from axon_nb.models.reader.amounts import MEASURE, Amount
from axon_nb.models.reader.figures import Figure
from axon_nb.models.reader.question import EXTENTS, Question, Sort, stems_of, terms_of
from axon_nb.models.reader.texts import Text

_BREAK = re.compile(
    r"[,;] | (?:and|or|but|while|whereas|versus|vs\.?|than|against|compared (?:to|with)|(?:up|down) from) "
)
# What a bracket stands behind, as in "to placebo (n = 45)".
_BEFORE_BRACKET = re.compile(r"(?:(?!(?:to|in|of|for|with|and|or|were|was) )(?<!\S)[^\s,;]+ ){1,3}[(\[][^()\[\]]*$")
_ANY_FIGURE = re.compile(
    r"^\W*(?:about|around|approximately|roughly|nearly|total\w*|amount\w*|equal\w*|sum|pa(?:y|ys|id|yable)|costs?|we"
    r"|now|currently|they|set|stood|came|january|february|march|april|june|july|august|september|october|november|december)\W*$",
    re.IGNORECASE,
)
_ITSELF = re.compile(r"(?:\W*\w{1,3}[.)] )*(?:the \w+ (?:of|under|in) )?this\b", re.IGNORECASE)
_ITSELF_BY_NAME = re.compile(r"\b(?i:this)(?: [A-Z][\w-]+)+(?: \([^()]*\))?,? ([a-z]+)")
_TAIL = re.compile(
    r"(?: period)? (?:thereafter|(?:after|following|from)(?: \S+){0,7} (?:terminat|expir|end\b|ends\b|last\b|ceas))"
)
_LONG = 20  # words of a sentence that may speak of several things
_REACH = 6  # words on each side of a figure


class Clause(NamedTuple):
    """A sentence, cut where its other figures of the same kind take over."""

    earlier: str
    before: str
    after: str
    later: str


def clause_of(text: Text, figure: Figure) -> Clause:
    words, start, end = text.words, 0, len(text.words)
    for first, second in pairwise(alike(text, figure)):
        cut = _cut(words, first, second)
        if cut is not None and second.start <= figure.start:
            start = cut
        elif cut is not None:
            end = min(end, cut)
    return Clause(words[:start], words[start : figure.start], words[figure.end : end], words[end:])


def alike(text: Text, figure: Figure) -> list[Figure]:
    """The figures of its sentence that could be taken for it, and itself."""
    if not isinstance(figure, Amount):
        return list(figures.days_of(text))
    measure = MEASURE.get(figure.unit or "")
    return [
        one
        for one in figures.amounts_of(text)
        if one.start == figure.start or (MEASURE.get(one.unit or "") == measure and not one.may_be_year)
    ]


def _cut(words: str, first: Figure, second: Figure) -> int | None:
    """Where the first one's words end. None if they share them, as in "13 of 69"."""
    if breaks := list(_BREAK.finditer(words, first.end, second.start)):
        return breaks[-1].start()
    bracket = _BEFORE_BRACKET.search(words, first.end, second.start)
    if bracket and not words[first.end : bracket.start()].strip():  # "54 births (32 in ...": they are what it counts
        return bracket.start() + max(map(bracket[0].rfind, "(["))
    return bracket.start() if bracket else None


def is_anothers(asked: frozenset[str], text: Text, figure: Figure) -> bool:
    """Whether some of these stems stand by another figure of the sentence, and not by this one."""
    if text.cell:
        return False
    clause = clause_of(text, figure)
    if (clause.earlier or clause.later) and re.search(r"\brespectively\b", text.words):
        return True
    absent = asked - _beside(text, figure)
    if absent & stems_of(clause.later) - stems_of(clause.earlier):
        return True
    # "Revenue was 5 in 2023 and 4 in 2024" hands its subject on. "Revenue was 5 and profit 4" does not.
    return bool(absent & stems_of(clause.earlier)) and bool(strange(asked, text, figure))


def is_outdone(asked: frozenset[str], text: Text, figure: Figure) -> bool:
    """As `is_anothers`, but the noun that another figure counts does not tell against this one.

    In "891 patients were randomised (357 to placebo, 353 to aspirin)", "patients" is said of all three.
    """
    if not is_anothers(asked, text, figure):
        return False
    ours = asked & _beside(text, figure)
    theirs = [asked & _beside(text, one) for one in alike(text, figure) if one.start != figure.start]
    lacking = asked - ours
    counted = {stem for one in alike(text, figure) for stem in stems_of("".join(text.words[one.end :].split()[:1]))}
    return "respectively" in text.words or not ours - counted or any((one & lacking) - counted for one in theirs)


def rivals(asked: frozenset[str], text: Text, figure: Figure) -> list[Figure]:
    """The other figures of its sentence of which these stems may be said as well."""
    ours = asked & _beside(text, figure)
    found = []
    for one in alike(text, figure):
        differs = isinstance(one, Amount) and isinstance(figure, Amount) and one.per != figure.per and one.per
        lacks = len(asked & _beside(text, one)) <= len(ours) and is_outdone(asked, text, one)
        if not (figures.agree(one, figure) or differs or (lacks and "respectively" not in text.words)):
            found.append(one)
    return found


def _beside(text: Text, figure: Figure) -> frozenset[str]:
    clause = clause_of(text, figure)
    return stems_of(f"{clause.before} {text.words[figure.start : figure.end]} {clause.after}")


def strange(asked: frozenset[str], text: Text, figure: Figure) -> frozenset[str]:
    """What is said right by the figure, and was not asked about."""
    clause = clause_of(text, figure)
    return _others(asked, [*clause.before.split()[-_REACH:], *clause.after.split()[:_REACH]])


def differs(question: Question, text: Text, amount: Amount, around: str) -> bool:
    """Whether the text lacks words of the question's, or others come between them and the amount. One word may.

    "Serious injuries" are not "injuries", nor are those of a group who fell ill the group.
    """
    clause, asked = clause_of(text, amount), question.stems
    lacking = question.specific - stems_of(" ".join([around, *text.above]))
    before, after = clause.before.split(), clause.after.split()
    if question.counts:  # whatever is said of the things that are counted narrows them
        return len(lacking) > 1 or bool(_others(asked, [*before, *after[1:], *_shared_predicate(text, amount)]))
    left, right = _reaching(asked, before[::-1]), _reaching(asked - stems_of(clause.before), after)
    if right:  # in "$5 for repairs to the roof", all that follows "repairs" narrows it
        right = [*right, *re.split(r"[,;(]", clause.after)[0].split()]
    others = _others(asked, [*left, *right]) if left or right else strange(asked, text, amount)
    return len(lacking) + len(others) > 1


def _shared_predicate(text: Text, amount: Amount) -> list[str]:
    """In "4 in May, 6 in June and 1 in July were late", what is said after the last figure is said of each."""
    last = alike(text, amount)[-1]
    if english.AUXILIARIES.intersection(english.words_of(text.words[: last.start])):
        return []
    tail = re.split(r"[,;)]", text.words[last.end :])[0].split()
    return list(dropwhile(lambda word: word not in english.AUXILIARIES, tail))


def _reaching(asked: frozenset[str], words: list[str]) -> list[str]:
    """As many of the words as it takes to meet each stem that they have, and one more, which may qualify it."""
    wanted, count = {stem for stem in asked if stem.isalpha()}, 0
    for at, word in enumerate(words):
        if wanted & stems_of(word):
            wanted, count = wanted - stems_of(word), at + 2
    return words[:count]


def _others(asked: frozenset[str], words: list[str]) -> frozenset[str]:
    plain = [word for word in words if not _ANY_FIGURE.search(word)]
    return frozenset(stem for stem in stems_of(" ".join(plain)) - asked if len(stem) > 2 and stem.isalpha())


def is_tied(question: Question, text: Text, amount: Amount) -> bool:
    """Whether the question has a word that stands by the amount, or that is the subject or verb of its clause."""
    before, after = text.words[: amount.start].split(), text.words[amount.end :].split()
    if len(before) + len(after) < _LONG:
        return True
    near = [*before[-4:], *after[:3]]
    verbs = [at for at, word in enumerate(before) if word in english.AUXILIARIES]
    if verbs and len(before) - verbs[-1] < _LONG:
        # "It shall end and be void" and "the day that is" go on about the same subject.
        own = [at for at in verbs if at and before[at - 1] not in ("that", "which", "and", "or")] or verbs
        subject = re.split(r"[,;:] | that ", " ".join(before[: own[-1]]))[-1]
        if _ITSELF.match(subject):  # a text that speaks of itself may use any name
            return True
        near += [*subject.split()[-8:], *before[own[-1] :][:4]]
    elif verb := next((at for at, word in enumerate(after) if word in english.AUXILIARIES), None):
        near += after[verb : verb + 4]
    starts = {term[:6] for term in terms_of(" ".join(near))}
    return any(term[:6] in starts for term in question.terms - EXTENTS or question.terms if not term.isdigit())


def speaks_of_itself(text: Text) -> bool:
    """As in "This Agreement shall end ...", which a question may call by any other name."""
    return any(verb in english.AUXILIARIES for verb in _ITSELF_BY_NAME.findall(text.words))


def is_a_tail(question: Question, text: Text, amount: Amount) -> bool:
    """Whether it is a period that only starts when something ends, and the question is of a whole length."""
    if question.sort is not Sort.EXTENT or re.search(r"\w (after|following|beyond)\b|\bpost|surviv", question.text):
        return False
    return bool(_TAIL.match(text.words, amount.end))
