"""A report as the store has it at one moment: each sentence, with the judgment that stands for it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from axon_nb.display import plural
from axon_nb.evidence.tracking import standing_of
from axon_nb.grids.table import UNFINISHED
from axon_nb.lineage import explain
from axon_nb.lineage.standing import Standing
from axon_nb.records import Citation, Outcome, Status
from axon_nb.reports.check import Support
from axon_nb.reports.markup import filled
from axon_nb.reports.recording import run_key
from axon_nb.reports.values import Values
from axon_nb.reports.wording import Posed, wording_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.reasons import fallen
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import NodeDetail
from axon_nb.storage.rows import Cite, JudgmentRow, NodeRow, RunRow

_MARKS = {
    Support.NOT_FOUND: "not found in the sources",
    Support.CONTRADICTED: "contradicted by a source",
    Support.CANNOT_TELL: "could not be verified",
}


@dataclass
class Checked:
    """What one run found."""

    ledger: Ledger
    run: RunRow
    row: JudgmentRow
    nodes: list[NodeRow]

    @staticmethod
    def of(ledger: Ledger, run: RunRow) -> Checked:
        return Checked(ledger, run, ledger.judgment(run.result or ""), ledger.nodes(run.id))

    @property
    def detail(self) -> NodeDetail:
        return self.nodes[0].detail

    @property
    def support(self) -> Support:
        support = Support(self.detail.get("support", Support.CANNOT_TELL))
        is_ruled_out = support in (Support.SUPPORTED, Support.NO_CLAIM) and self.row.outcome != Outcome.COMPLETED
        return Support.NOT_FOUND if is_ruled_out else support

    @property
    def note(self) -> str:
        return self.detail.get("error") or self.detail.get("note", "")

    @cached_property
    def _proposed(self) -> tuple[str | None, list[Cite]]:
        proposals = (node.detail["proposal"] for node in self.nodes if "proposal" in node.detail)
        text, cites = next(proposals, (None, ()))
        return text, [Cite(*cite) for cite in cites]

    @property
    def proposal_fell(self) -> bool:
        return not all(self.ledger.state.stands(cite.source, cite.version) for cite in self._proposed[1])

    @property
    def proposal(self) -> str | None:
        """Empty to strike it."""
        return None if self.proposal_fell else self._proposed[0]

    @property
    def proposal_citations(self) -> list[Citation]:
        return [] if self.proposal_fell else [self._citation(cite) for cite in self._proposed[1]]

    @property
    def citations(self) -> list[Citation]:
        return list(map(self._citation, self.row.citations))

    @property
    def against(self) -> list[Citation]:
        """Those of its citations that say otherwise."""
        own = [one for one in self.citations if one.how == "cited"]
        return own[: len(own) - self.detail.get("agreeing", 0)] if self.support == Support.CONTRADICTED else []

    def _citation(self, cite: Cite) -> Citation:
        return Citation(self.ledger.evidence(cite.source, cite.version), cite.start, cite.end, cite.how)


@dataclass
class Line:
    at: int  # among the sentences as written, with those that are struck
    posed: Posed
    checked: Checked | None  # None before its first check

    @property
    def id(self) -> str | None:
        return self.checked.row.id if self.checked else None

    @property
    def is_checked(self) -> bool:
        """In its present words, with its present values."""
        return bool(self.checked and self.checked.run.options["sentence"]["recipe"] == self.posed.recipe)

    @property
    def support(self) -> Support:
        return self.checked.support if self.checked else Support.CANNOT_TELL

    @property
    def proposal(self) -> str | None:
        return self.checked.proposal if self.checked and self.is_checked else None


class Snapshot:
    def __init__(self, reader: StoreReader, name: str, standing: Standing | None = None) -> None:
        self.reader, self.ledger, self.name = reader, (ledger := reader.ledger), name
        self.wording = wording = wording_of(ledger, name)
        self.definition, self.document = wording.definition, wording.document
        self.values = Values(reader, self.definition.given)
        self._standing = standing
        runs = {at: self._run(wording.keys[at]) for at, words in enumerate(wording.words) if words is not None}
        # In one visit to the file.
        ledger.nodes(*(run.id for run in runs.values() if run))
        ledger.judgments([run.result for run in runs.values() if run and run.result])
        self.lines = [
            Line(at, wording.posed(at, self.values), Checked.of(ledger, run) if run else None)
            for at, run in runs.items()
        ]

    def _run(self, key: str) -> RunRow | None:
        ledger = self.ledger
        runs = (ledger.runs[id] for id in ledger.runs_by_key.get(run_key(self.name, key), ()))
        done = [run for run in runs if run.id in ledger.state.active and run.status not in UNFINISHED and run.result]
        return max(done, key=lambda run: run.started, default=None)

    @cached_property
    def standing(self) -> Standing:
        """What rests on a file that has changed needs review too."""
        return self._standing or standing_of(self.ledger, [line.id for line in self.lines if line.id])

    def status(self, line: Line) -> Status:
        return self.standing.status(line.id) if line.id and line.is_checked else Status.NEEDS_REVIEW

    def mark(self, line: Line) -> str:
        """What a reader must be told of it, if anything."""
        standing = self.standing
        if line.id in standing.now.flagged:
            return f"out of date: {fallen(self.reader, standing, explain.path(standing.now, line.id)[0], (), ())}"
        if not line.is_checked or (line.checked and line.checked.run.error):
            return "" if line.posed.claim.exempt else "not checked"
        return _MARKS.get(line.support, "")

    def markdown(self, line: Line) -> str:
        """With its values. An unchanged sentence keeps the author's line breaks."""
        written, words = self.document.written[line.at], self.wording.words[line.at] or ""
        return filled(
            self.document.source[written.start : written.end] if words == written.words else words, self.values.text
        )

    def tally(self) -> str:
        counts = Counter[str]()
        for line in self.lines:
            if self.status(line) == Status.NEEDS_REVIEW:
                counts["to check again" if line.checked else "not checked"] += 1
            elif line.checked and line.checked.run.error:
                counts["failed"] += 1
            elif line.posed.is_opinion:
                counts["your own"] += 1
            else:
                counts[line.support] += 1
        order = [Support.SUPPORTED, *_MARKS, "to check again", "not checked", "failed", "your own", Support.NO_CLAIM]
        parts = ", ".join(f"{counts[word]:,} {word}" for word in order if counts[word])
        return f"{plural(len(self.lines), 'sentence')}{parts and ': '}{parts}"
