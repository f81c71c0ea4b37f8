"""One request for the questions that a grid's row puts to the same text.

Each question runs on its own thread, as any step in a `par` does. The first that needs a part sends it with all the
others that are still open, and leaves each its own recorded reply. Whatever goes wrong with one is then its own affair.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from axon_nb.errors import Declined, TooLong
from axon_nb.evidence.parts import SMALLEST, Part, size_of
from axon_nb.models.base import Answer, Reply
from axon_nb.models.joint import Field, Joint, SharingModel
from axon_nb.runtime.ask import consult, prompts, replies
from axon_nb.runtime.ask.material import Material
from axon_nb.runtime.ask.replies import Attempt, Posed
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job
from axon_nb.storage.rows import ReplyRow, Row

T = TypeVar("T")

_REPLY = 400  # characters that one question's reply may take up in the model's window


class Asker(Protocol):
    step: str
    wording: list[str]
    material: Material

    def posed(self, part: Part) -> Posed: ...


class _Entry(NamedTuple):
    posed: Posed
    field: Field


class _Left(NamedTuple):
    """What a shared request has left for one of its questions."""

    row: ReplyRow
    attempt: Attempt
    among: int
    error: Exception | None = None


class Table:
    """The questions of one `par`."""

    def __init__(self, count: int) -> None:
        self.seats = [Seat(self) for _ in range(count)]
        self.sending = threading.Lock()
        self.all_here = threading.Event()
        self.left: dict[str, _Left] = {}  # by key
        self.tried: set[str] = set()  # keys that are not to go into another shared request
        self.most = count  # questions in one request
        self.refused: dict[Hashable, int] = {}  # by group: the smallest size that was too long

    def check_in(self) -> None:
        if not self.all_here.is_set() and all(seat.here for seat in self.seats):
            self.all_here.set()


class Seat:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.here = False
        self.asker: Asker | None = None  # while its question is open
        self.group: Hashable = None  # equal for those that may share

    def take(self, work: Callable[[], T]) -> T:
        """Run a branch, so that the others wait for it no longer than it runs."""
        try:
            return work()
        except BaseException:
            self._table.all_here.set()  # no further branch will start
            raise
        finally:
            self.leave()

    def join(self, asker: Asker, group: Hashable) -> None:
        self.asker, self.group, self.here = asker, group, True
        self._table.check_in()

    def leave(self) -> None:
        self.asker, self.here = None, True
        self._table.check_in()

    def refused(self, part: Part) -> None:
        known = self._table.refused
        known[self.group] = min(size_of(part), known.get(self.group, size_of(part)))

    def attempt(self, job: Job, call: Call, posed: Posed, part: Part) -> Attempt | None:
        """Its share of a request. None if it is to be asked alone, or has a reply already."""
        table = self._table
        table.all_here.wait()
        with table.sending:
            while posed.key not in table.left:
                if posed.key in table.tried or _has_reply(job, posed):
                    return None
                refused = table.refused.get(self.group)
                if refused and size_of(part) > max(0.9 * refused, SMALLEST):
                    raise TooLong("A part of this size has been refused.")
                entries = self._batch(job, posed, part)
                if len(entries) == 1:
                    table.tried.add(posed.key)
                    return None
                self._send(job, call, posed, part, entries)
            left = table.left.pop(posed.key)
        _adopt(job, call, left)
        if left.error:
            raise left.error
        return left.attempt

    def _batch(self, job: Job, posed: Posed, part: Part) -> list[_Entry]:
        """The open questions that go with this one, in the order of the columns."""
        table, model = self._table, posed.question.model
        entries: dict[str, _Entry] = {}
        for seat in table.seats:
            if (asker := seat.asker) and seat.group == self.group:
                other = posed if seat is self else asker.posed(part)
                if seat is self or not (other.key in table.tried or _has_reply(job, other)):
                    field = Field(asker.step, "".join(asker.wording), other.question.shape.schema)
                    entries.setdefault(other.key, _Entry(other, field))
        if not isinstance(model, SharingModel):
            return [entries[posed.key]]
        waiting = list(entries.values())
        while True:
            count = model.room([entry.field for entry in waiting[: table.most]])
            if any(entry.posed.key == posed.key for entry in waiting[:count]):
                return waiting[:count]
            waiting = waiting[count:]

    def _send(self, job: Job, call: Call, posed: Posed, part: Part, entries: Sequence[_Entry]) -> None:
        table, question = self._table, posed.question
        assert isinstance(question.model, SharingModel)
        joint = Joint.of([entry.field for entry in entries])
        assert self.asker
        pieces = prompts.join([self.asker.material.show(part), [joint.questions]])
        request = replace(question.request(call.step, "".join(pieces), part), schema=joint.schema)
        shown = prompts.join([[question.system], pieces])
        started = time.perf_counter()
        try:
            answer, seconds = consult.send(job, question.model, partial(question.model.ask_together, request, joint))
        except consult.AtLimit:
            raise
        except (TooLong, Declined) as error:
            consult.keep(job, call, posed, shown, Attempt.failed(error), time.perf_counter() - started)
            overhead = len(joint.questions) + len(joint.instructions) + _REPLY * len(entries)
            if isinstance(error, TooLong) and overhead < size_of(part):
                self.refused(part)
                raise
            table.most = len(entries) // 2  # the questions are too many, or one of them is declined
            return
        except Exception as error:
            failed = [(entry, Attempt.failed(error)) for entry in entries]
            self._leave_for(job, failed, shown, time.perf_counter() - started, len(entries), error)
            return
        found = list(zip(entries, joint.replies(answer.raw, whole=not answer.cut_off), strict=True))
        if answer.cut_off:  # the rest were never reached, and go into the next request
            found = [(entry, reply) for entry, reply in found if reply]
            table.most = max(len(found), len(entries) // 2)
        if not found:
            consult.keep(job, call, posed, shown, Attempt(answer, replies.UNANSWERED, None, answer.problem), seconds)
            return
        attempts = [
            (entry, Attempt.of(job.ledger, entry.posed, _share(answer, reply, at, len(found))))
            for at, (entry, reply) in enumerate(found)
        ]
        self._leave_for(job, attempts, shown, seconds, len(entries))

    def _leave_for(
        self,
        job: Job,
        attempts: Sequence[tuple[_Entry, Attempt]],
        shown: Sequence[str],
        seconds: float,
        among: int,
        error: Exception | None = None,
    ) -> None:
        """All are recorded now, since they are paid for whether or not their question comes to this part."""
        rows: list[Row] = []
        left = {}
        for entry, attempt in attempts:
            row = replies.record(job, entry.posed, shown, attempt, seconds / len(attempts), rows)
            left[entry.posed.key] = _Left(row, attempt, among, error)
        # They have their texts in common.
        job.ledger.append(list({row.id: row for row in rows}.values()), durable=seconds > consult.WORTH_A_SYNC)
        self._table.left |= left
        self._table.tried |= left.keys()


def _has_reply(job: Job, posed: Posed) -> bool:
    return bool(posed.earlier or job.ledger.reusable(posed.key))


def _share(answer: Answer, reply: Reply | None, at: int, count: int) -> Answer:
    """One question's part of an answer. The shares add up to what the request took."""

    def tokens(total: int | None) -> int | None:
        return None if total is None else total // count + (at < total % count)

    return replace(
        answer,
        reply=reply or Reply(),
        problem=None if reply else answer.problem or "the reply has no answer to this question",
        cut_off=False,
        input_tokens=tokens(answer.input_tokens),
        output_tokens=tokens(answer.output_tokens),
        cost=None if answer.cost is None else answer.cost / count,
    )


def _adopt(job: Job, call: Call, left: _Left) -> None:
    rows: list[Row] = []
    replies.attribute(job.ledger, call, left.row, left.attempt.answer, rows)
    call.detail["shared"] = left.among
    if rows:
        job.ledger.append(rows)
