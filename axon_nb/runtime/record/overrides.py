"""What a fork changes: a step's value, question or model, at one place or in every turn of its loops."""

from collections.abc import Mapping

from axon_nb.lineage.slot import own_part
from axon_nb.storage.rows import NodeRow

Overrides = Mapping[str, Mapping[str, str]]

EVERY = "*"


def pattern(node: NodeRow, above: str, parent_slot: str) -> str:
    """Its slot without loop elements and sources, given its parent's pattern and slot."""
    own = EVERY if node.kind == "turn" else own_part(node.slot, parent_slot).name
    return f"{above or EVERY}/{own}"


def override_at(overrides: Overrides, slot: str, pattern: str) -> Mapping[str, str]:
    return overrides.get(slot) or overrides.get(pattern) or {}
