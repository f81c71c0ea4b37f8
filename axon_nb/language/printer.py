"""From a syntax tree back to source text, such that parsing it gives the same tree."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import fields
from decimal import Decimal

from axon_nb.language import syntax as ast
from axon_nb.language.syntax import HOLE, Expression, Statement
from axon_nb.language.tokens import WORD

INDENT = "    "
_WORD = re.compile(WORD)
_LEVELS = ["or", "and", "== != < <= > >=", "+ -", "* / %"]
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_PREFIX, _OPERAND = len(_LEVELS), len(_LEVELS) + 1
_TEXTS = ("ask", "description", "unknown_response", "language", "now", "domain")


def unparse(node: ast.Node) -> str:
    """The source of a program, declaration, statement, expression or type. Comments are not in the tree."""
    if isinstance(node, ast.Program):
        return "\n".join(f"{unparse(item)}\n" for item in node.items)
    if isinstance(node, ast.TypeRef):
        return _type(node)
    if isinstance(node, Expression):
        return _expression(node)
    lines = _statement(node) if isinstance(node, Statement) else _declaration(node)
    if isinstance(node, ast.Flow | ast.Run) and node.mode:
        lines = _block(node.mode, lines)
    return "\n".join(lines)


def quote(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\t", "\\t")):
        text = text.replace(plain, escaped)
    return f'"{text}"'


def is_name(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text not in ("true", "false", "not")


def signature(flow: ast.Flow) -> str:
    returns = f" -> {_type(flow.returns)}" if flow.returns else ""
    return f"{flow.name}({', '.join(map(_parameter, flow.parameters))}){returns}"


def _word(text: str) -> str:
    return text if is_name(text) else quote(text)


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _block(header: str, lines: list[str]) -> list[str]:
    return [f"{header} {{", *(INDENT + line for line in lines), "}"] if lines else [f"{header} {{ }}"]


def _type(type_: ast.TypeRef) -> str:
    inner = _type(type_.argument) if type_.argument else ""
    argument = inner and (f"[{inner}]" if inner[0].isdigit() else f"<{inner}>")
    return f"{type_.name}{argument}{'?' if type_.optional else ''}"


def _parameter(parameter: ast.Parameter) -> str:
    return HOLE if parameter.name == HOLE else f"{parameter.name}: {_type(parameter.type)}"


def _literal(value: str | float | bool) -> str:
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, float):
        digits = format(Decimal(repr(value)), "f")  # the language has no exponents
        return digits if "." in digits else f"{digits}.0"
    return str(value).lower()


def _expression(node: Expression, least: int = 0) -> str:
    """`node`, in parentheses if it binds more loosely than `least`."""
    binding = _OPERAND
    match node:
        case ast.Literal():
            text = _literal(node.value)
            binding = _PREFIX if text.startswith("-") else _OPERAND
        case ast.Name():
            text = node.name
        case ast.Field():
            text = f"{_expression(node.of, _OPERAND)}.{node.name}"
        case ast.Method():
            text = f"{_expression(node.of, _OPERAND)}.{node.name}({', '.join(map(_expression, node.arguments))})"
        case ast.Index():
            text = f"{_expression(node.of, _OPERAND)}[{_expression(node.index)}]"
        case ast.Unary():
            binding = _PREFIX
            text = ("not " if node.operator == "not" else "-") + _expression(node.operand, _PREFIX)
        case ast.Binary():
            binding = _BINDING[node.operator]
            text = f"{_expression(node.left, binding)} {node.operator} {_expression(node.right, binding + 1)}"
        case ast.ListOf():
            text = _list(map(_expression, node.items))
        case ast.Hole():
            text = HOLE
    return f"({text})" if binding < least else text


def _given(values: tuple[Expression, ...]) -> str:
    alone = len(values) == 1 and not isinstance(values[0], ast.ListOf)
    return _expression(values[0]) if alone else _list(map(_expression, values))


def _arguments(arguments: tuple[ast.Argument, ...]) -> str:
    texts = [(f"{each.name} = " if each.name else "") + _expression(each.value) for each in arguments]
    return f"({', '.join(texts)})"


def _settings(node: ast.Node, names: Iterable[str]) -> list[str]:
    lines = []
    for name in names:
        value = getattr(node, name)
        word = quote if name in _TEXTS else _word
        if value is None or (value == () and not isinstance(node, ast.Step)):
            continue
        if isinstance(value, ast.Name):
            text = _word(value.name)
        elif isinstance(value, ast.Node):
            text = unparse(value)
        elif isinstance(value, tuple):
            text = _given(value) if name == "given" else _list(map(word, value))
        else:
            text = word(value) if isinstance(value, str) else _literal(value)
        lines.append(f"{name}: {text}")
    return lines


def _body(statements: tuple[Statement, ...], in_step: bool = False) -> list[str]:
    return [line for statement in statements for line in _statement(statement, in_step)]


def _statement(node: Statement, in_step: bool = False) -> list[str]:
    match node:
        case ast.Step():
            header = f"step {node.name}" + (f" use {node.persona.name}" if node.persona else "")
            names = ("apply", "given", "ask", "output", "confidence_floor", "requires_context", "now")
            return _block(header, _settings(node, names) + _body(node.body, in_step=True))
        case ast.If():
            lines = _block(f"if {_expression(node.condition)}", _body(node.then))
            if len(node.otherwise) == 1 and isinstance(node.otherwise[0], ast.If):
                first, *rest = _statement(node.otherwise[0])
                return [*lines[:-1], f"{lines[-1]} else {first}", *rest]
            return lines[:-1] + _block(f"{lines[-1]} else", _body(node.otherwise)) if node.otherwise else lines
        case ast.For():
            return _block(f"for {node.variable} in {_expression(node.over)}", _body(node.body))
        case ast.Par():
            return _block("par", _body(node.branches))
        case ast.Use() if in_step:
            given = ", ".join(f"{each.name}: {_expression(each.value)}" for each in node.arguments)
            return [f"use_tool {node.tool.name}" + (given and f" with {given}")]
    return [_simple(node)]


def _simple(node: Statement) -> str:
    match node:
        case ast.Let():
            return f"let {node.name}{f': {_type(node.type)}' if node.type else ''} = {_expression(node.value)}"
        case ast.Return():
            return f"return {_expression(node.value)}"
        case ast.Use():
            return f"use {node.tool.name}{_arguments(node.arguments)}"
        case ast.Probe():
            wanted = f" for {_list(map(_word, node.fields))}" if node.fields else ""
            return f"probe {_expression(node.target, _OPERAND)}{wanted}"
        case ast.Refine():
            return f"refine {_expression(node.target, _OPERAND)}"
        case ast.Reason():
            settings = _settings(node, ("target", "given", "ask", "depth", "strategy"))
            if node.chain_of_thought:
                settings.append("chain_of_thought: enabled")
            return " ".join(["reason {", *settings, "}"])
        case ast.Validate():
            text = f"validate {_expression(node.target, _OPERAND)}"
            text += f" against: {_type(node.against)}" if node.against else ""
            if node.floor is not None:
                text += f" if confidence < {_literal(node.floor)} -> refine(max_attempts: {node.attempts})"
            return text
        case ast.Weave():
            text = f"weave {_list(map(_expression, node.sources))}"
            settings = _settings(node, ("format", "priority", "include", "style"))
            if node.into is not None and is_name(node.into):
                text += f" into {node.into}"
            elif node.into is not None:
                settings.append(f"target: {quote(node.into)}")
            return f"{text} {{ {' '.join(settings)} }}" if settings else text
        case ast.Remember():
            return f"remember {_expression(node.value, _OPERAND)}" + (f" in {node.memory.name}" if node.memory else "")
        case ast.Recall():
            return f"recall {_word(node.name)}" + (f" from {node.memory.name}" if node.memory else "")
        case ast.Run():
            return _run(node)
        case ast.Unsupported():
            return node.text or node.keyword
        case ast.Hole():
            return HOLE
    return type(node).__name__.lower()


def _run(run: ast.Run) -> str:
    words = [f"run {run.flow.name}{_arguments(run.arguments)}"]
    words += [f"{word} {name.name}" for word, name in (("as", run.persona), ("within", run.context)) if name]
    if run.anchors:
        words.append(f"constrained_by {_list(_word(anchor.name) for anchor in run.anchors)}")
    words += _settings(run, ("effort", "output_to", "on_failure"))
    if run.on_failure_options:
        options = [f"{name}: {_word(value)}" if name else _word(value) for name, value in run.on_failure_options]
        words[-1] += f"({', '.join(options)})"
    return " ".join(words)


def _declaration(node: ast.Node) -> list[str]:
    match node:
        case ast.Flow():
            return _block(f"flow {signature(node)}", _body(node.body))
        case ast.Import():
            names = f".{{{', '.join(name.name for name in node.names)}}}" if node.names else ""
            return [f"import {'.'.join(node.module)}{names}"]
        case ast.Infrastructure():
            return [node.text]
        case ast.TypeDef() if node.choices:
            return [f"type {node.name} = {' | '.join(map(quote, node.choices))}"]
        case ast.TypeDef():
            header = f"type {node.name}"
            header += f"({_literal(node.range[0])}..{_literal(node.range[1])})" if node.range else ""
            header += f" compliance {_list(map(_word, node.compliance))}" if node.compliance else ""
            header += f" identifier {_word(node.identifier)}" if node.identifier else ""
            header += f" where {node.where}" if node.where else ""
            return _block(header, list(map(_parameter, node.fields))) if node.fields else [header]
        case ast.Persona() | ast.Context() | ast.Anchor() | ast.Memory() | ast.Intent() | ast.Tool():
            lines = _configuration(node)
            if node.sketch:
                lines.append(HOLE)
            return _block(f"{type(node).__name__.lower()} {node.name}", lines)
    raise TypeError(f"A {type(node).__name__} has no source of its own.")


def _configuration(node: ast.Configured) -> list[str]:
    if isinstance(node, ast.Tool):
        lines = _settings(node, ("provider", "output_type"))
        if node.parameters is not None:
            lines.append(f"parameters: {{ {', '.join(map(_parameter, node.parameters))} }}")
        if node.effects:
            lines.append(f"effects: <{', '.join(node.effects)}>")
        return lines + [guard.replace(" ", ": ", 1) if " " in guard else f"{guard}: true" for guard in node.guards]
    names = [field.name for field in fields(node) if not field.kw_only]
    lines = _settings(node, [name for name in names if name not in ("name", "violation_detail")])
    if isinstance(node, ast.Anchor) and node.violation_detail is not None:
        lines[-1] += f" {_word(node.violation_detail)}"
    return lines
