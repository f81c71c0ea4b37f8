"""A number in full, with what its Excel format adds to its meaning: a currency, a unit, a scale or leading zeros.

The format's rounding and separators are left out, so that 840.456 is never quoted as 840.
"""

import operator
import re
from functools import lru_cache
from typing import NamedTuple

from axon_nb.evidence.formats.tables import show

_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]|[\\_*].|(?i:general)|(?<=[0#?.])[Ee][+-][0#]+|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?")
_SIGNS = str.maketrans("", "", "()-−+")


class _Section(NamedTuple):
    condition: tuple[str, float] | None
    before: str
    places: tuple[str, ...]  # from the first digit to the last
    after: str
    scale: float


def formatted(value: float, form: str) -> str:
    """Empty where the format hides the value."""
    sections = _sections(form)
    section = _chosen(sections, value)
    if not any(part.places or part.before for part in sections):
        return ""
    if value == 0 and not re.search(r"\w", "" if section.places and section.places[0] == "?" else section.before):
        section = sections[0] if sections[0].places else section  # accounts show a dash or nothing for zero
    if not section.places:
        return section.before.strip() if re.search(r"\w", section.before) else show(value)
    before, after = section.before, section.after
    digits = _digits(abs(value) if section.scale == 1 else abs(value) * section.scale, section.places)
    if value < 0:  # however the format shows it
        before, after = before.translate(_SIGNS), after.translate(_SIGNS)
    # A unit stands apart from its number, as "24 kg".
    space = " " if after[:1].isalpha() and len(after.strip()) > 1 else ""
    return " ".join(f"{'-' if value < 0 else ''}{before.lstrip()}{digits}{space}{after}".split())


def _chosen(sections: tuple[_Section, ...], value: float) -> _Section:
    usual = [(">=" if len(sections) == 2 else ">", 0.0), ("<", 0.0)]
    for section, otherwise in zip(sections[:-1], usual, strict=False):
        sign, limit = section.condition or otherwise
        if _COMPARE[sign](value, limit):
            return section
    return sections[-1]


def _digits(value: float, places: tuple[str, ...]) -> str:
    text = show(value)
    if not text.isdigit() or {".", ",", "/"} & set(places) or not set(places) & set(_DIGITS):
        return text
    # A code, such as 007 or 555-0123, fills its places from the right.
    left, filled = list(text), []
    for place in reversed(places):
        if place not in _DIGITS:
            filled.append(_literal(place) if left or "0" in places[: places.index(place)] else "")
        elif left or place == "0":
            filled.append(left.pop() if left else "0")
    return "".join([*left, *reversed(filled)])


@lru_cache(maxsize=1000)
def _sections(form: str) -> tuple[_Section, ...]:
    """For positive numbers, negative ones and zero. A fourth is for text."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(form or "General"):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    numeric = [part for part in parts[:3] if "@" not in part]
    return tuple(map(_section, numeric or [["General"]]))


def _section(tokens: list[str]) -> _Section:
    condition = next(((found[1], float(found[2])) for found in map(_CONDITION.fullmatch, tokens) if found), None)
    numeric = [at for at, token in enumerate(tokens) if token in _DIGITS or re.match(r"(?i)general|e[+-]", token)]
    if not numeric:
        return _Section(condition, "".join(map(_literal, tokens)), (), "", 1)
    start, end = numeric[0], numeric[-1] + 1
    if tokens[start - 1 : start] == ["."]:
        start -= 1
    places, scale = tokens[start:end], 100.0 if "%" in tokens else 1.0
    while tokens[end : end + 1] in ([","], ["."]):
        if tokens[end] == ",":  # each shows it in thousands
            scale /= 1000
        end += 1
    after = "".join(map(_literal, tokens[end:]))
    if scale < 1 and not re.match(r"\W*(?i:[kmbt]\b|mn|bn|mio|mil|thou|tsd|teur|万|千|百万)", after):
        scale = 1  # nothing in the cell says that it is in thousands, so it keeps its whole value
    after = re.sub(r"^/?\d+", "", after) if "/" in tokens else after  # a fraction's fixed denominator
    return _Section(condition, "".join(map(_literal, tokens[:start])), tuple(places), after, scale)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and a locale
        symbol = token[2:-1].partition("-")[0]
        return f"{symbol} " if symbol[-1:].isalpha() else symbol
    if token[0] in "[_*":  # a colour, a condition or padding
        return ""
    return token.strip('"') if token[0] == '"' else token[-1]
