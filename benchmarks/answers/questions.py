"""Short passages of many kinds, with questions of every type. tuning.txt describes the form."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from axon_nb import Session
from axon_nb.errors import ModelError
from benchmarks.answers.tally import Tally, Timed


class Case(NamedTuple):
    text: str
    questions: list[list[str]]  # each is its words, its type and its answer


def read(path: Path) -> list[Case]:
    cases = []
    for block in path.read_text("utf-8").strip().split("\n\n")[1:]:
        lines = block.splitlines()
        asked = [[part.strip() for part in line[2:].split("|")] for line in lines if line.startswith("? ")]
        text = [line for line in lines if not line.startswith("? ")]
        if text[0].startswith("|"):
            text = ["\n".join([text[0], "|" + " --- |" * (text[0].count("|") - 1), *text[1:]])]
        cases.append(Case("\n\n".join(text), asked))
    return cases


def is_right(value: Any, kind: str, answer: str) -> bool:
    if kind == "Boolean":
        return value is (answer == "yes")
    if kind in ("Float", "Integer"):
        return value == float(answer)
    if kind.startswith("List"):
        wanted = answer.split(";")
        return len(value) == len(wanted) and all(any(one in item for item in value) for one in wanted)
    return answer in value and len(value) < 60 if kind == "String" else value == answer


def measure(name: str, cases: list[Case]) -> None:
    model, tally = Timed(name), Tally()
    with Session(":memory:", model) as session:
        for number, case in enumerate(cases):
            document = session.evidence.add(f"text-{number}", text=case.text)
            for ask, kind, answer in case.questions:
                choice = " | ".join(map(json.dumps, kind.split(";")))
                declared, output = (f"type Choice = {choice}", "Choice") if ";" in kind else ("", kind)
                step = f"step Answer {{ given: text ask: {json.dumps(ask)} output: {output} }}"
                session.define(f"{declared}\nflow Ask(text: List<Passage>) {{ {step} }}")
                try:
                    value = session.run("Ask", {"text": document.passages}).value
                except ModelError:
                    value = None
                right = bool(answer) and value is not None and is_right(value, kind, answer)
                if not right and (answer or value is not None):
                    print(f"  {ask} {value!r}, not {answer or None!r}")
                group = "yes/no, choices" if kind == "Boolean" or declared else "values"
                tally.add(group, stated=bool(answer), given=value is not None, right=right)
    print(tally, model, sep="\n")
