"""Ctrl-C at each line of the store's own code, in turn."""

import itertools
import signal
import sys
import threading
import traceback
from pathlib import Path

import pytest

import axon_nb
from axon_nb import Session
from axon_nb.runtime import launch
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.sources import add_text
from axon_nb.storage.journal import Journal
from axon_nb.storage.locks import FileLock
from tests.storage.helpers import FLOWS, doubled, statuses
from tests.support import Model, add

PACKAGE = Path(axon_nb.__file__).parent
WATCHED = (str(PACKAGE / "stor"), str(PACKAGE / "lineage" / "graph"))
FINALISERS = (Journal.__del__.__code__, FileLock.__del__.__code__)


def in_finaliser(frame):
    """Python drops what a finaliser raises, and an earlier test's store may be collected at any line."""
    return any(caller.f_code in FINALISERS for caller, _ in traceback.walk_stack(frame))


def interrupted(action, at):
    """Send a real SIGINT at the `at`th distinct line of the store that the action reaches."""
    lines = set()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(WATCHED) or in_finaliser(frame):
            return None
        if event == "line" and len(lines) <= at:
            lines.add((frame.f_code, frame.f_lineno))
            if len(lines) > at:
                signal.raise_signal(signal.SIGINT)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    assert len(lines) <= at, "the interrupt was swallowed"
    return False


def assert_unlocked(s):
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert FileLock(s._store.journal.folder / "store.lock").acquire()
    assert not s._store.lock._is_owned()


def assert_same_everywhere(s):
    with Session(s.path) as other:
        assert statuses(s) == statuses(other) and not doubled(s)
        assert s.evidence.withdrawn == other.evidence.withdrawn
        for run in s._store.runs:
            ours, theirs = ([node[:12] for node in each._store.nodes(run)] for each in (s, other))
            assert ours == theirs
        for name in s.evidence.names:
            assert set(s.what_if(name).needs_review) == set(other.what_if(name).needs_review)


def read(s, doc):
    """Without following this file's data flow, which is no part of the store and would take most of the time."""
    return launch.run_flow(s._engine, "Read", [("doc", doc)], Modifiers())


def test_while_recording(s, fake):
    s.define(FLOWS)
    s._store._wait = float("inf")
    for at in itertools.count():
        doc = add_text(s.evidence, f"doc{at}", f"It costs {at} euros.")
        fake.requests.clear()
        stopped = interrupted(lambda doc=doc: read(s, doc), at)
        assert_unlocked(s)
        finished = [judgment.step for judgment in s.what_if(doc).needs_review]
        fake.requests.clear()
        assert read(s, doc).status == "completed"
        assert set(finished).isdisjoint(fake.asked)
        if not stopped:
            break
    assert at > 80
    assert_same_everywhere(s)


def test_while_withdrawing_and_folding(s):
    s.define(FLOWS)
    other = Session(s.path, Model())

    def action():
        s.withdraw(doc)
        s._store.fold()

    for at in itertools.count(0, 9):
        [doc] = add(other, **{f"doc{at}": f"It costs {at} euros."})
        s.run("Read", {"doc": s.evidence[doc.name]})
        add(other, news=str(at))
        stopped = interrupted(action, at)
        assert_unlocked(s)
        assert s.evidence.withdrawn == other.evidence.withdrawn
        if not stopped:
            break
    other.close()
    assert at > 200
    assert_same_everywhere(s)


# Chance decides whether a query runs on the main thread or on one of DuckDB's.
@pytest.mark.parametrize("waiting_for", ["a lock", *["a query"] * 8])
def test_a_long_wait_can_be_interrupted(s, waiting_for):
    lock = FileLock(s._store.journal.folder / "store.lock")
    if waiting_for == "a lock":
        lock.acquire()
    threading.Timer(0.5, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        s.sql("SELECT sum(hash(i)) FROM range(1000000000000) AS _(i)")
    lock.release()
    assert_unlocked(s)
    assert s.sql("SELECT 1").fetchall() == [(1,)]
