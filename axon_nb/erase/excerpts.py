"""Recognising a source's wording in text that the lineage does not connect to it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from axon_nb.records import Evidence, text_of

# These count letters and digits only.
PIECE = 32  # with a piece at every eighth place, any 39 in a row are found
SHORTEST = 16  # a passage shorter than a piece is looked for whole, down to this length
_STRIDE = 4  # a text is probed at every fourth place
_PROBE = SHORTEST - _STRIDE + 1

_NOISE = re.compile(r"\\+(?:[nrtbf]|u[0-9a-fA-F]{4})|[\W_]+?")  # JSON's escapes, spaces and punctuation


def _plain(text: str) -> str:
    return _NOISE.sub("", text).casefold()


class Excerpts:
    """The pieces of some sources, to be found whatever the case, spacing and punctuation around them."""

    def __init__(self, sources: Sequence[Evidence]) -> None:
        self._pieces: set[str] = set()
        for source in sources:
            whole = _plain(text_of(source))
            self._pieces.update(whole[at : at + PIECE] for at in range(0, len(whole) - PIECE + 1, 8))
            passages = (_plain(text_of(passage)) for passage in source.passages)
            self._pieces.update(text[:PIECE] for text in (whole, *passages) if len(text) >= SHORTEST)
        self._probes: dict[str, list[tuple[str, int]]] = {}
        for piece in self._pieces:
            for offset in range(_STRIDE):
                self._probes.setdefault(piece[offset : offset + _PROBE], []).append((piece, offset))

    def _found(self, text: str) -> Iterator[str]:
        plain, probes = _plain(text), self._probes
        for at in range(0, len(plain) - _PROBE + 1, _STRIDE):
            for piece, offset in probes.get(plain[at : at + _PROBE], ()):
                if at >= offset and piece in self._pieces and plain.startswith(piece, at - offset):
                    yield piece

    def occur_in(self, *texts: str | None) -> bool:
        return any(text and len(text) >= SHORTEST and next(self._found(text), None) for text in texts)

    def share_with(self, others: Iterable[tuple[str, str]]) -> list[str]:
        """Stop looking for what also stands in these named texts. Returns the names of those that had some."""
        shared = [(name, set(self._found(text))) for name, text in others]
        self._pieces.difference_update(*(pieces for _, pieces in shared))
        return list(dict.fromkeys(name for name, pieces in shared if pieces))
