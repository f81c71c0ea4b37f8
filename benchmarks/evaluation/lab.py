"""Fresh copies of a finished review, and what a review must come to, worked out with neither side's records."""

import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from benchmarks.evaluation import task
from benchmarks.evaluation.meter import Meter
from benchmarks.evaluation.retrieval import Retriever, written


class Fact(NamedTuple):
    inputs: Any  # a prompt, or a rule's arguments
    value: Any


class Trial(NamedTuple):
    """One review that the model answered live."""

    values: dict[str, Any]
    accepted: set[str]
    meter: Meter
    seconds: float
    people: int


class Lab:
    def __init__(self, data: task.Data, folder: Path, larger: str, smaller: str) -> None:
        self.data, self.folder, self.larger, self.smaller = data, folder, larger, smaller
        self.tape, self.retrieve = folder / "tape", Retriever(folder)
        self._first: dict[type, tuple[Path, Trial]] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def load(self, app) -> int:
        for name, text in (self.data.texts | {"flyer": task.FLYER}).items():
            app.add(name, text)
        return app.screen()

    def trial(self, app, people: int = 0) -> Trial:
        began = time.perf_counter()
        app.review()
        seconds = time.perf_counter() - began
        app.accept()
        return Trial(app.values(), app.accepted(), app.model, seconds, people)

    def first(self, side) -> Trial:
        """The review that the experiments start from. They compare nothing unless it asks what the reference asks."""
        if side not in self._first:
            with closing(side(self.new_folder(), Meter(self.larger, self.tape, live=True))) as app:
                trial = self.trial(app, self.load(app))
            reference = Meter(self.larger, self.tape)
            self.expected(self.data.texts, reference)
            if unlike := trial.meter.asked ^ reference.asked:
                raise RuntimeError(f"{len(unlike)} requests are sent by only one of {side.name} and the reference.")
            self._first[side] = app.folder, trial
        return self._first[side][1]

    def reviewed(self, side, meter: Meter | None = None):
        self.first(side)
        folder = shutil.copytree(self._first[side][0], self.new_folder(), dirs_exist_ok=True)
        return closing(side(folder, meter or Meter(self.larger, self.tape)))

    def expected(self, texts: dict[str, str], meter: Meter | None = None) -> dict[str, Fact]:
        """A review from scratch, in plain Python."""
        meter = meter or Meter(self.larger, self.tape)

        def ask(step: str, over: dict[str, str]) -> Fact:
            question = task.QUESTIONS[step]
            if not (shown := self.retrieve(question.query, over)):
                return Fact(None, None)
            prompt = written(shown) + f"\n\n{question.text}"
            reply = meter.ask(self.retrieve.request(prompt, TypeAdapter(question.kind).json_schema())).reply
            return Fact(prompt, None if reply.abstain else reply.value)

        facts = {step: ask(step, texts) for step in task.POOLED}
        facts |= {f"{step} [{name}]": ask(step, {name: texts[name]}) for name in texts for step in task.EACH}
        terms = {name: facts[f"Term [{name}]"].value for name in texts}
        facts |= {
            f"Short [{name}]": Fact([n], None if n is None else task.short_enough(n)) for name, n in terms.items()
        }
        stated = [years for years in terms.values() if years is not None]
        return facts | {"Longest": Fact(list(terms.values()), max(stated, default=None))}
