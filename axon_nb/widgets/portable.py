"""The lineage in the form that js/lineage.js walks, so that a switch needs no kernel."""

from __future__ import annotations

from axon_nb.lineage.graph import JUNCTION
from axon_nb.records import SOURCE, Edge, Role
from axon_nb.results.reasons import fallen
from axon_nb.results.views import is_forked
from axon_nb.widgets import protocol
from axon_nb.widgets.outline import Outline
from axon_nb.widgets.preview import brief
from axon_nb.widgets.publications import paragraphs

_RANKING = {Role.CITED.value: 2, Role.SHOWN.value: 1, Role.ASSUMED.value: 1}


def portable(outline: Outline) -> protocol.Portable:
    """Vertices are numbered: the judgments in the outline's order, then the junctions. Source n is -1 - n."""
    ledger, standing, state = outline.ledger, outline.standing, outline.ledger.state
    vertices = [*outline.judgments, *(vertex for vertex in outline.vertices if vertex[0] == JUNCTION)]
    number = {vertex: n for n, vertex in enumerate(vertices)}
    number |= {SOURCE + name: -1 - n for n, name in enumerate(outline.sources)}

    def dependents(on: str, *unless: str) -> list[int]:
        return [number[v] for v, role, _ in ledger.graph.dependents[on] if role not in unless and v in number]

    def reads(vertex: str) -> list[tuple[int, int, bool]]:
        """What decides a rank: each source or junction it has an edge to, how closely, and whether that has fallen."""
        found = []
        for on, role, version in standing.edges(vertex):
            if vertex[0] == JUNCTION and role != Role.ABSENT:
                role = Role.ASSUMED
            if on[0] == SOURCE and role in _RANKING:
                found.append((number[on], _RANKING[role], not state.stands(on[1:], version)))
            elif on[0] == JUNCTION and role == Role.ASSUMED and on in number:
                found.append((number[on], 1, False))
        return found

    def elements(judgment: str) -> list[int]:
        listed = ledger.graph.dependents[judgment]
        via = [v for v, role, _ in listed if role == Role.VIA and v in number]
        return [number[v] for v in via if Edge(judgment, Role.VIA) in standing.edges(v)]

    def exact(judgment: str) -> list[int] | None:
        """Where some of its grounds are assumed or bundled, the others."""
        edges = standing.edges(judgment)
        if not any(role == Role.ASSUMED or on[0] == JUNCTION for on, role, _ in edges):
            return None
        return [number[on] for on, role, _ in edges if role != Role.ASSUMED and on in number]

    superseded = [id for id in outline.judgments if not standing.live(id)]
    seeds = [(vertex, cause) for vertex, cause in standing.seeds() if vertex in number and cause in number]
    causes = {cause for _, cause in seeds}
    return {
        "judgments": brief(outline, outline.judgments),
        "dependents": [dependents(vertex, Role.VIA) for vertex in vertices],
        "elements": {number[id]: found for id in outline.judgments if (found := elements(id))},
        "exact": {number[id]: known for id in outline.judgments if (known := exact(id)) is not None},
        "reads": [reads(vertex) for vertex in vertices],
        "hits": [dependents(SOURCE + name, Role.RANGE, Role.ABSENT) for name in outline.sources],
        "calls": [row.calls if standing.placed(row.id) else 0 for row in ledger.judgments(vertices)],
        "superseded": [number[id] for id in superseded],
        "verdicts": [number[item.id] for item in outline.verdicts if standing.live(item.id)],
        "forked": [number[id] for id in superseded if is_forked(ledger, id)],
        "untracked": [number[id] for id in standing.untracked if id in number],
        "seeds": [(number[vertex], number[cause]) for vertex, cause in seeds],
        "causes": {number[cause]: _cause(outline, cause) for cause in causes},
        "fallen": [number[id] for id in standing.fallen() if id in number],
        "alternatives": [
            {
                "judgment": number[id],
                "on": [number[on] for on in ground.on],
                "quotes": [name for name, _ in ground.quotes],
                "confirmed": ground.given is not None,
            }
            for id, grounds in standing.alternatives.items()
            for ground in grounds
            if id in number
            and all(on in number and standing.live(on) for on in ground.on)
            and all(state.stands(*quote) for quote in ground.quotes)
            and (ground.given is None or standing.covers(id, ground.given))
        ],
        "publications": [
            each for each in paragraphs(outline) if each["judgment"] in number or {*each["quotes"]} & {*outline.sources}
        ],
    }


def _cause(outline: Outline, first: str) -> str:
    cause = fallen(outline.reader, outline.standing, first, (), ())
    if outline.text:
        return cause
    state = outline.ledger.state  # a person's reason may quote the source
    given = state.withdrawn.get(first[1:]) if first[0] == SOURCE else outline.standing.rejected.get(first)
    return cause.removesuffix(f" ({given})")
