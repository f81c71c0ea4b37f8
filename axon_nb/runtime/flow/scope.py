"""What one call of a flow can see."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from axon_nb.errors import AxonError
from axon_nb.language import point
from axon_nb.language import syntax as ast
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.ask.sharing import Seat
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job
from axon_nb.storage.payloads import NodeDetail, NodeKind
from axon_nb.values.traced import CONTROL, NONE, Edges, Traced, in_place

NOTHING: Any = object()  # an input that is not shown, and only carries edges
BUNDLE = 24  # more edges than this travel as one junction


@dataclass(frozen=True)
class Setting:
    """What a `run` binds for a whole flow."""

    persona: ast.Persona | None = None
    context: ast.Context | None = None
    anchors: tuple[ast.Anchor, ...] = ()
    effort: str | None = None
    mode: str | None = None
    attempts: int = 1  # of each step, under `on_failure: retry`
    # Set in a grid of questions. Documents are then read in parts of this size, and passages in their order.
    part_size: int | None = None
    _systems: dict[ast.Persona | None, str] = field(default_factory=dict, init=False, compare=False)

    @staticmethod
    def of(modifiers: Modifiers, program: Program, outer: Setting | None = None) -> Setting:
        options = {pair[0]: pair[1] for pair in modifiers.on_failure_options}
        attempts = options.get("max_attempts") or options.get("attempts") or "3"
        return Setting(
            program.get(modifiers.persona, ast.Persona),
            program.get(modifiers.context, ast.Context) or (outer.context if outer else None),
            tuple(anchor for name in modifiers.anchors if (anchor := program.get(name, ast.Anchor))),
            modifiers.effort or (outer.effort if outer else None),
            modifiers.mode,
            (min(max(int(attempts), 1), 10) if attempts.isdecimal() else 3) if modifiers.on_failure == "retry" else 1,
            modifiers.part_size,
        )

    def system(self, persona: ast.Persona | None) -> str:
        if persona not in self._systems:
            self._systems[persona] = prompts.system(persona, self.context, self.anchors, self.mode)
        return self._systems[persona]


@dataclass(slots=True)
class Scope:
    job: Job
    program: Program
    flow: ast.Flow
    setting: Setting
    call: Call  # the node that new nodes go under
    names: dict[str, Traced]
    memory: dict[str, Traced]
    previous: tuple[Traced, ...] = ()  # what a step without `given` sees
    last: Traced = field(default_factory=lambda: Traced(None))  # the result, without a `return`
    control: Edges = NONE  # what decided that we are here
    depth: int = 0
    returned: Traced | None = None
    elements: dict[str, str] = field(default_factory=dict)  # loop variable -> the name of this turn's element
    at_once: int = 0  # inside a `par`: how many turns of a loop may run together
    seat: Seat | None = None  # inside a grid's `par`: its place among the questions that may share a request

    def start(
        self,
        statement: ast.Statement,
        kind: NodeKind,
        name: str = "",
        parent: Call | None = None,
        step: str | None = None,
        **detail: Unpack[NodeDetail],
    ) -> Call:
        label = self.program.label(statement)
        if self.elements:
            detail["elements"] = self.elements
        return self.job.recorder.start(
            parent or self.call, kind, name or label.partition("~")[0], label=label, step=step, **detail
        )

    def branch(self, call: Call) -> Scope:
        return replace(self, call=call, names=dict(self.names), memory=dict(self.memory))

    def produce(self, name: str, traced: Traced) -> None:
        traced = self.names[name] = self.last = in_place(traced)
        self.previous = (traced,)

    def bundle(self, edges: Edges, role: str = CONTROL) -> Edges:
        """Keeps edges from piling up turn by turn in a long loop."""
        return self.job.recorder.junction(edges, role, least=BUNDLE) if len(edges) > BUNDLE else edges

    def error(self, message: str, node: ast.Node) -> AxonError:
        return AxonError(point(message, node, self.flow))

    def at(self, node: ast.Node) -> Callable[[str], AxonError]:
        return lambda message: self.error(message, node)
