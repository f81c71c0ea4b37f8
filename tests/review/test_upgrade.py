"""The verdicts in stores of formats 1 and 2. make_verdicts.py and make_grid.py in tests/fixtures say what they hold."""

import gzip
from pathlib import Path

import pytest

from axon_nb import Session
from tests.fixtures import make_grid, make_verdicts
from tests.fixtures.make_verdicts import FLOWS, PRICES, reader
from tests.grids.reviewing import table
from tests.support import labels


def test_its_verdicts_keep_their_places_and_a_copy_under_another_source_is_mended(tmp_path):
    store = tmp_path / "axon.duckdb"
    fixture = Path(make_verdicts.__file__).with_name("format-1-verdicts.duckdb.gz")
    store.write_bytes(gzip.decompress(fixture.read_bytes()))
    for _ in range(2):
        with Session(store, reader) as s:
            assert labels(s.judgments("needs_review")) == ["Each", "Price [like rejected]", "Price [twin]"]
            assert "another source with the same prompt" in repr(s.why("Price [twin]"))
            assert [row[4] for row in s.verdicts().fetchall()] == ["in use"] * 5
            assert s.sql("SELECT count(*) FROM events WHERE kind = 'carried'").fetchall() == [(3,)]
    with Session(store, reader, notebook="fixture.ipynb") as s:
        [each] = s.repair().apply().runs
        assert each.value == [1000, 840, None, 2, 300, 1]
        s.define(FLOWS)
        docs = [s.evidence[name] for name in PRICES]
        assert s.run("Each", {"docs": docs}, model=lambda request: 5).value == [1000, 5, 5, 2, 300, 5]
        assert not s.judgments("needs_review")
        # Passages of several sources now carry their names, so that question has changed.
        pooled = s.run("Pool", {"docs": docs[2:4]})
        assert (pooled.value, pooled.result.status) == (7, "needs_review")
        s.retract(each.judgments[1])
        assert s.repair().apply().runs[0].value[0] == 840


CELLS = {
    "confirmed": "20 2023-05-01",
    "corrected": "11* 2023-05-01",
    "quoted": "45* 2023-05-01",
    "rejected": "(insufficient) 2023-05-01",
    "silent": "(insufficient)* 2023-05-01",
    "slip": "60 2023-06-31*",
}


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_grid.write_documents()
    fixture = Path(make_grid.__file__).with_name("format-2-grid.duckdb.gz")
    Path("axon.duckdb").write_bytes(gzip.decompress(fixture.read_bytes()))
    with Session("axon.duckdb", make_grid.reader) as session:
        yield session


def test_a_stored_confirmation_does_not_cover_a_later_withdrawal(released):
    grid = released.grid("g")
    assert table(grid) == CELLS | {"forged": "70! 2023-05-01!"}
    assert grid.export("review.xlsx").outcome == "committed"  # although one of its days is none
    assert (grid.update().model_calls, table(grid)) == (0, CELLS)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_grid_that_is_defined_again_reads_whole_documents_and_keeps_every_verdict(released, renamed):
    s = released
    assert "Clause 8" not in s.grid("g")["slip", "price"].prompt
    if renamed:
        Path("docs/corrected.md").rename("docs/corrected again.md")
    grid = s.grid("g", over="docs", ask=make_grid.ASK)
    assert all(f"Clause {number}" in grid["slip", "price"].prompt for number in range(1, 9))
    assert {name.split()[0]: cells for name, cells in table(grid).items()} == CELLS
    assert [row[4] for row in s.verdicts().fetchall() if "forged" not in row[0]] == ["in use"] * 6
    assert repr(grid).count("✓") == 1 and not grid.plan().due


def test_a_plan_counts_the_cells_whose_prompts_have_changed_with_the_release(released):
    grid = released.grid("g")
    grid.update()
    released.reject(grid["confirmed", "start"])
    planned = grid.plan().model_calls
    assert planned == grid.update().model_calls == 2
    released.reject(grid["confirmed", "price"])
    assert grid.plan().model_calls == 1
