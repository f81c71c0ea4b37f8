import pytest

from axon_nb import AxonError, Policy, agentic_function, checks
from tests.support import add, run


def signed(source):
    return None if "draft" in source.text else "signed" in source.text


POLICY = Policy("sources", [signed])


def names(screening):
    return [[source.name for source in part] for part in (screening.allowed, screening.refused, screening.undecided)]


@pytest.fixture
def screening(m):
    return m.screen(add(m, quote="A signed quote.", rumour="People say so.", memo="A <draft> memo."), POLICY)


def test_generation_sees_only_what_is_allowed(m, fake, screening):
    assert names(screening) == [["quote"], ["rumour"], ["memo"]]
    run(m, 'step S { given: docs ask: "Sum up." }', docs=screening.allowed)
    assert fake.prompt("S") == "quote:\nA signed quote.\n\nSum up."
    for form in (repr(screening), screening._repr_html_()):
        assert "1 allowed, 1 refused, 1 undecided" in form


def test_a_person_settles_what_is_undecided_for_that_version(m, screening):
    assert names(screening.answer("memo", True)) == [["quote", "memo"], ["rumour"], []]
    assert m.screen(["memo"], POLICY).allowed
    add(m, memo="Another draft.")
    assert names(screening) == [["quote"], ["rumour"], ["memo"]]
    assert m.screen(["memo"], POLICY).undecided
    for source, message in (("memo", "revised"), ("rumour", "Nothing waits"), ("qoute", "Did you mean")):
        with pytest.raises(AxonError, match=message):
            screening.answer(source, True)


def test_the_lists_follow_the_store(m, screening):
    m.withdraw("quote")
    assert (
        names(screening) == names(m.screen(["quote", "rumour", "memo"], POLICY)) == [[], ["quote", "rumour"], ["memo"]]
    )
    m.restore("quote")
    assert screening.allowed
    m.declare(Policy("sources", [signed], version=2))
    assert names(screening) == [[], [], ["quote", "rumour", "memo"]]


def test_a_policy_past_its_date_allows_nothing(m):
    assert m.screen(add(m, quote="signed"), Policy("sources", [signed], review_by="2001-01-01")).allowed == []


def test_acceptance_holds_a_judgment_to_the_screening(m, screening):
    policy, body = Policy("review", [checks.source_allowed(screening)]), 'step S { given: docs ask: "Sum up." }'
    assert "rumour" in m.accept(run(m, body, docs=list(m.evidence)[:2]), policy).problem
    ok = m.accept(run(m, body, docs=screening.answer("memo", True).allowed), policy)
    assert ok
    screening.answer("memo", False)
    assert "'memo' is no longer allowed" in ok.problem


def test_a_version_that_a_run_brought_in_must_be_screened(m, screening):
    policy = Policy("review", [checks.source_allowed(POLICY)])
    first = run(m, 'step S { given: docs ask: "Sum up." }', docs=(docs := screening.allowed))
    add(m, quote="A new signed quote.")
    run(m, 'step S { given: docs ask: "Sum up." }', docs=docs)
    assert not first.warnings and "used version 2 of 'quote'" in first.latest.warnings[0]
    assert "not been screened" in m.accept(first.latest, policy).problem
    m.screen(["quote"], POLICY)
    assert m.accept(first.latest, policy)


def test_a_run_is_not_given_a_refused_revision_in_the_place_of_an_allowed_version(m, fake, screening):
    @agentic_function
    def read(docs, runtime=None):
        return runtime.exec([*docs, "Sum up."])

    docs = screening.allowed
    m.screen(add(m, quote="People say that the quote has changed."), POLICY)
    for start in (lambda: run(m, 'step S { given: docs ask: "Sum up." }', docs=docs), lambda: read(docs)):
        with pytest.raises(AxonError, match="policy 'sources' refused version 2"):
            start()
    assert not fake.requests
