"""Files that the user names for us to write."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.storage.journal import belongs_to_store
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec


def checked(target: Any, ledger: Ledger | None = None, sources: Collection[str] | None = None) -> Path:
    """Its real path, unless that is a part of any store, or the file of one of this ledger's sources."""
    if not isinstance(target, str | os.PathLike) or not str(target).strip() or "\0" in str(target):
        raise AxonError(f"Name the file to write, not {codec.describe(target)}.")
    path = Path(os.path.realpath(Path(target).expanduser()))
    if belongs_to_store(path):
        raise AxonError(f"{target} belongs to a store. Name another file.")
    if ledger and (name := _source_at(ledger, path, sources)):
        raise AxonError(f"{target} is the file of the source {name!r}. Name another file.")
    return path


def _source_at(ledger: Ledger, path: Path, names: Collection[str] | None) -> str | None:
    ledger.sync()
    read_from = [(row.name, row.path) for row in list(ledger.sources.values()) if row.path]
    read_from += [(name, moved) for (name, _), moved in ledger.state.moved.items()]
    exists = path.exists()
    for name, stored in read_from:
        if names is None or name in names:
            file = ledger.home / stored
            # A link, or a file system that ignores case, gives one file several names.
            if file == path or (exists and file.exists() and path.samefile(file)):
                return name
    return None


def write(target: Any, text: str) -> Path:
    path = checked(target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "replace")
    except OSError as error:
        raise AxonError(f"Cannot write {target}: {error.strerror}.") from None
    return path
