"""What a model is asked, what it answers, and what every back end provides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from axon_nb.records import Evidence, Passage


@dataclass(frozen=True)
class Request:
    """One question. It is a pure function of the step and its inputs."""

    step: str
    system: str  # persona, context and anchors; may be empty
    content: str  # the inputs, then the question
    schema: dict[str, Any]  # the JSON Schema of the step's type
    passages: tuple[Passage, ...] = ()  # the evidence that `content` shows
    temperature: float = 0.0
    max_tokens: int | None = None
    effort: str | None = None  # low, medium, high or max
    needs_confidence: bool = False  # a floor applies, so the model should report its confidence
    needs_context: int | None = None  # the step's `requires_context`, in tokens
    stream: bool = False

    @property
    def prompt(self) -> str:
        """All the text the model is shown."""
        return f"{self.system}\n\n{self.content}" if self.system else self.content


@dataclass(frozen=True)
class Reply:
    """What a callable model returns to cite, to report its confidence, or to abstain.

    A citation is a `Passage`, an `Evidence`, a source's name, or a quotation from what the model was shown.
    """

    value: Any = None
    cites: Sequence[Passage | Evidence | str] = ()
    confidence: float | None = None
    abstain: bool = False


@dataclass  # a frozen one is several times slower to make
class Answer:
    """A back end's reply, not yet validated against the step's type."""

    reply: Reply = field(default_factory=Reply)
    raw: str = ""  # exactly what came back
    problem: str | None = None  # why `raw` is no reply (not JSON, cut off); the runtime may ask again
    attach: bool = False  # the model could not cite, so the runtime attaches what it was shown
    by: str = ""  # which model answered, where the back end has several
    note: str = ""  # why it abstained
    gap: str = ""  # "cannot tell", if it abstained although the answer may stand in what it read
    cut_off: bool = False  # the reply ran out of room
    no_temperature: bool = False  # the model takes none, so the request's was left out
    sent: str = ""  # text that the back end added to the prompt, such as the reply format
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # US dollars
    retries: list[str] = field(default_factory=list)  # transport faults that were waited out


class Model(Protocol):
    """Making one is cheap: nothing is loaded, downloaded or contacted until `ask`."""

    name: str  # for people, and for a string model the string that makes it again; never holds a key
    identity: str  # all that tells its replies from another model's: model, endpoint, our own wording

    def ask(self, request: Request, on_text: Callable[[str], None] | None = None) -> Answer:
        """Block until the reply is there. Safe from any thread and under a running event loop.

        `on_text` gets each new piece of a streamed reply. Failures are raised as `ModelError`, except
        those of a user's own callable, which pass through unchanged.
        """
        ...
