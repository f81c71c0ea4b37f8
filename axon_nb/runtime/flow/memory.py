"""`remember` and `recall`. A memory holds the last value written to it, with that value's lineage."""

from collections.abc import Collection, Iterable

from axon_nb.language import syntax as ast
from axon_nb.records import Kind, digest
from axon_nb.runtime.flow.program import DEFAULT_MEMORY
from axon_nb.runtime.flow.scope import Scope
from axon_nb.runtime.record.admit import import_judgment
from axon_nb.runtime.record.job import downstream_of_runs
from axon_nb.runtime.record.succession import FAILED, repeated
from axon_nb.values import codec
from axon_nb.values.traced import COMPLETED, INSUFFICIENT, Edges, Traced, control, source_edge, union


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
    if not (lifetime := _lifetime(scope, name)) or job.dry:
        return Traced(f"‹{name}›") if job.dry else _empty(name)
    if name not in job.recalled:
        recalled = job.recorder.prior.recalled or {}
        judgment = recalled[name] if name in recalled else _latest(scope, name, lifetime, job.displaced)
        job.recalled[name] = _held(scope, name, judgment)
    return job.recalled[name][1]


def _held(scope: Scope, name: str, judgment: str | None) -> tuple[str | None, Traced]:
    """The judgment that now stands in the place of the one that was written, and its value."""
    job = scope.job
    if judgment and job.redo:
        judgment = job.redo.follow(judgment)
    if not judgment:
        return None, _empty(name)
    judgment = job.ledger.state.verdicts.latest(judgment)
    job.recorder.use([judgment])
    return judgment, import_judgment(job.ledger, judgment)


def _empty(name: str) -> Traced:
    return Traced(None, missing=INSUFFICIENT, note=f"nothing is remembered in {name}")


def _latest(scope: Scope, name: str, lifetime: str, displaced: Collection[str]) -> str | None:
    job, state = scope.job, scope.job.ledger.state
    before = job.recorder.row.options["order"]
    for write in sorted(state.memories.get(name, ()), key=lambda event: event.data["order"], reverse=True):
        visible = lifetime == "persistent" or write.data["session"] == job.ledger.writer
        counts = write.data["run"] in state.active and write.data["order"] < before
        if visible and counts and write.data["judgment"] not in displaced:
            return str(write.data["judgment"])
    return None


def commit(scope: Scope) -> None:
    """At the end of a run, each lasting memory that it wrote or might have written becomes a judgment."""
    job = scope.job
    for name, traced in sorted(scope.memory.items()):
        if _lifetime(scope, name) and not (name in job.recalled and traced is job.recalled[name][1]):
            _keep(scope, name, traced)


def all_seen(scope: Scope, arguments: Iterable[Traced]) -> Edges:
    """Whatever could have made a flow fail."""
    job, state = scope.job, scope.job.ledger.state
    names = (name for name in job.recorder.sources.copy() if name not in state.withdrawn)
    read = frozenset(source_edge(job.ledger.evidence(name)) for name in names)
    recalled = (traced for _, traced in list(job.recalled.values()))
    return control(union([*arguments, *scope.memory.values(), *recalled]) | read) | scope.control


def commit_unwritten(scope: Scope, names: Collection[str], edges: Edges) -> None:
    """A run that fails writes nothing. So each memory keeps its value, which now also rests on what failed."""
    job = scope.job
    for name in sorted(names) if edges and not job.dry else ():
        if lifetime := _lifetime(scope, name):
            # It displaces no run that finished, so such a run's write still counts.
            failed = [id for id in repeated(job.ledger, job.recorder.row) if job.ledger.runs[id].status in FAILED]
            judgment = _latest(scope, name, lifetime, downstream_of_runs(job.ledger, failed))
            _keep(scope, name, _held(scope, name, judgment)[1].under(edges))


def _keep(scope: Scope, name: str, traced: Traced) -> None:
    job, session = scope.job, scope.job.ledger.writer
    if job.redo and name in job.redo.of.options.get("memories", {}):
        session = job.redo.of.options["memories"][name][1]
    with job.recorder.start(scope.call, "memory", name) as call:
        question = digest(call.row.slot + codec.encode(traced.value))
        outcome = traced.missing or (INSUFFICIENT if traced.emptied else COMPLETED)
        kept = job.recorder.judge(
            call, traced.value, Kind.COMPUTED, question, traced.edges, traced.cites, outcome=outcome
        )
    job.extra.setdefault("memories", {})[name] = (kept.judgment, session)
