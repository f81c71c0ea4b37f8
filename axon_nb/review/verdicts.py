"""A person's word on a judgment: confirm it, reject it, correct it, or give it other grounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.language.queries import steps
from axon_nb.lineage.events import Event, EventKind
from axon_nb.lineage.graph import UNKNOWN, is_junction, is_source
from axon_nb.records import Edge, Kind, Outcome, Role, digest
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, value_of
from axon_nb.results.why import Why
from axon_nb.review.redo import program_of
from axon_nb.runtime.record.recorder import HUMAN, identify, value_columns
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import JudgmentRow, Row
from axon_nb.values import codec
from axon_nb.values.types import Mismatch, Shapes, shape_of

QUOTATION = 40  # characters; a text this long that stands in a source is a quote of it


def _live(ledger: Ledger, id: str) -> JudgmentRow:
    if not ledger.standing.live(id):
        raise AxonError(f"{ledger.judgment(id).step} is superseded. Use the judgment that took its place.")
    return ledger.judgment(id)


def _quotes(reader: StoreReader, row: JudgmentRow) -> list[tuple[str, int]]:
    """The versions whose text the judgment's value holds. No other ground can uphold that."""
    value = value_of(reader.judgment(row.id))
    found = {(passage.evidence.name, passage.evidence.version) for passage in codec.quoted(value)}
    texts = [leaf.strip() for leaf in codec.leaves(value) if isinstance(leaf, str)]
    for source in Why(reader, row.id).sources if texts else ():
        whole = [passage._text for passage in source.passages if len(passage._text) >= QUOTATION]
        if any(
            text == source._text.strip()
            or (len(text) >= QUOTATION and (text in source._text or any(passage in text for passage in whole)))
            for text in texts
        ):
            found.add((source.name, source.version))
    return sorted(found)


def _refuse_fallen_quotes(ledger: Ledger, row: JudgmentRow, quotes: Sequence[tuple[str, int]]) -> None:
    if fallen := [name for name, version in quotes if not ledger.state.stands(name, version)]:
        raise AxonError(f"{row.step} quotes {fallen[0]!r}, which is withdrawn or revised, so it cannot be upheld.")


def _record(
    reader: StoreReader,
    verdict: EventKind,
    subject: JudgmentRow,
    human: JudgmentRow,
    text: str,
    reason: str,
    **data: Any,
) -> Judgment:
    ledger = reader.ledger
    rows: list[Row] = []
    value, value_text = value_columns(ledger, text, rows)
    rows.append(
        human._replace(time=ledger.now(), kind=HUMAN, value=value, value_text=value_text, confidence=None, calls=0)
    )
    answer = digest(text if verdict == "corrected" else ledger.value(subject))
    rows.append(
        ledger.event(verdict, subject.id, str(reason), by=human.id, question=subject.question, answer=answer, **data)
    )
    ledger.append(rows, durable=True)
    return reader.judgment(human.id)


def _about(ledger: Ledger, subject: JudgmentRow, outcome: str) -> JudgmentRow:
    """A human judgment that rests on nothing but the person."""
    id = digest(f"{subject.id} {ledger.writer} {ledger.now()}")
    return subject._replace(id=id, slot=f"{subject.slot}/verdict", question=id, outcome=outcome, edges=(), citations=())


def confirm(reader: StoreReader, id: str, reason: str) -> Judgment:
    ledger = reader.ledger
    with ledger.exclusive():
        row = _live(ledger, id)
        if row.outcome == Outcome.UNDETERMINED and row.value != "null":  # an anchor escalated it to a person
            return correct(reader, id, value_of(reader.judgment(id)), reason)
        quotes = _quotes(reader, row)
        _refuse_fallen_quotes(ledger, row, quotes)
        return _record(
            reader, "confirmed", row, _about(ledger, row, row.outcome), ledger.value(row), reason, quotes=quotes
        )


def reject(reader: StoreReader, id: str, reason: str) -> Judgment:
    ledger = reader.ledger
    with ledger.exclusive():
        row = _live(ledger, id)
        if row.outcome != Outcome.COMPLETED and row.value == "null":
            raise AxonError(f"{row.step} ended {row.outcome}, so it has no value to reject. You can correct it.")
        return _record(reader, "rejected", row, _about(ledger, row, Outcome.COMPLETED.value), '"rejected"', reason)


def rejection(reader: StoreReader, id: str) -> Event:
    """The event that `reject` would record, for a rehearsal to suppose."""
    ledger = reader.ledger
    row = _live(ledger, id)
    by = _about(ledger, row, Outcome.COMPLETED.value).id
    return ledger.event("rejected", id, by=by, question=row.question, answer=digest(ledger.value(row)))


def correct(reader: StoreReader, id: str, value: Any, reason: str, *, insufficient: bool = False) -> Judgment:
    """The correction keeps the grounds that still stand: if the source it was read from falls, it needs review."""
    ledger = reader.ledger
    with ledger.exclusive():
        row = ledger.judgment(id) if insufficient else _live(ledger, id)
        if row.kind == Kind.QUOTE and not insufficient:
            raise AxonError(
                f"{row.step} is what Find picked, which cannot be corrected. Reject it, or revise the source."
            )
        text = "null" if insufficient else codec.encode(_typed(reader, row, value))
        if codec.OPAQUE in text:
            raise AxonError(f"{codec.describe(value)} cannot be stored. Give text, numbers, lists or records.")
        made_on = list(ledger.standing.edges(id))
        edges = made_on if insufficient else [edge for edge in made_on if _stands(ledger, edge)]
        cites = (
            []
            if insufficient
            else [c._replace(how="inherited") for c in row.citations if ledger.state.stands(c.source, c.version)]
        )
        human = row._replace(
            id=identify(row.slot, row.question, HUMAN, text, edges, ()),
            outcome=(Outcome.INSUFFICIENT if insufficient else Outcome.COMPLETED).value,
            edges=sorted(edges),
            citations=cites,
        )
        if human.id == id:
            return reader.judgment(id)
        freestanding = len(edges) < len(made_on) or id in ledger.state.freestanding
        return _record(reader, "corrected", row, human, text, reason, freestanding=freestanding)


def _stands(ledger: Ledger, edge: Edge) -> bool:
    standing, (on, role, version) = ledger.standing, edge
    if is_source(on):
        if role in (Role.ABSENT, Role.RANGE) and on[1:] in ledger.state.withdrawn:
            return True
        return ledger.state.stands(on[1:], version)
    if on == UNKNOWN or role == Role.VIA:
        return True
    return on not in standing.stale.flagged and (is_junction(on) or standing.live(on))


def _declared(reader: StoreReader, row: JudgmentRow) -> tuple[Shapes, ast.TypeRef] | None:
    """The type that a flow gives the step."""
    run = reader.ledger.runs.get(reader.judgment(row.id).run.id)
    if not (run and run.program and (flow := (program := program_of(reader.ledger, run)).flow(row.flow))):
        return None
    step = next((step for step in steps(flow) if step.name == row.step), None)
    declared = flow.returns if row.slot == flow.name else step and step.output
    if step and not (declared or step.apply or step.body):
        declared = ast.TypeRef("String")
    return (program.shapes, declared) if declared else None


def schema_of(reader: StoreReader, id: str) -> dict[str, Any]:
    """The JSON Schema that a correction must fit. It is empty where no flow declares a type."""
    found = _declared(reader, reader.ledger.judgment(id))
    return found[0].shape(found[1]).schema if found else {}


def _typed(reader: StoreReader, row: JudgmentRow, value: Any) -> Any:
    """The value as the step's declared type, or as the kind of record that the step made."""
    try:
        if found := _declared(reader, row):
            shapes, declared = found
            return shapes.fit(value, declared)
        old = value_of(reader.judgment(row.id))
        return shape_of(old.__class__).validate(value) if codec.fields(old) is not None else value
    except Mismatch as mismatch:
        raise AxonError(f"That does not fit the type of {row.step}: {mismatch}.") from None


def uphold(reader: StoreReader, id: str, others: Sequence[str], reason: str) -> None:
    ledger = reader.ledger
    with ledger.exclusive():
        row = _live(ledger, id)
        if not others:
            raise AxonError("Name the judgments that are its other grounds.")
        for other in others:
            step = _live(ledger, other).step
            if other in ledger.standing.walk([(id, id)]):
                raise AxonError(f"{step} rests on {row.step}, so it is no independent ground for it.")
        quotes = _quotes(reader, row)
        _refuse_fallen_quotes(ledger, row, quotes)
        ledger.append([ledger.event("grounded", id, str(reason), on=list(others), quotes=quotes)], durable=True)
