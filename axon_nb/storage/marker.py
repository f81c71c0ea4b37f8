"""The file `folded`, which kernels read without a lock.

Windows refuses to replace a file while it is being read, and to open one while it is being replaced.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PAUSES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)  # seconds; either use of the file takes microseconds


class Marker(NamedTuple):
    """A small file that spares a kernel opening the database to learn whether it has changed."""

    batch: str = ""  # the last fold
    epoch: str = ""  # changes when the file is replaced, and every kernel then loads it again


def read_marker(path: str) -> Marker:
    for pause in _PAUSES:
        try:
            return _read(path)
        except PermissionError:
            time.sleep(pause)
    return _read(path)


def _read(path: str) -> Marker:
    try:
        file = os.open(path, os.O_RDONLY)  # every run reads it, and a file object would double the time
    except FileNotFoundError:
        return Marker()
    try:
        batch, _, epoch = os.read(file, 100).decode("ascii", "replace").partition(" ")
    finally:
        os.close(file)
    return Marker(batch, epoch.rstrip())


def write_marker(path: str, marker: Marker) -> None:
    text, draft = " ".join(marker).encode("ascii", "replace"), Path(f"{path}.new")
    draft.write_bytes(text)
    for pause in _PAUSES:
        with suppress(PermissionError):
            os.replace(draft, path)
            return
        time.sleep(pause)
    # A reader that keeps it open still allows writing. One write, padded and not truncated, never shows it empty.
    with open(path, "r+b", buffering=0) as file:
        file.write(text.ljust(os.fstat(file.fileno()).st_size))
    draft.unlink()
