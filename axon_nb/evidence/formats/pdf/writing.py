"""From paragraphs and tables to the text, with the place of each piece of it on its page."""

import re
from collections import Counter
from itertools import groupby

from axon_nb.evidence.content import MOST_CHARACTERS, Box, too_much_text
from axon_nb.evidence.formats import spanned
from axon_nb.evidence.formats.pdf import printed
from axon_nb.evidence.formats.pdf.hyphens import Hyphens
from axon_nb.evidence.formats.pdf.lines import spelled, step
from axon_nb.evidence.formats.pdf.parts import Block, Line, Page, Printed, Table, Word, around
from axon_nb.evidence.sentences import CELL, CJK

_UNSPACED = re.compile(f"[{CJK}\u3000-\u303f\uff00-\uffef\u0e00-\u0e7f]")
_LETTERS = re.compile(r"[^\W_]+")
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

    def incomplete(self, words: list[Word]) -> set[int]:
        """The pages whose part of the text lacks one of these words."""
        text = "".join(self._parts)
        spans: dict[int, tuple[int, int]] = {}
        for box in self.boxes:
            spans[box.page] = spans.get(box.page, (box.start,))[0], box.end
        lacking = set()
        for page, own in groupby(words, lambda word: word.page):
            written = text[slice(*spans.get(page, (0, 0)))]
            wanted = Counter(_LETTERS.findall(" ".join([word.text for word in own])))
            missing = wanted - Counter(_LETTERS.findall(written))
            # What is left may have been joined to another word.
            if any(written.count(word) < wanted[word] for word in missing):
                lacking.add(page)
        return lacking

    def write(self, block: Block) -> None:
        if isinstance(block, Table):
            self._table(block)
        elif isinstance(block, Printed):
            self._printed(block.lines)
        else:
            self._prose(block.words, "#" * block.level + " " if block.level else "")

    def _put(self, space: str, text: str, words: list[Word]) -> None:
        """Add the text that these words make, and note where they stand."""
        space = space if self._length else space.lstrip("\n")
        start = self._length + len(space)
        self._parts += space, text
        self._length = start + len(text)
        if self._length > MOST_CHARACTERS:
            raise too_much_text()
        self.starts += [start] * (words[0].page - len(self.starts))
        for number, own in groupby(words, lambda word: word.page):
            shown = self._pages[number].shown(around(list(own)), words[0].turns)
            self.boxes.append(Box(start, self._length, number, *shown))

    def _prose(self, words: list[Word], mark: str) -> None:
        space, text, run = "\n\n", mark, list[Word]()
        for gap, spelling, word in self._pieces(words):
            ends = gap and run and (len(run) >= _WORDS_IN_A_BOX or text.endswith((".", ";", ":")))
            if run and (ends or not _on_one_line(run[-1], word)):
                self._put(space, text, run)
                space, text, run, gap = gap, "", [], ""
            text += gap + spelling
            run.append(word)
        self._put(space, text, run)

    def _pieces(self, words: list[Word]) -> list[Piece]:
        pieces: list[Piece] = []
        before: Word | None = None
        for word, after in zip(words, [*words[1:], None], strict=False):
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

    def _printed(self, lines: list[Line]) -> None:
        spaced = printed.spaced(lines, lambda phrase: self._text(phrase.words))
        for above, line, cells in zip([None, *lines], lines, spaced, strict=False):
            space, end = "\n" if above and step(above, line) < 3 else "\n\n", 0
            for phrase, (start, text) in zip(line, cells, strict=True):
                self._put(space + " " * (start - end), text, phrase.words)
                space, end = "", start + len(text)

    def _table(self, table: Table) -> None:
        depth = spanned.header_depth(table.rows)
        words: dict[spanned.Cell, list[Word]] = {cell: cell.words for row in table.rows for cell in row}
        for cell, own in words.items():
            cell.text = self._text(own).replace(CELL, " / ")
        for cells, lines in spanned.rows(table.rows[:depth], table.rows[depth:]):
            own = sorted((word for cell in dict.fromkeys(cells) for word in words[cell]), key=lambda word: word.page)
            for line in lines:
                self._put("\n\n", line, own)


def _on_one_line(before: Word, word: Word) -> bool:
    level = before.base == word.base or abs(word.base - before.base) < 0.7 * max(before.size, word.size)
    return level and before.page == word.page
