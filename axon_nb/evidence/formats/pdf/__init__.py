"""PDF. PDFium says where each word stands, and the modules here put the words in the order a person reads them.

pages (or ocr) -> lines -> running -> ruled -> columns -> aligned -> paragraphs -> writing
"""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Lock
from typing import Any

import pypdfium2 as pdfium

from axon_nb.evidence.content import MOST_CHARACTERS, Content, Unreadable, listed, too_much_text
from axon_nb.evidence.formats.pdf import legibility, lines, ocr, paragraphs, ruled, running
from axon_nb.evidence.formats.pdf.pages import read_page
from axon_nb.evidence.formats.pdf.parts import Block, Page, Paragraph, Phrase, Table
from axon_nb.evidence.formats.pdf.writing import Writer

_one_at_a_time = Lock()  # PDFium is not thread-safe, even across documents

_SCANNED, _BLANK, _GIBBERISH, _GAPS = "scanned", "blank", "gibberish", "gaps"


def read_pdf(data: bytes, encoding: str | None) -> Content:
    pages: list[Page] = []
    doubts: dict[str, list[int]] = {_SCANNED: [], _BLANK: [], _GIBBERISH: [], _GAPS: []}
    size = 0
    with opened(data) as document:
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as source:
                page, doubt = _page(source, number)
            pages.append(page)
            if doubt:
                doubts[doubt].append(number)
            size += sum(len(word.text) for word in page.words)
            if size > MOST_CHARACTERS:
                raise too_much_text()
    writer = Writer(pages)
    for block in _blocks(pages):
        writer.write(block)
    text = writer.finish()
    advice = "" if ocr.is_installed() else f" {ocr.HOW}"
    if not text:
        cause = "its text layer is gibberish" if doubts[_GIBBERISH] else "it has no text, so it is probably a scan"
        raise Unreadable(f"{cause}.{advice or ' OCR found no text either.'}")
    wordings = {
        _SCANNED: "read {} by OCR, which can mistake a figure. Check what matters against the page.",
        _BLANK: "little or no text on {}." + advice,
        _GIBBERISH: "the text layer of {} looks like gibberish, and may not be what the page shows." + advice,
        _GAPS: "some characters on {} are unknown, and stand as \ufffd.",
    }
    warnings = [
        wordings[doubt].format(f"{listed('page', list(map(str, numbers)))} of {len(pages)}")
        for doubt, numbers in doubts.items()
        if numbers
    ]
    return Content(text, tuple(writer.starts), tuple(warnings), tuple(writer.boxes), tuple(doubts[_SCANNED]))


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


def _page(source: Any, number: int) -> tuple[Page, str | None]:
    """The page, and what is doubtful about it."""
    page = read_page(source, number)
    lines.tidy(page)
    text = _text(page)
    if legibility.is_unmapped(text):
        page.words, page.asides, doubt = [], [], _GIBBERISH
    elif legibility.is_gibberish(text):
        doubt = _GIBBERISH
    elif not text or (page.pictured and len(text) < 200):  # a scan often carries a stamp as text
        doubt = _BLANK
    else:
        return page, _GAPS if "\ufffd" in text else None
    if ocr.is_installed() and pdfium.raw.FPDFPage_CountObjects(source):
        seen = ocr.read_page(source, number)
        lines.tidy(seen)
        if len(_text(seen)) > (1.2 * len(text) if doubt == _BLANK else 0) and not legibility.is_gibberish(_text(seen)):
            return seen, _SCANNED
    return page, doubt


def _text(page: Page) -> str:
    return Phrase(page.words).text if page.words else ""


def _blocks(pages: list[Page]) -> list[Block]:
    found = [lines.lines(lines.phrases(page.words)) for page in pages]
    running.remove(pages, found)
    step = paragraphs.usual_step(found)
    done: list[Block] = []
    said: set[str] = set()
    for page, own in zip(pages, found, strict=True):
        tables: list[Table] = []
        if len(page.rules) > 2:
            words = sorted((word for line in own for phrase in line for word in phrase.words), key=lambda w: w.order)
            tables, words = ruled.take_tables(words, page.rules)
            own = lines.lines(lines.phrases(words)) if tables else own
        blocks = paragraphs.blocks(own, tables, step)
        # Asides go where they cut nothing: before the page's text, but after what carries on from the page before.
        asides: list[Block] = []
        for phrase in (Phrase(words) for aside in page.asides if (words := [word for word in aside if word.text])):
            if phrase.text not in said or phrase.text.startswith("Comment: "):
                said.add(phrase.text)
                asides.append(Paragraph([[phrase]]))
        before = len(done)
        paragraphs.carry_on(done, blocks, across_pages=True)
        done[before:before] = asides
    return done
