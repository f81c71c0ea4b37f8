"""Build the syntax tree as the parser reduces. Each method is a rule of grammar.lark, and gets all its children."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from axon_nb.language import keywords, limits
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import Severity
from axon_nb.language.parsing import settings
from axon_nb.language.parsing.mistakes import NESTED, UNNEST, stray, too_deep
from axon_nb.language.parsing.phrases import (
    Children,
    Group,
    Part,
    PhraseBuilder,
    cover,
    name_of,
    nodes_of,
    word_of,
    words_of,
)
from axon_nb.language.syntax import HOLE
from axon_nb.language.tokens import Mistake, Stretch, Token


def _origin(children: Children) -> dict[str, Any]:
    return {"span": cover(children), "source": children[0].source.text, "path": children[0].source.path}


class Builder(PhraseBuilder):
    """Stateless, so threads can share one parser: a problem is reported to the source of its token."""

    def __init__(self, parse: settings.Parse) -> None:
        self._parse = parse

    # Declarations

    def nothing(self, children: Children) -> Group:
        return Group((), cover(children))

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
            return Group(("".join(token.text for token in children),), cover(children))
        if len(children[0].items) >= limits.EXPRESSION_DEPTH:
            raise too_deep(children[2].span)
        return Group((*children[0].items, children[2].text), cover(children))

    def imported(self, children: Children) -> Group:
        return Group(tuple(name_of(token) for token in children if token.kind == "NAME"), cover(children))

    annotation = nothing

    def type_def(self, children: Children) -> ast.TypeDef:
        parts = {part.name: part.value for part in children[2:] if isinstance(part, Part)}
        return ast.TypeDef(children[1].text, **parts, **_origin(children))

    def choices(self, children: Children) -> Part:
        words: list[str] = []
        for token in children[::2]:
            if token.word in words or not token.word.strip():
                problem = "is there twice" if token.word in words else "is blank"
                raise Mistake(f"The choice {token.text} {problem}.", token.span, "Remove it.", "invalid-value")
            words.append(token.word)
        return Part("choices", tuple(words), cover(children))

    def type_clause(self, children: Children) -> Part:
        first, span = children[0], cover(children)
        if isinstance(first, Group):
            return Part("fields", first.items, span)
        if first.kind == "(":
            return Part("range", (float(children[1].value), float(children[3].value)), span)
        value = words_of(children[1]) if first.text == "compliance" else children[1].word or None
        return Part(first.text, value, span)

    def configured(self, children: Children) -> Any:
        keyword, name, block = children
        return settings.declaration(keyword.text, name.text, block, self._parse, **_origin(children))

    def flow(self, children: Children) -> Group:
        keyword, *header, body = children
        if not header or not isinstance(header[0], Token):
            message = "This flow has no name. A sub-flow is named and top-level."
            keyword.source.report("anonymous-flow", message, keyword.span, UNNEST)
            return Group((), cover(children))
        parameters = next((part.items for part in header if isinstance(part, Group)), ())
        returns = header[-1].value if isinstance(header[-1], Part) else None
        flow = ast.Flow(header[0].text, parameters, returns, body.items, **_origin(children))
        return Group((flow, *body.hoisted), flow.span, keyword=keyword)

    def parameter(self, children: Children) -> ast.Parameter:
        if len(children) == 1:
            return ast.Parameter(HOLE, ast.TypeRef(HOLE, span=children[0].span), span=children[0].span)
        return ast.Parameter(children[0].word, children[1], span=cover(children))

    def parameters(self, children: Children) -> Group:
        return Group(nodes_of(children), cover(children))

    fields = arguments = parameters

    def returns(self, children: Children) -> Part:
        return Part("returns", children[1], cover(children))

    def epistemic(self, children: Children) -> Group:
        items = [item for child in children[2:-1] for item in (child.items if isinstance(child, Group) else [child])]
        for at, item in enumerate(items):
            if isinstance(item, ast.Flow | ast.Run) and item.mode is None:  # the innermost block wins
                items[at] = replace(item, mode=children[0].text)
        return Group(tuple(items), cover(children))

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

    # Statements. One that holds hoisted declarations comes wrapped in a Group.

    def block(self, children: Children) -> Group:
        statements: Children = []
        hoisted: Children = []
        for child in nodes_of(children):
            if isinstance(child, Group):
                statements += child.items
                hoisted += child.hoisted
            else:
                statements.append(child)
        return Group(tuple(statements), cover(children), tuple(hoisted))

    arrow = block

    def hoisted(self, children: Children) -> Group:
        return Group((), children[0].span, children[0].items)

    def nested_flow(self, children: Children) -> Group:
        if keyword := children[0].keyword:  # one without a name is already reported
            keyword.source.report("anonymous-flow", NESTED, children[0].span, UNNEST)
        return self.hoisted(children)

    def step(self, children: Children) -> Any:
        source, name = children[0].source, children[1].text
        values: dict[str, Any] = {"persona": name_of(children[3])} if children[2].text == "use" else {}
        body = []
        for part in children[3:-1]:
            if not isinstance(part, Part):
                body.append(part)
                continue
            if part.name == "apply" and "apply" in values:
                message = f"Step {name} has more than one `apply:`. A step makes one call."
                fix = "Sequence the sub-flows as separate steps, each given the output of the one before."
                source.report("multiple-apply", message, part.span, fix)
            elif part.name in values:
                settings.report_twice(source, f"{part.name}:", part.span)
            if part.name == "confidence_floor":
                values[part.name] = settings.check_range(source, part.name, part.value, part.span)
            elif part.name == "requires_context":
                values[part.name] = settings.check_count(source, part.name, part.value, part.span)
            else:
                values[part.name] = part.value
        if not nodes_of(body):
            return ast.Step(name, **values, span=cover(children))
        inner = self.block([children[0], *body])
        return self._carry(ast.Step(name, **values, body=inner.items, span=cover(children)), inner)

    def step_field(self, children: Children) -> Part | ast.Hole:
        key, value = children
        name = key.word
        if name == "given":
            return Part(name, settings.unpacked(value), cover([key, value[-1]]))
        if isinstance(value, ast.Literal):
            return Part(name, value.value, cover(children))
        if isinstance(value, Token):
            if value.kind == "HOLE":
                return ast.Hole(span=value.span)
            value = name_of(value) if name == "apply" else value.word
        return Part(name, value, cover(children))

    def let(self, children: Children) -> ast.Let:
        declared = children[2] if len(children) == 5 else None
        return ast.Let(children[1].word, children[-1], declared, **_origin(children))

    def if_(self, children: Children) -> Any:
        then, otherwise = children[2], self.block([children[0], *children[4:]])
        return self._carry(ast.If(children[1], then.items, otherwise.items, span=cover(children)), then, otherwise)

    def for_(self, children: Children) -> Any:
        body = children[4]
        return self._carry(ast.For(children[1].text, children[3], body.items, span=cover(children)), body)

    def par(self, children: Children) -> Any:
        return self._carry(ast.Par(children[1].items, span=cover(children)), children[1])

    def _carry(self, statement: ast.Statement, *blocks: Group) -> Any:
        hoisted = tuple(item for block in blocks for item in block.hoisted)
        return Group((statement,), statement.span, hoisted) if hoisted else statement

    def return_(self, children: Children) -> ast.Return:
        return ast.Return(children[1], span=cover(children))

    def break_(self, children: Children) -> ast.Break:
        return ast.Break(span=children[0].span)

    def continue_(self, children: Children) -> ast.Continue:
        return ast.Continue(span=children[0].span)

    def unsupported(self, children: Children) -> ast.Unsupported:
        rest: Stretch = children[0]
        keyword = rest.source.tokens[rest.first]
        return ast.Unsupported(keyword.word, rest.text, span=keyword.span)

    def use(self, children: Children) -> ast.Use:
        rest = nodes_of(children)
        if rest and isinstance(rest[0], Group):
            rest = rest[0].items
        elif rest and children[2].text == "on":
            rest = (ast.Argument(None, rest[0], span=rest[0].span),)
        return ast.Use(name_of(children[1]), rest, span=cover(children))

    def probe(self, children: Children) -> ast.Probe:
        target, *fields = nodes_of(children)
        return ast.Probe(target, words_of(fields[0]) if fields else (), span=cover(children))

    def refine(self, children: Children) -> ast.Refine:
        return ast.Refine(children[1], span=cover(children))

    def reason(self, children: Children) -> ast.Reason | ast.Hole:
        values: dict[str, Any] = {"target": next(iter(nodes_of(children)), None)}
        if isinstance(children[-1], Stretch):
            values |= settings.read(children[-1], "`reason`", settings.REASON, self._parse)
        if values.pop("sketch", False):
            return ast.Hole(span=cover(children))
        values["given"] = settings.unpacked(values.get("given", []))
        return ast.Reason(**values, span=cover(children))

    def reason_about(self, children: Children) -> ast.Reason:
        return ast.Reason(ask=children[1].word, span=cover(children))

    def validate(self, children: Children) -> ast.Validate:
        against, retry = (*nodes_of(children[2:]), None, None)[:2]
        floor, attempts = retry.items if retry else (None, 0)
        return ast.Validate(children[1], against, floor, attempts, span=cover(children))

    def retry(self, children: Children) -> Group:
        source, measure, floor = children[0].source, children[1], children[3]
        settings.check_choice(source, "if", measure.text, measure.span, "confidence")
        attempts = 1
        for argument in children[-1].items:
            if argument.name in ("max_attempts", None):
                if not isinstance(argument.value, ast.Literal) or isinstance(argument.value.value, str):
                    raise Mistake("`max_attempts` takes a number.", argument.span)
                attempts = settings.check_count(source, "max_attempts", argument.value.value, argument.span, 0)
        return Group((settings.check_range(source, "confidence", floor.value, floor.span), attempts), cover(children))

    def weave(self, children: Children) -> ast.Weave | ast.Hole:
        values: dict[str, Any] = {}
        for child in children[1:]:
            values |= child.value if isinstance(child, Part) else {"sources": [child]}
        if values.pop("sketch", False):
            return ast.Hole(span=cover(children))
        values["sources"] = settings.unpacked(values.get("sources", []))
        return ast.Weave(into=values.pop("target", None), **values, span=cover(children))

    def weave_part(self, children: Children) -> Part:
        first = children[0]
        values: dict[str, Any] = {}
        if isinstance(first, Stretch):
            values = settings.read(first, "`weave`", settings.WEAVE, self._parse)
        elif first.text == "into":
            values["target"] = children[1].text
        else:
            values[first.word] = (words_of if first.word in ("priority", "include") else word_of)(children[1])
        return Part("weave", values, cover(children))

    def remember(self, children: Children) -> ast.Remember:
        return ast.Remember(children[1], name_of(children[3]) if children[2:] else None, span=cover(children))

    def recall(self, children: Children) -> ast.Recall:
        return ast.Recall(children[1].word, name_of(children[3]) if children[2:] else None, span=cover(children))

    def run(self, children: Children) -> ast.Run:
        values: dict[str, Any] = {}
        for part in children[3:]:
            if part.value.keys() & values.keys():
                settings.report_twice(children[0].source, part.name, part.span)
            values |= part.value
        arguments = tuple(map(self._run_argument, children[2].inside.split()))
        return ast.Run(name_of(children[1]), arguments, **values, **_origin(children))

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
            values = {"anchors": tuple(ast.Name(word_of(item), span=item.span) for item in value.items)}
        elif key.kind == "NAME":
            values = {"context" if key.text == "within" else "persona": name_of(value)}
        else:
            values = {key.word: value.word}
        if key.word == "effort":
            settings.check_choice(key.source, "effort", value.word, value.span, "low medium high max")
        elif key.word == "on_failure":
            options = children[2].items if children[2:] else ()
            values["on_failure_options"] = tuple((option.name or "", word_of(option.value)) for option in options)
        return Part(key.text, values, cover(children))

    def argument(self, children: Children) -> ast.Argument:
        if isinstance(children[0], ast.Argument):
            return children[0]
        return ast.Argument(children[0].word if children[1:] else None, children[-1], span=cover(children))

    keyed = argument
