"""The form that corrects a judgment."""

import pytest

from axon_nb import AxonError, agentic_function
from axon_nb.widgets.fields import fields_of, value_from
from tests.support import run

TYPES = """
type Stance = "for" | "against"
type Party { name: String  staff: Integer? }
type Deal { price: Float  firm: Boolean  stance: Stance  start: Date
            seller: Party  terms: List<String>  bids: List<Float> }
"""
DEAL = {
    "price": 840.0,
    "firm": True,
    "stance": "for",
    "start": "2020-05-01",
    "seller": {"name": "007", "staff": None},
    "terms": ["net 30", "delivered"],
    "bids": [1.5],
}


@pytest.fixture
def deal(m, fake):
    fake.replies["D"] = DEAL
    return run(m, 'step D { ask: "Read."  output: Deal }', TYPES).result


def test_each_part_has_a_typed_field_that_holds_its_value(deal):
    fields = fields_of(deal)
    assert [(field["name"], field["kind"], field["value"]) for field in fields[:-1]] == [
        ("price", "number", "840"),
        ("firm", "choice", "yes"),
        ("stance", "choice", "for"),
        ("start", "date", "2020-05-01"),
        ("seller › name", "text", "007"),
        ("seller › staff", "integer", ""),
        ("terms", "lines", "net 30\ndelivered"),
    ]
    assert value_from(deal, [field["value"] for field in fields]) == DEAL


@pytest.mark.parametrize(
    ("at", "text", "message"),
    [
        (0, "1,250", "price must be a number"),
        (0, "nan", "a number"),
        (0, "", "is empty"),
        (7, "[1", "not JSON"),
        (1, "maybe", "one of yes, no"),
    ],
)
def test_a_mistake_names_its_field(deal, at, text, message):
    texts = [field["value"] for field in fields_of(deal)]
    texts[at] = text
    with pytest.raises(AxonError, match=message):
        value_from(deal, texts)


def test_a_missing_answer_has_the_fields_of_its_type_and_a_pythons_value_those_of_its_kind(m, fake):
    @agentic_function
    def count(runtime=None):
        return {"n": 3, "unit": "12"}

    fake.replies["P"] = None
    missing = run(m, 'step P { ask: "Who?"  output: Party }', TYPES).result
    assert m.correct(missing, value_from(missing, ["Acme", "12"])).value.staff == 12
    count()
    assert value_from(m.judgment("count"), ["4", "13"]) == {"n": 4, "unit": "13"}
