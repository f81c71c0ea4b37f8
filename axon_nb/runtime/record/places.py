"""Where a verdict belongs: the flow, the step, and the sources in its scope."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from axon_nb.lineage.events import Place
from axon_nb.lineage.graph import UNKNOWN, is_source
from axon_nb.records import SOURCE, Edge, Role, digest
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import JudgmentRow, NodeRow, RunRow

_DATA = (Role.CITED, Role.SHOWN, Role.ASSUMED)
_NAMED = re.compile(r"\[([^\]]*)\]")
_OFFSET = re.compile(r":\d+(~\d+)?$")


class Arguments(NamedTuple):
    sources: tuple[str, ...]  # those that are a whole argument, and so what the run is about
    rest: str  # a digest of what is neither a source nor a judgment


def arguments_of(ledger: Ledger, run: RunRow) -> Arguments:
    def without_sources(part: dict[str, Any]) -> Any:
        if "$passage" in part:
            return part["start"]
        return None if "$evidence" in part or "$judgment" in part else part

    text = ledger.unpiece(run.arguments)
    given, rest = json.loads(text), json.loads(text, object_hook=without_sources)
    if not isinstance(given, dict):  # another framework's input
        return Arguments((), digest(text))
    names = (value.get("$evidence") or value.get("$passage") for value in given.values() if isinstance(value, dict))
    plain = {key: value for key, value in rest.items() if not (isinstance(value, list) and not any(value))}
    return Arguments(tuple(filter(None, names)), digest(json.dumps(plain, sort_keys=True)))


def around(slot: str, arguments: Arguments, sources: Container[str]) -> list[str]:
    """The loop elements and sources that a step stands under. Unlike `scope_of`, it walks no edge."""
    near, parts = list(arguments.sources), slot.split("/")
    for at, before in enumerate(parts[:-1], 1):
        if before.startswith("for "):  # a source's name may hold a slash
            longer = (_OFFSET.sub("", "/".join(parts[at:end])) for end in range(len(parts) - 1, at + 1, -1))
            near.append(next((name for name in longer if name in sources), _OFFSET.sub("", parts[at])))
    # A Python call is named after its sources, and hands the same ones on.
    called = (_OFFSET.sub("", name) for names in _NAMED.findall(slot) for name in names.split(","))
    return near + [name for name in dict.fromkeys(called) if name not in near and not name.startswith("#")]


def scope_of(ledger: Ledger, near: Iterable[str], edges: Iterable[Edge]) -> frozenset[str]:
    """What it stands under, and the sources whose text reached it. Failing both, those that were searched in vain."""
    standing, read, searched = ledger.standing, set(near), set()
    queue, seen = list(edges), set()
    for on, role, _ in queue:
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
    near = around(row.slot, arguments, ledger.state.versions)
    scope = scope_of(ledger, near, ledger.standing.edges(row.id))
    return Place(
        flow=row.flow,
        step=row.step,
        near=near,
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
