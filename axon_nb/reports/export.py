"""A report as a file for someone who has no notebook, and what has become of the files that were handed over."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.files import checked, shown
from axon_nb.publish import tables
from axon_nb.publish.commit import Cells, Commit, Target, landed, targets_of
from axon_nb.publish.markdown import literal
from axon_nb.publish.prepare import last_written
from axon_nb.records import digest
from axon_nb.reports import html
from axon_nb.reports.definition import Definition
from axon_nb.reports.page import Page, Said, page_of
from axon_nb.reports.snapshot import Snapshot
from axon_nb.results.reader import StoreReader
from axon_nb.storage.journal import encode
from axon_nb.storage.ledger import Ledger

WORD = ".docx"


def export(reader: StoreReader, name: str, target: Any, changes: Any, overwrite: bool) -> Commit:
    ledger = reader.ledger
    path, stamp = checked(target, ledger), ledger.state.changes
    if (suffix := path.suffix.lower()) not in (WORD, ".md", ".html"):
        raise AxonError(f"A report is exported as .docx, .md or .html, and {shown(path)} is none of these.")
    if changes and suffix != WORD:
        raise AxonError("Only a Word file has tracked changes. Name a .docx file.")
    for event in ledger.state.reports.definitions.values():
        file = Definition(**event.data["definition"]).file
        if file and path.exists() and (ledger.home / file).exists() and path.samefile(ledger.home / file):
            raise AxonError(f"{shown(path)} is the text of {event.subject}, which is never written. Name another file.")
    now = Snapshot(reader, name)
    page = page_of(now)
    since = _since(ledger, name, path, changes) if changes else None
    earlier = json.loads(ledger.text(since.cells["page"])) if since and since.cells else None
    if suffix == WORD:
        from axon_nb.reports.word.writing import render

        data = render(page, earlier, reader.author or "axon-nb")
    else:
        data = html.render(page) if suffix == ".html" else _markdown(now, page)

    stated = [(line, said) for line in now.lines if (said := page["sentences"][line.at])]
    quoted = [sorted({name for note in said["notes"] for name in note["sources"]}) for _, said in stated]
    cells: Cells = {"documents": [], "columns": [], "judgments": [], "summary": None, "report": name}
    cells["sentences"] = [(line.id, names) for (line, _), names in zip(stated, quoted, strict=True)]
    held = {name for said in _sentences(page, earlier) for name in _sources_of(said)}
    cells |= {"page": digest(encode(page)), "sources": sorted(held), "tracked": bool(since)}
    done = tables.write(reader, path, data, cells, stamp, overwrite, keep=encode(page))
    marked = sum(bool(said["mark"]) for _, said in stated)
    remarks = [f"{plural(marked, 'sentence')} marked as unsupported or out of date."] if marked else []
    remarks += [f"Its changes are tracked since {Path(since.path).name}."] if since else []
    return replace(done, reason=" ".join([done.reason, *remarks, *page["notices"]]).strip())


def _sentences(*pages: Page | None) -> Iterator[Said]:
    return (said for page in pages if page for said in page["sentences"] if said)


def _sources_of(said: Said) -> list[str]:
    return [*said["sources"], *(name for note in said["notes"] for name in note["sources"])]


def _since(ledger: Ledger, name: str, path: Path, changes: Any) -> Target:
    """The export that changes are tracked against: the one named, or else the last, of Word files if there are any."""
    targets = [
        target
        for change in ledger.state.book.changes.values()
        for target in targets_of(change)
        if target.cells and target.cells.get("report") == name and landed(ledger, change.subject, target)
    ]
    # Writing a marked-up file again must not lose the changes that it showed.
    targets = [one for one in targets if not (one.cells and one.cells["tracked"] and ledger.home / one.path == path)]
    if changes is not True:
        wanted = checked(changes)
        targets = [one for one in targets if ledger.home / one.path == wanted]
    if not targets:
        never = "has not been exported yet" if changes is True else f"was never exported to {changes}"
        raise AxonError(f"{name} {never}, so there is nothing to track changes against.")
    return ([one for one in targets if one.path.lower().endswith(WORD)] or targets)[-1]


def _markdown(now: Snapshot, page: Page) -> bytes:
    """The author's own source, with a footnote for each citation."""
    prefix = "source-" if "[^" in now.document.source else ""
    numbers, notes = count(1), []
    words: list[str | None] = [None] * len(page["sentences"])
    for line in now.lines:
        said, text = page["sentences"][line.at], now.markdown(line)
        assert said
        for note in said["notes"]:
            label = f"[^{prefix}{next(numbers)}]"
            text += label
            notes.append(f"{label}: {literal(note['text'])}")
        words[line.at] = f"{text} **\\[{literal(said['mark'])}\\]**" if said["mark"] else text
    parts = [
        *(f"**{literal(notice)}**" for notice in page["notices"]),
        now.document.rewritten(words).strip("\n"),
        *notes,
    ]
    return ("\n\n".join(parts) + "\n").encode("utf-8", "replace")


def outdated(now: Snapshot) -> dict[Path, str]:
    """The files that it was exported to and that would now read otherwise, with the reason."""
    ledger = now.ledger
    exports = {
        ledger.home / path: target.cells
        for path, (_, target) in last_written(ledger).items()
        if target.cells and target.cells.get("report") == now.name and os.path.exists(ledger.home / path)
    }
    present = digest(encode(page_of(now))) if exports else ""
    return {path: "some of its sentences have changed" for path, cells in exports.items() if cells["page"] != present}
