"""Put a syntax error into words."""

from __future__ import annotations

import re
from collections.abc import Iterable
from unicodedata import name as character_name

from axon_nb.errors import did_you_mean
from axon_nb.language import limits
from axon_nb.language.diagnostics import Cure, Edit, Remedy, replacing
from axon_nb.language.parsing import habits
from axon_nb.language.syntax import Span
from axon_nb.language.tokens import OPENERS, Mistake, Source, Token
from axon_nb.records import shorten

_TYPOGRAPHIC = frozenset("“”„‟‘’‚«»＂「」")
_HABITS = {
    "'": 'Put strings in double quotes: "text".',
    "`": 'Put strings in double quotes: "text".',
    ";": "Leave it out: statements need no separator.",
    "&&": "Write `and`.",
    "||": "Write `or`.",
    "!": "Write `not`.",
    "$": "Write the bare name. `${name}` works only inside a string.",
    "→": "Write `->`.",
    "–": "Write a plain `-`.",
    "—": "Write a plain `-`.",
    "*": "If this ends a comment, note that `/* */` comments do not nest.",
}
FOREIGN_MARKS = _TYPOGRAPHIC.union(_HABITS)
_RIGHT_MARKS = {"&&": "and", "||": "or", "!": "not", "→": "->", "–": "-", "—": "-"}
_OTHER_QUOTES = re.compile(r"""['`“”„‟‘’‚«»＂「」]([^"\\\r\n]*?)['`“”‟‘’«»＂」"](?!\w)""")
_KINDS = {
    "NAME": "a name",
    "KEY": "a `name:` field",
    "STRING": "a string",
    "NUMBER": "a number",
    "BLOCK": "`{`",
    "RUN_ARGUMENTS": "`(`",
}
NESTED = "This flow stands inside another. A sub-flow is named and top-level."
UNNEST = "Declare it by name at the top level, and call it from a step with `apply: Name`."


def suggest(name: str, known: Iterable[str]) -> str:
    """`did_you_mean`, except for a name too long to be a slip, which would be slow to compare."""
    return did_you_mean(name, known) if len(name) <= 60 else ""


def too_deep(span: Span) -> Mistake:
    return Mistake(
        f"This is nested too deeply. The limits are {limits.BLOCK_DEPTH} levels of blocks, "
        f"{limits.EXPRESSION_DEPTH} of an expression and {limits.TYPE_DEPTH} of a type.",
        span,
        "Name the inner parts with `let`, or move them into a flow of their own.",
        "limit",
    )


def unclosed(opener: Token) -> Mistake:
    last = opener.source.tokens[-2]
    if last.kind == "UNCLOSED":  # it swallowed the bracket
        return _unreadable(last)
    return Mistake(f"This `{opener.text}` is never closed.", opener.span, f"Add the missing `{OPENERS[opener.kind]}`.")


def stray(token: Token, where: str, fix: str = "", cure: Cure = None) -> Mistake:
    """A token that cannot stand here. A character that is no part of the language explains itself."""
    if token.kind == "UNCLOSED" or token.text in _TYPOGRAPHIC:
        return _unreadable(token)
    if token.kind == "END":
        found = "end of the source"
    elif token.kind == token.text and not (token.text.isascii() and token.text.isprintable()):
        found = f"character U+{ord(token.text[0]):04X} ({character_name(token.text[0], 'unnamed').lower()})"
    else:
        found = f"`{shorten(token.text, 40)}`"
    return Mistake(
        f"Unexpected {found}{where}", token.span, _HABITS.get(token.kind, fix), cure=_rewritten(token) or cure
    )


def _rewritten(token: Token) -> Remedy | None:
    """A mark of another language, as AXON has it."""
    text = token.source.text
    if token.kind == ";":
        return replacing(token.span, " " if text[token.end : token.end + 1].strip() else "", "Remove it")
    if right := _RIGHT_MARKS.get(token.kind):
        # A word must not run into its neighbours.
        before = " " if right.isalpha() and text[token.start - 1].isalnum() else ""
        after = " " if right.isalpha() and not text[token.end : token.end + 1].isspace() else ""
        return replacing(token.span, before + right + after, f"Change to {right}")
    if found := _OTHER_QUOTES.match(text, token.start):
        return Remedy("Use straight double quotes", (Edit(found.start(), found.end(), f'"{found[1]}"'),))
    return None


def unexpected(source: Source, at: int, expected: set[str], opened: list[Token]) -> Mistake:
    """`expected` holds the spellings that could have stood at `at`; `opened` the tokens of unfinished rules."""
    token = source.tokens[at]
    gives_up = token.kind == "END" or (source.starts_declaration(at) and token.span.column == 1)
    dangling = [opener for opener in opened if opener.kind in OPENERS and not opener.partner]
    if gives_up and dangling:
        return unclosed(dangling[-1])
    previous = source.tokens[at - 1] if at else token
    if any(opener.type == "FLOW" for opener in opened) and any(opener.kind == "{" for opener in opened):
        if token.text == "flow" or (previous.text, token.kind) == ("apply:", "{"):
            return Mistake(NESTED, token.span, UNNEST, "anonymous-flow")
        if previous.text == "flow" and previous.type == "NAME" and token.kind in ("{", "(", "NAME"):
            return Mistake(NESTED, previous.span, UNNEST, "anonymous-flow")
    following = source.tokens[min(at + 1, len(source.tokens) - 1)]
    advice = habits.advice(habits.Stop(previous, token, following, expected, opened))
    return stray(token, f": expected {_describe(expected)}.", *advice)


def _unreadable(token: Token) -> Mistake:
    span = token.source.span(token.start, token.start + 1)
    if token.kind != "UNCLOSED":
        return Mistake(
            f"{token.text} is a typographic quote, as word processors make them.",
            span,
            'Put strings in straight double quotes: "text".',
            cure=_rewritten(token),
        )
    if token.text.startswith("/*"):
        return Mistake("This comment is never closed.", span, "End it with `*/`.")
    if _TYPOGRAPHIC.intersection(token.text.partition("\n")[0]):
        message = "This string is never closed: a typographic quote does not end it."
        return Mistake(message, span, 'End it with ".')
    return Mistake("This string is never closed.", span, 'End it with ", or look for a missing " further up.')


def _describe(expected: set[str]) -> str:
    if "import" in expected:
        return "a declaration, such as `flow`, `type`, `persona` or `run`"
    if "step" in expected:
        return "a statement, such as `step`, `let` or `return`, or `}`"
    if "ask:" in expected:
        return "a field of the step, or `}`"
    if "true" in expected:
        return "a value"
    if expected == {"NAME", "HOLE", "["}:
        return "a type"
    if "or" in expected:  # what may continue an expression is rarely what is missing
        expected = {text for text in expected if text in ("{", "}", ")", "]", ",", "->", "KEY")}
    named = sorted({_KINDS.get(text, f"`{text}`") for text in expected if text in _KINDS or not text.isupper()})
    return " or ".join(filter(None, [", ".join(named[:-1]), *named[-1:]])) or "nothing more"
