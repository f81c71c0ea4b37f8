"""The order in which a person reads a page: down each column in turn."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import mean

from axon_nb.evidence.formats.headers import is_number
from axon_nb.evidence.formats.pdf.lines import MARKER, Line, lines
from axon_nb.evidence.formats.pdf.parts import Phrase, Table
from axon_nb.evidence.sentences import CJK

_CHINESE = re.compile(f"[{CJK}]")
_MOST_TRIED = 12

Region = tuple[list[Line], list[Table]]


def regions(found: list[Line], tables: list[Table]) -> Iterator[Region]:
    """The parts of a page that each read from top to bottom, in order."""
    best = max(_splits(found, tables), key=lambda split: split[1] - split[0], default=None)
    if best is None:
        if found or tables:
            yield found, tables
        return
    start, end, gutter = best
    top, bottom = found[start][0].base, found[end - 1][0].base
    inside = [phrase for line in found[start:end] for phrase in line]
    above = [
        t for t in tables if t.rect.top < top and (_crosses(t, gutter) or (start and t.rect.top < _base(found, start)))
    ]
    below = [t for t in tables if t.rect.top > bottom and (_crosses(t, gutter) or end < len(found))]
    beside = [table for table in tables if not any(table is other for other in above + below)]
    yield from regions(found[:start], above)
    yield from regions(lines(p for p in inside if p.left < gutter), [t for t in beside if t.rect.left < gutter])
    yield from regions(lines(p for p in inside if p.left >= gutter), [t for t in beside if t.rect.left >= gutter])
    yield from regions(found[end:], below)


def _base(found: list[Line], start: int) -> float:
    return found[start - 1][0].base


def _crosses(table: Table, gutter: float) -> bool:
    return table.rect.left < gutter < table.rect.right


def _splits(found: list[Line], tables: list[Table]) -> Iterator[tuple[int, int, float]]:
    """Each run of lines that is parted into columns of text, and where its gutter is."""
    if len(found) < 2:
        return
    margin = min(line[0].left for line in found)
    edges = Counter(round(p.left) for line in found for p in line if p.left > margin + 6 * p.size)
    for edge, _ in edges.most_common(_MOST_TRIED):
        gutter = edge - 2.0
        walls = [table.rect.top for table in tables if _crosses(table, gutter)]
        sections = [
            None
            if any(p.left < gutter < p.right + 0.4 * p.size for p in line)
            else sum(w < line[0].base for w in walls)
            for line in found
        ]
        for section, run in groupby(range(len(found)), sections.__getitem__):
            members = list(run)
            if section is not None and len(members) > 1:
                start, end = _trimmed(found, members[0], members[-1] + 1, gutter)
                if _are_columns([phrase for line in found[start:end] for phrase in line], gutter):
                    yield start, end, gutter


def _trimmed(found: list[Line], start: int, end: int, gutter: float) -> tuple[int, int]:
    """Without a table above or below whose own gap lines up with the gutter, or a heading far below."""

    def is_row(line: Line) -> bool:
        return line[0].left < gutter < line[-1].left and len(line) > 2 and all(_length(p) < 4 for p in line)

    if end - start > 2 and is_row(found[start]) and is_row(found[start + 1]):
        while start < end and is_row(found[start]):
            start += 1
    if end - start > 2 and is_row(found[end - 1]) and is_row(found[end - 2]):
        while start < end and is_row(found[end - 1]):
            end -= 1
    for at in range(end - 1, start, -1):
        if found[at][-1].left > gutter:
            break
        if end < len(found) and end - at < 3 and found[at][0].base - found[at - 1][0].base > 1.8 * found[at][0].size:
            return start, at
    return start, end


def _length(phrase: Phrase) -> float:
    """In words."""
    text = phrase.text
    return text.count(" ") + 1 + len(_CHINESE.findall(text)) / 2


def _are_columns(found: list[Phrase], gutter: float) -> bool:
    left, right = [p for p in found if p.left < gutter], [p for p in found if p.left >= gutter]
    if not left or not right or min(p.base for p in right) > max(p.base for p in left) + left[0].size:
        return False
    if max(p.base for p in right) < min(p.base for p in left) - left[0].size:
        return False
    *others, last = _strips(found)
    if all(MARKER.fullmatch(phrase.text) for phrase in last):  # at the far right, 910.50 is a price
        return False
    # Clause numbers belong to the text beside them.
    strips = [lines(strip) for strip in others if not all(MARKER.fullmatch(phrase.text) for phrase in strip)]
    strips.append(lines(last))
    if len(strips) < 2:
        return False
    if all(map(_flows, strips)) and not _start_together(strips):
        return True
    # Short lines, as in two addresses, are told from a table only by the file having one side before the other.
    in_turn = max(p.words[0].order for p in left) < min(p.words[0].order for p in right)
    if not in_turn or any(phrase.words[0].typed for phrase in found) or any(map(_is_tabular, strips)):
        return False
    if len(strips) > 2 and min(map(len, strips)) < 2:  # a table's first row, under a line of text
        return False
    heights = [{round(line[0].base) for line in strip} for strip in strips]
    return any(one != other for one, other in pairwise(heights)) or all(_mean_length(s) >= 3 for s in strips)


def _strips(found: list[Phrase]) -> list[list[Phrase]]:
    """The phrases between each two gaps that run from top to bottom."""
    strips: list[list[Phrase]] = []
    reach = 0.0
    for phrase in sorted(found, key=lambda phrase: phrase.left):
        if not strips or phrase.left > reach + 0.6 * phrase.size:
            strips.append([])
            reach = phrase.right
        strips[-1].append(phrase)
        reach = max(reach, phrase.right)
    return strips


def _mean_length(strip: list[Line]) -> float:
    return mean(sum(map(_length, line)) for line in strip)


def _flows(strip: list[Line]) -> bool:
    """Whether its lines carry on from each other, as prose does."""
    carried = sum(line[0].text[0].islower() or bool(_CHINESE.match(line[0].text)) for line in strip[1:])
    return len(strip) > 1 and _mean_length(strip) >= 3 and carried >= 0.3 * (len(strip) - 1)


def _start_together(strips: list[list[Line]]) -> bool:
    """Whether the file goes from side to side several times, a few lines at a time: a table of wrapped cells."""
    turns = sorted((line[0].words[0].order, side) for side, strip in enumerate(strips) for line in strip)
    runs = [len(list(run)) for _, run in groupby(side for _, side in turns)]
    return len(runs) >= 2 * len(strips) and mean(runs) > 1.5


def _is_tabular(strip: list[Line]) -> bool:
    """Whether it is mostly numbers, or labels."""
    return sum(is_number(line[-1].text) or line[-1].text.endswith(":") for line in strip) * 2 >= len(strip)
