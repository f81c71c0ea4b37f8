"""What a call does with what it is given.

One that is not known passes all of it on to its result. A method that is not known also keeps it in its object.
"""

from __future__ import annotations

import ast
import dataclasses
import inspect
from types import ModuleType
from typing import Any

from axon_nb.dataflow import expressions, known, moves, statements
from axon_nb.dataflow.builder import Builder, functions_of
from axon_nb.dataflow.source import Definition, Module, Variable, is_library
from axon_nb.dataflow.terms import (
    ANY,
    TURN,
    UNKNOWN,
    Attribute,
    Constant,
    Either,
    Holder,
    Made,
    Part,
    Path,
    Read,
    Shuffled,
    Site,
    Term,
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
    _fill_by_method(this, given if isinstance(node.func, ast.Attribute) else [callee, *given])
    if handed and (of := arguments[-1:] if "key" in keywords or name == "filter" else []):
        site.handed = [b.part(of[0], TURN)]
    elif handed and "target" in keywords:
        site.handed = [b.part(keywords[key], ANY) for key in ("args", "kwargs") if key in keywords]
    elif len(handed) == len(called) == 1 and _only_spreads(this, called[0]):
        read = [term for term in made.inputs[site.given :] if isinstance(term, Read)]
        site.handed = [Made([*made.inputs[: site.given], *read], (site,), **b.here)]
    site.bindings = b.bindings
    if not called and (term := moves.moved(this)):
        return term
    if not called:
        _library(this, callee, unused)
    if all(map(_is_plain_function, called)) if called else name in known.PURE:
        made.ended = site
    b.may_raise(made)
    return _record(this, callee.known) or made


def _is_plain_function(definition: Definition) -> bool:
    """Its result is neither an object, a generator nor a function, all of which may look at its arguments later."""
    inner = ast.Yield | ast.YieldFrom | ast.Lambda | ast.FunctionDef | ast.GeneratorExp
    returns = [node for node in ast.walk(definition.node) if isinstance(node, ast.Return | ast.Expr | ast.FunctionDef)]
    parts = [getattr(node, "value", node) for node in returns if node is not definition.node]
    return not definition.of_class and not any(isinstance(part, inner) for part in parts)


def _only_spreads(this: Call, helper: Definition) -> bool:
    """It has no loop and names the function that it is given once, so it cannot feed that its own results."""
    scope, nodes = statements.scope_of(helper), list(ast.walk(helper.node))
    repeats = ast.For | ast.AsyncFor | ast.While | ast.NamedExpr
    if scope.callees or any(isinstance(node, repeats) for node in nodes):
        return False
    given = {name for name in scope.parameters if functions_of(_passed_as(this, helper, name, True))}
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id in given]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    spread = [node.args[0] for node in calls if node.args and getattr(node.func, "attr", "") in ("map", "submit")]
    return len(uses) == 1 and uses[0] in (*spread, *(node.func for node in calls))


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
    b.scope.callees += [(site, definition, definition in called) for definition in direct]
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
        _apply_changes(this, definition, definition in direct, definition in called)
        if definition.cached and definition in called and site.callee:
            b.change(site.callee, Made([], (site,), **b.here), site.order)
    for definition in called:
        for shared in statements.scope_of(definition).shared:
            is_outer = isinstance(shared, Variable)
            made.shares += [b.read(shared)] if is_outer else _passed_as(this, definition, shared, True)  # type: ignore[arg-type]
    if site.callee and any(one.of_class and one.name != this.name for one in site.callee.functions):
        made.functions = site.callee.functions  # an instance, which may fill an empty container that it is given
        made.shares += [term for term in made.inputs if _starts_empty(term)]
        if not any(one.name == "__init__" for one in called):
            for of_class in {one.of_class for one in made.functions if one.of_class}:
                _keep_fields(this, of_class)
    elif not called:
        made.functions = frozenset(handed)  # a partial, or a thread


def _apply_changes(this: Call, definition: Definition, direct: bool, called: bool) -> None:
    """A change deep in an object also reaches the caller's other names for that part."""
    b, made, site, scope = this.b, this.made, this.site, statements.scope_of(definition)

    def known_as(name: Variable | str) -> list[Term]:
        if isinstance(name, Variable):
            return [b.read(name)]
        return _passed_as(this, definition, name, called) if direct else []

    for name, changes in scope.changed.items():
        deeper = dict.fromkeys(_plainly(path) for path, store in changes if path and not store.guessed)
        for target in known_as(name):
            of_argument = Made(made.inputs, made.logs, ended=site, only_changes=True, **b.here)
            b.change(target, of_argument if isinstance(name, str) else b.made([made]), site.order, deeper=deeper)
    for holder, path, key, member in scope.kept if called else ():
        is_new = "init__" in definition.name and [holder] == scope.parameters[:1]
        for target in [made] if is_new else known_as(holder):
            b.kept.append((target, _plainly(path), b.holder("store", [(key, term) for term in known_as(member)])))


def _plainly(path: Path) -> Path:
    """Were an attribute taken for a property, a change to it would reach all that the object holds."""
    return tuple(Attribute(step.name, plain=True) if isinstance(step, Attribute) else step for step in path)


def _keep_fields(this: Call, of_class: ast.ClassDef) -> None:
    """A class without `__init__`, such as a dataclass, keeps its arguments in its annotated fields."""
    names = [ast.unparse(node.target) for node in of_class.body if isinstance(node, ast.AnnAssign)]
    given = dict(zip(names, this.arguments, strict=False)) | this.keywords
    this.b.kept.append(
        (this.made, (), this.b.holder("store", [(Attribute(name), term) for name, term in given.items()]))
    )


def _fill_by_method(this: Call, callees: list[Term]) -> None:
    """As when `notes.append` is handed to a function, or called under another name."""
    for origin in map(origin_of, callees):
        if isinstance(origin, Part) and isinstance(origin.step, Attribute) and origin.step.name in known.FILLERS:
            this.b.change(origin.whole, this.b.made([this.made]), this.site.order)


def _passed_as(this: Call, definition: Definition, parameter: str, called: bool) -> list[Term]:
    """The arguments that a parameter may be given."""
    spec, given = definition.node.args, [*this.arguments, *this.keywords.values()]
    names = [one.arg for one in (*spec.posonlyargs, *spec.args)]
    if not called:
        return [*given, *filter(None, [this.receiver])]
    own = names.pop(0) if definition.of_class and "staticmethod" not in definition.decorators and names else None
    if parameter == own:
        return [] if "init__" in definition.name else [this.receiver or this.site.callee or this.made]
    if spec.vararg and parameter == spec.vararg.arg:
        return this.arguments
    if spec.kwarg and parameter == spec.kwarg.arg:
        return list(this.keywords.values())
    stars = [n for n, node in enumerate(this.node.args) if isinstance(node, ast.Starred)]
    certain = stars[0] if stars else len(this.arguments)
    bound = dict(zip(names, this.arguments[:certain], strict=False)) | this.keywords
    spread = [term for name, term in this.keywords.items() if name.startswith("**")]
    return [bound[parameter]] if parameter in bound else [*this.arguments[certain:], *spread]


def origin_of(term: Term) -> Term:
    while isinstance(term, Read) or (isinstance(term, Either) and len(term.options) == 1):
        term = term.binding if isinstance(term, Read) else term.options[0]
    return term


def _starts_empty(term: Term) -> bool:
    origin = origin_of(term)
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
    made.foreign = name not in known.PURE | known.REORDERING
    put = Made(made.inputs[1:], made.logs, **b.here)
    if name in known.FILE_READERS and (file := file_of(this)):
        made.inputs.append(file)
    elif name in known.FILE_WRITERS and (file := file_of(this)):
        write_file(this, file, b.made([made]), anew="mode" not in this.keywords)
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
        b.change(this.receiver, b.made([made]) if "inplace" in this.keywords else put, guessed=True)


def write_file(this: Call, file: Part, content: Term, *, anew: bool) -> None:
    if anew:
        this.b.change(file.whole, this.b.holder("store", [(file.step, content)]))
    else:
        this.b.change(file, content)


def file_of(this: Call) -> Part | None:
    on_path = this.name in known.PATH_METHODS and isinstance(this.node.func, ast.Attribute) and this.receiver
    if on_path:
        node, term = this.node.func.value, this.receiver  # type: ignore[attr-defined]
    elif this.arguments:
        node, term = this.node.args[0], this.arguments[0]
    else:
        return None
    origin = origin_of(term or this.made)
    if isinstance(origin, Made) and origin.logs and getattr(origin.logs[0], "name", "") == "Path":
        origin = origin_of(origin.inputs[min(1, len(origin.inputs) - 1)])
    spelled = str(origin.value) if isinstance(origin, Constant) else ast.unparse(node)
    return this.b.part(this.b.read(FILES), spelled)
