"""Tables and dataclasses come back from the store as themselves."""

import dataclasses
import datetime

import numpy
import pandas as pd
import pytest

from axon_nb import Session, agentic_function
from axon_nb.values import codec
from tests.support import Model, add

MIXED = pd.DataFrame(
    {
        "text": ["a", None],
        "number": [1, 2],
        "small": numpy.array([0.1, numpy.nan], dtype="float32"),
        "maybe": pd.array([1, None], dtype="Int64"),
        "flag": [True, False],
        "when": pd.to_datetime(["2026-01-02 03:04:05.000000006", None]),
        "zoned": pd.to_datetime(["2026-01-02", "2026-07-02"]).tz_localize("Europe/Paris"),
        "long": pd.to_timedelta(["1 day", None]),
        "kind": pd.Categorical(["low", None], ["low", "high"], ordered=True),
        "things": [[1, "x"], {"day": datetime.date(2026, 1, 2)}],
    }
)


@pytest.mark.parametrize(
    "table",
    [
        MIXED,
        MIXED.set_index("text"),
        MIXED.set_index(["number", "flag"]),
        MIXED.iloc[:0],
        MIXED[[]],
        MIXED[["number", "number"]],
        MIXED.groupby("flag").agg({"number": ["min", "max"]}),
        MIXED["kind"],
        pd.Series([1.5, 2], index=pd.date_range("2026-01-01", periods=2), name=("a", 1)),
    ],
)
def test_a_table_is_the_same_after_json(table):
    back = codec.decode(codec.encode(table), None)
    (pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal)(back, table)


def test_a_table_of_other_objects_is_only_described():
    assert codec.OPAQUE in codec.encode(pd.Series([object()]))


def test_a_model_reads_every_row_of_a_table():
    table = pd.DataFrame({"price": [840.0, None]}, index=["acme", "globex"])
    assert codec.as_text(table) == '{"acme": {"price": 840.0}, "globex": {"price": null}}'


def test_they_come_back_from_a_repair_and_after_a_restart(tmp_path):
    @dataclasses.dataclass
    class Sizes:
        table: pd.DataFrame

    @agentic_function
    def sizes(docs):
        return Sizes(pd.DataFrame({"name": [doc.name for doc in docs], "size": [len(doc.text) for doc in docs]}))

    @agentic_function
    def total(found):
        return found.table["size"].cumsum()

    with Session(tmp_path / "a.duckdb", Model()) as session:
        total(sizes(add(session, a="One.", b="Three.")))
        add(session, a="Eleven.")
        assert not session.repair().apply().skipped
    codec._classes.clear()
    with Session(tmp_path / "a.duckdb", Model()) as session:
        first, second = (run.value for run in session.runs())
        assert isinstance(first, Sizes) and first.table["name"].tolist() == ["a", "b"]
        pd.testing.assert_series_equal(second, pd.Series([7, 13], name="size"))
