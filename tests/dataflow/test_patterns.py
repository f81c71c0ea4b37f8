"""Ordinary ways to pass results on, from patterns.txt, where `--` begins a new cell. Each meets a fresh notebook."""

import re
import runpy
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent

import pytest

from axon_nb import Session
from axon_nb.dataflow.evaluator import Evaluator
from tests.dataflow.notebooks import PRELUDE, PRICES, Model, add, compare, in_a_coroutine, prompts


def patterns(kind):
    text = Path(__file__).with_name("patterns.txt").read_text()
    return dict(re.findall(rf"^== {kind}: (.*?)\n(.*?)\n*(?=^== |\Z)", text, re.MULTILINE | re.DOTALL))


REPAIRED = patterns("repaired")  # the very results are passed on
NARROW = patterns("narrow")  # Python makes something of each result on its own
COMPUTED = patterns("computed")  # Python makes one thing of them all
ONLY_IN_CELLS = patterns("cells")
AWAITED = patterns("awaited")  # narrow, with tasks

# These give a result to other code, so a function that holds them is not run again.
OUTSIDE = {"file", "string buffer", "cached", "reduced", "a list that a library empties"}
# So does a list's method that is called under another name.
OUTSIDE |= {"a list's own method as the callback", "a list's own method, read afterwards"}
OUTSIDE |= {"a pop under another name", "a clear that is handed to a helper"}
# So do a `defaultdict`, and an iterator that is kept or handed on.
OUTSIDE |= {"grouped", "a generator expression that a helper draws from", "a map that a helper draws from"}
# And so does a function that calls itself, which counts as other code.
OUTSIDE |= {"a recursive helper", "a function that hands itself to a pool"}
OUTSIDE |= {"a helper that spreads work over a pool, inside itself"}
# So does a class that Python itself calls into, a list's method that is handed on, `vars` and the environment.
OUTSIDE |= {"a class's keyword", "a class with one object", "a field that is set through vars"}
OUTSIDE |= {"a list's method as a hook", "a list's method as a hook, under another name"}
OUTSIDE |= {"a list's method that a table groups by", "the environment, read by a recorded function"}
# No repair adds a source or makes a grid.
OUTSIDE |= {"a source that is made from results", "a grid whose question holds a result", "a grid that results choose"}
OUTSIDE |= {"a grid's column fills a list"}

CHANGES = [("b", "withdrawn"), ("c", "withdrawn"), ("b", 100), ("c", 1000)]


def cells(source):
    return source.split("\n--\n")


def as_a_body(source):
    return indent(source.replace("\n--\n", "\n").replace("global ", "nonlocal "), "    ")


def in_a_function(source):
    return [f"@agentic_function\ndef review(docs):\n{as_a_body(source)}", "review(docs)"]


@pytest.mark.parametrize("name", REPAIRED)
def test_the_very_results_are_repaired(shell, name):
    for change in CHANGES[::3]:
        outcome = compare(shell, cells(REPAIRED[name]), *change)
        assert outcome.skipped == 0
        assert outcome.excess == 0 or change[1] != "withdrawn"


@pytest.mark.parametrize("name", NARROW)
def test_one_turn_depends_on_its_own_element(shell, name):
    assert compare(shell, cells(NARROW[name]), *CHANGES[0]).excess == 0
    compare(shell, cells(NARROW[name]), *CHANGES[2])


@pytest.mark.parametrize("name", COMPUTED | ONLY_IN_CELLS)
def test_what_python_computes_is_never_missed_or_guessed(shell, name):
    for change in CHANGES[1:3]:
        compare(shell, cells((COMPUTED | ONLY_IN_CELLS)[name]), *change)


def test_a_statement_that_is_too_deep_to_follow_rests_on_all_that_it_names(shell):
    assert compare(shell, ["total = sum(map(price, docs))", f"report(0{' + 1' * 260} + total)"], *CHANGES[1]).skipped


def test_a_function_that_is_too_long_to_follow_counts_as_other_code(shell, monkeypatch):
    monkeypatch.setattr(Evaluator, "limit", 40)
    for name in ("helper fills a global", "helper rebinds a global", "callback is given the results", "object"):
        compare(shell, cells(COMPUTED[name]), *CHANGES[1])


@pytest.mark.parametrize("name", REPAIRED | NARROW | COMPUTED)
def test_the_same_inside_an_agentic_function(shell, name):
    outcome = compare(shell, in_a_function((REPAIRED | NARROW | COMPUTED)[name]), *CHANGES[0])
    assert outcome.skipped == 0 or name in OUTSIDE
    assert outcome.excess == 0 or name in COMPUTED


@pytest.mark.parametrize("name", AWAITED)
def test_a_task_depends_on_the_call_that_began_it_and_on_none_beside_it(shell, name):
    for source in (cells(AWAITED[name]), in_a_coroutine(AWAITED[name])):
        assert compare(shell, source, *CHANGES[0]).excess == 0
        compare(shell, source, *CHANGES[3])


@pytest.mark.parametrize(
    "name", [name for name, source in ONLY_IN_CELLS.items() if "asyncio." in source and "globals()" not in source]
)
def test_tasks_inside_an_agentic_function(shell, name):
    assert compare(shell, in_a_coroutine(ONLY_IN_CELLS[name]), *CHANGES[1]).questions


@contextmanager
def script(path, sources):
    with Session(":memory:", Model()) as session:
        for name in sources:
            add(session, name, PRICES[name])
        runpy.run_path(str(path), {"s": session}, run_name="__main__")
        yield session


@pytest.mark.parametrize(
    "name",
    [
        "a definition that results choose",
        "a grid that results choose",
        "a callback that a library keeps, and calls in a later cell",
        "a result's method that reads a global",
        "a result's method that fills a list",
        "a result that is a function",
    ],
)
def test_the_same_in_a_scripts_main_function(name, tmp_path):
    path = tmp_path / "review.py"
    path.write_text(f"{PRELUDE}\ndef main(docs):\n{as_a_body((COMPUTED | ONLY_IN_CELLS)[name])}\n\nmain(docs)\n")
    with script(path, "acd") as session:
        fresh = prompts(session.judgments("current"))
    with script(path, "abcd") as session:
        assert not prompts(session.what_if("b").unaffected) - fresh
