"""OpenTelemetry's GenAI conventions, old and new, put into OpenInference's attributes, which `Span` reads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from axon_nb.interop.traces import parts
from axon_nb.interop.traces.redaction import parsed
from axon_nb.interop.traces.spans import ATTACHED, CONVERSATION, INDEPENDENT, KIND, OPAQUE, UNREAD, SpanEvent, listed
from axon_nb.values import codec

Attributes = Mapping[str, Any]

_ADK = "gcp.vertex.agent."
_ELIDED = "<elided>"  # what it logs for content that it was not told to record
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
        *("tool_arguments", "ai.toolCall.args", "ai.prompt", "gen_ai.prompt", f"{_ADK}tool_call_args"),
    ),
    "output.value": (
        *("gen_ai.tool.call.result", "traceloop.entity.output", "final_result", "tool_response"),
        *("ai.toolCall.result", "ai.response.text", "ai.response.object", "ai.response.toolCalls", "gen_ai.completion"),
        f"{_ADK}tool_response",
    ),
}
_READ = ("gen_ai.", "traceloop.", "ai.", "llm.")
_INHERITED = ("gen_ai.conversation.", "traceloop.association.", "traceloop.workflow.")  # also on HTTP spans
_OTHER_TRACERS = ("langsmith.", "langfuse.", "mlflow.", _ADK)
_PLUMBING = ("http.", "url.", "db.", "code.", "thread.", "process.", "user_agent.", "exception.", "logfire.", "otel.")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_GRAPH = "traceloop.association.properties."


def translate(attributes: Attributes, events: Sequence[SpanEvent]) -> Attributes:
    """A span's attributes, with OpenInference's added where others say the same."""
    if KIND in attributes and not any(key.startswith("gen_ai.") for key in attributes):
        return attributes
    known = {key: value for key, value in attributes.items() if not (key.startswith(_ADK) and value == "{}")}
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
        if any(message.has_file for message in shown):
            added[ATTACHED] = True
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
    return [leaf for leaf in codec.leaves(values) if isinstance(leaf, str) and parts.PROSE.search(leaf)]


class Message(NamedTuple):
    role: str
    text: str
    opaque: bool  # some of it was not recorded
    has_file: bool = False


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
    if not (shown or said):
        shown, said = _of_adk(attributes)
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
    if isinstance(content, Mapping) and "parts" in content:  # Gemini's message, inside another
        return _message({**message, **content})
    blocks = parsed(content)
    is_list = isinstance(blocks, list | tuple) and all(isinstance(block, Mapping) for block in blocks)
    if not (is_list and (message.get("parts") or all(map(parts.is_part, blocks)))):
        blocks = [] if content in (None, _ELIDED) else [{"type": "text", "content": content}]
    calls = message.get("tool_calls") or listed(message, "tool_calls.")
    for call in calls if isinstance(calls, list | tuple) else ():
        if isinstance(call, Mapping) and isinstance(function := call.get("function", call), Mapping):
            blocks = [*blocks, {**function, "type": "tool_call"}]
    found = [parts.read(block) for block in blocks]
    texts = ["[not recorded]" if part.text is None else part.text for part in found]
    opaque, has_file = any(part.text is None for part in found), any(part.is_file for part in found)
    return Message(str(message.get("role") or "user"), "\n".join(filter(None, texts)), opaque, has_file)


def _of_adk(attributes: Attributes) -> tuple[list[Message], list[Message]]:
    """Google's ADK leaves attached bytes out of these attributes, with no mark. So they may not be all."""
    shown: list[Any] = []
    match parsed(attributes.get(f"{_ADK}llm_request")):
        case {"contents": list(contents), "config": {"system_instruction": instruction}}:
            shown = [{"role": "system", "content": instruction}, *contents]
        case {"contents": list(contents)}:
            shown = contents
    reply = parsed(attributes.get(f"{_ADK}llm_response"))
    said = [_message(reply)] if isinstance(reply, Mapping) else []
    return [_message(one)._replace(opaque=True) for one in shown], said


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
