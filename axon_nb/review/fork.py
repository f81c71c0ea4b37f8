"""Fork a run at a step, or resume one that stopped."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.records import digest
from axon_nb.results.views import Judgment, Run
from axon_nb.review.redo import again, consent, prior_of, successor
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.job import NeedsConsent, Redo
from axon_nb.runtime.record.recorder import FAILED
from axon_nb.storage.rows import NodeRow, RunRow
from axon_nb.values import codec

UNSET: Any = object()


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
    redo.consents = consent(effects)
    redo.follow = lambda judgment: successor(ledger, judgment, ledger.state.latest_run)
    try:
        return again(engine, redo)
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
        resolved = engine.resources.model_named(model)
        override |= {"model": resolved.name, "identity": resolved.identity}
    overrides = {**run.options.get("overrides", {}), node.slot: override}
    prior = prior_of(engine.ledger, run)
    prior.pins.pop(node.slot, None)
    return _again(engine, Redo(run, prior, key=digest(f"{run.key}{overrides}"), overrides=overrides), effects)


def resume(engine: Engine, run: RunRow) -> Run:
    if run.status not in FAILED:
        raise AxonError(
            f"That run of {run.flow} is {run.status}. Only one that failed or was cancelled can be resumed."
        )
    redo = Redo(run, prior_of(engine.ledger, run), overrides=run.options.get("overrides", {}))
    # Tools that had finished are replayed. The others were never called to the end, so calling them is the point.
    return _again(engine, redo, effects=True)
