"""Budgets, stops and failures, and the work that a grid can be given."""

import datetime
import enum
import threading
from dataclasses import dataclass
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from axon_nb import AxonError, Reply, Session, agentic_function, tool
from axon_nb.models import Answer
from tests.grids.reviewing import ASK, LAW, Clerk, contract, folder, table
from tests.support import add

READ = """
flow Read(doc: Document) {
    step Lines { apply: Find  given: doc  ask: "governing law" }
    step Law   { given: Lines.output  ask: "Which law governs?" }
    step Loud  { apply: Shout  given: Law.output }
    step Start { given: doc  ask: "What is the effective date?"  output: Date }
}
flow Conclude(rows: List<Json>) { step Overall { given: rows  ask: "Sum it up." } }
"""


@pytest.fixture
def fake():
    return Clerk()


def many(session, count):
    return add(session, **{f"d{n:02}": contract(f"Land{n}", f"20{n:02}-01-01") for n in range(count)})


def test_cells_run_at_once_up_to_the_limit():
    together, inside, peak = threading.Barrier(4, timeout=20), [], []

    def model(request):
        inside.append(1)
        peak.append(len(inside))
        together.wait()
        inside.pop()
        return Reply(abstain=True)

    with Session(":memory:", model, concurrency=4) as s:
        grid = s.grid("g", over=many(s, 6), ask=ASK)
        assert (set(grid.cells().outcome), max(peak)) == ({"insufficient"}, 4)


def test_a_budget_in_calls_stops_it_and_nothing_is_asked_twice(m, fake):
    grid = m.grid("g", over=many(m, 6), ask=ASK, max_calls=5)
    first = fake.asked()
    assert len(first) == 5 and "budget of 5 model calls" in repr(grid)
    assert list(grid.cells().outcome).count("completed") == 5
    assert grid.plan().model_calls == grid.update().model_calls == 7
    assert len({*first, *fake.asked()}) == 12 and grid.last_update.stopped is None
    assert len(m.runs()) == 6


class Priced:
    name = identity = "priced"

    def ask(self, request, on_text=None):
        return Answer(Reply("Ohio"), input_tokens=90, output_tokens=10, cost=0.25)


def test_a_budget_in_money_is_not_passed(m):
    done = m.grid("g", over=many(m, 9), ask={"law": LAW}, model=Priced(), max_cost=1.1).last_update
    assert (done.model_calls, done.tokens, done.cost) == (4, 400, 1.0) and "$1.1" in done.stopped


def test_a_budget_in_money_needs_a_price(m):
    done = m.grid("g", over=many(m, 3), ask=ASK, max_cost=1).last_update
    assert done.model_calls == 1 and "no price" in done.stopped


def test_it_stops_when_the_first_rows_all_fail_alike():
    clerk = Clerk(refuses={"all"})
    with Session(":memory:", clerk, concurrency=2) as s:
        with pytest.raises(AxonError, match="first 5 rows all failed in the same way:\nConnectionError: refused"):
            s.grid("g", over=many(s, 20), ask=ASK)
        assert len(clerk.asked()) == 10
        clerk.refuses = {f"d{n:02}" for n in range(5)}  # documents that always fail hold up no other
        assert s.grid("g").update().failed == 10
        assert list(s.grid("g").cells().outcome).count("completed") == 30


def test_one_column_that_always_fails_does_not_stop_it(m, fake):
    fake.refuses = {f"d{n:02}.law" for n in range(8)}
    assert m.grid("g", over=many(m, 8), ask=ASK).last_update.failed == 8


def test_an_interrupt_keeps_what_is_finished():
    class Interrupted(Clerk):
        def __call__(self, request):
            if self.stop and len(self.calls) == 3:
                raise KeyboardInterrupt
            return super().__call__(request)

    clerk = Interrupted()
    clerk.stop = True
    with Session(":memory:", clerk, concurrency=1) as s:
        with pytest.raises(KeyboardInterrupt):
            s.grid("g", over=many(s, 3), ask=ASK)
        grid, clerk.stop = s.grid("g"), False
        assert table(grid) == {"d00": "Land0 2000-01-01", "d01": "Land1 (pending)", "d02": "(pending) (pending)"}
        assert grid.update().model_calls == 3


def test_an_answer_to_an_old_question_is_not_shown_under_the_new_one(m):
    docs = many(m, 2)
    m.grid("g", over=docs, ask=ASK)
    grid = m.grid("g", over=docs, ask=ASK | {"law": "Whose law?"}, max_calls=0)
    assert table(grid) == {"d00": "(pending) 2000-01-01", "d01": "(pending) 2001-01-01"}
    with pytest.raises(AxonError, match="not been asked yet"):
        grid["d00", "law"]


def test_a_column_that_leaves_moves_no_other(m, fake):
    grid = m.grid("g", over=many(m, 2), ask=ASK)
    gone, kept = grid["d00", "law"], grid["d00", "start"]
    fake.asked()
    assert m.grid("g", ask={"start": ASK["start"]}, dry=True).plan().retire == [("d00", "law"), ("d01", "law")]
    assert gone.status == "current"
    m.grid("g", ask={"start": ASK["start"]})
    assert (fake.asked(), gone.status, grid["d00", "start"], grid.columns) == ([], "superseded", kept, ["start"])


def test_a_dry_grid_calls_and_records_nothing(s, fake, tmp_path):
    grid = s.grid("g", over=folder(tmp_path), ask=ASK, dry=True)
    assert grid.plan().model_calls == 6 and "6 cells to ask" in repr(grid)
    assert (fake.calls, s.grids(), s.evidence.names, s.runs()) == ([], [], [], [])


def test_it_follows_deleted_and_unreadable_files(s, tmp_path):
    contracts = folder(tmp_path)
    grid = s.grid("g", over=contracts, ask=ASK)
    (contracts / "birch.md").unlink()
    (contracts / "torn.pdf").write_bytes(b"%PDF-1.4 torn")
    folder(tmp_path, acme=contract("Peru"))
    assert "(changed: acme; new: torn; gone: birch)" in repr(grid)
    grid.update()
    assert grid.documents == ["acme", "cobalt"] and "torn.pdf" in repr(s.grid("g")) and not grid.notes
    contracts.rename(tmp_path / "elsewhere")
    with pytest.raises(AxonError, match="No file matches"):
        grid.update()
    assert grid.documents == ["acme", "cobalt"]


def test_a_rejected_answer_is_no_value(m):
    grid = m.grid("g", over=many(m, 1), ask=ASK)
    m.reject(grid["d00", "law"])
    assert grid.df().law.isna().all()
    grid.update()
    assert table(grid) == {"d00": "(insufficient) 2000-01-01"} and not grid.plan().rows


def test_a_corrected_error_is_not_asked_again(m, fake):
    fake.refuses = {"d00"}
    grid = m.grid("g", over=many(m, 1), ask=ASK)
    m.correct(grid["d00", "law"], "Peru")
    fake.refuses, fake.calls = set(), []
    grid.update()
    assert (fake.asked(), table(grid)) == (["d00.start"], {"d00": "Peru* 2000-01-01"})


@pytest.fixture
def reviewed(m):
    shouted = []

    @tool
    def Shout(text: str) -> str:
        shouted.append(text)
        return text.upper()

    m.define(READ)
    m.shouted = shouted
    return lambda: m.grid("g", over=many(m, 3), flow="Read", summary="Conclude")


def test_a_flows_steps_are_its_columns_and_fail_one_by_one(m, fake, reviewed):
    fake.refuses = {"d01.Law", "d02.Start"}
    grid = reviewed()
    assert table(grid) == {
        "d00": "Land0 LAND0 2000-01-01",
        "d01": "(error) (error) 2001-01-01",
        "d02": "Land2 LAND2 (error)",
    }
    assert "d00" in grid.summary.value and "d01" not in grid.summary.value
    assert "Summary of the 1 finished rows of 3" in repr(grid)
    fake.refuses, fake.calls, m.shouted[:] = set(), [], []
    assert grid.plan().model_calls == grid.update().model_calls == 3
    assert (fake.asked(), m.shouted) == ([".Overall", "d01.Law", "d02.Start"], ["Land1"])
    assert grid["d00", "Lines"].kind == "quote"


def test_the_summary_follows_its_rows(m, fake, reviewed):
    grid = reviewed()
    m.correct(grid["d00", "Law"], "Peru")
    assert grid.summary.status == "needs_review"
    grid.update()
    assert "- Law: Peru\n- Loud: PERU" in grid.summary.value and grid.summary.status == "current"

    for column in grid.columns:  # the row leaves all the same, so the preview must reach the summary
        m.confirm(grid["d01", column])
    assert grid.summary in m.what_if("d01").needs_review


def test_a_repair_gives_the_grid_that_an_update_would(m, fake, reviewed):
    grid = reviewed()
    m.withdraw("d01")
    m.repair().apply()
    repaired = table(grid), grid.summary.value
    assert list(repaired[0]) == ["d00", "d02"] and "d01" not in repaired[1]
    assert grid.update().model_calls == 0
    assert (table(grid), grid.summary.value) == repaired and not m.judgments("needs_review")


def test_a_summary_that_lacks_a_row_is_not_left_standing(m, reviewed):
    grid = reviewed()
    old = grid.summary
    m.grid("g", over=many(m, 4), max_calls=2)
    assert (grid.summary, old.status) == (None, "superseded")


def test_a_functions_calls_are_its_columns(m, fake):
    @agentic_function
    def law(doc, runtime):
        return runtime.exec([doc, "Which law governs?"])

    @agentic_function
    def start(doc, runtime):
        return runtime.exec([doc, "What is the effective date?"])

    @agentic_function
    def read(doc):
        return [law(doc), start(doc)]

    @agentic_function
    def count(rows):
        return [row["law"] for row in rows]

    fake.refuses = {"d01.law"}
    docs = many(m, 2)
    grid = m.grid("g", over=docs, flow=read, summary=count)
    assert table(grid) == {"d00": "Land0 2000-01-01", "d01": "(error) (error)"}
    assert grid["d01", "law"].outcome == "error"
    fake.refuses, fake.calls = set(), []
    grid.update()
    assert (fake.asked(), grid.summary.value) == (["d01.law", "d01.start"], ["Land0", "Land1"])
    assert not m.what_if("d00").untracked
    assert list(m.grid("one", over=docs, flow=law).df().law) == ["Land0", "Land1"]


class Stance(enum.Enum):
    YES = "mutual"
    NO = "one-way"


@dataclass
class Fee:
    amount: float
    currency: Literal["EUR", "USD"] | None


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (int, "3", 3),
        (float, 840, 840.0),
        (bool, True, True),
        (datetime.date, "May 20, 2014", "2014-05-20"),
        (list[str], ["a", "b"], ["a", "b"]),
        (Stance, "Mutual.", "mutual"),
        ('"yes" | "no"', "no", "no"),
        ("List<Size>", ["big"], ["big"]),
        (Fee, {"amount": 2, "currency": "EUR"}, {"amount": 2.0, "currency": "EUR"}),
    ],
)
def test_types(m, kind, reply, value):
    m.define('type Size = "big" | "small"')
    grid = m.grid("my grid", many(m, 1), {"Fee (net) 2": ('Say "it" in $US {now}\\', kind)}, model=lambda _: reply)
    found = grid.df().iloc[0, 0]
    assert (dict(found) if isinstance(found, BaseModel) else found) == value
    assert grid["d00", "Fee (net) 2"].prompt.endswith('Say "it" in $US {now}\\')


class Bounded(BaseModel):
    share: float = Field(le=1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ask": None}, "either questions"),
        ({"flow": "Read"}, "not both"),
        ({"ask": ["law"]}, "maps each column"),
        ({"ask": {"law": ""}}, "needs a question"),
        ({"ask": {"law": ("When?", "Dat")}}, "Did you mean 'Date'"),
        ({"ask": {"law": ("When?", dict)}}, "no type of an answer"),
        ({"ask": {"law": ("How much?", Bounded)}}, "constraints"),
        ({"ask": {"document": "Which?"}}, "another name"),
        ({"over": []}, "no document"),
        ({"over": [3]}, "a folder, a glob"),
        ({"over": "nowhere/"}, "No file matches"),
        ({"k": 0}, "from 1 up"),
        ({"max_calls": -1}, "from 0 up"),
        ({"ask": None, "flow": "Many"}, "takes one document"),
        ({"ask": None, "flow": "Raed"}, "No flow is called"),
        ({"summary": "One"}, "list of rows"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(m, given, message):
    m.define('flow Many(docs: List<Document>) { step A { ask: "a" } }  flow One(d: Document) { step A { ask: "a" } }')
    with pytest.raises(AxonError, match=message):
        m.grid("g", **{"over": many(m, 1), "ask": ASK} | given)
    assert (m.grids(), m.runs()) == ([], [])


def test_a_retired_run_stays_retired_through_sql_and_a_prune(s):
    s.define('flow F(doc: Document) { step Law { ask: "Which law?" } }  flow G(x: Any) { step Next { ask: "So?" } }')
    [doc] = many(s, 1)
    s.run("F", {"doc": doc})
    first = s.run("F", {"doc": doc}, fresh=True)
    second = s.run("G", {"x": first.result})
    s.retire(first)
    assert (first.superseded, first.result.status, second.result.status) == (True, "superseded", "needs_review")
    assert s.sql("SELECT status FROM judgments WHERE step = 'Law'").fetchall() == [("superseded",)]
    s.repair().apply()
    second = second.latest
    assert second.status == "insufficient"
    s.prune()
    assert s.runs() == [second] and not s.judgments("needs_review")


def test_an_edit_that_no_cell_read_asks_nothing_and_keeps_every_id(s, fake, tmp_path):
    text = contract("Ohio", "2020-01-05") + "\n\n" + "Pallets are stacked in the yard behind the gate. " * 12
    contracts = folder(tmp_path, acme=f"{text}\n\nThe gate is green.")
    s.define('flow Conclude(rows: List<String>) { step Overall { ask: "Sum it up." } }')
    grid = s.grid("g", over=contracts, ask={"law": LAW}, summary="Conclude", k=1)
    before = grid["acme", "law"], grid.summary
    assert "acme:\n- law: Ohio" in grid.summary.value
    folder(tmp_path, acme=f"{text}\n\nThe gate is blue.")
    assert (grid.update().model_calls, (grid["acme", "law"], grid.summary)) == (0, before)
    assert s.evidence["acme"].version == 2 and not s.judgments("needs_review")


def test_a_correction_waits_for_a_second_look_and_can_be_taken_back(s, tmp_path):
    grid = s.grid("g", over=folder(tmp_path, acme=contract("Ohio")), ask={"law": LAW})
    s.correct(grid["acme", "law"], "Iowa", quote="the law of Ohio")
    assert "law of Ohio" in grid.cells().quote[0]
    folder(tmp_path, acme=contract("Peru"))
    grid.update()
    assert table(grid) == {"acme": "Iowa*!"} and not grid.plan().rows
    s.retract(grid["acme", "law"])
    grid.update()
    assert table(grid) == {"acme": "Peru"} and not grid.plan().rows


def test_twins_and_odd_names_keep_their_own_corrections(m):
    names = ["north/a", "south/a", "a [v2]", "a,b"]
    grid = m.grid("g", over=add(m, **dict.fromkeys(names, contract("Ohio"))), ask={"law": LAW})
    assert [judgment.label for judgment in grid.column("law")] == [f"law [{name}]" for name in names]
    m.correct(grid["north/a", "law"], "Iowa")
    m.correct(grid["a [v2]", "law"], "Peru")
    m.grid("g", model=Clerk("other"))
    assert list(table(grid).values()) == ["Iowa*", "Ohio", "Peru*", "Ohio"]


def test_after_a_restart_only_the_failed_cell_is_asked_of_a_nameless_model(tmp_path):
    clerk = Clerk(refuses={"d00.law"})
    with Session(tmp_path / "axon.duckdb", lambda request: clerk(request)) as s:
        s.grid("g", over=many(s, 2), ask=ASK)
    clerk = Clerk()
    with Session(tmp_path / "axon.duckdb", lambda request: clerk(request)) as s:
        s.grid("g").update()
    assert clerk.asked() == ["d00.law"]


def test_a_rehearsal_reaches_the_summary_and_pays_for_the_update(m, reviewed):
    grid = reviewed()
    [tried] = [change.new for change in m.what_if("d01").rehearse().changes if change.step == "Overall"]
    assert "d01" in grid.summary.value and "d01" not in tried.value
    m.withdraw("d01")
    assert (grid.update().model_calls, grid.summary.value) == (0, tried.value)


def test_a_grid_whose_last_row_has_left(m, reviewed, tmp_path):
    grid = reviewed()
    for name in grid.documents:
        m.withdraw(name)
    grid.update()
    assert (grid.df().shape, len(grid.cells()), grid.summary, m.runs()) == ((0, 3), 0, None, [])
    assert not grid.plan().due and "0 documents" in repr(m.explore(grid)) + repr(grid)
    grid.export(tmp_path / "empty.xlsx")
