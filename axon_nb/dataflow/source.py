"""The syntax tree behind a running piece of code, and which variable each name in it means."""

from __future__ import annotations

import ast
import inspect
import linecache
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from axon_nb.dataflow.scope import Scope

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")

OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = (
    OURS,
    "<frozen ",
    *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")),
    site.getusersitepackages() + os.sep,
)
_CODE = (FunctionType, ModuleType, type, BuiltinFunctionType)


@lru_cache(maxsize=4096)
def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARIES) or "site-packages" in filename or "dist-packages" in filename


class Module:
    """A module's globals, as something to hash."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Module) and other.values is self.values

    def __hash__(self) -> int:
        return id(self.values)


class Variable(NamedTuple):
    owner: Module | str  # or the key of a function or comprehension
    name: str


def key_of(node: FunctionNode | Comprehension) -> str:
    """Tells it from others, also when its source is parsed twice."""
    return f"{getattr(node, 'name', '')}:{node.lineno}:{node.col_offset}"


def statements_of(node: FunctionNode) -> list[ast.stmt]:
    return [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body


def parameters_of(node: FunctionNode) -> list[str]:
    given = node.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter.arg for parameter in every if parameter]


def _own_nodes(nodes: list[Any]) -> Iterator[ast.AST]:
    """All that is inside, except what belongs to an inner function, class or comprehension."""
    queue = list(nodes)
    for node in queue:
        yield node
        if isinstance(node, ast.comprehension):
            queue += [node.iter, *node.ifs]
        elif not isinstance(node, FunctionNode | ast.ClassDef):
            queue += ast.iter_child_nodes(node)


def bound_in(nodes: list[Any]) -> set[str]:
    names: set[str | None] = set()
    for node in _own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.MatchMapping):
            names.add(node.rest)
        elif not isinstance(node, ast.keyword):
            names.add(getattr(node, "name", None))  # def, class, except and case
    return {name for name in names if isinstance(name, str)}


class Names:
    """The names that one function or comprehension binds."""

    def __init__(self, node: FunctionNode | Comprehension, around: Names | None) -> None:
        self.key, self.around = key_of(node), around
        self.is_function = isinstance(node, FunctionNode)
        self.globals: set[str] = set()
        if isinstance(node, Comprehension):
            self.own = bound_in([generator.target for generator in node.generators])
            return
        body = statements_of(node)
        self.own = bound_in(body) | set(parameters_of(node))
        for inner in _own_nodes(body):
            if isinstance(inner, ast.Global):
                self.globals.update(inner.names)
            if isinstance(inner, ast.Global | ast.Nonlocal):
                self.own.difference_update(inner.names)


def variable_of(name: str, names: Names | None, module: Module) -> Variable:
    while names and name not in names.globals:
        if name in names.own:
            return Variable(names.key, name)
        names = names.around
    return Variable(module, name)


@dataclass(eq=False)
class Definition:
    """One of the user's functions."""

    node: FunctionNode
    around: Names | None
    module: Module
    of_class: ast.ClassDef | None = None
    closure: dict[str, Any] = field(default_factory=dict)  # the functions and classes among its free variables
    enclosing: Scope | None = None  # whose source defines it, if it is known from there and not as an object
    scope: Scope | None = None  # once it has been read
    siblings: list[Definition] = field(default_factory=list)  # the methods of its class
    cached: bool = False  # a call may hand back an earlier call's result

    @property
    def name(self) -> str:
        return key_of(self.node) if isinstance(self.node, ast.Lambda) else self.node.name

    @property
    def decorators(self) -> str:
        return " ".join(map(ast.unparse, getattr(self.node, "decorator_list", ())))

    @cached_property
    def is_recorded(self) -> bool:
        return "agentic_function" in self.decorators

    @cached_property
    def text(self) -> str:
        """The same for two readings of one function."""
        return ast.dump(self.node)


class File(NamedTuple):
    tree: ast.Module
    functions: dict[tuple[str, int], list[tuple[FunctionNode, Names | None, ast.ClassDef | None]]]


@lru_cache(maxsize=128)
def _parse(text: str) -> File | None:
    try:
        file = File(ast.parse(text), {})
    except (SyntaxError, ValueError, RecursionError):
        return None
    queue: list[tuple[ast.AST, Names | None, ast.ClassDef | None]] = [(file.tree, None, None)]
    for node, around, of_class in queue:
        if isinstance(node, FunctionNode):
            first = min(inner.lineno for inner in (node, *getattr(node, "decorator_list", ())))
            file.functions.setdefault((getattr(node, "name", "<lambda>"), first), []).append((node, around, of_class))
        if isinstance(node, FunctionNode | Comprehension):
            around, of_class = Names(node, around), None
        elif isinstance(node, ast.ClassDef):
            of_class = node
        queue += [(child, around, of_class) for child in ast.iter_child_nodes(node)]
    return file


def file_of(code: CodeType, values: dict[str, Any]) -> File | None:
    text = "".join(linecache.getlines(code.co_filename, values))
    return _parse(text) if text else None


_definitions: dict[int, tuple[CodeType, Definition | None]] = {}


def forget_definitions() -> None:
    """What a function does depends on the functions that it calls, and a new cell may define those anew."""
    _definitions.clear()


def definition_of(code: CodeType, values: dict[str, Any], closure: Any) -> Definition | None:
    """None if its source cannot be had. `closure` is called for its free variables, by name."""
    if id(code) not in _definitions:
        file = file_of(code, values)
        found = file.functions.get((code.co_name, code.co_firstlineno), []) if file else []
        if len(found) > 1:  # lambdas on one line: the innermost whose body holds all of its instructions
            spans = [span for span in code.co_positions() if span[2] != span[3]]
            found = [one for one in found if all(_holds(one[0], span) for span in spans)][-1:]
        definition = None
        for node, around, of_class in found:
            free = {name: value for name, value in closure().items() if name in code.co_freevars}
            steady = {name: value for name, value in free.items() if is_steady(value)}
            definition = Definition(node, around, Module(values), of_class, steady)
        _definitions[id(code)] = (code, definition)
    return _definitions[id(code)][1]


def _holds(node: FunctionNode, span: tuple[Any, ...]) -> bool:
    body, (line, end_line, column, end_column) = statements_of(node)[0], span
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return column is not None and start <= (line, column) and (end_line, end_column) <= end


def is_steady(value: Any) -> bool:
    """Whether it is code, and not data."""
    return isinstance(value, _CODE)


def functions_in(value: Any) -> frozenset[Definition]:
    """The user's functions that an object is, wraps, or has as methods."""
    found: set[Definition] = set()
    queue, cached = [value], hasattr(type(value), "cache_info")
    for inner in queue[:1] if inspect.ismodule(value) else queue:
        if len(queue) > 500:
            break
        if isinstance(inner, partial):
            queue.append(inner.func)
        elif isinstance(inner, staticmethod | classmethod) or inspect.ismethod(inner):
            queue.append(inner.__func__)
        elif inspect.isfunction(inner) or (cached and inner is value):
            queue += [vars(inner)["__wrapped__"]] if "__wrapped__" in vars(inner) else []
            if inspect.isfunction(inner) and (definition := definition_of_function(inner)):
                definition.cached = cached
                found.add(definition)
        elif inner is value:
            classes = inner.__mro__ if isinstance(inner, type) else type(inner).__mro__
            queue += [member for one in classes if is_users_class(one) for member in vars(one).values()]
    return frozenset(found)


def is_users_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None)
    if file:
        return not is_library(file)
    # One that a cell defines has no file, and neither has a built-in one.
    return cls.__module__ == "__main__" or any(inspect.isfunction(member) for member in vars(cls).values())


def definition_of_function(function: Any) -> Definition | None:
    if type(function) is not FunctionType:
        return None
    if known := _definitions.get(id(function.__code__)):
        return known[1]
    if is_library(function.__code__.co_filename):
        return None
    return definition_of(function.__code__, function.__globals__, lambda: closure_of(function))


def closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # it is not bound yet
            continue
    return values
