"""The journal: each kernel appends its rows to JSON Lines files of its own, one transaction a line."""

import json
import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from axon_nb.errors import StoreError
from axon_nb.storage.rows import FORMAT, TABLES, TYPES, Row

Entry = tuple[str, Sequence[Any]]  # a table's name, and a row's values

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Journal:
    """A folder of segments named `<format>-<writer>-<number>.jsonl`, and a lock for each living writer."""

    def __init__(self, folder: Path, writer: str) -> None:
        self.folder, self.writer = folder, writer
        self._alive = self._life(writer)
        self._file: int | None = None
        self._number = 0
        self.segment = ""  # the one being written
        self.size = 0

    def _life(self, writer: str) -> FileLock:
        # The operating system lets go of this lock however the process ends.
        return FileLock(self.folder / f"{writer}.lock", timeout=0, thread_local=False)

    def append(self, rows: Sequence[Row], durable: bool) -> None:
        line = (encode([(TABLES[type(row)], row) for row in rows]) + "\n").encode("utf-8", "replace")
        file = self._open() if self._file is None else self._file
        try:
            written = os.write(file, line)
            while written < len(line):
                written += os.write(file, line[written:])
            if durable:
                os.fsync(file)
        except BaseException:
            # Take back the part that was written. If even that fails, the segment ends in a torn line.
            with suppress(OSError):
                os.ftruncate(file, self.size)
            self.seal()
            raise
        self.size += len(line)

    def _open(self) -> int:
        if not self._alive.is_locked:
            self._alive.acquire(timeout=10)
        self._number += 1
        self.segment, self.size = f"{FORMAT}-{self.writer}-{self._number:06}.jsonl", 0
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._file = os.open(self.folder / self.segment, flags, 0o666)
        return self._file

    def seal(self) -> None:
        """End the segment; the next row starts a new one."""
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    def close(self) -> None:
        self.seal()
        if self._alive.is_locked:
            self._alive.release()
            self.bury(self.writer)

    def segments(self) -> dict[str, int]:
        """Each segment's name and size."""
        sizes = {}
        for entry in os.scandir(self.folder):
            if entry.name.endswith(".jsonl") and entry.name.partition("-")[0].isdigit():
                if int(entry.name.partition("-")[0]) > FORMAT:
                    raise StoreError(f"{entry.path} was written by a newer axon-nb. Upgrade to open this store.")
                with suppress(FileNotFoundError):
                    sizes[entry.name] = entry.stat().st_size
        return dict(sorted(sizes.items()))

    def is_dead(self, writer: str) -> bool:
        if writer == self.writer:
            return False
        try:
            with self._life(writer):
                pass
        except Timeout:
            return False
        self.bury(writer)
        return True

    def bury(self, writer: str) -> None:
        with suppress(OSError):
            (self.folder / f"{writer}.lock").unlink()

    def read(self, segment: str, offset: int) -> tuple[list[Entry], int, bool]:
        """The whole lines from `offset` on, the offset after them, and whether any was damaged."""
        try:
            with open(self.folder / segment, "rb") as file:
                file.seek(offset)
                data = file.read()
        except FileNotFoundError:  # folded by another kernel just now
            return [], offset, False
        end = data.rfind(b"\n") + 1
        entries: list[Entry] = []
        damaged = False
        for line in data[:end].split(b"\n")[:-1]:
            try:
                transaction = json.loads(line)
                if any(len(values) != len(TYPES[table]._fields) for table, values in transaction):
                    raise ValueError(line)
            except (ValueError, KeyError, TypeError):
                damaged = True
            else:
                entries += transaction
        return entries, offset + end, damaged

    def set_aside(self, segment: str, problem: str) -> None:
        """Keep a copy of a segment that could not be read whole, and say so."""
        copy = self.folder / f"{segment}.damaged"
        copy.write_bytes((self.folder / segment).read_bytes())
        warnings.warn(
            f"The store's journal had {problem}. Every whole line was recovered, and the original is kept as {copy}.",
            stacklevel=2,
        )


def writer_of(segment: str) -> str:
    return segment.split("-")[1]
