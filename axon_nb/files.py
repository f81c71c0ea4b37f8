"""Files that the user names for us to write."""

import os
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.storage.journal import belongs_to_store
from axon_nb.values import codec


def checked(target: Any) -> Path:
    """Its real path, unless that is a part of a store: this session's, or another's."""
    if not isinstance(target, str | os.PathLike) or not str(target).strip() or "\0" in str(target):
        raise AxonError(f"Name the file to write, not {codec.describe(target)}.")
    path = Path(os.path.realpath(Path(target).expanduser()))
    if belongs_to_store(path):
        raise AxonError(f"{target} belongs to a store. Name another file.")
    return path


def write(target: Any, text: str) -> Path:
    path = checked(target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "replace")
    except OSError as error:
        raise AxonError(f"Cannot write {target}: {error.strerror}.") from None
    return path
