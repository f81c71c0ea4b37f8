"""From source text to a `Program`, going on at the next declaration after a mistake."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from axon_nb.language import limits
from axon_nb.language.diagnostics import Diagnostic, Remedy, Severity, diagnose, edited, errors, in_order, refusal
from axon_nb.language.parsing import recovery
from axon_nb.language.parsing.builder import Builder
from axon_nb.language.parsing.grammar import Grammar, build
from axon_nb.language.parsing.loop import ParseLoop
from axon_nb.language.parsing.mistakes import FOREIGN_MARKS, stray, too_deep
from axon_nb.language.parsing.phrases import Group
from axon_nb.language.queries import blocks, expressions, operands
from axon_nb.language.syntax import Flow, Let, Program, Run, Span, Statement
from axon_nb.language.tokens import Mistake, Source, Stretch, Token

_AHEAD = 2_000  # characters after a remedy that are read to try it


class Parsed(NamedTuple):
    program: Program
    diagnostics: list[Diagnostic]
    broken: frozenset[str] = frozenset()  # the names of declarations that could not be read


def parse(source: str, path: str | None = None) -> Program:
    """The syntax tree of `source`. Raises `AxonError`, with `.diagnostics`, if it is not well formed."""
    parsed = read_program(source, path)
    if errors(parsed.diagnostics):
        raise refusal(in_order(parsed.diagnostics))
    return parsed.program


def read_program(text: str, path: str | None = None) -> Parsed:
    """Every declaration that can be read, and what is wrong with the others."""
    if len(text) > limits.SOURCE_CHARACTERS:
        message = f"The source has {len(text):,} characters, and the limit is {limits.SOURCE_CHARACTERS:,}."
        fix = "Split it into files and import them. Long texts belong in evidence."
        return Parsed(Program(), [diagnose("limit", Severity.ERROR, message, Span(), "", path, fix)])
    reading = _Reading(Source(text, path))
    reading.read_all()
    program = Program(tuple(reading.items), span=Span(end=len(text)))
    return Parsed(program, reading.diagnostics, frozenset(reading.broken))


class _Reading:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.items: list[Any] = []
        self.broken: list[str] = []
        self.diagnostics = source.diagnostics
        self._mistakes = 0
        self._block: Token | None = None  # the first token of what the layout shows as one declaration

    def read_all(self) -> None:
        at = 0
        while at < len(self.source.tokens) - 1:
            if recovery.starts_block(self.source, at, self._block):
                self._block = self.source.tokens[at]
            loop = ParseLoop(grammar(), self.source, "declaration", at, len(self.source.tokens) - 1)
            try:
                self.items += _declarations(loop)
                at = loop.at
            except Mistake as mistake:
                self._mistakes += 1
                at = self._recover(mistake, at, loop.at)
                if self._mistakes >= limits.SYNTAX_ERRORS:
                    self.source.report("limit", f"Reading stopped here, after {self._mistakes} errors.", mistake.span)
                    return

    def _recover(self, mistake: Mistake, first: int, failed: int) -> int:
        """Report the mistake, or the missing mark that caused it. Gives the token at which to go on."""
        source, block = self.source, self._block
        is_worth_a_search = self._mistakes <= limits.MISSING_MARKS and mistake.code != "limit"
        damage = recovery.find(block, source.tokens[failed], _first_mistake) if block and is_worth_a_search else None
        if damage is None:
            self._report(mistake)
            if (remedy := self.diagnostics[-1].remedy) and not _reads_on(source, first, remedy):
                self.diagnostics[-1] = replace(self.diagnostics[-1], remedy=None)
            at = _resume(source, first, failed)
            self.broken += [source.tokens[n + 1].word for n in range(first, at) if source.starts_declaration(n)]
            return at
        # What was made of the damaged text is not to be trusted, and nor are the tokens that follow it.
        self.items = [item for item in self.items if item.span.start < damage.start]
        self.diagnostics[:] = [found for found in self.diagnostics if found.start < damage.start]
        self._report(damage.mistake)
        self.broken += damage.names
        self.source, self._block = Source(source.text, source.path, damage.end), None
        self.source.diagnostics = self.diagnostics
        return 0

    def _report(self, mistake: Mistake) -> None:
        self.source.report(mistake.code, mistake.message, mistake.span, mistake.fix, cure=mistake.cure)


def _declarations(loop: ParseLoop) -> tuple[Any, ...]:
    found = loop.read()
    declarations = found.items if isinstance(found, Group) else (found,)
    _check_depth(declarations)
    return declarations


def _reads_on(source: Source, first: int, remedy: Remedy) -> bool:
    """Whether the declaration that starts at `first` can be read through the remedy, and one token further."""
    [edit], start = remedy.edits, source.tokens[first].start
    mended = Source(edited(source.text, [edit], start, edit.end + _AHEAD))
    end = edit.start + len(edit.text) - start
    following = next((token for token in mended.tokens if token.start >= end), mended.tokens[-1])
    mistake = _first_mistake(mended)
    return mistake is None or mistake > following.start or (mistake >= end and following.text in FOREIGN_MARKS)


def _first_mistake(source: Source) -> int | None:
    """The offset at which reading fails, if it does."""
    at, stop = 0, len(source.tokens) - 1
    while at < stop:
        loop = ParseLoop(grammar(), source, "declaration", at, stop)
        try:
            loop.read()
        except Mistake:
            return source.tokens[loop.at].start
        at = loop.at
    # These are read, but only by taking the text for something that it is not.
    strained = [found.start for found in source.diagnostics if found.code in ("anonymous-flow", "loose-argument")]
    return min(strained, default=None)


@cache
def grammar() -> Grammar:
    return build(Builder(_parse_part))


def _parse_part(rule: str, text: Stretch) -> Any:
    loop = ParseLoop(grammar(), text.source, rule, text.first, text.stop)
    found = loop.read()
    if loop.at < text.stop:
        raise stray(text.source.tokens[loop.at], " after this value.")
    return found


def _resume(source: Source, first: int, failed: int) -> int:
    """The start of the first declaration after the one that began at `first`."""
    tokens = source.tokens
    at, lost = source.after(first), False
    while tokens[at].kind != "END":
        token = tokens[at]
        is_step = token.text == "step" and tokens[at + 1].kind == "NAME"
        if at >= failed and (is_step or source.starts_declaration(at)):
            # Past a brace that is never closed, only what cannot be a statement is sure to be a declaration.
            is_statement = is_step or token.text in ("let", "run")
            if not (lost and is_statement):
                break
        lost = lost or (token.kind == "{" and not token.partner)
        at = source.after(at)
    return at


def _check_depth(declarations: tuple[Any, ...]) -> None:
    statements: list[tuple[Statement, int]] = []
    for item in declarations:
        if isinstance(item, Flow):
            statements += [(statement, 1) for statement in item.body]
        elif isinstance(item, Let | Run):
            statements.append((item, 1))
    while statements:
        statement, depth = statements.pop()
        if depth > limits.BLOCK_DEPTH:
            raise too_deep(statement.span)
        statements += [(inner, depth + 1) for block in blocks(statement) for inner in block]
        for expression in expressions(statement):
            if expression.span.end - expression.span.start <= limits.EXPRESSION_DEPTH:
                continue  # each level takes at least one character
            level = [expression]
            for _ in range(limits.EXPRESSION_DEPTH):
                level = [operand for node in level for operand in operands(node)]
            if level:
                raise too_deep(expression.span)
