"""Retiring runs: they stop counting, and nothing takes their place."""

from collections.abc import Iterable

from axon_nb.errors import AxonError
from axon_nb.storage.ledger import RUNNING, Ledger


def retire(ledger: Ledger, runs: Iterable[str], reason: str = "") -> None:
    """Their judgments are superseded, and whatever was made from those needs review. Their replies are kept."""
    with ledger.exclusive():
        active = [ledger.runs[id] for id in dict.fromkeys(runs) if id in ledger.state.active]
        if running := next((run for run in active if run.status == RUNNING), None):
            raise AxonError(f"That run of {running.flow} is still running. Retire it when it has ended.")
        if active:
            ledger.append([ledger.event("superseded", run.id, reason, by=run.id) for run in active], durable=True)
