"""Numbers in English text, each with all that belongs to it. What is left over about one is its `doubt`.

price-parser and quantulum3 were tried. Both drop a sign or brackets, and neither says when it has not understood.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from axon_nb.values.dates import dates_in
from axon_nb.values.numbers import ANNIVERSARY, IN_WORDS, from_words, years_to

# By what they measure. Each unit's spellings are parted by "/", and the first is its name.
_MEASURES = {
    "time": "seconds/second/sec minutes/minute/min hours/hour/hr/hrs/h days/day weeks/week/wk months/month/mo "
    "years/year/yr/yrs/annum",
    "money": "euros/euro/eur/€ dollars/dollar/usd/$/us$ pounds/pound/gbp/£ yen/jpy/¥ francs/chf rupees/inr/₹ "
    "cents/cent/¢ pence/p cad/c$/ca$ aud/a$/au$ nzd/nz$ hkd/hk$ sgd/s$ brl/r$ yuan/cny/rmb sek nok dkk pln zar mxn",
    "mass": "tonnes/tonne/tons/ton/t/mt kilograms/kilogram/kilos/kilo/kg grams/gram/g milligrams/milligram/mg lb/lbs",
    "length": "kilometres/kilometre/kilometers/kilometer/km metres/metre/meters/meter centimetres/centimeters/cm "
    "millimetres/millimeters/mm miles/mile feet/foot/ft inches/inch",
    "volume": "litres/litre/liters/liter/l millilitres/milliliters/ml gallons/gallon",
    "data": "megabytes/mb gigabytes/gb terabytes/tb",
    "share": "percent/percentage/pct/% bps",
}
UNITS = {word: unit.split("/")[0] for units in _MEASURES.values() for unit in units.split() for word in unit.split("/")}
MEASURE = {unit.split("/")[0]: measure for measure, units in _MEASURES.items() for unit in units.split()}
SCALES = {"thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7, "billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "mn": 10**6, "mln": 10**6, "mio": 10**6, "bn": 10**9, "bln": 10**9, "tn": 10**12}
_MONEY_SCALES = {"m": 10**6, "mm": 10**6, "mil": 10**6, "b": 10**9, "t": 10**12}  # else they may be metres or tonnes
_ALL_SCALES = SCALES | _SHORT_SCALES | _MONEY_SCALES
PERIODS = {"hourly": "hours", "daily": "days", "weekly": "weeks", "monthly": "months", "quarterly": "quarter"}
PERIODS |= {"annual": "years", "annually": "years", "yearly": "years"}

_CODES = "USD|EUR|GBP|JPY|CHF|INR|CAD|AUD|NZD|HKD|SGD|BRL|CNY|RMB|SEK|NOK|DKK|PLN|ZAR|MXN"
_CURRENCY = rf"(?:\b(?:US|CA?|AU?|NZ|HK|S|R))?\$|[€£¥₹]|\b(?:{_CODES})"
_NUMBER = re.compile(
    rf"""(?P<open>\(\s?)?(?P<minus>(?<![\w%)])[-−–]|\b(?:minus|negative)\ )?
    (?:(?P<currency>{_CURRENCY})\s?(?P<inner>\(\s?)?(?P<inner_minus>[-−–])?|(?<![\w.,^])(?<![^\W\d][-‐‑])(?<![A-Z]–))
    (?:(?P<digits>\d{{1,3}}(?:[ '’]\d{{3}})+(?:[.,]\d+)?(?![\d,])|\d+(?:[.,]\d+)*+|\.\d+)(?!\d|st\b|nd\b|rd\b|th\b)
      |(?P<words>(?i:{IN_WORDS})))""",
    re.VERBOSE,
)
_REPEATED = re.compile(rf"\s?\((?:(\d[\d,]*)|({IN_WORDS}))\)", re.IGNORECASE)  # "thirty (30)"
_SCALE = re.compile(rf"[ -]?({'|'.join(_ALL_SCALES)})s?\b", re.IGNORECASE)
_CLOSE = re.compile(r"\s?\)")
_UNIT = re.compile(
    r"[\s-]?(?:(?:business|calendar|working|full|consecutive|metric|US) )?(per cent|[a-z]+\b|[%€$£¢])", re.I
)
_PER = re.compile(
    r"(?:\s+[a-z]+)??(?:\s*/\s*|\s+(?:per|an?|every)\s+)(?:metric |calendar )?([a-z]+)|\s+(each\b|\w+ly\b)", re.I
)
_RANGE = re.compile(r"\s?[-–—]\s?| (?:to|or|through) ")
_BOUND = re.compile(
    r"(?:[<>≤≥]=? ?|\b(?:(?:not? )?(?:more|less|fewer|greater) than|at (?:least|most)|up to|in excess of|over|under"
    r"|above|below) )$",
    re.IGNORECASE,
)
# What changes a number, and is not read: a fraction, a power, a sum, a sign behind it, or a rarer word for a scale.
_MORE_BEFORE = re.compile(r"(?:\d ?[/×^:]|\d [x*]|±|\b(?:half|quarter|point|of a)(?: a| an)?|\d e) ?$", re.I)
_MORE_AFTER = re.compile(
    r"[^\W_]|[/^:]\d|[+^]|[-−](?=\s|$)| ?[×x*] ?\d| \d+/\d| ?[½¼¾⅓⅔]| (?:CR|DR)\b"
    r"|[ -](?i:and (?:a|one|three)[ -](?:half|quarter)|hundred|dozen|grand|milliard|point|third|quarter|fifth|half"
    r"|basis point|kronor|kroner|pesos)"
)
_DOWN = re.compile(r"\b(?:loss|deficit|shortfall|lost)(?:e?s)?\b(?: \w+){0,5} \W*$", re.IGNORECASE)
OUT_OF = "is one side of a count out of a total"
_A_YEAR = re.compile(r"(?:19|20)\d\d")


class Amount(NamedTuple):
    start: int  # at its sign, bracket or bound, or at the start of its range
    end: int  # after its unit, if that is one we know
    number: Decimal
    unit: str | None = None
    per: str | None = None  # "tonnes" in "840 euros per tonne"
    scale: int = 1  # which `number` already has in it
    step: Decimal = Decimal(1)  # what its last digit is worth
    doubt: str = ""  # why `number` may not be all that it says
    bracketed: bool = False  # as accounts write what is negative, and also what is only taken off
    bound: bool = False  # "more than 500"
    lost: bool = False  # "a loss of 500"
    may_be_year: bool = False

    def times(self, scale: int) -> "Amount":
        return self._replace(number=self.number * scale, scale=scale, step=self.step * scale)


def amounts_in(text: str, *, alone: bool = False) -> list[Amount]:
    """In order. With `alone`, the text is a table's cell."""
    taken = [(date.start, date.end) for date in dates_in(text)] + [m.span() for m in ANNIVERSARY.finditer(text)]
    found: list[Amount] = []
    for match in _NUMBER.finditer(text):
        at = match.start("digits" if match["digits"] else "words")
        if any(start <= at < end for start, end in taken) or (found and at < found[-1].end):
            continue
        if amount := _amount(text, match, alone):
            found += _joined(text, found.pop(), amount) if found else [amount]
    found += [Amount(*match.span(), Decimal(years_to(match)), "years") for match in ANNIVERSARY.finditer(text)]
    return sorted(found, key=lambda amount: amount.start)


def _amount(text: str, match: re.Match[str], alone: bool) -> Amount | None:
    number = _digits(match["digits"]) if match["digits"] else Decimal(from_words(match["words"]))
    if number is None:
        return None
    end, doubt = match.end(), ""
    again = _REPEATED.match(text, end)
    if again and bool(again[1]) == bool(match["words"]):
        end = again.end()
        if number != (_digits(again[1]) if again[1] else from_words(again[2])):
            doubt = "gives two numbers"
    opened = bool(match["open"] or match["inner"])
    unit = UNITS.get((match["currency"] or "").lower())
    scale, unit, end, closed = _suffixes(text, end, unit, opened)
    start = match.end("open") if match["open"] and (match["inner"] or not closed) else match.start()
    bracketed = False
    if closed and (match["inner"] or (alone and not start)):
        bracketed = True
    elif closed and (unit == "percent" or re.search(r"[\d%] ?$", text[:start])) and not _follows_verb(text, start):
        start, end = match.end("open"), end - text.endswith(")", 0, end)  # an aside, as in "44 (12%)"
    elif closed and MEASURE.get(unit or "", "money") in ("money", "share"):
        doubt = "is in brackets, which may or may not make it negative"
    if _MORE_AFTER.match(text, end) or _MORE_BEFORE.search(text[max(start - 12, 0) : start]):
        doubt = OUT_OF if _is_out_of(text, start) else "is part of a form that the reader does not know"
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", match["digits"] or "") and scale == 1 and _may_be_thousands(text, unit):
        doubt = "may have a decimal point, or a point between thousands"
    bound = _BOUND.search(text, max(start - 20, 0), start)
    return Amount(
        start=bound.start() if bound else start,
        end=end,
        number=-number if bracketed or match["minus"] or match["inner_minus"] else number,
        unit=unit,
        per=_per(text, start, end),
        step=Decimal(1).scaleb(int(number.as_tuple().exponent)),
        doubt=doubt,
        bracketed=bracketed,
        bound=bool(bound),
        lost=bool(_DOWN.search(text, max(start - 60, 0), start) or re.match(r" (net )?(loss|deficit)", text[end:])),
        may_be_year=bool(_A_YEAR.fullmatch(text[start:end].strip("()"))),
    ).times(scale)


def _suffixes(text: str, end: int, unit: str | None, opened: bool) -> tuple[int, str | None, int, bool]:
    """The scale, the unit, where they end, and whether a bracket closed before, between or after them."""
    closed, scale = False, 1

    def close() -> None:
        nonlocal closed, end
        if opened and not closed and (bracket := _CLOSE.match(text, end)):
            closed, end = True, bracket.end()

    close()
    if word := _SCALE.match(text, end):
        after = _UNIT.match(text, word.end())
        is_money = unit or (after and MEASURE.get(UNITS.get(after[1].lower(), "")) == "money")
        if is_money or word[1].lower() not in _MONEY_SCALES:
            scale, end = _ALL_SCALES[word[1].lower()], word.end()
    close()
    after = _UNIT.match(text, end)
    named = UNITS.get(after[1].lower().replace(" ", "")) if after else None
    # In "$500 CAD" the code says which dollar.
    if after and named and (unit in (None, named) or (after[1].isupper() and MEASURE[named] == "money")):
        unit, end = named, after.end()
    close()
    return scale, unit, end, closed


def _is_out_of(text: str, at: int) -> bool:
    """ "4/103" may be a fraction or a day. Beside "3.9%" it is two counts."""
    for pair in re.finditer(r"(?<![\d/.])(\d{1,9})/([1-9]\d{0,8})(?![\d/])", text):
        if pair.start() <= at < pair.end():
            shares = re.findall(r"(\d+(?:\.\d+)?) ?%", text[max(pair.start() - 12, 0) : pair.end() + 20])
            return any(abs(100 * int(pair[1]) / int(pair[2]) - float(share)) <= 0.5 for share in shares)
    return False


def _follows_verb(text: str, at: int) -> bool:
    return bool(re.search(r"\b(is|was|were|are|of|at|to|by)\W*$", text[max(at - 8, 0) : at]))


def _may_be_thousands(text: str, unit: str | None) -> bool:
    return MEASURE.get(unit or "") == "money" or bool(re.search(r"\d,\d\d?\b(?!,)|\d\.\d{3}\.\d", text))


def _joined(text: str, first: Amount, second: Amount) -> list[Amount]:
    """Two amounts that are one: a range, or a sum such as "2 years and 6 months". Each then spans both."""
    between, before = text[first.end : second.start], text[max(first.start - 30, 0) : first.start].lower()
    measures = [MEASURE.get(one.unit or "") for one in (first, second)]
    if between == " and " and before.endswith("between "):
        doubt = "is a range"
    elif _RANGE.fullmatch(between) and (None in measures or measures[0] == measures[1]):
        if re.search(r"(?:rose|fell|grew|[a-z]{3}(?<!rang)(?<!vari)ed|up|down)(?: from| by)? $", before):
            return [first, second]  # a change
        doubt = "is a range"
    elif between in (" ", " and ") and measures[0] and measures[0] == measures[1] and first.unit != second.unit:
        doubt = "is in two units"
    elif between in (" ", " and ") and first.scale > second.scale and not first.unit:
        doubt = "is part of a form that the reader does not know"
    else:
        return [first, second]
    return [
        one._replace(start=first.start, end=second.end, unit=one.unit or second.unit, doubt=doubt)
        for one in (first, second)
    ]


def scale_in(text: str) -> int | None:
    """What a table's title or header says that its figures are in. None if it says nothing, and 0 if it says two."""
    words = "|".join(SCALES)
    found = re.findall(
        rf"(?<![\d.,] )(?<!\d)\b({words})s\b|(?:\bin|\(|{_CURRENCY}) ?({words}|{'|'.join(_SHORT_SCALES)})\b"
        rf"|(?:{_CURRENCY}) ?(m|mm|b)\b|(?<![\d,.])(?<!\d )['’]?(000)['’]?s?\b",
        text,
        re.IGNORECASE,
    )
    scales = {_ALL_SCALES.get("".join(groups).lower(), 1000) for groups in found}
    if len(scales) > 1:
        return 0
    return scales.pop() if scales else None


def unit_in(label: str) -> str | None:
    """What a label says that its figure is in, as in "Weight (kg)", "Term in years" or "% women"."""
    if re.search(r"\b(n|no\.?|number)\b.*\(%", label, re.IGNORECASE):  # a count, with its share beside it
        return None
    if re.search(r"(?<![\d ])\s*%|^%", label):
        return "percent"
    words = re.findall(r"(?:[(\[]|\bin |\bof )([a-z]{2,}|[$€£])(?=[)\],]| in |$| ?['’]?000|[mk]\b)", label.lower())
    return next((UNITS[word] for word in words if word in UNITS), None)


def _per(text: str, start: int, end: int) -> str | None:
    if match := _PER.match(text, end):
        word = (match[1] or match[2]).lower()
        if word == "each" or word in PERIODS:
            return PERIODS.get(word, word)
        if match[1] and (word in UNITS or not re.search(r"\ban?\s", match[0])):
            return unit_name(word)
    return period_in(" ".join(re.split(r"[\d,;.]", text[:start])[-1].split()[-5:]))  # "the monthly fee is"


def period_in(words: str) -> str | None:
    """What something is paid or counted for, as in "per tonne", "a month" or "weekly"."""
    words = words.lower()
    if per := re.search(r"\bper (?!cent\b)(?:metric )?(\w+)|\b(?:an?|each|every) (hour|day|week|month|year)\b", words):
        return unit_name(per[1] or per[2])
    return next((PERIODS[word] for word in re.findall(r"\w+", words) if word in PERIODS), None)


def unit_name(word: str) -> str:
    return UNITS.get(word, word.removesuffix("s"))


def _digits(written: str) -> Decimal | None:
    """As English writes them, or else as the Continent does. A clause number such as 1.2.3 is none."""
    digits = re.sub("[ '’]", "", written)
    if len(digits) > 24:
        return None
    if re.fullmatch(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?", digits):
        return Decimal(digits.replace(",", ""))
    if re.fullmatch(r"(\d+|\d{1,3}(\.\d{3})+)(,\d+)?", digits):
        return Decimal(digits.replace(".", "").replace(",", "."))
    return None
