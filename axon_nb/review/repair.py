"""A repair: the runs that need review are redone apart from the current state, and applied all at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from html import escape

from axon_nb.display import PLAIN, plural
from axon_nb.errors import AxonError, StoreError
from axon_nb.evidence.tracking import unread_changes
from axon_nb.lineage.events import Event
from axon_nb.lineage.explain import sources_under
from axon_nb.models.base import Model
from axon_nb.publish.screen import barred
from axon_nb.records import Evidence, shorten
from axon_nb.results.names import to_choose_from
from axon_nb.results.views import Judgment, Judgments, Run
from axon_nb.review import verdicts
from axon_nb.review.compare import Change, Changes, between
from axon_nb.review.due import Due
from axon_nb.review.redo import NeedsItsCell, again, consent, prior_of, successor
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python import advice
from axon_nb.runtime.record.job import NeedsConsent, Redo
from axon_nb.runtime.record.succession import FAILED, adoption
from axon_nb.runtime.record.verdict_index import Verdict
from axon_nb.storage.ledger import RUNNING, new_id
from axon_nb.storage.rows import Row, RunRow
from axon_nb.values import codec


class Skipped(Exception):
    """A run that this one needs could not be repaired."""


def _turn_of(run: RunRow) -> tuple[bool, int]:
    """A function may read a grid, whose rows may have been made again since."""
    return run.kind == "function" and "grid" not in run.options, run.options.get("order", 0)


class Revision:
    """A candidate. No status changes until `apply()`."""

    def __init__(
        self,
        engine: Engine,
        only: Collection[str] | None,
        replace: Mapping[str, Evidence],
        effects: bool | Collection[str],
        model: Model | None,
    ) -> None:
        self._engine, self._ledger = engine, engine.ledger
        self._only, self._replace, self._effects, self._model = only, replace, effects, model
        self.state = "pending"  # then applied or discarded
        self.model_calls = 0
        self._marks: list[tuple[Verdict, list[Row]]] = []  # stored only if it is applied
        self._build()

    def _build(self) -> None:
        ledger = self._ledger
        ledger.sync()
        self.id, self._stamp = new_id(), ledger.state.changes
        self.skipped: dict[Run, str] = {}  # runs that stay as they are, with the reason
        self.needs_consent: list[str] = []  # tools with effects that the repair did not call
        self._new: dict[str, str] = {}
        self._errors: list[Exception] = []
        # A call made inside another framework's trace would lose its ties to that trace.
        imports = (ledger.runs[id] for id in ledger.state.active if ledger.runs[id].kind == "import")
        self._enclosed = {id for run in imports for id in run.options.get("calls", ())}
        self._due = {run.id: run for run in sorted(self._stale(), key=_turn_of)}
        for id, why in advice.waiting(self._engine.python).items():
            if self._only is None or id in self._only:
                self._due.pop(id, None)
                self.skipped[self._engine.reader.run_of(id)] = why
        try:
            while self._due:
                self._redo(self._due[next(iter(self._due))])
        finally:
            made = [run for run in ledger.runs.values() if run.revision == self.id]
            self.model_calls += sum(run.model_calls for run in made)
            ledger.settle()
        if self._errors and not self._new:
            raise self._errors[0]
        compared = [between(self._engine.reader, old, new) for old, new in self._new.items()]
        self.changes = Changes(
            {(c.old, c.new): dataclasses.replace(c, checked=True) for changes, _ in compared for c in changes}.values()
        )
        self.kept = Judgments({judgment: None for _, kept in compared for judgment in kept})
        self.calls_saved = sum(run.reused for run in self.runs)

    def _stale(self) -> list[RunRow]:
        ledger, state = self._ledger, self._ledger.state
        due = Due(ledger)
        ids = due.stale | due.corrected
        for id in state.active if self._replace else ():
            given = codec.decode(ledger.unpiece(ledger.runs[id].arguments), ledger.evidence)
            if any(isinstance(leaf, Evidence) and leaf.name in self._replace for leaf in codec.leaves(given)):
                ids.add(id)
        runs = [ledger.runs[id] for id in ids if self._only is None or id in self._only]
        return [run for run in runs if run.status != RUNNING]

    def _latest(self, id: str) -> str:
        """Where a run has gone, once it has been repaired if that is due."""
        id = self._ledger.state.latest_run(id)
        if id in self._due:
            self._redo(self._due[id])
        if self._engine.reader.run_of(id) in self.skipped:
            raise Skipped(f"It waits for the repair of {self._ledger.runs[id].flow}.")
        return self._new.get(id, id)

    def _redo(self, run: RunRow) -> None:
        engine, ledger = self._engine, self._ledger
        del self._due[run.id]
        redo = Redo(
            run,
            dataclasses.replace(prior_of(ledger, run), verdicts=[verdict for verdict, _ in self._marks]),
            self.id,
            overrides=run.options.get("overrides", {}),
            consents=consent(self._effects),
            follow=lambda judgment: successor(ledger, judgment, self._latest),
        )
        try:
            if run.id in self._enclosed:
                raise Skipped("It was called inside a trace of another framework. Run it there again.")
            self._require_screened(run)
            new = again(engine, redo, model=self._model, replace=self._replace)
            if new.status in FAILED and run.status not in FAILED:
                raise AxonError(new.error or "It failed.")
            self._new[run.id] = new.id
        except StoreError:
            raise
        except NeedsConsent as waiting:
            if waiting.tool not in self.needs_consent:
                self.needs_consent.append(waiting.tool)
            self.skipped[engine.reader.run_of(run.id)] = (
                f'{waiting}. To allow the call: repair(effects=["{waiting.tool}"]), '
                f"or `%axon repair --effects {waiting.tool}`."
            )
        except (Skipped, NeedsItsCell) as waiting:
            self.skipped[engine.reader.run_of(run.id)] = str(waiting)
        except Exception as error:
            tried = ledger.runs[ledger.runs_by_key[run.key][-1]]
            if run.status in FAILED and tried.revision == self.id and tried.error == run.error:
                self._new[run.id] = tried.id  # it fails as it did before, now without what has fallen
                return
            self.skipped[engine.reader.run_of(run.id)] = str(error) if isinstance(error, AxonError) else repr(error)
            if type(error) is AxonError:
                error.args = (f"Could not repair {run.flow}. {error}",)
            if run.kind != "import":
                self._errors.append(error)

    def _require_screened(self, run: RunRow) -> None:
        """A repair reads each source's latest version, which a screening may not allow."""
        ledger = self._ledger
        if not ledger.state.book.screenings or run.kind not in ("flow", "function"):
            return
        given = codec.quoted(codec.decode(ledger.unpiece(run.arguments), ledger.evidence))
        made = [node.judgment for node in ledger.nodes(run.id) if node.judgment]
        names = {*(passage.evidence.name for passage in given), *sources_under(ledger.standing, made)}
        for name in sorted(names - self._replace.keys()):
            if why := barred(ledger, name):
                raise Skipped(f"{why} Screen it again, or withdraw it.")

    @property
    def runs(self) -> list[Run]:
        """The runs that take the place of the old ones."""
        return [self._engine.reader.run_of(id) for id in self._new.values()]

    def mark_insufficient(self, target: Change | Judgment | str, reason: str = "") -> Revision:
        """Say that a repaired judgment's new grounds do not support it. What follows from it is redone."""
        self._require_pending()
        name = target.new.id if isinstance(target, Change) and target.new else getattr(target, "id", target)
        new = {change.new.id: change.new for change in self.changes if change.new}
        found = [id for id, one in new.items() if name in (id, one.step, one.label, f"{one.flow}.{one.step}")]
        if not new:
            raise AxonError("This repair made no new judgment, so there is none to mark.")
        if len(found) != 1:
            listed = to_choose_from(self._engine.reader, found or list(new))
            count = len(found) or "None"
            raise AxonError(f"{count} of this repair's new judgments are called {name!r}. Give the id of one:{listed}")
        self._require_unchanged()
        self._marks.append(verdicts.insufficient(self._engine.reader, found[0], reason))
        self._build()
        return self

    def _require_pending(self) -> None:
        if self.state != "pending":
            raise AxonError(f"This repair was already {self.state}.")

    def _require_unchanged(self) -> None:
        self._ledger.sync()
        state = self._ledger.state
        if state.changes != self._stamp or not state.active.issuperset(self._new):
            raise AxonError(
                "The evidence or the judgments have changed since this repair was made, so it was not applied. "
                "Repair again: its replies will be reused."
            )

    @property
    def outdated(self) -> bool:
        """Whether the evidence or the judgments have changed, so that it can no longer be applied."""
        try:
            self._require_unchanged()
        except AxonError:
            return self.state == "pending"
        return False

    def apply(self) -> Revision:
        """Make it the current state, all at once."""
        ledger = self._ledger
        with ledger.exclusive():
            if self.state == "applied":
                return self
            self._require_pending()
            self._require_unchanged()
            marked = (row for _, rows in self._marks for row in rows)
            rows = [row._replace(time=ledger.now()) if isinstance(row, Event) else row for row in marked]
            for old, new in self._new.items():
                rows += adoption(ledger, old, ledger.runs[new])
            if rows:
                ledger.append([*rows, ledger.event("applied", self.id, runs=self._new)], durable=True)
            self.state = "applied"
        ledger.settle()
        return self

    def discard(self) -> None:
        """Drop it. Its replies stay in the store for reuse."""
        if self.state != "discarded":
            self._require_pending()
            self._ledger.append([self._ledger.event("discarded", self.id)])
            self.state = "discarded"

    def _lines(self) -> Sequence[str]:
        skipped = [f"{run.flow} was not repaired. {why}" for run, why in self.skipped.items()]
        if self.state == "pending":
            skipped += unread_changes(self._ledger)
        if not self._new:
            standing = self._ledger.standing
            if waiting := sum(map(standing.live, standing.doubted)):
                skipped.append(f"Left for a person's second look: {plural(waiting, 'judgment')}. See `%axon verdicts`.")
            return skipped or ["Nothing needs repair."]
        redone = f"{plural(len(self.changes), 'judgment')} redone, {len(self.kept)} kept"
        calls = f"{plural(self.model_calls, 'model call')} made, {self.calls_saved} saved"
        ending = " Nothing has changed yet: apply it or discard it." if self.state == "pending" else ""
        if self.outdated:
            ending = " It is out of date, since the evidence or the judgments have changed. Repair again."
        lines = [f"Repair ({self.state}): {redone}; {calls}.{ending}", *skipped]
        if unsupported := [c.either.label for c in self.changes if c.support and c.support.verdict is False]:
            lines.append(
                f"Not supported by what it cites: {shorten(', '.join(unsupported), 200)}. "
                "Read the passage, then keep the answer or mark it insufficient."
            )
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self._lines(), *([repr(self.changes)] if self.changes else [])])

    def _repr_html_(self) -> str:
        lines = "".join(f'<p {PLAIN} style="white-space:pre-wrap">{escape(line)}</p>' for line in self._lines())
        return lines + (self.changes._repr_html_() if self.changes else "")
