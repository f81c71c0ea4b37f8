"""Sources' vectors on disk, shared by kernels. Whatever goes wrong here is only a miss."""

import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

from axon_nb.evidence.scoring import Index


def load(path: Path) -> Index | None:
    # The archive's checksums catch damage, which NumPy and zipfile report as many kinds of error.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return Index(*(arrays[field] for field in Index._fields))
    return None


def save(path: Path, index: Index) -> None:
    draft = path.with_suffix(f".{uuid4().hex}.tmp")
    try:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                np.savez(file, **index._asdict())
            os.replace(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()
