"""What a value from Python rests on, in the form that is stored with a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from axon_nb.dataflow.exact import Grounds, Position, members_of
from axon_nb.dataflow.feeds import ASSUMED, CUT, GUESSED, LEFT, PRESENT, READ, UNKNOWN, VERSION, Event, Slice
from axon_nb.lineage.explain import sources_under
from axon_nb.lineage.graph import UNKNOWN as UNTRACKED
from axon_nb.lineage.graph import is_junction, is_source
from axon_nb.records import Status, text_of
from axon_nb.runtime.python.grounds import Ground, Within, recognised, telling_texts
from axon_nb.runtime.record import made
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin
from axon_nb.values import codec


def origin_of(ledger: Ledger, grounds: Grounds, value: Any = None, excluded: Callable[[], set[str]] = set) -> Origin:
    """`excluded` holds the judgments that must not become grounds on a guess."""
    if not (grounds.things or grounds.rest):
        return Origin()
    found, guesses = _Collected(ledger), _Collected(ledger)
    for position, (event, part) in grounds.things.items():
        found.add_thing(position, event, part)
    slices: list[Slice] = [strand.what for strand in grounds.rest if type(strand.what) is Slice]
    for log, start, end, trust, where in sorted(slices, key=lambda one: one.log.events[0].time):
        for event in log.events[start:end]:
            if trust == GUESSED:
                guesses.add(event)
            elif trust == ASSUMED:
                found.assume(event, excluded)
            elif trust == PRESENT and event.value is not UNKNOWN and getattr(event.ground, "judgment", None):
                found.present[event.ground.judgment] = None
            else:
                found.add(event, where if trust == LEFT else "")
                if where == VERSION:
                    found.add_versions(event)
    found.guess(guesses, value)
    if grounds.rest >= READ:
        found.sources |= {(source.name, source.version): None for source in recognised(ledger, value)}
    origin = found.origin()
    # One result for each source of a list, which may then lose both.
    positions = [position for position, *_ in (*found.things, *found.texts)]
    is_whole = type(value) in (list, dict) and [len(position) for position in positions] == [1] * len(value)
    if is_whole and positions and "listed" in origin and not grounds.rest >= CUT:
        origin["gathered"] = True
    return origin


class _Collected:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.judgments: dict[str, Event | None] = {}
        self.sources: dict[tuple[str, int], None] = {}
        self.things: list[Any] = []
        self.texts: list[Any] = []
        self.present: dict[str, None] = {}
        self._listed: set[str] = set()
        self._guessed: list[tuple[str, int]] = []
        self._left: dict[str, None] = {}
        self._unknown = False

    def _stands(self, ground: Ground) -> bool:
        ledger = self._ledger
        if ground.judgment:
            return ground.judgment in ledger.graph and ledger.standing.status(ground.judgment) == Status.CURRENT
        return ground.source is None or ledger.state.stands(*ground.source)

    def _grounds(self, ground: Ground | Within) -> list[Ground]:
        """One for each judgment and each source's text."""
        found, queue = [], list(ground.edges)
        for on, _, version in queue:
            if on == UNTRACKED:
                self._unknown = True
            elif is_junction(on):
                queue += self._ledger.graph.grounds[on]
            elif not is_source(on) or version:
                found.append(Ground(source=(on[1:], abs(version))) if is_source(on) else Ground(on))
        if isinstance(ground, Within):  # of a run that has ended, by way of a closure
            return found
        self._listed |= {key[1:] for key in ground.listed if is_source(key)}
        return [*found, ground, *(Ground(key) for key in ground.listed if not is_source(key))]

    def _add(self, ground: Ground, event: Event) -> None:
        if ground.judgment and ground.judgment in self._ledger.graph:
            self.judgments[ground.judgment] = event
        elif ground.source and ground.source in self._ledger.sources:
            self.sources[ground.source] = None
            for on, _, _ in made.edges_of(self._ledger, [made.subject_of(*ground.source)]):
                self._add(Ground(on), event)

    def add(self, event: Event, where: str = "") -> None:
        for ground in self._grounds(event.ground):
            self._add(ground, event)
            if where and not self._stands(ground):
                self._left[where] = None

    def add_versions(self, event: Event) -> None:
        versions = self._ledger.state.versions
        for name in [key[1:] for key in event.ground.listed if is_source(key) and key[1:] in versions]:
            self._add(Ground(source=(name, versions[name])), event)

    def assume(self, event: Event, excluded: Callable[[], set[str]]) -> None:
        """One that has fallen would flag it for good, on a mere guess. Then nothing can be promised instead."""
        for ground in self._grounds(event.ground):
            if ground.judgment and ground.judgment in excluded():
                continue
            if self._stands(ground):
                self._add(ground, event)
            else:
                self._unknown = True

    def guess(self, guesses: _Collected, value: Any) -> None:
        """Their sources count while they stand. A result from a withdrawn one counts if its words are in the value."""
        ledger, state = self._ledger, self._ledger.state
        names = {*sources_under(ledger.standing, guesses.judgments), *(name for name, _ in guesses.sources)}
        self._guessed = [(name, state.versions[name]) for name in sorted(names - state.withdrawn.keys())]
        if guesses.judgments and state.withdrawn:
            texts = "\0".join(leaf for leaf in codec.leaves(value) if isinstance(leaf, str))
            own = {leaf for event in self.judgments.values() for leaf in _words(event)}
            for id in guesses.judgments.keys() & ledger.standing.tainted:
                if any(words in texts for words in _words(guesses.judgments[id]) - own):
                    self.judgments[id] = None

    def add_thing(self, position: Position, event: Event, part: Position) -> None:
        ground, ledger = event.ground, self._ledger
        is_judgment = isinstance(ground, Ground) and (ground.judgment or "") in ledger.graph
        if is_judgment and self._is_as_recorded(event, part):
            self.things.append((position, ground.judgment, part))
        elif (
            isinstance(ground, Ground)
            and ground.source
            and not ledger.state.made.get(made.subject_of(*ground.source))
            and event.value is text_of(ledger.evidence(*ground.source))
        ):
            self.texts.append((position, *ground.source))
        else:
            self.add(event)

    def _is_as_recorded(self, event: Event, part: Position) -> bool:
        stored = self._ledger.value(self._ledger.judgment(event.ground.judgment))
        return codec.encode(event.value) == stored and (not part or members_of(event.value) is not None)

    def origin(self) -> Origin:
        state, ledger = self._ledger.state, self._ledger
        listed, own = sorted(self._listed & state.versions.keys()), {id for _, id, _ in self.things}
        origin = {
            "things": self.things,
            "texts": self.texts,
            "judgments": [(id, ()) for id in self.judgments],
            "sources": list(self.sources),
            "present": [id for id in self.present if id in ledger.graph and id not in own],
            "listed": [name for name in listed if name not in state.withdrawn],
            "absent": [name for name in listed if name in state.withdrawn],
            "guessed": self._guessed,
            "left": list(self._left),
            "unknown": self._unknown,
        }
        return cast(Origin, {key: found for key, found in origin.items() if found})


def _words(event: Event | None) -> set[str]:
    return telling_texts(event and event.value)
