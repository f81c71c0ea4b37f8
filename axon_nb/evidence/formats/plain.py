"""Text and Markdown, and the one place where bytes become text."""

import codecs
import re

import webencodings

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import tables

_BINARY = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")  # in output saved from a terminal
_TABLE_RULE = re.compile(r"-:? *\||\| *:?-")


def decode(data: bytes, encoding: str | None) -> str:
    """The text in the encoding that its byte-order mark names, or else in UTF-8, or else in the one given.

    An encoding is given for a whole folder, and must not spoil the files in it that are UTF-8.
    """
    if not encoding or (b"\0" not in data and not data.isascii() and data.decode(errors="ignore").encode() == data):
        encoding = "utf-8"
    try:
        text: str
        text, _ = webencodings.decode(data, webencodings.Encoding(encoding, codecs.lookup(encoding)), errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        if b"\0" not in data:
            raise Unreadable(
                f"it is not {encoding.upper()} text (byte {error.object[error.start]:#04x} on line {line}). Save it "
                'as UTF-8, or name its encoding, such as encoding="cp1252" (Western Windows) or "gb18030" (Chinese).'
            ) from None
        text = "\0"
    if _BINARY.search(text):
        raise Unreadable(
            "it holds binary data, not text. If it is UTF-16 or UTF-32 text, save it as UTF-8 or name its encoding, "
            'such as encoding="utf-16-le".'
        )
    text = _COLOUR.sub("", text)
    # DOS ends a file with Ctrl-Z, and joined files have byte-order marks inside.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").removesuffix("\x1a")


def read_text(data: bytes, encoding: str | None) -> Content:
    return Content(decode(data, encoding))


def read_markdown(data: bytes, encoding: str | None) -> Content:
    """The text as written, except that each table's rows are made to stand on their own."""
    text = decode(data, encoding)
    if not _TABLE_RULE.search(text):
        return Content(text)
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    kept: list[str] = []
    done = 0
    rows: list[list[str]] = []
    span = None
    for token in MarkdownIt().enable("table").disable("inline").parse(text):
        if token.type == "table_open":
            rows, span = [], token.map
        elif span and token.type == "tr_open":
            rows.append([])
        elif span and token.type == "inline":
            rows[-1].append(token.content)
        elif span and token.type == "table_close":
            # Markdown drops the cells of a row that outgrows its header, so such a table stays as written.
            if all(line.strip(" |").replace(r"\|", "").count("|") < len(rows[0]) for line in lines[slice(*span)]):
                kept += [*lines[done : span[0]], tables.render(rows, header=True)]
                done = span[1]
            span = None
    return Content("\n".join(kept + lines[done:]))
