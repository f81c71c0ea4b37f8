"""Which session a direct call is recorded in."""

import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from axon_nb import AxonError, Session, agentic_function
from tests.support import Model


@agentic_function
def who(runtime=None):
    return runtime.exec("Who are you?")


def named(name):
    return Session(":memory:", lambda request: name)


@pytest.mark.parametrize("enter", [True, False])
def test_each_thread_keeps_its_own_session(enter):
    both = threading.Barrier(2, timeout=30)

    def work(name):
        session = named(name).__enter__() if enter else named(name)
        both.wait()
        answer = who()
        both.wait()
        session.close()
        return answer

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, "ab")) == ["a", "b"]


def test_each_task_keeps_its_own_session():
    async def work(name):
        with named(name):
            await asyncio.sleep(0)
            answer = who()
            await asyncio.sleep(0)
            return answer

    async def both():
        return await asyncio.gather(work("a"), work("b"))

    assert asyncio.run(both()) == ["a", "b"]


def test_a_worker_serves_the_one_thread_that_is_inside_a_session_and_does_not_guess_between_two():
    with ThreadPoolExecutor(1) as worker, ThreadPoolExecutor(1) as other, named("outer"), named("inner"):
        assert worker.submit(who).result() == "inner"
        with other.submit(lambda: named("other").__enter__()).result(), pytest.raises(AxonError, match="Several"):
            worker.submit(who).result()


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_session_that_is_never_closed_is_collected_and_loses_nothing(tmp_path, on_disk):
    model = Model()
    session = Session(tmp_path / "a.duckdb" if on_disk else ":memory:", model)
    for _ in range(2):  # in a loop, the frame's variables are looked at
        who()
    alive = weakref.ref(model)
    del session, model
    gc.collect()
    assert alive() is None
    with Session(tmp_path / "a.duckdb") as again:
        assert len(again.runs()) == on_disk
