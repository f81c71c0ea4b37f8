"""The order in which a person reads a page: down each column of prose in turn. Anything else is read across."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise
from statistics import mean

from axon_nb.evidence.formats.pdf.lines import MARKER, length, lines, step
from axon_nb.evidence.formats.pdf.parts import Line, Phrase, Table
from axon_nb.evidence.formats.spanned import is_amount

_MOST_TRIED = 12

Region = tuple[list[Line], list[Table]]


def regions(found: list[Line], tables: list[Table]) -> Iterator[Region]:
    """The parts of a page that each read from top to bottom, in order."""
    best = max(_splits(found, tables), key=partial(_rank, found), default=None)
    if best is None:
        yield found, tables
        return
    start, end, gutter = best
    top, bottom = found[start][0].base, found[end - 1][0].base
    inside = [phrase for line in found[start:end] for phrase in line]
    ceiling = found[start - 1][0].base if start else float("-inf")
    above = [t for t in tables if t.rect.top < (top if _crosses(t, gutter) else ceiling)]
    below = [t for t in tables if t.rect.top > bottom and (_crosses(t, gutter) or end < len(found))]
    beside = [table for table in tables if table not in above + below]
    yield from regions(found[:start], above)
    yield from regions(lines(p for p in inside if p.left < gutter), [t for t in beside if t.rect.left < gutter])
    yield from regions(lines(p for p in inside if p.left >= gutter), [t for t in beside if t.rect.left >= gutter])
    yield from regions(found[end:], below)


def _rank(found: list[Line], split: tuple[int, int, float]) -> tuple[float, ...]:
    start, end, gutter = split
    return sum(line[0].left < gutter <= line[-1].left for line in found[start:end]), -gutter, end - start


def _crosses(table: Table, gutter: float) -> bool:
    return table.rect.left < gutter < table.rect.right


def _splits(found: list[Line], tables: list[Table]) -> Iterator[tuple[int, int, float]]:
    """Each run of lines that is parted into columns of text: where it starts and ends, and its gutter."""
    margin = min((line[0].left for line in found), default=0)
    edges = Counter(
        round(p.left - 0.6 * p.size)  # clear of a quotation mark that hangs in the gutter
        for line in found
        for p in line
        if p.left > margin + 6 * p.size and length([p]) >= 3
    )
    for gutter, _ in edges.most_common(_MOST_TRIED):
        walls = [table.rect.top for table in tables if _crosses(table, gutter)]
        sections = [
            None if any(p.left < gutter < p.right for p in line) else sum(wall < line[0].base for wall in walls)
            for line in found
        ]
        for section, run in groupby(range(len(found)), sections.__getitem__):
            members = list(run)
            if section is not None and len(members) > 1:
                for start, end in _between_rows(found, members, gutter):
                    if _are_columns([phrase for line in found[start:end] for phrase in line], gutter):
                        yield start, end, gutter


def _between_rows(found: list[Line], members: list[int], gutter: float) -> Iterator[tuple[int, int]]:
    """What may be columns: each band between blank lines, and the stretches between bands that read across."""
    breaks = [at for at in members[1:] if step(found[at - 1], found[at]) > 1.8]
    start, end = members[0], members[-1] + 1
    for first, last in pairwise([start, *breaks, end]):
        band = [phrase for line in found[first:last] for phrase in line]
        headings = len(band) == 2 and band[0].bold and band[1].bold
        across = len({p.left < gutter for p in band}) == 2 and not headings and length(band) < 4 * len(band)
        # Below the columns may stand the next heading, or what would cut the sentence that leads from one to the next.
        below = first > start and all(line[-1].left < gutter for line in found[first:end])
        if below and ((end < len(found) and end - first < 3) or found[first - 1][0].text[-1].isalpha()):
            end = first
            break
        above = first == start and all(phrase.left < gutter for phrase in band)
        if above or (across and not any(_flows(lines(strip)) for strip in _strips(band))):  # a table, or authors
            yield start, first
            start = last
        elif breaks:
            yield first, last
    yield start, end


def _are_columns(found: list[Phrase], gutter: float) -> bool:
    left, right = [p for p in found if p.left < gutter], [p for p in found if p.left >= gutter]
    if not left or not right or right[0].base > left[-1].base + left[0].size:
        return False
    if right[-1].base < left[0].base - left[0].size:
        return False
    # Clause numbers belong to the text beside them. At the far right, 910.50 is a price.
    *others, last = _strips(found)
    strips = [lines(strip) for strip in others if not all(MARKER.fullmatch(p.text) for p in strip)] + [lines(last)]
    if len(strips) > 1 and all(map(_flows, strips)):
        return not _start_together(strips)
    # Beside prose may stand a figure or a table, if it is as wide and the file has one side before the other.
    if max(p.words[0].order for p in left) > min(p.words[0].order for p in right):
        return False
    widths = [max(p.right for p in side) - min(p.left for p in side) for side in (left, right)]
    values = [line[0].text for line in lines(right)]
    if min(widths) < 0.6 * max(widths) or sum(map(is_amount, values)) * 2 >= len(values):
        return False
    return any(len(side) > 3 and _flows(side) and _is_filled(side) for side in (lines(left), lines(right)))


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


def _flows(strip: list[Line]) -> bool:
    """Whether its lines carry on from each other, as prose does. In a script without capitals, any line may."""
    if len(strip) < 2 or (words := mean(map(length, strip))) < 3:
        return False
    carried = sum(line[0].text[0].isalpha() and not line[0].text[0].isupper() for line in strip[1:])
    return carried >= 0.3 * (len(strip) - 1) or (len(strip) > 7 and words > 5 and _is_filled(strip))


def _is_filled(strip: list[Line]) -> bool:
    """Whether most of its lines are one phrase that runs to the margin."""
    left, right = min(line[0].left for line in strip), max(line[-1].right for line in strip)
    return sum(line[-1].right - line[-1].left > 0.8 * (right - left) for line in strip) * 2 > len(strip)


def _start_together(strips: list[list[Line]]) -> bool:
    """Whether the file goes from side to side several times, a few lines at a time: a table of wrapped cells."""
    turns = sorted((line[0].words[0].order, side) for side, strip in enumerate(strips) for line in strip)
    runs = [len(list(run)) for _, run in groupby(side for _, side in turns)]
    return len(runs) >= 2 * len(strips) and mean(runs) > 1.5
