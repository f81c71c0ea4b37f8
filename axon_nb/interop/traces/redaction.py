"""Keeping keys out of the store. Most attributes are never stored; this cleans the few that are."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

HIDDEN = "[hidden]"
SHORTEST = 8  # a shorter secret is hidden under its own name, but not hunted for in other text
DEPTH = 60

_NAMES = (
    r"(?:api|access|secret|private|subscription)[_-]?key(?:_id)?|(?:client|api|app)[_-]?secret|password|authorization"
    r"|(?:access|auth|ad|api|bearer|hf|refresh|security|session)[_-]?token"
)
_SECRET_NAME = re.compile(rf"(?:{_NAMES}|credentials|(?:^|[.-])cookie)$", re.IGNORECASE)
_HEADERS = re.compile(r"headers$|\.header\.", re.IGNORECASE)
_HINTS = ("key", "secret", "password", "authorization", "token", "credentials", "cookie", "header", "bearer", "sk-")
_IN_TEXT = re.compile(
    # A quoted value, as in a repr or in JSON that was cut short; a URL's query; headers; a token; a bare key.
    rf"""((?:{_NAMES})\\?["']?\s*[:=]\s*\\?["'])[^"'\\\n]+"""
    rf"""|([?&](?:{_NAMES}|key|token|sig|signature|x-amz-signature)=)[^&\s"']+"""
    r"""|(headers\\?["']?\s*[:=]\s*\{)[^{}]+"""
    r"|(\bBearer )(?=[\w.~+/=-]*\d)[\w.~+/=-]{8,}"
    r"|()\bsk-(?=[\w-]*\d)[\w-]{16,}",
    re.IGNORECASE,
)
_USER_IN_URL = re.compile(r"(?<=://)[^/\s:@]*:[^/\s@]+(?=@)")


def parsed(text: Any) -> Any:
    """The object or array that a text spells in JSON, or else the text."""
    if isinstance(text, str) and text.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text


def _suspect(text: str) -> bool:
    return any(map(text.lower().__contains__, _HINTS))


_suspect_name = lru_cache(maxsize=4096)(_suspect)


def secrets_in(attributes: Mapping[str, Any]) -> set[str]:
    """The keys among a span's attributes, so that they can be hidden where an error or a tool repeats them."""
    found = set()
    for value in _secrets(attributes, False, False, 0):
        found |= {part for part in (value, value.rpartition(" ")[2]) if len(part) >= SHORTEST}  # "Bearer KEY"
    return found


def _secrets(value: Any, secret: bool, header: bool, depth: int) -> Iterator[str]:
    if depth > DEPTH:
        return
    if isinstance(value, str):
        if (secret or header or _suspect(value)) and (inner := parsed(value)) is not value:
            yield from _secrets(inner, secret, header, depth + 1)
        elif secret or (header and any(map(str.isdigit, value))):
            yield value
    elif isinstance(value, Mapping):
        for name, item in value.items():
            named = _suspect_name(name)
            hidden = secret or bool(named and _SECRET_NAME.search(name))
            listed = header or bool(named and _HEADERS.search(name) and (depth == 0 or isinstance(item, Mapping)))
            yield from _secrets(item, hidden, listed, depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secrets(item, secret, header, depth + 1)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        longest_first = sorted(secrets, key=len, reverse=True)
        self._known = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    def text(self, text: str) -> str:
        if self._known:
            text = self._known.sub(HIDDEN, text)
        if _suspect(text) or "sig" in text:
            text = _IN_TEXT.sub(lambda match: match[match.lastindex or 0] + HIDDEN, text)
        if "://" in text:
            text = _USER_IN_URL.sub(HIDDEN, text)
        return text if text.isascii() else text.encode("utf-8", "replace").decode()

    def value(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if depth > DEPTH:
            return "[nested too deeply]"
        if isinstance(value, list | tuple):
            return [self.value(item, depth + 1) for item in value]
        if isinstance(value, Mapping):
            return {
                self.text(name): HIDDEN if _holds_keys(name, item) else self.value(item, depth + 1)
                for name, item in value.items()
            }
        return value


def _holds_keys(name: str, item: Any) -> bool:
    if not item or not _suspect_name(name):
        return False
    return bool(_SECRET_NAME.search(name) or (isinstance(item, Mapping) and _HEADERS.search(name)))
