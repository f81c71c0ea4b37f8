"""Whether the hyphen at the end of a line belongs to the word, or only breaks it."""

import re
from itertools import pairwise

from axon_nb.evidence.formats.pdf.parts import Word

_PUNCTUATION = "\"'“”‘’()[].,;:!?"
# Halves that usually keep their hyphen.
_FIRST = re.compile(
    r"non|self|anti|semi|quasi|well|ill|cross|half|full|long|short|high|low|one|two|three|four|five|first|second"
    r"|third|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|[a-z]"
)
_SECOND = re.compile(r"free|based|party|term|time|year|month|day|owned|related|specific|wide|up|out|off|in|how")


class Hyphens:
    """Judges by how the same document spells its words."""

    def __init__(self, words: list[Word]) -> None:
        broken = [(a, b) for a, b in pairwise(words) if a.text[-1] in "-‐" and abs(a.base - b.base) > a.size / 2]
        halves = {id(word) for pair in broken for word in pair}
        self._known = {_bare(text) for text in {word.text for word in words if id(word) not in halves}}
        verdicts = [self._as_spelled(_bare(a.text[:-1]), _bare(b.text)) for a, b in broken]
        # Word and browsers break no words unless told to, so there every hyphen is the author's.
        self._breaks_words = True in verdicts or verdicts.count(False) < 2
        self._typed = {hyphen for hyphen in "-‐" if any(hyphen in word for word in self._known)}

    def only_breaks(self, ending: str, second: str) -> bool:
        """`ending` ends a line with a hyphen, and `second` starts the next."""
        first = ending[:-1]
        if not (first[-1:].isalpha() and second[0].isalpha()):
            return False
        if ending[-1] == "‐" and "‐" not in self._typed:  # a browser's own
            return True
        capital = second[0].isupper() and not first.isupper()
        first, second = _bare(first), _bare(second)
        if (verdict := self._as_spelled(first, second)) is not None:
            return verdict
        if capital or "-" in first + second or _FIRST.fullmatch(first) or _SECOND.fullmatch(second):
            return False
        return self._breaks_words and not all(len(half) > 3 and half in self._known for half in (first, second))

    def _as_spelled(self, first: str, second: str) -> bool | None:
        if f"{first}-{second}" in self._known:
            return False
        return True if first + second in self._known else None


def _bare(text: str) -> str:
    return text.strip(_PUNCTUATION).lower()
