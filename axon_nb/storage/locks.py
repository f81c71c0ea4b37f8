"""Locks on files. The operating system lets go of one however its process ends."""

import os
import sys
import time
import weakref
from pathlib import Path

from axon_nb.storage import interrupts

if sys.platform == "win32":
    import msvcrt

    def _try_lock(file: int) -> bool:
        try:
            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl

    def _try_lock(file: int) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


class CannotLock(OSError):
    """The file system has no locks, as on some network mounts."""


def cannot_lock(store: Path) -> str:
    return (
        f"Files cannot be locked in {store.parent}, as on some network drives, and a store needs that. "
        "Keep it on a local disk: set AXON_STORE to a file there, or pass one to Session(...)."
    )


_locks: "weakref.WeakSet[FileLock]" = weakref.WeakSet()


class FileLock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: int | None = None
        _locks.add(self)

    @property
    def locked(self) -> bool:
        return self._file is not None

    def acquire(self, patience: float = 0.0) -> bool:
        deadline = time.monotonic() + patience
        with interrupts.deferred():
            file = self._file = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                while not _try_lock(file):
                    if time.monotonic() >= deadline:
                        self.release()
                        return False
                    time.sleep(0.005)
                    interrupts.check()
            except BaseException as error:
                self.release()
                if isinstance(error, OSError):
                    raise CannotLock(error.errno, error.strerror) from None
                raise
        return True

    def release(self) -> None:
        # Closing, unlike unlocking, leaves the lock with the parent when a forked child does it.
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    __del__ = release


def _release_inherited() -> None:
    """A child that kept its parent's locks would make a dead kernel look alive."""
    for lock in _locks:
        lock.release()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_release_inherited)
