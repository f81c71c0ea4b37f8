"""Where a verdict belongs: the flow, the step, and the sources in its scope."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple

from axon_nb.lineage.events import Place
from axon_nb.lineage.graph import UNKNOWN, is_source
from axon_nb.lineage.slot import PLAIN, Slot, element
from axon_nb.records import SOURCE, Edge, Role, digest, text_of
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin, judgments_in, sources_in
from axon_nb.storage.rows import JudgmentRow, NodeRow, RunRow

_DATA = (Role.CITED, Role.SHOWN, Role.ASSUMED)


class Arguments(NamedTuple):
    sources: tuple[str, ...]  # those that are a whole argument, and so what the run is about
    rest: str  # a digest of what is neither a source nor a judgment
    choosers: frozenset[str] = frozenset()  # what made Python run it, or choose its sources. No step was shown it.


class Around(NamedTuple):
    """The loop elements and sources that a step stands under. Unlike its scope, this takes no walk along edges."""

    near: list[str]
    passages: list[str]  # a digest of the text of each that is a passage, since a revision may shift its start


def arguments_of(ledger: Ledger, run: RunRow) -> Arguments:
    def without_sources(part: dict[str, Any]) -> Any:
        if "$passage" in part:
            return part["start"]
        return None if "$evidence" in part or "$judgment" in part else part

    text = ledger.unpiece(run.arguments)
    given, rest = json.loads(text), json.loads(text, object_hook=without_sources)
    if not isinstance(given, dict):  # another framework's input
        return Arguments((), digest(text))
    sources = tuple(
        value["$evidence"] if "$evidence" in value else f"{value['$passage']}:{value['start']}"
        for value in given.values()
        if isinstance(value, dict) and ("$evidence" in value or "$passage" in value)
    )
    plain = {key: value for key, value in rest.items() if not (isinstance(value, list) and not any(value))}
    choosers, shown = _grounds(run.options.get("decided", Origin())), set[str]()
    for key, origin in run.options.get("origins", {}).items():
        parts = given[key] if isinstance(given.get(key), list) else [given.get(key)]
        is_sources = all(isinstance(part, dict) and ("$evidence" in part or "$passage" in part) for part in parts)
        (choosers if is_sources else shown).update(_grounds(origin))
    return Arguments(sources, digest(json.dumps(plain, sort_keys=True)), frozenset(choosers - shown))


def _grounds(origin: Origin) -> set[str]:
    return {*judgments_in(origin), *(SOURCE + name for name in sources_in(origin))}


def around(ledger: Ledger, slot: str, arguments: Arguments, when: int | None = None) -> Around:
    """`when` says which versions the slot's offsets are in. None means the latest."""
    sources = ledger.state.versions
    parsed = Slot.of(slot, sources)
    keys = [*arguments.sources, *parsed.turns]
    # A Python call is named after its sources, and hands the same ones on.
    keys += [key for key in parsed.given if key not in keys and not key.startswith(PLAIN)]
    found = Around([], [])
    for key in keys:
        name, offset = element(key, sources)
        found.near.append(name)
        if offset is not None and name in sources:
            found.passages.append(_passage_at(ledger, name, offset, when))
    return found


def _passage_at(ledger: Ledger, name: str, start: int, when: int | None) -> str:
    version = ledger.state.versions[name]
    while when and version > 1 and ledger.sources[name, version].time > when:
        version -= 1
    evidence = ledger.evidence(name, version)
    at = bisect_left(evidence.spans, (start, 0))
    return digest(text_of(evidence)[start : evidence.spans[at][1]] if at < len(evidence.spans) else "")


def scope_of(ledger: Ledger, near: Iterable[str], edges: Iterable[Edge], arguments: Arguments) -> frozenset[str]:
    """What it stands under, and the sources whose text reached it. Failing both, those that were searched in vain."""
    standing, read, searched = ledger.standing, set(near), set()
    queue, seen = list(edges), set()
    for on, role, _ in queue:
        if role == Role.ASSUMED and on in arguments.choosers:
            continue
        if is_source(on):
            if role in _DATA:
                read.add(on[1:])
            elif role != Role.CONTROL:
                searched.add(on[1:])
        elif role in _DATA and on != UNKNOWN and on not in seen:
            seen.add(on)
            queue += standing.edges(on)
    return frozenset(read or searched)


def read_by(ledger: Ledger, edges: Iterable[Edge], scope: Iterable[str]) -> list[str]:
    """Those of a scope's sources whose withdrawal would flag it. A verdict falls with these, and with no other."""
    standing, reached = ledger.standing, set()
    queue = list(edges)
    for on, role, _ in queue:
        if role not in (Role.RANGE, Role.ABSENT, Role.VIA) and on not in reached:
            reached.add(on)
            if not is_source(on) and on != UNKNOWN:
                queue += standing.edges(on)
    return [name for name in scope if SOURCE + name in reached]


def place_of(ledger: Ledger, row: JudgmentRow, node: NodeRow | None) -> Place:
    run = ledger.runs.get(node.run if node else row.run)
    arguments = arguments_of(ledger, run) if run else Arguments((), "")
    near, passages = around(ledger, row.slot, arguments, None if row.id in ledger.state.restated else row.time)
    scope = scope_of(ledger, near, ledger.standing.edges(row.id), arguments)
    return Place(
        flow=row.flow,
        step=row.step,
        near=near,
        passages=passages,
        scope=sorted(scope),
        asked=_asked(ledger, row, node),
        slot=row.slot,
        given=arguments.rest,
        key=run.key if run else "",
    )


def _asked(ledger: Ledger, row: JudgmentRow, node: NodeRow | None) -> str:
    """Its question, without the model that it was put to."""
    if node and "asked" in node.detail:
        return node.detail["asked"]
    reply = ledger.reply(node.reply) if node and node.reply else ledger.reusable(row.question)
    return reply.asked if reply else row.question
