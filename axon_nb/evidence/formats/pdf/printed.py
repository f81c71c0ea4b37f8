"""Lines that are kept as printed: telling them from prose, and spacing their cells as the page does."""

import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from axon_nb.evidence.formats.pdf.lines import is_lower, length, step
from axon_nb.evidence.formats.pdf.parts import Block, Line, Paragraph, Phrase, Printed, Table

_WIDE = 2.5  # of the type size: no space between two words is stretched so far
_APART = 3  # spaces between cells, since typists put two after a full stop
_LEADER = re.compile(r"\. ?\. ?\. ?\. ?[^\w.]*\d[\W\d]*\Z")
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*|\W*[-–—]")


def rows_among(lines: list[Line]) -> list[bool]:
    """For each line, whether it is cells side by side, and not running text."""
    margin = max((line[-1].right for line in lines), default=0)
    found = []
    for above, line, below in zip([None, *lines], lines, [*lines[1:], None], strict=False):
        near = [other for other in (above, below) if other and abs(step(line, other)) < 3]
        if len(line) == 1:  # a value may stand half a line from its label, or at the end of a row of dots
            beside = any(abs(step(line, other)) < 0.9 and not _overlap(line[0], other) for other in near)
            found.append(beside or bool(_LEADER.search(line[0].text)))
        elif _is_prose(above, line, below, margin):
            found.append(False)
        else:
            found.append(_is_plainly_a_row(line) or any(_aligned(line, other) for other in near))
    return found


def _overlap(phrase: Phrase, line: Line) -> int:
    """How many cells of the line it stands over or under."""
    return sum(phrase.left < other.right and other.left < phrase.right for other in line)


def _aligned(line: Line, other: Line) -> bool:
    """Whether two lines have their narrow gaps in the same places. Those of prose meet by chance now and then."""
    terse = length(line) < 3 * len(line) and length(other) < 3 * len(other)
    same = all(_overlap(phrase, line) < 2 for phrase in other) and all(_overlap(phrase, other) < 2 for phrase in line)
    return len(other) > 1 and same and (terse or _is_plainly_a_row(other))


def _is_plainly_a_row(line: Line) -> bool:
    wide = any(right.left - left.right > _WIDE * left.size for left, right in pairwise(line))
    return wide or bool(_FIGURE.fullmatch(line[-1].text)) or any(phrase.words[0].typed for phrase in line)


def _is_prose(above: Line | None, line: Line, below: Line | None, margin: float) -> bool:
    """Whether a line with a gap is part of a paragraph: a clause beside its heading, or a sentence with a blank."""
    last = line[-1]
    if any(word.typed for phrase in line for word in phrase.words):
        plain = [phrase for phrase in line if not phrase.words[0].typed]
        return length(plain) > 4 * len(plain) or last.text == "." or (last in plain and is_lower(last.text))
    if _FIGURE.fullmatch(last.text) or length(line) < 8:
        return False
    if len(line) > 3 and all(phrase.text[0].isupper() for phrase in line):  # the names of columns
        return False
    spanned = above and len(above) == 1 and step(above, line) < 2.6 and _overlap(above[0], line) > 1
    if spanned and is_lower(line[0].text):
        return True
    if not below or len(below) > 1 or step(line, below) > 2.6 or margin - last.right > 10 * last.size:
        return False
    return _overlap(below[0], line) > 1 or (len(line) == 2 and length([last]) > 7 and _overlap(below[0], [last]) == 1)


def gathered(blocks: list[Block]) -> list[Block]:
    """With the lone lines that belong to printed rows among them: sections, wrapped cells, and names over columns."""
    done: list[Block] = []
    for block in blocks:
        if isinstance(block, Printed):
            rows = block.lines[:]
            while done and isinstance(above := done[-1], Paragraph) and _belongs(above, rows, done):
                block.lines[:0] = above.lines
                del done[-1]
        last = done[-1] if done else None
        if isinstance(last, Printed) and not isinstance(block, Table) and _carries_on(block, last.lines):
            last.lines += block.lines
        else:
            done.append(block)
    return done


def _keeps_to_a_column(paragraph: Paragraph, rows: list[Line]) -> bool:
    row = next((line for line in rows if len(line) > 1), rows[0])
    return all(len(line) == 1 and _overlap(line[0], row) < 2 for line in paragraph.lines)


def _belongs(paragraph: Paragraph, rows: list[Line], before: list[Block]) -> bool:
    """Whether it stands between rows, or over their values. `before` ends with it."""
    if paragraph.size > 1.15 * rows[0][-1].size:
        return False
    for block in reversed(before[-5:]):
        if isinstance(block, Printed):
            return True
        if isinstance(block, Table) or (len(block.lines) > 1 and not _keeps_to_a_column(block, rows)):
            break
    over_values = paragraph.lines[0][0].left > median(line[0].right for line in rows)
    return over_values and step(paragraph.lines[-1], rows[0]) < 4 and len(paragraph.lines) < 4


def _carries_on(paragraph: Paragraph | Printed, rows: list[Line]) -> bool:
    """Whether it is more rows, or the rest of a cell."""
    if isinstance(paragraph, Printed):
        return True
    first = paragraph.lines[0]
    indented = first[0].left > min(line[0].right for line in rows) or is_lower(first[0].text)
    return step(rows[-1], first) < 1.5 and indented and _keeps_to_a_column(paragraph, rows[::-1])


def continues(above: list[Line], below: list[Line]) -> bool:
    """Whether the lines that open a page have the columns of those that ended the page before."""
    widest = max(above[-10:], key=len)
    first = next((line for line in below if len(line) > 1), [])
    return len(first) == len(widest) and all(_overlap(a, [b]) for a, b in zip(first, widest, strict=True))


def spaced(lines: list[Line], text_of: Callable[[Phrase], str]) -> list[list[tuple[int, str]]]:
    """Each cell's text and the character at which it starts.

    Whatever stands clear to the right of a cell on the page, on any line, does so in the text. So a value never
    comes to stand under another column's header, and no more spaces are spent than that takes.
    """
    cells = [phrase for line in lines for phrase in line]
    texts = {phrase: text_of(phrase) for phrase in cells}
    before = {right: left for line in lines for left, right in pairwise(line)}
    lefts = {phrase: phrase.left for phrase in cells}
    for column in _columns(lines):  # whose cells start together, however they are aligned
        edge = max([min(p.left for p in column), *(before[p].right + 1 for p in column if p in before)])
        lefts |= {phrase: min(edge, phrase.left) for phrase in column if phrase in before}
    by_end = sorted(cells, key=lambda phrase: phrase.right)
    ends = [phrase.right for phrase in by_end]
    starts: dict[Phrase, int] = {}
    at = passed = 0
    for phrase in sorted(cells, key=lefts.__getitem__):
        clear = bisect_left(ends, lefts[phrase])
        for other in (*by_end[passed:clear], before.get(phrase)):
            if other in starts:
                at = max(at, starts[other] + len(texts[other]) + _APART)
        starts[phrase], passed = at, clear
    return [[(starts[phrase], texts[phrase]) for phrase in line] for line in lines]


def _columns(lines: list[Line]) -> list[Line]:
    """The cells that stand under each other, and under nothing else."""
    found: list[Line] = []
    growing: list[Line] = []
    for line in (line for line in lines if len(line) > 1):
        growing = [column for column in growing if _overlap(column[-1], line) < 2]
        for phrase in line:
            above = [column for column in growing if _overlap(phrase, column[-1:])]
            if len(above) == 1:
                above[0].append(phrase)
            elif not above:
                found.append([phrase])
                growing.append(found[-1])
    return found
