"""The `run` modifiers that act once a flow has ended: `on_failure` and `output_to`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from axon_nb import files
from axon_nb.errors import AxonError, StoreError
from axon_nb.language import syntax as ast
from axon_nb.lineage.explain import sources_under
from axon_nb.runtime.record.job import Job
from axon_nb.values import codec
from axon_nb.values.traced import UNDETERMINED, Edges, Traced

RAISING = (None, "raise", "abort", "fail", "stop", "retry")
CARRYING_ON = ("log", "warn", "skip", "ignore", "continue")


@dataclass(frozen=True)
class Modifiers:
    """What may follow `run Flow(...)`."""

    persona: str | None = None
    context: str | None = None
    anchors: Sequence[str] = ()
    effort: str | None = None
    mode: str | None = None
    output_to: str | None = None
    on_failure: str | None = None
    on_failure_options: Sequence[Sequence[str]] = ()
    part_size: int | None = None  # not written in AXON: a grid of questions sets it, to be read in a grid's way

    def stored(self) -> dict[str, Any]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name))}


def modifiers_of(run: ast.Run) -> Modifiers:
    return Modifiers(
        run.persona.name if run.persona else None,
        run.context.name if run.context else None,
        tuple(anchor.name for anchor in run.anchors),
        run.effort,
        run.mode,
        run.output_to,
        run.on_failure,
        run.on_failure_options,
    )


def guarded(job: Job, modifiers: Modifiers, edges: Edges, work: Callable[[], Traced]) -> Traced:
    """The flow's value, or what `on_failure` puts in its place."""
    action = modifiers.on_failure
    if action not in (*CARRYING_ON, "fallback", "escalate"):
        if action not in RAISING:
            job.recorder.warn(f"`on_failure: {action}` is not known here, so a failure is raised.")
        return work()
    try:
        return work()
    except StoreError:
        raise
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        job.recorder.warn(f"The run failed, and `on_failure: {action}` was carried out. {message}")
        if action == "fallback" and modifiers.on_failure_options:
            return Traced(modifiers.on_failure_options[0][1], edges)
        return Traced(None, edges, missing=UNDETERMINED if action == "escalate" else "error", note=message)


def write_output(job: Job, modifiers: Modifiers, traced: Traced) -> None:
    # A repair is only a candidate, and a fork only a trial, so neither writes a file.
    if not modifiers.output_to or traced.missing or job.dry or not job.recorder.counts:
        return
    data = codec.plain(traced.value)
    as_is = isinstance(data, str) and not modifiers.output_to.endswith(".json")
    try:
        text = data if as_is else json.dumps(data, ensure_ascii=False, indent=2) + "\n"
        holds = {*job.recorder.sources, *sources_under(job.ledger.standing, [traced.judgment or ""])}
        advice = "Move it aside, or name another file."
        files.write(job.ledger, modifiers.output_to, text, holds, advice=advice, result=True)
    except AxonError as error:
        raise AxonError(f"The steps are recorded, but the result was not written. {error}") from None
