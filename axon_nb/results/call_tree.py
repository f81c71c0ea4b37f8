"""A run's call tree, as text."""

from collections.abc import Callable, Iterator, Sequence
from html import escape

from axon_nb.display import PLAIN, plural
from axon_nb.lineage.graph import is_junction
from axon_nb.records import Outcome, shorten
from axon_nb.storage.rows import NodeRow

MARKS = {"completed": "✓", "insufficient": "∅", "undetermined": "?", "error": "✗", "cancelled": "⊘", "running": "…"}
SHOWN = 400  # lines


class Tree(str):
    """The lines of the tree. After them stands the error of the node that failed, if one did."""

    __slots__ = ()

    def __new__(
        cls, nodes: Sequence[NodeRow], summarise: Callable[[str], str], given: Callable[[NodeRow], list[str]]
    ) -> "Tree":
        failed = next((n for n in reversed(nodes) if n.detail.get("failed_here") and nodes[0].status == "error"), None)
        lines: list[str] = []
        for node, prefix in _in_order(nodes):
            if len(lines) < SHOWN or node is failed:
                lines.append(prefix + _line(node, summarise) + ("  ◀ failed here" if node is failed else ""))
        if len(nodes) > len(lines):
            lines.append(f"… and {len(nodes) - len(lines):,} more nodes, which the `nodes` view lists")
        if failed:
            lines += ["", failed.detail.get("traceback", failed.detail["error"]).rstrip()]
            if had := given(failed):
                lines += ["", f"What {failed.name} was given:", *(f"  {line}".rstrip() for line in had)]
        return super().__new__(cls, "\n".join(lines))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre {PLAIN} style="line-height:1.3">{escape(self)}</pre>'


def _in_order(nodes: Sequence[NodeRow]) -> Iterator[tuple[NodeRow, str]]:
    children: dict[str | None, list[NodeRow]] = {}
    for node in nodes[1:]:
        children.setdefault(node.parent, []).append(node)
    stack = [(node, "", "") for node in nodes[:1]]
    while stack:
        node, prefix, indent = stack.pop()
        yield node, prefix
        for n, child in enumerate(reversed(children.get(node.id, []))):
            stack.append((child, indent + ("├─ " if n else "└─ "), indent + ("│  " if n else "   ")))


def title(node: NodeRow) -> str:
    detail = node.detail
    if node.kind == "branch":
        return f"if {detail['condition']}"
    if node.kind == "loop":
        return f"{node.name} in {detail['over']}"
    return f"{node.name} ({detail['applies']})" if "applies" in detail else node.name


def _line(node: NodeRow, summarise: Callable[[str], str]) -> str:
    detail = node.detail
    line = f"{MARKS[node.status]} {shorten(title(node))}"
    if node.judgment and not is_junction(node.judgment):
        line += f" → {summarise(node.judgment)}"
    elif detail.get("taken") is not None:
        line += f" → {str(detail['taken']).lower()}"
    elif node.status != Outcome.COMPLETED:
        line += f" → ({node.status})"
    notes = []
    if detail.get("chosen"):
        notes.append("chosen by the model")
    if node.reused:
        notes.append("reused")
    if retries := len(detail.get("retries", ())) + len(detail.get("failures", ())):
        notes.append(plural(retries, "retry", "retries"))
    if node.ended and (seconds := (node.ended - node.started) / 1e6) >= 0.05:
        notes.append(f"{seconds:.1f} s")
    if detail.get("failed_here"):
        notes.append(shorten(detail["error"]))
    elif node.status != Outcome.COMPLETED and detail.get("note"):
        notes.append(shorten(detail["note"]))
    return line + (f"  [{', '.join(notes)}]" if notes else "")
