import re
from datetime import UTC, datetime, timedelta

import pytest

from axon_nb import AxonError, Policy, Session
from axon_nb.storage.rows import ReplyRow
from tests.storage.helpers import FLOWS, ROOT, contents, files, populate, python, statuses
from tests.support import Model, add


def test_statuses_equal_pythons_at_every_turn(s):
    s.define(FLOWS)
    quote, audit = add(s, quote="It costs 5 euros.", audit="All is well.")
    read, each = s.run("Read", {"doc": quote}), s.run("Each", {"docs": [quote, audit]})
    s.run("Use", {"note": read.result})
    pending = []
    history = []
    for turn in (
        lambda: s.confirm(each.judgments[0]),
        lambda: s.withdraw("quote"),
        lambda: pending.append(s.repair()),
        lambda: pending.pop().discard(),
        lambda: s.repair().apply(),
        lambda: s.restore("quote"),
        lambda: s.repair().apply(),
        lambda: s.correct("Price", {"euros_per_tonne": 6}),
        lambda: s.repair().apply(),
        lambda: s.reject("Whole"),
        lambda: s.confirm(s.runs()[-1].result),
        lambda: s.run("Read", {"doc": quote}),
    ):
        turn()
        history.append(statuses(s))
    assert history[1] == history[2] == history[3] and set(history[-1].values()) == {
        "current",
        "needs_review",
        "superseded",
    }
    s.close()
    with Session(s.path) as again:
        assert statuses(again) == history[-1]


def test_a_review_date_passes_with_no_new_row(s, monkeypatch):
    s.define(FLOWS)
    due = datetime.now().date() + timedelta(days=2)
    result = s.run("Use", {"note": "x"}).result
    s.accept(result, Policy("review", checks=[lambda judgment: True], review_by=due))
    assert statuses(s) == {result.id: "current"}
    monkeypatch.setattr("time.strftime", lambda *_: "2999-01-01")
    assert statuses(s) == {result.id: "needs_review"}


def test_the_views(s):
    s.define(FLOWS)
    [quote] = add(s, quote="Prix: 5 € or 7 euros.")
    run = s.run("Read", {"doc": quote})
    price, note = run.judgments
    assert s.sql("SELECT quote, how FROM citations WHERE judgment = ?", [price.id]).fetchall() == [("7 euros", "cited")]
    assert s.sql(
        "SELECT value ->> 'euros_per_tonne' FROM judgments WHERE step = $step", {"step": "Price"}
    ).fetchone() == ("7.0",)
    assert s.sql("SELECT prompt FROM replies ORDER BY time").fetchall() == [(price.prompt,), (note.prompt,)]
    assert set(s.sql("SELECT source, target, target_kind FROM edges WHERE kind = 'depends_on'")) == {
        (price.id, "quote", "evidence"),
        (note.id, price.id, "judgment"),
    }
    assert s.sql("SELECT started FROM runs").fetchone() == (run.started,)
    table = s.sql("SELECT name, '<b>' AS tag FROM evidence")
    assert table.df().to_dict("records") == [{"name": "quote", "tag": "<b>"}]
    assert "quote" in repr(table) and "&lt;b&gt;" in table._repr_html_()


WRITES = [
    "DELETE FROM log.events",
    "DROP VIEW runs",
    "CREATE TABLE mine AS SELECT 1",
    "SELECT 1; DELETE FROM log.events",
    "WITH gone AS (DELETE FROM log.events RETURNING id) FROM gone",
    "EXPLAIN ANALYZE DELETE FROM log.events",
    "COPY runs TO '{folder}/out.csv'",
    "EXPLAIN ANALYZE COPY runs TO '{folder}/out.csv'",
    "WITH x AS (COPY runs TO '{folder}/out.csv') FROM x",
    *(
        f"WITH x AS (COPY runs TO '{{store}}{ending}' (FORMAT csv, USE_TMP_FILE false)) FROM x"
        for ending in ("", ".wal", ".wal.checkpoint", ".wal.recovery")
    ),
    "EXPORT DATABASE '{folder}/dump'",
    "ATTACH '{folder}/other.duckdb'",
    "FROM enable_logging(storage = 'file', storage_path = '{folder}/logs')",
    "FROM enable_profiling(save_location = '{folder}/profile.json')",
    "FROM query('DELETE FROM log.events')",
    "SET enable_external_access = true",
    "PRAGMA enable_profiling",
    "",
]


def test_no_statement_writes(s):
    add(s, a="text")
    s.sql("SELECT 1")
    before = files(s.path.parent)
    for statement in WRITES:
        with pytest.raises(AxonError):
            s.sql(statement.format(folder=s.path.parent, store=s.path))
        assert files(s.path.parent) == before, statement
    assert len(s.sql("FROM events")) == 1


def test_what_reads_is_allowed_and_mistakes_are_plain(s):
    add(s, a="text")
    for query in ("DESCRIBE runs", "SHOW TABLES", "SUMMARIZE evidence", "PIVOT events ON kind", "EXPLAIN FROM runs;"):
        assert len(s.sql(query)) > 0
    for query, message in (("FROM run", "runs"), ("SELEC 1", "syntax"), ("SELECT ?", "param"), (None, "is text")):
        with pytest.raises(AxonError, match=message) as caught:
            s.sql(query)
        assert type(caught.value) is AxonError
    with pytest.raises(AxonError, match="no other file") as caught:
        s.sql("FROM read_csv(?)", [str(s.path.parent / "mine.csv")])


def test_odd_types(s):
    values = (
        "now(), [now()], '12:00:00+01'::TIMETZ, 'infinity'::TIMESTAMPTZ, uuid(), '101'::BIT, 1::VARIANT, 'a'::BLOB, "
        "1::HUGEINT << 100, 1.5::DECIMAL(38, 9), MAP {[1]: 2}, {'a': 1}, union_value(n := 2), 'nan'::DOUBLE, NULL"
    )
    for query in (f"SELECT {values}", "SELECT INTERVAL 100000000 YEAR, '9999-12-31 23:59:59-12'::TIMESTAMPTZ"):
        table = s.sql(query)
        assert len(table.df()) == 1 and repr(table) and table._repr_html_()
    assert len(s.sql("FROM test_all_types()")) == 3
    assert abs(s.sql("SELECT now()").fetchone()[0] - datetime.now(UTC)) < timedelta(hours=1)


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "No/Such_Zone"])
def test_times_are_right_in_any_zone(tmp_path, zone):
    code = """
import sys
from axon_nb import Session
s = Session(sys.argv[1])
s.evidence.add("a", text="text")
print(s.sql("SELECT now() - time < INTERVAL 1 HOUR AND time <= now(), time FROM evidence").fetchone()[0])
"""
    assert python(code, tmp_path / "axon.duckdb", before=("env", f"TZ={zone}")).lower() == "true\n"


def test_awkward_text_survives_the_journal_and_the_file(tmp_path):
    texts = ["nul\0byte", "null", 'quote " \\ \\u0000', "line\nbreak\r\u2028", "😀 汉字", "[1, 2]", "#id", " padded "]
    with Session(tmp_path / "it's [a] store.duckdb", Model(Letter=lambda request: request.prompt)) as s:
        s.define(FLOWS)
        values = [s.run("Use", {"note": text}).value for text in texts]
        s.run("Each", {"docs": add(s, **{'odd, "name" [1]': "x", "NULL": "y"})})
        s.run("Use", {"note": "half a pair \ud83d"})
        prompts = [run.prompts for run in s.runs()[:-1]]
    with Session(s.path) as s:
        assert [run.value for run in s.runs()[: len(texts)]] == values
        assert [run.prompts for run in s.runs()[:-1]] == prompts
        assert len(s.what_if('odd, "name" [1]').needs_review) == len(s.what_if("NULL").needs_review) == 2
        assert all(contents(s)[view] for view in ("runs", "judgments", "replies"))


def test_a_number_that_fits_no_column_does_not_block_the_fold(s):
    s._store.append([ReplyRow("r", 1, "", "k", "k", "m", False, ["=p"], "=r", "=a", None, 10**30, 2, float("nan"), 0)])
    assert s.sql("SELECT input_tokens, output_tokens, isnan(cost) FROM replies").fetchall() == [(None, 2, True)]


def test_a_large_text_is_stored_once(tmp_path):
    text = " ".join(f"Clause {n} binds the supplier." for n in range(2000))
    counts = []
    for kernel in range(2):
        with Session(tmp_path / "axon.duckdb", Model(Gist=text), notebook=str(kernel)) as s:
            s.define(FLOWS)
            s.run("Each", {"docs": add(s, a=text, b=text)}, fresh=True)
            for n in range(3):
                s.run("Use", {"note": text}, fresh=True)
                assert text in s.sql("SELECT prompt FROM replies ORDER BY time DESC").fetchone()[0]
                s.run("Each", {"docs": add(s, **{f"c{n}": text})}, fresh=True)
            tables = ("texts", "sources", "judgments", "nodes", "replies", "runs", "events")
            count = "SELECT count(*) FROM log.{} AS row WHERE row::VARCHAR LIKE '%Clause 1234 %'"
            copies = {table: s.sql(count.format(table)).fetchone()[0] for table in tables}
        # The text, the text as a JSON value, as a reply and as an argument, and the two lists that hold it.
        assert copies["texts"] <= 6 and sum(copies.values()) == copies["texts"]
        counts.append(copies)
    assert counts[0] == counts[1]


def test_the_documented_queries_run(s):
    populate(s)
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "store.md").read_text(), re.DOTALL)
    assert len(queries) >= 4
    for query in queries:
        assert len(s.sql(query)) > 0, query
