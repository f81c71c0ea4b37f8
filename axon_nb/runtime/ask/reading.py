"""A grid's question to its row: all at once where that fits, and otherwise part by part until it is answered."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from axon_nb.errors import ModelError, TooLong
from axon_nb.evidence import parts
from axon_nb.evidence.parts import Part
from axon_nb.models.base import Answer, Reply
from axon_nb.records import Passage
from axon_nb.results.views import summary
from axon_nb.runtime.ask import consult, prompts, replies
from axon_nb.runtime.ask.material import Material
from axon_nb.runtime.ask.replies import Attempt, Posed, Question, Said
from axon_nb.runtime.ask.sharing import Seat
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job
from axon_nb.values import citations, codec


class _Read(NamedTuple):
    part: Part
    posed: Posed
    said: Said

    @property
    def value(self) -> Any:
        """As JSON. None if the model found nothing here, in whatever words it said so."""
        traced = self.said.traced
        if traced is None or (type(traced.value) is str and citations.says_nothing(traced.value)):
            return None
        return codec.plain(traced.value)

    @property
    def quotes(self) -> bool:
        return bool(self.said.traced and self.said.chosen and self.said.traced.cites)

    @property
    def spelled(self) -> str:
        cites = self.said.traced.cites if self.said.traced else ()
        files = [cite.source for cite in cites] or [passage.evidence.name for passage in self.part]
        said = "an answer that could not be read" if self.said.gap or self.said.unverified else summary(self.value)
        return f"{said} ({', '.join(dict.fromkeys(files))})"


class Reading:
    """`wording` is what the question says after its documents. `private` keeps it out of a shared request."""

    def __init__(
        self, job: Job, call: Call, seat: Seat, material: Material, wording: list[str], size: int, *, private: bool
    ) -> None:
        self._job, self._call, self._seat, self._private = job, call, seat, private
        self._documents, self._size = material.own, size
        self.material, self.wording, self.step = material, wording, call.step
        self.parts = material.divide(size)
        self._found: list[_Read] = []
        self._replies: list[str] = []  # to the parts
        self._unread = False

    def shows_all(self, pieces: Sequence[str]) -> bool:
        withdrawn, row = self._job.ledger.state.withdrawn, self._job.recorder.row_sources
        return prompts.GAP not in pieces and all(name in self.material.files or name in withdrawn for name in row)

    def consult(self, question: Question) -> Said:
        salt = f"in parts of {self._size}" if self.parts[1:] else ""
        return consult.consult(self._job, self._call, question, salt=salt, obtain=self._obtain)

    def posed(self, part: Part) -> Posed:
        whole = self._whole
        if part == self._documents:
            return whole
        pieces = prompts.join([self.material.show(part), self.wording])
        question = replace(whole.question, pieces=pieces, shown=[*part, *self.material.named])
        return consult.pose(self._job, self._call, question, whole.salt)

    def _obtain(self, whole: Posed) -> Said:
        job, call = self._job, self._call
        self._whole = whole
        if said := consult.reuse(job, call, whole):
            return said
        if self.parts == [self._documents] and not self.material.whole:
            self._seat.leave()
            return consult.reuse_or_ask(job, call, whole)
        self._seat.join(self, (call.row.id,) if self._private else (whole.question.model.identity, self.material))
        try:
            self._go_through(self.parts)
        finally:
            self._seat.leave()
        if self._found[0].part == self._documents:
            return self._found[0].said
        return self._combine()

    def _go_through(self, some: Sequence[Part]) -> None:
        for part in parts.likeliest_first(some, "".join(self.wording)):
            if not self.material.files[1:] and self._is_answered():  # another file may say otherwise
                self._unread = True
                return
            try:
                self._read(part)
            except (TooLong, consult.OutOfRoom) as error:
                if not self._may_shrink(part):
                    raise ModelError(f"Even {parts.size_of(part):,} characters are too many. {error}") from None
                self._go_through(parts.halve(part))

    def _may_shrink(self, part: Part) -> bool:
        return self.material.whole and parts.size_of(part) > parts.SMALLEST

    def _read(self, part: Part) -> None:
        job, call, posed = self._job, self._call, self.posed(part)
        may_shrink = self._may_shrink(part)
        try:
            if first := self._seat.attempt(job, call, posed, part):
                said = consult.ask(job, call, posed, first=first, may_shrink=may_shrink)
            else:
                said = consult.reuse_or_ask(job, call, posed, may_shrink=may_shrink)
        except TooLong:
            self._seat.refused(part)
            raise
        self._found.append(_Read(part, posed, said))
        if part != self._documents and call.reply:
            self._replies.append(call.reply)
            call.detail["parts"] = self._replies
            call.reply, call.reused = None, False

    def _is_answered(self) -> bool:
        verified = [read for read in self._found if not read.said.unverified]
        return not _is_open(_merged(verified), any(read.quotes for read in verified))

    def _combine(self) -> Said:
        """One reply for the whole question, so that it is reused and replayed like any other."""
        job, whole = self._job, self._whole
        in_order = sorted(self._found, key=lambda read: (self._place(read.part[0]), read.part[0].start))
        verified = [read for read in self._found if not read.said.unverified]
        # What went unverified counts unless another part has settled the question.
        counted = verified if self._is_answered() else self._found
        value = _merged(counted, in_order)
        giving = [read for read in in_order if read in counted and _adds_to(value, read.value)]
        if rivals := self._rivals(in_order):
            value, giving = None, rivals
        traceds = [read.said.traced for read in giving if read.said.traced]
        cites = [Passage(job.ledger.evidence(c.source, c.version), c.start, c.end) for t in traceds for c in t.cites]
        confidences = [traced.confidence for traced in traceds if traced.confidence is not None]
        answer = Answer(
            Reply(value, cites, min(confidences, default=None), abstain=value is None),
            raw=json.dumps(value, ensure_ascii=False),
            attach=any(cite.how == "attached" for traced in traceds for cite in traced.cites),
            note=self._extent(),
            gap=next((read.said.gap for read in self._found if read.said.gap), ""),
        )
        stored = replies.to_store(answer, whole.question)
        if rivals:
            stored["rivals"] = " or ".join(dict.fromkeys(read.said.rivals or read.spelled for read in rivals))
        elif false := [one for read in giving if read.said.unverified for one in read.said.false_citations]:
            stored |= {"unverified": True, "cites": [*stored.get("cites", ()), *([None, one] for one in false)]}
        said = replies.read(job.ledger, whole, stored)
        shown = prompts.join((read.posed.question.pieces for read in self._found), "\n\n---\n\n")
        consult.keep(job, self._call, whole, shown, Attempt(answer, stored, said, replies.objection(said)), 0.0)
        return said

    def _rivals(self, found: Sequence[_Read]) -> list[_Read]:
        """The answers of a row's several files, if they differ. No model has seen those side by side."""
        if not self.material.files[1:]:
            return []
        answers = [read for read in found if read.value is not None and (read.value is not False or read.quotes)]
        # A file whose answer could not be read may be the one that prevails.
        unread = [read for read in found if read.said.gap or read.said.unverified]
        overruled = any(read not in unread for read in answers) and unread
        if overruled or any(read.said.rivals for read in found) or _differ([read.value for read in answers]):
            return [read for read in found if read.said.rivals or read in answers or read in unread]
        return []

    def _place(self, passage: Passage) -> int:
        return [document.evidence for document in self._documents].index(passage.evidence)

    def _extent(self) -> str:
        if not self._unread:
            return f"It was read in {len(self._found)} parts."
        share = sum(parts.size_of(read.part) for read in self._found) / parts.size_of(self._documents)
        return f"It was answered from the likeliest {share:.0%} of the text. The rest was not read."


def _is_open(value: Any, quoted: bool) -> bool:
    """Whether another part could add to it. A "no" that quotes nothing only says that this part is silent."""
    if isinstance(value, dict):
        return any(_is_open(field, False) for field in value.values())
    return value is None or isinstance(value, list) or (value is False and not quoted)


def _merged(found: Sequence[_Read], in_order: Sequence[_Read] = ()) -> Any:
    """The likeliest part has the first word, and one that quotes goes before one that does not."""
    ranked = sorted(found, key=lambda read: _is_open(read.value, read.quotes))
    places = [in_order.index(read) if in_order else 0 for read in ranked]
    return _merge([(place, read.value) for place, read in zip(places, ranked, strict=True)], top=True)


def _merge(values: Sequence[tuple[int, Any]], *, top: bool = False) -> Any:
    """Each value comes with its part's place in the text, by which a list is put in order."""
    given = [(place, value) for place, value in values if value is not None]
    if not given:
        return None
    first = given[0][1]
    if isinstance(first, list):
        items: list[Any] = []
        for _, more in sorted(given, key=lambda pair: pair[0]):
            if isinstance(more, list):
                items += [item for item in more if item not in items]  # one part may well list the same twice
        return items
    if isinstance(first, dict):
        records = [(place, value) for place, value in given if isinstance(value, dict)]
        names = dict.fromkeys(name for _, record in records for name in record)
        return {name: _merge([(place, record.get(name)) for place, record in records]) for name in names}
    return first if top or first is not False else any(value is True for _, value in given)


def _differ(values: Sequence[Any]) -> bool:
    """Lists add up, and a record differs only in a field that two give."""
    given = [value for value in values if value is not None and not isinstance(value, list)]
    if given and all(isinstance(value, dict) for value in given):
        return any(_differ([value.get(name) for value in given]) for name in given[0])
    return len({codec.as_text(value).casefold().strip(" .") for value in given}) > 1


def _adds_to(merged: Any, value: Any) -> bool:
    if isinstance(merged, dict) and isinstance(value, dict):
        return any(_adds_to(merged[name], field) for name, field in value.items())
    if isinstance(merged, list) and isinstance(value, list):
        return bool(value)
    return value is not None and value == merged
