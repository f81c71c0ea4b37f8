"""Checks for a `Policy`. Only `supported` reads a passage for its meaning; docs/publishing.md says what each misses."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from axon_nb import models
from axon_nb.errors import AxonError
from axon_nb.models.support import Support
from axon_nb.publish import screen
from axon_nb.publish.policies import PERSON, Check, Decision, Policy, Subject
from axon_nb.records import Evidence, Passage, digest, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.support import says_not_stated, support_of
from axon_nb.results.views import Judgment, node_of, row_of, value_of
from axon_nb.results.why import Why
from axon_nb.storage.rows import Row
from axon_nb.values import citations, codec, numbers

__all__ = [
    "ask_model",
    "ask_person",
    "citation_exists",
    "numbers_in_grounds",
    "quotes_in_source",
    "source_allowed",
    "supported",
]

_Said = tuple[bool | None, str]
_QUOTED = re.compile(r'“([^“”]+)”|"([^"]+)"|«([^«»]+)»')
_QUOTATION = 3  # words; fewer between quotation marks are a term, not a quotation


class _OfJudgment(Check):
    def __init__(self, rule: Callable[[StoreReader, Judgment], _Said]) -> None:
        self._rule, self.name, self.__doc__ = rule, rule.__name__, rule.__doc__

    def examine(self, reader: StoreReader, subject: Subject) -> _Said:
        if not isinstance(subject, Judgment):
            raise AxonError(f"{self.name} checks a judgment, so it cannot screen a source.")
        return self._rule(reader, subject)


@_OfJudgment
def citation_exists(reader: StoreReader, judgment: Judgment) -> _Said:
    """The judgment cites a passage of a source that stands, or says that what it read does not answer."""
    if says_not_stated(judgment) and (sources := Why(reader, judgment.id).sources):
        stands = reader.ledger.state.stands
        if all(stands(source.name, source.version) for source in sources):
            return True, f"it says that nothing is stated in {shorten(', '.join(s.name for s in sources), 120)}"
    cited = [c for c in row_of(judgment).citations if reader.ledger.state.stands(c.source, c.version)]
    if not cited:
        return False, "it cites no passage" + (" that still stands" if row_of(judgment).citations else "")
    return True, "attached by the runtime" if all(cite.how == "attached" for cite in cited) else ""


@_OfJudgment
def quotes_in_source(reader: StoreReader, judgment: Judgment) -> _Said:
    """Each quotation is in a version that the judgment rests on.

    That covers what a model offered as a citation, here or in a judgment under this one, and words that the
    value puts between quotation marks.
    """
    ledger, why = reader.ledger, Why(reader, judgment.id)
    claims: list[citations.Claim] = [
        (None, quotation.strip(" ,;:"))
        for leaf in codec.leaves(value_of(judgment))
        if isinstance(leaf, str)
        for groups in _QUOTED.findall(leaf)
        if len((quotation := "".join(groups)).split()) >= _QUOTATION
    ]
    # The runtime drops a citation that it cannot find, so only the reply still shows an invented one.
    for node in (node_of(one) for one in (judgment, *why.judgments) if one.kind == "inference"):
        if node and node.reply and node.kind in ("ask", "exec"):
            claims += json.loads(ledger.unpiece(ledger.reply(node.reply).answer)).get("cites", ())
    _, false = citations.locate(claims, [Passage(source, 0, len(text_of(source))) for source in why.sources])
    # The words stay out of the note, which a purge does not reach.
    return (False, f"{len(false)} of {len(claims)} quotations are in none of its sources") if false else (True, "")


@_OfJudgment
def numbers_in_grounds(reader: StoreReader, judgment: Judgment) -> _Said:
    """Each number in the value is in what it cites, or, if it cites nothing, in what its grounds cite."""
    passages = judgment.citations or Why(reader, judgment.id).passages
    missing = numbers.unsupported(value_of(judgment), [text_of(passage) for passage in passages])
    return (False, f"{', '.join(missing[:5])} is not in what it cites") if missing else (True, "")


class _Supported(Check):
    """The cited passages support the value, as judged on this machine, whichever model gave it.

    An extracted value is read again, and a claim must be entailed. What code computed is judged by the answers
    under it.
    """

    name = "supported"

    def explain(self, judgment: Judgment) -> Support:
        """The verdict, with its reason and the sentence that it rests on."""
        if not isinstance(judgment, Judgment):
            raise AxonError(f"supported checks a judgment, not {codec.describe(judgment)}.")
        return support_of(judgment)

    def examine(self, reader: StoreReader, subject: Subject) -> _Said:
        if not isinstance(subject, Judgment):
            raise AxonError("supported checks a judgment, so it cannot screen a source.")
        found = support_of(subject)
        return found.verdict, found.note


supported = _Supported()


class _Allowed(Check):
    def __init__(self, patterns: Sequence[str], screened_by: str | None) -> None:
        self._patterns, self.screened_by = tuple(sorted(set(patterns))), screened_by
        self.name = "source_allowed" + (f" under {screened_by!r}" if screened_by else "")

    def _identity(self) -> Sequence[Any]:
        return [self.name, self._patterns]

    def _one(self, reader: StoreReader, source: Evidence) -> tuple[Decision, str]:
        if self.screened_by:
            return screen.verdict(reader.ledger, source, self.screened_by)
        listed = any(source.name == pattern or fnmatchcase(source.name, pattern) for pattern in self._patterns)
        return (Decision.ACCEPTED, "") if listed else (Decision.REJECTED, "it is not on the list")

    def examine(self, reader: StoreReader, subject: Subject) -> _Said:
        sources = [subject] if isinstance(subject, Evidence) else Why(reader, subject.id).sources
        for source in sources:
            outcome, why = self._one(reader, source)
            if outcome != Decision.ACCEPTED:
                return False, f"{source.name}: {why}"
        if isinstance(subject, Judgment) and subject.id in reader.ledger.standing.untracked:
            return None, "it was handed text of unknown origin"
        return True, ""


def source_allowed(allowed: Iterable[Evidence | str] | str | Policy | screen.Screening) -> Check:
    """Every source that the judgment was shown, cited or not, is allowed.

    Give sources, names or patterns such as "audit-*". Or give a screening or its policy: each version must then
    have passed that screening.
    """
    if isinstance(allowed, Policy | screen.Screening):
        return _Allowed((), allowed.name if isinstance(allowed, Policy) else allowed.policy)
    listed = list(allowed) if isinstance(allowed, Iterable) and not isinstance(allowed, str) else [allowed]
    if not all(isinstance(one, Evidence | str) for one in listed):
        raise AxonError(f"source_allowed takes sources, their names or a screening, not {codec.describe(allowed)}.")
    return _Allowed([one.name if isinstance(one, Evidence) else one for one in listed], None)


class _Question(Check):
    by = PERSON

    def __init__(self, question: str) -> None:
        if not isinstance(question, str) or not question.strip():
            raise AxonError(f"A check's question is text, not {codec.describe(question)}.")
        self.name = question

    def examine(self, reader: StoreReader, subject: Subject) -> _Said:
        return None, "it waits for a person"


def ask_person(question: str) -> Check:
    """Undetermined until a person answers, with `.answer()` on the acceptance or the screening."""
    return _Question(question)


class _Opinion(_Question):
    def __init__(self, question: str, model: Any) -> None:
        super().__init__(question)
        self._model = models.resolve(model)
        self.by = self._model.name
        self._unnamed = model if callable(model) and not getattr(model, "name", None) else None

    def _identity(self) -> Sequence[Any]:
        return [self.name, self.by, self._unnamed]

    def examine(self, reader: StoreReader, subject: Subject) -> _Said:
        ledger = reader.ledger
        if isinstance(subject, Evidence):
            content, sources = f"{subject.name}:\n{text_of(subject)}", [subject.name]
        else:
            passages = subject.citations or Why(reader, subject.id).passages
            quoted = "\n".join(text_of(passage) for passage in passages) or "(none)"
            content = f"Passages:\n{quoted}\n\nClaim ({subject.step}): {codec.as_text(value_of(subject))}"
            sources = sorted({passage.evidence.name for passage in passages})
        request = models.Request("Check", "", f"{content}\n\n{self.name}", {"type": "boolean"})
        key = digest(f"{self._model.identity}\0{request.prompt}")
        if known := ledger.state.book.opinions.get(key):
            return known.data["answer"], ""
        answer = self._model.ask(request)
        reply = answer.reply
        said = reply.value if isinstance(reply.value, bool) and not (reply.abstain or answer.problem) else None
        rows: list[Row] = []
        event = ledger.event(
            "consulted",
            subject.name if isinstance(subject, Evidence) else subject.id,
            model=self.by,
            request=key,
            answer=said,
            input_tokens=answer.input_tokens,
            output_tokens=answer.output_tokens,
            sources=sources,
            texts=[ledger.keep(request.prompt, rows)],
        )
        ledger.append([*rows, event], durable=True)
        return said, "the model gave no yes or no" if said is None else ""


def ask_model(question: str, model: Any) -> Check:
    """A model's yes or no, shown the value with what it cites, or the source. The exchange is recorded and reused.

    Name a capable model: `local` only tells whether the text says so, and abstains on a question of opinion.
    """
    return _Opinion(question, model)
