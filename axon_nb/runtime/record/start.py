"""How a run starts. A repair, a fork and a row of a standing review each make a `Start`, and launch it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from axon_nb.storage.payloads import RunOptions

if TYPE_CHECKING:
    from axon_nb.models.base import Answer
    from axon_nb.runtime.record.job import Redo
    from axon_nb.runtime.record.recorder import Prior, Recorder


class Supervisor(Protocol):
    """Whoever runs many runs under one budget."""

    def began(self, recorder: Recorder) -> None: ...

    def request(self) -> AbstractContextManager[list[Answer]]:
        """Let one model call through, or raise `Cancelled`. Its answer is to be put into the list."""
        ...


@dataclass(frozen=True)
class Start:
    """The defaults are those of a run that the user starts."""

    key: str | None = None  # it supersedes the runs with this key; None takes one from its arguments
    root: str | None = None  # the slot of its first node; None is its flow's name
    prior: Prior | None = None
    supervisor: Supervisor | None = None
    redo: Redo | None = None
    options: RunOptions = field(default_factory=RunOptions)  # stored with the run

    # Of a row
    name: str | None = None  # among the other rows
    sources: Sequence[str] = ()  # what a step that failed is taken to rest on
    contains: bool = False  # a step that fails ends as a judgment, and its siblings go on
    always_counts: bool = False  # it supersedes the earlier run even if it fails


ORDINARY = Start()
