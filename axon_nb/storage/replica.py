"""The ledger as a copy of what is on disk: loaded at opening, and kept up with what other kernels write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from axon_nb.errors import StoreError
from axon_nb.lineage.events import Event
from axon_nb.records import Outcome
from axon_nb.storage import interrupts, schema
from axon_nb.storage import rows as tables
from axon_nb.storage.database import Database, Locked
from axon_nb.storage.journal import Journal, encode
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.locks import CannotLock, FileLock, cannot_lock
from axon_nb.storage.marker import Marker, read_marker, write_marker
from axon_nb.storage.rows import ReplyRow, Row, RunRow
from axon_nb.storage.schema import LISTED, Connection

LOCK_WAIT = 120.0  # seconds
MANY_REPLIES = 100_000  # from here on, their keys are read at the first question and not at opening


class Replica(Ledger):
    def __init__(self, path: Path) -> None:
        super().__init__()
        folder = path.with_name(path.name + ".journal")
        self.path = path
        self.database = Database(path, folder)
        self.journal = Journal(folder, self.writer)
        self._file_lock = FileLock(folder / "store.lock")
        self._marker_path = str(folder / "folded")
        self._marker: Marker | None = None  # None until a load has finished
        self._seen: dict[str, int] = {}  # segment -> how much of it is in memory
        self._batch = 0
        self._keys_known = False
        self._unrecalled: set[str] = set()  # runs with nodes in the file only
        self._closed = ""  # why it can no longer be used

    @contextmanager
    def _locked(self, patience: float = LOCK_WAIT) -> Iterator[None]:
        """One kernel at a time uses the file, or checks something and then appends."""
        if self._closed:
            raise StoreError(self._closed)
        with interrupts.deferred():
            while not self.lock.acquire(timeout=0.1):
                interrupts.check()
            outermost = not self._file_lock.locked
            try:
                if outermost:
                    self._acquire(self._file_lock, patience)
                yield
            finally:
                if outermost:
                    self._file_lock.release()
                self.lock.release()

    def _acquire(self, lock: FileLock, patience: float) -> None:
        with self._explained():
            if not lock.acquire(patience):
                raise Locked(f"Another kernel has kept {self.path} busy for {patience:.0f} seconds.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> StoreError:
        if isinstance(error, CannotLock):
            return StoreError(cannot_lock(self.path))
        if isinstance(error, FileNotFoundError):
            return StoreError(f"The store {self.path}, or its journal, was moved or deleted while it was open.")
        return StoreError(f"Could not write to the store {self.path}: {error.strerror or error}.")

    def _read_marker(self) -> Marker:
        return read_marker(self._marker_path)

    def _write_marker(self, marker: Marker) -> None:
        write_marker(self._marker_path, marker)

    # Reading the file

    def _load(self) -> None:
        """Read what every question needs. Values, nodes and replies are recalled when asked for."""
        self._marker, marker = None, self._read_marker()
        self.journal.announce()
        self.database.check()
        with self.database.reading() as db:
            folds = db.execute("SELECT segment, max(upto), max(batch) FROM log.folds GROUP BY segment").fetchall()
            archive = None
            if db.execute("SELECT 1 FROM log.judgments LIMIT 1").fetchall():
                from axon_nb.storage.archive import ArrayArchive

                archive = ArrayArchive(db)
            rows = [
                row
                for table, order in (("sources", "time"), ("runs", "started"), ("events", "time"))
                for row in schema.select(db, table, f"ORDER BY {order}, id")
            ]
            used = db.execute("SELECT DISTINCT unnest(uses) FROM log.nodes").fetchall()
            [(replies,)] = db.execute("SELECT count(*) FROM log.replies").fetchall()

            self._reset(archive)
            self._seen = {segment: upto for segment, upto, _ in folds}
            self._batch = max((batch for _, _, batch in folds), default=0)
            self._take(rows)
            self.imported.update(use for (use,) in used)
            self._unrecalled, self._keys_known = set(self.runs), not replies
            if 0 < replies < MANY_REPLIES:
                self._load_keys(db)
        self._drop_erased()
        self._marker = marker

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
        with self._locked(), self.database.reading() as db:
            table, column = {"nodes": ("nodes", "run"), "questions": ("judgments", "question")}.get(
                table, (table, "id")
            )
            wanted = f"WHERE {column} IN {LISTED}"
            parameters: list[Any] = [encode(keys)]
            if len(keys) == 1 and table in ("judgments", "replies"):
                # Whoever asks for one row usually asks for its neighbours next.
                for (at,) in db.execute(f"SELECT rowid FROM log.{table} WHERE id = ?", keys).fetchall():
                    wanted, parameters = "WHERE rowid BETWEEN ? AND ?", [at - 200, at + 800]
            found = schema.select(db, table, wanted, parameters)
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

    # Keeping up

    def sync(self) -> None:
        if self._closed:
            return
        news: list[Row] = []
        try:
            with self.lock:
                if not (self.unfinished or self._behind()):
                    return
                graph = self.graph
                news = self._catch_up()
                if dead := {writer for writer in self._unfinished_by if self.journal.is_dead(writer)}:
                    with self._locked():
                        news += self._catch_up()  # their last words
                        self._cancel(dead)
        except OSError as error:
            if isinstance(error, FileNotFoundError):
                raise self._unwritable(error) from None
            raise StoreError(f"Could not read the journal of {self.path}: {error.strerror or error}.") from None
        if news or graph is not self.graph:
            self._tell(news)

    def _grown(self) -> dict[str, int]:
        return {name: size for name, size in self.journal.segments().items() if size > self._seen.get(name, 0)}

    def _behind(self) -> bool:
        return bool(self._grown()) or self._read_marker() != self._marker

    def _catch_up(self) -> list[Row]:
        grown = self._grown()
        # One kernel's row may answer another's, so the sizes should be those of one moment.
        for _ in range(5 if len(grown) > 1 else 0):
            grown, before = self._grown(), grown
            if grown == before:
                break
        news: list[Row] = []
        offsets = {}
        for segment, size in grown.items():
            for entries, end in self.journal.read(segment, self._seen.get(segment, 0), size):
                offsets[segment] = end
                news += [tables.load(table, values) for table, values in entries or ()]
        # Read after the journals, because a segment is only deleted or blanked once the marker has moved.
        if self._read_marker() == self._marker:
            return self._take_news(news, offsets)
        with self._locked():
            marker = self._read_marker()
            if self._marker is None or marker.epoch != self._marker.epoch:
                self._reload()
                return self._catch_up()
            batch, folded, folded_upto = self._folded_elsewhere()
            self._take_news(folded, folded_upto)
            self._batch, self._marker = batch, marker
            return folded + self._catch_up()

    def _take_news(self, news: list[Row], offsets: dict[str, int]) -> list[Row]:
        if offsets:
            with interrupts.deferred():
                self._take(sorted(news, key=lambda row: (row.time, row.id) if type(row) is Event else (0, "")))
                self._seen.update((name, max(upto, self._seen.get(name, 0))) for name, upto in offsets.items())
        return news

    def _folded_elsewhere(self) -> tuple[int, list[Row], dict[str, int]]:
        with self.database.reading() as db:
            since = "SELECT batch, segment, upto FROM log.folds WHERE batch > ? ORDER BY batch"
            folds = db.execute(since, [self._batch]).fetchall()
            unseen = {batch for batch, segment, upto in folds if upto > self._seen.get(segment, 0)}
            where = f"WHERE batch IN ({', '.join(map(str, unseen))})"
            news = [row for table in tables.TYPES for row in schema.select(db, table, where)] if unseen else []
        return folds[-1][0] if folds else self._batch, news, {segment: upto for _, segment, upto in folds}

    def _reload(self) -> None:
        """Rows were pruned, purged or imported, or the store was deleted and made anew."""
        running = [id for id in self.unfinished if self.runs[id].writer == self.writer]
        if self.journal.lost:
            self.journal.seal()
            if running:
                self._closed = f"The store {self.path} was deleted during a run. Open a new session."
                raise StoreError(self._closed)
        self._load()

    def _cancel(self, dead: set[str]) -> None:
        """End the runs of kernels that died."""
        for run in [self.runs[id] for id in self.unfinished if self.runs[id].writer in dead]:
            self.append(self._ending(run, Outcome.CANCELLED, "Its kernel died."))

    def _ending(self, run: RunRow, outcome: Outcome, error: str) -> list[Row]:
        """The rows that end a run which could not end itself."""
        nodes = self.nodes(run.id)
        last = max([run.started, *(node.ended or node.started for node in nodes)])
        calls = sum(1 + len(node.detail.get("retries", ())) for node in nodes if node.reply and not node.reused)
        return [
            *(node._replace(status=Outcome.CANCELLED.value, ended=last) for node in nodes if node.status == RUNNING),
            run._replace(status=outcome.value, ended=last, model_calls=calls, error=error, result=None),
        ]
