"""Numbers in English text, with their units."""

import re
from decimal import Decimal
from typing import NamedTuple

from axon_nb.values.dates import dates_in
from axon_nb.values.numbers import ANNIVERSARY, IN_WORDS, from_words, years_to

# By what they measure. Each unit's spellings are parted by "/", and the first is its name.
_MEASURES = {
    "time": "seconds/second/sec minutes/minute/min hours/hour/hr/hrs/h days/day weeks/week months/month/mo "
    "years/year/yr/yrs/annum/anniversary",
    "money": "euros/euro/eur/€ dollars/dollar/usd/$ pounds/pound/gbp/£ yen/jpy/¥ francs/chf cents/cent",
    "mass": "tonnes/tonne/tons/ton/t/mt kilograms/kilogram/kilos/kilo/kg grams/gram/g milligrams/milligram/mg",
    "length": "kilometres/kilometre/kilometers/kilometer/km metres/metre/meters/meter centimetres/centimeters/cm "
    "millimetres/millimeters/mm miles/mile feet/foot/ft inches/inch",
    "volume": "litres/litre/liters/liter/l millilitres/milliliters/ml gallons/gallon",
    "data": "megabytes/mb gigabytes/gb terabytes/tb",
    "share": "percent/percentage/pct/%",
}
UNITS = {word: unit.split("/")[0] for units in _MEASURES.values() for unit in units.split() for word in unit.split("/")}
MEASURE = {unit.split("/")[0]: measure for measure, units in _MEASURES.items() for unit in units.split()}
_SCALES = {
    "thousand": 10**3,
    "k": 10**3,
    "million": 10**6,
    "m": 10**6,
    "billion": 10**9,
    "bn": 10**9,
    "trillion": 10**12,
}
_PERIODS = {"hourly": "hours", "daily": "days", "weekly": "weeks", "monthly": "months", "annual": "years"}
_PERIODS |= {"annually": "years", "yearly": "years"}

_AMOUNT = re.compile(
    rf"""(?<![\w.,/])(?<![a-z]-)(?P<minus>(?<![\d%)])[-−])?(?P<currency>(?:US)?[$€£¥]\s?|(?:USD|EUR|GBP|CHF|JPY)\s?)?
    (?:(?P<digits>\d{{1,3}}(?:[ ']\d{{3}})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*|\.\d+)(?!\d|st\b|nd\b|rd\b|th\b)
      |(?P<words>{IN_WORDS}))
    (?:\s?\(\$?[\d.,]+%?\))?
    (?:\s?(?P<scale>thousand|[mb]illion|trillion|bn)\b|(?(currency)(?P<letter>[km])\b|(?!)))?""",
    re.IGNORECASE | re.VERBOSE,
)
_UNIT = re.compile(
    r"[\s)-]*(?:(?:business|calendar|working|full|consecutive|metric|US) )?(per cent|[a-z]+|[%€$£])", re.I
)
_PER = re.compile(
    r"(?:\s+[a-z]+)??(?:\s*/\s*|\s+(?:per|an?)\s+)(?:metric |calendar )?([a-z]+)|\s+(each\b|\w+ly\b)", re.I
)
_RANGE = re.compile(r"\s?[-–]\s?| (?:to|or) ")


class Amount(NamedTuple):
    start: int
    end: int  # after its unit, if that is one we know
    number: Decimal
    unit: str | None
    per: str | None  # "tonnes" in "840 euros per tonne"
    in_range: bool = False  # one end of "10 to 15"


class Wanted(NamedTuple):
    """What a question says of the amount that it asks for."""

    unit: str | None
    per: str | None
    scale: int


def amounts_in(text: str) -> list[Amount]:
    dates = dates_in(text)
    found: list[Amount] = []
    for match in _AMOUNT.finditer(text):
        number = _digits(match["digits"]) if match["digits"] else Decimal(from_words(match["words"]))
        if number is None or any(date.start <= match.start() < date.end for date in dates):
            continue
        number *= _SCALES.get((match["scale"] or match["letter"] or "").lower(), 1) * (-1 if match["minus"] else 1)
        unit, end = UNITS.get((match["currency"] or "").strip().lower().replace("us$", "$")), match.end()
        after = _UNIT.match(text, end)
        if after and (named := UNITS.get(after[1].lower().replace(" ", ""))) and unit in (None, named):
            unit, end = named, after.end()
        amount = Amount(match.start(), end, number, unit, _per(text, end))
        if found and _RANGE.fullmatch(text, found[-1].end, amount.start) and not _is_change(text, found[-1]):
            found[-1] = found[-1]._replace(in_range=True)
            amount = amount._replace(in_range=True)
        found.append(amount)
    for match in ANNIVERSARY.finditer(text):
        found = [amount for amount in found if not match.start() <= amount.start < match.end()]
        found.append(Amount(*match.span(), Decimal(years_to(match)), "years", None))
    return sorted(found, key=lambda amount: amount.start)


def wanted_by(question: str) -> Wanted:
    """From a question, with the words of its field's name after "in"."""
    words = " ".join(re.findall(r"[^\W\d_]+|[%€$£]", question.lower()))
    named = [UNITS[word] for word in re.findall(r"\b(?:in|many|of|what) (?=(\S+))", words) if word in UNITS]
    per = re.search(r"\bper (?!cent\b)(?:metric )?(\w+)|\ban? (hour|day|week|month|year)\b", words)
    period = next((_PERIODS[word] for word in words.split() if word in _PERIODS), None)
    scale = re.search(r"\bin (thousand|million|billion)s?\b", words)
    return Wanted(
        named[-1] if named else None, _name(per[1] or per[2]) if per else period, _SCALES[scale[1]] if scale else 1
    )


def without_unit(question: str) -> str:
    """Asked for "the lead time in days", the reader would overlook one that is stated in weeks."""
    match = re.fullmatch(r"(What .+?),? in (\w+)\?", question)
    return f"{match[1]}?" if match and match[2].lower() in UNITS else question


def _is_change(text: str, first: Amount) -> bool:
    return bool(re.search(r"(?:rose|fell|grew|ed|up|down) from $", text[: first.start]))


def _per(text: str, at: int) -> str | None:
    match = _PER.match(text, at)
    if not match:
        return None
    word = (match[1] or match[2]).lower()
    if match[2]:
        return "each" if word == "each" else _PERIODS.get(word)
    return _name(word) if word in UNITS or not re.search(r"\ban?\s", match[0]) else None


def _name(word: str) -> str:
    return UNITS.get(word, word.removesuffix("s"))


def _digits(written: str) -> Decimal | None:
    """As English writes them, or else as the Continent does. A clause number such as 1.2.3 is none."""
    digits = re.sub("[ ']", "", written)
    if len(digits) > 40:
        return None
    if re.fullmatch(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?", digits):
        return Decimal(digits.replace(",", ""))
    if re.fullmatch(r"(\d+|\d{1,3}(\.\d{3})+)(,\d+)?", digits):
        return Decimal(digits.replace(".", "").replace(",", "."))
    return None
