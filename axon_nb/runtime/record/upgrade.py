"""Format 1 bound a verdict to its prompt, so the store may hold copies of one under other sources."""

import json

from axon_nb.lineage.verdicts import FIRST_FORMAT, Link
from axon_nb.records import Kind, Outcome
from axon_nb.runtime.record import places
from axon_nb.runtime.record.succession import carried
from axon_nb.runtime.record.verdict_index import verdict_of
from axon_nb.storage.ledger import Ledger


def link_copies(ledger: Ledger) -> None:
    """A copy at the verdict's own place is tied to it. One at another place needs review, and a repair mends it."""
    state = ledger.state
    ruling = (e for e in state.verdicts.given() if e.kind in ("rejected", "corrected") and "place" not in e.data)
    old = {event.data["question"]: event for event in ruling}
    rows = []
    for row in ledger.judgments_asked(list(old)) if old else ():
        event = old[row.question]
        due_to_it = row.kind == Kind.HUMAN if event.kind == "corrected" else row.outcome == Outcome.INSUFFICIENT
        word = state.verdicts.on(row.id)
        if not due_to_it or word.link or word.subjects is not None or not ledger.standing.live(row.id):
            continue
        verdict = verdict_of(ledger, event)
        nodes = ledger.nodes(*ledger.graph.runs[row.id][:1])
        node = next((node for node in nodes if node.judgment == row.id), None)
        place = places.place_of(ledger, row, node)
        if node and node.reply and "value" in json.loads(ledger.unpiece(ledger.reply(node.reply).answer)):
            continue  # the model itself abstained
        same = all(place[part] == verdict.place[part] for part in ("flow", "step", "near", "passages", "scope"))
        rows.append(carried(ledger, row.id, Link(verdict.event.id if same else FIRST_FORMAT, used=True)))
    if rows:
        ledger.append(rows)
