"""What other languages would have written where reading stopped, and what AXON has for it.

A cure is given only where there is one thing that the author can have meant.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from axon_nb.language import keywords
from axon_nb.language.diagnostics import Cure, Edit, Remedy, replacing, slip
from axon_nb.language.tokens import Token
from axon_nb.records import shorten

_STEP_FIELDS = ("given", "ask", "output", "apply", "confidence_floor", "requires_context", "now")
_FIELDS = {
    **dict.fromkeys(("input", "inputs"), "given"),
    **dict.fromkeys(("prompt", "question"), "ask"),
    **dict.fromkeys(("returns", "output_type"), "output"),
}
_WORDS = {
    **dict.fromkeys(("def", "function", "func", "fn"), "Write `flow Name(…) { … }`. Python goes in a cell of its own."),
    **dict.fromkeys(("class", "struct", "enum"), 'Write `type Name { field: String }`, or `type Name = "a" | "b"`.'),
    **dict.fromkeys(("while", "foreach", "loop"), "Write `for item in list { … }`, and leave it with `break`."),
    **dict.fromkeys(("var", "const"), "Write `let name = value`."),
    "print": "A flow prints nothing. Hand the value back with `return`.",
    "then": "Put what follows in braces: `if x { … }`.",
    "in": "Write `list.contains(x)`.",
    "is": "Compare with `==`. `x.is_null` asks whether there is no value.",
}
_FORMS = {
    "flow": "flow Name(doc: Document) -> String { … }",
    "step": 'step Name { given: doc  ask: "…"  output: String }',
    "if": "if x > 1 { … } else { … }",
    "else": "if x > 1 { … } else { … }",
    "for": "for item in list { … }",
    "let": "let name = value",
    "run": "run Name(doc) as Persona constrained_by [Anchor]",
    "type": 'type Name { field: String }` or `type Name = "a" | "b"',
    "output:": "output: String",
}
_BLOCKS = ("flow", "step", "if", "elif", "else", "for", "par", "type", "persona", "anchor", "context", "intent")
_BRACED = re.compile(r"\{([^\W\d]\w*(?:\.\w+)*)\}")


class Advice(NamedTuple):
    fix: str = ""
    cure: Cure = None


class Stop(NamedTuple):
    """The token that could not be read, between its neighbours."""

    previous: Token
    token: Token
    following: Token
    expected: set[str]  # the spellings that could have stood there
    opened: list[Token]  # the tokens of unfinished rules


def advice(stop: Stop) -> Advice:
    for look in (_of_colon, _of_text, _of_field, _of_statement, _of_mark, _of_word):
        if found := look(stop):
            return found
    return Advice()


def with_colon(name: Token, following: Token, field: str = "") -> Remedy:
    """`name = value` or `name value`, as a field."""
    end = following.end if following.kind == "=" else name.end
    return Remedy(f"Change to {field or name.text}:", (Edit(name.start, end, f"{field or name.text}:"),))


def _of_colon(stop: Stop) -> Advice | None:
    """Python's before a block, and TypeScript's before a result."""
    token, following = stop.token, stop.following
    if token.kind not in (":", "KEY"):
        return None
    colon = token.source.span(token.end - 1, token.end)
    is_last = following.kind == "END" or following.span.line > token.span.line
    is_before_type = following.kind in ("NAME", "[") and following.text not in keywords.STATEMENTS and not is_last
    if token.kind == ":" and stop.expected == {"->", "{"} and is_before_type:
        return Advice("A flow's result follows `->`.", replacing(colon, " ->", "Change to ->"))
    line = token.source.text[token.start - token.span.column + 1 : token.end]
    head = re.match(r"[\s}]*(\w+)", line[:200])
    if head and head[1] in _BLOCKS and "{" not in line and (is_last or following.text in ("{", *keywords.STATEMENTS)):
        cure = replacing(colon, "", "Remove the colon") if following.kind == "{" else None
        return Advice(f"A block goes in braces, with no colon: `{shorten(line[:-1].strip(), 60)} {{ … }}`.", cure)
    return None


def _of_text(stop: Stop) -> Advice | None:
    previous, token = stop.previous, stop.token
    for prefix, text in ((previous, token), (token, stop.following)):
        if prefix.text == "f" and text.kind == "STRING" and prefix.end == text.start:
            plain = _BRACED.sub(r"${\1}", text.text)
            is_plain = not re.search("[{}$]", _BRACED.sub("", text.text))
            cure = Remedy("Write it with ${…}", (Edit(prefix.start, text.end, plain),)) if is_plain else None
            return Advice("A string needs no `f`. Name a value in it as `${name}`.", cure)
    if previous.text == '""' and token.kind == "STRING" and previous.end == token.start:
        return Advice('One " at each end is enough: any string may span lines.')
    if previous.text == "ask:" or (previous.kind == "STRING" and token.kind in "+%." and "ask:" in stop.expected):
        return Advice('A question is one string in double quotes. Name a value in it as in "Greet ${name}."')
    return None


def _of_field(stop: Stop) -> Advice | None:
    token, following, expected = stop.token, stop.following, stop.expected
    if "KEY" in expected and "NAME" not in expected and token.kind == "NAME" and "step" not in expected:
        name = shorten(token.text, 40)
        if following.kind == "=" or (following.kind == "NAME" and following.text[0].isupper()):
            return Advice(f"A colon stands between a name and its type: `{name}: String`.")
        if following.kind == "NAME":
            return Advice(f"The type follows the name: `{shorten(following.text, 40)}: {name}`.")
        return Advice(f"Give it a type: `{name}: Document` for a source, or `{name}: String` for text.")
    if "ask:" not in expected:
        return None
    field = _FIELDS.get(token.word, token.word)
    if token.kind == "KEY" and field != token.word:
        return Advice(f"Write `{field}:`.", replacing(token.span, f"{field}:"))
    if token.kind == "NAME" and f"{field}:" in expected:
        return Advice(f"A field takes a colon: `{field}: …`.", with_colon(token, following, field))
    if token.text == "use":
        return Advice("In a step, write `use_tool T with k: v`, or move `use` out into the flow.")
    if token.kind == "(" and stop.opened[-2:-1] and stop.opened[-2].text == "apply:":
        return Advice(f"Its arguments go in `given:`, as in `apply: {shorten(stop.previous.text, 40)}  given: doc`.")
    if token.text in keywords.STATEMENTS:
        return Advice(f"`{token.text}` stands between a flow's steps. Close this step with `}}` first.")
    return Advice(f"A step's fields are {':, '.join(_STEP_FIELDS[:-1])}: and now:.", _keyword_slip(stop))


def _of_statement(stop: Stop) -> Advice | None:
    token, following, expected = stop.token, stop.following, stop.expected
    if token.text in ("elif", "elsif", "elseif"):
        return Advice("Write `else if`.", replacing(token.span, "else if"))
    if "run" not in expected or token.kind != "NAME" or token.text in (*_WORDS, "given", "ask", "apply"):
        return None
    name, in_flow = shorten(token.text, 40), "use" in expected
    if following.kind == "=":
        value = token.source.text[following.end : following.end + 40].split()
        if value[:1] in (["run"], ["use"], ["step"]):
            later = "Read `Name_result` after `run Name(…)` or `use Name(…)`, and `Name.output` after a step."
            return Advice(later if in_flow else f"Leave out `{name} =`, and start the cell `%%axon --into {name}`.")
        return Advice(f"Write `let {name} = …`.", Remedy("Add let", (Edit(token.start, token.start, "let "),)))
    if following.kind in "+-*/" and token.source.text.startswith("=", following.end):
        return Advice(f"Write `let {name} = {name} {following.text} …`.")
    if following.kind == "(" and token.text[0].isupper() and not _keyword_slip(stop):
        fix = f"A call starts with `run`: `run {name}(…)`" + (f", or `use {name}(…)` for a tool." if in_flow else ".")
        return Advice(fix, Remedy("Add run", (Edit(token.start, token.start, "run "),)))
    if following.kind == "(" and not _keyword_slip(stop):
        return Advice(f"Call a flow with `run {name}(…)`" + (f", and a tool with `use {name}(…)`." if in_flow else "."))
    return None


def _of_mark(stop: Stop) -> Advice | None:
    previous, token, following, expected = stop.previous, stop.token, stop.following, stop.expected
    if token.kind == "=" and following.kind == ">" and "->" in expected and "==" not in expected:
        return Advice("Write `->`.", Remedy("Change to ->", (Edit(token.start, following.end, "->"),)))
    if token.kind == "=" and "==" in expected:
        # Anywhere but in a condition, it may be meant to name or to assign.
        last = next((one for one in reversed(stop.opened) if one.type in ("IF", "LBRACE")), token)
        if following.kind in "<>":
            return Advice(f"Write `{following.text}=`.")
        return Advice("Compare with `==`.", replacing(token.span, "==") if last.type == "IF" else None)
    if token.kind == "=" and expected == {")", ","}:
        return Advice("A parameter has no default. One whose type ends in `?` may be left out.")
    if token.kind == "(" and previous.text == "range" and "." in expected:
        return Advice("There is no `range`. Write the list out: `for n in [0, 1, 2]`.")
    if token.kind == "(" and previous.kind == "NAME" and "." in expected:
        return Advice("There are no free functions. Use a method such as `x.length`, or call a tool with `use`.")
    if token.kind == "," and ">" in expected:
        return Advice("A generic type takes one argument. Declare a type with two fields.")
    if previous.text == "return":
        return Advice("`return` needs a value. For a record, end with a step whose `output:` is its type.")
    return None


def _of_word(stop: Stop) -> Advice | None:
    word, expected = stop.token.text, stop.expected
    if word in _WORDS:
        return Advice(_WORDS[word])
    if "step" in expected and "import" not in expected and word in keywords.DECLARATIONS:
        return Advice("Declarations stand at the top level, outside any flow.")
    if "import" in expected and word in keywords.STATEMENTS:
        return Advice("Statements stand inside a flow.")
    if "step" in expected and stop.token.word in _STEP_FIELDS:
        return Advice(f"A field stands inside a step: `step Name {{ {stop.token.word}: … }}`.")
    if cure := _keyword_slip(stop):
        return Advice(cure=cure)
    # The innermost statement or declaration that is not finished.
    begun = next((one.text for one in reversed(stop.opened) if one.text in _FORMS or one.kind == "{"), "")
    form = _FORMS.get(stop.token.word if "run" in expected else begun)
    return Advice(f"It is written as in `{form}`.") if form else None


def _keyword_slip(stop: Stop) -> Cure:
    token = stop.token
    if token.kind not in ("NAME", "KEY"):
        return None
    words = {text for text in stop.expected if text[0].islower() and text.endswith(":") == (token.kind == "KEY")}
    # A name of the author's own is more likely than a slip of a rare keyword.
    if "import" in stop.expected and token.text.islower():
        words |= keywords.INFRASTRUCTURE
    return slip(token.text, words, of_language=True)
