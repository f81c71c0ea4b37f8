"""How a step ends: its anchors are checked, `on_violation` is carried out, and its judgment is recorded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from axon_nb.errors import AnchorViolation, Insufficient, StoreError
from axon_nb.language import point
from axon_nb.language import syntax as ast
from axon_nb.models import support
from axon_nb.records import Kind, Passage
from axon_nb.runtime.flow.scope import Scope
from axon_nb.runtime.record.call import Call
from axon_nb.values import anchors, codec
from axon_nb.values.anchors import Check
from axon_nb.values.traced import COMPLETED, INSUFFICIENT, UNDETERMINED, Edges, Traced
from axon_nb.values.types import Mismatch

T = TypeVar("T")


def examine(
    scope: Scope, call: Call, traced: Traced, *, prompt: str | None = None, false_citations: Sequence[str] = ()
) -> list[Check]:
    """`prompt` is there if a model was asked, and so was told the anchors."""
    if not scope.setting.anchors or scope.job.dry or traced.missing or traced.emptied:
        return []

    def judge_support() -> tuple[bool | None, str]:
        cited = [Passage(scope.job.ledger.evidence(c.source, c.version), c.start, c.end) for c in traced.cites]
        found = support.examine(prompt or "", traced.value, cited)
        return found.verdict, found.note

    answered = call.row.kind in ("ask", "flow") and not codec.quoted(traced.value)
    return anchors.examine(
        scope.setting.anchors,
        traced,
        scope.job.ledger,
        scope.job.resources.check,
        asked=prompt is not None,
        false_citations=false_citations,
        support=judge_support if answered else None,
    )


def conclude(
    scope: Scope,
    call: Call,
    node: ast.Node,
    traced: Traced,
    kind: Kind,
    question: str,
    edges: Edges,
    *,
    output: ast.TypeRef | None = None,
    checks: list[Check] | None = None,
    calls: int = 0,
) -> Traced:
    recorder = scope.job.recorder
    outcome = traced.missing or (INSUFFICIENT if traced.emptied else COMPLETED)
    value, cites = traced.value, traced.cites
    if outcome != COMPLETED and traced.note:
        call.detail.setdefault("note", traced.note)
    if checks is None:
        checks = [] if recorder.decided(call, question, edges) else examine(scope, call, traced)
        if isinstance(node, ast.Step) and node.confidence_floor is not None and outcome == COMPLETED:
            checks.append(anchors.floor(f"step {node.name}", node.confidence_floor, traced.confidence))
            if checks[-1].result == anchors.FAILED:
                value, cites, outcome = None, (), INSUFFICIENT
                call.detail["note"] = f"Under the floor of step {node.name}: {checks[-1].note}."
    if checks:
        call.detail["checks"] = checks
        for check in checks:
            if check.result == anchors.NOT_CHECKED:
                recorder.warn(f"{check.anchor}: `{check.clause}` was not checked, because {check.note}.")
    if violation := anchors.worst(scope.setting.anchors, checks):
        anchor, check = violation
        message = f"Step {call.step} broke anchor {anchor.name} ({check.clause}): {check.note}."
        call.detail["note"] = message
        match anchors.action(anchor):
            case "raise" if recorder.row.revision:
                # With its source gone a model may invent. The repair says so, and goes on with the rest.
                value, cites, outcome = None, (), INSUFFICIENT
            case "raise":
                name = anchor.violation_detail or ""
                said = (f"{name}: " if name else "") + f"{message}\nIts value was {codec.describe(codec.plain(value))}."
                raise AnchorViolation(point(said, node, scope.flow), name)
            case "warn":
                recorder.warn(message)
            case "escalate":
                recorder.warn(f"{message} It waits for a person to confirm or correct it.")
                outcome = UNDETERMINED
            case "fallback":
                call.detail["replayable"] = False
                kind, cites = Kind.COMPUTED, ()
                try:
                    value = scope.program.shapes.fit(anchor.violation_detail or anchor.unknown_response or "", output)
                    recorder.warn(f"{message} Its fallback was used.")
                except Mismatch:
                    value, outcome = None, INSUFFICIENT
                    recorder.warn(f"{message} Its fallback does not fit the step's type, so the step has no value.")
    return recorder.judge(
        call, value, kind.value, question, edges, cites, outcome=outcome, confidence=traced.confidence, calls=calls
    )


def persist(scope: Scope, call: Call, attempt: Callable[[], T]) -> T:
    """Under `on_failure: retry`, a failing step is tried again."""
    for _ in range(scope.setting.attempts - 1):
        try:
            return attempt()
        except (Insufficient, StoreError):
            raise
        except Exception as error:
            call.detail.setdefault("failures", []).append(f"{type(error).__name__}: {error}")
    return attempt()
