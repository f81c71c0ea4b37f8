"""The `runtime` that an agentic function is handed."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import PydanticUserError

from axon_nb import threads
from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.feeds import UNKNOWN
from axon_nb.errors import AxonError
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.results.views import Judgment
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.python import choosing
from axon_nb.runtime.python.frames import Frame, label, running
from axon_nb.values import codec
from axon_nb.values.traced import NONE, Edges, Traced, assumed, union
from axon_nb.values.types import SchemaShape, Shape, shape_of

Block = str | Mapping[str, Any] | Evidence | Passage | Judgment
_TEXT = shape_of(str)


class Runtime:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def exec(
        self,
        content: Block | Sequence[Block],
        *,
        response_format: Any = None,
        model: Any = None,
        given: Any = None,
        tools: Sequence[Callable[..., Any]] = (),
        choices: Sequence[Callable[..., Any]] = (),
        max_rounds: int = 8,
    ) -> Any:
        """Ask the model, with the function's docstring as its instruction.

        `content` is text, or a list of `{"type": "text", "text": ...}` blocks, evidence, passages and judgments.
        `response_format` is a type or a JSON Schema. `given` names all that the question rests on, and is shown
        unless `content` already holds it; without it, the answer depends on everything the function has seen.
        With `tools` the model may call them for up to `max_rounds` rounds before it answers. With `choices` it
        picks one function, whose result is returned. Raises `Insufficient` if the model abstains.
        """
        return self._prepare("exec", content, response_format, model, given, tools, choices, max_rounds)()

    async def async_exec(
        self,
        content: Block | Sequence[Block],
        *,
        response_format: Any = None,
        model: Any = None,
        given: Any = None,
        tools: Sequence[Callable[..., Any]] = (),
        choices: Sequence[Callable[..., Any]] = (),
        max_rounds: int = 8,
    ) -> Any:
        """`exec`, without blocking the event loop."""
        work = self._prepare("async_exec", content, response_format, model, given, tools, choices, max_rounds)
        return await asyncio.wrap_future(threads.spawn(work))

    def _prepare(
        self,
        name: str,
        content: Any,
        response_format: Any,
        model: Any,
        given: Any,
        tools: Any,
        choices: Any,
        max_rounds: int,
    ) -> Callable[[], Any]:
        frame = running() or self._frame
        if not frame.call.open:
            raise AxonError(f"This runtime belongs to a call of {frame.function.name} that has returned.")
        if tools and choices:
            raise AxonError("Give exec either `tools` or `choices`, not both.")
        if type(content) is str:
            blocks = texts = [content]
        else:
            blocks = [_block(block) for block in (content if isinstance(content, list | tuple) else [content])]
            texts = [block for block in blocks if isinstance(block, str)]
        plain = frame.plainly_asked(sys._getframe(2)) if given is None and not (tools or choices) else None
        caller = frame.body.called(name) if plain is None else None
        inputs, flows = _traced(frame, caller if given is None else None, content, blocks)
        if caller is None:
            flows = assumed(plain - union(inputs) if len(texts) < len(blocks) else plain) if plain else NONE
            unseen = [Traced(None, flows)] if flows else []
        elif given is None:
            for keyword, setting in (("response_format", response_format), ("model", model)):
                flows |= NONE if setting is None else frame.flow_into(caller, caller.argument(None, keyword), setting)
            unseen = [Traced(None, flows)] if flows else []
        else:
            told = given if isinstance(given, list | tuple) else [given]
            named = [frame.trace(value, results=True, unwrap=True) for value in told]
            spelled = [_spelled_out(traced.value, texts) and not traced.missing for traced in named]
            unseen = [traced for traced, inside in zip(named, spelled, strict=True) if inside]
            inputs = [traced for traced, inside in zip(named, spelled, strict=True) if not inside] + inputs
        if given is not None:  # evidence that it has just read, and put into the text, counts whatever it says
            unseen += [frame.trace(one) for one in frame.lately_read() if any(text_of(one) in text for text in texts)]
        job = frame.job
        asked = choosing.Exec(
            frame,
            job.model if model is None else job.resources.model_named(model),
            prompts.join(prompts.blocks(shown := [traced for traced in inputs if traced.value is not None])),
            [*inputs, *unseen],
            _shape(response_format),
            shown,
            frame.decided(caller),
        )
        if caller and (tools or choices):
            offered = frame.flow_into(caller, caller.argument(None, "tools" if tools else "choices"), tools or choices)
            choose = partial(choosing.choose, asked, tools or choices, max_rounds if tools else 0, offered)
            return partial(_noted, frame, caller, choose, asked)
        # Started now, so that calls gathered together keep the order they were made in.
        call = job.recorder.start(
            frame.call, "exec", "exec", label=label(job, "exec", asked.inputs), step=frame.function.name
        )
        if caller is None:
            return lambda: frame.receive(choosing.ask(asked, call))
        return partial(_noted, frame, caller, lambda receive: receive(choosing.ask(asked, call)), asked)


def _traced(frame: Frame, caller: Caller | None, content: Any, blocks: list[Any]) -> tuple[list[Traced], Edges]:
    """The blocks as inputs, and what their texts come from. Without a caller, `given` says that."""
    if caller is None and type(content) is str:
        return [Traced(content)], NONE
    several = isinstance(content, list | tuple)
    whole = caller.argument(0, "content") if caller else frozenset()
    inputs, flows = [], NONE
    for number, block in enumerate(blocks):
        argument, value = (
            (caller.memory.at_position(whole, number), content[number]) if caller and several else (whole, content)
        )
        edges = frame.flow_into(caller, argument, value) if caller else NONE
        if isinstance(block, str):
            flows |= edges
        inputs.append(Traced(block) if isinstance(block, str) else frame.trace(block, edges, unwrap=True))
    return inputs, flows


def _noted(frame: Frame, caller: Caller, work: Callable[[choosing.Receive], Any], asked: choosing.Exec) -> Any:
    """Do the work, and tell the data flow what came of it. If it raises, that too depends on what was asked."""
    received: list[Traced] = []

    def receive(traced: Traced) -> Any:
        received.append(traced)
        return frame.receive(traced)

    value = UNKNOWN
    try:
        value = work(receive)
        return value
    finally:
        grounds = received if value is not UNKNOWN else [*received, *asked.inputs]
        caller.note(frame.body.event(Traced(None, union(grounds)), value))


def _spelled_out(value: Any, texts: Sequence[str]) -> bool:
    parts = [codec.as_text(leaf) for leaf in codec.leaves(value) if leaf is not None]
    return all(any(part in text for text in texts) for part in parts)


def _block(block: Any) -> Any:
    if type(block) is str:
        return block
    if isinstance(block, Mapping):
        if block.get("type") != "text" or not isinstance(block.get("text"), str):
            raise AxonError(f'A content block is {{"type": "text", "text": "..."}}, not {codec.describe(block)}.')
        return block["text"]
    if isinstance(block, str | Judgment) or codec.quoted(block):
        return block
    raise AxonError(f"exec's content is text, evidence or a judgment, not {codec.describe(block)}.")


def _shape(response_format: Any) -> Shape:
    if response_format is None:
        return _TEXT
    if isinstance(response_format, Mapping):
        # OpenAI's spellings are understood too.
        if response_format.get("type") == "json_object":
            return SchemaShape({"type": "object"})
        wrapped = response_format.get("json_schema") if response_format.get("type") == "json_schema" else None
        return SchemaShape(dict(wrapped["schema"] if wrapped else response_format))
    try:
        shape = shape_of(response_format)
        shape.schema  # noqa: B018  fails here, before any call, if the type has none
    except (PydanticUserError, TypeError) as error:
        raise AxonError(f"response_format must be a type or a JSON Schema: {str(error).splitlines()[0]}") from None
    return shape
