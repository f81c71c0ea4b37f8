"""Whether the numbers and days that an answer gives are the ones that its passages state. No network runs here."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from axon_nb.models.reader import figures
from axon_nb.models.reader.amounts import MEASURE, OUT_OF, Amount, amounts_in
from axon_nb.models.reader.figures import Figure
from axon_nb.models.reader.question import Question, Sort
from axon_nb.models.reader.texts import CannotTell, NotFound, Text
from axon_nb.values import numbers
from axon_nb.values.dates import Written, dates_in

_ROUGHLY = re.compile(r"\b(about|around|approximately|roughly|nearly|almost|some) $|~$", re.IGNORECASE)
_FALLS = re.compile(r"\b(fell|fall|drop|declin|decreas|down|reduc|lower|less|los[st]|negative|deficit)", re.IGNORECASE)


class Stated(NamedTuple):
    """A figure of a passage that is the one given."""

    text: Text
    figure: Figure
    doubt: str = ""  # why it may not be

    @property
    def words(self) -> str:
        return self.text.words[self.figure.start : self.figure.end]


def of_value(question: Question, value: float | str, texts: Sequence[Text]) -> Iterator[Stated]:
    """Where the texts have this number or ISO day, in the form that the question asks for."""
    for text in figures.pieces(texts):
        for figure in figures.fitting(question, text):
            if isinstance(figure, Written):
                if value in figure.readings:
                    yield _day(text, figure, str(value), texts)
            elif not isinstance(value, str) and _is_value(question, figure, value):
                # The sign is settled, whichever way brackets or a word gave it.
                plain = figure._replace(bracketed=False, lost=False, doubt=_doubt(figure))
                try:
                    figures.number_for(question, plain, text)
                except CannotTell as doubt:
                    if not (question.unit and figure.unit and figure.unit != question.unit):
                        yield Stated(text, figure, str(doubt))
                except NotFound:
                    continue
                else:
                    yield Stated(text, figure)


def _doubt(amount: Amount) -> str:
    """Either side of "4/103" is stated. Which one is meant is for the network to say."""
    return "" if amount.doubt == OUT_OF else amount.doubt


def _is_value(question: Question, amount: Amount, value: float) -> bool:
    readings = {amount.number / question.scale}
    if amount.scale == 1 and question.scale > 1:
        readings.add(amount.number)  # its table's scale may be out of sight
    if amount.unit == "percent" and question.unit != "percent":
        readings.add(amount.number / 100)
    if amount.lost and not question.is_of_a_loss:
        readings = {-abs(reading) for reading in readings}
    elif amount.lost or (amount.bracketed and not question.may_be_negative):
        readings |= {-reading for reading in readings}
    given = Decimal(str(value)).normalize()
    step = Decimal(1).scaleb(min(int(given.as_tuple().exponent), 0))
    is_rounded = question.scale > 1 and abs(given) >= 10 * step
    return any(math.isclose(one, given) or (is_rounded and abs(one - given) * 2 <= step) for one in readings)


def _day(text: Text, date: Written, day: str, texts: Sequence[Text]) -> Stated:
    stated = Stated(text, date)
    try:
        read = figures.day_of(date, stated.words, texts)
    except CannotTell as doubt:
        return stated._replace(doubt=str(doubt))
    return stated if read == day else stated._replace(doubt=f"“{stated.words}” seems to be {read}.")


def of_claim(claim: str, texts: Sequence[Text]) -> Iterator[tuple[str, list[Stated] | None]]:
    """Each figure of a sentence, and where the texts state it. None for one that only names, as a year does."""
    pieces = figures.pieces(texts)
    sources = [text.passage.evidence.name for text in texts if text.passage]
    everything = [*(line for text in texts for line in (text.words, *text.above)), *sources]
    rest = claim
    given: list[Figure] = [*dates_in(claim), *amounts_in(claim)]
    for figure in sorted(given, key=lambda figure: -figure.start):
        words = claim[figure.start : figure.end]
        rest = f"{rest[: figure.start]} {rest[figure.end :]}"
        if isinstance(figure, Written):
            dates = [(text, date) for text in pieces for date in figures.days_of(text) if figures.agree(date, figure)]
            found = [
                Stated(text, date) if figure.readings[1:] else _day(text, date, figure.readings[0], texts)
                for text, date in dates
            ]
            names = any(figures.agree(date, figure) for line in everything for date in dates_in(line))
        elif words.lower() == "one":  # more often a pronoun
            continue
        else:
            found = [one for text in pieces for one in _same_amounts(claim, figure, text)]
            labels = [*(line for text in pieces for line in (text.words[: text.start], *text.above)), *sources]
            names = any(re.search(rf"(?<![\d.,]){re.escape(words)}(?![.,]?\d|%)", line) for line in labels)
            if figure.may_be_year and any(words in line for line in everything):
                found, names = [], True
        yield words, None if names and not found else found
    # What is left has digits only in names, such as INV-20931 or clause 4.2.1.
    yield from ((words, []) for words in numbers.unsupported(rest, everything))
    named = {name.groups() for line in everything for name in numbers.NUMBERED_NAME.finditer(line)}
    for name in numbers.NUMBERED_NAME.finditer(claim):  # "ACTT-2", where the texts have only "ACTT-1"
        if name.groups() not in named and any(letters == name[1] for letters, _ in named):
            yield name[0], []


def _same_amounts(claim: str, given: Amount, text: Text) -> Iterator[Stated]:
    is_rough = bool(_ROUGHLY.search(claim, 0, given.start))
    step = Decimal(1).scaleb(int(given.number.normalize().as_tuple().exponent)) if is_rough else given.step
    may_round = is_rough or (given.scale > 1 and abs(given.number) >= 10 * step)
    for amount in figures.amounts_of(text):
        if amount.doubt == figures.UNSCALED:
            amount = amount.times(given.scale)
        if abs(abs(amount.number) - abs(given.number)) * 2 > (step if may_round else 0):
            continue
        if not (_same_unit(given, amount) and _same_sign(claim, given, amount, text)):
            continue
        stated = Stated(text, amount)
        if _doubt(amount) and amount.doubt != given.doubt:
            stated = stated._replace(doubt=f"“{stated.words}” {amount.doubt}.")
        elif amount.bound and not (given.bound or Question.of(claim, Sort.TEXT).is_of_a_limit):
            stated = stated._replace(doubt=f"“{stated.words}” is only a bound.")
        yield stated


def _same_unit(given: Amount, amount: Amount) -> bool:
    if given.per and amount.per and given.per != amount.per and "each" not in (given.per, amount.per):
        return False
    if given.unit and amount.unit:
        return given.unit == amount.unit
    return MEASURE.get(given.unit or amount.unit or "") != "share"


def _same_sign(claim: str, given: Amount, amount: Amount, text: Text) -> bool:
    if given.number < 0:
        return amount.number < 0 or amount.lost or bool(_FALLS.search(text.words))
    if amount.number >= 0 and not amount.lost:
        return True
    return bool(_FALLS.search(claim)) or (amount.bracketed and not Question.of(claim, Sort.TEXT).may_be_negative)
