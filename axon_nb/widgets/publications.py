"""Acceptances, published paragraphs and pending changes, as the explorer shows them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from axon_nb.display import plural
from axon_nb.files import shown
from axon_nb.grids import handed
from axon_nb.grids.definition import Definition
from axon_nb.grids.table import Snapshot
from axon_nb.publish import accept, prepare
from axon_nb.publish.paragraphs import Paragraph, TableCell, paragraphs_of, places_of
from axon_nb.records import Status
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of
from axon_nb.widgets import protocol
from axon_nb.widgets.outline import Outline

NAMED = 5  # places of one file; more are counted


def _entry(outline: Outline, paragraph: Paragraph, name: str) -> protocol.Publication:
    return {"name": name, "judgment": paragraph.judgment.id, "quotes": paragraph.quotes}


def paragraphs(outline: Outline) -> list[protocol.Publication]:
    """Each with the judgment that it states and the sources that its footnotes quote."""
    if not outline.ledger.state.book.changes:
        return []
    reader = outline.reader
    found = [_entry(outline, p, f"{p.path.name}, {p.place}") for p in prepare.published(reader)]
    for change in prepare.pending(reader):
        found += [_entry(outline, p, f"the pending change to {p.path.name}") for p in change.paragraphs]
    return found


def reached(outline: Outline, judgments: Collection[str], sources: Collection[str]) -> list[str]:
    written, waiting = prepare.reached(outline.reader, judgments, sources) if judgments or sources else ([], [])
    names = [f"{p.path.name}, {p.place}" for p in written]
    for change in waiting:
        names += [f"the pending change to {p.path.name}" for p in change.paragraphs if p.rests_on(judgments, sources)]
    return list(dict.fromkeys(names))


def pending(outline: Outline, judgment: str) -> dict[str, str]:
    changes = prepare.pending(outline.reader) if outline.ledger.state.book.changes else []
    stating = (change for change in changes if any(each.judgment.id == judgment for each in change.paragraphs))
    return {change.id: ", ".join(path.name for path in change.paths) for change in stating}


def outdated(outline: Outline, grid: Snapshot | None) -> list[protocol.Report]:
    """What was published from these runs or this grid, or from what they superseded, and no longer holds."""
    ledger, state = outline.ledger, outline.ledger.state
    if not state.book.wrote:
        return []
    runs = set(outline.runs)
    tables = handed.outdated(grid, outline.standing) if grid else {}
    for event in state.grids.values() if outline.whole else ():
        tables |= handed.outdated(Snapshot(ledger, Definition.of(event)), outline.standing)

    def unsound(id: str, document: str | None) -> bool:
        """A sheet has thousands of cells, and asking each for its problem would take long."""
        return document in state.withdrawn or outline.standing.status(id) != Status.CURRENT

    by_file: dict[Path, list[Paragraph]] = {}
    written = [target for _, target in prepare.last_written(ledger).values()]
    for paragraph in paragraphs_of(outline.reader, written, unsound):
        id = paragraph.judgment.id
        made = (run for each in state.verdicts.with_subjects(id) for run in ledger.graph.runs[each])
        if not (
            outline.whole
            or paragraph.path in tables
            or outline.covers(id)
            or any(state.latest_run(run) in runs for run in made)
        ):
            continue
        sound = not unsound(id, None) and state.withdrawn.keys().isdisjoint(paragraph.quotes)
        if not sound or (not isinstance(paragraph, TableCell) and paragraph.problem):
            by_file.setdefault(paragraph.path, []).append(paragraph)

    def report(name: str, paragraph: Paragraph) -> protocol.Report:
        return {"name": name, "problem": (outline.text and paragraph.problem) or "it no longer holds"}

    found: list[protocol.Report] = [
        {"name": path.name, "problem": why} for path, why in tables.items() if path not in by_file
    ]
    for path, listed in by_file.items():
        if len(listed) <= NAMED:
            found += [report(f"{path.name}, {each.place} ({each.label})", each) for each in listed]
        else:
            found.append(report(f"{path.name}, {listed[0].place} and {plural(len(listed) - 1, 'other')}", listed[0]))
    return found


def policies_for_judgments(outline: Outline, declared: Collection[str]) -> list[str]:
    """Not those that have only screened sources."""
    state = outline.ledger.state
    screening = {name for _, _, name in state.book.screenings}
    screening.update(name for policy in state.policies.values() for name in policy.data["screens"])
    accepting = {name for decisions in state.book.decisions.values() for name in decisions}
    return [name for name in declared if name in accepting or name not in screening]


def _acceptance(acceptance: accept.Acceptance, text: bool) -> protocol.Acceptance:
    """A check's question, and what it said, may quote the judgment."""
    problem = acceptance.problem
    return {
        "policy": acceptance.policy,
        "outcome": acceptance.outcome,
        "problem": "the reason was left out" if problem and not text else problem,
        "waiting": acceptance.waiting if text else [],
        "answered": acceptance.answered if text else [],
        "findings": [
            {
                "name": found.check if text else f"check {number}",
                "by": found.by,
                "result": found.result,
                "note": found.note if text else "",
            }
            for number, found in enumerate(acceptance.findings, 1)
        ],
    }


def acceptances(outline: Outline, judgment: str) -> list[protocol.Acceptance]:
    if judgment not in outline.ledger.state.book.decisions:
        return []
    return [_acceptance(each, outline.text) for each in accept.acceptances(outline.reader, judgment)]


def draft(reader: StoreReader, judgment: str, path: Path | None) -> protocol.Draft:
    """Every judgment that can be published. Ticked are this one and what the file states, in the file's order."""
    written = [each for each in prepare.published(reader) if not isinstance(each, TableCell)]
    path = path or (written[-1].path if written else Path("report.md").resolve())
    stated = [each for each in written if each.path == path]
    ledger = reader.ledger
    ready = {id: reader.judgment(id) for id in list(ledger.state.book.decisions) if any(accept.acceptances(reader, id))}
    at = {place: id for id in ready for place in places_of(ledger, id)}
    chosen, lost = [], []
    for id in prepare.stated_in(reader, path):
        # It, or else what a repair, a re-run or a correction has made of it.
        if found := id if id in ready else next(filter(None, map(at.get, sorted(places_of(ledger, id)))), None):
            chosen.append(found)
        else:
            old = next((each for each in stated if each.judgment.id == id), None)
            label = old.described if old else reader.judgment(id).label
            lost.append(f"{label} cannot stay in it: {(old and old.problem) or 'it is not accepted'}.")
    chosen.append(judgment)
    return {
        "path": shown(path),
        "title": stated[0].title if stated else "",
        "entries": [
            {"id": id, "label": ready[id].label, "text": summary_of(ready[id]), "chosen": id in chosen}
            for id in dict.fromkeys([*chosen, *ready])
            if id in ready
        ],
        "lost": lost,
    }


def described(change: prepare.PendingChange) -> protocol.Prepared:
    return {
        "id": change.id,
        "paths": [shown(path) for path in change.paths],
        "diff": change.diff,
        "losses": change.losses,
        "overwrites": change.overwrites,
    }
