"""What a dry run foresees, beside what the real run then does."""

import re
from random import Random

import pytest

from axon_nb import Session
from tests.review.programs import FlowWriter, HashModel
from tests.support import add, vet

CLAUSES = """
type Price { euros: Float }
flow F(doc: Document) {
    step Clauses { given: doc  ask: "List the clauses."  output: List<String> }
    for clause in Clauses.output { step Cost { given: clause  ask: "What does it cost?"  output: Price } }
    let count = Clauses.output.length
    step Sum { given: Cost.output  ask: "Sum up these ${count}." }
}"""


def test_a_loop_of_unknown_length_counts_per_element_until_its_list_is_recorded(m, fake):
    fake.replies |= {"Clauses": [f"clause {letter}" for letter in "abcdefghijk"], "Cost": {"euros": 5}}
    given = {"doc": add(m, terms="Eleven clauses.")[0]}
    m.define(CLAUSES)
    dry = m.run("F", given, dry=True)
    assert dry.facts() == "dry run, at most 2 model calls to make and 1 per element of Clauses.output"
    assert dry.prompts[-1] == ("Sum", "‹Cost›\n\nSum up these ‹Clauses.output.length›.")
    assert m.run("F", given).model_calls == 13
    assert m.run("F", given, dry=True).facts() == "dry run, no model call to make, 13 reusable replies"
    assert "at most 2 model calls to make and 1 per" in m.run("F", given, dry=True, fresh=True).facts()

    m.define(CLAUSES.replace("What does it cost?", "What is its price?"))
    assert m.run("F", given, dry=True).facts() == "dry run, at most 12 model calls to make, 1 reusable reply"
    assert len(fake.requests) == 13


def test_no_placeholder_looks_like_an_answer(m):
    m.define("""type Price { euros: Float }
        flow F() -> Boolean {
            step Cost { ask: "Cost?"  output: Price }
            step Fair { given: Cost.output.euros  ask: "Is ${Cost.euros} fair?"  output: Boolean }
            if Fair.output { return false }
            return true
        }""")
    dry = m.run("F", dry=True)
    assert (dry.prompts[1][1], dry.warnings) == ("‹Cost.output.euros›\n\nIs ‹Cost.euros› fair?", [])
    shown = f"{dry!r}\n{dry.tree()}"
    assert "‹Cost›" in shown and "‹Fair›" in shown
    assert not any(word in shown for word in ("true", "false", "euros"))


def test_a_recorded_answer_decides_an_if_unless_a_person_overruled_it(m, fake):
    fake.replies["Urgent"] = False
    m.define("""flow F() {
        step Urgent { ask: "Urgent?"  output: Boolean }
        if Urgent.output { step Who { ask: "Who?" } step When { ask: "When?" } }
    }""")
    assert "at most 3" in m.run("F", dry=True).facts()
    m.run("F")
    assert m.run("F", dry=True).facts() == "dry run, no model call to make, 1 reusable reply"
    m.correct("Urgent", True)
    assert [step for step, _ in m.run("F", dry=True).prompts] == ["Urgent", "Who", "When"]


def test_replies_after_a_search_are_found_too_and_nothing_is_recorded(s):
    _, docs = vet(s)
    before = len(s.judgments()), len(s.runs(superseded=True))
    dry = s.run("Vet", {"docs": docs}, anchors=["Sourced"], dry=True)
    assert dry.facts() == "dry run, no model call to make, 1 reusable reply"
    assert (len(s.judgments()), len(s.runs(superseded=True))) == before


@pytest.mark.parametrize("seed", range(6))
def test_a_real_run_makes_no_more_calls_than_were_foreseen(seed):
    with Session(":memory:", HashModel(abstains=True)) as session:
        docs = add(session, a="It reports on the price.", b="It reports on the weather.")
        session.define(FlowWriter(Random(seed), branching=True).program())
        for withdrawn in (None, "b"):
            if withdrawn:
                session.withdraw(withdrawn)
            given = {"docs": docs, "lead": docs[0]}
            foreseen = session.run("Main", given, dry=True).facts()
            most = re.search(r"at most (\d+)", foreseen)
            assert session.run("Main", given).model_calls <= (int(most[1]) if most else 0) or "per element" in foreseen
