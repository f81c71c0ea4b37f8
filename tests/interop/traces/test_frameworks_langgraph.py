"""Real LangGraph graphs under OpenInference's LangChain instrumentor."""

import asyncio
import operator
from typing import Annotated, TypedDict

import pytest

from axon_nb import agentic_function
from axon_nb.results.views import node_of
from tests.interop.traces.spans import AUDIT, QUOTE, flagged

for module in ("langgraph", "openinference.instrumentation.langchain", "opentelemetry.sdk"):
    pytest.importorskip(module, reason='needs the extra "langgraph"')

from langchain_core.documents import Document  # noqa: E402
from langchain_core.language_models import FakeListLLM, GenericFakeChatModel  # noqa: E402
from langchain_core.messages import AIMessage, HumanMessage  # noqa: E402
from langchain_core.output_parsers import StrOutputParser  # noqa: E402
from langchain_core.prompts import ChatPromptTemplate  # noqa: E402
from langchain_core.retrievers import BaseRetriever  # noqa: E402
from langgraph.checkpoint.memory import InMemorySaver  # noqa: E402
from langgraph.func import entrypoint, task  # noqa: E402
from langgraph.graph import START, MessagesState, StateGraph  # noqa: E402
from langgraph.types import Send  # noqa: E402
from openinference.instrumentation import TraceConfig  # noqa: E402
from openinference.instrumentation.langchain import LangChainInstrumentor  # noqa: E402
from opentelemetry.sdk.trace import TracerProvider  # noqa: E402


@pytest.fixture
def s(m, request, monkeypatch):
    for prefix in ("LANGSMITH", "LANGCHAIN"):
        monkeypatch.setenv(f"{prefix}_TRACING", "false")
        monkeypatch.setenv(f"{prefix}_TRACING_V2", "false")
    m.evidence.add("quote", text=f"Thank you for asking. {QUOTE}")
    m.evidence.add("audit", text=AUDIT)
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(processor := m.span_processor())
    LangChainInstrumentor().instrument(tracer_provider=provider, config=getattr(request, "param", None))
    yield m
    LangChainInstrumentor().uninstrument()
    processor.shutdown()  # raises if a trace could not be recorded


class Shelf(BaseRetriever):
    texts: list[str]

    def _get_relevant_documents(self, query):
        return [Document(text, id=f"d{n}", metadata={"source": "shelf.md"}) for n, text in enumerate(self.texts)]


def chat(name, reply="noted"):
    usage = {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}
    return GenericFakeChatModel(name=name, messages=iter([AIMessage(reply, usage_metadata=usage)]))


class State(TypedDict, total=False):
    question: str
    notes: Annotated[list[str], operator.add]


def graph_of(*steps, **options):
    """Each step maps names to nodes, which run side by side."""
    graph, before = StateGraph(State), START
    for step in steps:
        for name, node in step.items():
            graph.add_node(name, node)
            graph.add_edge(before, name)
        before = list(step)
    return graph.compile(**options)


def reads(name, text, wait):
    shelf, model = Shelf(name=f"{name} search", texts=[text]), chat(f"{name} model")

    def node(state):
        return {"notes": [model.invoke(shelf.invoke("?")[0].page_content.upper()).content]}

    async def async_node(state):
        return {"notes": [(await model.ainvoke((await shelf.ainvoke("?"))[0].page_content.upper())).content]}

    return async_node if wait else node


def says(name):
    return lambda state: {"notes": [chat(f"{name} model").invoke(str(state)).content]}


@pytest.mark.parametrize("how", ["threads", "one at a time", "async"])
def test_parallel_branches_do_not_depend_on_each_other(s, how):
    for _ in range(2):
        branches = {"price": reads("price", QUOTE, how == "async"), "safety": reads("safety", AUDIT, how == "async")}
        graph = graph_of({"plan": says("plan")}, branches, {"verdict": says("verdict")})
        if how == "async":
            asyncio.run(graph.ainvoke({"question": "Buy?"}))
        else:
            graph.invoke({"question": "Buy?"}, {"max_concurrency": 1 if how == "one at a time" else 4})
    first, run = s.runs(superseded=True)
    assert first.latest == run and set(first.judgments) == set(run.judgments)
    assert (run.status, run.model_calls, run.value["notes"]) == ("completed", 4, ["noted"] * 4)
    assert ("price model", f"user: {QUOTE.upper()}") in run.prompts
    reply = s._engine.ledger.reply(node_of(s.judgment("price model")).reply)
    assert (reply.input_tokens, reply.output_tokens) == (9, 2)
    after = {"verdict", "verdict model", "LangGraph"}
    assert flagged(s, "quote") == {"price", "price search", "price model", *after}
    assert flagged(s, "audit") == {"safety", "safety search", "safety model", *after}
    assert s.evidence.names == ["quote", "audit"]


@pytest.mark.parametrize("wait", [False, True])
def test_an_agentic_function_inside_a_node_joins_both_ways(s, fake, wait):
    rules = s.evidence.add("rules", text="Spend at most 900.")

    @agentic_function
    def assess(text, rules, runtime=None):
        return runtime.exec([text, rules])

    def review(state):
        return {"notes": [assess(state["notes"][0][:12].lower(), rules)[:5]]}

    async def async_review(state):
        return review(state)

    def cell(texts):
        graph = graph_of(
            {"fetch": lambda state: {"notes": [Shelf(texts=texts).invoke("?")[0].page_content]}},
            {"review": async_review if wait else review, "beside": says("beside")},
            {"report": says("report")},
        )
        asyncio.run(graph.ainvoke({"question": "Buy?"})) if wait else graph.invoke({"question": "Buy?"})

    cell([QUOTE])
    trace, function = s.runs()
    assert "assess" in trace.tree() and set(function.judgments) <= set(s.what_if(["quote"]).needs_review)
    assert flagged(s, "rules") == {"assess", "review", "report", "report model", "LangGraph"}
    assert not flagged(s, "audit") and not s.what_if(["audit"]).untracked
    s.withdraw("quote")
    assert function.result.status == "needs_review"
    assert ["another framework" in s.repair().skipped[run] for run in (trace, function)] == [True, True]
    cell([AUDIT])
    assert function.superseded and len(s.runs()) == 2 and not s.judgments("needs_review")


def test_sent_branches_and_subgraphs(s):
    nodes = {"price": reads("price", QUOTE, False), "safety": reads("safety", AUDIT, False)}
    inner = graph_of({"read": lambda state: nodes[state["question"]](state)}, {"sum": says("sum")})
    graph = StateGraph(State).add_node("each", lambda state: {"notes": inner.invoke(state)["notes"]})
    graph.add_conditional_edges(START, lambda state: [Send("each", {"question": name}) for name in nodes])
    graph.compile().invoke({"notes": []}, {"max_concurrency": 1})
    for source, model in (("quote", "price model"), ("audit", "safety model")):
        assert [j.step for j in s.what_if([source]).needs_review if j.prompt] == [model, "sum model"]


def test_tasks_of_the_functional_api_feed_each_other(s):
    @task
    def fetch():
        return len(Shelf(texts=[QUOTE]).invoke("?")[0].page_content)

    @task
    def double(n):
        return 2 * n

    @entrypoint()
    def main(question):
        return double(fetch().result()).result()

    main.invoke("Buy?")
    assert "double" in flagged(s, "quote")


def test_a_streamed_chain(s):
    prompt = ChatPromptTemplate.from_template("{count} documents")
    chain = {"count": Shelf(texts=[QUOTE]) | len} | prompt | chat("model", "one of them") | StrOutputParser()
    assert "".join(chain.stream("Buy?")) == "one of them"
    assert {"model", "StrOutputParser", "RunnableSequence"} <= flagged(s, "quote")


def test_a_checkpointed_thread_carries_over(s):
    def node(state):
        return reads("first", QUOTE, False)(state) if state["question"] == "one" else says("later")(state)

    graph = graph_of({"turn": node}, checkpointer=InMemorySaver())
    for question in ("one", "two"):
        graph.invoke({"question": question}, {"configurable": {"thread_id": "t"}})
    assert "later model" in flagged(s, "quote")


def test_random_message_ids_do_not_make_another_input(s):
    graph = StateGraph(MessagesState).add_node("talk", lambda state: {"messages": [AIMessage("hello")]})
    for _ in range(2):
        graph.set_entry_point("talk").compile().invoke({"messages": [HumanMessage("hi")]})
    assert len(s.runs()) == 1


def test_a_failing_node(s):
    with pytest.raises(ZeroDivisionError):
        graph_of({"plan": says("plan")}, {"divide": lambda state: 1 / 0}).invoke({"question": "Buy?"})
    [run] = s.runs()
    assert run.status == "error" and "ZeroDivisionError" in run.error
    assert "divide" in next(line for line in run.tree().splitlines() if "failed here" in line)
    assert "1 / 0" in run.tree()


def test_names_with_agent_completion_models_and_keys(s):
    written = []
    s._engine.ledger.listeners.append(written.extend)
    Shelf(name="agent shelf", texts=[QUOTE]).invoke("?")
    FakeListLLM(name="agent model", responses=["yes"]).invoke("Buy?", api_key="not-for-the-store")
    found, asked = s.runs()
    assert found.result.citations[0].text == QUOTE
    assert (asked.prompts, asked.value) == ([("agent model", "Buy?")], "yes")
    assert "not-for-the-store" not in repr(written)


def test_more_documents_than_a_span_has_attributes(s):
    Shelf(texts=[f"Item {n}" for n in range(100)]).invoke("?")
    [run] = s.runs()
    assert s.what_if(["quote"]).untracked == [run.result] and "limit" in run.warnings[0]


@pytest.mark.parametrize("s", [TraceConfig(hide_inputs=True, hide_outputs=True)], indirect=True)
def test_hidden_inputs_and_outputs(s):
    for question in ("one", "two"):
        graph_of({"price": reads("price", QUOTE, False)}).invoke({"question": question})
    impact = s.what_if(["quote"])
    assert len(s.runs()) == 2 and "price model" in {j.step for j in (*impact.needs_review, *impact.untracked)}


def test_a_reworded_answer_passes_between_graphs_and_functions(s):
    @agentic_function
    def note(count, runtime=None):
        return runtime.exec(f"Note {count}.")

    def graph(name):
        node = reads(name, QUOTE, False) if name == "first" else says(name)
        return graph_of({name: node}, name=f"{name} graph")

    found = graph("first").invoke({"question": "Price?"})
    graph("second").invoke({"question": str(len(found["notes"][0]))})
    graph("apart").invoke({"question": "Weather?"})
    if found["notes"]:
        graph("third").invoke({"question": "And so?"})
    note(len(found["notes"]))
    assert {judgment.step for judgment in s.what_if("quote").unaffected} == {"apart", "apart model", "apart graph"}


def test_one_graph_answers_two_questions_apart(s):
    def node(state):
        return {"notes": [Shelf(texts=[{"price": QUOTE, "safety": AUDIT}[state["question"]]]).invoke("?")[0].id]}

    graph, answers = graph_of({"read": node}), []
    for question in ("price", "safety"):
        answers.append(graph.invoke({"question": question}, {"tags": ["test"]}))
    assert s.runs()[1].result in s.what_if("quote").unaffected


@pytest.mark.parametrize(
    ("block", "is_read"),
    [
        ({"type": "text-plain", "text": QUOTE, "mime_type": "text/plain"}, True),
        ({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": QUOTE}}, True),
        ({"type": "file", "base64": "JVBERi0xLjQK", "mime_type": "application/pdf"}, False),
        ({"type": "audio", "base64": "UklGRg==", "mime_type": "audio/wav"}, False),
        ({"type": "video", "file_id": "tour"}, False),
        ({"type": "image", "file_id": "scan"}, False),
    ],
)
def test_a_block_that_the_instrumentor_leaves_out_of_its_messages(s, block, is_read):
    chat("model").invoke([HumanMessage([{"type": "text", "text": "What is the price?"}, block])])
    [run] = s.runs()
    assert flagged(s, "quote") == ({"model"} if is_read else set())
    assert s.what_if("audit").untracked == ([] if is_read else [run.result])
