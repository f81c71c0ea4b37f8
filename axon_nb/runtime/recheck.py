"""When a source is revised or restored, repeat the `Find`s that searched it.

Where the picks and their context read the same, the judgments that knew the source only through them move on to its
new version, with their ids, status and acceptances. No model is asked, and no tool is called.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from axon_nb.errors import ModelError
from axon_nb.evidence.context import context_of
from axon_nb.lineage.graph import is_junction, is_source
from axon_nb.lineage.slot import Slot
from axon_nb.records import SOURCE, Edge, Passage, text_of
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.identity import likeness
from axon_nb.runtime.record.rulings import quotations, relocated
from axon_nb.storage.payloads import NodeDetail
from axon_nb.storage.rows import Cite, JudgmentRow, Row
from axon_nb.values import codec
from axon_nb.values.traced import CITED, RANGE, SHOWN, VIA, Traced

ATTEMPTS = 3


class Move(NamedTuple):
    """Where a passage that reads the same now stands."""

    old: Passage
    new: Passage


def recheck(engine: Engine, names: Iterable[str]) -> None:
    """Until this has run, all that rests on the old versions needs review. So failing to run it only flags more."""
    ledger, names = engine.ledger, list(names)
    if engine.reports:
        engine.reports.hear(names)
    for _ in range(ATTEMPTS):
        state = ledger.state
        changed = [name for name in names if name in state.touched and name not in state.withdrawn]
        if not changed:
            return
        before = state.changes
        try:
            # Outside the store's lock, because a long source takes a while to index.
            rows = _Recheck(engine).events(changed)
        except ModelError:  # Find's model is not to be had
            return
        if not rows:
            return
        with ledger.exclusive():
            if ledger.state.changes == before:
                ledger.append(rows)
                return


def _as_shown(picks: Sequence[Passage], detail: NodeDetail) -> list[object]:
    """All that a step can be shown of them."""
    each: list[object] = [(pick.evidence.name, text_of(pick), prompts.in_context(pick)) for pick in picks]
    return [*each, *prompts.excerpt(picks)] if detail.get("in_order") else each


class _Recheck:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._ledger, self._standing = engine, engine.ledger, engine.ledger.standing
        self._cleared: dict[str, set[str]] = {}  # judgment -> the sources, as `@name`, that no longer flag it
        self._moves: dict[tuple[str, int], list[Move]] = {}  # by the old version
        self._turns: dict[str, str] = {}  # the same moves, as loop elements are named

    def events(self, names: Iterable[str]) -> list[Row]:
        for name in names:
            self._clear(name)
        # What follows from them has inherited their citations, and may hold their passages.
        seeds = [(id, id) for id in self._cleared]
        followers = self._standing.walk(seeds) if self._moves else {}
        ids = [id for id in {**self._cleared, **followers} if not is_junction(id)]
        return [event for row in self._ledger.judgments(ids) if (event := self._moved_on(row))]

    def _clear(self, name: str) -> None:
        standing = self._standing
        hit = {id: None for id, _ in standing.hits(name, off=False) if standing.placed(id) or self._is_live(id)}
        self._ledger.judgments([id for id in hit if not is_junction(id)])
        # A Find comes before what it picked for, so that one which has changed spares a look at the rest.
        stuck: set[str] = set()
        for id in hit:
            if id not in stuck and not self._reads_the_same(id, name):
                self._spread(id, stuck)
        for id in hit.keys() - stuck:
            self._cleared.setdefault(id, set()).add(SOURCE + name)

    def _is_live(self, id: str) -> bool:
        return is_junction(id) or self._standing.live(id)

    def _spread(self, id: str, stuck: set[str]) -> None:
        """Unlike a flag, this also passes from a list to its elements: their own edges say nothing of their text."""
        standing, queue = self._standing, [id]
        stuck.add(id)
        for vertex in queue:
            for dependent, role, version in standing.graph.dependents[vertex]:
                if dependent in stuck or not (standing.placed(dependent) or self._is_live(dependent)):
                    continue
                if role != VIA or standing.in_force(dependent, Edge(vertex, role, version)):
                    stuck.add(dependent)
                    queue.append(dependent)

    def _reads_the_same(self, id: str, name: str) -> bool:
        if is_junction(id):
            return False
        word = self._standing.state.verdicts.on(id)
        details = self._details_of(id) or [d for subject in word.subjects or () for d in self._details_of(subject)]
        # Without `whole`, nothing says that it read only a part.
        if not details or any(name in detail.get("whole", [name]) for detail in details):
            return False
        row = self._ledger.judgment(id)
        if word.link and word.link.used and (verdict := word.linked):
            if any(source == name for source, _ in verdict.data.get("unquoted", ())):
                return False
            if not all(relocated(self._ledger, cite) for cite in quotations(row)):
                return False
        return "query" not in details[0] or self._picks_the_same(row, details[0], name)

    def _details_of(self, id: str) -> list[NodeDetail]:
        runs = self._standing.state.active.intersection(self._ledger.graph.runs[id])
        return [node.detail for run in runs if (node := self._engine.reader.made_in(run).get(id))]

    def _picks_the_same(self, row: JudgmentRow, detail: NodeDetail, name: str) -> bool:
        ledger = self._ledger
        # This source's are as they were shown, even where another Find's context has moved their words on.
        picks = [self._passage(cite if cite.source == name else self._moved(cite)) for cite in row.citations]
        picked = any(pick.evidence.name == name for pick in picks)
        # Python may have looked at where a passage stands, and not only at what it says.
        if "k" not in detail or (picked and detail.get("from_python")):
            return False
        over = ledger.evidence(name).passages
        if picked:  # its passages may score otherwise now, and fall behind some that were not picked
            searched = {(e.on[1:], e.version) for e in self._edges(row.id) if e.role in (CITED, SHOWN, RANGE)}
            for other, version in searched:
                if version and other != name:
                    over += ledger.evidence(other, version).passages
        else:  # a passage's score depends on its own source alone
            over += picks
        again = self._engine.resources.finder.find(detail["query"], over, detail["k"], detail.get("floor"))
        if _as_shown(again, detail) != _as_shown(picks, detail):
            return False
        for old, new in zip(picks, again, strict=True):
            if old.evidence.name == name:
                moves = map(Move, [old, *context_of(old)], [new, *context_of(new)])
                self._moves.setdefault((name, old.evidence.version), []).extend(moves)
                self._turns[Traced(old).identity()] = Traced(new).identity()
        return True

    def _passage(self, cite: Cite) -> Passage:
        return Passage(self._ledger.evidence(cite.source, cite.version), cite.start, cite.end)

    def _edges(self, id: str) -> list[Edge]:
        versions, cleared = self._standing.state.versions, self._cleared.get(id, ())
        edges = self._standing.edges(id)
        return sorted(
            {e._replace(version=versions[e.on[1:]]) if e.on in cleared and is_source(e.on) else e for e in edges}
        )

    def _moved(self, cite: Cite) -> Cite:
        for old, new in self._moves.get((cite.source, cite.version), ()):
            if old.start <= cite.start and cite.end <= old.end:
                shift = new.start - old.start
                return cite._replace(version=new.evidence.version, start=cite.start + shift, end=cite.end + shift)
        return cite

    def _moved_on(self, row: JudgmentRow) -> Row | None:
        ledger, cleared = self._ledger, self._cleared.get(row.id, ())
        cites = [self._moved(cite) for cite in row.citations]
        for n, cite in enumerate(cites):
            if SOURCE + cite.source in cleared:  # a person's quotation need not be among the picks
                cites[n] = relocated(ledger, cite) or cite
        value = ledger.value(row)
        for passage in set(codec.quoted(codec.decode(value, ledger.evidence))) if '"$passage"' in value else ():
            for old, new in self._moves.get((passage.evidence.name, passage.evidence.version), ()):
                value = value.replace(codec.encode(old), codec.encode(new))
        moved = row._replace(slot=self._moved_slot(row.slot), edges=self._edges(row.id), citations=cites)
        restated = (moved.slot, cites, value) != (row.slot, list(row.citations), ledger.value(row))
        if not (cleared or restated):
            return None
        event = ledger.event("regrounded", row.id, edges=moved.edges, alias=likeness(moved, value))
        if restated:
            event.data.update({"slot": moved.slot, "citations": cites})
            if '"$passage"' in value:
                event.data["value"] = value
        return event

    def _moved_slot(self, slot: str) -> str:
        """A turn over a passage is named after where that starts."""
        return str(Slot.of(slot, self._standing.state.versions).with_turns(self._turns))
