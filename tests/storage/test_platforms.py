"""What differs on Windows and network drives, and copies of the file."""

import errno
import gc
import os
import shutil
import time
import weakref

import duckdb
import pytest

from axon_nb import Session
from axon_nb.errors import StoreError
from axon_nb.storage import marker, reminder
from axon_nb.store import Store
from tests.storage.helpers import FLOWS, held
from tests.support import add


def refusing(real, times):
    left = iter(range(times))

    def call(*arguments):
        if str(arguments[-1]).endswith("folded") and next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(*arguments)

    return call


@pytest.mark.parametrize("times", [2, 1000])
def test_the_marker_moves_while_another_kernel_has_it_open(s, monkeypatch, times):
    with Session(s.path) as other:
        monkeypatch.setattr(os, "replace", refusing(os.replace, times))
        add(s, quote="840")
        s.sql("FROM runs")
        monkeypatch.setattr(marker, "_read", refusing(marker._read, 2))
        assert not list(s._store.journal.folder.glob("*.jsonl")) and other.evidence.names == ["quote"]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_a_folder_without_locks_is_explained(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(StoreError, match=r"cannot be locked in .* AXON_STORE"):
        Session(tmp_path / "axon.duckdb")
    assert not list(tmp_path.iterdir())


def in_a_copy(s, query):
    with s._store.exclusive():
        copy = shutil.copyfile(s.path, s.path.with_name("copy.duckdb"))
    with duckdb.connect(copy, read_only=True) as db:
        return db.execute(query).fetchall()


def test_a_copy_of_the_file_holds_a_decision(s, monkeypatch):
    monkeypatch.setattr(reminder, "PATIENCE", 60)
    s.define(FLOWS)
    run = s.run("Read", {"doc": add(s, quote="840 euros")[0]})
    s.withdraw("quote")
    assert in_a_copy(s, "SELECT DISTINCT status FROM judgments") == [("needs_review",)]
    s.confirm(run.result)
    assert in_a_copy(s, f"SELECT status FROM judgments WHERE id = '{run.result.id}'") == [("current",)]


def test_a_decision_that_could_not_be_folded_at_once_is_folded_unasked(s, monkeypatch):
    monkeypatch.setattr(reminder, "LATER", 0.01)
    add(s, quote="840 euros")
    with held(s.path, read_only=True):
        s.withdraw("quote")
    deadline = time.monotonic() + 60
    while in_a_copy(s, "SELECT status FROM evidence") != [("withdrawn",)]:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_waiting_fold_does_not_keep_a_store_alive(tmp_path):
    store = Store(tmp_path / "axon.duckdb")
    store._reminder.decided(quick=False)
    reference = weakref.ref(store)
    del store
    gc.collect()
    assert reference() is None


def test_duckdb_1_can_read_the_file(s):
    with duckdb.connect(s.path, read_only=True) as db:
        [(tags,)] = db.execute("SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL").fetchall()
    assert tags["storage_version"] == "v1.2.0+"
