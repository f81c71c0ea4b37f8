"""What a trace may have been handed by the runs before it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from axon_nb.interop.traces.answers import Answer, Answers
from axon_nb.interop.traces.joining import Live
from axon_nb.interop.traces.replay import UNTRACED
from axon_nb.interop.traces.timeline import Placed
from axon_nb.records import Edge
from axon_nb.storage.rows import RunRow
from axon_nb.values.traced import ASSUMED, NONE, Edges

SINGLE_CALLS = ("LLM", "RETRIEVER", "RERANKER", "TOOL")


@dataclass
class Handover:
    answers: Answers
    run: RunRow  # the trace's
    live: Live | None
    displaced: Callable[[], set[str]]  # what it repeats, with all that was made from that
    enclosed: Collection[str]  # runs that started inside other traces

    def to_input(self, root: Placed) -> Edges:
        span, given = root.span, first_input(root)
        if span.input is None:  # a plain span around a script's calls, any of which may have been handed something
            given = [given, *map(first_input, root.children)]
        edges = self._repeated(given, self._is_earlier)
        if self.live:
            edges |= {Edge(id, ASSUMED) for id in self.live.fed_by if id not in self.displaced()}
        # A call that no span encloses is one line of a script, which may have done anything with earlier answers.
        alone = span.kind in SINGLE_CALLS and span.parent is None and not (self.live and self.live.has_caller)
        return edges | UNTRACED if alone and self.answers.any_run(self._is_earlier) else edges

    def to_prompt(self, prompt: str) -> Edges:
        """A graph that is run again often gets the same replies, so other traces count only in its input."""

        def is_own(answer: Answer) -> bool:
            return answer.run.kind != "import" and answer.run.id not in self.enclosed and self._is_earlier(answer)

        return self._repeated(prompt, is_own) if self.live else NONE

    def _is_earlier(self, answer: Answer) -> bool:
        other, options = answer.run, self.run.options
        if (other.ended or 0) > self.run.started or other.options.get("trace") == options["trace"]:
            return False
        if "independent" in options and other.options.get("independent") == options["independent"]:
            return False
        if not self.live:
            return other.kind == "import"
        return other.writer == self.run.writer and answer.judgment not in self.displaced()

    def _repeated(self, value: Any, counts: Callable[[Answer], bool]) -> Edges:
        repeated = self.answers.repeated_in(value, counts)
        edges = frozenset(Edge(id, ASSUMED) for id in repeated.judgments)
        return edges if repeated.complete else edges | UNTRACED


def first_input(placed: Placed) -> Any:
    """A span's input, or if it states none, that of the first span in it."""
    while placed.span.kind != "LLM" and placed.span.input is None and placed.children:
        placed = min(placed.children, key=lambda child: child.start)
    return placed.span.prompt() if placed.span.kind == "LLM" else placed.span.input
