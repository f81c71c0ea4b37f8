"""What can be typed at a place in the source. Keywords and fields come from the grammar's own table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from axon_nb.language import keywords
from axon_nb.language import syntax as ast
from axon_nb.language.checking.fields import fields_of
from axon_nb.language.checking.fitting import BUILT_IN, Scope, type_of
from axon_nb.language.checking.scopes import places
from axon_nb.language.parsing import settings
from axon_nb.language.parsing.grammar import END
from axon_nb.language.parsing.loop import ParseLoop
from axon_nb.language.parsing.parser import grammar, read_program
from axon_nb.language.queries import bound
from axon_nb.language.tokens import OPENERS, Mistake, Source, Token

_PATH = re.compile(r"[^\W\d]\w*(?:\.\w+|\[\w+\])*\.$")
_INTERPOLATING = re.compile(r"\$(?:\{\s*([^\W\d][\w.]*\.)?)?$")
_IN_COMMENT = re.compile(r"(?://|#)[^\n]*\Z")
_NAMED_AFTER: dict[str, type] = {
    **dict.fromkeys(("as", "with"), ast.Persona),
    **dict.fromkeys(("in", "from"), ast.Memory),
    "within": ast.Context,
}


class Completion(NamedTuple):
    text: str
    kind: str  # as Jupyter's front ends know them: keyword, property, class, function or instance


def _as(kind: str, texts: Iterable[str]) -> list[Completion]:
    return [Completion(text, kind) for text in texts]


@dataclass(frozen=True)
class Completer:
    definitions: Mapping[str, ast.Definition]
    tools: Iterable[str] = ()
    variables: Iterable[str] = ()  # what a top-level `run` may name

    def after(self, head: str) -> list[Completion]:
        """Every word that may follow `head`, the likeliest first."""
        source = Source(head)
        tokens = source.tokens[:-1]
        if tokens and tokens[-1].kind == "UNCLOSED":
            return self._in_string(head, tokens[-1])
        if _IN_COMMENT.search(head, tokens[-1].end if tokens else 0):
            return []
        if path := _PATH.search(head[-200:]):
            return self._fields(head[: -len(path[0])], path[0])
        at = _last_declaration(source)
        while True:
            loop = ParseLoop(grammar(), source, "declaration", at, len(tokens))
            try:
                loop.advance()
            except Mistake:
                return self._in_stretch(head, tokens, loop.at)
            if loop.at == len(tokens):
                return self._expected(head, tokens, loop.expected())
            if not loop.is_complete():
                return []  # there is a mistake further up
            at = loop.at

    def _named(self, *kinds: type) -> list[str]:
        return [name for name, found in self.definitions.items() if isinstance(found, kinds)]

    def _types(self) -> list[Completion]:
        return _as("class", [*self._named(ast.TypeDef), *sorted(BUILT_IN)])

    def _expected(self, head: str, tokens: list[Token], expected: set[str]) -> list[Completion]:
        if END in expected:
            expected = expected | keywords.CORE
        if "import" in expected:
            expected = (expected | keywords.ENDPOINTS) - {"step"}  # the grammar takes a step there only to refuse it
        words = sorted(text for text in expected if text[0].islower())
        keys = [word for word in words if word.endswith(":")]
        names = self._names(head, tokens, expected) if "NAME" in expected and tokens else []
        if _lists_anchors(tokens):
            return _as("instance", self._named(ast.Anchor))
        return [*names, *_as("property", keys), *_as("keyword", [word for word in words if word not in keys])]

    def _names(self, head: str, tokens: list[Token], expected: set[str]) -> list[Completion]:
        last = tokens[-1].text
        if expected - {"NUMBER"} == {"NAME", "HOLE", "["}:
            return self._types()
        if "true" in expected:
            return self._in_sight(head)
        if last == "apply:":
            return _as("function", [*self._named(ast.Flow, ast.Intent, ast.Tool), *self.tools, "Find"])
        if last == "run":
            return _as("function", [*self._named(ast.Flow, ast.Intent), *self.tools])
        if last == "use" and tokens[-3:-2] and tokens[-3].text == "step":
            return _as("instance", self._named(ast.Persona))
        if last in ("use", "use_tool"):
            return _as("function", [*self._named(ast.Tool), *self.tools, "Find"])
        if last == "effort:":
            return _as("keyword", settings.EFFORTS.split())
        return _as("instance", self._named(_NAMED_AFTER[last])) if last in _NAMED_AFTER else []

    def _in_stretch(self, head: str, tokens: list[Token], at: int) -> list[Completion]:
        """In a run's arguments or a block of settings, which the grammar takes whole."""
        if at >= len(tokens):
            return []
        if tokens[at].kind == "(":
            flow = self.definitions.get(tokens[at - 1].text)
            named = [f"{parameter.name}:" for parameter in flow.parameters] if isinstance(flow, ast.Flow) else []
            is_in_flow = any(token.text == "flow" for token in tokens[_last_declaration(tokens[0].source) : at])
            outside = [] if is_in_flow else _as("instance", self.variables)
            return [*outside, *self._in_sight(head), *_as("property", named if tokens[-1].kind in "(," else [])]
        if tokens[at].text in keywords.ENDPOINTS:
            is_target = tokens[-1].text in ("flow:", "execute:")
            return _as("function", self._named(ast.Flow)) if is_target else []
        blocks = {name: converters for name, (_, converters) in settings.BLOCKS.items()}
        blocks |= {"reason": settings.REASON, "weave": settings.WEAVE}
        converters = next((blocks[token.text] for token in reversed(tokens[:at]) if token.text in blocks), {})
        if tokens[-1].kind != "KEY":
            taken = {token.word for token in tokens[at:] if token.kind == "KEY"}
            return _as("property", [f"{name}:" for name in converters if name not in taken])
        is_nested = any(token.kind == "{" and not token.partner for token in tokens[at + 1 :])
        convert = "type" if is_nested else converters.get(tokens[-1].word, "")
        if convert == "type":
            return self._types()
        if convert in ("expression", "expressions"):
            return self._in_sight(head)
        return _as("function", self.tools) if tokens[-1].word == "check" else _as("keyword", settings.choices(convert))

    def _in_string(self, head: str, string: Token) -> list[Completion]:
        found = _INTERPOLATING.search(string.text[-200:])
        if not found or not string.text.startswith('"'):
            return []
        return self._fields(head[: string.start], found[1]) if found[1] else self._in_sight(head[: string.start])

    def _in_sight(self, head: str) -> list[Completion]:
        """The nearest first."""
        return _as("instance", [*reversed(list(self._scope(head))), *self._named(ast.Let)])

    def _fields(self, head: str, path: str) -> list[Completion]:
        match read_program(f"let _ = {path[:-1]}").program.items:
            case (ast.Let(value=value),):
                own = fields_of(type_of(value, self._scope(head), self.definitions), self.definitions) or ()
            case _:
                return []
        is_step = re.search(rf"\bstep\s+{re.escape(path[:-1])}\b", head)
        return [*_as("property", ["output", *own] if is_step else own), *_as("function", sorted(keywords.METHODS))]

    def _scope(self, head: str) -> Scope:
        """The variables of the flow that `head` ends in. It is finished with a hole, and read."""
        source = Source(head)
        tokens = source.tokens[_last_declaration(source) :]
        closers = [OPENERS[token.kind] for token in reversed(tokens) if token.kind in OPENERS and not token.partner]
        begun = head[tokens[0].start :]
        inner = "".join(closers[: closers.index("}")] if "}" in closers else closers)
        for block in ("", " { }"):  # the head of an `if` or a `for` needs one
            items = read_program(f"{begun} …{inner}{block}{''.join(closers[len(inner) :])}").program.items
            flows = [item for item in items if isinstance(item, ast.Flow) and item.span.end > len(begun)]
            scope: dict[str, ast.TypeRef | None] = {}
            unfinished: set[str | None] = set()
            for place in places(flows[0], self.definitions) if flows else ():
                if place.statement.span.end > len(begun):
                    scope = dict(place.scope)
                    unfinished.add(bound(place.statement) if isinstance(place.statement, ast.Step) else None)
            if flows:
                return {name: type_ for name, type_ in scope.items() if name not in unfinished}
        return {}


def _last_declaration(source: Source) -> int:
    start = at = 0
    while source.tokens[at].kind != "END":
        token = source.tokens[at]
        if token.kind == "{" and not token.partner:
            break
        if source.starts_declaration(at):
            start = at
        at = source.after(at)
    return start


def _lists_anchors(tokens: list[Token]) -> bool:
    opened = [at for at, token in enumerate(tokens) if token.kind == "[" and not token.partner]
    return bool(opened) and tokens[opened[-1] - 1].text == "constrained_by"
