"""Several kernels, outside programs and forked children on one store."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import duckdb
import pytest
from jupyter_client.manager import start_new_kernel

from axon_nb import Session
from axon_nb.errors import StoreError
from axon_nb.storage import folding, query
from tests.storage.helpers import FLOWS, ROOT, doubled, held, python, statuses
from tests.support import Model, add


@contextmanager
def kernel():
    """Yields a function that runs a cell, and returns what it prints."""
    manager, client = start_new_kernel(cwd=ROOT)

    def cell(code):
        printed = []
        reply = client.execute_interactive(
            code, timeout=120, output_hook=lambda message: printed.append(message["content"].get("text", ""))
        )
        assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
        return "".join(printed).strip()

    try:
        yield cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_four_kernels_write_at_once(tmp_path):
    path = tmp_path / "axon.duckdb"  # they also race to make it
    work = f"""
from axon_nb import Session
from tests.storage.helpers import FLOWS
from tests.support import Model
s = Session({str(path)!r}, Model(), notebook=me)
s.define(FLOWS)
shared = s.evidence.add("shared", text="It costs 5 euros. " * 100)
for n in range(12):
    s.run("Each", {{"docs": [shared, s.evidence.add(f"{{me}} {{n}}", text=f"{{me}} says {{n}}")]}})
    if n % 3 == 0:
        s.sql("FROM runs")
"""
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        cells = list(pool.map(lambda _: stack.enter_context(kernel()), range(4)))
        assert list(pool.map(lambda n: cells[n](f"me = 'kernel {n}'\n{work}"), range(4))) == [""] * 4
        count = "print(len(s.runs()), len(s.judgments('current')), len(s.judgments('needs_review')))"
        assert [cell(count) for cell in cells] == ["48 97 0"] * 4
        cells[0]("s.withdraw('shared');")
        assert [cell(count) for cell in cells] == ["48 48 49"] * 4
    with Session(path) as s:  # all four were killed
        assert len(statuses(s)) == 97 and not doubled(s)
        assert s.sql("SELECT status, count(*) FROM runs GROUP BY 1").fetchall() == [("completed", 48)]
        assert s.evidence["shared"].version == 1
        assert [file.name for file in s._store.journal.folder.glob("*.alive")] == [f"{s._store.writer}.alive"]


def test_threads_and_sessions_of_one_process(s):
    def work(n):
        with Session(s.path, Model(), notebook=str(n)) as own:
            own.define(FLOWS)
            for turn in range(5):
                (s if turn % 2 else own).run("Use", {"note": f"{n} {turn}"})
                own._store.fold()

    s.define(FLOWS)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert len(statuses(s)) == 15 and not doubled(s)


def test_a_fold_in_parts_keeps_one_row_for_each_node(s, monkeypatch):
    monkeypatch.setattr(folding, "_AT_ONCE", 1)
    s.define(FLOWS)
    s.run("Each", {"docs": add(s, a="one", b="two")})
    assert not doubled(s) and s.sql("SELECT DISTINCT status FROM nodes").fetchall() == [("completed",)]


def test_a_run_in_another_kernel_reads_as_running(s, fake):
    with Session(s.path) as other:
        fake.replies["Letter"] = lambda request: (
            f"{other.runs()[0].status} {other.sql('SELECT status FROM runs').fetchone()}"
        )
        s.define(FLOWS)
        assert s.run("Use", {"note": "x"}).value == "running ('running',)"
        assert other.sql("SELECT status FROM runs UNION SELECT status FROM nodes").fetchall() == [("completed",)]


@contextmanager
def held_here(path, read_only):
    with duckdb.connect(path, read_only=read_only):
        yield os.getpid()
        # We have not cost it its lock.
        attempt = subprocess.run(
            [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", path], capture_output=True
        )
        assert b"lock" in attempt.stderr


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("holder", [held, held_here])
def test_runs_go_on_while_a_program_holds_the_file(s, holder, read_only):
    s.define(FLOWS)
    [doc] = add(s, quote="It costs 5 euros.")
    first = s.run("Read", {"doc": doc})
    s._store.fold()
    with holder(s.path, read_only) as pid:
        s.run("Use", {"note": first.result})
        s._store.flush()
        with Session(s.path, Model()) as late:
            late.define(FLOWS)
            assert late.run("Read", {"doc": late.evidence["quote"]}).model_calls == 0
            assert len(late.withdraw("quote").needs_review) == 3
        assert first.result.status == "needs_review"
        with pytest.raises(StoreError, match=rf"PID {pid}\)"):
            s._store.fold()
    assert list(statuses(s).values()) == ["needs_review"] * 3 and not doubled(s)
    assert not list(s._store.journal.folder.glob("copy.*"))


def test_sql_says_who_holds_the_lock(s):
    s._store.fold()
    with held(s.path, read_only=True):
        assert s.sql("FROM runs").fetchall() == []  # nothing waits to be written
    with held(s.path, read_only=False) as pid, pytest.raises(StoreError, match=rf"locked by .*python.*PID {pid}\)"):
        s.sql("FROM runs")


def test_a_query_does_not_hold_up_another_kernels_run(s, monkeypatch):
    def slow_query(db, text, parameters):
        code = f"import sys, axon_nb; s = axon_nb.Session(sys.argv[1], str); s.define({FLOWS!r})\n"
        said = python(code + "print(s.run('Read', {'doc': s.withdraw('a') and 'a'}).status)", s.path)
        return real(db, "SELECT ? AS said", [said])

    add(s, a="text")
    real = query.run
    with monkeypatch.context() as patch:
        patch.setattr(query, "run", slow_query)
        assert list(s.sql("")) == [("insufficient\n",)]
    assert len(s.sql("FROM runs")) == 1


def test_a_run_folds_once_rows_have_waited(s):
    def outside():
        with duckdb.connect(s.path, read_only=True) as db:
            return db.execute("SELECT count(*) FROM runs").fetchone()[0]

    s.define(FLOWS)
    s._store._wait = float("inf")
    s.run("Use", {"note": "a"})
    assert outside() == 0
    s._store._due = 0.0
    s.run("Use", {"note": "b"})
    assert outside() == 2
    s.run("Use", {"note": "c"})
    s.close()
    assert outside() == 3


FORKING = """
import os, sys, warnings
from axon_nb import Session
from axon_nb.errors import StoreError
from tests.storage.helpers import FLOWS
from tests.support import Model, add

warnings.simplefilter("ignore", DeprecationWarning)

def fork(request):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
        return "from the parent"
    try:
        add(s, stolen="text")
    except StoreError as error:
        print(error)
    with Session(sys.argv[1]) as own:
        add(own, child="text")
    return "from the child"  # it goes on inside its parent's run

try:
    with Session(sys.argv[1], Model(Letter=fork)) as s:
        s.define(FLOWS)
        s.run("Use", {"note": "x"})
except StoreError as error:
    print(error)
"""


def test_a_forked_child_cannot_write_as_its_parent(tmp_path):
    refusals = python(FORKING, tmp_path / "axon.duckdb").splitlines()
    assert refusals == ["This session belongs to the process that opened it. Open a new Session in this one."] * 2
    with Session(tmp_path / "axon.duckdb") as s:
        assert [(run.status, run.value) for run in s.runs()] == [("completed", "from the parent")]
        assert s.evidence.names == ["child"] and len(s.sql("FROM replies")) == 1 and not doubled(s)


ORPHANING = """
import os, sys, warnings
from axon_nb import Session
from tests.storage.helpers import FLOWS

warnings.simplefilter("ignore", DeprecationWarning)

def die(request):
    if not os.fork():
        print(flush=True)
        sys.stdin.read()
    os._exit(0)

s = Session(sys.argv[1], die)
s.define(FLOWS)
s.run("Use", {"note": "x"})
"""


def test_a_child_does_not_keep_its_dead_parent_alive(s):
    command = [sys.executable, "-c", ORPHANING, s.path]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.wait()
        assert [(run.status, run.error) for run in s.runs()] == [("cancelled", "Its kernel died.")]
