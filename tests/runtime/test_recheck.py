"""A revised or restored source flags only what would read otherwise."""

import pytest

from axon_nb import Policy, Reply, Session, agentic_function, tool
from tests.support import add, run, steps

QUOTE = "We are pleased to quote.\n\nThe price is 840 euros per tonne.\n\nThe lead time is 6 weeks."
SHIFTED = QUOTE.replace("We are pleased", "As always, we are very pleased")
AUDIT = "The defect rate was 2 percent.\n\nFire exits were in order."
POOLED = """
step Line { apply: Find given: docs ask: "price per tonne" output: Passage }
step Cost { ask: "Cost?" }
step Finding { apply: Find given: docs ask: "defect rate" output: Passage }
step Defects { ask: "Defects?" }
return [Cost, Defects]
"""
PICK = 'use Find(over = docs, query = "price per tonne", k = 1)\n'


@pytest.fixture
def docs(m, fake):
    fake.replies["Cost"] = lambda request: Reply(request.prompt, cites=["euros per tonne"])
    return add(m, quote=QUOTE, audit=AUDIT)


def flagged(session):
    return steps(session.judgments("needs_review"))


@pytest.mark.parametrize(
    "body",
    [
        POOLED,
        'for d in docs { step L { apply: Find given: d ask: "price" output: Passage } step A { ask: "${d.name}?" } }',
        PICK + 'for p in Find_result { step Cost { given: p ask: "Cost?" } }',
        PICK + "return Find_result",
    ],
)
def test_an_edit_that_no_step_read_costs_nothing(m, fake, docs, body):
    done = run(m, body, docs=docs)
    accepted, judgments, asked = m.accept(done, Policy("any", checks=[])), done.judgments, len(fake.requests)
    for text in (SHIFTED, QUOTE.replace("6 weeks", "7 weeks")):
        [quote] = add(m, quote=text)
        assert (flagged(m), accepted.problem) == ([], None)
        cited = [c for judgment in judgments for c in judgment.citations if c.evidence.name == "quote"]
        assert cited and all(c.evidence == quote and c.text in "The price is 840 euros per tonne." for c in cited)
        again = run(m, body, docs=docs)
        assert (again.judgments, again.value, len(fake.requests)) == (judgments, done.value, asked)
        assert (flagged(m), accepted.problem) == ([], None)


def test_a_turn_over_an_answer_to_a_passage_moves_with_the_passage(m, docs):
    body = PICK + 'for p in Find_result { step A { given: p ask: "a" } } for a in A { step B { given: a ask: "b" } }'
    judgments = run(m, body, docs=docs).judgments
    add(m, quote=SHIFTED)
    assert (run(m, body, docs=docs).judgments, judgments[2].label) == (judgments, "B [quote:42]")


def test_an_edit_flags_the_steps_that_read_it_and_a_repair_keeps_the_others(m, docs):
    done = run(m, POOLED, docs=docs)
    add(m, quote=QUOTE.replace("840", "965"))
    assert flagged(m) == ["Cost", "F", "Line"]
    assert steps(m.repair().apply().kept) == ["Defects", "Finding"]
    add(m, audit=AUDIT + "\n\nprice per tonne")  # now the best passage, though nothing had been picked from there
    assert flagged(m) == ["Cost", "F", "Line"]
    add(m, audit=AUDIT)
    assert (flagged(m), "965" in done.latest.value[0]) == ([], True)


def test_restoring_and_replacing_flag_as_little(m, docs):
    done = run(m, POOLED, docs=docs)
    spared = done.judgments[2:4]
    m.withdraw("quote")
    m.repair().apply()
    m.restore("quote")
    assert flagged(m) == ["Cost", "F", "Line"]
    [new] = add(m, new=QUOTE.replace("840", "965"))
    assert m.repair(replace={"quote": "new"}).apply().kept == spared
    add(m, quote="defect rate")
    assert (flagged(m), run(m, POOLED, docs=[new, docs[1]]).judgments[2:4]) == ([], spared)
    add(m, new="defect rate")
    assert "Defects" in flagged(m)


def test_two_runs_that_share_a_search_each_keep_their_sources(m, docs):
    run(m, POOLED, docs=docs)
    add(m, new="The price is 1 euro.")
    m.repair(replace={"quote": "new"}).apply()
    run(m, POOLED, docs=docs)
    add(m, new="defect rate")
    assert "Defects" in flagged(m)


@pytest.mark.parametrize(
    "rest",
    [
        'step A { given: [Find_result, docs] ask: "a" }',
        'for p in Find_result { step A { given: p.evidence ask: "a" } }',
        'for p in Find_result { step A { given: p ask: "${p.page}" } }',
        "step A { apply: Offset }",
        'for d in docs { if not d.text.contains("always") { step A { given: Find_result ask: "a" } } }',
        'for d in docs { let t = d.text  step A { apply: Find given: d ask: "${t}" output: Passage } }',
        'step A { apply: Find given: Find_result ask: "euros" }',
    ],
)
def test_what_saw_more_than_a_picked_passage_is_flagged(m, docs, rest):
    @tool
    def Offset(passages):
        return passages[0].start

    run(m, PICK + rest, docs=docs)
    add(m, quote=SHIFTED)
    assert "A" in flagged(m) and "Find" not in flagged(m)


def test_a_query_that_counted_the_sources_is_not_repeated(m, docs):
    m.withdraw("quote")
    run(m, 'let n = docs.length  step A { apply: Find given: docs ask: "defect rate ${n}" output: Passage }', docs=docs)
    m.restore("quote")
    assert flagged(m) == ["A"]


def test_a_search_from_python_is_spared_where_it_picked_from_another_source(m, docs):
    @agentic_function
    def read(docs, topic, runtime=None):
        return runtime.exec([*m.evidence.find(topic, docs, k=1), "Defects?"])

    m.run(read, {"docs": docs, "topic": "defect rate"})
    add(m, quote=SHIFTED)
    assert "Find" not in flagged(m)


def test_verdicts_come_through_an_edit_that_no_step_read(m, docs):
    done = run(m, POOLED, docs=docs)
    human = m.correct("Cost", "mine", quote="6 weeks")
    m.confirm("Defects")
    m.repair().apply()
    add(m, quote=SHIFTED, audit="Visited in May.\n\n" + AUDIT)
    assert (flagged(m), human.citations[0].evidence.version) == ([], 2)
    assert run(m, POOLED, docs=docs).judgments == done.latest.judgments and human.status == "current"
    assert [row[4] for row in m.verdicts().fetchall()] == ["in use", "in use"]
    add(m, quote=SHIFTED.replace("6 weeks", "7 weeks"))
    assert flagged(m) == ["Cost", "F"]


def test_it_holds_after_a_restart_and_leaves_nothing_for_a_purge_to_miss(s, fake):
    body = PICK + "return Find_result"
    done = run(s, body, docs=add(s, quote=QUOTE, audit=AUDIT))
    s.close()
    with Session(s.path, fake) as again:
        add(again, quote=SHIFTED)
    with Session(s.path, fake) as again:
        assert (flagged(again), again.runs()[0].value[0].evidence.version) == ([], 2)
        assert run(again, body, docs=[again.evidence["quote"], again.evidence["audit"]]).result == done.result
        assert again.sql("SELECT version, quote FROM citations").fetchall() == [
            (2, "The price is 840 euros per tonne.")
        ]
        again.purge("quote")
        assert "purged" in again.runs()[0].value


LISTED = """The parties also agree as follows:

(a) Notices are sent by post.
(b) The courts are those of Columbus. The governing law is that of Ohio.
"""
TWO_FINDS = """
use Find(over = doc, query = "notices by post", k = 1)
step Notice { given: Find_result  ask: "How?" }
use Find(over = doc, query = "governing law", k = 1)
step Law { given: Find_result  ask: "Which law?" }
use Find(over = doc, query = "years", k = 1)
step Term { given: Find_result  ask: "How long?" }
"""


def test_a_pick_that_stands_in_the_context_of_another_keeps_its_acceptance(m):
    run(m, TWO_FINDS, doc=add(m, nda=f"The obligations last for 5 years.\n\n{LISTED}")[0])
    accepted = m.accept(law := m.judgment("Law"), Policy("any", checks=[]))
    add(m, nda=f"The obligations last for 7 years.\n\n{LISTED}")
    assert "Law" not in flagged(m) and "Term" in flagged(m)
    m.repair().apply()
    assert (law.status, accepted.problem) == ("current", None)
