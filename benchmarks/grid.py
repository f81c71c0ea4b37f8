"""How a grid's work grows with its rows. See docs/performance.md.

Run: python -m benchmarks.grid
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from axon_nb import Session

TOPICS = ("governing law", "effective date", "term", "notice period", "fee", "venue", "liability cap", "renewal")
QUESTIONS = {topic.replace(" ", "_"): f"What is the {topic}?" for topic in (*TOPICS, "currency", "signatory")}
_numbers = itertools.count()


def contract() -> str:
    """No two have the same passages, so neither side can reuse a reply."""
    n = f"{os.getpid()}-{next(_numbers)}"
    return (
        f"Agreement {n} is governed by the law of Ohio, and its venue is Columbus.\n\n"
        f"Agreement {n} takes effect on 5 January 2020, for a term of two years, with 30 days' notice.\n\n"
        f"The fee under agreement {n} is 840 euros a month, and liability is capped at 5,000 euros.\n"
    )


def write(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{folder.name}-{number}.md").write_text(contract())
    return folder


# Growth


def _instant(request: object) -> str:
    return "Ohio"


_instant.name = "instant"  # type: ignore[attr-defined]


def _both(work: Callable[[], object]) -> str:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return f"{time.perf_counter() - wall:.2f} s ({time.process_time() - processor:.2f})"


def _peak() -> int:
    """In megabytes. On Linux, getrusage would start from the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def _amend(s: Session, files: Path) -> str:
    next(files.iterdir()).write_text(contract())

    def update() -> None:
        assert s.grid("g").update().model_calls == len(QUESTIONS)

    return _both(update)


def _built(files: Path) -> list[str]:
    with Session(files.with_suffix(".duckdb"), _instant) as s:
        s.evidence.find("warm up", [s.evidence.add("other", "Some other text.")])
        s.judgments().df()  # pandas is imported
        before = _peak()
        first = _both(lambda: s.grid("g", over=files, ask=QUESTIONS))
        return [first, f"{_peak() - before} MB", _amend(s, files), _both(s.grid("g").df)]


def _reopened(files: Path) -> list[str]:
    with Session(files.with_suffix(".duckdb"), _instant) as s:
        s.evidence.find("warm up", ["other"])
        return [_amend(s, files)]


def growth(folder: Path, sizes: list[int]) -> None:
    print("| Rows of 10 cells | First update | Memory added | One file changed | `df()` | One file, after a restart |")
    print("| --- " * 6 + "|")
    for size in sizes:
        files, cells = write(folder / f"g{size}", size), [f"{size:,}"]
        for stage in (_built, _reopened):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                cells += fresh.submit(stage, files).result()
        print(f"| {' | '.join(cells)} |", flush=True)
    print("Processor time is in brackets.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        growth(Path(folder), given.sizes)


if __name__ == "__main__":
    main()
