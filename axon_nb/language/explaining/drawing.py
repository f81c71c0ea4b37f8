"""Draw flows as Graphviz DOT: a box for each flow, with its statements in the order they run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from textwrap import wrap
from typing import Any

from axon_nb.language import syntax as ast
from axon_nb.language.checking.patterns import sub_flow
from axon_nb.language.printer import signature, unparse
from axon_nb.language.queries import callee, reachable
from axon_nb.language.syntax import HOLE, Definition, Statement
from axon_nb.records import shorten

_FONT = "Helvetica,Arial,sans-serif"
_STEP = {"shape": "box", "style": "rounded,filled", "fillcolor": "#ffffff"}
_CALL = {"shape": "box", "style": "filled", "fillcolor": "#dbeafe", "color": "#2563eb"}
_TOOL = {"shape": "component", "fillcolor": "#dcfce7", "color": "#15803d"}
_CONTROL = {"shape": "hexagon", "fillcolor": "#f3e8ff", "color": "#7e22ce", "margin": "0.02"}
_PLAIN = {"shape": "box", "fillcolor": "#eef1f5", "color": "#eef1f5"}
_OPEN = {"shape": "box", "style": "rounded,dashed,filled", "fillcolor": "#ffffff"}
_BLOCKED = {"shape": "box", "fillcolor": "#fee2e2", "color": "#b91c1c"}
_ADVISED = {"fillcolor": "#fef3c7", "color": "#b45309"}

_Exits = list[tuple[str, str]]  # the nodes that lead on to whatever comes next, each with its edge's label
# For the id of a step: a last line for its label, and whether to draw attention to it.
Notes = Mapping[int, tuple[str, bool]]


def structure(flow_names: Iterable[str], definitions: Mapping[str, Definition]) -> str:
    """The DOT of the named flows, and of every flow that they call."""
    return draw(flow_names, definitions, {}, {})


def draw(
    flow_names: Iterable[str], definitions: Mapping[str, Definition], notes: Notes, captions: Mapping[str, str]
) -> str:
    from graphviz import Digraph

    graph = Digraph(
        graph_attr={"compound": "true", "bgcolor": "white", "nodesep": "0.3", "ranksep": "0.3", "fontname": _FONT},
        node_attr={"fontname": _FONT, "fontsize": "11", "style": "filled", "color": "#64748b", "height": "0.3"},
        edge_attr={"fontname": _FONT, "fontsize": "10", "color": "#64748b", "arrowsize": "0.7"},
    )
    flows = [each for each in reachable(flow_names, definitions).values() if isinstance(each, ast.Flow)]
    number = {flow.name: at for at, flow in enumerate(flows)}
    for at, flow in enumerate(flows):
        title = _label(f"{flow.mode or ''} flow {signature(flow)}", captions.get(flow.name), width=60)
        with graph.subgraph(name=f"cluster_{at}") as box:
            box.attr(label=title, style="rounded,filled", fillcolor="#f8fafc", color="#94a3b8", fontsize="12")
            sketch = _Sketch(box, f"f{at}_", definitions, notes)
            start = sketch.node([], "", {"shape": "circle", "width": "0.14", "height": "0.14", "fillcolor": "#334155"})
            sketch.block(flow.body, [(start, "")])
        for node, called in sketch.calls:
            to_box = {"lhead": f"cluster_{number[called]}"} if called != flow.name else {}
            ranks = "true" if number[called] > at else "false"
            graph.edge(
                node, f"f{number[called]}_0", style="dashed", color="#2563eb", constraint=ranks, minlen="2", **to_box
            )
    return str(graph.source)


def _label(*lines: str | None, width: int = 36) -> str:
    """Text that Graphviz shows as it is: no escapes, entities or markup."""
    from graphviz import escape, nohtml

    printable = ["".join(char if char.isprintable() else " " for char in shorten(line, 110)) for line in lines if line]
    rows = [escape(row.replace("&", "&amp;")) for line in printable for row in wrap(line, width)]
    label: str = nohtml("\\n".join(rows))
    return label


@dataclass
class _Sketch:
    """Draws one flow into its box."""

    box: Any
    prefix: str
    definitions: Mapping[str, Definition]
    notes: Notes
    calls: list[tuple[str, str]] = field(default_factory=list)
    _numbers: Any = field(default_factory=count)
    _loops: list[tuple[str, _Exits]] = field(default_factory=list)  # each open loop's head, and its breaks

    def node(self, after: _Exits, label: str, look: Mapping[str, str]) -> str:
        name = f"{self.prefix}{next(self._numbers)}"
        self.box.node(name, label, **look)
        for tail, text in after:
            self.box.edge(tail, name, label=f" {text}" if text else None, weight="4")
        return name

    def block(self, statements: Iterable[Statement], exits: _Exits) -> _Exits:
        for statement in statements:
            exits = self._statement(statement, exits)
        return exits

    def _statement(self, statement: Statement, exits: _Exits) -> _Exits:
        match statement:
            case ast.If():
                test = self.node(exits, _label(f"if {unparse(statement.condition)}"), _CONTROL)
                return self.block(statement.then, [(test, "yes")]) + self.block(statement.otherwise, [(test, "no")])
            case ast.For():
                head = self.node(exits, _label(f"for {statement.variable} in {unparse(statement.over)}"), _CONTROL)
                self._loops.append((head, []))
                self._repeat(self.block(statement.body, [(head, "each")]))
                return [(head, "done"), *self._loops.pop()[1]]
            case ast.Par():
                fork = [(self.node(exits, "par", _CONTROL), "")]
                return [end for branch in statement.branches for end in self._statement(branch, fork)] or fork
        label, look = self._looks(statement)
        node = self.node(exits, label, look)
        if called := sub_flow(statement, self.definitions):
            self.calls.append((node, called.name))
        if isinstance(statement, ast.Break) and self._loops:
            self._loops[-1][1].append((node, ""))
        elif isinstance(statement, ast.Continue) and self._loops:
            self._repeat([(node, "")])
        return [] if isinstance(statement, ast.Return | ast.Break | ast.Continue) else [(node, "")]

    def _repeat(self, exits: _Exits) -> None:
        for tail, text in exits:
            self.box.edge(tail, self._loops[-1][0], label=text or None, style="dotted", constraint="false")

    def _looks(self, statement: Statement) -> tuple[str, Mapping[str, str]]:
        if isinstance(statement, ast.Hole):
            return HOLE, _OPEN
        if isinstance(statement, ast.Unsupported):
            return _label(statement.keyword, "outside the core: cannot run"), _BLOCKED
        look: Mapping[str, str] = _STEP
        if called := callee(statement):
            look = _CALL if isinstance(self.definitions.get(called.name), ast.Flow | ast.Intent) else _TOOL
        if not isinstance(statement, ast.Step):
            asks = isinstance(statement, ast.Probe | ast.Reason | ast.Refine | ast.Validate | ast.Weave)
            return _label(unparse(statement)), look if asks or called else _PLAIN
        note, is_advised = self.notes.get(id(statement), ("", False))
        inside = [HOLE if isinstance(each, ast.Hole) else _keyword(each) for each in statement.body]
        label = _label(
            statement.name + (f" → {unparse(statement.output)}" if statement.output else ""),
            f"as {statement.persona.name}" if statement.persona else None,
            f"apply {called.name}" if called else None,
            statement.ask and f"“{shorten(statement.ask, 64)}”",
            ", ".join(inside),
            note,
        )
        if any(isinstance(each, ast.Unsupported) for each in statement.body):
            return label, _BLOCKED
        return label, {**look, **(_OPEN if HOLE in inside else {}), **(_ADVISED if is_advised else {})}


def _keyword(statement: Statement) -> str:
    return statement.keyword if isinstance(statement, ast.Unsupported) else type(statement).__name__.lower()
