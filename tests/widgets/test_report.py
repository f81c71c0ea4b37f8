"""The report view, in a real JupyterLab and in an exported page."""

import nbformat
import pytest
from playwright.sync_api import expect
from reportlab.pdfgen.canvas import Canvas

from tests.reports.clerk import SOURCES, Clerk, add
from tests.widgets.locators import FLAGGED, press, switch

BOTH = "The defect rate was 1.2 percent, and the price is 840 euros per tonne."
STAFF = "The mill employs 310 people."
TEXT = f"# Vetting\n\n{BOTH} The price is **840** euros per tonne. {STAFF}\n\n- The roof leaks badly.\n"
START = """%load_ext axon_nb
from tests.reports.clerk import *
%axon session --into s
s.model = Clerk()
docs = add(s)"""


def words(sentences):
    return sentences.locator(".ax-words")


@pytest.mark.slow
def test_mending_a_memo_by_keyboard(lab):
    lab.create("memo/memo.ipynb", START, f"%%axon report memo --into memo\n{TEXT}")
    lab.run(0)
    lab.run(1)
    explorer, keys = lab.explorer(1), lab.page.keyboard
    sentences, bar = explorer.locator(".ax-sentence"), explorer.get_by_role("status")
    expect(bar).to_contain_text("1 of 5 sentences is not supported")
    press(explorer, "Export…")
    keys.press("Enter")
    expect(explorer).to_contain_text("Written: memo.docx")

    switch(explorer, "quote").click()
    expect(words(explorer.locator(FLAGGED))).to_have_text([BOTH, "The price is 840 euros per tonne."])
    expect(bar).to_contain_text("memo.docx, sentence 2")
    press(explorer, "Try it")
    expect(sentences.nth(1).locator("ins")).to_have_text("The defect rate was 1.2 percent.")
    assert lab.python("s.evidence.withdrawn") == {}
    press(explorer, "Withdraw and apply…")
    keys.press("Enter")
    expect(bar).to_contain_text("3 of 5 sentences are not supported")

    press(explorer, "Next")
    keys.type("as")  # neither waits for the kernel
    keys.press("Enter")
    keys.type("Fire exits were in good order.")
    keys.press("Enter")
    expect(bar).to_contain_text("3 supported")
    expect(explorer.get_by_label("Sentence", exact=True).locator("mark")).to_have_text("Fire exits were in good order.")
    mended = f"# Vetting\n\nThe defect rate was 1.2 percent. {STAFF}\n\n- Fire exits were in good order.\n"
    assert lab.python("memo.text") == mended

    sentences.nth(2).click()
    keys.press("u")
    expect(bar).to_contain_text("1 of 5 sentences is not supported")
    keys.press("c")
    expect(sentences.nth(2)).to_have_attribute("data-person", "opinion")
    press(explorer, "Export…")
    explorer.get_by_label("File").fill("memo-2.docx")
    explorer.get_by_label("Track changes").check()
    keys.press("Enter")
    expect(explorer).to_contain_text("tracked since memo.docx")

    lab.save()
    saved = nbformat.read(lab.root / "memo/memo.ipynb", 4).cells[1].outputs[-1].data["text/html"]
    assert "audit: “Fire exits were in good order.”" in saved


def test_the_exported_page(s, visit, tmp_path):
    pdf = Canvas(str(tmp_path / "quote.pdf"))
    pdf.drawString(72, 700, "The price is 840 euros per tonne.")
    pdf.save()
    docs = [*s.evidence.load(tmp_path / "quote.pdf"), *add(s, audit=SOURCES["audit"], brochure=SOURCES["brochure"])]
    report = s.report("memo", TEXT + "- <img src=x> is ${odd}.", over=docs, given={"odd": "<b>x</b>"}, model=Clerk())
    page = visit(s.export_html(tmp_path / "page.html", run=report))
    sentences = page.locator(".ax-sentence")
    expect(words(sentences).last).to_have_text("<img src=x> is <b>x</b>.")
    expect(sentences.nth(2).locator("strong")).to_have_text("840")
    switch(page, "quote").click()
    expect(page.locator(FLAGGED)).to_have_count(2)
    assert page.locator(FLAGGED).evaluate_all("all => all.map(one => one.dataset.judgment)") == [
        one.judgment.id for one in s.what_if("quote").sentences
    ]
    sentences.nth(2).click()
    expect(page.get_by_role("img", name="Page 1 of quote")).to_be_visible()
    expect(page.get_by_role("button", name="Strike")).to_have_count(0)
    page.keyboard.press("n")
    expect(page.locator("[aria-current] .ax-words")).to_have_text("The roof leaks badly.")

    bare = s.export_html(tmp_path / "bare.html", run=report, text=False).read_text("utf-8")
    assert [word for word in ("roof leaks", "840 euros", "Vetting") if word in bare] == []
