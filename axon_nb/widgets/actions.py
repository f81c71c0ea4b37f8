"""What a person decides in the explorer. Each public method is a request, and the session does the work.

The browser knows each source by its name in the record, which another file may have taken since.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from axon_nb.errors import AxonError
from axon_nb.files import checked
from axon_nb.publish.accept import acceptances
from axon_nb.publish.prepare import PendingChange, pending
from axon_nb.records import FirstName
from axon_nb.session import engine_of
from axon_nb.widgets import fields, protocol, publications
from axon_nb.widgets.prose import ProseActions

if TYPE_CHECKING:
    from axon_nb.session import Session


class Actions(ProseActions):
    def __init__(self, session: Session) -> None:
        self._session, self._reader = session, engine_of(session).reader
        self._changes: dict[str, PendingChange] = {}

    def copies(self, sources: list[str]) -> list[str]:
        return [str(copy) for copy in self._session.what_if(map(FirstName, sources)).copies]

    def withdraw(self, sources: list[str], reason: str) -> None:
        for name in sources:
            self._session.withdraw(FirstName(name), reason)

    def restore(self, source: str) -> None:
        self._session.restore(FirstName(source))

    def confirm(self, id: str, reason: str) -> None:
        self._session.confirm(id, reason)

    def reject(self, id: str, reason: str) -> None:
        self._session.reject(id, reason)

    def retract(self, id: str, reason: str) -> None:
        self._session.retract(id, reason)

    def correct(self, id: str, values: list[str] | None, quote: str, reason: str) -> str:
        """`values` are those of the form's fields, or None for "not stated". Returns the new judgment."""
        value = None if values is None else fields.value_from(self._session.judgment(id), values)
        return self._session.correct(id, value, reason, quote=quote.strip() or None).id

    def accept(self, id: str, policy: str) -> None:
        try:
            self._session.accept(id, policy)
        except AxonError:
            raise
        except Exception as error:  # from the user's own check
            raise AxonError(
                f"A check of policy {policy!r} failed on this judgment ({type(error).__name__}: {error}). "
                "A policy that is written to screen sources cannot accept a judgment."
            ) from error

    def answer(self, id: str, policy: str, check: str, yes: bool, reason: str) -> None:
        found = next((each for each in acceptances(self._reader, id) if each.policy == policy), None)
        if found is None:
            raise AxonError(f"That judgment has not been put to policy {policy!r}.")
        found.answer(yes, reason, check=check)

    def draft(self, id: str, path: str) -> protocol.Draft:
        """With no path, of the report that was written last."""
        return publications.draft(self._reader, id, checked(path) if path else None)

    def prepare(self, judgments: list[str], path: str, title: str) -> protocol.Prepared:
        if not judgments:
            raise AxonError("Tick at least one paragraph.")
        change = self._session.prepare(judgments, path, title=title.strip() or None)
        self._changes[change.id] = change
        return publications.described(change)

    def reopen(self, change: str) -> protocol.Prepared:
        return publications.described(self._change(change))

    def commit(self, change: str, overwrite: bool) -> protocol.Committed:
        done = self._change(change).commit(overwrite=overwrite)
        return {"outcome": done.outcome, "text": repr(done)}

    def export(self, name: str, path: str, overwrite: bool) -> str:
        return repr(self._session.grid(name).export(path, overwrite=overwrite))

    def drop(self, change: str) -> None:
        self._change(change).discard()

    def _change(self, id: str) -> PendingChange:
        if id not in self._changes:
            self._changes = {change.id: change for change in pending(self._reader)} | self._changes
        if id not in self._changes:
            raise AxonError("That change is no longer pending. Prepare it again.")
        return self._changes[id]
