"""From a file or a Python value to its text."""

from os import PathLike
from pathlib import Path

from axon_nb.errors import AxonError
from axon_nb.evidence.content import Content

SUFFIXES = (".txt", ".md")


def read_file(path: str | PathLike[str], *, encoding: str | None = None) -> Content:
    try:
        return Content(Path(path).expanduser().read_text(encoding=encoding or "utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise AxonError(f"Cannot read {path}: {error}") from None


def read_value(value: object) -> Content:
    if not isinstance(value, str):
        raise AxonError(f"Evidence is a string, not {type(value).__name__}.")
    return Content(value)
