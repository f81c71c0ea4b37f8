import duckdb
import pytest

from axon_nb import AxonError, Session
from benchmarks.kills import next_format
from tests.storage.helpers import FLOWS, VIEWS, contents, populate, statuses
from tests.support import Model, add

TABLES = ("texts", "sources", "judgments", "nodes", "replies", "runs", "events")


def rows(s):
    return {table: s.sql(f"SELECT * EXCLUDE (batch) FROM log.{table}").fetchall() for table in TABLES}


@pytest.fixture
def empty(tmp_path):
    with Session(tmp_path / "new" / "axon.duckdb", Model()) as session:
        yield session


def test_a_round_trip_loses_nothing(s, empty, tmp_path):
    populate(s)
    folder = s.export_parquet(tmp_path / "it's [an] export" / "batch=1")
    with Session(empty.path) as other:
        empty.import_parquet(folder)
        assert statuses(other) == statuses(s)
    assert rows(empty) == rows(s) and contents(empty) == contents(s)
    assert all(rows(s).values())
    empty.define(FLOWS)
    assert empty.run("Read", {"doc": empty.evidence["quote"]}).model_calls == 0
    assert empty.repair().apply().runs and not empty.judgments("needs_review")


def test_other_programs_can_read_the_views(s, tmp_path):
    populate(s)
    folder = s.export_parquet(tmp_path / "export")
    assert {path.stem for path in folder.glob("*.parquet")} == set(VIEWS)
    with duckdb.connect() as db:
        assert dict(db.execute(f"SELECT id, status FROM '{folder}/judgments.parquet'").fetchall()) == statuses(s)


def test_an_older_export_is_migrated(s, tmp_path):
    add(s, a="text")
    folder = s.export_parquet(tmp_path / "export")
    with next_format(), Session(tmp_path / "new.duckdb") as new:
        new.import_parquet(folder)
        assert new.evidence["a"].text == "text" and new.sql("FROM steps").fetchall() == []
        newer = new.export_parquet(tmp_path / "newer")
    with Session(tmp_path / "old.duckdb") as old, pytest.raises(AxonError, match="newer axon-nb"):
        old.import_parquet(newer)


def test_what_is_refused_changes_nothing(s, empty, tmp_path):
    add(s, a="text")
    folder = s.export_parquet(tmp_path / "export")
    for action, message in (
        (lambda: s.export_parquet(folder), "in the way"),
        (lambda: s.export_parquet(s.path), "in the way"),
        (lambda: s.export_parquet(s.path / "inside"), "Cannot write"),
        (lambda: s.import_parquet(folder), "not empty"),
        (lambda: empty.import_parquet(tmp_path), "not an export"),
        (lambda: (folder / "log" / "texts.parquet").write_text("junk") and empty.import_parquet(folder), "as it was"),
        (lambda: (folder / "log" / "texts.parquet").unlink() or empty.import_parquet(folder), "as it was"),
    ):
        with pytest.raises(AxonError, match=message):
            action()
    assert s.evidence.names == ["a"] and not any(rows(empty).values())
    assert not list(tmp_path.glob(".*"))
