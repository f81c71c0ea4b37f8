"""A value together with what it depends on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from axon_nb.records import SOURCE, Edge, Evidence, Outcome, Passage, Role, digest, text_of
from axon_nb.storage.rows import Cite, maker
from axon_nb.values.codec import encode, quoted

Edges = frozenset[Edge]
NONE: Edges = frozenset()

CITED, SHOWN, CONTROL, ASSUMED = Role.CITED.value, Role.SHOWN.value, Role.CONTROL.value, Role.ASSUMED.value
ABSENT, RANGE, VIA = Role.ABSENT.value, Role.RANGE.value, Role.VIA.value
COMPLETED, INSUFFICIENT = Outcome.COMPLETED.value, Outcome.INSUFFICIENT.value
UNDETERMINED = Outcome.UNDETERMINED.value


class Told(NamedTuple):
    heading: str  # said once above a list of such
    brief: str
    full: str  # if there is room


class Traced(NamedTuple):
    value: Any
    edges: Edges = NONE  # what observing all of it depends on
    cites: tuple[Cite, ...] = ()
    missing: str | None = None  # there is no value: the outcome of a step that needs it
    note: str = ""  # why it is missing
    gap: str = ""  # of which kind, if a step found no answer
    unstated: bool = False  # a step found no answer; unlike a withdrawn source, that keeps its place in a list

    # A list may know its elements' own grounds, so that one turn of a loop depends on its element alone.
    items: tuple[Traced, ...] | None = None  # one that dropped out keeps its place here, and only here
    each: Edges = NONE  # what every element depends on besides
    gaps: Edges = NONE  # what could put another element into it, at any place
    emptied: bool = False  # it is empty for lack of evidence
    bounded: bool = False  # no withdrawal can make it longer, or add an element before its end
    key: str = ""  # its identity as an element
    whose: str = ""  # the loop element that it was made for, as a model should be told
    told: Told | None = None  # what a model is shown in the place of its value

    judgment: str | None = None  # the judgment that is exactly this
    implied: Edges = NONE  # that judgment's own edges
    confidence: float | None = None
    vouched: bool = False  # a person stands for it

    @property
    def dropped(self) -> bool:
        """Whether a list leaves it out."""
        return bool(self.missing) and not self.unstated

    def under(self, edges: Edges) -> Traced:
        """The same value, which these edges decided."""
        if not edges:
            return self
        traced = self if self.items is None else self._replace(each=self.each | edges, gaps=self.gaps | edges)
        if new := edges - self.edges - self.implied:
            return traced._replace(edges=self.edges | new, judgment=None)
        return traced

    def elements(self) -> list[Traced]:
        if self.items is not None:
            return [item.under(self.each) for item in self.items]
        gap = Traced(None, self.edges, missing=INSUFFICIENT, note="the list has no value here", unstated=True)
        return [
            gap if item is None else Traced(item, self.edges, self.cites, vouched=self.vouched) for item in self.value
        ]

    def identity(self) -> str:
        value = self.value
        if self.key:
            return self.key
        if isinstance(value, Evidence):
            return value.name
        if isinstance(value, Passage):
            whole = value.end - value.start == len(text_of(value.evidence))
            return value.evidence.name if whole else f"{value.evidence.name}:{value.start}"
        return "#" + digest(encode(value))[:8]


new_traced, new_edge = maker(Traced), maker(Edge)


def union(inputs: Iterable[Traced]) -> Edges:
    sets = []
    for traced in inputs:
        if traced.edges:
            sets.append(traced.edges)
    return sets[0] if len(sets) == 1 else NONE.union(*sets)


def control(edges: Edges) -> Edges:
    """The same edges, for something that they decided without being shown to it."""
    return _shown_as(CONTROL, edges)


def assumed(edges: Edges) -> Edges:
    return _shown_as(ASSUMED, edges)


def _shown_as(role: str, edges: Edges) -> Edges:
    changed = []
    for edge in edges:
        changed.append(new_edge(edge.on, role, edge.version) if edge.role == SHOWN else edge)
    return frozenset(changed)


def inherit(inputs: Iterable[Traced]) -> tuple[Cite, ...]:
    """Their citations. One that the runtime attached stays marked as such."""
    cites: list[Cite] = []
    for traced in inputs:
        cites += traced.cites
    if not cites:
        return ()
    return tuple({cite if cite.how != "cited" else cite._replace(how="inherited"): None for cite in cites})


def source_edge(evidence: Evidence, role: str = SHOWN) -> Edge:
    return new_edge(SOURCE + evidence.name, role, evidence.version)


def loose(edge: Edge) -> Edge:
    """An edge to a source that was not read whole: only its presence counts, or a passage that a judgment picked.

    Until a step is recorded, a negative version says so. runtime/recheck.py may then move the step on to a later one.
    """
    return new_edge(edge.on, edge.role, -abs(edge.version))


def firm(edges: Edges) -> Edges:
    """As they are stored."""
    return frozenset(Edge(edge.on, edge.role, -edge.version) if edge.version < 0 else edge for edge in edges)


def presence(traced: Traced) -> Edges:
    """Its edges, for something that looks at which source it is and not at what that says."""
    if isinstance(traced.value, Evidence) and (own := source_edge(traced.value)) in traced.edges:
        return traced.edges - {own} | {loose(own)}
    return traced.edges


def read_whole(traced: Traced) -> Traced:
    """The same, for something that can see more of a passage than its text: its page, or the rest of its source."""
    edges = {source_edge(passage.evidence) for passage in quoted(traced.value)}
    return traced if edges <= traced.edges else traced._replace(edges=traced.edges | edges)


def cite(passage: Passage, how: str) -> Cite:
    return Cite(passage.evidence.name, passage.evidence.version, passage.start, passage.end, how)


def of_evidence(value: Evidence | Passage) -> Traced:
    passage = value if isinstance(value, Passage) else Passage(value, 0, len(text_of(value)))
    return Traced(value, frozenset({source_edge(passage.evidence)}), (cite(passage, "inherited"),))


def absent(name: str) -> Traced:
    edges = frozenset({Edge(SOURCE + name, ABSENT)})
    return Traced(None, edges, missing=INSUFFICIENT, note=f"{name!r} is withdrawn", key=SOURCE + name)


def lacking(inputs: Sequence[Traced]) -> Traced | None:
    """If one of these has no value, then what is made from them: no value, for the same reason."""
    for traced in inputs:
        if traced.missing:
            return Traced(None, union(inputs), missing=traced.missing, note=traced.note, gap=traced.gap)
    return None


def in_place(traced: Traced) -> Traced:
    """The same, but if it has no value it stands in a list as None, so that no other shifts into its place."""
    return traced._replace(unstated=True) if traced.missing else traced


def derive(value: Any, *inputs: Traced) -> Traced:
    return Traced(value, union(inputs), inherit(inputs), vouched=any(traced.vouched for traced in inputs))


def listed(elements: Sequence[Traced], gaps: Edges = NONE, *, emptied: bool = False) -> Traced:
    """A list of those elements that have a value, with None for each that is not stated."""
    present = [traced for traced in elements if not traced.missing]
    return Traced(
        [None if traced.missing else traced.value for traced in elements if not traced.dropped],
        union(present) | gaps | control(union(traced for traced in elements if traced.missing)),
        inherit(present),
        items=tuple(elements),
        gaps=gaps,
        emptied=not present and (emptied or bool(elements)),
        vouched=any(traced.vouched for traced in present),
    )
