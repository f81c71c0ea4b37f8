"""A run that is one part of a grid: a row, or the summary."""

from __future__ import annotations

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, Protocol

from axon_nb.records import digest

if TYPE_CHECKING:
    from axon_nb.models.base import Answer
    from axon_nb.runtime.record.recorder import Prior, Recorder
    from axon_nb.storage.payloads import GridPlace


class Supervisor(Protocol):
    """Whoever runs many parts under one budget."""

    def began(self, recorder: Recorder) -> None: ...

    def request(self) -> AbstractContextManager[list[Answer]]:
        """Let one model call through, or raise `Cancelled`. Its answer is to be put into the list."""
        ...


class Part(NamedTuple):
    place: GridPlace
    prior: Prior | None
    supervisor: Supervisor


# Set just before a launch. The job takes it, so that a run started inside that one is an ordinary run.
upcoming: ContextVar[Part | None] = ContextVar("upcoming", default=None)


def take() -> Part | None:
    if part := upcoming.get():
        upcoming.set(None)
    return part


def run_key(grid: str, row: str | None) -> str:
    """The same in every notebook and under every model, so that a row's new run supersedes its old one."""
    return digest(f"grid\0{grid}\0{row or ''}")
