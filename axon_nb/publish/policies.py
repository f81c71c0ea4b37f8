"""A policy, its declaration, and putting a judgment or a source to its checks."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from html import escape
from typing import Any, NamedTuple

from axon_nb.display import PLAIN, Table
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.lineage.events import Event, EventData
from axon_nb.publish.fingerprints import Describer
from axon_nb.records import SOURCE, Evidence, digest, on_read
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, reader_of
from axon_nb.storage.ledger import Ledger
from axon_nb.threads import complete
from axon_nb.values import codec

Subject = Judgment | Evidence
PERSON = "a person"


class Decision(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    UNDETERMINED = "undetermined"


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNDETERMINED = "undetermined"
    SKIPPED = "skipped"  # another check had failed, so no model or person was troubled


RESULTS = {True: Result.PASSED, False: Result.FAILED, None: Result.UNDETERMINED}


class Finding(NamedTuple):
    """What one check said."""

    check: str
    result: Result
    by: str = "Python"  # or a model's name, or "a person" with their name
    note: str = ""

    def __str__(self) -> str:
        return f"{self.check}: {self.result}" + (f" ({self.note})" if self.note else "")


class Check:
    """A check that can say why. A plain function needs none of this."""

    name: str
    by = "Python"

    def _identity(self) -> Sequence[Any]:
        """What its policy's fingerprint covers."""
        return [self.name]

    def examine(self, reader: StoreReader, subject: Subject) -> tuple[bool | None, str]:
        raise NotImplementedError

    def __call__(self, judgment: Judgment) -> bool | None:
        if not isinstance(judgment, Judgment):
            raise AxonError(f"Called directly, {self.name} takes a judgment, not {codec.describe(judgment)}.")
        return self.examine(reader_of(judgment), judgment)[0]

    def __repr__(self) -> str:
        return f"<Check {self.name}>"


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Policy:
    """Named checks. Each takes a judgment (in a screening, a source) and returns True, False or None.

    What it accepted needs review once its version, date or checks change, or the day `review_by` has passed.
    """

    name: str
    checks: tuple[Callable[[Any], bool | None], ...]
    version: str
    review_by: date | None
    _describe: Describer = field(init=False)

    def __init__(
        self,
        name: str,
        checks: Iterable[Callable[[Any], bool | None]] = (),
        version: str | int = 1,
        review_by: date | str | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise AxonError(f"A policy's name is one line of text, not {name!r}.")
        listed = tuple(checks) if isinstance(checks, Iterable) and not isinstance(checks, str) else (checks,)
        for check in listed:
            if not callable(check):
                raise AxonError(f"A check is a function that returns True, False or None, not {codec.describe(check)}.")
        values = {"name": name, "checks": listed, "version": str(version), "review_by": _day(review_by)}
        vars(self).update(values, _describe=Describer())
        self._describe(listed)  # fixes what its lists and objects hold now

    @property
    def fingerprint(self) -> str:
        return digest(self._describe((self.name, self.version, self.review_by, self.checks)))

    def _identity(self) -> Sequence[Any]:
        return [self.fingerprint]

    def __repr__(self) -> str:
        due = f", review by {self.review_by}" if self.review_by else ""
        names = ", ".join(_names(self)) or "no checks"
        return f"<Policy {self.name!r} version {self.version}{due}: {names}>"

    def _repr_html_(self) -> str:
        return f"<code {PLAIN}>{escape(repr(self)[1:-1])}</code>"


def _day(when: date | str | None) -> date | None:
    if when is None or isinstance(when, date):
        return when.date() if isinstance(when, datetime) else when
    try:
        return date.fromisoformat(when)
    except (ValueError, TypeError):
        raise AxonError(f'review_by is a date, or a text such as "2030-06-30", not {when!r}.') from None


def _names(policy: Policy) -> list[str]:
    names = [c.name if isinstance(c, Check) else getattr(c, "__name__", type(c).__name__) for c in policy.checks]
    return [f"check {number}" if name == "<lambda>" else name for number, name in enumerate(names, 1)]


def declare(reader: StoreReader, known_policies: dict[str, Policy], policy: Policy) -> Event:
    """Make it the policy of its name. Returns the declaration in force."""
    if not isinstance(policy, Policy):
        raise AxonError(f'Expected a policy, such as Policy("review", checks=[...]), not {codec.describe(policy)}.')
    ledger, fingerprint = reader.ledger, policy.fingerprint
    with ledger.exclusive():
        known = ledger.state.policies.get(policy.name)
        if known is None or known.data["fingerprint"] != fingerprint:
            known = ledger.event(
                "policy",
                policy.name,
                fingerprint=fingerprint,
                review_by=policy.review_by.isoformat() if policy.review_by else None,
                version=policy.version,
                checks=_names(policy),
                screens=[name for check in policy.checks if (name := getattr(check, "screened_by", None))],
            )
            ledger.append([known], durable=True)
        known_policies[policy.name] = policy
    return known


def in_force(reader: StoreReader, known_policies: dict[str, Policy], policy: Policy | str) -> tuple[Policy, Event]:
    """A policy is declared by using it. A bare name never changes what is declared."""
    if not isinstance(policy, str):
        return policy, declare(reader, known_policies, policy)
    reader.ledger.sync()
    known, declared = known_policies.get(policy), reader.ledger.state.policies.get(policy)
    if declared is None:
        raise AxonError(f"No policy is called {policy!r}.{did_you_mean(policy, reader.ledger.state.policies)}")
    if known is None or known.fingerprint != declared.data["fingerprint"]:
        raise AxonError(
            f"This session does not have the checks of policy {policy!r} as it was last declared. "
            "Run the cell that defines it, and pass the Policy itself."
        )
    return known, declared


def require_unchanged(ledger: Ledger, name: str, fingerprint: str) -> None:
    if ledger.state.policies[name].data["fingerprint"] != fingerprint:
        raise AxonError(f"Policy {name!r} has changed in the meantime. Put it to the policy again.")


def overdue(ledger: Ledger, name: str) -> str | None:
    due = ledger.state.policies[name].data["review_by"]
    if due and due < ledger.standing.today:
        return f"the review date of policy {name!r}, {due}, has passed"
    return None


def key_of(subject: Subject) -> str:
    return subject.id if isinstance(subject, Judgment) else f"{SOURCE}{subject.name} v{subject.version}"


def examine(reader: StoreReader, policy: Policy, subject: Subject) -> list[Finding]:
    """Every check's finding, before any person's answer. Python goes first, because it costs nothing."""
    names = _names(policy)
    askers = [check.by if isinstance(check, Check) else "Python" for check in policy.checks]
    found: dict[int, Finding] = {}
    # What a check reads reaches no prompt, so it must not count as read.
    token = on_read.set(lambda read: None)
    try:
        for at in sorted(range(len(names)), key=lambda at: (askers[at] != "Python", askers[at] == PERSON)):
            check, by = policy.checks[at], askers[at]
            if by != "Python" and any(finding.result == Result.FAILED for finding in found.values()):
                found[at] = Finding(names[at], Result.SKIPPED, by)
                continue
            said, note = check.examine(reader, subject) if isinstance(check, Check) else (check(subject), "")
            found[at] = Finding(names[at], RESULTS[truth(said, f"The check {names[at]!r}")], by, note)
    finally:
        on_read.reset(token)
    return [found[at] for at in range(len(names))]


def truth(said: Any, who: str) -> bool | None:
    """Anything but a plain yes or no is refused: the text "no" would count as true."""
    if inspect.iscoroutine(said):
        said = complete(said)
    if said is None or isinstance(said, bool):
        return said
    if type(said).__module__ == "numpy" and type(said).__name__ in ("bool", "bool_"):
        return bool(said)
    raise AxonError(f"{who} must return True, False or None, and returned {codec.describe(said)}.")


def _for_a_person(finding: Finding) -> bool:
    return finding.result == Result.UNDETERMINED or (finding.by.startswith(PERSON) and finding.result != Result.SKIPPED)


def with_answers(ledger: Ledger, subject: Subject, fingerprint: str, findings: Sequence[Finding]) -> list[Finding]:
    """A person settles what is undetermined. They cannot overrule a check that failed."""
    answers, settled = ledger.state.book.answers, list(findings)
    for at, finding in enumerate(findings):
        if _for_a_person(finding) and (event := answers.get((key_of(subject), fingerprint, at))):
            by = PERSON + (f" ({event.data['by']})" if event.data["by"] else "")
            settled[at] = Finding(finding.check, RESULTS[event.data["answer"]], by, event.reason)
    return settled


def record_answer(
    ledger: Ledger, subject: Subject, decision: Event, answer: bool, check: str | None, by: str, reason: str
) -> None:
    """The answer is bound to the policy as it is, so a changed policy asks again."""
    if not isinstance(answer, bool):
        raise AxonError(f"An answer is True or False, not {codec.describe(answer)}.")
    name, fingerprint, findings = decision.data["policy"], decision.data["fingerprint"], findings_of(decision)
    require_unchanged(ledger, name, fingerprint)
    places = [at for at, finding in enumerate(findings) if _for_a_person(finding) and check in (None, finding.check)]
    places = [at for at in places if findings[at].result == Result.UNDETERMINED] or places
    if not places:
        which = "Nothing" if check is None else f"No check called {check!r}"
        raise AxonError(f"{which} waits for a person under policy {name!r}.")
    if len(places) > 1 and check is None:
        listed = "".join(f"\n  {findings[at].check}" for at in places)
        raise AxonError(f"{len(places)} checks are for a person. Name one with check=:{listed}")
    data = EventData(policy=name, fingerprint=fingerprint, answer=answer, by=str(by))
    events = [ledger.event("answered", key_of(subject), str(reason), **(data | {"check": at})) for at in places]
    ledger.append(events, durable=True)


def decide(findings: Sequence[Finding]) -> tuple[Decision, str]:
    """The outcome, and the findings that stand in the way."""
    for result, outcome in ((Result.FAILED, Decision.REJECTED), (Result.UNDETERMINED, Decision.UNDETERMINED)):
        if against := [str(finding) for finding in findings if finding.result == result]:
            return outcome, "; ".join(against)
    return Decision.ACCEPTED, ""


def findings_of(decision: Event) -> list[Finding]:
    return [Finding(check, Result(result), by, note) for check, result, by, note in decision.data["findings"]]


def record(ledger: Ledger, latest: Event | None, event: Event) -> Event:
    """Running a cell again adds nothing, unless the decision is another."""
    if latest and (latest.kind, latest.reason, latest.data) == (event.kind, event.reason, event.data):
        return latest
    ledger.append([event], durable=True)
    return event


def facts(declared: Event, outcome: Decision, findings: Sequence[Finding]) -> EventData:
    """What every decision records."""
    return {
        "policy": declared.subject,
        "policy_version": declared.data["version"],
        "fingerprint": declared.data["fingerprint"],
        "outcome": outcome.value,
        "findings": [[str(part) for part in finding] for finding in findings],
    }


def table(findings: Sequence[Finding]) -> Table:
    return Table(("check", "result", "by", "note"), findings)
