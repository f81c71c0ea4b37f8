"""One node of a run, from its start to its end."""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from axon_nb.errors import AxonError, Insufficient, StoreError
from axon_nb.records import Outcome
from axon_nb.results.views import summary
from axon_nb.runtime.record import tracebacks
from axon_nb.runtime.record.rulings import Ruling
from axon_nb.storage.rows import NodeRow
from axon_nb.values.traced import (
    COMPLETED,
    NONE,
    Edges,
    Traced,
    firm,
    union,
)

if TYPE_CHECKING:
    from axon_nb.runtime.record.recorder import Recorder


class Cancelled(BaseException):
    """Stops a worker thread whose run has ended, or a repair that was told to stop."""


class Call:
    """A node that has started. As a context manager it records a failure and lets it pass."""

    __slots__ = (
        "asked", "depth", "detail", "edges", "failure", "fits", "flow", "inputs", "open", "pattern", "question",
        "recorder", "reply", "reused", "row", "ruling", "step",
    )  # fmt: skip

    def __init__(self, recorder: Recorder, row: NodeRow, flow: str, step: str) -> None:
        self.recorder, self.row, self.flow, self.step = recorder, row, flow, step
        self.detail = row.detail.copy()
        self.reply: str | None = None
        self.reused = False
        self.open = True
        self.depth = 0  # calls above it, without those of `par`
        self.question = ""  # set once it is known, for the judgment of a cell that fails
        self.failure: Traced | None = None  # that judgment
        self.asked = ""  # its question, without the model
        self.fits: Callable[[Any], bool] | None = None  # whether a value is of its type
        self.ruling: Ruling | None = None  # set if a person's answer takes its place
        self.inputs: Mapping[str, Traced] = {}  # by name, with the next one: recorded only if it fails
        self.edges: Edges = NONE
        self.pattern = ""  # in a fork: its slot without loop elements

    def __enter__(self) -> Call:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if not self.open:
            return
        if error is not None and outcome_of(error) == Outcome.ERROR:
            self.detail["error"] = f"{type(error).__name__}: {error}"
            self._keep_grounds()
            # The traceback goes on the node where it happened, not on each caller too.
            if error is not self.recorder.last_error:
                self.recorder.last_error = error
                self.detail["failed_here"] = True
                if not isinstance(error, AxonError):
                    self.detail["traceback"] = tracebacks.text(error)
            if isinstance(error, Exception) and not isinstance(error, StoreError) and self.recorder.is_cell(self):
                self.failure = self.recorder.fail(self)
                return
        self.recorder.finish(self, COMPLETED if error is None else outcome_of(error).value)

    def _keep_grounds(self) -> None:
        """A step that fails has no judgment to say what it was given."""
        if edges := self.edges | union(self.inputs.values()):
            self.detail["edges"] = sorted(firm(edges))
        if self.inputs:
            self.detail["inputs"] = {name: summary(traced.value, 300) for name, traced in self.inputs.items()}


def outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, KeyboardInterrupt | CancelledError | Cancelled | GeneratorExit):
        return Outcome.CANCELLED
    return Outcome.INSUFFICIENT if isinstance(error, Insufficient) else Outcome.ERROR
