"""A real DSPy module under OpenInference's DSPy instrumentor."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from axon_nb import agentic_function
from tests.interop.traces.spans import AUDIT, QUOTE, flagged


@pytest.fixture(scope="module")
def dspy(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        patch.setenv("DSPY_CACHEDIR", str(tmp_path_factory.mktemp("dspy")))
        for module in ("opentelemetry.sdk", "openinference.instrumentation.dspy"):
            pytest.importorskip(module, reason='needs the extra "dspy"')
        yield pytest.importorskip("dspy", reason='needs the extra "dspy"')


@pytest.fixture
def s(m, dspy):
    from openinference.instrumentation.dspy import DSPyInstrumentor
    from opentelemetry.sdk.trace import TracerProvider

    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(m.span_processor())
    DSPyInstrumentor().instrument(tracer_provider=provider)
    yield m
    DSPyInstrumentor().uninstrument()
    provider.shutdown()


def settings(dspy, *answers):
    return dspy.context(lm=dspy.utils.DummyLM(list(answers)), rm=lambda query, k: [SimpleNamespace(long_text=QUOTE)])


@pytest.mark.parametrize("wait", [False, True])
def test_a_module_that_retrieves(s, dspy, wait):
    class Price(dspy.Module):
        def __init__(self):
            self.rewrite, self.search = dspy.Predict("question -> query"), dspy.Retrieve(k=1)
            self.answer = dspy.Predict("context, question -> answer")

        def forward(self, question):
            query = self.rewrite(question=question).query
            return self.answer(context=self.search(query).passages, question=question)

        async def aforward(self, question):
            query = (await self.rewrite.acall(question=question)).query
            return await self.answer.acall(context=self.search(query).passages, question=question)

    for _ in range(2):
        with settings(dspy, {"query": "price"}, {"answer": "840"}):
            asyncio.run(Price().acall(question="How much?")) if wait else Price()(question="How much?")
    [run], [document] = s.runs(), s.evidence
    assert (run.value["answer"], run.model_calls, document.text) == ("840", 2, QUOTE)
    assert [QUOTE in prompt for _, prompt in run.prompts] == [False, True]
    before, after = (judgment for judgment in run.judgments if judgment.prompt)
    impact = s.what_if([document])
    assert before in impact.unaffected and {after, run.result} <= set(impact.needs_review)
    assert "840" in after.value and after.prompt.startswith("system: ")
    assert "Response(" not in after.value and "Request(" not in after.prompt


def test_a_function_inside_a_module_and_a_source_without_a_retriever(s, dspy):
    audit = s.evidence.add("audit", text=AUDIT)
    s.evidence.add("quote", text=QUOTE)

    @agentic_function
    def weigh(answer, audit, runtime=None):
        return runtime.exec([answer, audit])

    class Vet(dspy.Module):
        def forward(self, question):
            return weigh(dspy.Predict("context -> answer")(context=[QUOTE, "other"]).answer, audit)

    with settings(dspy, {"answer": "840"}):
        Vet()(question="Buy?")
    assert {"weigh", "Vet.forward"} <= flagged(s, "quote")
    assert flagged(s, "audit") == {"weigh", "Vet.forward"}


def test_keys_in_a_calls_arguments_are_not_stored(s, dspy):
    written = []
    s._engine.ledger.listeners.append(written.extend)
    config = {"api_key": "not-for-the-store", "extra_headers": {"X-Team": "nor-is-this"}}
    with settings(dspy, {"answer": "840"}), suppress(ValueError):  # a fake model may refuse connection settings
        dspy.Predict("question -> answer")(question="How much?", config=config)
    assert "How much?" in repr(written) and "[hidden]" in repr(written)
    assert "not-for-the-store" not in repr(written) and "nor-is-this" not in repr(written)


def test_a_failing_module(s, dspy):
    class Broken(dspy.Module):
        def forward(self, question):
            return {}[question]

    with pytest.raises(KeyError):
        Broken()(question="missing")
    [run] = s.runs()
    assert run.status == "error" and "return {}[question]" in run.tree()
