"""`Find` as a step. It depends on what it picked, and on the rest only staying as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from axon_nb.evidence import split
from axon_nb.records import SOURCE, Edge, Evidence, Kind, Passage, digest, shorten, text_of
from axon_nb.runtime.record.job import Job
from axon_nb.storage.payloads import NodeDetail
from axon_nb.values import codec
from axon_nb.values.traced import (
    ABSENT,
    CITED,
    NONE,
    RANGE,
    SHOWN,
    VIA,
    Edges,
    Traced,
    cite,
    control,
    inherit,
    loose,
    of_evidence,
    presence,
    source_edge,
    union,
)


class Found(NamedTuple):
    traced: Traced
    kind: Kind
    question: str
    edges: Edges
    each: Edges | None  # what one picked passage depends on besides its source; None over derived text
    detail: NodeDetail = {}  # noqa: RUF012  what it takes to repeat it

    def with_elements(self, made: Traced) -> Traced:
        """The recorded result, with each passage resting on its own source: no withdrawal can evict it."""
        if (
            self.each is None
            or not made.judgment
            or made.value != self.traced.value
            or not isinstance(made.value, list)
        ):
            return made
        each = self.each | {Edge(made.judgment, VIA)}
        items = (
            of_evidence(pick)._replace(edges=frozenset({loose(source_edge(pick.evidence))})) for pick in made.value
        )
        return made._replace(items=tuple(items), each=each, gaps=control(made.edges), bounded=True)


def candidates(value: Any) -> Iterator[Passage]:
    for leaf in value if isinstance(value, list | tuple) else [value]:
        if isinstance(leaf, list | tuple):
            yield from candidates(leaf)
        elif isinstance(leaf, Evidence):
            yield from leaf.passages
        elif isinstance(leaf, Passage):
            yield leaf
        elif leaf is not None:
            text = codec.as_text(leaf)
            yield from Evidence("", 0, text, split(text)).passages


def _range(over: Traced) -> tuple[set[Edge], set[Edge]]:
    """The sources that are merely searched, and every other edge."""
    if over.items is None:
        return set(), set(presence(over))
    searched, rest = set(), set(over.gaps | over.each)
    for item in over.items:
        inner, others = _range(item)
        if isinstance(item.value, Evidence | Passage):
            own = source_edge(item.value if isinstance(item.value, Evidence) else item.value.evidence)
            inner, others = {loose(own) if isinstance(item.value, Evidence) else own}, others - {own, loose(own)}
        elif item.dropped and (own := Edge(item.key, ABSENT)) in others:
            inner, others = {own}, others - {own}
        searched |= inner
        rest |= others
    return searched, rest


def _nothing_found(query: str, passages: Sequence[Passage]) -> str:
    if not passages:
        return "no evidence is left to search"
    names = ", ".join(dict.fromkeys(passage.evidence.name or "the text it was given" for passage in passages))
    return f"Find had no relevant passage for {shorten(query)!r} in {shorten(names, 120)}"


def find(
    job: Job,
    over: Sequence[Traced],
    query: Traced,
    k: int,
    floor: float | None,
    settings: Edges = NONE,
    *,
    in_each: bool = False,
) -> Found:
    """`in_each` picks `k` of every source, so that a long contract cannot crowd out its amendment."""
    passages = [passage for traced in over for passage in candidates(traced.value)]
    text = codec.as_text(query.value)
    question = digest(f"Find\0{text}\0{k}\0{floor}")
    pools = [list(own) for _, own in groupby(passages, lambda passage: passage.evidence)] if in_each else []
    picked = [pick for pool in pools or [passages] for pick in job.resources.finder.find(text, pool, k, floor)]
    note = "" if picked else _nothing_found(text, passages)
    if any(not passage.evidence.version for passage in passages):
        value = [passage if passage.evidence.version else text_of(passage) for passage in picked]
        traced = Traced(value, cites=inherit(over), emptied=not picked, note=note)
        return Found(traced, Kind.COMPUTED, question, union([*over, query]) | settings, None)

    searched, rest = set[Edge](), set(query.edges | settings)
    for traced in over:
        inner, others = _range(traced)
        searched |= inner
        rest |= others
    ranged = {Edge(e.on, RANGE, e.version) for e in searched | rest if e in searched or e.role == ABSENT}
    # A repeat searches whole sources with the same query, so it says nothing of those that counted in another way.
    whole = {edge.on[1:] for edge in rest if edge.version > 0 or edge.role == ABSENT}
    parts = {leaf.evidence for traced in over for leaf in codec.leaves(traced.value) if isinstance(leaf, Passage)}
    whole |= {evidence.name for evidence in parts}
    known = {edge.on for edge in ranged | rest}
    ranged |= {source_edge(evidence, RANGE) for evidence in parts if SOURCE + evidence.name not in known}
    rest = {edge for edge in rest if edge.role != ABSENT}
    sources = {SOURCE + passage.evidence.name for passage in picked}
    edges = {loose(source_edge(passage.evidence, CITED)) for passage in picked}
    edges |= {edge for edge in ranged | rest if not (edge.on in sources and edge.role in (RANGE, SHOWN))}
    traced = Traced(picked, cites=tuple(cite(passage, "cited") for passage in picked), emptied=not picked, note=note)
    detail = NodeDetail(whole=sorted(whole))
    if not pools[1:]:  # otherwise a revision flags it
        detail["k"] = int(k)
    if floor is not None:
        detail["floor"] = floor
    return Found(traced, Kind.QUOTE, question, frozenset(edges), frozenset(ranged) | control(frozenset(rest)), detail)
