"""In a real JupyterLab: files that change under a grid, and keys and buttons that must lose nothing."""

import pytest
from playwright.sync_api import expect

from tests.widgets.locators import FLAGGED, card, press, switch

pytestmark = pytest.mark.slow

OFFERS = """
from axon_nb import Session
from tests.grids.prices import Buyer, offers
s = Session("axon.duckdb", Buyer())
grid = offers(s)
grid.export("review.csv")
grid
"""
VETTED = """
from axon_nb import Policy
from tests.widgets.examples import opened, vet
s = opened()
run = vet(s)
s.accept("Budget", Policy("any"))
s.explore(run)
"""


def test_a_grid_follows_its_files(lab):
    lab.create("files/review.ipynb", OFFERS)
    lab.run(0)
    explorer, docs = lab.explorer(0), lab.root / "files/docs"
    cells, status = explorer.get_by_role("gridcell"), explorer.get_by_role("status").first

    def update():
        press(explorer, "Update…")
        press(explorer, "Update")

    expect(cells).to_have_text(["10", "20"])
    cells.first.click()
    lab.page.keyboard.press("c")
    expect(cells.first).to_have_attribute("title", "10 · confirmed")

    (docs / "a.txt").write_text("The price is 10 euros. Delivery takes a week.")
    expect(explorer.locator(FLAGGED)).to_have_text(["10"])
    expect(status).to_contain_text("The file of a has changed on disk")
    update()
    expect(explorer.locator(FLAGGED)).to_have_count(0)
    expect(cells.first).to_have_attribute("title", "10 · confirmed")

    (docs / "a.txt").rename(docs / "signed.txt")
    update()
    switch(explorer, "signed").click()
    expect(explorer.locator(FLAGGED)).to_have_text(["10"])
    lab.python("0", "s.withdraw('a', 'forged'); grid.update()")
    expect(cells).to_have_text(["20"])
    expect(explorer).to_contain_text("review.csv")
    press(explorer, "Restore signed")
    update()
    expect(cells).to_have_text(["20", "10"])
    expect(cells.last).to_have_attribute("title", "10 · confirmed")


def test_neither_a_habit_nor_a_trial_loses_anything(lab):
    lab.create("habits/a.ipynb", VETTED)
    lab.run(0)
    explorer, report = lab.explorer(0), lab.root / "habits/report.md"
    detail = explorer.get_by_label("Detail")

    report.write_text("My notes.\n")
    card(explorer, "Budget").click()
    press(detail, "Prepare…")
    press(detail, "Prepare")
    detail.get_by_role("button", name="Overwrite").press("Shift+Enter")
    press(detail, "Discard")
    assert lab.python("len(s.published())") == 0 and report.read_text() == "My notes.\n"

    lab.python("0", "s.withdraw('quote')")
    press(explorer, "Repair")
    expect(explorer.get_by_role("button", name="Apply", exact=True)).to_be_visible()
    switch(explorer, "audit").click()
    press(explorer, "Try it")
    expect(explorer).to_contain_text("A repair is waiting")
    assert lab.python("len(s.sql(\"FROM events WHERE kind = 'discarded'\"))") == 0
