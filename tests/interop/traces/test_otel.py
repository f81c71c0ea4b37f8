"""The span processor, with spans made through OpenTelemetry's own API."""

import threading
from contextlib import contextmanager, suppress

import pytest

from axon_nb import Session, agentic_function
from axon_nb.errors import Insufficient, StoreError
from tests.interop.traces.spans import AUDIT, QUOTE, flagged

sdk = pytest.importorskip("opentelemetry.sdk.trace", reason='needs the extra "otel"')


class Framework:
    def __init__(self, session):
        self.processor = session.span_processor()
        self.provider = sdk.TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(self.processor)
        self.tracer = self.provider.get_tracer("test")

    def span(self, name, kind="CHAIN", input=None, output=None, **more):
        attributes = {"openinference.span.kind": kind, "input.value": input, "output.value": output, **more}
        return self.tracer.start_as_current_span(name, attributes={k: v for k, v in attributes.items() if v})

    @contextmanager
    def rag(self, documents=(QUOTE,), input="Price?", output="It is 840 euros, all told.", **more):
        with self.span("rag", input=input, output=output, **more):
            texts = {f"retrieval.documents.{n}.document.content": text for n, text in enumerate(documents)}
            with self.span("search", "RETRIEVER", **texts):
                pass
            yield
            with self.span("answer", "LLM", "?", output):
                pass

    def run(self, *args, **options):
        with self.rag(*args, **options):
            pass


def named(session, text):
    return next(evidence.name for evidence in session.evidence if evidence._text == text)


@pytest.fixture
def otel(m):
    return Framework(m)


@agentic_function
def digest(text, runtime=None):
    return runtime.exec(f"Sum up: {text}")


def test_a_trace_is_recorded_when_its_outermost_span_ends(m, otel):
    with otel.span("health check", kind=None):
        pass
    with otel.span("request", kind=None):
        otel.run()
        assert otel.provider.force_flush() and not m.runs()
    [run] = m.runs()
    assert (run.flow, run.model_calls) == ("rag", 1)
    assert flagged(m, named(m, QUOTE)) == {"search", "answer", "rag"}


def test_two_processors_record_a_trace_once(m, otel):
    otel.provider.add_span_processor(m.span_processor())
    otel.run()
    assert len(m.runs(superseded=True)) == 1


def test_the_same_input_supersedes_and_keeps_ids(m, otel):
    otel.run()
    [first] = m.runs()
    otel.run()
    assert m.runs() == [first.latest] and first.superseded and first.latest.judgments == first.judgments
    with pytest.raises(ValueError), otel.rag():
        raise ValueError("no")
    assert [run.status for run in m.runs()] == ["completed", "error"]
    assert "ValueError: no" in m.runs()[1].tree()


@pytest.mark.parametrize("options", [{"input": None}, {"input": "__REDACTED__"}, {"session.id": "chat"}])
def test_a_hidden_input_or_a_session_never_supersedes(m, otel, options):
    otel.run(**options)
    otel.run(**options)
    assert len(m.runs()) == 2


def test_an_interrupt_and_a_shutdown_cancel(m, otel):
    with pytest.raises(KeyboardInterrupt), otel.rag():
        raise KeyboardInterrupt
    with otel.rag(input="another"):
        otel.provider.shutdown()
    otel.run(input="too late")
    assert [run.status for run in m.runs()] == ["cancelled", "cancelled"]


def test_a_span_that_outlives_its_trace_still_depends_on_it(m, otel):
    with otel.rag():
        late = otel.tracer.start_span("late", attributes={"openinference.span.kind": "TOOL"})
    late.end()
    assert "late" in flagged(m, named(m, QUOTE))


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_recording_failure_is_reported_and_can_be_retried(s, monkeypatch, writes):
    otel, journal = Framework(s), s._store.journal
    append, left = journal.append, iter(range(writes))

    def full(*args):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")
        append(*args)

    monkeypatch.setattr(journal, "append", full)
    with pytest.warns(UserWarning, match="not recorded: .*No space"), suppress(StoreError):  # older SDKs pass it on
        otel.run()
    with pytest.warns(UserWarning, match="not recorded"), pytest.raises(StoreError, match="No space"):
        otel.processor.force_flush()
    monkeypatch.undo()
    otel.provider.force_flush()
    [run] = s.runs()
    assert run.status == "completed" and flagged(s, named(s, QUOTE)) == {"search", "answer", "rag"}


def test_a_closed_session_warns(m, otel):
    m.close()
    with pytest.warns(UserWarning, match="closed"):
        otel.run()


def test_a_function_handed_a_document_depends_on_that_one(m, otel):
    with otel.rag([QUOTE, AUDIT]):
        digest(QUOTE), digest(AUDIT)
    _, of_quote, of_audit = m.runs()
    impact = m.what_if([named(m, QUOTE)])
    assert of_quote.result in impact.needs_review and of_audit.result in impact.unaffected
    assert flagged(m, of_audit.result) >= {"answer", "rag"}
    m.withdraw(named(m, QUOTE))
    with pytest.raises(Insufficient), otel.rag([QUOTE]):
        digest(QUOTE)


def test_a_function_handed_anything_else_depends_on_the_trace_so_far(tmp_path, fake):
    with Session(tmp_path / "a.duckdb", fake) as s, Framework(s).rag():
        digest(840 * 2), digest(840 * 2)
    with Session(tmp_path / "a.duckdb", fake) as s:
        assert not s.judgments("needs_review")
        assert set(s.what_if([named(s, QUOTE)]).needs_review) == set(s.judgments("current"))
        assert "840 euros" in repr(s.why(s.runs()[-1]))


def test_a_function_on_a_thread_without_context_is_joined_too(m, otel):
    with otel.rag():
        thread = threading.Thread(target=digest, args=["reworded"])
        thread.start()
        thread.join()
    assert "digest" in flagged(m, named(m, QUOTE)) and "answer" in flagged(m, m.runs()[1].result)


def test_running_again_without_a_withdrawn_document_clears_the_review(m, otel):
    def cell(documents):
        with otel.rag(documents):
            digest(" ".join(documents).upper())
            digest("It is 840 euros, all told.")  # also the first trace's result

    cell([QUOTE, AUDIT])
    m.withdraw(named(m, QUOTE))
    assert m.judgments("needs_review") and not m.judgments("current")
    cell([AUDIT])
    assert not m.judgments("needs_review") and len(m.runs()) == 3
    assert set(m.what_if([named(m, AUDIT)]).needs_review) == set(m.judgments("current"))


def test_results_pass_between_traces_and_functions_by_content(m, otel):
    audit = m.evidence.add("audit", text=AUDIT)
    otel.run(input=digest(audit))
    digest("Check this: It is 840 euros, all told.")
    _, trace, last = m.runs()
    assert {trace.result, last.result} <= set(m.what_if(["audit"]).needs_review)
    assert last.result in m.what_if([named(m, QUOTE)]).needs_review


def test_a_function_that_runs_a_framework_depends_on_its_traces(m, otel):
    @agentic_function
    def outer(runtime=None):
        otel.run()
        with otel.rag():
            digest("reworded")
        return runtime.exec("And so?")

    outer()
    outer()
    assert len(m.runs()) == 3 and not m.judgments("needs_review")
    assert {"outer", "digest", "rag"} <= flagged(m, named(m, QUOTE))


def test_a_real_genai_agent(m, otel):
    from pydantic_ai import Agent, InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    m.evidence.add("quote", text=QUOTE)
    agent = Agent(TestModel(custom_output_text="840"), name="buyer")
    agent.instrument = InstrumentationSettings(tracer_provider=otel.provider)
    agent.tool_plain(name="look_up")(lambda: QUOTE)
    for _ in range(2):
        agent.run_sync("Price?")
    [run] = m.runs()
    assert (run.value, run.model_calls, run.warnings) == ("840", 2, [])
    assert [judgment.value for judgment in m.what_if("quote").unaffected] == ["look_up({})"]


def sdk_call(otel, prompt, reply, **options):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.prompt.0.content": prompt}
    tracer = otel.provider.get_tracer("sdk")
    with tracer.start_as_current_span("chat", attributes=attributes, **options) as span:
        span.set_attribute("gen_ai.completion.0.content", reply)
    return reply


def test_a_short_answer_passes_between_lone_calls_and_functions(m, otel):
    m.evidence.add("quote", text=QUOTE)
    for _ in range(2):
        price = sdk_call(otel, QUOTE, "840")
        digest(sdk_call(otel, f"Is {price} dear?", "no").upper())
        assert len(m.runs()) == 3 and not m.judgments("needs_review")
        assert set(m.what_if("quote").needs_review) == set(m.judgments("current"))


def test_a_request_outside_the_frameworks_context_joins_its_trace(m, otel):
    from opentelemetry.context import Context

    m.evidence.add("audit", text=AUDIT)
    with otel.rag():
        with otel.span("node"):
            sdk_call(otel, AUDIT, "unsafe", context=Context())
        with otel.span("model", "LLM", "Price?", "840"):
            sdk_call(otel, "Price?", "840", context=Context())
    [run] = m.runs()
    assert run.model_calls == 3 and flagged(m, "audit") == {"chat", "node", "model", "answer", "rag"}


def test_the_sessions_own_request_is_not_recorded_twice(m, otel):
    m.model = lambda request: sdk_call(otel, request.prompt, "noted")
    digest("a text")
    assert [run.flow for run in m.runs()] == ["digest"]


def test_an_outdated_answer_flags_a_prompt_unless_it_only_quoted_a_source(m, otel):
    m.evidence.add("quote", text=QUOTE)
    for reply in (f"{QUOTE} That is within the budget.", "It is too dear."):
        sdk_call(otel, "Price?", reply)
    sdk_call(otel, f"Read this. {QUOTE}", "read")
    sdk_call(otel, "Explain: that is within the budget", "explained")
    assert [judgment.value for judgment in m.judgments("needs_review")] == ["explained"]
