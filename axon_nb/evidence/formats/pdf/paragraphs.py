"""From lines to paragraphs, which carry on across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from axon_nb.evidence.formats.pdf import columns, printed
from axon_nb.evidence.formats.pdf.lines import CHINESE, cells, is_item, is_lower, step
from axon_nb.evidence.formats.pdf.parts import Block, Line, Paragraph, Phrase, Printed, Table

_CLOSED = re.compile(r"[.!?:;。！？：；][\"'”’)\]」』]*\d{0,2}\Z")
_UNFINISHED = re.compile(
    r"(?:[,，、]|\w[-\xad]|\b(?:the|of|to|an?|in|by|for|with|and|or|not|no|than|any|shall|is|de|la|el|y|en|por))\Z"
)
_FIELD = re.compile(r"[A-Z][\w ./'-]{0,30}:(?: |\Z)")


def usual_step(pages: Iterable[list[Line]]) -> float:
    """How far one line of a paragraph is below another, as a multiple of the type size."""
    steps = Counter(
        round(step(above, line), 1)
        for lines in pages
        for above, line in pairwise(lines)
        if len(above[-1].words) > 3 and not _CLOSED.search(above[-1].words[-1].text) and is_lower(line[0].text)
    )
    return min(max(steps.most_common(1)[0][0], 1.2), 3.0) if steps else 1.4


def blocks(lines: list[Line], tables: list[Table], usual: float) -> list[Block]:
    """A page's paragraphs and tables, in the order of reading."""
    found: list[Block] = []
    for own, ruled in columns.regions(lines, tables):
        margin = max((line[-1].right for line in own), default=0)
        region: list[Block] = []
        for table in sorted(ruled, key=lambda table: table.rect.top):
            above = sum(line[0].base <= table.rect.top for line in own)
            region += [*_between_tables(own[:above], margin, usual), table]
            own = own[above:]
        carry_on(found, region + _between_tables(own, margin, usual))
    return found


def _mended(region: list[Block]) -> list[Block]:
    """With sentences whole that a gap has cut, as where a web page keeps the page breaks of its original."""
    mended = region[:1]
    for block in region[1:]:
        cut = mended[-1]
        if isinstance(cut, Paragraph) and isinstance(block, Paragraph) and _is_cut(cut, block):
            mended[-1] = Paragraph(cut.lines + block.lines, block.full)
        else:
            mended.append(block)
    return mended


def _is_cut(cut: Paragraph, rest: Paragraph) -> bool:
    before, text = cut.lines[-1][-1].text, rest.lines[0][0].text
    if len(cut.lines) == 1 and len(cut.lines[0]) == 1 and re.fullmatch(r"\(\w{1,4}\)|\d{1,2}\.", before):
        return not is_item(text)  # a clause's number, set a little above it
    unfinished = _UNFINISHED.search(before) and not re.search(r"(?:\b(?:and|or)|,)\Z", before)
    wordy = len(cut.lines) > 1 or _width(cut.lines[0]) >= 30
    return ((wordy and is_lower(text)) or bool(cut.full and unfinished)) and _resumes(cut, rest, [])


def _between_tables(lines: list[Line], margin: float, usual: float) -> list[Block]:
    found: list[Block] = []
    lines = [cells(line) for line in lines]
    for is_row, run in groupby(zip(lines, printed.rows_among(lines), strict=True), lambda pair: pair[1]):
        own = [line for line, _ in run]
        if is_row:
            found.append(Printed(own))
            continue
        breaks = [at for at in range(1, len(own)) if not _is_close(own[at - 1], own[at], usual)]
        for start, end in pairwise([0, *breaks, len(own)]):
            found += _paragraphs(own[start:end], margin)
    return printed.gathered(_mended(found))


def _is_close(above: Line, line: Line, usual: float) -> bool:
    distance = step(above, line)
    if _is_value(line) and len(above) == 1:  # under its label
        return distance < 4
    if not _same_size(above[-1].size, line[-1].size):
        return False
    runs_on = is_lower(line[0].text) and not _CLOSED.search(above[-1].text)
    return distance < (max(2.6, 1.25 * usual) if runs_on else 1.25 * usual)


def _is_value(line: Line) -> bool:
    return line[0].words[0].typed and not line[0].text.startswith(("[x]", "[ ]"))


def _same_size(one: float, other: float) -> bool:
    return abs(one - other) <= 0.12 * max(one, other)


def _paragraphs(lines: list[Line], margin: float) -> Iterator[Paragraph]:
    own_margin = max(line[-1].right for line in lines)
    start = 0
    for at, (above, line) in enumerate(pairwise(lines), 1):
        if not _continues(above, line, _is_full(above, line[0], own_margin, margin)):
            yield Paragraph(lines[start:at])
            start = at
    last = lines[-1]
    yield Paragraph(lines[start:], full=_width(last) >= 25 and margin - last[-1].right < 7 * last[-1].size)


def _width(line: Line) -> int:
    """In characters, of which a Chinese one counts for two."""
    return sum(len(text) + len(CHINESE.findall(text)) for text in (phrase.text for phrase in line))


def _is_full(line: Line, following: Phrase, own_margin: float, margin: float) -> bool:
    """Whether the next word would not have fitted on the line."""
    size, text = following.size, following.text
    needed = size * (2 if CHINESE.match(text) else 2 + 0.6 * len(text.partition(" ")[0]))
    width = _width(line)
    return (width >= 45 and own_margin - line[-1].right < needed + 0.1 * (own_margin - line[0].left)) or (
        width >= 20 and margin - line[-1].right < needed
    )


def _continues(above: Line, line: Line, full: bool) -> bool:
    before, text = above[-1].text, line[0].text
    if _is_value(line):
        return len(above) == 1 and not above[0].words[0].typed
    if any(word.typed for phrase in above for word in phrase.words) and not is_lower(text):
        return False
    if is_item(text):
        return full and not _starts_item(above[0], before, line[0])
    if _FIELD.match(text) and (_FIELD.match(above[0].text) or not full):
        return False
    if _UNFINISHED.search(before):
        return True
    if is_lower(text):
        return full or not _CLOSED.search(before)
    if above[-1].bold and not line[0].words[0].bold and len(above[-1].words) < 12 and not line[0].bold:
        return False  # a heading
    return full


def _starts_item(above: Phrase, before: str, phrase: Phrase) -> bool:
    """Whether a marker under a full line starts an item. "within thirty" over "(30) days" is no list."""
    if _CLOSED.search(before) or re.search(r"; (?:and|or)\Z", before) or not re.match(r"[\w(]", phrase.text):
        return True
    if _UNFINISHED.search(before) and not re.search(r"(?:\b(?:and|or)|,)\Z", before):
        return False
    return abs(phrase.left - above.left) > 1 if not is_item(above.text) else phrase.left <= above.left + 1


def carry_on(done: list[Block], following: list[Block]) -> None:
    """Add the blocks of the next column or page, and join the paragraph that the break has cut.

    What stands in between, such as a footnote or a letter's heading, moves to before or after it on its own page.
    """
    for back in range(1, min(len(done), 8) + 1):
        cut = done[-back]
        for ahead, rest in enumerate(following[:5]):
            if isinstance(cut, Paragraph) and isinstance(rest, Paragraph):
                between = [*done[len(done) - back + 1 :], *following[:ahead]]
                if _resumes(cut, rest, between):
                    del done[-back]
                    done += [Paragraph(cut.lines + rest.lines, rest.full), *following[:ahead], *following[ahead + 1 :]]
                    return
    done += following


def _resumes(cut: Paragraph, rest: Paragraph, between: list[Block]) -> bool:
    before, text = cut.lines[-1][-1].text, rest.lines[0][0].text
    if _CLOSED.search(before) or not _same_size(cut.size, rest.lines[0][-1].size):
        return False
    size = min(cut.size, rest.size)
    smaller = [isinstance(block, Paragraph) and block.size < 0.92 * size for block in between]
    if not all(
        small or not isinstance(b, Paragraph) or len(b.words) < 16 for small, b in zip(smaller, between, strict=True)
    ):
        return False
    wordy = len(cut.lines) > 1 or _width(cut.lines[0]) >= 30 or bool(_UNFINISHED.search(before))
    if is_lower(text):
        return wordy or not between
    if is_item(text):
        return all(smaller) and bool(re.match(r"\(\d+\) [a-z]|\d+\.\d+ [a-z]", text)) and wordy
    if not all(smaller) or _FIELD.match(text):
        return False
    if _UNFINISHED.search(before):
        return True
    heading = rest.lines[0][0].bold and not cut.lines[-1][-1].bold
    return wordy and not heading and (cut.full or (len(cut.lines) > 1 and before.rpartition(" ")[2].islower()))
