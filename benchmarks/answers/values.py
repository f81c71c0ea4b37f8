"""Each set's questions, asked as a grid asks them."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from axon_nb import Evidence, Session
from axon_nb.values.dates import dates_in
from axon_nb.values.numbers import numbers_in
from benchmarks.answers import sets
from benchmarks.answers.tally import Tally, Timed

_PERIOD = re.compile(r"(\w+) (day|month|year)s?")


def is_right(value: Any, asked: sets.Asked) -> bool:
    expected = asked.expected
    if expected is None:
        return False
    if asked.type == "Boolean":
        return value is expected
    if asked.type in ("Integer", "Float"):
        # A report's prose rounds its figures: "$32.8 billion".
        return math.isclose(
            value, float(expected), rel_tol=0.005 if abs(float(expected)) > 1e5 or _in_millions(asked) else 1e-9
        )
    if len(value) >= 60:
        return False
    if asked.type == "Date":
        return any(expected in date.readings for date in dates_in(value))
    if period := _PERIOD.fullmatch(expected):
        return numbers_in(period[1]) <= numbers_in(value) and period[2] in value.lower()
    return expected.lower() in value.lower()


def _in_millions(asked: sets.Asked) -> bool:
    return "million" in asked.words


def load(session: Session, document: sets.Document) -> Evidence:
    if isinstance(document.source, Path):
        return session.evidence.load(document.source)[0]
    return session.evidence.add(document.name, text=document.source)


def measure(name: str, chosen: Iterable[str], part: str, data: Path, first: int | None) -> None:
    model, tally = Timed(name), Tally()
    for title in chosen:
        for document in list(sets.documents(title, part, data))[:first]:
            with Session(":memory:", model, concurrency=1) as session:
                source = load(session, document)
                ask = {f"q{at}": (one.words, one.type) for at, one in enumerate(document.questions)}
                grid = session.grid("review", over=[source], ask=ask)
                for column, asked in zip(ask, document.questions, strict=True):
                    value = grid[source.name, column].value
                    right = value is not None and is_right(value, asked)
                    if value is not None and not right:
                        print(f"  {document.name}: {asked.words} {value!r}, not {asked.expected!r}", flush=True)
                    tally.add(title, stated=asked.expected is not None, given=value is not None, right=right)
    print(tally, model, sep="\n")
