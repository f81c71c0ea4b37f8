"""The DuckDB file. It admits one writing process and then no reader, so it is held only for a moment."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb

from axon_nb.errors import StoreError
from axon_nb.storage.journal import encode
from axon_nb.storage.rows import FORMAT

Connection = duckdb.DuckDBPyConnection


class Locked(StoreError):
    """A program other than axon-nb has the file open."""

    here = False  # the holder is this very process


def connect() -> Connection:
    # Without these, DuckDB would download an extension to read a file that is not its own.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def migrations() -> list[str]:
    """The scripts in order: the first brings an empty file to format 1."""
    folder = resources.files("axon_nb.storage") / "migrations"
    return [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda file: file.name)]


class Database:
    """The caller holds the store's lock around every use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection = connect()
        self._columns: dict[str, list[str]] = {}

    def close(self) -> None:
        self._connection.close()

    def create(self) -> None:
        """Build the file aside, so that a kill leaves no half-made store."""
        draft = self.path.with_name(self.path.name + ".journal") / "new.duckdb"
        for leftover in (draft, draft.with_name(draft.name + ".wal")):
            leftover.unlink(missing_ok=True)
        with self._attached(draft, "READ_WRITE") as db:
            db.execute("CREATE SCHEMA log; CREATE TABLE log.migrations (number INTEGER, applied TIMESTAMP)")
            migrate(db, 0)
        os.replace(draft, self.path)

    def upgrade(self) -> None:
        """Check that the file is a store of ours, without writing to it, then migrate it if it is older."""
        with self.reading() as db:
            ours = "SELECT 1 FROM duckdb_tables() WHERE schema_name = 'log' AND table_name IN ('migrations', 'folds')"
            if len(db.execute(ours).fetchall()) < 2:
                raise StoreError(f"{self.path} is a DuckDB database, but not an axon-nb store. Choose another path.")
            [(found,)] = db.execute("SELECT max(number) FROM log.migrations").fetchall()
        if found > FORMAT:
            raise StoreError(
                f"{self.path} was written by a newer axon-nb (format {found}; this one reads up to {FORMAT}). "
                "Upgrade to open it."
            )
        if found < FORMAT:
            with self.open(write=True) as db:
                migrate(db, found)

    @contextmanager
    def open(self, *, write: bool = False, patience: float = 0.0) -> Iterator[Connection]:
        if not self.path.exists():
            raise StoreError(f"The store {self.path} was moved or deleted while it was open.")
        with self._attached(self.path, "READ_WRITE" if write else "READ_ONLY", patience) as db:
            yield db

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Read the file, or a copy while another program holds it, so that runs can go on."""
        try:
            with self.open() as db:
                yield db
            return
        except Locked as error:
            if error.here:  # closing the copy's source would drop this process's own lock on it
                raise
            locked = error
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "copy.duckdb")
            try:
                shutil.copyfile(self.path, copy)
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{self.path}.wal", f"{copy}.wal")
                with self._attached(copy, "READ_ONLY") as db:
                    yield db
            except (OSError, StoreError):
                raise locked from None

    @contextmanager
    def _attached(self, path: Path, mode: str, patience: float = 0.0) -> Iterator[Connection]:
        db = self._connection
        deadline = time.monotonic() + patience
        try:
            while True:
                try:
                    db.execute(f"ATTACH {literal(path)} AS store (TYPE duckdb, {mode}); USE store")
                    break
                except duckdb.Error as error:
                    if not isinstance(self._explain(error), Locked) or time.monotonic() >= deadline:
                        raise
                    time.sleep(0.1)
            try:
                yield db
            except BaseException:
                with suppress(duckdb.Error):
                    db.execute("ROLLBACK")
                raise
            db.execute("USE memory; DETACH store")
        except BaseException as error:
            try:
                db.execute("USE memory; DETACH DATABASE IF EXISTS store")
            except duckdb.Error:  # a failed write can invalidate the whole connection
                db.close()
                self._connection = connect()
            if isinstance(error, duckdb.Error):
                raise self._explain(error) from None
            raise

    def _explain(self, error: duckdb.Error) -> StoreError:
        text = str(error).split(". See also")[0]
        if "file handle conflict" in text:
            locked = Locked(
                f"{self.path} is open in a DuckDB connection of this process (PID {os.getpid()}). Close it."
            )
            locked.here = True
            return locked
        if holder := re.search(r"(?:lock is held in|already open in)\s+(.*?\(PID \d+\))", text, re.DOTALL):
            return Locked(f"{self.path} is locked by {holder[1]}. Runs go on, and are written once it lets go.")
        if "Could not set lock" in text:
            return Locked(f"{self.path} is locked by another program. Runs go on, and are written once it lets go.")
        if "not a valid DuckDB database" in text:
            return StoreError(f"{self.path} is not a DuckDB file, or it is corrupt. It was left as it is.")
        if isinstance(error, duckdb.SerializationException) or re.search("(?i)corrupt|checksum|enough bytes", text):
            return StoreError(f"{self.path} is corrupt, and was left as it is. Restore a copy of it.\n{text}")
        return StoreError(f"Could not use the store {self.path}.\n{text}")

    def insert(self, db: Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
        """Insert rows, each ending in its batch, as one JSON text: a hundred times faster than one by one."""
        if table not in self._columns:
            types = [str(column[1]) for column in db.execute(f"FROM log.{table} LIMIT 0").description]
            self._columns[table] = [
                f"r[{n}]::JSON::{kind}" if kind.endswith("]") else f"r[{n}]::{kind}" for n, kind in enumerate(types, 1)
            ]
        # Two kernels can make the same text or judgment.
        new = f"WHERE r[1] NOT IN (SELECT id FROM log.{table})" if table in ("texts", "judgments") else ""
        columns = ", ".join(self._columns[table])
        for first in range(0, len(rows), 20_000):
            db.execute(
                f"""INSERT INTO log.{table} SELECT {columns}
                    FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS r) {new}""",
                [encode(rows[first : first + 20_000])],
            )


def migrate(db: Connection, found: int) -> None:
    for number, script in enumerate(migrations()[found:], found + 1):
        db.execute(f"BEGIN; {script}; INSERT INTO log.migrations VALUES ({number}, now()); COMMIT")
    # A file whose write-ahead log holds DDL may not open after a crash.
    db.execute("CHECKPOINT store")
