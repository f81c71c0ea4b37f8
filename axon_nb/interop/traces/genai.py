"""OpenTelemetry's GenAI conventions, old and new, put into OpenInference's attributes, which `Span` reads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from axon_nb.interop.traces.redaction import parsed
from axon_nb.interop.traces.spans import CONVERSATION, INDEPENDENT, KIND, OPAQUE, UNREAD, SpanEvent, listed
from axon_nb.values import codec

Attributes = Mapping[str, Any]

_OPERATIONS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion"), "LLM"),
    **dict.fromkeys(("embeddings", "embedding"), "EMBEDDING"),
    **dict.fromkeys(("retrieval", "vector_db_retrieve"), "RETRIEVER"),
    "execute_tool": "TOOL",
    "invoke_agent": "AGENT",
}
# Each of ours, with the attributes that may hold it, best first. `traceloop` is OpenLLMetry, `ai` Vercel's AI SDK.
_SAME = {
    "llm.provider": ("gen_ai.provider.name", "gen_ai.system"),
    "llm.model_name": ("gen_ai.response.model", "gen_ai.request.model"),
    "llm.token_count.prompt": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    "llm.token_count.completion": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    "llm.cost.total": ("gen_ai.usage.cost", "operation.cost"),
    CONVERSATION: ("gen_ai.conversation.id",),
    "input.value": (
        *("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "traceloop.entity.input"),
        *("tool_arguments", "ai.toolCall.args", "ai.prompt", "gen_ai.prompt"),
    ),
    "output.value": (
        *("gen_ai.tool.call.result", "traceloop.entity.output", "final_result", "tool_response"),
        *("ai.toolCall.result", "ai.response.text", "ai.response.object", "ai.response.toolCalls", "gen_ai.completion"),
    ),
}
_READ = ("gen_ai.", "traceloop.", "ai.", "llm.")
_INHERITED = ("gen_ai.conversation.", "traceloop.association.", "traceloop.workflow.")  # also on HTTP spans
_OTHER_TRACERS = ("langsmith.", "langfuse.", "mlflow.", "gcp.vertex.agent.")
_PLUMBING = ("http.", "url.", "db.", "code.", "thread.", "process.", "user_agent.", "exception.", "logfire.", "otel.")
_PROSE = re.compile(r"\w\W? \w+\W? \w+\W? \w|[\u3040-\u9fff]{8}")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_GRAPH = "traceloop.association.properties."


def translate(attributes: Attributes, events: Sequence[SpanEvent]) -> Attributes:
    """A span's attributes, with OpenInference's added where others say the same."""
    if KIND in attributes and not any(key.startswith("gen_ai.") for key in attributes):
        return attributes
    known = dict(attributes)
    for event in events:
        if event.name.startswith("gen_ai."):
            known = {**event.attributes, **known}
    if not (kind := known.get(KIND) or _kind(known)):
        return _unconventional(attributes, events)

    added: dict[str, Any] = {KIND: kind}
    for ours, theirs in _SAME.items():
        if found := [known[key] for key in theirs if known.get(key) not in (None, "")]:
            added[ours] = found[0]
    shown, said = _messages(known, events)
    if kind == "LLM":
        for side, messages in (("input", shown), ("output", said)):
            if not any(key.startswith(f"llm.{side}_messages.") for key in attributes):
                added |= _flattened(f"llm.{side}_messages.", messages)
        if any(message.opaque for message in shown):
            added[OPAQUE] = True
    for side, messages in (("input", shown), ("output", said)):
        if messages:
            added[f"{side}.value"] = "\n\n".join(message.text for message in messages)
    if kind == "RETRIEVER":
        added |= _documents(known.get("gen_ai.retrieval.documents") or added.get("output.value"))
    if f"{_GRAPH}langgraph_step" in known:
        added["metadata"] = {key.removeprefix(_GRAPH): known[key] for key in known if key.startswith(_GRAPH)}
    if not ({"input.value", "output.value"} & {*added, *attributes}) and (text := _prose(attributes, events)):
        added |= {"input.value": text, OPAQUE: True}  # content, but under names that we do not know
    return {**added, **attributes}


def recognised(attributes: Attributes) -> bool:
    return KIND in attributes or INDEPENDENT in attributes or bool(_kind(attributes))


def _kind(attributes: Attributes) -> str:
    if operation := attributes.get("gen_ai.operation.name") or attributes.get("llm.request.type"):
        return _OPERATIONS.get(str(operation), "CHAIN")
    if attributes.get("traceloop.span.kind") == "tool" or {"gen_ai.tool.name", "ai.toolCall.name"} & attributes.keys():
        return "TOOL"
    if {"gen_ai.request.model", "gen_ai.input.messages", "gen_ai.prompt.0.content"} & attributes.keys():
        return "LLM"
    return "CHAIN" if any(key.startswith(_READ) and not key.startswith(_INHERITED) for key in attributes) else ""


def _unconventional(attributes: Attributes, events: Sequence[SpanEvent]) -> Attributes:
    """A span that follows no convention is passed through, unless it is marked or holds text."""
    text = _prose(attributes, events)
    if INDEPENDENT in attributes:
        return {KIND: "CHAIN", "input.value": text or None, **attributes}
    if any(key.startswith(_OTHER_TRACERS) for key in attributes):
        return {KIND: "CHAIN", "input.value": text or None, OPAQUE: True, **attributes}
    return {**attributes, KIND: UNREAD, "input.value": text} if text else attributes


def _prose(attributes: Attributes, events: Sequence[SpanEvent]) -> list[str]:
    pairs = [*attributes.items()]
    for event in events:
        pairs += [*event.attributes.items(), ("body", event.body)]
    values = [parsed(value) for key, value in pairs if "body" in key or not key.startswith(_PLUMBING)]
    return [leaf for leaf in codec.leaves(values) if isinstance(leaf, str) and _PROSE.search(leaf)]


class Message(NamedTuple):
    role: str
    text: str
    opaque: bool  # it has a part, such as a file, whose text the trace does not hold


def _messages(attributes: Attributes, events: Sequence[SpanEvent]) -> tuple[list[Message], list[Message]]:
    """What was shown and what was said."""
    shown = _listing(attributes.get("gen_ai.input.messages") or attributes.get("ai.prompt.messages"))
    said = _listing(attributes.get("gen_ai.output.messages"))
    shown = shown or [_message(one) for one in listed(attributes, "gen_ai.prompt.")]
    said = said or [_message(one) for one in listed(attributes, "gen_ai.completion.")]
    if not (shown or said):
        for name, body in _event_bodies(attributes, events):
            if name == "gen_ai.choice":
                said.append(_message(parsed(body.get("message", body))))
            elif match := _MESSAGE_EVENT.fullmatch(name):
                shown.append(_message({"role": match[1], **body}))
    shown, said = [one for one in shown if one.text], [one for one in said if one.text]
    if shown and (instructions := attributes.get("gen_ai.system_instructions")):
        system = _message({"role": "system", "content": instructions})
        if system not in shown:
            shown.insert(0, system)
    return shown, said


def _event_bodies(attributes: Attributes, events: Sequence[SpanEvent]) -> Iterator[tuple[str, Attributes]]:
    for event in events:
        body = parsed(event.body or event.attributes.get("gen_ai.event.content")) or event.attributes
        yield event.name, body if isinstance(body, Mapping) else {"content": body}
    packed = parsed(attributes.get("events"))  # Pydantic AI's first format
    for one in packed if isinstance(packed, list) else ():
        if isinstance(one, Mapping):
            yield str(one.get("event.name")), one


def _listing(value: Any) -> list[Message]:
    messages = parsed(value)
    if isinstance(messages, list | tuple):
        return [_message(parsed(one)) for one in messages]
    if isinstance(messages, str) and messages.startswith("["):  # JSON that the limit on an attribute has cut short
        return [Message("user", messages, opaque=True)]
    return [_message(messages)] if messages else []


def _message(message: Any) -> Message:
    if not isinstance(message, Mapping):
        return Message("user", codec.as_text(message), opaque=False)
    content = message.get("parts") or message.get("content")
    parts = parsed(content)
    if not (isinstance(parts, list | tuple) and all(map(_is_part, parts))):
        parts = [] if content is None else [{"type": "text", "content": content}]
    calls = message.get("tool_calls") or listed(message, "tool_calls.")
    for call in calls if isinstance(calls, list | tuple) else ():
        if isinstance(call, Mapping) and isinstance(function := call.get("function", call), Mapping):
            parts = [*parts, {**function, "type": "tool_call"}]
    texts = [_part(part) for part in parts]
    shown = [f"[{part.get('type')}]" if text is None else text for part, text in zip(parts, texts, strict=True)]
    return Message(str(message.get("role") or "user"), "\n".join(filter(None, shown)), None in texts)


def _is_part(part: Any) -> bool:
    return isinstance(part, Mapping) and bool({"type", "text"} & part.keys())


def _part(part: Attributes) -> str | None:
    """None for a part whose content is not text, or was not recorded."""
    kind = str(part.get("type", "text"))
    if kind in ("tool_call", "tool-call", "tool_use", "server_tool_call"):
        arguments = next((part[key] for key in ("arguments", "input", "args") if part.get(key) is not None), "")
        return f"{part.get('name') or part.get('toolName') or ''}({codec.as_text(arguments)})"
    if kind in ("reasoning", "thinking"):
        return ""
    if kind in ("blob", "file", "uri", "binary") or kind.startswith(("image", "audio", "video", "document")):
        return None
    found = [part[key] for key in ("content", "text", "response", "result", "output") if part.get(key) is not None]
    return codec.as_text(found[0]) if found else None


def _flattened(prefix: str, messages: list[Message]) -> dict[str, str]:
    flat = {}
    for index, message in enumerate(messages):
        flat[f"{prefix}{index}.message.role"] = message.role
        flat[f"{prefix}{index}.message.content"] = message.text
    return flat


def _documents(value: Any) -> dict[str, Any]:
    documents = parsed(value)
    if isinstance(documents, Mapping):
        documents = documents.get("documents")
    if not isinstance(documents, list | tuple):
        return {}
    flat: dict[str, Any] = {} if documents else {"output.value": "[]"}
    for index, one in enumerate(documents):
        document = one if isinstance(one, Mapping) else {"content": one}
        text = document.get("content") or document.get("page_content") or document.get("text")
        prefix = f"retrieval.documents.{index}.document."
        flat |= {f"{prefix}content": text, f"{prefix}id": document.get("id")}
        flat[f"{prefix}metadata"] = document.get("metadata")
    return flat
