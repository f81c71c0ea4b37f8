"""Go on with a run that stopped, paying for nothing twice and repeating no effect."""

from __future__ import annotations

from collections.abc import Collection

from axon_nb.errors import AxonError
from axon_nb.models.base import Model
from axon_nb.results.views import Run
from axon_nb.review.fork import redo_now
from axon_nb.review.redo import prior_of
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.job import Redo
from axon_nb.runtime.record.succession import FAILED
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import RunRow


def _newest(ledger: Ledger, run: RunRow) -> RunRow:
    """The latest attempt at the same work, in any kernel."""
    run = ledger.runs[ledger.state.latest_run(run.id)]
    later = [ledger.runs[id] for id in ledger.runs_by_key[run.key]]
    later = [other for other in later if not other.revision and other.started > run.started]
    return max(later, key=lambda other: other.started, default=run)


def _attempts(ledger: Ledger, run: RunRow) -> list[RunRow]:
    """It, and the failed runs that it went on from. An attempt may stop before a step that an earlier one finished."""
    attempts = [run]
    while (earlier := ledger.runs.get(attempts[-1].options.get("redoes", ""))) and earlier.status in FAILED:
        attempts.append(earlier)
    return attempts


def resume(engine: Engine, asked: RunRow, model: Model | None, effects: bool | Collection[str]) -> Run:
    ledger = engine.ledger
    run = _newest(ledger, asked) if asked.status in FAILED else asked
    if run.id != asked.id and run.status not in FAILED:
        state = "is going on" if run.status == RUNNING else f"ended {run.status}"
        raise AxonError(f"That run of {run.flow} was already resumed or run again, as run {run.id}, which {state}.")
    if run.status not in FAILED:
        raise AxonError(
            f"That run of {run.flow} is {run.status}. Only one that failed or was cancelled can be resumed."
        )
    attempts, prior = _attempts(ledger, run), prior_of(ledger, run)
    for earlier in (prior_of(ledger, attempt) for attempt in attempts[1:]):
        prior.replies, prior.tools = earlier.replies | prior.replies, earlier.tools | prior.tools
    # A tool that never returned is called, for that is the point. One that did is replayed, or needs consent.
    nodes = ledger.nodes(*(attempt.id for attempt in attempts))
    returned = {
        node.slot
        for node in nodes
        if node.kind == "tool"
        and "question" in node.detail
        and (node.status not in FAILED or "returned" in node.detail)
    }
    redo = Redo(run, prior, overrides=run.options.get("overrides", {}), returned=returned)
    return redo_now(engine, redo, effects, model)
