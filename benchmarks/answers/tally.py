"""Counting answers, and timing the model alone."""

from collections import Counter, defaultdict
from statistics import mean

import psutil

from axon_nb import models


def _processor_seconds() -> float:
    """The writer runs in a child process."""
    ours = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (ours, *ours.children(recursive=True)))


class Timed:
    """A model that keeps the processor time of each answer. It is loaded first, so that loading is not counted."""

    def __init__(self, name: str) -> None:
        self._model = models.resolve(name)
        self.name, self.identity = self._model.name, self._model.identity
        self._model.ask(models.Request("Warm", "", "It opened in 1932.\n\nWhen did it open?", {"type": "integer"}))
        self.seconds: list[float] = []

    def ask(self, request: models.Request, on_text: None = None) -> models.Answer:
        began = _processor_seconds()
        answer = self._model.ask(request)
        self.seconds.append(_processor_seconds() - began)
        return answer

    def __str__(self) -> str:
        return f"{self.name}: {mean(self.seconds):.2f} s of processor time a question"


class Tally:
    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, kind: str, *, stated: bool, given: bool, right: bool) -> None:
        for name in (kind, "all"):
            self._counts[name].update(asked=1, stated=stated, given=given, right=right)

    def __str__(self) -> str:
        return "\n".join(
            f"{kind:16} precision {share(n['right'], n['given'])}, recall {share(n['right'], n['stated'])}, "
            f"wrong {share(n['given'] - n['right'], n['asked'])}"
            for kind, n in sorted(self._counts.items(), key=lambda pair: pair[0] == "all")
        )


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.0%} ({part} of {whole})"
