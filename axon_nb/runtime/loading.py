"""Reading AXON files, and what they import."""

import os
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.language import Analysis, analyse


def load(path: str) -> str | None:
    """The text of an AXON file, or None if there is no such file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise AxonError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise AxonError(f"Cannot read {path}: {error.strerror}.") from None


def examine(source: str, path: str | os.PathLike[str] | None, **options: Any) -> Analysis:
    """Imports are looked for from `path`, or else from the working folder."""
    if not isinstance(source, str):
        raise AxonError(f"AXON source is text, not {type(source).__name__}.")
    if path is not None and Path(path).is_dir():
        path = Path(path, "cell")
    return analyse(source, path=None if path is None else os.path.abspath(path), load=_from_here, **options)


def _from_here(path: str) -> str | None:
    if os.path.isabs(path):
        return load(path)
    found = (load(str(folder / path)) for folder in (Path.cwd(), *Path.cwd().parents))
    return next((text for text in found if text is not None), None)
