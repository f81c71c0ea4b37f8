"""One sentence as a run. Its questions are nodes, and its one judgment rests only on what it cites and names."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from axon_nb.errors import AxonError, StoreError
from axon_nb.models.base import Model
from axon_nb.records import Edge, Kind, Outcome, Passage, digest
from axon_nb.reports import questions
from axon_nb.reports.check import Checker, Finding, Support
from axon_nb.reports.claims import Claim, as_sentence, clauses
from axon_nb.reports.definition import Definition
from axon_nb.reports.reading import SentenceReader
from axon_nb.reports.search import Sources
from axon_nb.reports.wording import Posed
from axon_nb.runtime.ask.consult import consult
from axon_nb.runtime.ask.replies import Question, Said
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.admit import import_judgment
from axon_nb.runtime.record.call import Call, Cancelled
from axon_nb.runtime.record.job import Job
from axon_nb.runtime.record.recorder import UNBOUNDED, Prior
from axon_nb.runtime.record.start import Start
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import RunOptions
from axon_nb.values import codec
from axon_nb.values.traced import CITED, SHOWN, Traced, cite, inherit, source_edge, union
from axon_nb.values.types import Shape

STEP = "sentence"
_OUTCOMES = {
    Support.NOT_FOUND: Outcome.INSUFFICIENT,
    Support.CONTRADICTED: Outcome.UNDETERMINED,
    Support.CANNOT_TELL: Outcome.UNDETERMINED,
}

Answers = dict[str, tuple[str, list[int]]]  # by a digest of the prompt: the finding, and which passages it cited

# So that two sentences with the same question ask it once.
_asking: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()


def run_key(report: str, sentence: str) -> str:
    return digest(f"report\0{report}\0{sentence}")


def writes(model: str) -> bool:
    """The default model reads."""
    return model != "local"


def behind(ledger: Ledger, values: Iterable[Traced]) -> list[Passage]:
    return [Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in inherit(values)]


class NewQuestion(Exception):
    """The record has no answer to it."""


def _prompt(claim: Claim, passages: Sequence[Passage], model: str) -> tuple[list[str], str]:
    pieces = questions.about(claim if writes(model) else claim._replace(heading=""), passages)
    return pieces, digest("".join(pieces))


def _recalled(answers: Answers, asked: str, passages: Sequence[Passage], note: str = "") -> Finding:
    said, places = answers[asked]
    quotable = questions.quotable(passages)
    return Finding(Support(said), tuple(quotable[at] for at in places) or tuple(passages), note, asked)


def replay(ledger: Ledger, sources: Sources, posed: Posed, answers: Answers, model: str) -> Finding:
    """The check again, from a run's recorded answers. Raises `NewQuestion` if it would ask another."""

    def ask(claim: Claim, passages: Sequence[Passage]) -> Finding:
        if (asked := _prompt(claim, passages, model)[1]) not in answers:
            raise NewQuestion
        return _recalled(answers, asked, passages)

    values = [import_judgment(ledger, value.judgment) for value in posed.values.values() if value.judgment]
    return Checker(sources, ask, reasons=writes(model)).check(posed.claim, behind(ledger, values))


def question(
    job: Job, call: Call, model: Model, system: str, pieces: list[str], shape: Shape, passages: Sequence[Passage]
) -> Said:
    """A question that leaves no judgment. Its node says what it was shown, so that a purge finds it."""
    if any(passage.evidence.name in job.ledger.state.withdrawn for passage in passages):
        raise Cancelled  # it was withdrawn a moment ago, and the next update checks the sentence without it
    shown = {source_edge(passage.evidence) for passage in passages}
    call.detail["edges"] = sorted({*call.detail.get("edges", ()), *shown})
    with _asking.setdefault(digest("".join([system, *pieces])), threading.Lock()):
        return consult(job, call, Question(model, system, pieces, shape, [], list(passages)))


def record(engine: Engine, definition: Definition, posed: Posed, sources: Sources, model: Model, start: Start) -> str:
    """Returns the run."""
    report = definition.name
    options: RunOptions = {"sentence": {"key": posed.key, "recipe": posed.recipe}}
    start = replace(
        start,
        key=run_key(report, posed.key),
        root=f"{STEP}[{report}]/#{digest(posed.key + posed.text)}",
        prior=Prior(replies=start.prior.replies, verdicts=start.prior.verdicts) if start.prior else Prior(),
        name=posed.key,
        always_counts=True,
    )
    job = Job(
        engine.reader, engine.resources, engine.notebook, report, "sentence", "", "{}", model, options, start=start
    )
    with job, job.recorder.start(None, "sentence", STEP, flow=report) as root:
        try:
            job.result = _Checking(job, root, sources).judge(posed)
        except Exception as error:
            if start.redo or isinstance(error, StoreError):
                raise
            # As a failed cell does, it ends as a judgment, and the other sentences go on.
            root.detail["error"] = job.failure = str(error) if isinstance(error, AxonError) else repr(error)
            job.result = job.recorder.fail(root)
    return job.recorder.id


class _Checking:
    def __init__(self, job: Job, root: Call, sources: Sources) -> None:
        self._job, self._root, self._model = job, root, job.model
        self._checker = Checker(sources, self._ask, reasons=writes(job.model.name))
        self._answers: Answers = {}
        self._said: dict[str, tuple[Call, Said]] = {}
        self._values: list[Edge] = []

    def _ask(self, claim: Claim, passages: Sequence[Passage]) -> Finding:
        pieces, asked = _prompt(claim, passages, self._model.name)
        if asked not in self._answers:
            model = self._model if writes(self._model.name) else SentenceReader(self._model, claim, passages)
            with self._job.recorder.start(self._root, "ask", "check", edges=self._values) as call:
                said = question(self._job, call, model, questions.CHECKING, pieces, questions.FINDING, passages)
            self._said[asked], self._answers[asked] = (call, said), _answer(said, passages)
        said = self._said[asked][1]
        return _recalled(self._answers, asked, passages, (said.traced and said.traced.note) or said.note)

    def judge(self, posed: Posed) -> Traced:
        job, root = self._job, self._root
        ids = dict.fromkeys(value.judgment for value in posed.values.values() if value.judgment)
        values = [import_judgment(job.ledger, id) for id in ids]
        self._values = [Edge(id, SHOWN) for id in ids]
        job.recorder.use(list(ids))
        lacks = [value.lack for value in posed.values.values()]
        lacks += [f"{value.note[:1].upper()}{value.note[1:]}." for value in values if value.missing]
        if any(lacks):
            found = Finding(Support.CANNOT_TELL, note=next(filter(None, lacks)))
        elif posed.is_opinion:
            found = Finding(Support.NO_CLAIM)
        else:
            found = self._checker.check(posed.claim, behind(job.ledger, values))
            if not (found.is_sound or found.agreeing):
                self._propose(posed, found)
        root.detail |= {"support": found.support.value, "answers": self._answers, "agreeing": len(found.agreeing)}
        if found.note:
            root.detail["note"] = found.note
        root.asked = found.question or digest(posed.text)
        kind, key = Kind.HUMAN if posed.is_opinion else Kind.COMPUTED, ""
        if found.question:
            call, said = self._said[found.question]
            kind, key, root.reply, root.reused = Kind.INFERENCE, said.key, call.reply, call.reused
        passages = [*found.passages, *found.agreeing]
        return job.recorder.judge(
            root,
            posed.text,
            kind.value,
            digest(f"{found.support}\0{key}"),
            union(values) | {source_edge(passage.evidence, CITED) for passage in passages},
            [*(cite(passage, "cited") for passage in passages), *inherit(values)],
            outcome=_OUTCOMES.get(found.support, Outcome.COMPLETED).value,
            calls=UNBOUNDED if found.question else 0,
        )

    def _propose(self, posed: Posed, found: Finding) -> None:
        """A narrower sentence that passes the same check, or else to strike it. A value is never written out."""
        proposal, passages = "", list[Passage]()
        with self._job.recorder.start(self._root, "ask", "proposal") as call:
            if found.nearest and not posed.values and posed.text == posed.claim.text:
                candidates = self._written if writes(self._model.name) else _shortened
                for text in candidates(posed.claim, found, call):
                    checked = self._checker.check(posed.claim._replace(text=text))
                    if checked.support == Support.SUPPORTED:
                        proposal, passages = text, list(checked.passages)
                        break
            # Where the check could not tell, a person should read the passage before anything is struck.
            if proposal or found.support != Support.CANNOT_TELL:
                call.detail["proposal"] = (proposal, [cite(passage, "cited") for passage in passages])

    def _written(self, claim: Claim, found: Finding, call: Call) -> list[str]:
        pieces = questions.about(claim, found.nearest)
        said = question(self._job, call, self._model, questions.PROPOSING, pieces, questions.TEXT, found.nearest)
        text = " ".join(codec.as_text(said.traced.value).split()) if said.traced and said.traced.value else ""
        return [text] if text and text != claim.text and len(text) <= 2 * len(claim.text) + 200 else []


def _shortened(claim: Claim, found: Finding, call: Call) -> list[str]:
    """The default model cannot write, but it can leave out clauses. The longest come first."""
    parts = clauses(claim.text, inferences=True)
    if len(parts) == 1:
        return []
    ends = [claim.text.index(part) + len(part) for part in parts[:-1]]
    alone = [part for part in parts[1:] if part[0].isupper() or part.startswith(("the ", "a ", "an ", "there "))]
    return sorted(map(as_sentence, [*(claim.text[:end] for end in ends), *alone]), key=len, reverse=True)


def _answer(said: Said, passages: Sequence[Passage]) -> tuple[str, list[int]]:
    if said.traced is None:
        return (Support.CANNOT_TELL if said.gap == Support.CANNOT_TELL else Support.NOT_FOUND).value, []
    if said.traced.missing:  # its quotations are invented
        return Support.CANNOT_TELL.value, []
    cites = said.traced.cites
    return said.traced.value, [
        at
        for at, one in enumerate(questions.quotable(passages))
        if any(c.source == one.evidence.name and c.start < one.end and one.start < c.end for c in cites)
    ]
