"""Reviewing evidence under a policy: which sources generation may see."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from axon_nb.display import PLAIN, Table
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.lineage.events import Event
from axon_nb.publish import policies
from axon_nb.publish.policies import Decision, Finding, Policy
from axon_nb.records import Evidence
from axon_nb.results.names import find_source
from axon_nb.results.reader import StoreReader
from axon_nb.storage.ledger import Ledger

_WORDS = {Decision.ACCEPTED: "allowed", Decision.REJECTED: "refused", Decision.UNDETERMINED: "undecided"}


def verdict(ledger: Ledger, source: Evidence, policy: str) -> tuple[Decision, str]:
    """Where one version of a source stands under a policy now, and why."""
    if source.name in ledger.state.withdrawn:
        return Decision.REJECTED, "it is withdrawn"
    if not ledger.state.stands(source.name, source.version):
        return Decision.UNDETERMINED, "it has been revised; screen it again"
    event = ledger.state.book.screenings.get((source.name, source.version, policy))
    if event is None:
        return Decision.UNDETERMINED, f"it has not been screened under policy {policy!r}"
    if event.data["fingerprint"] != ledger.state.policies[policy].data["fingerprint"]:
        return Decision.UNDETERMINED, f"policy {policy!r} has changed; screen it again"
    if event.data["outcome"] == Decision.ACCEPTED and (late := policies.overdue(ledger, policy)):
        return Decision.UNDETERMINED, late
    return Decision(event.data["outcome"]), event.reason


def barred(ledger: Ledger, name: str) -> str | None:
    """Why a source's latest version must not be sent in the place of an earlier one that a screening allowed."""
    latest = ledger.evidence(name) if ledger.state.book.screenings and name not in ledger.state.withdrawn else None
    if latest is None or latest.version == 1:
        return None
    for (source, version, policy), event in ledger.state.book.screenings.items():
        if source == name and version < latest.version and event.data["outcome"] == Decision.ACCEPTED:
            outcome, why = verdict(ledger, latest, policy)
            if outcome != Decision.ACCEPTED:
                shown = ledger.state.names.shown(name)
                return f"Version {latest.version} of {shown!r} is {_WORDS[outcome]} under policy {policy!r}: {why}."
    return None


def _record(ledger: Ledger, source: Evidence, declared: Event, findings: Sequence[Finding]) -> None:
    findings = policies.with_answers(ledger, source, declared.data["fingerprint"], findings)
    outcome, reason = policies.decide(findings)
    data = policies.facts(declared, outcome, findings)
    data["version"] = source.version
    latest = ledger.state.book.screenings.get((source.name, source.version, declared.subject))
    policies.record(ledger, latest, ledger.event("screened", source.name, reason, **data))


def screen(
    reader: StoreReader, sources: Sequence[Evidence], policy: Policy | str, known: dict[str, Policy]
) -> Screening:
    ledger = reader.ledger
    chosen, declared = policies.in_force(reader, known, policy)
    sources = list({source.name: source for source in sources}.values())
    found = [(s, policies.examine(reader, chosen, s)) for s in sources if s.name not in ledger.state.withdrawn]
    with ledger.exclusive():
        policies.require_unchanged(ledger, chosen.name, declared.data["fingerprint"])
        for source, findings in found:
            _record(ledger, source, declared, findings)
    return Screening(reader, sources, chosen.name)


class Screening:
    """Each source is in one of three lists, which are worked out from the store whenever they are read."""

    def __init__(self, reader: StoreReader, sources: Sequence[Evidence], policy: str) -> None:
        self._ledger, self._sources, self.policy = reader.ledger, list(sources), policy

    def _with(self, outcome: Decision) -> list[Evidence]:
        self._ledger.sync()
        return [source for source in self._sources if verdict(self._ledger, source, self.policy)[0] == outcome]

    @property
    def allowed(self) -> list[Evidence]:
        """Hand these to the run."""
        return self._with(Decision.ACCEPTED)

    @property
    def refused(self) -> list[Evidence]:
        return self._with(Decision.REJECTED)

    @property
    def undecided(self) -> list[Evidence]:
        """These wait for a person, or for another screening."""
        return self._with(Decision.UNDETERMINED)

    def answer(
        self, source: Evidence | str, answer: bool, reason: str = "", *, by: str = "", check: str | None = None
    ) -> Screening:
        """A person's yes or no to the check that is undetermined for a source. `check` names one of several."""
        ledger, name = self._ledger, find_source(self._ledger, source) or str(getattr(source, "name", source))
        known = {one.name: one for one in self._sources}
        if name not in known:
            raise AxonError(f"{name!r} is not in this screening.{did_you_mean(name, known)}")
        evidence = known[name]
        with ledger.exclusive():
            event = ledger.state.book.screenings.get((name, evidence.version, self.policy))
            if event is None or not ledger.state.stands(name, evidence.version):
                raise AxonError(f"Cannot answer for {name!r}: {verdict(ledger, evidence, self.policy)[1]}.")
            policies.record_answer(ledger, evidence, event, answer, check, by, reason)
            _record(ledger, evidence, ledger.state.policies[self.policy], policies.findings_of(event))
        return self

    def _headline(self) -> str:
        counts = ", ".join(f"{len(self._with(outcome))} {word}" for outcome, word in _WORDS.items())
        return f"Screened under policy {self.policy!r}: {counts}."

    def _table(self) -> Table:
        found = [(source, *verdict(self._ledger, source, self.policy)) for source in self._sources]
        shown = self._ledger.state.names.shown
        rows = [(shown(source.name), source.version, _WORDS[outcome], why) for source, outcome, why in found]
        return Table(("source", "version", "outcome", "why"), rows)

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self._table()!r}"

    def _repr_html_(self) -> str:
        return f"<p {PLAIN}>{escape(self._headline())}</p>{self._table()._repr_html_()}"
