"""Cells that are run out of order, twice, halfway, and after a restart; and scripts."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from axon_nb import Insufficient, Session, agentic_function
from axon_nb.dataflow.evaluator import Evaluator
from tests.dataflow.notebooks import PRELUDE, Model, add, compare, notebook, prompts, run_cells


def flagged(session, source):
    return sorted(run.flow for run in session.runs() if run.result in session.what_if(source).needs_review)


def test_a_variable_that_is_bound_anew_forgets_where_it_came_from(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, "note = summary(docs[0])", "note = 'My own words'", "report(note)")
        assert flagged(session, "a") == ["summary"]


def test_a_cell_that_fails_keeps_what_it_got_to_and_no_more(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, "late = summary(docs[1])")
        with pytest.raises(ZeroDivisionError):
            run_cells(shell, "early = summary(docs[0]).upper()\n1 / 0\nlate = 'never'")
        run_cells(shell, "report(early + late)")
        assert flagged(session, "a") == flagged(session, "b") == ["report", "summary"]


@pytest.mark.parametrize("first", ["note = summary(docs[0])", "note = price(docs[1]) and summary(docs[0])"])
def test_a_call_that_its_own_result_decides_to_make_again_takes_its_own_place(shell, first):
    with notebook(shell) as (session, _):
        run_cells(shell, first)
        earlier, reached = session.runs()[-1], flagged(session, "b")
        for _ in range(2):
            run_cells(shell, "if len(note) < 1000:\n    note = summary(docs[0])")
        assert earlier.superseded and [run.flow for run in session.runs()].count("summary") == 1
        assert not session.judgments("needs_review")
        assert flagged(session, "a") == ["summary"] and flagged(session, "b") == reached


def test_what_a_caller_without_source_passed_in_rests_on_all_that_python_was_handed(shell):
    with notebook(shell) as (session, _):
        helper = "def work(text):\n    summary(docs[1])\n    report(text)"
        run_cells(shell, helper, "note = summary(docs[0])", "exec('work(note.upper())')")
        assert flagged(session, "a") == ["report", "summary", "summary"]
        assert flagged(session, "b") == ["report", "summary"]


def test_a_timed_cell_is_followed_like_any_other(shell):
    cells = ["%%time\nnotes = [summary(doc) for doc in docs]\nreport(notes[0].upper())", "report(notes)"]
    assert compare(shell, cells, "c", 1000).skipped == 1
    assert compare(shell, ["%%time\nfor doc in docs:\n    report(summary(doc).upper())"], "b", "withdrawn").excess == 0


def test_a_skipped_run_sends_nothing_and_names_its_cell(shell):
    with notebook(shell) as (session, model):
        run_cells(shell, "prices = [price(doc) for doc in docs]", "x = 1\nreport(sum(prices))")
        count, asked = len(shell.user_ns["In"]) - 1, len(model.asked)
        session.withdraw("b")
        [why] = session.repair().apply().skipped.values()
        assert why == (
            "Python made its argument `notes` from price, which no longer has a value. "
            f"Run its cell again, after those that it draws on (cell [{count}], line 2: report(sum(prices)))."
        )
        # The variable still holds the old prices, so that cell alone is not enough.
        with pytest.raises(Insufficient, match="Run the cell that makes it again"):
            run_cells(shell, "report(sum(prices))")
        assert len(model.asked) == asked
        run_cells(shell, "prices = [price(doc) for doc in docs if doc.name != 'b']", "x = 1\nreport(sum(prices))")
        assert model.asked[asked:] == ["Report on 1763"] and not session.judgments("needs_review")
        assert [run.flow for run in session.runs()].count("report") == 1


def test_a_loop_that_reads_what_its_last_run_left_sends_no_withdrawn_result(shell):
    loop = "for doc in docs:\n    report(before)\n    before = price(doc)"
    with notebook(shell) as (session, model):
        run_cells(shell, "before = 0", loop, "docs = docs[:3]")
        session.withdraw("d")
        with pytest.raises(Insufficient, match="rests on a withdrawn source"):
            run_cells(shell, loop)
        assert "Report on 920" not in model.asked


def test_a_value_that_comes_out_the_same_needs_no_cell(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, "report(sum(price(doc) for doc in docs))")
        session.evidence.add("b", text="Now as before, the price is 840 euros.")
        repair = session.repair().apply()
        assert (repair.skipped, repair.model_calls) == ({}, 1) and not session.judgments("needs_review")


def test_a_list_that_goes_with_another_is_not_shortened_alone(shell):
    pair = "@agentic_function\ndef pair(names, prices):\n    return dict(zip(names, prices))"
    with notebook(shell) as (session, _):
        run_cells(shell, pair, "pair(['a', 'b', 'c', 'd'], [price(doc) for doc in docs])")
        session.withdraw("b")
        assert [run.flow for run in session.repair().apply().skipped] == ["pair"]


def test_an_answer_that_is_no_longer_stated_does_not_drop_out_of_its_list(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, "report([price(doc) for doc in docs])")
        add(session, "b", None)
        assert [run.flow for run in session.repair().apply().skipped] == ["report"]


def test_a_column_that_is_filled_again_forgets_its_old_values(shell):
    fill = "df['price'] = df['doc'].apply(price)"
    with notebook(shell) as (session, _):
        run_cells(shell, "df = pd.DataFrame({'doc': docs})", fill, "report(int(df['price'].sum()))")
        add(session, "b", 100)
        run_cells(shell, fill, "report(int(df['price'].sum()))")
        assert not session.judgments("needs_review") and len(session.runs()) == 5


def test_after_a_restart_the_very_results_are_repaired_and_cells_take_their_old_places(shell, tmp_path):
    cells = ["prices = [price(doc) for doc in docs]", "report(prices)", "report(f'{max(prices)} at most')"]
    with notebook(shell, store=tmp_path / "a.duckdb"):
        run_cells(shell, *cells)
    with notebook(shell, store=tmp_path / "a.duckdb") as (session, _):
        add(session, "b", 1000)
        assert len(session.repair().apply().skipped) == 1
        assert "Report on [840, 1000, 3, 920]" in prompts(session.judgments("current"))
        run_cells(shell, *cells)
        assert len(session.runs()) == 6 and not session.judgments("needs_review")


def test_an_axon_cell_is_given_what_python_made(shell):
    flow = '%%axon\nflow Memo(x: Any) { step Write { given: x  ask: "Write." } }\n'
    with notebook(shell) as (_, model):
        shell.run_line_magic("load_ext", "axon_nb")
        magics = shell.magics_manager.registry["AxonMagics"]
        magics.store, magics.model = ":memory:", model
        with magics.session as own:
            add(own, "a", 840)
            run_cells(shell, "s = %axon session", "twice = 2 * price(s.evidence['a'])")
            run_cells(shell, "found = facts(s.evidence['a'])", "plain = 840")
            run_cells(shell, flow + "run Memo(twice)\nrun Memo(found.summary)\nrun Memo(plain)\nrun Memo(7)")
            assert [run.result in own.what_if("a").needs_review for run in own.runs()[-4:]] == [
                True,
                True,
                False,
                False,
            ]


def test_a_loop_in_a_flow_depends_on_its_own_element_of_a_python_list(shell):
    flow = 'flow Each(notes: List<String>) { for note in notes { step Ask { given: note  ask: "So?" } } }'
    with notebook(shell) as (session, _):
        session.define(flow)
        run_cells(shell, "s.run('Each', {'notes': [summary(doc) for doc in docs]})")
        assert [judgment.step for judgment in session.what_if("b").needs_review].count("Ask") == 1


def test_what_a_query_returns_rests_on_every_source(shell, tmp_path):
    with notebook(shell, store=tmp_path / "a.duckdb") as (session, _):
        run_cells(shell, "price(docs[0])", "report(list(s.sql('select value from judgments')))", "report('Mine')")
        assert {judgment.step for judgment in session.what_if("d").needs_review} == {"report"}
        assert prompts(session.what_if("a").unaffected) == {"Report on Mine"}


SCRIPT = f"""
import sys
from axon_nb import Session
from tests.dataflow.notebooks import PRICES, Model, add, prompts
s = Session(":memory:", Model())
for name, cost in PRICES.items():
    add(s, name, cost)
{PRELUDE}
notes = {{}}

def read(doc):
    notes[doc.name] = price(doc)

def main():
    for doc in docs:
        read(doc)
    conclude()
    report("A constant")

def conclude():
    report(sum(notes.values()))

main()
print(sorted(prompt for prompt in prompts(s.what_if("b").needs_review) if "Report" in prompt))
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["script.py"], ["Report on 2603"]), (["-"], ["Report on 2603", "Report on A constant"])],
    ids=["from a file", "without its source"],
)
def test_a_script(arguments, expected, monkeypatch):
    Path("script.py").write_text(SCRIPT)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    done = subprocess.run([sys.executable, *arguments], input=SCRIPT, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == str(expected)


def test_a_scripts_long_loop_is_gone_through_once_and_keeps_each_turn_apart(monkeypatch):
    passes, go_through = [], Evaluator.go_through
    monkeypatch.setattr(Evaluator, "go_through", lambda e: passes.append(e.step.node) or go_through(e))

    @agentic_function
    def echo(text, runtime=None):
        return runtime.exec(f"Say {text}")

    with Session(":memory:", Model()) as session:
        docs = [session.evidence.add(f"d{n}", text=f"Number {n}.") for n in range(50)]
        for doc in docs:
            echo(echo(doc.text).upper())
        assert len(prompts(session.what_if("d7").needs_review)) == 2
    assert 0 < sum(isinstance(node, ast.With) for node in passes) < 5


@pytest.mark.parametrize("read", ["{}", "f'Summarise this: {{{}}}'", "{}[10:]", "json.loads(json.dumps({}))"])
def test_a_source_that_is_read_from_its_file_is_recognised(shell, read):
    Path("quote.txt").write_text("Plate is offered at 7315 euros per tonne, delivered to the yard in May.\n")
    text = read.format('pathlib.Path("quote.txt").read_text()')
    inside = f"@agentic_function\ndef peek(runtime=None):\n    return runtime.exec({text})"
    with notebook(shell) as (session, model):
        run_cells(shell, "s.evidence.load('quote.txt')", f"report({text})", inside, "peek()")
        assert flagged(session, "quote") == ["peek", "report"]
        session.withdraw("quote")
        asked = len(model.asked)
        assert len(session.repair().skipped) == 2
        for cell in (f"report({text})", "peek()"):
            with pytest.raises(Insufficient, match="'quote', which is withdrawn"):
                run_cells(shell, cell)
        assert len(model.asked) == asked


def test_a_cached_tool_that_reads_results_from_a_global_is_not_cached(shell):
    define = "from axon_nb import tool\n@tool(cache=True)\ndef Total():\n    return sum(prices)"
    cells = ["prices = [price(doc) for doc in docs]", "total = s.run('Sum').value"]
    with notebook(shell) as (session, _):
        run_cells(shell, define, "s.define('flow Sum() { step All { apply: Total } }')", *cells)
        add(session, "b", 100)
        assert "All" in {judgment.step for judgment in session.judgments("needs_review")}
        run_cells(shell, *cells)
        assert shell.user_ns["total"] == 1863 and not session.judgments("needs_review")


def test_a_response_format_rests_on_what_it_was_made_from_and_not_on_the_outside(shell):
    model = """
import enum
from typing import Annotated
from pydantic import BaseModel, Field

class Size(enum.Enum):
    SMALL = 'small'

class Offer(BaseModel):
    size: Size = Size.SMALL
    cost: Annotated[int, Field(description=f'Under {limit}')] = 0

@agentic_function
def offer_of(doc, runtime=None):
    return runtime.exec([doc, 'Offer?'], response_format=Offer)
"""
    with notebook(shell) as (session, _):
        shell.user_ns["session_model"] = lambda request: {}
        run_cells(shell, "pathlib.Path('note.txt').write_text(summary(docs[2]))", "limit = price(docs[1])", model)
        run_cells(shell, "s.run(offer_of, {'doc': docs[0]}, model=session_model)")
        assert [flagged(session, name) for name in "abc"] == [["offer_of"], ["offer_of", "price"], ["summary"]]


def test_the_results_that_decide_a_call_do_not_multiply_the_edges_of_its_steps(shell):
    steps = "@agentic_function\ndef steps(runtime=None):\n    for n in range(20):\n        runtime.exec(f'Step {n}')"
    with notebook(shell) as (session, _):
        run_cells(shell, steps, "if all([ask(docs[0], f'{n}?') for n in range(30)]):\n    steps()")
        run = session.runs()[-1]
        assert {*run.judgments} <= {*session.what_if("a").needs_review}
        assert sum(len(session._engine.ledger.graph.grounds[one.id]) for one in run.judgments) < 100


LOAD = "offers = s.evidence.load('offers')"


def write_offers():
    Path("offers").mkdir()
    for name in ("north", "south"):
        Path("offers", f"{name}.txt").write_text(f"The price is 500 euros. Signed {name}.")


@pytest.mark.parametrize(
    "cell",
    [
        "report(f'{len(offers)} offers')",
        "report(', '.join(offer.name for offer in offers))",
        "if len(offers) > 1:\n    report('several')",
        "count = len(offers)\ndel offers[1:]\nreport(f'{count} offers')",
        "count = len(offers)\noffers = None\nreport(f'{count} offers')",
        "report(f'{len(s.evidence)} sources')",
        "report(', '.join(source.name for source in s.evidence))",
        "report(', '.join(s.evidence.names))",
        "@agentic_function\ndef count():\n    report(f'{len(s.evidence)} sources')\ncount()",
    ],
)
def test_which_sources_there_are_counts_without_any_being_read(shell, cell):
    write_offers()
    with notebook(shell) as (session, _):
        run_cells(shell, LOAD, cell)
        [asked] = prompts(session.judgments())
        assert prompts(session.what_if("south").needs_review) == {asked}


@pytest.mark.parametrize(
    "cell",
    [
        "report(f'{len(offers)} offers')",
        "for offer in offers:\n    report(offer.name)",
        "for source in s.evidence:\n    if source.name != 'a':\n        report(source.text)",
        "report(s.evidence['north'].text)",
        "memo = s.evidence.add('memo', text='Steel.')\nreport(f'{memo.name}: {len(memo.text)}')",
    ],
)
def test_the_other_sources_of_a_session_do_not_count(shell, cell):
    write_offers()
    with notebook(shell) as (session, _):
        run_cells(shell, LOAD, cell)
        assert prompts(session.judgments()) and not session.what_if("a").needs_review
