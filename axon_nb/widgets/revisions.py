"""A repair, a rehearsal or a judgment's sensitivity, as the explorer shows it."""

from __future__ import annotations

from collections.abc import Mapping

from axon_nb.records import Kind
from axon_nb.results.views import Judgment, summary_of
from axon_nb.review import sensitivity
from axon_nb.review.compare import Change
from axon_nb.review.rehearsal import Rehearsal
from axon_nb.review.repair import Revision
from axon_nb.widgets import passages, prose, protocol

CHANGES = 200  # rows of the table
TRIED = 3000  # cards


def _to_read(change: Change) -> bool:
    """A model's own answer that is in doubt. What merely inherits its citations follows from that one."""
    new = change.new
    if new is None or new.kind != Kind.INFERENCE:
        return False
    return change.new_grounds or (bool(new.citations) and change.doubtful)


def _side(change: Change, judgment: Judgment | None) -> protocol.Side | None:
    if judgment is None:
        return None
    quoted = judgment.citations[:3] if _to_read(change) else []
    return {"id": judgment.id, "text": summary_of(judgment, 400), "passages": list(map(passages.described, quoted))}


def _change(change: Change) -> protocol.Change:
    support = change.support
    return {
        "label": change.either.label,
        "kind": change.kind,
        "newGrounds": change.new_grounds,
        "compare": _to_read(change),
        "support": support and {"verdict": support.verdict, "label": support.label.lower(), "reason": support.reason},
        "reused": change.reused,
        "note": change.note,
        "old": _side(change, change.old),
        "new": _side(change, change.new),
    }


def _trial(rehearsal: Rehearsal, places: Mapping[str, int]) -> protocol.Trial:
    """A step that only the rehearsal takes has no card. It counts as changed, and stands in the table."""
    changes = [*rehearsal.changes, *(change for change in rehearsal.halted() if change.old != change.new)]
    changes.sort(key=lambda change: change.kind == "same value")
    same = sum(change.kind == "same value" for change in changes)
    results: dict[str, protocol.Tried] = {}
    for change in changes[:TRIED]:
        if change.old and change.old.id in places:
            results[change.old.id] = {
                "changed": change.kind != "same value",
                "label": change.old.label,
                "old": summary_of(change.old, 140),
                "text": summary_of(change.new, 140) if change.new else "(not made)",
                "place": places[change.old.id],
            }
            if change.new and (finding := prose.tried(change.new)):
                results[change.old.id]["sentence"] = finding
    off = [*rehearsal.sources, *rehearsal.judgments]
    partial = len(changes) > TRIED
    return {"off": off, "results": results, "changed": len(changes) - same, "same": same, "partial": partial}


def described(revision: Revision, places: Mapping[str, int]) -> protocol.Revision:
    """`places` numbers the judgments that the explorer draws."""
    changes = sorted(revision.changes, key=lambda change: (not _to_read(change), change.kind == "same value"))
    return {
        "id": revision.id,
        "changes": [_change(change) for change in changes[:CHANGES]],
        "redone": len(revision.changes),
        "kept": len(revision.kept),
        "calls": revision.model_calls,
        "saved": revision.calls_saved,
        "applicable": bool(revision.runs),
        "skipped": [f"{run.flow} was not repaired. {why}" for run, why in revision.skipped.items()],
        "consent": revision.needs_consent,
        "trial": _trial(revision, places) if isinstance(revision, Rehearsal) else None,
    }


def measured(rows: sensitivity.Sensitivity, *, text: bool) -> protocol.Sensitivity:
    return {
        "rows": [
            {
                "source": row.source,
                "changed": row.changed,
                "text": row.summary(200) if text else "(left out)",
                "note": row.note if text else "",
            }
            for row in rows
        ],
        "caveat": sensitivity.CAVEAT,
    }
