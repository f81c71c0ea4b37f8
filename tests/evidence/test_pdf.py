import io
import re
import textwrap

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
from axon_nb.evidence.formats.pdf import ocr, read_pdf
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


@pytest.mark.parametrize("widths", [None, [110] * 4])
def test_a_ruled_table_becomes_rows_with_their_headers(passages_of, widths):
    around = [Paragraph(text, BODY) for text in ("These prices apply.", "They are net.")]
    found = passages_of("a.pdf", built(around[0], Table(PRICES, widths, style=GRID), around[1]))
    assert found == ["These prices apply.", *ROWS, "They are net."]


@pytest.mark.parametrize(
    "style",
    [
        [],
        [("LINEBELOW", (0, 0), (-1, -1), 1, "black")],
        [("ALIGN", (2, 0), (-1, -1), "RIGHT")],
        [("ALIGN", (0, 0), (-1, -1), "CENTER")],
    ],
)
@pytest.mark.parametrize("widths", [None, [110] * 4])
def test_any_other_table_stays_as_printed(passages_of, style, widths):
    around = [Paragraph(text, BODY) for text in ("These prices apply.", "They are net.")]
    assert passages_of("a.pdf", built(around[0], Table(PRICES, widths, style=style), around[1])) == [
        "These prices apply.",
        "item    origin   old price   new price",
        "steel   Spain    840",
        "tin     Peru                 910",
        "They are net.",
    ]


def test_a_statement_keeps_its_sections_and_the_names_over_its_columns(write):
    page = [(72, 730, "Segment results", 16), (72, 710, "They are in millions."), (390, 690, "Year ended")]
    page += [(360, 676, "2018"), (460, 676, "2019"), (72, 662, "North"), (72, 634, "Cloud")]
    for y, values in [(648, ("1,413", "1,707")), (620, ("256", "(350)"))]:
        page += [(82, y, "Net sales"), (330, y, "$"), (360, y, values[0]), (430, y, "$"), (460, y, values[1])]
    assert [line.split() for line in read_file(write("a.pdf", drawn(page))).text.split("\n") if line] == [
        ["##", "Segment", "results"],
        ["They", "are", "in", "millions."],
        ["Year", "ended"],
        ["2018", "2019"],
        ["North"],
        ["Net", "sales", "$1,413", "$1,707"],
        ["Cloud"],
        ["Net", "sales", "$256", "$(350)"],
    ]


def test_a_total_in_a_ruled_table_takes_no_columns_name(passages_of):
    rows = [["item", "units", "rate", "sum"], ["tin", "2", "5", "10"], ["zinc", "1", "3", "3"], ["", "", "Total", "13"]]
    assert passages_of("a.pdf", built(Table(rows, style=GRID)))[-1] == "Total | sum: 13"


@pytest.mark.parametrize(
    "rows",
    [
        [["Buyer", "Acme", "Terms", "Cash"], ["Phone", "555", "Order", "123"], ["Fax", "556", "Page", "1"]],
        [
            ["item", "Spain", "Peru"],
            ["tin", "1", "2"],
            ["item", "Chile", "Mali"],
            ["tin", "3", "4"],
            ["lead", "5", "6"],
        ],
    ],
    ids=["a form", "two headers"],
)
def test_a_ruled_table_whose_header_is_in_doubt_has_no_names(passages_of, rows):
    assert passages_of("a.pdf", built(Table(rows, style=GRID))) == [" | ".join(row) for row in rows]


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_keeps_its_columns_on_later_pages(passages_of, repeated):
    rows = [["item", "tonnes", "price"], *([f"alloy {n}", str(n), str(800 + n)] for n in range(90))]
    found = passages_of("a.pdf", built(Table(rows, style=GRID, repeatRows=repeated)))
    assert found == [f"item: alloy {n} | tonnes: {n} | price: {800 + n}" for n in range(90)]
    found = passages_of("a.pdf", built(Table(rows, repeatRows=repeated)))
    assert [line[20:] for line in dict.fromkeys(found)] == [row[2] for row in rows]


def test_a_ruled_cell_that_wraps_stays_in_its_row(passages_of):
    note = "Recycled, and not to be used for food packaging"
    rows = [["item", "note", "price"], ["tin", Paragraph(note, BODY), "910"], ["zinc", "New", "95"]]
    assert passages_of("a.pdf", built(Table(rows, [60, 110, 60], style=GRID))) == [
        f"item: tin | note: {note} | price: 910",
        "item: zinc | note: New | price: 95",
    ]


def test_a_row_that_a_page_cuts_keeps_its_place(write):
    first = [(72, 114, "item"), (200, 114, "note"), (400, 114, "price")]
    first += [(72, 100, "steel"), (200, 100, "Coil, not for"), (400, 100, "840.00")]
    second = [(200, 720, "toys"), (72, 706, "tin"), (200, 706, "Ingots"), (400, 706, "910.50")]
    assert read_file(write("a.pdf", drawn(first, second))).text.split("\n") == [
        "item    note            price",
        "steel   Coil, not for   840.00",
        "        toys",
        "tin     Ingots          910.50",
    ]


def test_a_sideways_table_keeps_its_rows_and_its_place(write):
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800))
    canvas.drawString(72, 750, "The stock of each metal is in the table that is printed sideways below.")
    canvas.rotate(90)
    for at, row in enumerate([("tin", "910"), ("zinc", "275")]):
        for column, cell in enumerate(row):
            canvas.drawString(100 + 120 * column, -150 - 20 * at, cell)
    content = read_file(write("a.pdf", canvas.getpdfdata()))
    assert content.text.startswith("tin    910\nzinc   275\n\nThe stock")
    assert content.boxes[0][3:] == pytest.approx((140 / 600, 687 / 800, 153 / 600, 700 / 800), abs=0.003)


def test_numbers_of_lines_cut_no_sentence_and_those_of_a_list_stay(passages_of):
    text = "The tenant shall give notice of the end of the lease " + "and then shall hand back all the keys " * 6
    lines = textwrap.wrap(text + "at once.", 60)
    numbered = [(x, 700 - 24 * at, s) for at, line in enumerate(lines) for x, s in ((50, str(at + 1)), (80, line))]
    assert passages_of("a.pdf", drawn(numbered)) == ["1 2 3 4 5", " ".join(lines)]
    listed = [(x, 700 - 24 * at, s) for at, line in enumerate("ABCD") for x, s in ((50, str(at + 1)), (90, line * 3))]
    assert passages_of("a.pdf", drawn(listed)) == ["1   AAA", "2   BBB", "3   CCC", "4   DDD"]


def test_a_hyphen_that_is_drawn_apart_still_breaks_its_word(passages_of):
    width = pdfmetrics.stringWidth("It is confi", "Helvetica", 11)
    page = [(72, 700, "It is confi"), (72 + width, 700, "-"), (72, 686, "dential.")]
    assert passages_of("a.pdf", drawn(page)) == ["It is confidential."]


def test_names_of_columns_and_rows_of_dots_are_no_prose(passages_of):
    names = [(150 + 100 * at, 700, name) for at, name in enumerate(["March 31", "June 30", "July 31", "October 31"])]
    page = [*names, (220, 686, "(in thousands, except for the data on each of the shares)")]
    dots = [(72, 700 - 14 * at, f"{name} {'.' * 90} 84{at}") for at, name in enumerate(["Net", "Tax"])]
    assert re.split(" {3,}", passages_of("a.pdf", drawn(page))[0]) == [name for _, _, name in names]
    assert read_pdf(drawn(dots), None).text.split("\n") == [text for _, _, text in dots]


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
        "## Terms and conditions of sale\n\nThe buyer pays for the goods within thirty days of delivery.",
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
    assert found == ["Seller   Acme   Port   Vigo", "Fax", "Price    840", "[x] Insured", "[ ] Urgent"]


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


SENTENCE = "Under this agreement the supplier shall not charge more than 840 euros."


def scan(turned=0):
    sheet = Image.new("L", (900, 400), "white")
    for at, line in enumerate(textwrap.wrap(SENTENCE, 45)):
        ImageDraw.Draw(sheet).text((100, 100 + 36 * at), line, font=ImageFont.load_default(28))
    return sheet.rotate(turned, expand=True)


def under_a_line(picture):
    canvas = Canvas(io.BytesIO(), pagesize=(600, 400))
    for at in range(4):
        canvas.drawString(50, 380 - 14 * at, f"This is line {at} of what was typed above the letter that follows.")
    canvas.drawImage(ImageReader(picture), 0, 0, 600, 270)
    return canvas.getpdfdata()


def test_a_picture_on_a_page_of_text_is_named(write):
    (warning,) = read_file(write("a.pdf", under_a_line(scan()))).warnings
    assert warning.startswith("left out a picture on page 1 of 1") and "axon-nb[ocr]" in warning


def test_a_scan_on_a_page_of_text_is_read_by_ocr_and_marked(write):
    pytest.importorskip("rapidocr")
    with pytest.warns(UserWarning, match="read page 1 of 1 by OCR"):
        source = Session(":memory:").evidence.load(write("a.pdf", under_a_line(scan())))[0]
    assert [passage.text for passage in source.passages][3:] == [
        "This is line 3 of what was typed above the letter that follows.",
        SENTENCE,
    ]
    assert source.passages[-1].where == "page 1 (OCR)"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "turned"), [("a.png", 180), ("a.tiff", 90), ("a.jpg", 270)])
def test_a_picture_that_is_turned_is_read_by_ocr(tmp_path, name, turned):
    pytest.importorskip("rapidocr")
    scan(turned).save(tmp_path / name)
    assert read_file(tmp_path / name).text == SENTENCE


def test_a_picture_needs_the_extra(tmp_path, refusal):
    scan().save(tmp_path / "b.jpg")
    assert "axon-nb[ocr]" in refusal("a.jpg", (tmp_path / "b.jpg").read_bytes())
