"""The verdicts in a store of format 1. tests/fixtures/make_verdicts.py says what it holds."""

import gzip
from pathlib import Path

from axon_nb import Session
from tests.fixtures import make_verdicts
from tests.fixtures.make_verdicts import FLOWS, PRICES, reader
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
