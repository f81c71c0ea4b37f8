"""Live values: what `${ratio}`, `${ratio.low:.2f}` or `${trials[acme].fee}` stands for now."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids import definition as grids
from axon_nb.grids.grid import Grid
from axon_nb.grids.table import Snapshot
from axon_nb.records import Evidence, Outcome
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, Run, reader_of, value_of
from axon_nb.review.redo import successor
from axon_nb.values import codec

NO_VALUE = "[no value]"

_REFERENCE = re.compile(r"(?P<name>\w[\w-]*)(?P<path>(?:\.[\w-]+|\[[^\]]+\])*)(?::(?P<format>.*))?")
_STEP = re.compile(r"\.([\w-]+)|\[([^\]]+)\]")


class Given(TypedDict, total=False):
    """As the store keeps it: one of these."""

    judgment: str
    grid: str
    value: str  # JSON


class Value(NamedTuple):
    text: str
    judgment: str | None = None  # None for a plain value
    lack: str = ""  # why there is none


class Mistaken(AxonError):
    """The reference does not fit what it names."""


def name_in(reference: str) -> str:
    match = _REFERENCE.fullmatch(reference)
    return match["name"] if match else reference


def stored(reader: StoreReader, name: Any, value: Any) -> Given:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise AxonError(f"A value's name is one word, not {codec.describe(name)}.")
    value = value.result if isinstance(value, Run) else value
    if isinstance(value, Grid):
        return {"grid": grids.stored(reader.ledger, value.name).name}
    if isinstance(value, Judgment):
        if reader_of(value).ledger.address != reader.ledger.address:
            raise AxonError(f"The judgment given as {name} belongs to another store.")
        return {"judgment": value.id}
    if value is None:
        raise AxonError(f"{name} is None. If it is a grid's summary, update the grid first.")
    text = codec.encode(value)
    if codec.quoted(value) or codec.OPAQUE in text or '{"$judgment"' in text:
        hint = " A source goes into `over`." if isinstance(value, Evidence) else ""
        raise AxonError(f"{name} must be a judgment, a grid or a plain value, not {codec.describe(value)}.{hint}")
    return {"value": text}


class Values:
    """As of the moment it is made. `follow` says what has taken a judgment's place, by default in the store."""

    def __init__(
        self, reader: StoreReader, given: Mapping[str, Given], follow: Callable[[str], str | None] | None = None
    ) -> None:
        self._reader, self._ledger, self._given = reader, reader.ledger, given
        self._follow = follow or (lambda id: id)
        self._tables: dict[str, Snapshot] = {}
        self._known: dict[str, Value] = {}

    def __getitem__(self, reference: str) -> Value:
        if reference not in self._known:
            try:
                self._known[reference] = self.require(reference)
            except Mistaken as error:  # a row has left, or a repair gave a value of another shape
                self._known[reference] = Value(NO_VALUE, lack=str(error))
        return self._known[reference]

    def text(self, reference: str) -> str:
        return self[reference].text

    def is_given(self, reference: str) -> bool:
        return name_in(reference) in self._given

    def require(self, reference: str) -> Value:
        match = _REFERENCE.fullmatch(reference)
        if not match or match["name"] not in self._given:
            hint = did_you_mean(name_in(reference), self._given)
            raise Mistaken(f"${{{reference}}} names nothing that was given.{hint} For the text itself, write \\${{.")
        given = self._given[match["name"]]
        path = [dotted or bracketed.strip("'\" ") for dotted, bracketed in _STEP.findall(match["path"])]
        if "value" in given:
            value = codec.decode(given["value"], self._ledger.evidence)
            return Value(_shown(reference, value, path, match["format"]))
        if "grid" in given:
            id, path = self._in_grid(reference, given["grid"], path)
        else:
            id = successor(self._ledger, given["judgment"], self._latest)
        if not (id := id and self._follow(id)):
            return Value(NO_VALUE, lack=f"${{{reference}}} is not made at present.")
        row, value = self._ledger.judgment(id), value_of(self._reader.judgment(id))
        if row.outcome != Outcome.COMPLETED or value is None:
            return Value(NO_VALUE, id, f"${{{reference}}} has no value.")
        try:
            return Value(_shown(reference, value, path, match["format"]), id)
        except Mistaken as error:
            if self._ledger.state.withdrawn and id in self._ledger.standing.tainted:  # as after a purge
                return Value(NO_VALUE, id, str(error))
            raise

    def _latest(self, run: str) -> str:
        """A grid's row or summary that was retired, and made again, has its key."""
        ledger = self._ledger
        run = ledger.state.latest_run(run)
        same = [id for id in ledger.runs_by_key[ledger.runs[run].key] if id in ledger.state.active]
        return same[-1] if same and run in ledger.state.retired else run

    def _table(self, name: str) -> Snapshot:
        if name not in self._tables:
            self._tables[name] = Snapshot(self._ledger, grids.stored(self._ledger, name))
        return self._tables[name]

    def _in_grid(self, reference: str, name: str, path: list[str]) -> tuple[str | None, list[str]]:
        table = self._table(name)
        if path[:1] == ["summary"] and table.definition.summary:
            return table.summary, path[1:]
        if len(path) < 2:
            raise Mistaken(f"${{{reference}}} is a grid. Name a cell, as in {name}[row].column, or its .summary.")
        if not (row := table.find(path[0])):
            hint = did_you_mean(path[0], map(table.shown, table.documents))
            raise Mistaken(f"${{{reference}}}: {name} has no row {path[0]!r}.{hint}")
        cells = table.row(row)
        if path[1] not in cells:
            raise Mistaken(f"${{{reference}}}: {name} has no column {path[1]!r}.{did_you_mean(path[1], cells)}")
        return cells[path[1]].id, path[2:]

    def offered(self) -> Iterator[str]:
        """A reference to each value that a draft may state."""
        for name, given in self._given.items():
            wholes = [name]
            if "grid" in given:
                table = self._table(given["grid"])
                wholes = [f"{name}.summary"] if table.definition.summary else []
                wholes += [f"{name}[{table.shown(cell.document)}][{cell.column}]" for cell in table.cells()]
            for whole in wholes:
                if not (value := self[whole]).lack:
                    parts = _fields(value_of(self._reader.judgment(value.judgment))) if value.judgment else None
                    yield from [f"{whole}[{part}]" for part in parts] if parts else [whole]


def _fields(value: Any) -> Mapping[Any, Any] | None:
    return value if isinstance(value, dict) else codec.fields(value)


def _shown(reference: str, value: Any, path: Sequence[str], spec: str | None) -> str:
    for step in path:
        parts = dict(enumerate(value)) if isinstance(value, list | tuple) else _fields(value) or {}
        named = {str(key): part for key, part in parts.items()}
        if step not in named:
            raise Mistaken(f"${{{reference}}}: the value has no part {step!r}.{did_you_mean(step, named)}")
        value = named[step]
    if value is None:
        raise Mistaken(f"${{{reference}}} has no value.")
    if not spec:
        return " ".join(_words(value).split())
    with suppress(TypeError, ValueError):
        if not re.search(r"\d{4}", spec):  # a width of a million would fill the store
            return format(value, spec).strip()
    raise Mistaken(f"${{{reference}}}: {spec!r} is no format for {codec.describe(value)}.")


def _words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list | tuple):
        return ", ".join("not stated" if item is None else _words(item) for item in value)
    if parts := _fields(value):
        return ", ".join(f"{key} {_words(part)}" for key, part in parts.items())
    return codec.as_text(value)
