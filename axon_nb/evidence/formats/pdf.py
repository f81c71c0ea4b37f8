"""PDF, page by page."""

import re
from contextlib import closing
from itertools import accumulate
from threading import Lock
from typing import Any

import pypdfium2 as pdfium

from axon_nb.evidence.content import MOST_CHARACTERS, Content, Unreadable, listed, too_much_text

_one_at_a_time = Lock()  # PDFium is not thread-safe, even across documents
_UNMAPPED = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_WRAPPED = "\ufffe"  # how PDFium marks a hyphen at the end of a line
_BETWEEN_PAGES = "\n\n"


def read_pdf(data: bytes, encoding: str | None) -> Content:
    with _one_at_a_time:
        try:
            pages, scanned = _pages(data)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise Unreadable("it is encrypted. Save a copy without the password.") from None
            raise Unreadable("it is damaged, or not a PDF.") from None
    if not any(pages):
        raise Unreadable("it has no text, so it is probably a scan. Run OCR on it first.")
    warning = f"little or no text on {listed('page', scanned)} of {len(pages)}. A scanned page needs OCR first."
    starts = accumulate((len(page + _BETWEEN_PAGES) for page in pages[:-1]), initial=0)
    return Content(_BETWEEN_PAGES.join(pages), tuple(starts), (warning,) if scanned else ())


def _pages(data: bytes) -> tuple[list[str], list[str]]:
    """Each page's text, and the numbers of the pages that seem to be pictures."""
    pages: list[str] = []
    scanned: list[str] = []
    size = 0
    with closing(pdfium.PdfDocument(data)) as document:
        document.init_forms()
        for number in range(len(document)):
            if document.formenv:  # what was typed into a form is not page text until it is flattened
                with closing(document[number]) as page:
                    page.flatten()
            with closing(document[number]) as page:
                pages.append(_text(page))
                # A scan often carries a stamp or a page number as text.
                if not pages[-1] or (len(pages[-1]) < 80 and _is_picture(page)):
                    scanned.append(str(number + 1))
            size += len(pages[-1])
            if size > MOST_CHARACTERS:
                raise too_much_text()
    return _unwrapped(pages), scanned


def _unwrapped(pages: list[str]) -> list[str]:
    """A word broken over two lines is joined if the document has it whole. Otherwise the hyphen may be its own."""
    words = {word for page in pages for word in re.findall(r"[^\W\d]+", page.lower())}

    def mend(broken: re.Match[str]) -> str:
        whole = broken[0].replace(_WRAPPED, "")
        return whole if whole.lower() in words else broken[0]

    return [re.sub(rf"\b\w+{_WRAPPED}\w+", mend, page).replace(_WRAPPED, "-") for page in pages]


def _text(page: Any) -> str:
    with closing(page.get_textpage()) as layer:
        text: str = layer.get_text_range()
    text = text.replace("\r\n", "\n").replace("\r", "").replace("\x02", _WRAPPED).translate(_LIGATURES)
    legible = _UNMAPPED.sub("\ufffd", re.sub(r"(?m)^[\ue000-\uf8ff](?= )", "•", text)).strip()
    # Mostly unknown characters mean a font that does not say which letters it draws.
    return "" if legible.count("\ufffd") * 4 > len(legible) else legible


def _is_picture(page: Any) -> bool:
    width, height = page.get_size()
    bounds = (picture.get_bounds() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    return any((right - left) * (top - bottom) > width * height / 2 for left, bottom, right, top in bounds)
