"""The JSON object in which a provider's model gives its value, quotes its grounds, or abstains."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from axon_nb.models import schemas
from axon_nb.models.base import Reply, Request
from axon_nb.records import digest

_OPENING = "Reply with one JSON object and nothing else. Its fields:"
_QUOTES = '"quotes": the sentences of the input that your answer rests on, each copied exactly.'
_VALUE = '"value": your answer, or null if the input is not enough to answer. Do not guess.'
_NULLABLE_VALUE = '"value": your answer.'
_ABSTAIN = '"abstain": true only if the input is not enough to answer, and then "value" is null. Do not guess.'
_CONFIDENCE = '"confidence": how sure you are of the answer, from 0 to 1.'
_CLOSING = "It follows this JSON Schema:"
WORDING = digest(_OPENING + _QUOTES + _VALUE + _NULLABLE_VALUE + _ABSTAIN + _CONFIDENCE + _CLOSING)

_FIELDS = {"quotes", "value", "abstain", "confidence"}
_END_OF_REASONING = re.compile(r"</think(?:ing)?>|\[/THINK\]")
_FENCE = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


class Envelope:
    def __init__(self, schema: schemas.Schema, *, quotes: bool, confidence: bool = False) -> None:
        value, definitions = schemas.detach(schema)
        # Null is the simplest way to abstain. Only a type that admits null needs a field for it.
        self._null_abstains = not schemas.admits_null(value, definitions)
        fields: list[tuple[str, schemas.Schema, str]] = []
        if quotes:  # first, so that the model finds its grounds before it answers
            fields.append(("quotes", {"type": "array", "items": {"type": "string"}}, _QUOTES))
        if self._null_abstains:
            fields.append(("value", {"anyOf": [value, {"type": "null"}]}, _VALUE))
        else:
            fields += [("abstain", {"type": "boolean"}, _ABSTAIN), ("value", value, _NULLABLE_VALUE)]
        if confidence:
            fields.append(("confidence", {"type": "number"}, _CONFIDENCE))
        self.schema = schemas.closed(schemas.record({name: schema for name, schema, _ in fields}, definitions))
        self.lines = [line for _, _, line in fields]

    @staticmethod
    def of(request: Request) -> Envelope:
        return Envelope(request.schema, quotes=bool(request.passages), confidence=request.needs_confidence)

    @property
    def instructions(self) -> str:
        """The schema is spelled out as well as enforced, because some servers drop it without a word."""
        lines = (f"- {line}" for line in self.lines)
        return "\n".join([_OPENING, *lines, _CLOSING, json.dumps(self.schema, ensure_ascii=False)])

    def open(self, text: str) -> Reply | None:
        """The reply in what a model wrote, or None if it holds no JSON."""
        found = list(json_in(text, _is_envelope))
        return self.reply_in(next(filter(_is_envelope, found), found[0])) if found else None

    def reply_in(self, data: Any) -> Reply:
        if not _is_envelope(data):
            return Reply(data)  # a model that was not held to the schema may give the value alone
        value, quotes, confidence = data.get("value"), data.get("quotes"), data.get("confidence")
        quotes = quotes if isinstance(quotes, list) else [quotes]
        cites = tuple(dict.fromkeys(quote for quote in quotes if isinstance(quote, str) and quote.strip()))
        if data.get("abstain") is True or (value is None and self._null_abstains):
            return Reply(cites=cites, abstain=True)
        return Reply(
            schemas.without_gaps(value, self.schema["properties"]["value"], self.schema),
            cites=cites,
            confidence=float(confidence) if type(confidence) in (int, float) and 0 <= confidence <= 1 else None,
        )


def text_so_far(unfinished: str) -> str:
    """As much of a text value as an envelope that is still arriving holds."""
    with suppress(ValueError, AttributeError):
        data = from_json(opening(unfinished), allow_partial="trailing-strings")
        if isinstance(value := data.get("value"), str):
            return value
    return ""


def opening(unfinished: str) -> str:
    # Other words before the JSON may be reasoning whose end has yet to come, with a draft in it.
    return _after_reasoning(unfinished).lstrip().removeprefix("```").removeprefix("json")


def _after_reasoning(text: str) -> str:
    """A chat template may open the reasoning itself, so that the reply has only the closing tag."""
    with suppress(ValueError, RecursionError):
        json.loads(text, strict=False)
        return text  # a tag in it is only quoted
    return _END_OF_REASONING.split(text)[-1]


def _is_envelope(data: Any) -> Any:
    if not isinstance(data, dict):
        return False
    return data.keys() >= {"quotes", "value"} or (data.keys() <= _FIELDS and data.keys() & {"value", "abstain"})


def json_in(text: str, wanted: Callable[[Any], bool]) -> Iterator[Any]:
    """The whole text as JSON; else each fenced block, and a wanted object with words around it."""
    text = _after_reasoning(text)
    decoder = json.JSONDecoder(parse_constant=int, strict=False)  # int refuses NaN and Infinity
    with suppress(ValueError, RecursionError):
        yield decoder.decode(text)
        return
    for block in _FENCE.findall(text):
        with suppress(ValueError, RecursionError):
            yield decoder.decode(block)
    with suppress(ValueError, RecursionError):
        if wanted(data := decoder.raw_decode(text, text.index("{"))[0]):
            yield data
