"""A store of format 1 has no digests of its files, and a better reader must still leave their versions alone."""

import io
import os
import time

import docx
import openpyxl
import pytest
from reportlab.pdfgen.canvas import Canvas

from axon_nb import Session
from axon_nb.evidence import Content, identity, intake, split
from axon_nb.evidence.batch import Read


def pdf(price):
    canvas = Canvas(io.BytesIO())
    for line in ("The supplier shall not", f"charge more than {price}."):
        canvas.drawString(72, 700, line)
        canvas.showPage()
    return canvas.getpdfdata()


def word(price):
    document = docx.Document()
    document.add_paragraph(f"Pay {price}.", style="List Number")
    document.save(file := io.BytesIO())
    return file.getvalue()


def excel(price):
    book = openpyxl.Workbook()
    book.active.append(["tin", price])
    book.active["B1"].number_format = '"R$" 0'
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "stored", "today"),
    [
        (
            "a.pdf",
            pdf,
            "The supplier shall not\n\ncharge more than 840.",
            "The supplier shall not charge more than 840.",
        ),
        ("a.docx", word, "- Pay 840.", "1. Pay 840."),
        ("a.xlsx", excel, "tin | $840", "tin | R$ 840"),
        ("a.html", "<ol type=a><li>Pay {}.".format, "- Pay 840.", "a. Pay 840."),
    ],
)
def test_only_a_file_newer_than_its_source_is_read_anew(write, monkeypatch, name, make, stored, today):
    def first_store():
        s = Session(":memory:")
        ledger = s._engine.ledger
        with monkeypatch.context() as patch:
            patch.setattr(intake, "_reading", lambda *arguments: {})
            intake.record(ledger, "a", Read(Content(stored), split(stored)), identity.examine(ledger, "a", file, None))
        return s

    file = write(name, make(840))
    s = first_store()
    assert s.evidence.load(file)[0].text == stored
    assert s.evidence.refresh() == []
    assert [source.text for source in s.evidence.refresh(reread=True)] == [today]

    s = first_store()
    os.utime(file, (time.time() + 5,) * 2)
    assert [source.text for source in s.evidence.refresh()] == [today]
    assert s.evidence.refresh() == []

    file = write(name, make(840))
    s = first_store()
    other = write(f"other-{name}", make(965))  # as old, and still another document
    os.utime(other, (0, 0))
    file.unlink()
    assert [(source.version, source.text) for source in s.evidence.load(other)] == [(1, today.replace("840", "965"))]
