"""A person's word on a judgment: confirm it, reject it, correct it, give it other grounds, or take that back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date
from numbers import Real
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.language.queries import steps
from axon_nb.lineage.events import Event, EventKind, Place
from axon_nb.lineage.graph import UNKNOWN, is_junction, is_source
from axon_nb.lineage.verdicts import Link
from axon_nb.records import Edge, Kind, Outcome, Role, digest, shorten, text_of
from axon_nb.results.names import owner_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, is_forked, node_of, value_of
from axon_nb.results.why import Why
from axon_nb.review.redo import program_of
from axon_nb.runtime.record import places
from axon_nb.runtime.record.identity import identify
from axon_nb.runtime.record.recorder import HUMAN, value_columns
from axon_nb.runtime.record.rulings import own_grounds, quotations
from axon_nb.runtime.record.succession import carried
from axon_nb.runtime.record.verdict_index import Verdict, index_of, run_of
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Cite, JudgmentRow, Row
from axon_nb.values import citations, codec
from axon_nb.values.types import Mismatch, Shapes, shape_of

QUOTATION = 40  # characters; a text this long that stands in a source is a quote of it


def _live(ledger: Ledger, id: str) -> JudgmentRow:
    if is_forked(ledger, id):
        raise AxonError(f"That {ledger.judgment(id).step} is only in a fork. Use the judgment of the run itself.")
    if not ledger.standing.live(id):
        raise AxonError(f"{ledger.judgment(id).step} is superseded. Use the judgment that took its place.")
    return ledger.judgment(id)


def _quotes(reader: StoreReader, row: JudgmentRow) -> list[tuple[str, int]]:
    """The versions whose text the judgment's value holds. No other ground can uphold that."""
    value = value_of(reader.judgment(row.id))
    found = {(passage.evidence.name, passage.evidence.version) for passage in codec.quoted(value)}
    texts = [leaf.strip() for leaf in codec.leaves(value) if isinstance(leaf, str)]
    for source in Why(reader, row.id).sources if texts else ():
        whole = [text_of(passage) for passage in source.passages if len(text_of(passage)) >= QUOTATION]
        if any(
            text == text_of(source).strip()
            or (len(text) >= QUOTATION and (text in text_of(source) or any(passage in text for passage in whole)))
            for text in texts
        ):
            found.add((source.name, source.version))
    return sorted(found)


def _refuse_fallen_quotes(ledger: Ledger, row: JudgmentRow, quotes: Sequence[tuple[str, int]]) -> None:
    if fallen := [name for name, version in quotes if not ledger.state.stands(name, version)]:
        raise AxonError(f"{row.step} quotes {fallen[0]!r}, which is withdrawn or revised, so it cannot be upheld.")


def _spoken(
    reader: StoreReader, kind: EventKind, subject: JudgmentRow, human: JudgmentRow, text: str, reason: str, **data: Any
) -> tuple[Verdict, list[Row]]:
    """A verdict, and the rows that record it."""
    ledger = reader.ledger
    rows: list[Row] = []
    value, value_text = value_columns(ledger, text, rows)
    human = human._replace(time=ledger.now(), kind=HUMAN, value=value, value_text=value_text, confidence=None, calls=0)
    place = _place(reader, subject)
    scope = dict.fromkeys([*place["scope"], *(cite.source for cite in quotations(human))])
    names = places.read_by(ledger, [*ledger.standing.edges(subject.id), *human.edges], scope)
    if author := data.pop("author", None) or reader.author:
        data["author"] = author
    event = ledger.event(
        kind,
        subject.id,
        str(reason),
        by=human.id,
        question=subject.question,
        answer=digest(text if kind == "corrected" else ledger.value(subject)),
        place=place,
        read=_standing_versions(ledger, names),
        **data,
    )
    read = [name for name, _ in event.data["read"]]
    return Verdict(event, place, human, read, run=run_of(ledger, subject.id)), [*rows, human, event]


def _record(reader: StoreReader, spoken: tuple[Verdict, list[Row]]) -> Judgment:
    verdict, rows = spoken
    others = [] if verdict.event.kind == "confirmed" else _at_the_same_place(reader, verdict)
    links = [carried(reader.ledger, id, Link(verdict.event.id)) for id in others]
    reader.ledger.append([*rows, *links], durable=True)
    return reader.judgment(verdict.human.id)


def _at_the_same_place(reader: StoreReader, verdict: Verdict) -> list[str]:
    """What other runs, as under another model, hold at its place that the verdict goes against."""
    ledger, place, event = reader.ledger, verdict.place, verdict.event
    standing = ledger.standing
    if verdict.read:
        reached = standing.walk(standing.hits(verdict.read[0], off=True))
        rows = ledger.judgments([id for id in reached if not is_junction(id)])
    else:
        rows = ledger.judgments_asked([event.data["question"]])
    found = []
    for row in rows:
        if (row.flow, row.step) != (place["flow"], place["step"]) or row.id in (event.subject, verdict.human.id):
            continue
        agrees = (digest(ledger.value(row)) == event.data["answer"]) == (event.kind == "corrected")
        if agrees or ledger.state.verdicts.on(row.id).link or not (standing.live(row.id) and standing.placed(row.id)):
            continue
        if owner_of(run_of(ledger, row.id)) != owner_of(verdict.run):
            continue
        other = _place(reader, row)
        if all(other[part] == place[part] for part in ("near", "passages", "scope", "asked")):
            found.append(row.id)
    return found


def _standing_versions(ledger: Ledger, names: Iterable[str]) -> list[tuple[str, int]]:
    state = ledger.state
    return [(name, state.versions[name]) for name in names if name in state.versions and name not in state.withdrawn]


def _origin(ledger: Ledger, id: str) -> Verdict | None:
    """The verdict that gave the judgment its value."""
    link = ledger.state.verdicts.on(id).link
    return index_of(ledger).verdicts.get(link.verdict) if link and link.used else None


def _place(reader: StoreReader, row: JudgmentRow) -> Place:
    node, origin = node_of(reader.judgment(row.id)), _origin(reader.ledger, row.id)
    if origin and not node:
        return origin.place
    place = places.place_of(reader.ledger, row, node)
    if origin:  # a source that the person quoted is among its grounds, but no part of its place
        place["scope"] = origin.place["scope"]
    return place


def _about(ledger: Ledger, subject: JudgmentRow, outcome: str) -> JudgmentRow:
    """A human judgment that rests on nothing but the person."""
    id = digest(f"{subject.id} {ledger.writer} {ledger.now()}")
    return subject._replace(id=id, slot=f"{subject.slot}/verdict", question=id, outcome=outcome, edges=(), citations=())


def confirm(reader: StoreReader, id: str, reason: str) -> Judgment:
    ledger = reader.ledger
    with ledger.exclusive():
        row = _live(ledger, id)
        escalated = row.outcome == Outcome.UNDETERMINED and row.value != "null"  # an anchor left it to a person
        link, standing = ledger.state.verdicts.on(id).link, ledger.standing
        if escalated or (link and link.used and (id in standing.doubted or id in standing.voided)):
            return correct(reader, id, value_of(reader.judgment(id)), reason)
        quotes = _quotes(reader, row)
        _refuse_fallen_quotes(ledger, row, quotes)
        human = _about(ledger, row, row.outcome)
        return _record(reader, _spoken(reader, "confirmed", row, human, ledger.value(row), reason, quotes=quotes))


def reject(reader: StoreReader, id: str, reason: str) -> Judgment:
    with reader.ledger.exclusive():
        row = _live(reader.ledger, id)
        if row.outcome != Outcome.COMPLETED and row.value == "null":
            raise AxonError(f"{row.step} ended {row.outcome}, so it has no value to reject. You can correct it.")
        return _record(reader, _rejecting(reader, row, reason))


def rejection(reader: StoreReader, id: str) -> Event:
    """The event that `reject` would record, for a rehearsal to suppose."""
    verdict, _ = _rejecting(reader, _live(reader.ledger, id), "")
    return verdict.event


def _rejecting(reader: StoreReader, row: JudgmentRow, reason: str) -> tuple[Verdict, list[Row]]:
    return _spoken(reader, "rejected", row, _about(reader.ledger, row, Outcome.COMPLETED.value), '"rejected"', reason)


def correct(
    reader: StoreReader, id: str, value: Any, reason: str, quote: str | None = None, *, author: str = ""
) -> Judgment:
    """The correction keeps the grounds that still stand: if the source it was read from falls, it needs review."""
    ledger = reader.ledger
    with ledger.exclusive():
        row, state = _live(ledger, id), ledger.state
        if row.kind == Kind.QUOTE:
            raise AxonError(
                f"{row.step} is what Find picked, which cannot be corrected. Reject it, or revise the source."
            )
        text, outcome = _stated(reader, row, value)
        scope, question = _place(reader, row)["scope"], row.question
        standing_cites = [cite for cite in row.citations if state.stands(cite.source, cite.version)]
        cites = [cite._replace(how="inherited") for cite in standing_cites]
        if quote is not None:
            cites = [_quoted(ledger, row, quote, scope)]
            question = digest(f"{question}\0{quote}")
        elif row.kind == HUMAN and text == ledger.value(row):
            cites = standing_cites
        human = row._replace(question=question, outcome=outcome, citations=cites if value is not None else [])
        unquoted = [] if value is None or quotations(human) else _read_beyond(ledger, row, scope)
        made_on = list(ledger.standing.edges(id))
        kept = [edge for edge in made_on if _stands(ledger, edge)]
        edges = sorted({*kept, *own_grounds(ledger, quotations(human), (name for name, _ in unquoted))})
        human = human._replace(id=identify(row.slot, question, HUMAN, text, edges, ()), edges=edges)
        if human.id == id and id not in ledger.standing.fallen():
            return reader.judgment(id)
        freestanding = len(kept) < len(made_on) or state.verdicts.on(id).freestanding is not None
        more = {"freestanding": freestanding, "unquoted": unquoted, "author": author}
        return _record(reader, _spoken(reader, "corrected", row, human, text, reason, **more))


def insufficient(reader: StoreReader, id: str, reason: str) -> tuple[Verdict, list[Row]]:
    """The verdict that a repair's new judgment has no support. The caller records it, if the repair is applied."""
    row, edges = reader.ledger.judgment(id), sorted(reader.ledger.standing.edges(id))
    human = row._replace(
        id=identify(row.slot, row.question, HUMAN, "null", edges, ()),
        outcome=Outcome.INSUFFICIENT.value,
        edges=edges,
        citations=[],
    )
    return _spoken(reader, "corrected", row, human, "null", reason, freestanding=False)


def _stated(reader: StoreReader, row: JudgmentRow, value: Any) -> tuple[str, str]:
    """A person's value as JSON, with its outcome. Where the type has no None, None says that nothing is stated."""
    try:
        text = codec.encode(typed(reader, row, value))
    except Mismatch as mismatch:
        if value is None:
            return "null", Outcome.INSUFFICIENT.value
        raise AxonError(f"That does not fit the type of {row.step}: {mismatch}.") from None
    if codec.OPAQUE in text:
        raise AxonError(f"{codec.describe(value)} cannot be stored. Give text, numbers, lists or records.")
    return text, Outcome.COMPLETED.value


def _read_beyond(ledger: Ledger, row: JudgmentRow, scope: Sequence[str]) -> list[tuple[str, int]]:
    """Who fills in a missing answer has read more of its source than the step did, so any revision may matter."""
    origin = _origin(ledger, row.id)
    beyond = origin and (origin.event.data.get("unquoted") or quotations(origin.human))
    sources = _standing_versions(ledger, scope)
    return sources if len(sources) == 1 and (beyond or row.outcome != Outcome.COMPLETED) else []


def _quoted(ledger: Ledger, row: JudgmentRow, quote: str, scope: Sequence[str]) -> Cite:
    """Where the words stand: in a source of the step's own, or else in the one other source that has them."""
    if not isinstance(quote, str) or not quote.strip():
        raise AxonError(f"A quotation is some words of a source, not {codec.describe(quote)}.")
    cited = [cite.source for cite in row.citations]
    own = sorted(scope, key=lambda name: name not in cited)
    for names in (own, ledger.state.versions):
        sources = [ledger.evidence(name) for name, _ in _standing_versions(ledger, names)]
        found = [cite for one in sources for cite in citations.locate([(None, quote)], codec.quoted(one))[0]]
        if len(found) > 1 and names is not own:
            several = shorten(", ".join(cite.source for cite in found))
            raise AxonError(f"{row.step} rests on none of the sources that say this: {several}. Quote more of one.")
        if found:
            return found[0]
    raise AxonError(f"No source that stands says {shorten(quote)!r}. Copy the words as they are written there.")


def retract(reader: StoreReader, id: str, reason: str) -> None:
    """Take back the latest verdict that was given on a judgment, is the judgment, or was carried over to it."""
    ledger = reader.ledger
    with ledger.exclusive():
        state = ledger.state
        id = state.verdicts.latest(id)
        linked = state.verdicts.on(id).linked
        for event in reversed(state.verdicts.given()):
            if id in (event.subject, event.data.get("by")) or event is linked:
                ledger.append([ledger.event("retracted", event.subject, str(reason), verdict=event.id)], durable=True)
                return
        raise AxonError(f"No verdict stands on {reader.judgment(id).label}, so there is none to take back.")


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


def typed(reader: StoreReader, row: JudgmentRow, value: Any) -> Any:
    """The value as the step's declared type, or as the kind of value that the step made. Raises Mismatch."""
    if found := _declared(reader, row):
        shapes, declared = found
        return _with_days(shapes, shapes.fit(value, declared), declared)
    old = value_of(reader.judgment(row.id))
    if value is not None and type(old) in (int, float) and (type(value) is bool or not isinstance(value, Real)):
        raise Mismatch([f"expected a number, got {codec.describe(value)}"])
    if value is not None and type(old) in (bool, date):
        return shape_of(old.__class__).validate(value)
    if value is None and row.outcome != Outcome.COMPLETED:
        raise Mismatch(["it has no value"])
    return shape_of(old.__class__).validate(value) if codec.fields(old) is not None else value


def _with_days(shapes: Shapes, value: Any, type: ast.TypeRef) -> Any:
    """A flow lets Python pass any text for a Date. A person's value, like a model's, must be a day."""
    if type.argument and isinstance(value, list):
        return [_with_days(shapes, item, type.argument) for item in value]
    return shapes.shape(type).validate(value) if type.name == "Date" and value is not None else value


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
