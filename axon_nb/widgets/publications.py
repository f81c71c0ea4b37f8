"""Acceptances, published paragraphs and pending changes, as the explorer shows them."""

from __future__ import annotations

from collections.abc import Collection

from axon_nb.publish import accept, prepare
from axon_nb.publish.commit import shown
from axon_nb.publish.prepare import Paragraph
from axon_nb.widgets import protocol
from axon_nb.widgets.outline import Outline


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


def acceptances(outline: Outline, judgment: str) -> list[protocol.Acceptance]:
    text = outline.text  # what a check says may quote the judgment
    return [
        {
            "policy": each.policy,
            "outcome": each.outcome,
            "problem": (problem := each.problem) and (problem if text else "the reason was left out"),
            "waiting": each.waiting,
            "findings": [
                {"name": f.check, "by": f.by, "result": f.result, "note": f.note if text else ""} for f in each.findings
            ],
        }
        for each in (accept.acceptances(outline.reader, judgment) if outline.ledger.state.policies else ())
    ]


def described(change: prepare.PendingChange) -> protocol.Prepared:
    return {"id": change.id, "paths": [shown(path) for path in change.paths], "diff": change.diff}
