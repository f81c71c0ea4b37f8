"""The lineage for other programs: a networkx graph, W3C PROV-JSON, DOT and SVG."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from axon_nb import files
from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import standing_on_disk
from axon_nb.lineage.graph import JUNCTION, UNKNOWN
from axon_nb.records import SOURCE, Kind, Role, Status, shorten
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of
from axon_nb.storage.ledger import Ledger, moment

if TYPE_CHECKING:
    import networkx

MOST_DRAWN = 3_000  # vertices; Graphviz takes minutes over more

_FILLS = {"current": "#dcfce7", "needs_review": "#fef3c7", "superseded": "#f1f5f9", "withdrawn": "#fee2e2"}
_SHAPES = {"evidence": "note", "judgment": "box", "junction": "point", "unknown": "octagon"}
_SOLID = (Role.CITED, Role.SHOWN)
_NO_SUPPORT = (Role.ABSENT, Role.RANGE, Role.VIA, Role.CONTROL, "corrected", "rejected")  # they only influence
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Lineage(NamedTuple):
    vertices: dict[str, dict[str, Any]]  # a judgment's id, or `@name/version` for a source
    edges: list[tuple[str, str, str]]  # a ground, what rests on it, and the role


def collect(reader: StoreReader, text: bool = True) -> Lineage:
    """Every source, and every judgment that counts or once did, with all that they rest on.

    Without `text` the judgments have no values, since a value may quote a source.
    """
    reader = reader if text else reader.without_text()
    ledger = reader.ledger
    ledger.sync()
    with ledger.lock:
        standing, state = standing_on_disk(ledger), ledger.state
        vertices = {f"{SOURCE}{name}/{version}": _source(ledger, name, version) for name, version in ledger.sources}
        edges = []
        queue = standing.judgments()
        seen = set(queue)
        for id in queue:
            grounds = [
                (f"{on}/{version or state.versions.get(on[1:])}" if on[0] == SOURCE else on, str(role))
                for on, role, version in sorted(standing.edges(id))
            ]
            grounds += [(on, "upholds") for ground in state.verdicts.on(id).grounds for on in ground.on]
            for on, role in dict.fromkeys(grounds):
                if on == UNKNOWN:
                    vertices[on] = {"type": "unknown", "label": "text of unknown origin"}
                elif on in ledger.graph and on not in seen:
                    seen.add(on)
                    queue.append(on)
                if on in vertices or on in seen:
                    edges.append((on, id, role))
        for event in ledger.history():
            if event.kind in ("corrected", "rejected") and seen >= {event.subject, event.data["by"]}:
                edges.append((event.subject, event.data["by"], event.kind))
        for row in ledger.judgments(queue):
            judgment = reader.judgment(row.id)
            vertices[row.id] = {"type": "junction", "label": ""}
            if row.id[0] != JUNCTION:
                vertices[row.id] = {
                    "type": "judgment",
                    "label": judgment.label,
                    "flow": row.flow,
                    "step": row.step,
                    "kind": str(row.kind),
                    "outcome": str(row.outcome),
                    "status": standing.status(row.id).value,
                    "run": row.run,
                    "time": moment(row.time).isoformat(),
                }
                if text:
                    vertices[row.id] |= {"summary": summary_of(judgment, 60), "value": ledger.value(row)}
    return Lineage(vertices, edges)


def _source(ledger: Ledger, name: str, version: int) -> dict[str, Any]:
    status = Status.SUPERSEDED.value if version < ledger.state.versions[name] else Status.CURRENT.value
    return {
        "type": "evidence",
        "label": f"{name} v{version}",
        "name": name,
        "version": version,
        "status": "withdrawn" if status == Status.CURRENT and name in ledger.state.withdrawn else status,
        "time": moment(ledger.sources[name, version].time).isoformat(),
    }


def to_networkx(reader: StoreReader) -> networkx.MultiDiGraph:
    import networkx

    lineage, graph = collect(reader), networkx.MultiDiGraph()
    graph.add_nodes_from(lineage.vertices.items())
    graph.add_edges_from((ground, id, {"role": role}) for ground, id, role in lineage.edges)
    return graph


def _prov(reader: StoreReader, text: bool) -> str:
    """Sources and judgments are entities, runs are activities, and models and people are agents."""
    lineage, runs = collect(reader, text), reader.ledger.runs
    document: dict[str, dict[str, Any]] = {"prefix": {"axon": "urn:axon-nb:"}}

    def put(section: str, id: str, attributes: dict[str, Any]) -> str:
        document.setdefault(section, {})[id] = attributes
        return id

    def relate(section: str, **ends: Any) -> None:
        attributes = {("axon:" if key == "role" else "prov:") + key: end for key, end in ends.items()}
        put(section, f"_:{section}{len(document.get(section, ()))}", attributes)

    def name(kind: str, id: str) -> str:
        return f"axon:{kind}/{quote(id.lstrip(SOURCE + JUNCTION + UNKNOWN) if kind != 'evidence' else id[1:])}"

    def typed(type: str) -> dict[str, str]:
        return {"$": type, "type": "xsd:QName"}

    names = {id: name(vertex["type"], id) for id, vertex in lineage.vertices.items()}
    for id, vertex in lineage.vertices.items():
        facts = {f"axon:{key}": fact for key, fact in vertex.items() if key not in ("type", "label", "summary")}
        label = {"prov:label": vertex["label"]} if vertex["label"] else {}
        put("entity", names[id], {"prov:type": typed(f"axon:{vertex['type'].title()}"), **label, **facts})
        if vertex["type"] == "evidence" and vertex["version"] > 1:
            earlier = name("evidence", f"{SOURCE}{vertex['name']}/{vertex['version'] - 1}")
            relate("wasDerivedFrom", generatedEntity=names[id], usedEntity=earlier, type=typed("prov:Revision"))
        if vertex.get("kind") == Kind.HUMAN:
            person = put("agent", "axon:person", {"prov:type": typed("prov:Person")})
            relate("wasAttributedTo", entity=names[id], agent=person)
        elif run := runs.get(vertex.get("run", "")):
            if (activity := name("run", run.id)) not in document.get("activity", ()):
                times = {"prov:startTime": run.started, "prov:endTime": run.ended}
                facts = {key: moment(time).isoformat() for key, time in times.items() if time}
                put("activity", activity, {"prov:label": run.flow, "axon:status": str(run.status), **facts})
                if run.model:
                    model = {"prov:type": typed("prov:SoftwareAgent"), "prov:label": run.model}
                    relate("wasAssociatedWith", activity=activity, agent=put("agent", name("model", run.model), model))
            relate("wasGeneratedBy", entity=names[id], activity=activity, time=vertex["time"])
    for ground, id, role in lineage.edges:
        if role in _NO_SUPPORT or role == "upholds":
            relate("wasInfluencedBy", influencee=names[id], influencer=names[ground], role=role)
        else:
            quoted = role == Role.CITED and lineage.vertices[id].get("kind") == Kind.QUOTE
            kind = {"type": typed("prov:Quotation")} if quoted else {}
            relate("wasDerivedFrom", generatedEntity=names[id], usedEntity=names[ground], role=role, **kind)
    return json.dumps(document, ensure_ascii=False, indent=1)


def _text(*lines: str) -> str:
    """A label that Graphviz reads as plain text: no escape, entity or HTML in it has effect."""
    from graphviz import nohtml

    plain = (_NOT_XML.sub(" ", shorten(line, 60)).replace("\\", "\\\\").replace("&", "&amp;") for line in lines if line)
    return nohtml("\\n".join(plain))  # type: ignore[no-any-return]


def _source_of(lineage: Lineage) -> str:
    from graphviz import Digraph

    font = {"fontname": "Helvetica,Arial,sans-serif", "color": "#64748b"}
    graph = Digraph(
        "lineage",
        graph_attr={"rankdir": "LR", "bgcolor": "white"},
        node_attr={**font, "fontsize": "11", "style": "filled", "fillcolor": "white"},
        edge_attr={**font, "fontsize": "9", "arrowsize": "0.7"},
    )
    # A source's name may hold a colon, which DOT would read as a port.
    names = {id: f"source{n}" if id[0] == SOURCE else id for n, id in enumerate(lineage.vertices)}
    for id, vertex in lineage.vertices.items():
        status = vertex.get("status", "")
        note = "" if status == Status.CURRENT else status.replace("_", " ")
        label = _text(vertex["label"], vertex.get("summary", ""), note)
        graph.node(names[id], label, shape=_SHAPES[vertex["type"]], fillcolor=_FILLS.get(status, "white"))
    for ground, id, role in lineage.edges:
        style = "solid" if role in _SOLID else "dotted" if role in _NO_SUPPORT else "dashed"
        graph.edge(names[ground], names[id], "" if role == Role.SHOWN else role, style=style)
    return str(graph.source)


def _dot(reader: StoreReader, text: bool) -> str:
    return _source_of(collect(reader, text))


def _svg(reader: StoreReader, text: bool) -> str:
    from axon_nb.dot import render

    lineage = collect(reader, text)
    if len(lineage.vertices) > MOST_DRAWN:
        raise AxonError(
            f"The lineage has {len(lineage.vertices):,} nodes, and at most {MOST_DRAWN:,} are drawn. "
            "Export it as .dot or .json, or prune the store."
        )
    return render(_source_of(lineage), "svg")


_WRITERS: dict[str, Callable[[StoreReader, bool], str]] = {".json": _prov, ".dot": _dot, ".gv": _dot, ".svg": _svg}


def write(reader: StoreReader, path: str | os.PathLike[str], text: bool = True, overwrite: bool = False) -> Path:
    target = files.checked(path, reader.ledger)
    if (writer := _WRITERS.get(target.suffix.lower())) is None:
        raise AxonError(
            f"Cannot tell the format of {target.name}. End it in .json (PROV), .dot or .svg. "
            "`%axon export` and `export_html` also write the explorer as .html."
        )
    sources = reader.ledger.state.versions if text else ()
    return files.write(reader.ledger, target, writer(reader, text), sources, overwrite=overwrite)
