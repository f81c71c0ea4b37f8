"""Taking things out of the store: old runs, or a source's text with everything that may quote it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape

from axon_nb.display import PLAIN, plural
from axon_nb.erase.prune import Pruning
from axon_nb.erase.purge import Purging
from axon_nb.publish import commit
from axon_nb.runtime.engine import Engine
from axon_nb.store import on_disk


@dataclass(frozen=True, repr=False)
class Removal:
    """How many of each were deleted by a prune, or had text erased by a purge."""

    source: str | None  # the one that was purged
    runs: int
    judgments: int
    replies: int
    notes: Sequence[str] = ()  # what was left, and why

    def _lines(self) -> list[str]:
        runs, judgments = plural(self.runs, "run"), plural(self.judgments, "judgment")
        replies = plural(self.replies, "reply", "replies")
        if self.source is not None:
            return [f"Purged {self.source}: erased its text, {judgments} and {replies} in {runs}.", *self.notes]
        return [f"Pruned {runs}, {judgments} and {replies}." if self.runs else "Nothing to prune.", *self.notes]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return "".join(f"<p {PLAIN}>{escape(line)}</p>" for line in self._lines())


def prune(engine: Engine, before: int | None) -> Removal:
    store = on_disk(engine.ledger)
    with store.whole():
        store.require_idle()
        with store.database.open(patience=2.0) as db:
            plan = Pruning(store, db, before)
        runs, judgments, replies = (len(plan.rewrite.dropped[table]) for table in ("runs", "judgments", "replies"))
        if runs:
            store.rebuild(plan.rewrite.fill)
    return Removal(None, runs, judgments, replies, plan.notes)


def purge(engine: Engine, name: str, reason: str) -> Removal:
    """Its copies go too, but for one that was another document before: that stays withdrawn, and is named."""
    state = on_disk(engine.ledger).state
    copies = [copy for copy, original in state.copy_of.items() if original == name and state.versions[copy] == 1]
    notes = []
    for copy in copies:
        gone = _purge(engine, copy, reason)
        files = [note for note in gone.notes if note.endswith("left as it is.")]  # its wording goes with the original
        notes += [f"Its copy {gone.source} was purged too.", *files]
    done = _purge(engine, name, reason)
    return replace(done, notes=list(dict.fromkeys([*done.notes, *notes])))


def _purge(engine: Engine, name: str, reason: str) -> Removal:
    store = on_disk(engine.ledger)
    with store.whole():
        store.require_idle()
        # First, so that a purge which is cut short still leaves the source withdrawn.
        if name not in store.state.withdrawn or name in store.state.copy_of:
            store.append([store.event("withdrawn", name, str(reason) or "purged")], durable=True)
            store.fold(patience=2.0)
        sources = [store.evidence(*key) for key in list(store.sources)]
        with store.database.open(patience=2.0) as db:
            plan = Purging(store, db, name, sources, str(reason))
        for evidence in sources:
            if evidence.name == name:
                engine.resources.finder.forget(evidence)
        for change in plan.changes:
            commit.remove_drafts(store, change)
        store.rebuild(plan.rewrite.fill)
    engine.python.forget_values(list(plan.run_keys))
    return Removal(store.state.names.shown(name), len(plan.runs), plan.judgments, len(plan.replies), plan.notes)
