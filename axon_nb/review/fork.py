"""Fork a run at a step, resume one that stopped, and compare two."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from html import escape
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.records import digest
from axon_nb.results.views import PLAIN, Judgment, Run
from axon_nb.review import redo as redoing
from axon_nb.review.compare import Change, Changes, between
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.job import NeedsConsent, Redo
from axon_nb.runtime.record.recorder import FAILED
from axon_nb.storage.rows import NodeRow, RunRow
from axon_nb.values import codec

UNSET: Any = object()


def run_row(engine: Engine, target: Run | str | None) -> RunRow:
    """From a run, an id or the start of one, or a flow's name for its latest run. None is the latest of all."""
    ledger = engine.ledger
    ledger.sync()
    name = target.id if isinstance(target, Run) else target
    if name in ledger.runs:
        return ledger.runs[name]
    counted = [run for run in ledger.runs.values() if run.id in ledger.state.active or run.id in ledger.state.successor]
    if name is None:
        found = [run for run in counted if run.notebook == engine.notebook] or counted
    else:
        found = [run for run in counted if run.flow == name or (len(str(name)) >= 4 and run.id.startswith(str(name)))]
    if not found:
        hint = did_you_mean(str(name), {run.flow for run in counted})
        raise AxonError(f"No run is called {name!r}.{hint}" if name else "Nothing has been run yet.")
    return max(found, key=lambda run: run.started)


def _node(engine: Engine, run: RunRow, step: Judgment | str, asks: bool) -> NodeRow:
    nodes = [
        node for node in engine.ledger.nodes(run.id) if node.kind in ("ask", "exec", "find", "tool", "flow", "function")
    ]
    if isinstance(step, Judgment):
        found = [node for node in nodes if node.judgment == step.id]
    else:
        found = [node for node in nodes if step in (node.name, node.slot, node.id, node.judgment)]
    if asks:  # a function's name stands for its questions
        functions = {node.id for node in found if node.kind == "function"}
        found = [node for node in nodes if node.kind == "exec" and node.parent in functions] or found
    found = [node for node in found if node.parent or node.kind == "function"]
    if not found:
        hint = did_you_mean(str(step), {node.name for node in nodes})
        raise AxonError(f"That run of {run.flow} has no step {getattr(step, 'step', step)!r}.{hint}")
    if len(found) > 1:
        raise AxonError(
            f"{len(found)} steps are called {step!r}. Name one:" + "".join(f"\n  {n.slot}" for n in found[:10])
        )
    return found[0]


def _again(engine: Engine, redo: Redo, effects: bool | Collection[str]) -> Run:
    ledger = engine.ledger
    redo.consents = redoing.consent(effects)
    redo.follow = lambda judgment: redoing.successor(ledger, judgment, ledger.state.latest_run)
    try:
        return redoing.again(engine, redo)
    except NeedsConsent as waiting:
        raise AxonError(f'{waiting}. To allow the call, pass effects=["{waiting.tool}"].') from None
    finally:
        ledger.settle()


def fork(
    engine: Engine,
    run: RunRow,
    step: Judgment | str,
    value: Any,
    ask: str | None,
    model: Any,
    effects: bool | Collection[str],
) -> Run:
    if (value is UNSET) == (ask is None and model is None):
        raise AxonError("Give the fork a value, or else another `ask`, another `model`, or both.")
    node = _node(engine, run, step, asks=value is UNSET)
    if value is UNSET and node.kind not in ("ask", "exec") and (model is not None or node.kind != "find"):
        raise AxonError(f"{node.name} asks no model, so it can only be given another value.")
    override = {} if value is UNSET else {"value": codec.encode(value)}
    if codec.OPAQUE in override.get("value", ""):
        raise AxonError(f"{codec.describe(value)} cannot be stored. Give text, numbers, lists or records.")
    if ask is not None:
        override["ask"] = ask
    if model is not None:
        resolved = engine.model_named(model)
        override |= {"model": resolved.name, "identity": resolved.identity}
    overrides = {**run.options.get("overrides", {}), node.slot: override}
    prior = redoing.prior_of(engine.ledger, run)
    prior.pins.pop(node.slot, None)
    return _again(engine, Redo(run, prior, key=digest(f"{run.key}{overrides}"), overrides=overrides), effects)


def resume(engine: Engine, run: RunRow) -> Run:
    if run.status not in FAILED:
        raise AxonError(
            f"That run of {run.flow} is {run.status}. Only one that failed or was cancelled can be resumed."
        )
    redo = Redo(run, redoing.prior_of(engine.ledger, run), overrides=run.options.get("overrides", {}))
    # Tools that had finished are replayed. The others were never called to the end, so calling them is the point.
    return _again(engine, redo, effects=True)


class Comparison:
    """Two runs side by side, from the first step where they differ."""

    def __init__(self, engine: Engine, left: RunRow, right: RunRow) -> None:
        self.left, self.right = engine.run_of(left.id), engine.run_of(right.id)
        changes, kept = between(engine, left.id, right.id)
        self.changes = Changes(c for c in changes if c.kind != "same value" or self._prompts(c))
        self.same = len(kept) + len(changes) - len(self.changes)

    @property
    def first(self) -> Change | None:
        return self.changes[0] if self.changes else None

    @staticmethod
    def _prompts(change: Change) -> str:
        old, new = (((judgment and judgment.prompt) or "").splitlines() for judgment in (change.old, change.new))
        return "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=1))[2:42]) if old and new else ""

    def _parts(self) -> tuple[str, str]:
        names = " and ".join(f"{run.flow} {run.id} ({run.status}, {run.model})" for run in (self.left, self.right))
        if not self.first:
            return f"{names}: all {self.same} steps agree.", ""
        first, diff = self.first, self._prompts(self.first)
        headline = f"{names}: {self.same} steps agree. The first difference is at {first._either._label}."
        if diff:
            return f"{headline} Its prompt differs:", diff
        both_asked = all(judgment and judgment.prompt for judgment in (first.old, first.new))
        return headline + " It was asked the same." * both_asked, ""

    def __repr__(self) -> str:
        return "\n".join(filter(None, [*self._parts(), repr(self.changes) if self.changes else ""]))

    def _repr_html_(self) -> str:
        headline, diff = self._parts()
        table = self.changes._repr_html_() if self.changes else ""
        return f"<p {PLAIN}>{escape(headline)}</p>" + f"<pre>{escape(diff)}</pre>" * bool(diff) + table
