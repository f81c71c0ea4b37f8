"""Fork a run at a step. A fork is kept beside the current results, and is never one of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.lineage.graph import is_junction
from axon_nb.records import digest, shorten
from axon_nb.results.call_tree import title
from axon_nb.results.views import Judgment, Run, summary
from axon_nb.review import verdicts
from axon_nb.review.redo import again, consent, prior_of, successor
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.job import NeedsConsent, Redo
from axon_nb.runtime.record.overrides import pattern
from axon_nb.storage.rows import NodeRow, RunRow
from axon_nb.values import codec
from axon_nb.values.types import Mismatch

UNSET: Any = object()
_STEPS = ("ask", "exec", "find", "tool", "flow", "function")


def _patterns(nodes: Sequence[NodeRow]) -> dict[str, str]:
    """By a node's id."""
    patterns: dict[str, str] = {}
    slots = {node.id: node.slot for node in nodes}
    for node in nodes:
        patterns[node.id] = pattern(node, patterns.get(node.parent or "", ""), slots.get(node.parent or "", ""))
    return patterns


def _names(engine: Engine, node: NodeRow) -> list[str]:
    """Every way in which the step is shown: in the call tree, in a table, or by its id."""
    names = [node.name, title(node), node.slot, node.id]
    if node.judgment and not is_junction(node.judgment):
        judgment = engine.reader.judgment(node.judgment)
        label = judgment.label
        names += [judgment.id, label, f"{judgment.flow}.{label}", f"{judgment.flow}.{node.name}"]
        names.append(label.partition(" [")[0])
    return names


def _chosen(engine: Engine, run: RunRow, step: Judgment | str, asks: bool) -> tuple[str, list[NodeRow]]:
    """What the override is kept under, and the nodes that it is for: one, or one in each turn."""
    every = engine.ledger.nodes(run.id)
    engine.ledger.judgments([node.judgment for node in every if node.judgment])
    nodes = [node for node in every if node.kind in _STEPS and (node.parent or node.kind == "function")]
    wanted = step.id if isinstance(step, Judgment) else step
    found = [node for node in nodes if wanted in _names(engine, node)]
    functions = {node.id for node in found if node.kind == "function"}
    if asks:  # a function's name stands for its questions
        found = [node for node in nodes if node.kind == "exec" and node.parent in functions] or found
    elif functions:
        found = [node for node in found if node.parent not in functions]
    if not found:
        hint = did_you_mean(str(wanted), {node.name for node in nodes})
        raise AxonError(f"That run of {run.flow} has no step {getattr(step, 'step', step)!r}.{hint}")
    patterns = _patterns(every)
    distinct = {patterns[node.id]: node for node in reversed(found)}
    if len(distinct) > 1:
        listed = "".join(f"\n  {node.slot}" for node in found[:10])
        raise AxonError(f"{len(distinct)} different steps are called {wanted!r}. Name one:{listed}")
    # By its bare name, a step is also changed in the turns that only the fork will take.
    whole = len(found) > 1 or (wanted == found[0].name and "/*/" in patterns[found[0].id])
    return patterns[found[0].id] if whole else found[0].slot, found


def redo_now(engine: Engine, redo: Redo, effects: bool | Collection[str], model: Any = None) -> Run:
    ledger = engine.ledger
    redo.consents = consent(effects)
    redo.follow = lambda judgment: successor(ledger, judgment, ledger.state.latest_run)
    try:
        return again(engine, redo, model=model)
    except NeedsConsent as waiting:
        raise AxonError(f'{waiting}. To allow the call, pass effects=["{waiting.tool}"] (--effects).') from None
    finally:
        ledger.settle()


def _fitted(engine: Engine, node: NodeRow, value: Any) -> Any:
    """Checked before anything runs, so that a slip leaves no failed fork behind."""
    if node.judgment:
        try:
            value = verdicts.typed(engine.reader, engine.ledger.judgment(node.judgment), value)
        except Mismatch as mismatch:
            raise AxonError(f"The value for step {node.name} does not fit its type: {mismatch}.") from None
    if codec.OPAQUE in codec.encode(value):
        raise AxonError(f"{codec.describe(value)} cannot be stored. Give text, numbers, lists or records.")
    return value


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
    if ask is not None and not (isinstance(ask, str) and ask.strip()):
        raise AxonError(f"`ask` is the text of a question, not {codec.describe(ask)}.")
    where, nodes = _chosen(engine, run, step, asks=value is UNSET)
    node = nodes[0]
    if value is UNSET and node.kind not in ("ask", "exec") and (model is not None or node.kind != "find"):
        raise AxonError(f"{node.name} asks no model, so it can only be given another value.")
    override, changes = {}, []
    if value is not UNSET:
        value = _fitted(engine, node, value)
        override["value"] = codec.encode(value)
        changes.append(f"set to {summary(value, 60)}")
    if ask is not None:
        override["ask"] = ask
        changes.append(f"asked “{shorten(ask, 60)}”")
    if model is not None:
        resolved = engine.resources.model_named(model)
        override |= {"model": resolved.name, "identity": resolved.identity}
        changes.append(f"put to {resolved.name}")
    name = engine.reader.judgment(node.judgment).label if node.judgment else node.name
    if where != node.slot:
        name = f"{name.partition(' [')[0]}, in every turn,"
    override["change"] = f"{name} {' and '.join(changes)}"
    slots = {node.slot for node in nodes}
    earlier = {key: other for key, other in run.options.get("overrides", {}).items() if key not in slots}
    overrides = {**earlier, where: override}
    prior = prior_of(engine.ledger, run)
    prior.pins = {slot: id for slot, id in prior.pins.items() if slot not in slots}
    return redo_now(engine, Redo(run, prior, key=digest(f"{run.key}{overrides}"), overrides=overrides), effects)
