"""The passages that may bear on a claim. A source's score depends on that source alone, and takes no model call."""

from __future__ import annotations

import calendar
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from axon_nb.evidence import Finder
from axon_nb.evidence.sentences import CJK
from axon_nb.models.reader import english
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.reports.claims import PRONOUN, Claim
from axon_nb.values import numbers

PASSAGES = 3  # of one source, that a claim is checked against
_FLOOR = 0.25  # under this score a source is not tried
_NEAR = 0.5  # of a claim's words; with as many, a passage speaks of the same matter
_ENOUGH = 0.8  # of its words; with these and its figures, one passage is tried alone
_OPENING = 400  # characters in which a source says whose it is
_NOTE = 1500  # characters; a shorter source may be a correction, which need not say what it is about

_WORD = re.compile(rf"[{CJK}]|[^\W\d_]{{2,}}")
_CAPITAL = re.compile(r"\b[A-ZÀ-Þ][^\W_]+")
_INSIDE = re.compile(r"(?<=[a-z,;] )[A-ZÀ-Þ][^\W_]+")
_LIGHT = english.SMALL_WORDS | english.QUESTION_WORDS | {"it", "they", "them", "we", "he", "she", "there", "been"}
_LIGHT |= {"also", "only", "but", "so", "if", "no", "according", "however", "while", "then"}
_CALENDAR = {name.lower() for name in (*calendar.month_name, *calendar.day_name)}

Term = str | float
Scores = NDArray[np.float32]


def stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ies|ied|ing|ed|es|e|y|(?<!s)s)$", "", word)[:6]


def stems(text: str) -> set[str]:
    return {stem(word) for word in _WORD.findall(text.lower()) if word not in _LIGHT}


def terms(text: str) -> set[Term]:
    return {*stems(text), *numbers.numbers_in(text)}


def capitals(text: str) -> set[str]:
    """The words that may be names, in lower case."""
    return {word.lower() for word in _CAPITAL.findall(text)} - _LIGHT - _CALENDAR


def names_in(text: str) -> set[str]:
    """Those that are, since no sentence starts with them."""
    return {word.lower() for word in _INSIDE.findall(text)} - _LIGHT - _CALENDAR


class _Index:
    """The words, figures and names of one source."""

    def __init__(self, evidence: Evidence) -> None:
        text, rows = text_of(evidence), defaultdict[Term, list[int]](list)
        for row, (start, end) in enumerate(evidence.spans):
            for term in terms(text[start:end]):
                rows[term].append(row)
        self.rows, self.size = dict(rows), len(evidence.spans)
        words = set(re.findall(r"[^\W_]+", text))
        called = set(re.findall(r"[^\W_]{2,}", evidence.name.lower()))
        self.words = {word.lower() for word in words} | called
        # A name is never written in lower case. A title's words count even where it stands nowhere else.
        self.title = (capitals(text.lstrip().partition("\n")[0][:_OPENING]) | called) - words - _LIGHT
        shouted = {word.lower() for word in words if word.isupper() and len(word) > 2} - _LIGHT
        self.names = ((names_in(text) | shouted) - words) | self.title
        self.owners = (self.names & capitals(text[:_OPENING])) & (names_in(text) | called)
        self.is_note = len(text) < _NOTE
        self.vectors: dict[str, Scores] = {}  # by embedding model

    def holds(self, readings: Iterable[Term]) -> Scores:
        found = np.zeros(self.size, np.float32)
        for term in readings:
            found[self.rows.get(term, [])] = 1
        return found


_indexes: WeakKeyDictionary[Evidence, _Index] = WeakKeyDictionary()


def _index(evidence: Evidence) -> _Index:
    if (found := _indexes.get(evidence)) is None:
        found = _indexes[evidence] = _Index(evidence)
    return found


class Query:
    def __init__(self, claim: Claim) -> None:
        self.text = f"{claim.before} {claim.text}".strip() if PRONOUN.match(claim.text) else claim.text
        self.words, self.hints = sorted(stems(claim.text)), sorted(stems(claim.before) - stems(claim.text))
        self.topic = stems(claim.heading)
        self.figures = [readings for _, readings in numbers.claimed(claim.text)]
        self.own, self.around = capitals(claim.text), capitals(f"{claim.around}\n{claim.before}")


class Match:
    """One source, as far as its words go."""

    def __init__(self, query: Query, evidence: Evidence) -> None:
        self.evidence, self._query, self._index = evidence, query, (index := _index(evidence))
        self.own, self.around = query.own & index.names, query.around & index.names
        # A name that a source has in its title is said of each of its passages.
        self.whose = {stem(name) for name in self.own if name in index.title or name in index.owners}

    # Made on demand, since most sources are left out by their names alone.

    @cached_property
    def _words(self) -> list[str]:
        return [word for word in self._query.words if word not in self.whose] or self._query.words

    @cached_property
    def words(self) -> Scores:
        return self._share([word] for word in self._words)

    @cached_property
    def is_near(self) -> bool:
        return bool(self.words.max() >= _NEAR)

    def _share(self, wanted: Iterable[Iterable[Term]]) -> Scores:
        found, count = np.zeros(self._index.size, np.float32), 0
        for readings in wanted:
            count += 1
            if known := [term for term in readings if term in self._index.rows]:
                found += self._index.holds(known)
        return found / np.float32(count or 1)

    def is_about_another(self, other: Match, by_own: bool) -> bool:
        """Whether `other` has more of the claim's names, and this one has a subject of its own."""
        return (self.own < other.own if by_own else self.around < other.around) and self._stands_apart(other)

    def is_off_topic(self, other: Match) -> bool:
        """The same, by all the words of the claim's heading."""
        lacks = any(word in other._index.rows and word not in self._index.rows for word in self._query.topic)
        return lacks and self._stands_apart(other)

    def _stands_apart(self, other: Match) -> bool:
        return not (self._index.is_note and self._index.owners <= other._index.words)

    def scored(self, finder: Finder, asked: Scores) -> Candidate:
        index, query = self._index, self._query
        if finder.name not in index.vectors:
            index.vectors[finder.name] = finder.vectors(self.evidence)
        likeness = index.vectors[finder.name] @ asked
        figures = self._share(query.figures) if query.figures else self.words
        scores = 0.4 * likeness + 0.4 * self.words + 0.2 * figures + 0.15 * self._share([hint] for hint in query.hints)
        best = int(scores.argmax())
        named = 0.15 * len(self.own) / (len(query.own) or 1) + 0.1 * bool(self.around)
        is_close = self.words[best] >= _NEAR and likeness[best] >= _NEAR
        return Candidate(self, scores, float(scores[best]) + named, bool(is_close))

    def pick(self, scores: Scores) -> list[Passage]:
        """The best passage, and then those that have most of what it lacks."""
        index, rows = self._index, [int(scores.argmax())]
        words: list[Iterable[Term]] = [[word] for word in self._words]
        figures: list[Iterable[Term]] = list(self._query.figures)
        while len(rows) < min(PASSAGES, index.size):
            words, figures = ([one for one in lacks if not index.holds(one)[rows[-1]]] for lacks in (words, figures))
            if len(rows) == 1 and not figures and len(words) <= (1 - _ENOUGH) * len(self._words):
                break
            left = scores + 0.25 * self._share(words) + 0.3 * self._share(figures)
            left[rows] = -1
            if left.max() < _FLOOR:
                break
            rows.append(int(left.argmax()))
        passages = [Passage(self.evidence, *self.evidence.spans[row]) for row in rows]
        if rows[0] and rows[0] - 1 not in rows and PRONOUN.match(text_of(passages[0])):
            passages.insert(1, Passage(self.evidence, *self.evidence.spans[rows[0] - 1]))
        return passages


class Candidate:
    def __init__(self, match: Match, scores: Scores, score: float, is_close: bool) -> None:
        self._match, self._scores, self.score = match, scores, score
        self.name, self.is_near = match.evidence.name, match.is_near
        self._is_close = is_close

    def may_contradict(self, supporter: Candidate) -> bool:
        """Another trial's result does not contradict this one's."""
        return self._is_close and not self._match.is_off_topic(supporter._match)

    @cached_property
    def passages(self) -> list[Passage]:
        """The best first."""
        return self._match.pick(self._scores)


class Sources(NamedTuple):
    """What a report is checked against."""

    finder: Finder
    standing: Sequence[Evidence]
    withdrawn: Sequence[Evidence]

    def search(self, claim: Claim) -> list[Candidate]:
        """The best first. Where a source that the claim names speaks of the matter, those about others are left out.

        That holds after it is withdrawn, or Alder's fee would find its footnote in Birch's contract.
        """
        query = Query(claim)
        known = [Match(query, evidence) for evidence in (*self.standing, *self.withdrawn) if evidence.spans]
        gone = {evidence.name for evidence in self.withdrawn}
        for by_own in (False, True):
            homes = [home for home in known if (home.own if by_own else home.around) and home.is_near]
            # A sentence that says itself whose it is goes before its heading.
            known = [
                match
                for match in known
                if (match.whose and not by_own) or not any(match.is_about_another(home, by_own) for home in homes)
            ]
        matches = [match for match in known if match.evidence.name not in gone]
        asked = self.finder.vector(query.text) if matches else None
        found = [match.scored(self.finder, asked) for match in matches if asked is not None]
        return sorted((one for one in found if one.score >= _FLOOR), key=lambda one: (-one.score, one.name))


def names_of(evidence: Evidence, claim: Claim) -> list[str]:
    """The claim's names that the source has in its title or its opening, as the claim writes them."""
    index = _index(evidence)
    own = index.title | index.owners
    return list(dict.fromkeys(word for word in _CAPITAL.findall(f"{claim.before} {claim.text}") if word.lower() in own))
