"""One fold: journal lines go into the file in one transaction, with a note of how far each segment was read."""

from collections.abc import Iterable
from typing import Any

from axon_nb.records import digest
from axon_nb.storage import schema
from axon_nb.storage.journal import Entry, Journal, encode, encode_bytes
from axon_nb.storage.rows import TYPES, replaces
from axon_nb.storage.schema import LISTED, Connection

_SHARED = ("texts", "judgments")  # named by their content, so two kernels can make the same one
_STATUS = {table: TYPES[table]._fields.index("status") for table in ("nodes", "runs")}  # written at start and end
_AT_ONCE = 100_000  # rows in memory at once


class Fold:
    def __init__(self, db: Connection) -> None:
        self._db = db
        # By table and id: its status, and the row as JSON. Lists kept this long would set off a full collection.
        self._rows: dict[str, dict[str, tuple[str, bytes]]] = {table: {} for table in TYPES}
        self._begun: set[str] = set()  # nodes and runs that start among these rows, so the file has none of them
        self._flushed = False  # after that it may have: the kernel that cancels a run has a segment of its own
        self._count = 0
        self.batch = 0
        self.damaged: dict[str, int] = {}  # segment -> lines that failed their checksum

    def run(self, journal: Journal, upto: dict[str, int], statuses: dict[str, str]) -> None:
        db = self._db
        db.execute("BEGIN")
        [(self.batch, stated)] = db.execute("SELECT max(batch), arg_max(statuses, batch) FROM log.folds").fetchall()
        self.batch = (self.batch or 0) + 1
        done = f"SELECT segment, max(upto) FROM log.folds WHERE segment IN {LISTED} GROUP BY segment"
        folded = dict(db.execute(done, [encode(list(upto))]).fetchall())
        due = {segment: end for segment, end in upto.items() if end > folded.get(segment, 0)}
        for segment, end in due.items():
            for entries, _ in journal.read(segment, folded.get(segment, 0), end):
                if entries is None:
                    self.damaged[segment] = self.damaged.get(segment, 0) + 1
                else:
                    self._add(entries)
        self._flush()
        summary = summarise(statuses)
        if summary != (stated or summarise({})):
            db.execute("DELETE FROM log.statuses")
            schema.insert(db, "statuses", list(statuses.items()))
        schema.insert(db, "folds", [(self.batch, *note, summary) for note in due.items() or [("", 0)]])
        db.execute("COMMIT")

    def _add(self, entries: list[Entry]) -> None:
        for table, values in entries:
            rows, id = self._rows[table], values[0]
            status = values[_STATUS[table]] if table in _STATUS else ""
            if status == "running" and not self._flushed:
                self._begun.add(id)
            if id not in rows or (status and replaces(status, rows[id][0])):
                values.append(self.batch)
                rows[id] = status, encode_bytes(values)
        self._count += len(entries)
        if self._count >= _AT_ONCE:
            self._flush()

    def _flush(self) -> None:
        for table, rows in self._rows.items():
            if table in _SHARED:
                for id, _ in self._stored(table, "NULL", rows):
                    del rows[id]
            elif table in _STATUS:
                replaced = []
                for id, status in self._stored(table, "status", rows.keys() - self._begun):
                    if replaces(rows[id][0], status):
                        replaced.append(id)
                    else:
                        del rows[id]
                if replaced:
                    self._db.execute(f"DELETE FROM log.{table} WHERE id IN {LISTED}", [encode(replaced)])
            schema.insert_encoded(self._db, table, [line for _, line in rows.values()])
            rows.clear()
        self._begun.clear()
        self._count, self._flushed = 0, True

    def _stored(self, table: str, column: str, ids: Iterable[str]) -> list[tuple[Any, ...]]:
        if not (wanted := list(ids)):
            return []
        return self._db.execute(
            f"SELECT id, {column} FROM log.{table} WHERE id IN {LISTED}", [encode(wanted)]
        ).fetchall()


def summarise(statuses: dict[str, str]) -> str:
    return digest(encode(sorted(statuses.items())))
