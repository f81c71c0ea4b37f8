"""A judgment's id, and what makes a judgment that is made again the same one."""

from collections.abc import Iterable

from axon_nb.records import CITING, Edge, Kind, digest
from axon_nb.storage.rows import Cite, JudgmentRow
from axon_nb.values.traced import CITED, RANGE, SHOWN, VIA


def identify(slot: str, question: str, kind: str, value: str, edges: Iterable[Edge], cites: Iterable[Cite]) -> str:
    """A judgment's id. It leaves out what may differ when the same judgment is made again."""
    grounds = set()
    for on, role, version in edges:
        if role != VIA:
            grounds.add(f"{on} {SHOWN if role == CITED else role} {0 if role == RANGE else version}")
    parts = [slot, question, kind, value, *sorted(grounds)]
    if cites and kind in CITING:
        parts += [str(cite[:4]) for cite in cites if cite.how != "inherited"]
    return digest("\0".join(parts))


def likeness(row: JudgmentRow, value: str, *, searched: bool = True) -> str:
    """By this, a judgment that was moved on to a source's next version is known when it is made again.

    A computed judgment's question is left out, because it spells out versions and its edges say as much.
    """
    question = row.outcome if row.kind == Kind.COMPUTED else row.question
    edges = row.edges if searched else [edge for edge in row.edges if edge.role != RANGE]
    return identify(row.slot, question, row.kind, value, edges, row.citations)
