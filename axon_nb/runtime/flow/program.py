"""The definitions that one run reaches, and what can be known of their statements without running them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from axon_nb.language import syntax as ast
from axon_nb.language import turns, unparse
from axon_nb.language.queries import blocks, bound, callee, reachable, walk
from axon_nb.runtime.flow import python_types
from axon_nb.runtime.record.recorder import UNBOUNDED
from axon_nb.values.types import PythonTypes, Shapes

DEFAULT_MEMORY = "memory"
MAX_DEPTH = 100  # blocks and applied flows inside one another

T = TypeVar("T")


class Facts(NamedTuple):
    names: frozenset[str] = frozenset()  # variables it may bind, steps aside
    steps: frozenset[str] = frozenset()
    memories: frozenset[str] = frozenset()  # also those that its sub-flows write
    exits: frozenset[type] = frozenset()  # Break, Continue and Return that may leave it
    produces: bool = False  # it may become "the previous step"
    calls: int = 0  # model calls at most, retries aside
    least: int = 0  # steps that it takes whatever happens


def total(counts: Iterable[int]) -> int:
    counts = list(counts)
    return UNBOUNDED if UNBOUNDED in counts else sum(counts)


def _merge(parts: list[Facts]) -> Facts:
    certain = next((n + 1 for n, part in enumerate(parts) if part.exits), len(parts))
    return Facts(
        frozenset().union(*(part.names for part in parts)),
        frozenset().union(*(part.steps for part in parts)),
        frozenset().union(*(part.memories for part in parts)),
        frozenset().union(*(part.exits for part in parts)),
        any(part.produces for part in parts),
        total(part.calls for part in parts),
        sum(part.least for part in parts[:certain]),
    )


def memory_name(statement: ast.Remember | ast.Recall) -> str:
    return statement.memory.name if statement.memory else DEFAULT_MEMORY


class Program:
    def __init__(self, definitions: Mapping[str, ast.Definition], python: PythonTypes = ()) -> None:
        self.definitions, self._python = definitions, python
        self.shapes = Shapes(definitions, python)
        self._facts: dict[int, Facts] = {}  # by the id of a block or statement, which `definitions` keeps alive
        self._flows = {name: flow for name, found in definitions.items() if (flow := _as_flow(found))}
        self._independent: dict[int, bool] = {}
        self._entered: set[str] = set()
        self._labels: dict[int, str] = {}
        for flow in self._flows.values():
            seen = Counter[str]()
            searches = _own_searches(flow)
            for statement in walk(flow.body):
                seen[name := _name(statement)] += 1
                alone = seen[name] == 1 or id(statement) in searches
                self._labels[id(statement)] = name if alone else f"{name}~{seen[name]}"

    def label(self, statement: ast.Statement) -> str:
        """Its place in its flow. Namesakes are numbered as written, so a skipped branch renumbers nothing."""
        return self._labels[id(statement)]

    @cached_property
    def text(self) -> str:
        """Recorded with each run, so that it can be repaired after a restart."""
        return python_types.header(self._python) + "\n\n".join(map(unparse, self.definitions.values()))

    @cached_property
    def _undeclared(self) -> list[str]:
        return python_types.undeclared(self.definitions)

    def with_python_types(self) -> Program:
        """Itself, unless the notebook has since defined one of its types, or defined it again."""
        python = python_types.defined(self._undeclared)
        return self if python == self._python else Program(self.definitions, python)

    def independent(self, loop: ast.For, flow: ast.Flow) -> bool:
        """Whether no turn hands anything on to the next."""
        if id(loop) not in self._independent:
            self._independent[id(loop)] = turns.carried(loop, flow, self.definitions) is None
        return self._independent[id(loop)]

    @cached_property
    def steps(self) -> frozenset[tuple[str, str]]:
        """The flow and the name of whatever makes a judgment."""
        statements = ((name, statement) for name, flow in self._flows.items() for statement in walk(flow.body))
        return frozenset((flow, name) for flow, one in statements for name in (_name(one), bound(one)) if name)

    def flow(self, name: str) -> ast.Flow | None:
        return self._flows.get(name)

    def get(self, name: ast.Name | str | None, kind: type[T]) -> T | None:
        found = self.definitions.get(name.name if isinstance(name, ast.Name) else name or "")
        return found if isinstance(found, kind) else None

    def block(self, statements: tuple[ast.Statement, ...], depth: int = 0) -> Facts:
        if id(statements) not in self._facts:
            self._facts[id(statements)] = _merge([self.of(statement, depth) for statement in statements])
        return self._facts[id(statements)]

    def of(self, statement: ast.Statement, depth: int = 0) -> Facts:
        if id(statement) not in self._facts:
            self._facts[id(statement)] = self._work_out(statement, depth + 1)
        return self._facts[id(statement)]

    def _work_out(self, statement: ast.Statement, depth: int) -> Facts:
        inner = _merge([self.block(block, depth) for block in blocks(statement)])
        name = frozenset({bound(statement) or ""})
        match statement:
            case ast.If():
                return inner._replace(least=0)
            case ast.For():
                return inner._replace(exits=inner.exits & {ast.Return}, calls=UNBOUNDED if inner.calls else 0, least=0)
            case ast.Par():
                return inner
            case ast.Break() | ast.Continue() | ast.Return():
                return Facts(exits=frozenset({type(statement)}))
            case ast.Let() | ast.Recall():
                return Facts(names=name)
            case ast.Remember():
                return Facts(memories=frozenset({memory_name(statement)}))
            case ast.Validate():
                calls = statement.attempts if statement.against else 1
                return Facts(frozenset({f"{bound(statement)}.validate"}), calls=calls, least=1)
        called = callee(statement)
        own = self._call(called.name, depth) if called else Facts(calls=1, least=1)
        if isinstance(statement, ast.Step):
            notes = frozenset(written for written in inner.names if written.endswith(".validate"))
            calls = total([own.calls, inner.calls])
            return own._replace(
                names=notes, steps=name, memories=own.memories | inner.memories, produces=True, calls=calls
            )
        return own._replace(names=name, produces=True)

    def _call(self, name: str, depth: int) -> Facts:
        flow = self.flow(name)
        if flow is None:  # a Python function records its own calls
            return Facts(least=1)
        if name in self._entered or depth > MAX_DEPTH:
            return Facts(memories=self._memories(name), calls=UNBOUNDED, least=1)
        self._entered.add(name)
        try:
            inner = self.block(flow.body, depth)
        finally:
            self._entered.discard(name)
        return Facts(memories=inner.memories, calls=inner.calls, least=inner.least + 1)

    def _memories(self, name: str) -> frozenset[str]:
        flows = [found for found in reachable([name], self.definitions).values() if isinstance(found, ast.Flow)]
        return frozenset(memory_name(s) for flow in flows for s in walk(flow.body) if isinstance(s, ast.Remember))


def _own_searches(flow: ast.Flow) -> set[int]:
    """Each Find that is all the body of a step of a `par`. It needs no number, so no column of a grid moves another."""
    branches = (branch for par in walk(flow.body) if isinstance(par, ast.Par) for branch in par.branches)
    bodies = (branch.body for branch in branches if isinstance(branch, ast.Step) and len(branch.body) == 1)
    return {id(body[0]) for body in bodies if _name(body[0]) == "Find"}


def _name(statement: ast.Statement) -> str:
    if isinstance(statement, ast.Step):
        return statement.name
    if isinstance(statement, ast.For):
        return f"for {statement.variable}"
    if called := callee(statement):
        return called.name
    verb, name = type(statement).__name__.lower(), bound(statement)
    return verb if name in (None, verb) else f"{verb} {name}"


def _as_flow(definition: ast.Definition) -> ast.Flow | None:
    if not isinstance(definition, ast.Intent):
        return definition if isinstance(definition, ast.Flow) else None
    step = ast.Step(
        definition.name, ask=definition.ask, output=definition.output, confidence_floor=definition.confidence_floor
    )
    parameter = ast.Parameter(definition.given or "input", ast.TypeRef("Any", optional=not definition.given))
    return ast.Flow(definition.name, (parameter,), definition.output, (step,))
