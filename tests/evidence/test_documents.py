import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from axon_nb.evidence import read_file, split
from axon_nb.records import Evidence


def pdf(*pages, font="Helvetica", **options):
    """Each page is its lines of text, in which None stands for a scanned picture."""
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800), **options)
    for lines in pages:
        canvas.setFont(font, 11)
        for number, line in enumerate(lines):
            if line is None:
                canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 600, 800)
            else:
                canvas.drawString(50, 750 - 14 * number, line)
        canvas.showPage()
    return canvas.getpdfdata()


def test_pdf_passages_know_their_page(write):
    first = ["Núñez offers recycled aluminium, delivered and non-", "refundable, at 840 € a tonne."]
    content = read_file(write("a.pdf", pdf(first, [None], ["Pay in 30 days."], [None, "Page 4"])))
    evidence = Evidence("a", 1, content.text, split(content.text), content.pages)
    assert [(passage.page, passage.text) for passage in evidence.passages] == [
        (1, "Núñez offers recycled aluminium, delivered and non-refundable, at 840 € a tonne."),
        (3, "Pay in 30 days."),
        (4, "Page 4"),
    ]
    (warning,) = content.warnings
    assert "little or no text on pages 2, 4 of 4" in warning


def test_a_word_broken_over_two_lines_is_joined(passages_of):
    assert passages_of("a.pdf", pdf(["Delivery is free. Late deliv-", "ery is not."]))[1] == "Late delivery is not."


def test_a_chinese_pdf(passages_of):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    assert passages_of("a.pdf", pdf(["价格为每吨840欧元。谢谢。"], font="STSong-Light")) == [
        "价格为每吨840欧元。",
        "谢谢。",
    ]


def test_what_was_typed_into_a_pdf_form_is_read(write):
    canvas = Canvas(io.BytesIO())
    canvas.drawString(50, 750, "Price:")
    canvas.acroForm.textfield(name="price", value="840 euros", x=100, y=745, height=18)
    canvas.showPage()
    assert read_file(write("a.pdf", canvas.getpdfdata())).text.split() == ["Price:", "840", "euros"]


def test_scanned_and_encrypted_pdfs_are_refused(refusal):
    assert "OCR" in refusal("a.pdf", pdf([None], [None]))
    assert "encrypted" in refusal("a.pdf", pdf(["Secret."], encrypt="password"))


def test_word_keeps_its_order_and_accepts_tracked_changes(passages_of):
    document = docx.Document()
    document.add_heading("Quote")
    paragraph = document.add_paragraph("The price is ")
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>900</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>840</w:t></w:r></w:ins>"))
    cells = [cell for row in document.add_table(2, 3).rows for cell in row.cells]
    for cell, text in zip(cells, ["item", "origin", "tonnes", "steel", "Spain", "24"], strict=True):
        cell.text = text
    document.add_picture(io.BytesIO(png()))
    document.add_paragraph("Pay in 30 days", style="List Number")
    document.save(file := io.BytesIO())
    assert passages_of("a.docx", file.getvalue()) == [
        "# Quote\n\nThe price is 840",
        "item: steel | origin: Spain | tonnes: 24",
        "1. Pay in 30 days",
    ]


def png():
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_an_office_file_is_measured_before_it_is_unpacked(refusal):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("word/document.xml", b" " * 101_000_000)
    assert "limit is 100 MB" in refusal("a.docx", file.getvalue())


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>T</title><style>p{}</style><p>One\n <b>bold</b>&nbsp;word<p>Two<!-- no -->", ["One bold word", "Two"]),
        ("<nav>Home</nav><p hidden>No<p style='display: none'>No<p>Yes</body></html><p>Also", ["Yes", "Also"]),
        ("<p><del>900</del> 840 per 10<sup>3</sup> kg", ["~~900~~ 840 per 10^3 kg"]),
        ("<ol start=4><li>Pay<li>Ship<ul><li>dry</ul></ol>", ["4. Pay", "5. Ship", "- dry"]),
        (
            "<table><tr><th>seller<th>item<tr><td rowspan=2>Acme<td>tin<tr><td>zinc</table>",
            ["seller: Acme | item: tin", "seller: Acme | item: zinc"],
        ),
        ("<table><tr><td>Seller<td>Acme<tr><td>Port<td>Vigo</table>", ["Seller | Acme", "Port | Vigo"]),
        ("<table><tr><th>Seller<td>Acme<tr><th>Price<td>840</table>", ["Seller | Acme", "Price | 840"]),
        ("<table><tr><td><p>Left<td><p>Right</table>", ["Left", "Right"]),
        ("<meta charset=iso-8859-1><p>Núñez, 840 €".encode("cp1252"), ["Núñez, 840 €"]),
        ("<meta charset=gb2312><p>价格".encode("gb2312"), ["价格"]),
    ],
)
def test_html_reads_as_a_browser_shows_it(passages_of, html, expected):
    assert passages_of("a.html", html) == expected
