"""What people have said of a step's place, and what that makes of the step's judgment."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from axon_nb.lineage.events import Event
from axon_nb.lineage.graph import is_judgment, is_source
from axon_nb.lineage.slot import Slot
from axon_nb.lineage.verdicts import Link
from axon_nb.records import SOURCE, Edge, Kind, Passage, digest, text_of
from axon_nb.results.names import owner_of
from axon_nb.runtime.record import places
from axon_nb.runtime.record.verdict_index import Verdict, index_of
from axon_nb.runtime.record.wordings import wordings
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Cite, JudgmentRow
from axon_nb.values import citations, codec
from axon_nb.values.traced import CITED, COMPLETED, INSUFFICIENT, SHOWN, Edges

if TYPE_CHECKING:
    from axon_nb.runtime.record.call import Call
    from axon_nb.runtime.record.recorder import Recorder


@dataclass
class Ruling:
    """The verdicts at one place, added up."""

    correction: Verdict | None = None
    confirmation: Verdict | None = None
    refused: dict[str, Verdict] = field(default_factory=dict)  # by the digest of the answer
    changed: bool = False  # they were given on another question, or on another version of a source
    answers: bool = False  # the correction takes the step's place, so the step need not run

    @staticmethod
    def of(verdicts: Iterable[Verdict], *, changed: bool = False) -> Ruling:
        ruling, corrected_away = Ruling(changed=changed), set()
        for verdict in verdicts:
            kind, answer = verdict.event.kind, verdict.event.data["answer"]
            about_correction = ruling.correction is not None and ruling.correction.event.data["answer"] == answer
            ruling.refused.pop(answer, None)
            ruling.confirmation = verdict if kind == "confirmed" else None
            if kind == "corrected":
                ruling.correction = verdict
                corrected_away.add(verdict.was)
            elif kind == "rejected":
                ruling.refused[answer] = verdict
                if about_correction:  # that does not make the answer before it right
                    ruling.correction = None
                    ruling.refused |= dict.fromkeys(corrected_away, verdict)
            elif not about_correction:
                ruling.correction = None
        return ruling


class Ruled(NamedTuple):
    """A judgment once the verdicts have had their say."""

    row: JudgmentRow
    text: str | None = None  # its value, if that is no longer the step's own
    link: Link | None = None


class Rulings:
    """For one run. `pending` are the verdicts of a repair that has not been applied."""

    def __init__(self, recorder: Recorder, pending: Sequence[Verdict]) -> None:
        self._recorder, self._ledger, self._pending = recorder, recorder.ledger, pending
        self._owner = owner_of(recorder.row)

    def concern(self, call: Call) -> bool:
        if not (self._ledger.state.verdicts.changes or self._pending):
            return False
        # Another framework went on with its own answer, and a fork's is the very thing that is being tried.
        return not (self._recorder.row.kind == "import" or self._recorder.override(call))

    @cached_property
    def _arguments(self) -> places.Arguments:
        return places.arguments_of(self._ledger, self._recorder.row)

    def at(self, call: Call, question: str, edges: Iterable[Edge]) -> Ruling | None:
        if not self.concern(call):
            return None
        asked, index, step = call.asked or question, index_of(self._ledger), (call.flow, call.step)
        owned = index.at.get(self._owner, {})
        pending = [v for v in self._pending if owner_of(v.run) == self._owner]
        if not (pending or owned):
            return None
        near, passages = places.around(self._ledger, call.row.slot, self._arguments)
        nearby = [*owned.get(tuple(near), ()), *(v for v in pending if v.place["near"] == near)]
        nearby = [v for v in nearby if index.step_in(self._ledger, v, self._recorder.row) == step]
        if not nearby:
            return None
        scope = places.scope_of(self._ledger, near, edges, self._arguments)
        # In format 2, a verdict's scope took in the choosers too.
        wide = self._arguments.choosers and places.scope_of(
            self._ledger, near, edges, self._arguments._replace(choosers=frozenset())
        )
        here = [v for v in nearby if set(v.place["scope"]) in (scope, wide or scope) and not self._lost_a_source(v)]
        same = [
            v
            for v in here
            if asked == v.place["asked"]
            or question == v.event.data["question"]
            or self._only_shown_otherwise(call, v, edges)
        ]
        same = [v for v in same if v.place["passages"] == passages]
        if exact := [v for v in same if self._still_reads_so(v)]:
            ruling = Ruling.of(exact)
            ruling.answers = ruling.correction is not None
            return ruling
        if self._recorder.overrides:  # a fork is there to show what follows from its change
            return None
        if earlier := [v for v in here if v in same or self._same_call(call, v)]:
            ruling = Ruling.of(earlier, changed=True)
            ruling.answers = ruling.correction is not None and self._fits(call, ruling.correction)
            return ruling
        return self._with_other_sources(call, scope, nearby)

    def _same_wording(self, call: Call, verdict: Verdict) -> bool | None:
        """Whether the step asks what it asked then, for the same type. None where no program says."""
        then, now = verdict.run and verdict.run.program, self._recorder.row.program
        if not (then and now):
            return None
        old = wordings(self._ledger.text(then)).get((verdict.place["flow"], verdict.place["step"]))
        return old == wordings(self._ledger.text(now)).get((call.flow, call.step))

    def _amended(self, verdict: Verdict) -> bool:
        sources, versions = self._ledger.sources, self._ledger.state.versions
        read = verdict.event.data.get("read", ())
        return any(sources[name, version].text != sources[name, versions[name]].text for name, version in read)

    def _only_shown_otherwise(self, call: Call, verdict: Verdict, edges: Iterable[Edge]) -> bool:
        """In a row, a person speaks of the question and the document, and not of how a model was shown that."""
        ledger = self._ledger
        if not (self._owner and call.fits and self._same_wording(call, verdict)) or self._amended(verdict):
            return False
        if self._recorder.overrides or not self._same_call(call, verdict):
            return False
        grounds = (*edges, *ledger.standing.edges(verdict.event.subject))
        inputs = [on for on, role, _ in grounds if role in (CITED, SHOWN) and not is_source(on)]
        return all(is_judgment(on) and ledger.judgment(on).kind == Kind.QUOTE for on in inputs)

    def _same_call(self, call: Call, verdict: Verdict) -> bool:
        """Whether it is the verdict's own step with another question, and not a sibling that asks something else."""
        place = verdict.place
        same_run = place["key"] == self._recorder.row.key or place["given"] == self._arguments.rest
        if (place["flow"], place["step"]) == (call.flow, call.step):
            return same_run and place["slot"] == call.row.slot
        sources = self._ledger.state.versions
        return same_run and Slot.of(place["slot"], sources).turns == Slot.of(call.row.slot, sources).turns

    def _lost_a_source(self, verdict: Verdict) -> bool:
        """What a person read in a source that is now withdrawn must reach no model."""
        return any(name in self._ledger.state.withdrawn for name in verdict.read)

    def _still_reads_so(self, verdict: Verdict) -> bool:
        """Whether the text that the person relied on, beyond what the step was shown, is still there."""
        state = self._ledger.state
        if not all(state.stands(name, version) for name, version in verdict.event.data.get("unquoted", ())):
            return False
        return all(relocated(self._ledger, cite) for cite in quotations(verdict.human))

    def _fits(self, call: Call, correction: Verdict) -> bool:
        """Whether its value can stand in until the second look."""
        if correction.human.outcome != COMPLETED:
            return True
        return call.fits is None or call.fits(self._value(correction))

    def _with_other_sources(self, call: Call, scope: frozenset[str], nearby: Sequence[Verdict]) -> Ruling | None:
        """The same step has lost or gained a source. A correction cannot stand in, but is not dropped in silence."""
        related = []
        for verdict in nearby:
            old = set(verdict.place["scope"])
            same_run = verdict.place["key"] == self._recorder.row.key
            if (same_run or old < scope or old > scope) and self._same_call(call, verdict):
                related.append(verdict)
        ruling, state = Ruling.of(related), self._ledger.state
        if not (said := ruling.correction or ruling.confirmation):
            return None
        if not (ruling.correction and said.human.outcome == COMPLETED):
            # A withdrawal or a restoration has flagged it once, and its repair shows the old answer beside the new.
            others = scope.symmetric_difference(said.place["scope"])
            if self._lost_a_source(said) or state.withdrawn_at.keys() >= others:
                return None
        if any(name in scope and name not in state.withdrawn for name in said.read):
            return Ruling(ruling.correction, ruling.confirmation, changed=True)
        self._recorder.warn(
            f"A person {said.event.kind} {call.step} on a source that it no longer has, so that was not used."
        )
        return None

    def _value(self, verdict: Verdict) -> object:
        return codec.decode(self._ledger.value(verdict.human), self._ledger.evidence)

    def apply(self, call: Call, row: JudgmentRow, text: str, edges: Edges) -> Ruled:
        ruling = call.ruling or self.at(call, row.question, edges) or Ruling()
        if ruling.correction and ruling.answers:
            return self._replaced(call, row, ruling.correction, ruling.changed)
        if not ruling.changed and (rejection := ruling.refused.get(digest(text))):
            return self._ruled_out(call, row, rejection.event)
        ruled = self._said_of_this_very_one(call, row, text) or Ruled(row)
        if ruling.changed and not ruled.link:
            if ruling.confirmation and not ruling.correction:
                return ruled._replace(link=self._confirmed_again(call, row, text, ruling.confirmation))
            return ruled._replace(link=self._disagreement(call, ruling, text))
        if ruled.text is not None:
            return ruled
        if confirmation := ruling.confirmation:
            if confirmation.event.subject == row.id:
                return Ruled(row)
            if confirmation.event.data["answer"] == digest(text):
                return Ruled(row, link=Link(confirmation.event.id))
            if row.kind == Kind.INFERENCE:
                return self._replaced(call, row, confirmation, changed=False)
            return Ruled(row, link=self._disagreement(call, ruling, text))
        if ruling.refused and call.reply:  # it was asked again for that reason
            return Ruled(row, link=Link([*ruling.refused.values()][-1].event.id, used=True))
        return Ruled(row)

    def _confirmed_again(self, call: Call, row: JudgmentRow, text: str, confirmation: Verdict) -> Link:
        """A confirmation is kept where the person would see the same question, answer and quotation."""
        ledger, event = self._ledger, confirmation.event
        asks_the_same = self._same_wording(call, confirmation)
        if asks_the_same is None:
            asks_the_same = self._amended(confirmation)  # which accounts for its other prompt
        same = asks_the_same and event.data["answer"] == digest(text)
        if same and _sentences(ledger, row) == _sentences(ledger, ledger.judgment(event.subject)):
            return Link(event.id)
        return Link(event.id, doubt=self._doubt(call, confirmation))

    def _said_of_this_very_one(self, call: Call, row: JudgmentRow, text: str) -> Ruled | None:
        """Two places that rest on exactly the same share a judgment, and so whatever was said of it."""
        verdicts = self._ledger.state.verdicts
        latest = verdicts.latest(row.id)
        word = verdicts.on(latest)
        if word.rejection:
            return self._ruled_out(call, row, word.rejection)
        if latest != row.id and word.link:
            verdict = index_of(self._ledger).verdicts[word.link.verdict]
            if self._lost_a_source(verdict):  # the step's own answer is back, and the old judgment stays superseded
                return Ruled(row._replace(question=digest(row.question + latest)), text)
            return self._replaced(call, row, verdict, changed=False)
        return None

    def _ruled_out(self, call: Call, row: JudgmentRow, rejection: Event) -> Ruled:
        call.detail["note"] = "It came out as the answer that a person rejected."
        row = row._replace(outcome=INSUFFICIENT, citations=(), confidence=None)
        return Ruled(row, "null", Link(rejection.id, used=True))

    def _replaced(self, call: Call, row: JudgmentRow, verdict: Verdict, changed: bool) -> Ruled:
        ledger = self._ledger
        # Its citations may have moved on to a later version.
        human = ledger.judgment(verdict.human.id) if verdict.human.id in ledger.graph else verdict.human
        quotes = [found for cite in quotations(human) if (found := relocated(ledger, cite))]
        seen = ledger.judgment(verdict.event.subject) if verdict.event.kind == "confirmed" else human
        cites = quotes or [cite for cite in seen.citations if ledger.state.stands(cite.source, cite.version)]
        unquoted = [name for name, _ in verdict.event.data.get("unquoted", ())]
        row = row._replace(
            kind=Kind.HUMAN.value,
            outcome=human.outcome,
            question=row.question if changed or verdict.event.kind == "confirmed" else human.question,
            confidence=None,
            edges=sorted({*row.edges, *own_grounds(ledger, quotes, unquoted)}),
            citations=cites,
        )
        note = (
            f"A person {verdict.event.kind} this." if human.outcome == COMPLETED else "A person found no answer here."
        )
        doubt = self._doubt(call, verdict) if changed else ""
        call.detail["note"] = note
        return Ruled(row, ledger.value(human), Link(verdict.event.id, used=True, doubt=doubt))

    def _disagreement(self, call: Call, ruling: Ruling, text: str) -> Link | None:
        """The step's own answer stands, but needs a second look where it goes against what a person said."""
        against = ruling.refused.get(digest(text))
        if (said := ruling.correction or ruling.confirmation) and said.event.data["answer"] != digest(text):
            against = said
        return Link(against.event.id, doubt=self._doubt(call, against)) if against else None

    def _doubt(self, call: Call, verdict: Verdict) -> str:
        if verdict.event.kind == "rejected":
            said = "rejected this answer"
        elif verdict.human.outcome != COMPLETED:
            said = "found no answer here"
        else:
            said = "corrected it" if verdict.event.kind == "corrected" else "confirmed an earlier answer"
        doubt = f"a person {said}, and its question or its source has changed since"
        self._recorder.warn(
            f"{call.step} was flagged for a second look: {doubt}. `verdicts` lists those that still wait."
        )
        return doubt


def _sentences(ledger: Ledger, row: JudgmentRow) -> set[tuple[str, str]]:
    """A function's result cites both the document that it was given and what was quoted from that."""
    own = [(cite.source, cite.version, cite.start, cite.end) for cite in row.citations]
    cited = (
        Passage(ledger.evidence(name, version), start, end)
        for name, version, start, end in own
        if not any(n == name and start <= s and e <= end and (s, e) != (start, end) for n, _, s, e in own)
    )
    return {(passage.evidence.name, " ".join(text_of(passage).split())) for passage in citations.widen(cited)}


def quotations(human: JudgmentRow) -> list[Cite]:
    """What the person quoted. The other citations of a correction are inherited from the answer that it replaced."""
    return [cite for cite in human.citations if cite.how == "cited"]


def relocated(ledger: Ledger, cite: Cite) -> Cite | None:
    """The same words in the source's latest version, if they are still there."""
    if ledger.state.stands(cite.source, cite.version):
        return cite
    words = text_of(Passage(ledger.evidence(cite.source, cite.version), cite.start, cite.end))
    latest = ledger.evidence(cite.source)
    found, _ = citations.locate([(None, words)], [Passage(latest, 0, len(text_of(latest)))])
    return found[0]._replace(how=cite.how) if found else None


def own_grounds(ledger: Ledger, quotes: Iterable[Cite], unquoted: Iterable[str]) -> set[Edge]:
    """What a correction rests on besides the step's own grounds."""
    edges = {Edge(SOURCE + cite.source, CITED, cite.version) for cite in quotes}
    return edges | {Edge(SOURCE + name, SHOWN, ledger.state.versions[name]) for name in unquoted}
