"""Accepting a judgment under a policy. Only the record in the store counts, and it is checked at each use."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from axon_nb.display import PLAIN, SHOWN, Table, plural
from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import standing_of
from axon_nb.lineage.events import Event, EventKind
from axon_nb.publish import policies
from axon_nb.publish.policies import Decision, Finding, Policy, Result
from axon_nb.publish.screen import verdict
from axon_nb.records import Outcome
from axon_nb.results.reader import StoreReader
from axon_nb.results.reasons import reason as why_flagged
from axon_nb.results.views import Judgment, summary_of
from axon_nb.results.why import Why


def _unfit(reader: StoreReader, id: str, *, renewing: bool) -> str | None:
    """What keeps a judgment from being accepted or used, whatever the checks say."""
    if id not in reader.ledger.graph:
        return "it is no longer in the store"
    standing = standing_of(reader.ledger, [id])
    if not standing.live(id):
        return "it is superseded" if standing.adopted(id) else "its repair has not been applied"
    if (outcome := reader.ledger.judgment(id).outcome) != Outcome.COMPLETED:
        return f"it ended {outcome}, so it has no value to accept"
    if id in standing.stale.flagged:
        return f"it needs review: {why_flagged(reader, standing, standing.stale, id).rstrip('.')}"
    if id not in standing.now.flagged:
        return None
    # Accepting it again mends its own lapsed acceptance, and not that of something under it.
    lapsed = standing.now.flagged.keys() - standing.stale.flagged.keys()
    cause = next((edge.on for edge in standing.edges(id) if edge.on in lapsed), None) if renewing else id
    if renewing and cause is None and id in standing.lapsed:
        return None
    return f"it needs review: {why_flagged(reader, standing, standing.now, cause or id).rstrip('.')}"


def problem(reader: StoreReader, decision: str) -> str | None:
    """Why the decision with this id cannot be used now, or None."""
    ledger = reader.ledger
    event = ledger.events.get(decision)
    if event is None or event.kind not in ("decided", "examined"):
        return "this store holds no such acceptance"
    id, name = event.subject, event.data["policy"]
    if event.data["outcome"] != Decision.ACCEPTED:
        return f"it is {event.data['outcome']} under policy {name!r}: {event.reason}"
    if lapse := ledger.state.lapse(event, ledger.standing.today):
        return lapse
    latest = ledger.state.acceptances[id, name]
    if latest.data["outcome"] != Decision.ACCEPTED:
        return f"it has since become {latest.data['outcome']} under policy {name!r}: {latest.reason}"
    if unfit := _unfit(reader, id, renewing=False):
        return unfit
    for screen in ledger.state.policies[name].data["screens"]:
        for source in Why(reader, id).sources:
            outcome, why = verdict(ledger, source, screen)
            if outcome != Decision.ACCEPTED:
                return f"{source.name!r} is no longer allowed under policy {screen!r}: {why}"
    return None


def accept(reader: StoreReader, id: str, policy: Policy | str, known: dict[str, Policy]) -> Acceptance:
    ledger = reader.ledger
    chosen, declared = policies.in_force(reader, known, policy)
    barred = _barred(reader, id, chosen.name)
    # The checks run outside the lock, because a model may take minutes.
    findings = [] if barred else policies.examine(reader, chosen, reader.judgment(id))
    with ledger.exclusive():
        policies.require_unchanged(ledger, chosen.name, declared.data["fingerprint"])
        return Acceptance(reader, _record(reader, id, declared, findings, barred).id)


def _barred(reader: StoreReader, id: str, policy: str) -> str | None:
    return _unfit(reader, id, renewing=True) or policies.overdue(reader.ledger, policy)


def _record(
    reader: StoreReader, id: str, declared: Event, findings: Sequence[Finding], barred: str | None = None
) -> Event:
    ledger, name = reader.ledger, declared.subject
    findings = policies.with_answers(ledger, reader.judgment(id), declared.data["fingerprint"], findings)
    barred = barred or _barred(reader, id, name)
    outcome, reason = (Decision.REJECTED, barred) if barred else policies.decide(findings)
    # `examined` leaves the earlier decision in force: an acceptance comes back with its restored source, and a
    # lapsed one keeps its judgment flagged while a person is awaited.
    earlier = ledger.state.acceptances.get((id, name))
    lapsed = earlier and earlier.data["outcome"] == "accepted" and ledger.state.lapse(earlier, ledger.standing.today)
    kind: EventKind = "examined" if barred or (lapsed and outcome == Decision.UNDETERMINED) else "decided"
    event = ledger.event(kind, id, reason, **policies.facts(declared, outcome, findings))
    return policies.record(ledger, ledger.state.book.decisions.get(id, {}).get(name), event)


def acceptances(reader: StoreReader, judgment_id: str) -> list[Acceptance]:
    """For each policy that the judgment was put to: the acceptance that holds, or else the latest decision."""
    ledger = reader.ledger
    ledger.sync()
    found = []
    for name, latest in ledger.state.book.decisions.get(judgment_id, {}).items():
        counted = ledger.state.acceptances.get((judgment_id, name), latest)
        holds = counted is not latest and problem(reader, counted.id) is None
        found.append(Acceptance(reader, (counted if holds else latest).id))
    return found


class Acceptance:
    """A decision on one judgment under one policy. It is a view on the store, and carries no authority itself."""

    __slots__ = ("_id", "_reader")

    def __init__(self, reader: StoreReader, id: str) -> None:
        self._reader, self._id = reader, id

    @property
    def _event(self) -> Event:
        if (event := self._reader.ledger.events.get(self._id)) is None:
            raise AxonError("The store holds no such acceptance. It may have been pruned or purged.")
        return event

    @property
    def judgment(self) -> Judgment:
        return self._reader.judgment(self._event.subject)

    @property
    def policy(self) -> str:
        """The policy's name."""
        return str(self._event.data["policy"])

    @property
    def outcome(self) -> Decision:
        """What was decided then. `problem` says whether it still holds."""
        return Decision(self._event.data["outcome"])

    @property
    def findings(self) -> list[Finding]:
        """What each check said, and who made it."""
        return policies.findings_of(self._event)

    @property
    def problem(self) -> str | None:
        """Why it cannot be published now, or None."""
        self._reader.ledger.sync()
        return problem(self._reader, self._id)

    @property
    def waiting(self) -> list[str]:
        """The checks that wait for a person."""
        undetermined = [finding.check for finding in self.findings if finding.result == Result.UNDETERMINED]
        return undetermined if self.outcome == Decision.UNDETERMINED else []

    @property
    def answered(self) -> list[str]:
        """The checks that a person has answered. `answer` can be given again for each."""
        settled = (Result.PASSED, Result.FAILED)
        return [
            found.check for found in self.findings if found.by.startswith(policies.PERSON) and found.result in settled
        ]

    def answer(self, answer: bool, reason: str = "", *, by: str = "", check: str | None = None) -> Acceptance:
        """A person's yes or no to the check that is undetermined. `check` names one of several."""
        reader, ledger = self._reader, self._reader.ledger
        with ledger.exclusive():
            id, name = self._event.subject, self.policy
            policies.require_unchanged(ledger, name, self._event.data["fingerprint"])
            if barred := _barred(reader, id, name):
                raise AxonError(f"Cannot answer under policy {name!r}: {barred}.")
            latest = ledger.state.book.decisions[id][name]
            event = latest if latest.data["findings"] else self._event
            policies.record_answer(ledger, self.judgment, event, answer, check, by, reason)
            self._id = _record(reader, id, ledger.state.policies[name], policies.findings_of(event)).id
        return self

    def __bool__(self) -> bool:
        return self.problem is None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Acceptance) and other._id == self._id

    def __hash__(self) -> int:
        return hash((self._event.subject, self.policy))

    def _headline(self) -> str:
        event = self._event
        label = self.judgment.label if event.subject in self._reader.ledger.graph else event.subject
        line = f"{label}: {self.outcome} under policy {self.policy!r}, version {event.data['policy_version']}."
        if self.outcome == Decision.ACCEPTED:
            return line + (f" That no longer holds: {why}." if (why := self.problem) else "")
        if self.waiting:
            return f"{line} It waits for a person: .answer(True) or .answer(False)."
        return line if any(f.result == Result.FAILED for f in self.findings) else f"{line} Cause: {event.reason}."

    def __repr__(self) -> str:
        return self._headline() + (f"\n{policies.table(self.findings)!r}" if self.findings else "")

    def _repr_html_(self) -> str:
        table = policies.table(self.findings)._repr_html_() if self.findings else ""
        return f"<p {PLAIN}>{escape(self._headline())}</p>{table}"


class Acceptances(list[Acceptance]):
    """The decisions on many judgments."""

    @property
    def accepted(self) -> list[Acceptance]:
        """Those that can be published now."""
        return [one for one in self if one]

    def _parts(self) -> tuple[str, Table]:
        refused = [(one, problem) for one in self if (problem := one.problem)]
        rows = [(one.judgment.label, summary_of(one.judgment, 40), problem) for one, problem in refused[:SHOWN]]
        headline = f"{len(self) - len(refused):,} of {plural(len(self), 'answer')} accepted."
        return headline, Table(("not accepted", "value", "why"), rows, total=len(refused))

    def __repr__(self) -> str:
        headline, table = self._parts()
        return f"{headline}\n{table!r}" if table else headline

    def _repr_html_(self) -> str:
        headline, table = self._parts()
        return f"<p>{headline}</p>{table._repr_html_() if table else ''}"
