"""`%axon COMMAND`. Each method is one command, and returns what the cell shows or `--into` binds."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from axon_nb.commands import grid, report
from axon_nb.commands.cell import model_of
from axon_nb.commands.cells import Cells
from axon_nb.commands.showing import Progress, show
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence import find_files
from axon_nb.grids.grid import Grid
from axon_nb.language import Draft, Rewrite
from axon_nb.publish.accept import Acceptance
from axon_nb.publish.commit import CommitOutcome
from axon_nb.publish.prepare import PendingChange, last_prepared
from axon_nb.records import Evidence
from axon_nb.results.names import run_row
from axon_nb.results.outputs import show_marked
from axon_nb.results.views import Judgment, Judgments, Run
from axon_nb.results.why import Why
from axon_nb.review.fork import UNSET
from axon_nb.review.repair import Revision
from axon_nb.review.sensitivity import Plan
from axon_nb.runtime.sources import Loaded, Sources, load_named, load_quietly
from axon_nb.session import Session, engine_of, policies_of


class Commands:
    def __init__(self, session: Session, cells: Cells) -> None:
        self._session, self._cells, self._shell, self._engine = session, cells, cells.shell, engine_of(session)
        self._revision: Revision | None = None
        if getattr(self._shell, "kernel", None) is not None:
            for kind in (Sources, Loaded, Why, Judgment, Judgments):  # these print statuses
                show_kind = partial(show_marked, ledger=self._engine.ledger)
                self._shell.display_formatter.ipython_display_formatter.for_type(kind, show_kind)

    def _named(self, word: str, *kinds: type) -> Any:
        """A notebook variable of one of these kinds, or `variable.result`, or else the word itself."""
        name, _, attribute = word.partition(".")
        found = self._shell.user_ns.get(name)
        if isinstance(found, Run) and attribute in ("result", "latest", "latest.result") and Run in kinds:
            return found.latest if attribute.startswith("latest") else found
        return found if isinstance(found, kinds) and not attribute else word

    def _judgment(self, word: str) -> Any:
        return self._named(word, Judgment, Run)

    def _run(self, word: str | None) -> Any:
        return word and self._named(word, Run)

    def _sources(self, words: Iterable[str], *kinds: type) -> list[Any]:
        """A source's name wins over a variable's. A variable may hold a list."""
        found = [
            word if word in self._session.evidence else self._named(word, Evidence, list, *kinds) for word in words
        ]
        return [item for one in found for item in (one if isinstance(one, list) else [one])]

    def _variable(self, name: str) -> Any:
        if name not in self._shell.user_ns:
            raise AxonError(f"There is no variable {name!r}.{did_you_mean(name, self._shell.user_ns)}")
        return self._shell.user_ns[name]

    def _value(self, word: str) -> Any:
        try:
            return json.loads(word)
        except ValueError:
            return self._shell.user_ns.get(word, word)

    def _with_progress(self, work: Any) -> Any:
        progress = Progress(self._engine, live=getattr(self._shell, "kernel", None) is not None)
        try:
            return work()
        finally:
            progress.finish()

    # Evidence

    def evidence(self, options: Namespace) -> Any:
        sources = self._session.evidence
        if not options.paths:
            return list(sources) if options.into else sources
        if options.name:
            if len(options.paths) > 1:
                raise AxonError("--name goes with a single file.")
            return load_named(
                sources, options.name, options.paths[0], options.encoding, options.replace, options.reread
            )
        # A path that names nothing is a typing mistake. One unreadable file among others is not.
        unmatched = [problems[0] for files, problems in (find_files([path]) for path in options.paths) if not files]
        if unmatched := [problem for problem in unmatched if not problem.startswith("Cannot read")]:
            raise AxonError("\n".join(unmatched))
        return load_quietly(sources, options.paths, options.encoding, options.replace, options.reread)

    def refresh(self, options: Namespace) -> Any:
        changed = self._session.evidence.refresh(
            reread=options.reread, encoding=options.encoding, replace=options.replace
        )
        if changed:
            self._count_flagged()
        return changed

    def _count_flagged(self, done: str = "") -> None:
        count = len(self._session.judgments("needs_review"))
        flagged = f"{count} judgment{' needs' if count == 1 else 's need'} review." + (
            " `%axon repair` redoes them." if count else ""
        )
        show(f"{done} {flagged}".strip())

    def withdraw(self, options: Namespace) -> Any:
        return self._session.withdraw(self._named_source(options.source), options.reason)

    def restore(self, options: Namespace) -> None:
        self._session.restore(self._named_source(options.source), options.reason)
        self._count_flagged(f"Restored {options.source}.")

    def retire(self, options: Namespace) -> None:
        self._session.retire(self._run(options.run), options.reason)
        self._count_flagged(f"Retired {options.run}.")

    def _named_source(self, word: str) -> Any:
        return word if word in self._session.evidence else self._named(word, Evidence)

    def grid(self, options: Namespace) -> Any:
        over = options.over and self._sources(options.over)
        variables = self._shell.user_ns
        made, more = grid.carry_out(self._session, options, over, model_of(options.model, variables), variables)
        for each in more:
            show(each)
        return made if options.into or not more else None

    def report(self, options: Namespace) -> Any:
        over, variables = options.over and self._sources(options.over, Grid, Judgment, Run), self._shell.user_ns
        model = model_of(options.model, variables)
        made, more = report.carry_out(self._session, options, options.text, over, model, variables)
        for each in more:
            show(each)
        return made if options.into or not more else None

    # Looking

    def explore(self, options: Namespace) -> Any:
        return self._session.explore(self._run(options.run))

    def whatif(self, options: Namespace) -> Any:
        impact = self._session.what_if(self._sources(options.off, Judgment, Run))
        if not options.rehearse:
            return impact
        show(f"Trying it takes {impact.rehearsal_cost()}. Interrupt the kernel to stop.")
        return self._with_progress(impact.rehearse)

    def sensitivity(self, options: Namespace) -> Any:
        judgment = self._session.judgment(self._judgment(options.judgment))
        show(f"{Plan(self._engine.reader, judgment.id)} Interrupt the kernel to stop.")
        return self._with_progress(lambda: self._session.sensitivity(judgment))

    def why(self, options: Namespace) -> Any:
        return self._session.why(self._judgment(options.judgment))

    def reliance(self, options: Namespace) -> Any:
        return self._session.reliance()

    def judgments(self, options: Namespace) -> Any:
        return self._session.judgments(options.status, as_of=options.as_of)

    def runs(self, options: Namespace) -> Any:
        return self._session.runs(superseded=options.all)

    def trace(self, options: Namespace) -> Any:
        run = self._run(options.run)
        return (
            run
            if isinstance(run, Run)
            else self._engine.reader.run_of(run_row(self._engine.reader, run, or_fork=True).id)
        ).tree()

    def sql(self, options: Namespace) -> Any:
        return self._session.sql(options.query[0])

    def export(self, options: Namespace) -> Any:
        if Path(options.path).suffix.lower() in (".html", ".htm"):
            self._session.export_html(options.path, text=not options.no_text, overwrite=options.overwrite)
        else:
            self._session.export_lineage(options.path, text=not options.no_text, overwrite=options.overwrite)
        show(f"Wrote {options.path}.")

    def session(self, options: Namespace) -> Any:
        return self._session

    # Revising

    def repair(self, options: Namespace) -> Any:
        revision = self._revision if self._revision and self._revision.state == "pending" else None
        if options.discard:
            if revision is None:
                raise AxonError("No repair is waiting.")
            revision.discard()
            return revision
        if any("=" not in pair for pair in options.replace):
            raise AxonError("Write a replacement as OLD=NEW.")
        anew = options.runs or options.replace or options.effects or options.model
        if revision is None or anew or not (options.apply or options.insufficient):
            replace = dict(pair.split("=", 1) for pair in options.replace)
            runs, model = [self._run(word) for word in options.runs], model_of(options.model, self._shell.user_ns)
            revision = self._with_progress(
                lambda: self._session.repair(*runs, replace=replace, effects=options.effects, model=model)
            )
        assert revision
        # It outlasts a slip in a step's name. One that cannot be applied is not offered again.
        self._revision = None if revision.outdated else revision
        for step in options.insufficient:
            revision.mark_insufficient(step)
        if options.apply:
            self._revision = None
            revision.apply()
        return revision

    def confirm(self, options: Namespace) -> Any:
        return self._session.confirm(self._judgment(options.judgment), options.reason)

    def reject(self, options: Namespace) -> Any:
        return self._session.reject(self._judgment(options.judgment), options.reason)

    def correct(self, options: Namespace) -> Any:
        judgment, value = self._judgment(options.judgment), self._value(options.value)
        return self._session.correct(judgment, value, options.reason, quote=options.quote)

    def retract(self, options: Namespace) -> None:
        self._session.retract(self._judgment(options.judgment), options.reason)
        self._count_flagged("The verdict is taken back.")

    def verdicts(self, options: Namespace) -> Any:
        return self._session.verdicts()

    # Debugging

    def fork(self, options: Namespace) -> Any:
        value = UNSET if options.value is None else self._value(options.value)
        model, run = model_of(options.model, self._shell.user_ns), self._run(options.run)
        return self._with_progress(
            lambda: self._session.fork(
                run, options.step, value=value, ask=options.ask, model=model, effects=options.effects
            )
        )

    def compare(self, options: Namespace) -> Any:
        return self._session.compare(*map(self._run, options.runs))

    def resume(self, options: Namespace) -> Any:
        run, model = self._run(options.run), model_of(options.model, self._shell.user_ns)
        return self._with_progress(lambda: self._session.resume(run, model=model, effects=options.effects))

    # Accepting and publishing

    def _policy(self, word: str) -> Any:
        return word if word in policies_of(self._session) and word not in self._shell.user_ns else self._variable(word)

    def screen(self, options: Namespace) -> Any:
        sources = self._sources(options.sources) or self._session.evidence
        return self._session.screen(sources, self._policy(options.policy))

    def accept(self, options: Namespace) -> Any:
        return self._session.accept(self._judgment(options.judgment), self._policy(options.policy))

    def prepare(self, options: Namespace) -> Any:
        named = [self._named(word, Judgment, Run, Acceptance, list) for word in options.judgments]
        accepted = [self._session.judgment(one) if isinstance(one, str | Run) else one for one in named]
        accepted = [item for one in accepted for item in (one if isinstance(one, list) else [one])]
        return self._session.prepare(accepted, options.to, title=options.title)

    def commit(self, options: Namespace) -> Any:
        change = self._variable(options.change) if options.change else last_prepared(self._engine.reader)
        if not isinstance(change, PendingChange):
            raise AxonError("There is no prepared change to commit. Make one with `%axon prepare`.")
        done = change.commit(overwrite=options.overwrite)
        if done.outcome == CommitOutcome.ALREADY_COMMITTED and (others := self._session.pending()):
            show(f"Still pending: {'; '.join(map(str, others))}. Prepare one again to commit it.")
        return done

    # Definitions

    def lift(self, options: Namespace) -> Any:
        return self._offer(
            options.flow, lambda draft: draft.lift(options.flow, options.steps, options.name, options.everywhere)
        )

    def inline(self, options: Namespace) -> Any:
        return self._offer(options.flow, lambda draft: draft.inline(options.flow, options.step))

    def _offer(self, flow: str, change: Callable[[Draft], Rewrite]) -> Rewrite:
        cell = self._cells.about(flow)
        rewrite = change(self._cells.draft(cell.source, cell.options, cell.id))
        self._shell.set_next_input(f"%%axon {cell.line}".strip() + f"\n{rewrite.after.strip()}")
        return rewrite

    def forget(self, options: Namespace) -> None:
        self._session.forget(options.name)
        show(f"Forgot {options.name}.")
