"""From pages of words to the document's paragraphs, headings, tables and printed lines, in order."""

import re
from statistics import median_low

from axon_nb.evidence.formats.pdf import lines, paragraphs, printed, ruled, running
from axon_nb.evidence.formats.pdf.parts import Block, Line, Page, Paragraph, Phrase, Printed, Table, Word, words_of
from axon_nb.evidence.formats.spanned import header_depth

_TOP = 50  # rows that are enough to tell a long table's header


def arrange(pages: list[Page], as_printed: set[int]) -> tuple[list[Block], list[Word]]:
    """The blocks, and the words that are left out on purpose because they only repeat or count the pages."""
    found = [_lines(page, page.turns) for page in pages]
    heads, repeated = running.remove(pages, found)
    usual = paragraphs.usual_step(found)
    done: list[Block] = []
    said: set[str] = set()
    apart: list[Block] = []
    for page, own, head in zip(pages, found, heads, strict=True):
        apart += [Printed([line]) for line in head]
        for phrase in (Phrase(words) for aside in page.asides if (words := [word for word in aside if word.text])):
            if phrase.text not in said or phrase.text.startswith("Comment: "):
                said.add(phrase.text)
                apart.append(Printed([[phrase]]))
        for turns in sorted({word.turns for word in page.words} - {page.turns}):
            apart += paragraphs.blocks(_lines(page, turns), [], usual)
        blocks: list[Block] = [Printed(own)] if own else []
        if page.number not in as_printed:
            blocks = _blocks(own, page, usual)
        # What stands apart goes where it cuts nothing: after what carries on from the page before.
        before = len(done)
        if done and blocks and _extend(done[-1], blocks[0], repeated):
            if len(blocks) == 1:
                continue
            done += blocks[1:]
        else:
            paragraphs.carry_on(done, blocks)
        done[before:before], apart = apart, []
    _mark_headings(done)
    return done + apart, repeated


def _blocks(own: list[Line], page: Page, usual: float) -> list[Block]:
    tables, words = ruled.take_tables(sorted(words_of(own), key=lambda word: word.order), page.rules)
    return paragraphs.blocks(lines.lines(lines.phrases(words)) if tables else own, tables, usual)


def _lines(page: Page, turns: int) -> list[Line]:
    return lines.lines(lines.phrases(word for word in page.words if word.turns == turns))


def _extend(last: Block, first: Block, repeated: list[Word]) -> bool:
    """Move the rows that open a page into those that ended the page before, if they have the same columns."""
    if isinstance(last, Printed) and isinstance(first, Printed) and printed.continues(last.lines, first.lines):
        last.lines += first.lines
        return True
    if not isinstance(last, Table) or not isinstance(first, Table) or len(last.widths) != len(first.widths):
        return False
    depth = header_depth(last.rows[:_TOP])
    if not depth or any(abs(one - other) > 2 for one, other in zip(last.widths, first.widths, strict=True)):
        return False
    again = [c.text for row in first.rows[:depth] for c in row] == [c.text for row in last.rows[:depth] for c in row]
    rows = first.rows[depth:] if again else first.rows
    rest = rows[:1] if rows and not rows[0][0].text and any(lines.is_lower(c.text) for c in rows[0]) else []
    if header_depth(last.rows[:_TOP] + rows[len(rest) :]) != depth:
        return False
    for row in rest:  # of the row that the page has cut
        for part, cell in dict(zip(row, last.rows[-1], strict=True)).items():
            cell.words += part.words
    repeated += [word for row in first.rows[: depth * again] for cell in row for word in cell.words]
    last.rows += rows[len(rest) :]
    return True


def _mark_headings(blocks: list[Block]) -> None:
    """A short paragraph in larger type is a heading. Bold is not enough: so are a table's sections."""
    prose = [block for block in blocks if isinstance(block, Paragraph)]
    sizes = [line[-1].size for paragraph in prose for line in paragraph.lines]
    body = median_low(sizes) if sizes else 0
    for paragraph in prose:
        if paragraph.size > 1.15 * body and len(paragraph.lines) < 3:
            text = Phrase(paragraph.words).text
            if re.search(r"[^\W\d]{2}", text) and not re.search(r"[$€£¥]|\d[.,]\d\d\Z|^.{60,}\.\Z", text):
                paragraph.level = 1 if paragraph.size > 1.5 * body else 2
