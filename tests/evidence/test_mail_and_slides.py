import io
from datetime import date
from email.message import EmailMessage

import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from axon_nb.evidence import context, read_file, split
from axon_nb.records import Evidence

HEAD = ["From: Núñez <sales@example.org>", "Subject: 价格"]


def message(text, **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Núñez <sales@example.org>", "价格"
    mail.set_content(text, **options)
    return mail


def test_a_reply_keeps_what_it_quotes_apart(passages_of):
    mail = message(
        "Núñez asks \n840 €.\n\n> The price is 900. We shall not\n> go lower.\n>> Any news?\n",
        charset="cp1252",
        cte="quoted-printable",
        params={"format": "flowed"},
    )
    assert passages_of("a.eml", bytes(mail)) == [
        *HEAD,
        "Núñez asks 840 €.",
        "> The price is 900.",
        "> We shall not go lower.",
        ">> Any news?",
    ]


def test_html_is_read_in_place_of_its_plain_twin_and_attachments_follow(write):
    mail = message("It is 900 840.")
    mail.add_alternative("<p>It is <s>900</s> 840.", subtype="html")
    mail.add_attachment(b"item,price\ntin,910", "application", "octet-stream", filename="prices.csv")
    mail.add_attachment(b"%PDF-1.4", "application", "pdf", filename="broken.pdf")
    mail.add_attachment(b"PK", "application", "zip", filename="more.zip")
    mail.add_attachment(b"", "image", "png", filename="logo.png")
    mail.add_attachment(message("Earlier words."))
    content = read_file(write("a.eml", bytes(mail)))
    assert content.text.split("\n\n") == [
        *[*HEAD, "It is ~~900~~ 840.", "# Attachment: prices.csv", "item: tin | price: 910"],
        *["# Attached message", *HEAD, "Earlier words."],
    ]
    broken, unknown, picture = content.warnings
    assert "broken.pdf: it is damaged" in broken
    assert "more.zip: .zip files are not supported" in unknown
    assert picture == "left out 1 picture."


def test_what_is_no_whole_message_says_so(write, refusal):
    assert "not an e-mail" in refusal("a.eml", "Just some words.")
    assert "encrypted" in refusal("a.eml", "Subject: a\nContent-Type: application/pkcs7-mime\n\nAAAA")
    mail = message("Hello.")
    mail.add_attachment("word " * 100, filename="a.txt")
    assert "cut short" in read_file(write("a.eml", bytes(mail)[:-200])).warnings[0]


def test_slides_are_pages(write):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text, hidden.shapes.title.text = "Prices", "Old prices"
    hidden.element.set("show", "0")
    table = first.shapes.add_table(2, 3, 0, 3_000_000, 100, 100).table
    for cell, text in zip(table.iter_cells(), ["item", "origin", "price", "tin", "Peru", "910"], strict=True):
        cell.text = text
    paragraph = first.shapes.add_group_shape().shapes.add_textbox(0, 2_000_000, 100, 100).text_frame.paragraphs[0]
    for text, form in [("900", {"strike": "sngStrike"}), (" 840", {}), ("1", {"baseline": "30000"})]:
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(form)
    first.notes_slide.notes_text_frame.text = "Go to 800."
    data = CategoryChartData(number_format="0%")
    data.categories = ["Spain"]
    data.add_series("recycled", [0.4])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 100, 100, data)
    deck.save(file := io.BytesIO())
    content = read_file(write("a.pptx", file.getvalue()))
    assert [(p.page, p.text) for p in Evidence("a", 1, content.text, split(content.text), content.pages).passages] == [
        (1, "# Prices\n\n~~900~~ 840^1"),
        (1, "item: tin | origin: Peru | price: 910"),
        (1, "Speaker's note: Go to 800."),
        (3, "Spain | recycled: 40%"),
    ]
    assert content.warnings == ("left out hidden slide 2.",)


def slide_text(write, *boxes):
    """Each box is its left, top and height in centimetres, and its text."""
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for left, top, height, text in reversed(boxes):
        slide.shapes.add_textbox(Cm(left), Cm(top), Cm(10), Cm(height)).text = text
    deck.save(file := io.BytesIO())
    return read_file(write("a.pptx", file.getvalue())).text


def test_a_list_stays_under_its_heading(write):
    headings = [(0, 2.1, 1, "Included"), (11, 2, 1, "Not included")]
    text = slide_text(write, *headings, (0, 3, 6, "Tin\nZinc"), (11, 3, 6, "A\nB\nC\nD\nE\nLead"), (0, 12, 1, "Draft"))
    assert text.split("\n\n")[:5] == ["Included", "- Tin", "- Zinc", "Not included", "- A"]
    source = Evidence("a", 1, text, split(text), ())
    lead = next(passage for passage in source.passages if "Lead" in passage.text)
    assert "Not included" in [line.text for line in context.above(lead)]
    assert text.endswith("Lead\n\nDraft")


def test_a_value_stays_beside_its_label(write):
    rows = [(0, 2, 1, "Price"), (11, 1.9, 1, "840"), (0, 4, 1, "Ports"), (11, 4, 3, "Vigo\nPorto")]
    assert slide_text(write, *rows).split("\n\n") == ["Price | 840", "Ports", "Vigo", "Porto"]


def test_a_chart_that_cannot_be_read_costs_only_itself(write):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    data = CategoryChartData()
    data.categories = [date(2025, 3, 1), date(2025, 4, 1)]
    data.add_series("tin", [1, 2])
    solid, broken = (slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 9, 9, data).chart for _ in range(2))
    plot = solid.element.find(".//{*}barChart")
    plot.tag = plot.tag.replace("barChart", "bar3DChart")
    plot.findall(".//{*}val//{*}v")[1].text = "#N/A"
    broken.element.find(".//{*}val//{*}pt").set("idx", "none")
    deck.save(file := io.BytesIO())
    content = read_file(write("a.pptx", file.getvalue()))
    assert content.text == "2025-03-01 | tin: 1\n\n2025-04-01 | tin: #N/A"
    assert content.warnings == ("left out 1 chart.",)
