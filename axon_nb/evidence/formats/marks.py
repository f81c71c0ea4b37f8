"""How formatting that changes the meaning is written: `~~900~~` struck out, `840^1` raised, `[x]` ticked."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from axon_nb.display import plural
from axon_nb.evidence.sentences import sentences

TICKED, UNTICKED = "[x]", "[ ]"
PAGE = "\0"  # stands for a page's number, which a header has only as it was last drawn
BOXES = str.maketrans({"☐": UNTICKED, "☑": TICKED, "☒": TICKED})
# What reads the same on the line: the ending of "1st", or a trade mark.
RAISED_AS_USUAL = re.compile(r"(?:st|nd|rd|th|er|re|e|[ºª°®™©*†‡¹²³⁰-⁹]+|TM|SM)\W*|\W+")

_LONGEST_HEADING = 150  # contracts often set a whole clause in a heading's style
_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ"  # where the Symbol font has a to z
_SYMBOLS = {
    "Wingdings": dict.fromkeys([0x78, 0xFD, 0xFE], TICKED)
    | dict.fromkeys([0x6F, 0x70, 0x71, 0x72, 0xA8], UNTICKED)
    | {0xFB: "✗", 0xFC: "✓", 0xE0: "→", 0xE8: "→", 0x6C: "•", 0x9F: "•", 0xA7: "•", 0x4A: "☺"},
    "Wingdings 2": dict.fromkeys([0x51, 0x52, 0x53, 0x54], TICKED)
    | dict.fromkeys([0x2A, 0xA3], UNTICKED)
    | {0x4F: "✗", 0x50: "✓"},
    "Symbol": {ord(char): char for char in "0123456789!#%&()+,-./:;<=>?[]_"}
    | dict(enumerate(_GREEK, ord("a")))
    | {0x44: "Δ", 0x53: "Σ", 0x57: "Ω", 0xA0: "€", 0xA3: "≤", 0xAE: "→", 0xB0: "°", 0xB1: "±", 0xB3: "≥", 0xB4: "×"}
    | {0xB7: "•", 0xB8: "÷", 0xB9: "≠", 0xBB: "≈", 0xD2: "®", 0xD3: "©", 0xD4: "™", 0xE2: "®", 0xE3: "©", 0xE4: "™"},
    "Wingdings 3": {},
    "Webdings": {},
}
SYMBOL_FONTS = _SYMBOLS.keys()


class Run(NamedTuple):
    text: str
    struck: bool = False
    raised: bool = False


def struck(text: str) -> str:
    """Marked sentence by sentence and line by line, so that no passage holds struck text without the marks."""
    return re.sub(r"\S(?:.*?(?:[.!?](?=\s)|[。！？])|.*\S)?", lambda found: f"~~{found[0]}~~", text)


def raised(text: str) -> str:
    return text if not text or RAISED_AS_USUAL.fullmatch(text) else re.sub(r"(?=\S)", "^", text, count=1)


def marked(runs: Iterable[Run]) -> str:
    parts = []
    for is_struck, stretch in groupby((run for run in runs if run.text), lambda run: run.struck):
        levels = ((up, "".join(run.text for run in own)) for up, own in groupby(stretch, lambda run: run.raised))
        text = "".join(raised(piece) if up else piece for up, piece in levels)
        parts.append(struck(text) if is_struck else text)
    return "".join(parts).translate(BOXES)


def labelled(label: str, text: str) -> list[str]:
    """Each sentence behind the label, so that a remark is never taken for the document's own words."""
    line = " ".join(text.split())
    return [label + line[start:end] for start, end in sentences(line, 0, len(line))] if line else []


def commented(author: str, text: str) -> list[str]:
    return labelled(f"Comment by {author}: " if author else "Comment: ", text)


def headed(text: str, level: int | None) -> str:
    """As a heading, if it has a level."""
    return f"{'#' * min(level, 6)} {' '.join(text.split())}" if level and 0 < len(text) <= _LONGEST_HEADING else text


def symbol(font: str, char: str) -> str | None:
    """What a character shows in one of Microsoft's fonts of symbols. None if that is not known."""
    code = ord(char) - 0xF000 if char >= "\uf000" else ord(char)
    return _SYMBOLS.get(font, {}).get(code, " " if code == 0x20 else None)


def left_out(counts: Mapping[str, int]) -> list[str]:
    """A warning that counts what was not read, by its noun."""
    kinds = [plural(count, noun) for noun, count in counts.items() if count]
    return [f"left out {', '.join(kinds)}."] if kinds else []
