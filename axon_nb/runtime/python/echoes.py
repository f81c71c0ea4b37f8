"""Text that may have been made from a result: it repeats a phrase or a number of one, in any case."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from axon_nb.values import codec

RUN = 4  # words in a row; fewer count only where they are a whole phrase of the result
RECENT = 500  # texts and numbers
LONGEST = 20_000  # characters that are compared

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_BREAK = re.compile(r"[\n;|，。；、]|[.,:?!](?!\w)")


def _runs(words: list[str], length: int) -> Iterator[str]:
    return (" ".join(words[at : at + length]) for at in range(len(words) - length + 1))


@lru_cache(maxsize=RECENT)
def _phrases(text: str) -> frozenset[str]:
    phrases = (_WORD.findall(phrase) for phrase in _BREAK.split(text[:LONGEST].casefold()))
    return frozenset(run for words in phrases for run in _runs(words, min(len(words), RUN)) if len(run) > 2)


class Echoes:
    def __init__(self) -> None:
        self._results: dict[str, str] = {}  # a text -> the latest judgment that held it
        self._users: set[str] = set()  # what the user wrote first, and a result merely repeats

    def note(self, judgment: str, value: Any) -> None:
        for leaf in codec.leaves(value)[:RECENT]:
            if isinstance(leaf, str) or (type(leaf) in (int, float) and abs(leaf) < 1e12):
                text = leaf if isinstance(leaf, str) else f"{leaf:.12g}"
                self._results.pop(text, None)
                self._results[text] = judgment

    def of(self, text: str) -> list[str]:
        """The judgments that it echoes."""
        words = _WORD.findall(text[:LONGEST].casefold())
        runs = {run for length in range(1, RUN + 1) for run in _runs(words, length)} - self._users
        recent = list(islice(reversed(self._results.items()), RECENT)) if runs else []
        found = [judgment for result, judgment in recent if not runs.isdisjoint(_phrases(result))]
        if not found and len(self._users) < 100_000:
            self._users |= runs
        return found
