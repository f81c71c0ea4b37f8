"""A session's evidence: adding, revising, withdrawing and searching sources."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from axon_nb.display import Table
from axon_nb.errors import AxonError, StoreError
from axon_nb.evidence import Content, expand, read_file, read_value, split
from axon_nb.records import Evidence, Passage, digest
from axon_nb.results.names import source_name
from axon_nb.runtime.ask import find
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python.frames import running
from axon_nb.runtime.record.admit import Admission
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Row, SourceRow


class Loaded(list[Evidence]):
    """The sources that were read. `problems` names each file that was not, or only in part, with the cause."""

    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self._sources = sources
        self.problems: list[str] = []

    def __repr__(self) -> str:
        return "\n".join([repr(self._sources._table(self)) if self else "No source is new.", *self.problems])

    def _repr_html_(self) -> str:
        problems = "".join(f"<div>⚠ {escape(problem)}</div>" for problem in self.problems)
        return (self._sources._table(self)._repr_html_() if self else "No source is new.") + problems


class Sources:
    """`session.evidence`. Names are store-wide, and `evidence[name]` is the latest version."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._ledger = engine, engine.ledger

    def add(
        self,
        name: str,
        text: Any = None,
        *,
        path: str | os.PathLike[str] | None = None,
        encoding: str | None = None,
        replace: bool = False,
    ) -> Evidence:
        """Add a string, a DataFrame or a file. New content under a known name is a new version.

        A different file under a name that is taken is refused unless `replace`. A withdrawal stays in force.
        """
        if not isinstance(name, str) or not name.strip() or any(char < " " for char in name):
            raise AxonError(f"A source's name is one line of text, not {name!r}.")
        if (text is None) == (path is None):
            raise AxonError(f"Give the source {name!r} either text= or path=.")
        content = read_value(text) if path is None else read_file(path, encoding=encoding)
        evidence = self._add(name, content, path, encoding, replace)
        for warning in content.warnings:
            warnings.warn(warning, stacklevel=2)
        return evidence

    def load(self, *patterns: str | os.PathLike[str], encoding: str | None = None, replace: bool = False) -> Loaded:
        """Add files, folders and globs, each file under its stem. One that cannot be read is a warning."""
        loaded = self._load(patterns, encoding, replace)
        for problem in loaded.problems:
            warnings.warn(problem, stacklevel=2)
        return loaded

    def _load(self, patterns: Sequence[str | os.PathLike[str]], encoding: str | None, replace: bool) -> Loaded:
        loaded = Loaded(self)
        files, loaded.problems = expand(patterns)
        for name, path in files:
            self._read_into(loaded, name, path, encoding, replace)
        if not loaded:
            raise AxonError("\n".join(loaded.problems) or "Name a file, a folder or a glob.")
        return loaded

    def _read_into(self, loaded: Loaded, name: str, path: Path, encoding: str | None, replace: bool) -> None:
        try:
            content = read_file(path, encoding=encoding)
            loaded.append(self._add(name, content, path, encoding, replace))
            loaded.problems += content.warnings
        except StoreError:
            raise
        except AxonError as error:
            loaded.problems.append(str(error))

    def refresh(self) -> Loaded:
        """Read every source that came from a file again. Returns the new versions of those that changed."""
        read, changed = Loaded(self), Loaded(self)
        before = {name: self[name].version for name in self.names}
        for name, version in before.items():
            if path := self._path(name):
                self._read_into(read, name, path, self._ledger.sources[name, version].encoding, replace=False)
        changed += [evidence for evidence in read if evidence.version != before[evidence.name]]
        changed.problems = read.problems
        return changed

    def _path(self, name: str) -> Path | None:
        key = (name, self._ledger.state.versions[name])
        stored = self._ledger.state.moved.get(key) or self._ledger.sources[key].path
        return self._ledger.home / stored if stored else None

    def _add(self, name: str, content: Content, path: Any, encoding: str | None, replace: bool) -> Evidence:
        ledger = self._ledger
        file = Path(path).expanduser().resolve() if path else None
        # Beside the store, a path is relative, so that a project can be moved or shared.
        inside = file and file.is_relative_to(self._ledger.home)
        stored = (file.relative_to(self._ledger.home) if inside else file).as_posix() if file else None
        with ledger.exclusive():
            version = ledger.state.versions.get(name, 0)
            if version and ledger.sources[name, version].text == digest(content.text):
                if stored and file != self._path(name):
                    ledger.append([ledger.event("moved", name, version=version, path=stored)])
                return ledger.evidence(name)
            if version and file and file != self._path(name) and not replace:
                raise AxonError(
                    f"The name {name!r} is taken by {self._path(name) or 'a text'}, and {file} differs from it. "
                    "Add it under another name, or make it the next version with replace=True (--replace)."
                )
            rows: list[Row] = []
            event = ledger.event("added", name, version=version + 1)
            spans, pages = (
                json.dumps(offsets, separators=(",", ":")) for offsets in (split(content.text), content.pages)
            )
            text = ledger.keep(content.text, rows)
            row = SourceRow(
                id=event.id,
                time=event.time,
                name=name,
                version=version + 1,
                text=text,
                spans=spans,
                pages=pages,
                path=stored,
                encoding=encoding,
            )
            ledger.append([*rows, row, event])
        return ledger.evidence(name)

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
            searched, asked = frame.trace([chosen if isinstance(chosen, list) else list(chosen), query], unwrap=True)
            found = find.find(frame.job, [searched], asked, k, floor, frame.control)
            traced, outcome = found.traced, "insufficient" if found.traced.emptied else "completed"
            made = frame.job.recorder.judge(
                call, traced.value, found.kind.value, found.question, found.edges, traced.cites, outcome=outcome
            )
        passages: list[Passage] = frame.receive(found.with_elements(made), exact=True)
        return passages

    @property
    def names(self) -> list[str]:
        self._ledger.sync()
        return list(self._ledger.state.versions)

    @property
    def withdrawn(self) -> dict[str, str]:
        """Each withdrawn source's name, with the reason."""
        self._ledger.sync()
        return dict(self._ledger.state.withdrawn)

    def versions(self, name: str) -> list[Evidence]:
        return [self._ledger.evidence(name, version) for version in range(1, self[name].version + 1)]

    def __getitem__(self, name: str) -> Evidence:
        return self._ledger.evidence(source_name(self._ledger, name))

    def __contains__(self, name: object) -> bool:
        return (name.name if isinstance(name, Evidence) else name) in self.names

    def __iter__(self) -> Iterator[Evidence]:
        return map(self._ledger.evidence, self.names)

    def __len__(self) -> int:
        return len(self.names)

    def _table(self, sources: Sequence[Evidence] | None = None) -> Table:
        withdrawn = self.withdrawn
        rows = [
            (
                e.name,
                e.version,
                len(e.spans),
                f"withdrawn: {withdrawn[e.name]}".rstrip(": ") if e.name in withdrawn else "current",
                e.path,
            )
            for e in (self if sources is None else sources)
        ]
        return Table(("source", "version", "passages", "status", "file"), rows)

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def load_quietly(
    sources: Sources, patterns: Sequence[str | os.PathLike[str]], encoding: str | None = None, replace: bool = False
) -> Loaded:
    """As `load`, for a caller that shows the problems itself."""
    return sources._load(patterns, encoding, replace)


def switch(ledger: Ledger, source: str | Evidence, reason: str, *, off: bool) -> None:
    """Withdraw or restore a source."""
    with ledger.exclusive():
        name = source_name(ledger, source)
        if off != (name in ledger.state.withdrawn):
            ledger.append([ledger.event("withdrawn" if off else "restored", name, str(reason))], durable=True)
