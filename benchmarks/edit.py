"""Indexing a long document, and again after one of its lines is edited, in processor time. See docs/performance.md.

Run: python -m benchmarks.edit [--pages 10 100]
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from axon_nb import Session

A_PAGE = 30  # sentences, of about 3,300 characters
PARTIES = ("The Supplier", "The Customer", "Each party", "The Guarantor", "The Auditor", "A Subcontractor")
DUTIES = ("deliver", "inspect", "insure", "return", "maintain", "invoice", "replace", "certify", "store", "disclose")
THINGS = ("equipment", "records", "software", "samples", "spare parts", "drawings", "vehicles", "test reports")
TERMS = ("at its own expense", "on written request", "with reasonable care", "unless the parties agree otherwise")


def clauses(seed: int, count: int) -> list[str]:
    """No two are the same."""
    pick = random.Random(seed)
    return [
        f"{pick.choice(PARTIES)} shall {pick.choice(DUTIES)} the {pick.choice(THINGS)} of schedule {seed}-{number} "
        f"within {pick.randrange(5, 90)} days of the order, {pick.choice(TERMS)}."
        for number in range(count)
    ]


def searched(file: Path, lines: list[str]) -> float:
    """In a new session, so that the earlier version's vectors come from the disk. Reading the file is counted."""
    file.write_text("\n\n".join(lines))
    with Session(file.with_suffix(".duckdb")) as s:
        s.evidence.find("load the model", s.evidence.add("warm-up", "Ready."))
        started = time.process_time()
        [best] = s.evidence.find(lines[len(lines) // 2], s.evidence.load(file), k=1)
        assert best.text == lines[len(lines) // 2]
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[10, 100])
    print("| Pages | First search | After one line is edited | Share |\n" + "| --- " * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for pages in parser.parse_args().pages:
            file, lines = Path(folder, f"d{pages}.md"), clauses(pages, pages * A_PAGE)
            first = searched(file, lines)
            lines[len(lines) // 2] = "This agreement is governed by the law of Ohio."
            again = searched(file, lines)
            print(f"| {pages:,} | {first:.2f} s | {again:.2f} s | {again / first:.1%} |", flush=True)


if __name__ == "__main__":
    main()
