"""The rows of the store. Fields stand in the order of the table's columns, in the journal too."""

import json
from collections.abc import Sequence
from types import MethodType
from typing import Any, NamedTuple, TypeVar, cast

from axon_nb.lineage.events import Event
from axon_nb.records import Edge
from axon_nb.storage.payloads import NodeDetail, NodeKind, RunKind, RunOptions

FORMAT = 3
LARGE = 1000  # a text this long is stored once, in `texts`, and referred to by its id

Maker = TypeVar("Maker", bound=type)


class Cite(NamedTuple):
    source: str
    version: int
    start: int
    end: int
    how: str


class TextRow(NamedTuple):
    id: str
    text: str


class SourceRow(NamedTuple):
    id: str
    time: int
    name: str
    version: int
    text: str  # an id in `texts`
    spans: str  # JSON: the passages' offsets
    pages: str  # JSON
    path: str | None
    encoding: str | None


class JudgmentRow(NamedTuple):
    """A judgment, or a junction. The id is a digest of slot, question, kind, value and edges."""

    id: str
    time: int
    run: str  # the first run that made it
    slot: str  # its place in a run, the same in a re-run: flow, steps and loop elements
    flow: str
    step: str
    kind: str
    outcome: str
    value: str | None  # JSON, unless it is large
    value_text: str | None  # then, an id in `texts`
    question: str  # a digest of what was asked; a person's verdict is bound to it
    confidence: float | None
    calls: int  # model calls that redoing it may take; -1 where that has no bound
    edges: Sequence[Edge]
    citations: Sequence[Cite]


class NodeRow(NamedTuple):
    """One call in a run's tree. It is written when the call starts, and again when it ends."""

    id: str
    run: str
    position: int
    parent: str | None
    kind: NodeKind
    name: str
    slot: str
    status: str
    started: int
    ended: int | None
    judgment: str | None
    reply: str | None
    reused: bool
    uses: Sequence[str]  # judgments of other runs that it depends on
    detail: NodeDetail


def exchanges_of(node: NodeRow) -> list[str]:
    """All the replies that a call had. Its own is the last."""
    return [*node.detail.get("retries", ()), *node.detail.get("parts", ()), node.reply] if node.reply else []


class ReplyRow(NamedTuple):
    """One exchange with a model, or one cached tool result."""

    id: str
    time: int
    run: str
    key: str  # a digest of the whole request
    asked: str  # the same without the model
    model: str
    reusable: bool
    prompt: Sequence[str]  # pieces: "=" and a text, or "#" and an id in `texts`
    raw: str  # one such piece
    answer: str  # one such piece, of JSON: value, cites, confidence, abstain
    problem: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float


class RunRow(NamedTuple):
    """Written when the run starts, and again when it ends."""

    id: str
    flow: str
    kind: RunKind
    key: str  # runs with one key supersede each other
    notebook: str
    writer: str
    model: str
    revision: str | None  # the repair that made it
    status: str
    started: int
    ended: int | None
    result: str | None
    model_calls: int
    error: str | None
    program: str | None  # an id in `texts`: the definitions it ran
    arguments: str  # a piece, of JSON
    options: RunOptions


Row = TextRow | SourceRow | JudgmentRow | NodeRow | ReplyRow | RunRow | Event


def maker(kind: Maker) -> Maker:
    """Calling a class with keywords first builds a dictionary of them, which takes longer than making the row."""
    return cast(Maker, MethodType(kind.__new__, kind))


node_row, judgment_row, reply_row = maker(NodeRow), maker(JudgmentRow), maker(ReplyRow)  # each step makes several

TABLES: dict[type, str] = {
    TextRow: "texts",
    SourceRow: "sources",
    JudgmentRow: "judgments",
    NodeRow: "nodes",
    ReplyRow: "replies",
    RunRow: "runs",
    Event: "events",
}
TYPES: dict[str, Any] = {table: kind for kind, table in TABLES.items()}


_FINALITY = {"cancelled": 1}


def replaces(status: str, earlier: str) -> bool:
    """Whether a node's or run's row takes the place of one with the same id.

    An interrupt just after a step was recorded ends it a second time, as cancelled. The step stays finished.
    """
    return status != "running" and (earlier == "running" or _FINALITY.get(status, 2) >= _FINALITY.get(earlier, 2))


def load(table: str, values: Sequence[Any]) -> Any:
    """The row that a journal line or a DuckDB result describes. Nodes from DuckDB go to `load_nodes`."""
    if table == "judgments":
        *head, edges, citations = values
        return JudgmentRow._make(
            (
                *head,
                [Edge(on, role, int(version)) for on, role, version in edges],
                [Cite(name, int(version), int(start), int(end), how) for name, version, start, end, how in citations],
            )
        )
    if table in ("runs", "events") and isinstance(values[-1], str):
        values = [*values[:-1], json.loads(values[-1])]
    return TYPES[table]._make(values)


def load_nodes(found: Sequence[Sequence[Any]]) -> list[NodeRow]:
    """A DuckDB result may have a hundred thousand nodes, so their details are parsed at once."""
    details = json.loads(f"[{','.join([values[-1] for values in found])}]")
    return [tuple.__new__(NodeRow, (*values[:-1], detail)) for values, detail in zip(found, details, strict=True)]
