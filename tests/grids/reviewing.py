"""A folder of small contracts, and a model that reads them by pattern."""

import re
from collections import Counter

from axon_nb import Reply

LAW, START = "Which law governs this agreement?", "What is the effective date?"
ASK = {"law": LAW, "start": (START, "Date")}


def contract(law, start=None):
    began = f" The effective date of this agreement is {start}." if start else ""
    return f"This agreement is governed by the law of {law}.{began}\n"


def folder(path, **texts):
    path = path / "contracts"
    path.mkdir(exist_ok=True)
    texts = texts or {
        "acme": contract("England", "2020-01-05"),
        "birch": contract("Ohio"),
        "cobalt": contract("Spain", "2021-03-09"),
    }
    for name, text in texts.items():
        (path / f"{name}.md").write_text(text)
    return path


class Clerk:
    """`refuses` holds the cells, as "acme.law", or the documents, for which it raises."""

    def __init__(self, name="clerk", refuses=()):
        self.name, self.refuses, self.calls = name, set(refuses), []

    def __call__(self, request):
        document = request.passages[0].evidence.name if request.passages else ""
        self.calls.append(cell := f"{document}.{request.step}")
        if {cell, document, "all"} & self.refuses:
            raise ConnectionError("refused")
        if not document:
            return request.prompt
        text = " ".join(passage.text for passage in request.passages)
        found = re.search(r"\d{4}-\d\d-\d\d" if "start" in request.step.lower() else r"(?<=law of )\w+", text)
        return Reply(found[0], cites=[found[0]]) if found else Reply(abstain=True)

    def asked(self):
        """Since the last look."""
        calls, self.calls = sorted(self.calls), []
        return calls


def table(grid):
    """Each row as text: a value or an outcome, then * for a person's value and ! for one that needs review."""
    rows = {}
    for cell in grid.cells().itertuples():
        text = f"({cell.outcome})" if cell.value is None else str(cell.value)
        marks = ("*" if cell.kind == "human" else "") + ("!" if cell.status == "needs_review" else "")
        rows.setdefault(cell.document, []).append(text + marks)
    return {document: " ".join(cells) for document, cells in rows.items()}


def lives(kind, home, seeds):
    """Live one random life for each seed, and count what happened in them."""
    seen = Counter()
    for seed in seeds:
        life = kind(seed, home / str(seed))
        try:
            life.live()
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
        finally:
            life.close()
        seen += life.seen
    return seen
