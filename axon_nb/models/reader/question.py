"""What a question wants: the sort of value, its unit and scale, and the words that say which one."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from axon_nb.models.reader import english
from axon_nb.models.reader.amounts import MEASURE, PERIODS, SCALES, UNITS, period_in


class Sort(Enum):
    """What sort of span can be the answer."""

    TEXT = "text"
    LIST = "list"
    DAY = "day"
    EXTENT = "extent"  # a period or a length, with its unit
    NUMBER = "number"
    INTEGER = "integer"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# What some nouns are measured in. Any other noun may be measured in anything.
_DAYS = _set("date deadline")
EXTENTS = _set("duration period term length")
_PRICES = _set("price cost fee charge")
_MONEY = _PRICES | _set("rent salary wage revenue income profit budget deposit")
_SHARES = _set("percent percentage rate share proportion ratio margin")
# What may be below zero. Brackets around anything else, such as a payment, may only say that it is taken off.
_SIGNED = _set("income profit earning result balance change growth margin flow return equity net ebit ebitda eps")
_LOSSES = _set("loss deficit shortfall lose lost")
_LIMITS = _set("maximum minimum max min most least limit cap ceiling threshold within")
# Words that say nothing of which value is meant.
_LIGHT = english.SMALL_WORDS | english.QUESTION_WORDS
_LIGHT |= _set(
    "much many large big amount value figure company fiscal fy year end ended report reported earn there it group"
)
_LIGHT -= {"not", "other", "without", "before", "after"}
_FILLER = re.compile(r"\b(?:number|amount) of\b|['’]s\b|\btotal (?=[a-z])(?!for|in|with|of|amount|is |was )|(?<=\bfy)")
_SPELLINGS = {"no": "number", "nr": "number", "#": "number"}

_SCALE = "|".join(SCALES)
_IN_UNIT = re.compile(
    r",? (?:in |\((?:in )?)(?P<first>US dollars|[^\W\d]+|[$€£%])(?: (?:of )?(?P<second>US dollars|[^\W\d]+))?"
    r"(?:\)|(?=[?,]| in | for ))"
)


class Question(NamedTuple):
    text: str  # without the unit: asked for "the lead time in days", the reader would overlook one in weeks
    sort: Sort
    unit: str | None
    per: str | None
    scale: int
    counts: bool
    terms: frozenset[str]

    @staticmethod
    def of(text: str, sort: Sort, hint: str = "") -> Question:
        """`hint` is more that is known of the unit."""
        words = " ".join(re.findall(r"[^\W\d_]+|[%€$£(]", f"{text} {hint}".lower())).replace("us dollars", "dollars")
        named = re.findall(rf"(?:\b(?:in|many|of|what|(?:{_SCALE})s?)|\() (?=(\S+))", words)
        units = [UNITS[word] for word in named if word in UNITS and not (word.isalpha() and len(word) < 2)]
        units = [unit for unit in units if MEASURE[unit] != "time" or unit in words.split()]  # not "in week 4"
        scale = re.search(rf"(?:\bin|\(|many)(?: \S+)? ({_SCALE})s?\b", words)
        if sort not in (Sort.TEXT, Sort.LIST, Sort.DAY):
            text = _IN_UNIT.sub(lambda match: "" if _names_a_unit(match) else match[0], text)
        counts = bool(re.search(r"\b(how many|number (of|with|who))\b", words))
        wanted = SCALES[scale[1]] if scale else 1
        return Question(text, sort, units[-1] if units else None, period_in(words), wanted, counts, terms_of(text))

    @property
    def measures(self) -> set[str | None] | None:
        """What the answer's unit may measure, with None for having no unit. None if anything goes."""
        if self.unit:
            return {MEASURE[self.unit], None}
        if self.sort is Sort.EXTENT:
            return {"time", "length"} if re.search(r"\b(long|length)\b", self.text) else {"time"}
        if self.counts:
            return {None}
        if self.terms & _SHARES:
            return None
        if self.terms & _MONEY and not self.terms & {"change", "growth", "increase", "time", "notice", *EXTENTS}:
            return {"money", None}
        return {*MEASURE.values(), None} - {"share"} if self.sort is Sort.INTEGER or "amount" in self.text else None

    @property
    def stems(self) -> frozenset[str]:
        return stems_of(self.text)

    @property
    def specific(self) -> frozenset[str]:
        """Less the stems that only say what sort of figure is wanted, for which a text may have any word."""
        counted = re.findall(r"\b(?:how many|number of) (\w+)", self.text.lower()) or ["number"]
        named = self.stems - stems_of(" ".join([*EXTENTS, *_PRICES, *UNITS, *PERIODS, "long total"]))
        return named - stems_of(counted[0]) or named

    @property
    def numbers(self) -> frozenset[str]:
        return frozenset(term for term in self.terms if term.isdigit())

    @property
    def may_be_negative(self) -> bool:
        return bool(self.terms & _SIGNED) and not self.is_of_a_loss

    @property
    def is_of_a_loss(self) -> bool:
        return bool(self.terms & _LOSSES)

    @property
    def is_of_a_limit(self) -> bool:
        return bool(_LIMITS.intersection(english.words_of(self.text)))

    @property
    def is_of_any_price(self) -> bool:
        return bool(self.terms) and self.terms <= _PRICES

    @property
    def is_of_a_year(self) -> bool:
        return bool(re.search(r"\b(when|(what|which|the) (\w+ ){0,2}year)\b", self.text.lower()))


def sort_asked(question: str) -> Sort:
    """Where any text would fit the type, the question may still want a day or a period."""
    words = " ".join(english.words_of(question))
    head = english.asked_for(question)[-1:]
    if _DAYS.intersection(head) or re.match(r"(\w+ )?(what|which) (date|day)\b(?! format| of the week)", words):
        return Sort.DAY
    if EXTENTS.intersection(head) or re.match(r"(\w+ )?how long\b", words):
        return Sort.EXTENT
    return Sort.TEXT


def terms_of(text: str) -> frozenset[str]:
    """The words that tell one thing from another."""
    text = _FILLER.sub(" ", text.lower())
    words = (_SPELLINGS.get(word, word) for word in re.findall(r"[^\W_]+|#", text))
    return frozenset(singular(word) for word in words if word not in _LIGHT and singular(word) not in _LIGHT)


def stems_of(text: str) -> frozenset[str]:
    """Its terms, cut so that "randomised" meets "randomization"."""
    return frozenset(term[:5] for term in terms_of(text))


def singular(word: str) -> str:
    return re.sub(r"(?<=\w\w[^s])s$", "", re.sub(r"ies$", "y", word))


def _names_a_unit(match: re.Match[str]) -> bool:
    words = [word.lower().removeprefix("us ") for word in match.groups() if word]
    return all(word in UNITS or word.removesuffix("s") in SCALES for word in words)
