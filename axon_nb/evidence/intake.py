"""Taking files, folders and texts into a store as versions of named sources."""

import json
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from axon_nb.errors import AxonError, StoreError
from axon_nb.evidence import copies, naming, paths, places, tracking
from axon_nb.evidence.batch import Read, read_all
from axon_nb.evidence.content import listed
from axon_nb.evidence.reading import is_text_format
from axon_nb.lineage.events import EventData
from axon_nb.records import Evidence, digest
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Row, SourceRow

Patterns = Sequence[str | os.PathLike[str]]


class File(NamedTuple):
    name: str
    path: Path  # as the user would write it
    real: Path
    encoding: str | None
    state: Literal["new", "changed", "same"]


@dataclass
class Taken:
    sources: list[Evidence] = field(default_factory=list)
    refusals: list[AxonError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def survey(ledger: Ledger, patterns: Patterns, encoding: str | None = None) -> tuple[list[File], list[str]]:
    """The files that loading would take, under their names, and the problems. It records nothing."""
    ledger.sync()
    found, problems = paths.find_files(patterns)
    owners = _owners(ledger)
    settled = {}
    for path, real in found.items():
        # A name of the user's own choosing is not the file's, which can be loaded beside it.
        if known := [name for name in owners.get(real, ()) if name == path.stem or name in naming.candidates(path)]:
            settled[path] = known[0]
    names = naming.name_files(list(found), settled) if len(settled) < len(found) else list(settled.values())
    files = []
    for name, (path, real) in zip(names, found.items(), strict=True):
        if name not in ledger.state.versions and (purged := _purged_as(ledger, real)):
            name = purged  # under a new name it would not be withdrawn
        files.append(examine(ledger, name, path, encoding, real))
    return files, problems


def examine(ledger: Ledger, name: str, path: Path, encoding: str | None, real: Path | None = None) -> File:
    real = real or Path(os.path.realpath(os.path.expanduser(path)))
    if name not in ledger.state.versions:
        return File(name, path, real, encoding, "new")
    return File(name, path, real, encoding, "same" if tracking.holds(ledger, real, name, encoding) else "changed")


def _owners(ledger: Ledger) -> dict[Path, list[str]]:
    owners: dict[Path, list[str]] = {}
    for name in list(ledger.state.versions):
        if file := tracking.file_of(ledger, name):
            owners.setdefault(file, []).append(name)
    return owners


def _purged_as(ledger: Ledger, real: Path) -> str | None:
    return ledger.state.purged.get(digest(tracking.stored_path(ledger, real))) if ledger.state.purged else None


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


def due(ledger: Ledger) -> tuple[list[File], list[str]]:
    """What `refresh` looks at: each source's file, and the files that are new in a followed folder."""
    ledger.sync()
    owners = _owners(ledger)
    arrived, problems = _arrivals(ledger)
    files = []
    for file, names in owners.items():
        for name in names:
            encoding = tracking.encoding_of(ledger, name)
            if os.path.lexists(file):
                files.append(examine(ledger, name, file, encoding, file))
            elif renamed := next((real for real in arrived if _is_renamed(ledger, file, real, name)), None):
                files.append(examine(ledger, name, arrived.pop(renamed)[0], encoding, renamed))
            elif name not in ledger.state.withdrawn:
                problems.append(
                    f"The file of {name!r} has been deleted or moved: there is no such file as {file}. "
                    f"The source still stands. To withdraw it: {copies.withdrawal(name)}"
                )
    if arrived:
        settled = {file: names[0] for file, names in owners.items()}
        names = naming.name_files([*(path for path, _ in arrived.values()), *settled], settled, ledger.state.versions)
        files += [
            File(name, path, real, encoding, "new")
            for name, (real, (path, encoding)) in zip(names, arrived.items(), strict=False)
        ]
    return files, problems


def _is_renamed(ledger: Ledger, old: Path, new: Path, name: str) -> bool:
    return old.suffix == new.suffix and tracking.holds(ledger, new, name)


def _arrivals(ledger: Ledger) -> tuple[dict[Path, tuple[Path, str | None]], list[str]]:
    """By real path. A file that a source has left behind, by moving on or by being purged, is not new."""
    known = {row.path for row in list(ledger.sources.values())} | ledger.state.visited
    arrived = {}
    problems: dict[str, None] = {}
    for pattern, encoding in list(ledger.state.followed.items()):
        found, own = paths.find_files([ledger.home / pattern], may_be_empty=True)
        problems |= dict.fromkeys(own)
        for path, real in found.items():
            if tracking.stored_path(ledger, real) not in known and not _purged_as(ledger, real):
                arrived[real] = path, encoding
    return arrived, list(problems)


def take(
    ledger: Ledger, files: Sequence[File], *, replace: bool = False, reread: bool = False, quiet: bool = False
) -> Taken:
    """Read what is new or has changed, and record it. A file that is refused leaves the others to go on.

    `quiet` does not repeat the warnings about a file that was not read.
    """
    taken, before = Taken(), dict(ledger.state.versions)
    ledger.fetch_sources(file.name for file in files if file.state == "same")
    earlier = []
    jobs = [(file.path, file.encoding) for file in files if reread or file.state != "same"]
    with closing(read_all(jobs)) as results:
        for file in files:
            try:
                if is_read := reread or file.state != "same":
                    if isinstance(result := next(results), AxonError):
                        raise result
                    record(ledger, file.name, result, file, replace=replace)
                elif _keep(ledger, file) and not is_text_format(file.real):
                    earlier.append(repr(file.name))
            except StoreError:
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


def _keep(ledger: Ledger, file: File) -> bool:
    """A file that has not changed keeps its version. Returns whether that version had no digest of its file."""
    name = file.name
    if file.real == tracking.file_of(ledger, name) and "file" in tracking.reading_of(ledger, name):
        return False
    with ledger.exclusive():
        version, rows = ledger.state.versions[name], _moving(ledger, name, file.real)
        unnoted = "file" not in tracking.reading_of(ledger, name)
        if unnoted and (found := tracking.fingerprint(file.real)):
            rows.append(ledger.event("reread", name, version=version, file=found))
        ledger.append(rows)
    return unnoted


def _moving(ledger: Ledger, name: str, file: Path) -> list[Row]:
    if file == tracking.file_of(ledger, name):
        return []
    return [ledger.event("moved", name, version=ledger.state.versions[name], path=tracking.stored_path(ledger, file))]


def record(ledger: Ledger, name: str, read: Read, file: File | None = None, *, replace: bool = False) -> None:
    """Make it the source's next version, unless the latest has the same text."""
    content = read.content
    with ledger.exclusive():
        version = ledger.state.versions.get(name, 0)
        rows: list[Row] = []
        reading = _reading(ledger, read, file, rows) if file else EventData()
        if version and ledger.sources[name, version].text == digest(content.text):
            noted = EventData(version=version, **reading)
            if file and noted != tracking.reading_of(ledger, name):
                rows.append(ledger.event("reread", name, **noted))
            if file and (rows := rows + _moving(ledger, name, file.real)):
                ledger.append(rows)
            return
        if version and file and ledger.sources[name, version].text == digest("") and not replace:
            raise AxonError(
                f"{file.path} was left out: {name!r} was purged. To read it again, use replace=True (--replace)."
            )
        if version and file and file.real != tracking.file_of(ledger, name) and not replace:
            raise AxonError(
                f"The name {name!r} is taken by {tracking.file_of(ledger, name) or 'a text'}, and {file.real} differs "
                "from it. To have both, load them together or add it under another name. To make it the next "
                "version, use replace=True (--replace)."
            )
        event = ledger.event("added", name, **EventData(version=version + 1, **reading))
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
        ledger.append([*rows, row, event])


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
