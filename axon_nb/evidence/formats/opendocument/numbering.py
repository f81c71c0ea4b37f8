"""The numbers of clauses and headings, which the file does not hold."""

import re
from dataclasses import dataclass, field
from typing import Any

from axon_nb.evidence.formats.numerals import numeral
from axon_nb.evidence.formats.spanned import whole_number

_STYLES = {"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_STYLES |= {"01, 02, 03, ...": "decimalZero", "一, 二, 三, ...": "chineseCounting"}


@dataclass
class Count:
    """How far a list has come at each level."""

    reached: dict[int, int] = field(default_factory=dict)

    def label(self, style: Any, depth: int, start: str | None) -> str:
        """That of the next item at this depth."""
        levels = {} if style is None else {whole_number(level, "level"): level for level in style}
        self.reached = {at: number for at, number in self.reached.items() if at <= depth}
        for at in range(1, depth + 1):
            if at not in self.reached:
                self.reached[at] = whole_number(levels.get(at, {}), "start-value")
            elif at == depth:
                self.reached[at] += 1
        if start:
            self.reached[depth] = int(start)
        if depth not in levels or levels[depth].get("num-format") is None:
            return "-"

        def written(at: int) -> str:
            kind = _STYLES.get(levels.get(at, {}).get("num-format", ""), "decimal")
            return numeral(self.reached.get(at, 1), kind) or ""

        level = levels[depth]
        if pattern := level.get("num-list-format"):
            return re.sub(r"%(\d+)%", lambda found: written(int(found[1])), pattern)
        shown = range(max(depth - whole_number(level, "display-levels"), 0) + 1, depth + 1)
        number = ".".join(filter(None, map(written, shown)))
        return f"{level.get('num-prefix', '')}{number}{level.get('num-suffix', '')}"
