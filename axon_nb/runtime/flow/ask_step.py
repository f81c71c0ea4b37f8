"""Steps that ask a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from axon_nb.language import syntax as ast
from axon_nb.records import Gap, Kind, digest
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.ask.consult import consult, grounds_of
from axon_nb.runtime.ask.material import Material
from axon_nb.runtime.ask.reading import Reading
from axon_nb.runtime.ask.replies import Question, Said
from axon_nb.runtime.ask.sharing import Table
from axon_nb.runtime.flow.conclude import conclude, examine, persist
from axon_nb.runtime.flow.scope import NOTHING, Scope
from axon_nb.runtime.record.call import Call
from axon_nb.values import anchors, citations, codec
from axon_nb.values.anchors import Check
from axon_nb.values.placeholders import Placeholder
from axon_nb.values.traced import INSUFFICIENT, Traced
from axon_nb.values.types import Shape

NO_STEP = ast.Step("")


class StepQuestion(NamedTuple):
    inputs: Sequence[Traced]  # shown before the question
    pieces: list[str]  # the question
    interpolated: Sequence[Traced] = ()
    shape: Shape | None = None  # where the step declares no type


def ask(scope: Scope, call: Call, node: ast.Node, wanted: StepQuestion, step: ast.Step = NO_STEP) -> Traced:
    job, setting = scope.job, scope.setting
    inputs = [*wanted.inputs, *wanted.interpolated]
    edges, shown, lack = grounds_of(job, inputs)
    edges |= scope.control
    if setting.part_size and not lack and (gone := next((traced for traced in inputs if traced.emptied), None)):
        lack = Traced(None, missing=INSUFFICIENT, note=gone.note or "all of its sources are withdrawn")
    if lack:
        call.asked = digest("".join(wanted.pieces))
        return job.recorder.pass_over(call, lack, edges, calls=1)

    given = [traced for traced in wanted.inputs if traced.value is not NOTHING and traced.value is not None]
    model = job.model_at(call, job.model)
    is_small = model.name.partition(":")[0] == "local"
    reading = None
    if setting.part_size and shown:
        material = Material.of(given, job.recorder.row_sources, one_by_one=is_small)
        seat = scope.seat or Table(1).seats[0]
        # A value that a question names is its own ground, and must not reach the others.
        reading = Reading(
            job, call, seat, material, wanted.pieces, setting.part_size, private=bool(wanted.interpolated)
        )
        blocks = [material.show(material.own)]
    else:
        # An input that the question spells out is not shown a second time.
        spelled = {codec.as_text(traced.value) for traced in wanted.interpolated}
        given = [traced for traced in given if not (spelled and codec.as_text(traced.value) in spelled)]
        # The small models would take a row's questions and quotations for its values.
        blocks = prompts.blocks(given, 0 if is_small else prompts.ROOM)
    persona = scope.program.get(step.persona, ast.Persona) if step.persona else setting.persona
    context = setting.context
    if zone := step.now or (context and context.now):
        blocks.append([prompts.clock(job.clock, zone)])
    floors = [(f"step {step.name}", step.confidence_floor)] if step.confidence_floor is not None else []
    if persona and persona.confidence_threshold is not None:
        floors.append((f"persona {persona.name}", persona.confidence_threshold))
    question = Question(
        model,
        reading.material.instruction if reading else setting.system(persona),
        prompts.join([*blocks, wanted.pieces]),
        wanted.shape if wanted.shape and not step.output else scope.program.shapes.shape(step.output),
        inputs,
        shown,
        temperature=(context and context.temperature) or 0.0,
        sets_temperature=context is not None and context.temperature is not None,
        max_tokens=context.max_tokens if context else None,
        effort=setting.effort,
        needs_confidence=bool(floors) or any(anchor.confidence_floor is not None for anchor in setting.anchors),
        needs_context=step.requires_context,
        stream=step.output is not None and step.output.name == "Stream",
        unknown_responses=[anchor.unknown_response for anchor in setting.anchors if anchor.unknown_response],
        shows_all=reading is not None and reading.shows_all(blocks[0]),
        rivals=reading.material.files if reading else (),
    )

    checks: list[Check] = []

    def vet(said: Said) -> str | None:
        assert said.traced
        prompt = "".join(question.pieces)
        answer = said.traced._replace(missing=None)  # the anchors have their say on an unverified answer too
        checks[:] = examine(scope, call, answer, prompt=prompt, false_citations=said.false_citations)
        violation = anchors.worst(setting.anchors, checks)
        # Under `warn` and `log` the reply is let through, so it is not asked again.
        if violation and anchors.action(violation[0]) not in ("warn", "log"):
            return f"{violation[1].note} ({violation[1].clause})"
        return None

    if reading:
        said = reading.consult(question)
    else:
        said = persist(scope, call, lambda: consult(job, call, question, vet if setting.anchors else None))
    traced = said.traced
    if traced is None:
        checks.clear()
        traced = Traced(None, missing=INSUFFICIENT, note=said.abstention(question))
    elif job.dry and not call.reused:
        traced = Traced(Placeholder.of(call.step, traced.value))
    elif floors and not traced.missing:
        below = [anchors.floor(owner, limit, traced.confidence) for owner, limit in floors]
        checks += below
        if failed := next((check for check in below if check.result == anchors.FAILED), None):
            traced = Traced(None, missing=INSUFFICIENT, note=f"Under the floor of {failed.anchor}: {failed.note}.")
            call.detail["gap"] = Gap.CANNOT_TELL.value
    if said.traced and not said.traced.missing and shown and citations.says_nothing(said.traced.value):
        call.detail.setdefault("note", f"It read {citations.searched(shown)}.")
    return conclude(
        scope,
        call,
        node,
        traced,
        Kind.INFERENCE,
        said.key,
        said.edges(edges),
        output=step.output,
        checks=checks,
        calls=len(reading.parts) if reading else 1,
    )
