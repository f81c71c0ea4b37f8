"""Small screens, the keyboard, counts and what a page carries: on the exported page, in Chromium."""

import io

import pytest
from playwright.sync_api import expect
from reportlab.pdfgen.canvas import Canvas

from tests.widgets.examples import opened, survey, vet
from tests.widgets.locators import card, expect_flagged, expect_in_sight, press, switch

CUT = "elements => elements.filter(e => e.offsetParent && e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"


@pytest.fixture
def session(tmp_path):
    with opened(":memory:") as made:
        yield made


@pytest.fixture
def show(session, visit, tmp_path):
    return lambda **options: visit(session.export_html(tmp_path / "page.html", **options))


def test_what_is_flagged_already_is_counted_and_listed_apart(session, show):
    vet(session)
    session.withdraw("quote")
    page = show()
    notes = ["withdrawn · 4 judgments", "v1 · 4 judgments", "v1 · 2 judgments"]
    expect(page.locator(".ax-source-note")).to_have_text(notes)
    switch(page, "audit").click()
    expect(page.get_by_role("status")).to_contain_text("2 of 5 need review (1 already flagged), 3 more already flagged")
    headings = page.get_by_label("Detail").locator(".ax-heading")
    expect(headings).to_have_text(["Would need review2", "Already flagged for other reasons3"])


def test_calls_marks_a_step_that_two_runs_share(session, show):
    first = vet(session)
    session.run("Vet", {"docs": ["quote"], "audit": "audit"})
    fork = session.fork(first, "Price", value={"euros_per_tonne": 1})
    page = show()
    switch(page, "audit").click()
    page.get_by_role("tab", name="Calls").click()
    expect_flagged(page, "Safety", "Safety", "Advice", "Advice")

    page = show(run=fork)
    expect(page.get_by_role("status")).to_contain_text("A fork")
    expect(card(page, "Budget")).to_have_attribute("data-status", "forked")


def test_a_page_carries_the_sensitivity_that_was_measured_while_it_holds(session, show):
    vet(session)
    session.sensitivity("Budget")
    page = show()
    card(page, "Budget").click()
    expect(page.locator(".ax-without")).to_have_text(["Withoutquotechangedfalse", "Withoutbrochurethe same"])

    session.withdraw("audit")
    card(show(), "Budget").click()
    expect(page.get_by_label("Detail")).to_contain_text("Grounds")
    expect(page.locator(".ax-without")).to_have_count(0)


def test_a_passage_of_a_pdf_is_marked_on_its_page(session, show, tmp_path):
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800))
    for text in ("Dear customer, thank you for asking.", "The price is 840 euros per tonne."):
        canvas.drawString(60, 200, text)
        canvas.showPage()
    (tmp_path / "quote.pdf").write_bytes(canvas.getpdfdata())
    session.run("ReadOffer", {"docs": list(session.evidence.load(tmp_path / "quote.pdf"))})
    page = show()
    card(page, "Price").click()
    expect_in_sight(page.locator(".ax-page-mark"))
    sheet, mark = page.get_by_alt_text("Page 2 of quote").bounding_box(), page.locator(".ax-page-mark").bounding_box()
    assert (mark["y"] + mark["height"] - sheet["y"]) / sheet["height"] == pytest.approx(0.75, abs=0.01)
    assert (mark["x"] - sheet["x"]) / sheet["width"] == pytest.approx(0.21, abs=0.03)


def test_the_graph_is_a_few_tabs_away_and_the_focus_is_never_lost(session, show):
    survey(session, 40)
    page = show()
    page.set_viewport_size({"width": 900, "height": 500})
    page.get_by_label("Search sources").focus()
    for key in ("Tab", "ArrowDown", "Space"):
        page.keyboard.press(key)
    expect(switch(page, "paper 1")).to_have_attribute("aria-checked", "false")
    page.keyboard.press("Tab")
    expect(page.locator(".ax-world :focus")).to_have_count(1)
    for _ in range(12):
        page.keyboard.press("ArrowDown")
    expect_in_sight(page.locator(":focus"))

    for control in (page.locator(".ax-flagged").first, page.locator(".ax-link").first, page.get_by_text("Reset")):
        control.press("Enter")
        expect(page.locator(".axon :focus")).to_have_count(1)


def test_the_full_window_fills_it_and_escape_leaves_it(session, show):
    vet(session)
    page = show()
    press(page, "Full window")
    assert page.locator(".axon").bounding_box() == {"x": 0, "y": 0, "width": 1300, "height": 800}
    card(page, "Price").click()
    page.keyboard.press("Escape")
    expect(page.locator("[data-full]:not([data-selecting])")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator("main > .axon :focus")).to_have_count(1)


@pytest.mark.parametrize("width", [700, 390])
def test_on_a_small_screen_nothing_is_cut_to_a_letter_and_the_detail_is_in_sight(session, show, width):
    names = [f"supplier_agreement_2024_final_{name}" for name in ("acme", "globex")]
    session.run("Survey", {"docs": [session.evidence.add(name, text=name) for name in names]})
    page = show()
    page.set_viewport_size({"width": width, "height": 700})
    switch(page, names[0]).click()
    expect(page.locator(".ax-source .ax-name-end")).to_have_text(["acme", "globex"])
    for view in ("Lineage", "Calls", "Judgments"):
        page.get_by_role("tab", name=view).click()
        assert page.locator(".axon, .ax-button, .ax-tab, .ax-bar-words *, .ax-name-end").evaluate_all(CUT) == []
    assert page.locator("tbody td").nth(1).bounding_box()["width"] > 200
    page.locator("tbody tr").first.click()
    expect_in_sight(page.locator(".ax-claim"))


def test_a_loop_opens_readable_and_descendants_unfolds_it(session, show):
    page = show(run=survey(session, 6))
    page.set_viewport_size({"width": 880, "height": 700})
    expect(page.locator(".ax-viewport")).to_have_attribute("data-overflows", "true")
    assert page.locator(".ax-card[data-judgment]").first.bounding_box()["width"] >= 0.8 * 184 - 1

    page = show(run=survey(session, 40), overwrite=True)
    page.get_by_title("paper 30", exact=True).click()
    press(page, "Descendants")
    lit = page.locator(".ax-card:not([data-dim])")
    expect(page.locator(".ax-card[data-dim]")).to_have_count(78)
    expect_in_sight(lit.filter(has_text="paper 30").first)


def test_descendants_are_in_sight_where_the_graph_ends_below_the_window(session, show):
    page = show(run=survey(session, 40))
    page.get_by_title("paper 30", exact=True).click()
    page.evaluate("document.body.style.padding = '250px 0'")  # as under a notebook's cell
    page.get_by_role("button", name="Descendants", exact=True).dispatch_event("click")
    frame = page.locator(".ax-viewport").bounding_box()
    assert frame["y"] + frame["height"] > page.viewport_size["height"] + 100
    expect_in_sight(page.locator(".ax-card:not([data-dim])").filter(has_text="paper 30").first)


def test_a_large_store_opens_on_cards(session, show):
    for first in range(0, 60, 3):
        survey(session, 3, first)
    page = show()
    press(page, "Unfold all")
    frame = page.locator(".ax-viewport").bounding_box()
    boxes = page.locator(".ax-card").evaluate_all("cards => cards.map(card => card.getBoundingClientRect().toJSON())")
    inside = [
        b for b in boxes if 0 < b["x"] - frame["x"] < frame["width"] and 0 < b["y"] - frame["y"] < frame["height"]
    ]
    assert len(inside) >= 8
