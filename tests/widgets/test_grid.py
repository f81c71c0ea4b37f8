"""The grid view, in a real JupyterLab and in an exported page."""

import nbformat
from playwright.sync_api import expect

from axon_nb import Reply
from tests.grids.reviewing import ASK, Clerk, contract, folder
from tests.support import add
from tests.widgets.locators import FLAGGED, press, switch

SUMMARY = 'flow Conclude(rows: List<Json>) { step Overall { ask: "Sum it up." } }'
START = f"""
from pathlib import Path
from axon_nb import Session
from tests.grids.reviewing import *
clerk = Clerk(refuses={{"cobalt.law"}})
s = Session("grid.duckdb", clerk)
s.define({SUMMARY!r})
grid = s.grid("ndas", over=folder(Path()), ask=ASK, summary="Conclude")
grid
"""


def names(explorer):
    return explorer.get_by_role("rowheader")


def test_a_review_by_keyboard(lab):
    lab.create("grid/review.ipynb", START)
    lab.run(0)
    explorer, keys = lab.explorer(0), lab.page.keyboard
    cells, current = explorer.get_by_role("gridcell"), explorer.locator("[role=gridcell][aria-selected]")
    expect(cells).to_have_text(["England", "2020-01-05", "Ohio", "not stated", "error", "2021-03-09"])

    cells.nth(3).click()
    expect(explorer.get_by_label("Detail")).to_contain_text("It read all of birch")
    cells.nth(2).click()
    expect(explorer.locator(".ax-detail mark").first).to_have_text("Ohio")
    keys.press("Enter")
    explorer.locator(".ax-form input").first.fill("Iowa")
    keys.press("Enter")
    expect(cells.nth(2)).to_have_attribute("title", "Iowa · corrected")
    expect(explorer.locator(FLAGGED)).to_contain_text("Summary")
    keys.press("ArrowUp")
    keys.press("c")
    expect(cells.nth(0)).to_have_attribute("title", "England · confirmed")
    expect(current).to_have_text("error")
    expect(explorer.get_by_label("Detail")).to_contain_text("ConnectionError: refused")

    lab.python("1", "clerk.refuses.clear()")
    press(explorer, "Update…")
    expect(explorer.locator(".ax-form")).to_contain_text("at most 2 model calls")
    press(explorer, "Update")
    expect(cells.nth(4)).to_have_text("Spain")
    expect(explorer.locator(FLAGGED)).to_have_count(0)

    press(explorer, "Export…")
    press(explorer, "Export")
    expect(explorer).to_contain_text("Written: ndas.xlsx")
    switch(explorer, "cobalt").click()
    expect(explorer.locator(FLAGGED)).to_have_count(3)
    expect(explorer.get_by_role("status")).to_contain_text("ndas.xlsx, cell B4")

    lab.save()
    [*_, saved] = nbformat.read(lab.root / "grid/review.ipynb", 4).cells[0].outputs
    assert "Iowa ✎</td>" in saved.data["text/html"] and "OUT OF DATE" not in saved.data["text/html"]


def test_the_exported_page_sorts_filters_and_previews(m, visit, tmp_path):
    fees = {f"d{n:02}": (n * 37) % 80 - 5 for n in range(80)}

    def model(request):
        name = request.passages[0].evidence.name if request.passages else ""
        if name == "d70":
            return Reply(abstain=True)
        return Reply(fees[name], confidence=0.1 if name == "d60" else 0.9) if name else "<img src=x> overall"

    m.define(SUMMARY + 'flow Read(doc: Document) { step Fee { ask: "What is the fee?"  output: Integer } }')
    docs = add(m, **{name: f"The fee is {fee}." for name, fee in fees.items()})
    grid = m.grid("fees", over=docs, flow="Read", summary="Conclude", model=model)
    page = visit(m.export_html(tmp_path / "page.html"))
    expect(names(page).first).to_have_text("d00")
    assert names(page).count() < 50 and page.locator(".ax-grid-view img").count() == 0

    switch(page, "d01").click()
    drawn = page.locator(FLAGGED).evaluate_all("cells => cells.map(cell => cell.dataset.judgment)")
    assert drawn == [grid["d01", "Fee"].id, grid.summary.id]
    press(page, "1 to review")
    expect(names(page)).to_have_text(["d01"])
    press(page, "1 to review")

    press(page, "Fee")
    expect(page.get_by_role("gridcell").first).to_have_text("-5")
    page.get_by_role("grid").press("ArrowDown")
    page.keyboard.press("End")
    expect(page.locator("[role=gridcell][aria-selected]")).to_have_text("not stated")
    press(page, "Reset")
    press(page, "Least certain first")
    expect(names(page).first).to_have_text("d60")
    page.get_by_role("searchbox", name="Search judgments").fill("d33")
    expect(names(page)).to_have_text(["d33"])


def test_a_page_without_text_has_no_value_or_question(s, tmp_path):
    grid = s.grid("ndas", over=folder(tmp_path, acme=contract("Ruritania")), ask=ASK, model=Clerk())
    page = s.export_html(tmp_path / "page.html", run=grid, text=False).read_text()
    assert '"answered"' in page and "Ruritania" not in page and "Which law" not in page


def test_a_wide_grid_keeps_its_cells_under_their_headings(m, visit, tmp_path):
    m.define("flow Read(doc: Document) {" + "".join(f'step Q{n} {{ ask: "{n}?" }}' for n in range(30)) + "}")
    m.grid("wide", over=add(m, a="Text."), flow="Read", model=lambda request: request.step)
    page = visit(m.export_html(tmp_path / "page.html"))
    page.get_by_role("grid").evaluate("table => { table.scrollLeft = 9000 }")
    cell, heading = (page.get_by_role(role).filter(has_text="Q29") for role in ("gridcell", "columnheader"))
    assert cell.bounding_box()["x"] == heading.bounding_box()["x"] and page.get_by_role("gridcell").count() < 20
