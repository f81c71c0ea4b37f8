"""The `runtime` that an agentic function is handed."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import PydanticUserError

from axon_nb import threads
from axon_nb.errors import AxonError
from axon_nb.records import Evidence, Passage
from axon_nb.results.views import Judgment
from axon_nb.runtime.ask import prompts
from axon_nb.runtime.python import choosing
from axon_nb.runtime.python.frames import Frame, label, running
from axon_nb.values import codec
from axon_nb.values.traced import Traced
from axon_nb.values.types import SchemaShape, Shape, shape_of

Block = str | Mapping[str, Any] | Evidence | Passage | Judgment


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
        return self._prepare(content, response_format, model, given, tools, choices, max_rounds)()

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
        work = self._prepare(content, response_format, model, given, tools, choices, max_rounds)
        return await asyncio.wrap_future(threads.spawn(work))

    def _prepare(
        self, content: Any, response_format: Any, model: Any, given: Any, tools: Any, choices: Any, max_rounds: int
    ) -> Callable[[], Any]:
        frame = running() or self._frame
        if not frame.call.open:
            raise AxonError(f"This runtime belongs to a call of {frame.function.name} that has returned.")
        if tools and choices:
            raise AxonError("Give exec either `tools` or `choices`, not both.")
        blocks = [_block(block) for block in (content if isinstance(content, list | tuple) else [content])]
        texts = [block for block in blocks if isinstance(block, str)]
        objects = iter(frame.trace([block for block in blocks if not isinstance(block, str)], unwrap=True))
        inputs = [Traced(block) if isinstance(block, str) else next(objects) for block in blocks]
        if given is None:
            unseen = [frame.everything()] if texts else []
        else:
            named = frame.trace(given if isinstance(given, list | tuple) else [given], results=True, unwrap=True)
            spelled = [_spelled_out(traced.value, texts) and not traced.missing for traced in named]
            unseen = [traced for traced, inside in zip(named, spelled, strict=True) if inside]
            inputs = [traced for traced, inside in zip(named, spelled, strict=True) if not inside] + inputs
        unseen += frame.trace(
            passage for passage in frame.lately_read() if any(passage._text in text for text in texts)
        )
        job = frame.job
        asked = choosing.Exec(
            frame,
            job.model if model is None else job.resources.model_named(model),
            prompts.join(prompts.blocks(content := [traced for traced in inputs if traced.value is not None])),
            [*inputs, *unseen],
            _shape(response_format),
            content,
        )
        if tools or choices:
            return partial(choosing.choose, asked, tools or choices, max_rounds if tools else 0)
        # Started now, so that calls gathered together keep the order they were made in.
        call = job.recorder.start(
            frame.call, "exec", "exec", label=label(job, "exec", asked.inputs), step=frame.function.name
        )
        return lambda: frame.receive(choosing.ask(asked, call))


def _spelled_out(value: Any, texts: Sequence[str]) -> bool:
    parts = [codec.as_text(leaf) for leaf in codec.leaves(value) if leaf is not None]
    return all(any(part in text for text in texts) for part in parts)


def _block(block: Any) -> Any:
    if isinstance(block, Mapping):
        if block.get("type") != "text" or not isinstance(block.get("text"), str):
            raise AxonError(f'A content block is {{"type": "text", "text": "..."}}, not {codec.describe(block)}.')
        return block["text"]
    if isinstance(block, str | Judgment) or codec.quoted(block):
        return block
    raise AxonError(f"exec's content is text, evidence or a judgment, not {codec.describe(block)}.")


def _shape(response_format: Any) -> Shape:
    if isinstance(response_format, Mapping):
        # OpenAI's spellings are understood too.
        if response_format.get("type") == "json_object":
            return SchemaShape({"type": "object"})
        wrapped = response_format.get("json_schema") if response_format.get("type") == "json_schema" else None
        return SchemaShape(dict(wrapped["schema"] if wrapped else response_format))
    try:
        shape = shape_of(str if response_format is None else response_format)
        shape.schema  # noqa: B018  fails here, before any call, if the type has none
    except (PydanticUserError, TypeError) as error:
        raise AxonError(f"response_format must be a type or a JSON Schema: {str(error).splitlines()[0]}") from None
    return shape
