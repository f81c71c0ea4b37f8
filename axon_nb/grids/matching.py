"""Whether an answer is the gold value, however either is written."""

from __future__ import annotations

import datetime
import itertools
import math
import re
import unicodedata
from typing import Any

from axon_nb.values import codec
from axon_nb.values.dates import dates_in
from axon_nb.values.numbers import numbers_in

SHORT = 60  # characters; a longer answer that holds the gold value may hold anything else too
_TRUTHS = {"yes": True, "true": True, "y": True, "1": True, "no": False, "false": False, "n": False, "0": False}
_DENIALS = {"no", "not", "non", "never", "neither", "nor", "without", "except", "or"}
_ANOTHER_PLACE = {"north", "south", "east", "west", "northern", "new"}  # West Virginia is not Virginia
_UNITS = {"hours", "days", "weeks", "months", "years"}
_DAY_ZERO = datetime.date(1899, 12, 30)
_THOUSANDS = re.compile(r"(?<=\d)[ \xa0\u202f\u2009'’](?=\d{3}(?!\d))")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d+)?[eE][-+]?\d{1,2}")
_NEGATIVE = re.compile(r"[$€£¥]? ?\(([$€£¥]?[\d.,]+)\)|([\d.,]*\d)-")  # as accounts write it
_TWO_PART = r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty-(?:one|two|three|four|five|six|seven|eight|nine)\b"
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|{_TWO_PART}|[^\W\d_]+|[%$€£¥]|(?<!\w)-(?=\d)")


def words(text: str) -> list[str]:
    """So that "Two (2) Years" and "2 year" are the same."""
    found = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word[0].isdigit():
            word = re.sub(r",(?=\d{3}(?!\d))", "", word)
            word = word.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", word) else word
        elif numbers := numbers_in(word):
            word = f"{max(numbers):g}"
        found.append(word.removesuffix("s") if word in _UNITS else word)
    return [word for word, _ in itertools.groupby(found)]


def _holds(text: list[str], part: list[str]) -> bool:
    starts = [at for at in range(len(text)) if part and text[at : at + len(part)] == part]
    return any(at == 0 or text[at - 1] not in _ANOTHER_PLACE for at in starts)


def _day(gold: Any) -> set[str]:
    """The days that a value could mean, if it is one date and no more."""
    if isinstance(gold, datetime.date):
        return {gold.isoformat()[:10]}
    found = dates_in(gold) if isinstance(gold, str) else []
    whole = len(found) == 1 and found[0].end - found[0].start == len(gold.strip())
    return set(found[0].readings) if whole else set()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _amounts(value: Any) -> set[float]:
    """What a number, or a text that holds only one, could mean."""
    if _is_number(value):
        return {value}
    text = _THOUSANDS.sub("", codec.as_text(value).strip()).replace("−", "-")
    if _SCIENTIFIC.fullmatch(text):
        return {float(text.replace(",", "."))}
    if negative := _NEGATIVE.fullmatch(text):
        return {-number for number in _amounts(negative[1] or negative[2])}
    digits = [word for word in words(text) if word[0].isdigit()]
    if len(digits) != 1:
        return set()
    # `numbers_in` takes a dash for a bullet too, and so has both signs.
    return {number for number in numbers_in(text) if number <= 0 or "-" not in words(text)}


def matches(value: Any, gold: Any, *, exact: bool = False) -> bool:
    """With `exact`, as for a closed choice, an answer may not merely hold the gold value."""
    value, gold = codec.plain(value), gold if isinstance(gold, datetime.date) else codec.plain(gold)
    if isinstance(value, dict):
        if isinstance(gold, dict):
            return all(matches(value.get(key), part, exact=exact) for key, part in gold.items())
        return len(value) == 1 and matches(next(iter(value.values())), gold, exact=exact)
    if value is None or gold is None:
        return value is gold
    if isinstance(value, list):
        return _same_items(value, re.split(r"\s*[;|]\s*", gold) if isinstance(gold, str) else gold, exact)
    if isinstance(value, bool) or isinstance(gold, bool):
        return _truth(value) is not None and _truth(value) == _truth(gold)
    if re.fullmatch(r"[1-6]\d{4}", str(gold)) and re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
        gold = _DAY_ZERO + datetime.timedelta(int(gold))  # a spreadsheet's day that has lost its format
    if days := _day(gold):
        found = dates_in(str(value))
        return len(found) == 1 and len(str(value)) < SHORT and not days.isdisjoint(found[0].readings)
    if _is_number(value) or _is_number(gold):
        return any(math.isclose(a, b) for a in _amounts(value) for b in _amounts(gold))
    said, wanted = words(value), words(codec.as_text(gold))
    if said == wanted:
        return bool(said) or value.strip() == codec.as_text(gold).strip()
    return not exact and len(value) < SHORT and _holds(said, wanted) and not _DENIALS & (set(said) - set(wanted))


def _truth(value: Any) -> bool | None:
    return _TRUTHS.get(str(value).strip(" .").casefold().removesuffix(".0"))


def _same_items(items: list[Any], gold: Any, exact: bool) -> bool:
    gold = gold if isinstance(gold, list) else [gold]
    table = [[matches(item, wanted, exact=exact) for wanted in gold] for item in items]
    return len(items) == len(gold) and all(map(any, table)) and all(map(any, zip(*table, strict=True)))


def occurs(gold: Any, text: str) -> bool:
    """Whether a text states the gold value, in any spelling that `matches` knows."""
    if days := _day(gold):
        return any(not days.isdisjoint(found.readings) for found in dates_in(text))
    gold = codec.plain(gold)
    if _is_number(gold):
        return any(math.isclose(gold, number) for number in numbers_in(text))
    if isinstance(gold, list | dict):
        return all(occurs(leaf, text) for leaf in codec.leaves(gold) if leaf is not None)
    return _holds(words(text), words(str(gold)))
