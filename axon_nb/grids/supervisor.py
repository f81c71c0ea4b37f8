"""Watches over an update's rows: the budget, the progress, and failures that no further call would escape."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.models.base import Answer
from axon_nb.records import MAX_CALLS, Outcome
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python.frames import refuse_in_a_repair
from axon_nb.runtime.record.call import Cancelled
from axon_nb.runtime.record.recorder import Recorder, stop_signal
from axon_nb.storage.ledger import RUNNING
from axon_nb.storage.rows import NodeRow, Row

FIRST = 5  # if this many rows at the start all fail alike, the cause is not in the documents
STREAK = 50  # the same later on, as when a key expires


class Supervisor:
    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        if max_calls is not None and (type(max_calls) is not int or max_calls < 0):
            raise AxonError(f"max_calls is a whole number from 0 up, not {max_calls!r}.")
        if max_cost is not None and not (type(max_cost) in (int, float) and max_cost >= 0):
            raise AxonError(f"max_cost is an amount of US dollars from 0 up, not {max_cost!r}.")
        self._max_calls, self._max_cost = max_calls, max_cost
        self.signal = stop_signal.get()  # the explorer's Stop button
        self._changed = threading.Condition()
        self.running: dict[str, Recorder] = {}
        self.stopped: str | None = None  # why
        self.hopeless = False  # it stopped because everything fails
        self.calls = self.tokens = self.done = self.failed = 0
        self.cost: float | None = None
        self._in_flight = self._answered = 0
        self._dearest = 0.0
        self._steps: Mapping[str, set[str] | None] = {}
        self._first: dict[str, str | None] = {}  # the first rows to start -> the cause of their failure
        self._first_ended = 0
        self._doubtful = False
        self._streak: tuple[str | None, int] = (None, 0)

    @staticmethod
    def of(engine: Engine, max_calls: int | None = None, max_cost: float | None = None) -> Supervisor:
        refuse_in_a_repair()
        if max_calls is None and engine.resources.max_calls != MAX_CALLS:
            max_calls = engine.resources.max_calls  # the default only guards each row, since their number is known
        return Supervisor(max_calls, max_cost)

    def stop(self, why: str) -> None:
        with self._changed:
            self.stopped = self.stopped or why
            self._changed.notify_all()

    def give_up(self, why: str) -> None:
        """No further call would fare better. This reason goes before any other."""
        self.hopeless, self.stopped = True, why
        self.stop(why)

    # The budget

    def began(self, recorder: Recorder) -> None:
        self.running[recorder.id] = recorder

    @contextmanager
    def request(self) -> Iterator[list[Answer]]:
        with self._changed:
            self._changed.wait_for(self._may_decide)
            if self._max_calls is not None and self.calls >= self._max_calls:
                self.stop(f"It reached its budget of {plural(self._max_calls, 'model call')}.")
            if self._max_cost is not None and self._answered and self.cost is None:
                self.stop("The model reports no price, so max_cost cannot be kept to. Give max_calls instead.")
            if not self._affords(1):
                self.stop(f"It reached its budget of ${self._max_cost:g}.")
            if self.stopped:
                raise Cancelled
            self.calls += 1
            self._in_flight += 1
        answers: list[Answer] = []
        try:
            yield answers
        finally:
            with self._changed:
                self._in_flight -= 1
                for answer in answers:
                    self._spend(answer)
                self._changed.notify_all()

    def _may_decide(self) -> bool:
        """Under a budget in money, a call waits until the prices of those before it leave room for it."""
        if self._max_cost is None or self.stopped or not self._in_flight:
            return True
        return self.cost is not None and self._affords(self._in_flight + 1)

    def _affords(self, calls: int) -> bool:
        if self._max_cost is None:
            return True
        return self._max_cost > 0 and (self.cost or 0) + calls * self._dearest <= self._max_cost * (1 + 1e-9)

    def _spend(self, answer: Answer) -> None:
        self._answered += 1
        self.tokens += (answer.input_tokens or 0) + (answer.output_tokens or 0)
        if answer.cost is not None:
            self.cost = (self.cost or 0) + answer.cost
            self._dearest = max(self._dearest, answer.cost)

    # Rows

    def expect(self, steps: Mapping[str, set[str] | None], fresh: Sequence[str]) -> None:
        """`steps` has each row's cells to count, or None to count the row as one. `fresh` rows have not failed yet."""
        self._steps = steps
        self._first = dict.fromkeys(fresh[:FIRST]) if len(fresh) >= FIRST else {}

    def hear(self, rows: Sequence[Row]) -> None:
        """A listener of the ledger."""
        node = rows[-1] if rows else None
        if type(node) is not NodeRow or node.status in (RUNNING, Outcome.CANCELLED) or node.run not in self.running:
            return
        document = self.running[node.run].document
        steps = self._steps.get(document or "", set())
        with self._changed:
            if steps is None and not node.parent:
                self._count(node)
            elif steps and node.name in steps and node.judgment:
                steps.remove(node.name)
                self._count(node)

    def _count(self, node: NodeRow) -> None:
        self.done += 1
        if node.status == Outcome.ERROR:
            self.failed += 1
            self._doubtful = True

    def admits(self, document: str) -> bool:
        """Whether a row may start. While nothing but failures have come back, it waits for the first rows."""
        with self._changed:
            if document not in self._first:
                self._changed.wait_for(
                    lambda: (
                        self.stopped
                        or self.done > self.failed
                        or not self._doubtful
                        or self._first_ended == len(self._first)
                    )
                )
            return not self.stopped

    def ended(self, document: str, cause: str | None, *, retried: bool) -> None:
        """`cause` is given if all that the row asked failed in one way."""
        with self._changed:
            for id in [id for id, recorder in list(self.running.items()) if recorder.document == document]:
                del self.running[id]
            if not retried:
                self._streak = (cause, self._streak[1] + 1 if cause == self._streak[0] else 1)
            if document in self._first:
                self._first[document] = cause
                self._first_ended += 1
            alike = document in self._first and set(self._first.values()) == {cause}
            if cause and not self.stopped and (alike or self._streak[1] >= STREAK):
                rows = f"The first {FIRST} rows all" if alike else f"{STREAK} rows on end"
                self.give_up(f"{rows} failed in the same way:\n{cause}")
            self._changed.notify_all()
