"""The widget in a real JupyterLab."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.widgets.browsing import PANEL
from tests.widgets.locators import FLAGGED, card, expect_flagged, expect_in_sight, press, switch

pytestmark = pytest.mark.slow

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
START = "from axon_nb import *\nfrom axon_nb.widgets import Explorer\nfrom tests.widgets.examples import *\n"
VETTED = START + "s = opened()\nrun = vet(s)"


def until(lab, expression, value):
    """Widget messages and executions reach the kernel by different threads."""
    for _ in range(600):
        if (found := lab.python(expression)) == value:
            return
        lab.page.wait_for_timeout(100)
    pytest.fail(f"{expression} is {found!r}, not {value!r}")


def test_the_first_notebook_previews_without_changing_the_store(lab):
    folder = lab.root / "first"
    shutil.copytree(NOTEBOOKS / "supplier", folder / "supplier")
    shutil.copy(NOTEBOOKS / "01-withdraw-a-source.ipynb", folder / "first.ipynb")
    cells = nbformat.read(folder / "first.ipynb", 4).cells
    last = next(at for at, cell in enumerate(cells) if cell.source.startswith("%%axon"))
    lab.open("first/first.ipynb")
    for at in range(last + 1):
        if cells[at].cell_type == "code":
            lab.run(at)
    explorer = lab.explorer(last)
    expect(explorer.get_by_role("status")).to_contain_text("all current")
    record = "[repr(session.sql(f'from {view} order by all').fetchall()) for view in ('events', 'nodes', 'judgments')]"
    before = lab.python(record, "session = %axon session")

    switch(explorer, "quote").click()

    expect_flagged(explorer, "Lines", "Price", "Offer", "Budget", "Vet")
    expect(card(explorer, "Defects")).to_have_attribute("data-status", "current")
    expect(explorer.get_by_role("status")).to_contain_text("Nothing has changed yet")
    drawn = explorer.locator(FLAGGED).evaluate_all("cards => cards.map(card => card.dataset.judgment)")
    assert sorted(drawn) == lab.python("sorted(j.id for j in session.what_if(['quote']).needs_review)")
    assert lab.python(record) == before


def test_switch_withdraw_repair_and_apply_with_a_second_explorer_looking_on(lab):
    lab.page.set_viewport_size({"width": 1400, "height": 2000})
    lab.create("repair/a.ipynb", VETTED, "e = s.explore(run)\ne", "s.explore()")
    for at in range(3):
        lab.run(at)
    one, other = lab.explorer(1), lab.explorer(2)
    expect(lab.cell(1).locator(".axon-picture")).to_be_hidden()

    switch(one, "quote").click()
    expect_flagged(one, "Price", "Offer", "Budget", "Advice")
    expect(one.get_by_role("status")).to_contain_text("Preview: 4 of 5 need review, 1 stands, at most 2 model calls")
    expect_flagged(other)
    until(lab, "e.off", ["quote"])

    press(one, "Withdraw…")
    one.get_by_label("Reason").fill("meant for another customer")
    lab.page.keyboard.press("Enter")
    expect_flagged(other, "Price", "Offer", "Budget", "Advice")
    assert lab.python("s.evidence.withdrawn") == {"quote": "meant for another customer"}

    press(one, "Repair")
    moved = one.locator("[data-compare]")
    expect(moved.locator("mark")).to_have_text(["840 euros", "950 euros"])
    assert lab.python("run.superseded") is False
    press(one, "Discard")
    expect(moved).to_have_count(0)
    press(one, "Repair")
    press(one, "Mark insufficient")
    expect(one.locator('[data-change="insufficient"]')).to_have_count(4)
    press(one, "Apply")
    for explorer in (one, other):
        expect(card(explorer, "Budget")).to_contain_text("insufficient")
        expect_flagged(explorer)
    assert lab.python("run.latest.status") == "insufficient"

    card(one, "Price").click()
    expect(one.get_by_label("Detail")).to_contain_text("Earlier versionseuros_per_tonne: 840")
    press(other, "Restore")
    expect(card(one, "Price")).to_have_attribute("data-status", "needs_review")


def test_traits_verdicts_acceptance_and_publishing(lab):
    policy = "from axon_nb import checks\ns.declare(Policy('sign-off', checks=[checks.ask_person('Is it right?')]))"
    lab.create("decide/a.ipynb", f"{VETTED}\n{policy}\ne = s.explore(run)\ne")
    lab.run(0)
    explorer = lab.explorer(0)
    detail = explorer.get_by_label("Detail")

    lab.python("0", "e.off = ['audit']; e.selected = 'Price'")
    expect_flagged(explorer, "Safety", "Advice")
    expect(detail.locator("mark")).to_have_text("840 euros")
    press(explorer, "Reset")

    press(detail, "Accept under sign-off")
    press(detail, "Yes")
    expect(detail).to_contain_text("accepted under policy sign-off")
    press(detail, "Prepare…")
    press(detail, "Prepare")
    expect(detail.locator(".ax-diff")).to_contain_text("840")
    report = lab.root / "decide/report.md"
    assert not report.exists()
    card(explorer, "Budget").click()
    expect(detail.locator(".ax-diff")).to_have_count(0)
    card(explorer, "Price").click()
    press(detail, "Review the change to report.md…")
    press(detail, "Commit")
    expect(detail.locator('[data-commit="committed"]')).to_be_visible()
    assert "840" in report.read_text()
    switch(explorer, "quote").click()
    expect(explorer.get_by_role("status")).to_contain_text("It also reaches report.md, paragraph 1")
    press(explorer, "Reset")

    lab.python("0", "s.declare(Policy('sign-off', version=2))")
    expect(detail).to_contain_text("Price needs a new acceptance: policy 'sign-off' has changed")
    press(detail, "Accept under sign-off")
    expect_flagged(explorer)

    press(detail, "Correct…")
    price = detail.get_by_label("euros_per_tonne")
    expect(price).to_have_value("840")
    price.fill("much")
    press(detail, "Correct")
    expect(detail.get_by_role("alert")).to_contain_text("euros_per_tonne must be a number")
    price.fill("990")
    price.press("Shift+Enter")  # the notebook would run the cell again
    expect_flagged(explorer, "Offer", "Budget", "Advice")
    expect(explorer.locator('[data-status="superseded"]')).to_contain_text("840")
    expect(explorer.locator('.ax-card[data-person="set"][data-selected]')).to_contain_text("990a person’s value")

    card(explorer, "Safety").click()
    until(lab, "e.selected == s.judgment('Safety').id", True)
    for key in ("ArrowUp", "x"):  # the notebook would move to another cell, and cut it
        lab.page.keyboard.press(key)
    expect(explorer.locator(":focus")).to_have_count(1)
    press(detail, "Confirm…")
    press(detail, "Confirm")
    expect(card(explorer, "Safety")).to_contain_text("confirmed")  # and there is one such card
    switch(explorer, "audit").click()
    expect(card(explorer, "Safety")).to_have_attribute("data-status", "needs_review")  # it has not seen this


def test_it_grows_while_a_cell_runs_and_opens_on_a_failure(lab):
    cell = """
import pathlib, time
def slow(request):
    while request.step == "Advice" and not pathlib.Path("go").exists():
        time.sleep(0.05)
    return 1 / 0 if request.step == "Advice" else model(request)
s = opened(model=slow)
e = Explorer(s, follow=True)
display(e)
try:
    vet(s)
finally:
    e.finish()
"""
    lab.create("live/a.ipynb", START + cell)
    lab.run(0, wait=False)
    explorer = lab.explorer(0)
    expect(explorer.locator('.ax-card[data-outcome="running"]')).to_contain_text("Advice")
    switch(explorer, "audit").click()
    expect_flagged(explorer, "Safety")

    (lab.root / "live/go").touch()
    expect(explorer.locator('[data-tone="error"][data-selected]')).to_contain_text("Advice")
    expect(explorer.get_by_label("Detail")).to_contain_text("in slow")
    expect(lab.cell(0).locator(".axon-picture img")).to_have_attribute("alt", "Vet: 4 judgments, 3 sources, 1 failed")


def test_a_large_session_opens_folded_and_the_kernel_answers(lab):
    lab.create("large/a.ipynb", START + "s = opened()\nsurvey(s, 1600)\ns.explore()")
    lab.run(0)
    explorer = lab.explorer(0)
    page = explorer.locator(".ax-card").filter(has_text="Turns 1–200")
    assert explorer.locator(".ax-card").count() < 20
    switch(explorer, "paper 3").click()
    expect(explorer.get_by_role("status")).to_contain_text("Preview: 3 of 3,201 need review, 3,198 stand")
    expect(page).to_contain_text("2 of 400 to review")
    expect(explorer.locator(".ax-source").first).to_contain_text("3 judgments")

    explorer.get_by_role("tab", name="Judgments").click()
    explorer.get_by_label("Filter by status").select_option("needs_review")
    expect_flagged(explorer, "Claim [paper 3]", "Doubt [paper 3]", "Digest")
    explorer.get_by_role("button", name="Doubt [paper 3]", exact=True).click()
    expect(explorer.get_by_label("Detail")).to_contain_text("paper 3 is switched off, and this depends on it")
    explorer.get_by_role("tab", name="Lineage").click()
    expect(explorer.locator(".ax-card[data-selected]")).to_have_attribute("data-rank", "downstream")


def test_reopened_it_shows_a_picture_and_then_the_earlier_work(lab):
    lab.create("again/a.ipynb", VETTED + "\ns.explore(run)", START + "s = opened()\ns.explore()")
    lab.run(0)
    lab.explorer(0)
    lab.save()
    lab.close()
    saved = nbformat.read(lab.root / "again/a.ipynb", 4)
    assert "widgets" not in saved.metadata
    saved.metadata.title = "Changed elsewhere, so no longer trusted"
    nbformat.write(saved, lab.root / "again/untrusted.ipynb")

    for name in ("untrusted", "a"):
        lab.open(f"again/{name}.ipynb")
        picture = lab.cell(0).locator("img")
        expect(picture).to_be_visible()
        assert picture.evaluate("image => image.decode().then(() => image.naturalHeight)") > 100
        assert "widget" not in lab.cell(0).locator(".jp-OutputArea").inner_text().lower()
        if name == "untrusted":
            lab.close()

    lab.run(1)
    switch(lab.explorer(1), "audit").click()
    expect_flagged(lab.explorer(1), "Safety", "Advice")


GATED = """
import pathlib, time
from axon_nb.review import compare
compare.support_of = lambda judgment: None  # another test shows it, and loading its networks takes seconds
asked = []
def gated(request):
    asked.append(request.step)
    while pathlib.Path("wait").exists():
        time.sleep(0.05)
    return model(request)
%load_ext axon_nb
%config AxonMagics.model = gated
s = %axon session
s.define(VET)
@tool
def WithinBudget(offer) -> bool:
    return offer.euros_per_tonne <= 1000
quote, brochure, audit = (s.evidence.add(name, text=text) for name, text in TEXTS.items())
docs = [quote, brochure]
"""


def on_a_laptop(lab):
    lab.page.set_viewport_size({"width": 1280, "height": 800})
    lab.page.evaluate("jupyterapp.shell.expandLeft()")


def test_try_stop_measure_and_apply_and_every_output_stays_true(lab):
    on_a_laptop(lab)
    lab.create("try/a.ipynb", START + GATED, "%%axon\nrun Vet(docs, audit)\nrun ReadOffer(docs)", "")
    lab.run(0)
    cell, explorer, gate = lab.run(1), lab.explorer(1), lab.root / "try/wait"
    status, panel, detail = (
        explorer.get_by_role("status"),
        explorer.get_by_label("Repair"),
        explorer.get_by_label("Detail"),
    )
    lab.python("0", "asked.clear()")

    switch(explorer, "quote").click()
    expect(status).to_contain_text("at most 3 model calls")
    gate.touch()
    press(explorer, "Try it")
    until(lab, "asked", ["Price"])
    press(explorer, "Stop")
    expect(panel).to_contain_text("stopping")
    expect(panel.get_by_role("button", name="Stop")).not_to_have_attribute("aria-disabled", "true")
    gate.unlink()
    expect(panel).to_be_empty()
    assert lab.python("asked") == ["Price"]

    press(explorer, "Try it")
    expect(status).to_contain_text("Tried: 3 changed, 2 came out the same")
    expect(card(explorer, "Offer").locator(".ax-value, .ax-new")).to_contain_text(["840", "950"])
    expect(card(explorer, "Budget")).to_contain_text("came out the same")
    assert lab.python("[asked, len(s.judgments('needs_review'))]") == [["Price"], 0]

    card(explorer, "Offer").click()
    press(detail, "Sensitivity…")
    expect(detail).to_contain_text("each of the 2 sources")
    press(detail, "Measure")
    expect(detail.locator('[data-changed="true"]')).to_contain_text("950")
    lab.python("0", "asked.clear()")

    header = cell.locator(".jp-OutputArea-child").filter(has_text="· run ")
    expect(header).not_to_contain_text("950")
    press(explorer, "Withdraw and apply…")
    press(explorer, "Withdraw and apply")
    expect(status).to_contain_text("all current")
    expect(header).to_contain_text("euros_per_tonne: 950")
    expect(explorer.locator(":focus")).to_have_count(1)
    assert lab.python("asked") == []

    press(explorer, "Restore")
    press(explorer, "Repair")
    expect(panel).to_contain_text("Nothing has changed yet")
    lab.python("0", "s.repair().apply()")
    expect(panel).to_contain_text("Out of date")
    press(panel, "Close")
    lab.python("0", "s.withdraw('quote')")
    press(explorer, "Repair")
    panel.get_by_role("button", name="Apply").dblclick()
    expect(status).to_contain_text("all current")
    expect(explorer.get_by_role("alert")).to_have_count(0)

    lab.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
    expect(explorer.get_by_role("alert")).to_contain_text("run this cell again")
    switch(explorer, "audit").click()
    expect_flagged(explorer, "Safety", "Advice")
    expect(explorer.get_by_role("button", name="Withdraw…")).to_have_count(0)


def test_publishing_on_a_laptop_loses_nothing_unasked(lab):
    on_a_laptop(lab)
    policies = """
from axon_nb import checks
s.screen(list(s.evidence), Policy("sources", checks=[lambda source: bool(source.text)]))
s.accept("Budget", Policy("any"))
s.declare(Policy("sign-off", checks=[checks.ask_person("Is it right?")]))
"""
    lab.create("publish/a.ipynb", VETTED + policies, "s.explore(run)")
    lab.run(0)
    lab.run(1)
    explorer, report = lab.explorer(1), lab.root / "publish/report.md"
    detail = explorer.get_by_label("Detail")

    def button(name):
        return detail.get_by_role("button", name=name, exact=True)

    card(explorer, "Price").click()
    expect_in_sight(detail.locator(".ax-claim"), card(explorer, "Price"))
    expect(detail.get_by_text("Accept under")).to_have_text(["Accept under any", "Accept under sign-off"])
    press(detail, "Correct…")
    detail.get_by_label("Quotation").fill("never said")
    press(detail, "Correct")
    expect_in_sight(detail.get_by_role("alert"), button("Correct"))
    for name in ("Cancel", "Accept under sign-off", "No", "Answer again…", "Yes"):
        press(detail, name)

    report.write_text("My notes.\n")
    press(detail, "Prepare…")
    press(detail, "Prepare")
    expect_in_sight(detail.get_by_text("was not written from this store"), button("Overwrite"))
    press(detail, "Discard")
    assert report.read_text() == "My notes.\n"
    report.unlink()
    for name in ("Prepare…", "Prepare"):
        press(detail, name)
    expect_in_sight(detail.locator(".ax-diff"), button("Commit"))
    report.write_text("Written meanwhile.\n")
    for name in ("Commit", "Prepare again", "Overwrite", "Done"):
        press(detail, name)

    card(explorer, "Budget").click()
    expect(detail.locator(".ax-claim")).to_have_text("true")
    for name in ("Prepare…", "Prepare", "Commit", "Done", "Close"):
        press(detail, name)
    assert re.findall(r"\*\*(\w+)\*\*", report.read_text()) == ["Price", "Budget"]

    lab.python("0", "s.withdraw('quote')")
    expect(explorer.get_by_role("status")).to_contain_text("Out of date: report.md, paragraph 1 (Price)")
    expect(detail).to_contain_text("report.md, paragraph 2 (Budget): it needs review")
