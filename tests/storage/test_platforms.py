"""What differs on Windows, macOS and network drives, and copies of the file."""

import errno
import fcntl
import gc
import os
import shutil
import time
import weakref
from types import SimpleNamespace

import duckdb
import pytest

from axon_nb import Session
from axon_nb.errors import StoreError
from axon_nb.storage import database, journal, marker, reminder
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


class Windows:
    """A connection, to a file that another program holds for the next `refusals` attempts. No holder is named."""

    refusals, error = 0, None

    def __init__(self, real):
        self._real = real

    def execute(self, query, *parameters):
        if query.startswith("ATTACH") and Windows.refusals:
            Windows.refusals -= 1
            raise Windows.error
        return self._real.execute(query, *parameters)

    def __getattr__(self, name):
        return getattr(self._real, name)


IN_USE = 'IO Error: Cannot open file "axon.duckdb": '
IN_FRENCH = f"{IN_USE}Le fichier est utilisé par un autre processus.".encode("cp1252")


@pytest.fixture(
    params=[
        duckdb.IOException(f"{IN_USE}The process cannot access the file because it is being used by another process."),
        UnicodeDecodeError("utf-8", IN_FRENCH, 66, 67, "invalid continuation byte"),
    ],
    ids=["english", "french"],
)
def windows(request, monkeypatch):
    connect = database.connect
    monkeypatch.setattr(database, "connect", lambda spill: Windows(connect(spill)))
    monkeypatch.setattr(database, "sys", SimpleNamespace(platform="win32", executable=shutil.which("false")))
    monkeypatch.setattr(Windows, "error", request.param)
    yield Windows
    Windows.refusals = 0


def test_on_windows_a_fold_waits_for_a_holder_with_no_name(windows, s):
    add(s, quote="840")
    windows.refusals = 1
    assert s._store.flush() is False
    windows.refusals = 2
    assert s.sql("SELECT name FROM evidence").fetchall() == [("quote",)]


def test_on_windows_a_reader_waits_for_a_writer(windows, s, monkeypatch):
    add(s, quote="840")
    s.close()
    windows.refusals = 3
    with Session(s.path) as again:
        assert again.evidence.names == ["quote"]
    monkeypatch.setattr(database, "READ_PATIENCE", 0.1)
    windows.refusals = 1000
    with pytest.raises(StoreError, match=r"locked by another program\. Close it there"):
        Session(s.path)


@pytest.mark.parametrize("is_local", [True, False])
def test_on_macos_the_drive_is_told_to_write(s, tmp_path, monkeypatch, is_local):
    full, plain = [], []

    def control(handle, command):
        if not is_local:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        full.append((os.fstat(handle).st_ino, command))

    for module in (journal, database):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda handle: plain.append((os.fstat(handle).st_ino, 51)))
    synced = full if is_local else plain
    add(s, quote="840")
    s.withdraw("quote")
    assert {(path.stat().st_ino, 51) for path in (s._store.journal.folder, tmp_path)} < set(synced)
    s.export_lineage(tmp_path / "lineage.json")
    assert ((tmp_path / "lineage.json").stat().st_ino, 51) in synced
    assert not (plain if is_local else full)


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
