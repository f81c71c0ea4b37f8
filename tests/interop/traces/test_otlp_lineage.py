"""The evidence and the edges that are inferred from a trace."""

import json
import random

import pytest

from axon_nb import Session
from tests.interop.traces.spans import AUDIT, QUOTE, flagged, llm, load, long_trace, rag, retriever, span

FILE = f"# Offer\n\nWe thank you for asking. {QUOTE}\nDelivery takes six weeks,\nand is free of charge."


@pytest.mark.parametrize(
    "chunk",
    [FILE, QUOTE, "ank you for asking. Our price is 840 euros per ton", "six weeks, and is free of charge."],
)
def test_text_of_a_known_source_is_that_source(m, tmp_path, chunk):
    m.evidence.add("offer", text=FILE)
    m.evidence.add("audit", text=AUDIT)
    load(m, tmp_path, rag(documents=[(chunk, "elsewhere.txt")]))
    assert m.evidence.names == ["offer", "audit"]
    [citation] = m.judgment("search").citations
    assert citation.evidence.name == "offer" and citation.text.split() == chunk.split()
    assert flagged(m, "offer") == {"search", "answer", "rag"} and not flagged(m, "audit")


def test_chunks_of_one_file_are_sources_with_stable_names(m, tmp_path):
    chunks = [(QUOTE, "/srv/a/offer.md"), (AUDIT, "/srv/a/offer.md")]
    load(m, tmp_path, rag(1, chunks))
    names = m.evidence.names
    load(m, tmp_path, rag(2, [(AUDIT, "C:\\b\\offer.md"), QUOTE]))
    assert m.evidence.names == names and [name.partition("#")[0] for name in names] == ["offer.md"] * 2
    assert {e.version for e in m.evidence} == {1} and not m.judgments("needs_review")
    with Session(":memory:", lambda request: "") as other:
        load(other, tmp_path, rag(3, chunks[::-1]))
        assert other.evidence.names == names[::-1]


def test_a_users_source_is_never_overwritten_but_is_linked_by_name(m, tmp_path):
    m.evidence.add("quote", text="Read by another loader.")
    load(m, tmp_path, rag())
    assert (m.evidence["quote"].version, len(m.evidence)) == (1, 2)
    assert flagged(m, "quote") == {"search", "answer", "rag"}


@pytest.mark.parametrize("again", [(QUOTE, "supplier/quote.md"), (QUOTE, "copy.md"), f"Note. {QUOTE} Yours truly."])
def test_a_withdrawal_stays_in_force(m, tmp_path, again):
    load(m, tmp_path, rag(1))
    [name] = m.evidence.names
    m.withdraw(name)
    [run] = load(m, tmp_path, [retriever(1, None, "later", 0, 1, [again], trace=2)])
    assert name in m.evidence.withdrawn and run.result.status == "needs_review" and "withdrawn" in run.warnings[0]


def test_text_of_an_outdated_version_needs_review(m, tmp_path):
    m.evidence.add("offer", text=FILE)
    m.evidence.add("offer", text=FILE.replace("840", "990"))
    [stale] = load(m, tmp_path, rag(1, [QUOTE]))
    [kept] = load(m, tmp_path, [retriever(1, None, "kept", 0, 1, ["Delivery takes six weeks,"], trace=2)])
    assert (stale.result.status, kept.result.status) == ("needs_review", "current")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (FILE, f"[1] «{QUOTE}»"),
        ("我们感谢您的询价。铝的价格是每吨八百四十欧元，不含运费。", "资料：铝的价格是每吨八百四十欧元，不含运费。"),
    ],
)
def test_a_sentence_of_a_source_is_noticed_without_a_retriever(m, tmp_path, text, shown):
    m.evidence.add("offer", text=text)
    spans = [
        span(1, None, "agent", 0, 99),
        llm(2, 1, "before", 1, 2, "What do we need?", "a price"),
        span(3, 1, "read", 3, 4, kind="TOOL", output={"content": shown}),
        llm(4, 1, "after", 5, 6, "reworded", "840"),
        llm(1, None, "pasted", 0, 1, shown, "840", trace=2),
    ]
    load(m, tmp_path, spans)
    assert flagged(m, "offer") == {"read", "after", "agent", "pasted"}


def test_hidden_documents_make_what_follows_untracked(m, tmp_path):
    m.evidence.add("audit", text=AUDIT)
    [run] = load(m, tmp_path, rag(documents=["__REDACTED__"]))
    assert {j.step for j in m.what_if(["audit"]).untracked} == {"search", "answer", "rag"}
    assert m.evidence.names == ["audit"] and "untracked" in run.warnings[0]


def test_timing_rules(m, tmp_path):
    spans = [
        span(1, None, "root", 0, 100),
        span(2, 1, "fails", 10, 30, error=("ValueError", "caught", "")),
        retriever(3, 2, "search", 11, 33, [QUOTE]),  # its clock is ahead of its parent's
        llm(4, 1, "called earlier", 20, 50, "?", "!"),
        span(5, 1, "streaming", 5, 60),
        llm(6, 1, "same instant", 30, 31, "?", "!"),
        span(7, 1, "launcher", 1, 2),
        llm(8, 7, "background", 70, 120, "?", "!"),
    ]
    load(m, tmp_path, spans)
    assert flagged(m, m.evidence.names[0]) == {"search", "streaming", "same instant", "background", "root"}


def test_confirming_one_span_does_not_hide_the_document_from_later_ones(m, tmp_path):
    load(m, tmp_path, [*rag(), llm(5, 1, "second", 70, 80, "reworded", "!")])
    m.withdraw(m.evidence.names[0])
    m.confirm("answer")
    assert {judgment.step for judgment in m.judgments("needs_review")} == {"search", "second", "rag"}


def test_a_verdict_holds_for_the_same_answer_in_a_later_trace(m, tmp_path):
    load(m, tmp_path, rag(1))
    m.reject("answer")
    [again] = load(m, tmp_path, rag(2))
    assert again.result.status == "needs_review" and m.judgment("answer").value == "840"


def test_a_turn_depends_on_the_earlier_turns_of_its_session(m, tmp_path):
    def turn(trace, name, session, **options):
        return span(1, None, name, trace * 10, trace * 10 + 5, trace=trace, more={"session.id": session}, **options)

    first = [turn(1, "first", "a", error=("ValueError", "", "")), retriever(2, 1, "search", 11, 12, [QUOTE])]
    load(m, tmp_path, [turn(3, "third", "a"), turn(2, "other", "b"), *first])
    load(m, tmp_path, [turn(4, "fourth", "a")])
    assert flagged(m, m.evidence.names[0]) == {"search", "third", "fourth"}


def test_edges_grow_linearly(m, tmp_path):
    def edges(turns):
        with Session(":memory:", lambda request: "") as s:
            load(s, tmp_path, long_trace(turns, turns))
            assert len(s.what_if(s.evidence.names[:1]).needs_review) == 3 * turns + 1
            graph = s._engine.ledger.graph
            return sum(len(graph.grounds[vertex]) for vertex in graph.vertices())

    assert edges(400) < 4.2 * edges(100)


def _program(seed):
    """Simulates nested calls and LangGraph steps. Returns the spans, and the documents that reached each one."""
    chance, spans, reached = random.Random(seed), [], {}
    clock = iter(range(1, 10**6))

    def call(parent, known, depth, more):
        id = len(spans) + 1
        spans.append(None)
        name, start, known = f"s{id}", next(clock), set(known)
        shape = chance.choice(
            ["search", "llm"] if depth > 3 else ["search", "llm", "calls", "graph"][2 * (not depth) :]
        )
        if shape == "search":
            known.add(text := f"Document {id}")
            spans[id - 1] = retriever(id, parent, name, start, next(clock), [text])
        elif shape == "llm":
            spans[id - 1] = llm(id, parent, name, start, next(clock), "?", "!")
        else:
            for step in range(chance.randint(1, 3)):
                if shape == "calls":
                    known |= call(id, known, depth + 1, {})
                    continue
                nodes = [{"langgraph_step": step, "langgraph_path": ["__pregel_pull", "n"]} for _ in range(2)]
                tasks = [{**node, "langgraph_checkpoint_ns": f"{id}:{step}:{n}"} for n, node in enumerate(nodes)]
                known = known.union(*[call(id, known, depth + 1, {"metadata": json.dumps(task)}) for task in tasks])
            spans[id - 1] = span(id, parent, name, start, next(clock))
        spans[id - 1]["attributes"] += span(id, None, "", 0, 0, kind=None, more=more)["attributes"]
        reached[name] = known
        return known

    call(None, set(), 0, {})
    chance.shuffle(spans)
    return spans, reached


@pytest.mark.parametrize("seed", range(25))
def test_exactly_what_a_document_could_reach_is_flagged(m, tmp_path, seed):
    spans, reached = _program(seed)
    [run] = load(m, tmp_path, spans)
    assert len(run.judgments) == len(reached)
    found = {evidence.text: flagged(m, evidence) for evidence in m.evidence}
    assert found == {text: {name for name in reached if text in reached[name]} for text in reached["s1"]}
