"""One `exec`: a plain question, or rounds in which the model chooses a function to call."""

from __future__ import annotations

import functools
import inspect
import operator
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, PydanticUserError, create_model

from axon_nb.errors import AxonError
from axon_nb.models.base import Model
from axon_nb.records import Kind
from axon_nb.runtime import functions
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.ask.consult import consult, grounds_of
from axon_nb.runtime.ask.replies import Question
from axon_nb.runtime.ask.rewording import reworded
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.frames import Frame
from axon_nb.runtime.record.call import Call
from axon_nb.values import codec
from axon_nb.values.traced import INSUFFICIENT, NONE, Edges, Traced, control, derive
from axon_nb.values.types import Mismatch, SchemaShape, Shape

INFERENCE = Kind.INFERENCE.value


@dataclass(slots=True)
class Exec:
    frame: Frame
    model: Model
    pieces: list[str]
    inputs: list[Traced]
    shape: Shape
    content: Sequence[Traced]  # what the pieces were made from
    control: Edges  # what decided that it is asked


Receive = Callable[[Traced], Any]  # hands a value to the function that asked


def ask(asked: Exec, call: Call) -> Traced:
    frame, inputs = asked.frame, asked.inputs
    job = frame.job
    instruction, pieces, override = frame.function.instruction, asked.pieces, job.recorder.override(call)
    if "ask" in override:
        instruction, content = reworded(override["ask"], instruction, asked.content, frame.arguments)
        pieces, inputs = prompts.join(prompts.blocks(content)), [*inputs, *content]
    with call:
        edges, shown, lack = grounds_of(job, inputs)
        if asked.control:
            edges |= asked.control
        if lack:
            return job.recorder.pass_over(call, lack, edges, calls=1)
        if "value" in override:
            return job.forked(call, codec.decode(override["value"], job.ledger.evidence), asked.control)
        model = job.model_at(call, asked.model) if override else asked.model
        question = Question(model, instruction, pieces, asked.shape, inputs, shown)
        said = consult(job, call, question)
        if said.traced is None:
            call.detail.setdefault("note", said.abstention(question))
        traced = said.traced or Traced(None, missing=INSUFFICIENT)
        return job.recorder.judge(
            call,
            traced.value,
            INFERENCE,
            said.key,
            said.edges(edges),
            traced.cites,
            outcome=traced.missing or "completed",
            confidence=traced.confidence,
            calls=1,
        )


class Option(NamedTuple):
    """A function on offer. `fixed` holds the arguments that a `partial` or a bound method has settled."""

    function: Function
    fixed: dict[str, Any]
    arguments: Shape

    @staticmethod
    def of(target: Callable[..., Any]) -> Option:
        partial = target if isinstance(target, functools.partial) else functools.partial(target)
        target, args, keywords = partial.func, partial.args, partial.keywords
        function = functions.of(target)
        if function and inspect.ismethod(target):
            args = (target.__self__, *args)
        function = function or Function(target)
        fixed = {**dict(zip(function.signature.parameters, args, strict=False)), **keywords}
        try:
            hints = typing.get_type_hints(function.body)
        except (NameError, TypeError):
            hints = {}
        parameters: dict[str, Any] = {
            name: (
                hints.get(name, Any),
                Field(
                    ... if name in function.signature.required else function.full.parameters[name].default,
                    description=function.inputs.get(name, {}).get("description"),
                ),
            )
            for name in function.signature.parameters
            if name not in fixed
        }
        try:
            shape = Shape(
                create_model(f"{function.name}_arguments", __config__=ConfigDict(extra="forbid"), **parameters)
            )
            shape.schema  # noqa: B018  fails here if a parameter's type has none
        except PydanticUserError:
            raise AxonError(
                f"A model cannot supply the arguments of {function}. "
                "Settle those that are not JSON with functools.partial."
            ) from None
        return Option(function, fixed, shape)

    def describe(self) -> str:
        lines = [f"- {self.function.name}: {' '.join(self.function.instruction.split())}".rstrip(": ")]
        for name, schema in self.arguments.schema["properties"].items():
            lines.append(f"    {name} ({schema.get('type', 'any')}) {schema.get('description', '')}".rstrip())
        return "\n".join(lines)


def _exactly(name: str) -> Any:
    return Literal[name]


class Choice(Shape):
    """`{"call": name, "arguments": {...}}`, or `{"answer": ...}` where the model may also answer."""

    def __init__(self, options: dict[str, Option], answer: Shape | None) -> None:
        forms = [
            create_model(f"call_{name}", call=(_exactly(name), ...), arguments=(option.arguments.annotation, ...))
            for name, option in options.items()
        ]
        if answer:
            forms.append(
                create_model("answer", answer=(Any if isinstance(answer, SchemaShape) else answer.annotation, ...))
            )
        super().__init__(functools.reduce(operator.or_, forms))
        if isinstance(answer, SchemaShape):
            self.schema["$defs"]["answer"]["properties"]["answer"] = answer.schema
        self._options, self._answer = options, answer

    def validate(self, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("call"), str) and value["call"] in self._options:
            self._options[value["call"]].arguments.validate(value.get("arguments") or {})
            return {"call": value["call"], "arguments": value.get("arguments") or {}}
        if self._answer and isinstance(value, dict) and "answer" in value:
            return {"answer": self._answer.validate(value["answer"])}
        raise Mismatch(
            [f'expected "call" to be one of {", ".join(self._options)}' + (', or an "answer"' if self._answer else "")]
        )


def choose(asked: Exec, targets: Sequence[Callable[..., Any]], rounds: int, offered: Edges, receive: Receive) -> Any:
    """With no rounds, the result of the one function chosen. Otherwise the answer after at most that many calls.

    `offered` is where the arguments that are already settled come from.
    """
    frame = asked.frame
    options = {option.function.name: option for option in map(Option.of, targets)}
    if len(options) < len(targets):
        raise AxonError("Two of the functions offered to the model have one name.")
    shape = Choice(options, asked.shape if rounds else None)
    offer = (
        "Functions:\n"
        + "\n".join(option.describe() for option in options.values())
        + '\n\nTo call one, reply {"call": its name, "arguments": {...}}.'
        + (' When you can answer, reply {"answer": ...}.' if rounds else "")
    )
    pieces, inputs = prompts.join([asked.pieces, [offer]]), list(asked.inputs)
    recorder, name = frame.job.recorder, frame.function.name
    with recorder.start(frame.call, "choice", "tools" if rounds else "choices") as group:
        for made in range(rounds + 1):
            call = recorder.start(group, "exec", "exec", step=name)
            decision = ask(replace(asked, pieces=pieces, inputs=inputs, shape=shape), call)
            if "answer" in receive(decision):
                return receive(decision._replace(value=decision.value["answer"]))
            if rounds and made == rounds:
                break
            result = _call(asked, group, options[decision.value["call"]], decision, offered)
            value = receive(result)
            if not rounds:
                return value
            said = f"You called {codec.as_text(decision.value)}, which returned:\n"
            pieces, inputs = prompts.join([pieces, [said, *prompts.show(value)]]), [*inputs, decision, result]
        raise AxonError(f"The model in {name} still had no answer after {rounds} tool calls. Raise `max_rounds`.")


def _call(asked: Exec, group: Call, option: Option, decision: Traced, offered: Edges) -> Traced:
    frame = asked.frame
    supplied = option.arguments.validate(decision.value["arguments"])
    arguments = {
        name: frame.trace(value, NONE if codec.quoted(value) else offered) for name, value in option.fixed.items()
    }
    arguments |= {name: derive(getattr(supplied, name), decision) for name in decision.value["arguments"]}
    decided = asked.control | control(decision.edges)
    child = Frame.under(frame.job, group, option.function, arguments, decided, frame.memory, chosen=True)
    try:
        return child.run()
    finally:
        if child.result is None:
            frame.see(Traced(None, child.edges()))
