"""`checks.supported` on right numbers and on planted wrong ones, each given as a value and in a sentence.

A number cites the best passage that has its digits. Each field is asked in one of its wordings, in turn.
"""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from axon_nb import Passage, Reply, Session, checks
from axon_nb.evidence import Finder
from axon_nb.models.reader import english
from axon_nb.models.reader.task import Task
from axon_nb.records import text_of
from axon_nb.values.numbers import numbers_in
from benchmarks.answers import sets, values
from benchmarks.answers.tally import share

_DIGITS = re.compile(r"(?<![\w.,/-])(?!(?:19|20)\d\d\b)\d+(?:,\d{3})*(?:\.\d+)?(?![\w/]|[.,]\d)")


def cases(asked: sets.Asked, found: list[Passage], chance: random.Random) -> Iterator[tuple[str, float, Passage]]:
    """The kind of each answer, its number, and what it cites."""
    right = float(asked.expected)
    scales = [scale for scale in (1, 1e-3, 1e6) if abs(right) >= scale or scale == 1]  # or it would round to a 0
    holding = [(p, scale) for p in found for scale in scales if round(abs(right) / scale, 3) in _numbers(p)]
    if not (holding and right):
        return
    passage, scale = holding[0]
    yield "right", right, passage
    yield "a digit changed", right + chance.choice([1, 2, 3]) * 10 ** max(len(str(int(abs(right)))) - 2, 0), passage
    yield "another scale", right * 1000 if right % 1000 else right / 1000, passage
    yield "another sign", -right, passage
    for kind, among in (("a neighbour", [passage]), ("from another passage", [p for p in found[:5] if p != passage])):
        others = [(float(digits.replace(",", "")) * scale, p) for p in among for digits in _DIGITS.findall(text_of(p))]
        if others := [(number, p) for number, p in others if abs(number - abs(right)) > abs(right) * 0.005]:
            yield kind, *chance.choice(others)


def _numbers(passage: Passage) -> set[float]:
    return {round(abs(number), 3) for number in numbers_in(text_of(passage))}


def sentence(asked: sets.Asked, number: float) -> str:
    written = f"{number:,.3f}".rstrip("0").rstrip(".")
    words = re.sub(r"^In [\w ]+, |,? (\(USD[\w ]*\)|in (USD )?millions( of dollars)?|in dollars)", "", asked.words)
    question = Task(words, [], []).question or words
    return english.statement(question, f"{written} million" if "million" in asked.words else written) or ""


def numeric(document: sets.Document, turn: int) -> list[sets.Asked]:
    fields: dict[str, list[sets.Asked]] = {}
    for asked in document.questions:
        if asked.type in ("Integer", "Float") and asked.expected is not None:
            fields.setdefault(asked.field, []).append(asked)
    return [wordings[(turn + at) % len(wordings)] for at, wordings in enumerate(fields.values())]


def measure(chosen: Iterable[str], part: str, data: Path, first: int | None) -> None:
    accepted, finder, chance = Counter[tuple[str, str, bool]](), Finder(), random.Random(0)
    documents = [one for title in chosen for one in list(sets.documents(title, part, data))[:first]]
    for turn, document in enumerate(documents):
        if not (questions := numeric(document, turn)):
            continue
        with Session(":memory:") as session:
            source = values.load(session, document)
            for asked in questions:
                for kind, number, passage in cases(asked, finder.find(asked.words, source.passages, 10, 0), chance):
                    forms = {"value": (asked.words, "Float", number)}
                    forms["sentence"] = ("State one thing.", "String", sentence(asked, number))
                    for form, (ask, output, value) in forms.items():
                        step = f"step Says {{ given: text ask: {json.dumps(ask)} output: {output} }}"
                        session.define(f"flow Claim(text: Passage) {{ {step} }}")
                        reply = Reply(value, [passage])
                        run = session.run("Claim", {"text": passage}, model=lambda _, reply=reply: reply)
                        for group in [kind] if kind == "right" else [kind, "all wrong"]:
                            accepted[group, form, checks.supported(run.result) is True] += 1
    for kind, form in sorted({key[:2] for key in accepted}):
        yes, no = accepted[kind, form, True], accepted[kind, form, False]
        print(f"{kind:22} as a {form:9} stopped {share(no, yes + no)}")
