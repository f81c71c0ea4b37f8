"""Whether a text is in the reader's one language."""

from functools import cache
from typing import Any

from axon_nb.models.reader.english import words_of

# Words that are common in English, and in no other language.
_ENGLISH = frozenset("the and with that this shall which what how who when where does from are were been its".split())  # noqa: SIM905
_FEW = 4  # words; a name or a table's cell says nothing of its language
_LEAD = 15  # how far another language must score above English


def is_english(text: str) -> bool:
    """Without good evidence of another language, it is."""
    letters = [char for char in text if char.isalpha()]
    if sum(char > "\u024f" for char in letters) > len(letters) * 0.3:  # beyond the Latin alphabets
        return False
    words = words_of(text)
    if sum(word in _ENGLISH for word in words) * 15 >= len(words):
        return True
    if len(words) < _FEW or not any(word.islower() for word in text.split()):  # names are in every language
        return True
    scores = dict(_identifier().rank(text.lower()))
    return bool(max(scores.values()) - scores["en"] < _LEAD)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
