"""The LALR table that lark builds from grammar.lark, in the form that `ParseLoop` steps through.

This reads lark's private tables, so pyproject.toml pins lark's minor version. No word is reserved, so about one token
in ten needs the question "can this terminal come next?". Lark's public answer, `InteractiveParser.accepts`, tries
every terminal: it made checking 5.5 times slower, twice over the target in docs/performance.md. Trying one terminal
on a shallow `copy` is quicker, but lark extends its lists in place, and the program comes out wrong.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from axon_nb.language import keywords

END = "$END"
_STARTS = ["declaration", "argument", "expression", "expressions", "type", "fields"]


class Reduction(NamedTuple):
    size: int
    rule: str
    build: Callable[[list[Any]], Any] | None  # None where the rule only hands its one child on


@dataclass(frozen=True)
class Grammar:
    table: dict[int, dict[str, Any]]  # for a state and a symbol: the next state, or a Reduction
    starts: dict[str, tuple[int, int]]  # for a start rule: its first and last state
    readings: dict[str, tuple[str, ...]]  # for a spelling: the terminals it may be, best first
    spellings: dict[str, str]  # for a terminal: how it is written


def build(builder: object) -> Grammar:
    """`builder` has a method for each rule."""
    from lark import Lark

    lark = Lark.open_from_package(
        __package__,
        "grammar.lark",
        parser="lalr",
        lexer="basic",  # unused: `ParseLoop` supplies the tokens
        start=_STARTS,
        transformer=builder,
        keep_all_tokens=True,
        maybe_placeholders=False,
    )
    setups = {start: lark.parse_interactive(start=start).parser_state.parse_conf for start in _STARTS}
    setup: Any = setups[_STARTS[0]]
    # Lark's own loop hashes a rule at each reduction, and calls back even for those that build nothing.
    reductions = {}
    for rule, callback in setup.callbacks.items():
        is_plain = rule.options.expand1 and len(rule.expansion) == 1 and not rule.alias
        reductions[rule] = Reduction(len(rule.expansion), str(rule.origin.name), None if is_plain else callback)
    table = {
        state: {str(symbol): to if isinstance(to, int) else reductions[to] for symbol, (_, to) in row.items()}
        for state, row in setup.states.items()
    }
    spellings = {str(terminal.name): terminal.pattern.value for terminal in lark.terminals}
    starts = {start: (each.start_state, each.end_state) for start, each in setups.items()}
    return Grammar(table, starts, _readings(spellings), spellings)


def _readings(spellings: dict[str, str]) -> dict[str, tuple[str, ...]]:
    readings: dict[str, tuple[str, ...]] = {text: (name,) for name, text in spellings.items()}
    for word in keywords.INFRASTRUCTURE:
        readings[word] = ("INFRASTRUCTURE",)
    for word in keywords.OUTSIDE_CORE:
        readings[word] = (*readings.get(word, ()), "OUTSIDE_CORE")
    for text in readings:
        if text[0].isalpha():
            readings[text] += ("KEY",) if text.endswith(":") else ("NAME",)
    readings["navigate:"] = ("OUTSIDE_CORE", "KEY")
    readings["{"] += ("BLOCK",)
    readings["("] += ("RUN_ARGUMENTS",)
    return readings
