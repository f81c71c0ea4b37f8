"""Calls on threads and tasks. What they depend on is in patterns.txt and in the random notebooks."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.dataflow.notebooks import PRELUDE, add, notebook, run_cells

HELPERS = """
def work(n):
    return report(n + 1)

async def review(n):
    return await asyncio.gather(ask_later(docs[0], f'{n}?'))
"""


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("with ThreadPoolExecutor(1) as pool: pool.submit(report, total)", "line 2: pool.submit(report, total)"),
        ("with ThreadPoolExecutor(1) as pool: pool.submit(work, total)", "line 2: pool.submit(work, total)"),
        ("await asyncio.gather(review(total))", "line 2: review(total)"),
        ("await asyncio.to_thread(work, total)", "line 2: asyncio.to_thread(work, total)"),
        (
            "await asyncio.gather(globals()['review'](total))",
            "line 2: await asyncio.gather(globals()['review'](total))",
        ),
    ],
)
def test_a_skipped_run_names_the_cell_that_began_its_thread_or_task(shell, line, named):
    with notebook(shell) as (session, _):
        run_cells(shell, HELPERS, f"total = sum(price(doc) for doc in docs)\n{line}")
        count = len(shell.user_ns["In"]) - 1
        add(session, "b", 100)
        [why] = session.repair().skipped.values()
        assert why.endswith(f"(cell [{count}], {named}).")


def test_calls_that_run_together_do_not_take_one_old_place(shell):
    cell = "await asyncio.gather(*[ask_later(docs[0], f'{n}?') for n in [price(doc) for doc in docs]])"
    with notebook(shell) as (session, _):
        run_cells(shell, cell)
        add(session, "b", 100)
        run_cells(shell, cell)
        asked = [judgment.prompt for judgment in session.judgments("current") if judgment.flow == "ask_later"]
        assert sorted(prompt.split()[-1] for prompt in asked if prompt) == ["100?", "3?", "840?", "920?"]
        assert not session.judgments("needs_review")


SCRIPT = f"""
from axon_nb import Session
from tests.dataflow.notebooks import PRICES, Model, add, prompts
s = Session(":memory:", Model())
for name, cost in PRICES.items():
    add(s, name, cost)
{PRELUDE}

async def main(docs):
    notes = await asyncio.gather(*[ask_later(doc, "Why?") for doc in docs])
    await asyncio.gather(asyncio.to_thread(ask, docs[0], " ".join(note.lower() for note in notes)))

asyncio.run(main(docs))
print(len(prompts(s.what_if("b").needs_review)))
s.withdraw("b")
asyncio.run(main([doc for doc in docs if doc.name != "b"]))
print(sum("mark_c" in prompt for prompt in prompts(s.judgments("current"))))
"""


def test_a_script_runs_its_tasks_again_without_a_source(monkeypatch):
    Path("script.py").write_text(SCRIPT)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["2", "1"], done.stderr


BACKGROUND = """
async def main(halfway, go):
    notes = await asyncio.gather(*[ask_later(doc, 'Why?') for doc in docs[:2]])
    halfway.set()
    await go.wait()
    report(' '.join(notes))

halfway, go = asyncio.Event(), asyncio.Event()
await asyncio.sleep(0)
task = asyncio.create_task(main(halfway, go))
"""


def test_a_task_that_outlasts_several_cells_keeps_what_it_got_in_them(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, BACKGROUND, "await asyncio.sleep(0)", "await halfway.wait()", "go.set()\nawait task")
        note = next(run for run in session.runs() if run.flow == "ask_later")
        session.correct(note.result, "Another reason")
        assert "report" in {judgment.step for judgment in session.judgments("needs_review")}


def test_a_recorded_coroutine_needs_no_asyncio_loop(shell):
    define = "@agentic_function\nasync def twice(n):\n    return 2 * n"
    with notebook(shell) as (session, _):
        run_cells(shell, define, "with contextlib.suppress(StopIteration):\n    twice(4).send(None)")
        assert [run.value for run in session.runs()] == [8]
