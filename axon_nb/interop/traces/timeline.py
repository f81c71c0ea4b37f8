"""A trace's spans as one tree, and the order in which they started and ended."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from axon_nb.errors import AxonError
from axon_nb.interop.traces.spans import KIND, Branch, Span

DEEPEST = 100  # deeper spans are listed at this depth, because a node's place names all of its callers
STARTS, ENDS = 1, 0  # of two things at one instant, the one that ends may have fed the one that starts


@dataclass(eq=False)
class Placed:
    span: Span
    parent: Placed | None
    start: int  # its times, brought within its parent's
    end: int
    depth: int = 0
    adopted: bool = False  # it stands under another span than its own parent
    children: list[Placed] = field(default_factory=list)

    @property
    def branch(self) -> Branch | None:
        """The branch that begins with it."""
        branch = self.span.branch
        return None if self.parent is None or self.adopted or branch == self.parent.span.branch else branch

    @cached_property
    def branches(self) -> tuple[tuple[Placed, Branch], ...]:
        """Every branch that it is in, with the span that this began under."""
        if self.parent is None:
            return ()
        return (*self.parent.branches, (self.parent, self.branch)) if self.branch else self.parent.branches


def arrange(spans: Sequence[Span]) -> tuple[Placed, int]:
    """The root of the spans that have a kind, and how many of them name a parent that is missing."""
    by_id = {span.id: span for span in spans}
    below: dict[str | None, list[Span]] = {}
    # Of spans with equal times, retrieval usually came first. After that the order in which they arrived counts.
    for span in sorted(spans, key=lambda span: (span.start, span.end, span.kind != "RETRIEVER")):
        below.setdefault(span.parent if span.parent in by_id else None, []).append(span)

    # Spans of other kinds, such as HTTP requests, are passed through.
    kept: list[tuple[Span, Span | None]] = []
    queue: list[tuple[Span, Span | None]] = [(span, None) for span in below.get(None, ())]
    for span, above in queue:
        if span.kind:
            kept.append((span, above))
        queue += [(child, span if span.kind else above) for child in below.get(span.id, ())]
    if len(queue) < len(spans):
        raise AxonError(f"in trace {spans[0].trace}, some spans are their own ancestors.")

    tops = [span for span, above in kept if above is None]
    first, last = min(span.start for span, _ in kept), max(span.end for span, _ in kept)
    whole = [span for span in tops if not span.run and (span.parent is None or len(tops) == 1)]
    if len(whole) == 1:
        top = whole[0]
    else:
        name = next((span.name for span in below[None] if span.parent is None and not span.kind), "trace")
        top = Span(spans[0].trace, "", None, name, first, last + 1000, {KIND: "CHAIN"})
    root = Placed(top, None, first, last)
    placed = {top: root}
    for span, above in kept:
        if span is not top:
            missing = span.parent is not None and span.parent not in by_id
            placed[span] = _place(span, placed[above] if above else root, adopted=missing)
    return root, sum(span.parent is not None and span.parent not in by_id and span is not top for span in tops)


def _place(span: Span, parent: Placed, adopted: bool) -> Placed:
    # Work that began after its parent had ended was left running in the background.
    while parent.parent and (span.start > parent.span.end or parent.depth >= DEEPEST):
        parent, adopted = parent.parent, True
    start = min(max(span.start, parent.start), parent.end)
    placed = Placed(span, parent, start, min(max(span.end, start), parent.end), parent.depth + 1, adopted)
    parent.children.append(placed)
    return placed


def moments(root: Placed) -> Iterator[tuple[Placed, bool]]:
    """Each span when it starts (True) and when it ends. Whatever the clocks say, a parent encloses its children."""
    waiting: dict[Placed, int] = {}
    heap = [(root.start, STARTS, root.end, 0, root)]
    count = 0
    while heap:
        _, phase, _, _, placed = heapq.heappop(heap)
        yield placed, phase == STARTS
        if phase == STARTS:
            waiting[placed] = len(placed.children)
            for child in placed.children:
                heapq.heappush(heap, (child.start, STARTS, child.end, count := count + 1, child))
        elif placed.parent:
            placed = placed.parent
            waiting[placed] -= 1
        else:
            return
        if not waiting[placed]:
            heapq.heappush(heap, (placed.end, ENDS, placed.start, count := count + 1, placed))
