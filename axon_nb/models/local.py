"""The default model. It reads where the answer is in the input, and calls a small writer where a step must write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

from axon_nb.downloads import with_revision
from axon_nb.errors import ModelError
from axon_nb.models import schemas
from axon_nb.models.base import Answer, Reply, Request
from axon_nb.models.embedded import EmbeddedModel
from axon_nb.models.reader import ENTAILMENT, READER, VERSION
from axon_nb.models.reader.task import Task
from axon_nb.models.reader.texts import CannotTell, NotFound, Text, of_input, of_passages
from axon_nb.records import digest

WRITER = "HuggingFaceTB/SmolLM2-360M-Instruct"
LONGEST = 40_000  # characters; a whole contract, in about half a minute
LARGER = "A larger model may answer: name one with --model."
ENGLISH_ONLY = "The local reader knows only English. Name another model with --model."


class LocalModel:
    name = "local"

    def __init__(self) -> None:
        self._writer = EmbeddedModel(WRITER)
        self.identity = f"local#{digest(f'{READER} {ENTAILMENT} {VERSION} {self._writer.identity}')}"

    def download(self) -> None:
        """The writer. The reader serves every model's support check, so `prefetch` always gets that."""
        if find_spec("mistralrs"):
            self._writer.download()

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        task = Task.of(request.system, request.content, request.passages)
        if _must_write(request, task):
            written = self._writer.ask(request, on_text)
            return replace(written, by=f"local ({with_revision(WRITER, self._writer.download())})")
        _check_length(request)
        # Imported here, since NumPy and ONNX Runtime would slow every import of the package.
        from axon_nb.models.reader import networks
        from axon_nb.models.reader.answer import Reading

        with networks.metered() as used:
            try:
                found = Reading(task, request.schema, _in_english(task)).answer()
            except NotFound as nothing:
                answer = Answer(Reply(abstain=True), raw=str(nothing) or "No answer.", note=_note(nothing))
                answer.gap = "cannot tell" if isinstance(nothing, CannotTell) else ""
            else:
                reply = Reply(found.value, found.cites, found.confidence)
                # What it read in another step's value has that value's citations.
                inherit = any(text.passage is None for text in found.grounds) and not found.cites
                answer = Answer(reply, raw="\n".join(found.scores), attach=inherit)
        by = f"local ({', '.join(used)})" if used else "local"
        return replace(answer, by=by, input_tokens=sum(used.values()), output_tokens=0, cost=0.0)


def _must_write(request: Request, task: Task) -> bool:
    """Only text is ever written. A number, a day or a verdict that the writer made up would pass for a finding."""
    schema = request.schema
    if request.stream or not schemas.is_readable(schema, schema):
        return True
    if not (task.passages or task.inputs):
        return schemas.plain(schema, schema).get("type") != "boolean"
    if not schemas.has_free_text(schema):
        return False
    is_record = schemas.plain(schemas.plain(schema, schema).get("items", schema), schema).get("properties")
    return not (task.question or (is_record and not task.asks_to_write))


def _check_length(request: Request) -> None:
    if len(request.content) > LONGEST:
        raise ModelError(
            f"The input of step {request.step} is too long: {len(request.content):,} characters, and the local reader "
            f"takes {LONGEST:,}.\nNarrow it with a Find step first, or name a larger model."
        )
    if (request.needs_context or 0) > 8192:
        raise ModelError(
            f"Step {request.step} requires a context of {request.needs_context:,} tokens, and the local reader "
            "has 8,192.\nName a larger model."
        )


def _in_english(task: Task) -> list[Text]:
    from axon_nb.models.reader.languages import is_english

    texts = [*of_passages(task.passages), *(text for block in task.inputs for text in of_input(block))]
    if not texts:
        raise CannotTell("The step was given nothing to read.")
    english = [text for text in texts if is_english(text.words)]
    # A heading or a figure passes for English in any document.
    mostly = 2 * sum(len(text.words) for text in english) > sum(len(text.words) for text in texts)
    if not is_english(task.ask) or not (mostly or any(len(text.words.split()) > 5 for text in english)):
        raise NotEnglish(ENGLISH_ONLY)
    return english


class NotEnglish(CannotTell):
    pass


def _note(nothing: NotFound) -> str:
    if isinstance(nothing, NotEnglish):
        return str(nothing)
    if isinstance(nothing, CannotTell):
        return f"{nothing} {LARGER}"
    return str(nothing)
