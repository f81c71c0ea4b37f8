"""Check one definition or run: its names, its variables, and whether it can run."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from axon_nb.language import limits
from axon_nb.language import syntax as ast
from axon_nb.language.checking import fields, python_values, results, type_names
from axon_nb.language.checking.calls import check_call, check_top_level
from axon_nb.language.checking.findings import Findings, kind_of
from axon_nb.language.checking.fitting import type_of
from axon_nb.language.checking.scopes import Place, places
from axon_nb.language.checking.traps import Traps
from axon_nb.language.diagnostics import Cure, Severity, Slip, replacing
from axon_nb.language.keywords import METHODS
from axon_nb.language.queries import bound, callee, expressions, parts, walk
from axon_nb.language.syntax import HOLE, INTERPOLATION

_NAME_ONE = "Name a parameter, an earlier step or a `let`."
_CALLABLE = (ast.Flow, ast.Intent, ast.Tool)
_CONSTANTS = {"true": "true", "false": "false", "none": "", "null": "", "nil": ""}  # by how others spell them
_KINDS = {"persona": ast.Persona, "context": ast.Context, "anchor": ast.Anchor}


class Checker:
    def __init__(self, findings: Findings, item: ast.Definition | ast.Run, *, dry: bool = False) -> None:
        self._findings = findings
        self._definitions = findings.definitions
        self._item = item
        self._dry = dry
        self._traps = Traps(findings, item)

    def check(self) -> None:
        item = self._item
        match item:
            case ast.Flow():
                self._flow(item)
            case ast.Run():
                self._run(item)
                if self._callee(item.flow, item) and not self._findings.running:
                    check_top_level(self._findings, item, dry=self._dry)
                python_values.check_names(self._findings, item, dry=self._dry)
                self._expressions(Place(item, {}), with_variables=False)
            case ast.Let():
                self._type(item.type)
                self._expressions(Place(item, {}))
            case ast.TypeDef():
                self._parameters(item.fields, "field")
            case ast.Tool():
                self._parameters(item.parameters or (), "parameter")
                self._type(item.output_type)
            case ast.Intent():
                self._type(item.output)
                if item.given and not self._findings.running:
                    self._traps.placeholders(item.ask or "", item, {item.given: None})
            case ast.Anchor(check=ast.Name() as name):
                self._python(name, f"Anchor {item.name} is checked by {name.name}")
        if isinstance(item, ast.Configured) and item.sketch:
            self._hole(item)

    def _add(self, severity: Severity, code: str, message: str, node: ast.Node, fix: str, cure: Cure = None) -> None:
        self._findings.add(severity, code, message, node, self._item, fix, cure)

    def _flow(self, flow: ast.Flow) -> None:
        self._parameters(flow.parameters, "parameter")
        self._type(flow.returns)
        self._unique([each for each in flow.body if isinstance(each, ast.Step)], "step")
        endings = results.endings(flow)
        for place in places(flow, self._definitions):
            statement = place.statement
            self._expressions(place)
            if not self._findings.running:
                self._traps.check(place)
            if id(statement) in endings:
                results.check(self._findings, flow, place)
            if (name := callee(statement)) and self._callee(name, statement):
                check_call(self._findings, flow, place, name)
            match statement:
                case ast.Step():
                    self._named(statement.persona, "persona", self._findings.until_run)
                    self._type(statement.output)
                    self._interpolations(statement.ask, statement, place)
                case ast.Reason():
                    self._interpolations(statement.ask, statement, place)
                case ast.Run():
                    self._run(statement)
                case ast.Let():
                    self._type(statement.type)
                case ast.Par() if not place.in_step:
                    self._par(statement)
                case ast.Break() | ast.Continue() if not place.in_loop:
                    word = type(statement).__name__.lower()
                    fix = "To leave the flow, use `return`."
                    self._add(Severity.ERROR, "syntax", f"`{word}` stands outside a `for` loop.", statement, fix)
                case ast.Remember(memory=ast.Name() as memory) | ast.Recall(memory=ast.Name() as memory):
                    self._memory(memory)
                case ast.Validate(against=ast.TypeRef() as against):
                    self._type(against)
                case ast.Hole():
                    self._hole(statement)
                case ast.Unsupported(keyword="given" | "ask" | "output" | "apply" as field):
                    fix = f"A field takes a colon, and no brackets: `{field}: …`."
                    message = f"Flow {flow.name} cannot run: `{field}(…)` is no field."
                    self._add(self._findings.until_run, "not-runnable", message, statement, fix)
                case ast.Unsupported():
                    message = f"Flow {flow.name} cannot run: `{statement.keyword}` is outside the cognitive core."
                    fix = (
                        "Do that work in a Python @tool, and call it with `use`. The rest of this flow is not checked."
                    )
                    self._add(self._findings.until_run, "not-runnable", message, statement, fix)

    def _run(self, run: ast.Run) -> None:
        self._named(run.persona, "persona", Severity.ERROR)
        self._named(run.context, "context", Severity.ERROR)
        for anchor in run.anchors:
            self._named(anchor, "anchor", Severity.ERROR)

    def _named(self, name: ast.Name | None, kind: str, if_other_kind: Severity) -> None:
        if name is None or isinstance(self._definitions.get(name.name), _KINDS[kind]):
            return
        if name.name == HOLE:
            self._hole(name)
        elif name.name in self._definitions:
            message = f"{name.name} is {kind_of(self._definitions[name.name])}, but the {kind} goes here."
            self._add(if_other_kind, "wrong-kind", message, name, f"Name one declared with `{kind}`.")
        else:
            self._unknown(name, kind, self._findings.names(_KINDS[kind]), f"Declare it: {kind} {name.name} {{ … }}")

    def _unknown(self, name: ast.Name, kind: str, known: Iterable[str], fix: str) -> None:
        if name.name not in self._findings.unreadable:
            message = f"There is no {kind} named {name.name!r}."
            cure = self._findings.slip(name.name, known)
            self._add(self._findings.until_run, "unknown-name", message, name, fix, cure)

    def _callee(self, name: ast.Name, statement: ast.Statement) -> bool:
        """Whether `name` is something that `statement` can call."""
        findings, target = self._findings, self._definitions.get(name.name)
        is_use = isinstance(statement, ast.Use)
        kinds = (ast.Tool,) if is_use else _CALLABLE
        if isinstance(target, ast.Tool) and findings.running and not self._dry and name.name != "Find":
            self._python(name, f"Tool {name.name} is declared")
        if isinstance(target, kinds) or name.name in findings.python:
            return True
        if target is None and name.name == "Find" and not isinstance(statement, ast.Run):
            return True
        kind = "tool" if is_use else "flow" if isinstance(statement, ast.Run) else "flow or tool"
        if target is None:
            fix = "Define it before the run" + ("." if kind == "flow" else ". A tool is a Python function with @tool.")
            self._unknown(name, kind, chain(findings.names(*kinds), findings.python, ["Find"]), fix)
        elif isinstance(target, ast.Infrastructure):
            message = f"{name.name} is {kind_of(target)}, which is outside the cognitive core and cannot be called."
            self._add(findings.until_run, "not-runnable", message, name, "Write it as a flow or a Python @tool.")
        else:
            severity = Severity.ERROR if isinstance(statement, ast.Run) else findings.until_run
            fix = f"Call it from a step: `apply: {name.name}`." if isinstance(target, _CALLABLE) else f"Name a {kind}."
            self._add(severity, "wrong-kind", f"{name.name} is {kind_of(target)}, not a {kind}.", name, fix)
        return False

    def _python(self, name: ast.Name, reason: str) -> None:
        findings = self._findings
        if name.name in findings.python or (self._dry and isinstance(self._definitions.get(name.name), ast.Tool)):
            return
        message = f"{reason}, but no Python function is bound to it."
        fix = f"Define `def {name.name}(...)` under @tool. A `provider` never starts a shell or a request."
        self._add(findings.until_run, "unknown-name", message, name, fix, findings.slip(name.name, findings.python))

    def _memory(self, name: ast.Name) -> None:
        if not isinstance(self._definitions.get(name.name), ast.Memory) and name.name not in self._findings.unreadable:
            cure = self._findings.slip(name.name, self._findings.names(ast.Memory))
            message = f"There is no memory named {name.name!r}, so it lasts for one run."
            fix = f"Declare it: memory {name.name} {{ store: session }}"
            self._add(Severity.WARNING, "unknown-name", message, name, fix, cure)

    def _expressions(self, place: Place, with_variables: bool = True) -> None:
        statement = place.statement
        words: dict[int, ast.Expression] = {}  # by the id of a comparison's right side, its left
        for part in parts(_to_resolve(statement)):
            match part:
                case ast.Binary(operator="==" | "!="):
                    words[id(part.right)] = part.left
                case ast.Name() if id(part) in words:
                    if with_variables and not self._in_sight(part.name, place):
                        self._bare_word(part, words[id(part)], place)
                case ast.Name() if with_variables and not self._in_sight(part.name, place):
                    if part.name not in self._findings.unreadable:
                        fix, cure = self._meant_by(part.name, place)
                        fix = fix or f"{_NAME_ONE} Text goes in double quotes."
                        message = f"There is no variable named {part.name!r}."
                        self._add(self._findings.until_run, "unknown-name", message, part, fix, cure)
                case ast.Literal(value=str(text)) if with_variables:
                    self._interpolations(text, part, place)
                case ast.Field() if with_variables:
                    fields.check(self._findings, self._item, place.scope, part, part, self._traps.questions)
                case ast.Method():
                    self._method(part)
                case ast.Hole():
                    self._hole(part)

    def _bare_word(self, word: ast.Name, left: ast.Expression, place: Place) -> None:
        cure: Cure
        type_ = type_of(left, place.scope, self._definitions)
        declared = self._definitions.get(type_.name) if type_ else None
        if isinstance(declared, ast.TypeDef) and word.name in declared.choices:
            fix, cure = "", replacing(word.span, f'"{word.name}"')
        else:
            fix, cure = self._meant_by(word.name, place)
        message = f"There is no variable named {word.name!r}, so it is compared as text."
        self._add(Severity.WARNING, "unknown-name", message, word, fix or "Put text in double quotes.", cure)

    def _meant_by(self, name: str, place: Place, prefix: str = "") -> tuple[str, Cure]:
        """Advice on a name that is not in sight, if there is any beyond the usual."""
        if name in self._bound:
            return "It has no value at this place: it gets one further down, or only inside another block.", None
        if f"{name}_result" in place.scope:
            return f"What {name} gave is called `{name}_result`.", Slip(name, f"{name}_result", prefix, is_certain=True)
        if (constant := _CONSTANTS.get(name.casefold())) == "" and not prefix:
            return "AXON has no word for no value. `x.is_null` asks whether x has none.", None
        if constant and not prefix:
            return f"Write `{constant}`.", Slip(name, constant, is_certain=True)
        return "", self._findings.slip(name, chain(place.scope, self._findings.names(ast.Let)), prefix)

    @cached_property
    def _bound(self) -> set[str | None]:
        statements = walk(self._item.body) if isinstance(self._item, ast.Flow) else ()
        return {each.variable if isinstance(each, ast.For) else bound(each) for each in statements}

    def _in_sight(self, name: str, place: Place) -> bool:
        return name in place.scope or isinstance(self._definitions.get(name), ast.Let)

    def _interpolations(self, text: str | None, node: ast.Node, place: Place) -> None:
        if not text or "${" not in text or self._findings.running:
            return
        for braced, _ in INTERPOLATION.findall(text):
            name, *path = braced.split(".")
            if name and not self._in_sight(name, place):
                fix, cure = self._meant_by(name, place, "${")
                message = f"There is no variable named {name!r}, so `${{{braced}}}` stays as it is written."
                self._add(Severity.WARNING, "unknown-name", message, node, fix or _NAME_ONE, cure)
                continue
            value: ast.Expression = ast.Name(name)
            for field in path[: limits.EXPRESSION_DEPTH]:
                value = ast.Field(value, field)
                fields.check(self._findings, self._item, place.scope, value, node, self._traps.questions)

    def _method(self, call: ast.Method) -> None:
        if call.name not in METHODS:
            message = f"There is no method `{call.name}`."
            fix = f"The methods are: {', '.join(sorted(METHODS))}."
            if call.name == "output":
                fix = "Write `.output` with no brackets."
            cure = self._findings.slip(call.name, METHODS, ".", of_language=True)
            self._add(Severity.ERROR, "syntax", message, call, fix, cure)
        elif len(call.arguments) != METHODS[call.name]:
            takes, example = ("one argument", "y") if METHODS[call.name] else ("no argument", "")
            self._add(
                Severity.ERROR, "syntax", f"`{call.name}` takes {takes}.", call, f"Write x.{call.name}({example})."
            )

    def _hole(self, node: ast.Node) -> None:
        if self._findings.running:
            message = "This is a sketch with a hole in it, which can be checked and drawn but not run."
            self._add(Severity.ERROR, "not-runnable", message, node, "Fill in the `…`.")

    def _type(self, type_: ast.TypeRef | None) -> None:
        if type_:
            type_names.check(self._findings, self._item, type_)
        while type_:
            if type_.name == HOLE:
                self._hole(type_)
            type_ = type_.argument

    def _parameters(self, parameters: tuple[ast.Parameter, ...], kind: str) -> None:
        self._unique(parameters, kind)
        for parameter in parameters:
            self._type(parameter.type)

    def _unique(self, nodes: Iterable[ast.Parameter | ast.Step], kind: str) -> None:
        first: dict[str, ast.Node] = {}
        for node in nodes:
            if first.setdefault(node.name, node) is not node and node.name != HOLE:
                message = f"There is already a {kind} named {node.name!r}, on line {first[node.name].span.line}."
                self._add(Severity.ERROR, "duplicate-name", message, node, "Rename one of them.")

    def _par(self, par: ast.Par) -> None:
        writers: dict[str, tuple[ast.Statement, ast.Statement]] = {}
        for branch in par.branches:
            for statement in walk([branch], into_steps=False):
                name = bound(statement)
                if name is None:
                    continue
                first_branch, first = writers.setdefault(name, (branch, statement))
                if first_branch is branch:
                    continue
                message = f"Two branches of this `par` write {name!r}, so its value would depend on their timing."
                if isinstance(first, ast.Step | ast.Let) and isinstance(statement, ast.Step | ast.Let):
                    self._add(Severity.ERROR, "duplicate-name", message, statement, "Rename one of them.")
                else:  # a name that the author did not choose
                    fix = "Put each operation in a step of its own, or take one out of the `par`."
                    self._add(self._findings.until_run, "par-conflict", message, statement, fix)


def _to_resolve(statement: ast.Statement) -> Iterable[ast.Expression]:
    """A statement's expressions, without the bare words that stand for themselves if they name no variable."""
    match statement:
        case ast.Reason(target=ast.Name()):
            return statement.given
        case ast.Use():
            return (each.value for each in statement.arguments if each.name or not isinstance(each.value, ast.Name))
        case ast.Probe() | ast.Validate() | ast.Refine() | ast.Weave() | ast.Remember():
            return (each for each in expressions(statement) if not isinstance(each, ast.Name))
    return expressions(statement)
