"""The files that reports are written to."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

from axon_nb.records import digest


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
        os.fsync(file.fileno())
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
    with suppress(OSError):  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return True


def remove(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
