"""Where `%%axon` stands in a cell's text, and the ways of placing it that leave IPython reading AXON as Python."""

from __future__ import annotations

import re
from typing import NamedTuple

LOAD = "%load_ext axon_nb"
_CELL_MAGIC = re.compile(r"^[ \t]*(%%axon)(?=\s|$)(.*)\n?", re.MULTILINE)
_ONE_PERCENT = re.compile(r"\s*(%axon)(?:[ \t]+--.*|[ \t]*)\n")
_COMMENTS = re.compile(r"(?:\s+|(?:#|//).*)*+")
# No line of Python starts like this.
_DECLARATION = re.compile(r"(?:flow|type|persona|anchor|intent|context) \w+[^=\n]*\{|run \w+\(")


class Magic(NamedTuple):
    start: int  # of `%%axon`
    line: str  # what follows it
    body: int  # where the AXON starts

    @property
    def is_axon(self) -> bool:
        """The body of `%%axon sql` is SQL, and that of `%%axon report` is Markdown."""
        return self.line.split()[:1] not in (["sql"], ["report"])


class Misplaced(NamedTuple):
    """The mistake at `start` to `end` is mended by making `text` the cell's, and `above` that of a new one."""

    start: int
    end: int
    message: str
    advice: str
    title: str
    text: str
    above: str = ""


def magic_of(text: str) -> Magic | None:
    """The cell's `%%axon`, if IPython will take it for one."""
    found = _CELL_MAGIC.search(text)
    return Magic(found.start(1), found[2].strip(), found.end()) if found and not text[: found.start()].strip() else None


def misplaced(text: str) -> Misplaced | None:
    if found := _CELL_MAGIC.search(text):
        return _not_first(text, found)
    if found := _ONE_PERCENT.match(text):
        if _starts_with_axon(text[found.end() :]):
            message = "With one `%`, this is a command, and the lines below it are read as Python."
            mended = f"{text[: found.start(1)]}%{text[found.start(1) :]}"
            return Misplaced(found.start(1), found.end(1), message, "Write `%%axon`.", "Change to %%axon", mended)
    elif declaration := _starts_with_axon(text):
        message, advice = "This is AXON, and the cell is read as Python.", "Start the cell with `%%axon`."
        return Misplaced(declaration.start(), declaration.end(), message, advice, "Add %%axon", f"%%axon\n{text}")
    return None


def is_in_string(above: str) -> bool:
    """Whether the line after this Python text stands inside triple quotes."""
    return bool(above.count('"""') % 2 or above.count("'''") % 2)


def _starts_with_axon(text: str) -> re.Match[str] | None:
    comments = _COMMENTS.match(text)
    return _DECLARATION.match(text, comments.end() if comments else 0)


def _not_first(text: str, found: re.Match[str]) -> Misplaced | None:
    above, rest = text[: found.start()], text[found.end() :]
    if not above.strip() or is_in_string(above) or above.lstrip().startswith("%%"):
        return None
    message = "`%%axon` works only as the first line of a cell. Here the AXON below it is read as Python."
    start, end, header = found.start(1), found.end(1), found[0].strip()
    if _COMMENTS.fullmatch(above):
        advice = "Move it above the comment."
        return Misplaced(start, end, message, advice, "Move it to the top", f"{header}\n{above.lstrip()}{rest}")
    advice = "Put what stands above it in a cell of its own."
    return Misplaced(start, end, message, advice, "Split the cell", f"{header}\n{rest}", above.strip("\n"))
