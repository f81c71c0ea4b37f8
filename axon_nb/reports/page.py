"""A report as its reader gets it: blocks, sentences, footnotes and marks. Every format is made from this."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypedDict

from axon_nb.lineage import explain
from axon_nb.publish.markdown import QUOTE
from axon_nb.records import Citation, Kind, shorten, text_of
from axon_nb.reports import following
from axon_nb.reports.check import Support
from axon_nb.reports.markup import Block, Stretch, filled
from axon_nb.reports.snapshot import Line, Snapshot
from axon_nb.reports.values import Value
from axon_nb.runtime.record.places import read_by


class Note(TypedDict):
    text: str
    sources: list[str]  # whose words or values it holds


class Said(TypedDict):
    stretches: list[Stretch]
    notes: list[Note]
    mark: str  # what is wrong with it
    breaks: bool
    sources: list[str]  # that its own words may come from, where those are not simply the author's


class Page(TypedDict):
    title: str
    blocks: list[Block]
    sentences: list[Said | None]  # None for one that is struck
    notices: list[str]  # on the whole


def page_of(now: Snapshot) -> Page:
    sentences: list[Said | None] = [None] * len(now.document.written)
    for line in now.lines:
        sentences[line.at] = {
            "stretches": stretches(now, line.at),
            "notes": list(_notes(now, line)),
            "mark": now.mark(line),
            "breaks": now.document.written[line.at].breaks,
            "sources": _origins(now, line),
        }
    headings = (line.posed.text for line in now.lines[:1] if now.document.written[line.at].role == "heading")
    return {
        "title": next(headings, now.name),
        "blocks": _without_empty(now.document.blocks, sentences),
        "sentences": sentences,
        "notices": [f"Out of date. {said}" for said in following.behind(now.ledger, now.definition)],
    }


def stretches(now: Snapshot, at: int) -> list[Stretch]:
    """Of a struck sentence, as it was written."""
    written = now.document.written[at]
    return now.document.stretches(
        f"{written.wrap}{filled(now.wording.words[at] or written.words, now.values.text)}{written.wrap}"
    )


def _without_empty(blocks: Sequence[Block], sentences: Sequence[Said | None]) -> list[Block]:
    kept = []
    for block in blocks:
        if block.get("children") and block["tag"] != "table":
            block = {**block, "children": _without_empty(block["children"], sentences)}
            if not block["children"]:
                continue
        elif "sentences" in block and not any(sentences[at] for at in block["sentences"]):
            continue
        kept.append(block)
    return kept


def _origins(now: Snapshot, line: Line) -> list[str]:
    ids = [value.judgment for value in line.posed.values.values() if value.judgment]
    edit, names = now.wording.edits[line.at], explain.sources_under(now.standing, ids)
    if edit:
        return sorted({*names, *edit.data.get("sources", ())})
    if now.definition.questions and not line.posed.claim.exempt:
        cited = [cite.source for cite in line.checked.row.citations] if line.checked else []
        drafted = (name for section in now.wording.sections for name in section["read"])
        names += cited if line.support == Support.SUPPORTED else drafted
    return sorted(set(names))


def _notes(now: Snapshot, line: Line) -> Iterator[Note]:
    if line.checked:
        against = line.checked.against
        for citation in line.checked.citations:
            if citation.how == "cited":
                lead = (
                    "Against it: " if citation in against else "Compare " if line.support == Support.CANNOT_TELL else ""
                )
                yield _quotation(now, citation, lead)
    shown: dict[str, list[Value]] = {}
    for value in line.posed.values.values():
        if value.judgment and not value.lack:
            shown.setdefault(value.judgment, []).append(value)
    for id, values in shown.items():
        yield from _of_value(now, id, ", ".join(dict.fromkeys(shorten(value.text, 60) for value in values)))


def _quotation(now: Snapshot, citation: Citation, lead: str = "") -> Note:
    source = citation.evidence
    place = ", ".join(filter(None, [source.present_name, citation.where]))
    if source.name in now.ledger.state.withdrawn:
        return {"text": f"{lead}{place}, which is withdrawn.", "sources": []}
    lines = [line for line in text_of(citation).splitlines() if line.strip()]
    words = " ".join([line for line in lines if not line.startswith("#")] or lines)  # a heading opens its passage
    return {"text": f"{lead}{place}: “{shorten(words, QUOTE)}”", "sources": [source.name]}


def _of_value(now: Snapshot, id: str, text: str) -> Iterator[Note]:
    ledger = now.ledger
    row = ledger.judgment(id)
    own = [Citation(ledger.evidence(c.source, c.version), c.start, c.end) for c in row.citations if c.how == "cited"]
    if own:
        lead = f"{text} was set by a person, from " if row.kind == Kind.HUMAN else ""
        yield from (_quotation(now, citation, lead) for citation in own)
        return
    sources = read_by(ledger, now.standing.edges(id), sorted(explain.sources_under(now.standing, [id])))
    said = f"{text} was set by a person" if row.kind == Kind.HUMAN else f"{text} is worked out"
    if sources:
        said += f" from {shorten(', '.join(map(ledger.state.names.shown, sources)), QUOTE)}"
    yield {"text": f"{said}.", "sources": sources}
