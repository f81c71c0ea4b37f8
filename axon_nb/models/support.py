"""Whether cited passages support a value. It is judged on this machine, whichever model gave the value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from axon_nb.errors import ModelError
from axon_nb.models.reader.task import Task
from axon_nb.records import Passage, shorten, text_of
from axon_nb.values import citations, codec

_LABELS = {True: "supported", False: "NOT SUPPORTED", None: "support unclear"}


class Support(NamedTuple):
    verdict: bool | None  # None when it cannot tell
    reason: str
    passage: Passage | None = None  # the sentence that the verdict rests on
    contradicted: bool = False  # the passages say otherwise, and are not merely silent
    passages: tuple[Passage, ...] = ()  # for a sentence: all that it was weighed against

    @property
    def finding(self) -> str:
        """ "supported", "contradicted", "not found" or "cannot tell"."""
        if self.verdict is False:
            return "contradicted" if self.contradicted else "not found"
        return "supported" if self.verdict else "cannot tell"

    @property
    def label(self) -> str:
        return _LABELS[self.verdict]

    @property
    def note(self) -> str:
        if self.passage is None:
            return self.reason
        return f"{self.reason}: “{shorten(text_of(self.passage), 300)}” ({self.passage.place})"

    def __repr__(self) -> str:
        return f"{self.label}, as {self.note}"


NOTHING_STATED = Support(True, "it says that nothing is stated")


def of_sentence(sentence: str, passages: Sequence[Passage]) -> Support:
    """One sentence against the passages that may support it. Its every number and day must be in them.

    Raises `ModelError` if the network cannot be had.
    """
    from axon_nb.models.reader import verify

    return verify.sentence(" ".join(sentence.split()), citations.widen(passages))


def examine(prompt: str, value: Any, cited: Sequence[Passage]) -> Support:
    """`prompt` is what was asked, if anything was. Every part of the value must be supported."""
    silent = citations.says_nothing(value)
    if silent and (value is None or not prompt):
        return NOTHING_STATED
    if not (cited or silent):
        return Support(False, "it cites no passage")
    # Imported here, since NumPy and ONNX Runtime would slow every import of the package.
    from axon_nb.models.reader import verify

    task = Task.of("", prompt, [])
    sources = {passage.evidence.name: text_of(passage.evidence) for passage in cited}.values()
    lasts = [block.removesuffix("[…]").strip().rpartition("\n")[2] for block in task.inputs]
    inputs = [block for block, last in zip(task.inputs, lasts, strict=True) if not any(last in s for s in sources)]
    try:
        if silent:
            return verify.silence(task)
        return verify.examine(task._replace(inputs=inputs), codec.plain(value), citations.widen(cited))
    except ModelError as error:
        return Support(None, f"the check could not run: {' '.join(str(error).split())}")
