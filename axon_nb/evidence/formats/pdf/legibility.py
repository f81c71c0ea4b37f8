"""Telling a text layer that is not the text on the page, as from a font that does not say which letters it draws."""

import re
from collections import Counter

_LATIN_WORD = re.compile(r"[A-Za-z]{3,}")
_LEADERS = re.compile(r"([-_.=*·…])\1+|\s+|\[[x ]\]")
_USUAL_MARKS = frozenset(".,:;()%$€£-–—/'\"“”’•，。、：；（）")
_MISDECODED = re.compile("[ÃÂ][\xa0-\xbf]|â€")  # UTF-8 that was taken for Latin-1


def is_unmapped(text: str) -> bool:
    """Whether so many characters are unknown that nothing can be made of the rest."""
    return text.count("\ufffd") * 4 > len(text) - text.count(" ")


def is_gibberish(text: str) -> bool:
    marks = _LEADERS.sub("", text)
    if len(marks) < 30:
        return False
    counts = Counter(marks).items()
    odd = sum(count for char, count in counts if not char.isalnum() and char not in _USUAL_MARKS and char < "\u0300")
    accented = sum(count for char, count in counts if "\xc0" <= char <= "\u024f")
    if odd + marks.count("\ufffd") * 3 > 0.25 * len(marks) or accented > 0.5 * len(marks):
        return True
    if len(_MISDECODED.findall(text)) > 2:
        return True
    words = set(_LATIN_WORD.findall(text))
    letters = "".join(words).lower()
    if len(letters) < 40 or sum(map(len, _LATIN_WORD.findall(text))) < len(marks) / 2:
        return False
    # These eight make up about 60% of the letters in Europe's languages, and 31% of letters taken at random.
    common = sum(map(letters.count, "etaoinsr")) / len(letters)
    vowels = sum(map(letters.count, "aeiouy")) / len(letters)
    return common < 0.36 or (common < 0.46 and vowels < 0.3)
