"""What a fork changes: a step's value, question or model, at one place or in every turn of its loops."""

import re
from collections.abc import Mapping

from axon_nb.storage.rows import NodeRow

Overrides = Mapping[str, Mapping[str, str]]

EVERY = "*"
_SOURCES = re.compile(r"\[.*\](~\d+)?$")


def pattern(node: NodeRow, above: str, parent_slot: str) -> str:
    """Its slot without loop elements and sources, given its parent's pattern and slot."""
    own = node.slot.removeprefix(f"{parent_slot}/")
    own = EVERY if node.kind == "turn" else _SOURCES.sub("", own)
    return f"{above or EVERY}/{own}"


def override_at(overrides: Overrides, slot: str, pattern: str) -> Mapping[str, str]:
    return overrides.get(slot) or overrides.get(pattern) or {}
