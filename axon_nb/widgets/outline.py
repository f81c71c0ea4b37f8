"""What one explorer covers, as a tree: its runs, what they rest on in other runs, and people's verdicts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from axon_nb.evidence.tracking import drift
from axon_nb.lineage.graph import JUNCTION
from axon_nb.lineage.standing import Standing
from axon_nb.records import SOURCE, Edge, Kind
from axon_nb.results.names import owner_of
from axon_nb.results.reader import StoreReader
from axon_nb.storage.rows import NodeRow
from axon_nb.widgets import protocol

WIDEST = 64  # a node with more children than this gets pages of them
MANY_RUNS = 24  # more are grouped by flow
VERDICT = "verdict"  # the kind of a confirmation or rejection, which shows on its subject's card and has none itself


class Item:
    """A node of a run, or a group that only the explorer makes. Its judgments are `outline.judgments[first:last]`."""

    __slots__ = ("children", "first", "id", "judgment", "kind", "last", "name", "node", "parent", "size")

    def __init__(self, id: str, kind: str, name: str, node: NodeRow | None = None) -> None:
        self.id, self.kind, self.name, self.node = id, kind, name, node
        self.parent: Item | None = None
        self.children: list[Item] = []
        self.judgment: str | None = None  # a judgment that several runs share belongs to the first
        self.first = self.last = 0
        self.size = 1  # the nodes in it

    def failed_edges(self) -> Sequence[Edge]:
        """What a step was given, if it failed and so has no judgment to say that."""
        return [Edge(*edge) for edge in self.node.detail.get("edges", ())] if self.node else ()

    def ancestors(self) -> Iterator[Item]:
        item = self.parent
        while item and item.parent:
            yield item
            item = item.parent


class Outline:
    """Make it, and read it, under the ledger's lock."""

    def __init__(
        self, reader: StoreReader, runs: Sequence[str] | None, *, text: bool = True, joined: Mapping[str, str] = {}
    ) -> None:
        """`runs` is None for the whole store. Without `text`, nothing is shown that could quote a source.

        `joined` are sources that are in doubt although their own files are as they were.
        """
        self._joined = joined
        ledger = reader.ledger
        self.reader, self.ledger, self.text = reader if text else reader.without_text(), ledger, text
        self.standing = ledger.standing
        self.whole = runs is None
        self.runs = sorted(ledger.state.active if runs is None else runs, key=lambda id: ledger.runs[id].started)
        self.root = Item("", "root", "")
        self.items: dict[str, Item] = {}
        self.homes: dict[str, Item] = {}  # by judgment or junction
        self.sharers: list[Item] = []  # nodes whose judgment has its home in another, as in a fork
        self.failed: Item | None = None
        self._failures: list[Item] = []
        self._add(ledger.nodes(*self.runs))
        self._own = len(self.homes)
        self.vertices, reached = self._closure()
        self.verdicts: list[Item] = []  # they stand outside the tree, and count as no judgments
        self._add_outsiders()
        self.sources, self.standing = self._on_disk(reached)
        self._group_runs()
        self.judgments: list[str] = []
        self._number()
        self.judgments += [item.id for item in self.verdicts]
        self.places = {id: place for place, id in enumerate(self.judgments)}

    def _on_disk(self, reached: set[str]) -> tuple[list[str], Standing]:
        """Its sources, and the statuses with their files as they are."""
        versions = self.ledger.state.versions
        named = versions.keys() if self.whole else reached | self._arguments()
        sources = [name for name in versions if name in named]
        return sources, self.ledger.standing.with_drift({**self._joined, **drift(self.ledger, sources)})

    def covers(self, vertex: str) -> bool:
        return vertex in self.homes

    def knows(self, id: str) -> bool:
        """Whether it can be selected."""
        return self.find(id) is not None

    def _add(self, nodes: Sequence[NodeRow]) -> None:
        items, homes, root = self.items, self.homes, self.root
        for node in nodes:
            if node.id in items:
                continue
            item = items[node.id] = Item(node.id, node.kind, node.name, node)
            item.parent = parent = items.get(node.parent or "", root)
            parent.children.append(item)
            if (vertex := node.judgment) and vertex not in homes:
                homes[vertex] = item
                if vertex[0] != JUNCTION:
                    item.judgment = vertex
            elif vertex and vertex[0] != JUNCTION:
                self.sharers.append(item)
            if node.status == "error":
                self._failures.append(item)
                if node.detail.get("failed_here") and self.ledger.runs[node.run].error:
                    self.failed = item

    def _closure(self) -> tuple[list[str], set[str]]:
        """Every vertex that can decide a status here, and the sources that they touch."""
        standing, graph = self.standing, self.ledger.graph
        beside: dict[str, list[Edge]] = {}
        for human, subjects in standing.spoken_of.items():
            for subject in subjects if standing.live(human) else ():
                beside.setdefault(subject, []).append(Edge(human, ""))
        for judgment, grounds in standing.alternatives.items():
            for ground in grounds:
                others = [*ground.on, *(SOURCE + name for name, _ in ground.quotes)]
                beside.setdefault(judgment, []).extend(Edge(on, "") for on in others)
        queue = list(self.homes)
        seen, edges = set(queue), standing.edges
        for on in dict.fromkeys(on for item in self._failures for on, _, _ in item.failed_edges() if on not in seen):
            seen.add(on)
            if on in graph:
                queue.append(on)
        for vertex in queue:
            for on, _, _ in (*edges(vertex), *beside[vertex]) if vertex in beside else edges(vertex):
                if on not in seen:
                    seen.add(on)
                    if on in graph:
                        queue.append(on)
        return queue, {on[1:] for on in seen if on[0] == SOURCE}

    def _add_outsiders(self) -> None:
        ledger, state = self.ledger, self.ledger.state
        by_run: dict[str, set[str]] = {}
        unplaced = []
        for vertex in self.vertices[self._own :]:
            if vertex[0] != JUNCTION:
                runs = ledger.graph.runs[vertex]
                counted = [run for run in runs if run in state.active] or [r for r in runs if r in state.successor]
                if counted:
                    by_run.setdefault(counted[-1], set()).add(vertex)
                else:
                    unplaced.append(vertex)
        own, vertices = len(self.root.children), set(self.vertices if by_run else ())
        for run in sorted(by_run, key=lambda id: ledger.runs[id].started):
            nodes, needed = ledger.nodes(run), set[str | None]()
            for node in reversed(nodes):
                if node.judgment in by_run[run] or node.id in needed:
                    needed.update((node.id, node.parent))
            # A caller is drawn as a frame only, since what its own judgment rests on is not here.
            self._add([n if n.judgment in vertices else n._replace(judgment=None) for n in nodes if n.id in needed])
        self.root.children = self.root.children[own:] + self.root.children[:own]
        corrections = {word.correction for _, word in state.verdicts}
        for row in ledger.judgments(unplaced):
            subject = next(
                (self.homes[id] for id in state.verdicts.with_subjects(row.id)[1:] if id in self.homes), None
            )
            kind = VERDICT if subject and row.id not in corrections else "person"
            item = self.items[row.id] = self.homes[row.id] = Item(row.id, kind, row.step)
            item.judgment = row.id
            if kind == VERDICT:
                self.verdicts.append(item)
                continue
            item.parent = parent = (subject and subject.parent) or self.root
            parent.children.insert(parent.children.index(subject) + 1 if subject else len(parent.children), item)

    def _arguments(self) -> set[str]:
        """The sources that the runs were given, even if no step has looked at them yet."""
        names: set[str] = set()

        def note(data: dict[str, Any]) -> None:
            names.update(data[tag] for tag in ("$evidence", "$passage") if isinstance(data.get(tag), str))

        searched = self.ledger.state.reports.searched
        for report in {self.ledger.runs[run].flow for run in self.runs if self.ledger.runs[run].kind == "sentence"}:
            names.update(searched[report].data["rows"])
        for run in self.runs:
            json.loads(self.ledger.unpiece(self.ledger.runs[run].arguments) or "null", object_hook=note)
        return names

    def _group_runs(self) -> None:
        if len(self.root.children) <= MANY_RUNS:
            return
        by_flow: dict[str, list[Item]] = {}
        for item in self.root.children:
            by_flow.setdefault(item.name, []).append(item)
        if len(by_flow) > 1:
            self.root.children = [
                self._wrap(self.root, f"runs:{number}", "runs", name, items) if len(items) > 1 else items[0]
                for number, (name, items) in enumerate(by_flow.items())
            ]

    def _wrap(self, parent: Item, id: str, kind: str, name: str, children: list[Item]) -> Item:
        group = self.items[id] = Item(id, kind, name)
        group.parent, group.children = parent, children
        for child in children:
            child.parent = group
        return group

    def _page(self, item: Item) -> None:
        children = item.children
        noun = "Turns" if item.kind == "loop" else "Runs" if item.kind in ("root", "runs") else "Steps"

        def pages(parent: Item, start: int, end: int) -> list[Item]:
            if end - start <= WIDEST:
                for child in children[start:end]:
                    child.parent = parent
                return children[start:end]
            sizes = (step * 10**power for power in range(1, 9) for step in (2, 5, 10))
            size = next(size for size in sizes if end - start <= size * 12)
            made = []
            for first in range(start, end, size):
                last = min(first + size, end)
                page = self._wrap(parent, f"{item.id}:{first}:{size}", "page", f"{noun} {first + 1:,}–{last:,}", [])
                page.children = pages(page, first, last)
                made.append(page)
            return made

        item.children = pages(item, 0, len(children))

    def _number(self) -> None:
        """List the judgments depth first, a group's own last, so that every item holds a slice of them."""
        judgments, nodes = self.judgments, 0
        stack = [(self.root, False)]
        while stack:
            item, leaving = stack.pop()
            if not leaving:
                item.first, item.size = len(judgments), nodes
                if item.children:
                    if len(item.children) > WIDEST:
                        self._page(item)
                    stack.append((item, True))
                    stack += [(child, False) for child in reversed(item.children)]
                    continue
            if item.judgment:
                judgments.append(item.judgment)
            if item.node:
                nodes += 1
            item.last, item.size = len(judgments), nodes - item.size

    @cached_property
    def live(self) -> int:
        """How many of the judgments are not superseded."""
        state, placed = self.ledger.state, self.ledger.state.active.issuperset(self.runs)
        doubtful = {*self.vertices[self._own :], *state.verdicts.corrected} if placed else self.judgments
        return len(self.judgments) - sum(id in self.places and not self.standing.live(id) for id in doubtful)

    @cached_property
    def haystack(self) -> list[str]:
        """For each judgment, the text that a search looks in."""
        ledger = self.ledger
        return [f"{row.id} {row.slot} {row.step} {row.value or ''}".lower() for row in ledger.judgments(self.judgments)]

    def word_on(self, judgment: str) -> protocol.Word | None:
        verdicts = self.ledger.state.verdicts
        if verdicts.on(judgment).rejection:
            return "rejected"
        if self.ledger.judgment(judgment).kind == Kind.HUMAN:
            return "set"
        seconds = (on for ground in verdicts.on(judgment).grounds for on in ground.on)
        confirmed = any(judgment in (verdicts.on(on).subjects or ()) and self.standing.live(on) for on in seconds)
        return "confirmed" if confirmed else None

    def find(self, id: str) -> Item | None:
        """By a node's id or a judgment's."""
        return self.items.get(id) or self.homes.get(id)

    def key(self, item: Item) -> str:
        """The same for an item and its counterpart after a repair, so that it stays folded or open."""
        if item.node:
            return f"{self.ledger.runs[item.node.run].key} {item.node.slot}"
        owner, _, page = item.id.partition(":")
        return f"{self.key(self.items[owner])} {page}" if page and owner in self.items else item.id


class Glimpse(Outline):
    """In the place of a grid's outline, which takes too long to make at each change. It holds one judgment, or none."""

    def __init__(
        self, reader: StoreReader, grid: str, sources: list[str], standing: Standing, id: str | None = None
    ) -> None:
        self._grid, self._id, self._known = grid, id, (sources, standing)
        super().__init__(reader, ())

    def _closure(self) -> tuple[list[str], set[str]]:
        return [self._id] if self._id and self._id in self.ledger.graph else [], set()

    def _on_disk(self, reached: set[str]) -> tuple[list[str], Standing]:
        return self._known

    def covers(self, vertex: str) -> bool:
        ledger, state = self.ledger, self.ledger.state
        runs = (run for id in state.verdicts.with_subjects(vertex) for run in ledger.graph.runs[id])
        return any(run in state.active and owner_of(ledger.runs[run]) == self._grid for run in runs)

    def knows(self, id: str) -> bool:
        return id in self.ledger.graph and (self.covers(id) or self.standing.live(id))

    def at(self, id: str) -> Glimpse:
        return Glimpse(self.reader, self._grid, *self._known, id)
