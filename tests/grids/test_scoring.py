"""Scores, variants and comparisons."""

import datetime

import pandas
import pytest

from axon_nb import AxonError, Reply
from axon_nb.grids.matching import matches
from tests.grids.reviewing import ASK, LAW, Clerk, contract, folder
from tests.support import add


@pytest.fixture
def fake():
    return Clerk()


@pytest.mark.parametrize(
    ("value", "gold", "right"),
    [
        ("the State of New York", "New_York", True),
        ("West Virginia", "Virginia", False),
        ("Delaware", "DELAWARE ", True),
        ("not Delaware", "Delaware", False),
        ("Delaware or Ohio", "Delaware", False),
        ("Arkansas", "Kansas", False),
        ("Ohio, and a great deal more than any short answer would ever hold", "Ohio", False),
        ("two (2) Years", "2 years", True),
        ("twenty-four months", "24 months", True),
        ("12 years", "2 years", False),
        ("2 months", "2 years", False),
        ("2014-05-20", "May 20, 2014", True),
        ("as of 20 May 2014", datetime.date(2014, 5, 20), True),
        ("2014-05-20", pandas.Timestamp("2014-05-21"), False),
        (1200.0, "1,200", True),
        ("840 euros", 840, True),
        (840, "-840", False),
        (True, "Yes", True),
        (False, "maybe", False),
        (["Birch Ltd", "Acme"], "Acme; Birch", True),
        (["Acme"], ["Acme", "Birch"], False),
        ({"euros": 840.0}, 840, True),
        ({"a": 1, "b": "x"}, {"a": 1, "b": "y"}, False),
    ],
)
def test_matching(value, gold, right):
    assert matches(value, gold) is right


def test_a_score_counts_an_invented_answer_and_a_missed_one(s, tmp_path):
    grid = s.grid("g", over=folder(tmp_path), ask=ASK)
    (tmp_path / "gold.csv").write_text(
        "name,law,start,term\nacme,england,5 January 2020,\nbirch,,,\ncobalt,France,2021-03-09,\nelm,Peru,,\n"
    )
    score = grid.score(tmp_path / "gold.csv")
    assert (score.accuracy, score.precision, score.recall) == (4 / 6, 3 / 5, 3 / 4)
    assert (score["law"].precision, score.by_column.recall["start"]) == (1 / 3, 1)
    assert [(m.document, m.fault) for m in score.wrong] == [("birch", "invented"), ("cobalt", "wording")]
    assert "Gold rows are not in the grid: 1" in repr(score)
    assert grid.score(grid.df()).accuracy == 1
    assert grid.score(tmp_path / "gold.csv", {"law": lambda value, gold: True}).accuracy == 5 / 6
    with pytest.raises(AxonError, match="same name"):
        grid.score(pandas.DataFrame({"Country": ["x"]}, ["acme"]))


def test_an_error_is_not_a_right_abstention(m, fake):
    fake.refuses = {"all"}
    grid = m.grid("g", over=add(m, a=contract("Ohio")), ask=ASK)
    assert grid.score(grid.df()).accuracy == 0


def test_a_wrong_cell_tells_a_retrieval_fault_from_a_models(m):
    filler = "Notices go to the registered office of each party by post. " * 12
    docs = add(m, a=f"{contract('Ohio')}\n\n{filler}\n\nThe pallets are painted in Peru.", b=contract("Iowa"))
    grid = m.grid("g", over=docs, ask={"law": LAW}, k=1, model=lambda _: "Mars")
    score = grid.score(pandas.DataFrame({"law": ["Peru", "Iowa"]}, ["a", "b"]))
    assert [(mark.shown, mark.fault) for mark in score.wrong] == [(False, "retrieval"), (True, "model")]


def test_a_variant_stands_beside_the_grid(s, fake, tmp_path):
    grid = s.grid("g", over=folder(tmp_path), ask=ASK)
    s.correct(grid["acme", "start"], "2020-01-05")
    before = grid.cells()

    def other(request):
        if request.step == "start":
            return fake(request)
        return {"acme": "England", "birch": "Iowa", "cobalt": Reply(abstain=True)}[request.passages[0].evidence.name]

    fake.asked()
    terse = grid.variant("terse", ask={"start": "Effective date?"})
    assert fake.asked() == ["acme.start", "birch.start", "cobalt.start"] and "output: Date" in terse.source
    variant = grid.variant("other", model=other)
    assert grid.cells().equals(before) and grid.variant("other").name == variant.name == "g:other"

    assert variant["acme", "start"].kind == terse["acme", "start"].kind == "inference"
    gold = pandas.DataFrame({"law": ["England", "Iowa", "Spain"]}, ["acme", "birch", "cobalt"])
    compared = grid.compare(variant, gold)
    assert [[one.document for one in some] for some in (compared.changed, compared.fixed, compared.broken)] == [
        ["birch", "cobalt"],
        ["birch"],
        ["cobalt"],
    ]
    assert [spent.calls for spent in compared.spent] == [6, 6] and "1 fixed, 1 broken" in repr(compared)
    assert not grid.compare("terse").changed
    variant.retire()
    assert len(s.runs()) == 6 and grid.cells().equals(before)
