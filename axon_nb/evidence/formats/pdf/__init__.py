"""PDF. PDFium says where each word stands, and the modules here put the words in the order a person reads them.

pages (and ocr) -> lines -> layout (running, ruled, columns, printed, paragraphs) -> writing

Only prose, and a table whose cells and header leave no doubt, are restructured. All else stays as printed.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Lock
from typing import Any

import pypdfium2 as pdfium

from axon_nb.evidence.content import MOST_CHARACTERS, Content, Unreadable, listed, too_much_text
from axon_nb.evidence.formats.pdf import layout, legibility, lines, ocr
from axon_nb.evidence.formats.pdf.pages import read_page
from axon_nb.evidence.formats.pdf.parts import Page, Phrase, Rect, Word, around
from axon_nb.evidence.formats.pdf.writing import Writer

_one_at_a_time = Lock()  # PDFium is not thread-safe, even across documents

_SCANNED = "read {} by OCR, which can mistake a figure. Check what matters against the page."
_BLANK = "little or no text on {}."
_GIBBERISH = "the text layer of {} looks like gibberish, and may not be what the page shows."
_ILLEGIBLE = "the scan on {} is illegible, upright or turned, and was left out."
_PICTURED = "left out a picture on {}, with any words in it."
_GAPS = "some characters on {} are unknown, and stand as \ufffd."
_INCOMPLETE = "some words on {} could not be placed, and were left out."
_NEED_OCR = (_BLANK, _GIBBERISH, _PICTURED)

# Shares of the page. A smaller picture is a logo or a signature, and a larger one may be a scan.
_WORTH_NAMING, _WORTH_READING = 0.04, 0.2


def read_pdf(data: bytes, encoding: str | None) -> Content:
    pages: list[Page] = []
    doubts: dict[str, list[int]] = defaultdict(list)
    size = 0
    with opened(data) as document:
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as source:
                pages.append(page := read_page(source, number))
                if doubt := _complete(page, source):
                    doubts[doubt].append(number)
            size += sum(len(word.text) for word in page.words)
            if size > MOST_CHARACTERS:
                raise too_much_text()
    writer, lacking = _written(pages, set())
    if lacking:
        writer, lacking = _written(pages, lacking)
        doubts[_INCOMPLETE] = sorted(lacking)
    text = writer.finish()
    advice = "" if ocr.is_installed() else f" {ocr.HOW}"
    if not text:
        if doubts[_ILLEGIBLE]:
            raise Unreadable("it is a scan that is illegible, upright or turned.")
        cause = "its text layer is gibberish" if doubts[_GIBBERISH] else "it has no text, so it is probably a scan"
        raise Unreadable(f"{cause}.{advice or ' OCR found no text either.'}")
    warnings = [
        doubt.format(f"{listed('page', list(map(str, numbers)))} of {len(pages)}") + advice * (doubt in _NEED_OCR)
        for doubt, numbers in doubts.items()
        if numbers
    ]
    return Content(text, tuple(writer.starts), tuple(warnings), tuple(writer.boxes), tuple(doubts[_SCANNED]))


def _written(pages: list[Page], as_printed: set[int]) -> tuple[Writer, set[int]]:
    """The text, and the pages from which it lacks a word."""
    blocks, repeated = layout.arrange(pages, as_printed)
    writer = Writer(pages)
    for block in blocks:
        writer.write(block)
    dropped = set(map(id, repeated))
    return writer, writer.incomplete([word for page in pages for word in page.words if id(word) not in dropped])


def picture(data: bytes, page: int, width: int = 900) -> bytes:
    """A page, counted from 1, as a PNG."""
    with opened(data) as document, closing(document[page - 1]) as source:
        source.render(scale=width / source.get_width()).to_pil().save(file := io.BytesIO(), "png")
    return file.getvalue()


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    with _one_at_a_time:
        try:
            with closing(pdfium.PdfDocument(data)) as document:
                document.init_forms()
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise Unreadable("it is encrypted. Save a copy without the password.") from None
            raise Unreadable("it is damaged, or not a PDF.") from None


def _complete(page: Page, source: Any) -> str | None:
    """Add what only the page's picture says. Returns what is doubtful about the page."""
    lines.tidy(page)
    text = _text(page.words)
    pictures = [rect for rect in page.pictures if not _is_written_over(rect, page.words)]
    share = sum(rect.area for rect in pictures) / max(page.frame.area, 1)
    if legibility.is_unmapped(text):
        page.words, page.asides, doubt = [], [], _GIBBERISH
    elif legibility.is_gibberish(text):
        doubt = _GIBBERISH
    elif not text or (share > 0.5 and len(text) < 200):  # a scan often carries a stamp as text
        doubt = _BLANK
    elif share > _WORTH_NAMING:
        doubt = _PICTURED
    else:
        return _GAPS if "\ufffd" in text else None
    if not ocr.is_installed() or not pdfium.raw.FPDFPage_CountObjects(source):
        return doubt
    if doubt == _PICTURED and (share < _WORTH_READING or not ocr.is_paper(source, page, pictures)):
        return doubt
    seen = ocr.read_words(source, page)
    if seen is None or legibility.is_gibberish(_text(seen)):
        return _ILLEGIBLE if doubt == _BLANK else doubt
    if doubt == _GIBBERISH and seen:
        page.words = [word for word in page.words if word.typed]
    known = [page.shown(around(phrase.words), phrase.words[0].turns) for phrase in lines.phrases(page.words)]
    centres = (page.shown(around([word]), word.turns).centre for word in seen)
    new = [word for word, at in zip(seen, centres, strict=True) if not any(rect.holds(*at) for rect in known)]
    if not new:
        return doubt
    if len(new) > len(page.words) and new[0].turns != page.turns:
        page.turns, page.rules = new[0].turns, []
    page.words += new
    lines.tidy(page)
    return _SCANNED


def _is_written_over(picture: Rect, words: list[Word]) -> bool:
    """Whether it is a background, or a scan that has a text layer. A stamp covers too little to count."""
    inside = (word for word in words if picture.holds(*word.centre))
    return picture.area > 400 and sum((word.right - word.left) * word.size for word in inside) > 0.04 * picture.area


def _text(words: list[Word]) -> str:
    return Phrase(words).text if words else ""
