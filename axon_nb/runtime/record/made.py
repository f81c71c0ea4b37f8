"""A source, a definition, a grid or a report that Python made from results. All that uses it rests on those."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from axon_nb.lineage.graph import UNKNOWN
from axon_nb.records import SOURCE, Edge, Status
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin, joined, judgments_in
from axon_nb.storage.rows import RunRow
from axon_nb.values.traced import ABSENT, ASSUMED, Edges, loose


def subjects_of(run: RunRow) -> list[str]:
    """Apart from the sources that its steps are shown. A variant takes what it leaves out from its grid."""
    grid = run.options["grid"]["grid"] if "grid" in run.options else ""
    owners = [f"grid {name}" for name in dict.fromkeys((grid, grid.partition(":")[0])) if name]
    return [*owners, *([f"report {run.flow}"] if run.kind == "sentence" else []), *run.options.get("made", ())]


def subject_of(source: str, version: int) -> str:
    return f"{SOURCE}{source} v{abs(version)}"


def origin_of(ledger: Ledger, subjects: Iterable[str]) -> Origin:
    origin = Origin()
    for subject in subjects:
        if event := ledger.state.made.get(subject):
            for more in event.data["origins"].values():
                origin = joined(origin, cast(Origin, {key: _as_recorded(found) for key, found in more.items()}))
    return origin


def _as_recorded(found: object) -> object:
    return [*map(_hashable, found)] if isinstance(found, list) else found


def _hashable(entry: object) -> object:
    return tuple(map(_hashable, entry)) if isinstance(entry, list) else entry


def edges_of(ledger: Ledger, subjects: Iterable[str]) -> Edges:
    origin, state = origin_of(ledger, subjects), ledger.state
    edges = {Edge(id, ASSUMED) for id in judgments_in(origin) if id in ledger.graph}
    edges |= {Edge(SOURCE + name, ASSUMED, version) for name, version in origin.get("sources", ())}
    edges |= {loose(Edge(SOURCE + name, ASSUMED, state.versions[name])) for name in origin.get("listed", ())}
    if origin.get("unknown"):
        edges.add(Edge(UNKNOWN, ASSUMED))
    return frozenset(edges | {Edge(SOURCE + name, ABSENT) for name in origin.get("absent", ())})


def outdated(ledger: Ledger, subjects: Iterable[str], *, only_withdrawn: bool = False) -> str | None:
    """What to tell the user, if one of these was made from something that has fallen."""
    state, standing = ledger.state, ledger.standing
    for subject in filter(state.made.get, subjects):
        origin = origin_of(ledger, [subject])
        ids = [id for id in judgments_in(origin) if id in ledger.graph]
        if only_withdrawn:
            fallen = [ledger.judgment(id).step for id in ids if state.withdrawn and id in standing.tainted]
            fallen += [repr(name) for name, _ in origin.get("sources", ()) if name in state.withdrawn]
        else:
            fallen = [ledger.judgment(id).step for id in ids if standing.status(id) != Status.CURRENT]
            fallen += [repr(name) for name, version in origin.get("sources", ()) if not state.stands(name, version)]
            fallen += [repr(name) for name in origin.get("listed", ()) if name in state.withdrawn]
        if fallen:
            data = state.made[subject].data
            said = f"Python made {data['name']} from {fallen[0]}, which no longer stands."
            said += f" Run its cell again, after those that it draws on ({data['site']})."
            if "file" in data["origins"]:
                said += " Then load its file again, or withdraw it if that is no longer written."
            return said
    return None
