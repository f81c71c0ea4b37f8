"""A person's word stays where they put it."""

import re

import pytest

from axon_nb import AxonError, Reply, Session, agentic_function, tool
from axon_nb.runtime.record import places
from tests.support import Model, add, labels, steps

READ = """
step Line { apply: Find given: doc ask: "price" output: Passage }
step Price { ask: "Price?" output: Integer }
step Double { apply: Twice }
"""
FLOWS = f"flow One(doc: Document) {{ {READ} }} flow All(docs: List<Document>) {{ for doc in docs {{ {READ} }} }}"


def price(request):
    found = re.search(r"(\d+) euros", request.prompt)
    return Reply(int(found[1]), cites=[found[0]]) if found else Reply(abstain=True)


def other(**replies):
    model = Model(**{"Price": price, **replies})
    model.name = "other"
    return model


@pytest.fixture
def docs(m, fake):
    @tool
    def Twice(value):
        return 2 * value

    fake.replies["Price"] = price
    m.define(FLOWS)
    return add(m, a="The price is 840 euros.\n\nIt ships in May.", b="The price is 840 euros.")


def values(session, docs, **options):
    return session.run("All", {"docs": docs}, **options).value


def uses(session):
    return [row[4] for row in session.verdicts().fetchall()]


@pytest.mark.parametrize(("step", "value", "expected"), [("Price", 1000, 2000), ("Double", 7, 7)])
def test_a_correction_stays_with_its_source_in_a_loop(m, docs, step, value, expected):
    done = m.run("All", {"docs": docs})
    m.correct(f"{step} [a]", value)
    m.repair().apply()
    assert done.latest.value == values(m, docs) == values(m, docs, model=other()) == [expected, 1680]
    assert values(m, [*add(m, c="The price is 840 euros."), *docs]) == [1680, expected, 1680]
    assert not m.judgments("needs_review")


def test_a_correction_holds_in_a_run_that_another_source_decided_to_make(m, docs):
    m.run("One", {"doc": docs[0]})
    m.correct("Price", 1000)
    if m.run("One", {"doc": docs[1]}).value > 0:
        assert m.run("One", {"doc": docs[0]}, model=other()).value == 2000
    assert m.runs()[-1].result in m.what_if("b").needs_review


def test_a_correction_whose_scope_was_stored_with_what_decided_its_run_still_holds(m, docs, monkeypatch):
    if m.run("One", {"doc": docs[1]}).value > 0:
        done = m.run("One", {"doc": docs[0]})
        with monkeypatch.context() as patch:
            patch.setattr(places, "_grounds", lambda origin: set())
            m.correct(next(one for one in done.judgments if one.step == "Price"), 1000)
        assert m.run("One", {"doc": docs[0]}, model=other()).value == 2000


def test_a_correction_stays_with_its_source_across_runs_and_in_python(m, docs):
    @agentic_function
    def Price(doc, runtime=None):
        return runtime.exec([*m.evidence.find("price", doc, k=1), "Price?"], response_format=int)

    m.correct(m.run("One", {"doc": docs[0]}).judgments[1], 1000)
    assert [m.run("One", {"doc": doc}).value for doc in docs] == [2000, 1680]
    m.correct(m.run(Price, {"doc": docs[1]}).judgments[1], 5)
    assert [m.run(Price, {"doc": doc}).value for doc in docs] == [840, 5]


def test_a_correction_holds_whatever_python_chose_the_sources_by(m, docs):
    m.correct(m.run("All", {"docs": docs}).judgments[1], 1000)
    cheap = [doc for doc in docs if m.run("One", {"doc": doc}).value < 5000]
    done = m.run("All", {"docs": cheap})
    assert (done.value, done.result.status) == ([2000, 1680], "current")


def test_a_rejection_asks_again_for_its_own_source_alone(m, fake, docs):
    done = m.run("All", {"docs": docs})
    m.reject("Price [a]")
    fake.replies["Price"] = 850
    m.repair().apply()
    assert done.latest.value == m.run("All", {"docs": docs}).value == [1700, 1680]
    assert m.run("All", {"docs": docs}, model=other()).value == [None, 1680]
    m.retract(done.latest.judgments[1])
    m.repair().apply()
    assert ([run.value for run in m.runs()], len(fake.requests)) == ([[1680, 1680]] * 2, 2)


@pytest.mark.parametrize(("verdict", "expected"), [(["correct", 1000], 2000), (["reject"], None)])
def test_a_verdict_reaches_the_runs_that_other_models_have_already_made(m, docs, verdict, expected):
    first, second = m.run("All", {"docs": docs}), m.run("All", {"docs": docs}, model=other())
    getattr(m, verdict[0])(first.judgments[1], *verdict[1:])
    assert labels(j for j in second.judgments if j.status == "needs_review") == ["All", "Double [a]", "Price [a]"]
    m.repair().apply()
    assert (second.latest.value, m.judgments("needs_review")) == ([expected, 1680], [])


def test_a_confirmation_outlives_a_change_of_model(m, docs):
    m.run("All", {"docs": docs})
    m.confirm("Price [a]")
    assert values(m, docs, model=other(Price=1)) == [1680, 2]
    agreeing = other()
    agreeing.name = "third"
    again = m.run("All", {"docs": docs}, model=agreeing)
    assert m._engine.ledger.state.verdicts.on(again.judgments[1].id).verdict.kind == "confirmed"
    assert again.judgments[1] in m.what_if("a").needs_review


@pytest.mark.parametrize("change", ["question", "source"])
@pytest.mark.parametrize("keep", [True, False])
def test_a_changed_question_or_source_gets_a_second_look(m, docs, change, keep):
    done = m.run("All", {"docs": docs})
    m.correct("Price [a]", 1000)
    if change == "question":
        m.define(FLOWS.replace("Price?", "Price ?"))
        m.run("All", {"docs": docs})
    else:
        add(m, a="The price is 900 euros.")
        m.repair().apply()
    assert (done.latest.value, uses(m)) == ([2000, 1680], ["needs a second look"])
    assert "second look" in done.latest.warnings[0]
    assert labels(m.judgments("needs_review")) == ["All", "Double [a]", "Price [a]"]
    assert repr(m.repair()).startswith("Left for a person's second look: 1 judgment.")
    (m.confirm if keep else m.retract)("Price [a]")
    m.repair().apply()
    expected = [2000 if keep else 1680 if change == "question" else 1800, 1680]
    assert (done.latest.value, values(m, docs), m.judgments("needs_review")) == (expected, expected, [])


def test_a_correction_that_no_longer_fits_the_type_only_asks_for_a_look(m, fake, docs):
    m.run("One", {"doc": docs[0]})
    m.correct("Price", 1000)
    m.define(FLOWS.replace("Integer", "String"))
    fake.replies["Price"] = "dear"
    assert m.run("One", {"doc": docs[0]}).value == "deardear"
    assert steps(m.judgments("needs_review")) == ["Double", "Price"]


def test_another_question_about_the_same_source_is_left_alone(m, docs):
    m.define('flow Ask(doc: Document, q: String) { step A { given: doc ask: "${q}" } }')
    m.correct(m.run("Ask", {"doc": docs[0], "q": "Price?"}), "mine")
    done = m.run("Ask", {"doc": docs[0], "q": "Term?"})
    assert (done.result.kind, done.result.status, done.warnings) == ("inference", "current", [])


def test_a_correction_follows_its_step_when_that_is_renamed_or_lifted_but_reaches_no_other(m, docs):
    m.run("All", {"docs": docs})
    m.correct("Price [a]", 1000)
    m.define("flow All(docs: List<Document>) { for each in docs { step Read { apply: One given: each } } }")
    assert (values(m, docs), m.judgments("needs_review")) == ([2000, 1680], [])
    m.define(FLOWS.replace("step Double", 'step Again { given: Line ask: "Price?" output: Integer } step Double'))
    assert (values(m, docs), m.run("One", {"doc": docs[0]}).value) == ([1680, 1680], 1680)


def test_a_correction_stays_with_its_row_of_a_table_when_rows_come_before_it(m, fake):
    fake.replies["Size"] = "large"
    body = 'for row in doc.passages { step Size { given: row ask: "s" } step Risk { ask: "r" } }'
    m.define(f"flow Rows(doc: Document) {{ {body} }}")
    done = m.run("Rows", {"doc": add(m, table="Acme owes 5.\n\nBirch owes 7.")[0]})
    m.correct(done.judgments[3], "mine")
    m.repair().apply()
    assert [value == "mine" for value in done.latest.value] == [False, True]
    add(m, table="Cobalt Ltd owes 9.\n\nAcme owes 5.\n\nBirch owes 7.")
    m.repair().apply()
    assert ([value == "mine" for value in done.latest.value], m.judgments("needs_review")) == ([False, False, True], [])


def test_a_confirmation_does_not_cover_a_revision(m, docs):
    done = m.run("One", {"doc": docs[0]})
    m.confirm("Price")
    add(m, a="The price is 900 euros.")
    assert m.judgment("Price").status == "needs_review"
    m.repair().apply()
    assert (done.latest.value, uses(m)) == (1800, ["needs a second look"])
    m.confirm("Price")
    assert not m.judgments("needs_review")


def test_a_correction_falls_with_its_source_and_comes_back_with_it(m, docs):
    done = m.run("One", {"doc": add(m, c="Fire exits are in order.")[0]})
    m.correct("Price", 1000)
    m.repair().apply()
    assert done.latest.value == 2000
    m.withdraw("c")
    m.repair().apply()
    assert done.latest.value is None
    m.restore("c")
    m.repair().apply()
    assert (done.latest.value, m.judgments("needs_review")) == (2000, [])
    add(m, c="Fire exits are blocked.")  # no step read it, but the person did
    m.repair().apply()
    assert uses(m) == ["needs a second look"]


@pytest.mark.parametrize("repaired", [True, False])
@pytest.mark.parametrize("verdict", ["confirm", "reject", "correct"])
def test_a_verdict_can_be_taken_back(m, docs, verdict, repaired):
    done = m.run("All", {"docs": docs})
    before = m.judgments("current")
    said = getattr(m, verdict)("Price [a]", *([1000] if verdict == "correct" else []))
    if repaired:
        m.repair().apply()
    m.retract(said)
    assert bool(m.judgments("needs_review")) == (repaired and verdict != "confirm")
    m.repair().apply()
    assert (m.judgments("current"), done.latest.value, uses(m)) == (before, [1680, 1680], [])
    with pytest.raises(AxonError, match="none to take back"):
        m.retract("Price [a]")


def test_corrections_are_taken_back_one_at_a_time(m, docs):
    done, seen = m.run("One", {"doc": docs[0]}), []
    for value in (1, 2, 1):
        m.correct("Price", value)
        m.repair().apply()
    for _ in range(3):
        m.retract("Price")
        m.repair().apply()
        seen.append((done.latest.value, m.judgments("needs_review")))
    assert seen == [(4, []), (2, []), (1680, [])]


def test_rejecting_a_correction_leaves_no_answer(m, docs):
    done = m.run("One", {"doc": docs[0]})
    m.reject(m.correct("Price", 1000))
    m.repair().apply()
    assert (done.latest.status, m.judgments("needs_review")) == ("insufficient", [])


def test_a_correction_can_quote_a_side_letter_and_then_rests_on_it(m, docs):
    done = m.run("All", {"docs": docs})
    add(m, letter="We agree on\n1000 euros instead.")
    with pytest.raises(AxonError, match="No source that stands says"):
        m.correct("Price [a]", 1000, quote="We agree on 2000 euros")
    assert m.correct("Price [b]", 841, quote="840 euros").citations[0].place == "b v1 [13:22]"
    human = m.correct("Price [a]", 1000, quote="we agree on 1000 euros")
    m.repair().apply()
    assert (m.judgment("Price [a]"), [c.text for c in human.citations]) == (human, ["We agree on\n1000 euros"])
    add(m, letter="Dear all. We agree on 1000 euros instead.")
    m.repair().apply()
    assert (m.judgment("Price [a]").citations[0].place, m.judgments("needs_review")) == ("letter v2 [10:32]", [])
    m.withdraw("letter")
    m.repair().apply()
    assert (done.latest.value, uses(m)) == ([1680, 1682], ["in use", "needs a second look"])


def test_a_turn_is_its_own_place_also_where_every_turn_reads_all_sources(m, docs):
    m.define('flow Each(docs: List<Document>) { for doc in docs { step A { given: docs ask: "a" } } }')
    m.run("Each", {"docs": docs})
    m.correct("A [b]", "mine")
    assert [value == "mine" for value in m.run("Each", {"docs": docs}).value] == [False, True]


@pytest.mark.parametrize("more", [True, False])
def test_a_pooled_answer_that_gains_or_loses_a_source_gets_a_second_look(m, docs, more):
    m.define('flow Pool(docs: List<Document>) { step A { given: docs ask: "a" } }')
    m.correct(m.run("Pool", {"docs": docs}), "mine")
    if not more:
        m.withdraw("b")
    done = m.run("Pool", {"docs": [*docs, *add(m, c="More.")] if more else docs})
    assert (done.result.kind, done.result.status) == ("inference", "needs_review")
    m.confirm(done)
    assert done.result.status == "current"


def test_a_mark_belongs_to_its_repair(m, docs):
    done = m.run("All", {"docs": docs})
    add(m, a="The price is 35 euros.", b="The price is 35 euros.")
    revision = m.repair().mark_insufficient("Price [a]")
    assert (revision.runs[0].value, uses(m), m.repair().runs[0].value) == ([None, 70], [], [70, 70])
    revision.discard()
    assert uses(m) == []
    m.repair().mark_insufficient("Price [a]").apply()
    assert (done.latest.value, values(m, docs), uses(m)) == ([None, 70], [None, 70], ["in use"])
    m.retract("Price [a]")
    m.repair().apply()
    assert done.latest.value == [70, 70]


def test_verdicts_and_their_retraction_outlive_a_restart_and_a_prune(s, fake, docs):
    s.define(FLOWS)
    own = add(s, a="The price is 840 euros.", b="The price is 840 euros.")
    s.run("All", {"docs": own})
    s.correct("Price [a]", 1000)
    s.correct("Price [b]", 1)
    s.define(FLOWS.replace("Price?", "Price ?"))
    s.run("All", {"docs": own})
    s.retract("Price [b]")
    s.prune()
    statuses = sorted((j.id, j.status) for j in s.judgments())
    assert sorted(s.sql("select id, status from judgments").fetchall()) == statuses
    with Session(s.path, fake) as again:
        assert sorted((j.id, j.status) for j in again.judgments()) == statuses
        assert (again.repair().apply().runs[0].value, uses(again)) == ([2000, 1680], ["needs a second look"])
