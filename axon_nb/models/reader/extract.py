"""The span that answers a question, among those that fit what is asked for."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from axon_nb.display import plural
from axon_nb.models.reader import english, networks
from axon_nb.models.reader.amounts import MEASURE, Amount, Wanted, amounts_in, wanted_by, without_unit
from axon_nb.models.reader.networks import Marked
from axon_nb.models.reader.texts import CannotTell, Found, NotFound, Text, is_much
from axon_nb.records import shorten
from axon_nb.values.dates import Written, dates_in
from axon_nb.values.numbers import ANNIVERSARY, years_to


class Sort(Enum):
    """What sort of span can be the answer."""

    TEXT = "text"
    LIST = "list"
    DAY = "day"
    DURATION = "duration"
    LENGTH = "length"
    NUMBER = "number"
    INTEGER = "integer"


# The least margin to answer on. A text holds few days, so being one is evidence already. It holds many periods.
LEAST_MARGIN = {Sort.DAY: -1.0, Sort.DURATION: 2.5}
USUAL_MARGIN = 0.0
LEAST_FOR_A_DOCUMENT = 4.0  # for its own term, where no sentence says that it ends: each period in it sounds alike
LEAST_IN_MUCH_TEXT = 1.5  # among many phrases, one is likelier to fit by chance
CLEAR_MARGIN = 7.0  # above it, a second reading changed no answer
LEAST_ENTAILMENT = 0.1

_SPAN = {Sort.TEXT: 30, Sort.LIST: 80}  # tokens at most
_MEASURED = {Sort.DURATION: "time", Sort.LENGTH: "length"}
_AROUND = 6  # tokens that the reader may mark on each side of a number or a day
_AMOUNTS = (Sort.DURATION, Sort.LENGTH, Sort.NUMBER, Sort.INTEGER)
_NEAR = 30  # characters
_THE_DOCUMENT = re.compile(r"this .+|the (\w+ )?(agreement|contract|nda)", re.IGNORECASE)
_RIVALS = 3
_HOPELESS = -11.0  # a margin
_ENDS_SURELY = 0.95
_ENDS = re.compile(r"\b(terminat|expir|end|laps|ceas|continu|remain|last|run|until|valid|force|effect)", re.I)
_AN_ANNIVERSARY = re.compile(rf"(?:\b(?:up)?on )?the {ANNIVERSARY.pattern} of", re.IGNORECASE)
_LIFETIME = re.compile(
    r"(?:how long|what) (?:is|was) the (?:\w+ )?(?:term|duration|length|life) of (.+)"
    r"|(?:for )?how long (?:does|did|will|is|was) (.+?) "
    r"(?:last|run|valid|(?:remain |be |stay )?in (?:force|effect))(?: for)?"
    r"|(?:how long|what) (?:is|was) (th(?:e|is) \w+?)(?:['’]s)? (?:term|duration)",
    re.IGNORECASE,
)


class _Bar(NamedTuple):
    margin: float
    entailment: float


_IN_LITTLE_TEXT, _FOR_AN_AMOUNT = _Bar(-5.0, 0.97), _Bar(-2.0, 0.985)


class Candidate(NamedTuple):
    margin: float
    text: int
    start: int
    end: int
    parsed: Amount | Written | None = None


def sort_asked(question: str) -> Sort:
    """Where any text would fit the type, the question may still want a day or a period."""
    words = " ".join(english.words_of(question))
    if re.match(r"(\w+ )?(what|which) (\w+ ){0,4}?date\b(?! format)", words):
        return Sort.DAY
    if re.match(r"(for )?how long\b|what (is|was) the (\w+ ){0,2}(duration|period|term)\b", words):
        return Sort.DURATION
    return Sort.TEXT


def extract(
    question: str, texts: Sequence[Text], sort: Sort, *, hint: str = "", as_written: bool = False, slack: float = 0.0
) -> Found:
    """`hint` is more that is known of the unit. With `as_written`, the value is the span's own words.

    `slack` lets through a margin that much too low.
    """
    wanted = wanted_by(f"{question} {hint}")
    if sort in _AMOUNTS:
        question = without_unit(question)
    thing = _lifetime_of(question) if sort is Sort.DURATION else None
    least = _least_margin(sort, thing, texts)
    second = _second_chance(sort, least, texts)
    floor = min(least - slack, second.margin) if second else least - slack
    best = _choose(question, texts, sort, wanted, floor, thing)
    text = texts[best.text]
    words = _plainly(best, text.words)
    if (
        second
        and sort in _AMOUNTS
        and english.names(question, text.words[max(best.start - _NEAR, 0) : best.end + _NEAR])
    ):
        least = min(least, USUAL_MARGIN)
    claim = english.statement(question, words)
    odds = networks.weigh(_with_context(texts, best.text), claim) if claim else None
    if second and odds and odds.entailment >= second.entailment:
        least = min(least, second.margin)
    if best.margin < least - slack:
        raise NotFound("")
    if sort in _SPAN and english.only_echoes(question, words):
        raise NotFound(f"The nearest is “{shorten(words, 60)}”, which only repeats the question.")
    if isinstance(best.parsed, Amount):
        _check_amount(best.parsed, wanted, words, as_written)
    scores = [f"{question} “{words}”, margin {best.margin:.1f}"]
    if odds:
        scores.append(f"{claim} Entailment {odds.entailment:.2f}")
        clear_day = sort is Sort.DAY and best.margin > 2 and odds.contradiction < 0.5
        if odds.entailment < LEAST_ENTAILMENT and not clear_day:
            raise NotFound(f"The nearest is “{shorten(words, 60)}”, which is said of something else.")
    return Found(
        value=words if as_written else _value(best, words, sort, wanted, texts),
        confidence=_confidence(best.margin, odds.entailment if odds else 0.0),
        cites=text.cite(best.start, best.end),
        grounds=[text],
        scores=scores,
        lead=best.margin - least,
        entailment=odds.entailment if odds else 1.0,
    )


def _least_margin(sort: Sort, thing: str | None, texts: Sequence[Text]) -> float:
    if thing and _THE_DOCUMENT.fullmatch(thing):
        return LEAST_FOR_A_DOCUMENT
    if sort in _SPAN and is_much(texts):
        return LEAST_IN_MUCH_TEXT
    return LEAST_MARGIN.get(sort, USUAL_MARGIN)


def _second_chance(sort: Sort, least: float, texts: Sequence[Text]) -> _Bar | None:
    """The reader is timid with a terse question. Where there is little to mistake, entailment may overrule it."""
    if least == LEAST_FOR_A_DOCUMENT or sort is Sort.LIST:
        return None
    if not is_much(texts):
        return _IN_LITTLE_TEXT
    return _FOR_AN_AMOUNT if sort in _AMOUNTS else None


def _confidence(margin: float, entailment: float) -> float:
    """From 0 to 1, for ranking. Entailment counts only above 0.95, since many wrong spans reach that."""
    assured = 2 * math.log(0.05 / max(1 - entailment, 1e-3)) if entailment > 0.95 else 0.0
    return round(1 / (1 + math.exp(-(margin + assured) / 3)), 3)


def _choose(
    question: str, texts: Sequence[Text], sort: Sort, wanted: Wanted, least: float, thing: str | None
) -> Candidate:
    """Read among its rivals, a passage shows whether it is the best. Read alone, whether it answers at all."""
    fitting = [list(_fitting(text.words, sort, wanted)) for text in texts]
    if sort not in _SPAN and not any(fitting):
        raise NotFound("")
    candidates = []
    for at, marked in enumerate(networks.mark(question, [text.words for text in texts])):
        if sort in _SPAN:
            candidates += _best_span(marked, at, texts[at].words, _SPAN[sort])
        for start, end, parsed in fitting[at]:
            candidates.append(Candidate(_margin(marked, start, end, fitting[at]), at, start, end, parsed))
    candidates.sort(key=lambda one: -one.margin)
    if thing and (ending := _ending(thing, candidates, texts)):
        return ending._replace(margin=max(ending.margin, LEAST_FOR_A_DOCUMENT))
    rivals = candidates[:_RIVALS]
    if rivals and rivals[0].margin < CLEAR_MARGIN and len(texts) > 1:
        hopeful = [one for one in rivals if one.margin > max(rivals[0].margin - 6, least - 8)]
        rivals = []
        for one in hopeful:
            (alone,) = networks.mark(question, [texts[one.text].words])
            again = _margin(alone, one.start, one.end, fitting[one.text])
            rivals.append(one._replace(margin=(one.margin + again) / 2))
    best = max(rivals, key=lambda one: one.margin, default=None)
    if best is None or best.margin < least:
        raise NotFound("")
    return best


def _lifetime_of(question: str) -> str | None:
    """The thing, if the question is how long it lasts."""
    match = _LIFETIME.fullmatch(question.rstrip("?"))
    return match[1] or match[2] or match[3] if match else None


def _ending(thing: str, candidates: Sequence[Candidate], texts: Sequence[Text]) -> Candidate | None:
    """A text says when a thing ends more often than how long it is, and the reader does not see that they are one."""
    worded = [one for one in candidates if one.margin > _HOPELESS and _ENDS.search(texts[one.text].words)]
    for one in worded[:_RIVALS]:
        text = texts[one.text].words
        claim = f"{thing[0].upper()}{thing[1:]} ends after {_plainly(one, text)}."
        text = _AN_ANNIVERSARY.sub(lambda match: f"{plural(years_to(match), 'year')} after", text)
        if networks.weigh(text, claim).entailment >= _ENDS_SURELY:
            return one
    return None


def _plainly(candidate: Candidate, text: str) -> str:
    words = text[candidate.start : candidate.end]
    if isinstance(candidate.parsed, Amount) and ANNIVERSARY.fullmatch(words):
        return plural(int(candidate.parsed.number), "year")
    return words


Fitting = tuple[int, int, Amount | Written]


def _fitting(text: str, sort: Sort, wanted: Wanted) -> Iterator[Fitting]:
    if sort is Sort.DAY:
        yield from ((date.start, date.end, date) for date in dates_in(text))
    elif sort not in _SPAN:
        measure = _MEASURED.get(sort) or MEASURE.get(wanted.unit or "")
        for amount in amounts_in(text):
            if sort in _MEASURED and not amount.unit:
                continue
            if measure and amount.unit and MEASURE[amount.unit] != measure:
                continue
            yield amount.start, amount.end, amount


def _best_span(marked: Marked, at: int, text: str, longest: int) -> list[Candidate]:
    if not marked.starts:
        return []
    margins = np.where(np.triu(np.ones(marked.margins.shape, bool), longest), -np.inf, marked.margins)
    first, last = np.unravel_index(margins.argmax(), margins.shape)
    start, end = marked.starts[first], marked.ends[last]
    # The reader marks pieces of words, and may leave a bracket open.
    while start and text[start - 1].isalnum() and text[start : start + 1].isalnum():
        start -= 1
    while end < len(text) and text[end].isalnum() and text[end - 1].isalnum():
        end += 1
    if text.count("(", start, end) > text.count(")", start, end) and text[end : end + 1] == ")":
        end += 1
    words = re.search(r"[^\s,;:.“”\"*#|](?:.*[^\s,;:.“”\"*|])?", text[start:end])
    if not words or not any(map(str.isalnum, words[0])):
        return []
    return [Candidate(float(margins[first, last]), at, start + words.start(), start + words.end())]


def _margin(marked: Marked, start: int, end: int, others: Sequence[Fitting]) -> float:
    """Of the best span that overlaps these characters, and reaches no other candidate."""
    first, last = marked.tokens(start, end)
    low, high = max(first - _AROUND, 0), last + _AROUND
    for other_start, other_end, _ in others:
        if other_end <= start:
            low = max(low, marked.tokens(other_start, other_end)[1] + 1)
        elif other_start >= end:
            high = min(high, marked.tokens(other_start, other_end)[0] - 1)
    return float(marked.margins[low : last + 1, first : high + 1].max(initial=-np.inf))


def _with_context(texts: Sequence[Text], at: int) -> str:
    """A short sentence seldom names its subject, so those before it go with it."""
    first = at
    while first and sum(len(text.words) for text in texts[first - 1 : at + 1]) < 300:
        first -= 1
    return " ".join(text.words for text in texts[first : at + 1])


def _check_amount(amount: Amount, wanted: Wanted, words: str, as_written: bool) -> None:
    if wanted.per and amount.per not in (None, wanted.per) and (amount.per != "each" or wanted.per in MEASURE):
        raise NotFound(f"The nearest is “{words}”, which is not per {wanted.per.removesuffix('s')}.")
    if amount.in_range:
        raise CannotTell(f"“{words}” is one end of a range.")
    if not as_written and wanted.unit and amount.unit not in (None, wanted.unit):
        raise CannotTell(f"It is stated as “{words}”, not in {wanted.unit}, and the reader does not convert.")


def _value(best: Candidate, words: str, sort: Sort, wanted: Wanted, texts: Sequence[Text]) -> Any:
    if isinstance(best.parsed, Written):
        return _day(best.parsed, words, " ".join(text.words for text in texts))
    if best.parsed is None:
        return words
    number = best.parsed.number
    if number >= wanted.scale:  # a smaller one comes from a table that is in millions already
        number /= wanted.scale
    if sort is Sort.INTEGER and number % 1:
        raise CannotTell(f"“{words}” is not a whole number.")
    return float(number) if number % 1 else int(number)


def _day(date: Written, words: str, around: str) -> str:
    """5/6/2014 is read as the other dates around it are, or else as its country would."""
    if len(date.readings) == 1:
        return date.readings[0]
    month_first = bool(re.search(r"\b(0?\d|1[0-2])/(1[3-9]|[23]\d)/\d\d", around))
    day_first = bool(re.search(r"\b(1[3-9]|[23]\d)/(0?\d|1[0-2])/\d\d", around))
    if not (month_first or day_first):
        month_first = bool(re.search(r"\b(State of [A-Z]|United States|U\.S\.|USD\b)", around))
        day_first = bool(re.search(r"[£€]|\b(England|United Kingdom|EUR|GBP|euros)\b", around))
    if month_first == day_first:
        raise CannotTell(f"“{words}” may be {' or '.join(date.readings)}.")
    return date.readings[day_first]
