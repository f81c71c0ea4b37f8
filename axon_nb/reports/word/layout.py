"""A page as Word has it: a flat run of paragraphs and table rows, each made of words that can be compared."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from axon_nb.reports.markup import Block, Stretch
from axon_nb.reports.page import Page, Said

MARK = "mark"  # the style of what is said against a sentence
_TOKEN = re.compile(r"\d[\d.,]*\d|\w+|\s+|.", re.DOTALL)


class Word(NamedTuple):
    """A word, a space, a sign or a footnote."""

    text: str
    styles: tuple[str, ...] = ()
    link: str = ""
    note: str = ""  # the style of the footnote whose `text` this is


Phrase = tuple[Word, ...]  # a sentence, or what stands between two


class Shape(NamedTuple):
    style: str = ""  # of a paragraph; a row has "head" or "row"
    depth: int = 0  # in lists
    bullet: str = ""  # of an item's first paragraph: "•", or the number that its list starts with
    aligns: tuple[str, ...] = ()  # of a row's cells


class Item(NamedTuple):
    shape: Shape
    cells: tuple[tuple[Phrase, ...], ...]  # a paragraph has one

    @property
    def is_row(self) -> bool:
        return bool(self.shape.aligns)


def items_of(page: Page) -> list[Item]:
    notices = [Item(Shape("AxonNotice"), ((_words(notice),),)) for notice in page["notices"]]
    return [*notices, *_items(page, page["blocks"], Shape())]


def _items(page: Page, blocks: Sequence[Block], shape: Shape) -> Iterator[Item]:
    for block in blocks:
        tag = block["tag"]
        if tag in ("ul", "ol"):
            inner = shape._replace(depth=shape.depth + 1, bullet="•" if tag == "ul" else str(block["start"]))
            for item in block["children"]:
                yield from _items(page, item["children"], inner)
        elif tag == "blockquote":
            yield from _items(page, block["children"], shape._replace(style="Quote"))
        elif tag == "table":
            for at, row in enumerate(block["children"]):
                aligns = tuple(cell["align"] for cell in row["children"])
                cells = tuple(_phrases(page, cell["sentences"]) for cell in row["children"])
                yield Item(Shape("row" if at else "head", aligns=aligns), cells)
        elif tag in ("pre", "hr"):
            yield Item(shape._replace(style="Code" if tag == "pre" else "Rule"), ((_words(block.get("code", "")),),))
        else:
            style = shape.style if tag == "p" else f"Heading{tag[1]}"
            yield Item(shape._replace(style=style), (_phrases(page, block["sentences"]),))
        shape = shape._replace(bullet="")


def _phrases(page: Page, sentences: Sequence[int]) -> tuple[Phrase, ...]:
    found: list[Phrase] = []
    for said in filter(None, (page["sentences"][at] for at in sentences)):
        if found:
            found.append((Word("\n" if said["breaks"] else " "),))
        found.append(_sentence(said))
    return tuple(found)


def _sentence(said: Said) -> Phrase:
    words = [word for stretch in said["stretches"] for word in _stretch(stretch)]
    for at, note in enumerate(said["notes"]):
        words += [Word(",", ("comma",))] if at else []
        words.append(Word(note["text"], note="AxonSource"))
    return (*words, Word(f" [{said['mark']}]", (MARK,))) if said["mark"] else tuple(words)


def _stretch(stretch: Stretch) -> Phrase:
    if "note" in stretch:
        return (Word(stretch["note"], note="FootnoteText"),)
    return _words(stretch["text"], tuple(stretch["styles"]), stretch.get("link", ""))


def _words(text: str, styles: tuple[str, ...] = (), link: str = "") -> Phrase:
    return tuple(Word(token, styles, link) for token in _TOKEN.findall(text))
