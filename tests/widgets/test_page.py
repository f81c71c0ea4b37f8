"""The exported page, offline, in Chromium."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from random import Random

import pytest
from playwright.sync_api import expect

from axon_nb import AxonError, Insufficient, Policy, Session, agentic_function, checks, tool
from axon_nb.evidence import Finder
from axon_nb.widgets.outline import Outline
from axon_nb.widgets.portable import portable
from axon_nb.widgets.preview import Preview
from axon_nb.widgets.scene import encode, heading
from tests.review.programs import TOPICS, FlowWriter, HashModel, pipeline
from tests.widgets.examples import AWKWARD, TEXTS, awkward, opened, survey, vet
from tests.widgets.locators import card, expect_flagged, press, switch

SEEDS = int(os.environ.get("AXON_TEST_SEEDS", "40"))
LINEAGE = files("axon_nb.widgets") / "js/lineage.js"
AGREED = ("total", "flagged", "upheld", "untracked", "already", "calls", "bounded")  # with `what_if`
NAMES = ["alpha", "beta", "gamma", "delta"]


@pytest.fixture
def session():
    with opened(":memory:") as made:
        yield made


def places(page):
    return page.locator(".ax-card").evaluate_all("cards => cards.map(card => card.getBoundingClientRect().toJSON())")


def test_a_switch_recolours_and_nothing_moves(session, visit, tmp_path):
    vet(session)
    page = visit(session.export_html(tmp_path / "page.html"))
    before = places(page)

    switch(page, "brochure").click()
    expect(card(page, "Price")).to_have_attribute("data-rank", "shown")
    switch(page, "quote").click()
    expect(card(page, "Price")).to_have_attribute("data-rank", "cited")
    expect(card(page, "Price")).to_contain_text("cited")
    expect(card(page, "Budget")).to_contain_text("downstream")
    assert places(page) == before
    expect(page.get_by_role("button", name="Withdraw…")).to_have_count(0)
    expect(page.locator("footer")).to_contain_text("contains source text, prompts")

    press(page, "Reset")
    expect_flagged(page)


def test_three_views_share_one_selection(session, visit, tmp_path):
    vet(session)
    page = visit(session.export_html(tmp_path / "page.html"))
    detail, price = page.get_by_label("Detail"), session.judgment("Price")
    card(page, "Price").click()
    expect(detail.locator("mark")).to_have_text("840 euros")
    detail.get_by_text("Prompt", exact=True).click()
    assert detail.locator("details[open] pre").text_content() == price.prompt

    for view in ("Calls", "Judgments", "Lineage"):
        page.get_by_role("tab", name=view).click()
        expect(page.locator("[data-judgment][data-selected]")).to_have_attribute("data-judgment", price.id)
        expect(page.locator("[data-judgment]")).to_have_count(5)

    lit = page.locator(".ax-card:not([data-dim]) .ax-strong")
    press(detail, "Ancestors")
    assert sorted(lit.all_text_contents()) == ["Price", "brochure", "quote"]
    press(detail, "Descendants")
    assert sorted(lit.all_text_contents()) == ["Advice", "Budget", "Offer", "Price"]
    press(detail, "Close")
    page.get_by_label("Search judgments").fill("safety")
    expect(page.locator("[data-judgment]:not([data-dim]) .ax-strong")).to_have_text(["Safety"])


def test_a_folded_group_shows_what_needs_review_in_it(session, visit, tmp_path):
    survey(session, 3)
    page = visit(session.export_html(tmp_path / "page.html"))
    switch(page, "paper 1").click()
    press(page, "Fold for doc in docs")
    expect(page.locator("[data-folded]")).to_contain_text("2 of 6 to review")
    expect_flagged(page, "Digest")
    press(page, "Unfold for doc in docs")
    expect_flagged(page, "Claim", "Doubt", "Digest")


def test_of_a_large_graph_only_what_is_in_sight_is_rendered_and_all_of_it_is_marked(session, visit, tmp_path):
    survey(session, 40)
    page = visit(session.export_html(tmp_path / "page.html"))
    press(page, "Unfold all")
    switch(page, "paper 30").click()
    expect_flagged(page, "Claim", "Doubt", "Digest")
    expect(page.locator('[data-rank="shown"]')).to_be_hidden()
    page.get_by_label("Detail").get_by_text("Claim [paper 30]").click()
    expect(page.locator('[data-rank="shown"]')).to_be_in_viewport()
    expect(page.locator('[data-rank="shown"] .ax-tag')).to_have_text("shown")
    press(page, "Fit")
    page.locator(".ax-far").click()
    expect(page.locator(".ax-far")).to_be_hidden()


def test_the_list_tells_turns_over_plain_values_apart(session, visit, tmp_path):
    session.define('flow Each(doc: Document) { for n in [7, 8] { step Rate { given: doc, n  ask: "Rate." } } }')
    session.run("Each", {"doc": session.evidence.add("paper", text="A finding.")})
    page = visit(session.export_html(tmp_path / "page.html"))
    switch(page, "paper").click()
    expect(page.locator(".ax-flagged .ax-strong")).to_contain_text(["Rate [7]", "Rate [8]"])


def test_it_works_by_keyboard_fits_700_pixels_and_leaves_the_wheel_to_the_page(session, visit, tmp_path):
    vet(session)
    page = visit(session.export_html(tmp_path / "page.html"))
    page.set_viewport_size({"width": 700, "height": 500})
    switch(page, "audit").focus()
    page.keyboard.press("Space")
    expect_flagged(page, "Safety", "Advice")
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".ax-card[data-selected] :focus")).to_have_count(1)
    assert page.locator(".axon").evaluate("element => element.scrollWidth <= element.clientWidth")

    world = page.locator(".ax-world")
    press(page, "Fit")  # it opens at a size that can be read
    page.evaluate("scrollTo(0, 0)")
    page.mouse.move(350, 300)
    fitted = world.get_attribute("style")
    page.mouse.wheel(0, 60)
    page.wait_for_function("scrollY > 0")
    assert world.get_attribute("style") == fitted
    press(page, "Zoom in")
    assert world.get_attribute("style") != fitted
    press(page, "Fit")
    assert world.get_attribute("style") == fitted


def test_names_documents_and_answers_stay_text(session, visit, tmp_path):
    awkward(session)
    page = visit(session.export_html(tmp_path / "page.html"))
    for text in AWKWARD:
        switch(page, text).click()
        page.locator('[data-rank="cited"]').click()
        expect(page.get_by_label("Detail").locator("mark")).to_have_text(text)
        press(page, "Reset")
    for view in ("Calls", "Judgments"):
        page.get_by_role("tab", name=view).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(AWKWARD[0])
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_it_tells_the_calls_that_the_model_chose_from_those_that_the_code_fixed(visit, tmp_path):
    @tool
    def fixed() -> int:
        return 1

    @tool
    def picked() -> int:
        return 2

    @agentic_function
    def agent(runtime=None):
        return fixed() + runtime.exec("Pick.", choices=[picked])

    with Session(":memory:", lambda request: {"call": "picked", "arguments": {}}) as session:
        agent()
        page = visit(session.export_html(tmp_path / "page.html"))
    expect(card(page, "picked")).to_contain_text("model’s choice")
    expect(card(page, "fixed")).not_to_contain_text("model’s choice")


def test_without_text_the_switches_still_work_and_nothing_quotes_a_source(session, visit, tmp_path):
    vet(session)
    session.define("""flow Words(doc: Document) {
        step List { given: doc  ask: "List."  output: List<String> }
        for word in List.output { step Use { given: word  ask: "Use." } }
    }""")
    session.run(
        "Words", {"doc": "audit"}, model=lambda request: [TEXTS["audit"]] if request.step == "List" else "exits"
    )
    session.define("""flow Test(doc: Document) {
        step Read { given: doc  ask: "Read." }
        if Read.output != "Acme" { for rival in ["Globex"] { step Rate { given: rival  ask: "Rate." } } }
    }""")
    session.run("Test", {"doc": "audit"})
    session.accept("Read", Policy("sign-off", checks=[checks.ask_person("Is it Initech?")]))
    session.sensitivity("Budget")
    session.reject("Safety", "It says Fire exits")
    session.withdraw("brochure", "Shipping is no price")
    path = session.export_html(tmp_path / "page.html", text=False)
    record = path.read_text().partition('id="record">')[2].partition("</script>")[0]
    for quoted in (
        "exits",
        "euros",
        "Shipping",
        "six weeks",
        "What is the price",
        "Advice of",
        "Acme",
        "Globex",
        "Initech",
    ):
        assert quoted not in record
    for name in ("lineage.json", "lineage.dot", "lineage.svg"):
        assert "Advice of" in session.export_lineage(tmp_path / name).read_text()
        assert "Advice of" not in session.export_lineage(tmp_path / name, text=False).read_text()

    page = visit(path)
    switch(page, "audit").click()
    expect(card(page, "Use")).to_have_attribute("data-status", "needs_review")
    expect(page.locator("footer")).to_contain_text("left out")


def random_store(seed, finder):
    """Random flows or Python, and then random withdrawals, revisions, verdicts, policies and repairs."""
    random, session = Random(seed), Session(":memory:", HashModel(abstains=seed % 3 == 0))
    session._engine.resources.finder = finder

    def add(name, edition):
        return session.evidence.add(name, "\n\n".join(f"{name}{edition} on the {t}." for t in random.sample(TOPICS, 2)))

    def some():
        return random.choice(session.judgments("current") or session.judgments())

    docs = [add(name, 0) for name in NAMES]
    if seed % 4 == 0:
        pipeline(random)(docs)
        # Code without source, after a source that was read has fallen, is untracked.
        text, ask = add("aside", 0).text, agentic_function(lambda text, runtime=None: runtime.exec(text))
        session.withdraw("aside")
        with suppress(Insufficient):  # the model may abstain
            eval("ask(text)", {"ask": ask, "text": text[::-1]})
    else:
        session.define(FlowWriter(random, branching=True).program())
        main = session.run("Main", {"docs": docs, "lead": docs[0]})
        session.run("Later", {"docs": docs[1:], "earlier": main.result})
    changes = [
        lambda: session.withdraw(random.choice(NAMES), "doubted"),
        lambda: session.restore(random.choice(NAMES)),
        lambda: add(random.choice(NAMES), random.random()),
        lambda: session.confirm(some()),
        lambda: session.confirm(some()),
        lambda: session.uphold(some(), some()),
        lambda: session.reject(some(), "wrong"),
        lambda: session.correct(some(), "corrected"),
        lambda: session.accept(some(), Policy("review", version=random.random())),
        lambda: session.repair().apply(),
    ]
    for _ in range(random.randint(0, 6)):
        with suppress(AxonError):  # such as a correction that does not fit its type
            random.choice(changes)()
    return session, random


def test_on_random_graphs_the_browsers_preview_equals_pythons(browser):
    page, finder, met = browser.new_page(), Finder(), set()
    page.add_script_tag(content=LINEAGE.read_text("utf-8").replace("export class Lineage", "window.Lineage = class"))
    for seed in sorted({*range(SEEDS), 99}):  # 99 rests on a step inside another run, and not on that run's result
        with ThreadPoolExecutor() as pool:  # a pipeline calls asyncio.run, and Playwright's loop runs in this thread
            session, random = pool.submit(random_store, seed, finder).result()
        for runs in (None, [session.runs()[-1].id]):
            outline = Outline(session._engine.reader, runs)
            ids, live = outline.judgments, [j.id for j in session.judgments("current") if j.id in outline.homes]
            rows = [{"id": i.id, "first": i.first, "last": i.last, "group": True} for i in outline.items.values()]
            offs = [[], *([name] for name in outline.sources), outline.sources[1:3]]
            offs += [[*outline.sources[:n], *random.sample(live, min(len(live), 1))] for n in range(2)]
            given = encode([portable(outline), heading(outline, [], {})["sources"], offs, rows, ids])
            previews = page.evaluate(
                """(given) => {
                    const [graph, sources, offs, rows, ids] = JSON.parse(given);
                    return JSON.stringify(offs.map((off) => new Lineage(graph, sources).preview(off, rows, ids)));
                }""",
                given,
            )
            for off, found in zip(offs, json.loads(previews), strict=True):
                kernels = json.loads(encode(Preview(outline, off).of(rows, ids)))
                for part in ("counts", "marks", "tallies"):
                    assert found[part] == kernels[part], (seed, runs, off)
                impact, marks = session.what_if(off), found["marks"]
                fresh = {id: (mark["rank"], mark["reason"]) for id, mark in marks.items() if mark.get("fresh")}
                assert fresh == {j.id: (j.rank, j.reason) for j in impact.needs_review if j.id in marks}
                assert len(fresh) + kernels["elsewhere"] == len(impact.needs_review)
                if runs is None:
                    standing = len(impact.unaffected) + len(impact.upheld) + len(impact.untracked)
                    assert {key: found["counts"][key] for key in AGREED} == {
                        "total": standing
                        + len(fresh)
                        - sum(marks[v.id]["status"] == "current" for v in outline.verdicts),
                        "flagged": len(fresh),
                        "upheld": len(impact.upheld),
                        "untracked": len(impact.untracked),
                        "already": len(session.judgments("needs_review")),
                        "calls": impact.model_calls,
                        "bounded": impact.bounded,
                    }, (seed, off)
                met |= {
                    key
                    for mark in marks.values()
                    for key in (*filter(mark.get, mark), mark["status"], mark.get("rank"))
                }
        session.close()
    page.close()
    assert met >= {"cited", "shown", "downstream", "upheld", "untracked", "superseded", "again"}
