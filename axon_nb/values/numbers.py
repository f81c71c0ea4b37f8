"""Whether the numbers in a value occur in a text, however either writes them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from axon_nb.values.codec import leaves
from axon_nb.values.dates import ORDINALS, dates_in

_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%])[-−])?[$€£¥]?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*|(?<!\w)\.\d+)"
    r"(?: ?(?P<scale>%|(?:per ?cent|thousand|million|billion|millones|mil|bn|k|m)\b|[万亿千]))?",
    re.IGNORECASE,
)
# "ACTT-1" and "COVID-19" are names. A longer number after letters is a reference, which must be right.
NUMBERED_NAME = re.compile(r"\b([A-Z][A-Za-z]*[A-Z])[-‐‑–](\d\d?)\b(?![-.,/]\d)")
_SCALES = {
    **dict.fromkeys(("%", "percent", "per cent"), 0.01),
    **dict.fromkeys(("thousand", "k", "mil", "千"), 1e3),
    **dict.fromkeys(("million", "millones", "m"), 1e6),
    **dict.fromkeys(("billion", "bn"), 1e9),
    "万": 1e4,
    "亿": 1e8,
}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"  # noqa: E501
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {w: 20 + 10 * n for n, w in enumerate(_TENS.split())}
_BELOW_100 = (
    rf"(?:(?:{'|'.join(_TENS.split())})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])}))?|{'|'.join(_SMALL.split())})\b"
)
_BELOW_1000 = rf"{_BELOW_100}(?: hundred(?: (?:and )?{_BELOW_100})?)?"
IN_WORDS = rf"{_BELOW_1000}(?: thousand(?: (?:and )?{_BELOW_1000})?)?"
_IN_WORDS = re.compile(rf"\b({IN_WORDS})(?: (million|billion))?")
# "The second (2nd) anniversary" is a way to say two years.
ANNIVERSARY = re.compile(
    rf"(?<![\w-])(?:({'|'.join(ORDINALS)})|(\d\d?)\^?(?:st|nd|rd|th))(?:\s+\(\d\d?\^?\w*\))?(?:\s+year)?\s+anniversary",
    re.IGNORECASE,
)


def years_to(anniversary: re.Match[str]) -> int:
    return int(anniversary[2] or ORDINALS.index(anniversary[1].lower()) + 1)


def from_words(words: str) -> int:
    """The number that a match of `IN_WORDS` spells."""
    thousands, number = 0, 0
    for word in re.split("[- ]", words.lower()):
        if word == "thousand":
            thousands, number = number * 1000, 0
        else:
            number = number * 100 if word == "hundred" else number + _WORDS.get(word, 0)
    return thousands + number


def _readings(match: re.Match[str]) -> set[float]:
    """Each number that the digits could mean: 1,200 is 1200 in English and 1.2 in Spanish."""
    digits = re.sub("[ ']", "", match["digits"])
    found = set()
    for group, point in (",.", ".,"):
        g, p = re.escape(group), re.escape(point)
        if re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}({g}\d{{2,3}})*{g}\d{{3}})({p}\d+)?", digits):
            found.add(float(digits.replace(group, "").replace(point, ".")))
    # A date, a clause number, or a list without spaces.
    found = found or {float(part) for part in re.split("[.,]", digits)}
    if match["scale"]:
        found |= {number * _SCALES[match["scale"].lower()] for number in found}
    # A dash before a number may be a bullet.
    return found | {-number for number in found} if match["minus"] else found


def numbers_in(text: str) -> set[float]:
    text = unicodedata.normalize("NFKC", text)
    found = {number for match in _NUMBER.finditer(text) for number in _readings(match)}
    found |= {float(part) for spaced in re.findall(r"\d+(?: \d{3})+", text) for part in spaced.split()}
    found |= {years_to(match) for match in ANNIVERSARY.finditer(text)}
    for words, scale in _IN_WORDS.findall(" ".join(text.lower().split())):
        found |= {from_words(words), from_words(words) * _SCALES.get(scale, 1)}
        found |= {from_words(part) for part in words.split(" and ")}  # "between one hundred and twenty"
    return found


def claimed(value: Any) -> list[tuple[str, set[float]]]:
    """Each number in a value: as it is written, and what it could mean."""
    found: list[tuple[str, set[float]]] = []
    for leaf in leaves(value):
        if isinstance(leaf, str):
            words = NUMBERED_NAME.sub(r"\1", unicodedata.normalize("NFKC", leaf))
            found += [(m[0].strip(), _readings(m)) for m in _NUMBER.finditer(words)]
        elif isinstance(leaf, int | float) and not isinstance(leaf, bool):
            found.append((f"{leaf:.12g}", {float(leaf)}))
    return found


def unsupported(value: Any, texts: Iterable[str]) -> list[str]:
    """The numbers in a value that none of the texts has. A date is had in any spelling."""
    if not claimed(value):
        return []
    texts = list(texts)
    claims = claimed([_without_dates(leaf, texts) if isinstance(leaf, str) else leaf for leaf in leaves(value)])
    known = {number for text in texts for number in numbers_in(text)}
    return [
        written
        for written, readings in claims
        if readings.isdisjoint(known) and not any(math.isclose(a, b) for a in readings for b in known)
    ]


def _without_dates(claim: str, texts: list[str]) -> str:
    """The claim without the dates that the texts have too."""
    for date in reversed(dates_in(claim)):
        if any(day in date.readings for text in texts for stated in dates_in(text) for day in stated.readings):
            claim = claim[: date.start] + claim[date.end :]
    return claim
