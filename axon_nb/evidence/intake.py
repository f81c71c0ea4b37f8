"""Taking files, folders and texts into a store as versions of named sources."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from axon_nb.errors import AxonError, StoreError
from axon_nb.evidence import copies, exports, identity, naming, paths, places, tracking
from axon_nb.evidence.batch import Read, read_all
from axon_nb.evidence.content import listed
from axon_nb.evidence.identity import File, Identification
from axon_nb.evidence.reading import is_text_format
from axon_nb.lineage.events import Event, EventData
from axon_nb.records import Evidence, digest
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Row, SourceRow
from axon_nb.workers import Cluster, WorkerError

Patterns = Sequence[str | os.PathLike[str]]


class Survey(NamedTuple):
    """What loading would take."""

    files: list[File]
    problems: Sequence[str] = ()
    displaced: Sequence[str] = ()  # sources whose files have become those of others
    lost: Sequence[str] = ()  # sources whose files have gone


@dataclass
class Taken:
    sources: list[Evidence] = field(default_factory=list)
    refusals: list[AxonError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def survey(ledger: Ledger, patterns: Patterns, encoding: str | None = None, *, replace: bool = False) -> Survey:
    """The files that these patterns cover, each with its source. It records nothing."""
    ledger.sync()
    found, problems = _documents(ledger, patterns, may_be_empty=False)
    identified = Identification(ledger, found, _roots(patterns), replace=replace)
    return Survey(identified.files(encoding), problems, identified.displaced, identified.lost)


def _roots(patterns: Patterns) -> list[Path]:
    return [paths.split_pattern(pattern)[0] for pattern in patterns]


def _documents(ledger: Ledger, patterns: Patterns, *, may_be_empty: bool) -> tuple[dict[Path, Path], list[str]]:
    """Without what the store itself wrote, which may quote a source that has been withdrawn since."""
    found, problems = paths.find_files(patterns, may_be_empty=may_be_empty)
    book, roots = ledger.state.book, _roots(patterns)
    read = {data.get("file") for data in list(ledger.state.readings.values())} if book.wrote else set()
    for path, real in list(found.items()) if book.wrote else ():
        if not identity.written_by_store(ledger, real, named=real in roots):
            continue
        content, at_its_path = tracking.fingerprint(real), tracking.stored_path(ledger, real) in book.wrote
        if content in read and not at_its_path:  # a flow wrote out a document as it is
            continue
        del found[path]
        if real in roots or content not in book.digests:
            problems.append(refusal_of_own(path))
    return found, problems


def refusal_of_own(path: Path) -> str:
    return f"{path} was left out: this store wrote it, and what a store writes is never its source."


def follow(ledger: Ledger, patterns: Patterns, encoding: str | None, loaded: Sequence[Path]) -> None:
    """Note the folders and globs that gave a source, for `refresh`."""
    for pattern in patterns:
        root, rest = paths.split_pattern(pattern)
        if root.is_dir() and (len(patterns) == 1 or any(file.is_relative_to(root) for file in loaded)):
            subject = tracking.stored_path(ledger, root.joinpath(*rest))
            if subject not in ledger.state.followed or ledger.state.followed[subject] != encoding:
                event = ledger.event("followed", subject, path=tracking.stored_path(ledger, root), encoding=encoding)
                with ledger.exclusive():
                    ledger.append([event])


def due(ledger: Ledger, only: Collection[str] | None = None) -> Survey:
    """What `refresh` looks at: each source's file, and the files that are new in a followed folder.

    With `only`, no other source is read anew, and no file is new.
    """
    ledger.sync()
    state, found = ledger.state, dict[Path, Path]()
    encodings: dict[Path, str | None] = {}
    problems: dict[str, None] = {}
    for pattern, encoding in list(state.followed.items()):
        there, own = _documents(ledger, [ledger.home / pattern], may_be_empty=True)
        found |= {path: real for path, real in there.items() if real not in encodings}
        encodings |= dict.fromkeys(there.values(), encoding)
        problems |= dict.fromkeys(own)
    identified = Identification(ledger, found, _roots([ledger.home / pattern for pattern in state.followed]))
    others = identified.elsewhere(list(state.versions) if only is None else only)
    # A file that a source has left behind, or has under a name of the user's choosing, is not new.
    known = {(row.path, tracking.reading_of(ledger, *key).get("file")) for key, row in list(ledger.sources.items())}
    owned, files = {file.real for file in others}, []
    for file in identified.files(None):
        if file.state == "new":
            path = tracking.stored_path(ledger, file.real)
            if file.real in owned or not known.isdisjoint({(path, None), (path, tracking.fingerprint(file.real))}):
                continue
        if file.state != "purged" and (only is None or file.name in only or file.state == "same"):
            files.append(file._replace(encoding=file.encoding or encodings[file.real]))
    return Survey([*others, *files], list(problems) if only is None else [], identified.displaced, identified.lost)


def gone(ledger: Ledger, names: Iterable[str]) -> Iterator[str]:
    """A message for each of these that stands without its file."""
    for name in names:
        if name not in ledger.state.withdrawn and tracking.is_gone(ledger, name):
            shown = ledger.state.names.shown(name)
            yield (
                f"The file of {shown!r}, {tracking.file_of(ledger, name)}, has been deleted, moved or replaced. "
                f"The source still stands. To withdraw it: {copies.withdrawal(shown)}"
            )


def take(
    ledger: Ledger,
    found: Survey,
    cluster: Cluster | None = None,
    *,
    replace: bool = False,
    reread: bool = False,
    quiet: bool = False,
) -> Taken:
    """Read what is new or has changed, and record it. A file that is refused leaves the others to go on.

    `quiet` does not repeat the warnings about a file that was not read.
    """
    taken, before, lost = Taken(), dict(ledger.state.versions), dict.fromkeys(found.lost)
    files = [file._replace(state="changed") if replace and file.state == "purged" else file for file in found.files]
    ledger.fetch_sources([*lost, *(file.name for file in files if file.state == "same")])
    _follow_moves(ledger, found)
    earlier = []
    unread = {file for file in files if file.state in ("new", "changed") or (reread and file.state == "same")}
    with closing(read_all([(file.path, file.encoding) for file in files if file in unread], cluster)) as results:
        for file in files:
            try:
                if is_read := file in unread:
                    if isinstance(result := next(results), AxonError):
                        raise result
                    if file.state == "new" and not replace:
                        _refuse_export(ledger, file, result.content.text)
                    file = identity.by_text(ledger, file, result.content.text, lost)
                    record(ledger, file.name, result, file, replace=replace)
                    lost.pop(file.name, None)
                elif file.state == "purged":
                    raise _purged(ledger, str(file.path), file.name)
                elif _note_digest(ledger, file) and not is_text_format(file.real):
                    earlier.append(repr(file.name))
            except (StoreError, WorkerError):  # no fault of this file
                raise
            except AxonError as error:
                taken.refusals.append(error)
            else:
                taken.sources.append(ledger.evidence(file.name))
                noted = tracking.reading_of(ledger, file.name).get("warnings", ()) if is_read or not quiet else ()
                taken.warnings += [f"{file.path}: {warning}" for warning in noted]
        next(results, None)  # so that the bar ends full
    taken.warnings += copies.twins(ledger, [e.name for e in taken.sources if e.version != before.get(e.name)])
    if earlier:
        taken.notes.append(
            f"Kept the text that an earlier release read for the {listed('source', earlier)}. "
            "`%axon refresh --reread` reads the files anew."
        )
    return taken


def _refuse_export(ledger: Ledger, file: File, text: str) -> None:
    if written := exports.origin(ledger, text):
        raise AxonError(
            f"{file.path} was left out: it reads like {written}, which this store wrote, and what a store writes is "
            "never its source. If it is a document of your own, use replace=True (--replace)."
        )


def _purged(ledger: Ledger, what: str, name: str) -> AxonError:
    shown = ledger.state.names.shown(name)
    return AxonError(f"{what} was left out: {shown!r} was purged. To read it again, use replace=True (--replace).")


def _follow_moves(ledger: Ledger, found: Survey) -> None:
    """All in one step, so that two files which were swapped never share a name."""
    known = [file for file in found.files if file.state == "same"]
    freed = [file.name for file in found.files if file.state == "purged"]
    if not (freed or found.displaced or any(_moving(ledger, file) for file in known)):
        return
    with ledger.exclusive():
        state, rows = ledger.state, [row for file in known for row in _moving(ledger, file)]
        wanted = {file.shown or file.name for file in found.files if file.shown or file.state == "new"}
        taken = {*wanted, *map(state.names.shown, state.versions)}
        for name in (*found.displaced, *freed):
            data, shown = EventData(version=state.versions[name]), state.names.shown(name)
            if shown in wanted:
                data["name"] = naming.numbered(f"{shown} (earlier)", taken)
            if "name" in data or name in found.displaced:
                rows.append(ledger.event("displaced", name, **data))
        ledger.append(rows)


def _moving(ledger: Ledger, file: File) -> list[Row]:
    name, state = file.name, ledger.state
    renamed = file.shown and file.shown != state.names.shown(name)
    if file.real == tracking.file_of(ledger, name) and name not in state.displaced and not renamed:
        return []
    data = EventData(version=state.versions[name], path=tracking.stored_path(ledger, file.real))
    if renamed:
        data["name"] = file.shown
    return [ledger.event("moved", name, **data)]


def _note_digest(ledger: Ledger, file: File) -> bool:
    """Returns whether its version had no digest of its file."""
    name = file.name
    if "file" in tracking.reading_of(ledger, name):
        return False
    with ledger.exclusive():
        if found := tracking.fingerprint(file.real):
            ledger.append([ledger.event("reread", name, version=ledger.state.versions[name], file=found)])
    return True


def record(ledger: Ledger, name: str, read: Read, file: File | None = None, *, replace: bool = False) -> None:
    """Make it the source's next version, unless the latest has the same text."""
    content = read.content
    with ledger.exclusive():
        state = ledger.state
        version = state.versions.get(name, 0)
        if file and file.state == "new" and version and file.real != tracking.file_of(ledger, name):
            raise AxonError(f"{file.path} was left out: another file took the name {name!r} meanwhile. Load it again.")
        rows: list[Row] = []
        reading = EventData(version=version, **_reading(ledger, read, file, rows)) if file else EventData()
        if version and ledger.sources[name, version].text == digest(content.text):
            if file and reading != tracking.reading_of(ledger, name):
                rows.append(ledger.event("reread", name, **reading))
            if file:
                rows += _moving(ledger, file)
            elif tracking.is_gone(ledger, name):  # from now on it is a text, which needs no file
                rows.append(ledger.event("moved", name, version=version, path=""))
            if rows:
                ledger.append(rows)
            return
        purged = copies.purged_as(ledger, digest(copies.words(content.text))) if state.purged else None
        if purged and purged != name and not replace:
            raise _purged(ledger, str(file.path) if file else repr(name), purged)
        reading["version"] = version + 1
        if file and file.shown and file.shown != state.names.shown(name):
            reading["name"] = file.shown
        switched = _as_a_copy(ledger, name, content.text, from_file=file is not None)
        event = ledger.event("added", name, **reading)
        row = SourceRow(
            id=event.id,
            time=event.time,
            name=name,
            version=version + 1,
            text=ledger.keep(content.text, rows),
            spans=json.dumps(read.spans, separators=(",", ":")),
            pages=json.dumps(content.pages, separators=(",", ":")),
            path=tracking.stored_path(ledger, file.real) if file else None,
            encoding=file.encoding if file else None,
        )
        ledger.append([*rows, row, event, *(event._replace(time=ledger.now()) for event in switched)])


def _as_a_copy(ledger: Ledger, name: str, text: str, *, from_file: bool) -> list[Event]:
    """A copy of what is withdrawn is withdrawn too, for as long as it is one."""
    state = ledger.state
    if name in state.withdrawn and name not in state.copy_of:
        return []
    if original := copies.withdrawn_original(ledger, name, text, or_more=from_file):
        reason = f"it is a copy of {state.names.shown(original)}"
        return [ledger.event("withdrawn", name, reason, original=original)]
    return [ledger.event("restored", name, "it is no longer a copy")] if name in state.copy_of else []


def _reading(ledger: Ledger, read: Read, file: File, rows: list[Row]) -> EventData:
    content = read.content
    data = EventData(file=content.file)
    if file.encoding:
        data["encoding"] = file.encoding
    if content.warnings:
        data["warnings"] = list(content.warnings)
    if content.scanned:
        data["scanned"] = list(content.scanned)
    if content.boxes:
        data["texts"] = [ledger.keep(places.pack(content.boxes), rows)]
    return data
