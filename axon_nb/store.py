"""The store on disk: rows go to a journal at once, and are folded into DuckDB in batches."""

import atexit
import os
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from axon_nb.errors import AxonError, StoreError
from axon_nb.lineage.graph import JUNCTION
from axon_nb.lineage.state import Event
from axon_nb.records import Outcome
from axon_nb.storage import rows as tables
from axon_nb.storage.database import Connection, Database, Locked
from axon_nb.storage.journal import Entry, Journal, encode, writer_of
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import ReplyRow, Row, TextRow
from axon_nb.storage.table import Parameters, Table

FOLD_EVERY = 1.0  # seconds; a fold costs as much as a few hundred steps
LOCK_WAIT = 120.0

_open: "weakref.WeakSet[Store]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for store in list(_open):
        with suppress(StoreError):  # the journal keeps what could not be folded
            store.close()


class Store(Ledger):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self.path = Path(path).expanduser().resolve()
        if self.path.is_dir():
            raise StoreError(f"{self.path} is a folder. Name a file, such as {self.path / 'axon.duckdb'}.")
        folder = self.path.with_name(self.path.name + ".journal")
        self.database = Database(self.path)
        self.journal = Journal(folder, self.writer)
        self._file_lock = FileLock(folder / "store.lock", timeout=LOCK_WAIT, thread_local=False)
        self._marker = folder / "folded"  # the last batch and the epoch, so that others need not open the file to know
        self._unsaved: list[Row] = []
        self._last_fold = -FOLD_EVERY
        self._closed = False
        existed = folder.exists()
        try:
            with self._explained():
                folder.mkdir(parents=True, exist_ok=True)
            with self._locked():
                if not self.path.exists() or self.path.stat().st_size == 0:
                    self.database.create()
                    self._marker.unlink(missing_ok=True)
                else:
                    self.database.upgrade()
                self._load()
            self.sync()
        except StoreError:
            if not existed:  # leave nothing beside a file that is not ours
                with suppress(OSError):
                    (folder / "store.lock").unlink(missing_ok=True)
                    folder.rmdir()
            raise
        _open.add(self)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise StoreError(f"Another kernel has kept {self.path} busy for {LOCK_WAIT:.0f} seconds.") from None
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> StoreError:
        return StoreError(f"Could not write to the store {self.path}: {error.strerror or error}.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self._closed:
            raise StoreError("This session is closed.")
        with self.lock, self._explained(), self._file_lock:
            yield

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._locked():
            self.sync()
            yield

    def _write(self, rows: Sequence[Row], durable: bool) -> None:
        if self._closed:
            raise StoreError("This session is closed.")
        try:
            self.journal.append([*self._unsaved, *rows] if self._unsaved else rows, durable)
        except OSError as error:
            # A reply was paid for: keep it for reuse, and write it once there is room.
            if paid := [row for row in rows if isinstance(row, ReplyRow | TextRow)]:
                self._unsaved += paid
                self._take(paid)
            raise self._unwritable(error) from None
        if self._unsaved:
            self._unsaved = []
        self._seen[self.journal.segment] = self.journal.size

    # Taking in what is on disk

    def _load(self) -> None:
        """Read what every question needs. Values, nodes and replies are recalled when asked for."""
        self._mark = self._read_marker()
        with self.database.reading() as db:
            folds = db.execute("SELECT segment, max(upto), max(batch) FROM log.folds GROUP BY segment").fetchall()
            self._seen: dict[str, int] = {segment: upto for segment, upto, _ in folds}
            self._batch: int = max((batch for _, _, batch in folds), default=0)
            if db.execute("SELECT 1 FROM log.judgments LIMIT 1").fetchall():
                from axon_nb.storage.archive import ArrayArchive

                self._reset(ArrayArchive(db))
            else:
                self._reset(None)
            for table, order in (("sources", "time"), ("runs", "started"), ("events", "time")):
                self._take(_select(db, table, f"ORDER BY {order}"))
            self.imported.update(use for (use,) in db.execute("SELECT DISTINCT unnest(uses) FROM log.nodes").fetchall())
            [(replies,)] = db.execute("SELECT count(*) FROM log.replies").fetchall()
            self._keys_known = False
            if replies < 100_000:
                self._load_keys(db)
        self._unrecalled = set(self.runs)  # runs with nodes in the file only
        self._statuses: dict[str, str] | None = None

    def _load_keys(self, db: Connection) -> None:
        for key, when, id in db.execute("SELECT key, time, id FROM log.replies WHERE reusable").fetchall():
            self._offer(key, when, id)
        self._keys_known = True

    def reusable(self, key: str) -> ReplyRow | None:
        if not self._keys_known:
            with self._locked(), self.database.reading() as db:
                self._load_keys(db)
        return super().reusable(key)

    def _recall(self, table: str, keys: Sequence[str]) -> None:
        if table == "nodes" and not (keys := [run for run in keys if run in self._unrecalled]):
            return
        column = "run" if table == "nodes" else "id"
        with self._locked(), self.database.reading() as db:
            wanted = f"""WHERE {column} IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""
            parameters: list[Any] = [encode(keys)]
            if len(keys) == 1 and table in ("judgments", "replies"):
                # Whoever asks for one row usually asks for its neighbours next.
                for (at,) in db.execute(f"SELECT rowid FROM log.{table} WHERE id = ?", keys).fetchall():
                    wanted, parameters = "WHERE rowid BETWEEN ? AND ?", [at - 200, at + 800]
            found = _select(db, table, wanted, parameters)
            if table == "nodes":
                for node in found:
                    self._cache_node(node)
                self._unrecalled.difference_update(keys)
            elif table == "judgments":
                self._judgments.update((row.id, row) for row in found)
            elif table == "replies":
                self._replies.update((row.id, row) for row in found)
            else:
                self._texts.update(found)

    def _read_marker(self) -> str:
        try:
            return self._marker.read_text()
        except FileNotFoundError:
            return ""

    def _write_marker(self, epoch: str | None = None) -> None:
        self._mark = f"{self._batch} {epoch or self._mark.partition(' ')[2]}"
        draft = self._marker.with_suffix(".new")
        draft.write_text(self._mark)
        os.replace(draft, self._marker)

    def sync(self) -> None:
        if self._closed:
            return
        with self.lock:
            try:
                # Who is dead is settled first: all that they wrote is then in what we read.
                writers = {self.runs[run].writer for run in self.unfinished}
                dead = {writer for writer in writers if self.journal.is_dead(writer)}
                news = self._catch_up()
                if late := {self.runs[run].writer for run in self.unfinished} - writers:
                    dead |= {writer for writer in late if self.journal.is_dead(writer)}
            except OSError as error:
                raise StoreError(f"Could not read the journal of {self.path}: {error.strerror or error}.") from None
            if dead:
                with self._locked():
                    news += self._catch_up()
                    self._cancel(dead)
        if news:
            for listener in self.listeners:
                listener(news)

    def _catch_up(self) -> list[Row]:
        news: list[Row] = []
        offsets = {}
        for segment, size in self.journal.segments().items():
            if size > self._seen.get(segment, 0):
                entries, offsets[segment], _ = self.journal.read(segment, self._seen.get(segment, 0))
                news += [tables.load(table, values) for table, values in entries]
        # Read after the journals, because a segment is only deleted once the marker has moved.
        if self._read_marker() != self._mark:
            with self._locked():
                mark = self._read_marker()
                if mark.partition(" ")[2] != self._mark.partition(" ")[2]:  # rows were pruned or purged
                    self._load()
                    return self._catch_up()
                news = self._folded_elsewhere() + news
                self._mark = mark
        for segment, offset in offsets.items():
            self._seen[segment] = max(offset, self._seen.get(segment, 0))
        if news:
            self._take(sorted(news, key=lambda row: row.time if isinstance(row, Event) else 0))
        return news

    def _folded_elsewhere(self) -> list[Row]:
        with self.database.reading() as db:
            folds = db.execute("SELECT batch, segment, upto FROM log.folds WHERE batch > ?", [self._batch]).fetchall()
            unseen = [batch for batch, segment, upto in folds if upto > self._seen.get(segment, 0)]
            where = f"WHERE batch IN ({', '.join(map(str, unseen))})"
            news = [row for table in tables.TYPES for row in _select(db, table, where)] if unseen else []
        for batch, segment, upto in folds:
            self._batch = max(self._batch, batch)
            self._seen[segment] = max(upto, self._seen.get(segment, 0))
        self._statuses = None
        return news

    def _cancel(self, dead: set[str]) -> None:
        """End the runs of kernels that died."""
        cancelled = Outcome.CANCELLED.value
        for run in [self.runs[id] for id in self.unfinished if self.runs[id].writer in dead]:
            nodes = self.nodes(run.id)
            last = max([run.started, *(node.ended or node.started for node in nodes)])
            rows: list[Row] = [node._replace(status=cancelled, ended=last) for node in nodes if node.status == RUNNING]
            calls = sum(1 for node in nodes if node.reply and not node.reused)
            rows.append(run._replace(status=cancelled, ended=last, model_calls=calls, error="Its kernel died."))
            self.append(rows)

    # Folding

    def settle(self) -> None:
        if time.monotonic() - self._last_fold >= FOLD_EVERY:
            self.flush()

    def flush(self) -> None:
        """Fold now, unless another program holds the file; the journal keeps the rows until it lets go."""
        with suppress(Locked):
            self.fold()

    def fold(self, patience: float = 0.0) -> None:
        """Move every kernel's journal into the file. Doing it twice, or being killed in it, repeats no row."""
        with self._locked():
            try:
                self.journal.seal()
                writers = {writer_of(segment) for segment in self.journal.segments()}
                finished = {w for w in writers if w == self.writer or self.journal.is_dead(w)}
                self.sync()
                self.journal.seal()
                sizes, statuses = self.journal.segments(), self._derived_statuses()
                if not sizes and statuses == self._statuses:
                    return
                with self.database.open(write=True, patience=patience) as db:
                    self._fold_into(db, sizes, finished, statuses)
                self._statuses = statuses
                self._write_marker()
                for segment in sizes:
                    if writer_of(segment) in finished:
                        with suppress(PermissionError):  # on Windows, while another kernel reads it
                            (self.journal.folder / segment).unlink()
            finally:
                self._last_fold = time.monotonic()

    def _fold_into(self, db: Connection, sizes: dict[str, int], finished: set[str], statuses: dict[str, str]) -> None:
        db.execute("BEGIN")
        [(batch,)] = db.execute("SELECT coalesce(max(batch), 0) FROM log.folds").fetchall()
        done = """SELECT segment, max(upto) FROM log.folds
                  WHERE segment IN (SELECT unnest(from_json(?, '["VARCHAR"]'))) GROUP BY segment"""
        folded = dict(db.execute(done, [encode(list(sizes))]).fetchall())
        batches: dict[str, dict[str, list[Any]]] = {}
        folds = []
        late: list[Entry] = []
        for segment, size in sizes.items():
            start = folded.get(segment, 0)
            entries, upto, damaged = self.journal.read(segment, start)
            if damaged or (upto < size and writer_of(segment) in finished):
                self.journal.set_aside(segment, "a damaged line" if damaged else "a torn last line")
            if upto == start:
                continue
            batch += 1
            folds.append((batch, segment, upto))
            if upto > self._seen.get(segment, 0):  # written since the sync
                late += entries
            for table, values in entries:
                # A node's end replaces its start; of a judgment made twice, the first is kept.
                rows = batches.setdefault(table, {})
                if table != "judgments" or values[0] not in rows:
                    rows[values[0]] = [*values, batch]
        if late:
            self._take(tables.load(table, values) for table, values in late)
            statuses.clear()
            statuses.update(self._derived_statuses())
        for table, rows in batches.items():
            self.database.insert(db, table, list(rows.values()))
        self.database.insert(db, "folds", folds)
        if statuses != self._statuses:
            db.execute("DELETE FROM log.statuses")
            self.database.insert(db, "statuses", list(statuses.items()))
        db.execute("COMMIT")
        self._batch = batch
        self._seen.update((segment, max(upto, self._seen.get(segment, 0))) for _, segment, upto in folds)

    def _derived_statuses(self) -> dict[str, str]:
        standing, state = self.standing, self.state
        special = (*standing.now.flagged, *state.about, *state.corrected)
        return {id: standing.status(id).value for id in special if id[0] != JUNCTION and standing.adopted(id)}

    # The rest of the interface

    def sql(self, query: str, parameters: Parameters = None) -> Table:
        with self._locked():
            self.fold(patience=2.0)
            with self.database.open(patience=2.0) as db:
                try:
                    statements = db.extract_statements(query)
                    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                        raise AxonError("The store is read-only to SQL: give one SELECT statement.")
                    result = db.execute(query, parameters)
                    return Table([column[0] for column in result.description], result.fetchall())
                except duckdb.Error as error:
                    raise AxonError(str(error)) from None

    def close(self) -> None:
        with self.lock:
            if self._closed:
                return
            try:
                if self.journal.folder.exists():
                    self.flush()
            finally:
                self._closed = True
                self.journal.close()
                self.database.close()
                _open.discard(self)


def _select(db: Connection, table: str, clause: str, parameters: Sequence[Any] = ()) -> list[Any]:
    found = db.execute(f"SELECT * EXCLUDE (batch) FROM log.{table} {clause}", parameters).fetchall()
    return [tables.load(table, values) for values in found]
