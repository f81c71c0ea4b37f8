"""OpenDocument texts and spreadsheets, as LibreOffice saves them."""

from axon_nb.evidence.content import Content
from axon_nb.evidence.formats import sheets, tables
from axon_nb.evidence.formats.marks import left_out
from axon_nb.evidence.formats.opendocument import cells
from axon_nb.evidence.formats.opendocument.parts import Document
from axon_nb.evidence.formats.opendocument.text import Reader


def read_text(data: bytes, encoding: str | None) -> Content:
    document = Document(data, "text")
    reader = Reader(document)
    body = list(reader.flow(document.body))
    text = tables.join([*reader.running("header"), *body, *reader.running("footer")])
    warnings = left_out(reader.dropped)
    if document.body.find(".//{*}changed-region") is not None:
        warnings.append("it has tracked changes, and was read as if all were accepted.")
    return Content(text, warnings=tuple(warnings))


def read_spreadsheet(data: bytes, encoding: str | None) -> Content:
    return sheets.content(load(data))


def load(data: bytes) -> sheets.Book:
    return cells.read(Document(data, "spreadsheet"))
