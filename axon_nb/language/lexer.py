"""Syntax highlighting: a Pygments lexer, and HTML that needs no style sheet."""

from __future__ import annotations

import re
from collections.abc import Iterable
from html import escape
from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from axon_nb.language import keywords
from axon_nb.language.checking.fitting import BUILT_IN
from axon_nb.language.syntax import INTERPOLATION
from axon_nb.language.tokens import COMMENT, SPACE, WORD


def _any_of(words: Iterable[str]) -> str:
    return rf"(?:{'|'.join(sorted(words))})\b"


class AxonLexer(RegexLexer):  # type: ignore[misc]
    name = "AXON"
    aliases: ClassVar[list[str]] = ["axon"]
    filenames: ClassVar[list[str]] = ["*.axon"]
    mimetypes: ClassVar[list[str]] = ["text/x-axon"]
    flags = re.UNICODE

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (rf"{SPACE}+", Whitespace),
            (rf"{COMMENT}|/\*[\s\S]*", Comment),
            (r'"', String, "string"),
            (r"…|\.\.\.", Comment.Special),
            (r"[0-9]+(?:\.[0-9]+)?(?:(?:ms|[smhd])\b)?", Number),
            (rf"((?>{WORD}))(:)", bygroups(Name.Attribute, Punctuation)),
            (rf"(\.)({WORD})", bygroups(Punctuation, Name)),
            (
                rf"({_any_of((keywords.DECLARATIONS - {'import', 'let'}) | {'step'})})([ \t]+)((?>{WORD}))(?!:)",
                bygroups(Keyword.Declaration, Whitespace, Name.Function),
            ),
            (_any_of({"true", "false"}), Keyword.Constant),
            (_any_of(keywords.CORE | keywords.STATEMENTS | keywords.CONNECTIVES | keywords.OUTSIDE_CORE), Keyword),
            (_any_of(BUILT_IN), Keyword.Type),
            (WORD, Name),
            (r"->|[-+*/%<>=!?@]", Operator),
            (r"[{}()\[\],.:]", Punctuation),
            (r"[\s\S]", Text),
        ],
        "string": [
            (r'[^"\\$]+', String),
            (r"\\[\s\S]", String.Escape),
            (INTERPOLATION.pattern, String.Interpol),
            (r'"', String, "#pop"),
            (r"[\\$]", String),
        ],
    }


# A page cannot tell us its theme, so each colour has a contrast of about 4 against both white and near-black.
_STYLES = (
    (Comment, "color:#7b818a;font-style:italic"),
    (String.Interpol, "color:#c2610c"),
    (String, "color:#238b45"),
    (Keyword.Type, "color:#11899a"),
    (Keyword, "color:#a259e0;font-weight:600"),
    (Name.Function, "font-weight:600"),
    (Name.Attribute, "color:#2f7de1"),
    (Number, "color:#c2610c"),
)


def highlight_html(source: str) -> str:
    pieces = []
    for _, token, text in AxonLexer().get_tokens_unprocessed(source):
        style = next((style for kind, style in _STYLES if token in kind), None)
        pieces.append(f'<span style="{style}">{escape(text)}</span>' if style else escape(text))
    frame = "margin:4px 0;padding:8px 10px;overflow-x:auto;white-space:pre;tab-size:4;background:rgba(128,128,128,.07)"
    return f'<pre class="axon-source" style="{frame}">{"".join(pieces)}</pre>'
