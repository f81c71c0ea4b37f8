"""The contextual lexer: it feeds tokens to lark's LALR parser, and asks the parser what each word can be."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from axon_nb.language import keywords
from axon_nb.language.mistakes import too_deep, unclosed, unexpected
from axon_nb.language.tokens import Source, Stretch, Token

_STACK = 1_000  # more than any program within the limits needs
_END = "$END"
_STRETCHES = frozenset({"BLOCK", "RUN_ARGUMENTS", "CONDITION", "INFRASTRUCTURE", "OUTSIDE_CORE", "AGENT_CALL"})


@dataclass(frozen=True)
class Grammar:
    """A built parser, with the terminals that each spelling may be, best first."""

    lark: Any
    readings: dict[str, tuple[str, ...]]
    spellings: dict[str, str]

    @classmethod
    def of(cls, lark: Any) -> Grammar:
        spellings = {terminal.name: terminal.pattern.value for terminal in lark.terminals}
        readings: dict[str, tuple[str, ...]] = {text: (name,) for name, text in spellings.items()}
        for word in keywords.INFRASTRUCTURE:
            readings[word] = ("INFRASTRUCTURE",)
        for word in keywords.OUTSIDE_CORE:
            readings[word] = (*readings.get(word, ()), "OUTSIDE_CORE")
            readings[f"{word}:"] = ()
        for text in readings:
            if text[0].isalpha():
                readings[text] += ("KEY",) if text.endswith(":") else ("NAME",)
        readings["navigate:"] = ("OUTSIDE_CORE", "KEY")
        readings["{"] += ("BLOCK",)
        readings["("] += ("RUN_ARGUMENTS",)
        return cls(lark, readings, spellings)


class Reader:
    """Reads one `start` of the grammar from a source's tokens, beginning at `at`."""

    def __init__(self, grammar: Grammar, source: Source, start: str, at: int, stop: int) -> None:
        self.at = at
        self._grammar = grammar
        self._source = source
        self._stop = stop
        self._parser = grammar.lark.parse_interactive(start=start).parser_state
        self._stack: list[int] = self._parser.state_stack
        self._table: dict[int, dict[str, Any]] = self._parser.parse_conf.states
        self._skipping = 0  # blocks still to leave, after a statement outside the core

    def read(self) -> Any:
        """The longest `start` that stands here. Raises `Mistake` if there is none."""
        from lark import UnexpectedToken

        tokens, stack, feed = self._source.tokens, self._stack, self._parser.feed_token
        while self.at < self._stop:
            token = tokens[self.at]
            terminal = self._terminal(token)
            following = self.at + 1
            if terminal in _STRETCHES:
                token = self._stretch(terminal)
                following = token.stop
            token.type = terminal
            try:
                feed(token)
            except UnexpectedToken:
                break
            self.at = following
            if len(stack) > _STACK:
                raise too_deep(token.span)
            if self._skipping and terminal == "RBRACE":
                self._skipping -= 1
                self.at = self._block_end(self.at)
        if stack[-1] == self._parser.parse_conf.end_state:  # the token that did not fit completed it
            return self._parser.value_stack[-1]
        if not self._accepts(_END):
            raise self.mistake()
        return feed(Token(_END, "", 0, 0, self._source), True)

    def mistake(self) -> Exception:
        expected = [name for name in self._table[self._stack[-1]] if name.isupper() and self._accepts(name)]
        opened = [value for value in self._parser.value_stack if isinstance(value, Token)]
        spelled = {self._grammar.spellings.get(name, name) for name in expected}
        return unexpected(self._source, self.at, spelled, opened)

    def _terminal(self, token: Token) -> str:
        row = self._table[self._stack[-1]]
        if "CONDITION" in row:
            return "CONDITION"
        readings = self._grammar.readings.get(token.text)
        if token.kind == "NAME":
            readings = self._looking_ahead(token) or readings
        if readings is None:
            return token.kind
        if len(readings) == 1:
            return readings[0]
        possible = [name for name in readings if name in row]
        if len(possible) == 1:
            return possible[0]
        # LALR merges what may follow in different places, so the row alone can promise too much.
        return next((name for name in possible if self._accepts(name)), readings[0])

    def _looking_ahead(self, token: Token) -> tuple[str, ...] | None:
        tokens, at = self._source.tokens, self.at
        following = tokens[at + 1].kind
        if following == "=":
            return ("NAME",)
        if following == "(" and token.text not in self._grammar.readings:
            return ("NAME", "AGENT_CALL")
        if token.text == "for" and following == "[":
            return ("PROBE_FOR", "NAME")
        if token.text == "if" and [ahead.text for ahead in tokens[at + 4 : at + 7]] == ["->", "refine", "("]:
            return ("RETRY_IF", "IF")
        if token.text == "flow" and len(self._stack) > 1 and token.span.column == 1:
            # More likely a forgotten brace than a nested flow.
            for value in self._parser.value_stack:
                if isinstance(value, Token) and value.kind == "{" and not value.partner:
                    raise unclosed(value)
        return None

    def _accepts(self, terminal: str) -> bool:
        """Whether the parser would take `terminal` next, found by playing its reductions on a copy of the stack."""
        stack = self._stack[:]
        while terminal in self._table[stack[-1]]:
            _, rule = self._table[stack[-1]][terminal]
            if isinstance(rule, int):  # a shift
                return True
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(self._table[stack[-1]][rule.origin.name][1])
            if terminal == _END and stack[-1] == self._parser.parse_conf.end_state:
                return True
        return False

    def _stretch(self, terminal: str) -> Stretch:
        source, first = self._source, self.at
        if not self._accepts(terminal):
            return Stretch(source, first, first + 1)
        if terminal in ("OUTSIDE_CORE", "AGENT_CALL"):
            self._skipping = self._blocks_open_in_flow()
            return Stretch(source, first, self._block_end(first))
        if terminal == "CONDITION":
            return Stretch(source, first, self._header_end(first))
        at = first
        if terminal == "INFRASTRUCTURE":
            at = self._header_end(first + 1 + (source.tokens[first + 1].kind == "NAME" and not self._is_bare(first)))
            if source.tokens[at].kind != "{":
                return Stretch(source, first, at)
        if not source.tokens[at].partner:
            raise unclosed(source.tokens[at])
        return Stretch(source, first, source.after(at))

    def _is_bare(self, at: int) -> bool:
        """Whether a declaration that needs no name has none, because the next line starts another."""
        keyword, following = self._source.tokens[at : at + 2]
        return following.span.line > keyword.span.line and self._source.starts_declaration(at + 1)

    def _header_end(self, at: int) -> int:
        source = self._source
        while source.tokens[at].kind not in ("{", "}", "END", "UNCLOSED") and not source.starts_declaration(at):
            at = source.after(at)
        return min(at, self._stop)

    def _block_end(self, at: int) -> int:
        while self._source.tokens[at].kind not in ("}", "END", "UNCLOSED"):
            at = self._source.after(at)
        return min(at, self._stop)

    def _blocks_open_in_flow(self) -> int:
        count = 0
        for value in reversed(self._parser.value_stack):
            if isinstance(value, Token):
                if value.type == "FLOW":
                    return count - 1
                count += value.type == "LBRACE"
        return 0
