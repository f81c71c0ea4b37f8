"""Build types and expressions: the part of the tree builder that declarations and statements rest on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from axon_nb.language import limits
from axon_nb.language import syntax as ast
from axon_nb.language.parsing import settings
from axon_nb.language.parsing.mistakes import too_deep
from axon_nb.language.syntax import HOLE, Span
from axon_nb.language.tokens import Mistake, Token

Children = list[Any]


class Group(NamedTuple):
    """What a rule collects without making a node of it. `hoisted` declarations move to the top level."""

    items: tuple[Any, ...]
    span: Span
    hoisted: tuple[Any, ...] = ()
    keyword: Token | None = None  # of a flow


class Part(NamedTuple):
    """One `name: value` of a step, run, type or weave."""

    name: str
    value: Any
    span: Span


def cover(children: Children) -> Span:
    first, last = children[0].span, children[-1]
    return Span(first.line, first.column, first.start, last.end if isinstance(last, Token) else last.span.end)


def name_of(token: Token) -> ast.Name:
    return ast.Name(token.word, span=token.span)


def nodes_of(children: Children) -> tuple[Any, ...]:
    return tuple(child for child in children if not isinstance(child, Token))


def word_of(value: ast.Expression) -> str:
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


def words_of(value: ast.Expression) -> tuple[str, ...]:
    return tuple(map(word_of, settings.unpacked([value])))


class PhraseBuilder:
    """Each method is a rule of grammar.lark, and gets all its children."""

    # Types

    def plain_type(self, children: Children) -> ast.TypeRef:
        first, span = children[0], cover(children)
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
        return ast.TypeRef(children[0].name, children[0].argument, True, span=cover(children))

    # Expressions

    def binary(self, children: Children) -> ast.Binary:
        return ast.Binary(children[1].text, children[0], children[2], span=cover(children))

    def unary(self, children: Children) -> ast.Expression:
        operator, operand = children
        if operator.text == "-" and isinstance(operand, ast.Literal) and not isinstance(operand.value, str | bool):
            return ast.Literal(-operand.value, span=cover(children))
        return ast.Unary(operator.text, operand, span=cover(children))

    def name(self, children: Children) -> ast.Name:
        return name_of(children[0])

    def literal(self, children: Children) -> ast.Literal:
        token = children[0]
        if token.kind == "NUMBER":
            return ast.Literal(settings.number_of(token), span=token.span)
        return ast.Literal(token.text == "true" if token.kind == "NAME" else token.word, span=token.span)

    def number(self, children: Children) -> ast.Literal:
        value = settings.number_of(children[-1])
        return ast.Literal(-value if children[1:] else value, span=cover(children))

    def hole(self, children: Children) -> ast.Hole:
        return ast.Hole(span=children[0].span)

    def group(self, children: Children) -> Any:
        return replace(children[1], span=cover(children))

    def field(self, children: Children) -> ast.Expression:
        if children[2].kind == "NAME":
            return ast.Field(children[0], children[2].text, span=cover(children))
        return ast.Index(children[0], self.literal(children[2:]), span=cover(children))

    def method(self, children: Children) -> ast.Method:
        arguments = tuple(children[4]) if len(children) == 6 else ()
        return ast.Method(children[0], children[2].text, arguments, span=cover(children))

    def index(self, children: Children) -> ast.Index:
        return ast.Index(children[0], children[2], span=cover(children))

    def list(self, children: Children) -> ast.ListOf:
        return ast.ListOf(tuple(children[1]) if len(children) == 3 else (), span=cover(children))

    def expressions(self, children: Children) -> Children:
        return children[::2]
