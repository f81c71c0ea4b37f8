"""The syntax behind a running piece of code."""

import ast
import linecache
import os
import sysconfig
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from axon_nb.dataflow.known import DRAWING
from axon_nb.dataflow.names import Function, own_nodes

OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_INSTALLED = (OUR_FOLDER, "<frozen ", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "scripts")))


@lru_cache(maxsize=4096)
def is_library(filename: str) -> bool:
    return filename.startswith(_INSTALLED) or "site-packages" in filename or "dist-packages" in filename


def called(node: Any) -> str:
    """The name by which a call's function is written."""
    function = getattr(node, "func", None)
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))


def is_drawn(node: Any) -> bool:
    """Whether all that a lazy expression has to give is taken from it in this statement."""
    above: Any = node.parent.parent if type(node.parent).__name__ == "comprehension" else node.parent
    if isinstance(above, ast.For | ast.AsyncFor):
        return not any(isinstance(inner, ast.Break | ast.Return) for inner in own_nodes(above.body))
    if isinstance(above, ast.GeneratorExp) or called(above) in ("enumerate", "zip", "tqdm"):
        return is_drawn(above)
    return isinstance(above, ast.Starred) or hasattr(above, "generators") or called(above) in {"extend", *DRAWING}


class Site(NamedTuple):
    """Where an instruction is."""

    node: Any
    owner: Any  # a function or a module
    statement: Any  # the one of its owner's own body
    loops: tuple[Any, ...]  # those of its owner that it is in, the outermost first
    is_lazy: bool  # it is in a generator expression that takes turns with other code


def _site_of(node: Any) -> Site:
    loops: list[Any] = []
    inner, child, above, is_lazy = None, node, node.parent, False
    while not (isinstance(above, ast.Module | Function) and (isinstance(child, ast.stmt) or child is above.body)):
        is_repeated = isinstance(above, ast.For | ast.AsyncFor | ast.While) and child in above.body
        if is_repeated or (isinstance(above, ast.While) and child is above.test):
            loops.insert(0, above)
        elif entered := getattr(above, "generators", None):
            if child in entered:
                entered = entered[: entered.index(child) + (inner in child.ifs)]
            loops[:0] = entered
            is_lazy |= bool(entered) and called(above.parent) not in DRAWING and type(above) is ast.GeneratorExp
        inner, child, above = child, above, above.parent
    if isinstance(node, ast.With | ast.AsyncWith):
        node = node.items[0].context_expr
    elif isinstance(node, ast.Await) and isinstance(node.value, ast.Call):
        node = node.value
    return Site(node, above, child, tuple(loops), is_lazy)


class File:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.ends: dict[tuple[Any, Any], list[Any]] = {}
        self.functions: dict[tuple[str, int], list[Function]] = {}
        node: Any
        for node in ast.walk(tree):
            for child in ast.iter_child_nodes(node):
                vars(child)["parent"] = node
            if hasattr(node, "end_lineno") and not isinstance(node, ast.Constant):
                self.ends.setdefault((node.end_lineno, node.end_col_offset), []).append(node)
            if isinstance(node, Function):
                first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
                self.functions.setdefault((getattr(node, "name", "<lambda>"), first), []).append(node)


@lru_cache(maxsize=1024)
def _parse(filename: str, text: str) -> File | None:
    try:
        return File(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError):
        return None


shown: dict[str, File] = {}  # by file name: code that has no lines to look up, as under %%time


class Source:
    """One code object's syntax. `file` is None if that cannot be had."""

    def __init__(self, code: CodeType) -> None:
        text = "".join(linecache.getlines(code.co_filename))
        self.code, self.file = code, _parse(code.co_filename, text) if text else shown.get(code.co_filename)
        self._positions: list[Any] = list(code.co_positions())
        self._sites: dict[int, Site | None] = {}
        found = self.file.functions.get((code.co_name, code.co_firstlineno), []) if self.file else []
        if len(found) > 1:  # lambdas on one line
            found = [one for one in found if any(site.owner is one for site in self.sites())][::-1]
        self.function = found[0] if found else None

    def site(self, offset: int) -> Site | None:
        """By its end, since the position of a method's call begins at the method's name."""
        if offset not in self._sites:
            line, end_line, column, end_column = self._positions[offset // 2]
            ends = self.file.ends.get((end_line, end_column), ()) if self.file else ()
            around = [node for node in ends if (node.lineno, node.col_offset) <= (line, column)]
            self._sites[offset] = _site_of(around[-1]) if around else None
        return self._sites[offset]

    def sites(self) -> list[Site]:
        return [site for number in range(len(self._positions)) if (site := self.site(2 * number))]


_sources: dict[int, Source] = {}  # by id, since equal code may stand in two files


def source_of(code: CodeType) -> Source:
    if id(code) not in _sources:
        _sources[id(code)] = Source(code)
    return _sources[id(code)]
