"""Reading a page from its picture, with the `ocr` extra."""

import re
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import Any

import numpy as np

from axon_nb.evidence.formats.pdf.parts import Page, Rect, Word, turned

HOW = "For OCR, run `pip install 'axon-nb[ocr]'`, and load it again with --reread."

_LONGEST_SIDE = 2000  # pixels, about 170 to the inch
# The engine's confidence. Upright print has over 0.95, and the same upside down under 0.8.
_SURE, _LEGIBLE, _GUESSED = 0.92, 0.85, 0.5


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Its guess at which lines are upside down turns good ones into gibberish.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0})


def is_paper(source: Any, page: Page, pictures: list[Rect]) -> bool:
    """Whether the largest picture is mostly pale, as a scan is and a photograph is not."""
    picture = max(pictures, key=lambda rect: rect.area)
    grey = source.render(scale=200 / max(source.get_size()), grayscale=True).to_pil()
    edges = (edge * side for edge, side in zip(page.shown(picture, page.turns), grey.size * 2, strict=True))
    shades = grey.crop(tuple(edges)).histogram()
    return bool(sum(shades[170:]) > 0.6 * sum(shades))


def read_words(source: Any, page: Page) -> list[Word] | None:
    """The words of the page, whichever way up it was scanned. None if it has writing that is not legible."""
    scale = _LONGEST_SIDE / max(source.get_size())
    image = source.render(scale=scale).to_numpy()
    tried: list[tuple[float, int, Any]] = []
    for quarters in (0, 2, 1, 3):
        if quarters == 2 and tried[0][0] == 0:  # its lines run up or down
            continue
        found = _engine()(np.ascontiguousarray(np.rot90(image, quarters)))
        if found.boxes is None:
            return []
        tried.append((_confidence(found), quarters, found))
        if tried[-1][0] >= _SURE:
            break
    confidence, quarters, found = max(tried, key=lambda attempt: attempt[0])
    return _words(found, scale, page, (page.rotation - quarters) % 4) if confidence >= _LEGIBLE else None


def _confidence(found: Any) -> float:
    """Nought where the lines do not run across, since the engine reads those too, but not in their order."""
    widths, heights = np.ptp(found.boxes, axis=1).T
    return float(np.average(found.scores, weights=widths)) if widths.sum() > heights.sum() else 0


def _words(found: Any, scale: float, page: Page, turns: int) -> list[Word]:
    frame = turned(page.box, turns)
    corners = (found.boxes / scale + (frame.left, frame.top)).tolist()  # of each line, clockwise from its top left
    # A sheet is seldom scanned straight, and a row of a table has to come out level.
    slope = median((b[1] - a[1]) / max(b[0] - a[0], 1) for a, b, _, _ in corners)
    usual = median(d[1] - a[1] for a, _, _, d in corners)
    words: list[Word] = []
    for (a, b, _, d), read, score in zip(corners, found.txts, found.scores, strict=True):
        text = read if score >= _GUESSED else "\ufffd"
        tall = d[1] - a[1]
        size = 0.8 * (usual if 0.6 * usual < tall < 1.45 * usual else tall)  # a line's box varies with its letters
        base = (a[1] + d[1]) / 2 + 0.3 * size - slope * (a[0] - (frame.left + frame.right) / 2)
        each = (b[0] - a[0]) / max(len(text), 1)
        for word in re.finditer(r"\S+", text):
            left, right = (a[0] + each * at for at in word.span())
            order, tied = 10**6 + len(words), word.start() > 0
            words.append(Word(word[0], left, right, base, size, page.number, order, turns, joined=False, tied=tied))
    return words
