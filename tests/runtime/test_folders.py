"""A run that was given a loaded folder follows it."""

# ruff: noqa: F811

import os

import pytest

from axon_nb import Policy, Session, agentic_function
from tests.grids.prices import FLOW, buyer, m, s, write  # noqa: F401
from tests.support import labels

FLOWS = """
flow Fee(docs: List<Document>) { step Now { given: docs  ask: "What is the price now?"  output: Integer } }
flow Each(docs: List<Document>) { for doc in docs { step Price { given: doc  ask: "Price?"  output: Integer } } }
flow Found(docs: List<Document>) {
    step Lines { apply: Find  given: docs  ask: "price" }
    step Now { ask: "What is the price now?"  output: Integer }
}
"""


@agentic_function
def fee(docs, runtime=None):
    return runtime.exec([*docs, "What is the price now?"], response_format=int)


@pytest.fixture(autouse=True)
def deal(m):
    m.define(FLOWS)
    write("deal/1 contract.txt", 780)


@pytest.mark.parametrize("flow", ["Fee", "Found", fee])
@pytest.mark.parametrize("mend", ["repair", "load again", "old variable"])
def test_an_amendment_that_arrives_flags_the_answer_and_takes_its_place(m, buyer, flow, mend):
    docs = m.evidence.load("deal")
    answer = m.run(flow, {"docs": docs}).result
    write("deal/2 amendment.txt", 815)
    m.evidence.refresh()
    assert answer.status == "needs_review" and "a folder that now holds other files" in repr(m.why(answer))
    buyer.read()
    if mend == "repair":
        m.repair().apply()
    else:
        m.run(flow, {"docs": docs if mend == "old variable" else m.evidence.load("deal")})
    assert (answer.status, len(m.runs()), buyer.read()) == ("superseded", 1, [780, 815])
    assert not m.judgments("needs_review")


def test_the_turns_of_a_loop_stand_when_a_file_arrives_or_leaves(m, buyer):
    run = m.run("Each", {"docs": m.evidence.load("deal")})
    write("deal/2 amendment.txt", 815)
    m.evidence.refresh()
    assert (labels(m.judgments("needs_review")), buyer.read()) == (["Each"], [780])
    m.repair().apply()
    assert (run.latest.value, buyer.read()) == ([780, 815], [815])
    os.unlink("deal/1 contract.txt")
    m.evidence.refresh()
    m.repair().apply()
    assert (run.latest.value, buyer.read()) == ([815], [])


def test_a_file_that_is_renamed_or_taken_out_again_flags_nothing(m):
    answer = m.run("Fee", {"docs": m.evidence.load("deal")}).result
    os.rename("deal/1 contract.txt", "deal/signed.txt")
    m.evidence.refresh()
    assert answer.status == "current"
    write("deal/slip.txt", 1)
    m.evidence.refresh()
    os.unlink("deal/slip.txt")
    m.evidence.refresh()
    assert answer.status == "current"


def test_a_choice_from_the_folder_is_not_the_folder(m):
    answer = m.run("Fee", {"docs": m.evidence.load("deal")[:1]}).result
    write("deal/2 amendment.txt", 815)
    m.evidence.refresh()
    assert answer.status == "current"


def test_it_is_followed_after_a_restart(s, buyer):
    s.define(FLOWS)
    s.run("Fee", {"docs": s.evidence.load("deal")})
    write("deal/2 amendment.txt", 815)
    with Session("axon.duckdb", buyer) as later:
        later.evidence.refresh()
        assert [run.value for run in later.repair().apply().runs] == [815]


def test_a_repair_sends_no_revision_that_the_screening_does_not_allow(m, buyer):
    m.define(FLOW)
    policy = Policy("public", checks=[lambda source: "SECRET" not in source.text])
    run = m.run("Read", {"doc": m.screen([m.evidence.add("a", text="The price is 10 euros.")], policy).allowed[0]})
    secret = m.evidence.add("a", text="SECRET: the price is 12 euros.")
    assert "undecided under policy 'public'" in repr(m.repair())
    m.screen([secret], policy)
    assert "refused under policy 'public'" in repr(m.repair())
    m.screen([m.evidence.add("a", text="The price is 13 euros.")], policy)
    m.repair().apply()
    assert (run.latest.value, buyer.read()) == (13, [10, 13])


@pytest.mark.parametrize("pattern", ["", "/*.txt"])
def test_a_folder_is_followed_under_each_new_name(m, pattern):
    run = m.run("Fee", {"docs": m.evidence.load(f"deal{pattern}")})
    for old, new, price in [("deal", "signed", 815), ("signed", "archive/2031", 820)]:
        os.renames(old, new)
        m.evidence.load(new)
        assert run.latest.result.status == "current"
        write(f"{new}/{price}.txt", price)
        m.evidence.refresh()
        assert run.latest.result.status == "needs_review"
        m.repair().apply()
        assert run.latest.value == price


def test_a_folder_whose_files_were_put_among_others_has_not_been_renamed(m, buyer):
    write("archive/9 another deal.txt", 55)
    m.evidence.load("archive")
    run = m.run("Fee", {"docs": m.evidence.load("deal")})
    os.renames("deal/1 contract.txt", "archive/1 contract.txt")
    m.evidence.refresh()
    m.repair().apply()
    assert (run.latest.value, run.result.status, buyer.read()) == (780, "current", [780])
