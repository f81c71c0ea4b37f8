"""What a call does with what it is given.

One that is not known passes all of it on to its result. A method that is not known also keeps it in its object.
"""

from __future__ import annotations

import ast
import dataclasses
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from axon_nb.dataflow import expressions, known, statements
from axon_nb.dataflow.builder import Builder, functions_of
from axon_nb.dataflow.source import Definition, Module, Variable, is_library, parameters_of
from axon_nb.dataflow.terms import (
    ANY,
    EACH,
    KEYS,
    TURN,
    UNKNOWN,
    Attribute,
    Constant,
    Counter,
    Either,
    Holder,
    Made,
    Part,
    Read,
    Shuffled,
    Site,
    Step,
    Term,
    Turns,
)

FILES = Variable("", "files")  # what the code has written to disk, by the file's name as it is spelled


@dataclasses.dataclass
class Call:
    b: Builder
    node: ast.Call
    name: str
    receiver: Term | None  # None for a function, also a module's
    arguments: list[Term]
    keywords: dict[str, Term]
    site: Site
    made: Made  # all that it is given, with what happened during it


def variable_in(module: ModuleType, name: str) -> Variable:
    return Variable(Module(vars(module)), name)


def from_module(b: Builder, module: ModuleType, name: str) -> Term:
    if is_library(getattr(module, "__file__", None) or "<frozen >"):
        term: Term = b.constant(UNKNOWN)
        b.recognise(term, vars(module)[name])
        return term
    return b.read(variable_in(module, name))


def rebind(b: Builder, variable: Variable, term: Term) -> None:
    b.bind(variable, b.either([b.binding(variable), term], b.control))
    b.scope.unsteady.setdefault(variable, []).append(b.carried(term, 0))


def shuffled(b: Builder, of: Term, *tests: Term, rows: bool = False) -> Shuffled:
    return Shuffled(of, tests, rows, functions=of.functions, **b.here)


def call(b: Builder, node: Any, *, unused: bool = False) -> Term:
    receiver, first = None, b.order()
    if isinstance(node.func, ast.Attribute):
        receiver = expressions.term_of(b, node.func.value)
        callee = expressions.attribute(b, node.func, receiver)
        receiver = None if inspect.ismodule(receiver.known) else receiver
    else:
        callee = expressions.term_of(b, node.func)
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    members = expressions.elements(b, node.args)
    arguments = [term for _, term in members]
    keywords = {
        keyword.arg or f"**{n}": expressions.term_of(b, keyword.value) for n, keyword in enumerate(node.keywords)
    }

    given = [*arguments, *keywords.values()]
    made = Made([receiver or callee, *given], **b.here)
    site = b.site(node, made.inputs)
    made.logs = (site,)
    site.name, site.callee, site.receiver = name, callee, receiver
    site.keywords, site.given, site.first = keywords, len(made.inputs), first
    if all(type(step) is int for step, _ in members) and all(keyword.arg for keyword in node.keywords):
        site.arguments = arguments
    this = Call(b, node, name, receiver, arguments, keywords, site, made)

    called = _called(callee, name)
    handed = [one for term in given for one in term.functions if not one.of_class or _is_method(term, one)]
    _apply_effects(this, called, handed)
    if handed and (of := arguments[-1:] if "key" in keywords or name == "filter" else []):
        site.handed = [b.part(of[0], TURN)]
    elif handed and "target" in keywords:
        site.handed = [b.part(keywords[key], ANY) for key in ("args", "kwargs") if key in keywords]
    site.bindings = b.bindings
    if not called and (term := _known(this)):
        return term
    if not called:
        _library(this, callee, unused)
    b.may_raise(made)
    return _record(this, callee.known) or made


def _is_method(term: Term, definition: Definition) -> bool:
    return getattr(term, "step", None) == Attribute(definition.name)


def _called(callee: Term, name: str) -> list[Definition]:
    special = (name, "__init__", "__post_init__", "__call__")
    return [one for one in callee.functions if not one.of_class or one.name in special]


def _apply_effects(this: Call, called: list[Definition], handed: list[Definition]) -> None:
    """The user's own functions pass on the outer variables that they read, and feed those that they change."""
    b, made, site = this.b, this.made, this.site
    direct = dict.fromkeys([*called, *handed])
    reached = list(direct)
    names = {one.name for one in handed} | {one.name for one in called if isinstance(one.node, ast.AsyncFunctionDef)}
    for name in names:
        b.scope.handing.setdefault(name, []).append(site)
    for definition in reached:
        scope = statements.scope_of(definition)
        names |= scope.mentions
        for variable in list(scope.outer):
            read = b.read(variable)
            made.inputs.append(read)
            reached += [one for one in read.functions if one not in reached and isinstance(variable.owner, str)]
    b.scope.mentions |= names
    made.inputs += [Made([], (name,), **b.here) for name in sorted(names)]
    if any(isinstance(one.node, ast.AsyncFunctionDef) for one in called):
        made.logs += (called[0].name,)  # it may run as a task of its own

    effect = b.made([made])
    for definition in reached:
        scope = statements.scope_of(definition)
        for variable in scope.rebound:
            rebind(b, variable, effect)
        for changed in scope.changed:
            if isinstance(changed, Variable):
                b.change(b.read(changed), b.made([made]), site.order)
            elif definition in direct:
                for target in _passed_as(this, definition, changed, definition in called):
                    b.change(target, Made(made.inputs, made.logs, only_changes=True, **b.here), site.order)
        if definition.cached and definition in called and site.callee:
            b.change(site.callee, Made([], (site,), **b.here), site.order)
    for definition in called:
        for shared in statements.scope_of(definition).shared:
            is_outer = isinstance(shared, Variable)
            made.shares += [b.read(shared)] if is_outer else _passed_as(this, definition, shared, True)  # type: ignore[arg-type]
    if site.callee and any(one.of_class and one.name != this.name for one in site.callee.functions):
        made.functions = site.callee.functions  # an instance, which may fill an empty container that it is given
        made.shares += [term for term in made.inputs if _starts_empty(term)]
    elif not called:
        made.functions = frozenset(handed)  # a partial, or a thread


def _passed_as(this: Call, definition: Definition, parameter: str, called: bool) -> list[Term]:
    given = [*this.arguments, *this.keywords.values()]
    names = parameters_of(definition.node)
    if definition.of_class and "staticmethod" not in definition.decorators:
        if parameter == names[0] and called:
            return [] if "init__" in definition.name else [this.receiver or this.site.callee or this.made]
        names = names[1:]
    spec = definition.node.args
    if not called or this.site.arguments is None or spec.vararg or spec.kwarg:
        return [*given, *filter(None, [this.receiver])]
    bound = dict(zip(names, this.arguments, strict=False)) | this.keywords
    return [bound[parameter]] if parameter in bound else []


def _origin(term: Term) -> Term:
    while isinstance(term, Read) or (isinstance(term, Either) and len(term.options) == 1):
        term = term.binding if isinstance(term, Read) else term.options[0]
    return term


def _starts_empty(term: Term) -> bool:
    origin = _origin(term)
    return isinstance(origin, Holder) and not origin.members


def _record(this: Call, cls: Any) -> Term | None:
    """A dataclass that only holds what it is given."""
    plain = isinstance(cls, type) and dataclasses.is_dataclass(cls) and not hasattr(cls, "__post_init__")
    if not plain or this.site.arguments is None or vars(cls).get("__init__", UNKNOWN) is UNKNOWN:
        return None
    if cls.__init__.__code__.co_filename != "<string>" or hasattr(cls, "__pydantic_validator__"):
        return None
    names = [field.name for field in dataclasses.fields(cls) if field.init and not field.kw_only]
    given = dict(zip(names, this.arguments, strict=False)) | this.keywords
    rest = {field.name: this.b.constant(UNKNOWN) for field in dataclasses.fields(cls)}
    record = this.b.holder("record", [(Attribute(name), term) for name, term in (rest | given).items()])
    record.functions = this.site.callee.functions if this.site.callee else frozenset()
    return record


def _library(this: Call, callee: Term, unused: bool) -> None:
    b, name, made = this.b, this.name, this.made
    given = [*this.arguments, *this.keywords.values()]
    made.foreign = name not in known.PURE
    put = Made(made.inputs[1:], made.logs, **b.here)
    if name in known.FILE_READERS and (file := _file(this)):
        made.inputs.append(file)
    elif name in known.FILE_WRITERS and (file := _file(this)):
        _write(this, file, b.made([made]), anew="mode" not in this.keywords)
    elif name in known.REORDERING and (target := this.receiver or next(iter(given), None)):
        b.change(target, b.made([made]))
        made.shares = [target]
    elif this.receiver is None:
        if (at := known.FILLING.get(name)) is not None and at < len(this.arguments):
            b.change(this.arguments[at], put)
        if name == "print" and "file" in this.keywords:
            b.change(this.keywords["file"], put)
        made.shares = this.arguments[:1] if name in known.WRAPPING else []
    elif name not in known.PURE or "inplace" in this.keywords:
        b.change(this.receiver, b.made([made]) if "inplace" in this.keywords else put)


def _write(this: Call, file: Part, content: Term, *, anew: bool) -> None:
    if anew:
        this.b.change(file.whole, this.b.holder("store", [(file.step, content)]))
    else:
        this.b.change(file, content)


def _file(this: Call) -> Part | None:
    on_path = this.name in known.PATH_METHODS and isinstance(this.node.func, ast.Attribute) and this.receiver
    if on_path:
        node, term = this.node.func.value, this.receiver  # type: ignore[attr-defined]
    elif this.arguments:
        node, term = this.node.args[0], this.arguments[0]
    else:
        return None
    origin = _origin(term or this.made)
    if isinstance(origin, Made) and origin.logs and getattr(origin.logs[0], "name", "") == "Path":
        origin = _origin(origin.inputs[min(1, len(origin.inputs) - 1)])
    spelled = str(origin.value) if isinstance(origin, Constant) else ast.unparse(node)
    return this.b.part(this.b.read(FILES), spelled)


# Calls that only move what they are given.


def _known(this: Call) -> Term | None:
    table = _METHODS if this.receiver else _FUNCTIONS
    rule = table.get(this.name)
    if rule is None or (this.site.arguments is None and rule not in (_gather, _handing)):
        return None
    term = rule(this)
    if term is None:
        return None
    # A generator that it draws from may make recorded calls meanwhile.
    result = this.b.either([term], [Made([], (this.site,), **this.b.here)])
    result.known = term.known
    return result


def _one(make: Callable[[Builder, Term], Term]) -> Callable[[Call], Term | None]:
    """For a call with one argument, or a method with none."""

    def rule(this: Call) -> Term | None:
        terms = [*filter(None, [this.receiver]), *this.arguments]
        return make(this.b, terms[0]) if len(terms) == 1 and not this.keywords else None

    return rule


def _list(this: Call) -> Term | None:
    return this.b.turns(this.arguments[0]) if this.arguments else this.b.holder("list", [])


def _sorted(this: Call) -> Term | None:
    of = this.receiver or next(iter(this.arguments), None)
    if of is None or "columns" in this.keywords or "inplace" in this.keywords:
        return None
    others = [term for term in this.made.inputs if term is not of]
    return shuffled(this.b, of, *others, Made([], (this.site,), **this.b.here))


def _zip(this: Call) -> Term:
    return Turns([(term, None) for term in this.arguments], True, **this.b.here)


def _enumerate(this: Call) -> Term | None:
    if not this.arguments:
        return None
    start = [*this.arguments[1:], *this.keywords.values()]
    counter = this.b.either([Counter(this.arguments[0], **this.b.here)], start)
    return Turns([(counter, None), (this.arguments[0], None)], True, **this.b.here)


def _range(this: Call) -> Term | None:
    match this.node.args:
        case [ast.Call(func=ast.Name(id="len"))]:
            return Counter(this.arguments[0], **this.b.here)
    return None


def _dict(this: Call) -> Term:
    b = this.b
    members: list[tuple[Step, Term]] = list(this.keywords.items())
    for node, term in zip(this.node.args, this.arguments, strict=True):
        if term.is_list or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "zip"):
            pair = b.part(term, EACH)
            members += [(KEYS, b.part(pair, 0)), (ANY, b.part(pair, 1))]
        else:
            return this.made
    return b.holder("dict", members)


def _copy(b: Builder, of: Term) -> Term:
    return b.turns(of) if of.is_list else b.made([of])


def _items(b: Builder, of: Term) -> Term:
    return Turns([(of, KEYS), (of, ANY)], True, **b.here)


def _iterrows(b: Builder, of: Term) -> Term:
    return Turns([(Counter(of, **b.here), None), (shuffled(b, of, rows=True), None)], True, **b.here)


def _get(this: Call) -> Term | None:
    b, receiver = this.b, this.receiver
    if not receiver or len(this.arguments) not in (1, 2) or this.keywords:
        return None
    key, default = this.arguments[0], this.arguments[1] if len(this.arguments) > 1 else b.constant()
    if this.name == "setdefault":
        b.change(receiver, b.holder("store", expressions.entry(key, default)))
    found = b.either([b.part(receiver, expressions.step_of(key), key), default])
    # The same name fetches a web page.
    return b.either([found], [Made([], foreign=this.name == "get" and not _starts_held(receiver), **b.here)])


def _starts_held(term: Term) -> bool:
    return not isinstance(_origin(term), Made)


def _append(this: Call) -> Term | None:
    if not this.receiver or len(this.arguments) != 1 or this.keywords:
        return None
    b, [given] = this.b, this.arguments
    given = b.either([given], [Made([], (this.site,), **b.here)])
    b.change(this.receiver, b.turns(given) if this.name == "extend" else b.holder("store", [(EACH, given)]))
    return b.constant()


def _open(this: Call) -> Term | None:
    file = _file(this)
    modes = [term.value for term in (*this.arguments, *this.keywords.values()) if isinstance(term, Constant)]
    if file and any(mode in ("w", "wb", "wt") for mode in modes):
        _write(this, file, this.b.constant(), anew=True)
        file = _file(this)  # as it is from now on
    return file and this.b.either([file, Made(this.made.inputs, foreign=True, **this.b.here)])


def _gather(this: Call) -> Term:
    return this.b.holder("list", [(EACH, term) for term in this.arguments])


def _handing(this: Call) -> Term | None:
    """It calls a function, once or for each element, and gives back the results."""
    b, arguments = this.b, this.arguments
    at = next((n for n, term in enumerate(arguments[:2]) if len(functions_of([term])) == 1), None)
    if at is None or this.site.arguments is None:
        return None
    [function], rest = arguments[at].functions, arguments[at + 1 :]
    b.scope.mapped.add(function.name)
    result = Made(this.made.inputs, (function.name,), **b.here)
    if this.name not in ("map", "apply"):
        this.site.handed = rest
        return result
    if not rest and this.receiver:
        axis = this.keywords.get("axis")
        rest = [shuffled(b, this.receiver, rows=True) if axis else this.receiver]
    if set(this.keywords) <= {"axis", "chunksize", "timeout"}:
        this.site.handed = [b.part(term, TURN) for term in rest]
    return b.holder("list", [(EACH, result)], [b.turn_of(b.part(term, EACH)) for term in rest])


def _awaitable(this: Call) -> Term | None:
    """`asyncio.run` and its like give back what their coroutine does."""
    module = getattr(this.site.callee.known, "__module__", "") if this.site.callee else ""
    return this.arguments[0] if this.arguments and str(module).startswith("asyncio") else None


def _table(this: Call) -> Term | None:
    pandas = sys.modules.get("pandas")
    is_pandas = this.site.callee and this.site.callee.known is getattr(pandas, this.name, None)
    return _sorted(this) if is_pandas and len(this.arguments) == 1 else None


_FUNCTIONS: dict[str, Callable[[Call], Term | None]] = {
    **dict.fromkeys(("list", "tuple", "iter"), _list),
    **dict.fromkeys(("sorted", "reversed", "set", "frozenset", "as_completed"), _sorted),
    **dict.fromkeys(("Series", "DataFrame"), _table),
    **dict.fromkeys(("run", "create_task", "ensure_future", "wait_for"), _awaitable),
    **dict.fromkeys(("map", "to_thread"), _handing),
    "tqdm": lambda this: this.b.turns(this.arguments[0]) if this.arguments else None,
    "zip": _zip,
    "enumerate": _enumerate,
    "range": _range,
    "dict": _dict,
    "open": _open,
    "gather": _gather,
}
_METHODS: dict[str, Callable[[Call], Term | None]] = {
    **dict.fromkeys(("append", "add", "extend"), _append),
    **dict.fromkeys(("get", "setdefault"), _get),
    **dict.fromkeys(("map", "apply", "submit", "run_in_executor"), _handing),
    **dict.fromkeys(("tolist", "to_list"), _one(lambda b, of: b.turns(of))),
    **dict.fromkeys(("sort_values", "unique"), _sorted),
    "copy": _one(_copy),
    "keys": _one(lambda b, of: b.turns(of, KEYS)),
    "values": _one(lambda b, of: b.turns(of, ANY)),
    "items": _one(_items),
    "iterrows": _one(_iterrows),
    "itertuples": _one(lambda b, of: shuffled(b, of, rows=True)),
    "result": _one(lambda b, of: of),
    "open": _open,
}
