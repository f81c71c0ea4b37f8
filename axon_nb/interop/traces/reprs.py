"""DSPy 3.5 hands its model a `Request` and gets a `Response`, of which the instrumentor records only the repr.

They are read as syntax, and never evaluated.
"""

from __future__ import annotations

import ast
from typing import Any


def _call(text: Any, name: str) -> dict[str, ast.expr]:
    if not (isinstance(text, str) and text.startswith(f"{name}(")):
        return {}
    try:
        return _keywords(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


def _keywords(node: ast.expr | None) -> dict[str, ast.expr]:
    return {keyword.arg or "": keyword.value for keyword in node.keywords} if isinstance(node, ast.Call) else {}


def _text(node: ast.expr | None) -> str:
    if isinstance(node, ast.Constant):
        return "" if node.value is None else str(node.value)
    if isinstance(node, ast.Tuple | ast.List):
        return "\n".join(map(_text, node.elts))
    fields = _keywords(node)
    if "text" in fields:
        return _text(fields["text"])
    return ast.unparse(node) if node else ""  # an image or a tool call, as it was written


def prompt_of(request: Any) -> str:
    fields = _call(request, "Request")
    if not isinstance(listed := fields.get("messages"), ast.Tuple | ast.List):
        return ""
    said = [("system", _text(fields.get("system")))]
    said += [(_text(message.get("role")), _text(message.get("parts"))) for message in map(_keywords, listed.elts)]
    return "\n\n".join(f"{role}: {text}" for role, text in said if text)


def reply_of(response: Any) -> str:
    fields = _call(response, "Response")
    return "\n".join(text for key in ("text", "tool_calls") if (text := _text(fields.get(key))))


def usage_of(response: Any, key: str) -> str:
    return _text(_keywords(_call(response, "Response").get("usage")).get(key))
