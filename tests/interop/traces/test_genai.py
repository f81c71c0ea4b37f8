"""GenAI's conventions, and the shapes of real files.

`exports/` was written by real instrumentors around a stub of OpenAI's API. A script asks which law governs CONTRACT,
and then for the time limit in the state that it was told. The graphs retrieve CONTRACT, ask, and call a tool.
"""

import json
from pathlib import Path

import pytest

from axon_nb import AxonError
from tests.interop.traces.spans import AUDIT, QUOTE, flagged, llm, load, rag, request, retriever, span

EXPORTS = Path(__file__).parent / "exports"
CONTRACT = "This agreement is governed by the laws of Delaware."
MARK = "axon.independent"


def chat(id, parent, name, start, end, prompt, reply, more=(), **options):
    def messages(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": messages("user", prompt),
        "gen_ai.output.messages": messages("assistant", reply),
    }
    return span(id, parent, name, start, end, kind=None, more={**attributes, **dict(more)}, **options)


def steps(judgments):
    return {judgment.step for judgment in judgments}


@pytest.mark.parametrize(
    "name", ["otel-details-log", "otel-message-logs", "openllmetry-0.40", "openlit", "two-instrumentors"]
)
def test_a_real_script(s, name):
    s.evidence.add("nda", text=CONTRACT)
    law, limit = s.import_otlp(EXPORTS / f"{name}.jsonl")
    assert [prompt for _, prompt in law.prompts] == [f"system: Be brief.\n\nuser: Which law? {CONTRACT}"]
    assert (law.value, limit.value.replace(" ", "")) == ("Delaware", 'limit({"state":"Delaware"})')
    assert s.sql("select count(*), sum(input_tokens), sum(output_tokens) from replies").fetchall() == [(2, 24, 6)]
    assert set(s.what_if("nda").needs_review) == {law.result, limit.result} == set(s.judgments())


def test_a_real_script_without_content_is_untracked(m):
    m.evidence.add("nda", text=CONTRACT)
    runs = m.import_otlp(EXPORTS / "otel-no-content.jsonl")
    assert not m.what_if("nda").unaffected and "CAPTURE_MESSAGE_CONTENT" in runs[0].warnings[0]


def test_real_graphs(m):
    m.evidence.add("nda", text=CONTRACT)
    m.import_otlp(EXPORTS / "openllmetry-langgraph.jsonl")
    assert m.judgment("vector_db_retrieve Shelf").citations[0].text == CONTRACT
    m.import_otlp(EXPORTS / "otel-langgraph.jsonl")  # it records only the ids of documents
    impact = m.what_if("nda")
    assert (steps(impact.unaffected), steps(impact.untracked)) == ({"execute_task greet"}, {"retrieval"})


@pytest.mark.parametrize(
    "wrap",
    [
        lambda spans: [request(spans[:2]), request(spans[2:])],
        lambda spans: {"batches": request(spans)["resourceSpans"]},
        lambda spans: {"trace": request(spans), "metrics": {}},
        lambda spans: {"result": request(spans)},
        lambda spans: request(
            {
                **one,
                "new": 1,
                "status": {"code": 7},
                "attributes": [*one["attributes"], {"key": "x", "value": {"y": 1}}],
            }
            for one in spans
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_other_wrappings_and_unknown_fields(m, tmp_path, wrap, encoding):
    (tmp_path / "wrapped.json").write_text(json.dumps(wrap(rag())), encoding)
    m.import_otlp(tmp_path / "wrapped.json")
    assert flagged(m, m.evidence.names[0]) == {"search", "answer", "rag"}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"data": [{"traceID": "1", "spans": []}]}, "Jaeger"),
        ([{"traceId": "1", "id": "2", "timestamp": 3}], "Zipkin"),
        ({"name": "chat", "context": {"trace_id": "0x1"}}, "ConsoleSpanExporter"),
        ({"name": "chat", "context": {"trace_id": "1"}, "span_kind": "LLM"}, "Phoenix"),
        ([{"id": "1", "run_type": "llm"}], "LangSmith"),
    ],
)
def test_another_format_is_named(m, tmp_path, content, name):
    (tmp_path / "other.json").write_text(json.dumps(content))
    with pytest.raises(AxonError, match=name):
        m.import_otlp(tmp_path / "other.json")


def test_a_file_that_the_model_was_shown_is_untracked(m, tmp_path):
    m.evidence.add("quote", text=QUOTE)
    shown = json.dumps([{"role": "user", "parts": [{"type": "blob", "mime_type": "application/pdf", "content": "AA"}]}])
    [run] = load(m, tmp_path, [chat(1, None, "read", 0, 1, "", "840", {"gen_ai.input.messages": shown})])
    assert m.what_if("quote").untracked == [run.result] and run.prompts == [("read", "user: [blob]")]


def test_text_in_a_span_of_no_convention_is_not_dropped(m, tmp_path):
    m.evidence.add("quote", text=QUOTE)
    spans = [
        span(1, None, "app", 0, 99),
        span(2, 1, "fetch", 1, 2, kind=None, more={"my.text": QUOTE}),
        span(3, 1, "SELECT", 3, 4, kind=None, more={"db.query.text": "select a from b where c"}),
        chat(4, 1, "answer", 5, 6, "reworded", "840"),
        span(1, None, "elsewhere", 0, 1, kind=None, trace=2, more={"my.text": QUOTE}),
    ]
    with pytest.warns(UserWarning, match="1 of the file's traces hold text"):
        [run] = load(m, tmp_path, spans)
    assert steps(run.judgments) == flagged(m, "quote") == {"fetch", "answer", "app"}
    assert "fetch follows no known convention" in run.warnings[0]


@pytest.mark.parametrize("order", [1, -1])
def test_equal_times_lose_no_source(m, tmp_path, order):
    m.evidence.add("audit", text=AUDIT)
    spans = [
        span(2, 1, "read", 5, 5, kind="TOOL", output=AUDIT),
        llm(3, 1, "quick", 5, 5, "reworded", "!"),
        llm(4, 1, "slow", 5, 7, "reworded", "!"),
        span(5, 1, "outer", 5, 9),
        retriever(6, 5, "search", 5, 5, [(QUOTE, "quote.md")]),
        llm(7, 1, "before", 3, 5, "?", "!"),
    ]
    load(m, tmp_path, [span(1, None, "app", 0, 99), *spans[::order]])
    for source in m.evidence.names:
        assert steps(m.what_if(source).unaffected) == {"before"}


@pytest.mark.parametrize("place", [{"parent": 2}, {"parent": 1}, {"parent": None, "trace": 2}])
def test_a_request_that_two_instrumentors_saw_counts_once(m, tmp_path, place):
    framework = request([span(1, None, "app", 0, 99), llm(2, 1, "ChatModel", 10, 20, "Price?", "840")])
    sdk = request([chat(3, name="chat", start=11, end=19, prompt="Price?", reply="840", **place)])
    sdk["resourceSpans"][0]["scopeSpans"][0]["scope"]["name"] = "sdk"
    (tmp_path / "both.json").write_text(json.dumps([sdk, framework]))
    [run] = m.import_otlp(tmp_path / "both.json")
    assert (run.model_calls, len(run.judgments)) == (1, 2)


def test_two_samples_of_one_prompt_count_twice(m, tmp_path):
    samples = [chat(n, 1, "chat", n, 20 - n, "Price?", "840") for n in (2, 3)]
    assert load(m, tmp_path, [span(1, None, "app", 0, 99), *samples])[0].model_calls == 2


def test_lone_calls_of_a_script(m, tmp_path):
    m.evidence.add("nda", text=CONTRACT)
    m.evidence.add("lease", text="The tenant is a company from Delaware with two offices.")
    calls = [
        ("law", f"Answer yes or no, or name the law. {CONTRACT}", "Delaware"),
        ("signed", f"Answer yes or no, or name the law. {CONTRACT} Signed?", "Yes."),
        ("tenant", f"Answer yes or no, or name the law. {m.evidence['lease'].text}", "Ohio"),
        ("limit", "What is the time limit in DELAWARE?", '{"years": 12}'),
        ("end", "Add 12 years to today.", "2040"),
        ("abbreviated", "What is the time limit in DE?", "3"),
    ]
    for n, (name, prompt, reply) in enumerate(calls):  # a file for each trace, as Tempo exports them
        load(m, tmp_path, [chat(1, None, name, 10 * n, 10 * n + 5, prompt, reply, trace=n + 1)])
    impact = m.what_if("nda")
    assert steps(impact.needs_review) == {"law", "signed", "limit", "end"}
    assert steps(impact.untracked) == {"tenant", "abbreviated"}


def test_a_short_answer_passes_between_whole_traces(m, tmp_path):
    m.evidence.add("nda", text=CONTRACT)
    spans = [
        span(1, None, "first", 0, 9, input="Law?", output={"type": "ai", "law": "Delaware"}),
        llm(2, 1, "law", 1, 2, CONTRACT, "Delaware"),
        span(1, None, "second", 10, 19, trace=2, input={"state": "Delaware"}),
        span(1, None, "third", 20, 29, trace=3, input={"type": "ai"}),
    ]
    load(m, tmp_path, spans)
    assert steps(m.what_if("nda").unaffected) == {"third"}


def test_marked_spans_do_not_depend_on_each_other(m, tmp_path):
    texts = {name: f"The {name} is signed by both parties." for name in ("policy", "lease", "loan", "note")}
    for name, text in texts.items():
        m.evidence.add(name, text=text)
    spans = [
        span(1, None, "script", 0, 99, kind=None),
        chat(2, 1, "setup", 1, 2, texts["policy"], "!"),
        span(3, 1, "one", 10, 19, kind=None, more={MARK: "read"}),
        chat(4, 3, "lease", 11, 12, texts["lease"], "!"),
        chat(5, 3, "lease again", 13, 14, "?", "!"),
        chat(6, 1, "loan", 20, 21, texts["loan"], "!", {MARK: "read"}),
        span(7, 1, "long", 22, 29, more={MARK: "read"}),
        chat(8, 1, "second loop", 30, 31, "?", "!", {MARK: "rank"}),
        chat(9, 1, "beside", 3, 25, texts["note"], "!"),
    ]
    load(m, tmp_path, spans)
    after = {"second loop", "script"}
    assert flagged(m, "lease") == {"lease", "lease again", "one", *after}
    assert flagged(m, "loan") == {"loan", *after}
    assert flagged(m, "note") == {"beside", "long", *after}
    assert not m.what_if("policy").unaffected


def test_marked_lone_calls_are_tracked_and_apart(m, tmp_path):
    m.evidence.add("nda", text=CONTRACT)
    calls = [("first", CONTRACT), ("second", "Is Delaware far?")]
    load(
        m,
        tmp_path,
        [
            chat(1, None, name, n, n + 1, text, "Delaware", {MARK: "read"}, trace=n + 1)
            for n, (name, text) in enumerate(calls)
        ],
    )
    assert steps(m.what_if("nda").unaffected) == {"second"}
