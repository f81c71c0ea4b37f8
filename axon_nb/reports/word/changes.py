"""What differs between two versions of a page: paragraphs and rows, then sentences, then words."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple, TypeVar

from axon_nb.reports.word.layout import Item, Phrase, Shape, Word

Change = Literal["", "ins", "del"]  # as Word names them
T = TypeVar("T", bound=Hashable)

_ALIKE = 0.4  # of their words; with fewer in common, one is struck and the other inserted whole
_REACH = 20  # paragraphs or sentences, among which a counterpart is looked for


class Tracked(NamedTuple):
    shape: Shape
    change: Change
    cells: list[list[tuple[Change, Word]]]


def untracked(items: Sequence[Item]) -> list[Tracked]:
    return [_whole(item, "") for item in items]


def tracked(old: Sequence[Item], new: Sequence[Item]) -> list[Tracked]:
    """Rejecting every change gives `old`, and accepting every one gives `new`."""
    found = []
    for before, after in _paired(old, new, _item_likeness):
        if before and after:
            cells = [list(_of_cell(a, b)) for a, b in zip(before.cells, after.cells, strict=True)]
            found.append(Tracked(after.shape, "", cells))
        elif before or after:
            found.append(_whole(before, "del") if before else _whole(after, "ins"))  # type: ignore[arg-type]
    return found


def _whole(item: Item, change: Change) -> Tracked:
    return Tracked(item.shape, change, [[(change, word) for phrase in cell for word in phrase] for cell in item.cells])


def _paired(
    old: Sequence[T], new: Sequence[T], likeness: Callable[[T, T], float]
) -> Iterator[tuple[T | None, T | None]]:
    """In order, each with what it became or came from, if anything."""
    for kind, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            yield from zip(old[a:a_end], new[b:b_end], strict=True)
            continue
        for before in old[a:a_end]:
            scores = {at: likeness(before, new[at]) for at in range(b, min(b_end, b + _REACH))}
            best = max(scores, key=scores.__getitem__, default=None)
            if best is None or scores[best] < _ALIKE:
                yield before, None
            else:
                yield from ((None, after) for after in new[b:best])
                yield before, new[best]
                b = best + 1
        yield from ((None, after) for after in new[b:b_end])


def _likeness(old: Phrase, new: Phrase) -> float:
    """The share of the shorter one's words that the other has too."""
    a, b = ({word.text for word in phrase if not word.note and word.text.isalnum()} for phrase in (old, new))
    return len(a & b) / min(len(a), len(b)) if a and b else 0


def _item_likeness(old: Item, new: Item) -> float:
    a, b = (tuple(word for cell in item.cells for phrase in cell for word in phrase) for item in (old, new))
    if old.shape != new.shape:
        return 0
    return 1 if old.shape.style == "head" else _likeness(a, b)


def _of_cell(old: Sequence[Phrase], new: Sequence[Phrase]) -> Iterator[tuple[Change, Word]]:
    # Each sentence takes the space after it along, so that the spaces do not pair with each other.
    a, b = ([sum(cell[at : at + 2], ()) for at in range(0, len(cell), 2)] for cell in (old, new))
    for before, after in _paired(a, b, _likeness):
        yield from _of_sentence(before or (), after or ())


def _of_sentence(old: Phrase, new: Phrase) -> Iterator[tuple[Change, Word]]:
    struck: list[Word] = []
    inserted: list[Word] = []
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for at, (kind, a, a_end, b, b_end) in enumerate(opcodes):
        # A lone space between two changes would cut them into a litter of single words.
        is_gap = 0 < at < len(opcodes) - 1 and all(word.text.isspace() for word in old[a:a_end])
        if kind != "equal" or is_gap:
            struck += old[a:a_end]
            inserted += new[b:b_end]
            continue
        yield from _changed(struck, inserted)
        yield from (("", word) for word in new[b:b_end])
        struck, inserted = [], []
    yield from _changed(struck, inserted)


def _changed(struck: Sequence[Word], inserted: Sequence[Word]) -> Iterator[tuple[Change, Word]]:
    yield from (("del", word) for word in struck)
    yield from (("ins", word) for word in inserted)
