"""A large grid's workbook, there and back, in processor time. See docs/performance.md.

Run: python -m benchmarks.workbook [--sizes 1000 10000] [--keep FOLDER]
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from axon_nb import Reply, Request, Session
from benchmarks.grid import QUESTIONS, write

FIVE = dict(list(QUESTIONS.items())[:5])


def quoting(request: Request) -> Reply:
    """Each cell has a value and a quotation of its own."""
    passage = request.passages[len(request.step) % len(request.passages)]
    return Reply(f"{request.step} of {passage.evidence.name}", cites=[passage])


quoting.name = "quoting"  # type: ignore[attr-defined]


def build(files: Path, size: int) -> None:
    with Session(files.with_suffix(".duckdb"), quoting) as s:
        s.grid("g", over=write(files, size), ask=FIVE)


def measure(files: Path) -> list[str]:
    """Just after a restart, when every row has to come from the file; then again; then one edit comes back."""
    import openpyxl

    figures, path = [], files.with_suffix(".xlsx")
    with Session(files.with_suffix(".duckdb"), quoting) as s:
        grid = s.grid("g")
        for _ in range(2):
            started = time.process_time()
            grid.export(path, overwrite=True)
            figures.append(time.process_time() - started)
        book = openpyxl.load_workbook(path)
        row, column = book["Table"]["A2"].value, book["Table"]["B1"].value
        book["Table"]["B2"] = edit = f"Edited at {time.time()}"
        book.save(path)
        del book
        started = time.process_time()
        grid.import_edits(path)
        figures.append(time.process_time() - started)
        assert grid[row, column].value == edit
    return [f"{seconds:.1f} s" for seconds in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores for the next time")
    given = parser.parse_args()
    print("| Rows of 5 cells | Export, after a restart | Export, again | `import_edits` |\n" + "| --- " * 4 + "|")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        for size in given.sizes:
            files = Path(given.keep or scratch, f"g{size}")
            if not files.exists():
                fresh.submit(build, files, size).result()
            print(f"| {size:,} | {' | '.join(fresh.submit(measure, files).result())} |", flush=True)


if __name__ == "__main__":
    main()
