"""The record in memory, indexed. On its own it is a store that lasts as long as the process."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from axon_nb.errors import StoreError
from axon_nb.lineage.events import Event, EventData, EventKind
from axon_nb.lineage.graph import Archive, Graph
from axon_nb.lineage.standing import Standing
from axon_nb.lineage.state import UNORDERED, State
from axon_nb.records import Edge, Evidence, Outcome, Passage, digest, text_of
from axon_nb.storage.rows import LARGE, Cite, JudgmentRow, NodeRow, ReplyRow, Row, RunRow, SourceRow, TextRow, replaces
from axon_nb.storage.supposition import Supposition, supposed

RUNNING = Outcome.RUNNING.value


def new_id() -> str:
    return os.urandom(6).hex()


def moment(micros: int) -> datetime:
    return datetime.fromtimestamp(micros / 1e6, UTC)


class UnknownRun(StoreError, KeyError):
    __str__ = StoreError.__str__


class _Runs(dict[str, RunRow]):
    def __missing__(self, id: str) -> RunRow:
        raise UnknownRun(f"The store holds no run {id!r}. It may have been pruned.")


class Ledger:
    home = Path("/")  # stored paths are relative to it
    cache_folder: Path | None = None

    def __init__(self) -> None:
        self.writer = new_id()
        self.lock = threading.RLock()
        self.listeners: list[Callable[[Sequence[Row]], None]] = []
        self.on_purge: list[Callable[[Evidence], None]] = []  # told each version, just before its text is erased
        self.stamp = 0  # grows with every change
        self.on_read: Callable[[Evidence | Passage], None] | None = None  # told when Python reads a text
        self._evidence: dict[tuple[str, int], Evidence] = {}
        self._clock = 0
        self._reset(None)

    def _reset(self, archive: Archive | None) -> None:
        self.graph = Graph(archive)
        self._state = State()
        self.events: dict[str, Event] = {}
        self.runs: dict[str, RunRow] = _Runs()
        self.runs_by_key: dict[str, list[str]] = {}
        self.unfinished: set[str] = set()
        self._unfinished_by: dict[str, set[str]] = {}  # the same, by writer
        self.sources: dict[tuple[str, int], SourceRow] = {}
        self.imported: set[str] = set()
        self._texts: dict[str, str] = {}
        self._judgments: dict[str, JudgmentRow] = {}
        self._replies: dict[str, ReplyRow] = {}
        self._newest: dict[str, tuple[int, str]] = {}  # request key -> time and id of its newest reusable reply
        self._nodes: dict[str, dict[str, NodeRow]] = {}
        self._standing: Standing | None = None
        self._last_event = 0
        self.stamp += 1

    # What a store on disk overrides.

    def _record(self, rows: Sequence[Row], durable: bool) -> None:
        try:
            self._take(rows)
        except BaseException:
            self._take_again(rows)
            raise

    def _recall(self, table: str, keys: Sequence[str]) -> None:
        """Bring rows that are not in memory into it."""

    @property
    def address(self) -> str:
        """Tells this store from every other."""
        return self.writer

    def sync(self) -> None:
        """Take in what other kernels have recorded."""

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Check and then write, with no other writer of events in between."""
        with self.lock:
            yield

    def settle(self) -> None:
        """A quiet moment: bring the file up to date, if that is due."""

    def close(self) -> None:
        pass

    # Writing

    def now(self) -> int:
        """The time, but always after everything seen so far, even if the clock is set back."""
        now = time.time_ns() // 1000
        self._clock = now = now if now > self._clock else self._clock + 1
        return now

    def event(self, kind: EventKind, subject: str, reason: str = "", /, **data: Unpack[EventData]) -> Event:
        return Event(new_id(), self.now(), kind, subject, reason, data)

    def keep(self, text: str, rows: list[Row]) -> str:
        """The id of a text in `texts`; adds the row to `rows` if it is new."""
        id = digest(text)
        if id not in self._texts:
            rows.append(TextRow(id, text))
        return id

    def piece(self, text: str, rows: list[Row]) -> str:
        return "=" + text if len(text) < LARGE else "#" + self.keep(text, rows)

    def append(self, rows: Sequence[Row], *, durable: bool = False) -> None:
        """Record all of the rows or none. `durable` also waits for the disk."""
        with self.lock:
            self._record(rows, durable)
        if self.listeners:
            self._tell(rows)
        if durable:
            self._made_durable(rows)

    def _made_durable(self, rows: Sequence[Row]) -> None:
        pass

    def _tell(self, rows: Sequence[Row]) -> None:
        for listener in tuple(self.listeners):
            listener(rows)

    def _take(self, rows: Iterable[Row]) -> None:
        """Index rows. One may come twice, from a journal and from the file, and counts once."""
        replay = False
        for row in rows:
            if type(row) is NodeRow:
                self._cache_node(row)
                if row.judgment:
                    self.graph.place(row.judgment, row.run)
                if row.uses:
                    self.imported.update(row.uses)
            elif type(row) is JudgmentRow:
                if row.id not in self.graph:
                    self._judgments[row.id] = row
                    self.graph.add(row.id, row.edges)
            elif type(row) is ReplyRow:
                self._replies[row.id] = row
                if row.reusable:
                    self._offer(row.key, row.time, row.id)
            elif type(row) is TextRow:
                self._texts[row.id] = row.text
            elif type(row) is SourceRow:
                self.sources[row.name, row.version] = row
            elif type(row) is RunRow:
                self._take_run(row)
            elif type(row) is Event and row.id not in self.events:
                replay |= row.time <= self._last_event and row.kind not in UNORDERED
                self._take_event(row)
        if replay:
            self._state = State(self.history())
        self.stamp += 1
        self._standing = None

    def _take_again(self, rows: Sequence[Row]) -> None:
        """Finish a `_take` that an interrupt cut short anywhere."""
        for row in rows:
            if type(row) is JudgmentRow and self._judgments.get(row.id) is row:
                self.graph.add(row.id, row.edges)
            elif type(row) is Event:
                self._take_event(row)
        self._take(rows)
        if any(type(row) is Event for row in rows):
            self._state = State(self.history())

    def _drop_erased(self) -> None:
        """Empty the Evidence objects of purged sources in place, because a notebook still holds them."""
        for key, evidence in list(self._evidence.items()):
            row = self.sources.get(key)
            if row and row.text == digest(text_of(evidence)):
                continue
            if row and row.text == digest(""):
                for listener in self.on_purge:
                    listener(evidence)
                for field, empty in (("_text", ""), ("spans", ()), ("pages", ()), ("scanned", ()), ("path", None)):
                    object.__setattr__(evidence, field, empty)
            else:
                del self._evidence[key]

    def _cache_node(self, row: NodeRow) -> None:
        nodes = self._nodes.get(row.run) or self._nodes.setdefault(row.run, {})
        earlier = nodes.get(row.id)
        if earlier is None or replaces(row.status, earlier.status):
            nodes[row.id] = row

    def _offer(self, key: str, time: int, reply: str) -> None:
        if time > self._newest.get(key, (0, ""))[0]:
            self._newest[key] = (time, reply)

    def _take_run(self, row: RunRow) -> None:
        if row.id not in self.runs:
            same = self.runs_by_key.setdefault(row.key, [])
            if row.id not in same[-1:]:
                same.append(row.id)
        elif not replaces(row.status, self.runs[row.id].status):
            row = self.runs[row.id]
        self.runs[row.id] = row
        for ids in (self.unfinished, self._unfinished_by.setdefault(row.writer, set())):
            (ids.add if row.status == RUNNING else ids.discard)(row.id)
        if not self._unfinished_by[row.writer]:
            del self._unfinished_by[row.writer]

    def _take_event(self, event: Event) -> None:
        self.events[event.id] = event
        self._clock = max(self._clock, event.time)
        if event.kind not in UNORDERED:
            self._last_event = max(self._last_event, event.time)
        if event.kind == "regrounded":
            linked = self._state.regrounded.get(event.subject) or frozenset(self.graph.grounds[event.subject])
            edges = (Edge(*edge) for edge in event.data["edges"])
            self.graph.link(event.subject, [edge for edge in edges if edge not in linked])
        self._state.apply(event)
        if "name" in event.data and event.kind in ("added", "moved", "displaced"):
            for version in range(1, event.data["version"] + 1):
                if held := self._evidence.get((event.subject, version)):
                    object.__setattr__(held, "name", self._state.names.first(event.subject))

    # Reading

    def history(self) -> list[Event]:
        with self.lock:
            return sorted(self.events.values(), key=lambda event: (event.time, event.id))

    @contextmanager
    def supposing(self, events: Sequence[Event]) -> Iterator[None]:
        """Inside, `state` and `standing` are as if these events were recorded too."""
        outer = self._supposition()
        supposition = Supposition(self, [*outer.events, *events] if outer else events)
        token = supposed.set(supposition)
        try:
            yield
        finally:
            supposition.over = True
            supposed.reset(token)

    def _supposition(self) -> Supposition | None:
        found = supposed.get()
        return found if found and found.ledger is self and not found.over else None

    @property
    def state(self) -> State:
        # The first test spares every recorded step a call.
        return found.state if supposed.get() and (found := self._supposition()) else self._state

    @property
    def standing(self) -> Standing:
        return found.standing if (found := self._supposition()) else self.recorded

    @property
    def recorded(self) -> Standing:
        """The statuses, whatever is being supposed. Only these may be written down."""
        today = time.strftime("%Y-%m-%d")
        standing = self._standing
        if standing is None or standing.today != today:
            standing = self._standing = Standing(self.graph, self._state, tuple(self.imported), today)
        return standing

    def standing_at(self, micros: int) -> Standing:
        state = State(event for event in self.history() if event.time <= micros)
        return Standing(self.graph, state, tuple(self.imported), moment(micros).astimezone().date().isoformat())

    def _get(self, table: str, cache: dict[str, Any], id: str) -> Any:
        if id not in cache:
            self._recall(table, [id])
            if id not in cache:
                raise StoreError(f"The store holds no {id!r} among its {table}. It may have been pruned or purged.")
        return cache[id]

    def text(self, id: str) -> str:
        text: str = self._get("texts", self._texts, id)
        return text

    def texts(self, ids: Sequence[str]) -> list[str]:
        """Many in one visit to the file."""
        if missing := [id for id in ids if id not in self._texts]:
            self._recall("texts", missing)
        return [self.text(id) for id in ids]

    def unpiece(self, piece: str) -> str:
        return piece[1:] if piece[0] == "=" else self.text(piece[1:])

    def judgment(self, id: str) -> JudgmentRow:
        row: JudgmentRow = self._get("judgments", self._judgments, id)
        if moved := self._state.restated.get(id):
            row = row._replace(slot=moved["slot"], citations=[Cite(*cite) for cite in moved["citations"]])
            return row._replace(value=moved["value"], value_text=None) if "value" in moved else row
        return row

    def judgments(self, ids: Sequence[str]) -> list[JudgmentRow]:
        """Many rows in one visit to the file."""
        if missing := [id for id in ids if id not in self._judgments]:
            self._recall("judgments", missing)
        return [self.judgment(id) for id in ids]

    def judgments_asked(self, questions: Sequence[str]) -> list[JudgmentRow]:
        self._recall("questions", questions)
        wanted = set(questions)
        return [row for row in list(self._judgments.values()) if row.question in wanted]

    def value(self, row: JudgmentRow) -> str:
        """A judgment's value as JSON."""
        return self.text(row.value_text) if row.value_text else row.value or "null"

    def reply(self, id: str) -> ReplyRow:
        row: ReplyRow = self._get("replies", self._replies, id)
        return row

    def reusable(self, key: str) -> ReplyRow | None:
        newest = self._newest.get(key)
        return self.reply(newest[1]) if newest else None

    def prompt(self, reply: ReplyRow) -> str:
        return "".join(map(self.unpiece, reply.prompt))

    def nodes(self, *runs: str) -> list[NodeRow]:
        """The nodes of each run, in the order they started."""
        self._recall("nodes", runs)
        with self.lock:
            return [
                node for run in runs for node in sorted(self._nodes.get(run, {}).values(), key=lambda n: n.position)
            ]

    def fetch_sources(self, names: Iterable[str]) -> None:
        """Bring the texts of many sources into memory in one visit to the file."""
        ids = {self.sources[name, self.state.versions[name]].text for name in names}
        if missing := [id for id in ids if id not in self._texts]:
            self._recall("texts", missing)

    def evidence(self, name: str, version: int | None = None) -> Evidence:
        key = (name, version or self.state.versions[name])
        if key not in self._evidence:
            if key not in self.sources:
                raise StoreError(f"Version {key[1]} of {name!r} is not in this store.")
            row = self.sources[key]
            spans = tuple((start, end) for start, end in json.loads(row.spans))
            pages, scanned = tuple(json.loads(row.pages)), tuple(self.state.readings.get(key, {}).get("scanned", ()))
            name = self._state.names.first(name)
            text = self.text(row.text)
            self._evidence[key] = Evidence(name, key[1], text, spans, pages, row.path, self._note_read, scanned)
        return self._evidence[key]

    def _note_read(self, read: Evidence | Passage) -> None:
        if self.on_read:
            self.on_read(read)


class Scratch(Ledger):
    """Another ledger's evidence and nothing else of it, for a run that is not to be kept."""

    def __init__(self, real: Ledger) -> None:
        super().__init__()
        self._real = real
        about_sources = [event for event in real.history() if event.kind in ("added", "withdrawn", "restored")]
        self._take([*real.sources.values(), *about_sources])

    def evidence(self, name: str, version: int | None = None) -> Evidence:
        return self._real.evidence(name, version)
