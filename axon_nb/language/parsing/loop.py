"""The parser's loop, with a contextual lexer: it asks the LALR table what each word can be where it stands."""

from __future__ import annotations

from typing import Any

from axon_nb.language.parsing.grammar import END, Grammar
from axon_nb.language.parsing.mistakes import too_deep, unclosed, unexpected
from axon_nb.language.tokens import Mistake, Source, Stretch, Token

_STACK = 1_000  # more than any program within the limits needs
_STRETCHES = frozenset({"BLOCK", "RUN_ARGUMENTS", "CONDITION", "INFRASTRUCTURE", "OUTSIDE_CORE", "AGENT_CALL"})


class ParseLoop:
    """Reads one `start` rule of the grammar from a source's tokens, beginning at `at`."""

    def __init__(self, grammar: Grammar, source: Source, start: str, at: int, stop: int) -> None:
        self.at = at
        self._grammar = grammar
        self._table = grammar.table
        self._source = source
        self._stop = stop
        first_state, self._last_state = grammar.starts[start]
        self._stack = [first_state]
        self._values: list[Any] = []
        self._skipping = 0  # blocks still to leave, after a statement outside the core

    def read(self) -> Any:
        """The longest `start` that stands here. Raises `Mistake` if there is none."""
        self.advance()
        if not self.is_complete():
            raise self._mistake()
        self._reduce(END)
        return self._values[-1]

    def advance(self) -> None:
        """Take tokens for as long as they can continue the rule."""
        tokens, stack = self._source.tokens, self._stack
        while self.at < self._stop:
            token = tokens[self.at]
            terminal = self._terminal(token)
            state = self._reduce(terminal)
            if state is None:
                break
            if terminal in _STRETCHES:
                token = self._stretch(terminal)
                self.at = token.stop
            else:
                self.at += 1
            token.type = terminal
            stack.append(state)
            self._values.append(token)
            if len(stack) > _STACK:
                raise too_deep(token.span)
            if self._skipping and terminal == "RBRACE":
                self._skipping -= 1
                self.at = self._block_end(self.at)

    def _reduce(self, terminal: str) -> int | None:
        """Finish every rule that ends before `terminal`. Gives the state after it, or None if it cannot follow."""
        table, stack, values = self._table, self._stack, self._values
        action = table[stack[-1]].get(terminal)
        while action is not None and type(action) is not int:
            size, rule, build = action
            if build is None:
                state = stack[-1] = table[stack[-2]][rule]
            else:
                values[-size:] = [build(values[-size:])]
                state = table[stack[-size - 1]][rule]
                stack[-size:] = [state]
            if state == self._last_state and terminal == END:
                return None
            action = table[state].get(terminal)
        return action

    def _accepts(self, terminal: str) -> bool:
        """Whether `terminal` can come next, found by playing its reductions on a copy of the stack."""
        table, stack = self._table, self._stack[:]
        while not (terminal == END and stack[-1] == self._last_state):
            action = table[stack[-1]].get(terminal)
            if action is None or type(action) is int:
                return action is not None
            stack[-action.size :] = [table[stack[-action.size - 1]][action.rule]]
        return True

    def is_complete(self) -> bool:
        return self._accepts(END)

    def expected(self) -> set[str]:
        """What can come next: each keyword or mark as it is written, and the other terminals by name."""
        names = [name for name in self._table[self._stack[-1]] if name.isupper() and self._accepts(name)]
        return {self._grammar.spellings.get(name, name) for name in names}

    def _mistake(self) -> Mistake:
        opened = [value for value in self._values if isinstance(value, Token)]
        return unexpected(self._source, self.at, self.expected(), opened)

    def _terminal(self, token: Token) -> str:
        row = self._table[self._stack[-1]]
        if "CONDITION" in row:
            return "CONDITION"
        readings = self._grammar.readings.get(token.text)
        if token.kind == "NAME":
            readings = self._looking_ahead(token) or readings
        if readings is None:
            return token.kind
        best = None
        for name in readings:
            if name in row:
                # LALR merges what may follow in different places, so the row alone can promise too much.
                if best and self._accepts(best):
                    break
                best = name
        return best or readings[0]

    def _looking_ahead(self, token: Token) -> tuple[str, ...] | None:
        tokens, at = self._source.tokens, self.at
        following = tokens[at + 1].kind
        if following == "=":
            return ("NAME",)
        if following == "(" and token.text not in self._grammar.readings:
            return ("AGENT_CALL", "NAME")
        if token.text == "for" and following == "[":
            return ("PROBE_FOR", "NAME")
        if token.text == "if" and [ahead.text for ahead in tokens[at + 4 : at + 7]] == ["->", "refine", "("]:
            return ("RETRY_IF", "IF")
        if token.text == "flow" and len(self._stack) > 1 and token.span.column == 1:
            # More likely a forgotten brace than a nested flow.
            for value in self._values:
                if isinstance(value, Token) and value.kind == "{" and not value.partner:
                    raise unclosed(value)
        return None

    def _stretch(self, terminal: str) -> Stretch:
        source, first = self._source, self.at
        if terminal in ("OUTSIDE_CORE", "AGENT_CALL"):
            self._skipping = self._blocks_open_in_flow()
            return Stretch(source, first, self._block_end(first))
        if terminal == "CONDITION":
            return Stretch(source, first, self._header_end(first))
        at = first
        if terminal == "INFRASTRUCTURE":
            has_name = source.tokens[first + 1].kind == "NAME" and not self._is_bare(first)
            at = self._header_end(first + 2 if has_name else first + 1)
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
        for value in reversed(self._values):
            if isinstance(value, Token):
                if value.type == "FLOW":
                    return count - 1
                if value.type == "LBRACE":
                    count += 1
        return 0
