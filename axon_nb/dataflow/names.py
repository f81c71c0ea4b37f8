"""The names that a statement or a function reads and binds, from its syntax alone."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
rebound: set[str] = set()  # the names that any function binds outside itself
_DRAWING = ("list", "tuple", "set", "dict", "sorted", "sum", "min", "max", "join", "extend", "Counter")
LAZY_CALLS = ("zip", "enumerate", "reversed", "map", "filter", "chain", "tqdm", "items", "values")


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


def is_used_up(node: Any) -> bool:
    """Whether an iterator or a view ends where it stands, so that no later code can draw from it."""
    if called(above := node.parent) in LAZY_CALLS:
        return is_used_up(above)
    is_unpacked = all(isinstance(target, ast.Tuple) for target in getattr(above, "targets", [None]))
    is_taken = called(above) in (*_DRAWING, "any", "all", "next", "len", "DataFrame")
    return is_unpacked or is_taken or isinstance(above, ast.For | ast.comprehension | ast.Starred | ast.Compare)


def _is_free(name: Any, outermost: Any) -> bool:
    """Whether no comprehension or function between them has a variable of that name."""
    node, passed = name, list[Any]()
    while node is not outermost:
        loops = getattr(node, "generators", None)
        if loops and loops[0].iter not in passed and name.id in bound_in(loop.target for loop in loops):
            return False
        if isinstance(node, Function) and passed[-1] in Names(node).body and name.id in Names(node).own:
            return False
        node, passed = node.parent, [*passed, node]
    return True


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
        named = [(one, part.parent) for part in self.body for one in ast.walk(part) if isinstance(one, ast.Name)]
        self.free = {name.id for name, outermost in named if _is_free(name, outermost)} - self.own
        self.has_closures = any(isinstance(one, Function | ast.GeneratorExp | ast.ClassDef) for one in inner)
        handles = self.yields and any(isinstance(one, ast.ExceptHandler) for one in inner)
        self.may_catch = handles or getattr(node, "name", "").endswith("exit__")  # what is raised in a `with`
        self.is_method = isinstance(node.parent, ast.ClassDef)
        self.free |= {getattr(node.parent if self.is_method else node, "name", "")} - {""}  # it may have attributes
