"""A sheet is sent once and then as patches. Whatever happens, they add up to the sheet that a newcomer would get."""

import json
import random
from contextlib import suppress

import pytest

from axon_nb import AxonError, Session
from axon_nb.grids import documents
from axon_nb.widgets import stage as module
from tests.grids.reviewing import ASK, Clerk, contract, folder
from tests.widgets.test_explorer import ask, scene

SUMMARY = 'flow Conclude(rows: List<Json>) { step Overall { ask: "Sum it up." } }'


class Browser:
    def __init__(self, explorer):
        self.explorer, self.stamp, self.sent = explorer, 0, []
        self.catch_up()

    def catch_up(self):
        sheet = ask(self.explorer, "sheet", name="ndas", since=self.stamp)
        if "shape" in sheet:
            self.shape, self.cells = sheet["shape"], {}
        width = len(self.shape["columns"])
        self.sent = sheet.get("rows", range(self.shape["size"]))
        for at, id in enumerate(sheet["ids"]):
            marks = sheet["people"].get(str(at)), sheet["remarks"].get(str(at)), id in sheet["flagged"]
            self.cells[self.sent[at // width], at % width] = id, sheet["texts"][at], sheet["kinds"][at], *marks
        summary = sheet["summary"]
        self.stamp, self.rest = sheet["stamp"], (summary, summary["id"] in sheet["flagged"], sheet["withdrawn"])

    def sees(self):
        return self.shape, self.cells, self.rest


@pytest.fixture
def reviewing(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "FEW_CELLS", 0)
    clerk = Clerk(refuses={"cobalt.law"})
    with Session(tmp_path / "axon.duckdb", clerk) as s:
        s.define(SUMMARY)
        yield s, s.grid("ndas", over=folder(tmp_path), ask=ASK, summary="Conclude"), clerk


@pytest.mark.parametrize("seed", range(4))
def test_the_patches_add_up_to_a_fresh_sheet(reviewing, tmp_path, monkeypatch, seed):
    (s, grid, clerk), dice = reviewing, random.Random(seed)
    browser = Browser(s.explore(grid))

    def cell():
        return grid[dice.choice(grid.documents or [""]), "law"]

    def file():
        return dice.choice(sorted((tmp_path / "contracts").iterdir()))

    moves = [
        lambda: s.confirm(cell()),
        lambda: s.correct(cell(), dice.choice(["Iowa", "Peru", None])),
        lambda: s.correct(cell(), "Utah"),
        lambda: s.reject(cell()),
        lambda: s.retract(cell()),
        lambda: s.retract(cell()),
        lambda: s.withdraw(file().stem),
        lambda: s.restore(dice.choice([*s.evidence.withdrawn, "acme"])),
        lambda: s.repair().apply(),
        lambda: file().write_text(contract(dice.choice(["Chad", "Mali"]), f"20{dice.randrange(10, 99)}-01-01")),
        lambda: file().rename(tmp_path / f"contracts/n{dice.randrange(10**6)}.md"),
        lambda: (clerk.refuses.clear(), grid.update()),
        grid.update,
    ]
    for _ in range(40):
        with suppress(AxonError):
            dice.choice(moves)()
        if dice.random() < 0.7:
            browser.explorer._look_at_files()
            browser.catch_up()
            fresh = s.explore(grid)
            assert browser.sees() == Browser(fresh).sees()
            fresh.close()
        quick = grid.notes
        with monkeypatch.context() as surveying:
            surveying.setattr(documents, "_is_as_listed", lambda *_: False)
            assert quick == grid.notes


def test_a_verdict_or_a_withdrawal_sends_its_row_and_builds_no_graph(reviewing):
    s, grid, _ = reviewing
    explorer = s.explore(grid)
    assert scene(explorer)["sheet"]["texts"][:2] == ["England", "2020-01-05"]
    ask(explorer, "confirm", id=grid["birch", "law"].id, reason="")
    assert scene(explorer)["sheet"]["rows"] == [1]
    ask(explorer, "withdraw", sources=["acme"], reason="")
    assert scene(explorer)["sheet"]["rows"] == [0] and not explorer._outline.items
    assert {link["label"] for link in ask(explorer, "detail", id="@acme")["usedBy"]} == {"law [acme]", "start [acme]"}

    ask(explorer, "front", view="1", grid=False)
    assert "England" in json.dumps(scene(explorer)["view"])


def test_a_new_file_is_noted_without_any_event(reviewing, tmp_path):
    s, grid, _ = reviewing
    explorer = s.explore(grid)
    folder(tmp_path, dover=contract("Peru"))
    repr(explorer)
    assert scene(explorer)["sheet"]["notes"] == ["Its folder differs since the last update (new: dover)."]


def test_a_cells_detail_is_the_same_without_the_outline(reviewing, monkeypatch):
    s, grid, _ = reviewing
    ids = [s.correct(grid["acme", "law"], "Wales").id, grid["birch", "start"].id, grid["cobalt", "law"].id, "@birch"]
    large = [ask(s.explore(grid), "detail", id=id) for id in ids]
    monkeypatch.setattr(module, "FEW_CELLS", 600)
    assert large == [ask(s.explore(grid), "detail", id=id) for id in ids]
