"""Take the docs' screenshots in a real JupyterLab, on the embedded model: python -m docs.images.take"""

import shutil
import tempfile
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from tests.widgets.browsing import Lab, open_browser, open_lab
from tests.widgets.locators import card, press, switch

HERE = Path(__file__).parent
NOTEBOOKS = HERE.parents[1] / "notebooks"
START = """%load_ext axon_nb
%axon evidence supplier/*.md --into docs
from axon_nb import tool

@tool
def WithinBudget(offer) -> bool:
    return offer.euros_per_tonne <= 900

@tool
def FewDefects(quality) -> bool:
    return quality.defect_rate_percent < 2"""


def take(lab):
    shutil.copytree(NOTEBOOKS / "supplier", lab.root / "supplier")
    (lab.root / "supplier/reminder.md").write_text("Our last invoice was for 965 euros per tonne.", "utf-8")
    cells = nbformat.read(next(NOTEBOOKS.glob("01-*.ipynb")), 4).cells
    lab.create("vet.ipynb", START, next(cell.source for cell in cells if cell.source.startswith("%%axon")))
    lab.run(0)
    lab.run(1)
    explorer = lab.explorer(1)
    switch(explorer, "quote").click()
    press(explorer, "Try it")
    expect(explorer.get_by_role("status")).to_contain_text("Tried")
    card(explorer, "Price").click()
    expect(explorer.get_by_label("Detail").locator("mark").first).to_be_visible()
    explorer.screenshot(path=HERE / "explorer.png", animations="disabled")

    press(explorer, "Close")
    press(explorer, "Withdraw…")
    explorer.get_by_label("Reason").fill("meant for another customer")
    lab.page.keyboard.press("Enter")
    press(explorer, "Repair")
    expect(explorer.get_by_role("button", name="Apply", exact=True)).to_be_visible()
    explorer.screenshot(path=HERE / "repair.png", animations="disabled")


GRID = """from axon_nb import Session
s = Session("suppliers.duckdb")
grid = s.grid("suppliers", over="agreements/", k=2, ask={
    "law": "Which country's or state's law governs this agreement?",
    "start": ("When does this agreement take effect?", "Date"),
    "fee": ("What is the monthly fee in euros?", float),
    "notice": "How much notice is needed to terminate?",
})
s.correct(grid["dunmore-security", "notice"], None)
s.confirm(grid["cobalt-hosting", "law"])
grid"""


def take_grid(lab):
    shutil.copytree(NOTEBOOKS / "agreements", lab.root / "agreements")
    lab.create("suppliers.ipynb", GRID)
    lab.run(0)
    explorer = lab.explorer(0)
    switch(explorer, "kestrel-couriers").click()
    explorer.get_by_role("gridcell").nth(2).click()
    expect(explorer.get_by_label("Detail").locator("mark").first).to_be_visible()
    explorer.screenshot(path=HERE / "grid.png", animations="disabled")


def take_report(lab):
    # In a folder of its own, since the first notebook's store has another brochure.
    shutil.copytree(NOTEBOOKS / "weir-house", lab.root / "memo/weir-house")
    text = (NOTEBOOKS / "weir-house/memo.md").read_text("utf-8")
    lab.create("memo/memo.ipynb", "%load_ext axon_nb", f"%%axon report memo --over weir-house/sources\n{text}")
    lab.run(0)
    lab.run(1)
    explorer = lab.explorer(1)
    switch(explorer, "brochure").click()
    press(explorer, "Try it")
    expect(explorer.locator("ins").first).to_be_visible()
    explorer.locator(".ax-sentence").filter(has_text="The roof").click()
    expect(explorer.get_by_label("Sentence", exact=True).locator("mark").first).to_be_visible()
    explorer.screenshot(path=HERE / "report.png", animations="disabled")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser, open_lab(browser, Path(folder)) as first:
        first.page.close()
        lab = Lab(browser, first.root, first.url, scale=1.5)
        take(lab)
        take_grid(lab)
        take_report(lab)
