"""A span, whichever way it arrived, and what its OpenInference attributes say."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from axon_nb.interop.traces import parts, reprs
from axon_nb.interop.traces.redaction import parsed
from axon_nb.records import Outcome
from axon_nb.values import codec

KIND = "openinference.span.kind"
REDACTED = "__REDACTED__"  # what an instrumentor writes for a value that it was told to hide
INDEPENDENT = "axon.independent"  # the user's mark: spans with one value of it do not use each other's results
CONVERSATION = "axon.conversation"  # like `session.id`, but some frameworks make one up for every call
OPAQUE = "axon.opaque"  # this record of it does not hold all that it was shown
ATTACHED = "axon.attached"  # it was shown a file, which no other record of it makes readable
UNREAD = "UNREAD"  # our own kind: it follows no convention that we know, but holds text
CALL = "AXON"  # our own kind: a run of an agentic function or a flow that started inside a span
NAMING_KEYS = ("source", "file_path", "file_name", "filename", "url", "title")

_INTERRUPTS = ("KeyboardInterrupt", "CancelledError", "GeneratorExit")
_INDEXED = re.compile(r"(\d{1,9})\.(.+)", re.DOTALL)
_NO_LETTER = re.compile(r"\\n|\W")
_DOCUMENTS = ("retrieval.documents.", "reranker.input_documents.", "reranker.output_documents.")


class Document(NamedTuple):
    text: str  # empty if the trace does not hold it
    id: str
    labels: tuple[str, ...]  # where its metadata says that it comes from, best first


class SpanEvent(NamedTuple):
    """An event of a span, or a log record that names the span."""

    name: str
    attributes: Mapping[str, Any]
    body: Any = None


class Branch(NamedTuple):
    """Work that does not see the rest of its group: a LangGraph node in its step, or a span marked independent."""

    task: str
    group: int | str  # the step's number, or the mark


@dataclass(eq=False)
class Span:
    trace: str
    id: str
    parent: str | None
    name: str
    start: int  # nanoseconds since 1970
    end: int
    attributes: Mapping[str, Any] = field(default_factory=dict)
    failed: bool = False
    message: str = ""  # of its status
    events: Sequence[SpanEvent] = ()
    dropped: int = 0  # attributes beyond the SDK's limit
    run: str | None = None  # for a CALL
    scope: str = ""  # the instrumentor
    resource: str = ""  # tells programs apart

    @cached_property
    def kind(self) -> str:
        """Empty for a span that is passed through, such as an HTTP request."""
        if self.run:
            return CALL
        kind = str(self.attributes.get(KIND) or "").upper()
        if kind == "AGENT":  # LangChain's instrumentor gives this kind to anything with "agent" in its name
            if any(key.startswith(_DOCUMENTS[0]) for key in self.attributes):
                return "RETRIEVER"
            if "llm.invocation_parameters" in self.attributes:
                return "LLM"
        return kind

    @property
    def conventional(self) -> bool:
        """Whether it is reason enough to record its trace."""
        return self.kind not in ("", UNREAD, CALL)

    @property
    def unseen(self) -> bool:
        """Whether it may have been shown something that the trace does not hold."""
        if self.kind == "LLM":
            prompt = self.prompt()
            hidden = not prompt or REDACTED in str(prompt)
            # With its input cut short, nothing shows which parts the instrumentor left out of the messages.
            is_json = self.attributes.get("input.mime_type") == "application/json"
            is_cut = is_json and isinstance(given := self.input, str) and given.startswith(("{", "["))
            return hidden or is_cut or self.has_file or bool(self.dropped) or OPAQUE in self.attributes
        if self.kind == "TOOL" and "gen_ai.operation.name" in self.attributes:
            return self.output is None and self.input is None
        return OPAQUE in self.attributes and self.kind != "AGENT"

    @cached_property
    def supplied(self) -> list[parts.Part]:
        """The attachments and tools' results in a model's input, whether or not its messages list them."""
        messages = listed(self.attributes, "llm.input_messages.")
        blocks = [_block(block) for message in messages for block in listed(message, "message.contents.")]
        return [part for part in (*blocks, *parts.in_request(self.input)) if part.is_supplied]

    @property
    def has_file(self) -> bool:
        requests = (self.input, parsed(self.attributes.get("llm.invocation_parameters")))
        is_listed = ATTACHED in self.attributes or any(part.is_file for part in self.supplied)
        return is_listed or any(map(parts.refers_back, requests))

    @cached_property
    def response_id(self) -> str:
        output = self.output
        if isinstance(output, dict) and not self.attributes.get("gen_ai.response.id"):
            return str(output.get("id") or "") if "model" in output else ""  # the provider's own response
        return str(self.attributes.get("gen_ai.response.id") or "")

    @property
    def input(self) -> Any:
        return self._value("input")

    @property
    def output(self) -> Any:
        return self._value("output")

    def _value(self, side: str) -> Any:
        text = self.attributes.get(f"{side}.value")
        if self.attributes.get(f"{side}.mime_type") == "application/json":
            with suppress(ValueError, TypeError, RecursionError):
                return json.loads(text)  # type: ignore[arg-type]
        return parsed(text)

    @property
    def exception(self) -> Mapping[str, Any]:
        return next((event.attributes for event in reversed(self.events) if event.name == "exception"), {})

    @property
    def outcome(self) -> Outcome:
        if not self.failed:
            return Outcome.COMPLETED
        interrupted = str(self.exception.get("exception.type", "")).endswith(_INTERRUPTS)
        return Outcome.CANCELLED if interrupted else Outcome.ERROR

    @property
    def error(self) -> str:
        said = [str(part) for key in ("type", "message") if (part := self.exception.get(f"exception.{key}"))]
        return ": ".join(said) or self.message or "The span's status is an error, with no message."

    @property
    def model(self) -> str:
        named = [self.attributes.get("llm.provider"), self.attributes.get("llm.model_name")]
        return ":".join(str(part) for part in named if part) or "unknown"

    def usage(self) -> tuple[int | None, int | None, float | None]:
        """Tokens in, tokens out, and cost."""
        sent, received = (
            _number(self.attributes.get(f"llm.token_count.{key}") or reprs.usage_of(self.output, f"{side}_tokens"))
            for key, side in (("prompt", "input"), ("completion", "output"))
        )
        cost = _number(self.attributes.get("llm.cost.total"))
        return None if sent is None else int(sent), None if received is None else int(received), cost

    def prompt(self) -> Any:
        """All the text that the model was shown, or else the span's input."""
        shown = "\n\n".join(
            f"{message.get('message.role', 'user')}: {_said(message)}"
            for message in listed(self.attributes, "llm.input_messages.")
        )
        if shown:
            return "\n".join([shown, *_left_out(self.supplied, shown)])
        prompts = self.attributes.get("llm.prompts") or [
            prompt.get("prompt.text", "") for prompt in listed(self.attributes, "llm.prompts.")
        ]
        if prompts:
            return "\n\n".join(map(str, prompts)) if isinstance(prompts, list | tuple) else str(prompts)
        given = self.input or ""
        return (isinstance(given, dict) and reprs.prompt_of(given.get("prompt"))) or given

    def reply(self) -> Any:
        said = [_said(message) for message in listed(self.attributes, "llm.output_messages.")]
        said = said or [str(choice.get("completion.text", "")) for choice in listed(self.attributes, "llm.choices.")]
        output = self.output
        if not said and isinstance(output, dict):  # LangChain's completion models have no messages
            said = [str(one["text"]) for one in _first(output.get("generations")) if "text" in one]
        return "\n\n".join(said) if said else reprs.reply_of(output) or output or ""

    def documents(self) -> tuple[list[Document], bool]:
        """What it retrieved, and whether that is surely all."""
        if self.kind in ("LLM", "CHAIN", ""):
            return [], True
        found = [
            _document(one.get("document.content"), one.get("document.id"), one.get("document.metadata"))
            for prefix in _DOCUMENTS
            for one in listed(self.attributes, prefix)
        ]
        if found or self.kind != "RETRIEVER":
            return found, not self.dropped
        # GenAI spans hold no content unless that is switched on.
        empty: list[Any] = [[], {"documents": []}]
        if "gen_ai.operation.name" not in self.attributes:
            empty.append(None)
        return found, not self.dropped and self.output in empty

    @cached_property
    def branch(self) -> Branch | None:
        if mark := self.attributes.get(INDEPENDENT):
            return Branch(self.id, mark if isinstance(mark, str) else self.name)
        metadata = parsed(self.attributes.get("metadata"))
        match metadata:
            # A @task of the functional API has another path: it shares its caller's step, and may use its siblings.
            case {
                "langgraph_checkpoint_ns": str(task),
                "langgraph_step": int(step),
                "langgraph_path": ["__pregel_pull", str()] | ["__pregel_push", int(), *_],
            }:
                return Branch(task, step)
        return None


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < 2**53 else None


def _first(batches: Any) -> list[dict[str, Any]]:
    batch = batches[0] if isinstance(batches, list) and batches else None
    return [one for one in batch if isinstance(one, dict)] if isinstance(batch, list) else []


def _document(text: Any, id: Any, metadata: Any) -> Document:
    text = text if isinstance(text, str) and text != REDACTED else ""
    metadata = parsed(metadata)
    named = [metadata.get(key) for key in NAMING_KEYS] if isinstance(metadata, Mapping) else []
    labels = tuple(label for label in named if isinstance(label, str) and label.strip())
    return Document(text, "" if id is None else str(id), labels)


def listed(attributes: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """OpenInference flattens a list of objects into `<prefix><index>.<field>`."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := _INDEXED.fullmatch(key, len(prefix))):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[index] for index in sorted(items)]


def _block(block: Mapping[str, Any]) -> parts.Part:
    named = {key.rpartition(".")[2]: value for key, value in block.items()}
    return parts.read(named if "url" not in named else {"type": "file", **named})


def _left_out(supplied: Sequence[parts.Part], shown: str) -> list[str]:
    """Compared as letters, since each instrumentor spaces JSON in its own way. A bare "[file]" is not worth adding."""
    texts = dict.fromkeys(part.text for part in supplied if part.text and (not part.is_file or "\n" in part.text))
    letters = _NO_LETTER.sub("", shown) if texts else ""
    return [text for text in texts if _NO_LETTER.sub("", text) not in letters]


def _said(message: Mapping[str, Any]) -> str:
    pieces = [codec.as_text(message["message.content"])] if "message.content" in message else []
    for block in listed(message, "message.contents."):
        part, mark = _block(block), f"[{block.get('message_content.type', 'content')}]"
        pieces.append(str(block.get("message_content.text") or (part.is_supplied and part.text) or mark))
    for call in listed(message, "message.tool_calls."):
        pieces.append(f"{call.get('tool_call.function.name', '')}({call.get('tool_call.function.arguments', '')})")
    if not listed(message, "message.tool_calls.") and (name := message.get("message.function_call_name")):
        pieces.append(f"{name}({message.get('message.function_call_arguments_json', '')})")
    return "\n".join(filter(None, pieces))
