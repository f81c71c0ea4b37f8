import pytest

from axon_nb import AxonError, agentic_function, tool
from tests.support import Model, add, run

BODY = """
    step A { given: x ask: "a" }
    step B { ask: "b" }
    step C { ask: "c" }
    step Apart { given: x ask: "apart" }
    return C
"""


@pytest.mark.parametrize(("change", "asked"), [({"value": "mine"}, ["C"]), ({"ask": "other ${x}"}, ["B", "C"])])
def test_a_fork_runs_only_the_dependents_and_leaves_the_original(m, fake, change, asked):
    done = run(m, BODY, x="x")
    fake.requests.clear()
    fork = m.fork(done, "B", **change)
    assert (fake.asked, m.runs(), done.result.status) == (asked, [done, fork], "current")
    comparison = m.compare(done, fork)
    assert ([change.step for change in comparison.changes], comparison.same) == (["B", "C"], 2)
    assert ("+other x" in repr(comparison)) == ("ask" in change)


def test_a_fork_with_another_model_keeps_it_through_a_repair(m, fake):
    done = run(m, BODY, x=add(m, x="one")[0])
    other = Model(B="from the other")
    other.name = "other"
    fork = m.fork(done, "B", model=other)
    assert (other.asked, fake.prompt("C")) == (["B"], "from the other\n\nc")
    assert "It was asked the same" in repr(m.compare(done, fork))
    add(m, x="two")
    m.repair().apply()
    assert other.asked == ["B", "B"]


def test_a_fork_of_python(m, fake):
    @agentic_function
    def inner(text, runtime=None):
        """Old instruction."""
        return runtime.exec(text)

    @agentic_function
    def outer():
        return inner("x").upper()

    done = m.run(outer)
    assert m.fork(done, "inner", value="set").value == "SET"
    m.fork(done, "inner", ask="New instruction.")
    assert [request.prompt for request in fake.requests] == ["Old instruction.\n\nx", "New instruction.\n\nx"]


def test_bad_forks(m):
    done = run(m, BODY, x="x")
    for step, change, message in [
        ("Apar", {"value": ""}, "'Apart'"),
        ("B", {}, "Give the fork"),
        ("B", {"value": 3}, "does not fit"),
    ]:
        with pytest.raises(AxonError, match=message):
            m.fork(done, step, **change)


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
