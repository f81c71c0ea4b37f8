"""A value together with what it depends on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from axon_nb.records import SOURCE, Edge, Evidence, Outcome, Passage, Role, digest
from axon_nb.storage.rows import Cite
from axon_nb.values.codec import encode

Edges = frozenset[Edge]
NONE: Edges = frozenset()

CITED, SHOWN, CONTROL, ASSUMED = Role.CITED.value, Role.SHOWN.value, Role.CONTROL.value, Role.ASSUMED.value
ABSENT, RANGE, VIA = Role.ABSENT.value, Role.RANGE.value, Role.VIA.value
COMPLETED, INSUFFICIENT = Outcome.COMPLETED.value, Outcome.INSUFFICIENT.value
UNDETERMINED = Outcome.UNDETERMINED.value


class Held(NamedTuple):
    value: Any
    edges: Edges = NONE  # what observing all of it depends on
    cites: tuple[Cite, ...] = ()
    missing: str | None = None  # there is no value: the outcome of a step that needs it
    note: str = ""  # why it is missing

    # A list may know its elements' own grounds, so that one turn of a loop depends on its element alone.
    items: tuple[Held, ...] | None = None  # one that dropped out keeps its place here, and only here
    each: Edges = NONE  # what every element depends on besides
    gaps: Edges = NONE  # what could put another element into it, at any place
    emptied: bool = False  # it is empty for lack of evidence
    bounded: bool = False  # no withdrawal can make it longer, or add an element before its end
    key: str = ""  # its identity as an element

    judgment: str | None = None  # the judgment that is exactly this
    implied: Edges = NONE  # that judgment's own edges
    confidence: float | None = None
    vouched: bool = False  # a person stands for it

    def under(self, edges: Edges) -> Held:
        """The same value, which these edges decided."""
        if not edges:
            return self
        held = self if self.items is None else self._replace(each=self.each | edges, gaps=self.gaps | edges)
        if new := edges - self.edges - self.implied:
            return held._replace(edges=self.edges | new, judgment=None)
        return held

    def elements(self) -> list[Held]:
        if self.items is not None:
            return [item.under(self.each) for item in self.items]
        return [Held(item, self.edges, self.cites, vouched=self.vouched) for item in self.value]

    def identity(self) -> str:
        value = self.value
        if self.key:
            return self.key
        if isinstance(value, Evidence):
            return value.name
        if isinstance(value, Passage):
            whole = value.end - value.start == len(value.evidence._text)
            return value.evidence.name if whole else f"{value.evidence.name}:{value.start}"
        return "#" + digest(encode(value))[:8]


def union(helds: Iterable[Held]) -> Edges:
    return NONE.union(*[held.edges for held in helds])


def control(edges: Edges) -> Edges:
    """The same edges, for something that they decided without being shown to it."""
    return frozenset(Edge(on, CONTROL if role == SHOWN else role, version) for on, role, version in edges)


def assumed(edges: Edges) -> Edges:
    return frozenset(Edge(on, ASSUMED if role == SHOWN else role, version) for on, role, version in edges)


def inherit(helds: Iterable[Held]) -> tuple[Cite, ...]:
    """Their citations. One that the runtime attached stays marked as such."""
    cites = (cite for held in helds for cite in held.cites)
    return tuple({cite if cite.how != "cited" else cite._replace(how="inherited"): None for cite in cites})


def source_edge(evidence: Evidence, role: str = SHOWN) -> Edge:
    return Edge(SOURCE + evidence.name, role, evidence.version)


def cite(passage: Passage, how: str) -> Cite:
    return Cite(passage.evidence.name, passage.evidence.version, passage.start, passage.end, how)


def of_evidence(value: Evidence | Passage) -> Held:
    passage = value if isinstance(value, Passage) else Passage(value, 0, len(value._text))
    return Held(value, frozenset({source_edge(passage.evidence)}), (cite(passage, "inherited"),))


def absent(name: str) -> Held:
    edges = frozenset({Edge(SOURCE + name, ABSENT)})
    return Held(None, edges, missing=INSUFFICIENT, note=f"{name!r} is withdrawn", key=SOURCE + name)


def lacking(helds: Sequence[Held]) -> Held | None:
    """If one of these has no value, then what is made from them: no value, for the same reason."""
    for held in helds:
        if held.missing:
            return Held(None, union(helds), missing=held.missing, note=held.note)
    return None


def derive(value: Any, *inputs: Held) -> Held:
    return Held(value, union(inputs), inherit(inputs), vouched=any(held.vouched for held in inputs))


def listed(elements: Sequence[Held], gaps: Edges = NONE, *, emptied: bool = False) -> Held:
    """A list of those elements that have a value."""
    present = [held for held in elements if not held.missing]
    return Held(
        [held.value for held in present],
        union(present) | gaps | control(union(held for held in elements if held.missing)),
        inherit(present),
        items=tuple(elements),
        gaps=gaps,
        emptied=not present and (emptied or bool(elements)),
        vouched=any(held.vouched for held in present),
    )
