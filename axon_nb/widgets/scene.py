"""Everything the browser needs to draw an outline. protocol.py describes the shapes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from axon_nb.grids.table import has_failed
from axon_nb.widgets import collapse, layout, protocol
from axon_nb.widgets.outline import Glimpse, Item, Outline
from axon_nb.widgets.portable import portable
from axon_nb.widgets.sketch import sketch


def view(
    outline: Outline,
    open: set[Item],
    direction: str = "LR",
    streamed: Mapping[str, str] | None = None,
    *,
    may_turn: bool = True,
) -> protocol.View:
    """The rows in sight, and where each is drawn."""
    with outline.ledger.lock:
        items = collapse.in_sight(outline, open)
        rows = collapse.rows(outline, items, open, streamed or {})
        drawn = sketch(outline, items, open)
    return {"rows": rows, **layout.geometry(drawn, direction, may_turn=may_turn)}


def no_view() -> protocol.View:
    return {"rows": [], "direction": "LR", "width": 0, "height": 0, "cards": [], "boxes": [], "edges": []}


def _notable(outline: Outline) -> list[str]:
    """A sheet names its sources. Of these there is more to say."""
    withdrawn, drift = outline.ledger.state.withdrawn, outline.standing.drift
    return [name for name in outline.sources if name in withdrawn or name in drift] if withdrawn or drift else []


def _fork(outline: Outline) -> str:
    if outline.whole or len(outline.runs) != 1 or not (run := outline.reader.run_of(outline.runs[0])).fork:
        return ""
    return run.facts() if outline.text else "What it changed was left out."


def heading(
    outline: Outline, reports: list[protocol.Report], grids: protocol.Grids, title: str = "", *, lineage: bool = True
) -> protocol.Heading:
    """What does not depend on how the graph is folded."""
    ledger, state = outline.ledger, outline.ledger.state
    runs = [ledger.runs[id] for id in outline.runs]
    flows = list(dict.fromkeys(run.flow for run in runs))
    sources = []
    for name in _notable(outline) if isinstance(outline, Glimpse) else outline.sources:
        source = protocol.Source(name=name, version=state.versions[name])
        if (shown := state.names.shown(name)) != name:
            source["shown"] = shown
        if name in outline.standing.drift:
            source["drift"] = outline.standing.drift[name]
        if name in state.withdrawn:
            source["withdrawn"] = state.withdrawn[name] if outline.text else ""
        sources.append(source)
    return {
        "title": title or ", ".join(flows if len(flows) <= 3 else [*flows[:3], "…"]),
        "fork": _fork(outline),
        "whole": outline.whole,
        "runs": len(runs),
        "nodes": outline.root.size,
        "running": any(run.status == "running" for run in runs),
        "failed": sum(has_failed(ledger, run) if "grid" in run.options else run.status == "error" for run in runs),
        "modelCalls": sum(run.model_calls for run in runs),
        "unfoldable": collapse.cards_unfolded(outline) <= collapse.MOST,
        "sources": sources,
        "reports": reports,
        "grids": grids,
        "lineage": portable(outline) if lineage else None,
    }


def encode(data: Any) -> str:
    """JSON in ASCII, which a lone surrogate in a model's reply cannot break."""
    return json.dumps(data, separators=(",", ":"))
