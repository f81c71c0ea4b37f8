"""How formatting that changes the meaning is written: `~~900~~` struck out, `840^1` raised, `[x]` ticked."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

TICKED, UNTICKED = "[x]", "[ ]"
BOXES = str.maketrans({"☐": UNTICKED, "☑": TICKED, "☒": TICKED})
# What reads the same on the line: the ending of "1st", or a trade mark.
RAISED_AS_USUAL = re.compile(r"(?:st|nd|rd|th|er|re|e|[ºª°®™©*†‡¹²³⁰-⁹]+|TM|SM)\W*|\W+")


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
