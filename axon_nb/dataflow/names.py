"""The names that a statement or a function reads and binds, from its syntax alone."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
rebound: set[str] = set()  # the names that any function binds outside itself
_DRAWING = ("list", "tuple", "set", "dict", "sorted", "sum", "min", "max", "join", "extend", "Counter")


@lru_cache(maxsize=1024)
def parsed(text: str) -> tuple[ast.Module, dict[Any, list[Any]]]:
    """A tree whose nodes know their `parent`, and those by where they end. It is empty if the text is not Python."""
    node: Any
    tree, ends = ast.Module([], []), dict[Any, list[Any]]()
    with suppress(SyntaxError, ValueError, RecursionError):
        tree = ast.parse(text)
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            vars(child)["parent"] = node
        rebound.update(node.names if isinstance(node, ast.Global | ast.Nonlocal) else ())
        if hasattr(node, "end_lineno") and not isinstance(node, ast.Constant):
            ends.setdefault((node.end_lineno, node.end_col_offset), []).append(node)
    return tree, ends


def called(node: Any) -> str:
    """The name by which a call's function is written."""
    function = getattr(node, "func", None)
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))


def own_nodes(nodes: Iterable[Any]) -> Iterator[Any]:
    """All that is inside, except what belongs to an inner function, class or comprehension."""
    queue = list(nodes)
    for node in queue:
        yield node
        if isinstance(node, ast.comprehension):
            queue += [node.iter, *node.ifs]
        elif not isinstance(node, Function | ast.ClassDef):
            queue += ast.iter_child_nodes(node)


def bound_in(nodes: Iterable[Any]) -> set[str]:
    names = set()
    for node in own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif name := getattr(node, "asname", "") or getattr(node, "name", "") or getattr(node, "rest", ""):
            names.add(name.partition(".")[0])  # import, def, class, except and case
    return names


def is_drawn(node: Any) -> bool:
    """Whether all that a lazy expression has to give is taken from it where it stands."""
    if isinstance(above := node.parent, ast.For) and not isinstance(node, ast.GeneratorExp):
        return not any(isinstance(inner, ast.Break | ast.Return) for inner in own_nodes(above.body))
    return isinstance(above, ast.Starred) or called(above) in _DRAWING


def _mentioned(nodes: list[Any]) -> set[str]:
    """By some `own_nodes`, apart from the variables of the comprehensions and functions among them."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names |= set() if _is_comprehensions(node) else {node.id}
        elif isinstance(node, Function):
            names |= Names(node).free | _mentioned(list(own_nodes([node.args, *getattr(node, "decorator_list", ())])))
        elif isinstance(node, ast.ClassDef):
            names |= {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
    return names


def _is_comprehensions(name: Any) -> bool:
    node, passed = name, list[Any]()
    while not isinstance(node, ast.stmt):
        loops = getattr(node, "generators", None)
        if loops and loops[0].iter not in passed and name.id in bound_in(loop.target for loop in loops):
            return True
        node, passed = node.parent, [*passed, node]
    return False


@lru_cache(maxsize=16_384)
class Names:
    """Those of one function, loop or generator expression."""

    def __init__(self, node: Any) -> None:
        given, body = getattr(node, "args", ast.arguments([], [], None, [], [], None, [])), getattr(node, "body", node)
        self.body: list[Any] = body if isinstance(body, list) else [body]
        self.body = [node.test, *self.body] if isinstance(node, ast.While) else self.body
        self.positional = [one.arg for one in (*given.posonlyargs, *given.args)]
        self.named = self.positional + [one.arg for one in given.kwonlyargs]
        self.starred = [one.arg for one in (given.vararg, given.kwarg) if one]
        inner, bound = list(own_nodes(self.body)), bound_in(self.body)
        self.globals = {name for one in inner if isinstance(one, ast.Global) for name in one.names}
        self.outer = self.globals | {name for one in inner if isinstance(one, ast.Nonlocal) for name in one.names}
        self.own = {*bound, *self.named, *self.starred} - self.outer
        self.steady = {*self.named, *bound_in([getattr(node, "target", given)])} - bound  # through a call or a turn
        self.yields = any(isinstance(one, ast.Yield | ast.YieldFrom) for one in inner)
        self.free = _mentioned(inner) - self.own
        self.has_closures = any(isinstance(one, Function | ast.GeneratorExp | ast.ClassDef) for one in inner)
        self.is_method = isinstance(node.parent, ast.ClassDef)
        self.free |= {getattr(node.parent if self.is_method else node, "name", "")}  # it may have attributes
