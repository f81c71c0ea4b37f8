"""Sources that say the same as another, so that withdrawing one leaves its sentences standing."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from axon_nb.records import digest, text_of
from axon_nb.storage.ledger import Ledger

_PROBES = 30  # passages that are looked for in each other source
_MOST = 0.8  # of the probes' characters


class Copy(NamedTuple):
    name: str
    of: str
    exact: bool

    def __str__(self) -> str:
        likeness = "is a copy of" if self.exact else "holds most of the text of"
        return f"{self.name!r} {likeness} {self.of!r}, and still stands: {withdrawal(self.name)}"


def withdrawal(name: str) -> str:
    return f"`%axon withdraw {shlex.quote(name)}`"


def twins(ledger: Ledger, names: Sequence[str]) -> Iterator[str]:
    """A message for each of these sources whose text an earlier one has too."""
    first: dict[str, str] = {}
    own = set(names)
    # Of two that come together, "quote (1)" is the copy.
    ordered = sorted(ledger.state.versions, key=lambda name: (name in own, len(name.rpartition("/")[2]))) if own else []
    for name in ordered:
        original = first.setdefault(_text_id(ledger, name), name)
        if original == name or name not in own or name in ledger.state.withdrawn:
            continue
        if original in ledger.state.withdrawn:
            yield f"{name!r} is a copy of {original!r}, which is withdrawn. To withdraw it too: {withdrawal(name)}"
        else:
            yield f"{name!r} is a copy of {original!r}. Withdrawing one leaves the other standing."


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
                found.append(Copy(other, name, id == _text_id(ledger, name)))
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
