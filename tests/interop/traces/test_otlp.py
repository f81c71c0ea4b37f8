"""Importing OTLP JSON: its spellings, what it makes, and files that it refuses."""

import base64
import gzip
import json
import subprocess
import sys

import pytest

from axon_nb import AxonError, Session
from axon_nb.interop.traces import otlp
from tests.interop.traces.spans import AUDIT, QUOTE, T0, flagged, llm, load, rag, request, retriever, span, write


def test_a_trace_becomes_a_run(s, tmp_path):
    [run] = load(s, tmp_path, rag())
    assert (run.flow, run.status, run.value, run.model_calls) == ("rag", "completed", {"answer": "840"}, 1)
    assert run.prompts == [("answer", f"user: Price? {QUOTE}")]
    assert run.started.timestamp() == pytest.approx(T0 / 1e9)
    assert [line.split()[2] for line in run.tree().splitlines()[1:]] == ["plan", "search", "answer"]
    assert s.sql("select kind from runs").fetchall() == [("import",)]
    assert s.sql("select kind, seconds from nodes where name = 'answer'").fetchall() == [("ask", 0.01)]
    replies = s.sql("select model, raw, reusable, input_tokens, output_tokens from replies").fetchall()
    assert replies == [("acme:small", "840", False, 12, 3)]
    assert set(s.sql("select role, target_kind from edges where kind = 'depends_on'").fetchall()) == {
        ("cited", "evidence"),
        ("assumed", "evidence"),
        ("assumed", "judgment"),
    }


def test_what_if_withdraw_and_repair(s, tmp_path):
    [run] = load(s, tmp_path, rag())
    [name] = s.evidence.names
    assert flagged(s, name) == {"search", "answer", "rag"}
    assert [j.step for j in s.what_if([name]).unaffected] == ["plan"]
    assert "840 euros" in repr(s.why(run))
    s.withdraw(name)
    revision = s.repair()
    assert "another framework" in revision.skipped[run]
    revision.apply()
    assert run.result.status == "needs_review"


def _base64_and_names(one):
    ids = {key: base64.b64encode(bytes.fromhex(one[key])).decode() for key in one if key.endswith("Id")}
    return {**one, **ids, "kind": "SPAN_KIND_INTERNAL", "status": {"code": "STATUS_CODE_OK"}}


def _numbers_and_capitals(one):
    times = {key: int(one[key]) for key in one if key.endswith("Nano")}
    return {**one, **times, "traceId": one["traceId"].upper(), "parentSpanId": one["parentSpanId"] or "0" * 16}


@pytest.mark.parametrize(
    "spell",
    [
        lambda spans: json.dumps(request(spans), indent=2),
        lambda spans: "\r\n".join(json.dumps(request([one])) for one in reversed(spans)) + "\r\n\r\n",
        lambda spans: "\ufeff" + json.dumps(request(spans + spans)),
        lambda spans: '{"resourceLogs": []}\n{}\n' + json.dumps(request(spans)),
        lambda spans: json.dumps(request(map(_base64_and_names, spans))),
        lambda spans: json.dumps(request(map(_numbers_and_capitals, spans))),
        lambda spans: (
            json.dumps(request(spans))
            .replace("Spans", "_spans")
            .replace("SpanId", "_span_id")
            .replace('Id"', '_id"')
            .replace('Value"', '_value"')
            .replace("TimeUnixNano", "_time_unix_nano")
        ),
    ],
)
def test_every_spelling_is_the_same_trace(m, tmp_path, spell):
    file = tmp_path / "spelled.json"
    file.write_text(spell(rag()), encoding="utf-8")
    [run] = m.import_otlp(file)
    with Session(":memory:", lambda request: "") as plain:
        [expected] = load(plain, tmp_path, rag())
        assert run.judgments == expected.judgments
    assert load(m, tmp_path, rag()) == [run]


def test_importing_twice_changes_nothing_even_after_reopening(tmp_path, fake):
    counts = " union all ".join(f"select count(*) from {view}" for view in ("runs", "nodes", "events", "replies"))
    with Session(tmp_path / "a.duckdb", fake) as s:
        runs = [run.id for run in load(s, tmp_path, rag(1) + rag(2))]
        before = s.sql(counts).fetchall()
    with Session(tmp_path / "a.duckdb", fake) as s:
        assert [run.id for run in load(s, tmp_path, rag(1) + rag(2))] == runs
        assert s.sql(counts).fetchall() == before
        assert len(s.runs()) == 2  # two requests with one input both happened


def test_a_fuller_copy_supersedes_a_partial_one(m, tmp_path):
    [partial] = load(m, tmp_path, rag()[1:])
    assert partial.flow == "trace" and "parent of 3" in partial.warnings[0]
    assert flagged(m, m.evidence.names[0]) == {"search", "answer", "trace"}
    [whole] = load(m, tmp_path, rag())
    assert partial.latest == whole and m.runs() == [whole]
    assert load(m, tmp_path, rag()[1:]) == [whole]


def test_a_trace_split_over_two_files_stays_connected(m, tmp_path):
    root, plan, search, _ = rag()
    load(m, tmp_path, [plan, search])
    load(m, tmp_path, [root, llm(4, 1, "answer", 50, 60, "reworded", "840")])
    assert len(m.runs()) == 2
    assert {"answer", "rag"} <= flagged(m, m.evidence.names[0])


def test_other_spans_are_passed_through(m, tmp_path):
    spans = [
        span(1, None, "POST /ask", 0, 100, kind=None),
        retriever(2, 1, "search", 10, 20, [QUOTE]),
        span(3, 1, "pool", 25, 60, kind=None),
        llm(4, 3, "answer", 30, 40, "?", "840"),
        span(5, None, "health check", 0, 1, kind=None, trace=9),
    ]
    [run] = load(m, tmp_path, spans)
    assert [j.step for j in run.judgments] == ["search", "answer", "POST /ask"] and not run.warnings


def test_an_error_keeps_its_status_and_traceback(m, tmp_path):
    boom = ("TimeoutError", "too slow", "Traceback (most recent call last):\n  in ask\nTimeoutError: too slow")
    spans = [span(1, None, "rag", 0, 100, error=boom), llm(2, 1, "answer", 10, 20, "?", None, error=boom)]
    [run] = load(m, tmp_path, spans)
    assert (run.status, run.error, run.result) == ("error", "TimeoutError: too slow", None)
    assert "failed here" in run.tree().splitlines()[1] and boom[2] in run.tree()
    [stopped] = load(m, tmp_path, [span(1, None, "rag", 0, 9, trace=2, error=("KeyboardInterrupt", "", ""))])
    assert (stopped.status, stopped.error) == ("cancelled", None)


def test_replies_with_tool_calls_and_blocks(m, tmp_path):
    attributes = {
        "llm.input_messages.10.message.contents.0.message_content.text": "second",
        "llm.input_messages.10.message.contents.1.message_content.type": "image",
        "llm.input_messages.2.message.role": "system",
        "llm.input_messages.2.message.content": "first",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "look",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"a": 1}',
        "llm.token_count.prompt": "many",
    }
    spans = [span(1, None, "wrapper", 0, 9, kind="LLM"), span(2, 1, "ask", 1, 8, kind="LLM", more=attributes)]
    [run] = load(m, tmp_path, spans)
    assert run.prompts == [("ask", "system: first\n\nuser: second\n[image]")] and run.model_calls == 1
    assert m.judgment("ask").value == 'look({"a": 1})'


def test_a_request_and_a_response_that_were_recorded_as_reprs(s, tmp_path):
    asked = r"Request(messages=(Message(role='user', parts=(TextPart(text='a\nb'), Image(n=1))),), system='Be brief.')"
    more = {"output.mime_type": "application/json"}
    said = json.dumps("Response(\n text='yes',\n usage=Usage(input_tokens=7, output_tokens=1),\n)")
    spans = [
        span(1, None, "whole", 0, 1, kind="LLM", input={"prompt": asked}, output=said, more=more),
        span(1, None, "cut", 2, 3, kind="LLM", trace=2, input={"prompt": asked[:20]}, output=said[:20], more=more),
    ]
    load(s, tmp_path, spans)
    assert s.sql("select prompt, raw, input_tokens from replies order by time").fetchall() == [
        ("system: Be brief.\n\nuser: a\nb\nImage(n=1)", "yes", 7),
        (json.dumps({"prompt": asked[:20]}), said[:20], None),
    ]


def test_keys_never_reach_the_store(tmp_path, fake):
    keys = ["plainlettersonly", "hdr-4f9a8b7c6d", "tok3n-in-a-request", "sk-proj-abcdefghijklmnop1234", "pa55-in-url"]
    keys += ["in-the-input", "in-a-repr", "signed-url-1", "header-in-a-repr"]
    parameters = {"api_key": keys[0], "extra_headers": {"X-Custom": keys[1]}}
    more = {
        "llm.invocation_parameters": json.dumps(parameters),
        "input.value": json.dumps({"kwargs": parameters}),
    }
    said = f"Refused {keys[0]}, {keys[1]}, {keys[2]} and {keys[3]} at https://me:{keys[4]}@host.invalid/"
    spans = [
        span(1, None, "rag", 0, 99, input={"q": "price", "openai_api_key": keys[5], "max_tokens": 5}, output=said),
        span(
            2,
            1,
            "ask",
            1,
            9,
            kind="LLM",
            more=more,
            error=("AuthError", said, f"LM(api_key='{keys[6]}', headers={{'X': '{keys[8]}'}})"),
        ),
        span(3, 2, "POST", 2, 8, kind=None, more={"http.request.header.authorization": [f"Bearer {keys[2]}"]}),
        retriever(4, 1, "search", 10, 20, [(AUDIT, f"https://me:{keys[4]}@host.invalid/audit?x={keys[7]}")]),
    ]
    (tmp_path / "store").mkdir()
    with Session(tmp_path / "store" / "a.duckdb", fake) as s:
        written = []
        s._engine.ledger.listeners.append(written.extend)
        [run] = load(s, tmp_path, spans)
        assert run.value.startswith("Refused [hidden], [hidden]")
        assert s.evidence.names[0].startswith("host.invalid/audit#")
    assert "AuthError" in repr(written) and '"max_tokens":5' in repr(written)
    assert [key for key in keys if key in repr(written)] == []


def _after_a_good_line(bad):
    return (json.dumps(request(rag())) + "\n" + (bad if isinstance(bad, str) else json.dumps(request(bad)))).encode()


def _odd(**fields):
    return [{**span(1, None, "odd", 0, 1, trace=2), **fields}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no spans"),
        (b"\n\xd2\x03\xff\xfe", "binary protobuf"),
        (gzip.compress(b"{}", mtime=0), "compressed"),
        (b"[1]", "not OTLP JSON"),
        (b'{"name": "x", "context": {}}', "not OTLP JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (json.dumps(request([span(1, None, "GET", 0, 1, kind=None)])).encode(), "openinference.span.kind"),
        (_after_a_good_line('{"resourceSpans": [{"sco'), "line 2, column"),
        (_after_a_good_line('{"resourceSpans": 3}'), "line 2, resourceSpans is not a list"),
        (_after_a_good_line(_odd(spanId="xyz")), "'odd': its spanId"),
        (_after_a_good_line(_odd(traceId=7)), "its traceId"),
        (_after_a_good_line(_odd(traceId="")), "no traceId"),
        (_after_a_good_line(_odd(startTimeUnixNano="noon")), "startTimeUnixNano"),
        (_after_a_good_line(_odd(endTimeUnixNano=str(2**64))), "endTimeUnixNano"),
        (_after_a_good_line(_odd(status={"code": "BAD"})), "status"),
        (_after_a_good_line(_odd(attributes=[{"key": "a", "value": "bare"}])), "attribute 'a'"),
        (_after_a_good_line([span(1, 2, "a", 0, 1, trace=2), span(2, 1, "b", 0, 1, trace=2)]), "own ancestors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_explained_and_changes_nothing(m, tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(AxonError, match=rf"Cannot import .*bad\.json: .*{message}"):
        m.import_otlp(tmp_path / "bad.json")
    assert not m.runs() and not m.evidence.names


def test_missing_files_and_limits(m, tmp_path, monkeypatch):
    for path in (tmp_path / "none.json", tmp_path):
        with pytest.raises(AxonError, match="Cannot import"):
            m.import_otlp(path)
    monkeypatch.setattr(otlp, "MOST_SPANS", 3)
    with pytest.raises(AxonError, match="limit of 3 spans"):
        load(m, tmp_path, rag())
    monkeypatch.setattr(otlp, "MOST_BYTES", 1000)
    with pytest.raises(AxonError, match=r"limit of 0\.001 MB"):
        load(m, tmp_path, rag())


def test_odd_but_valid_content_is_recorded(s, tmp_path):
    spans = [
        span(1, None, "a/b [c]\n\ud800", 0, 99, input="[" * 5000, output='{"$type": NaN, "x": "\\ud800"}'),
        retriever(2, 1, "", 1, 2, [("nul \0 and \ud800 in a text", "a\nb")]),
        span(3, 1, "deep", 3, 4, output="[" * 200 + "]" * 200, more={"metadata": "[1]", "session.id": 4}),
        *(span(n, n - 1, "nested", 3, 4) for n in range(4, 400)),
    ]
    [run] = load(s, tmp_path, spans)
    assert s.sql("select count(*) from nodes where status = 'completed'").fetchall() == [(399,)]
    assert run.value["x"] == "?" and len(flagged(s, s.evidence.names[0])) == 4


def test_it_needs_no_opentelemetry(tmp_path):
    program = """
import sys
sys.modules["opentelemetry"] = None
from axon_nb import AxonError, Session
s = Session(":memory:", lambda request: "")
print(s.import_otlp(sys.argv[1])[0].status)
try:
    s.span_processor()
except AxonError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", program, write(tmp_path, rag())], capture_output=True, text=True)
    assert done.stdout.startswith("completed\n") and "axon-nb[otel]" in done.stdout, done.stderr
