"""Python outside any recorded call: a notebook's cells, or a script."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from axon_nb import ambient
from axon_nb.dataflow import notebook
from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.exact import Grounds
from axon_nb.dataflow.feeds import UNKNOWN, Event, Feed
from axon_nb.dataflow.outside import Cell
from axon_nb.dataflow.stack import OUR_FOLDER, is_library
from axon_nb.lineage.graph import UNKNOWN as UNTRACKED
from axon_nb.records import Edge, Evidence, Passage, Role, text_of
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python import grounds as kinds
from axon_nb.runtime.python.frames import running
from axon_nb.runtime.python.grounds import Ground, Listings, every_source
from axon_nb.runtime.python.origins import origin_of
from axon_nb.runtime.python.repeats import Repeats
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin
from axon_nb.store import Store
from axon_nb.values.traced import Traced


class Kept(NamedTuple):
    """What a repair needs of a call, and only this process has."""

    function: Function | None
    values: dict[str, Any]
    states: dict[str, str]  # of the values that the store cannot hold, before the call


class World(notebook.World):
    """The sessions on one store share it, since a variable outlives the session that filled it."""

    own_kind = staticmethod(kinds.own_kind)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self.ledger, self._listings = ledger, Listings()

    def listing(self, value: Any) -> Feed:
        return self._listings.of(self.ledger, value)

    def epoch(self) -> int:
        return self.ledger.state.changes

    def cell_ended(self, cell: Cell, began: int) -> None:
        for engine in list(ambient.opened):
            if engine.python.world is self and not cell.failed:
                engine.python.repeats.cell_ended(cell.digests, began)


_worlds: WeakValueDictionary[str, World] = WeakValueDictionary()
_reopened: deque[World] = deque(maxlen=2)  # those of the last stores on disk


def _is_a_models(caller: Caller) -> bool:
    """What a model of the user's reads, it was shown. That is on record already."""
    above = (level.frames[-1].f_back for level in caller.levels)
    return any(frame and frame.f_code.co_filename.startswith(f"{OUR_FOLDER}models") for frame in above)


class TopLevel:
    def __init__(self, ledger: Ledger, notebook_name: str) -> None:
        self.ledger = ledger
        self.repeats = Repeats(ledger, notebook_name)
        self.kept: dict[str, Kept] = {}  # by run key
        self.launched: dict[str, str] = {}  # a digest of a call's name and arguments -> its latest run
        self.raised: dict[str, tuple[Cell, int, str]] = {}  # a run that may have ended a run of its cell, with advice
        self._has_read = False
        self._reading: tuple[FrameType, Caller] | None = None
        self.world = _worlds.get(ledger.address) or _worlds.setdefault(ledger.address, World(ledger))
        self.world.ledger = ledger
        if isinstance(ledger, Store) and self.world not in _reopened:
            _reopened.append(self.world)
        notebook.watch(self.world, [*_reopened, *(engine.python.world for engine in list(ambient.opened))])
        self.called("")  # a thread that begins later cannot see which script it works for

    @property
    def may_hold_results(self) -> bool:
        """Or a source's text. It cannot while sources are first added."""
        return bool(self.ledger.runs or self._has_read)

    def forget_values(self, keys: Sequence[str]) -> None:
        for key in keys:
            self.kept.pop(key, None)

    def called(self, name: str) -> Caller:
        return Caller(self.world, name)

    def read_judgment(self, judgment: str, value: Any) -> None:
        self.read("value", Ground(judgment), value)

    def read_evidence(self, what: Evidence | Passage) -> None:
        evidence = what if isinstance(what, Evidence) else what.evidence
        self.read("text", Ground(source=(evidence.name, evidence.version)), text_of(what))

    def read_store(self) -> None:
        """A query may return anything that the store holds."""
        edges, frame = every_source(self.ledger) | {Edge(UNTRACKED, Role.ASSUMED.value)}, running()
        if frame and frame.job.ledger is self.ledger:
            frame.see(Traced(None, edges))
            frame.body.called("sql").note(frame.body.event(Traced(None, edges)))
        else:
            self.read("sql", Ground(edges=edges))

    def read(self, name: str, ground: Ground, value: Any = UNKNOWN) -> None:
        # One call of ours, such as `grid.df()`, may read many thousands of cells.
        frame = sys._getframe(2)
        while frame.f_back and is_library(frame.f_back.f_code.co_filename):
            frame = frame.f_back
        last, caller = self._reading or (None, None)
        if not (caller and last is frame and caller.name == name):
            caller = self.called(name)
            self._reading = (frame, caller) if frame.f_code.co_filename.startswith(OUR_FOLDER) else None
        if caller.levels and not _is_a_models(caller):  # else it is we who read it, for a widget
            self._has_read = True
            caller.note(Event(ground, value))

    def origin_of(self, grounds: Grounds, value: Any = None, excluded: Callable[[], set[str]] = set) -> Origin:
        return origin_of(self.ledger, grounds, value, excluded)
