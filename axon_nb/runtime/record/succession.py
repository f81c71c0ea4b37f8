"""Which earlier runs a run takes the place of, and the events that say so."""

from __future__ import annotations

from axon_nb.lineage.verdicts import Link
from axon_nb.records import Outcome
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import Row, RunRow

FAILED = (Outcome.ERROR.value, Outcome.CANCELLED.value)


def repeated(ledger: Ledger, row: RunRow, *, always_counts: bool = False) -> list[str]:
    """The earlier runs that this one repeats. A run that failed does not displace one that finished."""
    earlier = [ledger.runs[id] for id in ledger.runs_by_key.get(row.key, ()) if id in ledger.state.active]
    if always_counts:
        earlier = [] if row.status == Outcome.CANCELLED else earlier
        return [other.id for other in earlier if other.started < row.started and other.status != RUNNING]
    return [
        other.id
        for other in earlier
        if other.started < row.started
        and other.status != RUNNING
        and (row.status not in FAILED or other.status in FAILED)
    ]


def adoption(ledger: Ledger, old: str, run: RunRow) -> list[Row]:
    """The events that put a repair's run in the place of the old one."""
    return [
        ledger.event("started", run.id),
        ledger.event("superseded", old, by=run.id),
        *remembered(ledger, run),
        *(
            ledger.event("regrounded", id, edges=edges, alias=run.options["aliases"].get(id, ""))
            for id, edges in run.options["regrounded"].items()
        ),
        *(carried(ledger, id, Link(*link)) for id, link in run.options["carried"].items()),
    ]


def carried(ledger: Ledger, judgment: str, link: Link) -> Row:
    return ledger.event("carried", judgment, verdict=link.verdict, used=link.used, doubt=link.doubt)


def remembered(ledger: Ledger, row: RunRow) -> list[Row]:
    """The events that put a run's memories where later runs recall them."""
    return [
        ledger.event("remembered", memory, run=row.id, judgment=judgment, session=session, order=row.options["order"])
        for memory, (judgment, session) in row.options.get("memories", {}).items()
    ]
