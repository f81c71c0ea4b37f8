"""The journal: each kernel appends its rows to JSON Lines files of its own, one transaction a line."""

import json
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any
from zlib import crc32

from pydantic_core import from_json, to_json

from axon_nb.errors import StoreError
from axon_nb.storage.locks import FileLock
from axon_nb.storage.rows import FORMAT, TABLES, JudgmentRow, Row

Entry = tuple[str, list[Any]]  # a table's name, and a row's values

# `JSONEncoder.encode` makes this anew for each call, which costs as much as encoding a row.
_chunks = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, json.JSONEncoder().default, encode_basestring, None, ":", ",", False, False, True
)
_LINE = b'["%08x",%b]\n'  # the checksum, then the entries
_ENTRIES = slice(len('["12345678",'), -len("]\n"))


def encode(value: Any) -> str:
    """Compact JSON that keeps non-ASCII text as it is."""
    return encode_basestring(value) if type(value) is str else "".join(_chunks(value, 0))


def encode_bytes(values: Sequence[Any]) -> bytes:
    """The same as UTF-8, and quicker on plain lists."""
    try:
        return to_json(values)
    except ValueError:  # nested too deeply for it, or half of a surrogate pair
        return encode(values).encode("utf-8", "replace")


class Journal:
    """A folder of segments named `<format>-<writer>-<number>.jsonl`, and a lock for each living writer."""

    def __init__(self, folder: Path, writer: str) -> None:
        self.folder, self.writer = folder, writer
        self._alive = FileLock(folder / f"{writer}.alive")
        self._file: int | None = None
        self._number = 0
        self._listed = False  # whether the folder's entry for the segment is known to be on the disk
        self.segment = ""  # the one being written
        self.size = 0

    def __del__(self) -> None:
        self.seal()

    # Writing

    def append(self, rows: Sequence[Row], durable: bool) -> None:
        """After a failure, call `mend`."""
        plain: list[Entry] = []
        for row in rows:
            values = [*row]
            if type(row) is JudgmentRow:  # a named tuple takes longer to encode than a whole plain row
                values[-2:] = [*map(tuple, row.edges)], [*map(tuple, row.citations)]
            plain.append((TABLES[type(row)], values))
        entries = encode_bytes(plain)
        line = _LINE % (crc32(entries), entries)
        file = self._open() if self._file is None else self._file
        written = os.write(file, line)
        while written < len(line):
            written += os.write(file, line[written:])
        self.size += written
        if durable:
            sync(file)
            if not self._listed:
                sync_folder(self.folder)
                self._listed = True

    def _open(self) -> int:
        self._number += 1
        self.segment, self.size, self._listed = f"{FORMAT}-{self.writer}-{self._number:06}.jsonl", 0, False
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._file = os.open(self.folder / self.segment, flags, 0o666)
        return self._file

    def mend(self) -> None:
        """Take back a part of a line. A whole one stays, because another kernel may have read it already."""
        if self._file is None:
            return
        try:
            with open(self.folder / self.segment, "rb") as file:
                file.seek(self.size)
                self.size += file.read().rfind(b"\n") + 1
            os.ftruncate(self._file, self.size)
        except OSError:
            self.seal()  # it ends in a torn line, so nothing may follow

    def seal(self) -> None:
        """End the segment; the next row starts a new one."""
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    @property
    def lost(self) -> bool:
        """Whether someone has removed the segment that is being written."""
        return self._file is not None and not (self.folder / self.segment).exists()

    # Who is alive. `announce` and `bury` need the store's lock, so that a writer is never buried as it starts.

    def announce(self) -> None:
        if not (self._alive.locked and self._alive.path.exists()):
            self._alive.release()
            self._alive.acquire(patience=10)

    def is_dead(self, writer: str) -> bool:
        if writer == self.writer:
            return False
        probe = FileLock(self.folder / f"{writer}.alive")
        try:
            return not probe.path.exists() or probe.acquire()
        finally:
            probe.release()

    def bury(self) -> None:
        for path in self.folder.glob("*.alive"):
            if self.is_dead(path.stem):
                with suppress(OSError):
                    path.unlink()

    def close(self) -> None:
        self.seal()
        if self._alive.locked:
            self._alive.release()
            with suppress(OSError):
                self._alive.path.unlink()

    # Reading

    def segments(self) -> dict[str, int]:
        """Each segment's name and size."""
        sizes = {}
        for name in sorted(os.listdir(self.folder)):
            if name.endswith(".jsonl") and name.count("-") == 2 and (format := name.partition("-")[0]).isdecimal():
                if int(format) > FORMAT:
                    raise StoreError(f"{self.folder / name} was written by a newer axon-nb. Upgrade to open the store.")
                with suppress(FileNotFoundError):
                    sizes[name] = os.stat(f"{self.folder}/{name}").st_size
        return sizes

    def read(self, segment: str, start: int, end: int) -> Iterator[tuple[list[Entry] | None, int]]:
        """Each whole line between two offsets, with the offset after it. A damaged line is None."""
        # Another kernel may have folded the segment just now.
        with suppress(FileNotFoundError), open(self.folder / segment, "rb") as file:
            file.seek(start)
            for line in file:
                start += len(line)
                if start > end or not line.endswith(b"\n"):
                    return
                entries = line[_ENTRIES]
                yield _parse(entries) if line == _LINE % (crc32(entries), entries) else None, start

    # What must not be folded, or not be kept

    def set_aside(self, segment: str) -> Path:
        """Keep a copy of a segment that could not be read whole."""
        copy = self.folder / f"{segment}.damaged"
        copy.write_bytes((self.folder / segment).read_bytes())
        return copy

    def orphan(self) -> None:
        """The file is gone, and its journal must not be taken for the start of a new store."""
        if orphans := [segment for segment, size in self.segments().items() if size]:
            for segment in orphans:
                os.replace(self.folder / segment, self.folder / f"{segment}.damaged")
            warnings.warn(
                f"{self.folder} held rows of a store that is gone. They are kept there as *.damaged.", stacklevel=2
            )

    def blank(self, folded: dict[str, int]) -> None:
        """Overwrite what is folded. Other kernels go on appending to their segments, so those cannot be deleted."""
        for segment in self.segments():
            with open(self.folder / segment, "r+b") as file:
                for start in range(0, end := folded.get(segment, 0), 2**20):
                    file.write(b" " * min(2**20, end - start))
                file.flush()
                sync(file.fileno())
        for copy in self.folder.glob("*.damaged"):
            copy.unlink()


def _parse(entries: bytes) -> list[Entry]:
    try:
        parsed: list[Entry] = from_json(entries, cache_strings="keys")
    except ValueError:  # nested more deeply than the quick parser goes
        parsed = json.loads(entries)
    return parsed


def belongs_to_store(path: Path) -> bool:
    """Whether it is a store's file, its log, or inside its journal."""
    folders = [*path.parents, Path(str(path).removesuffix(".wal") + ".journal")]
    return path.suffix == ".duckdb" or any(f.suffix == ".journal" and os.path.exists(f / "store.lock") for f in folders)


def writer_of(segment: str) -> str:
    return segment.split("-")[1]


def sync(handle: int) -> None:
    """Make what was written survive a power cut. On macOS, `fsync` leaves it in the drive's own cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network drive cannot
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed file survive a power cut."""
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network file systems cannot
                sync(handle)
        finally:
            os.close(handle)
