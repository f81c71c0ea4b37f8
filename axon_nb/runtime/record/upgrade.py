"""Format 1 bound a correction to its prompt, so the store may hold copies of one under other sources."""

from axon_nb.lineage.state import FIRST_FORMAT, Link
from axon_nb.records import Kind
from axon_nb.runtime.record import places
from axon_nb.runtime.record.recorder import carried
from axon_nb.runtime.record.rulings import verdict_of
from axon_nb.storage.ledger import Ledger


def link_copies(ledger: Ledger) -> None:
    """A copy at the correction's own place is tied to it. One at another place needs review, and a repair mends it."""
    state = ledger.state
    old = {e.data["question"]: e for e in state.verdicts.values() if e.kind == "corrected" and "place" not in e.data}
    rows = []
    for row in ledger.judgments_asked(list(old)) if old else ():
        if row.kind != Kind.HUMAN or row.id in state.links or not ledger.standing.live(row.id):
            continue
        verdict = verdict_of(ledger, old[row.question])
        nodes = ledger.nodes(*ledger.graph.runs[row.id][:1])
        node = next((node for node in nodes if node.judgment == row.id), None)
        place = places.place_of(ledger, row, node)
        same = all(place[part] == verdict.place[part] for part in ("flow", "step", "near", "scope"))
        rows.append(carried(ledger, row.id, Link(verdict.event.id if same else FIRST_FORMAT, used=True)))
    if rows:
        ledger.append(rows)
