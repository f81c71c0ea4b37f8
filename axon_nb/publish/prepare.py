"""From accepted judgments to a pending change, and from a what-if to the paragraphs that it reaches."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

from axon_nb.display import PLAIN, plural
from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import stored_path
from axon_nb.files import checked, not_ours, shown
from axon_nb.files import read as read_bytes
from axon_nb.lineage.events import Event
from axon_nb.publish import accept, commit, markdown, policies
from axon_nb.publish.accept import Acceptance
from axon_nb.publish.authorship import citations_of
from axon_nb.publish.commit import Commit, Target, landed, targets_of
from axon_nb.publish.paragraphs import Paragraph, paragraphs_of, places_of
from axon_nb.publish.questions import question_of
from axon_nb.records import digest, shorten
from axon_nb.results.names import judgment_id
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, Run, value_of
from axon_nb.storage.ledger import Ledger, new_id
from axon_nb.storage.rows import Row
from axon_nb.values import codec

# A program that opens one of these would not find what it expects.
_NOT_MARKDOWN = ".csv .doc .docx .htm .html .ipynb .ods .odt .parquet .pdf .pptx .rtf .tsv .xls .xlsx .xml"
_TINTS = {"+": "rgba(46,160,67,.18)", "-": "rgba(248,81,73,.18)"}


class PendingChange:
    """Reports that are ready to be written. It is kept in the store, so it outlives the kernel."""

    def __init__(self, reader: StoreReader, event: Event, before: Mapping[str, bytes | None] | None = None) -> None:
        self._reader, self._event, self._targets = reader, event, targets_of(event)
        self._before = before or {}  # a user's file is never copied into the store
        self.id = event.subject

    @property
    def paths(self) -> list[Path]:
        return [self._reader.ledger.home / target.path for target in self._targets]

    @property
    def paragraphs(self) -> list[Paragraph]:
        return paragraphs_of(self._reader, self._targets)

    @property
    def diff(self) -> str:
        """A unified diff from each file as it was when prepared, or, after a restart, as it is."""
        lines: list[str] = []
        for target, path in zip(self._targets, self.paths, strict=True):
            old = self._before[target.path] if target.path in self._before else read(path)
            new = self._reader.ledger.text(target.text)
            name, old_lines = shown(path), (old or b"").decode(errors="replace").splitlines(keepends=True)
            note = "(not as this store wrote it: that would be lost)" if self._not_ours(target) else ""
            old_name = "/dev/null" if old is None else name
            lines += difflib.unified_diff(old_lines, new.splitlines(keepends=True), old_name, name, note)
        return "".join(line if line.endswith("\n") else line + "\n" for line in lines)

    def commit(self, authorize: Callable[[PendingChange], bool] | None = None, *, overwrite: bool = False) -> Commit:
        """Check the permission, the evidence and each file now, and write. Calling it again is safe.

        `overwrite` gives up an edit, or a file of your own, that the diff shows. An edit since then is never given up.
        """
        if authorize is not None and not callable(authorize):
            raise AxonError("authorize is a function that takes the change and returns True or False.")
        self._reader.ledger.sync()
        due = self._left() or commit.deleted(self._reader.ledger, self._event)
        # It is asked first and outside the lock, since it may wait for a person. All else is checked after it.
        allowed = authorize is None or (bool(due) and policies.truth(authorize(self), "authorize") is True)
        return commit.commit(self._reader, self._event, authorized=allowed, overwrite=overwrite)

    def discard(self) -> None:
        """Drop it. Nothing more of it will be written."""
        ledger = self._reader.ledger
        with ledger.exclusive():
            if not self._left():
                raise AxonError("This change was already committed.")
            if self.id not in ledger.state.book.dropped:
                ledger.append([ledger.event("dropped", self.id)], durable=True)
            commit.remove_drafts(ledger, self._event)

    def _left(self) -> list[Target]:
        return [target for target in self._targets if not landed(self._reader.ledger, self.id, target)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PendingChange) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return f"change {self.id} to {', '.join(map(shown, self.paths))} ({plural(len(self.paragraphs), 'paragraph')})"

    def _view(self) -> tuple[list[str], str]:
        """The lines above the diff, and the diff."""
        ledger = self._reader.ledger
        ledger.sync()
        if not (left := self._left()):
            return [f"Committed {self}."], ""
        if why := commit.staleness(self._reader, self._event, left):
            return [f"Stale {self}. {why}"], ""
        written = "Nothing has been written yet." if left == self._targets else "Only some of it is written."
        same = [f"{shown(ledger.home / t.path)} already reads like this." for t in left if t.before == t.text]
        advice = ["Only commit(overwrite=True) (--overwrite) replaces that."] if self.overwrites else []
        return [f"Pending {self}. {written}", *same, *self.losses, *advice], self.diff

    @property
    def overwrites(self) -> bool:
        """Whether committing it would replace something that a person wrote."""
        return any(map(self._not_ours, self._left()))

    def _not_ours(self, target: Target) -> str | None:
        ledger = self._reader.ledger
        return None if target.before == target.text else not_ours(ledger, ledger.home / target.path, target.before)

    @property
    def losses(self) -> list[str]:
        """What committing it would take out of its files, a sentence for each."""
        ledger, lines = self._reader.ledger, []
        latest = last_written(ledger)
        for target in self._left():
            name = shown(ledger.home / target.path)
            if why := self._not_ours(target):
                lines.append(f"{name} {why}. Committing replaces all of it.")
            if target.before and target.path in latest and not latest[target.path][1].cells:
                kept = {place for new in target.paragraphs for place in places_of(ledger, new["judgment"])}
                old = paragraphs_of(self._reader, [latest[target.path][1]])
                if gone := [one.described for one in old if kept.isdisjoint(places_of(ledger, one.judgment.id))]:
                    lines.append(
                        f"{name} would lose {plural(len(gone), 'paragraph')}: {shorten(', '.join(gone), 200)}."
                    )
        return lines

    def __repr__(self) -> str:
        lines, diff = self._view()
        return "\n".join([*lines, diff]).rstrip()

    def _repr_html_(self) -> str:
        lines, diff = self._view()
        rows = "".join(
            f'<div style="background:{_TINTS.get(line[:1], "none")}">{escape(line)}</div>' for line in diff.splitlines()
        )
        head = "".join(f"<p>{escape(line)}</p>" for line in lines)
        return f'<div {PLAIN}>{head}<div style="font-family:monospace;white-space:pre-wrap">{rows}</div></div>'


def read(path: Path) -> bytes | None:
    try:
        return read_bytes(path)
    except OSError as error:
        raise AxonError(f"Cannot prepare a report for {shown(path)}: {error.strerror or error}.") from None


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


def _path(ledger: Ledger, target: Any) -> Path:
    path = checked(target, ledger)
    if path.suffix.lower() in _NOT_MARKDOWN.split():
        raise AxonError(f"A report is Markdown, which {shown(path)} cannot hold. End its name in .md.")
    return path


def _decision(reader: StoreReader, item: Any) -> Event:
    """The acceptance in this store that an item stands for, if it holds."""
    ledger = reader.ledger
    if isinstance(item, Acceptance):
        if item._id not in ledger.events:
            raise AxonError("That acceptance is not in this store. Accept the judgment in this session.")
        ids = [item._id]
    elif isinstance(item, Judgment | Run | str):
        id = judgment_id(reader, item)
        if not (ids := [one._id for one in accept.acceptances(reader, id)]):
            raise AxonError(f"{reader.judgment(id).label} has not been accepted under any policy. Accept it first.")
    else:
        raise AxonError(f"Expected an acceptance or an accepted judgment, not {codec.describe(item)}.")
    events = sorted((ledger.events[id] for id in ids), key=lambda event: -event.time)
    if holding := next((event for event in events if not accept.problem(reader, event.id)), None):
        return holding
    subject = events[0].subject
    label = reader.judgment(subject).label if subject in ledger.graph else "that judgment"
    raise AxonError(f"Cannot publish {label}: {accept.problem(reader, events[0].id)}.")


def _target(
    reader: StoreReader, path: Path, old: bytes | None, items: Any, title: str | None, rows: list[Row]
) -> Target:
    ledger = reader.ledger
    decisions = {event.subject: event for event in (_decision(reader, item) for item in _several(items))}
    if not decisions:
        raise AxonError(f"There is no accepted judgment to write to {shown(path)}.")
    entries = []
    for id, event in decisions.items():
        judgment = reader.judgment(id)
        cited, by_person = citations_of(judgment)
        policy = event.data["policy"], event.data["policy_version"]
        value, question = value_of(judgment), question_of(judgment)
        entries.append(markdown.Entry(id, judgment.label, value, cited, *policy, question, by_person))
    text, spans = markdown.render(entries, title)
    paragraphs = [
        {
            "judgment": entry.judgment,
            "decision": decisions[entry.judgment].id,
            "policy": entry.policy,
            "label": entry.label,
            "span": list(span),
            "quotes": [list(key) for key in sorted({(c.evidence.name, c.evidence.version) for c in entry.citations})],
        }
        for entry, span in zip(entries, spans, strict=True)
    ]
    stored = stored_path(ledger, path)
    before, after = None if old is None else digest(old), ledger.keep(text, rows)
    edited = before != after and bool(not_ours(ledger, path, before))
    return Target(path=stored, before=before, text=after, edited=edited, paragraphs=paragraphs, title=title or "")


def prepare(reader: StoreReader, accepted: Any, target: Any = None, title: str | None = None) -> PendingChange:
    ledger = reader.ledger
    if title is not None and not isinstance(title, str):
        raise AxonError(f"A title is text, not {codec.describe(title)}.")
    if isinstance(accepted, Mapping) and target is None:
        wanted = [(name, _several(items)) for name, items in accepted.items()]
    else:
        items = _several(accepted)
        wanted = [(name, items) for name in _several(target)]
    plan: dict[Path, list[Any]] = {}
    for name, items in wanted:
        plan.setdefault(_path(ledger, name), []).extend(items)
    if not plan:
        raise AxonError('Name the file to write, such as "report.md".')
    with ledger.exclusive():
        rows: list[Row] = []
        old = {path: read(path) for path in plan}
        if binary := next((path for path, data in old.items() if data and b"\0" in data), None):
            raise AxonError(f"{shown(binary)} is not a text file, so no diff could show what would be lost.")
        files = [_target(reader, path, old[path], items, title, rows) for path, items in plan.items()]
        # Running the cell again gives the same change, not one more.
        event = next((c._event for c in pending(reader) if c._targets == files), None)
        if event is None:
            paragraphs = [paragraph for file in files for paragraph in file.paragraphs]
            event = ledger.event(
                "prepared",
                new_id(),
                targets=[file._asdict() for file in files],
                texts=sorted({file.text for file in files}),
                judgments=sorted({paragraph["judgment"] for paragraph in paragraphs}),
                sources=sorted({name for paragraph in paragraphs for name, _ in paragraph["quotes"]}),
            )
            ledger.append([*dict.fromkeys(rows), event], durable=True)
        elif event.subject != next(reversed(ledger.state.book.changes)):  # it is the latest once more
            event = ledger.event("prepared", event.subject, **event.data)
            ledger.append([event], durable=True)
    return PendingChange(reader, event, {file.path: data for file, data in zip(files, old.values(), strict=True)})


def last_written(ledger: Ledger) -> dict[str, tuple[int, Target]]:
    """For each file, when a report was last written to it, and which."""
    book = ledger.state.book
    latest: dict[str, tuple[int, Target]] = {}
    for change, path in book.writes:
        for target in targets_of(book.changes[change]) if change in book.changes else ():
            event = landed(ledger, change, target) if target.path == path else None
            if event and event.time > latest.get(path, (0,))[0]:
                latest[path] = (event.time, target)
    return latest


def last_prepared(reader: StoreReader) -> PendingChange | None:
    """By whatever means, and whether it is written or not."""
    reader.ledger.sync()
    book = reader.ledger.state.book
    reports = (event for id, event in reversed(book.changes.items()) if id not in book.dropped)
    return next((PendingChange(reader, event) for event in reports if not targets_of(event)[0].cells), None)


def pending(reader: StoreReader) -> list[PendingChange]:
    """The changes that are not written, discarded or overtaken by a later commit, oldest first."""
    ledger = reader.ledger
    ledger.sync()
    book, latest = ledger.state.book, last_written(ledger)
    changes = [PendingChange(reader, event) for id, event in book.changes.items() if id not in book.dropped]
    changes = [c for c in changes if not c._targets[0].cells]  # a table is written at once, or never
    return [c for c in changes if any(latest.get(t.path, (0,))[0] < c._event.time for t in c._left())]


def published(reader: StoreReader) -> list[Paragraph]:
    """The paragraphs of the report that was last committed to each file."""
    reader.ledger.sync()
    return paragraphs_of(reader, [target for _, target in last_written(reader.ledger).values()])


def stated_in(reader: StoreReader, path: Path) -> list[str]:
    """The judgments whose paragraphs the file holds now, in its order."""
    found = markdown.judgments_in((read(path) or b"").decode(errors="replace"))
    return [id for id in dict.fromkeys(found) if id in reader.ledger.graph]


def reached(
    reader: StoreReader, flagged: Collection[str], sources: Collection[str] = ()
) -> tuple[list[Paragraph], list[PendingChange]]:
    """The published paragraphs and pending changes that state one of these judgments, or quote one of the sources."""
    if not reader.ledger.state.book.changes:
        return [], []
    ids = flagged if isinstance(flagged, set | frozenset | Mapping) else set(flagged)
    files = [target for _, target in last_written(reader.ledger).values()]
    written = paragraphs_of(reader, files, lambda id, document: id in ids or document in sources)
    return (
        [paragraph for paragraph in written if paragraph.rests_on(ids, sources)],
        [c for c in pending(reader) if any(p.rests_on(ids, sources) for p in paragraphs_of(reader, c._left()))],
    )
