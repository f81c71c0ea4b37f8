"""Going through a grid by keyboard in a real JupyterLab, also while the kernel does not answer."""

import io
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from reportlab.pdfgen.canvas import Canvas

from tests.grids.reviewing import ASK, Clerk, folder
from tests.widgets.locators import FLAGGED, expect_in_sight, press, switch

START = """
import threading, time
from pathlib import Path
from axon_nb import Session
from axon_nb.widgets import stage
from tests.grids.reviewing import *
stage.FEW_CELLS = {few}
s = Session("grid.duckdb", Clerk())
grid = s.grid("ndas", over={over}, ask=ASK)
def hold():
    with e._busy:
        while Path("busy").exists():
            time.sleep(0.02)
e = s.explore(grid)
e
"""
SMALL, LARGE = 600, 0
VERDICTS = "[event.kind for event in s._engine.ledger.state.verdicts.given()]"


def opened(lab, name, few=SMALL, over="folder(Path())"):
    lab.create(f"{name}/a.ipynb", START.format(few=few, over=over))
    lab.run(0)
    return lab.explorer(0)


@contextmanager
def busy(lab, name):
    """No request is answered, as in a front end that holds them back while a cell runs."""
    (lab.root / name / "busy").touch()
    lab.python("0", "threading.Thread(target=hold).start(); time.sleep(0.1)")
    try:
        yield
    finally:
        (lab.root / name / "busy").unlink()


@pytest.mark.parametrize("few", [SMALL, pytest.param(LARGE, marks=pytest.mark.slow)])
def test_what_is_typed_after_enter_goes_into_the_form_and_u_takes_back(lab, few):
    explorer, keys = opened(lab, name := f"keys{few}", few), lab.page.keyboard
    cells, table, status = (
        explorer.get_by_role("gridcell"),
        explorer.get_by_role("grid"),
        explorer.get_by_role("status"),
    )
    expect(status).to_contain_text("6 cells, all current")

    with busy(lab, name):
        cells.nth(2).click()
        keys.press("Enter")
        expect(explorer.get_by_label("Value")).to_have_value("Ohio")
        keys.type("Connecticut\n")
    expect(cells.nth(2)).to_have_attribute("title", "Connecticut · corrected")
    expect(table).to_be_focused()
    assert lab.python(VERDICTS) == ["corrected"]

    expect(explorer.locator(".ax-claim")).to_have_text("Connecticut")
    keys.type("\nUtah\n")
    expect(cells.nth(2)).to_have_text("Utah")
    expect(table).to_be_focused()
    keys.press("u")
    expect(cells.nth(2)).to_have_text("Connecticut")
    press(explorer, "Take back…")
    keys.press("Enter")
    expect(cells.nth(2)).to_have_attribute("title", "Ohio")
    expect(table).to_be_focused()

    with busy(lab, name):
        cells.nth(0).click()
        keys.type("ccu")
    expect(explorer).to_contain_text("Took back the verdict on law [birch]")
    expect(explorer.locator("[role=gridcell][data-word]")).to_have_text(["England"])

    (lab.root / name / "contracts/birch.md").write_text("This agreement is governed by the law of Peru.")
    expect(status).to_contain_text("2 of 6 cells need review")
    expect(explorer.get_by_role("button", name="Repair")).to_have_count(0)
    (lab.root / name / "contracts/acme.md").rename(lab.root / name / "contracts/apex.md")
    press(explorer, "Update…")
    expect(explorer.locator(".ax-form li")).to_have_text(["birch file changed: law, start"])
    press(explorer, "Update")
    expect(explorer.get_by_role("rowheader")).to_have_text(["apex", "birch", "cobalt"])
    expect(cells.nth(2)).to_have_attribute("title", "Peru")

    lab.python("0", "grid.export('a.xlsx')")
    switch(explorer, "birch").click()
    switch(explorer, "cobalt").click()
    expect(status).to_contain_text("Preview: 4 of 6 cells need review, at most 4 model calls")
    press(explorer, "Show all")
    expect(explorer.get_by_label("All of them").locator("li")).to_contain_text(["B3", "C3", "B4", "C4"])
    press(explorer, "Withdraw…")
    press(explorer, "Withdraw")
    press(explorer, "Repair")
    press(explorer, "Apply")
    expect(explorer.get_by_role("rowheader")).to_have_text(["apex"])
    press(explorer, "Restore birch")
    expect(explorer.get_by_role("rowheader")).to_have_text(["apex", "birch"])
    explorer.get_by_role("tab", name="Lineage").click()
    expect(explorer.locator(".ax-card").filter(has_text="England")).to_be_visible()


SLOW_SCRIPT = """() => {
    const make = URL.createObjectURL;
    URL.createObjectURL = (blob) => {
        URL.createObjectURL = make;
        return make(new Blob(["await new Promise((go) => setTimeout(go, 2200));", blob], {type: blob.type}));
    };
}"""


def test_a_widget_that_loads_too_slowly_to_hear_its_kernel_is_replaced(lab):
    lab.page.evaluate(SLOW_SCRIPT)
    many = "folder(Path(), **{f'd{n:02}': contract('Ohio') for n in range(60)})"
    lab.create("deaf/a.ipynb", START.format(few=SMALL, over=many))
    lab.run(0)
    expect(lab.cell(0).locator(".axon-picture")).to_be_visible()
    explorer = lab.cell(0).locator(".axon")
    expect(explorer.get_by_role("rowheader").first).to_have_text("d00")
    expect(explorer.get_by_role("status")).to_contain_text("120 cells, all current")
    assert lab.python("e._calls._given_up") >= 1
    explorer.get_by_role("gridcell").first.click()
    lab.page.keyboard.press("c")
    expect(explorer.get_by_role("gridcell").first).to_have_attribute("data-word", "confirmed")
    lab.errors.clear()


def test_on_a_laptop_the_whole_sentence_is_in_sight_on_its_page_and_on_a_phone_the_names_stay(lab):
    lab.page.set_viewport_size({"width": 1280, "height": 800})
    lab.page.evaluate("jupyterapp.shell.expandLeft()")
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800))
    canvas.drawString(60, 260, "The parties have read all of it.")
    canvas.drawString(
        60, 200, "Save as the schedule says, this agreement and each order are governed by the law of Ohio."
    )
    (lab.root / "laptop/contracts").mkdir(parents=True)
    (lab.root / "laptop/contracts/a-supplier-with-a-long-name.pdf").write_bytes(canvas.getpdfdata())
    explorer = opened(lab, "laptop", over="'contracts'")
    explorer.get_by_role("gridcell").first.click()
    expect_in_sight(explorer.locator(".ax-page"), explorer.locator(".ax-page-mark"))
    frame, paper = explorer.locator(".ax-page").bounding_box(), explorer.locator(".ax-sheet").bounding_box()
    assert paper["x"] + paper["width"] * 60 / 600 >= frame["x"]

    lab.page.evaluate("jupyterapp.shell.collapseLeft()")
    lab.page.set_viewport_size({"width": 390, "height": 800})
    lab.page.keyboard.press("ArrowRight")
    table = explorer.get_by_role("grid")
    table.evaluate("table => { table.scrollLeft = 9000; table.scrollIntoView() }")
    assert table.evaluate("table => table.scrollLeft") > 0
    expect_in_sight(explorer.get_by_role("rowheader"), explorer.get_by_role("gridcell").last)


def test_the_bar_counts_cells_and_not_the_searches_behind_them(m, visit, tmp_path):
    m.grid("ndas", over=folder(tmp_path), ask=ASK, model=Clerk(), k=1)
    m.withdraw("acme")
    page = visit(m.export_html(tmp_path / "page.html"))
    expect(page.get_by_role("status")).to_contain_text("2 of 6 cells need review")
    switch(page, "birch").click()
    expect(page.get_by_role("status")).to_contain_text("4 of 6 cells need review (2 already)")
    expect(page.locator(FLAGGED)).to_have_count(4)
    expect(page.get_by_role("button", name="4 to review")).to_be_visible()
