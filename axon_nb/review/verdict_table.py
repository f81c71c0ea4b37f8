"""Every verdict that stands, and what has become of it."""

from collections.abc import Iterable
from typing import Any

from axon_nb.display import Table
from axon_nb.lineage.events import Event
from axon_nb.lineage.standing import Standing
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of


def verdict_table(reader: StoreReader, edits: Iterable[tuple[Any, ...]] = ()) -> Table:
    """`edits` are the rows of reports' sentences."""
    reader.ledger.sync()
    standing = reader.ledger.standing
    state = standing.state
    linked: dict[str, list[str]] = {}
    for id, word in state.verdicts:
        if word.link:
            linked.setdefault(word.link.verdict, []).append(id)
    rows: list[tuple[Any, ...]] = []
    for event in state.verdicts.given():
        if event.kind != "grounded" and state.verdicts.in_force(event.id):
            subject, human = reader.judgment(event.subject), reader.judgment(event.data["by"])
            value = summary_of(human if event.kind == "corrected" else subject, 50)
            use = _use(standing, event, linked.get(event.id, []))
            rows.append((subject.label, event.kind, value, event.reason, use, human.id, event.data.get("author")))
    rows += edits
    head = ("step", "verdict", "value", "reason", "now", "id", "author")
    return Table(head, rows) if any(row[-1] for row in rows) else Table(head[:-1], [row[:-1] for row in rows])


def _use(standing: Standing, verdict: Event, linked: list[str]) -> str:
    live = [id for id in (verdict.subject, *linked) if standing.live(id)]
    if any(id in standing.doubted and id in linked for id in live):
        return "needs a second look"
    if not live:
        return "not in use: its step now has other sources, another verdict, or is gone"
    return "in use"
