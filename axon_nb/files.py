"""The one way to write a user's file: in one step, on record, and over nothing but what the store itself wrote."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from axon_nb.errors import AxonError
from axon_nb.evidence import tracking
from axon_nb.lineage.events import EventData
from axon_nb.records import digest
from axon_nb.storage.journal import belongs_to_store, sync, sync_folder
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec

# Paths and digests. A cell that opens ":memory:" gets a new store each time it runs, so one kernel's count as one.
_written_from_memory: set[tuple[Path, str]] = set()


def write(
    ledger: Ledger,
    target: Any,
    text: str,
    holds: Iterable[str],
    *,
    overwrite: bool = False,
    advice: str = "Name another file, or pass overwrite=True (--overwrite).",
    **noted: Unpack[EventData],
) -> Path:
    """`holds` names the sources whose text or values may be in it, so that a purge can name it."""
    path, data = checked(target, ledger), text.encode("utf-8", "replace")
    if path.is_dir():
        raise AxonError(f"Cannot write {target}: it is a folder. Name a file.")
    with ledger.exclusive():
        try:
            before, after = version(path), digest(data)
            if not overwrite and before != after and (why := not_ours(ledger, path, before)):
                raise AxonError(f"{shown(path)} {why}, so it was left as it is. {advice}")
            if before != after:
                require_writable(path)
                stage(path, draft_of(ledger, path), data)
            # First, so that a crash cannot leave a file that the store does not know for its own.
            note(ledger, path, {**noted, "file": after, "sources": sorted(holds)})
            if before != after and not swap(path, draft_of(ledger, path), before):
                raise AxonError(f"{shown(path)} changed while it was being written, and was left as it is.")
        except OSError as error:
            raise AxonError(f"Cannot write {target}: {error.strerror}.") from None
        finally:
            remove(draft_of(ledger, path))
    return path


def note(ledger: Ledger, path: Path, data: EventData) -> None:
    if type(ledger) is Ledger:
        _written_from_memory.add((path, data["file"]))
    stored = tracking.stored_path(ledger, path)
    if not (earlier := ledger.state.book.exports.get(stored)) or earlier.data != data:
        ledger.append([ledger.event("exported", stored, **data)], durable=True)


def not_ours(ledger: Ledger, path: Path, found: str | None) -> str | None:
    """Why a file with this digest must not be replaced unasked, worded to follow its name."""
    ours = ledger.state.book.wrote.get(tracking.stored_path(ledger, path), ())
    if found is None or found in ours or (type(ledger) is Ledger and (path, found) in _written_from_memory):
        return None
    return "was edited after it was last written" if ours else "exists, and was not written from this store"


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def checked(target: Any, ledger: Ledger | None = None) -> Path:
    """Its real path, unless that is a part of any store, or the file of one of this ledger's sources."""
    if not isinstance(target, str | os.PathLike) or not str(target).strip() or "\0" in str(target):
        raise AxonError(f"Name the file to write, not {codec.describe(target)}.")
    path = Path(os.path.realpath(Path(target).expanduser()))
    if belongs_to_store(path):
        raise AxonError(f"{target} belongs to a store. Name another file.")
    if ledger and (name := _source_at(ledger, path)):
        raise AxonError(f"{target} is the file of the source {ledger.state.names.shown(name)!r}. Name another file.")
    return path


def _source_at(ledger: Ledger, path: Path) -> str | None:
    ledger.sync()
    if not path.exists() or not_ours(ledger, path, tracking.fingerprint(path) or "") is None:
        return None  # what `output_to` wrote may have been made a source, and is written again all the same
    for name, number in list(ledger.sources):
        # A link, or a file system that ignores case, gives one file several names.
        if (file := tracking.file_of(ledger, name, number)) and file.exists() and path.samefile(file):
            return name
    return None


def draft_of(ledger: Ledger, path: Path) -> Path:
    """One name for each store and file, so that the next write clears away what a crash has left."""
    return path.with_name(f".{digest(f'{ledger.address} {path.name}')}.draft")


def read(path: Path) -> bytes | None:
    """None if there is no file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # reading a pipe would never end
            raise OSError(errno.EINVAL, "It is not a plain file")
        return path.read_bytes()
    except FileNotFoundError:
        return None


def version(path: Path) -> str | None:
    """A digest of the file, or None if there is none. What has become a link or a folder matches no digest."""
    if os.path.realpath(path) != str(path) or (path.exists() and not path.is_file()):
        return "not a file"
    data = read(path)
    return None if data is None else digest(data)


def require_writable(path: Path) -> None:
    """A rename needs only the folder's permission, and the superuser needs none, so both are looked at here."""
    folder = next(parent for parent in path.parents if parent.exists())
    for place in (path, folder) if path.exists() else (folder,):
        if not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise PermissionError(errno.EACCES, f"{place.name or place} is read-only")


def stage(path: Path, draft: Path, data: bytes) -> None:
    """Put the new content on the disk beside the file, with the file's permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    old = path.stat() if path.exists() else None
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)) as file:
        file.write(data)
        file.flush()
        sync(file.fileno())
    if old:
        with suppress(OSError, AttributeError):  # only some users, on some systems, may give a file away
            os.chown(draft, old.st_uid, old.st_gid)
        os.chmod(draft, stat.S_IMODE(old.st_mode))


def swap(path: Path, draft: Path, expected: str | None) -> bool:
    """Put the draft in the file's place in one step, unless the file is no longer the expected one."""
    if version(path) != expected:
        return False
    if expected is None:
        try:
            os.link(draft, path)  # unlike a rename, it fails if the file has appeared since
        except FileExistsError:
            return False
        except OSError:  # a file system without links
            os.replace(draft, path)
    else:
        os.replace(draft, path)
    with suppress(OSError):  # a folder may be written and not read
        sync_folder(path.parent)
    return True


def remove(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
