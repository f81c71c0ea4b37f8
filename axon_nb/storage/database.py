"""The DuckDB file. It admits one writing process and then no reader, so it is held only for a moment."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from axon_nb.errors import StoreError
from axon_nb.storage import interrupts, schema
from axon_nb.storage.journal import sync_folder
from axon_nb.storage.locks import cannot_lock
from axon_nb.storage.schema import Connection, literal

# Now and then a fold merges the rows of earlier folds into one group. At the default size that takes seconds.
_WRITE = "READ_WRITE, ROW_GROUP_SIZE 16384"
# A fold rewrites the last block of every column, so small blocks keep a small store small.
# The storage version is that of the oldest DuckDB that should be able to read the file.
_NEW = f"{_WRITE}, BLOCK_SIZE 32768, STORAGE_VERSION 'v1.2.0'"
_SMALL = 20_000_000  # bytes; on a smaller file, a fold takes less CPU time in one thread
_LATER = "Runs go on, and are written once it lets go."
READ_PATIENCE = 5.0  # seconds to wait for a holder whose file cannot be copied
_COPY = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"


class Locked(StoreError):
    """The file is in other hands for now."""


def connect(spill: Path | None = None) -> Connection:
    connection = duckdb.connect(
        config={
            # Without these two, DuckDB would download an extension to read a file that is not its own.
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(spill or ""),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    return connection


class Database:
    """The caller holds the store's lock around every use. `folder` takes drafts and copies."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self._folder = path, folder
        self._log = Path(f"{path}.wal")
        self._connection: Connection | None = None

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def abandon(self) -> None:
        """In a forked child. Closing the connection would wait for threads that only the parent has."""
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._connection))
        self._connection = None

    # Making the file

    @property
    def missing(self) -> bool:
        return not self.path.exists() or self.path.stat().st_size == 0

    def create(self) -> None:
        self._log.unlink(missing_ok=True)  # of a store that was deleted
        self._build(lambda db: schema.migrate(db, 0))

    def check(self) -> int:
        """The file's format, if it is a store that we can read. Nothing is written."""
        with self.reading() as db:
            found = schema.format_of(db)
        if found is None:
            raise StoreError(f"{self.path} is a DuckDB database, but not an axon-nb store. Choose another path.")
        if found > (known := len(schema.migrations())):
            raise StoreError(
                f"{self.path} was written by a newer axon-nb (format {found}; this one reads up to {known}). "
                "Upgrade to open it."
            )
        return found

    def upgrade(self, found: int) -> None:
        def fill(db: Connection) -> None:
            db.execute("COPY FROM DATABASE old TO store")
            schema.migrate(db, found)

        self.rebuild(fill)

    def rebuild(self, fill: Callable[[Connection], None]) -> None:
        """Put a new file in its place. `fill` gets an empty database, with the present one attached as `old`."""
        with self.open(write=True, patience=2.0) as db:
            db.execute("CHECKPOINT store")  # the old file's log must not be replayed on the new one

        def beside_old(db: Connection) -> None:
            db.execute(f"ATTACH {literal(self.path)} AS old (TYPE duckdb, READ_ONLY)")
            fill(db)
            db.execute("DETACH old")

        self._build(beside_old)

    def _build(self, fill: Callable[[Connection], None]) -> None:
        """Aside, so that a kill leaves the old file or the new one, and never DDL in a write-ahead log."""
        draft = self._folder / "draft.duckdb"
        self.drop_copies()
        try:
            with self._attached(draft, _NEW) as db:
                fill(db)
                db.execute("CHECKPOINT store")
            with suppress(FileNotFoundError):
                shutil.copymode(self.path, draft)
            os.replace(draft, self.path)
            sync_folder(self.path.parent)
        finally:
            self.drop_copies()

    def drop_copies(self) -> None:
        for pattern in ("draft.duckdb*", "copy.*", "spill/*"):
            for leftover in self._folder.glob(pattern):
                leftover.unlink()

    # Using it

    @contextmanager
    def open(self, *, write: bool = False, patience: float = 0.0, db: Connection | None = None) -> Iterator[Connection]:
        """`db` is a connection to use once, in place of the store's own. It is closed afterwards."""
        deadline = time.monotonic() + patience
        with ExitStack() as stack:
            if db:
                stack.callback(db.close)
            if not self.path.exists():
                raise StoreError(f"The store {self.path} was moved or deleted while it was open.")
            if _open_here(self.path):
                raise Locked(
                    f"{self.path} is open in a DuckDB connection of this process (PID {os.getpid()}). {_LATER}"
                )
            while True:
                try:
                    opened = stack.enter_context(self._attached(self.path, _WRITE if write else "READ_ONLY", db))
                    break
                except Locked:
                    if time.monotonic() >= deadline:
                        raise
                time.sleep(0.05)
                interrupts.check()
            yield opened

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Read the file, or a copy while another program holds it, so that runs can go on."""
        with ExitStack() as stack:
            try:
                db = stack.enter_context(self.open())
            except Locked:
                try:
                    db = stack.enter_context(self._attached(self._copy(), "READ_ONLY"))
                except (OSError, StoreError, subprocess.CalledProcessError):
                    db = self._wait_to_read(stack)  # on Windows, a writer lets nobody read the file, even to copy it
            yield db

    def _wait_to_read(self, stack: ExitStack) -> Connection:
        try:
            return stack.enter_context(self.open(patience=READ_PATIENCE))
        except Locked as locked:
            raise Locked(str(locked).replace(_LATER, "Close it there, or open it read-only, and try again.")) from None

    def _copy(self) -> Path:
        """One copy serves every kernel until the file changes."""
        copy, label = self._folder / "copy.duckdb", self._folder / "copy.of"
        before = self._version()
        if not (label.exists() and label.read_text() == before):
            self.drop_copies()
            # In another process: closing any handle on a file drops the locks that this one has on it.
            subprocess.run([sys.executable, "-I", "-S", "-c", _COPY, self.path, copy], check=True, capture_output=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(self._log, f"{copy}.wal")
            if self._version() != before:
                raise StoreError("It changed as it was copied.")
            label.write_text(before)
        return copy

    def _version(self) -> str:
        files = [path.stat() for path in (self.path, self._log) if path.exists()]
        return str([(file.st_ino, file.st_size, file.st_mtime_ns) for file in files])

    @contextmanager
    def _attached(self, path: Path, mode: str, other: Connection | None = None) -> Iterator[Connection]:
        db = other or self._connection
        if db is None:
            db = self._connection = connect(self._folder / "spill")
            if not path.exists() or path.stat().st_size < _SMALL:
                # Trying FSST on every column would take a third of each fold, to save a fifth of a small file.
                db.execute("SET threads = 1; SET disabled_compression_methods = 'fsst'")
        try:
            db.execute(f"ATTACH {literal(path)} AS store (TYPE duckdb, {mode})")
        except (duckdb.Error, UnicodeDecodeError) as error:
            if not isinstance(explained := self._explain(error), Locked):
                self.close()
            raise explained from None
        except BaseException:
            self.close()
            raise
        try:
            db.execute("USE store")
            yield db
            if not other:
                db.execute("USE memory; DETACH store")
                if sys.platform == "darwin" and mode != "READ_ONLY":
                    sync_folder(path.parent)  # empties the drive's cache, before the journal or the old file goes
        except BaseException as error:
            # That rolls back and lets go of the file, even if a failed write has invalidated the connection.
            self.close()
            if isinstance(error, duckdb.Error):
                raise self._explain(error) from None
            raise

    def _explain(self, error: duckdb.Error | UnicodeDecodeError) -> StoreError:
        """DuckDB has one class for all faults of a file, and no codes, so only its wording tells them apart."""
        # Windows words a fault in the user's language and code page, which DuckDB takes for UTF-8.
        text = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
        text = text.split(". See also")[0]
        if "file handle conflict" in text:
            return Locked(f"{self.path} is open in a DuckDB connection of this process (PID {os.getpid()}). {_LATER}")
        if holder := re.search(r"(?:lock is held in|already open in)\s+(.*?\(PID \d+\))", text, re.DOTALL):
            return Locked(f"{self.path} is locked by {holder[1]}. {_LATER}")
        if "lock" in text and re.search("No locks available|not supported|not implemented", text):
            return StoreError(cannot_lock(self.path))
        # Windows may name no holder. A file that is there and is ours to write has no other reason not to open.
        is_in_use = sys.platform == "win32" and "Cannot open file" in text and os.access(self.path, os.W_OK)
        if "Could not set lock" in text or is_in_use:
            return Locked(f"{self.path} is locked by another program. {_LATER}")
        if cause := re.search("No space left on device|File too large|Permission denied|Read-only file system", text):
            return StoreError(f"Could not write to the store {self.path}: {cause[0]}.")
        if "not a valid DuckDB database" in text:
            return StoreError(f"{self.path} is not a DuckDB file, or it is corrupt. It was left as it is.")
        if "version number" in text:
            return StoreError(f"{self.path} was written by another version of DuckDB, and was left as it is.\n{text}")
        if isinstance(error, duckdb.SerializationException) or re.search("(?i)corrupt|checksum|enough bytes", text):
            return StoreError(f"{self.path} is corrupt, and was left as it is. Restore a copy of it.\n{text}")
        return StoreError(f"Could not use the store {self.path}.\n{text}")


def _open_here(path: Path) -> bool:
    """DuckDB would let us read beside a reader in this process, and letting go would drop that reader's lock."""
    try:
        handles = os.listdir("/dev/fd")
    except OSError:
        return False
    file = path.stat()
    for handle in handles:
        with suppress(OSError):
            if os.path.samestat(os.fstat(int(handle)), file):
                return True
    return False
