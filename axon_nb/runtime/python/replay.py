"""A tool's result that need not be made again: from the run being redone, or from the tool's cache."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from axon_nb.records import digest
from axon_nb.runtime.functions import spell_code
from axon_nb.runtime.python.state import states_of_variables, variables_of
from axon_nb.runtime.record.job import NeedsConsent
from axon_nb.storage.ledger import new_id
from axon_nb.storage.rows import ReplyRow, Row
from axon_nb.values import codec

if TYPE_CHECKING:
    from axon_nb.runtime.python.frames import Frame


def _cache_key(frame: Frame) -> str | None:
    if not frame.function.cache or frame.opaque:
        return None
    if frame.cache_key is None:  # as things stand before the call
        found = variables_of(frame.function.body)
        helpers = [spell_code(inspect.unwrap(one).__code__) for one in found.values() if inspect.isfunction(one)]
        read = [*helpers, *states_of_variables(frame.function.body).items()]
        frame.cache_key = digest(frame.question + frame.function.fingerprint() + (str(read) if read else ""))
    return frame.cache_key


def recorded(frame: Frame, effects: bool) -> tuple[bool, Any]:
    """Whether there is one, and if so its value."""
    job, ledger, tools = frame.job, frame.job.ledger, frame.job.recorder.prior.tools
    frame.call.detail["question"] = frame.question
    text = None
    if not frame.opaque and (earlier := tools.get(frame.call.row.slot + frame.question) or tools.get(frame.question)):
        text = ledger.value(ledger.judgment(earlier))
    elif not job.fresh and (key := _cache_key(frame)) and (reply := ledger.reusable(key)):
        text = ledger.unpiece(reply.answer)
    if text is not None and codec.OPAQUE not in text:
        frame.call.reused = True
        return True, codec.decode(text, ledger.evidence, job.reader.judgment)
    if (
        (effects or frame.function.effects)
        and job.redo
        and not job.redo.allows(frame.function.name, frame.call.row.slot)
    ):
        raise NeedsConsent(frame.function.name)
    return False, None


def cache(frame: Frame, value: Any) -> None:
    ledger = frame.job.ledger
    if key := _cache_key(frame):
        rows: list[Row] = []
        answer = ledger.piece(codec.encode(value), rows)
        row = ReplyRow(
            id=new_id(),
            time=ledger.now(),
            run=frame.job.recorder.id,
            key=key,
            asked=key,
            model=f"tool:{frame.function.name}",
            reusable=True,
            prompt=(),
            raw=answer,
            answer=answer,
            problem=None,
            input_tokens=None,
            output_tokens=None,
            cost=None,
            seconds=0.0,
        )
        ledger.append([*rows, row])
