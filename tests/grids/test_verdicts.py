"""A person's word stays where they put it. In a table, * is a person's and ! needs review."""

# ruff: noqa: F811

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

from axon_nb import AxonError, agentic_function
from tests.grids.prices import ASK, FLOW, PRICE, buyer, m, offers, write  # noqa: F401
from tests.grids.reviewing import table

REWORDED = ("What is the price in euros?", int)


def test_a_confirmation_covers_only_the_withdrawals_before_it(m):
    grid = offers(m)
    m.confirm(grid["a", "price"])
    assert grid["a", "price"] in m.what_if("a").needs_review
    m.withdraw("a", "forged")
    grid.export("review.csv")
    assert "a,10,price: needs review" in Path("review.csv").read_text().splitlines()
    m.confirm(grid["a", "price"], "phoned them")
    assert table(grid)["a"] == "10"
    m.restore("a")
    m.withdraw("a", "forged after all")
    assert table(grid)["a"] == "10!"


@pytest.mark.parametrize(
    "text, cell",
    [
        ("The price is 10 euros. Delivery takes a week.", "10"),
        ("The price is 10 euros, before tax.", "10!"),
        ("The price is 12 euros.", "12!"),
    ],
)
def test_a_confirmation_outlives_an_amendment_that_leaves_the_answer_and_its_quotation(m, text, cell):
    grid = offers(m)
    m.confirm(grid["a", "price"])
    Path("docs/a.txt").write_text(text)
    grid.update()
    assert table(grid)["a"] == cell and ("✓" in repr(grid)) == (cell == "10")


def test_so_does_one_on_a_functions_result(m):
    @agentic_function
    def read(doc, runtime=None):
        return runtime.exec([doc, "What is the price?"], response_format=int)

    offers(m)
    grid = m.grid("h", over="docs", flow=read)
    for cell in grid.column("read"):
        m.confirm(cell)
    write("docs/a.txt", 10, "Delivery takes a week.")
    Path("docs/b.txt").write_text("The price is 20 euros, before tax.")
    grid.update()
    assert table(grid) == {"a": "10", "b": "20!"}


def test_taking_back_a_second_look_brings_back_the_verdict_before_it(m):
    m.confirm(offers(m)["a", "price"])
    m.confirm(m.grid("g", ask={"price": REWORDED})["a", "price"])
    grid = m.grid("g", ask={"price": ("What is the price today?", int)})
    m.retract(grid["a", "price"])
    assert table(grid)["a"] == "10!"
    m.retract(grid["a", "price"])
    assert table(grid)["a"] == "10" and not m.verdicts()


@pytest.mark.parametrize("value, shown", [(11, "11*"), (None, "(insufficient)*")])
@pytest.mark.parametrize("change", ["amended", "reworded"])
def test_a_correction_follows_its_column_and_then_gets_a_second_look(m, value, shown, change):
    m.correct(offers(m)["a", "price"], value)
    grid = m.grid("g", ask={"cost": PRICE})
    assert table(grid)["a"] == shown
    if change == "amended":
        write("docs/a.txt", 10, "Delivered.")
    grid = m.grid("g", ask={"cost": PRICE if change == "amended" else REWORDED})
    assert table(grid)["a"] == f"{shown}!"
    m.confirm(grid["a", "cost"])
    assert table(grid)["a"] == shown


def test_a_correction_follows_a_renamed_step_of_a_flow(m):
    m.define(FLOW)
    m.correct(m.run("Read", {"doc": m.evidence.add("a", text="The price is 10 euros.")}), 11)
    m.define(FLOW.replace("step Price", "step Cost"))
    assert m.run("Read", {"doc": m.evidence["a"]}).value == 11
    run = m.run("Read", {"doc": m.evidence.add("a", text="The price is 10 euros, delivered.")})
    assert (run.value, run.result.status) == (11, "needs_review")


@pytest.mark.parametrize("ask", [{"cost": REWORDED}, {"term": ("How long is the term?", int)}])
def test_a_column_that_goes_names_its_verdicts_and_brings_them_back(m, capsys, ask):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    m.confirm(grid["b", "price"])
    named = "out of use: the correction of price [a], the confirmation of price [b]"
    assert named in repr(m.grid("g", ask=ask, dry=True).plan())
    grid = m.grid("g", ask=ask)
    assert named in repr(grid) and named in capsys.readouterr().err
    assert all(row[4].startswith("not in use") for row in m.verdicts().fetchall())
    assert table(m.grid("g", ask=ASK)) == {"a": "11*", "b": "20"} and named not in repr(grid)


@pytest.mark.parametrize("work", [{"ask": ASK}, {"flow": "Read"}])
def test_a_verdict_belongs_to_its_own_grid(m, buyer, work):
    m.define(FLOW)
    offers(m)
    grid, other = (m.grid(name, over="docs", **work) for name in ("g", "h"))
    [column] = grid.columns
    m.correct(grid["a", column], 11)
    variant = grid.variant("second", model=lambda request: buyer(request))
    m.correct(variant["b", column], 21)
    for each in (grid, other, variant):
        each.update()
    assert table(grid) == {"a": "11*", "b": "20"}
    assert (table(variant), table(other)) == ({"a": "10", "b": "21*"}, {"a": "10", "b": "20"})
    assert m.run("Read", {"doc": m.evidence["a"]}).value == 10


@pytest.mark.parametrize("verdicts, expected", [(True, "21*"), (False, "20")])
def test_adopting_a_variant_brings_its_corrections_along(m, verdicts, expected):
    grid = offers(m)
    m.correct(grid["a", "price"], 11)
    m.correct(grid.variant("euros", ask={"price": REWORDED})["b", "price"], 21)
    assert ("Brought 1 verdict from g:euros" in repr(grid.adopt("euros", verdicts=verdicts))) == verdicts
    assert table(grid) == {"a": "11*!", "b": expected} and "in euros" in grid.source


def test_retiring_a_variant_names_its_verdicts(m, capsys):
    variant = offers(m).variant("euros", ask={"price": REWORDED})
    m.correct(variant["b", "price"], 21)
    variant.retire()
    assert "g:euros: 1 verdict went out of use: the correction of price [b]" in capsys.readouterr().err


@dataclass
class Term:
    start: datetime.date


@pytest.mark.parametrize(
    "type, right, wrong",
    [
        ("Date", "2023-06-30", ["2023-06-31", "banana", "03/04/2021", 5]),
        (list[datetime.date], ["2023-06-30"], [["2023-06-31"], "2023-06-30"]),
        (Term, {"start": "2023-06-30"}, [{"start": "2023-06-31"}, {}]),
        (int, 3, ["many", 2.5, True]),
        (float, 2.5, ["much", True, float("nan"), float("inf")]),
        (bool, False, ["perhaps", 2]),
        (Literal["net", "gross"], "net", ["both"]),
        (str, "words", [["a", "list"]]),
    ],
)
def test_a_correction_is_checked_against_its_type(m, type, right, wrong):
    grid = m.grid("g", over=[m.evidence.add("a", text="Nothing.")], ask={"it": ("What is it?", type)})
    for value in wrong:
        with pytest.raises(AxonError, match="does not fit"):
            m.correct(grid["a", "it"], value)
    assert m.correct(grid["a", "it"], right).kind == "human"
    assert grid.export("review.xlsx").outcome == "committed"
