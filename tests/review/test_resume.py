import contextlib

import pytest

from axon_nb import AxonError, Session, agentic_function, tool
from tests.support import Model, add, run, steps


def test_resume_pays_for_nothing_twice(m, fake):
    calls = []

    @tool(effects=True)
    def Send(text):
        calls.append("send")
        return text

    @tool
    def Flaky(text):
        calls.append("flaky")
        return 1 / (calls.count("flaky") - 1)

    with pytest.raises(ZeroDivisionError):
        run(m, 'step A { ask: "a" } step S { apply: Send } step F { apply: Flaky }')
    assert "✗ F (Flaky) → (error)  [ZeroDivisionError: division by zero]  ◀ failed here" in m.runs()[0].tree()
    done = m.resume()
    assert (done.value, fake.asked, calls, m.runs()) == (1.0, ["A"], ["send", "flaky", "flaky"], [done])
    with pytest.raises(AxonError, match="is completed"):
        m.resume(done)


def refuse(request):
    raise ConnectionError("refused")


@pytest.fixture
def orders():
    placed = []

    @tool(effects=True)
    def Order(text):
        placed.append(text)
        return "ordered"

    return placed


def test_resuming_twice_repeats_no_effect_in_any_kernel(s, fake, orders):
    fake.replies["A"] = refuse
    with pytest.raises(ConnectionError):
        run(s, 'step A { ask: "a" } step O { apply: Order }')
    [failed] = s.runs()
    with pytest.raises(ConnectionError):
        s.resume(failed)
    fake.replies["A"] = "steel"
    done = s.resume(failed)
    with Session(s.path, fake) as other:
        for session in (s, other):
            with pytest.raises(AxonError, match=f"already resumed or run again, as run {done.id}"):
                session.resume(failed.id)
    assert orders == ["steel"]


def test_an_effect_that_took_place_needs_consent_if_its_input_has_changed(m, fake, orders):
    fake.replies |= {"A": lambda request: request.prompt, "Last": refuse}
    with pytest.raises(ConnectionError):
        run(m, 'step A { ask: "a" } step O { apply: Order } step Last { ask: "l" }', d=add(m, d="one")[0])
    add(m, d="two")
    del fake.replies["Last"]
    for _ in range(2):
        with pytest.raises(AxonError, match="To allow the call"):
            m.resume()
    assert (m.resume(effects=["Order"]).status, len(orders)) == ("completed", 2)


def test_an_effect_is_not_repeated_because_its_result_did_not_fit(m, orders):
    with pytest.raises(AxonError, match="must be Integer"):
        run(m, "step O { apply: Order output: Integer }", x="steel")
    with pytest.raises(AxonError, match="To allow the call"):
        m.resume()
    assert orders == ["steel"]


def test_a_refused_request_keeps_its_prompt_inputs_and_grounds_and_another_model_goes_on(s, fake):
    fake.replies |= {"A": "first", "B": refuse}
    s.define('flow F(d: Document) { step A { ask: "a" } step B { given: [A, d] ask: "b" } }')
    with pytest.raises(ConnectionError):
        s.run("F", {"d": add(s, d="one")[0]})
    [failed] = s.runs()
    assert failed.prompts[-1] == ("B", "first\n\nd:\none\n\nb")
    assert "What B was given:\n  input 1: first\n  input 2: d\n  grounds: " in failed.tree()
    assert "d v1" in failed.tree() and failed.tree().endswith("    one\n\n    b")
    query = "SELECT problem FROM nodes n JOIN replies r ON r.id = n.reply WHERE n.status = 'error'"
    assert s.sql(query).fetchall() == [("ConnectionError: refused",)]
    other = Model()
    other.name = "other"
    assert (s.resume(model=other).model, other.asked) == ("callable:other", ["B"])
    s.purge("d")
    assert not s.sql("SELECT prompt FROM replies WHERE prompt LIKE '%one%'").fetchall()


def test_a_python_call_that_fails_keeps_its_arguments(m):
    @agentic_function
    def read(doc, pages):
        raise ValueError

    with pytest.raises(ValueError):
        m.run(read, {"doc": add(m, d="one")[0], "pages": [1, 2]})
    assert m.runs()[0].tree().endswith("doc: d\n  pages: [1; 2]\n  grounds: d v1")


@pytest.mark.parametrize("on_failure", ["", "on_failure: log"])
def test_a_write_that_a_source_prevented_reaches_the_recall(m, fake, on_failure):
    fake.replies["Note"] = lambda request: refuse(request) if "poison" in request.prompt else "noted"
    m.define(f"""
    memory Notes {{ store: persistent }}
    flow Seed() {{ let x = "nothing yet"  remember x in Notes }}
    flow Inner(docs: List<Document>) {{ step Note {{ given: docs ask: "n" }} remember Note.output in Notes }}
    flow Write(docs: List<Document>) {{ run Inner(docs) {on_failure} }}
    flow Read() {{ recall r from Notes  step Use {{ given: r ask: "u" }} }}""")
    m.run("Seed")
    with contextlib.suppress(ConnectionError):
        m.run("Write", {"docs": add(m, a="one", b="poison")})
    read = m.run("Read")
    assert "nothing yet" in read.result.prompt and "Use" in steps(m.withdraw("b").needs_review)
    m.repair().apply()
    assert (read.latest.result.prompt, m.judgments("needs_review")) == ("noted\n\nu", [])
