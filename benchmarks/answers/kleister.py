"""Three questions for each agreement of Kleister-NDA (Applica, 2020), each through Find with five passages.

The folder holds pdf/, and expected.csv with the columns document, jurisdiction, effective_date and term.
"""

import csv
from pathlib import Path

from axon_nb import Session
from axon_nb.errors import ModelError
from axon_nb.values.dates import dates_in
from axon_nb.values.numbers import numbers_in
from benchmarks.answers.tally import Tally, Timed

QUESTIONS = {
    "jurisdiction": ("Which state's law governs this agreement?", "String"),
    "effective_date": ("What is the effective date of this agreement?", "Date"),
    "term": ("How long is the term of this agreement?", "String"),
}
FLOW = """flow Ask_{column}(doc: Document) {{
    step Lines {{ apply: Find given: doc ask: "{ask}" output: List<Passage> }}
    step Answer {{ given: Lines.output ask: "{ask}" output: {output} }}
}}"""


def rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "expected.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def is_right(column: str, answer: str, expected: str) -> bool:
    if not expected or len(answer) >= 60:
        return False
    if column == "jurisdiction":
        return expected.lower() in answer.lower()
    if column == "effective_date":
        return any(expected in date.readings for date in dates_in(answer))
    number, unit = expected.split()
    return float(number) in numbers_in(answer) and unit.removesuffix("s") in answer.lower()


def measure(name: str, folder: Path, chosen: list[dict[str, str]]) -> None:
    model, tally = Timed(name), Tally()
    with Session(":memory:", model) as session:
        for column, (ask, output) in QUESTIONS.items():
            session.define(FLOW.format(column=column, ask=ask, output=output))
        for row in chosen:
            (document,) = session.evidence.load(folder / "pdf" / f"{row['document']}.pdf")
            for column in QUESTIONS:
                try:
                    value = session.run(f"Ask_{column}", {"doc": document}).value
                except ModelError:
                    value = None
                right = value is not None and is_right(column, value, row[column])
                if not right and (row[column] or value is not None):
                    print(f"  {row['document'][:6]} {column}: {value!r}, not {row[column] or None!r}", flush=True)
                tally.add(column, stated=bool(row[column]), given=value is not None, right=right)
    print(tally, model, sep="\n")
