"""A file that has changed or gone marks what rests on it, wherever that is shown or handed over."""

# ruff: noqa: F811

import json
import os
from pathlib import Path

import duckdb
import openpyxl
import pytest

from axon_nb.serve import answering
from tests.grids.prices import ASK, CITED, FLOW, buyer, m, offers, s, write  # noqa: F401
from tests.grids.reviewing import table

FATES = {"changed on disk": lambda: write("docs/a.txt", 999), "gone from the disk": lambda: os.unlink("docs/a.txt")}


@pytest.fixture(params=FATES)
def fate(request):
    return request.param


def test_the_grid_marks_it_also_where_a_person_has_confirmed(m, fate):
    grid = offers(m)
    m.confirm(grid["a", "price"])
    explorer = m.explore(grid["a", "price"].run)
    FATES[fate]()
    assert table(grid) == {"a": "10!", "b": "20"} and "1 needs review" in repr(grid)
    assert "1 needs review" in repr(explorer)
    assert fate in repr(m.evidence) and fate in repr(grid["a", "price"]) and fate in repr(m.why(grid["a", "price"]))
    write("docs/a.txt", 10)
    assert table(grid) == {"a": "10", "b": "20"}


def test_every_export_marks_it(s, fate):
    grid = offers(s)
    FATES[fate]()
    for name in ("x.csv", "x.md", "x.xlsx"):
        grid.export(name)
    assert f"a,10,price: needs review (its file has {fate})" in Path("x.csv").read_text().splitlines()
    assert "| a | 10 **needs review**" in Path("x.md").read_text()
    cells = [value for sheet in openpyxl.load_workbook("x.xlsx") for row in sheet.values for value in row]
    assert f"its file has {fate}" in cells
    assert fate in s.export_html("x.html", run=grid).read_text()
    id = grid["a", "price"].id
    assert s.to_networkx().nodes[id]["status"] == "needs_review"
    assert "needs_review" in json.dumps(json.loads(s.export_lineage("x.json").read_text())["entity"])
    flagged = f"SELECT id FROM '{s.export_parquet('tables')}/judgments.parquet' WHERE status = 'needs_review'"
    assert (id,) in duckdb.sql(flagged).fetchall()


def test_it_is_neither_accepted_nor_committed(m, fate):
    grid = offers(m)
    m.prepare(m.accept(grid["a", "price"], CITED), "first.md").commit()
    change = m.prepare(m.accept(grid["a", "price"], CITED), "second.md")
    FATES[fate]()
    done = change.commit()
    assert (done.outcome, fate in done.reason, Path("second.md").exists()) == ("stale", True, False)
    assert fate in m.published()[0].problem
    assert [one.judgment.value for one in grid.accept("price", CITED).accepted] == [20]


def test_a_run_and_a_served_answer_say_so(m, fate):
    offers(m)
    m.define(FLOW)
    FATES[fate]()
    run = m.run("Read", {"doc": m.evidence["a"]})
    reply = answering.reply_of(run)
    assert (reply.status, fate in reply.warnings[0], fate in run.warnings[0]) == ("needs_review", True, True)
    assert answering.standing_of(m._engine, reply.judgment).status == "needs_review"


@pytest.mark.parametrize(
    "change", [lambda: os.rename("docs/a.txt", "docs/z.txt"), lambda: write("docs/a.txt", 10)], ids=["renamed", "saved"]
)
def test_a_file_that_says_the_same_marks_nothing(m, change):
    grid = offers(m)
    change()
    assert table(grid) == {"a": "10", "b": "20"}


def test_a_grid_over_a_list_follows_its_files(m):
    write("docs/a.txt", 10)
    grid = m.grid("g", over=m.evidence.load("docs"), ask=ASK)
    write("docs/a.txt", 999)
    assert grid.plan().ask == [("a", "price")]
    grid.update()
    assert table(grid) == {"a": "999"}


@pytest.mark.parametrize("name", ["x.csv", "x.html"])
@pytest.mark.parametrize("change", ["withdrawn", "corrected", "amended", "added", "renamed"])
def test_an_export_stays_named_until_it_is_written_again(m, name, change):
    grid = offers(m)

    def export():
        return grid.export(name) if name == "x.csv" else m.export_html(name, run=grid)

    def named():
        return [report["name"].partition(",")[0] for report in m.explore(grid)._data["reports"]]

    export()
    assert named() == []
    {
        "withdrawn": lambda: m.withdraw("a"),
        "corrected": lambda: m.correct(grid["a", "price"], 11),
        "amended": lambda: write("docs/a.txt", 999),
        "added": lambda: write("docs/c.txt", 30),
        "renamed": lambda: os.rename("docs/a.txt", "docs/z.txt"),
    }[change]()
    grid.update()
    assert named() == [name] and f"{name} is out of date" in repr(grid)
    export()
    assert named() == [] and name not in repr(grid)


def test_a_run_a_frame_a_query_and_a_repair_say_so(s, fate):
    offers(s)
    s.define(FLOW)
    run = s.run("Read", {"doc": s.evidence["a"]})

    def shown():
        tables = [s.sql("SELECT * FROM judgments"), s.judgments("needs_review"), s.repair()]
        return [f"file has {fate} for the source" in table._repr_html_() for table in tables]

    assert shown() == [False] * 3
    FATES[fate]()
    assert shown() == [True] * 3 and fate in repr(s.sql("FROM evidence")) and fate in repr(s.repair())
    assert "1 needs review" in repr(run) and list(run.judgments.df().status) == ["needs_review"]
