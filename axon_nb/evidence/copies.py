"""Sources that say the same as another: copies of what is withdrawn stay out, and the others are pointed out."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from axon_nb.lineage.state import State
from axon_nb.records import digest, text_of
from axon_nb.storage.ledger import Ledger

_PROBES = 30  # passages that are looked for in each other source
_WORD = re.compile(r"[^\W_]+")
_HYPHEN = re.compile(r"(?<=[^\W\d_])-\s*(?=[^\W\d_])")  # at the end of a PDF's line, it may be the word's own or not
_wordings: dict[str, str] = {}  # by the id of a text
_withdrawn_words: WeakKeyDictionary[State, dict[str, str]] = WeakKeyDictionary()  # a purge makes a new state
_MOST = 0.8  # of the probes' characters
_PHRASE = 3  # words
_FEWEST_PHRASES = 8  # a line may turn up in any text
# For a withdrawn text: its phrases that no standing source has, and the ids of the texts that were looked through.
_phrases_left: WeakKeyDictionary[State, dict[object, tuple[set[str], set[str]]]] = WeakKeyDictionary()


class Copy(NamedTuple):
    name: str
    of: str
    exact: bool

    def __str__(self) -> str:
        likeness = "is a copy of" if self.exact else "holds most of the text of"
        return f"{self.name!r} {likeness} {self.of!r}, and still stands: {withdrawal(self.name)}"


def withdrawal(name: str) -> str:
    return f"`%axon withdraw {shlex.quote(name)}`"


def _restoration(name: str) -> str:
    return f"To use it all the same: `%axon restore {shlex.quote(name)}`"


def words(text: str) -> str:
    """What stays of a text when it is saved again, or in another format."""
    return " ".join(_WORD.findall(_HYPHEN.sub("", text.casefold()))) or text


def wording(ledger: Ledger, name: str, version: int | None = None) -> str:
    """A digest of a version's words."""
    id = ledger.sources[name, version or ledger.state.versions[name]].text
    if id not in _wordings:
        _wordings[id] = digest(words(text_of(ledger.evidence(name, version))))
    return _wordings[id]


def is_purged(ledger: Ledger, name: str) -> bool:
    return _text_id(ledger, name) == digest("")


def purged_as(ledger: Ledger, *digests: str | None) -> str | None:
    """The purged source whose bytes, words or path had one of these digests."""
    names = (ledger.state.purged.get(found or "") for found in digests)
    return next((name for name in names if name and is_purged(ledger, name)), None)


def holds_withdrawn(ledger: Ledger, flat: str, name: str) -> bool:
    """Whether these words hold all of that source, and it is withdrawn. A line or two may turn up in any long text."""
    if name not in ledger.state.withdrawn:
        return False
    known, id = _withdrawn_words.setdefault(ledger.state, {}), _text_id(ledger, name)
    own = known[id] = known.get(id) or words(ledger.text(id))
    return len(own) >= max(20, min(200, len(flat) // 4)) and f" {own} " in f" {flat} "


def reworded(ledger: Ledger, flat: str, lost: Collection[str]) -> str | None:
    """The withdrawn source, among those whose files have gone, that these words are an amended form of.

    They have half of its own phrases. A phrase that a standing source has too, as from a template, says nothing.
    """
    state = ledger.state
    fallen = [name for name in lost if name in state.withdrawn and not is_purged(ledger, name)]
    present = _phrases(flat) if fallen else set()
    for name in fallen:
        own = _phrases(words(ledger.text(_text_id(ledger, name))))
        if len(own & present) < _FEWEST_PHRASES:
            continue
        own = _own_phrases(ledger, name, own)
        if len(own & present) >= max(_FEWEST_PHRASES, len(own) / 2):
            return name
    return None


def _phrases(flat: str) -> set[str]:
    split = flat.split()
    return {" ".join(split[at : at + _PHRASE]) for at in range(len(split) - _PHRASE + 1)}


def _own_phrases(ledger: Ledger, name: str, phrases: set[str]) -> set[str]:
    """Kept while nothing is withdrawn or restored, so that loading many files reads each source once."""
    state = ledger.state
    known, key = _phrases_left.setdefault(state, {}), (_text_id(ledger, name), frozenset(state.withdrawn))
    own, compared = known.setdefault(key, (phrases, set()))
    others = {_text_id(ledger, other) for other in state.versions if other not in state.withdrawn} - compared
    for text in ledger.texts(sorted(others - {key[0]})):
        own -= _phrases(words(text))
    compared |= others
    return own


def withdrawn_original(ledger: Ledger, name: str, text: str, *, or_more: bool) -> str | None:
    """The withdrawn source that this text, as the next version of `name`, would bring back.

    With `or_more`, also one that it holds among other words, as a copy with a stamp or a covering note does.
    """
    state = ledger.state
    originals = [other for other in state.withdrawn if other != name and other not in state.copy_of]
    if not originals:
        return None
    flat = words(text)
    found = digest(flat)
    stands = name in state.versions and name not in state.withdrawn
    before = words(ledger.text(_text_id(ledger, name))) if stands else ""

    def first_had(source: str) -> int | None:
        versions = range(1, state.versions.get(source, 0) + 1)
        return next((ledger.sources[source, v].time for v in versions if wording(ledger, source, v) == found), None)

    for other in originals:
        # Who withdraws one of two copies means the other to stand.
        if first_had(other) and not 0 < (first_had(name) or 0) < state.withdrawn_at[other]:
            return other
        if or_more and holds_withdrawn(ledger, flat, other) and not holds_withdrawn(ledger, before, other):
            return other
    return None


def twins(ledger: Ledger, names: Sequence[str]) -> Iterator[str]:
    """A message for each of these sources that is withdrawn, or whose text an earlier one has too."""
    first: dict[str, str] = {}
    own = set(names)
    # Of two that come together, "quote (1)" is the copy.
    ordered = sorted(ledger.state.versions, key=lambda name: (name in own, len(name.rpartition("/")[2]))) if own else []
    for name in ordered:
        original = first.setdefault(_text_id(ledger, name), name)
        shown = ledger.state.names.shown
        if name in own and (cause := ledger.state.copy_of.get(name)):
            yield (
                f"{shown(name)!r} is a copy of {shown(cause)!r}, which is withdrawn, so it is withdrawn too. "
                + _restoration(shown(name))
            )
        elif name in own and name in ledger.state.withdrawn:
            yield f"{shown(name)!r} has a new version, and stays withdrawn. {_restoration(shown(name))}"
        elif original != name and name in own and ledger.state.withdrawn.keys().isdisjoint((name, original)):
            yield f"{shown(name)!r} is a copy of {shown(original)!r}. Withdrawing one leaves the other standing."


def standing_copies(ledger: Ledger, names: Sequence[str]) -> list[Copy]:
    """The other sources, not withdrawn, that hold all or most of one of these."""
    others = [name for name in ledger.state.versions if name not in names and name not in ledger.state.withdrawn]
    probes = {name: _probes(ledger, name) for name in names if _text_id(ledger, name) != digest("")}
    found = []
    ids = [_text_id(ledger, name) for name in others] if probes else []
    for other, id, text in zip(others, ids, ledger.texts(ids), strict=False):
        flat = " ".join(text.split())
        for name, own in probes.items():
            if id == _text_id(ledger, name) or _holds_most(flat, own):
                shown = ledger.state.names.shown
                found.append(Copy(shown(other), shown(name), id == _text_id(ledger, name)))
                break
    return found


def _text_id(ledger: Ledger, name: str) -> str:
    return ledger.sources[name, ledger.state.versions[name]].text


def _probes(ledger: Ledger, name: str) -> list[str]:
    passages = ledger.evidence(name).passages
    return [" ".join(text_of(passage).lstrip("# ").split()) for passage in passages[:: len(passages) // _PROBES + 1]]


def _holds_most(text: str, probes: list[str]) -> bool:
    size = sum(map(len, probes))
    allowed = (1 - _MOST) * size
    for probe in probes:
        if probe not in text:
            allowed -= len(probe)
            if allowed < 0:
                return False
    return size >= 20  # a word or two may turn up anywhere
