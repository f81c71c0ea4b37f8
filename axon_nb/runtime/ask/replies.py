"""A question, and a model's answer to it as it is checked, recorded and read again."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from axon_nb.evidence.context import with_context
from axon_nb.models import schemas
from axon_nb.models.base import Answer, Model, Request
from axon_nb.records import SOURCE, Edge, Passage, shorten, text_of
from axon_nb.runtime.ask.prompts import GAP
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job
from axon_nb.storage.journal import encode as dumps
from axon_nb.storage.ledger import Ledger, new_id
from axon_nb.storage.rows import LARGE, ReplyRow, Row, reply_row
from axon_nb.values import citations, codec
from axon_nb.values.traced import CITED, SHOWN, UNDETERMINED, Edges, Traced, inherit
from axon_nb.values.types import Mismatch, Shape

UNANSWERED = {"unanswered": True}  # in the place of a reply, where the request failed
INVENTED = "none of its quotations is in the input"
_BLANK = " \t\r\n?？.…"


@dataclass(slots=True)
class Question:
    model: Model
    system: str
    pieces: list[str]
    shape: Shape
    inputs: Sequence[Traced]
    shown: Sequence[Passage]  # without their context
    temperature: float = 0.0
    max_tokens: int | None = None
    effort: str | None = None
    needs_confidence: bool = False
    needs_context: int | None = None
    stream: bool = False
    unknown_responses: Sequence[str] = ()
    shows_all: bool = False  # its passages leave out nothing of their sources
    rivals: Sequence[str] = ()  # sources that may answer it differently
    sets_temperature: bool = False  # the user chose it, if only as 0

    def request(self, step: str, content: str, passages: Sequence[Passage]) -> Request:
        return Request(
            step,
            self.system,
            content,
            self.shape.schema,
            tuple(passages),
            self.temperature,
            self.max_tokens,
            self.effort,
            self.needs_confidence,
            self.needs_context,
            self.stream,
        )

    def quotable(self) -> list[Passage]:
        """What was picked comes first, so that words which stand twice are found there."""
        if all(map(citations.is_whole, self.shown)):
            return list(self.shown)
        return list(dict.fromkeys([*self.shown, *with_context(self.shown)]))


@dataclass(slots=True)
class Posed:
    """A question with its place among the replies."""

    question: Question
    content: str
    key: str  # a digest of the whole request
    asked: str  # the same without the model
    earlier: ReplyRow | None  # what the run that is being redone was told
    salt: str = ""  # what sets it apart from an equal prompt


@dataclass(slots=True)
class Said:
    """A validated reply. With `traced` None, the model abstained or a person has already settled the question."""

    key: str
    note: str = ""  # why the model abstained, or how much it read
    gap: str = ""  # of which kind its silence is, if it says
    traced: Traced | None = None
    false_citations: Sequence[str] = ()
    chosen: bool = False  # the citations single out some of what was shown
    unverified: bool = False  # its quotations are invented
    rivals: str = ""  # the answers between which its sources do not decide

    def abstention(self, question: Question) -> str:
        read = f"It read {citations.searched(question.shown)}." if question.shown else ""
        return " ".join(filter(None, ["The model abstained.", *question.unknown_responses[:1], read, self.note]))

    def edges(self, edges: Edges) -> Edges:
        """The step's edges, with the sources that it cited marked."""
        if not (self.traced and self.chosen):
            return edges
        cited = {SOURCE + cite.source for cite in self.traced.cites}
        return frozenset(Edge(e.on, CITED, e.version) if e.role == SHOWN and e.on in cited else e for e in edges)


# Looks a reply over. Returns what is wrong with it, if it should be asked again and never reused.
Vet = Callable[[Said], str | None]


@dataclass(slots=True)
class Attempt:
    """One answer, checked. It has a `problem` if it is to be asked again."""

    answer: Answer
    stored: dict[str, Any]
    said: Said | None
    problem: str | None

    @staticmethod
    def of(ledger: Ledger, posed: Posed, answer: Answer) -> Attempt:
        stored = to_store(answer, posed.question)
        if answer.problem:
            return Attempt(answer, stored, None, answer.problem)
        try:
            said = read(ledger, posed, stored)
        except Mismatch as mismatch:
            return Attempt(answer, stored, None, f"it does not fit the required type ({mismatch})")
        return Attempt(answer, stored, said, objection(said))

    @staticmethod
    def failed(error: Exception) -> Attempt:
        problem = shorten(f"{type(error).__name__}: {error}", 500)
        return Attempt(Answer(problem=problem), UNANSWERED, None, problem)


def objection(said: Said) -> str | None:
    if not said.unverified:
        return None
    return f"{INVENTED} ({', '.join(said.false_citations[:3])}). Copy the input's own words, or give no answer"


def record(job: Job, posed: Posed, shown: Sequence[str], attempt: Attempt, seconds: float, rows: list[Row]) -> ReplyRow:
    """Add its rows to `rows`. `shown` is the prompt in pieces, so that the store keeps a long one once."""
    ledger, answer, stored = job.ledger, attempt.answer, attempt.stored
    if answer.no_temperature and posed.question.sets_temperature:
        name, temperature = posed.question.model.name, posed.question.temperature
        job.recorder.warn(f"`temperature: {temperature:g}` has no effect: {name} answered at its own temperature.")
    prompt = ["="]
    for text in shown:
        if len(text) >= LARGE:
            prompt += ["#" + ledger.keep(text, rows), "="]
        else:
            prompt[-1] += text
    row = reply_row(
        id=new_id(),
        time=ledger.now(),
        run=job.recorder.id,
        key=posed.key,
        asked=posed.asked,
        model=answer.by or posed.question.model.name,
        reusable=attempt.problem is None,
        prompt=prompt,
        raw=ledger.piece(answer.raw or (dumps(stored["value"]) if "value" in stored else ""), rows),
        answer=ledger.piece(dumps(stored), rows),
        problem=attempt.problem,
        input_tokens=answer.input_tokens,
        output_tokens=answer.output_tokens,
        cost=answer.cost,
        seconds=seconds,
    )
    rows.append(row)
    return row


def attribute(ledger: Ledger, call: Call, row: ReplyRow, answer: Answer, rows: list[Row]) -> None:
    """Make it the call's reply."""
    if call.reply:
        call.detail.setdefault("retries", []).append(call.reply)
    if answer.sent:
        call.detail["sent"] = ledger.piece(answer.sent, rows)
    if answer.retries:
        call.detail.setdefault("waited", []).extend(answer.retries)
    call.reply = row.id


def to_store(answer: Answer, question: Question) -> dict[str, Any]:
    reply = answer.reply
    stored: dict[str, Any] = {"value": reply.value if type(reply.value) is str else codec.plain(reply.value)}
    if reply.cites:
        stored["cites"] = citations.claims(reply.cites, question.shown)
    if reply.confidence is not None:
        stored["confidence"] = codec.plain(reply.confidence)
    if reply.abstain:
        stored["abstain"] = True
    if answer.note:
        stored["note"] = answer.note
    if answer.gap:
        stored["gap"] = answer.gap
    if answer.attach:
        stored["attach"] = True
    elif not question.shown and not question.model.name.startswith("callable:"):
        stored["inherit"] = True  # it was shown nothing that it could quote
    return stored


def read(ledger: Ledger, posed: Posed, stored: dict[str, Any]) -> Said:
    """Raises Mismatch."""
    question, value, confidence = posed.question, stored.get("value"), stored.get("confidence")
    said = Said(posed.key, stored.get("note", ""), stored.get("gap", ""))
    if stored.get("abstain") or value is None:
        _note_conflict(ledger, question, said, stored)
    if said.traced or stored.get("abstain") or (type(value) is str and value.strip() in question.unknown_responses):
        return said
    if _is_blank(value, question.shape):
        said.note = "Its answer was blank."
        return said
    if confidence is not None and not (isinstance(confidence, int | float) and 0 <= confidence <= 1):
        raise Mismatch([f"confidence must be from 0 to 1, not {confidence!r}"])
    try:
        value = question.shape.validate(value)
    except Mismatch:
        if value is None:
            return said
        raise
    if stored.get("attach") and question.shown:
        cites, said.chosen = citations.attach(value, question.shown)
        said.traced = Traced(value, cites=tuple(cites), confidence=confidence)
    elif stored.get("attach") or stored.get("inherit"):
        vouched = any(traced.vouched for traced in question.inputs)
        said.traced = Traced(value, cites=inherit(question.inputs), confidence=confidence, vouched=vouched)
    elif "cites" in stored:
        _note_citations(ledger, posed, said, Traced(value, confidence=confidence), stored)
    else:
        said.traced = Traced(value, confidence=confidence)
    return said


def _note_conflict(ledger: Ledger, question: Question, said: Said, stored: dict[str, Any]) -> None:
    """No value, with quotations from two files, says that they differ."""
    if not question.rivals[1:]:
        return
    cites, _ = citations.locate(stored.get("cites", ()), question.quotable())
    words = {c.source: Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in reversed(cites)}
    quoted = [f"“{shorten(text_of(words[name]), 200)}” ({name})" for name in question.rivals if name in words]
    if not (quoted[1:] or "rivals" in stored):
        return
    said.rivals = stored.get("rivals") or " or ".join(quoted)
    note = f"The files differ, and it is not clear which prevails: {said.rivals}."
    said.traced, said.chosen = Traced(None, cites=tuple(cites), missing=UNDETERMINED, note=note), True


def _note_citations(ledger: Ledger, posed: Posed, said: Said, traced: Traced, stored: dict[str, Any]) -> None:
    question = posed.question
    behind = [Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in inherit(question.inputs)]
    quotable = list(dict.fromkeys([*question.quotable(), *behind]))
    cites, false = citations.locate(stored["cites"], quotable)
    honest = bool(cites) or traced.value is None
    if false:
        # Words may stand together in the prompt and nowhere else: over a gap, after a source's name, or in a value.
        prompt = " ".join(posed.content.split())
        copied = [text for _, text, *_ in stored["cites"] if text and " ".join(text.split()) in prompt]
        astray = [text for text in copied if not citations.locate([(None, text)], quotable)[0]]
        more, _ = citations.locate([(None, line) for text in astray for line in _lines(text, quotable)], quotable)
        cites, honest = list(dict.fromkeys([*cites, *more])), honest or bool(copied)
    traced = traced._replace(cites=tuple(cites))
    if stored.get("unverified") or (false and not honest):
        why = "some of its quotations are not in the input" if cites else INVENTED
        traced = traced._replace(missing=UNDETERMINED, note=f"The answer is unverified: {why}.")
        said.unverified = True
    said.traced, said.false_citations, said.chosen = traced, false, True


def _lines(quotation: str, shown: Sequence[Passage]) -> list[str]:
    names = "|".join(re.escape(f"{name}:") for name in {passage.evidence.name for passage in shown})
    return [re.sub(rf"^(?:- )?(?:{names})", "", line).strip() for line in quotation.replace(GAP, "\n").splitlines()]


def _is_blank(value: Any, shape: Shape) -> bool:
    """Whether it holds only such text as "" or "?", which a small model writes when it has no answer."""
    if type(value) is str and value.strip(_BLANK):
        return False
    parts = [leaf for leaf in codec.leaves(value) if leaf is not None]
    if not parts or not all(isinstance(part, str) and not part.strip(_BLANK) for part in parts):
        return False
    return not schemas.uses(shape.schema, lambda node: parts[0] in schemas.choices(node))
