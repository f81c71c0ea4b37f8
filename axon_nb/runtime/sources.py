"""A session's evidence: adding, revising, withdrawing and searching sources."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from axon_nb.display import PLAIN, Table
from axon_nb.errors import AxonError
from axon_nb.evidence import copies, identity, intake, read_file, read_value, split
from axon_nb.evidence.batch import Read
from axon_nb.evidence.tracking import drift, file_of
from axon_nb.lineage.events import EventKind
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.results.names import find_source, source_name
from axon_nb.runtime import folders
from axon_nb.runtime.ask import find
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python.arguments import Arguments
from axon_nb.runtime.python.files import note_origins
from axon_nb.runtime.python.frames import running
from axon_nb.runtime.recheck import recheck
from axon_nb.runtime.record.admit import Admission
from axon_nb.runtime.record.made import subject_of
from axon_nb.storage.ledger import Ledger


class Loaded(folders.Folder):
    """The sources that were read. `problems` names each file that was not, or only in part, with the cause."""

    def __init__(self, sources: Sources, taken: intake.Taken, problems: Sequence[str] = ()) -> None:
        super().__init__(taken.sources)
        self._sources, self._notes = sources, taken.notes
        self.problems = [*problems, *map(str, taken.refusals), *taken.warnings]

    def __repr__(self) -> str:
        table = repr(self._sources._table(self)) if self else "No source is new."
        return "\n".join([table, *self.problems, *self._notes])

    def _repr_html_(self) -> str:
        lines = [*(f"⚠ {problem}" for problem in self.problems), *self._notes]
        remarks = "".join(f"<div {PLAIN}>{escape(line)}</div>" for line in lines)
        return (self._sources._table(self)._repr_html_() if self else "No source is new.") + remarks


class Sources:
    """`session.evidence`. Names are store-wide, and `evidence[name]` is the latest version."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._ledger, self._cluster = engine, engine.ledger, engine.resources.cluster

    def add(
        self,
        name: str,
        text: Any = None,
        *,
        path: str | os.PathLike[str] | None = None,
        encoding: str | None = None,
        replace: bool = False,
        reread: bool = False,
    ) -> Evidence:
        """Add a string, a DataFrame or a file. New content under a known name is a new version.

        A different file under a name that is taken is refused unless `replace`. A withdrawal stays in force.
        """
        if not isinstance(name, str) or not name.strip() or any(char < " " for char in name):
            raise AxonError(f"A source's name is one line of text, not {name!r}.")
        if (text is None) == (path is None):
            raise AxonError(f"Give the source {name!r} either text= or path=.")
        arguments = Arguments(self._engine.python, "add")
        if path is None:
            added = add_text(self, name, text, replace=replace, arguments=arguments)
        else:
            added = self._warned(load_named(self, name, path, encoding, replace, reread))[0]
        arguments.hand_back([added])
        return added

    def _named(self, name: str) -> str:
        """The source that has this name now, or had it first. Any other name makes a new source."""
        self._ledger.sync()
        names = self._ledger.state.names
        found = names.find(name)
        return found if found and name in (found, names.shown(found)) else str(name)

    def load(
        self,
        *patterns: str | os.PathLike[str],
        encoding: str | None = None,
        replace: bool = False,
        reread: bool = False,
    ) -> Loaded:
        """Add files, folders and globs, each file under its stem. One that cannot be read is a warning.

        Files of one stem take as much of their paths as tells them apart, such as "acme/quote"; with `replace`,
        a file is instead the next version of the source that has its name. A source follows its renamed file.
        A file that has not changed keeps its version, unless `reread` finds that it reads differently today.
        """
        loaded = self._warned(load_quietly(self, patterns, encoding, replace, reread))
        Arguments(self._engine.python, "load").hand_back(loaded)
        return loaded

    @staticmethod
    def _warned(loaded: Loaded) -> Loaded:
        for problem in loaded.problems:
            warnings.warn(problem, stacklevel=3)
        return loaded

    def refresh(self, *, reread: bool = False, encoding: str | None = None, replace: bool = False) -> Loaded:
        """Follow the files, folders and globs that were loaded. Returns the new sources and versions.

        A file that is gone is named in `.problems`, and its source stands. `reread` also reads the files that have
        not changed, and makes a new version of each that reads differently today. `encoding` and `replace` are as for
        `load`.
        """
        before = dict(self._ledger.state.versions)
        found = _in(intake.due(self._ledger), encoding)
        taken = intake.take(self._ledger, found, self._cluster, replace=replace, reread=reread, quiet=True)
        taken.sources = [evidence for evidence in taken.sources if evidence.version != before.get(evidence.name)]
        return self._took(taken, [*found.problems, *intake.gone(self._ledger, before)])

    def _took(self, taken: intake.Taken, problems: Sequence[str] = ()) -> Loaded:
        note_origins(self._engine.python, taken.sources)
        recheck(self._engine, [evidence.name for evidence in taken.sources])
        folders.follow(self._ledger)
        return Loaded(self, taken, problems)

    def find(
        self,
        query: str,
        over: Evidence | Sequence[Evidence | Passage | str] | None = None,
        k: int = 5,
        floor: float | None = None,
    ) -> list[Passage]:
        """The `k` passages that best answer the query, from `over` or from every source that is not withdrawn."""
        chosen = list(self) if over is None else [over] if isinstance(over, str | Evidence | Passage) else over
        if any(isinstance(source, str) for source in chosen):
            chosen = [self[source] if isinstance(source, str) else source for source in chosen]
        frame = running()
        if frame is None or frame.job.ledger is not self._engine.ledger:
            standing = Admission(self._ledger, unwrap=True)(list(chosen)).value
            return self._engine.resources.finder.find(query, list(find.candidates(standing)), k, floor)
        # Inside a recorded function it is a step of its own.
        with frame.job.recorder.start(frame.call, "find", "Find", query=str(query)) as call:
            caller = frame.body.called("find")
            among = chosen if isinstance(chosen, list) else list(chosen)
            searched = frame.trace(among, frame.flow_into(caller, caller.argument(1, "over"), over), unwrap=True)
            asked = frame.trace(query, frame.flow_into(caller, caller.argument(0, "query"), query))
            found = find.find(frame.job, [searched], asked, k, floor, frame.decided(caller))
            traced, outcome = found.traced, "insufficient" if found.traced.emptied else "completed"
            call.detail.update({**found.detail, "from_python": True})
            made = frame.job.recorder.judge(
                call, traced.value, found.kind.value, found.question, found.edges, traced.cites, outcome=outcome
            )
        passages: list[Passage] = frame.receive(picked := found.with_elements(made), exact=True)
        caller.note(frame.body.event(picked, passages))
        return passages

    @property
    def names(self) -> list[str]:
        self._ledger.sync()
        return list(map(self._ledger.state.names.shown, self._ledger.state.versions))

    @property
    def withdrawn(self) -> dict[str, str]:
        """Each withdrawn source's name, with the reason."""
        self._ledger.sync()
        state = self._ledger.state
        return {state.names.shown(name): reason for name, reason in state.withdrawn.items()}

    def versions(self, name: str) -> list[Evidence]:
        latest = self[name]
        return [self._ledger.evidence(latest.name, version) for version in range(1, latest.version + 1)]

    def __getitem__(self, name: str) -> Evidence:
        return self._ledger.evidence(source_name(self._ledger, name))

    def __contains__(self, name: object) -> bool:
        self._ledger.sync()
        return find_source(self._ledger, name) is not None

    def __iter__(self) -> Iterator[Evidence]:
        self._ledger.sync()
        return map(self._ledger.evidence, list(self._ledger.state.versions))

    def __len__(self) -> int:
        return len(self.names)

    def _table(self, sources: Sequence[Evidence] | None = None) -> Table:
        self._ledger.sync()
        withdrawn, shown, here = self._ledger.state.withdrawn, self._ledger.state.names.shown, Path.cwd()

        def status(name: str) -> str:
            if name in withdrawn:
                return f"withdrawn: {withdrawn[name]}".rstrip(": ")
            return drift(self._ledger, [name]).get(name, "current")

        def file(name: str) -> str | None:
            path = file_of(self._ledger, name)
            return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix() if path else None

        rows = [
            (shown(e.name), e.version, len(e.spans), status(e.name), file(e.name))
            for e in (self if sources is None else sources)
        ]
        return Table(("source", "version", "passages", "status", "file"), rows)

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def add_text(
    sources: Sources, name: str, text: Any, *, replace: bool = False, arguments: Arguments | None = None
) -> Evidence:
    """Without `arguments` the text comes from none of the user's code, as when a trace holds it."""
    ledger, content, name = sources._ledger, read_value(text), sources._named(name)
    origins = {"text": arguments.of_source(text, name)} if arguments else {}
    intake.record(ledger, name, Read(content, split(content.text)), replace=replace)
    if arguments:
        arguments.record(subject_of(name, ledger.state.versions[name]), f"the source {name!r}", origins)
    if name in ledger.state.copy_of:
        warnings.warn(next(copies.twins(ledger, [name])), stacklevel=3)
    recheck(sources._engine, [name])
    return ledger.evidence(name)


def load_quietly(
    sources: Sources,
    patterns: intake.Patterns,
    encoding: str | None = None,
    replace: bool = False,
    reread: bool = False,
) -> Loaded:
    """As `load`, for a caller that shows the problems itself."""
    ledger = sources._ledger
    found = intake.survey(ledger, patterns, encoding, replace=replace)
    loaded = sources._took(intake.take(ledger, found, sources._cluster, replace=replace, reread=reread), found.problems)
    if not loaded:
        raise AxonError("\n".join(loaded.problems) or "Name a file, a folder or a glob.")
    intake.follow(ledger, patterns, encoding, [file.real for file in found.files])
    loaded.is_all_of(ledger, patterns)
    return loaded


def load_rows(
    sources: Sources,
    patterns: intake.Patterns,
    names: Collection[str],
    encoding: str | None = None,
    replace: bool = False,
) -> Loaded:
    """For a standing review, which may be left with no document: what the patterns cover, and these sources' files."""
    ledger, problems = sources._ledger, list[str]()
    if any(file_of(ledger, name) for name in names):
        named = sources._took(
            intake.take(ledger, _in(intake.due(ledger, set(names)), encoding), sources._cluster, quiet=True)
        )
        problems += [*named.problems, *intake.gone(ledger, names)]
    found = intake.survey(ledger, patterns, encoding) if patterns else intake.Survey([])
    loaded = sources._took(intake.take(ledger, found, sources._cluster, replace=replace), [*problems, *found.problems])
    if loaded:
        intake.follow(ledger, patterns, encoding, [file.real for file in found.files])
    return loaded


def _in(found: intake.Survey, encoding: str | None) -> intake.Survey:
    """With the files that are new or changed to be read in this encoding."""
    files = [file._replace(encoding=encoding) if encoding and file.state != "same" else file for file in found.files]
    return found._replace(files=files)


def load_named(
    sources: Sources, name: str, path: str | os.PathLike[str], encoding: str | None, replace: bool, reread: bool
) -> Loaded:
    """One file, under a name of the user's choosing."""
    ledger = sources._ledger
    file = identity.examine(ledger, sources._named(name), Path(path), encoding)
    if identity.written_by_store(ledger, file.real, named=True):
        raise AxonError(intake.refusal_of_own(file.path))
    if file.state != "new" and copies.is_purged(ledger, file.name):
        file = file._replace(state="purged")
    old = file_of(ledger, file.name) if file.state == "changed" else file.real
    if old != file.real and not replace and read_file(path, encoding=encoding).text != text_of(sources[name]):
        raise AxonError(
            f"The name {name!r} is taken by {old or 'a text'}, and {file.real} differs from it. To have both, "
            "add it under another name. To make it the next version, use replace=True (--replace)."
        )
    taken = intake.take(ledger, intake.Survey([file]), sources._cluster, replace=replace, reread=reread)
    if taken.refusals:
        raise taken.refusals[0]
    return sources._took(taken)


def switch(ledger: Ledger, source: str | Evidence, reason: str, *, off: bool) -> list[str]:
    """Withdraw or restore a source. The copies that were withdrawn for its sake come back with it, and are returned."""
    with ledger.exclusive():
        name, state = source_name(ledger, source), ledger.state
        if off:
            names = [name] if name not in state.withdrawn or name in state.copy_of else []
        else:
            names = [one for one in state.withdrawn if name in (one, state.copy_of.get(one))]
        if names:
            kind: EventKind = "withdrawn" if off else "restored"
            ledger.append([ledger.event(kind, one, str(reason)) for one in names], durable=True)
        return names
