"""Reading, indexing and local answers on an executor."""

import os
import signal
import threading
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import loky
import pytest
from distributed import Client, LocalCluster

from axon_nb import AxonError, Session, cli
from axon_nb.evidence.batch import _Processes
from axon_nb.evidence.finder import ENGLISH
from axon_nb.runtime.record.recorder import stop_signal
from axon_nb.workers import Lost, Workers
from tests.grids.reviewing import ASK, Clerk, contract, folder, table

LANDS = ["England", "Ohio", "Spain", "Norway", "Texas", "Japan", "Chile", "Kenya"]


@pytest.fixture
def contracts(tmp_path):
    return folder(tmp_path, **{f"d{n}": contract(land, f"202{n}-01-05") for n, land in enumerate(LANDS)})


@pytest.fixture(scope="module")
def dask():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": 0}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its page of health would take port 8787
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def made(s, contracts, **more):
    grid = s.grid("g", over=contracts, ask=ASK, **more)
    assert not grid.last_update.failed
    return table(grid), [grid[row, column].id for row in grid.documents for column in ASK]


def kill_a_busy_worker(dask, executor, at):
    """As the task of this number is sent: the worker that has most in hand. Returns the list of the killed."""
    submit, sent, killed, lock = executor.submit, [], [], threading.Lock()
    pids = dask.run(os.getpid)

    def counting(*call):
        with lock:
            sent.append(future := submit(*call))
            if len(sent) >= at and not killed:
                worker, tasks = max(dask.processing().items(), key=lambda item: len(item[1]))
                if tasks:
                    killed.append(pids[worker])
                    os.kill(pids[worker], signal.SIGKILL)
        return future

    executor.submit = counting
    return killed


@pytest.mark.parametrize(
    ("model", "at"), [(Clerk(), len(LANDS) + 3), pytest.param("local", 2 * len(LANDS) + 6, marks=pytest.mark.slow)]
)
def test_a_killed_worker_changes_neither_the_table_nor_an_id(dask, tmp_path, contracts, model, at):
    dask.wait_for_workers(2)
    killed = kill_a_busy_worker(dask, executor := dask.get_executor(), at)
    with Session(tmp_path / "cluster.duckdb", model, executor=executor) as s:
        on_cluster = made(s, contracts, k=2)
    with Session(tmp_path / "alone.duckdb", model) as s:
        assert made(s, contracts, k=2) == on_cluster
    assert killed and on_cluster[0]["d1"] == "Ohio 2021-01-05"


def test_the_command_takes_an_address_and_leaves_the_cluster_running(dask, tmp_path, contracts, capsys):
    before = dask.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    words = ["grid", "g", "--over", str(contracts), "--ask", "law=Which law?", "--store", str(tmp_path / "s.duckdb")]
    assert (
        cli.main(
            [
                *words,
                "--max-calls",
                "0",
                "--model",
                "openai:m@http://127.0.0.1/v1",
                "--scheduler",
                dask.scheduler.address,
            ]
        )
        == 1
    )
    assert "8 documents" in capsys.readouterr().out
    assert dask.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) == before + len(LANDS)


def test_the_width_follows_the_cluster_unless_it_is_given(dask, monkeypatch):
    monkeypatch.setattr(dask, "nthreads", lambda: {"a": 40, "b": 10})
    for options, width in (({}, 100), ({"concurrency": 5}, 5)):
        with Session(":memory:", "local", executor=dask.get_executor(), **options) as s:
            assert s._engine.resources.rows_at_once(s._engine.resources.model) == width


class Watched(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)
        self.sent, self.most, self._futures = b"", 0, []

    def submit(self, work, packed):
        self.sent += packed
        self._futures.append(future := super().submit(work, packed))
        self.most = max(self.most, sum(not one.done() for one in self._futures))
        return future


def test_the_work_in_flight_is_bounded_and_names_no_path(tmp_path, contracts):
    with Watched() as executor, Session(tmp_path / "s.duckdb", Clerk(), executor=executor, concurrency=3) as s:
        made(s, contracts, k=2)
    assert 1 < executor.most <= 3
    assert b"Kenya" in executor.sent and tmp_path.name.encode() not in executor.sent


class Stalled(Executor):
    """A cluster whose workers are all busy. Stop is pressed once it has a question."""

    def __init__(self):
        self.futures, self.stop = [], threading.Event()

    def submit(self, work, packed):
        self.futures.append(future := Future())
        if b"_answer" in packed:
            self.stop.set()
        else:
            future.set_result(work(packed))
        return future


def test_stop_calls_off_the_questions_that_wait(contracts):
    executor = Stalled()
    token = stop_signal.set(executor.stop)
    try:
        with Session(":memory:", "local", executor=executor) as s:
            grid = s.grid("g", over=contracts, ask=ASK)
            assert grid.last_update.stopped == "It was told to stop."
            assert set(table(grid).values()) == {"(pending) (pending)"}
    finally:
        stop_signal.reset(token)
    assert all(future.done() for future in executor.futures) and any(one.cancelled() for one in executor.futures)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (
            "import axon_nb.workers as w; w.version = lambda: '0.0.9'",
            r"\(process \d+\) was refused: it has axon-nb 0.0.9",
        ),
        ("import sys; sys.modules['axon_nb.workers'] = None", "could not run the task: ModuleNotFoundError"),
        (
            f"import axon_nb.downloads as d; d.fetched['{ENGLISH}'] = ('abc1234', ['tokenizer.json'])",
            f"was refused: it has {ENGLISH}@abc1234",
        ),
    ],
)
def test_another_version_is_refused_and_costs_no_row(tmp_path, contracts, code, said):
    with Session(tmp_path / "s.duckdb", Clerk()) as s:
        before = made(s, contracts)
    with (
        loky.ProcessPoolExecutor(1, initializer=exec, initargs=(code, {})) as executor,
        Session(tmp_path / "s.duckdb", Clerk(), executor=executor) as s,
    ):
        with pytest.raises(AxonError, match=said):  # in indexing
            s.grid("g").variant("narrow", k=1)
        (contracts / "d0.md").write_text(contract("Wales"))
        with pytest.raises(AxonError, match=said):  # in reading
            s.grid("g").update()
        assert list(table(s.grid("g"))) == list(before[0])


def test_a_crash_of_the_default_executor_costs_only_the_task_that_caused_it():
    jobs = [("__import__('os')._exit(1)" if n == 2 else str(n),) for n in range(7)]
    with _Processes(2) as pool:
        results = list(Workers(pool, 4).map(eval, jobs))
    assert isinstance(results.pop(2), Lost) and results == [0, 1, 3, 4, 5, 6]


def test_an_executor_that_cannot_be_used_is_named(tmp_path, contracts):
    for executor, said in ((3, "not int"), (" ", "is empty"), ("http://127.0.0.1", "Cannot reach the Dask scheduler")):
        with pytest.raises(AxonError, match=said):
            Session(tmp_path / "s.duckdb", executor=executor)
    assert not (tmp_path / "s.duckdb").exists()
    with ThreadPoolExecutor() as closed:
        pass
    with Session(":memory:", Clerk(), executor=closed) as s, pytest.raises(AxonError, match="takes no work"):
        s.evidence.load(contracts)
