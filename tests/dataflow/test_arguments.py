"""What Python gives to a grid, a source or a repair, and the advice after a withdrawal."""

import re
import sys

import pytest

from axon_nb import AxonError, Insufficient, agentic_function, tool
from tests.dataflow.notebooks import add, notebook, prompts, run_cells

TOP = "top = max(price(doc) for doc in docs)"


def flagged(session, source):
    return {judgment.step for judgment in session.what_if(source).needs_review}


@pytest.mark.parametrize(
    "cell",
    [
        "s.grid('g', over=docs[:1], ask={'under': f'Is it under {top}?'})",
        "s.grid('g', [doc for doc in docs[:1] if top > 900], {'under': 'Is it low?'})",
        "s.grid('g', over=docs[:1], ask={'p': 'Price?'}).variant('v', ask={'under': f'Is it under {top}?'})",
    ],
)
def test_a_grid_rests_on_its_arguments_until_its_cell_is_run_again(shell, cell):
    with notebook(shell) as (session, _):
        run_cells(shell, TOP, cell)
        assert "under" in flagged(session, "d")
        add(session, "d", 950)
        [why] = session.repair().apply().skipped.values()
        assert why.startswith("Python made the grid 'g") and "line 1" in why
        run_cells(shell, TOP, cell)
        assert not session.judgments("needs_review")


def test_rows_are_made_again_when_the_same_question_has_gained_grounds(shell):
    with notebook(shell) as (session, model):
        define = "s.grid('g', over=docs[:1], ask={'under': f'Is it under {top}?'})"
        run_cells(shell, "top = 920", define, TOP)
        asked = len(model.asked)
        run_cells(shell, define)
        assert "under" in flagged(session, "d") and len(model.asked) == asked and not session.judgments("needs_review")


def test_a_grid_of_literals_and_sources_rests_on_no_result(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, TOP, "s.grid('g', over=docs, ask={'why': 'Why?'})")
        assert [judgment.step for judgment in session.what_if("d").needs_review].count("why") == 1


def test_a_source_that_is_made_of_results_rests_on_them_and_is_not_sent_after_a_withdrawal(shell):
    with notebook(shell) as (session, model):
        run_cells(shell, "s.evidence.add('all', text=' '.join(map(summary, docs)))", "ask(s.evidence['all'], 'So?')")
        assert "ask" in flagged(session, "d")
        session.withdraw("d")
        asked = len(model.asked)
        for cell in ("ask(s.evidence['all'], 'And?')", "report(s.evidence['all'].text)"):
            with pytest.raises(AxonError, match="Python made"):
                run_cells(shell, cell)
        assert len(model.asked) == asked


def test_the_advice_ends_in_right_values(shell):
    cells = ["prices = [price(doc) for doc in docs]", "report(sum(prices))"]
    with notebook(shell) as (session, _):
        run_cells(shell, *cells)
        session.withdraw("b")
        with pytest.raises(Insufficient, match="`docs` still holds it") as raised:
            run_cells(shell, cells[0])
        with pytest.raises(Insufficient):
            run_cells(shell, cells[1])
        for _ in range(2):
            assert [run.flow for run in session.repair().apply().skipped] == ["price", "report"]
        run_cells(shell, str(raised.value).splitlines()[-1].strip(), *cells)
        assert repr(session.repair()) == "Nothing needs repair." and not session.judgments("needs_review")
        assert "Report on 1763" in prompts(session.judgments("current"))


@pytest.mark.parametrize(
    "cell",
    [
        "with ThreadPoolExecutor(2) as pool:\n    list(pool.map(price, docs))",
        "await asyncio.gather(*[ask_later(doc, 'Why?') for doc in docs[:2]])",
    ],
)
def test_a_call_on_a_thread_or_a_task_names_the_variable_too(shell, cell):
    with notebook(shell) as (session, _):
        session.withdraw("b")
        with pytest.raises(Insufficient, match="`docs` still holds it") as raised:
            run_cells(shell, cell)
        run_cells(shell, str(raised.value).splitlines()[-1].strip(), cell)
        assert repr(session.repair()) == "Nothing needs repair."


def test_running_the_cells_again_needs_no_repair(shell):
    cells = ["notes = [summary(doc) for doc in docs]", "import heapq\nreport(heapq.nlargest(9, notes))"]
    with notebook(shell) as (session, _):
        run_cells(shell, *cells)
        session.withdraw("b")
        run_cells(shell, "notes = [summary(doc) for doc in docs if doc.name != 'b']", cells[1])
        assert not session.judgments("needs_review") and len(session.runs()) == 4


def test_a_file_that_holds_a_withdrawn_result_names_the_cell_that_wrote_it(shell):
    read = "report(pathlib.Path('total').read_text())"
    with notebook(shell) as (session, _):
        run_cells(shell, "pathlib.Path('total').write_text(str(sum(map(price, docs))))", read)
        writer = len(shell.user_ns["In"]) - 2
        session.withdraw("b")
        with pytest.raises(Insufficient, match=re.escape(f"kept that from cell [{writer}]")):
            run_cells(shell, read)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["@agentic_function\ndef f(doc):\n    return price(doc) * rate", "rate = 2\nf(docs[1])\nrate = 3"], "`rate`"),
        (["@agentic_function\ndef f(doc):\n    pathlib.Path('p').write_text(summary(doc))", "f(docs[1])"], "a file"),
    ],
)
def test_a_function_is_not_run_again_where_it_would_find_things_otherwise(shell, cells, said):
    with notebook(shell) as (session, _):
        run_cells(shell, *cells)
        add(session, "b", 100)
        [why] = session.repair().skipped.values()
        assert said in why


def test_a_function_that_reads_a_grid_is_given_the_repaired_cells(shell):
    define = "@agentic_function\ndef total():\n    return int(grid.df().p.sum())"
    with notebook(shell) as (session, _):
        run_cells(shell, "grid = s.grid('g', over=docs, ask={'p': ('Price?', int)})", define, "total()")
        add(session, "d", 20)
        assert [run.value for run in session.repair().apply().runs if run.flow == "total"] == [1703]
        assert not session.judgments("needs_review")


def test_a_function_that_makes_a_grid_gets_its_cells_and_is_left_to_its_cell_by_a_repair(shell):
    define = """
@agentic_function
def total(docs):
    grid = s.grid('g', over=docs, ask={'p': ('Price?', int)})
    return int(grid.df().p.sum())
"""
    with notebook(shell) as (session, _):
        run_cells(shell, define, "found = total(docs)")
        assert shell.user_ns["found"] == 2603
        add(session, "d", 20)
        repair = session.repair()
        assert session.grid("g")["d", "p"].value == 920
        [why] = repair.apply().skipped.values()
        assert "makes or updates a grid" in why and "total(docs)" in why
        run_cells(shell, "docs = list(s.evidence)", "found = total(docs)")
        assert shell.user_ns["found"] == 1703 and not session.judgments("needs_review")


def test_the_rows_of_a_grid_keep_apart_though_their_function_uses_a_library(shell):
    define = """
import hashlib

@agentic_function
def marked(doc, runtime=None):
    return runtime.exec([doc, f'Mark {hashlib.sha1(doc.text.encode()).hexdigest()}?'])
"""
    with notebook(shell) as (session, _):
        run_cells(shell, define, "s.grid('g', over=docs, flow=marked)")
        assert [len(prompts(session.what_if(doc).needs_review)) for doc in "abcd"] == [1, 1, 1, 1]


def test_a_repair_that_a_function_asks_for_is_no_part_of_that_function(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, "@agentic_function\ndef mend():\n    s.repair().apply()", "price(docs[3])")
        add(session, "d", 20)
        run_cells(shell, "mend()")
        assert {run.flow: run.value for run in session.runs()} == {"price": 20, "mend": None}
        assert not session.judgments("needs_review")


@pytest.mark.parametrize("read", ["grid.df().p.tolist()", "grid.cells().value.tolist()", "open('g.csv').read()"])
def test_what_is_made_from_a_grids_cells_is_flagged_when_one_is_corrected(shell, read):
    with notebook(shell) as (session, _):
        define = "grid = s.grid('g', over=docs, ask={'p': ('Price?', int)})"
        run_cells(shell, define, "grid.export('g.csv')", f"report({read})", "report('Mine')")
        session.correct(shell.user_ns["grid"]["b", "p"], 5)
        assert [run.result in session.judgments("needs_review") for run in session.runs()[-2:]] == [True, False]


def test_why_says_when_a_flag_is_only_by_name(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, "notes = [summary(doc) for doc in docs]", "report(notes)", "report(' '.join(notes)[:5])")
        session.withdraw("d")
        passed, computed = (repr(session.why(run)) for run in session.runs()[-2:])
        assert "may only have seen" in computed and "given=" in computed and "may only have seen" not in passed


RATE = 2


def test_a_cached_tool_sees_that_a_global_has_changed(m, monkeypatch):
    calls = []

    @tool(cache=True)
    def Convert(euros):
        calls.append(euros)
        return euros * RATE

    m.define("flow Dollars(euros: Integer) { step Do { apply: Convert  given: [euros] } }")
    assert [m.run("Dollars", {"euros": 1}).value for _ in range(2)] == [2, 2]
    monkeypatch.setitem(globals(), "RATE", 3)
    assert (m.run("Dollars", {"euros": 1}).value, calls) == (3, [1, 1])


def test_an_annotation_may_be_only_a_type_checkers(m):
    quote = "" if sys.version_info >= (3, 14) else "'"  # where annotations are evaluated at once
    names = {"agentic_function": agentic_function, "tool": tool}
    exec(f"@tool\ndef Twice(n: {quote}Absent{quote}): return 2 * n", names)
    exec(f"@agentic_function\ndef twice(n: {quote}Absent{quote}) -> {quote}Absent{quote}: return Twice(n)", names)
    m.define("flow F(n: Integer) { step Do { apply: Twice  given: [n] } }")
    assert names["twice"](2) == m.run("F", {"n": 2}).value == 4
