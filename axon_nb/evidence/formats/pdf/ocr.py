"""Reading a page from its picture, with the `ocr` extra."""

import re
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import Any

from axon_nb.evidence.formats.pdf.parts import Page, Rect, Word

HOW = "For OCR, run `pip install 'axon-nb[ocr]'`, and load it again with --reread."

_LONGEST_SIDE = 2000  # pixels, about 170 to the inch


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Its guess at which lines are upside down turns good ones into gibberish.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False})


def read_page(page: Any, number: int) -> Page:
    width, height = page.get_size()
    scale = _LONGEST_SIDE / max(width, height)
    found = _engine()(page.render(scale=scale).to_numpy())
    read = Page(number, Rect(0, 0, width, height), 0, [], pictured=True)
    if found.boxes is None:
        return read
    corners = (found.boxes / scale).tolist()  # of each line, clockwise from its top left
    # A sheet is seldom scanned straight, and a row of a table has to come out level.
    slope = median((b[1] - a[1]) / max(b[0] - a[0], 1) for a, b, _, _ in corners)
    usual = median(d[1] - a[1] for a, _, _, d in corners)
    for (a, b, _, d), text in zip(corners, found.txts, strict=True):
        tall = d[1] - a[1]
        size = 0.8 * (usual if 0.6 * usual < tall < 1.45 * usual else tall)  # a line's box varies with its letters
        base = (a[1] + d[1]) / 2 + 0.3 * size - slope * (a[0] - width / 2)
        each = (b[0] - a[0]) / max(len(text), 1)
        for word in re.finditer(r"\S+", text):
            left, right = (a[0] + each * at for at in word.span())
            read.words.append(
                Word(word[0], left, right, base, size, number, len(read.words), False, False, word.start() > 0)
            )
    return read
