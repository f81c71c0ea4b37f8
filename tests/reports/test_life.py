"""A report through its life, with the exact calls that each event takes."""

import pytest

from axon_nb import AxonError, Reply, Session
from tests.reports.clerk import MEMO, SOURCES, Clerk, add, facts, flagged

PRICE, DEFECTS = "The price is 840 euros per tonne.", "The defect rate was 1.2 percent."
DELIVERY, STAFF = "Delivery takes six weeks.", "The mill employs 310 people."
BOTH = "The defect rate was 1.2 percent, and the price is 840 euros per tonne."


def test_each_sentence_is_checked_against_its_own_passage(m, clerk):
    report = m.report("memo", MEMO, over=add(m))
    assert facts(report) == [
        ("Vetting", "no claim", []),
        (PRICE, "supported", ["quote"]),
        (DEFECTS, "supported", ["audit"]),
        ("Terms", "no claim", []),
        (DELIVERY, "supported", ["brochure"]),
        (STAFF, "supported", ["brochure"]),
    ]
    assert clerk.take() == [
        ("check", DELIVERY, "brochure"),
        ("check", DELIVERY, "quote"),  # it might say otherwise
        ("check", DEFECTS, "audit"),
        ("check", STAFF, "brochure"),
        ("check", PRICE, "quote"),
    ]
    assert report.text == MEMO
    assert [citation.text for citation in report["price"].citations] == [PRICE]
    assert "Delivery" not in report["price"].judgment.prompt
    assert m.report("memo", MEMO, over=add(m)).last_update.lines() == ["memo is up to date."]
    assert clerk.take() == []


def test_every_finding(m):
    text = "The price is 900 euros per tonne. The mill burned down. We recommend the mill. Is it safe?"
    report = m.report("memo", text, over=add(m))
    assert [(one.support, [c.text for c in one.citations], one.proposal) for one in report.sentences] == [
        ("contradicted", [PRICE], ""),
        ("not found", [], ""),
        ("no claim", [], None),
        ("no claim", [], None),
    ]
    assert [one.text for one in m.what_if(list(SOURCES)).sentences] == ["The price is 900 euros per tonne."]


@pytest.mark.parametrize("wrong", ["The boiler was replaced in 2018.", "The price is 480 euros per tonne."])
def test_a_number_must_be_in_what_is_cited_whatever_the_model_says(wrong):
    with Session(":memory:", lambda request: "supported") as s:
        (sentence,) = s.report("memo", wrong, over=add(s)).sentences
        assert (sentence.support, "is not in the nearest text" in sentence.note) == ("not found", True)


def test_invented_quotations_support_nothing(m):
    report = m.report("memo", PRICE, over=add(m), model=lambda request: Reply("supported", cites=["It is cheap."]))
    assert report.sentences[0].support == "cannot tell"


def test_an_edit_checks_only_that_sentence(m, memo, clerk):
    others = [one.judgment for one in memo.sentences if one.text != DEFECTS]
    edited = memo.edit("defect rate", "Fire exits were in *good* order.")
    assert clerk.take() == [("check", "Fire exits were in good order.", "audit")]
    assert (edited.support, memo.text) == ("supported", MEMO.replace(DEFECTS, "Fire exits were in *good* order."))
    assert {one.status for one in others} == {"current"}
    assert m.verdicts().fetchone()[:3] == ("sentence [memo]", "corrected", "Fire exits were in good order.")
    m.retract(edited)
    assert (memo.text, clerk.take(), len(m.verdicts())) == (MEMO, [], 0)


def test_a_changed_text_checks_only_what_changed(m, memo, clerk):
    report = m.report(
        "memo",
        MEMO.replace(PRICE.replace("840 euros", "**840 euros**"), "The boiler was replaced in 2019.").replace(
            "Vetting", "A mill"
        ),
    )
    assert clerk.take() == [("check", "The boiler was replaced in 2019.", "audit")]
    assert len(m.judgments("current")) == len(report.sentences) == 6


def test_a_pronoun_is_read_with_the_sentence_before(m, clerk):
    report = m.report("memo", "The mill has a boiler. It was replaced in 2019. " + PRICE, over=add(m))
    asked = next(one for one in clerk.requests if one.content.endswith("It was replaced in 2019."))
    assert "The mill has a boiler." in asked.content
    assert "The boiler was replaced in 2019." in asked.content
    clerk.take()
    report.edit("has a boiler", "The mill has a roof.")
    assert {sentence for _, sentence, *_ in clerk.take()} == {"The mill has a roof.", "It was replaced in 2019."}


def test_a_withdrawal_moves_a_footnote_or_proposes(m, clerk):
    other = {"brochure": STAFF, "terms": "As a rule delivery takes six weeks, door to door."}
    report = m.report("memo", f"{BOTH} {PRICE} {STAFF} {DELIVERY}", over=add(m, **SOURCES | other))
    assert facts(report)[0] == (BOTH, "supported", ["audit", "quote"])
    assert [one.text for one in m.what_if("quote").sentences] == [BOTH, PRICE, DELIVERY]
    assert flagged(report) == []
    m.withdraw("quote")
    assert flagged(report) == [BOTH, PRICE, DELIVERY]
    clerk.take()
    before = report.text
    report.update()
    assert clerk.take() == [("check", DEFECTS, "audit"), ("check", PRICE), ("proposal", BOTH, "audit")]
    assert [(one.support, one.proposal) for one in report.sentences] == [
        ("not found", DEFECTS),
        ("not found", ""),
        ("supported", None),
        ("supported", None),
    ]
    assert facts(report)[3][2] == ["terms"]
    assert report.text == before
    assert report.accept(BOTH).support == "supported"
    assert report.accept(PRICE) is None
    assert (report.text, clerk.take()) == (f"{DEFECTS} {STAFF} {DELIVERY}", [])


def test_a_repair_and_a_rehearsal_do_what_an_update_does(m, memo):
    rehearsal = m.what_if("brochure").rehearse()
    assert sorted((change.old.value, change.kind) for change in rehearsal.changes) == [
        (DELIVERY, "same value"),
        (STAFF, "insufficient"),
    ]
    assert flagged(memo) == []
    m.withdraw("brochure")
    assert m.repair().apply().model_calls == 0
    assert facts(memo)[-2:] == [(DELIVERY, "supported", ["quote"]), (STAFF, "not found", [])]
    assert memo.update().model_calls == 0
    m.restore("brochure")
    assert flagged(memo) == [DELIVERY, STAFF]
    assert memo.update().model_calls == 0
    assert facts(memo)[-1] == (STAFF, "supported", ["brochure"])


def test_a_footnote_never_moves_to_a_source_about_someone_else(m):
    fee = "The monthly fee is 500 euros."
    docs = add(m, a=f"Agreement with Alder Freight.\n\n{fee}", b=f"Agreement with Birch Cleaning.\n\n{fee}")
    report = m.report("memo", f"# Fees\n\n## Birch\n\n{fee}\n\n## Alder\n\n{fee}", over=docs)
    assert [sources for _, _, sources in facts(report) if sources] == [["b"], ["a"]]
    m.withdraw("a")
    report.update()
    assert facts(report)[-1] == (fee, "not found", [])


def test_an_amendment_flags_only_what_it_bears_on(m, memo, clerk):
    m.evidence.add("quote", SOURCES["quote"].replace("six", "6 or 7"))
    assert flagged(memo) == [DELIVERY]
    m.evidence.add("quote", "Dear buyer, thank you!\n\n" + SOURCES["quote"])
    memo.update()
    clerk.take()
    price = memo["price"].judgment
    m.evidence.add("quote", "Dear customer, many thanks.\n\n" + SOURCES["quote"])
    assert flagged(memo) == []
    assert (memo["price"].judgment, price.citations[0].evidence.version, price.citations[0].text) == (price, 4, PRICE)
    m.evidence.add("quote", "Dear customer, many thanks.\n\n" + SOURCES["quote"].replace("840", "900"))
    assert flagged(memo) == [PRICE]
    memo.update()
    assert clerk.take() == [("check", PRICE, "quote"), ("proposal", PRICE, "quote")]
    assert memo["price"].support == "contradicted"


def test_a_new_source_is_searched_for_what_it_supports_or_contradicts(s, clerk, tmp_path):
    (tmp_path / "docs").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "docs" / f"{name}.md").write_text(text)
    report = s.report("memo", f"{PRICE} {STAFF} The roof leaks in winter.", over="docs")
    clerk.take()
    (tmp_path / "docs" / "letter.md").write_text("The price is 900 euros per tonne.\n\nThe roof leaks in winter.")
    assert "letter.md" in repr(report)
    s.evidence.refresh()
    assert flagged(report) == [PRICE, "The roof leaks in winter."]
    report.update()
    assert clerk.take() == [("check", PRICE, "letter"), ("check", "The roof leaks in winter.", "letter")]
    assert facts(report) == [
        (PRICE, "contradicted", ["letter", "quote"]),
        (STAFF, "supported", ["brochure"]),
        ("The roof leaks in winter.", "supported", ["letter"]),
    ]


def prices(s, clerk):
    def model(request):
        return clerk(request) if request.step in ("check", "proposal", "draft") else int(request.passages[0]._text)

    def total(price: list[int]) -> dict:
        return {"sum": sum(price), "mean": sum(price) / len(price)}

    s.model = model
    return s.grid("prices", add(s, alder="700", birch="800", cedar="950"), {"price": ("Price?", int)}, summary=total)


def test_a_live_value_follows_corrections_and_repairs(m, clerk):
    grid, docs = prices(m, clerk), add(m)
    text = "The mean is ${all.mean:.1f}. Alder asks ${prices[alder].price}. Birch asks ${birch}. " + STAFF
    report = m.report(
        "memo", text, over=docs, given={"all": grid.summary, "prices": grid, "birch": grid["birch", "price"]}
    )
    assert report.text == f"The mean is 816.7. Alder asks 700. Birch asks 800. {STAFF}"
    assert {one.support for one in report.sentences} == {"supported"}
    assert [one.text for one in m.what_if("alder").sentences] == ["The mean is 816.7.", "Alder asks 700."]
    clerk.take()

    m.correct(grid["birch", "price"], 860)
    assert flagged(report) == ["The mean is 816.7.", "Birch asks 860."]
    assert "${all.mean:.1f} must be brought up to date first" in repr(report.update())
    assert (clerk.take(), flagged(report)) == ([("check", "Birch asks 860.")], ["The mean is 816.7."])
    grid.update()
    report.update()
    assert (clerk.take(), flagged(report)) == ([("check", "The mean is 836.7.")], [])

    m.withdraw("alder")
    m.repair().apply()
    assert report.text == f"The mean is 905.0. Alder asks \\[no value\\]. Birch asks 860. {STAFF}"
    assert clerk.take() == [("check", "The mean is 905.0.")]
    report.update()
    assert (clerk.take(), flagged(report), report["Alder"].support) == ([], [], "cannot tell")


def test_an_opinion_rests_on_no_source_but_on_its_values(m, clerk):
    grid = prices(m, clerk)
    text = "The mill burned down. Alder asks ${prices.alder.price}, and that is too much. " + PRICE
    report = m.report("memo", text, over=add(m), given={"prices": grid})
    m.withdraw("quote")
    for sentence in report.sentences:
        assert m.confirm(sentence, "I know").kind == "human"
    assert [(one.support, one.status, one.proposal) for one in report.sentences] == [("no claim", "current", None)] * 3
    assert m.what_if(["audit", "brochure"]).sentences == []
    m.correct(grid["alder", "price"], 100)
    report.update()
    assert [one.support for one in report.sentences] == ["no claim", "not found", "no claim"]
    assert [row[4] for row in m.verdicts() if row[0] == "sentence [memo]"] == [
        "in use",
        "needs a second look",
        "in use",
    ]


def test_verdicts_of_any_judgment_work_on_a_sentence(m, memo):
    m.confirm(memo["price"])
    assert facts(memo)[1] == (PRICE, "supported", ["quote"])
    assert [one.text for one in m.what_if("quote").sentences] == [PRICE]
    m.reject(memo["defect"])
    memo.update()
    assert (memo["defect"].support, flagged(memo)) == ("not found", [])
    m.retract(memo["defect"])
    memo.update()
    assert memo["defect"].support == "supported"
    m.correct(staff := memo["employs"], None)
    assert STAFF not in memo.text
    m.retract(staff)
    assert memo.text == MEMO


def test_a_restart_asks_nothing_and_keeps_edits(s, tmp_path):
    report = s.report("memo", MEMO, over=add(s))
    report.edit("price", "The boiler was replaced in 2019.")
    report.edit("employs", None)
    text, before = report.text, facts(report)
    s.close()
    with Session(tmp_path / "axon.duckdb", clerk := Clerk()) as again:
        assert (again.reports(), again.report("memo").text, facts(again.report("memo"))) == (["memo"], text, before)
        assert again.report("memo", MEMO, over=add(again)).text == text
        again.prune()
        assert again.report("memo").update().changes == []
        assert clerk.take() == []


def test_its_file_is_followed_and_never_written(s, clerk, tmp_path, capsys):
    for name, text in {**SOURCES, "memo": MEMO + "\nThe roof leaks.\n"}.items():
        (tmp_path / f"{name}.md").write_text(text)
    report = s.report("memo", path="memo.md", over="*.md")
    assert report["roof"].support == "not found"  # it is not its own source
    report.edit("price", "Fire exits were in good order.")
    report.edit("defect", "The boiler was replaced in 2019.")
    with pytest.raises(AxonError, match=r"never written|file of the source"):
        report.export("memo.md", overwrite=True)
    assert (tmp_path / "memo.md").read_text() == MEMO + "\nThe roof leaks.\n"
    clerk.take()

    (tmp_path / "memo.md").write_text(MEMO.replace(DEFECTS, "Fire exits were in good order!"))
    assert "memo.md has changed" in repr(report)
    report.update()
    assert "1 edit went out of use" in capsys.readouterr().err
    assert [one.text for one in report.sentences[1:3]] == [
        "Fire exits were in good order.",
        "Fire exits were in good order!",
    ]
    (tmp_path / "memo.md").rename(tmp_path / "final.md")
    assert report.update().changes == []
    assert "is gone" not in repr(report)


def test_an_edit_stays_with_its_own_of_two_equal_sentences(m):
    text = f"# A\n\n{PRICE}\n\n# B\n\n{PRICE}\n"
    report = m.report("memo", text, over=add(m))
    report.edit(report.sentences[3], STAFF)
    assert m.report("memo", f"# Z\n\n{PRICE}\n\n{text}").text == f"# Z\n\n{PRICE}\n\n# A\n\n{PRICE}\n\n# B\n\n{STAFF}\n"


def test_a_draft_is_checked_and_then_stays(m, clerk):
    ask = {"Cost": "What of the price?", "Quality": "What of the defect?"}
    report = m.report("memo", ask=ask, over=add(m))
    assert report.text == f"## Cost\n\n{PRICE}\n\n## Quality\n\n{DEFECTS}\n"
    assert [one.text for one in m.what_if("quote").sentences] == [PRICE]  # although the draft read all three
    m.withdraw("quote")
    clerk.take()
    report = m.report("memo", ask=ask | {"Staff": "Who is it that it employs?"})
    assert [call[0] for call in clerk.take()].count("draft") == 1
    assert report.text == f"## Cost\n\n{PRICE}\n\n## Quality\n\n{DEFECTS}\n\n## Staff\n\n{STAFF}\n"
    assert m.repair().changes == []


def test_a_draft_from_a_grid_has_live_values(m, clerk):
    grid = prices(m, clerk)
    report = m.report("memo", ask={"Prices": "What are they?"}, over=grid)
    assert "The value is 2450. " in report.text
    m.correct(grid["alder", "price"], 701)
    m.repair().apply()
    assert "The value is 2451. " in report.text
    assert "The value is 701. " in report.text


def test_a_budget_stops_it_and_an_update_goes_on(m, clerk, capsys):
    report = m.report("memo", MEMO, over=add(m), max_calls=2)
    assert (len(clerk.requests), "not finished" in capsys.readouterr().err) == (2, True)
    assert flagged(report)
    assert report.update().model_calls == 3
    assert flagged(report) == []


def test_a_failed_sentence_is_tried_again_alone(m, clerk):
    def model(request):
        if broken and "price" in request.content:
            raise OSError("no route")
        return clerk(request)

    broken = True
    report = m.report("memo", MEMO, over=add(m), model=model)
    assert (report.last_update.failed, report["price"].support, "no route" in report["price"].note) == (
        1,
        "cannot tell",
        True,
    )
    broken = False
    clerk.take()
    report.update()
    assert clerk.take() == [("check", PRICE, "quote")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "No report is called 'new'"),
        ({"text": "A.", "path": "a.md"}, "one of text="),
        ({"text": "memo.md"}, "write path="),
        ({"path": "missing.md"}, "Cannot read"),
        ({"path": "memo.pdf"}, "none of these"),
        ({"text": "It is ${ratoi}.", "given": {"ratio": 1}}, "Did you mean"),
        ({"text": "It is ${ratio.low}.", "given": {"ratio": 1}}, "no part 'low'"),
        ({"text": "It is ${ratio:zz}.", "given": {"ratio": 1}}, "no format"),
        ({"text": "A.", "given": {"ratio": None}}, "update the grid first"),
        ({"text": "A.", "over": "nowhere/"}, "nowhere"),
        ({"text": "A. " * 400_000}, "the limit is"),
        ({"ask": {"A": "B?"}, "model": "local"}, "cannot draft"),
        ({"ask": ["A?"]}, "maps each section"),
    ],
)
def test_a_mistake_is_told_and_nothing_is_stored(m, clerk, arguments, message):
    with pytest.raises(AxonError, match=message):
        m.report("new", **arguments)
    assert (m.reports(), clerk.requests) == ([], [])


def test_more_sources_do_not_clear_a_doubt(s):
    def doubter(request):
        alone = len({passage.evidence.name for passage in request.passages}) == 1
        return Reply("cannot tell" if alone else "supported", cites=request.passages)

    text = "The price is 840 euros per tonne, and the defect rate was 1.2 percent."
    assert s.report("memo", text, over=add(s), model=doubter).sentences[0].support == "cannot tell"
