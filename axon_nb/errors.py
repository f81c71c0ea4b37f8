"""The errors a user is meant to read. Each is a few lines that name the cause."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class AxonError(Exception):
    """A mistake in the input, or a failed run. `.run` is the recorded run, if one had started."""

    def __init__(self, message: str, *, diagnostics: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        self.run: Any = None

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines in place of the traceback, and still fails the cell.
        return f"{type(self).__name__}: {self}".splitlines()


class StoreError(AxonError):
    """The store could not be opened, read or written."""


class ModelError(AxonError):
    """A model could not be loaded or reached, or gave no usable reply."""


class TooLong(ModelError):
    """The input does not fit the model's window."""


class Declined(ModelError):
    """The provider would not let its model answer."""


class AnchorViolation(AxonError):
    """A value broke an anchor whose `on_violation` is `raise`. `.name` is the error name it declares."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class Insufficient(AxonError):
    """A Python call had nothing to stand on: its source is withdrawn, or the model abstained."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""
