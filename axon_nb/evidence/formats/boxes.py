"""The order in which to read the boxes of a slide: a list under its heading, and otherwise across."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from axon_nb.evidence.sentences import CELL, paragraphs

_HEADING = 80  # characters


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    texts: list[str]
    bold: bool = False

    @property
    def is_line(self) -> bool:
        return len(self.texts) == 1 and len(self.texts[0]) <= _HEADING and "\n" not in self.texts[0]


def read(boxes: list[Box]) -> Iterator[str]:
    bands = _parted(boxes, lambda box: (box.top, box.height))
    while bands:
        band = bands.pop(0)
        columns = _columns(band)
        if len(columns) < 2:
            yield from (text for box in sorted(band, key=lambda box: (box.top, box.left)) for text in box.texts)
        elif not all(len(column) == 1 and column[0].is_line for column in columns):
            yield from (text for column in columns for text in read(column))
        elif bands and _are_headings(band, bands[0]):
            below = bands.pop(0)
            while bands and _hangs_from(band, bands[0]) and not any(box.is_line for box in bands[0]):
                below += bands.pop(0)
            for column in _columns(band + below):
                heading, *rest = sorted(column, key=lambda box: box.top)
                yield from [*heading.texts, *(_as_item(text) for box in rest for text in box.texts)]
        else:  # as on the slide, since they may be a label and its value, or a row of a table
            yield CELL.join(column[0].texts[0] for column in columns)


def _parted(boxes: list[Box], span: Callable[[Box], tuple[int, int]]) -> list[list[Box]]:
    """The boxes between each two gaps. A box has a margin, so two that overlap a little are apart."""
    groups: list[list[Box]] = []
    reach = 0.0
    for box in sorted(boxes, key=span):
        start, size = span(box)
        margin = min(size / 5, 150_000)  # about 4 mm
        if not groups or start + margin > reach:
            groups.append([])
            reach = start
        groups[-1].append(box)
        reach = max(reach, start + size - margin)
    return groups


def _columns(boxes: list[Box]) -> list[list[Box]]:
    return _parted(boxes, lambda box: (box.left, box.width))


def _hangs_from(headings: list[Box], band: list[Box]) -> bool:
    """Whether each box of the band stands under just one of them."""
    return [sum(box in headings for box in column) for column in _columns(headings + band)] == [1] * len(headings)


def _are_headings(band: list[Box], below: list[Box]) -> bool:
    """Whether all that stands under them is a body of text, and not the next row of labels and values."""
    height, bold = max(box.height for box in band), all(box.bold for box in band)
    bodies = [len(box.texts) > 1 or box.height > 1.5 * height or (bold and not box.is_line) for box in below]
    return _hangs_from(band, below) and all(bodies)


def _as_item(text: str) -> str:
    """An item is shown to a model with the line that leads into its list."""
    return f"- {text}" if next(paragraphs(text)).kind == "text" else text
