"""The text boxes and charts of slides and sheets, which share one markup."""

import re
from collections.abc import Iterator
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.marks import Run, marked
from axon_nb.evidence.formats.number_formats import formatted
from axon_nb.evidence.formats.numerals import numeral

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def paragraphs(element: Any) -> Iterator[str]:
    counts: dict[int, int] = {}
    for paragraph in element.iter(A + "p"):
        text = "\n".join(" ".join(line.split()) for line in marked(map(_run, paragraph)).split("\n")).strip()
        if not text:
            continue
        settings = paragraph.find(A + "pPr")
        level = 0 if settings is None else int(settings.get("lvl", 0))
        numbered = paragraph.find(f"{A}pPr/{A}buAutoNum")
        counts = {at: count for at, count in counts.items() if at < level or (at == level and numbered is not None)}
        if numbered is not None:
            counts[level] = counts.get(level, int(numbered.get("startAt", 1)) - 1) + 1
            text = f"{_label(counts[level], numbered.get('type'))} {text}"
        yield text


def _label(number: int, scheme: str) -> str:
    """`scheme` is such as "alphaLcParenR"."""
    written = numeral(number, _NUMERALS.get(scheme[:7], "decimal"))
    return next((form for end, form in _PUNCTUATION.items() if scheme.endswith(end)), "{}.").format(written)


def _run(part: Any) -> Run:
    if part.tag == A + "br":
        return Run("\n")
    if part.find(".//{*}oMath") is not None:
        return Run("[equation]")
    settings = part.find(A + "rPr")
    form = {} if settings is None else settings.attrib
    raised = bool(re.match("[1-9]", form.get("baseline", "")))
    return Run(part.findtext(A + "t", ""), form.get("strike", "noStrike") != "noStrike", raised)


def chart(root: Any) -> list[str]:
    """Its title, and the numbers that it draws, a row for each category. Nothing if it has saved none."""
    rows: list[str] = []
    for plot in root.iterfind("{*}chart/{*}plotArea/*"):
        lines: dict[tuple[int, str], list[tuple[str, str]]] = {}
        for series in plot.iterfind("{*}ser"):
            name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
            levels = _levels(series.find("{*}cat")) or _levels(series.find("{*}xVal"))
            for values in _levels(series.find("{*}val")) or _levels(series.find("{*}yVal")):
                for at, value in values.items():
                    lines.setdefault((at, _category(levels, at)), []).append((name, value))
        for (_, category), fields in sorted(lines.items()):
            rows += tables.record([("", category), *fields])
    titles = [" ".join(paragraphs(title)) for title in root.iterfind("{*}chart//{*}title")]  # an axis names the unit
    return [*filter(None, titles), *rows] if rows else []


def _category(levels: list[dict[int, str]], at: int) -> str:
    """The innermost level comes first. A group's name is saved at its first member."""
    groups = [level.get(max((start for start in level if start <= at), default=0), "") for level in levels[:0:-1]]
    return " ".join([*groups, *(level.get(at, "") for level in levels[:1])]).strip()


def _levels(data: Any) -> list[dict[int, str]]:
    """The saved values of a series or of its categories, by position."""
    levels: dict[Any, dict[int, str]] = {}
    for point in () if data is None else data.iter("{*}pt"):
        cache, text = point.getparent(), " ".join(point.findtext("{*}v", "").split())
        if "}num" in cache.tag and re.fullmatch(r"-?[\d.]+(?:[eE][-+]?\d+)?", text):
            form = point.get("formatCode") or cache.findtext("{*}formatCode") or "General"
            number = float(text)
            text = tables.show(from_excel(number)) if is_date_format(form) else formatted(number, form)
        levels.setdefault(cache, {})[int(point.get("idx"))] = text
    return list(levels.values())
