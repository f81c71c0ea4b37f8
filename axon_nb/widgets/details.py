"""The detail pane's content for one judgment, node or source."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.evidence.tracking import file_of
from axon_nb.grids import items
from axon_nb.lineage import explain
from axon_nb.lineage.graph import JUNCTION, UNKNOWN
from axon_nb.lineage.slot import Slot
from axon_nb.records import SOURCE, Citation, Edge, Kind, Outcome, Role, Status, text_of
from axon_nb.results.views import Judgment, summary, summary_of, value_of
from axon_nb.review.sensitivity import Sensitivity
from axon_nb.storage.rows import Cite, JudgmentRow, NodeRow, exchanges_of
from axon_nb.values import codec
from axon_nb.widgets import collapse, fields, passages, protocol, publications, revisions
from axon_nb.widgets.outline import VERDICT, Item, Outline
from axon_nb.widgets.passages import LONGEST, clip

LINKS = 30
ITEMS = 200  # of a list
GROUNDS = 100  # that are looked at; a step after a possible `break` rests on every turn before it
EARLIER_RUNS = 5

_RELATIONS = {
    "cited": "cited",
    "shown": "was shown",
    "control": "ran because of",
    "assumed": "is assumed to rest on",
    "via": "took its element from",
    "absent": "was made without",
    "range": "also searched",
}


class Details:
    def __init__(
        self, outline: Outline, measured: Mapping[str, Sensitivity], policies: Collection[str] | None = None
    ) -> None:
        """Without `policies` nothing can be decided, as on an exported page."""
        self._measured, self._live = measured, policies is not None
        self._policies = publications.policies_for_judgments(outline, policies or ())
        self._outline, self._ledger, self._reader = outline, outline.ledger, outline.reader
        self._slots: dict[str, dict[str, str | None]] = {}  # of earlier runs
        self._earlier: dict[str, list[str]] = {}
        for old, new in self._ledger.state.successor.items():
            self._earlier.setdefault(new, []).append(old)
        self._verdicts = _verdicts(outline)

    @cached_property
    def _published(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for each in publications.paragraphs(self._outline):
            found.setdefault(each["judgment"], []).append(each["name"])
        return found

    def _stated_in(self, id: str) -> list[str]:
        """A page asks for thousands, and a kernel for one."""
        if self._live:
            return publications.reached(self._outline, [id], ())
        return list(dict.fromkeys(self._published.get(id, ())))

    def _scope(self, slot: str) -> str:
        return " › ".join(part.text for part in Slot.of(slot, self._ledger.state.versions))

    def _here(self, vertices: Iterable[str]) -> list[str]:
        return [id for id in dict.fromkeys(vertices) if id[0] != JUNCTION and self._outline.covers(id)]

    def of(self, id: str) -> protocol.Detail:
        if id.startswith(SOURCE) and id[1:] in self._ledger.state.versions:
            return self._source(id[1:])
        if not (item := self._outline.find(id)):
            raise AxonError("That is no longer in this graph.")
        found: protocol.Detail = {
            "id": id,
            "title": collapse.title(self._outline, item),
            "kind": item.kind,
            "facts": [],
        }
        node = item.node
        judgment = item.judgment or (node and node.judgment)
        if judgment and judgment[0] != JUNCTION:
            self._describe_judgment(found, self._ledger.judgment(judgment), item)
        elif edges := item.failed_edges():
            shown = (edge for edge in edges if edge.on[0] != JUNCTION)
            found["grounds"] = self._links({on: _RELATIONS[role] for on, role, _ in shown}.items())
        if item.children:
            found["facts"].append(("Holds", f"{item.size:,} nodes, {item.last - item.first:,} judgments"))
        if node:
            self._describe_node(found, node)
        return found

    def _source(self, name: str) -> protocol.Detail:
        ledger, state = self._ledger, self._ledger.state
        evidence = ledger.evidence(name)
        readers = [v for v, role, _ in ledger.graph.dependents[SOURCE + name] if role in ("cited", "shown", "assumed")]
        readers = self._here(readers)
        found: protocol.Detail = {
            "id": SOURCE + name,
            "title": state.names.shown(name),
            "kind": "source",
            "facts": [
                ("Version", str(evidence.version)),
                ("Size", f"{plural(len(text_of(evidence)), 'character')}, {plural(len(evidence.spans), 'passage')}"),
            ],
            "usedBy": self._links((id, "") for id in readers),
            "versions": [
                {"text": f"Version {version}", "time": ledger.sources[name, version].time / 1000}
                for version in range(evidence.version - 1, 0, -1)
                if (name, version) in ledger.sources
            ],
        }
        if file := file_of(ledger, name):
            fate = self._outline.standing.drift.get(name)
            found["facts"].append(("File", f"{file.name}, {fate}" if fate else file.name))
        if self._outline.text:
            cites = {cite for row in ledger.judgments(readers[:200]) for cite in row.citations}
            spans = sorted((c.start, c.end) for c in cites if (c.source, c.version) == (name, evidence.version))
            found["document"] = _marked(clip(text_of(evidence)), spans)
            if state.withdrawn.get(name):
                found["note"] = f"Withdrawn: {state.withdrawn[name]}"
        return found

    def _links(self, pairs: Iterable[tuple[str, str]], *, complete: bool = True) -> list[protocol.Link]:
        listed = list(pairs)
        links: list[protocol.Link] = []
        for id, relation in listed[:LINKS]:
            if id == UNKNOWN:
                links.append({"label": "text of unknown origin", "relation": "was handed"})
            else:
                label = self._ledger.state.names.shown(id[1:]) if id[0] == SOURCE else self._reader.judgment(id).label
                links.append({"id": id, "label": label, "relation": relation})
        if len(listed) > LINKS or not complete:
            links.append({"label": f"and {len(listed) - LINKS:,} more" if complete else "and more", "relation": ""})
        return links

    def _describe_judgment(self, found: protocol.Detail, row: JudgmentRow, item: Item) -> None:
        outline, standing, judgment = self._outline, self._outline.standing, self._reader.judgment(row.id)
        order = list(_RELATIONS)
        grounds: dict[str, str] = {}
        edges = explain.direct_grounds(standing, row.id, most=GROUNDS)
        for edge in sorted(edges, key=lambda edge: order.index(edge.role)):
            if edge.on[0] in (SOURCE, UNKNOWN) or edge.on in standing.graph:
                grounds.setdefault(edge.on, _RELATIONS[edge.role])
        for ground in standing.state.verdicts.on(row.id).grounds:
            grounds |= {on: "also stands on" for on in ground.on if standing.live(on)}
        users = self._here(vertex for vertex, _, _ in standing.graph.dependents[row.id])
        found.update(
            {
                "judgment": row.id,
                "title": judgment.label,
                "outcome": row.outcome,
                "grounds": self._links(grounds.items(), complete=len(edges) < GROUNDS),
                "usedBy": self._links((id, "") for id in users),
                "verdicts": self._verdicts.get(row.id, []),
                "versions": self._versions(row, item.node),
                "acceptances": publications.acceptances(outline, row.id),
                "policies": self._policies,
                "publishedIn": self._stated_in(row.id),
            }
        )
        found["facts"] += [("Scope", self._scope(row.slot)), ("Kind", row.kind), ("Id", row.id)]
        if row.confidence is not None:
            found["facts"].append(("Confidence", f"{row.confidence:g}, self-reported"))
        if outline.text:
            value = value_of(judgment)
            data = codec.plain(value)
            text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, indent=2)
            found["passages"] = [passages.described(self._citation(cite, cite.how)) for cite in row.citations[:LINKS]]
            if not row.citations and row.outcome == Outcome.INSUFFICIENT:
                found["passages"] = [passages.described(citation) for citation in self._read_in_vain(edges)]
            if row.kind == Kind.QUOTE:
                found["claim"] = summary_of(judgment)
            elif isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
                found["claim"], found["table"] = plural(len(data), "item"), _table(judgment)
            elif value is not None or row.outcome == "completed":
                short = summary(value, 121)
                found["claim"] = short if len(short) <= 120 and not isinstance(data, str) else clip(text)
            if self._live and row.kind != Kind.QUOTE and len(text) <= LONGEST:
                found["fields"] = fields.fields_of(judgment)
        if word := outline.word_on(row.id):
            found["person"] = word
        status = standing.status(row.id)
        if row.id in self._measured and self._measured[row.id].holds and status == Status.CURRENT:
            found["sensitivity"] = revisions.measured(self._measured[row.id], text=outline.text)
        if self._live:
            found["decidable"] = status != Status.SUPERSEDED and item.kind != VERDICT
            found["measurable"] = status == Status.CURRENT and item.kind != VERDICT and bool(outline.sources)
            found["pending"] = publications.pending(outline, row.id)
            found["retractable"] = row.id in self._verdicts

    def _read_in_vain(self, edges: Iterable[Edge]) -> list[Citation]:
        """What `Find` picked for a step that found no answer, so that a person can check that there is none."""
        ledger = self._ledger
        shown = ledger.judgments(self._here(on for on, role, _ in edges if role == Role.SHOWN and on in ledger.graph))
        cites = [cite for row in shown if row.kind == Kind.QUOTE for cite in row.citations][:LINKS]
        return [self._citation(cite, "read") for cite in cites]

    def _citation(self, cite: Cite, how: str) -> Citation:
        return Citation(self._ledger.evidence(cite.source, cite.version), cite.start, cite.end, how)

    def _versions(self, row: JudgmentRow, node: NodeRow | None) -> list[protocol.Version]:
        """What stood in the same place in the runs that this one superseded, newest first."""
        runs = list(self._earlier.get(node.run, ())) if node else []
        for run in runs:
            if len(runs) < EARLIER_RUNS:
                runs += self._earlier.get(run, ())
        versions: dict[str, protocol.Version] = {}
        for run in runs[:EARLIER_RUNS]:
            if run not in self._slots:
                self._slots[run] = {each.slot: each.judgment for each in self._ledger.nodes(run)}
            if (id := self._slots[run].get(row.slot)) and id != row.id and id[0] != JUNCTION:
                versions[id] = {
                    "text": collapse.summary(self._outline, id),
                    "time": self._ledger.judgment(id).time / 1000,
                }
        return list(versions.values())

    def _describe_node(self, found: protocol.Detail, node: NodeRow) -> None:
        ledger, detail, facts, text = self._ledger, node.detail, found["facts"], self._outline.text
        found["outcome"] = detail.get("gap", node.status) if node.status == Outcome.INSUFFICIENT else node.status
        if node.status == Outcome.UNDETERMINED and "false_citations" in detail:
            found["outcome"] = "unverified"
        if "rivals" in detail:
            found["rivals"] = True
        if "judgment" not in found:
            facts.append(("Scope", self._scope(node.slot)))
        if "applies" in detail:
            facts.append(("Applies", detail["applies"]))
        if detail.get("taken") is not None and text:
            found["claim"] = str(detail["taken"]).lower()
        if node.kind in ("function", "tool") and node.parent:
            facts.append(("Called", "because the model chose it" if detail.get("chosen") else "as the code fixed"))
        if not node.parent:
            facts += [("Run", node.run), ("Model calls", f"{ledger.runs[node.run].model_calls:,}")]
        if node.ended:
            facts.append(("Time", _duration((node.ended - node.started) / 1e6)))
        exchanges = _exchanges(node)
        replies = [ledger.reply(id) for id in exchanges]
        if node.reused or replies:
            facts.append(("Reused", "yes, from the record" if node.reused else "no"))
        if replies:
            facts.append(("Model", replies[-1].model))
            tokens = [sum(reply.input_tokens or 0 for reply in replies), sum(r.output_tokens or 0 for r in replies)]
            if any(tokens):
                facts.append(("Tokens", f"{tokens[0]:,} in, {tokens[1]:,} out"))
            if cost := sum(reply.cost or 0 for reply in replies):
                facts.append(("Cost", f"${cost:.4g}"))
        if "shared" in detail:
            facts.append(("Request", f"shared by {detail['shared']} questions; tokens and cost are this one's share"))
        found["checks"] = [
            {"name": anchor, "by": clause if text else "", "result": result, "note": note if text else ""}
            for anchor, clause, result, note in detail.get("checks", ())
        ]
        if retries := len(detail.get("retries", ())) + len(detail.get("failures", ())) + len(detail.get("waited", ())):
            facts.append(("Retries", str(retries)))
        if not text:
            return
        for key in ("note", "error", "traceback"):
            if key in detail:
                found[key] = clip(detail[key])
        if "inputs" in detail:
            found["inputs"] = list(detail["inputs"].items())
        if "query" in detail:
            facts.append(("Query", detail["query"]))
        found["mishaps"] = [
            *(f"Failed, and was tried again: {failure}" for failure in detail.get("failures", ())),
            *(f"Waited, and asked again: {wait}" for wait in detail.get("waited", ())),
            *(f"Cites what it was not shown: {cite}" for cite in detail.get("false_citations", ())),
            *(() if node.parent else ledger.runs[node.run].options.get("warnings", ())),
        ]
        found["exchanges"] = [
            {
                "label": exchanges[reply.id],
                "prompt": clip(ledger.prompt(reply)),
                "raw": clip(ledger.unpiece(reply.raw)),
                "problem": reply.problem,
            }
            for reply in replies
        ]
        if "sent" in detail:
            found["sent"] = clip(ledger.unpiece(detail["sent"]))


def _table(judgment: Judgment) -> protocol.ListTable:
    found = items.items_of(judgment)
    headings = items.headings([item.fields for item in found])
    rows: list[protocol.ListItem] = []
    for values, quote in found[:ITEMS]:
        cited = passages.described(Citation(quote.evidence, quote.start, quote.end, "cited")) if quote else None
        spelled = ["" if values.get(name) is None else summary(values[name], 200) for name in headings]
        rows.append({"values": spelled, "quote": cited})
    return {"headings": headings, "items": rows, "more": len(found) - len(rows)}


def _exchanges(node: NodeRow) -> dict[str, str]:
    """The replies that a call had, each with the words that tell it from the others."""
    refused, parts = node.detail.get("retries", ()), node.detail.get("parts", ())
    if parts:  # its own reply is their sum, which no model gave
        found = {id: f"part {number} of {len(parts)} read" for number, id in enumerate(parts, 1)}
        return found | {id: f"refused attempt {number}" for number, id in enumerate(refused, 1)}
    if refused:
        return {id: f"attempt {number}" for number, id in enumerate(exchanges_of(node), 1)}
    shared = node.detail.get("shared")
    return dict.fromkeys(exchanges_of(node), f"shared by {shared} questions" if shared else "")


def _verdicts(outline: Outline) -> dict[str, list[protocol.Verdict]]:
    """Those that were not taken back, by each judgment that they were given on, made, or were carried over to."""
    verdicts = outline.ledger.state.verdicts
    carried: dict[str, list[str]] = {}
    for id, word in verdicts:
        if word.link:
            carried.setdefault(word.link.verdict, []).append(id)
    found: dict[str, list[protocol.Verdict]] = {}
    for event in verdicts.given():
        reason, author = (event.reason, event.data.get("author", "")) if outline.text else ("", "")
        said = protocol.Verdict(kind=event.kind, reason=reason, author=author, time=event.time / 1000)
        for id in {event.subject, event.data.get("by", event.subject), *carried.get(event.id, ())}:
            found.setdefault(id, []).append(said)
    return found


def _marked(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """The text in pieces, of which every second one is cited. Offsets would not do: JavaScript counts otherwise."""
    pieces, done = [], 0
    for start, end in spans:
        if end > done:
            pieces += [text[done : max(start, done)], text[max(start, done) : end]]
            done = end
    return [*pieces, text[done:]]


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.1f} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"
