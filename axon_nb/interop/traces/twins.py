"""One request as two instrumentors saw it: a framework's and the provider's SDK's, say. It is to count once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from axon_nb.interop.traces.spans import ATTACHED, INDEPENDENT, KIND, Span

REQUESTS = ("LLM", "EMBEDDING")
MOST_AT_ONCE = 200  # overlapping requests that one is compared with


def merged(spans: Sequence[Span]) -> list[Span]:
    """A trace's spans, in which the second record of each request is left as a span of no kind."""
    by_id = {span.id: span for span in spans}
    inside: dict[str, list[Span]] = {}
    for span in spans:
        if span.conventional and (above := _above(span, by_id)) and above.kind in REQUESTS:
            inside.setdefault(above.id, []).append(span)
    # From the outside in, so that the innermost of three gets what both others hold.
    for id in sorted(inside, key=lambda id: (by_id[id].start, -by_id[id].end)):
        outer, inner = by_id[id], by_id[inside[id][0].id]
        if len(inside[id]) == 1 and inner.kind == outer.kind:
            by_id[inner.id], by_id[id] = replace(_filled(inner, outer), parent=outer.parent), blank(outer)

    going_on: list[Span] = []
    requests = [span for span in by_id.values() if span.kind in REQUESTS and span.id not in inside]
    for span in sorted(requests, key=lambda span: (span.start, -span.end)):
        going_on = [other for other in going_on[-MOST_AT_ONCE:] if other.end >= span.start]
        if twin := next((other for other in reversed(going_on) if same_request(other, span)), None):
            going_on.remove(twin)
            by_id[twin.id], by_id[span.id] = _filled(twin, span), blank(span)
        else:
            going_on.append(span)
    return list(by_id.values())


def _above(span: Span, by_id: dict[str, Span]) -> Span | None:
    above, seen = by_id.get(span.parent or ""), set()
    while above and not above.kind and above.id not in seen:
        seen.add(above.id)
        above = by_id.get(above.parent or "")
    return above


def same_request(outer: Span, inner: Span) -> bool:
    """Two samples of one prompt also overlap and agree, but one instrumentor records them alike."""
    if outer.kind != inner.kind or not encloses(outer, inner):
        return False
    if (outer.scope, outer.name) == (inner.scope, inner.name):
        return False
    if outer.response_id and inner.response_id:
        return outer.response_id == inner.response_id
    if outer.scope == inner.scope and _is_genai(outer) == _is_genai(inner):
        return False
    if outer.reply() and inner.reply():
        return bool(outer.reply() == inner.reply()) and _ending(outer) == _ending(inner)
    return outer.usage()[:2] == inner.usage()[:2] != (None, None)


def _ending(span: Span) -> str:
    """Instrumentors name roles and order the instructions differently, but end a prompt alike."""
    return str(span.prompt()).rpartition(": ")[2][-200:]


def _is_genai(span: Span) -> bool:
    return any(key.startswith("gen_ai.") for key in span.attributes)


def encloses(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _filled(kept: Span, other: Span) -> Span:
    """The fuller record supplies the messages, so that those of two conventions are never mixed."""
    better, worse = (other, kept) if _fullness(other) > _fullness(kept) else (kept, other)
    rest = {key: value for key, value in worse.attributes.items() if key.startswith(("llm.token", "llm.cost"))}
    place = {key: value for key, value in kept.attributes.items() if key in ("metadata", "session.id")}
    marks = {key: value for key, value in worse.attributes.items() if key in (INDEPENDENT, "session.id", "metadata")}
    if worse.has_file:  # the record that seems whole is the one that left the file out
        marks[ATTACHED] = True
    return replace(kept, attributes={**rest, **marks, **better.attributes, **place}, dropped=better.dropped)


def _fullness(span: Span) -> tuple[bool, bool, bool, bool]:
    has_messages = "llm.input_messages.0.message.role" in span.attributes
    has_document = any(not part.is_file for part in span.supplied)
    return not span.unseen, has_document, has_messages, bool(span.prompt())


def blank(span: Span) -> Span:
    """Its attributes stay, because they may name keys that are to be hidden."""
    return replace(span, attributes={**span.attributes, KIND: ""})


def lone_request(spans: Sequence[Span]) -> Span | None:
    """The request, if a trace is nothing else. LangChain's instrumentor does not make its spans current, so a request
    that is made inside one of them begins such a trace."""
    known = [span for span in spans if span.conventional]
    return known[0] if len(known) == 1 and known[0].kind in REQUESTS and known[0].parent is None else None


def may_host(root: Span, request: Span) -> bool:
    return root.scope != request.scope and root.resource == request.resource and encloses(root, request)


def has_twin(spans: Sequence[Span], request: Span) -> bool:
    return any(same_request(span, request) for span in spans)


def adopted(spans: Sequence[Span], request: Span) -> Span:
    """A lone request as a span of this trace: beside its twin, or under the innermost span that it surely ran in."""
    if twin := next((span for span in spans if same_request(span, request)), None):
        return replace(request, trace=twin.trace, parent=twin.parent or twin.id)
    around = [span for span in spans if encloses(span, request) and not span.run]
    ids, parent = {span.id for span in around}, None
    below = [span for span in around if span.parent not in ids]
    while len(below) == 1 and below[0].kind not in REQUESTS:
        parent = below[0].id
        below = [span for span in around if span.parent == parent]
    return replace(request, trace=spans[0].trace, parent=parent)


def gathered(traces: list[list[Span]]) -> list[list[Span]]:
    """A file's traces, with each lone request put into the trace that it was made in, if that is clear."""
    roots = [(min(spans, key=lambda span: (span.start, -span.end)), spans) for spans in traces]
    roots.sort(key=lambda pair: (pair[0].start, -pair[0].end))
    kept: list[list[Span]] = []
    going_on: list[tuple[Span, list[Span]]] = []
    for root, spans in roots:
        going_on = [pair for pair in going_on[-MOST_AT_ONCE:] if pair[0].end >= root.start]
        if request := lone_request(spans):
            hosts = [host for first, host in going_on if may_host(first, request)]
            hosts = [host for host in hosts if has_twin(host, request)] or [h for h in hosts if not lone_request(h)]
            if len(hosts) == 1:
                hosts[0].append(adopted(hosts[0], request))
                continue
        kept.append(spans)
        going_on.append((root, spans))
    return [merged(spans) for spans in kept]
