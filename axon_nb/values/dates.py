"""Days of the calendar, as English text writes them."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
ORDINALS = (  # noqa: SIM905
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth twenty-first twenty-second twenty-third "
    "twenty-fourth twenty-fifth twenty-sixth twenty-seventh twenty-eighth twenty-ninth thirtieth thirty-first"
).split()
_GAP = r"[\s_]*"  # a form's blanks stay around what was typed into them
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|{'|'.join(name[:3] for name in _MONTHS)}|sept)(?![a-z])\.?"
_DAY = rf"(?P<day>\d\d?(?!\d)|{'|'.join(ORDINALS)})(?:{_GAP}\^?(?:st|nd|rd|th)(?![a-z]))?"
_YEAR = rf"{_GAP},?{_GAP}(?P<year>\d{{4}})(?!\d)"
_FORMS = [
    re.compile(rf"(?<![^\W_]){form}", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_MONTH}{_GAP}(?:the\s+)?{_DAY}{_YEAR}",
        rf"{_DAY}{_GAP}(?:day\s+)?(?:of)?{_GAP}{_MONTH}{_YEAR}",
        rf"(?P<day>\d\d?)-{_MONTH}-(?P<year>\d{{4}}|\d\d)(?!\d)",
    )
]
# With dots the year must be whole, since 1.2.10 is a clause or a version.
_NUMERIC = re.compile(r"(?<![\d/.-])(\d\d?)(?:([-/])(\d\d?)\2(\d{4}|\d\d)|\.(\d\d?)\.(\d{4}))(?![\d/-])")


class Written(NamedTuple):
    start: int
    end: int
    readings: tuple[str, ...]  # ISO days. 05/06/2014 has two, the month-first one first.


def dates_in(text: str) -> list[Written]:
    """In order. A month or a year alone is no day."""
    found: list[Written] = []
    for one in sorted(_candidates(text), key=lambda one: (one.start, -one.end)):
        if one.readings and not (found and one.start < found[-1].end):
            found.append(one)
    return found


def iso(value: object) -> str:
    """A date, or text that is one day and little else, as YYYY-MM-DD."""
    if isinstance(value, datetime.date):
        return value.isoformat()[:10]
    found = dates_in(value) if isinstance(value, str) else []
    if len(found) != 1 or len(str(value).strip()) - (found[0].end - found[0].start) > len("T00:00:00.000+00:00"):
        raise ValueError("expected a day of the calendar, written as YYYY-MM-DD")
    if len(found[0].readings) > 1:
        raise ValueError(f"that may be {' or '.join(found[0].readings)}; write it as YYYY-MM-DD")
    return found[0].readings[0]


def _candidates(text: str) -> Iterator[Written]:
    for form in _FORMS:
        for match in form.finditer(text):
            month, day = match["month"].lower(), match["day"].lower()
            number = int(month) if month.isdigit() else [name[:3] for name in _MONTHS].index(month[:3]) + 1
            yield Written(
                *match.span(), _day(match["year"], number, int(day) if day.isdigit() else ORDINALS.index(day) + 1)
            )
    for match in _NUMERIC.finditer(text):
        first, second, year = int(match[1]), int(match[3] or match[5]), match[4] or match[6]
        day_first = _day(year, second, first)
        month_first = () if match[6] and day_first else _day(year, first, second)  # dots are European
        yield Written(*match.span(), tuple(dict.fromkeys(month_first + day_first)))


def _day(year: str, month: int, day: int) -> tuple[str, ...]:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX reads two digits
    with suppress(ValueError):
        return (datetime.date(century + int(year), month, day).isoformat(),)
    return ()
