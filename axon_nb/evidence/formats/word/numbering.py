"""Clause numbers. A Word file holds none: Word counts them as it draws, by the rules of ECMA-376, 17.9."""

import re
from typing import Any

from axon_nb.evidence.formats.marks import BOXES, TICKED, UNTICKED, symbol
from axon_nb.evidence.formats.numerals import numeral
from axon_nb.evidence.formats.word.styles import Styles
from axon_nb.evidence.formats.word.xml import W, child, is_on, value


class Numbering:
    def __init__(self, part: Any, styles: Styles) -> None:
        self._styles = styles
        self._schemes = {scheme.get(W + "abstractNumId"): scheme for scheme in part.iter(W + "abstractNum")}
        self._lists = {each.get(W + "numId"): each for each in part.iter(W + "num")}
        self._counts: dict[Any, dict[int, int]] = {}  # lists of one scheme count together
        self._begun: set[tuple[str, int]] = set()
        self.unknown: set[str] = set()  # the styles of numeral that were written as 1, 2, 3

    def label(self, paragraph: Any) -> str:
        """What stands before this paragraph. Ask once for each, in order."""
        id = self._styles.setting(paragraph, "numPr", "numId") or ""
        scheme = self._scheme(id)
        if scheme is None:
            return ""
        overrides = {int(each.get(W + "ilvl")): each for each in self._lists[id].iter(W + "lvlOverride")}
        levels = {
            int(level.get(W + "ilvl")): level for level in (*scheme.iter(W + "lvl"), *self._lists[id].iter(W + "lvl"))
        }
        depth = self._depth(paragraph, levels)
        if depth not in levels:
            return ""
        counts = self._counts.setdefault(scheme, {})
        for at in range(depth + 1):
            start = value(overrides.get(at), "startOverride")
            if start is not None and (id, at) not in self._begun:
                counts.pop(at, None)
            self._begun.add((id, at))
            if at not in counts:  # also a level that was skipped, as by 2.1.1 straight after 2
                counts[at] = int(start or value(levels.get(at), "start") or 0)
            elif at == depth:
                counts[at] += 1
        for at in [at for at in counts if at > depth]:
            if depth < int(value(levels.get(at), "lvlRestart") or at):
                del counts[at]
        return self._written(levels, depth, counts)

    def _scheme(self, id: str | None) -> Any:
        scheme = self._schemes.get(value(self._lists.get(id), "abstractNumId"))
        for style in self._styles.chain(value(scheme, "numStyleLink"))[:1]:  # the levels are those of a list style
            linked = self._lists.get(value(style, "pPr", "numPr", "numId"))
            return self._schemes.get(value(linked, "abstractNumId"))
        return scheme

    def _depth(self, paragraph: Any, levels: dict[int, Any]) -> int:
        if (own := value(paragraph, "pPr", "numPr", "ilvl")) is not None:
            return int(own)
        for style in self._styles.chain(value(paragraph, "pPr", "pStyle")):
            for depth, level in levels.items():
                if value(level, "pStyle") == style.get(W + "styleId"):
                    return depth
            if (inherited := value(style, "pPr", "numPr", "ilvl")) is not None:
                return int(inherited)
        return 0

    def _written(self, levels: dict[int, Any], depth: int, counts: dict[int, int]) -> str:
        level = levels[depth]
        pattern = value(level, "lvlText") or ""
        if _style(level) == "bullet":
            fonts = child(level, "rPr", "rFonts")
            shown = symbol(fonts.get(W + "ascii", ""), pattern[0]) if fonts is not None and pattern else None
            box = shown or pattern.translate(BOXES)
            return box if box in (TICKED, UNTICKED) else "-"

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            style = _style(levels.get(at))
            if is_on(value(level, "isLgl")) and style != "decimalZero":
                style = "decimal"
            if at not in counts or style == "bullet":
                return ""
            if (text := numeral(counts[at], style)) is None:
                self.unknown.add(style)
            return str(counts[at]) if text is None else text

        return re.sub(r"%([1-9])", number, pattern)


def _style(level: Any) -> str:
    formats = [] if level is None else [each.get(W + "val") for each in level.iter(W + "numFmt")]
    return str(formats[-1]) if formats else "decimal"  # the last is the fallback for a custom one
