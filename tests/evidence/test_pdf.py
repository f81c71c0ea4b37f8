import io

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from axon_nb import Passage, Session
from axon_nb.evidence import places, read_file, split
from axon_nb.evidence.formats.pdf import ocr
from axon_nb.records import Evidence

BODY = getSampleStyleSheet()["BodyText"]
GRID = [("GRID", (0, 0), (-1, -1), 1, "black")]
PRICES = [["item", "origin", "old price", "new price"], ["steel", "Spain", "840", ""], ["tin", "Peru", "", "910"]]
ROWS = ["item: steel | origin: Spain | old price: 840", "item: tin | origin: Peru | new price: 910"]


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch, request):
    if "by_ocr" not in request.node.name:
        monkeypatch.setattr(ocr, "is_installed", lambda: False)


def drawn(*pages):
    """Each page is (x, y, text) or (x, y, text, size) for each piece of its text."""
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800))
    for pieces in pages:
        for x, y, text, *size in pieces:
            canvas.setFont("Helvetica", *size or [11])
            canvas.drawString(x, y, text)
        canvas.showPage()
    return canvas.getpdfdata()


def built(*flowables):
    SimpleDocTemplate(file := io.BytesIO()).build(list(flowables))
    return file.getvalue()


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
    assert "axon-nb[ocr]" in refusal("a.pdf", pdf([None], [None]))
    assert "encrypted" in refusal("a.pdf", pdf(["Secret."], encrypt="password"))


def agreement(ending, start, extra=()):
    bodies = [
        [(72, 114, "The supplier keeps all of the drawings that it is given in confi-"), (72, 100, ending), *extra],
        [(72, 720, start), (72, 690, "Payment is due in 30 days.")],
        [(72, 720, "Nothing else applies.")],
    ]
    running = [[(72, 770, "Supply Agreement 2291"), (280, 30, f"Page {number} of 3")] for number in (1, 2, 3)]
    return drawn(*(body + own for body, own in zip(bodies, running, strict=True)))


@pytest.mark.parametrize(
    ("ending", "start", "sentence"),
    [
        ("The supplier shall not", "charge more than 840 euros.", "The supplier shall not charge more than 840 euros."),
        ("They are never shown to", "Nordic Alloys.", "They are never shown to Nordic Alloys."),
        ("The price is no more than", "840 euros.", "The price is no more than 840 euros."),
        ("The supplier never sub-", "contracts work.", "The supplier never subcontracts work."),
    ],
)
def test_a_sentence_crosses_a_page_without_the_running_lines(passages_of, ending, start, sentence):
    assert passages_of("a.pdf", agreement(f"dence. {ending}", start)) == [
        "Supply Agreement 2291",
        "The supplier keeps all of the drawings that it is given in confidence.",
        sentence,
        "Payment is due in 30 days.",
        "Nothing else applies.",
    ]


def test_a_head_that_counts_up_but_is_no_page_number_is_kept(passages_of):
    pages = [[(72, 770, f"Invoice {1000 + n}"), (72, 700, f"Pay {n * 7} euros.")] for n in (1, 2)]
    assert passages_of("a.pdf", drawn(*pages)) == ["Invoice 1001", "Pay 7 euros.", "Invoice 1002", "Pay 14 euros."]


def test_a_footnote_does_not_come_between_the_halves(passages_of):
    found = passages_of("a.pdf", agreement("dence. It shall not", "charge more.", [(72, 60, "1 Net of tax.", 8)]))
    assert {"It shall not charge more.", "1 Net of tax."} <= set(found)


def test_page_numbers_in_mid_page_stay_out(passages_of):
    lines = []
    for number in (2, 3):
        lines += [f"Clause {number}{letter} applies." for letter in "abcdefghijk"]
        lines += ["Under this agreement the supplier shall not", "", str(number), "", "charge more."]
    page = [(297 if line.isdigit() else 72, 760 - 14 * at, line) for at, line in enumerate(lines)]
    assert "".join(passages_of("a.pdf", drawn(page))).count("the supplier shall not charge more.") == 2


def test_a_passage_knows_its_pages_and_its_place_on_them(write, tmp_path):
    file = write("a.pdf", agreement("dence. The supplier shall not", "charge more."))
    first = Session(tmp_path / "axon.duckdb")
    first.evidence.load(file)
    first.close()
    s = Session(tmp_path / "axon.duckdb")
    ledger, passage = s._engine.ledger, s.evidence["a"].passages[2]
    assert (passage.page, passage.pages, passage.where) == (1, (1, 2), "pages 1–2")
    end, start = places.areas(ledger, passage)
    left, right = (
        72 + pdfmetrics.stringWidth(text, "Helvetica", 11) for text in ("dence. ", "dence. The supplier shall not")
    )
    assert end == pytest.approx((1, left / 600, 691 / 800, right / 600, 703 / 800), abs=0.003)
    assert start[:3] == pytest.approx((2, 72 / 600, 71 / 800), abs=0.003)
    (word,) = places.areas(ledger, Passage(passage.evidence, passage.start + 4, passage.start + 12))
    assert end.left < word.left < word.right < end.right
    assert Image.open(io.BytesIO(places.picture(ledger, passage.evidence, 2, 300))).size == (300, 400)
    write("a.pdf", pdf(["Another text."]))
    assert places.picture(ledger, passage.evidence, 1) is None
    assert len(s.sql("FROM log.texts")) == 2
    s.purge("a")
    assert list(s.sql("SELECT text FROM log.texts")) == [("",)]
    assert places.areas(ledger, passage) == []
    s.close()


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It is 840<super>1</super> for steel.<super>2</super> Pay now.", ["It is 840^1 for steel.^2", "Pay now."]),
        ("By the 2<super>nd</super> day, 10<super>3</super> kg.", ["By the 2nd day, 10^3 kg."]),
        ("It is <strike>900</strike> <u>840</u> euros.", ["It is ~~900~~ 840 euros."]),
        (
            "<strike>It is free. It is fast. It is new.</strike> Pay.",
            ["~~It is free.~~", "~~It is fast.~~", "~~It is new.~~", "Pay."],
        ),
        ("It is <b>8</b><i>40</i> euros.", ["It is 840 euros."]),
    ],
)
def test_what_is_raised_or_struck_is_marked(passages_of, markup, expected):
    assert passages_of("a.pdf", built(Paragraph(markup, BODY))) == expected


@pytest.mark.parametrize(
    "style",
    [
        GRID,
        [],
        [("LINEBELOW", (0, 0), (-1, -1), 1, "black")],
        [("ALIGN", (2, 0), (-1, -1), "RIGHT")],
        [("ALIGN", (0, 0), (-1, -1), "CENTER")],
    ],
)
@pytest.mark.parametrize("widths", [None, [110] * 4])
def test_a_table_becomes_rows_with_their_headers(passages_of, style, widths):
    around = [Paragraph(text, BODY) for text in ("These prices apply.", "They are net.")]
    found = passages_of("a.pdf", built(around[0], Table(PRICES, widths, style=style), around[1]))
    assert found == ["These prices apply.", *ROWS, "They are net."]


@pytest.mark.parametrize("style", [GRID, []])
@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_keeps_its_header_on_later_pages(passages_of, style, repeated):
    rows = [["item", "tonnes", "price"], *([f"alloy {n}", str(n), str(800 + n)] for n in range(90))]
    found = passages_of("a.pdf", built(Table(rows, style=style, repeatRows=repeated)))
    assert found == [f"item: alloy {n} | tonnes: {n} | price: {800 + n}" for n in range(90)]


@pytest.mark.parametrize(
    "style", [GRID, [], [("VALIGN", (0, 0), (-1, -1), "TOP")], [("VALIGN", (0, 0), (-1, -1), "MIDDLE")]]
)
def test_a_cell_that_wraps_stays_in_its_row(passages_of, style):
    note = "Recycled, and not to be used for food packaging"
    rows = [["item", "note", "price"], ["tin", Paragraph(note, BODY), "910"], ["zinc", "New", "95"]]
    assert passages_of("a.pdf", built(Table(rows, [60, 110, 60], style=style))) == [
        f"item: tin | note: {note} | price: 910",
        "item: zinc | note: New | price: 95",
    ]


def test_a_row_that_a_page_cuts_is_whole(passages_of):
    first = [(72, 114, "item"), (200, 114, "note"), (400, 114, "price")]
    first += [(72, 100, "steel"), (200, 100, "Coil, and not for use in"), (400, 100, "840.00")]
    second = [(200, 720, "toys"), (72, 706, "tin"), (200, 706, "Ingots"), (400, 706, "910.50")]
    assert passages_of("a.pdf", drawn(first, second)) == [
        "item: steel | note: Coil, and not for use in toys | price: 840.00",
        "item: tin | note: Ingots | price: 910.50",
    ]


def test_a_hyphen_that_is_drawn_apart_still_breaks_its_word(passages_of):
    width = pdfmetrics.stringWidth("It is confi", "Helvetica", 11)
    page = [(72, 700, "It is confi"), (72 + width, 700, "-"), (72, 686, "dential.")]
    assert passages_of("a.pdf", drawn(page)) == ["It is confidential."]


def test_merged_cells_of_a_ruled_table(passages_of):
    rows = [["seller", "price", ""], ["", "low", "high"], ["Acme", "800", "840"], ["", "90", "95"]]
    spans = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (0, 2), (0, 3))]
    assert passages_of("a.pdf", built(Table(rows, style=GRID + spans))) == [
        "seller: Acme | price low: 800 | price high: 840",
        "seller: Acme | price low: 90 | price high: 95",
    ]


@pytest.mark.parametrize("across", [False, True])
def test_columns_read_in_turn_in_whatever_order_they_were_drawn(passages_of, across):
    left = [
        "The buyer pays for the goods",
        "within thirty days of delivery.",
        "Under this clause the seller",
        "and its agents shall not",
    ]
    right = [
        "charge more than the price",
        "that stands in the order.",
        "Any dispute goes before",
        "the courts of Spain.",
    ]
    pieces = [(x, 700 - 14 * at, line) for x, side in ((60, left), (320, right)) for at, line in enumerate(side)]
    pieces.sort(key=lambda piece: -piece[1] if across else 0)
    assert passages_of("a.pdf", drawn([(200, 740, "Terms and conditions of sale", 16), *pieces])) == [
        "Terms and conditions of sale",
        "The buyer pays for the goods within thirty days of delivery.",
        "Under this clause the seller and its agents shall not charge more than the price that stands in the order.",
        "Any dispute goes before the courts of Spain.",
    ]


def test_each_value_of_a_form_stands_beside_its_label(passages_of):
    canvas = Canvas(io.BytesIO())
    for x, y, label, value in [
        (50, 750, "Seller", "Acme"),
        (300, 750, "Port", "Vigo"),
        (50, 720, "Fax", ""),
        (50, 690, "Price", "840"),
    ]:
        canvas.drawString(x, y, label)
        canvas.acroForm.textfield(name=label, value=value, x=x + 60, y=y - 5, height=18)
    for y, label in [(650, "Insured"), (625, "Urgent")]:
        canvas.acroForm.checkbox(name=label, checked=label == "Insured", x=50, y=y - 3, size=14)
        canvas.drawString(70, y, label)
    canvas.showPage()
    found = passages_of("a.pdf", canvas.getpdfdata())
    assert found == ["Seller: Acme | Port: Vigo", "Fax", "Price: 840", "[x] Insured", "[ ] Urgent"]


def test_a_watermark_stays_out_of_sentences_and_a_turned_page_reads_the_same(passages_of):
    canvas = Canvas(io.BytesIO())
    canvas.setPageRotation(90)
    canvas.drawString(72, 400, "Under this agreement the supplier shall not")
    canvas.drawString(72, 386, "charge more.")
    canvas.rotate(45)
    canvas.drawString(380, 170, "DRAFT")
    assert passages_of("a.pdf", canvas.getpdfdata()) == [
        "DRAFT",
        "Under this agreement the supplier shall not charge more.",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Wkh vxssolhu vkdoo qrw fkdujh pruh wkdq wkh sulfh zklfk vwdqgv lq wkh rughu ri wkh exbhu",
        "!#$% &'()* +,-#$ %&!! )(*&^ %$#@ !@#$% ^&*() <>?{} |~`#$ %^&*",
        "ÃÔÕ ÐÑÒ×ØÙ ÚÛÜÝ Þßàá âãäåæç èéêë ìíîï ðñòóô õö÷øù",
    ],
)
def test_a_text_layer_of_gibberish_gets_a_warning(write, line):
    (warning,) = read_file(write("a.pdf", pdf(["The price is 840 euros."], [line]))).warnings
    assert "page 2 of 2 looks like gibberish" in warning


def test_a_scan_is_read_by_ocr_and_marked(write):
    pytest.importorskip("rapidocr")
    sheet = Image.new("L", (1200, 1600), "white")
    for at, line in enumerate(["Under this agreement the supplier shall not", "charge more than 840 euros."]):
        ImageDraw.Draw(sheet).text((140, 200 + 36 * at), line, font=ImageFont.load_default(28))
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800))
    canvas.drawImage(ImageReader(sheet), 0, 0, 600, 800)
    with pytest.warns(UserWarning, match="read page 1 of 1 by OCR"):
        (passage,) = Session(":memory:").evidence.load(write("a.pdf", canvas.getpdfdata()))[0].passages
    assert passage.text == "Under this agreement the supplier shall not charge more than 840 euros."
    assert passage.where == "page 1 (OCR)"
