"""Take the docs' screenshots in a real JupyterLab, on the embedded model: python -m docs.images.take"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.widgets.browsing import Lab, open_browser, open_lab
from tests.widgets.locators import card, press, switch

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "axon_nb/example"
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
    shutil.copytree(EXAMPLE / "supplier", lab.root / "supplier")
    (lab.root / "supplier/reminder.md").write_text("Our last invoice was for 965 euros per tonne.", "utf-8")
    lab.create("vet.ipynb", START, "%%axon\n" + (EXAMPLE / "vet.axon").read_text("utf-8"))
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser, open_lab(browser, Path(folder)) as first:
        first.page.close()
        take(Lab(browser, first.root, first.url, scale=1.5))
