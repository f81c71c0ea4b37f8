"""Build the syntax tree as the parser reduces. Each method is a rule of grammar.lark, and gets all its children."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from axon_nb.language import keywords, limits, settings
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import Severity
from axon_nb.language.mistakes import stray, too_deep
from axon_nb.language.syntax import HOLE, Span
from axon_nb.language.tokens import Mistake, Stretch, Token

Children = list[Any]


class Group(NamedTuple):
    """What a rule collects without making a node of it. `hoisted` declarations move to the top level."""

    items: tuple[Any, ...]
    span: Span
    hoisted: tuple[Any, ...] = ()


class Part(NamedTuple):
    """One `name: value` of a step, run, type or weave."""

    name: str
    value: Any
    span: Span


def _cover(children: Children) -> Span:
    first, last = children[0].span, children[-1]
    return Span(first.line, first.column, first.start, last.end if isinstance(last, Token) else last.span.end)


def _origin(children: Children) -> dict[str, Any]:
    return {"span": _cover(children), "source": children[0].source.text, "path": children[0].source.path}


def _name(token: Token) -> ast.Name:
    return ast.Name(token.word, span=token.span)


def _nodes(children: Children) -> tuple[Any, ...]:
    return tuple(child for child in children if not isinstance(child, Token))


def _word(value: ast.Expression) -> str:
    """A name, path or literal where the language wants only a word."""
    fields = []
    while isinstance(value, ast.Field):
        fields.append(value.name)
        value = value.of
    if isinstance(value, ast.Name | ast.Literal):
        return ".".join([value.name if isinstance(value, ast.Name) else str(value.value), *reversed(fields)])
    if isinstance(value, ast.Hole):
        return HOLE
    raise Mistake("Expected a word here.", value.span)


def _words(value: ast.Expression) -> tuple[str, ...]:
    return tuple(map(_word, settings.unpacked([value])))


class Builder:
    """Stateless, so threads can share one parser: a problem is reported to the source of its token."""

    def __init__(self, parse: settings.Parse) -> None:
        self._parse = parse

    # Declarations

    def nothing(self, children: Children) -> Group:
        return Group((), _cover(children))

    def stray_step(self, children: Children) -> Group:
        step = children[0]
        raise Mistake(
            f"Step {step.name} stands outside a flow. Steps live in flows, which give them their inputs.",
            step.span,
            f"Wrap it: flow Name(input: String) {{ step {step.name} {{ … }} }}",
            "top-level-step",
        )

    def import_(self, children: Children) -> ast.Import:
        names = next((child.items for child in children[2:] if child.items), ())
        return ast.Import(children[1].items, names, **_origin(children))

    def module(self, children: Children) -> Group:
        if isinstance(children[0], Token):
            return Group(("".join(token.text for token in children),), _cover(children))
        if len(children[0].items) >= limits.EXPRESSION_DEPTH:
            raise too_deep(children[2].span)
        return Group((*children[0].items, children[2].text), _cover(children))

    def imported(self, children: Children) -> Group:
        return Group(tuple(_name(token) for token in children if token.kind == "NAME"), _cover(children))

    annotation = nothing

    def type_def(self, children: Children) -> ast.TypeDef:
        return ast.TypeDef(children[1].text, **{part.name: part.value for part in children[2:]}, **_origin(children))

    def type_clause(self, children: Children) -> Part:
        first, span = children[0], _cover(children)
        if isinstance(first, Group):
            return Part("fields", first.items, span)
        if first.kind == "(":
            return Part("range", (float(children[1].value), float(children[3].value)), span)
        value = _words(children[1]) if first.text == "compliance" else children[1].text or None
        return Part(first.text, value, span)

    def configured(self, children: Children) -> Any:
        keyword, name, block = children
        return settings.declaration(keyword.text, name.text, block, self._parse, **_origin(children))

    def flow(self, children: Children) -> Group:
        keyword, *header, body = children
        if not header or not isinstance(header[0], Token):
            fix = "Name it, at the top level, and call it from a step with `apply: Name`."
            raise Mistake(
                "This flow has no name. A sub-flow is named and top-level.", keyword.span, fix, "anonymous-flow"
            )
        parameters = next((part.items for part in header if isinstance(part, Group)), ())
        returns = header[-1].value if isinstance(header[-1], Part) else None
        flow = ast.Flow(header[0].text, parameters, returns, body.items, **_origin(children))
        return Group((flow, *body.hoisted), flow.span)

    def parameter(self, children: Children) -> ast.Parameter:
        if len(children) == 1:
            return ast.Parameter(HOLE, ast.TypeRef(HOLE, span=children[0].span), span=children[0].span)
        return ast.Parameter(children[0].word, children[1], span=_cover(children))

    def parameters(self, children: Children) -> Group:
        return Group(_nodes(children), _cover(children))

    fields = arguments = parameters

    def returns(self, children: Children) -> Part:
        return Part("returns", children[1], _cover(children))

    def epistemic(self, children: Children) -> Group:
        items = [item for child in children[2:-1] for item in (child.items if isinstance(child, Group) else [child])]
        for at, item in enumerate(items):
            if isinstance(item, ast.Flow | ast.Run) and item.mode is None:  # the innermost block wins
                items[at] = replace(item, mode=children[0].text)
        return Group(tuple(items), _cover(children))

    def infrastructure(self, children: Children) -> ast.Infrastructure:
        whole: Stretch = children[0]
        source = whole.source
        keyword, following = source.tokens[whole.first : whole.first + 2]
        named = whole.stop > whole.first + 1 and following.kind in ("NAME", "STRING")
        if not named and keyword.text not in keywords.LOOSE:
            raise stray(following, f": expected the name of this {keyword.text}.")
        flow: ast.Name | None = None
        guards: tuple[str, ...] = ()
        if keyword.text in keywords.ENDPOINTS and source.tokens[whole.first + 2].kind == "{":
            flow, guards = settings.endpoint(Stretch(source, whole.first + 2, whole.stop))
        name = following.word if named else ""
        return ast.Infrastructure(name, keyword.text, whole.text, flow, guards, **_origin(children))

    # Types

    def plain_type(self, children: Children) -> ast.TypeRef:
        first, span = children[0], _cover(children)
        if len(children) == 1:
            return ast.TypeRef(HOLE if first.kind == "HOLE" else first.text, span=span)
        argument = children[-2]
        if isinstance(argument, Token):
            argument = ast.TypeRef(argument.text, span=argument.span)
        inner, depth = argument, 1
        while inner:
            inner, depth = inner.argument, depth + 1
        if depth > limits.TYPE_DEPTH:
            raise too_deep(span)
        return ast.TypeRef("List" if first.kind == "[" else first.text, argument, span=span)

    def optional_type(self, children: Children) -> ast.TypeRef:
        return ast.TypeRef(children[0].name, children[0].argument, True, span=_cover(children))

    # Statements. One that holds hoisted declarations comes wrapped in a Group.

    def block(self, children: Children) -> Group:
        statements: Children = []
        hoisted: Children = []
        for child in _nodes(children):
            if isinstance(child, Group):
                statements += child.items
                hoisted += child.hoisted
            else:
                statements.append(child)
        return Group(tuple(statements), _cover(children), tuple(hoisted))

    arrow = block

    def hoisted(self, children: Children) -> Group:
        return Group((), children[0].span, children[0].items)

    def nested_flow(self, children: Children) -> Group:
        flow = children[0].items[0]
        raise Mistake(
            f"Flow {flow.name} is nested in another flow. A sub-flow is named and top-level.",
            flow.span,
            f"Move it to the top level, and call it from a step with `apply: {flow.name}`.",
            "anonymous-flow",
        )

    def step(self, children: Children) -> Any:
        source, name = children[0].source, children[1].text
        values: dict[str, Any] = {"persona": _name(children[3])} if children[2].text == "use" else {}
        body = []
        for part in children[3:-1]:
            if not isinstance(part, Part):
                body.append(part)
                continue
            if part.name == "apply" and "apply" in values:
                message = f"Step {name} has more than one `apply:`. A step makes one call."
                fix = "Sequence the sub-flows as separate steps, each given the output of the one before."
                source.report("multiple-apply", message, part.span, fix)
            if part.name == "confidence_floor":
                values[part.name] = settings.check_range(source, part.name, part.value, part.span)
            elif part.name == "requires_context":
                values[part.name] = settings.check_count(source, part.name, part.value, part.span)
            else:
                values[part.name] = part.value
        if not _nodes(body):
            return ast.Step(name, **values, span=_cover(children))
        inner = self.block([children[0], *body])
        return self._carry(ast.Step(name, **values, body=inner.items, span=_cover(children)), inner)

    def step_field(self, children: Children) -> Part | ast.Hole:
        key, value = children
        name = key.word
        if name == "given":
            return Part(name, settings.unpacked(value), _cover([key, value[-1]]))
        if isinstance(value, ast.Literal):
            return Part(name, value.value, _cover(children))
        if isinstance(value, Token):
            if value.kind == "HOLE":
                return ast.Hole(span=value.span)
            value = _name(value) if name == "apply" else value.word
        return Part(name, value, _cover(children))

    def let(self, children: Children) -> ast.Let:
        declared = children[2] if len(children) == 5 else None
        return ast.Let(children[1].word, children[-1], declared, **_origin(children))

    def if_(self, children: Children) -> Any:
        then, otherwise = children[2], self.block([children[0], *children[4:]])
        return self._carry(ast.If(children[1], then.items, otherwise.items, span=_cover(children)), then, otherwise)

    def for_(self, children: Children) -> Any:
        body = children[4]
        return self._carry(ast.For(children[1].text, children[3], body.items, span=_cover(children)), body)

    def par(self, children: Children) -> Any:
        return self._carry(ast.Par(children[1].items, span=_cover(children)), children[1])

    def _carry(self, statement: ast.Statement, *blocks: Group) -> Any:
        hoisted = tuple(item for block in blocks for item in block.hoisted)
        return Group((statement,), statement.span, hoisted) if hoisted else statement

    def return_(self, children: Children) -> ast.Return:
        return ast.Return(children[1], span=_cover(children))

    def break_(self, children: Children) -> ast.Break:
        return ast.Break(span=children[0].span)

    def continue_(self, children: Children) -> ast.Continue:
        return ast.Continue(span=children[0].span)

    def unsupported(self, children: Children) -> ast.Unsupported:
        rest: Stretch = children[0]
        keyword = rest.source.tokens[rest.first]
        return ast.Unsupported(keyword.word, rest.text, span=keyword.span)

    def use(self, children: Children) -> ast.Use:
        rest = _nodes(children)
        if rest and isinstance(rest[0], Group):
            rest = rest[0].items
        elif rest and children[2].text == "on":
            rest = (ast.Argument(None, rest[0], span=rest[0].span),)
        return ast.Use(_name(children[1]), rest, span=_cover(children))

    def probe(self, children: Children) -> ast.Probe:
        target, *fields = _nodes(children)
        return ast.Probe(target, _words(fields[0]) if fields else (), span=_cover(children))

    def refine(self, children: Children) -> ast.Refine:
        return ast.Refine(children[1], span=_cover(children))

    def reason(self, children: Children) -> ast.Reason | ast.Hole:
        values: dict[str, Any] = {"target": next(iter(_nodes(children)), None)}
        if isinstance(children[-1], Stretch):
            values |= settings.read(children[-1], "`reason`", settings.REASON, self._parse)
        if values.pop("sketch", False):
            return ast.Hole(span=_cover(children))
        values["given"] = settings.unpacked(values.get("given", []))
        return ast.Reason(**values, span=_cover(children))

    def reason_about(self, children: Children) -> ast.Reason:
        return ast.Reason(ask=children[1].word, span=_cover(children))

    def validate(self, children: Children) -> ast.Validate:
        against, retry = (*_nodes(children[2:]), None, None)[:2]
        return ast.Validate(children[1], against, *(retry.items if retry else ()), span=_cover(children))

    def retry(self, children: Children) -> Group:
        source, measure, floor = children[0].source, children[1], children[3]
        settings.check_choice(source, "if", measure.text, measure.span, "confidence")
        attempts = 1
        for argument in children[-1].items:
            if argument.name in ("max_attempts", None):
                if not isinstance(argument.value, ast.Literal) or isinstance(argument.value.value, str):
                    raise Mistake("`max_attempts` takes a number.", argument.span)
                attempts = settings.check_count(source, "max_attempts", argument.value.value, argument.span, 0)
        return Group((settings.check_range(source, "confidence", floor.value, floor.span), attempts), _cover(children))

    def weave(self, children: Children) -> ast.Weave | ast.Hole:
        values: dict[str, Any] = {}
        for child in children[1:]:
            values |= child.value if isinstance(child, Part) else {"sources": [child]}
        if values.pop("sketch", False):
            return ast.Hole(span=_cover(children))
        values["sources"] = settings.unpacked(values.get("sources", []))
        return ast.Weave(into=values.pop("target", None), **values, span=_cover(children))

    def weave_part(self, children: Children) -> Part:
        first = children[0]
        values: dict[str, Any] = {}
        if isinstance(first, Stretch):
            values = settings.read(first, "`weave`", settings.WEAVE, self._parse)
        elif first.text == "into":
            values["target"] = children[1].text
        else:
            values[first.word] = (_words if first.word in ("priority", "include") else _word)(children[1])
        return Part("weave", values, _cover(children))

    def remember(self, children: Children) -> ast.Remember:
        return ast.Remember(children[1], _name(children[3]) if children[2:] else None, span=_cover(children))

    def recall(self, children: Children) -> ast.Recall:
        return ast.Recall(children[1].word, _name(children[3]) if children[2:] else None, span=_cover(children))

    def run(self, children: Children) -> ast.Run:
        values = {name: value for part in children[3:] for name, value in part.value.items()}
        arguments = tuple(map(self._run_argument, children[2].inside.split()))
        return ast.Run(_name(children[1]), arguments, **values, **_origin(children))

    def _run_argument(self, text: Stretch) -> ast.Argument:
        try:
            argument: ast.Argument = self._parse("argument", text)
        except Mistake as mistake:
            if mistake.code != "syntax" or not all(token.kind.isascii() and token.kind != "'" for token in text.tokens):
                raise
        else:
            return argument
        # AXON lets any tokens stand here.
        message = "This argument is not an expression, so it is passed as text."
        text.source.report("loose-argument", message, text.span, "Put it in double quotes.", Severity.WARNING)
        key = text.tokens[0]
        if key.kind == "KEY":
            rest = Stretch(text.source, text.first + 1, text.stop)
            return ast.Argument(key.word, ast.Literal(rest.text, span=rest.span), span=text.span)
        return ast.Argument(None, ast.Literal(text.text, span=text.span), span=text.span)

    def modifier(self, children: Children) -> Part:
        key, value = children[:2]
        values: dict[str, Any]
        if key.text == "constrained_by":
            values = {"anchors": tuple(ast.Name(_word(item), span=item.span) for item in value.items)}
        elif key.kind == "NAME":
            values = {"context" if key.text == "within" else "persona": _name(value)}
        else:
            values = {key.word: value.word}
        if key.word == "effort":
            settings.check_choice(key.source, "effort", value.word, value.span, "low medium high max")
        elif key.word == "on_failure":
            options = children[2].items if children[2:] else ()
            values["on_failure_options"] = tuple((option.name or "", _word(option.value)) for option in options)
        return Part("modifier", values, _cover(children))

    def argument(self, children: Children) -> ast.Argument:
        if isinstance(children[0], ast.Argument):
            return children[0]
        return ast.Argument(children[0].word if children[1:] else None, children[-1], span=_cover(children))

    keyed = argument

    # Expressions

    def binary(self, children: Children) -> ast.Binary:
        return ast.Binary(children[1].text, children[0], children[2], span=_cover(children))

    def unary(self, children: Children) -> ast.Expression:
        operator, operand = children
        if operator.text == "-" and isinstance(operand, ast.Literal) and not isinstance(operand.value, str | bool):
            return ast.Literal(-operand.value, span=_cover(children))
        return ast.Unary(operator.text, operand, span=_cover(children))

    def name(self, children: Children) -> ast.Name:
        return _name(children[0])

    def literal(self, children: Children) -> ast.Literal:
        token = children[0]
        if token.kind == "NUMBER":
            return ast.Literal(settings.number_of(token), span=token.span)
        return ast.Literal(token.text == "true" if token.kind == "NAME" else token.word, span=token.span)

    def number(self, children: Children) -> ast.Literal:
        value = settings.number_of(children[-1])
        return ast.Literal(-value if children[1:] else value, span=_cover(children))

    def hole(self, children: Children) -> ast.Hole:
        return ast.Hole(span=children[0].span)

    def group(self, children: Children) -> Any:
        return replace(children[1], span=_cover(children))

    def field(self, children: Children) -> ast.Expression:
        if children[2].kind == "NAME":
            return ast.Field(children[0], children[2].text, span=_cover(children))
        return ast.Index(children[0], self.literal(children[2:]), span=_cover(children))

    def method(self, children: Children) -> ast.Method:
        arguments = tuple(children[4]) if len(children) == 6 else ()
        return ast.Method(children[0], children[2].text, arguments, span=_cover(children))

    def index(self, children: Children) -> ast.Index:
        return ast.Index(children[0], children[2], span=_cover(children))

    def list(self, children: Children) -> ast.ListOf:
        return ast.ListOf(tuple(children[1]) if len(children) == 3 else (), span=_cover(children))

    def expressions(self, children: Children) -> Children:
        return children[::2]
