"""Agentic functions, and the lineage of plain Python."""

import asyncio
import dataclasses
import datetime
import enum
import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy
import pydantic
import pytest

from axon_nb import AxonError, Insufficient, Reply, Session, agentic_function, tool
from tests.support import Model, add, labels, steps


@agentic_function(input={"doc": {"description": "what to read"}})
def summarise(doc, runtime=None):
    """Summarise it."""
    return runtime.exec(content=[{"type": "text", "text": doc.text}])


@agentic_function
def think(text, runtime=None):
    return runtime.exec(text)


@pytest.fixture
def docs(m):
    return add(m, a="The first document is about apples.", b="The second document is about boats.")


def flagged(session, *off):
    return sorted({label.replace(".exec", "") for label in labels(session.what_if(off).needs_review)})


def test_a_direct_call_returns_its_value_and_records_a_tree(m, fake, docs):
    @agentic_function
    def main(docs, runtime=None):
        return len([summarise(doc, runtime=runtime) for doc in docs])

    assert main(docs) == 2
    assert fake.prompt("summarise") == "Summarise it.\n\nThe second document is about boats."
    nodes = m.runs()[0]._nodes
    assert [(node.name, node.parent and nodes[int(node.parent.split(".")[1])].name) for node in nodes] == [
        ("main", None),
        *[("summarise", "main"), ("exec", "summarise")] * 2,
    ]
    assert flagged(m, "a") == ["main", "summarise [a]"]


def test_every_kind_of_signature(m):
    class Agent:
        @agentic_function
        def work(self, first, /, *rest, runtime=None, key=0, **more):
            return first, rest, key, more, runtime.exec("x")[:6]

    @agentic_function
    def leading(runtime, x):
        return x

    assert Agent().work(1, 2, 3, key=4, other=5) == (1, (2, 3), 4, {"other": 5}, "answer")
    assert leading(None, 1) == leading(x=1) == m.run(leading, {"x": 1}).value == 1
    with pytest.raises(TypeError, match="leading"):
        leading()


def test_a_plain_value_depends_on_the_calls_that_feed_it(m, docs):
    @agentic_function
    def relay(text):
        return think(text)

    @agentic_function
    def main(topic):
        early = think("before anything")
        first = summarise(docs[0])
        return [early, relay(topic), think(first.upper())]

    main("a topic")
    prompts = [j.prompt for j in m.what_if(["a"]).needs_review if j.step == "think" and j.prompt]
    assert [prompt[:6] for prompt in prompts] == ["ANSWER"]
    assert not m.what_if(["b"]).needs_review


def test_a_parameter_that_was_changed_is_not_handed_on_unchanged(m, docs):
    @agentic_function
    def join(notes, runtime=None):
        return runtime.exec(" ".join(notes))

    @agentic_function
    def main(notes):
        notes.append(summarise(docs[0]))
        return join(notes)

    main(["start"])
    assert "join" in flagged(m, "a")


def test_given_narrows_and_shows_what_the_content_lacks(m, fake, docs):
    @agentic_function
    def main(a, b, runtime=None):
        first = runtime.exec(f"About {a.text}", given=[a])
        runtime.exec("What else?", given=[b])
        return runtime.exec(f"Then {first}", given=[first])

    main(*docs)
    assert fake.requests[0].prompt == "About The first document is about apples."
    assert fake.requests[1].prompt == "b:\nThe second document is about boats.\n\nWhat else?"
    assert [j.prompt[:4] for j in m.what_if(["b"]).unaffected] == ["Abou", "Then"]


def test_evidence_read_from_a_global_counts_and_withdrawn_text_is_not_read(m, fake, docs):
    @agentic_function
    def sneaky(runtime=None):
        return runtime.exec(docs[0].text)

    sneaky()
    assert len(m.what_if(["a"]).needs_review) == 2
    m.withdraw("a")
    for call in (sneaky, lambda: summarise(docs[0])):
        with pytest.raises(Insufficient, match="'a' is withdrawn"):
            call()
    assert len(fake.requests) == 1


def test_find_inside_a_function_is_a_step(m, docs):
    @agentic_function
    def main(docs, query):
        return [summarise(passage) for passage in m.evidence.find(query, docs, k=1)]

    main(docs, "apples")
    assert steps(m.what_if(["b"]).needs_review) == ["main"]
    add(m, b="Apples, apples and more apples.")
    assert "Find" in steps(m.judgments("needs_review"))


@pytest.mark.parametrize("how", ["pool", "thread", "gather"])
def test_lineage_crosses_threads_and_tasks(m, docs, how):
    @agentic_function
    async def later(doc):
        await asyncio.sleep(0)
        return summarise(doc)

    @agentic_function
    async def main(docs, runtime=None):
        notes = []
        if how == "pool":
            with ThreadPoolExecutor() as pool:
                notes += pool.map(summarise, docs)
        elif how == "gather":
            notes += await asyncio.gather(*map(later, docs))
        for doc in docs if how == "thread" else ():
            thread = threading.Thread(target=lambda doc=doc: notes.append(summarise(doc)))
            thread.start()
            thread.join()
        return await runtime.async_exec(" ".join(notes))

    start, submit = threading.Thread.start, ThreadPoolExecutor.submit
    asyncio.run(main(docs))
    assert len(m.runs()) == 1
    assert set(flagged(m, "a")) - {"later [a]"} == {"main", "summarise [a]"}
    assert (threading.Thread.start, ThreadPoolExecutor.submit) == (start, submit)


def test_edges_grow_linearly_in_a_long_loop(tmp_path):
    @agentic_function
    def loop(doc, n, runtime=None):
        text = doc.text
        for _ in range(n):
            text = runtime.exec(text)
        return text

    counts = []
    for n in (200, 400):
        with Session(tmp_path / f"{n}.duckdb", Model()) as session:
            loop(add(session, a="start")[0], n)
            assert len(session.what_if(["a"]).needs_review) == n + 1
            counts += session.sql("select count(*) from edges").fetchone()
    assert counts[1] < 2.1 * counts[0]


def test_at_the_top_level_a_result_is_repaired_and_what_python_made_of_it_is_skipped(m, fake, docs):
    first = summarise(docs[0])
    think(first)
    think(f"Compare {first} with nothing")
    think("unrelated")
    assert len(m.what_if(["a"]).needs_review) == 6
    add(m, a="The first document is now about pears.")
    [why] = m.repair().apply().skipped.values()
    assert "test_functions.py, line" in why and "think(f'Compare {first} with nothing')" in why
    first = summarise(m.evidence["a"])
    assert fake.requests[-1].prompt == first
    think(first)
    think(f"Compare {first} with nothing")
    assert not m.judgments("needs_review")
    assert len(m.runs()) == 4


def test_a_judgment_as_an_argument(m, fake, docs):
    @agentic_function
    def judge(earlier, runtime=None):
        return runtime.exec(f"Is {earlier} right?")

    done = m.run(summarise, {"doc": docs[0]})
    judge(done.result)
    assert fake.prompt("judge") == f"Is {done.value} right?"
    assert "judge" in steps(m.what_if(["a"]).needs_review)


def test_text_made_from_evidence_depends_on_it(m, docs):
    think("before")
    think(docs[0].text)
    think(docs[0].text.upper())
    impact = m.what_if(["a"])
    assert [
        [j.prompt[:5] for j in part if j.prompt] for part in (impact.unaffected, impact.needs_review, impact.untracked)
    ] == [
        ["befor"],
        ["The f", "THE F"],
        [],
    ]


@pytest.mark.parametrize(
    ("reply", "made"),
    [
        ("Apples ripen late in the north.", str.upper),
        ("Apples ripen late in the north.", lambda result: result[:25]),
        ("- red apples\n- green pears", lambda result: f"Expand on {result.splitlines()[1]}"),
        ("Acme", lambda result: f"Write to {result}."),
        ("苹果在北方成熟得很晚。", lambda result: f"翻译{result[2:8]}"),
        (840.0, lambda result: f"Is {result:.2f} cheap?"),
        ({"tonnes": 12000}, lambda result: f"Is {result['tonnes']} enough?"),
    ],
)
def test_text_cut_from_a_result_or_formatted_around_one_depends_on_it(m, docs, reply, made):
    @agentic_function
    def read(doc):
        return doc.text and reply

    think(made(read(docs[0])))
    think("Nothing to do with it.")
    impact = m.what_if(["a"])
    assert [j.prompt for j in impact.needs_review if j.prompt] == [made(reply)]
    assert [j.prompt for j in impact.unaffected if j.prompt] == ["Nothing to do with it."]


def test_a_question_that_a_result_repeats_stays_the_users_own(m, docs):
    @agentic_function
    def answer(doc, question):
        return f"{question} {doc.text[-7:]}"

    for doc in docs * 2:
        answer(doc, "What is this one about?")
    think("Translate: " + answer(docs[0], "What is this one about?"))
    impact = m.what_if(["a"])
    assert (labels(impact.untracked), labels(impact.unaffected)) == ([], ["answer [b]"])


def test_in_an_f_string_evidence_is_its_text_and_counts_as_read(m, fake, docs):
    think(f"Read {docs[0]} and {docs[1].passages[0]}")
    assert fake.prompt("think") == "Read The first document is about apples. and The second document is about boats."
    assert flagged(m, "a") == flagged(m, "b") == ["think"]


def test_running_a_chain_again_flags_nothing(m, docs):
    @agentic_function
    def same(text):
        return text

    for _ in range(3):
        same(same(summarise(docs[0])))
    assert not m.judgments("needs_review")
    assert not m.what_if(["a"]).unaffected


def test_an_exception_reaches_the_caller_unchanged(m, docs):
    error = ValueError("no")

    @agentic_function
    def broken(doc):
        raise error

    @agentic_function
    def main():
        try:
            broken(docs[0])
        except ValueError as caught:
            return think(f"Error: {caught is error}")

    main()
    assert [node.status for node in m.runs()[0]._nodes] == ["completed", "error", "completed", "completed"]
    assert "think" in flagged(m, "a")
    with pytest.raises(ValueError, match="no") as caught:
        m.run(broken, {"doc": docs[0]})
    assert caught.value is error
    assert "raise error" in m.runs()[-1].tree()


def test_an_error_string_is_a_value_and_an_interrupt_is_cancelled(m):
    @agentic_function
    def polite():
        return "Error: no"

    @agentic_function
    async def endless():
        await asyncio.Event().wait()

    async def impatient():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(endless(), 0.01)

    polite()
    asyncio.run(impatient())
    assert [run.status for run in m.runs()] == ["completed", "cancelled"]


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Point:
    x: int


class Verdict(pydantic.BaseModel):
    ok: bool


@pytest.mark.parametrize(
    "value",
    [
        (1, [2]),
        {1: "a", "$type": 2},
        {3},
        b"\0",
        float("inf"),
        Colour.RED,
        Point(1),
        Verdict(ok=True),
        Decimal("1.10"),
        datetime.date(2026, 1, 2),
        "nul\0 and \u2028",
        numpy.float32(2),
    ],
    ids=repr,
)
def test_values_come_back_from_the_store(tmp_path, value):
    with Session(tmp_path / "a.duckdb", Model()):
        agentic_function(lambda: value)()
    with Session(tmp_path / "a.duckdb", Model()) as session:
        assert session.judgments()[0].value == value
        assert session.sql("select count(value) from judgments").fetchone() == (1,)


def test_what_cannot_be_serialised_never_breaks_a_call(s):
    class Hostile:
        def __repr__(self):
            raise RuntimeError

    loop = []
    loop += [loop, loop, {"loop": loop}]
    identity = agentic_function(lambda value: value)
    for value in (threading.Lock(), Hostile(), loop, numpy.zeros(3), "\ud800", 10**5000, iter([1])):
        assert identity(value) is value
    assert s.sql("select count(value) from judgments").fetchone() == (7,)


def test_response_formats_and_another_model(m, fake):
    @agentic_function
    def ask(format, reply, runtime=None):
        return runtime.exec("x", response_format=format, model=lambda request: reply)

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    assert ask(Verdict, {"ok": True}) == Verdict(ok=True)
    assert ask(list[int], ["1"]) == [1]
    assert (
        ask(schema, {"n": 1}) == ask({"type": "json_schema", "json_schema": {"schema": schema}}, {"n": 1}) == {"n": 1}
    )
    with pytest.raises(AxonError, match="'n' is a required property"):
        ask(schema, {})
    with pytest.raises(Insufficient, match="abstained"):
        ask(int, Reply(abstain=True))
    assert not fake.requests


def test_the_model_chooses_tools(m, fake, docs):
    @tool
    def count(doc, word: str):
        """Count a word."""
        return doc.text.count(word)

    @agentic_function
    def main(rounds, runtime=None):
        return runtime.exec(
            "How many?", tools=[functools.partial(count, docs[0])], response_format=int, max_rounds=rounds
        )

    call = {"call": "count", "arguments": {"word": "p"}}
    fake.replies["main"] = lambda r: {"answer": int(r.prompt[-1])} if "returned" in r.prompt else call
    assert main(3) == 2
    assert "- count: Count a word.\n    word (string)" in fake.requests[0].prompt
    assert "count → 2  [chosen by the model]" in m.runs()[0].tree()
    assert [j.value for j in m.what_if(["a"]).unaffected] == [call]
    fake.replies["main"] = call
    with pytest.raises(AxonError, match="no answer after 2 tool calls"):
        m.run(main, {"rounds": 2}, fresh=True)


def test_the_model_picks_one_choice(m, fake):
    def refuse(reason: str):
        return f"refused: {reason}"

    @agentic_function
    def route(runtime=None):
        return runtime.exec("Which?", choices=[summarise, refuse])

    replies = iter([{"call": "nope"}, {"call": "refuse", "arguments": {"reason": "vague"}}])
    fake.replies["route"] = lambda request: next(replies)
    assert route() == "refused: vague"
    assert "what to read" in fake.requests[0].prompt


def test_flows_apply_functions_and_functions_run_flows(m, docs):
    @agentic_function
    async def twice(doc):
        return m.run("Inner", {"d": doc}).value * 2

    m.define("""
        flow Inner(d: Document) { step Read { given: d ask: "read" } }
        flow F(docs: List<Document>) { for d in docs { step S { apply: twice given: d output: String } } }
    """)
    done = m.run("F", {"docs": docs})
    assert (len(m.runs()), [value.count("answer") for value in done.value]) == (1, [2, 2])
    assert steps(m.what_if(["a"]).unaffected) == ["Inner", "Read", "S", "twice"]
    m.withdraw("a")
    assert m.repair().apply().model_calls == 0
    assert done.latest.value == done.value[1:]


def test_a_run_hands_back_the_object_that_the_store_could_only_describe(m):
    array = numpy.zeros(3)
    done = m.run(agentic_function(lambda: array))
    assert done.value is array
    assert repr(done.result.value) == "array([0., 0., 0.])"


def test_top_level_calls_on_many_threads_are_separate_runs(s):
    docs = add(s, **{f"d{n}": f"Document number {n} is about something." for n in range(60)})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda doc: think(f"So: {summarise(doc)}"), docs))
    assert (len(s.runs()), len(s.what_if(["d7"]).needs_review)) == (120, 4)
