import json

import pytest
from jsonschema import Draft202012Validator

from axon_nb.models import Reply
from axon_nb.models.envelope import Envelope, text_so_far
from tests.models.asking import OFFER, question


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ('{"quotes": ["a", "a", " ", 3], "value": 840}', Reply(840, cites=("a",))),
        ('{"quotes": "a", "value": 0, "note": "extra"}', Reply(0, cites=("a",))),
        ('Here it is: {"value": 840}. Anything else?', Reply(840)),
        ('```\n[1]\n```\n```JSON\n{"value": 840}\n```', Reply(840)),
        ('{"value": "```json\\n1\\n```"}', Reply("```json\n1\n```")),
        ('{"quotes": [], "value": null}', Reply(abstain=True)),
        ('{"value": 840, "confidence": 1}', Reply(840, confidence=1.0)),
        ('{"value": 840, "confidence": 95}', Reply(840)),
        ('{"value": 840, "confidence": true}', Reply(840)),
        ("840", Reply(840)),
        ('{"value": 840, "unit": "EUR"}', Reply({"value": 840, "unit": "EUR"})),
        ('{"value": NaN}', None),
        ('{"value": 84', None),
        ("840 euros or so", None),
        pytest.param("[" * 100_000, None, id="deep"),
    ],
)
def test_opening_a_reply(text, reply):
    assert Envelope.of(question()).open(text) == reply


@pytest.mark.parametrize(
    "schema",
    [
        {"type": ["number", "null"]},
        {"anyOf": [OFFER, {"type": "null"}]},
        {"enum": [1, None]},
        {"$ref": "#/$defs/Maybe", "$defs": {"Maybe": {"type": "null"}}},
        {},
    ],
)
def test_null_is_a_value_where_the_type_admits_it(schema):
    envelope = Envelope.of(question(schema=schema))
    assert "abstain" in envelope.schema["required"]
    assert envelope.open('{"abstain": false, "value": null}') == Reply(None)
    assert envelope.open('{"abstain": true, "value": null}') == Reply(abstain=True)


def test_asks_only_for_what_is_needed():
    assert Envelope.of(question(passages=())).schema["required"] == ["value"]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "array", "items": {"$ref": "#/$defs/O"}, "$defs": {"O": OFFER}}, [{"euros_per_tonne": 1}], [{}]),
        ({"$ref": "#/definitions/N", "definitions": {"N": {"type": "number"}}}, 1, "1"),
        ({"type": "array", "items": {"$ref": "#"}}, [[], [[]]], [[1]]),
        ({"type": "object", "properties": {"properties": {"const": {"$ref": "#"}}}}, {"properties": {"$ref": "#"}}, 1),
        ({"allOf": [OFFER, {"properties": {"x": {"type": "string"}}}]}, {"euros_per_tonne": 1, "x": ""}, {"x": ""}),
    ],
)
def test_a_schema_keeps_its_meaning_inside_the_envelope(schema, good, bad):
    before = json.dumps(schema)
    validator = Draft202012Validator(Envelope.of(question(schema=schema, passages=())).schema)
    fields = dict.fromkeys(validator.schema["required"], False)
    assert validator.is_valid({**fields, "value": good})
    assert not validator.is_valid({**fields, "value": bad})
    assert json.dumps(schema) == before


def test_every_prefix_of_an_envelope_shows_a_prefix_of_its_text():
    text = 'a "quoted"\nline 🙂'
    whole = "```json\n" + json.dumps({"quotes": ['"value": "no"'], "value": text})
    shown = [text_so_far(whole[:end]) for end in range(len(whole) + 1)]
    assert all(map(text.startswith, shown))
    assert shown[-1] == text
