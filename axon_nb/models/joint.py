"""The JSON object in which a provider's model answers several questions on one text, each with its own quotations."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pydantic_core import from_json

from axon_nb.models import schemas
from axon_nb.models.base import Answer, Reply, Request
from axon_nb.models.envelope import Envelope, json_in, opening

# A single question weighs 1, so that a reply stays within the 4,096 tokens that the most limited models write.
_MOST_WEIGHT = 24
_LIST = 3
_MOST_CHOICES = 1000  # OpenAI's limit on the values of all enums
_ANTHROPIC = {"unions": 16, "optional": 24}  # its limits on a whole schema

_INSTRUCTIONS = """Answer each question on its own. Reply with one JSON object and nothing else. \
It has a field for each question, under that question's name, and each of those is an object with these fields:
{fields}
It follows this JSON Schema:
{schema}"""


class Field(NamedTuple):
    name: str
    question: str
    schema: schemas.Schema


@runtime_checkable
class SharingModel(Protocol):
    def room(self, fields: Sequence[Field]) -> int:
        """How many of these, from the first on, one request can ask."""
        ...

    def ask_together(self, request: Request, joint: Joint) -> Answer:
        """`joint.replies` reads the answer's `raw`."""
        ...


class Joint:
    @staticmethod
    def of(fields: Sequence[Field]) -> Joint:
        """Every row of a grid asks the same."""
        return _joint(tuple((field.name, field.question, json.dumps(field.schema)) for field in fields))

    def __init__(self, fields: Sequence[Field]) -> None:
        # Providers are particular about the names of properties.
        plain = all(re.fullmatch(r"[A-Za-z0-9_]{1,60}", field.name) for field in fields)
        self._names = [field.name if plain else f"q{n}" for n, field in enumerate(fields, 1)]
        self._envelopes = [Envelope(field.schema, quotes=True) for field in fields]
        asked = zip(self._names, fields, strict=True)
        self.questions = "\n".join(["Questions:", *(f"{name}: {field.question}" for name, field in asked)])

        definitions: schemas.Schema = {}
        properties: schemas.Schema = {}
        for name, envelope in zip(self._names, self._envelopes, strict=True):
            properties[name] = dict(envelope.schema)
            definitions |= properties[name].pop("$defs", {})
        self.schema = schemas.record(properties, definitions)
        lines = dict.fromkeys(line for envelope in self._envelopes for line in envelope.lines)
        self.instructions = _INSTRUCTIONS.format(
            fields="\n".join(f"- {line}" for line in lines),
            schema=json.dumps(_brief(properties, definitions), ensure_ascii=False, separators=(",", ":")),
        )

    def open(self, text: str) -> Reply | None:
        found = [data for data in json_in(text, self._holds_answers) if self._holds_answers(data)]
        return Reply(found[0]) if found else None

    def _holds_answers(self, data: Any) -> bool:
        return isinstance(data, dict) and not data.keys().isdisjoint(self._names)

    def replies(self, text: str, *, whole: bool) -> list[Reply | None]:
        """One for each question, or None where the text has none."""
        opened = self.open(text)
        data = opened.value if opened else {}
        if not (opened or whole):
            with suppress(ValueError, TypeError, AttributeError):
                data = dict(list(from_json(opening(text), allow_partial=True).items())[:-1])  # the last may be half
        found = zip(self._names, self._envelopes, strict=True)
        return [envelope.reply_in(data[name]) if name in data else None for name, envelope in found]


@lru_cache(32)
def _joint(fields: tuple[tuple[str, str, str], ...]) -> Joint:
    return Joint([Field(name, question, json.loads(schema)) for name, question, schema in fields])


def _brief(properties: schemas.Schema, definitions: schemas.Schema) -> schemas.Schema:
    """The same schema, with what several questions have in common said once."""
    kinds = list(dict.fromkeys(map(json.dumps, properties.values())))
    named = {name: {"$ref": f"#/$defs/_{kinds.index(json.dumps(own))}"} for name, own in properties.items()}
    return schemas.record(named, definitions | {f"_{n}": json.loads(kind) for n, kind in enumerate(kinds)})


def room(provider: str, fields: Sequence[Field]) -> int:
    limits = {"weight": _MOST_WEIGHT, "choices": _MOST_CHOICES, **(_ANTHROPIC if provider == "anthropic" else {})}
    used = dict.fromkeys(limits, 0)
    for count, field in enumerate(fields):
        needs = _needs(json.dumps(field.schema))
        used = {what: used[what] + needs[what] for what in limits}
        if any(used[what] > most for what, most in limits.items()):
            return max(count, 1)
    return len(fields)


@lru_cache(256)
def _needs(spelled: str) -> dict[str, int]:
    schema = json.loads(spelled)
    needs = {"weight": 1, "choices": 0, "unions": 0, "optional": 0}

    def count(node: schemas.Schema) -> schemas.Schema:
        needs["choices"] += len(node.get("enum", ()))
        needs["unions"] += "anyOf" in node or isinstance(node.get("type"), list)
        needs["optional"] += len(node.get("properties", {}).keys() - set(node.get("required", ())))
        return node

    schemas.rewrite(Envelope(schema, quotes=True).schema, count)
    if schemas.uses(schemas.closed(schema), schemas.is_open_ended):
        needs["weight"] = _MOST_WEIGHT  # no provider enforces such a schema, and the others would lose that too
    elif schemas.uses(schema, lambda node: node.get("type") in ("array", "object")):
        needs["weight"] = _LIST
    return needs
