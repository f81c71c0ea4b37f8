"""Writing a prepared change: checked at that moment, atomic, and once.

Each file takes three durable steps: a `writing` event, the swap, a `written` event. After a crash between the
first and the last, the file's content tells whether the swap took place.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from axon_nb import files as disk
from axon_nb.display import PLAIN
from axon_nb.files import shown
from axon_nb.lineage.events import Event
from axon_nb.publish import accept
from axon_nb.results.reader import StoreReader
from axon_nb.storage.ledger import Ledger


class CommitOutcome(StrEnum):
    COMMITTED = "committed"
    ALREADY_COMMITTED = "already_committed"
    CONFLICT = "conflict"
    STALE = "stale"
    DENIED = "denied"
    PARTIAL = "partial"


Refusal = tuple[CommitOutcome, str]


class Cells(TypedDict):
    """The judgments that stand in an exported table or report."""

    documents: list[str]
    columns: list[str]
    judgments: list[list[str | None]]  # by row, then by column
    summary: str | None
    grid: NotRequired[str]
    flags: NotRequired[str]  # a digest of which were marked in it
    sources: NotRequired[list[str]]  # that it may quote, besides its documents
    # Of a workbook, so that it can come back
    id: NotRequired[str]  # it stands in the file
    names: NotRequired[list[str]]  # what the rows were called
    shown: NotRequired[list[list[str]]]  # for each cell, a digest of what it said, then "!" if it needed review
    sheets: NotRequired[dict[str, tuple[str, list[str]]]]  # column -> its sheet of items, and a digest for each row
    # Of a report, which has no rows or columns
    report: NotRequired[str]
    sentences: NotRequired[list[tuple[str | None, list[str]]]]  # each one's judgment, and its footnotes' sources
    page: NotRequired[str]  # an id in `texts`: what it said, for tracked changes
    tracked: NotRequired[bool]  # it shows such changes itself


class Target(NamedTuple):
    """One file of a change, as the `prepared` event holds it."""

    path: str  # relative to the store's folder if it is inside it, so that a project can be moved
    before: str | None  # a digest of the file when the change was prepared
    text: str  # an id in `texts`, which is also the digest of the file once it is written
    edited: bool  # the file held something that this store did not write
    paragraphs: list[dict[str, Any]]
    title: str = ""
    cells: Cells | None = None  # of a table, which has no paragraphs, and whose `text` is only a digest


def targets_of(change: Event) -> list[Target]:
    return [Target(**target) for target in change.data["targets"]]


def landed(ledger: Ledger, change: str, target: Target) -> Event | None:
    """The event that wrote this file, if it was written."""
    event = ledger.state.book.writes.get((change, target.path))
    if event and event.kind == "writing":
        with suppress(OSError):
            return event if disk.version(ledger.home / target.path) == target.text else None
        return None
    return event


def deleted(ledger: Ledger, change: Event) -> list[Target]:
    """Its files that were written, and are gone."""
    written = (target for target in targets_of(change) if landed(ledger, change.subject, target))
    return [target for target in written if not os.path.lexists(ledger.home / target.path)]


def _since_changed(ledger: Ledger, files: Sequence[Target]) -> str:
    paths = [ledger.home / target.path for target in files]
    with suppress(OSError):
        if other := [shown(path) for path, t in zip(paths, files, strict=True) if disk.version(path) != t.text]:
            return f"{', '.join(other)} has changed since, and was left as it is."
    return ""


@dataclass(frozen=True, repr=False)
class Commit:
    """`written` and `unwritten` are the change's files, whichever attempt wrote them."""

    outcome: CommitOutcome
    written: list[Path]
    unwritten: list[Path]
    reason: str = ""

    def __repr__(self) -> str:
        lists = (("Written", self.written), ("Not written", self.unwritten))
        files = [f"{word}: {', '.join(map(shown, paths))}." for word, paths in lists if paths]
        return " ".join([f"{self.outcome.replace('_', ' ').capitalize()}.", *files, self.reason]).rstrip()

    def _repr_html_(self) -> str:
        return f"<p {PLAIN}>{escape(repr(self))}</p>"


def problem_of(reader: StoreReader, paragraph: dict[str, Any]) -> str | None:
    """Why a paragraph could not be written now."""
    if why := accept.problem(reader, paragraph["decision"]):
        return why
    fallen = [name for name, version in paragraph["quotes"] if not reader.ledger.state.stands(name, version)]
    return f"it quotes {fallen[0]!r}, which is withdrawn or revised" if fallen else None


def staleness(reader: StoreReader, change: Event, files: Sequence[Target]) -> str | None:
    ledger = reader.ledger
    if change.subject in ledger.state.book.dropped:
        return "The change was discarded."
    for paragraph in (paragraph for target in files for paragraph in target.paragraphs):
        if why := problem_of(reader, paragraph):
            return f"{paragraph['label']}: {why}."
    return None


def _changed(path: Path) -> Refusal:
    return CommitOutcome.CONFLICT, f"{shown(path)} has changed since this was prepared. Prepare it again to see how."


def _refused(path: Path, error: OSError) -> Refusal:
    return CommitOutcome.DENIED, f"Cannot write {shown(path)}: {error.strerror or error}."


def _moved_aside(path: Path, target: Target) -> bool:
    """The edit that stood in the way has been put elsewhere, as the conflict advised, so nothing would be lost."""
    return target.edited and disk.version(path) is None


def _obstacle(ledger: Ledger, path: Path, target: Target, overwrite: bool) -> Refusal | None:
    try:
        now = disk.version(path)
        if now == target.text:
            return None
        disk.require_writable(path)
        if _moved_aside(path, target):
            return None
    except OSError as error:
        return _refused(path, error)
    if now != target.before:
        return _changed(path)
    if not overwrite and (why := disk.not_ours(ledger, path, now)):
        return CommitOutcome.CONFLICT, (
            f"{shown(path)} {why}, and the diff shows what would be lost. "
            "Move the file aside and commit again, or give it up with commit(overwrite=True) (--overwrite)."
        )
    return None


def _recover(ledger: Ledger) -> None:
    """Record each swap that a crash kept from being recorded, while the file still shows it."""
    book = ledger.state.book
    for (id, path), event in book.writes.items():
        files = targets_of(book.changes[id]) if event.kind == "writing" and id in book.changes else ()
        if any(target.path == path and landed(ledger, id, target) for target in files):
            ledger.append([ledger.event("written", id, path=path)], durable=True)


def _write(
    ledger: Ledger, change: str, files: Sequence[Target], contents: Mapping[str, bytes]
) -> tuple[int, Refusal | None]:
    """Every draft is made before any file is touched, so that a full disk leaves them all as they were."""
    paths = {target.path: ledger.home / target.path for target in files}
    swapped = 0
    try:
        due = []
        for target in files:
            path = paths[target.path]
            if disk.version(path) != target.text:
                data = contents[target.text] if target.cells else ledger.text(target.text).encode()
                disk.stage(path, disk.draft_of(ledger, path), data)
                due.append(target)
        for target in files:
            path = paths[target.path]
            if target in due:
                ledger.append([ledger.event("writing", change, path=target.path, file=target.text)], durable=True)
                if not disk.swap(
                    path, disk.draft_of(ledger, path), None if _moved_aside(path, target) else target.before
                ):
                    return swapped, _changed(path)
                swapped += 1
            ledger.append([ledger.event("written", change, path=target.path, file=target.text)], durable=True)
    except OSError as error:
        return swapped, _refused(path, error)
    return swapped, None


def remove_drafts(ledger: Ledger, change: Event) -> None:
    for target in targets_of(change):
        disk.remove(disk.draft_of(ledger, ledger.home / target.path))


def commit(
    reader: StoreReader,
    change: Event,
    *,
    authorized: bool,
    overwrite: bool,
    contents: Mapping[str, bytes] | None = None,
) -> Commit:
    """`contents` has the bytes of each table, by their digest."""
    ledger, id, files = reader.ledger, change.subject, targets_of(change)
    swapped = 0
    refusal: Refusal | None = None
    # Under the lock, no kernel can withdraw a source or commit between these checks and the write.
    with ledger.exclusive():
        _recover(ledger)
        left = [target for target in files if not landed(ledger, id, target)]
        left += [target._replace(before=None, edited=False) for target in deleted(ledger, change)]
        try:
            if left and not authorized:
                refusal = CommitOutcome.DENIED, "`authorize` did not allow it."
            elif left and (why := staleness(reader, change, left)):
                refusal = CommitOutcome.STALE, why
            elif obstacles := [found for t in left if (found := _obstacle(ledger, ledger.home / t.path, t, overwrite))]:
                refusal = obstacles[0][0], " ".join(reason for _, reason in obstacles)
            else:
                swapped, refusal = _write(ledger, id, left, contents or {})
        finally:
            remove_drafts(ledger, change)
        written = [ledger.home / target.path for target in files if landed(ledger, id, target)]
        written = [path for path in written if os.path.lexists(path)]
        unwritten = [path for target in files if (path := ledger.home / target.path) not in written]
        if refusal:
            ledger.append([ledger.event("declined", id, outcome=refusal[0].value)])
    ledger.settle()
    if refusal:
        return Commit(CommitOutcome.PARTIAL if written else refusal[0], written, unwritten, refusal[1])
    if swapped:
        return Commit(CommitOutcome.COMMITTED, written, unwritten)
    return Commit(CommitOutcome.ALREADY_COMMITTED, written, unwritten, _since_changed(ledger, files))
