"""Finding a quotation in a text. It may differ in how it is set, and never in what it says."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from axon_nb.records import Passage, text_of

Span = tuple[int, int]

_LONGEST_GAP = 600  # characters that an ellipsis may stand for
_MOST_GAPS = 5_000  # that are weighed for one quotation, whose pieces may each occur all over a text

_ALIKE = {"'": "‘’‚ʼ", '"': "“”„«»", "-": "‐‑‒–—−", "": "\u200b\u200c\u200d\u2060\ufeff"}
_PLAIN = str.maketrans({mark: plain for plain, marks in _ALIKE.items() for mark in marks})
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff]")  # scripts that wrap anywhere
_ELLIPSIS = re.compile(r"\s*(?:\[ ?\.\.\. ?\]|\( ?\.\.\. ?\)|\.(?: ?\.){2,})\s*")
_BREAK = r"(?:\xad\s*|-[^\S\n]*\n\s*)?"  # inside a word
_SPACE = r"(?:\*\*)?\s+(?:~~[^~]*~~\s+|>\s+)*(?:\*\*)?"  # what is struck out is no part of the sentence
_NOTE = r"(?:\^\w{1,3})?"
_NEGATION = re.compile(
    r"(?i)\b(?:not|no|non|never|neither|nor|none|nothing|nobody|cannot|without|unless|except|excluding"
    r"|nunca|jama\u0301s|ni|sin|salvo|excepto|ningu\u0301?n[oa]?|nicht|kein\w*|ohne|ne|pas|sans)\b|n't|[不没未无非勿否禁]"
)
_NO_NEGATION = re.compile(r"(?i)\b(?:not limited to|without limitation)\b")
_NUMERALS = "零一二两三四五六七八九十百千万亿"
_SCALE = r"hundred|thousand|million|billion|bn|mil|millones"
_NUMBER_WORD = (
    r"one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    rf"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|{_SCALE}"
)
_NUMBER = re.compile(rf"(?i)\d|\b(?:{_NUMBER_WORD})\b|[{_NUMERALS}]")
# Each matches at a place that is inside a word or a number, where no quotation may start or end.
_LETTER = "[A-Za-z\u00df-\u036f\u0370-\u052f]"
_INSIDE = re.compile(
    rf"(?<={_LETTER})(?:{_BREAK}{_LETTER}|['’]t\b)|(?<=\xad){_LETTER}|(?<={_LETTER}-\n){_LETTER}"
    r"|(?<=\d)(?:\d|[.,](?!00?\b)\d|'\d|[kKmM]\b)|(?<=\d[.,'])\d"
    rf"|(?<=[\d{_NUMERALS}])[{_NUMERALS}]|(?i:(?<=\bnon-)\w|(?<=ty)-(?:{_NUMBER_WORD})\b|(?<=ty-)(?:{_NUMBER_WORD})\b)"
    rf"|(?<=\d)(?i: (?:{_SCALE})\b)|(?<=[\s(][-−])[$€£]?\d|(?<=\b\d) \d{{3}}\b|(?<=\b\d )\d{{3}}\b"
)
_STOPS = tuple(".!?;。！？")


class _Folded:
    """A text with its ligatures, accents and typographic marks in plain form, and the way back to its offsets."""

    def __init__(self, text: str) -> None:
        self._marks = [(0, 0)]  # an offset in the folded text, and the same place in the original
        self.text = re.sub(r"[^\x00-\x7f]", self._fold, text)

    def _fold(self, found: re.Match[str]) -> str:
        char = found[0]
        # A raised digit stays, or 840¹ would be 8401.
        plain = char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKD", char).translate(_PLAIN)
        if len(plain) != 1:
            folded, original = self._marks[-1]
            self._marks.append((folded + found.start() - original + len(plain), found.end()))
        return plain

    def offset(self, at: int) -> int:
        folded, original = self._marks[bisect_right(self._marks, (at, float("inf"))) - 1]
        return original + at - folded


def find(quotation: str, shown: Sequence[Passage]) -> Passage | None:
    """The first place that has these very words, or else the first that says the same."""
    if not quotation.strip():
        return None
    verbatim = re.compile(re.escape(quotation))
    for passage in shown:
        for start, end in _matches(verbatim, text_of(passage), 0, len(text_of(passage))):
            return Passage(passage.evidence, passage.start + start, passage.start + end)
    parts = _ELLIPSIS.split(_Folded(quotation).text.strip().strip("\"'"))
    pieces = [re.compile(_pattern(words), re.IGNORECASE) for part in parts if (words := part.strip(". \n。"))]
    for passage in shown if pieces else ():
        folded = _Folded(text_of(passage))
        for start, end in _spans(pieces, folded.text):
            # An ellipsis at either end must not hide the "not" that stands right there.
            before = "" if parts[0] else " ".join(_sentence(folded.text[max(start - 40, 0) : start], -1).split()[-2:])
            after = "" if parts[-1] else " ".join(_sentence(folded.text[end : end + 40], 0).split()[:1])
            if not _negates(f"{before} {after}"):
                first, last = (passage.start + min(folded.offset(at), len(text_of(passage))) for at in (start, end))
                return Passage(passage.evidence, first, last)
    return None


def _sentence(text: str, which: int) -> str:
    return re.split(r"[.!?;。]", text)[which]


def _pattern(words: str) -> str:
    """A hyphen at the end of a line, in the quotation or in the text, may or may not be the word's own."""
    tokens = re.findall(r"(?<=[^\W\d])(?:-\s+|\xad\s*)(?=[^\W\d])|\s+|.", words.replace("**", ""), re.DOTALL)
    parts = []
    for at, token in enumerate(tokens):
        before, after = tokens[at - 1] if at else "", tokens[at + 1] if at + 1 < len(tokens) else ""
        if token.isspace():
            parts.append(r"\s*" if _UNSPACED.search(before + after) else ("" if before.isdigit() else _NOTE) + _SPACE)
        elif len(token) > 1 or token == "\xad":
            parts.append(r"(?:[-\xad]\s*)?")
        else:
            parts.append(re.escape(token))
            if not after or after.isspace():
                continue
            if _UNSPACED.search(token + after) or token == "-" or (not token.isalnum() and not after.isalnum()):
                parts.append(r"\s*")
            elif token.isalpha() and after.isalpha():
                parts.append(_BREAK)
            elif not after.isalnum() and not token.isdigit():
                parts.append(_NOTE + r"(?:\*\*)?")
            elif not token.isalnum() and after.isalpha():  # a line may end after any mark
                parts.append(r"\n?")
    return "".join(parts)


def _matches(piece: re.Pattern[str], text: str, start: int, last_start: int) -> Iterator[Span]:
    limit = last_start + len(piece.pattern) + _LONGEST_GAP
    while (found := piece.search(text, start, limit)) and found.start() <= last_start:
        if not _INSIDE.match(text, found.start()) and not _INSIDE.match(text, found.end()):
            yield found.span()
        start = found.start() + 1


def _spans(pieces: list[re.Pattern[str]], text: str) -> Iterator[Span]:
    """Where the pieces follow each other, with nothing that matters left out between them."""
    if not all(piece.search(text) for piece in pieces[1:]):
        return
    weighed = 0
    for start, end in _matches(pieces[0], text, 0, len(text)):
        ends = {end}
        for piece in pieces[1:]:
            gaps = [
                (reached, *span) for reached in ends for span in _matches(piece, text, reached, reached + _LONGEST_GAP)
            ]
            weighed += len(gaps)
            if weighed > _MOST_GAPS:
                return
            ends = {
                stop
                for reached, resumed, stop in gaps
                if _may_omit(text[start:reached], text[reached:resumed], text[resumed:stop])
            }
        if ends:
            yield start, min(ends)


def _negates(text: str) -> bool:
    return bool(_NEGATION.search(_NO_NEGATION.sub("", " ".join(text.split()))))


def _may_omit(before: str, gap: str, after: str) -> bool:
    bare = gap.strip()
    if _negates(gap):
        return False
    if re.search(r"[.!?]\s+[A-Z]|[。\n]\n|。|[;|]", before[-1:] + gap + after[:1]):
        # Whole sentences may be skipped. Halves of two may not be joined into one.
        edges = before[-1:] + bare
        return (edges.startswith(_STOPS) or bare.startswith(_STOPS)) and edges.rstrip("\"')").endswith(_STOPS)
    aside = (before[-1] in ",(" or bare.startswith((",", "("))) and (bare.endswith((",", ")")) or after[0] in ",)")
    if not _NUMBER.search(gap) or (aside and not _NUMBER.search(bare.strip(",( ")[:1])):
        return True
    # With a number left out, another could take its place: "The fee is [840, and the deposit] 12".
    return not _NUMBER.search(after) and not _NUMBER.search(before.split()[-1])
