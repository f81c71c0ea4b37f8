"""Closed choices and dates."""

import datetime
import enum
import sys

import pydantic
import pytest

from axon_nb import AxonError, Reply
from axon_nb.errors import ModelError
from axon_nb.language import parse, unparse
from axon_nb.values.dates import dates_in
from tests.support import add, run

STANCE = 'type Stance = "supports" | "contradicts" | "silent"'


def test_a_closed_choice_is_an_enum_to_the_model_and_text_to_the_flow(m, fake):
    fake.replies["S"] = "Contradicts."
    assert run(m, 'step S { ask: "Well?" output: Stance } return S.output + "!"', STANCE).value == "contradicts!"
    assert fake.requests[0].schema == {"enum": ["supports", "contradicts", "silent"], "type": "string"}


def test_a_reply_outside_the_choices_is_not_used(m, fake):
    fake.replies["S"] = "maybe"
    with pytest.raises(ModelError, match="'supports', 'contradicts' or 'silent'"):
        run(m, 'step S { ask: "Well?" output: Stance }', STANCE)


def test_choices_are_printed_as_they_were_written():
    assert unparse(parse(STANCE).items[0]) == STANCE


@pytest.mark.parametrize(("choices", "message"), [('"a" | "a"', "twice"), ('"a" | ""', "blank"), ("a | b", "xpected")])
def test_bad_choices_are_refused(m, choices, message):
    with pytest.raises(AxonError, match=message):
        m.define(f"type T = {choices}")


def test_a_dry_run_has_a_value_for_each(m):
    m.define(STANCE + ' type R { s: Stance, d: Date } flow F() { step S { ask: "?" output: R } }')
    assert dict(m.run("F", dry=True).value) == {"s": "supports", "d": "2000-01-01"}


@pytest.mark.parametrize("reply", ["2014-05-20", "May 20, 2014", "5/20/14", datetime.date(2014, 5, 20)])
def test_a_date_is_iso_text_and_is_found_in_any_spelling(m, fake, reply):
    fake.replies["S"] = Reply(reply, cites=["the 20th day of May, 2014"])
    (deal,) = add(m, deal="It is made on the 20th day of May, 2014.")
    m.define('anchor A { require: source_citation } flow F(d: Document) { step S { ask: "When?" output: Date } }')
    assert m.run("F", {"d": deal}, anchors=["A"]).value == "2014-05-20"


@pytest.mark.parametrize("reply", ["two years", "2014-02-30", "May 2014", "05/06/2014", 2014])
def test_what_is_not_one_day_is_no_date(m, fake, reply):
    fake.replies["S"] = reply
    with pytest.raises(ModelError, match="YYYY-MM-DD"):
        run(m, 'step S { ask: "When?" output: Date }')


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Sept. 3rd, 2010 and 4 July 2011", ["2010-09-03", "2011-07-04"]),
        ("this twenty-first day of MARCH, 2001", ["2001-03-21"]),
        ("this __9th__ day of __December__\n, 2014", ["2014-12-09"]),
        ("03.04.2014, 3-Apr-14, 2014年4月3日", ["2014-04-03"] * 3),
        ("4/3/2014", ["2014-04-03", "2014-03-04"]),
        ("clause 1.2.10, May 2014, call 555-12-34, ____ day of June, 2009", []),
    ],
)
def test_dates_in_text(text, days):
    assert [day for date in dates_in(text) for day in date.readings] == days


class Grade(enum.Enum):
    FOOD = "food"
    INDUSTRIAL = "industrial"


class Flake(pydantic.BaseModel):
    grade: Grade
    tonnes: int = pydantic.Field(gt=0)


def test_a_model_or_an_enum_of_the_notebook_is_a_type(m, fake, monkeypatch):
    m.define(
        'type Lot { flake: Flake } flow F(d: Document) { step G { given: d ask: "Grade?" output: Grade } '
        'step S { given: d ask: "Lots?" output: List<Lot> } return [G.output == "food", G.output, S.output] }'
    )
    for cls in (Grade, Flake):
        monkeypatch.setattr(sys.modules["__main__"], cls.__name__, cls, raising=False)
    fake.replies |= {"G": "food", "S": [{"flake": {"grade": "food", "tonnes": 12}}]}
    (doc,) = add(m, doc="Twelve tonnes, food grade.")
    is_food, grade, (lot,) = m.run("F", {"d": doc}).value
    assert (is_food, grade, lot.flake) == (True, Grade.FOOD, Flake(grade="food", tonnes=12))
    assert fake.requests[0].schema["enum"] == ["food", "industrial"]

    # As after a restart: the name must not silently come to mean text.
    add(m, doc="Twelve tonnes of it, food grade.")
    with monkeypatch.context() as restarted:
        restarted.delattr(sys.modules["__main__"], "Grade")
        with pytest.raises(AxonError, match="Python definition of Grade is missing"):
            m.repair()
    assert m.repair().runs[0].value[1] is Grade.FOOD
