"""One question to a model: reuse a reply or ask, validate it, and ask again a bounded number of times."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from axon_nb.display import plural
from axon_nb.errors import AxonError, ModelError
from axon_nb.models.base import Answer, Model
from axon_nb.records import Gap, Passage, digest, shorten
from axon_nb.runtime.ask import replies
from axon_nb.runtime.ask.replies import Attempt, Posed, Question, Said, Vet
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job
from axon_nb.storage.rows import Row
from axon_nb.values import citations, codec
from axon_nb.values.traced import ABSENT, CONTROL, INSUFFICIENT, Edges, Traced, lacking, loose, source_edge, union
from axon_nb.values.types import Mismatch

ATTEMPTS = {None: 3, "low": 1, "medium": 3, "high": 4, "max": 5}
WORTH_A_SYNC = 0.05  # seconds; a reply that took longer is made to survive a power cut


class AtLimit(AxonError):
    """Nothing was sent."""


class OutOfRoom(ModelError):
    """The reply was cut off."""


def grounds_of(job: Job, inputs: Sequence[Traced]) -> tuple[Edges, list[Passage], Traced | None]:
    """A question's edges, the evidence that it shows, and the reason why it cannot be asked, if there is one."""
    edges = union(inputs)
    emptied: list[Traced] = []
    shown: list[Passage] = []
    for traced in inputs:
        if traced.missing:
            return edges, [], lacking(inputs)
        if traced.emptied:
            emptied.append(traced)
        shown += codec.quoted(traced.value)
    # The evidence has run out, and only literals are left.
    if emptied and all(
        edge.role in (ABSENT, CONTROL) for traced in inputs if not traced.emptied for edge in traced.edges
    ):
        return edges, [], Traced(None, missing=INSUFFICIENT, note=emptied[0].note or "no evidence is left to show it")
    if not shown:
        return edges, shown, None
    shown = list(dict.fromkeys(shown))
    edges |= {loose(source_edge(passage.evidence)) for passage in shown}
    gone = [passage.evidence.name for passage in shown if passage.evidence.name in job.ledger.state.withdrawn]
    note = f"{gone[0]!r} was withdrawn during the run" if gone else ""
    return edges, shown, Traced(None, missing=INSUFFICIENT, note=note) if gone else None


def consult(
    job: Job,
    call: Call,
    question: Question,
    vet: Vet | None = None,
    *,
    salt: str = "",
    obtain: Callable[[Posed], Said] | None = None,
) -> Said:
    """`obtain` gets the reply in another way than by one request, and `salt` tells that way from others."""
    recorder = call.recorder
    posed = pose(job, call, question, salt)
    call.asked, call.fits = posed.asked, question.shape.fits
    edges = union(question.inputs)
    if question.shown:
        edges |= {source_edge(passage.evidence) for passage in question.shown}
    if recorder.decided(call, posed.key, edges):
        return Said(posed.key)
    ruling = recorder.rulings.at(call, posed.key, edges)
    if ruling and ruling.refused and not ruling.changed:
        # Once more, under a key of this place's own: other sources with an equal prompt keep their reply.
        refusals = [
            (answer, v.place["near"], v.place["passages"], v.place["scope"]) for answer, v in ruling.refused.items()
        ]
        posed = pose(job, call, question, f"{salt}{refusals}")
    said = obtain(posed) if obtain else reuse_or_ask(job, call, posed, vet)
    return _noted(call, question, said)


def _noted(call: Call, question: Question, said: Said) -> Said:
    if said.false_citations:
        call.detail["false_citations"] = said.false_citations
    if said.traced and said.rivals:
        call.detail |= {"note": said.traced.note, "rivals": said.rivals}
        return said
    if said.traced and said.unverified:
        call.detail["note"] = said.traced.note
        # The same reply may stand in the store as an ordinary answer, and this judgment is another.
        return replace(said, key=digest(f"{said.key} unverified"))
    if said.traced is None or said.traced.value is None:
        read_all = question.shows_all or (question.shown and all(map(citations.is_whole, question.shown)))
        call.detail["gap"] = said.gap or (Gap.NOT_STATED if read_all else Gap.NOT_FOUND).value
    elif said.note:
        call.detail["note"] = said.note
    return said


def pose(job: Job, call: Call, question: Question, salt: str = "") -> Posed:
    content = "".join(question.pieces)
    settings = (question.temperature, question.max_tokens, question.effort, question.needs_confidence)
    asked = digest(f"{len(question.system)}:{question.system}{content}\0{question.shape.fingerprint}\0{settings}")
    if salt:
        asked = digest(asked + salt)
    sample = job.next_sample(asked) if question.temperature else 0
    if recorded := call.recorder.prior.replies:
        replayed = recorded.get(call.row.slot + asked)
        if not (replayed or question.temperature):
            replayed = recorded.get(asked)
        if replayed and "model" not in job.override(call):
            # A replayed reply keeps its key, so the judgment keeps its id even under another model.
            earlier = job.ledger.reply(replayed)
            return Posed(question, content, earlier.key, asked, earlier, salt)
    return Posed(question, content, digest(f"{asked}\0{question.model.identity}\0{sample}"), asked, None, salt)


def reuse_or_ask(job: Job, call: Call, posed: Posed, vet: Vet | None = None, *, may_shrink: bool = False) -> Said:
    with job.one_at_a_time(posed.key):
        return reuse(job, call, posed, vet) or ask(job, call, posed, vet, may_shrink=may_shrink)


def reuse(job: Job, call: Call, posed: Posed, vet: Vet | None = None) -> Said | None:
    ledger = job.ledger
    for row in (posed.earlier, ledger.reusable(posed.key)):
        if row and (not job.fresh or row.run == call.recorder.id):
            stored = json.loads(ledger.unpiece(row.answer))
            if "value" not in stored:  # format 1 kept a bare abstention in the place of a rejected answer
                continue
            try:
                said = replies.read(ledger, posed, stored)
            except Mismatch:  # a Python validator has changed
                continue
            # A repair holds recorded replies fixed, even one that its checks did not let through.
            objection = (vet and said.traced and vet(said)) or said.unverified
            if row is posed.earlier or not objection:
                call.reply, call.reused = row.id, True
                return said
    return None


def ask(
    job: Job,
    call: Call,
    posed: Posed,
    vet: Vet | None = None,
    *,
    first: Attempt | None = None,
    may_shrink: bool = False,
) -> Said:
    """`first` is an attempt that has been made already. With `may_shrink`, a reply that is cut off raises."""
    question, feedback = posed.question, ""
    attempts = ATTEMPTS.get(question.effort, 3)
    for number in range(1, attempts + 1):
        attempt = first if first and number == 1 else _attempt(job, call, posed, feedback, vet)
        if attempt.said and (attempt.problem is None or number == attempts):
            return attempt.said
        if may_shrink and attempt.answer.cut_off:
            raise OutOfRoom(attempt.problem or "")
        feedback = f"\n\nYour reply number {number} was not accepted: {attempt.problem}. Answer again."
    raw = job.ledger.unpiece(job.ledger.reply(call.reply or "").raw)
    raise ModelError(
        f"Step {call.step}: {question.model.name} gave no valid reply in {plural(attempts, 'attempt')}: "
        f"{attempt.problem}.\nIts last reply was: {shorten(raw, 200)}"
    )


def _attempt(job: Job, call: Call, posed: Posed, feedback: str, vet: Vet | None) -> Attempt:
    question = posed.question
    request = question.request(call.step, posed.content + feedback, citations.split_up(question.shown))
    streamer = job.resources.streamer(call.row.id) if request.stream else None
    shown = [question.system, "\n\n" if question.system else "", *question.pieces, feedback]
    started = time.perf_counter()
    try:
        answer, seconds = send(job, question.model, partial(question.model.ask, request, streamer))
    except AtLimit:
        raise
    except Exception as error:  # what was asked is what a person will want to look at
        keep(job, call, posed, shown, Attempt.failed(error), time.perf_counter() - started)
        raise
    attempt = None
    try:
        checked = Attempt.of(job.ledger, posed, answer)
        if vet and checked.said and checked.said.traced:
            checked.problem = vet(checked.said) or checked.problem
        attempt = checked
    finally:
        attempt = attempt or Attempt(answer, replies.UNANSWERED, None, "its checks did not finish")
        keep(job, call, posed, shown, attempt, seconds)
    return attempt


def keep(job: Job, call: Call, posed: Posed, shown: Sequence[str], attempt: Attempt, seconds: float) -> None:
    rows: list[Row] = []
    row = replies.record(job, posed, shown, attempt, seconds, rows)
    earlier = call.reply
    replies.attribute(job.ledger, call, row, attempt.answer, rows)
    try:
        job.ledger.append(rows, durable=seconds > WORTH_A_SYNC)
    except BaseException:
        call.reply = earlier
        raise


def send(job: Job, model: Model, request: Callable[[], Answer]) -> tuple[Answer, float]:
    """One model call, within the limits of the run and of its update."""
    with job.resources.permits_for(model):
        if job.supervisor is None:
            return _counted(job, request)
        with job.supervisor.request() as answers:
            answer, seconds = _counted(job, request)
            answers.append(answer)
            return answer, seconds


def _counted(job: Job, request: Callable[[], Answer]) -> tuple[Answer, float]:
    recorder = job.recorder
    with recorder.lock:
        recorder.require_running()
        if recorder.model_calls >= job.resources.max_calls:
            raise AtLimit(
                f"The run reached its limit of {job.resources.max_calls:,} model calls. Finished steps are kept: "
                "run it again to go on, or raise `max_calls`."
            )
        recorder.model_calls += 1
    started = time.perf_counter()
    return request(), time.perf_counter() - started
