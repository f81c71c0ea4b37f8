"""The magics, in a real kernel."""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pytest
from jupyter_client.manager import start_new_kernel

from axon_nb.commands.arguments import line_parsers
from tests.support import VET

ROOT = str(Path(__file__).parent.parent)
SETUP = f"""
import sys; sys.path.insert(0, {ROOT!r})
%load_ext axon_nb
from axon_nb import tool, agentic_function
from tests.support import Model
model = Model()
%config AxonMagics.model = model

@tool
def WithinBudget(offer) -> bool:
    return offer.euros_per_tonne <= 900
"""
RUN = f"%%axon --into vetting{VET}run Vet(docs) constrained_by [Sourced]"


@dataclass
class Result:
    outputs: list = field(default_factory=list)
    error: str = ""
    interrupted: bool = False
    reply: dict = field(default_factory=dict)

    def of(self, kind):
        return "\n".join(str(output[kind]) for output in self.outputs if kind in output)

    @property
    def text(self):
        return self.of("text/plain")


class Kernel:
    def __init__(self, folder):
        self.folder = folder
        self.manager, self.client = start_new_kernel(cwd=str(folder))
        self.run(SETUP)

    def attempt(self, code, interrupt_on=None):
        result = Result()

        def collect(message):
            content = message["content"]
            if message["msg_type"] == "error":
                result.error = "\n".join(content["traceback"])
            elif message["msg_type"] in ("stream", "display_data", "update_display_data", "execute_result"):
                result.outputs.append(content.get("data") or {"text/plain": content.get("text", "")})
                if interrupt_on and interrupt_on in result.text and not result.interrupted:
                    result.interrupted = True
                    self.manager.interrupt_kernel()

        reply = self.client.execute_interactive(code, output_hook=collect, timeout=120, stop_on_error=False)
        result.reply = reply["content"]
        return result

    def run(self, code):
        result = self.attempt(code)
        assert result.reply["status"] == "ok", result.error
        return result

    def value(self, expression):
        return self.run(f"print({expression})").text.strip()

    def restart(self):
        self.manager.restart_kernel(now=True)
        self.client.wait_for_ready(60)
        self.run(SETUP)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "my docs").mkdir()
    (folder / "my docs/quote.md").write_text("The price is 840 euros per tonne.")
    (folder / "my docs/audit.md").write_text("Fire exits were in good order.")
    kernel = Kernel(folder)
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


@pytest.fixture
def kernel(started, request):
    """With a store of its own, and the two documents in `docs`."""
    started.store = started.folder / f"{abs(hash(request.node.name))}.duckdb"
    started.run(f"""
model.replies.clear(); model.requests.clear()
%config AxonMagics.store = {str(started.store)!r}
%axon evidence "my docs/*.md" --into docs
session = %axon session
""")
    return started


def test_the_opening_notebook_and_the_way_on_to_a_repair(kernel):
    shown = kernel.run(RUN)
    assert "Vet: true (completed, 1 model call)" in shown.text
    assert "axon-source" in shown.of("text/html")
    assert shown.of("application/vnd.jupyter.widget-view+json")
    assert kernel.value("vetting.value, [doc.name for doc in docs]") == "True ['audit', 'quote']"
    with duckdb.connect(kernel.store, read_only=True) as outside:
        assert outside.sql("select count(*) from judgments").fetchall() == [(4,)]
    assert "4 of 4 need review" in kernel.run("%axon whatif quote").text
    tried = kernel.run("%axon whatif quote --try").text
    assert "Trying it takes at most 1 model call" in tried and "Rehearsal without quote: 4 changed" in tried
    assert "1 of 1 source would change it" in kernel.run("%axon sensitivity Price").text
    assert "“840 euros” (quote v1 [13:22])" in kernel.run("%axon why vetting").text
    assert "Vet" in kernel.run("%axon runs").text
    kernel.run("%axon sql --into rows select step from judgments where step like 'P%' and '{x}' <> '$y' -- it's")
    assert kernel.value("rows.fetchall()") == "[('Price',)]"

    kernel.run('%axon withdraw quote --reason "it\'s wrong"')
    assert "(pending)" in kernel.run("%axon repair").text
    assert "(discarded)" in kernel.run("%axon repair --discard").text
    assert "(applied)" in kernel.run("%axon repair --apply").text
    assert kernel.value("vetting.latest.status") == "insufficient"
    assert "4 judgments need review" in kernel.run("%axon restore quote").text
    kernel.run("%axon repair --apply")
    kernel.run("""%axon correct Price '{"euros_per_tonne": 950}'\n%axon repair --apply""")
    assert kernel.value("vetting.latest.value, len(model.requests)") == "False 1"


def test_after_a_restart_the_earlier_work_shows_and_no_model_is_called(kernel):
    kernel.run(RUN)
    kernel.restart()
    kernel.run(f"%config AxonMagics.store = {str(kernel.store)!r}")
    assert "Budget" in str(kernel.run("%axon explore").outputs)
    kernel.run('%axon evidence "my docs" --into docs')
    assert "0 model calls, 1 reused" in kernel.run(RUN).text
    assert "1 model call)" in kernel.run(RUN.replace("--into", "--fresh --into")).text


@pytest.mark.parametrize(
    ("cell", "cause", "caret"),
    [
        ('%%axon\nflow Kept() { step New { ask "a" } }', "line 2", True),
        ("%%axon\nflow Kept() { step New { ask: “a” } }", "quot", True),
        ("%%axon\nflow Kept() { step New { apply: WithinBudgt } }\nrun Kept()", "Did you mean 'WithinBudget'", True),
        ('%%axon\nflow Kept(d: Document) { step New { ask: "a" } }\nrun Kept(qoute)', "Did you mean 'quote'", True),
        ('%%axon\nflow Kept(d: Document) { step New { ask: "a" } }\nrun Kept(docs)', "must be Document", True),
        ('%%axon\nflow Kept() { step New { ask: "a" } }\nrun Kept(docs)', "given 1 argument", True),
        ("%%axon --strict\nflow Kept() { step New { apply: Later } }", "unknown-name", True),
        ("%%axon --model locl\ntype A", "Did you mean 'local'", False),
        ("%%axon --model local:./nowhere\nrun Kept()", "nowhere", False),
        ("%%axon --intoo x\ntype A", "--intoo", False),
        ("%axon evidence my_docs/quote.md", "No file matches", False),
        ("%axon whatiff quote", "Did you mean 'whatif'", False),
        ("%axon whatif qoute", "Did you mean 'quote'", False),
        ('%axon withdraw "quote', "not closed", False),
        ("%axon sql delete from log.events", "read-only", False),
        ("%axon sql select nothing from runs", "nothing", True),
    ],
)
def test_a_mistake_is_a_few_lines_that_fail_the_cell_and_change_nothing(kernel, cell, cause, caret):
    kernel.run('%%axon\nflow Kept() { step Old { ask: "a" } }')
    result = kernel.attempt(cell)
    assert result.reply["status"] == "error"
    assert cause in result.error
    assert ("^" in result.error) == caret
    assert "Traceback" not in result.error
    assert len(result.error.splitlines()) < 12
    assert kernel.value("session.run('Kept').result.step") == "Old"


def test_the_cell_is_never_formatted_and_names_are_variables_then_sources(kernel):
    kernel.run('audit = "from Python"')
    kernel.run(
        '%%axon\nflow F(a: Any, q: Document) { step S { ask: "{audit} {1 + 1} $nothing" } }\nrun F(audit, q: quote)'
    )
    assert kernel.value("model.prompt('S')") == (
        "from Python\n\nquote:\nThe price is 840 euros per tonne.\n\n{audit} {1 + 1} $nothing"
    )
    kernel.run("del audit")


def test_screen_accept_prepare_and_commit(kernel):
    kernel.run(RUN)
    kernel.run("from axon_nb import Policy; review = Policy('review', checks=[lambda subject: True])")
    kernel.run("%axon screen --policy review --into screened")
    assert kernel.value("len(screened.allowed)") == "2"
    assert "accepted under policy 'review'" in kernel.run("%axon accept Price --policy review").text
    assert "+**Price**" in kernel.run("%axon prepare Price --to report.md").text
    assert "Pending: " in kernel.run("%axon whatif quote").text
    assert (kernel.value("len(session.pending())"), (kernel.folder / "report.md").exists()) == ("1", False)
    kernel.run("%axon commit")
    assert "840" in (kernel.folder / "report.md").read_text("utf-8")
    assert "Published: report.md, paragraph 1" in kernel.run("%axon whatif quote").text
    assert kernel.value("[paragraph.judgment.step for paragraph in session.published()]") == "['Price']"


def test_commit_takes_the_change_that_was_prepared_last(kernel):
    kernel.run(RUN)
    kernel.run("from axon_nb import Policy; ok = session.accept('Price', Policy('any', checks=[]))")
    kernel.run("%axon prepare ok --to first.md")
    kernel.run("session.prepare(ok, 'second.md')")
    assert "Committed. Written: second.md" in kernel.run("%axon commit").text
    assert "Still pending" in kernel.run("%axon commit").text
    kernel.run("session.prepare(ok, 'first.md')")
    for _ in range(2):
        assert "Committed. Written: first.md" in kernel.run("%axon commit").text
        (kernel.folder / "first.md").unlink()


def test_sql_of_several_lines_and_a_verdict_that_is_taken_back(kernel):
    kernel.run(RUN)
    kernel.run("""%axon correct Price '{"euros_per_tonne": 841}' --quote "840 euros" """)
    assert "in use" in kernel.run("%axon verdicts").text
    kernel.run("%%axon sql --into rows\n-- the person's own\nSELECT step\nFROM judgments\nWHERE kind = 'human';\n")
    assert kernel.value("rows.fetchall()") == "[('Price',)]"
    assert "0 judgments need review" in kernel.run("%axon retract Price").text
    assert "views are citations, edges, events, evidence" in kernel.attempt("%%axon sql\nFROM steps").error


def test_a_printed_status_is_marked_for_as_long_as_it_is_untrue(kernel):
    kernel.run(RUN)
    assert "current" in kernel.run("%axon evidence").text
    assert "current" in kernel.run("%axon why Price").text
    assert kernel.run("kept = %axon why Price").outputs == []
    marked = [one["text/plain"] for one in kernel.run("session.withdraw('quote');").outputs]
    marked = [text for text in marked if text.startswith("OUT OF DATE. This has changed")]
    assert any("passages" in text for text in marked) and any("Price" in text for text in marked)
    restored = [one["text/plain"] for one in kernel.run("session.restore('quote')").outputs]
    assert any(text.startswith("source") for text in restored)


def test_the_other_commands(kernel):
    kernel.run(RUN)
    assert "Budget" in kernel.run("%axon reliance").text
    assert "human" in kernel.run("%axon confirm Offer").text
    kernel.run("%axon reject Budget --reason 'too kind'")
    assert "Budget" in kernel.run("%axon judgments needs_review").text
    assert "No source is new" in kernel.run("%axon refresh").text
    assert (
        "Vet: false" in kernel.run("""%axon fork vetting Price --value '{"euros_per_tonne": 999}' --into forked""").text
    )
    assert "first difference is at Price" in kernel.run("%axon compare vetting forked").text
    kernel.run("%axon export page.html --no-text\n%axon export lineage.dot")
    assert "The price is" not in (kernel.folder / "page.html").read_text("utf-8")
    assert "Price" in (kernel.folder / "lineage.dot").read_text("utf-8")


def test_every_command_has_help(kernel):
    overview = kernel.run("%axon").text
    for name in line_parsers():
        assert f"  {name} " in overview
        assert f"usage: %axon {name}" in kernel.run(f"%axon {name} --help").text
    assert "--fresh" in kernel.run("%%axon --help").text


def test_check_dry_and_explain(kernel):
    assert "<svg" in str(kernel.run('%%axon --check\nflow Sketch(x: String) { step A { ask: "a" } … }').outputs)
    assert "No flow is called" in kernel.attempt("session.run('Sketch')").error
    dry = kernel.run(RUN.replace("--into", "--dry --into")).text
    assert "1 model call to make" in dry
    assert "What is the price per tonne?" in dry
    assert kernel.value("model.requests, len(session.judgments())") == "[] 0"
    assert "anchors-not-inherited" in kernel.run(RUN.replace("--into", "--check --explain --into")).text


def test_lift_offers_the_next_cell_and_forget_drops_a_definition(kernel):
    kernel.run(
        '%%axon\nflow G(x: String) {\n  step A { ask: "a" } # kept\n'
        '  step B { ask: "b" }\n  step C { ask: "c" }\n}\nrun G("x")'
    )
    [payload] = kernel.run("%axon lift G A B --as Start").reply["payload"]
    assert "# kept" in payload["text"]
    assert "0 model calls" in kernel.run(payload["text"] + '\nrun G("x")').text
    kernel.run("%axon forget Start")
    assert "Start" in kernel.attempt('%%axon\nrun G("x")').error


def test_python_works_under_the_running_loop(kernel):
    kernel.run("""
import asyncio

@agentic_function
async def later(doc, runtime=None):
    return await runtime.async_exec(doc)

async def slowly(request):
    await asyncio.sleep(0)
    return "from a coroutine"

awaited = await asyncio.gather(*map(later, docs))
plain = session.run(later, {"doc": docs[0]}, model=slowly)
""")
    assert kernel.value("len(awaited), plain.value, len(session.runs())") == "2 from a coroutine 3"


@pytest.mark.parametrize("block", ["", "par"])
def test_an_interrupt_stops_the_run_and_keeps_finished_steps(kernel, block):
    kernel.run(
        "import threading; never = threading.Event(); model.replies['Slow'] = lambda _: never.wait(600) and 'late'"
    )
    slow = 'par { step Slow { ask: "slow" } }' if block else 'step Slow { ask: "slow" }'
    cell = f'%%axon --into stopped\nflow H() {{ step Quick {{ ask: "q" }} {slow} }}\nrun H()'
    result = kernel.attempt(cell, interrupt_on="Slow…")  # the live progress names the step
    # The model would hold the cell for longer than the time-out, so the interrupt is what ended it.
    assert (result.reply["ename"], result.error) == ("KeyboardInterrupt", "Stopped. Finished steps are kept.")
    assert kernel.value("stopped.status, [j.step for j in stopped.judgments]") == "cancelled ['Quick']"
    assert "⊘ Slow" in kernel.run("%axon trace").text
    kernel.run("never.set(); del model.replies['Slow']\n%axon resume --into resumed")
    assert kernel.value("resumed.status, model.asked.count('Quick')") == "completed 1"


def test_an_error_of_the_users_python_keeps_its_traceback(kernel):
    kernel.run("@tool\ndef Broken():\n    return 1 / 0")
    result = kernel.attempt("%%axon\nflow B() { use Broken }\nrun B()")
    assert result.reply["ename"] == "ZeroDivisionError"
    assert "Broken" in result.error and "axon_nb" not in result.error and len(result.error.splitlines()) < 12
    assert re.search(r"Cell In\[\d+\], line 3, in Broken", kernel.run("%axon trace").text)
    assert "◀ failed here" in kernel.run("%axon trace B").text


def test_loading_the_extension_imports_nothing_heavy():
    code = """
import sys
from IPython import InteractiveShell
InteractiveShell.instance().run_line_magic("load_ext", "axon_nb")
print([name for name in ("duckdb", "pydantic", "lark", "numpy", "anywidget", "networkx") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_grid_is_defined_shown_and_exported_and_a_run_retired(kernel):
    ask = '--ask "origin=Where is it from?" "grade=Which grade is it?"'
    assert "to ask" in kernel.run(f"%axon grid offers --over docs {ask} --dry").text
    assert "by 2 columns" in kernel.run(f"%axon grid offers --over docs {ask}").text
    assert "Written: offers.csv" in kernel.run("%axon grid offers --update --export offers.csv --into grid").text
    assert kernel.value("grid.last_update.model_calls, grid.columns") == "0 ['origin', 'grade']"
    assert "Retired offers" in kernel.run("%axon retire offers").text
    assert kernel.value("grid.plan().model_calls") == "2"


def test_tasks_that_run_between_cells_are_not_flagged_once_their_cells_have_run_again(tmp_path):
    kernel = Kernel(tmp_path)
    define = """import asyncio
s = %axon session
docs = [s.evidence.add(name, text=f"About {name}.") for name in "ab"]
@agentic_function
async def ask(content, runtime=None):
    return await runtime.async_exec([content, "Why?"])"""
    cells = [
        "tasks = [asyncio.create_task(ask(doc)) for doc in docs]",
        "await asyncio.wait(tasks)\nawait ask(' '.join(task.result() for task in tasks))",
    ]
    try:
        for cell in (define, *cells, "s.evidence.add('b', text='Otherwise.')"):
            kernel.run(cell)
        assert kernel.value("len(s.judgments('needs_review'))") == "4"
        for cell in ("s.repair().apply()", *cells):
            kernel.run(cell)
        assert kernel.value("len(s.judgments('needs_review'))") == "0"
    finally:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)
