"""Two runs, judgment by judgment: old beside new."""

from __future__ import annotations

import difflib
from dataclasses import dataclass
from functools import cached_property
from html import escape

from axon_nb import downloads
from axon_nb.display import PLAIN, SHOWN, Table
from axon_nb.lineage.graph import is_junction
from axon_nb.lineage.slot import Slot
from axon_nb.models.support import Support
from axon_nb.records import Kind, Outcome, Passage, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.support import support_of
from axon_nb.results.views import Judgment, Run, reader_of, row_of, summary_of
from axon_nb.results.why import Why
from axon_nb.storage.rows import NodeRow, RunRow
from axon_nb.values.citations import widen


@dataclass(frozen=True)
class Change:
    """One place in a run where the judgment differs. `old` or `new` is None if only one run has it."""

    old: Judgment | None
    new: Judgment | None
    reused: bool = False  # its reply or tool result came from the record
    note: str = ""
    checked: bool = False  # it is a repair's, so a new answer is put to the support check

    @property
    def either(self) -> Judgment:
        either = self.new or self.old
        assert either
        return either

    @property
    def step(self) -> str:
        return self.either.step

    @property
    def kind(self) -> str:
        """added, removed, insufficient, changed, or same value."""
        if not (self.old and self.new):
            return "added" if self.new else "removed"
        old, new = row_of(self.old), row_of(self.new)
        if (old.outcome, old.value, old.value_text) == (new.outcome, new.value, new.value_text):
            return "same value"
        if new.outcome == Outcome.INSUFFICIENT:
            return "insufficient"
        return "same value" if old.kind == Kind.QUOTE and _texts(self.old) == _texts(self.new) else "changed"

    @property
    def new_grounds(self) -> bool:
        """It has a value, but has lost everything that it cited. A person should compare the passages."""
        if not (self.old and self.new and self.old.citations) or self.new.outcome != Outcome.COMPLETED:
            return False
        if self.new.kind == Kind.HUMAN or (not self.new.citations and self.new.run.fork is not None):
            return False
        old, new = _texts(self.old), _texts(self.new)
        attached = self.old.kind == Kind.INFERENCE and any(c.how == "attached" for c in self.old.citations)
        if attached and self.kind == "changed":
            return not old <= new  # we cannot tell which attached passage it relied on
        return not any(name == other and (a in b or b in a) for name, a in old for other, b in new)

    @cached_property
    def support(self) -> Support | None:
        """Whether its passages support a model's new answer. None where there is no new answer from evidence."""
        new = self.new
        if not (self.checked and new and new.kind == Kind.INFERENCE and new.outcome == Outcome.COMPLETED):
            return None
        if self.kind == "same value" and not self.new_grounds:
            return None
        with downloads.forbidden():  # showing a repair must not start one
            return support_of(new) if new.citations or Why(reader_of(new), new.id).sources else None

    @property
    def doubtful(self) -> bool:
        """A person should read its passage before the repair is applied."""
        return self.new_grounds or (self.support is not None and not self.support.verdict)

    def _remark(self) -> str:
        remarks = [self.kind]
        if self.new_grounds:
            remarks.append("NEW GROUNDS")
        if self.support is not None:
            remarks.append(self.support.label)
        if self.reused:
            remarks.append("reused")
        return ", ".join(remarks) + (f": {self.note}" if self.note else "")

    def __repr__(self) -> str:
        return f"<Change {self.either.label}: {_value(self.old)} → {_value(self.new)} ({self._remark()})>"

    def _repr_html_(self) -> str:
        return Changes([self])._repr_html_()


def _texts(judgment: Judgment) -> set[tuple[str, str]]:
    return {(citation.evidence.name, text_of(citation)) for citation in judgment.citations}


def _value(judgment: Judgment | None, width: int = 60) -> str:
    return summary_of(judgment, width) if judgment else "—"


def _quoted(change: Change, judgment: Judgment | None) -> list[Passage]:
    """The passages to compare: where a model's own answer moved to new grounds."""
    if judgment and change.new_grounds and judgment.kind == Kind.INFERENCE:
        return widen(judgment.citations)[:3]
    return []


def _verdict(change: Change) -> str:
    """With the sentence that it rests on, unless that is quoted already."""
    support = change.support
    if support is None:
        return ""
    return f"{support.label}, as {support.reason if support.passage in _quoted(change, change.new) else support.note}"


def _is_retrieval(change: Change) -> bool:
    return change.either.kind == Kind.QUOTE


class Changes(list[Change]):
    @property
    def _shown(self) -> list[Change]:
        """Answers that differ come first, then what Find picked. If not all fit, the doubtful ones are kept."""
        ordered = sorted(self, key=lambda c: (c.kind == "same value" and not c.new_grounds, _is_retrieval(c)))
        if len(ordered) > SHOWN:
            ordered.sort(key=lambda change: not change.doubtful)
        return ordered[:SHOWN]

    def __repr__(self) -> str:
        rows = [(c.either.label, _value(c.old, 40), _value(c.new, 40), c._remark()) for c in self._shown]
        lines = [repr(Table(("step", "old", "new", ""), rows, total=len(self)))]
        for change in self._shown:
            for side, judgment in (("old", change.old), ("new", change.new)):
                for citation in _quoted(change, judgment):
                    lines.append(
                        f"{change.either.label}, {side}: “{shorten(text_of(citation), 200)}” ({citation.place})"
                    )
            if verdict := _verdict(change):
                lines.append(f"{change.either.label}: {verdict}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def cell(html: str, tag: str = "td") -> str:
            return f'<{tag} style="text-align:left;vertical-align:top">{html}</{tag}>'

        def side(change: Change, judgment: Judgment | None) -> str:
            quotes = (
                f"<br><small>“{escape(shorten(text_of(c), 300))}” ({escape(c.place)})</small>"
                for c in _quoted(change, judgment)
            )
            return cell(escape(_value(judgment, 300)) + "".join(quotes))

        def remark(change: Change) -> str:
            html = escape(shorten(change._remark(), 300))
            if change.doubtful:
                html = f"<b>⚠ {html}</b>"
            verdict = _verdict(change)
            return cell(f"{html}<br><small>{escape(verdict)}</small>" if verdict else html)

        head = "".join(cell(title, "th") for title in ("step", "old", "new", ""))
        body = "".join(
            f"<tr>{cell(escape(c.either.label))}{side(c, c.old)}{side(c, c.new)}{remark(c)}</tr>" for c in self._shown
        )
        more = f"<small>{SHOWN} of {len(self):,} changes shown.</small>" if len(self) > SHOWN else ""
        return f"<table {PLAIN}><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def by_slot(reader: StoreReader, run: str) -> dict[str, NodeRow]:
    """A run's nodes that have judgments, in the order they ended. The root's own name is left out of the slot."""
    nodes = [node for node in reader.ledger.nodes(run) if node.judgment and not is_junction(node.judgment)]
    reader.ledger.judgments([node.judgment or "" for node in nodes])
    return {Slot.of(node.slot).below_root: node for node in sorted(nodes, key=lambda node: node.ended or 0)}


def between(reader: StoreReader, old_run: str, new_run: str) -> tuple[list[Change], list[Judgment]]:
    """What differs, and the judgments that both runs have."""
    old, new = by_slot(reader, old_run), by_slot(reader, new_run)
    changes, kept = [], []
    for slot in {**old, **new}:
        before, after = (reader.judgment(n.judgment or "") if (n := side.get(slot)) else None for side in (old, new))
        if after and before == after:
            kept.append(after)
        elif node := new.get(slot):
            changes.append(Change(before, after, node.reused, node.detail.get("note", "")))
        else:
            changes.append(Change(before, None))
    return changes, kept


def _described(run: Run) -> str:
    facts = f"{run.status}, {run.model}" if run.fork is None else f"fork: {run.fork}"
    return f"{run.flow} {run.id} ({facts})"


class Comparison:
    """Two runs side by side, from the first step where they differ."""

    def __init__(self, reader: StoreReader, left: RunRow, right: RunRow) -> None:
        self.left, self.right = reader.run_of(left.id), reader.run_of(right.id)
        changes, kept = between(reader, left.id, right.id)
        self.changes = Changes(c for c in changes if c.kind != "same value" or self._prompts(c))
        self.same = len(kept) + len(changes) - len(self.changes)

    @property
    def first(self) -> Change | None:
        return self.changes[0] if self.changes else None

    @staticmethod
    def _prompts(change: Change) -> str:
        old, new = (((judgment and judgment.prompt) or "").splitlines() for judgment in (change.old, change.new))
        return "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=1))[2:42]) if old and new else ""

    def _parts(self) -> tuple[str, str]:
        names = " and ".join(map(_described, (self.left, self.right)))
        if self.left == self.right:
            return f"Both name the same run: {_described(self.left)}.", ""
        if not self.first:
            return f"{names}: all {self.same} steps agree.", ""
        agree = "1 step agrees" if self.same == 1 else f"{self.same} steps agree"
        first, diff = self.first, self._prompts(self.first)
        headline = f"{names}: {agree}. The first difference is at {first.either.label}."
        if diff:
            return f"{headline} Its prompt differs:", diff
        both_asked = all(judgment and judgment.prompt for judgment in (first.old, first.new))
        return headline + (" It was asked the same." if both_asked else ""), ""

    def __repr__(self) -> str:
        return "\n".join(filter(None, [*self._parts(), repr(self.changes) if self.changes else ""]))

    def _repr_html_(self) -> str:
        headline, diff = self._parts()
        table = self.changes._repr_html_() if self.changes else ""
        return f"<p {PLAIN}>{escape(headline)}</p>" + (f"<pre>{escape(diff)}</pre>" if diff else "") + table
