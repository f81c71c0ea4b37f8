"""The format is a contract: stores that exist must go on opening."""

import json
import re
import shutil
from unittest.mock import patch

import pytest

from axon_nb import Session
from axon_nb.errors import StoreError
from axon_nb.storage import rows, schema
from benchmarks.kills import next_format
from tests.fixtures.make_store import HERE, summary, summary_of_format_2, summary_of_format_3
from tests.storage.helpers import ROOT, VIEWS, contents, outline, statuses
from tests.support import Model, add


@pytest.fixture
def old(tmp_path):
    return shutil.copyfile(HERE / "format-1.duckdb", tmp_path / "axon.duckdb")


def noted(format):
    """What was noted of a fixture. Before format 3, a confirmation outlived a later withdrawal, and now it does not."""
    then = json.loads((HERE / f"format-{format}.json").read_text())
    if format < 3:
        gist, whole = "e1c37db58c6ef0cc", "f8a751fa038883fd"
        then["judgments"][gist][2] = then["judgments"][whole][2] = "needs_review"
        then["without quote"].remove(whole)
    return then


def test_a_store_of_format_1_opens_shows_and_repairs(old):
    with Session(old, Model()) as s:
        assert summary(s) == noted(1)
        assert set(statuses(s).values()) == {"current", "needs_review", "superseded"}
        assert all(contents(s).values()) and all(repr(s.why(judgment)) for judgment in s.judgments())
        assert not re.search(r"/(tmp|home|Users|root|work)/", repr(contents(s)))
        revision = s.repair().apply()
        assert outline.__name__ in [run.flow for run in revision.runs] and not s.judgments("needs_review")


@pytest.mark.parametrize("format", [2, 3])
def test_a_store_of_a_later_format_opens_shows_and_repairs(tmp_path, format):
    with Session(shutil.copyfile(HERE / f"format-{format}.duckdb", tmp_path / "axon.duckdb"), Model()) as s:
        assert summary(s) | summary_of_format_2(s) | (summary_of_format_3(s) if format >= 3 else {}) == noted(format)
        assert set(statuses(s).values()) == {"current", "needs_review", "superseded"}
        assert all(contents(s).values()) and all(repr(s.why(judgment)) for judgment in s.judgments())
        assert not re.search(r"/(tmp|home|Users|root|work)/", repr(contents(s)))
        assert s.repair().apply().runs


def test_the_fixture_of_the_present_format_has_its_views(tmp_path, s):
    """Fails if a migration was edited after its fixture was made. Once released, it must never be."""
    views = "SELECT view_name, sql FROM duckdb_views() WHERE NOT internal ORDER BY 1"
    with Session(shutil.copyfile(HERE / f"format-{rows.FORMAT}.duckdb", tmp_path / "fixture.duckdb")) as fixture:
        assert fixture.sql(views).fetchall() == s.sql(views).fetchall()


def test_the_schema_is_pinned(s):
    """A change here needs a new migration. Then update the file from what this query gives."""
    described = s.sql("""
        SELECT schema_name || '.' || table_name || ': '
            || string_agg(column_name || ' ' || data_type, ', ' ORDER BY column_index)
        FROM duckdb_columns() WHERE database_name = 'store' AND NOT internal GROUP BY schema_name, table_name ORDER BY 1
    """)
    assert [line for (line,) in described] == (HERE / "schema.txt").read_text().splitlines()
    assert len(schema.migrations()) == rows.FORMAT
    for table, row in rows.TYPES.items():
        assert s.sql(f"FROM log.{table}").columns == [*row._fields, "batch"]


def test_every_column_and_kind_of_event_is_documented(s):
    page = (ROOT / "docs" / "store.md").read_text()
    for view in VIEWS:
        [line] = re.findall(rf"^\| `{view}` \|.*", page, re.MULTILINE)
        assert [column for column in s.sql(f"FROM {view}").columns if f"`{column}`" not in line] == []
    source = "".join(path.read_text() for path in (ROOT / "axon_nb").rglob("*.py"))
    assert [kind for kind in re.findall(r'\.event\(\s*"(\w+)"', source) if f"`{kind}`" not in page] == []


def test_a_later_migration_runs_once_and_keeps_every_row(old):
    with Session(old) as earlier:
        add(earlier, late="only in the journal")
        before = summary(earlier)
        for _ in range(2):
            with next_format(), Session(old) as s:
                assert summary(s) == before and len(s.sql("FROM steps")) == len(s.sql("FROM nodes"))
                assert s.sql("SELECT number FROM log.migrations").fetchall() == [
                    (n + 1,) for n in range(rows.FORMAT + 1)
                ]
        assert not old.with_suffix(".duckdb.wal").exists()
        with pytest.raises(StoreError, match="newer axon-nb"):
            earlier.runs()
        with pytest.raises(StoreError, match="newer axon-nb"):
            earlier.close()


def test_a_migration_that_fails_leaves_the_store_as_it_was(old):
    before = old.read_bytes()
    scripts = [*schema.migrations(), "DELETE FROM log.events", "ALTER TABLE log.nothing ADD COLUMN x INTEGER"]
    with patch.object(schema, "migrations", return_value=scripts), pytest.raises(StoreError, match="nothing"):
        Session(old)
    assert old.read_bytes() == before
    with Session(old) as s:
        assert s.evidence.withdrawn == {"audit": "forged"}
