"""Builds OTLP JSON. Times are milliseconds from T0."""

import json
from pathlib import Path

T0 = 1_760_000_000 * 10**9
QUOTE = "Our price is 840 euros per tonne."
AUDIT = "The audit found two blocked fire exits."


def _value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def _pairs(attributes):
    return [{"key": key, "value": _value(value)} for key, value in attributes.items() if value is not None]


def span(id, parent, name, start, end, *, kind="CHAIN", trace=1, input=None, output=None, more=(), error=None):
    given, made = (json.dumps(value) if isinstance(value, dict) else value for value in (input, output))
    attributes = {"openinference.span.kind": kind, "input.value": given, "output.value": made, **dict(more)}
    exception = dict(zip(("exception.type", "exception.message", "exception.stacktrace"), error or (), strict=False))
    return {
        "traceId": f"ab{trace:030x}",
        "spanId": f"{id:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "kind": 1,
        "startTimeUnixNano": str(T0 + start * 10**6),
        "endTimeUnixNano": str(T0 + end * 10**6),
        "attributes": _pairs(attributes),
        "events": [{"name": "exception", "attributes": _pairs(exception)}] if error else [],
        "status": {"code": 2} if error else {},
    }


def llm(id, parent, name, start, end, prompt, reply, **options):
    more = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": prompt,
        "llm.output_messages.0.message.content": reply,
        "llm.provider": "acme",
        "llm.model_name": "small",
        "llm.token_count.prompt": 12,
        "llm.token_count.completion": 3,
    }
    return span(id, parent, name, start, end, kind="LLM", more=more, **options)


def retriever(id, parent, name, start, end, documents, **options):
    """A document is a text, or a text and the `source` of its metadata."""
    more = {}
    for n, document in enumerate(documents):
        text, source = (document, None) if isinstance(document, str) else document
        more[f"retrieval.documents.{n}.document.content"] = text
        more[f"retrieval.documents.{n}.document.metadata"] = source and json.dumps({"source": source})
    return span(id, parent, name, start, end, kind="RETRIEVER", input="price", more=more, **options)


def rag(trace=1, documents=((QUOTE, "supplier/quote.md"),)):
    return [
        span(1, None, "rag", 0, 100, trace=trace, input="Price?", output={"answer": "840"}),
        span(2, 1, "plan", 10, 20, trace=trace, output="look it up"),
        retriever(3, 1, "search", 30, 40, documents, trace=trace),
        llm(4, 1, "answer", 50, 60, f"Price? {QUOTE}", "840", trace=trace),
    ]


def long_trace(turns, documents):
    """Three spans a turn: a step, its retriever and its model."""
    spans = [span(1, None, "loop", 0, 10 * turns + 10, input="go", output="done")]
    for turn in range(turns):
        id, at, n = 2 + 3 * turn, 10 * turn, turn % documents
        text = f"Supplier {n} offers grade {n % 7} steel at {800 + n} euros per tonne. " + "Terms are as usual. " * 20
        spans += [
            span(id, 1, "turn", at, at + 9, input={"turn": turn}, output={"price": 800 + n}),
            retriever(id + 1, id, "search", at + 1, at + 2, [(text, f"offers/{n}.md")]),
            llm(id + 2, id, "answer", at + 3, at + 8, f"Turn {turn}. {text}", f"{800 + n} euros"),
        ]
    return spans


def request(spans):
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "test"}, "spans": list(spans)}]}]}


def write(folder, spans):
    file = Path(folder, "trace.json")
    file.write_text(json.dumps(request(spans)))
    return file


def load(session, folder, spans):
    return session.import_otlp(write(folder, spans))


def flagged(session, *sources):
    return {judgment.step for judgment in session.what_if(sources).needs_review}
