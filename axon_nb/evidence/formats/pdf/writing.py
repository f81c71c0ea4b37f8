"""From paragraphs and tables to the text, with the place of each piece of it on its page."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from axon_nb.evidence.content import MOST_CHARACTERS, Box, too_much_text
from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.headers import find_tables, is_form, is_number
from axon_nb.evidence.formats.pdf.hyphens import Hyphens
from axon_nb.evidence.formats.pdf.lines import spelled
from axon_nb.evidence.formats.pdf.paragraphs import is_spread
from axon_nb.evidence.formats.pdf.parts import Block, Cell, Page, Paragraph, Rect, Table, Typed, Word, around
from axon_nb.evidence.sentences import CELL, CJK

_UNSPACED = re.compile(f"[{CJK}\u3000-\u303f\uff00-\uffef\u0e00-\u0e7f]")
_LABELLED = re.compile(r"[^\W\d][^:]{0,40}:(?: |\Z)")
_WORDS_IN_A_BOX = 5  # within a box, a quotation's place is estimated

Piece = tuple[str, str, Word]  # what parts it from the piece before, its text, and the word that it is


class Writer:
    def __init__(self, pages: list[Page]) -> None:
        self._pages = {page.number: page for page in pages}
        self._hyphens = Hyphens([word for page in pages for word in page.words])
        self._parts: list[str] = []
        self._length = 0
        self.starts: list[int] = []  # of the pages
        self.boxes: list[Box] = []

    def finish(self) -> str:
        self.starts += [self._length] * (len(self._pages) - len(self.starts))
        return "".join(self._parts)

    def write(self, block: Block) -> None:
        if isinstance(block, Table):
            self._table(block)
        elif len(block.lines) == 1 and (is_spread(block.lines[0]) or any(word.typed for word in block.words)):
            self._spread(block)
        else:
            self._prose(block.words)

    def _put(self, space: str, text: str, page: int) -> int:
        """Returns where the text starts."""
        if self._length:
            self._parts.append(space)
            self._length += len(space)
        while len(self.starts) < page:
            self.starts.append(self._length)
        self._parts.append(text)
        self._length += len(text)
        if self._length > MOST_CHARACTERS:
            raise too_much_text()
        return self._length - len(text)

    def _mark(self, start: int, words: list[Word]) -> None:
        """The text from `start` to here is these words."""
        for number, own in groupby(words, lambda word: word.page):
            shown = self._pages[number].shown(_rect(list(own)))
            self.boxes.append(Box(start, self._length, number, *(round(edge, 4) for edge in shown)))

    def _prose(self, words: list[Word]) -> None:
        runs: list[list[Piece]] = []
        for piece in self._pieces(words):
            if runs and not _ends_box(runs[-1], piece):
                runs[-1].append(piece)
            else:
                runs.append([piece])
        for at, run in enumerate(runs):
            text = run[0][1] + "".join(space + text for space, text, _ in run[1:])
            self._mark(self._put(run[0][0] if at else "\n\n", text, run[0][2].page), [word for *_, word in run])

    def _pieces(self, words: list[Word]) -> list[Piece]:
        pieces: list[Piece] = []
        before: Word | None = None
        for word, after in zip(words, [*words[1:], None], strict=True):
            wrapped = before is not None and not _on_one_line(before, word)
            space, text = spelled(None if wrapped else before, word, after)
            if before and wrapped:
                space, ending = self._across_lines(pieces[-1][1], text)
                pieces[-1] = pieces[-1][0], ending, before
            # Each struck sentence has its own marks, since it may be a passage of its own.
            carried = before is not None and before.struck and word.struck and not (space and before.text[-1] in ".!?")
            if before and before.struck and not carried:
                pieces[-1] = pieces[-1][0], pieces[-1][1] + "~~", before
            if word.struck:
                text = text if carried else f"~~{text}"
                text = text if after else f"{text}~~"
            pieces.append((space, text, word))
            before = word
        return pieces

    def _across_lines(self, ending: str, text: str) -> tuple[str, str]:
        """What stands for the end of a line, and the line's last word."""
        if ending[-1] == "\xad":
            return "", ending[:-1]
        if ending[-1] in "-‐" and len(ending) > 1 and text not in ("and", "or"):
            return "", ending[:-1] if self._hyphens.only_breaks(ending, text) else ending
        # Two numbers stay two, even among Chinese.
        unspaced = _UNSPACED.match(ending[-1]) or _UNSPACED.match(text) or (ending[-1] in "/—" and len(ending) > 1)
        return "" if unspaced else " ", ending

    def _text(self, words: list[Word]) -> str:
        return "".join(space + text for space, text, _ in self._pieces(words)).strip()

    def _spread(self, line: Paragraph) -> None:
        words = line.words
        if any(word.typed for word in words) and (len(words) > 10 or words[-1].text.endswith(".")):
            self._prose(words)  # a sentence with blanks to fill in
        else:
            self._row(tables.record(self._paired([phrase.words for phrase in line.lines[0]])), words)

    def _paired(self, cells: list[list[Word]]) -> list[tuple[str, str]]:
        """The cells of a row that has no header, with each value of a form beside its label."""
        fields: list[tuple[str, str]] = []
        label = False  # whether the cell before could be one
        for words in cells:
            text = self._text(words)
            value = words[0].typed is Typed.VALUE or (words[0].typed and len(words) == 1)
            if label and (value or (fields[-1][1].endswith(":") and not _LABELLED.match(text))):
                fields[-1], label = (fields[-1][1], text), False
            else:
                fields.append(("", text))
                label = not words[0].typed
        return fields

    def _row(self, lines: Iterator[str], words: list[Word]) -> None:
        words = sorted(words, key=lambda word: word.page)
        for line in lines:
            self._mark(self._put("\n\n", line, words[0].page), words)

    def _table(self, table: Table) -> None:
        grid = [self._spanning(row, len(table.columns)) for row in table.rows]
        named: dict[int, list[str] | None] = {}  # each row's column names; None for the header itself
        if _may_have_header(table, grid):
            for titles, names, rows, first in find_tables(grid, headed=_is_set_off(table)):
                if names and rows:
                    named |= dict.fromkeys(range(len(titles), first - 1))
                    named |= dict.fromkeys(range(first - 1, first - 1 + len(rows)), names)
        for at, row in enumerate(table.rows):
            words, names_here = [word for cell in row for word in cell.words], named.get(at, [])
            if names_here is None or grid[at] == names_here:
                continue
            if names_here and len(row) > 1:
                fields = [(_name(names_here, cell), grid[at][cell.first]) for cell in row]
                self._row(tables.record(fields), words)
            elif names_here and row[0].first > 0 and row[0].first == row[0].last:
                self._row(tables.record([(names_here[row[0].first], grid[at][row[0].first])]), words)
            elif len(row) == 1 or (len(row) == 2 and len(row[1].words) > 40):  # a clause beside its heading
                self._prose(words)
            else:
                self._row(tables.record(self._paired([cell.words for cell in row])), words)

    def _spanning(self, row: list[Cell], width: int) -> list[str]:
        texts = [""] * width
        for cell in row:
            text = self._text(cell.words).replace(CELL, " / ")
            for column in range(cell.first, cell.last + 1):
                texts[column] = f"{texts[column]} {text}".lstrip()
        return texts


def _name(names: list[str], cell: Cell) -> str:
    """The name of a cell's column. One that spans several, such as "Total", has none."""
    spanned = set(names[cell.first : cell.last + 1]) - {""}
    return spanned.pop() if len(spanned) == 1 else ""


def _is_set_off(table: Table) -> bool:
    """Whether the first row is bold, and the last or the second is not."""
    bold = [all(word.bold for cell in row for word in cell.words) for row in table.rows]
    return bold[0] and len(table.rows[0]) > 1 and not all(bold)


def _may_have_header(table: Table, grid: list[list[str]]) -> bool:
    first = [text for text in grid[0] if text]
    if any(word.typed for cell in table.rows[0] for word in cell.words) or any(len(text) > 120 for text in first):
        return False
    if any(text.startswith(("/s/", "By:")) for row in grid for text in row):  # signatures, side by side
        return False
    if _is_set_off(table):
        return True
    if any(_LABELLED.match(text) for text in first) and not all(text.endswith(":") for text in first):
        return False
    if len(table.columns) > 2:
        return True
    # Two columns are usually a form: a label, then its value.
    typed = all(cell.words[0].typed for row in table.rows[1:] for cell in row)
    return typed or (not is_form(grid) and all(is_number(row[-1]) or re.match(r"\W*\d", row[-1]) for row in grid[1:]))


def _on_one_line(before: Word, word: Word) -> bool:
    return before.page == word.page and abs(word.base - before.base) < 0.7 * max(before.size, word.size)


def _ends_box(run: list[Piece], piece: Piece) -> bool:
    _, text, last = run[-1]
    return not _on_one_line(last, piece[2]) or (bool(piece[0]) and (len(run) >= _WORDS_IN_A_BOX or text[-1:] in ".;:"))


def _rect(words: list[Word]) -> Rect:
    if len(words) > 1 and all(a.base == b.base and a.size == b.size and a.left < b.left for a, b in pairwise(words)):
        return words[0].rect._replace(right=words[-1].right)
    return around(word.rect for word in words)
