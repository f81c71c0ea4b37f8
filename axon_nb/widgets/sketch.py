"""What to draw for the rows in sight: cards, the boxes around them, and the edges that are worth a line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from axon_nb.lineage.graph import JUNCTION, UNKNOWN
from axon_nb.records import SOURCE
from axon_nb.widgets.outline import Item, Outline
from axon_nb.widgets.protocol import Shape

# Where several edges join the same two cards, the first of these styles is drawn.
STYLES = ("cited", "shown", "control", "assumed", "via", "absent", "range")
FEW_SOURCES = 16
MANY_SOURCES = 400
LONGEST_LINE = 6  # ranks; a longer line is left out where others imply it, since Graphviz pays for each rank it crosses
BUNDLE = SOURCE  # the card that stands for all sources, where there are too many to draw


@dataclass
class Sketch:
    cards: dict[str, Shape] = field(default_factory=dict)
    boxes: list[str] = field(default_factory=list)
    inside: dict[str, str] = field(default_factory=dict)  # a card or a box -> the box that holds it
    captions: dict[str, str] = field(default_factory=dict)  # a card -> the turn that holds nothing else
    edges: dict[tuple[str, str], str] = field(default_factory=dict)  # (ground, dependent) -> style


def sketch(outline: Outline, items: list[Item], open: set[Item]) -> Sketch:
    made = Sketch()
    cards = _arrange(outline, items, open, made)
    edges = _Edges(outline, cards, open)
    linked = {tail for tail, _ in edges.found}
    for name in edges.names[len(cards) :]:
        if name in linked or (name != UNKNOWN and not cards):
            made.cards[name] = "source"
    made.edges = edges.found
    return made


def _arrange(outline: Outline, items: list[Item], open: set[Item], made: Sketch) -> list[Item]:
    cards_in = dict.fromkeys([*items, outline.root], 0)
    drawn = set()
    for item in reversed(items):
        assert item.parent
        if _has_card(item, item in open, cards_in[item], top=item.parent is outline.root):
            drawn.add(item)
            cards_in[item] += 1
        cards_in[item.parent] += cards_in[item]
    around: dict[Item | None, str | None] = {}
    for item in items:
        box = around.get(item.parent)
        alone = item.parent is outline.root and len(outline.root.children) == 1
        fewest = 2 if item in drawn or item.kind == "turn" else 1  # cards that are worth a box
        if item in open and cards_in[item] >= fewest and not alone:
            made.boxes.append(item.id)
            if box:
                made.inside["box " + item.id] = box
            box = item.id
        around[item] = box
        if item in drawn:
            made.cards[item.id] = "pill" if item.kind == "branch" else "card"
            if box:
                made.inside[item.id] = box
            if item.parent and item.parent.kind == "turn" and cards_in[item.parent] == 1:
                made.captions[item.id] = item.parent.id
    return [item for item in items if item in drawn]


def _has_card(item: Item, open: bool, inside: int, *, top: bool) -> bool:
    node = item.node
    if item.judgment or (item.children and not open) or (top and not inside):
        return True
    if node is None:
        return False
    if node.detail.get("failed_here") or node.kind == "branch":
        return True
    return not item.children and node.kind != "turn" and (not node.judgment or node.judgment[0] == JUNCTION)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (low := mask & -mask).bit_length() - 1
        mask ^= low


class _Edges:
    """Sets of cards are bit masks here: a junction may stand for every step so far, in a run of any length."""

    def __init__(self, outline: Outline, cards: list[Item], open: set[Item]) -> None:
        self._outline, self._cards = outline, cards
        apart = len(outline.sources) <= max(FEW_SOURCES, min(len(cards), MANY_SOURCES))
        sources = [SOURCE + name for name in outline.sources]
        self.names = [*(card.id for card in cards), *(sources if apart else [BUNDLE]), UNKNOWN]
        self._masks = {name: 1 << (len(cards) + (n if apart else 0)) for n, name in enumerate(sources)}
        self._masks[UNKNOWN] = 1 << (len(self.names) - 1)
        self._sources = (1 << len(self.names) - 1) - (1 << len(cards))
        contents = [self._vertices(card, card in open) for card in cards]
        for number, vertices in enumerate(contents):
            if cards[number].kind != "branch":
                self._masks.update(dict.fromkeys(vertices, 1 << number))
        self._inputs = [self._gather(cards[number], vertices, 1 << number) for number, vertices in enumerate(contents)]
        self._all = [self._flagging(inputs) for inputs in self._inputs]
        self.found: dict[tuple[str, str], str] = {}
        self._choose()
        self._add_loose_ends()

    def _vertices(self, card: Item, open: bool) -> list[str]:
        if card.kind == "branch":
            return [card.node.judgment] if card.node and card.node.judgment else []
        if open:
            return [card.judgment] if card.judgment else []
        return self._outline.judgments[card.first : card.last]

    def _gather(self, card: Item, vertices: list[str], own: int) -> dict[str, int]:
        inputs = dict.fromkeys(STYLES, 0)
        masks, edges = self._masks, self._outline.standing.edges
        for listed in (card.failed_edges(), *map(edges, vertices)):
            for on, role, _ in listed:
                mask = masks.get(on)
                inputs[role] |= self._open_junction(on) if mask is None else mask
        return {role: mask & ~own for role, mask in inputs.items()}

    def _open_junction(self, junction: str) -> int:
        masks, edges = self._masks, self._outline.standing.edges
        stack = [junction]
        while stack:
            inner = [on for on, role, _ in edges(stack[-1]) if role != "absent"] if stack[-1][0] == JUNCTION else []
            if waiting := [on for on in inner if on not in masks]:
                stack += waiting
                continue
            mask = 0
            for on in inner:
                mask |= masks[on]
            masks[stack.pop()] = mask
        return masks[junction]

    @staticmethod
    def _flagging(inputs: dict[str, int]) -> int:
        return inputs["cited"] | inputs["shown"] | inputs["control"] | inputs["assumed"]

    def _ancestors(self) -> tuple[list[int], list[int]]:
        """Of each card, and its rank. In the order they ended, so that a cycle cannot hide both of its edges."""
        found, ranks = [0] * len(self._cards), [0] * len(self.names)
        for number in sorted(range(len(found)), key=lambda n: (self._cards[n].last, -self._cards[n].first)):
            mask = self._all[number]
            for ground in _bits(mask & ((1 << len(found)) - 1)):
                mask |= found[ground]
                ranks[number] = max(ranks[number], ranks[ground] + 1)
            found[number] = mask
        return found, ranks

    def _choose(self) -> None:
        cards, (ancestors, ranks) = self._cards, self._ancestors()
        only_cards = (1 << len(cards)) - 1
        branches: list[int] = []
        for number, inputs in enumerate(self._inputs):
            passed = implied = 0
            for ground in _bits((self._all[number] | inputs["via"]) & only_cards):
                if not ancestors[ground] >> number & 1:
                    implied |= ancestors[ground]
                    if cards[ground].kind in ("find", "flow") or inputs["via"] >> ground & 1:
                        passed |= ancestors[ground] & self._sources
            if cards[number].kind == "function":  # what it returns rests on all that it saw on the way
                passed = implied
            taken = 0
            for role in STYLES[:5]:
                mask = inputs[role] & ~taken & ~(passed if role in ("cited", "shown") else implied)
                taken |= inputs[role]
                for ground in _bits(mask):
                    if implied >> ground & 1 and ranks[number] - ranks[ground] > LONGEST_LINE:
                        continue
                    if role == "control" and cards[number].kind != "branch":
                        ground = self._branch(branches, ground, cards[number])
                    self.found[self.names[ground], self.names[number]] = "shown" if role == "via" else role
            if cards[number].kind == "branch":
                branches.append(number)

    def _branch(self, branches: list[int], ground: int, card: Item) -> int:
        """A step under an `if` depends on the condition's grounds. The line is drawn from the `if`."""
        above = {*card.ancestors()} if branches else set()
        return next(
            (n for n in reversed(branches) if self._all[n] >> ground & 1 and self._cards[n].parent in above), ground
        )

    def _add_loose_ends(self) -> None:
        """Faint lines for what would otherwise float: a source only searched, a step without a result, a verdict."""
        outline, linked = self._outline, {tail for tail, _ in self.found}
        for number, inputs in enumerate(self._inputs):
            for ground in _bits((inputs["absent"] | inputs["range"]) & self._sources):
                if self.names[ground] not in linked:
                    linked.add(self.names[ground])
                    self.found[self.names[ground], self.names[number]] = "range"
        for number, (before, card) in enumerate(pairwise(self._cards), 1):
            unfinished = card.node and not card.node.judgment and card.first == card.last and not self._all[number]
            if unfinished and card.parent and card.parent.kind != "par" and card.parent in [*before.ancestors()]:
                self.found.setdefault((before.id, card.id), "order")
        standing = outline.standing
        pairs = [(id, human) for human, subjects in standing.spoken_of.items() for id in subjects]
        pairs += [(on, id) for id, grounds in standing.alternatives.items() for ground in grounds for on in ground.on]
        for pair in pairs:
            tail, head = (self.names[mask.bit_length() - 1] if (mask := self._masks.get(id)) else "" for id in pair)
            if tail and head and tail != head and (head, tail) not in self.found:
                self.found.setdefault((tail, head), "verdict")
