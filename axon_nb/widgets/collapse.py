"""Which groups are open, and the rows of the tree that are then in sight."""

from __future__ import annotations

from collections.abc import Mapping

from axon_nb.lineage.graph import is_junction
from axon_nb.lineage.slot import PLAIN, Part, Slot
from axon_nb.records import shorten
from axon_nb.results import call_tree
from axon_nb.results.views import summary_of
from axon_nb.storage.rows import NodeRow
from axon_nb.widgets import protocol
from axon_nb.widgets.outline import VERDICT, Item, Outline

SMALL = 70  # a graph of up to this many cards opens unfolded
FIRST_SIGHT = 40  # a larger one opens with at most about this many
MOST = 1000  # cards; beyond that the layout takes seconds


def cards_unfolded(outline: Outline) -> int:
    """About how many cards it takes to draw everything."""
    if len(outline.judgments) > MOST:
        return len(outline.judgments)
    return sum(1 for item in outline.items.values() if item.judgment or not item.children)


def _cards_added(group: Item) -> int:
    """By opening it. It keeps a card of its own only if it has a judgment."""
    return len(group.children) if group.judgment else len(group.children) - 1


def opened(outline: Outline, choices: Mapping[str, bool], everything: bool | None = None) -> set[Item]:
    """The open groups: as the user chose, else as `everything` says, else level by level while they fit."""
    cards = cards_unfolded(outline)
    if everything is None and cards <= SMALL:
        everything = True
    elif everything and cards > MOST:
        everything = None
    found, level = {outline.root}, outline.root.children
    drawn, fitting = len(level), everything is None
    while level := [item for item in level if item.children]:
        more = sum(map(_cards_added, level))
        lone = drawn == 1  # one folded card would say nothing
        fitting = fitting and drawn + more <= FIRST_SIGHT
        default = bool(everything) or fitting or lone
        level = [item for item in level if choices.get(outline.key(item), default)]
        found.update(level)
        drawn += sum(map(_cards_added, level))
        level = [child for item in level for child in item.children]
    return found


def in_sight(outline: Outline, open: set[Item]) -> list[Item]:
    """Depth first."""
    found, stack = [], outline.root.children[::-1]
    while stack:
        found.append(item := stack.pop())
        if item in open:
            stack += item.children[::-1]
    return [item for item in found if item.kind != VERDICT]


def _own(outline: Outline, node: NodeRow) -> Part:
    return Slot.of(node.slot, outline.ledger.state.versions)[-1]


def title(outline: Outline, item: Item) -> str:
    node = item.node
    if node is None:
        return item.name
    if node.kind == "turn" and not outline.text:
        key = _own(outline, node).text
        return "turn" if PLAIN in key else key
    if node.kind in ("branch", "loop") and not outline.text:  # a condition or a list may hold a value
        return "if …" if node.kind == "branch" else node.name
    if node.kind == "exec":
        caller = next((above.name for above in item.ancestors() if above.kind in ("function", "tool")), "")
        return f"{caller} · {_own(outline, node).text.replace('~', ' ')}" if caller else node.name
    if node.kind == "function" and node.slot.endswith("]") and PLAIN not in (given := _own(outline, node).given):
        return shorten(f"{node.name} [{given}]", 120)
    return shorten(call_tree.title(node) if node.kind in ("branch", "loop") else node.name, 120)


def summary(outline: Outline, judgment: str, width: int = 140) -> str:
    if outline.text:
        return summary_of(outline.reader.judgment(judgment), width)
    outcome = outline.ledger.judgment(judgment).outcome
    return "(left out)" if outcome == "completed" else f"({outcome})"


def _text(outline: Outline, item: Item, streamed: Mapping[str, str]) -> str:
    node = item.node
    judgment = item.judgment or (node and node.judgment)
    if judgment and not is_junction(judgment):
        return summary(outline, judgment)
    if node is None:
        return ""
    if node.status == "running":
        return "…" + " ".join(streamed[node.id].split())[-24:] if node.id in streamed else "running…"
    if node.status != "completed":
        return shorten((outline.text and node.detail.get("error")) or f"({node.status})", 140)
    if node.detail.get("taken") is not None and outline.text:
        return str(node.detail["taken"]).lower()
    result = None if node.parent else outline.ledger.runs[node.run].result
    return summary(outline, result) if result else ""


def _edge_node(item: Item, end: int) -> Item:
    while not item.node and item.children:
        item = item.children[end]
    return item


def _outcome(item: Item) -> str:
    if item.node:
        return item.node.status
    # A group of ours has the worst outcome of what it holds.
    outcomes = {_outcome(child) for child in item.children}
    return next((worst for worst in ("error", "running", "cancelled") if worst in outcomes), "completed")


def _row(outline: Outline, item: Item, depth: int, open: bool, streamed: Mapping[str, str]) -> protocol.Row:
    row = protocol.Row(
        id=item.id,
        depth=depth,
        kind=item.kind,
        title=title(outline, item),
        text=_text(outline, item, streamed),
        outcome=_outcome(item),
        first=item.first,
        last=item.last,
    )
    if item.judgment:
        row["judgment"] = item.judgment
    elif item.node and item.node.judgment in outline.places:
        row["shares"] = item.node.judgment
    if (judgment := row.get("judgment") or row.get("shares")) and (word := outline.word_on(judgment)):
        row["person"] = word
    if item.children:
        row["group"], row["size"] = True, item.size
    if open:
        row["open"] = True
    if first := _edge_node(item, 0).node:
        row["started"] = first.started / 1000
    if (last := _edge_node(item, -1).node) and last.ended:
        row["ended"] = last.ended / 1000
    if node := item.node:
        if "applies" in node.detail:
            row["applies"] = node.detail["applies"]
        if node.detail.get("chosen"):
            row["chosen"] = True
        if node.reused:
            row["reused"] = True
    return row


def rows(outline: Outline, items: list[Item], open: set[Item], streamed: Mapping[str, str]) -> list[protocol.Row]:
    ledger = outline.ledger
    results = [ledger.runs[item.node.run].result for item in items if item.node and not item.node.parent]
    made = [item.judgment or (item.node and item.node.judgment) for item in items]
    ledger.judgments([id for id in (*made, *results) if id and not is_junction(id)])  # one read for all
    depths: dict[Item | None, int] = {outline.root: -1}
    for item in items:
        depths[item] = depths[item.parent] + 1
    found = {item: _row(outline, item, depths[item], item in open, streamed) for item in items}
    for sharer in outline.sharers:
        folded = next((above for above in (sharer, *sharer.ancestors()) if above in found), None)
        if folded and folded.children and folded not in open and sharer.node:
            place, row = outline.places[sharer.node.judgment or ""], found[folded]
            if not folded.first <= place < folded.last:
                row.setdefault("shared", []).append(place)
    for row in found.values():
        if "shared" in row:
            row["shared"] = sorted(set(row["shared"]))
    return list(found.values())
