"""Each fault gets a clear message, and harms no file."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pytest

from axon_nb import AxonError, Session
from axon_nb.errors import StoreError
from tests.storage.helpers import FLOWS, doubled, files, populate, python, statuses
from tests.support import Model, add


def other_duckdb(path):
    with duckdb.connect(path) as db:
        db.execute("CREATE TABLE orders AS SELECT 1 AS id")


def lookalike(path):
    with duckdb.connect(path) as db:
        db.execute("CREATE SCHEMA log; CREATE TABLE log.migrations (name TEXT); CREATE TABLE log.folds (n INT)")


def sqlite(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE orders (id)")


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("theirs.duckdb", other_duckdb, "not an axon-nb store"),
        ("theirs.duckdb", lookalike, "not an axon-nb store"),
        ("theirs.db", sqlite, "not a DuckDB file"),
        ("theirs.csv", lambda path: path.write_text("a,b\n1,2\n"), "not a DuckDB file"),
    ],
)
def test_someone_elses_file(tmp_path, name, make, message):
    make(tmp_path / name)
    before = files(tmp_path)
    with pytest.raises(StoreError, match=message):
        Session(tmp_path / name)
    assert files(tmp_path) == before and os.listdir(tmp_path) == [name]


def test_a_path_that_cannot_be_a_store(tmp_path):
    with pytest.raises(StoreError, match="is a folder"):
        Session(tmp_path)
    with pytest.raises(StoreError, match="question mark"):
        Session(tmp_path / "why?" / "axon.duckdb")
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Not a directory"):
        Session(tmp_path / "file" / "axon.duckdb")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:20_000],
        lambda data: data[:12_288] + bytes(b ^ 1 for b in data[12_288:]),
        lambda data: data[9:],
    ],
    ids=["cut short", "flipped bits", "no header"],
)
def test_a_corrupt_file(s, damage):
    add(s, a="text")
    s.close()
    s.path.write_bytes(damage(s.path.read_bytes()))
    before = files(s.path.parent)
    with pytest.raises(StoreError, match="corrupt"):
        Session(s.path)
    assert files(s.path.parent) == before


def test_a_newer_format(s):
    s.close()
    with duckdb.connect(s.path) as db:
        db.execute("INSERT INTO log.migrations VALUES (99, now())")
    before = files(s.path.parent)
    with pytest.raises(StoreError, match=r"newer axon-nb \(format 99"):
        Session(s.path)
    assert files(s.path.parent) == before


def test_a_journal_of_a_newer_format(s):
    s.close()
    (s._store.journal.folder / "99-abc-000001.jsonl").write_text("whatever\n")
    before = files(s.path.parent)
    with pytest.raises(StoreError, match="newer axon-nb"):
        Session(s.path)
    assert files(s.path.parent) == before


@pytest.fixture
def crashed(s, tmp_path_factory):
    """A store whose kernel died with three sources in its journal. Yields the store and the segment."""
    add(s, a="first", b="second", c="third")
    folder = shutil.copytree(s.path.parent, tmp_path_factory.mktemp("crashed") / "copy")
    [segment] = folder.rglob("*.jsonl")
    return folder / s.path.name, segment


@pytest.mark.parametrize(
    ("damage", "message", "left"),
    [
        (lambda data: data[:-9], "a torn last line", ["a", "b"]),
        (lambda data: data + bytes(500), "a torn last line", ["a", "b", "c"]),
        (lambda data: data.replace(b"second", b"sec0nd"), "1 damaged line", ["a", "c"]),  # still valid JSON
        (lambda data: b"\xff[\n" + data, "1 damaged line", ["a", "b", "c"]),
    ],
)
def test_a_damaged_journal(crashed, damage, message, left):
    path, segment = crashed
    segment.write_bytes(data := damage(segment.read_bytes()))
    with Session(path) as s:
        assert s.evidence.names == left
        with pytest.warns(UserWarning, match=message):
            assert s.sql("SELECT name FROM evidence ORDER BY 1").fetchall() == [(name,) for name in left]
    assert Path(f"{segment}.damaged").read_bytes() == data


def test_the_journal_of_a_deleted_store_is_not_the_start_of_a_new_one(crashed):
    path, segment = crashed
    path.unlink()
    with pytest.warns(UserWarning, match="a store that is gone"), Session(path) as s:
        assert s.evidence.names == []
    assert Path(f"{segment}.damaged").exists()


def test_a_store_that_is_deleted_during_a_run(tmp_path):
    def delete(request):
        shutil.rmtree(tmp_path / "project")
        return "note"

    with Session(tmp_path / "project" / "axon.duckdb", Model(Letter=delete)) as s:
        s.define(FLOWS)
        with pytest.raises(StoreError, match="deleted while it was open"):
            s.run("Use", {"note": "x"})


def test_a_session_follows_a_store_that_was_deleted_and_made_anew(s):
    add(s, old="text")
    s.path.unlink()
    shutil.rmtree(s._store.journal.folder)
    with Session(s.path) as new:
        add(new, new="text")
        add(s, later="text")
        assert s.evidence.names == new.evidence.names == ["new", "later"]
        assert len(s.sql("FROM evidence")) == 2


@contextmanager
def without_privilege():
    """Root may write anywhere."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("existing", [False, True])
def test_a_read_only_folder(existing):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "axon.duckdb")
        Session(path if existing else ":memory:").close()
        for entry in (*Path(folder).rglob("*"), Path(folder)):
            entry.chmod(0o555)
        before = files(folder)
        with without_privilege(), pytest.raises(StoreError, match=r"Could not write to the store .*Permission denied"):
            Session(path)
        assert files(folder) == before


FILLING = """
import pathlib, resource, sys
from axon_nb import Session
from axon_nb.errors import StoreError
from tests.storage.helpers import FLOWS, doubled, statuses
from tests.support import Model, add

folder, limited = pathlib.Path(sys.argv[1]), sys.argv[2] == "limit"

def fill():
    if limited:
        return resource.setrlimit(resource.RLIMIT_FSIZE, (s._store.journal.size + 10, -1))
    try:
        with open(folder / "ballast", "ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
    except OSError:
        pass

def free():
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1)) if limited else (folder / "ballast").unlink()

def failure(action):
    try:
        action()
    except StoreError as error:
        print(error)

model = Model(Note=lambda request: fill() or "paid for " * 1000)
s = Session(folder / "axon.duckdb", model)
s.define(FLOWS)
[doc] = add(s, quote="It costs 5 euros.")
failure(lambda: s.run("Read", {"doc": doc}))
failure(lambda: s.sql("FROM runs"))
free()
assert s.runs()[0].status == "error"
assert s.resume().value == "paid for " * 1000 and model.asked == ["Price", "Note"]
fill()
failure(lambda: s.sql("FROM runs"))  # this time the journal has the rows, and the fold fails
failure(lambda: Session(folder / "new.duckdb"))
free()
before = statuses(s)
s.close()
with Session(s.path) as s:
    assert statuses(s) == before and len(before) == 2 and not doubled(s)
    assert s.sql("SELECT status FROM runs").fetchall() == [("error",), ("completed",)]
Session(folder / "new.duckdb").close()
"""


@pytest.mark.parametrize(("how", "cause"), [("limit", "File too large"), ("mount", "No space left on device")])
def test_a_full_disk_fails_the_run_and_keeps_the_reply(tmp_path, how, cause):
    before = ()
    if how == "mount":  # a small disk that only this process sees
        before = ("unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', tmp_path)
        if not shutil.which("unshare") or subprocess.run([*before, "true"], capture_output=True).returncode:
            pytest.skip("needs a mount namespace")
    messages = python(FILLING, tmp_path, how, before=before).splitlines()
    assert len(messages) == 4
    assert all(line.startswith("Could not write to the store") and line.endswith(f"{cause}.") for line in messages)


def test_a_closed_session(s):
    s.close()
    for action in (lambda: add(s, a="text"), lambda: s.sql("SELECT 1")):
        with pytest.raises(AxonError, match="closed"):
            action()


def test_a_fold_that_is_killed_before_it_clears_the_journal_repeats_no_row(s):
    s._store._wait = float("inf")
    populate(s)
    journal = files(s._store.journal.folder)
    before = statuses(s)
    s.close()
    for path, data in journal.items():
        path.write_bytes(data)
    with Session(s.path) as again:
        assert statuses(again) == before and not doubled(again)
        assert not again._store.journal.segments()
