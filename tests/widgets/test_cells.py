"""How each kind of cell looks and what its detail says: gaps, conflicts, lists, several files and what is given."""

from playwright.sync_api import expect

from axon_nb import Reply, Session, tool
from tests.grids.conftest import hosted, no_provider_settings, reader, stub  # noqa: F401
from tests.grids.serving import chapters, columns
from tests.grids.test_deals import FEE, OK, Counsel, Item, write, yearly
from tests.support import add
from tests.widgets.locators import FLAGGED, press, switch
from tests.widgets.test_explorer import ask


def test_a_deal_review(visit, tmp_path):
    deals = write(
        tmp_path / "deals",
        acme__contract="The fee is 900. Hosting costs 700. Support costs 200.",
        acme__amendment="The fee is now 1200.",
        birch__contract="The fee is 400.",
        birch__order="The fee is 450.",
        cedar__contract="The fee is 300.",
    )
    with Session(":memory:", Counsel(), author="Legal") as s:
        questions = {"fee": FEE, "ok": OK, "year": tool(yearly), "items": ("Which items are billed?", list[Item])}
        given = {"playbook": s.evidence.add("playbook", "The limit is 1000.")}
        grid = s.grid("deals", over=deals, rows="folder", given=given, ask=questions)
        s.confirm(grid["acme", "fee"], "checked")
        page = visit(s.export_html(tmp_path / "page.html", run=grid))
        resting = {name: {j.id for j in s.what_if([name]).needs_review} for name in ("playbook", "amendment")}
    cells, detail = page.get_by_role("gridcell"), page.get_by_label("Detail")

    def flagged():
        return set(page.locator(FLAGGED).evaluate_all("cells => cells.map(cell => cell.dataset.judgment)"))

    expect(page.get_by_role("rowheader")).to_have_text(["acme2", "birch2", "cedar"])
    expect(page.get_by_role("columnheader").nth(3)).to_have_text("year← fee")
    switch(page, "playbook").click()
    expect(page.get_by_role("status")).to_contain_text("Preview")
    assert grid_ids(page) & resting["playbook"] == flagged() != set()
    cells.nth(3).click()
    expect(detail.get_by_role("row")).to_have_text(
        ["nameprice", "Hosting700", "“Hosting costs 700.”", "Support200", "“Support costs 200.”"]
    )
    press(page, "Reset")

    cells.first.click()
    expect(detail).to_contain_text("confirmed by Legal: checked")
    switch(page, "amendment").click()
    expect(page.get_by_role("rowheader").first).to_have_text("acme1 of 2")
    assert grid_ids(page) & resting["amendment"] == flagged() != set()
    switch(page, "acme").click()
    expect(switch(page, "acme/contract")).to_have_attribute("aria-checked", "false")
    press(page, "Reset")

    cells.nth(4).click()
    expect(cells.nth(4)).to_have_text("files differ: …400 or …450")
    expect(cells.nth(3)).to_have_text("2 items: Hosting; Support")
    expect(detail.locator("mark")).to_have_text(["The fee is 400.", "The fee is 450."])


def grid_ids(page):
    return set(page.get_by_role("gridcell").evaluate_all("cells => cells.map(cell => cell.dataset.judgment)"))


def test_each_gap_has_its_own_look_and_an_unverified_answer_waits(m, visit, tmp_path):
    def model(request):
        return Reply(999, cites=["The fee is 999."]) if request.step == "Fee" else Reply(abstain=True)

    m.define("""flow Read(doc: Document) {
        step Term { given: doc  ask: "What is the term?" }
        step Law { given: []  use_tool Find with over: doc query: "law" k: 1 floor: 0  ask: "Which law?" }
        step Fee { given: doc  ask: "What is the fee?"  output: Integer }
        step Year { given: Fee.output  ask: "And for a year?" }
    }""")
    m.grid("g", over=add(m, acme="The law is wise.\n\n\nIt rains.\n\nWe sign."), flow="Read", model=model)
    page = visit(m.export_html(tmp_path / "page.html"))
    cells = page.get_by_role("gridcell")
    cells.nth(2).click()
    expect(cells).to_contain_text(["not stated", "not found", "unverified: 999"])
    looks = cells.evaluate_all("all => all.map(one => [getComputedStyle(one).color, one.firstChild.dataset.icon])")
    assert len({color for color, _ in looks[:3]}) == len({icon for _, icon in looks[:3]}) == 3
    expect(page.get_by_role("status")).to_contain_text("held back until a person confirms")
    expect(page.get_by_label("Detail").locator(".ax-tag").first).to_have_text("unverified")


def test_requests_are_shown_as_they_were_sent_and_an_update_is_priced(hosted, reader):  # noqa: F811
    docs = add(hosted, short="The fee is 900.", long=chapters(3, c1="The fee is 5."))
    grid = hosted.grid("g", over=docs, ask=columns("fee", "term"), part_size=1000)
    explorer, sent = hosted.explore(grid), [request.text for request in reader.requests]
    [shared] = ask(explorer, "detail", id=grid["short", "term"].id)["exchanges"]
    assert shared["label"] == "shared by 2 questions" and shared["prompt"] in sent
    parts = ask(explorer, "detail", id=grid["long", "term"].id)["exchanges"]
    assert [part["label"] for part in parts] == [f"part {n} of 3 read" for n in (1, 2, 3)]
    assert all(part["prompt"] in sent for part in parts)

    hosted.evidence.add("short", "The fee is 950.")
    forecast = ask(explorer, "forecast", name="g")
    assert " tokens and " in forecast["text"] and "$" in forecast["text"]
    assert forecast["rows"] == [["short", "needs review", "fee, term"]]
