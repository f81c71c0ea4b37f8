"""Blocks of `name: value` settings: which names each block takes, and what their values may be."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from axon_nb.language import limits
from axon_nb.language.diagnostics import Severity, slip
from axon_nb.language.parsing.habits import with_colon
from axon_nb.language.parsing.mistakes import stray
from axon_nb.language.syntax import Anchor, Context, Expression, Intent, ListOf, Memory, Name, Persona, Span, Tool
from axon_nb.language.tokens import WORDS, Mistake, Source, Stretch, Token
from axon_nb.records import shorten

# Parses a stretch as one rule of the grammar.
Parse = Callable[[str, Stretch], Any]
# Turns a setting's tokens into its value. A string names the rule of the grammar that does.
Converter = Callable[[str, Stretch], Any] | str

EFFORTS = "low medium high max"
_ACTIONS = "raise fallback warn log escalate"
_LIFETIMES = "ephemeral none persistent session"
_PROVIDERS = """native stub stub_stream http mcp bash scrape_http scrape_dom scrape_crawl scrape_enrich
    agora_linkedin agora_facebook agora_instagram agora_tiktok python"""
_TOOL_GUARDS = "shield sandbox timeout max_results filter requires risk secret secret_partition resource target"
_ENDPOINT_GUARDS = "shield requires compliance cors"


def number_of(token: Token) -> int | float:
    if len(token.text) > limits.NUMBER_DIGITS:
        raise Mistake(f"A number may have at most {limits.NUMBER_DIGITS} digits.", token.span, code="limit")
    return float(token.text) if "." in token.text else int(token.text)


def check_choice(
    source: Source, name: str, value: str, span: Span, choices: str, severity: Severity = Severity.ERROR
) -> str:
    allowed = choices.split()
    if value not in allowed:
        message = f"`{name}` cannot be {shorten(value)!r}."
        source.report(
            "invalid-value",
            message,
            span,
            f"Use one of: {', '.join(allowed)}.",
            severity,
            slip(value, allowed, of_language=True),
        )
    return value


def check_range(source: Source, name: str, value: float, span: Span, high: float = 1) -> float:
    if not 0 <= value <= high:
        source.report("invalid-value", f"`{name}` cannot be {value}.", span, f"Use a number from 0 to {high}.")
    return float(value)


def check_count(source: Source, name: str, value: float, span: Span, low: int = 1) -> int:
    if not low <= value < inf or value != int(value):
        source.report("invalid-value", f"`{name}` cannot be {value}.", span, f"Use a whole number, {low} or more.")
    return int(value)


def report_twice(source: Source, field: str, span: Span) -> None:
    fix = "Keep one of them."
    if field in ("given:", "constrained_by"):
        fix = f"List all in one: `{field} [a, b]`."
    elif field == "ask:":
        fix = "Put both in one string, or give each a step of its own."
    source.report("duplicate-field", f"`{field}` is here twice, and only the last counts.", span, fix, Severity.WARNING)


def entries(block: Stretch) -> Iterator[tuple[Token, Stretch]]:
    """Each setting's first token, normally its key, with its value. A value reaches to the next key."""
    source, at, stop = block.source, block.first + 1, block.stop - 1
    tokens = source.tokens
    while at < stop:
        key = tokens[at]
        first = at = source.after(at)
        in_angles = tokens[at].kind == "<"  # `effects: <stream:drop_oldest>` has keys of its own
        while at < stop and (in_angles or tokens[at].kind != "KEY"):
            is_next = tokens[at].kind == "HOLE" or (tokens[at].kind == "NAME" and tokens[at + 1].kind == "{")
            if is_next and at > first:
                break
            in_angles = in_angles and tokens[at].kind != ">"
            at = source.after(at)
        yield key, Stretch(source, first, min(at, stop))


def read(block: Stretch, owner: str, converters: Mapping[str, Converter], parse: Parse) -> dict[str, Any]:
    """The values of a block by name, the last duplicate winning, and `sketch` if it has a hole."""
    values: dict[str, Any] = {}
    for key, value in entries(block):
        name = key.word
        if key.kind == "HOLE" or (value.tokens[:1] and value.tokens[0].kind == "HOLE"):
            values["sketch"] = True
        elif key.kind != "KEY" and not (key.kind == "NAME" and value.text.startswith("{")):
            colon = with_colon(key, value.tokens[0]) if name in converters and value.text else None
            raise stray(
                key, ": expected a `name: value` setting.", f"Its settings are: {', '.join(converters)}.", colon
            )
        elif name not in converters:
            is_worth_it = len(block.source.diagnostics) < limits.SYNTAX_ERRORS
            cure = slip(name, converters, of_language=True) if is_worth_it else None
            message = f"{owner} has no setting {shorten(name)!r}, so it is ignored."
            fix = f"Its settings are: {', '.join(converters)}."
            block.source.report("unknown-field", message, key.span, fix, Severity.WARNING, cure)
        elif not value.text:
            raise Mistake(f"`{key.text}` has no value.", key.span, "Give it one, or leave it out.")
        else:
            if name in values:
                report_twice(block.source, key.text, key.span)
            convert = converters[name]
            values[name] = parse(convert, value) if isinstance(convert, str) else convert(name, value)
    return values


def _single(name: str, value: Stretch, tokens: list[Token], kinds: tuple[str, ...], wanted: str) -> Token:
    if not tokens:
        raise Mistake(f"`{name}` needs {wanted}.", value.span)
    if tokens[0].kind not in kinds:
        raise stray(tokens[0], f": `{name}` takes {wanted}.")
    if len(tokens) > 1:
        fix = "Put text in double quotes, and write each setting as `name: value`."
        cure = with_colon(tokens[1], tokens[2]) if [token.kind for token in tokens[1:3]] == ["NAME", "="] else None
        raise stray(tokens[1], f" after the value of `{name}`.", fix, cure)
    return tokens[0]


def _word(name: str, value: Stretch) -> str:
    tokens = value.tokens
    if all(token.kind == ("NAME", ".")[at % 2] for at, token in enumerate(tokens)):
        return "".join(token.text for token in tokens)
    return _single(name, value, tokens, WORDS, "a word or a string").word


def _name(name: str, value: Stretch) -> Name:
    return Name(_word(name, value), span=value.span)


def _words(name: str, value: Stretch) -> tuple[str, ...]:
    bracketed = value.tokens[0].kind == "[" and value.tokens[0].partner == value.stop - 1
    return tuple(_word(name, part) for part in (value.inside if bracketed else value).split())


def _number(name: str, value: Stretch) -> float:
    negative = value.tokens[0].kind == "-"
    digits = value.tokens[1:] if negative else value.tokens
    number = number_of(_single(name, value, digits, ("NUMBER",), "a number"))
    return -number if negative else number


def _up_to(high: float) -> Converter:
    return lambda name, value: check_range(value.source, name, _number(name, value), value.span, high)


def _count(low: int) -> Converter:
    return lambda name, value: check_count(value.source, name, _number(name, value), value.span, low)


@dataclass(frozen=True)
class OneOf:
    choices: str
    severity: Severity = Severity.ERROR

    def __call__(self, name: str, value: Stretch) -> str:
        return check_choice(value.source, name, _word(name, value), value.span, self.choices, self.severity)


def _flag(name: str, value: Stretch) -> bool:
    return check_choice(value.source, name, _word(name, value), value.span, "true false") == "true"


def _switch(name: str, value: Stretch) -> bool:
    return _word(name, value) in ("enabled", "true", "on", "yes")


def _violation(name: str, value: Stretch) -> tuple[str, str | None]:
    action, *rest = value.tokens
    check_choice(value.source, name, action.word, action.span, _ACTIONS)
    if action.word not in ("raise", "fallback"):
        return _word(name, value), None
    if len(rest) == 3 and (rest[0].kind, rest[2].kind) == ("(", ")"):
        rest = rest[1:2]
    wanted = "an error's name after `raise`" if action.word == "raise" else "a text after `fallback`"
    return action.word, _single(name, value, rest, WORDS, wanted).word


def _effects(name: str, value: Stretch) -> tuple[str, ...]:
    effects: list[str] = []
    for token in value.tokens:
        if effects and (effects[-1].endswith((":", ".")) or token.kind == "."):
            effects[-1] += token.text if token.kind in (*WORDS, "KEY", ".") else ""
        elif token.kind in ("NAME", "KEY"):
            effects.append(token.text)
    return tuple(effect.rstrip(":.") for effect in effects)


def _text(name: str, value: Stretch) -> str:
    return value.text


def guards(texts: Mapping[str, Any], names: str) -> tuple[str, ...]:
    """The settings among `names` that are present and switched on, each as "name value"."""
    present = [(name, texts[name]) for name in names.split() if texts.get(name, "false") != "false"]
    return tuple(name if text == "true" else f"{name} {text}" for name, text in present)


def endpoint(block: Stretch) -> tuple[Name | None, tuple[str, ...]]:
    """The flow that an endpoint exposes, and its guards."""
    found: dict[str, Stretch] = {}
    for key, value in entries(block):
        if key.kind == "KEY" and value.text:
            if key.word in found:
                report_twice(block.source, key.text, key.span)
            found[key.word] = value
    target = found.get("execute") or found.get("flow")
    flow = Name(target.tokens[0].word, span=target.tokens[0].span) if target else None
    if target and target.tokens[0].kind == "HOLE":
        flow = None
    elif target and len(target.tokens) > 2 and target.tokens[1].kind == ".":
        flow = Name("".join(token.text for token in target.tokens[:3]), span=target.span)
    return flow, guards({name: value.text for name, value in found.items()}, _ENDPOINT_GUARDS)


def unpacked(values: list[Expression]) -> tuple[Expression, ...]:
    """`[a, b]` and `a, b` are the same two values."""
    return values[0].items if len(values) == 1 and isinstance(values[0], ListOf) else tuple(values)


REASON: dict[str, Converter] = {
    "target": "expression",
    "given": "expressions",
    "ask": _word,
    "depth": _count(0),
    "strategy": _word,
    "chain_of_thought": _switch,
}
WEAVE: dict[str, Converter] = {
    "sources": "expressions",
    "target": _word,
    "format": _word,
    "priority": _words,
    "include": _words,
    "style": _word,
}
BLOCKS: dict[str, tuple[type, dict[str, Converter]]] = {
    "persona": (
        Persona,
        {
            "domain": _words,
            "tone": OneOf("analytical assertive casual diplomatic empathetic formal friendly precise"),
            "confidence_threshold": _up_to(1),
            "cite_sources": _flag,
            "refuse_if": _words,
            "language": _word,
            "description": _word,
        },
    ),
    "context": (
        Context,
        {
            "memory": OneOf(_LIFETIMES),
            "depth": OneOf("shallow standard deep exhaustive"),
            "language": _word,
            "max_tokens": _count(1),
            "temperature": _up_to(2),
            "cite_sources": _flag,
            "now": _word,
        },
    ),
    "anchor": (
        Anchor,
        {
            "require": _word,
            "enforce": _word,
            "reject": _words,
            "check": _name,
            "confidence_floor": _up_to(1),
            "unknown_response": _word,
            "description": _word,
            "on_violation": _violation,
        },
    ),
    "memory": (
        Memory,
        {"store": OneOf(_LIFETIMES), "backend": _word, "retrieval": OneOf("exact hybrid semantic"), "decay": _word},
    ),
    "intent": (Intent, {"given": _word, "ask": _word, "output": "type", "confidence_floor": _up_to(1)}),
    "tool": (
        Tool,
        {
            # A provider starts nothing here, so an unknown one does no harm.
            "provider": OneOf(_PROVIDERS, Severity.WARNING),
            "parameters": "fields",
            "output_type": "type",
            "effects": _effects,
            **dict.fromkeys(f"{_TOOL_GUARDS} runtime cache argv scrape".split(), _text),
        },
    ),
}


def choices(convert: Converter) -> list[str]:
    """The words that a setting takes, if there is a list of them."""
    if isinstance(convert, OneOf):
        return convert.choices.split()
    if convert is _violation:
        return _ACTIONS.split()
    return ["true", "false"] if convert in (_flag, _switch) else []


def declaration(keyword: str, name: str, block: Stretch, parse: Parse, **origin: Any) -> Any:
    """The persona, context, anchor, memory, intent or tool that a block describes."""
    kind, converters = BLOCKS[keyword]
    values = read(block, f"The {keyword} {name}", converters, parse)
    if "on_violation" in values:
        values["on_violation"], values["violation_detail"] = values["on_violation"]
    if kind is Tool:
        unenforced = guards(values, _TOOL_GUARDS)
        values = {name: value for name, value in values.items() if converters.get(name) is not _text}
        values["guards"] = unenforced
        if "parameters" in values:
            values["parameters"] = values["parameters"].items
    return kind(name, **values, **origin)
