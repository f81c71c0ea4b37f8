"""The explorer's slow work: repairs, rehearsals, sensitivity and a grid's update. Each public method is a request."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.records import FirstName
from axon_nb.review.rehearsal import Rehearsal
from axon_nb.review.repair import Revision
from axon_nb.review.sensitivity import Plan
from axon_nb.runtime.record.call import Cancelled
from axon_nb.runtime.record.recorder import stop_signal
from axon_nb.session import engine_of
from axon_nb.storage.rows import NodeRow, Row
from axon_nb.widgets import protocol, revisions
from axon_nb.widgets.outline import Outline

if TYPE_CHECKING:
    from axon_nb.session import Session

T = TypeVar("T")


class Repairs:
    def __init__(self, session: Session, outline: Callable[[], Outline], tell: Callable[[str], None]) -> None:
        """Only the runs of the `outline` are redone. `tell` reports progress."""
        self._session, self._engine, self._outline, self._tell = session, engine_of(session), outline, tell
        self._revision: Revision | None = None
        self._working = threading.Lock()
        self.stopping = threading.Event()  # clear it when slow work is asked for: a stop may overtake its start

    @property
    def outdated(self) -> str:
        """The id of the repair or rehearsal that waits, if it can no longer be applied."""
        revision = self._revision
        return revision.id if revision and revision.outdated else ""

    def repair(self, effects: list[str]) -> protocol.Revision | None:
        """None if it was stopped, as for the next two."""
        self.discard()
        return self._revise(lambda: self._session.repair(*(self._runs() or ()), effects=effects))

    def rehearse(self, off: list[str]) -> protocol.Revision | None:
        self._make_way()
        sources = [name for name in off if name in self._engine.ledger.state.versions]
        judgments = [id for id in off if id not in sources]
        return self._revise(lambda: Rehearsal(self._engine, sources, judgments, self._runs()))

    def insufficient(self, id: str) -> protocol.Revision | None:
        revision = self._pending()
        self._revision = None  # if it is cut short, it is only half made
        return self._revise(lambda: revision.mark_insufficient(id))

    def apply(self, id: str | None = None) -> None:
        self._pending(id).apply()

    def adopt(self, id: str, reason: str) -> None:
        """Withdraw what a rehearsal went without, and apply it."""
        rehearsal = self._pending(id)
        with self._engine.ledger.exclusive():
            if not isinstance(rehearsal, Rehearsal) or rehearsal.outdated:
                raise AxonError("The evidence or the judgments have changed since this was tried. Try it again.")
            for name in rehearsal.sources:
                self._session.withdraw(FirstName(name), reason)
            rehearsal.apply()

    def discard(self) -> None:
        revision, self._revision = self._revision, None
        if revision and revision.state == "pending" and not isinstance(revision, Rehearsal):
            revision.discard()

    def plan(self, id: str) -> protocol.Plan:
        plan = Plan(self._engine.reader, id)
        return {"sources": len(plan.sources), "calls": plan.model_calls, "bounded": plan.bounded}

    def measure(self, id: str) -> None:
        self._work(lambda: self._session.sensitivity(id))

    def forecast(self, name: str) -> protocol.Forecast:
        plan = self._session.grid(name).plan()
        rows = [list(row) for row in plan._table()]
        more = len(plan.rows) + len(plan.leaving) - len(rows)
        return {"due": plan.due, "text": "\n".join(plan.lines()), "rows": rows, "more": more}

    def update(self, name: str) -> str:
        self._make_way()
        done = self._work(self._session.grid(name).update)
        return "\n".join(done.lines()) if done else ""

    def update_report(self, name: str) -> str:
        self._make_way()
        done = self._work(self._session.report(name).update)
        return "\n".join(done.lines()) if done else ""

    def stop(self) -> None:
        self.stopping.set()

    def _make_way(self) -> None:
        """A repair that waits may hold a person's marks, so only that person discards it."""
        repair = None if isinstance(self._revision, Rehearsal) else self._revision
        if repair and repair.state == "pending" and repair.runs and not repair.outdated:
            raise AxonError("A repair is waiting. Apply it or discard it first.")
        self.discard()

    def _runs(self) -> list[str] | None:
        outline = self._outline()
        return None if outline.whole else sorted({item.node.run for item in outline.items.values() if item.node})

    def _pending(self, id: str | None = None) -> Revision:
        if self._revision is None or id not in (None, self._revision.id):
            raise AxonError("That repair is no longer pending. Repair again: its replies will be reused.")
        return self._revision

    def _revise(self, make: Callable[[], Revision]) -> protocol.Revision | None:
        def work() -> protocol.Revision:
            revision = make()
            self._check_support(revision)
            if revision.outdated:
                raise AxonError("The evidence or the judgments changed meanwhile. Start again: replies are reused.")
            self._revision = revision
            return revisions.described(revision, self._outline().places)

        return self._work(work)

    def _check_support(self, revision: Revision) -> None:
        """Each new answer takes a local model a moment, so this too reports, and can be stopped."""
        self._tell("checking the new answers against their passages")
        checked = 0
        for change in revision.changes:
            if self.stopping.is_set():
                raise Cancelled
            if change.support is not None:
                checked += 1
                self._tell(f"{plural(checked, 'new answer')} checked against the passages")

    def _work(self, work: Callable[[], T]) -> T | None:
        if not self._working.acquire(blocking=False):
            raise AxonError("This explorer is still at work. Wait for that, or stop it.")
        token, listeners, listener = stop_signal.set(self.stopping), self._engine.ledger.listeners, self._reporter()
        listeners.append(listener)
        try:
            return work()
        except Cancelled:
            return None
        finally:
            listeners.remove(listener)
            stop_signal.reset(token)
            self.stopping = threading.Event()  # threads that were left behind keep the old one
            self._working.release()

    def _reporter(self) -> Callable[[Sequence[Row]], None]:
        done, told = 0, 0.0

        def listen(rows: Sequence[Row]) -> None:
            nonlocal done, told
            node = rows[-1] if rows else None
            if not isinstance(node, NodeRow) or stop_signal.get() is not self.stopping or self.stopping.is_set():
                return
            if node.status != "running":
                done += 1
            elif (node.kind in ("ask", "exec") or not told) and (done < 50 or time.monotonic() - told > 0.05):
                told = time.monotonic()
                self._tell(f"{node.name} ({plural(done, 'step')} done)")

        return listen
