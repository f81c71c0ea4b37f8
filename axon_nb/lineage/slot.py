"""A node's place in its run, such as `Vet/for doc/acme/quote/price[acme/quote]~2`. No other file takes one apart."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

PLAIN = "#"  # starts the digest that stands for a plain value
_OFFSET = re.compile(r":(\d+)(~\d+)?$")
_REPEAT = re.compile(r"~\d+$")
_CALL = re.compile(r"([^\[]*)\[(.*)\](~\d+)?", re.DOTALL)
_GIVEN = re.compile(r"\[([^\]]*)\]")


class Part(NamedTuple):
    """A step, a call with what it was given, or a turn, whose text names its element."""

    text: str
    turn: bool = False

    @property
    def name(self) -> str:
        """Without what a call was given."""
        call = None if self.turn else _CALL.fullmatch(self.text)
        return call[1] if call else self.text

    @property
    def given(self) -> str:
        """The sources of a call, or the digest of its plain arguments."""
        call = None if self.turn else _CALL.fullmatch(self.text)
        return call[2] if call else ""


class Slot(tuple[Part, ...]):
    """Its text is part of a judgment's id, and so of what a store holds."""

    @staticmethod
    def of(text: str, sources: Container[str] = ()) -> Slot:
        """A source's name may hold a slash, so only `sources` can tell where a turn over one ends."""
        pieces, at = text.split("/"), 0
        parts: list[Part] = []
        while at < len(pieces):
            turn = bool(parts) and not parts[-1].turn and parts[-1].text.startswith("for ")
            end = _end_of_turn(pieces, at, sources) if turn else _end_of_call(pieces, at)
            parts.append(Part("/".join(pieces[at:end]), turn))
            at = end
        return Slot(parts)

    def __str__(self) -> str:
        return "/".join(part.text for part in self)

    @property
    def below_root(self) -> str:
        return str(Slot(self[1:]))

    @property
    def turns(self) -> list[str]:
        """The elements of the loops that it is in, outermost first."""
        return [part.text for part in self if part.turn]

    @property
    def given(self) -> list[str]:
        """What the calls on the way were given. Stored verdicts hold this, so a name with a comma stays cut."""
        return list(dict.fromkeys(key for keys in _GIVEN.findall(str(self)) for key in keys.split(",")))

    @property
    def sources(self) -> list[str]:
        """The turns over evidence, and then the evidence of the innermost call."""
        named = [turn for turn in self.turns if not turn.startswith(PLAIN)]
        called = [part.given for part in self if part.given][-1:]
        return named + [key for key in called if not key.startswith(PLAIN) and not any(key in turn for turn in named)]

    def with_turns(self, renamed: Mapping[str, str]) -> Slot:
        return Slot(Part(renamed.get(part.text, part.text), True) if part.turn else part for part in self)


def child(parent: str | None, label: str, repeat: int = 1) -> str:
    slot = f"{parent}/{label}" if parent else label
    return slot if repeat == 1 else f"{slot}~{repeat}"


def own_part(slot: str, parent: str) -> Part:
    return Part(slot.removeprefix(f"{parent}/"))


def without_repeat(text: str) -> str:
    return _REPEAT.sub("", text)


def element(key: str, sources: Container[str]) -> tuple[str, int | None]:
    """A turn's or a call's key as a source's name, with the offset if it names a passage."""
    offset = None if key in sources else _OFFSET.search(key)
    return (key[: offset.start()], int(offset[1])) if offset else (key, None)


def _end_of_turn(pieces: list[str], at: int, sources: Container[str]) -> int:
    for end in range(len(pieces), at + 1, -1):
        if element(without_repeat("/".join(pieces[at:end])), sources)[0] in sources:
            return end
    return at + 1


def _end_of_call(pieces: list[str], at: int) -> int:
    depth = 0
    for end in range(at, len(pieces)):
        depth += pieces[end].count("[") - pieces[end].count("]")
        if depth <= 0:
            return end + 1
    return at + 1
