"""One grid through all that happens to a review, with the exact calls and the table after each event."""

import subprocess
import sys

from axon_nb import Session
from tests.grids.reviewing import ASK, Clerk, contract, folder, table

KILLED = """
import os, sys
from axon_nb import Session
from tests.grids.reviewing import Clerk

class Dying(Clerk):
    def __call__(self, request):
        if len(self.calls) == 3:
            os._exit(9)
        return super().__call__(request)

Session(sys.argv[1], Dying("third"), concurrency=1).grid("ndas", model=Dying("third"))
"""


def answers(s):
    """The judgments of the whole store that count and are no Find's."""
    counted = [*s.judgments("current"), *s.judgments("needs_review")]
    return {j.id for j in counted if j.kind != "quote"}


def test_a_grid_through_its_life(tmp_path):
    contracts, clerk, store = folder(tmp_path), Clerk(refuses={"cobalt.law"}), tmp_path / "axon.duckdb"
    s = Session(store, clerk)

    def check(calls, rows):
        assert clerk.asked() == calls
        assert table(grid) == rows
        assert answers(s) == set(grid.cells().judgment)  # nothing else stands for a cell

    def update(calls, rows):
        planned = grid.plan().model_calls
        assert grid.update().model_calls == len(calls) <= planned
        check(calls, rows)
        return planned

    # A failure.
    grid = s.grid("ndas", over=contracts, ask=ASK)
    rows = {"acme": "England 2020-01-05", "birch": "Ohio (insufficient)", "cobalt": "(error) 2021-03-09"}
    check(["acme.law", "acme.start", "birch.law", "birch.start", "cobalt.law", "cobalt.start"], rows)
    assert grid.cells().note[4] == "ConnectionError: refused"
    assert grid["acme", "law"].label == "law [acme]"
    clerk.refuses.clear()
    assert grid.plan().ask == [("cobalt", "law")]
    rows["cobalt"] = "Spain 2021-03-09"
    assert update(["cobalt.law"], rows) == 1
    assert update([], rows) == 0

    # A correction.
    s.correct(grid["birch", "law"], "Iowa")
    rows["birch"] = "Iowa* (insufficient)"
    check([], rows)
    assert update([], rows) == 0

    # An amended file.
    others = grid["cobalt", "law"], grid["cobalt", "start"]
    folder(tmp_path, acme=contract("Wales", "2020-02-06"))
    rows["acme"] = "Wales 2020-02-06"
    assert update(["acme.law", "acme.start"], rows) == 2
    assert [(c.old.value, c.new.value) for c in grid.last_update.changes] == [
        ("England", "Wales"),
        ("2020-01-05", "2020-02-06"),
    ]

    # A new one.
    folder(tmp_path, delta=contract("Peru", "2022-07-01"))
    rows["delta"] = "Peru 2022-07-01"
    assert update(["delta.law", "delta.start"], rows) == 2
    assert (grid["cobalt", "law"], grid["cobalt", "start"]) == others

    # A withdrawal.
    s.withdraw("cobalt")
    check([], rows | {"cobalt": "Spain! 2021-03-09!"})
    assert grid.plan().retire == [("cobalt", "law"), ("cobalt", "start")]
    del rows["cobalt"]
    assert update([], rows) == 0
    assert others[0].status == "superseded"

    # A reworded question.
    old, kept = grid["acme", "start"], grid["acme", "law"]
    grid = s.grid("ndas", over=contracts, ask=ASK | {"start": ("On what date is this agreement effective?", "Date")})
    check(["acme.start", "birch.start", "delta.start"], rows)
    assert (old.status, grid["acme", "law"], kept.status) == ("superseded", kept, "current")

    # Another model, which is not asked what a person has settled.
    clerk = Clerk("second")
    grid = s.grid("ndas", model=clerk)
    check(["acme.law", "acme.start", "birch.start", "delta.law", "delta.start"], rows)
    s.close()

    # A kill, three replies into a change to a third model, and a restart.
    assert subprocess.run([sys.executable, "-c", KILLED, store]).returncode == 9
    clerk = Clerk("third")
    s = Session(store, clerk)
    grid = s.grid("ndas")
    assert table(grid) == rows | {"delta": "(pending) (pending)"}
    assert update(["delta.law", "delta.start"], rows) == 2

    # The withdrawn source comes back.
    s.restore("cobalt")
    update(["cobalt.law", "cobalt.start"], rows | {"cobalt": "Spain 2021-03-09"})
    assert s.sql("SELECT count(*) FROM runs WHERE superseded_by IS NULL").fetchone() == (4,)
    s.close()
