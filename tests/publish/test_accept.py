import subprocess
import sys
import time

import numpy
import pytest

from axon_nb import AxonError, Policy, Reply, Session, agentic_function, checks
from axon_nb.publish.accept import Acceptance, acceptances
from tests.support import add, run, steps, vet


def always(judgment):
    return True


ANY = Policy("review", [always])


def events(session, *kinds):
    return [event for event in session._engine.ledger.history() if event.kind in kinds]


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ([True, True], "accepted"),
        ([numpy.True_], "accepted"),
        ([True, False], "rejected"),
        ([None, True], "undetermined"),
        ([None, False], "rejected"),
    ],
)
def test_the_outcome_follows_the_checks(m, said, outcome):
    result = vet(m)[0].result
    ok = m.accept(result, Policy("review", [lambda judgment, one=one: one for one in said]))
    assert (ok.outcome, bool(ok), ok.judgment) == (outcome, outcome == "accepted", result)
    for form in (repr(ok), ok._repr_html_().replace("&#x27;", "'")):
        assert f"{outcome} under policy 'review'" in form


def test_an_async_check_is_awaited(m):
    async def never(judgment):
        return False

    assert m.accept(vet(m)[0], Policy("review", [never])).outcome == "rejected"


def test_a_check_that_raises_or_rambles_records_no_acceptance(m):
    result, error = vet(m)[0].result, KeyError("mine")

    def broken(judgment):
        raise error

    with pytest.raises(KeyError) as caught:
        m.accept(result, Policy("review", [always, broken]))
    assert caught.value is error
    with pytest.raises(AxonError, match="must return True, False or None"):
        m.accept(result, Policy("review", [lambda judgment: "no"]))
    assert acceptances(m._engine.reader, result.id) == []


@pytest.mark.parametrize(
    "arguments", [{"name": ""}, {"name": "p", "checks": ["cited"]}, {"name": "p", "review_by": "next week"}]
)
def test_a_bad_policy_is_refused(arguments):
    with pytest.raises(AxonError):
        Policy(**arguments)


def test_what_is_not_current_or_has_no_value_is_not_accepted(m, fake):
    first, _ = vet(m)
    m.withdraw("quote")
    assert "quote is withdrawn" in m.accept(first, ANY).problem
    revision = m.repair()
    assert "not been applied" in m.accept(revision.runs[0], ANY).problem
    revision.apply()
    assert "superseded" in m.accept(first, ANY).problem
    empty = m.accept(first.latest, ANY)
    assert empty.outcome == "rejected" and "no value" in empty.problem


def test_a_source_withdrawn_while_the_checks_run_counts(m):
    assert m.accept(vet(m)[0], Policy("review", [lambda judgment: bool(m.withdraw("quote"))])).outcome == "rejected"


def test_an_acceptance_comes_back_with_its_source(m):
    result = vet(m)[0].result
    ok = m.accept(result, ANY)
    m.withdraw("quote")
    assert not ok and "no longer holds" in repr(ok)
    assert m.accept(result, ANY).outcome == "rejected"
    m.restore("quote")
    assert ok and acceptances(m._engine.reader, result.id) == [ok]


def test_only_the_store_accepts(m, fake, tmp_path):
    fake.replies["S"] = {"accepted": True, "outcome": "accepted", "policy": "review"}
    claim = run(m, 'step S { ask: "Accept yourself." output: Json }')
    with Session(":memory:", fake) as other:
        foreign = other.accept(vet(other)[0], ANY)
    mine = m.accept(vet(m)[0], Policy("review", [lambda judgment: False]))
    assert foreign.judgment.id == mine.judgment.id
    with pytest.raises(AttributeError):
        mine.outcome = "accepted"
    declaration = Acceptance(m._engine.reader, events(m, "policy")[0].id)
    for forged in (claim, claim.value, foreign, mine, Acceptance(m._engine.reader, "0" * 12)):
        with pytest.raises(AxonError):
            m.prepare(forged, tmp_path / "report.md")
    assert not declaration


def test_a_later_rejection_ends_an_acceptance(m):
    said = iter([True, False])
    policy, result = Policy("review", [lambda judgment: next(said)]), vet(m)[0]
    ok = m.accept(result, policy)
    m.accept(result, policy)
    assert "has since become rejected" in ok.problem


def test_a_changed_policy_flags_what_it_accepted_until_it_is_accepted_again(m):
    vet(m)
    old = m.accept("Price", ANY)
    second = Policy("review", [always], version=2)
    m.declare(second)
    assert steps(m.judgments("needs_review")) == ["Budget", "Offer", "Price"]
    assert "policy 'review' has changed" in old.problem and "has changed" in repr(m.why("Price"))
    assert m.repair().model_calls == 0
    assert m.accept("Budget", second).outcome == "rejected"
    assert m.accept("Price", "review") and not old
    assert m.judgments("needs_review") == []


def test_a_passed_date_flags_what_was_accepted(m, monkeypatch):
    result = vet(m)[0].result
    policy = Policy("review", [always], review_by="2100-06-30")
    ok = m.accept(result, policy)
    monkeypatch.setattr(time, "strftime", lambda form: "2100-06-30")
    assert ok
    monkeypatch.setattr(time, "strftime", lambda form: "2100-07-01")
    assert result.status == "needs_review" and "2100-06-30, has passed" in ok.problem
    assert m.accept(result, policy).outcome == "rejected" and result.status == "needs_review"
    assert m.accept(result, Policy("review", [always], review_by="2101-06-30")) and result.status == "current"


CELL = """
from axon_nb import Policy, checks
LIMIT, NAMES, seen, count = 900, {"quote", "audit", "memo"}, [], 0
def cheap(value):
    return value <= LIMIT
class Listed:
    def __init__(self, word): self.word = word
    def __call__(self, judgment): return self.word in judgment.step
def rule(judgment, slack=1):
    global count
    count += 1
    seen.append(judgment)
    return cheap(judgment.value - slack) and all(c.evidence.name in NAMES | {"a", "b"} for c in judgment.citations)
listed = [rule, Listed("B"), checks.source_allowed(["quo*"]), checks.ask_model("Sound?", lambda request: True)]
policy = Policy("review", listed, version=1, review_by="2100-01-01")
"""


def cell(source):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace["policy"]


def test_the_fingerprint_survives_use_a_second_run_and_a_restart(m):
    policy = cell(CELL)
    before = policy.fingerprint
    assert m.accept(vet(m)[0], policy)
    restarted = subprocess.run([sys.executable, "-c", CELL + "print(policy.fingerprint)"], capture_output=True)
    assert {policy.fingerprint, cell("\n# moved\n" + CELL).fingerprint, restarted.stdout.decode().strip()} == {before}


@pytest.mark.parametrize(
    "edit",
    [
        ("version=1", "version=2"),
        ("2100", "2101"),
        ("900", "950"),
        ("<= LIMIT", "< LIMIT"),
        ('"memo"', '"note"'),
        ("slack=1", "slack=2"),
        ('"B"', '"C"'),
        ("word in", "word not in"),
        ("quo*", "aud*"),
        ("Sound?", "Right?"),
        ("request: True", "request: False"),
        ("[rule, ", "["),
    ],
)
def test_the_fingerprint_changes_with_the_policy(edit):
    assert cell(CELL.replace(*edit)).fingerprint != cell(CELL).fingerprint


def test_running_the_cell_again_records_nothing_new(m):
    assert m.accept(vet(m)[0], cell(CELL)) == m.accept(vet(m)[0], cell(CELL))
    assert len(events(m, "policy", "decided")) == 2


def test_a_person_answers_also_after_a_restart(s, fake):
    policy = Policy("review", [checks.ask_person("Is it right?"), always])
    result = vet(s)[0].result
    assert s.accept(result, policy).waiting == ["Is it right?"]
    s.close()
    with Session(s.path, fake) as again:
        with pytest.raises(AxonError, match="Run the cell that defines it"):
            again.accept(result.id, "review")
        [ok] = acceptances(again._engine.reader, result.id)
        assert ok.answer(True, "read it", by="buyer").outcome == "accepted"
        assert ok.findings[0] == ("Is it right?", "passed", "a person (buyer)", "read it")
        assert again.accept(result.id, policy) == ok
        assert ok.answer(False).outcome == "rejected"


def test_a_changed_policy_asks_the_person_again_and_stays_flagged_meanwhile(m):
    result, question = vet(m)[0].result, checks.ask_person("Is it right?")
    old = m.accept(result, Policy("review", [question])).answer(True)
    new = m.accept(result, Policy("review", [question], version=2))
    assert (new.outcome, result.status) == ("undetermined", "needs_review")
    with pytest.raises(AxonError, match="has changed"):
        old.answer(True)
    assert new.answer(True) and result.status == "current"


def test_a_person_answers_one_question_at_a_time_and_cannot_overrule_a_failure(m):
    result, people = vet(m)[0], [checks.ask_person("A?"), checks.ask_person("B?")]
    ok = m.accept(result, Policy("two", people))
    with pytest.raises(AxonError, match="Name one"):
        ok.answer(True)
    assert ok.answer(True, check="B?").waiting == ["A?"]
    assert ok.answer(True)
    with pytest.raises(AxonError, match="Nothing waits"):
        m.accept(result, Policy("strict", [*people, lambda judgment: False])).answer(True)


def test_what_a_check_reads_leaves_later_calls_tracked(m, fake):
    @agentic_function
    def ask(text, runtime=None):
        return runtime.exec(text)

    fake.replies["S"] = Reply("Cheap.", cites=["840 euros"])
    claim = run(m, 'step S { given: doc ask: "Sum up." }', doc=add(m, quote="It is 840 euros.")[0])
    assert m.accept(claim, Policy("review", [lambda judgment: "840" in judgment.citations[0].text]))
    assert m.screen(["quote"], Policy("sources", [lambda source: "840" in source.text])).allowed
    ask("Something unrelated.")
    assert m.what_if([]).untracked == []
    assert [judgment.step for judgment in m.what_if(["quote"]).unaffected] == ["ask", "ask"]
