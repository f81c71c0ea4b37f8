"""From lines to paragraphs, which carry on across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from axon_nb.evidence.formats.headers import is_number
from axon_nb.evidence.formats.pdf import aligned, columns
from axon_nb.evidence.formats.pdf.lines import MARKER, Line, cells
from axon_nb.evidence.formats.pdf.parts import Block, Cell, Paragraph, Phrase, Table, Typed
from axon_nb.evidence.sentences import CJK

_CLOSED = re.compile(r"[.!?:;。！？：；][\"'”’)\]」』]*\d{0,2}\Z")
_UNFINISHED = re.compile(
    r"(?:[,，、]|\w[-\xad]|\b(?:the|of|to|an?|in|by|for|with|and|or|not|no|than|any|shall|is|de|la|el|y|en|por))\Z"
)
_LOWER = re.compile(r"[\"“‘(]?[^\W\d]")
_FIELD = re.compile(r"[A-Z][\w ./'-]{0,30}:(?: |\Z)")
_CHINESE = re.compile(f"[{CJK}]")
_CHINESE_ITEM = re.compile(r"第.{1,4}[条章节]|[（(]?[\d一二三四五六七八九十]{1,3}[）)、]")


def usual_step(pages: Iterable[list[Line]]) -> float:
    """How far one line of a paragraph is below another, as a multiple of the type size."""
    steps = Counter(
        round((line[0].base - above[0].base) / above[0].size, 1)
        for lines in pages
        for above, line in pairwise(lines)
        if len(above[-1].words) > 3 and not _CLOSED.search(above[-1].words[-1].text) and _is_lower(line[0].text)
    )
    return min(max(steps.most_common(1)[0][0], 1.2), 3.0) if steps else 1.4


def blocks(lines: list[Line], tables: list[Table], step: float) -> list[Block]:
    """A page's paragraphs and tables, in the order of reading."""
    found: list[Block] = []
    for own, ruled in columns.regions(lines, tables):
        margin = max((line[-1].right for line in own), default=0)
        waiting = sorted(ruled, key=lambda table: table.rect.top)
        region: list[Block] = []
        tops = [table.rect.top for table in waiting]
        for passed, between in groupby(own, lambda line: sum(top < line[0].base for top in tops)):  # noqa: B023
            while len(tops) - len(waiting) < passed:
                region.append(waiting.pop(0))
            region += _between_tables([cells(line) for line in between], margin, step)
        region += waiting
        carry_on(found, _mended(region), across_pages=False)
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
        return not _is_item(text)  # a clause's number, set a little above it
    unfinished = _UNFINISHED.search(before) and not re.search(r"(?:\b(?:and|or)|,)\Z", before)
    wordy = len(cut.lines) > 1 or _width(cut.lines[0]) >= 30
    return ((wordy and _is_lower(text)) or bool(cut.full and unfinished)) and _resumes(cut, rest, [])


def _between_tables(lines: list[Line], margin: float, step: float) -> Iterator[Block]:
    close: list[Line] = []
    for part in aligned.find_tables(lines):
        if close and (isinstance(part, Table) or not _is_close(close[-1], part, step)):
            yield from _paragraphs(close, margin)
            close = []
        if isinstance(part, Table):
            yield part
        else:
            close.append(part)
    yield from _paragraphs(close, margin)


def _is_close(above: Line, line: Line, step: float) -> bool:
    distance = (line[0].base - above[0].base) / above[-1].size
    if line[0].words[0].typed is Typed.VALUE and len(above) == 1:  # under its label
        return distance < 4
    if not _same_size(above[-1].size, line[-1].size):
        return False
    runs_on = _is_lower(line[0].text) and not _CLOSED.search(above[-1].text)
    return distance < (max(2.6, 1.25 * step) if runs_on else 1.25 * step)


def _same_size(one: float, other: float) -> bool:
    return abs(one - other) <= 0.12 * max(one, other)


def _is_lower(text: str) -> bool:
    start = _LOWER.match(text)
    return start is not None and text[start.end() - 1].islower() and not _is_item(text)


def _is_item(text: str) -> bool:
    return bool(MARKER.fullmatch(text.partition(" ")[0]) or text.startswith("[ ]") or _CHINESE_ITEM.match(text))


def _paragraphs(lines: list[Line], margin: float) -> Iterator[Paragraph]:
    if not lines:
        return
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
    return sum(len(text) + len(_CHINESE.findall(text)) for text in (phrase.text for phrase in line))


def _is_full(line: Line, following: Phrase, own_margin: float, margin: float) -> bool:
    """Whether the next word would not have fitted on the line."""
    size, text = following.size, following.text
    needed = size * (2 if _CHINESE.match(text) else 2 + 0.6 * len(text.partition(" ")[0]))
    width = _width(line)
    return (width >= 45 and own_margin - line[-1].right < needed + 0.1 * (own_margin - line[0].left)) or (
        width >= 20 and margin - line[-1].right < needed
    )


def _continues(above: Line, line: Line, full: bool) -> bool:
    before, text = above[-1].text, line[0].text
    if line[0].words[0].typed is Typed.VALUE:
        return len(above) == 1 and not above[0].words[0].typed
    if any(word.typed for phrase in above for word in phrase.words) and not _is_lower(text):
        return False
    if is_spread(line) and line[0].left < above[0].left - 3 * line[0].size:  # a table's row, under the end of a cell
        return False
    if _is_item(text):
        return full and not _starts_item(above[0], before, line[0])
    if _FIELD.match(text) and (_FIELD.match(above[0].text) or not full):
        return False
    if _UNFINISHED.search(before):
        return True
    if _is_lower(text):
        return full or not _CLOSED.search(before)
    if above[-1].bold and not line[0].words[0].bold and len(above[-1].words) < 12 and not line[0].bold:
        return False  # a heading
    return full and not (is_spread(above) or is_spread(line))


def _starts_item(above: Phrase, before: str, phrase: Phrase) -> bool:
    """Whether a marker under a full line starts an item. "within thirty" over "(30) days" is no list."""
    if _CLOSED.search(before) or re.search(r"; (?:and|or)\Z", before) or not re.match(r"[\w(]", phrase.text):
        return True
    if _UNFINISHED.search(before) and not re.search(r"(?:\b(?:and|or)|,)\Z", before):
        return False
    return abs(phrase.left - above.left) > 1 if not _is_item(above.text) else phrase.left <= above.left + 1


def is_spread(line: Line) -> bool:
    """Whether its parts are too far apart to be one run of words."""
    return any(right.left - left.right > 3 * left.size for left, right in pairwise(line))


def carry_on(done: list[Block], following: list[Block], *, across_pages: bool) -> None:
    """Add the blocks of the next column or page, and join the paragraph or table that the break has cut.

    What stands in between, such as a footnote or a letter's heading, moves to before or after it on its own page.
    """
    if across_pages and done and following and _extend_table(done, following):
        done += following
        return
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
    smaller = [isinstance(block, Paragraph) and block.size < 0.92 * cut.size for block in between]
    if not all(small or isinstance(b, Table) or len(b.words) < 16 for small, b in zip(smaller, between, strict=True)):
        return False
    wordy = len(cut.lines) > 1 or _width(cut.lines[0]) >= 30 or bool(_UNFINISHED.search(before))
    if _is_lower(text):
        return wordy or not between
    if _is_item(text):
        return all(smaller) and bool(re.match(r"\(\d+\) [a-z]|\d+\.\d+ [a-z]", text)) and wordy
    if not all(smaller) or is_spread(cut.lines[-1]) or is_spread(rest.lines[0]) or _FIELD.match(text):
        return False
    if _UNFINISHED.search(before):
        return True
    heading = rest.lines[0][0].bold and not cut.lines[-1][-1].bold
    return wordy and not heading and (cut.full or (len(cut.lines) > 1 and before.rpartition(" ")[2].islower()))


def _extend_table(done: list[Block], following: list[Block]) -> bool:
    """Move the rows that open a page into the table that ended the page before, if they fit its columns."""
    last = next((block for block in reversed(done[-4:]) if isinstance(block, Table) or not _is_note(block)), None)
    first = following[0]
    if not isinstance(last, Table):
        return False
    if isinstance(first, Paragraph) and _end_cell(last, first):
        del following[0]
        if not (following and _extend_table(done, following)):
            _move_to_end(done, last)
        return True
    if isinstance(first, Paragraph):  # a single row does not look like a table
        if len(first.lines[0]) < 2:
            return False
        edges = [(phrase.left, phrase.right) for phrase in first.lines[0]]
        rows = [[Cell(phrase.words, at, at) for at, phrase in enumerate(first.lines[0])]]
    else:
        edges, rows = first.columns, first.rows
    if len(edges) == len(last.columns) and isinstance(first, Table) and first.ruled and last.ruled:
        shift = edges[0][0] - last.columns[0][0]  # left and right pages may have different margins
        edges = [(left - shift, right - shift) for left, right in edges]
    places = [
        aligned.spanned(left + 2, right - 2, last.columns) or aligned.spanned(left, right, last.columns)
        for left, right in edges
    ]
    if any(len(place) != 1 for place in places) or len({place[0] for place in places}) < len(places):
        return False
    rows = [[Cell(cell.words, places[cell.first][0], places[cell.last][0]) for cell in row] for row in rows]
    heads = [_texts(row) for row in last.rows[:3]]
    repeated = 0
    while repeated < min(len(rows), len(heads)) and _texts(rows[repeated]) == heads[repeated]:
        repeated += 1
    if not repeated and _is_header(rows[0], last.rows[-1]):
        return False
    rows = rows[repeated:]
    while rows and _is_rest_of_row(rows[0], last.rows[-1]):
        rest = {cell.first: cell.words for cell in rows.pop(0)}
        last.rows[-1] = [cell._replace(words=cell.words + rest.get(cell.first, [])) for cell in last.rows[-1]]
    last.rows += rows
    if isinstance(first, Paragraph) and len(first.lines) > 1:
        del first.lines[0]
    else:
        del following[0]
    _move_to_end(done, last)
    return True


def _move_to_end(done: list[Block], table: Table) -> None:
    """Notes under a table's first part go above it, to stay on their page."""
    at = next(at for at in range(len(done) - 1, -1, -1) if done[at] is table)
    done.append(done.pop(at))


def _end_cell(table: Table, rest: Paragraph) -> bool:
    """Add a paragraph to the last row, if it is the rest of a cell that the page has cut."""
    places = {tuple(aligned.spanned(line[0].left, line[-1].right, table.columns)) for line in rest.lines}
    for cell in table.rows[-1]:
        if places == {(cell.first,)} and _is_lower(rest.lines[0][0].text):
            cell.words.extend(rest.words)
            return True
    return False


def _is_note(paragraph: Paragraph) -> bool:
    return bool(re.match(r"(?i)\W*continue|\*", paragraph.lines[0][0].text))


def _texts(row: list[Cell]) -> list[str]:
    return [Phrase(cell.words).text for cell in row]


def _is_header(row: list[Cell], above: list[Cell]) -> bool:
    """Whether a row starts a new table: it turns to bold, or has only words under a row with numbers."""
    bold = [all(word.bold for cell in cells for word in cell.words) for cells in (row, above)]
    numbers = {cell.first for cell, text in zip(above, _texts(above), strict=True) if is_number(text)}
    digits = any(re.search(r"\d", text) for text in _texts(row))
    return (bold == [True, False] and not is_number(_texts(row)[-1])) or (
        not digits and any(cell.first in numbers and len(Phrase(cell.words).text) > 3 for cell in row)
    )


def _is_rest_of_row(row: list[Cell], above: list[Cell]) -> bool:
    return (
        row[0].first > 0
        and {cell.first for cell in row} < {cell.first for cell in above}
        and not any(map(is_number, _texts(row)))
        and any(map(_is_lower, _texts(row)))
    )
