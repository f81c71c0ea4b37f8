"""From a page's words to phrases, and from phrases to lines."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from axon_nb.evidence.formats.marks import RAISED_AS_USUAL
from axon_nb.evidence.formats.pdf.parts import Line, Page, Phrase, Word
from axon_nb.evidence.sentences import CJK

GAP = 0.75  # of the type size: wider than a space, and narrower than the gap between columns

MARKER = re.compile(
    r"[-–—•◦▪●○■·*§o]|\(?(?:\d{1,3}|[a-zA-Z]{1,2}|[ivxIVX]{1,6})[.)]|\d{1,3}(?:\.\d{1,3})+\.?|\[[x ]\]"
    r"|(?i:section|article|clause|item) [\dIVX.]+(?:[A-C]\.)?"
)
CHINESE = re.compile(f"[{CJK}]")
_CHINESE_ITEM = re.compile(r"第.{1,4}[条章节]|[（(]?[\d一二三四五六七八九十]{1,3}[）)、]")
_LETTER = re.compile(r"[\"“‘(]?[^\W\d]")
_CURRENCIES = ("$", "€", "£", "¥", "US$")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufeff]")
_UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\uf8ff]")
_ACCENTS = {"´": "\u0301", "¨": "\u0308", "˜": "\u0303", "ˆ": "\u0302", "¸": "\u0327", "ˇ": "\u030c"}
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([aeiouıAEIOU]|(?<=˜)[nN]|(?<=[¸ˇ])[cszCSZ])")  # as TeX draws them
_PLAIN = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "\x02": "-", "\ufffe": "-"}
    | {"\u200b": "", "\ufeff": "", "☐": "[ ]", "☑": "[x]", "☒": "[x]"}
    | {"\uf0a8": "[ ]", "\uf0fe": "[x]", "\uf0fd": "[x]"}  # the same boxes in Wingdings
)


def tidy(page: Page) -> None:
    """Put each word's characters in their plain form, and mark those that a rule strikes out."""
    for word in (*page.words, *(word for aside in page.asides for word in aside)):
        if not (word.text.isascii() and word.text.isprintable()):
            word.text = _plain(word.text)
    values = [word for word in page.words if word.typed]
    page.words = [word for word in page.words if word.text and not (values and _is_blank_for(word, values))]
    level = sorted((rule for rule in page.rules if rule.is_level), key=lambda rule: rule.centre[1])
    heights = [rule.centre[1] for rule in level]
    for (base, size), own in groupby(page.words if level else (), attrgetter("base", "size")):
        through = level[bisect_left(heights, base - 0.45 * size) : bisect_left(heights, base - 0.15 * size)]
        for word in own if through else ():
            crossed = sum(max(min(rule.right, word.right) - max(rule.left, word.left), 0) for rule in through)
            word.struck = crossed > 0.6 * (word.right - word.left) and not word.typed and word.turns == page.turns
    page.words = _whole(page.words)


def _whole(pieces: list[Word]) -> list[Word]:
    """With each word in one piece. Some programs draw each letter apart, and a browser the hyphen that breaks it."""
    words = pieces[:1]
    for piece in pieces[1:]:
        word = words[-1]
        touches = piece.joined or (piece.text in ("-", "‐") and word.text[-1].isalpha())
        alike = touches and (word.base, word.size, word.struck) == (piece.base, piece.size, piece.struck)
        if alike and abs(piece.left - word.right) < word.size / 8:
            word.text, word.right = word.text + piece.text, piece.right
        else:
            words.append(piece)
    return words


def _plain(text: str) -> str:
    text = text.translate(_PLAIN).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if len(text) == 1 and "\uf000" <= text <= "\uf0ff":  # a bullet from a font of symbols
        return "•"
    text = _LOOSE_ACCENT.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], text)
    text = text[:-1].replace("\xad", "") + text[-1:]
    return unicodedata.normalize("NFC", _UNMAPPED.sub("\ufffd", text))


def _is_blank_for(word: Word, values: list[Word]) -> bool:
    """Whether it is the line of underscores, or the empty box, that a value was typed over."""
    return (
        not word.typed
        and not word.text.strip("_.…[ ]")
        and any(abs(v.base - word.base) < word.size and v.left < word.right and word.left < v.right for v in values)
    )


def phrases(words: Iterable[Word]) -> list[Phrase]:
    runs: list[list[Word]] = []
    for word in words:
        if runs and _follows(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    return [Phrase(run) for run in runs]


def _follows(before: Word, word: Word) -> bool:
    if before.typed or word.typed:
        return False
    gap = word.left - before.right
    if before.base == word.base and 0 <= gap < 0.4 * word.size:  # nearly every word, so it is settled first
        return True
    if before.size > 2 * word.size and len(before.text) == 1 and before.base > word.base and abs(gap) < word.size:
        before.base, before.size, word.joined = word.base, word.size, True  # a dropped capital
    size = max(before.size, word.size)
    if gap < 0 and _RIGHT_TO_LEFT.search(before.text + word.text):
        gap = max(before.left - word.right, 0)
    return -size < gap < _widest_space(before, word) * size and _level(before, word)


def _widest_space(before: Word, word: Word) -> float:
    """Columns of figures may stand closer than any others, and two must not read as one."""
    ends = before.text[-1].isdigit() or before.text[-1] in ")—"
    return 0.45 if ends and not word.tied and (word.text[0].isdigit() or word.text[0] in "($") else GAP


def _level(one: Word | Phrase, other: Word | Phrase) -> bool:
    """Whether two are on one line, counting what is raised or lowered."""
    small, large = sorted((one.size, other.size))
    return abs(one.base - other.base) <= (0.6 * large if large / 2.2 < small < 0.9 * large else 0.45 * small)


def lines(found: Iterable[Phrase]) -> list[Line]:
    """From top to bottom, each from left to right."""
    grouped: list[Line] = []
    for phrase in sorted(found, key=lambda phrase: phrase.base):
        if grouped and phrase.base - grouped[-1][-1].base < 0.1 * phrase.size:
            grouped[-1].append(phrase)
        else:
            grouped.append([phrase])
    # The nearest are joined first, so that a line of another block cannot come between a label and its value.
    mains = [max(line, key=lambda phrase: phrase.size) for line in grouped]
    owners = list(range(len(grouped)))
    for at in sorted(range(1, len(grouped)), key=lambda at: mains[at].base - mains[at - 1].base):
        upper = at - 1
        while owners[upper] != upper:
            upper = owners[upper]
        if _level(mains[upper], mains[at]) and not _collide(grouped[upper], grouped[at]):
            grouped[upper] += grouped[at]
            grouped[at], owners[at] = [], upper
            mains[upper] = max(mains[upper], mains[at], key=lambda phrase: phrase.size)
    return [sorted(line, key=lambda phrase: phrase.left) for line in grouped if line]


def _collide(one: Line, other: Line) -> bool:
    """Whether any two stand over each other, so that one line cannot hold both."""
    pairs = ((a, b) for a in one for b in other if not a.words[0].typed and not b.words[0].typed)
    return any(min(a.right, b.right) - max(a.left, b.left) > 2 * a.size for a, b in pairs)


def step(above: Line, below: Line) -> float:
    """How far one line is below another, as a multiple of the type size."""
    return (below[0].base - above[0].base) / max(above[-1].size, below[-1].size)


def length(phrases: Iterable[Phrase]) -> float:
    """In words."""
    return sum(phrase.text.count(" ") + 1 + len(CHINESE.findall(phrase.text)) / 2 for phrase in phrases)


def is_lower(text: str) -> bool:
    start = _LETTER.match(text)
    return start is not None and text[start.end() - 1].islower() and not is_item(text)


def is_item(text: str) -> bool:
    return bool(MARKER.fullmatch(text.partition(" ")[0]) or text.startswith("[ ]") or _CHINESE_ITEM.match(text))


def cells(line: Line) -> Line:
    """The line with its phrases joined, except across the gaps that could part a table's columns."""
    joined = [line[0]]
    for phrase in line[1:]:
        before = joined[-1]
        gap = (phrase.left - before.right) / max(before.size, phrase.size)
        typed = before.words[-1].typed, phrase.words[0].typed
        if (
            (gap < _widest_space(before.words[-1], phrase.words[0]) and not any(typed))
            or (before.text in ("[x]", "[ ]") and not typed[1] and gap < 2.5)
            or (before.text in _CURRENCIES and re.match(r"[-–—(\d]", phrase.text))  # at the far side of its cell
            or (phrase.text in ("%", ")", ")%") and before.text[-1] in "0123456789)—" and gap < 3)
            or (before.text.endswith("/s/") and gap < 4)  # a signature
        ):
            joined[-1] = _joined(before, phrase)
        else:
            joined.append(phrase)
    marked = len(joined) > 1 and all(
        MARKER.fullmatch(p.text) or (p.bold and p.text.isdecimal() and len(p.text) < 4) for p in joined[:-1]
    )
    if marked and re.search(r"[^\W\d]{2}", joined[-1].text):
        return [Phrase([word for phrase in joined for word in phrase.words])]
    return joined


def _joined(before: Phrase, phrase: Phrase) -> Phrase:
    phrase.words[0].joined = None
    words = before.words + phrase.words
    overprints = any(phrase.left < word.centre[0] < phrase.right for word in before.words)
    if phrase.left < before.right - before.size and not overprints:  # drawn later, into a gap that was left for it
        words.sort(key=lambda word: word.left)
    return Phrase(words)


def spelled(before: Word | None, word: Word, after: Word | None) -> tuple[str, str]:
    """The space, if any, that parts a word from the one before it on its line, and the word's text."""
    text = word.text
    if before is None:
        raised = after is not None and after.size > word.size and _is_raised(word, after)
        return "", f"^{text}" if raised else text
    if word.tied:
        return " ", text
    gap = max(word.left - before.right, before.left - word.right) / max(before.size, word.size)
    if (before.text in _CURRENCIES and text[0] in "(0123456789") or text in ("%", ")", ")%"):
        return "", text
    if word.typed or before.typed:
        return "" if text[0] in ",.;" else " ", text
    if _is_raised(word, before):  # or a price of 840 with a footnote would read 8401
        return "" if gap < 0.2 else " ", f"^{text}"
    if text[0].isdigit() and before.text[-1].isdigit() and gap < 0.2 and abs(word.base - before.base) > word.size / 6:
        return "_" if word.size < before.size else " ", text
    if text[0].isupper() and re.fullmatch(r"\d+\.|\(\w+\)", before.text):  # a clause's number that fills its indent
        return " ", text
    touches = gap < 0.12 if word.joined is None else word.joined and gap < GAP
    return "" if touches else " ", text


def _is_raised(word: Word, beside: Word) -> bool:
    return (
        0.15 * beside.size < beside.base - word.base < 0.8 * beside.size
        and word.size <= beside.size
        and (word.size < 0.9 * beside.size or (word.text[0].isdigit() and word.left - beside.right < word.size / 8))
        and not RAISED_AS_USUAL.fullmatch(word.text)
    )
