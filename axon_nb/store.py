"""The store on disk: rows go to a journal at once, and are folded into DuckDB in batches."""

import atexit
import os
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from axon_nb.display import Parameters, Table, plural
from axon_nb.errors import AxonError, StoreError
from axon_nb.lineage.events import Event
from axon_nb.lineage.graph import JUNCTION
from axon_nb.records import Outcome
from axon_nb.storage import interrupts, query, schema
from axon_nb.storage.database import Locked, connect
from axon_nb.storage.folding import Fold
from axon_nb.storage.journal import writer_of
from axon_nb.storage.ledger import RUNNING, Ledger, new_id
from axon_nb.storage.locks import FileLock
from axon_nb.storage.marker import Marker
from axon_nb.storage.reminder import DECISIONS, Reminder
from axon_nb.storage.replica import LOCK_WAIT, Replica
from axon_nb.storage.rows import NodeRow, ReplyRow, Row, RunRow, TextRow
from axon_nb.storage.schema import Connection

FOLD_AFTER = 1.0  # seconds that a row may wait; a fold costs as much as a few hundred steps
SMALL = 50_000  # judgments; a fold of a larger store is too slow to wait for

_open: "weakref.WeakSet[Store]" = weakref.WeakSet()


class Store(Replica):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(Path(path).expanduser().resolve())
        if os.path.isdir(self.path):
            raise StoreError(f"{self.path} is a folder. Name a file, such as {self.path / 'axon.duckdb'}.")
        if "?" in str(self.path.relative_to(self.path.anchor)):  # DuckDB would look for its log in another place
            raise StoreError(f"The path of a store cannot hold a question mark, as {self.path} does.")
        self.home, self.cache_folder = self.path.parent, self.journal.folder
        self._unsaved: list[Row] = []
        self._stated: tuple[Marker | None, dict[str, str]] | None = None  # the statuses in the file, and as of when
        self._wait = FOLD_AFTER
        self._due: float | None = None  # when the rows that wait in our journal should be folded
        # Weakly, so that a store that is never closed can be collected.
        flush = weakref.WeakMethod(self.flush)
        self._reminder = Reminder(lambda: method(0.0) if (method := flush()) else True)
        folder = self.journal.folder
        existed = os.path.exists(folder)
        try:
            with self._explained():
                folder.mkdir(parents=True, exist_ok=True)
                with self._locked():
                    self._prepare()
                    self._load()
            self.sync()
        except BaseException:
            self.journal.close()
            self.database.close()
            with suppress(OSError):  # leave nothing beside a file that is not ours
                if not existed and os.listdir(folder) in ([], ["store.lock"]):
                    (folder / "store.lock").unlink(missing_ok=True)
                    folder.rmdir()
            raise
        _open.add(self)

    @property
    def address(self) -> str:
        return str(self.path)

    def _prepare(self) -> None:
        if self.database.missing:
            self.journal.orphan()
            self._new_epoch()
            self.database.create()
        elif (found := self.database.check()) < len(schema.migrations()):
            self._new_epoch()
            self.database.upgrade(found)

    def _new_epoch(self) -> None:
        """Before the file is replaced: a kernel that loads it needlessly is better than one that does not."""
        self._write_marker(Marker("", new_id()))

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._locked():
            self.sync()
            yield

    # Recording

    def _made_durable(self, rows: Sequence[Row]) -> None:
        if any(type(row) is Event and row.kind in DECISIONS for row in rows):
            self._reminder.decided(quick=len(self.graph) < SMALL)

    def _record(self, rows: Sequence[Row], durable: bool) -> None:
        if self._closed:
            raise StoreError(self._closed)
        if self._due is None:
            self._due = time.monotonic() + self._wait
        journal = self.journal
        batch = [*self._unsaved, *rows] if self._unsaved else rows
        before = journal.segment, journal.size
        try:
            journal.append(batch, durable)
            self._take(batch)
            self._seen[journal.segment] = journal.size
            if batch is not rows:
                self._unsaved = []
        except BaseException as error:
            journal.mend()
            if journal.size and (journal.segment, journal.size) != before:  # the line is whole, so it counts
                self._take_again(batch)
                self._seen[journal.segment], self._unsaved = journal.size, []
            elif isinstance(error, OSError):
                self._keep_for_later(rows, self._unwritable(error))
            if isinstance(error, OSError):
                raise self._unwritable(error) from None
            raise
        for row in rows:
            if type(row) is RunRow and row.status == RUNNING:
                self._admit(row)

    def _keep_for_later(self, rows: Sequence[Row], error: StoreError) -> None:
        """What must be written once there is room: a reply that was paid for, and the fact that a run is over."""
        kept: list[Row] = []
        for row in rows:
            if type(row) is ReplyRow:
                kept += [*(text for text in rows if type(text) is TextRow), row]
            elif type(row) is RunRow and row.status != RUNNING:
                kept += self._ending(row, Outcome.ERROR, str(error))
            elif type(row) is NodeRow and row.status != RUNNING and not row.parent and row.run in self.unfinished:
                kept += self._ending(self.runs[row.run], Outcome.ERROR, str(error))  # it may not get to try that
        self._unsaved += kept
        self._take(kept)

    def _admit(self, run: RunRow) -> None:
        """A run announces itself and then looks for a rebuild. A rebuild does likewise, so one sees the other."""
        if self._marker and self._read_marker().epoch != self._marker.epoch:
            message = "The store was pruned or purged as this run began. Run it again."
            self.sync()
            self.append(self._ending(run, Outcome.CANCELLED, message))
            raise StoreError(message)

    def _reload(self) -> None:
        # A reply that could not be written may quote what was purged since.
        self._unsaved = [row for row in self._unsaved if not isinstance(row, ReplyRow | TextRow)]
        super()._reload()
        self._take(self._unsaved)

    # Folding

    def settle(self) -> None:
        if self._due is not None and time.monotonic() >= self._due:
            self.flush()

    def flush(self, patience: float = 0.25) -> bool:
        """Fold now, unless the file is in other hands; the journal keeps the rows until a later fold."""
        with suppress(Locked), self._locked(patience):
            self.fold()
            return True
        return False

    def fold(self, patience: float = 0.0) -> None:
        """Move every kernel's journal into the file. Doing it twice, or being killed in it, repeats no row."""
        with self._locked(), self._explained():
            started = time.monotonic()
            self._fold(patience)
            self._reminder.cancel()
            # A large store folds more slowly, and still spends at most a fifth of its time on it.
            self._due, self._wait = None, max(FOLD_AFTER, 4 * (time.monotonic() - started))

    def _fold(self, patience: float) -> None:
        journal = self.journal
        if self._unsaved:
            self.append(())
        if journal.lost:
            self.sync()  # the whole store may have been made anew
        if journal.lost:
            self._closed = f"The journal of {self.path} was deleted, with the latest rows in it. Open a new session."
            raise StoreError(self._closed)
        # Who is dead is settled first: all that they wrote is then in what the sync reads.
        writers = {writer_of(segment) for segment in journal.segments()}
        finished = {writer for writer in writers if journal.is_dead(writer)} | {self.writer}
        self.sync()
        sizes, statuses = journal.segments(), self._derived_statuses()
        if not sizes and self._file_states(statuses):
            return
        # Only what is in memory is folded, so that the statuses are those of exactly these rows.
        upto = {segment: self._seen.get(segment, 0) for segment in sizes}
        with self.database.open(write=True, patience=patience) as db:
            fold = Fold(db)
            fold.run(journal, upto, statuses)
        marker = Marker(str(fold.batch), self._read_marker().epoch)
        self._write_marker(marker)
        self._batch, self._marker, self._stated = fold.batch, marker, (marker, statuses)

        journal.seal()
        problems = []
        for segment, size in sizes.items():
            over = writer_of(segment) in finished
            if lost := fold.damaged.get(segment):
                problems.append((plural(lost, "damaged line"), journal.set_aside(segment)))
            elif over and upto[segment] < size:
                problems.append(("a torn last line", journal.set_aside(segment)))
            if over:
                with suppress(PermissionError):  # on Windows, while another kernel reads it
                    (journal.folder / segment).unlink()
        journal.bury()
        self.database.drop_copies()
        for problem, copy in problems:
            warnings.warn(
                f"The store's journal had {problem}. Every other line was recovered. The original is kept as {copy}.",
                stacklevel=2,
            )

    def _derived_statuses(self) -> dict[str, str]:
        """Every status that does not follow from a judgment's runs alone."""
        standing = self.recorded
        special = (*standing.now.flagged, *standing.spoken_of, *standing.state.verdicts.corrected)
        return {id: standing.status(id).value for id in special if id[0] != JUNCTION and standing.adopted(id)}

    def _file_states(self, statuses: dict[str, str]) -> bool:
        """With no new row a status can still change, when a review date passes."""
        if not self._stated or self._stated[0] != self._marker:
            with self.database.reading() as db:
                self._stated = (self._marker, dict(db.execute("FROM log.statuses").fetchall()))
        return statuses == self._stated[1]

    # The store as a whole

    def sql(self, text: str, parameters: Parameters = None) -> Table:
        with self._turn(), ExitStack() as stack:
            with self._locked(), self._explained():
                self.fold(patience=2.0)
                db = stack.enter_context(self.database.open(patience=2.0, db=connect()))
            # Without the store's lock, so that a long query puts off other kernels' folds and not their runs.
            return query.run(db, text, parameters)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Whoever needs a fold to succeed waits here for other kernels' queries."""
        turn = FileLock(self.journal.folder / "turn.lock")
        with interrupts.deferred():
            try:
                # Waiting with the store's lock in hand could wait for someone who waits for that.
                if not (self._closed or self._file_lock.locked):
                    self._acquire(turn, LOCK_WAIT)
                yield
            finally:
                turn.release()

    @contextmanager
    def whole(self) -> Iterator[None]:
        """Everything is in the file, and no other kernel touches that."""
        with self._turn(), self._locked(), self._explained():
            self.fold(patience=2.0)
            yield

    def require_idle(self) -> None:
        """A run in progress holds rows and text in memory, and would write them again."""
        for run in map(self.runs.__getitem__, self.unfinished):
            where = "this session" if run.writer == self.writer else run.notebook or "another kernel"
            raise AxonError(f"{run.flow} is running in {where}. Try again when it has ended.")

    def rebuild(self, fill: Callable[[Connection], None]) -> None:
        """Replace the file with one that `fill` writes, and leave no other copy of the old rows. Needs `whole()`."""
        self.require_idle()
        folded, runs = dict(self._seen), self.runs.keys()
        self._new_epoch()
        try:
            # What other kernels have appended since the fold stays in their journals, unless it is a run.
            for segment, size in self._grown().items():
                for entries, _ in self.journal.read(segment, folded.get(segment, 0), size):
                    if any(table == "runs" and values[0] not in runs for table, values in entries or ()):
                        raise AxonError("A run has just begun in another kernel. Try again when it has ended.")
            self.journal.blank(folded)

            def fill_all(db: Connection) -> None:
                fill(db)
                notes = [(self._batch, name, folded.get(name, 0), "?") for name in ("", *self.journal.segments())]
                schema.insert(db, "folds", notes)  # no digest equals "?", so the next fold writes the statuses

            self.database.rebuild(fill_all)
        finally:
            self.sync()
        self.fold(patience=2.0)

    def close(self) -> None:
        with self.lock:
            try:
                if not self._closed and (self.path.exists() or self.journal.folder.exists()):
                    self.flush(LOCK_WAIT / 10)
            finally:
                self._closed = self._closed or "This session is closed."
                self._reminder.cancel()
                self.journal.close()
                self.database.close()
                _open.discard(self)

    def _disown(self) -> None:
        """In a forked child, where the journal, the ids of nodes and the connection are all the parent's."""
        self._closed = "This session belongs to the process that opened it. Open a new Session in this one."
        self.lock = threading.RLock()
        self.journal.seal()
        self.database.abandon()


@atexit.register
def _close_all() -> None:
    for store in list(_open):
        try:
            store.close()
        except StoreError as error:
            if store._unsaved:  # otherwise the journal has everything, for the next session to fold
                print(f"{error} The latest rows are lost.", file=sys.stderr)


def _disown_all() -> None:
    for store in _open:
        store._disown()
    _open.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)


def on_disk(ledger: Ledger) -> Store:
    if not isinstance(ledger, Store):
        raise AxonError('This needs a store on disk, and the session\'s is ":memory:".')
    return ledger
