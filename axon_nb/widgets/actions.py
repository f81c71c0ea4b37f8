"""What the explorer's buttons do. The browser names things by id, and the session does the work."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.publish.accept import Acceptance, acceptances
from axon_nb.publish.prepare import PendingChange
from axon_nb.records import Kind
from axon_nb.results.views import Judgment, summary_of, value_of
from axon_nb.review.compare import Change
from axon_nb.review.repair import Revision
from axon_nb.session import engine_of
from axon_nb.storage.rows import NodeRow, Row
from axon_nb.widgets import protocol, publications
from axon_nb.widgets.details import passage

if TYPE_CHECKING:
    from axon_nb.session import Session

CHANGES = 200


class Actions:
    def __init__(self, session: Session, runs: Callable[[], Sequence[str]], tell: Callable[[str], None]) -> None:
        """`runs` gives the runs to repair, or none for all. `tell` reports progress."""
        self._session, self._runs, self._tell = session, runs, tell
        self._revision: Revision | None = None
        self._changes: dict[str, PendingChange] = {}

    def withdraw(self, sources: list[str], reason: str) -> None:
        for name in sources:
            self._session.withdraw(name, reason)

    def restore(self, source: str) -> None:
        self._session.restore(source)

    def confirm(self, id: str, reason: str) -> None:
        self._session.confirm(id, reason)

    def reject(self, id: str, reason: str) -> None:
        self._session.reject(id, reason)

    def correct(self, id: str, value: str, reason: str) -> None:
        """What was typed is text where the judgment is text, and otherwise JSON if it reads as that."""
        try:
            typed = value if isinstance(value_of(self._session.judgment(id)), str) else json.loads(value)
        except ValueError:
            typed = value
        self._session.correct(id, typed, reason)

    def accept(self, id: str, policy: str) -> None:
        self._session.accept(id, policy)

    def answer(self, id: str, policy: str, check: str, yes: bool, reason: str) -> None:
        self._acceptance(id, policy).answer(yes, reason, check=check)

    def prepare(self, id: str, policy: str, path: str) -> protocol.Prepared:
        change = self._session.prepare(self._acceptance(id, policy), path)
        self._changes[change.id] = change
        return publications.described(change)

    def commit(self, change: str) -> protocol.Committed:
        done = self._change(change).commit()
        return {"outcome": done.outcome, "text": repr(done)}

    def drop(self, change: str) -> None:
        self._change(change).discard()

    def _acceptance(self, id: str, policy: str) -> Acceptance:
        for each in acceptances(engine_of(self._session).reader, id):
            if each.policy == policy:
                return each
        raise AxonError(f"That judgment has not been put to policy {policy!r}.")

    def _change(self, id: str) -> PendingChange:
        if id not in self._changes:
            raise AxonError("That change was not prepared here. Prepare it again.")
        return self._changes[id]

    def repair(self, effects: list[str]) -> protocol.Revision:
        self.discard()
        self._revision = self._reporting(lambda: self._session.repair(*self._runs(), effects=effects))
        return _described(self._revision)

    def insufficient(self, id: str) -> protocol.Revision:
        return _described(self._reporting(lambda: self._pending.mark_insufficient(id)))

    def apply(self) -> None:
        self._pending.apply()
        self._revision = None

    def discard(self) -> None:
        if self._revision:
            self._revision.discard()
        self._revision = None

    @property
    def _pending(self) -> Revision:
        if self._revision is None:
            raise AxonError("That repair is no longer pending. Repair again: its replies will be reused.")
        return self._revision

    def _reporting(self, work: Callable[[], Revision]) -> Revision:
        done, told = 0, 0.0

        def listen(rows: Sequence[Row]) -> None:
            nonlocal done, told
            node = rows[-1]
            if isinstance(node, NodeRow):
                if node.status != "running":
                    done += 1
                elif node.kind in ("ask", "exec") or not told:
                    now = time.monotonic()
                    if now - told > 0.05 or done < 50:
                        told = now
                        self._tell(f"{node.name} ({plural(done, 'step')} done)")

        listeners = engine_of(self._session).ledger.listeners
        listeners.append(listen)
        try:
            return work()
        finally:
            listeners.remove(listen)


def _side(change: Change, judgment: Judgment | None) -> protocol.Side | None:
    if judgment is None:
        return None
    quoted = judgment.citations[:3] if change.new_grounds else []
    return {
        "id": judgment.id,
        "text": summary_of(judgment, 400),
        "passages": [passage(citation) for citation in quoted],
    }


def _moved(change: Change) -> bool:
    """A model's own answer on new grounds. What merely inherits its citations follows from that one."""
    return change.new_grounds and change.new is not None and change.new.kind == Kind.INFERENCE


def _described(revision: Revision) -> protocol.Revision:
    changes = sorted(revision.changes, key=lambda change: not _moved(change))[:CHANGES]
    return {
        "changes": [
            {
                "label": change.either.label,
                "kind": change.kind,
                "newGrounds": change.new_grounds,
                "compare": _moved(change),
                "reused": change.reused,
                "note": change.note,
                "old": _side(change, change.old),
                "new": _side(change, change.new),
            }
            for change in changes
        ],
        "redone": len(revision.changes),
        "kept": len(revision.kept),
        "calls": revision.model_calls,
        "saved": revision.calls_saved,
        "applicable": bool(revision.runs),
        "skipped": [f"{run.flow} was not repaired. {why}" for run, why in revision.skipped.items()],
        "consent": revision.needs_consent,
    }
