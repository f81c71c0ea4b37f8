"""The syntax tree. Every node has a position, which takes no part in equality."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# `$name`, `${name}` or `${name.field}` inside a string.
INTERPOLATION = re.compile(r"\$\{\s*([^\W\d]\w*(?:\.\w+)*)\s*\}|\$([^\W\d]\w*)")

HOLE = "…"  # also the name of a type or a parameter that a sketch leaves open


class Span(NamedTuple):
    """`line` and `column` count from 1; `start` and `end` are offsets into the source."""

    line: int = 1
    column: int = 1
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Node:
    span: Span = field(default=Span(), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Declared(Node):
    """A node that remembers the cell or file it came from, so that a later message can point into it."""

    source: str = field(default="", compare=False, repr=False, kw_only=True)
    path: str | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Configured(Declared):
    """A declaration made of `name: value` settings. It is a `sketch` if a hole stands among them."""

    sketch: bool = field(default=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class TypeRef(Node):
    """`T`, `T?` or `Name<T>`. `[T]` is read as `List<T>`."""

    name: str
    argument: TypeRef | None = None
    optional: bool = False


# Expressions


@dataclass(frozen=True)
class Literal(Node):
    value: str | int | float | bool


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Field(Node):
    """`of.name`: a field, `.output`, or a method written without parentheses."""

    of: Expression
    name: str


@dataclass(frozen=True)
class Method(Node):
    of: Expression
    name: str
    arguments: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Index(Node):
    of: Expression
    index: Expression


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Expression


@dataclass(frozen=True)
class Binary(Node):
    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True)
class ListOf(Node):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Hole(Node):
    """`…` in a sketch: checked and drawn, never run."""


Expression = Literal | Name | Field | Method | Index | Unary | Binary | ListOf | Hole


@dataclass(frozen=True)
class Argument(Node):
    name: str | None
    value: Expression


# Statements


@dataclass(frozen=True)
class Step(Node):
    name: str
    persona: Name | None = None
    given: tuple[Expression, ...] | None = None  # `given: [a, b]` and `given: a, b` are both (a, b)
    ask: str | None = None
    output: TypeRef | None = None
    apply: Name | None = None
    confidence_floor: float | None = None
    requires_context: int | None = None
    now: str | None = None
    body: tuple[Statement, ...] = ()  # probe, reason, weave, par, use_tool and validate, in order


@dataclass(frozen=True)
class Let(Declared):
    name: str
    value: Expression
    type: TypeRef | None = None


@dataclass(frozen=True)
class If(Node):
    condition: Expression
    then: tuple[Statement, ...]
    otherwise: tuple[Statement, ...] = ()


@dataclass(frozen=True)
class For(Node):
    variable: str
    over: Expression
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Break(Node):
    pass


@dataclass(frozen=True)
class Continue(Node):
    pass


@dataclass(frozen=True)
class Return(Node):
    value: Expression


@dataclass(frozen=True)
class Par(Node):
    branches: tuple[Statement, ...]


@dataclass(frozen=True)
class Use(Node):
    """`use T(k = v)`, `use T on v` (one unnamed argument) or `use_tool T with k: v`. Binds `T_result`."""

    tool: Name
    arguments: tuple[Argument, ...] = ()


@dataclass(frozen=True)
class Probe(Node):
    target: Expression
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reason(Node):
    target: Expression | None = None
    given: tuple[Expression, ...] = ()
    ask: str | None = None
    depth: int | None = None
    strategy: str | None = None
    chain_of_thought: bool = False


@dataclass(frozen=True)
class Validate(Node):
    """`validate x [against: T [if confidence < floor -> refine(max_attempts: attempts)]]`."""

    target: Expression
    against: TypeRef | None = None
    floor: float | None = None
    attempts: int = 0


@dataclass(frozen=True)
class Refine(Node):
    target: Expression


@dataclass(frozen=True)
class Weave(Node):
    sources: tuple[Expression, ...] = ()
    into: str | None = None
    format: str | None = None
    priority: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    style: str | None = None


@dataclass(frozen=True)
class Remember(Node):
    value: Expression
    memory: Name | None = None


@dataclass(frozen=True)
class Recall(Node):
    name: str
    memory: Name | None = None


@dataclass(frozen=True)
class Run(Declared):
    """At the top level, or inside a flow, where it binds `Flow_result`."""

    flow: Name
    arguments: tuple[Argument, ...] = ()
    persona: Name | None = None
    context: Name | None = None
    anchors: tuple[Name, ...] = ()
    effort: str | None = None
    output_to: str | None = None
    on_failure: str | None = None
    on_failure_options: tuple[tuple[str, str], ...] = ()
    mode: str | None = None  # the enclosing know, believe, speculate or doubt block


@dataclass(frozen=True)
class Unsupported(Node):
    """A statement outside the core, with the text of the rest of its block. The rest of its flow is skipped."""

    keyword: str
    text: str = ""


Statement = (
    Step | Let | If | For | Break | Continue | Return | Par | Use | Probe | Reason | Validate | Refine | Weave
    | Remember | Recall | Run | Hole | Unsupported
)  # fmt: skip


# Declarations


@dataclass(frozen=True)
class Parameter(Node):
    name: str
    type: TypeRef


@dataclass(frozen=True)
class TypeDef(Declared):
    name: str
    fields: tuple[Parameter, ...] = ()
    range: tuple[float, float] | None = None
    where: str | None = None
    compliance: tuple[str, ...] = ()
    identifier: str | None = None
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Persona(Configured):
    name: str
    domain: tuple[str, ...] = ()
    tone: str | None = None
    confidence_threshold: float | None = None
    cite_sources: bool | None = None
    refuse_if: tuple[str, ...] = ()
    language: str | None = None
    description: str | None = None


@dataclass(frozen=True)
class Context(Configured):
    name: str
    memory: str | None = None
    depth: str | None = None
    language: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    cite_sources: bool | None = None
    now: str | None = None


@dataclass(frozen=True)
class Anchor(Configured):
    name: str
    require: str | None = None
    enforce: str | None = None
    reject: tuple[str, ...] = ()
    check: Name | None = None  # a Python @tool that takes the value
    confidence_floor: float | None = None
    unknown_response: str | None = None
    description: str | None = None
    on_violation: str | None = None  # raise, fallback, warn, log or escalate
    violation_detail: str | None = None  # the error's name, or the fallback text


@dataclass(frozen=True)
class Memory(Configured):
    name: str
    store: str | None = None
    backend: str | None = None
    retrieval: str | None = None
    decay: str | None = None


@dataclass(frozen=True)
class Intent(Configured):
    """A named question. `apply:` and `run` take it as a flow of one step."""

    name: str
    given: str | None = None
    ask: str | None = None
    output: TypeRef | None = None
    confidence_floor: float | None = None


@dataclass(frozen=True)
class Tool(Configured):
    """The signature of a Python function of the same name. Its `provider` starts nothing."""

    name: str
    provider: str | None = None
    parameters: tuple[Parameter, ...] | None = None
    output_type: TypeRef | None = None
    effects: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()  # such as "shield Name", "sandbox" and "timeout 10s", none of which we enforce


@dataclass(frozen=True)
class Flow(Declared):
    name: str
    parameters: tuple[Parameter, ...] = ()
    returns: TypeRef | None = None
    body: tuple[Statement, ...] = ()
    mode: str | None = None  # the enclosing know, believe, speculate or doubt block


@dataclass(frozen=True)
class Infrastructure(Declared):
    """A declaration outside the core, kept by name with its source text."""

    name: str
    keyword: str
    text: str = ""
    flow: Name | None = None  # what an endpoint exposes
    guards: tuple[str, ...] = ()  # what an endpoint puts in front of it, such as "shield Name"


@dataclass(frozen=True)
class Import(Declared):
    module: tuple[str, ...]
    names: tuple[Name, ...] = ()


Definition = TypeDef | Persona | Context | Anchor | Memory | Intent | Tool | Flow | Infrastructure | Let


@dataclass(frozen=True)
class Program(Node):
    """A cell or a file, with its epistemic blocks flattened into `mode`."""

    items: tuple[Definition | Import | Run, ...] = ()
