"""A memo of 200 sentences over 100 sources, beside one a tenth of that in both: python -m benchmarks.memos.growth

The sources are generated agreements that differ only in names and figures, so each sentence has a look-alike in all.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

from axon_nb import Session

STARTS = ["Al", "Bren", "Cor", "Dun", "El", "Fen", "Gar", "Hol", "Is", "Kel"]
ENDS = ["by", "dale", "ford", "gate", "ham", "mere", "stow", "ton", "wick", "worth"]
CLAUSES = """The supplier shall keep the customer's information secret.
Invoices are payable within thirty days.
Neither party is liable for events beyond its control.
The supplier shall hold insurance for the whole term.
Changes to this agreement must be made in writing.
The customer may audit the supplier's records once a year.
Notices are sent to the registered office of each party.
The supplier may not subcontract without consent."""


def agreement(name, number):
    terms = [
        f"The monthly fee is {400 + 7 * number} euros.",
        f"Either party may terminate on {10 + number} days' notice.",
    ]
    return "\n\n".join([f"# Services agreement with {name}", *terms, *CLAUSES.splitlines()])


def section(name, number):
    fee, notice = 400 + 7 * number, 10 + number
    return f"## {name}\n\nThe fee is {fee} euros a month. Either party can terminate on {notice} days' notice."


def measure(size, model):
    names = (
        ["".join(pair) for pair in product(STARTS, ENDS)][-size:] if size > 10 else [s + "ley" for s in STARTS[:size]]
    )
    shift = 100 * (size <= 10) + 20 * (size < 10)  # so that no size repeats another's questions
    with tempfile.TemporaryDirectory() as folder, Session(Path(folder) / "axon.duckdb", model) as s:
        docs = [s.evidence.add(name.lower(), agreement(name, n)) for n, name in enumerate(names, shift)]
        text, taken = "\n\n".join(["# Suppliers", *(section(name, n) for n, name in enumerate(names, shift))]), {}

        def timed(label, work):
            started = time.process_time()
            found = work()
            taken[label] = time.process_time() - started
            return found

        memo = timed("first check", lambda: s.report("memo", text, over=docs))
        right = sum(
            [c.evidence.name for c in one.citations][:1] == [names[(at - 1) // 3].lower()]
            for at, one in enumerate(memo.sentences)
            if one.support == "supported"
        )
        calls = memo.last_update.model_calls
        print(f"{2 * size} sentences over {size} sources: {right} supported by their own, {calls} calls")
        timed("update with no change", memo.update)
        timed("preview", lambda: s.what_if(off=docs[0]).sentences)
        timed("export to Word", lambda: memo.export(Path(folder) / "memo.docx"))
        timed("amendment", lambda: s.evidence.add(docs[1].name, agreement(names[1], 999)))
        timed("withdrawal and update", lambda: (s.withdraw(docs[0]), memo.update()))
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="local")
    model = parser.parse_args().model
    _, small, large = (measure(size, model) for size in (2, 10, 100))  # the first loads the models
    for label in small:
        tenth, whole = small[label], large[label]
        print(f"{label}: {tenth:.3f} s and {whole:.3f} s of processor time, {whole / tenth:.1f} times")


if __name__ == "__main__":
    main()
