"""The parts of a message, as each provider and framework spells them. One that is not known to be text is a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from axon_nb.values import codec

PROSE = re.compile(r"\w\W? \w+\W? \w+\W? \w|[\u3040-\u9fff]{8}")

# Kinds of part, in lower case and without `_` or `-`.
_TEXTS = ("text", "inputtext", "outputtext", "refusal", "json")
_THOUGHTS = ("reasoning", "reasoningcontent", "thinking", "redactedthinking", "cachepoint")
_CALLS = ("toolcall", "tooluse", "servertoolcall", "servertooluse", "functioncall")
_RESULTS = ("toolcallresponse", "servertoolcallresponse", "toolresult", "functionresponse", "functioncalloutput")
_MEDIA = re.compile(r"image|audio|video|document|file|blob|uri|binary|media|inlinedata")
_HOLDERS = ("messages", "contents", "input", "kwargs", "data")  # where a request keeps its messages
_KEPT_BY_PROVIDER = ("previous_response_id", "conversation", "cached_content", "cachedContent")


class Part(NamedTuple):
    text: str | None  # None if it was not recorded
    is_file: bool = False  # the model got more of it than `text`
    is_supplied: bool = False  # an attachment or a tool's result, which instrumentors may leave out of the messages


def is_part(value: Any) -> bool:
    return isinstance(value, Mapping) and (bool({"type", "text"} & value.keys()) or bool(_MEDIA.search(_kind(value))))


def read(part: Mapping[str, Any]) -> Part:
    name, kind = _name(part), _kind(part)
    # Gemini and Bedrock have no `type`, and put the part under the name of its kind.
    body = part[name] if "type" not in part and isinstance(part.get(name), Mapping) else part
    if kind in _THOUGHTS or part.get("thought"):
        return Part("")
    if kind in _CALLS:
        arguments = next((body[key] for key in ("arguments", "input", "args") if body.get(key) is not None), "")
        return Part(f"{body.get('name') or body.get('toolName') or ''}({codec.as_text(arguments)})")
    if kind in _TEXTS or kind in _RESULTS:
        keys = ("content", "text", "response", "result", "output", "refusal", "json")
        content = next((body[key] for key in keys if body.get(key) is not None), part.get("json"))
        inner = content if isinstance(content, list | tuple) and all(map(is_part, content)) else ()
        if any(_MEDIA.search(_kind(one)) for one in inner):
            found = [read(one) for one in inner]
            return Part("\n".join(one.text or "" for one in found), any(one.is_file for one in found), True)
        return Part(None if content is None else codec.as_text(content), is_supplied=kind in _RESULTS)
    if text := _document_text(part):
        return Part(text, is_supplied=True)
    # A transcript, say, still shows which source it was. Bytes and addresses are no prose, and are not kept.
    words = [leaf for leaf in codec.leaves(dict(body)) if isinstance(leaf, str) and PROSE.search(leaf)]
    return Part("\n".join([f"[{name}]", *words]), True, True)


def _name(part: Mapping[str, Any]) -> str:
    if part.get("type") or part.get("text") is not None:
        return str(part.get("type") or "text")
    return next((str(key) for key, value in part.items() if isinstance(value, Mapping)), "text")


def _kind(part: Mapping[str, Any]) -> str:
    return re.sub("[_-]", "", _name(part).lower())


def _document_text(part: Mapping[str, Any]) -> str:
    """Of a document that was handed over as text: by Anthropic's SDK, by LangChain, or as OpenInference has it."""
    match part:
        case {"source": {"type": "text", "data": str(text)}} | {"type": "text-plain" | "file", "text": str(text)}:
            return text
        case {"type": "document", "content": str(text)} if "url" not in part:
            return text if str(part.get("mime_type", "text/")).startswith("text/") else ""
    return ""


def in_request(request: Any, depth: int = 0) -> Iterator[Part]:
    """The parts of the messages in a call's own input."""
    if depth > 8:
        return
    if isinstance(request, list):
        for item in request:
            yield from in_request(item, depth + 1)
    elif isinstance(request, Mapping):
        for key in ("content", "parts"):
            if isinstance(listed := request.get(key), list):
                yield from (read(part) for part in listed if isinstance(part, Mapping))
        if {"inline_data", "file_data"} & {key for key, value in request.items() if value}:
            yield read(request)  # Gemini's SDK also takes parts with no message around them
        for key in _HOLDERS:
            yield from in_request(request.get(key), depth + 1)


def refers_back(request: Any) -> bool:
    """Whether the provider adds earlier turns or documents that it has kept."""
    if not isinstance(request, Mapping):
        return False
    return any(request.get(key) for key in _KEPT_BY_PROVIDER) or refers_back(request.get("config"))
