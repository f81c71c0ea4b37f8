"""Which source a file is. Loading, refreshing and grids all ask here. It records nothing.

A source is its content. The first of these that applies decides:

1. The file still holds what its source was read from.
2. It holds a source that is no longer in that source's own file: it was renamed, moved or swapped.
3. It stands where a source stood: it was amended.
4. It has the stem of a source whose file has gone from beside, above or below it: it was saved in another format.
5. It is new. Once it has been read, `by_text` may still find that it is not.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from axon_nb.evidence import copies, naming, tracking
from axon_nb.records import digest
from axon_nb.storage.ledger import Ledger


class File(NamedTuple):
    name: str  # its source's
    path: Path  # as the user would write it
    real: Path
    encoding: str | None
    state: Literal["new", "changed", "same", "purged"]
    shown: str = ""  # what the source is to be called, if that is not what it is called now


def examine(ledger: Ledger, name: str, path: Path, encoding: str | None, real: Path | None = None) -> File:
    """A file whose source is known."""
    real = real or Path(os.path.realpath(os.path.expanduser(path)))
    if name not in ledger.state.versions:
        return File(name, path, real, encoding, "new")
    old = tracking.file_of(ledger, name)
    read_alike = old is None or old.suffix.lower() == real.suffix.lower()
    same = read_alike and tracking.holds(ledger, real, name, encoding)
    return File(name, path, real, encoding, "same" if same else "changed")


def written_by_store(ledger: Ledger, real: Path, *, named: bool) -> bool:
    """What `output_to` wrote can still be `named` as a source. No report or export can, under any name."""
    book = ledger.state.book
    if not book.wrote:
        return False
    written = book.wrote.get(tracking.stored_path(ledger, real))
    if written is None and (found := tracking.fingerprint(real)) in book.digests:
        written = {found or ""}
    return written is not None and not (named and written <= book.results)


class Identification:
    """Of the files that were `found`, by their paths as written. `roots` are the folders that were searched."""

    def __init__(
        self, ledger: Ledger, found: Mapping[Path, Path], roots: Sequence[Path], *, replace: bool = False
    ) -> None:
        self._ledger, self._state, self._found, self._roots = ledger, ledger.state, found, roots
        self._left = {real: path for path, real in found.items()}
        self._file_of = {name: file for name in list(self._state.versions) if (file := tracking.file_of(ledger, name))}
        # A name of the user's own choosing is not the file's, which can be loaded beside it.
        self._free = {name: file for name, file in self._file_of.items() if self._is_named_after(name, file)}
        self.sources: dict[Path, str] = {}  # by real path; the others are new
        self._in_place(unchanged=True)
        self._moved()
        self._in_place(unchanged=False)
        self._purged()
        self._by_stem()
        if replace:
            self._by_name()

    def _is_named_after(self, name: str, file: Path) -> bool:
        first = self._ledger.sources[name, self._state.versions[name]].path
        paths = [file, self._left.get(file), Path(first) if first else None]
        return self._state.names.renamed(name) or any(path and naming.fits(name, path) for path in paths)

    def _match(self, real: Path, name: str) -> None:
        self.sources[real] = name
        del self._left[real]
        self._free.pop(name, None)

    def _in_place(self, *, unchanged: bool) -> None:
        for name, file in list(self._free.items()):
            if file not in self._left or name in self._state.displaced:
                continue
            if not unchanged or tracking.holds(self._ledger, file, name):
                self._match(file, name)

    def _moved(self) -> None:
        ledger = self._ledger
        by_digest: dict[str | None, list[str]] = {}  # a source of the first format has none
        for name in self._free if self._left else ():
            by_digest.setdefault(tracking.reading_of(ledger, name).get("file"), []).append(name)
        for real in list(self._left):
            found = tracking.fingerprint(real) if by_digest else None
            if copies.purged_as(ledger, found):  # a copy that was left standing must not take the purged file's place
                continue
            names = [name for name in (*by_digest.get(found or "", ()), *by_digest.get(None, ())) if name in self._free]
            # Of two copies that have moved together, each keeps its stem. In doubt, it is the one that is withdrawn.
            names.sort(key=lambda name: name not in self._state.withdrawn)
            for name in sorted(names, key=lambda name: self._free[name].stem != real.stem):
                if not self._is_in_its_file(name) and tracking.holds(ledger, real, name):
                    self._match(real, name)
                    break

    def _is_in_its_file(self, name: str) -> bool:
        return name not in self._state.displaced and tracking.holds(self._ledger, self._file_of[name], name)

    def _purged(self) -> None:
        """A purged source is known by digests alone: of its content, and failing that, of where it stood."""
        ledger = self._ledger
        if not self._state.purged:
            return
        for real in list(self._left):
            if name := copies.purged_as(ledger, tracking.fingerprint(real)):
                self._match(real, name)
        seen = set(self.sources.values())
        for real in list(self._left):
            places = (digest(tracking.stored_path(ledger, path)) for path in (real, real.with_suffix("")))
            if (name := copies.purged_as(ledger, *places)) and name not in seen:
                self._match(real, name)

    @cached_property
    def lost(self) -> list[str]:
        """The sources whose files have gone, and whose content is in none of those that were found."""
        return [name for name in self._free if tracking.is_gone(self._ledger, name)]

    def _by_stem(self) -> None:
        by_stem: dict[str, list[str]] = {}
        for name in self.lost if self._left else ():
            by_stem.setdefault(self._free[name].stem, []).append(name)
        pairs = [
            (real, name)
            for real in self._left
            for name in by_stem.get(real.stem, ())
            if self._are_near(real.parent, self._free[name].parent)
        ]
        counts = Counter(part for pair in pairs for part in pair)
        for real, name in pairs:
            if counts[real] == counts[name] == 1:
                self._match(real, name)
                self.lost.remove(name)

    def _are_near(self, one: Path, other: Path) -> bool:
        """Not side by side: acme/quote is no version of birch/quote."""
        upper, lower = sorted((one, other), key=lambda folder: len(folder.parts))
        return one == other or (lower.is_relative_to(upper) and any(map(upper.is_relative_to, self._roots)))

    def _by_name(self) -> None:
        taken = set(self.sources.values())
        for real, name in zip(list(self._left), naming.name_files(list(self._left.values())), strict=True):
            if (source := self._state.names.find(name)) and source not in taken:
                self._match(real, source)

    @cached_property
    def displaced(self) -> list[str]:
        """The sources that were not found, and whose files, or the names of those, now belong to others."""
        places = {real.with_suffix("") for real in self.sources}
        return [
            name
            for name, file in self._free.items()
            if name not in self._state.displaced
            and (file in self.sources or (file.with_suffix("") in places and not os.path.lexists(file)))
        ]

    def files(self, encoding: str | None) -> list[File]:
        """In the order in which they were found."""
        ledger, names = self._ledger, self._state.names
        shown = self._shown()
        taken = {*self._state.versions, *shown.values()}
        files = []
        for path, real in self._found.items():
            name = self.sources.get(real)
            if name and copies.is_purged(ledger, name):
                files.append(File(name, path, real, encoding, "purged"))
                continue
            if name is None:
                # The name that it is shown under may be the first name of a source that has since been renamed.
                name = shown[real] if shown[real] not in self._state.versions else naming.unused(path, taken)
                taken.add(name)
            file = examine(ledger, name, path, encoding or self._encoding(name), real)
            new = shown.get(real, "")
            files.append(file._replace(shown=new) if new != names.shown(name) else file)
        return files

    def _encoding(self, name: str) -> str | None:
        return tracking.encoding_of(self._ledger, name) if name in self._state.versions else None

    def _shown(self) -> dict[Path, str]:
        """A name for each file that is new, or whose source's name no longer fits it."""
        ledger, names = self._ledger, self._state.names
        due = {}
        for path, real in self._found.items():
            name = self.sources.get(real)
            if name is None or self._is_outgrown(name, path, real):
                due[real] = path
        if not due:
            return {}
        leaving = {*self.displaced, *(self.sources.get(real) for real in due)}
        # A purged source's file is not followed, so that its new name is kept nowhere. Its old name is free.
        leaving |= {name for name in self.sources.values() if copies.is_purged(ledger, name)}
        reserved = {names.shown(name) for name in self._state.versions if name not in leaving}
        return dict(zip(due, naming.name_files(list(due.values()), reserved), strict=True))

    def _is_outgrown(self, name: str, path: Path, real: Path) -> bool:
        shown = self._state.names.shown(name)
        if naming.fits(shown, path) or naming.fits(shown, real):
            return False
        return name in self._file_of and self._is_named_after(name, self._file_of[name])

    def elsewhere(self, names: Iterable[str]) -> list[File]:
        """Those of these sources that have a file, and were not among those that were found or are named otherwise."""
        ledger, passed = self._ledger, {*self.sources.values(), *self.displaced}
        names = [name for name in names if name in self._file_of and name not in passed]
        gone = dict.fromkeys(name for name in names if tracking.is_gone(ledger, name))
        found, files = list(self._found.values()), []
        beside = tracking.unclaimed(ledger, sorted({*tracking.neighbours(ledger, gone)} - {*found})) if gone else []
        beside = [file for file in beside if not copies.purged_as(ledger, tracking.fingerprint(file))]
        taken = set(map(self._state.names.shown, self._state.versions))
        for name in names:
            real: Path | None = self._file_of[name]
            if name in gone:
                candidates = beside if name in self._free else [*found, *beside]
                real = next((other for other in candidates if tracking.holds(ledger, other, name)), None)
            if real is None:
                continue
            file = examine(ledger, name, real, tracking.encoding_of(ledger, name), real)
            if name in gone and name in self._free:
                beside.remove(real)
                taken.add(shown := naming.unused(real, taken))
                file = file._replace(shown=shown)
            files.append(file)
        return files


def by_text(ledger: Ledger, file: File, text: str, lost: Collection[str]) -> File:
    """A new file may be a lost source that was saved anew, or one that is withdrawn and has been amended."""
    if file.state != "new" or not lost:
        return file
    words = copies.words(text)
    wording = digest(words)
    if copies.purged_as(ledger, wording):
        return file
    for name in sorted(lost, key=lambda name: name not in ledger.state.withdrawn):
        if copies.wording(ledger, name) == wording or copies.holds_withdrawn(ledger, words, name):
            return _as_version_of(name, file)
    if amended := copies.reworded(ledger, words, lost):
        return _as_version_of(amended, file)
    return file


def _as_version_of(name: str, file: File) -> File:
    return file._replace(name=name, state="changed", shown=file.shown or file.name)
