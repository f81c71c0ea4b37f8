"""One question to a model: reuse a reply or ask, validate it, and ask again a bounded number of times."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from axon_nb.display import plural
from axon_nb.errors import AxonError, ModelError
from axon_nb.models import schemas
from axon_nb.models.base import Answer, Model, Reply, Request
from axon_nb.records import SOURCE, Edge, Passage, digest, shorten
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job
from axon_nb.storage.journal import encode as dumps
from axon_nb.storage.ledger import Ledger, new_id
from axon_nb.storage.rows import LARGE, ReplyRow, Row, reply_row
from axon_nb.values import citations, codec
from axon_nb.values.traced import (
    ABSENT,
    CITED,
    CONTROL,
    INSUFFICIENT,
    SHOWN,
    Edges,
    Traced,
    inherit,
    lacking,
    loose,
    source_edge,
    union,
)
from axon_nb.values.types import Mismatch, Shape

ATTEMPTS = {None: 3, "low": 1, "medium": 3, "high": 4, "max": 5}
UNANSWERED = {"unanswered": True}  # in the place of a reply, where the request failed
_BLANK = " \t\r\n?？.…"
WORTH_A_SYNC = 0.05  # seconds; a reply that took longer is made to survive a power cut


@dataclass(slots=True)
class Question:
    model: Model
    system: str
    pieces: list[str]
    shape: Shape
    inputs: Sequence[Traced]
    shown: Sequence[Passage]
    temperature: float = 0.0
    max_tokens: int | None = None
    effort: str | None = None
    needs_confidence: bool = False
    needs_context: int | None = None
    stream: bool = False
    unknown_responses: Sequence[str] = ()


class Said(NamedTuple):
    """A validated reply. With `traced` None, the model abstained or a person has already settled the question."""

    key: str
    traced: Traced | None = None
    false_citations: Sequence[str] = ()
    chosen: bool = False  # the citations single out some of what was shown
    note: str = ""  # why the model abstained, if it says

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


def grounds_of(job: Job, inputs: Sequence[Traced]) -> tuple[Edges, list[Passage], Traced | None]:
    """A question's edges, the evidence that it shows, and the reason why it cannot be asked, if there is one."""
    edges = union(inputs)
    if lack := lacking(inputs):
        return edges, [], lack
    emptied = [traced for traced in inputs if traced.emptied]
    # The evidence has run out, and only literals are left.
    if emptied and all(
        edge.role in (ABSENT, CONTROL) for traced in inputs if not traced.emptied for edge in traced.edges
    ):
        return edges, [], Traced(None, missing=INSUFFICIENT, note=emptied[0].note or "no evidence is left to show it")
    shown = [passage for traced in inputs for passage in codec.quoted(traced.value)]
    if not shown:
        return edges, shown, None
    shown = list(dict.fromkeys(shown))
    edges |= {loose(source_edge(passage.evidence)) for passage in shown}
    gone = [passage.evidence.name for passage in shown if passage.evidence.name in job.ledger.state.withdrawn]
    note = f"{gone[0]!r} was withdrawn during the run" if gone else ""
    return edges, shown, Traced(None, missing=INSUFFICIENT, note=note) if gone else None


def consult(job: Job, call: Call, question: Question, vet: Vet | None = None) -> Said:
    recorder = call.recorder
    content = "".join(question.pieces)
    settings = (question.temperature, question.max_tokens, question.effort, question.needs_confidence)
    asked = digest(f"{len(question.system)}:{question.system}{content}\0{question.shape.fingerprint}\0{settings}")
    call.asked, call.fits = asked, question.shape.fits
    key, earlier = _recorded(job, call, question, asked)
    edges = union(question.inputs)
    if question.shown:
        edges |= {source_edge(passage.evidence) for passage in question.shown}
    if recorder.decided(call, key, edges):
        return Said(key)
    ruling = recorder.rulings.at(call, key, edges)
    if ruling and ruling.refused and not ruling.changed:
        # Once more, under a key of this place's own: other sources with an equal prompt keep their reply.
        refusals = [
            (answer, v.place["near"], v.place["passages"], v.place["scope"]) for answer, v in ruling.refused.items()
        ]
        asked = digest(f"{asked}{refusals}")
        key, earlier = _recorded(job, call, question, asked)
    return _reuse_or_ask(job, call, question, content, key, asked, earlier, vet)


def _recorded(job: Job, call: Call, question: Question, asked: str) -> tuple[str, ReplyRow | None]:
    """The request's key, and the reply that the run being redone had for it."""
    replies = call.recorder.prior.replies
    replayed = replies.get(call.row.slot + asked)
    if not (replayed or question.temperature):
        replayed = replies.get(asked)
    sample = job.next_sample(asked) if question.temperature else 0
    if replayed and "model" not in job.override(call):
        # A replayed reply keeps its key, so the judgment keeps its id even under another model.
        earlier = job.ledger.reply(replayed)
        return earlier.key, earlier
    return digest(f"{asked}\0{question.model.identity}\0{sample}"), None


def _reuse_or_ask(
    job: Job,
    call: Call,
    question: Question,
    content: str,
    key: str,
    asked: str,
    earlier: ReplyRow | None,
    vet: Vet | None,
) -> Said:
    ledger = job.ledger
    with job.one_at_a_time(key):
        for row in (earlier, ledger.reusable(key)):
            if row and (not job.fresh or row.run == call.recorder.id):
                stored = json.loads(ledger.unpiece(row.answer))
                if "value" not in stored:  # format 1 kept a bare abstention in the place of a rejected answer
                    continue
                try:
                    said = _read(ledger, question, key, stored)
                except Mismatch:  # a Python validator has changed
                    continue
                # A repair holds recorded replies fixed, even one that its anchors did not let through.
                objection = vet and said.traced and vet(said)
                if row is earlier or not objection:
                    call.reply, call.reused = row.id, True
                    return said
        return _ask(job, call, question, content, key, asked, vet)


def _ask(job: Job, call: Call, question: Question, content: str, key: str, asked: str, vet: Vet | None) -> Said:
    ledger, model = job.ledger, question.model
    passages = tuple(citations.split_up(question.shown)) if question.shown else ()
    feedback = ""
    attempts = ATTEMPTS.get(question.effort, 3)
    for attempt in range(1, attempts + 1):
        request = Request(
            call.step,
            question.system,
            content + feedback,
            question.shape.schema,
            passages,
            question.temperature,
            question.max_tokens,
            question.effort,
            question.needs_confidence,
            question.needs_context,
            question.stream,
        )
        shown = [question.system, "\n\n" if question.system else "", *question.pieces, feedback]
        started = time.perf_counter()
        try:
            answer, seconds = _send(job, call, model, request)
        except _AtLimit as limit:
            raise AxonError(str(limit)) from None
        except Exception as error:  # what was asked is what a person will want to look at
            failed = Answer(Reply(), problem=shorten(f"{type(error).__name__}: {error}", 500))
            _record(
                job,
                call,
                question,
                (key, asked),
                shown,
                failed,
                UNANSWERED,
                failed.problem,
                time.perf_counter() - started,
            )
            raise
        stored, said, problem = _stored(answer, question), None, answer.problem
        try:
            if not problem:
                said = _read(ledger, question, key, stored)
                problem = vet(said) if vet and said.traced else None
        except Mismatch as mismatch:
            problem = f"it does not fit the required type ({mismatch})"
        except BaseException:
            problem = "its checks did not finish"
            raise
        finally:
            row = _record(job, call, question, (key, asked), shown, answer, stored, problem, seconds)
        if said and (problem is None or attempt == attempts):
            return said
        feedback = f"\n\nYour reply number {attempt} was not accepted: {problem}. Answer again."
    raise ModelError(
        f"Step {call.step}: {model.name} gave no valid reply in {plural(attempts, 'attempt')}: {problem}.\n"
        f"Its last reply was: {shorten(ledger.unpiece(row.raw), 200)}"
    )


def _record(
    job: Job,
    call: Call,
    question: Question,
    keys: tuple[str, str],
    shown: Sequence[str],
    answer: Answer,
    stored: dict[str, Any],
    problem: str | None,
    seconds: float,
) -> ReplyRow:
    ledger, (key, asked) = job.ledger, keys
    rows: list[Row] = []
    row = reply_row(
        id=new_id(),
        time=ledger.now(),
        run=job.recorder.id,
        key=key,
        asked=asked,
        model=answer.by or question.model.name,
        reusable=problem is None,
        prompt=_pieces(ledger, shown, rows),
        raw=ledger.piece(answer.raw or (dumps(stored["value"]) if "value" in stored else ""), rows),
        answer=ledger.piece(dumps(stored), rows),
        problem=problem,
        input_tokens=answer.input_tokens,
        output_tokens=answer.output_tokens,
        cost=answer.cost,
        seconds=seconds,
    )
    if call.reply:
        call.detail.setdefault("retries", []).append(call.reply)
    if answer.sent:
        call.detail["sent"] = ledger.piece(answer.sent, rows)
    if answer.retries:
        call.detail.setdefault("waited", []).extend(answer.retries)
    ledger.append([*rows, row], durable=seconds > WORTH_A_SYNC)
    call.reply = row.id
    return row


class _AtLimit(Exception):
    """Nothing was sent."""


def _send(job: Job, call: Call, model: Model, request: Request) -> tuple[Answer, float]:
    recorder = call.recorder
    with job.resources.permits, job.supervisor.request() if job.supervisor else nullcontext([]) as answers:
        with recorder.lock:
            recorder.require_running()
            if recorder.model_calls >= job.resources.max_calls:
                raise _AtLimit(
                    f"The run reached its limit of {job.resources.max_calls:,} model calls. Finished steps are kept: "
                    "run it again to go on, or raise `max_calls`."
                )
            recorder.model_calls += 1
        started = time.perf_counter()
        answer = model.ask(request, job.resources.streamer(call.row.id) if request.stream else None)
        answers.append(answer)
        return answer, time.perf_counter() - started


def _pieces(ledger: Ledger, texts: Sequence[str], rows: list[Row]) -> list[str]:
    pieces = ["="]
    for text in texts:
        if len(text) >= LARGE:
            pieces += ["#" + ledger.keep(text, rows), "="]
        else:
            pieces[-1] += text
    return pieces


def _stored(answer: Answer, question: Question) -> dict[str, Any]:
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
    if answer.attach:
        stored["attach"] = True
    elif not question.shown and not question.model.name.startswith("callable:"):
        stored["inherit"] = True  # it was shown nothing that it could quote
    return stored


def _read(ledger: Ledger, question: Question, key: str, stored: dict[str, Any]) -> Said:
    value, confidence = stored.get("value"), stored.get("confidence")
    if stored.get("abstain") or (type(value) is str and value.strip() in question.unknown_responses):
        return Said(key, note=stored.get("note", ""))
    if _is_blank(value, question.shape):
        return Said(key, note="Its answer was blank.")
    if confidence is not None and not (isinstance(confidence, int | float) and 0 <= confidence <= 1):
        raise Mismatch([f"confidence must be from 0 to 1, not {confidence!r}"])
    try:
        value = question.shape.validate(value)
    except Mismatch:
        if value is None:
            return Said(key)
        raise
    if stored.get("attach") and question.shown:
        cites, chosen = citations.attach(value, question.shown)
        return Said(key, Traced(value, cites=tuple(cites), confidence=confidence), chosen=chosen)
    if stored.get("attach") or stored.get("inherit"):
        vouched = any(traced.vouched for traced in question.inputs)
        return Said(key, Traced(value, cites=inherit(question.inputs), confidence=confidence, vouched=vouched))
    if "cites" not in stored:
        return Said(key, Traced(value, confidence=confidence))
    behind = [Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in inherit(question.inputs)]
    cites, false = citations.locate(stored["cites"], list(dict.fromkeys([*question.shown, *behind])))
    return Said(key, Traced(value, cites=tuple(cites), confidence=confidence), false, chosen=True)


def _is_blank(value: Any, shape: Shape) -> bool:
    """Whether it holds only such text as "" or "?", which a small model writes when it has no answer."""
    if type(value) is str and value.strip(_BLANK):
        return False
    parts = [leaf for leaf in codec.leaves(value) if leaf is not None]
    if not parts or not all(isinstance(part, str) and not part.strip(_BLANK) for part in parts):
        return False
    return not schemas.uses(shape.schema, lambda node: parts[0] in schemas.choices(node))
