"""Cutting a command's line into words, much as a shell does. A backslash is part of a path."""

import json
import re
from contextlib import suppress

_START = re.compile(r"\S")
_COMMENT = re.compile(r"#|//(?!\S)")
_WORD = re.compile(r"""(?:[^\s'"]|"[^"]*"|'[^']*')++(?!\S)""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


def split(line: str) -> list[str]:
    """A list or record in JSON is one word, and a comment is none. Raises ValueError if a quotation is not closed."""
    words, at = [], 0
    while (start := _START.search(line, at)) and not _COMMENT.match(line, start.start()):
        if at := _end_of_json(line, start.start()):
            words.append(line[start.start() : at])
        elif word := _WORD.match(line, start.start()):
            words.append(_QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", word[0]))
            at = word.end()
        else:
            raise ValueError(line)
    return words


def _end_of_json(line: str, start: int) -> int:
    if line[start] in "[{":
        with suppress(ValueError, RecursionError):
            _, end = json.JSONDecoder().raw_decode(line, start)
            return 0 if line[end : end + 1].strip() else end  # `[1]*.md` is a glob
    return 0
