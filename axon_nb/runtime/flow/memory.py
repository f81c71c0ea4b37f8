"""`remember` and `recall`. A memory holds the last value written to it, with that value's lineage."""

from axon_nb.language import syntax as ast
from axon_nb.records import Kind, digest
from axon_nb.runtime.flow.program import DEFAULT_MEMORY
from axon_nb.runtime.flow.scope import Scope
from axon_nb.runtime.record.admit import import_judgment
from axon_nb.values import codec
from axon_nb.values.traced import COMPLETED, INSUFFICIENT, Traced


def _lifetime(scope: Scope, name: str) -> str | None:
    """`session`, `persistent`, or None for a memory that ends with the run."""
    if declared := scope.program.get(name, ast.Memory):
        store = declared.store or "session"
        if declared.decay not in (None, "none"):
            scope.job.recorder.warn(f"Memory {name}: `decay: {declared.decay}` is not carried out.")
    else:
        context = scope.setting.context
        store = (context.memory if context and name == DEFAULT_MEMORY else None) or "ephemeral"
    return store if store in ("session", "persistent") else None


def contents(scope: Scope, name: str) -> Traced:
    if name in scope.memory:
        return scope.memory[name]
    job = scope.job
    empty = Traced(None, missing=INSUFFICIENT, note=f"nothing is remembered in {name}")
    if not (lifetime := _lifetime(scope, name)) or job.dry:
        return Traced(f"‹{name}›") if job.dry else empty
    if name not in job.recalled:
        recalled = job.recorder.prior.recalled or {}
        judgment = recalled[name] if name in recalled else _latest(scope, name, lifetime)
        if judgment and job.redo:
            judgment = job.redo.follow(judgment)
        if judgment:
            judgment = job.ledger.state.latest_correction(judgment)
            job.recorder.use([judgment])
        job.recalled[name] = (judgment, import_judgment(job.ledger, judgment) if judgment else empty)
    return job.recalled[name][1]


def _latest(scope: Scope, name: str, lifetime: str) -> str | None:
    job, state = scope.job, scope.job.ledger.state
    before = job.recorder.row.options["order"]
    for write in sorted(state.memories.get(name, ()), key=lambda event: event.data["order"], reverse=True):
        visible = lifetime == "persistent" or write.data["session"] == job.ledger.writer
        counts = write.data["run"] in state.active and write.data["order"] < before
        if visible and counts and write.data["judgment"] not in job.displaced:
            return str(write.data["judgment"])
    return None


def commit(scope: Scope) -> None:
    """At the end of a run, each lasting memory that it wrote or might have written becomes a judgment."""
    job = scope.job
    session = job.ledger.writer
    for name, traced in sorted(scope.memory.items()):
        if not _lifetime(scope, name) or (name in job.recalled and traced is job.recalled[name][1]):
            continue
        if job.redo and name in job.redo.of.options.get("memories", {}):
            session = job.redo.of.options["memories"][name][1]
        with job.recorder.start(scope.call, "memory", name) as call:
            question = digest(call.row.slot + codec.encode(traced.value))
            outcome = traced.missing or (INSUFFICIENT if traced.emptied else COMPLETED)
            kept = job.recorder.judge(
                call, traced.value, Kind.COMPUTED, question, traced.edges, traced.cites, outcome=outcome
            )
        job.extra.setdefault("memories", {})[name] = (kept.judgment, session)
