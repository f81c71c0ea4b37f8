"""How much of the gold evidence reaches a grid's model, and what that takes. See docs/reading.md.

Run: python -m benchmarks.shown DATA, where DATA holds contract-nli/, trials/ and filings/.
"""

import argparse
import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from axon_nb import Reply, Session
from benchmarks.review import server

CONTRACTS = 20  # that are sent to the server


class Case(NamedTuple):
    """A document, as a file or a text, and for each question the texts that its answer rests on."""

    name: str
    source: dict[str, Any]
    gold: dict[str, list[str]]


def contracts(data: Path) -> Iterator[Case]:
    found = json.loads((data / "contract-nli" / "dev.json").read_text())
    for document in found["documents"]:
        text, annotations = document["text"], document["annotation_sets"][0]["annotations"]
        gold = {
            f"Is this so? {label['hypothesis']}": [text[slice(*document["spans"][n])] for n in annotations[id]["spans"]]
            for id, label in found["labels"].items()
        }
        yield Case(f"contract-{document['id']}", {"text": text}, gold)


def trials(data: Path) -> Iterator[Case]:
    for row in csv.DictReader((data / "trials" / "expected.csv").read_text().splitlines()):
        gold = {}
        for arm in ("intervention", "comparator"):
            gold[f"How many in the group '{row[arm]}' had this outcome: {row['outcome']}?"] = row[f"{arm}_events"]
            gold[f"How many participants were in the group '{row[arm]}'?"] = row[f"{arm}_group_size"]
        [path] = (data / "trials" / "papers").glob(f"{row['document']}.*")
        yield Case(row["document"], {"path": path}, {q: [f"{float(n):.0f}"] for q, n in gold.items() if n})


def filings(data: Path) -> Iterator[Case]:
    for row in csv.DictReader((data / "filings" / "expected.csv").read_text().splitlines()):
        path = data / "filings" / f"{row['document']}.pdf"
        yield Case(row["document"], {"path": path}, {row["question"]: [row["printed"]]})


def holds(text: str, gold: str) -> bool:
    """A number must stand alone. A span may be broken anywhere."""
    if re.fullmatch(r"[\d,]+", gold):
        return bool(re.search(rf"(?<![\d.]){gold.replace(',', '')}(?!\.?\d)", re.sub(r"(?<=\d),(?=\d{3})", "", text)))
    return re.sub(r"\W", "", gold) in re.sub(r"\W", "", text)


class Witness:
    """It notes what it is shown, and answers once that holds all of the gold evidence."""

    def __init__(self, case: Case) -> None:
        self._gold = case.gold
        self.prompts: dict[str, list[str]] = defaultdict(list)
        self.picks: dict[str, str] = {}

    def __call__(self, request: Any) -> Reply:
        shown, _, question = request.content.rpartition("\n\n")
        self.prompts[question].append(shown)
        self.picks[question] = "\n".join(passage.text for passage in request.passages)
        seen = "\n".join(self.prompts[question])
        return Reply("yes") if all(holds(seen, gold) for gold in self._gold[question]) else Reply(abstain=True)


def reach(cases: list[Case]) -> dict[str, list[bool]]:
    """For each way of reading: whether each piece of gold evidence was shown."""
    shown: dict[str, list[bool]] = defaultdict(list)
    with Session(":memory:") as s:
        for number, case in enumerate(cases):
            source = s.evidence.add(f"{case.name}-{number}", **case.source)
            # A count that the paper only implies is nothing that could be shown.
            gold = {
                question: [one for one in texts if holds(source.text, one)] for question, texts in case.gold.items()
            }
            ask = {f"q{n}": question for n, (question, texts) in enumerate(gold.items()) if texts}
            if not ask:
                continue
            whole, passages = (Witness(case._replace(gold=gold)) for _ in range(2))
            s.grid("whole", over=[source], ask=ask, model=whole)
            s.grid("passages", over=[source], ask=ask, model=passages, k=5)
            for question in ask.values():
                ways = {
                    "By default": "\n".join(whole.prompts[question]),
                    "In the first part alone": whole.prompts[question][0],
                    "`k=5`": passages.prompts[question][0],
                    "`k=5`, without context": passages.picks[question],
                }
                for way, text in ways.items():
                    shown[way] += [holds(text, one) for one in gold[question]]
    return shown


def requests(cases: list[Case]) -> str:
    with server(quotation="information") as url, Session(":memory:", f"openai:gpt-4o-mini@{url}") as s:
        over = [s.evidence.add(case.name, **case.source) for case in cases]
        ask = {f"q{n}": (question, bool) for n, question in enumerate(cases[0].gold, 1)}
        grid = s.grid("contracts", over=over, ask=ask)
        update = grid.last_update
        assert update and not update.failed
        assert all(grid[row, column].value is True for row in grid.documents for column in ask)  # none is unverified
        times = update.tokens / sum(len(source.text) for source in over)  # this server counts a character as a token
    return (
        f"{len(ask)} questions on {len(over)} contracts: {update.model_calls} requests, {times:.2f} times their text."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print(requests(list(contracts(data))[:CONTRACTS]))
    for number, cases in enumerate((contracts, trials, filings)):
        shown = reach(list(cases(data)))
        if not number:
            print(f"\n| Set | {' | '.join(shown)} |\n{'| --- ' * (len(shown) + 1)}|")
        shares = (f"{sum(found) / len(found):.0%} ({sum(found)} of {len(found)})" for found in shown.values())
        print(f"| {cases.__name__} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
